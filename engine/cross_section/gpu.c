/* Cross-sections in GPU shapes, where a work-group does a time, or a tile of a long one. */
#include "engine/base/memory.h"
#include "engine/cross_section/state.h"

#include <stdio.h>
#include <stdlib.h>

/* Searching costs a step for each other tile, so beyond this many a sort is quicker. */
enum { MOST_TREES = 16 };

typedef struct {
    size_t group;
    size_t items;
    bool is_usual; /* as kernels/cross_section/rank_group.cl has it */
} work_shape;

/* The last class is the tiles, which have the largest shape that the device holds. */
static work_shape class_shape(const tr_device *device, size_t size_class)
{
    static const work_shape shapes[] = {
        {32, 4, false}, {64, 8, false}, {128, 8, false}, {256, 8, false}, {512, 8, false}};
    return shapes[tr_min_size(size_class, TR_COUNT(shapes) - 1 - !tr_is_roomy(device))];
}

static size_t class_length(const tr_device *device, size_t size_class)
{
    work_shape shape = class_shape(device, size_class);
    return shape.group * shape.items;
}

static size_t class_of(const tr_device *device, size_t length)
{
    size_t size_class = 0;
    while (size_class < TR_TILED && length > class_length(device, size_class))
        size_class++;
    return size_class;
}

static void count_ranges(const tr_cross_sections *sections, size_t *counts)
{
    const tr_device *device = sections->stream->device;
    for (size_t time = 0; time < sections->time_count; time++) {
        size_t length = sections->offsets[time + 1] - sections->offsets[time];
        size_t size_class = class_of(device, length);
        counts[size_class] +=
            size_class == TR_TILED ? tr_divide_up(length, class_length(device, size_class)) : 1;
    }
}

static void add_tiles(tr_teams *teams, tr_range rows, size_t tile_length)
{
    size_t length = rows.end - rows.begin;
    size_t count = tr_divide_up(length, tile_length);
    uint32_t *packed = teams->packed_offsets + teams->tiled_count++;
    tr_tiled_time section = {teams->classes[TR_TILED].count, count, packed[0]};
    packed[1] = packed[0] + length;
    for (size_t i = 0; i < count; i++) {
        size_t tile = teams->classes[TR_TILED].count++;
        teams->tiled[tile] = section;
        teams->ranges[tile] =
            (tr_range){rows.begin + length * i / count, rows.begin + length * (i + 1) / count};
    }
}

static void list_ranges(tr_cross_sections *sections)
{
    tr_teams *teams = &sections->teams;
    const tr_device *device = sections->stream->device;
    for (size_t time = 0; time < sections->time_count; time++) {
        tr_range rows = {sections->offsets[time], sections->offsets[time + 1]};
        size_t size_class = class_of(device, rows.end - rows.begin);
        if (size_class == TR_TILED)
            add_tiles(teams, rows, class_length(device, size_class));
        else
            teams->ranges[teams->classes[size_class].first + teams->classes[size_class].count++] =
                rows;
    }
}

static bool plan_ranks(tr_cross_sections *sections, tr_error *err)
{
    tr_teams *teams = &sections->teams;
    if (teams->ranges_version == sections->version) return true;
    size_t counts[TR_SIZE_CLASSES] = {0};
    count_ranges(sections, counts);
    size_t total = 0;
    for (size_t size_class = TR_SIZE_CLASSES; size_class-- > 0; total += counts[size_class]) {
        teams->classes[size_class].first = total;
        teams->classes[size_class].count = 0;
    }
    size_t tiles = counts[TR_TILED];
    if (!TR_GROW(teams->ranges, teams->range_capacity, total, err) ||
        !TR_GROW(teams->tiled, teams->tiled_capacity, tiles, err) ||
        !TR_GROW(teams->packed_offsets, teams->packed_capacity, tiles + 1, err))
        return false;
    teams->tiled_count = 0;
    list_ranges(sections);
    if (!tr_buffer_upload(sections->stream, &teams->device_ranges, teams->ranges,
                          total * sizeof *teams->ranges, err) ||
        !tr_buffer_upload(sections->stream, &teams->device_tiled, teams->tiled,
                          tiles * sizeof *teams->tiled, err))
        return false;
    teams->ranges_version = sections->version;
    return true;
}

static bool open_kernel(tr_cross_sections *sections, const char *file, const char *name,
                        work_shape shape, cl_kernel *kernel, tr_error *err)
{
    if (*kernel) return true;
    char source[160];
    snprintf(source, sizeof source,
             "#define TR_GROUP %zu\n#define TR_ITEMS %zu\n#define TR_USUAL %d\n"
             "#include \"kernels/cross_section/%s.cl\"\n",
             shape.group, shape.items, shape.is_usual, file);
    return tr_kernel_open(sections->stream->device, source, name, kernel, err);
}

static tr_grid group_grid(size_t count, work_shape shape, size_t layers)
{
    return (tr_grid){.items = count * shape.group, .group = shape.group, .layers = layers};
}

static bool rank_class(tr_cross_sections *sections, tr_buffer *columns, const tr_job_list *jobs,
                       size_t size_class, tr_error *err)
{
    tr_teams *teams = &sections->teams;
    tr_size_class *ranges = &teams->classes[size_class];
    if (ranges->count == 0) return true;
    work_shape shape = class_shape(sections->stream->device, size_class);
    tr_buffer trees = size_class == TR_TILED ? teams->trees : (tr_buffer){0};
    shape.is_usual = size_class != TR_TILED;
    for (size_t i = 0; i < jobs->count; i++)
        shape.is_usual &= jobs->batch.jobs[i].kind != TR_CROSS_RANK_DENSE &&
                          jobs->batch.jobs[i].kind != TR_CROSS_RANK_ORDINAL;
    cl_kernel *kernel = &ranges->rank[shape.is_usual];
    return open_kernel(sections, "rank_group", "rank_ranges", shape, kernel, err) &&
           TR_LAUNCH(sections->stream, *kernel, group_grid(ranges->count, shape, jobs->count), err,
                     TR_BUFFER(columns), TR_BATCH(jobs), TR_BUFFER(&teams->device_ranges),
                     TR_U32(ranges->first), TR_BUFFER(&trees));
}

static bool rank_by_trees(tr_cross_sections *sections, tr_buffer *columns, const tr_job_list *jobs,
                          tr_error *err)
{
    tr_teams *teams = &sections->teams;
    work_shape shape = class_shape(sections->stream->device, TR_TILED);
    tr_grid grid = group_grid(teams->classes[TR_TILED].count, shape, jobs->count);
    size_t bytes = grid.items * shape.items * jobs->count * sizeof(double);
    return tr_buffer_reserve(sections->stream, &teams->trees, bytes, err) &&
           rank_class(sections, columns, jobs, TR_TILED, err) &&
           open_kernel(sections, "rank_trees", "search_trees", shape, &teams->search, err) &&
           TR_LAUNCH(sections->stream, teams->search, grid, err, TR_BUFFER(columns), TR_BATCH(jobs),
                     TR_BUFFER(&teams->device_ranges), TR_BUFFER(&teams->device_tiled),
                     TR_BUFFER(&teams->trees));
}

static bool prepare_sort(tr_cross_sections *sections, work_shape shape, tr_error *err)
{
    tr_teams *teams = &sections->teams;
    if (!teams->sorts) teams->sorts = tr_sorts_new(sections->stream, err);
    if (!teams->sorts ||
        (teams->sorts_version != sections->version &&
         !tr_sorts_set_segments(teams->sorts, teams->packed_offsets, teams->tiled_count, err)))
        return false;
    teams->sorts_version = sections->version;
    return tr_pairs_reserve(sections->stream, &teams->pairs, TR_KEY_U64, true,
                            teams->packed_offsets[teams->tiled_count], err) &&
           open_kernel(sections, "rank_sorted", "pack_pairs", shape, &teams->pack, err) &&
           open_kernel(sections, "rank_sorted", "flag_tie_ends", shape, &teams->flag, err) &&
           open_kernel(sections, "rank_sorted", "rank_sorted", shape, &teams->rank_sorted, err);
}

static bool sort_and_rank(tr_cross_sections *sections, tr_buffer *columns, tr_batch_job job,
                          unsigned unsorted_bits, tr_error *err)
{
    tr_stream *stream = sections->stream;
    tr_teams *teams = &sections->teams;
    tr_pairs *pairs = &teams->pairs;
    work_shape shape = class_shape(stream->device, TR_TILED);
    tr_grid grid = group_grid(teams->classes[TR_TILED].count * shape.items, shape, 1);
    tr_arg tiles = TR_BUFFER(&teams->device_ranges);
    tr_arg tiled = TR_BUFFER(&teams->device_tiled);
    if (!prepare_sort(sections, shape, err) ||
        !TR_LAUNCH(stream, teams->pack, grid, err, TR_BUFFER(columns), TR_U64(job.input), tiles,
                   tiled, TR_BUFFER(&pairs->keys), TR_BUFFER(&pairs->values)) ||
        !tr_sorts_segmented(teams->sorts, pairs, (tr_bit_range){unsorted_bits, 64}, err))
        return false;
    if (job.kind == TR_CROSS_RANK_DENSE &&
        (!tr_buffer_reserve(stream, &teams->flags, pairs->count * sizeof(uint32_t), err) ||
         !TR_LAUNCH(stream, teams->flag, grid, err, tiles, tiled, TR_BUFFER(&pairs->keys),
                    TR_BUFFER(&teams->flags)) ||
         !tr_sorts_scan(teams->sorts, &teams->flags, pairs->count, err)))
        return false;
    return TR_LAUNCH(stream, teams->rank_sorted, grid, err, TR_BUFFER(columns), TR_U64(job.output),
                     TR_U32(job.kind), tiles, tiled, TR_BUFFER(&pairs->keys),
                     TR_BUFFER(&pairs->values), TR_BUFFER(&teams->flags), TR_U32(unsorted_bits),
                     TR_BUFFER(&teams->device_needs_more_bits));
}

/* The high half of the bits tells most values apart. More are sorted from the first time that it
 * does not. */
static bool rank_by_sort(tr_cross_sections *sections, tr_buffer *columns, tr_batch_job job,
                         tr_error *err)
{
    tr_stream *stream = sections->stream;
    tr_teams *teams = &sections->teams;
    tr_buffer *flag = &teams->device_needs_more_bits;
    size_t bytes = sizeof teams->needs_more_bits;
    if (!tr_buffer_reserve(stream, flag, bytes, err)) return false;
    for (; teams->extra_bits < 32 && job.kind != TR_CROSS_RANK_DENSE; teams->extra_bits += 16) {
        if (!tr_buffer_zero(stream, flag, 0, bytes, err) ||
            !sort_and_rank(sections, columns, job, 32 - teams->extra_bits, err) ||
            !tr_buffer_read(stream, flag, 0, &teams->needs_more_bits, bytes, err) ||
            !tr_stream_wait(stream, err))
            return false;
        if (!teams->needs_more_bits) return true;
    }
    return sort_and_rank(sections, columns, job, 0, err);
}

static bool rank_tiles(tr_cross_sections *sections, tr_buffer *columns, const tr_job_list *jobs,
                       tr_error *err)
{
    bool has_few_tiles =
        sections->longest <= MOST_TREES * class_length(sections->stream->device, TR_TILED);
    tr_job_list searched = {0};
    for (size_t i = 0; i < jobs->count; i++) {
        tr_batch_job job = jobs->batch.jobs[i];
        /* Dense ranks do not add up over tiles. */
        if (has_few_tiles && job.kind != TR_CROSS_RANK_DENSE)
            searched.batch.jobs[searched.count++] = job;
        else if (!rank_by_sort(sections, columns, job, err))
            return false;
    }
    return searched.count == 0 || rank_by_trees(sections, columns, &searched, err);
}

bool tr_teams_rank(tr_cross_sections *sections, tr_buffer *columns, const tr_job_list *jobs,
                   tr_error *err)
{
    if (!plan_ranks(sections, err)) return false;
    for (size_t size_class = 0; size_class < TR_TILED; size_class++)
        if (!rank_class(sections, columns, jobs, size_class, err)) return false;
    return sections->teams.tiled_count == 0 || rank_tiles(sections, columns, jobs, err);
}

bool tr_teams_aggregate(tr_cross_sections *sections, tr_buffer *columns, const tr_job_list *jobs,
                        tr_error *err)
{
    bool is_wide = sections->row_count > 256 * sections->time_count || sections->longest > 1 << 15;
    work_shape shape = {is_wide ? 256 : 32, 1, false};
    cl_kernel *kernel = &sections->teams.aggregate[is_wide];
    return tr_cross_sections_upload_offsets(sections, err) &&
           open_kernel(sections, "aggregate_group", "aggregate_sections", shape, kernel, err) &&
           TR_LAUNCH(sections->stream, *kernel,
                     group_grid(sections->time_count, shape, jobs->count), err, TR_BUFFER(columns),
                     TR_BATCH(jobs), TR_BUFFER(&sections->device_offsets));
}

void tr_teams_free(tr_teams *teams)
{
    for (size_t size_class = 0; size_class < TR_SIZE_CLASSES; size_class++)
        for (size_t is_usual = 0; is_usual < 2; is_usual++)
            tr_kernel_close(teams->classes[size_class].rank[is_usual]);
    tr_kernel_close(teams->search);
    tr_kernel_close(teams->pack);
    tr_kernel_close(teams->flag);
    tr_kernel_close(teams->rank_sorted);
    tr_kernel_close(teams->aggregate[0]);
    tr_kernel_close(teams->aggregate[1]);
    free(teams->ranges);
    free(teams->tiled);
    free(teams->packed_offsets);
    tr_buffer_free(&teams->device_ranges);
    tr_buffer_free(&teams->device_tiled);
    tr_buffer_free(&teams->trees);
    tr_sorts_free(teams->sorts);
    tr_pairs_free(&teams->pairs);
    tr_buffer_free(&teams->flags);
    tr_buffer_free(&teams->device_needs_more_bits);
}
