/* Cross-sections in a GPU's shapes, where a work-group does a time, or a tile of a long one. */
#include "engine/base/memory.h"
#include "engine/cross_section/times.h"
#include "engine/sort/sort.h"
#include "kernels/cross_section/tiles.h"

#include <stdlib.h>

/* Times fall into classes by their length. The last class is the tiles of the longest times. */
enum { TILED = 5, SIZE_CLASSES };

/* Searching costs a step for each other tile, so beyond this many a sort is quicker. */
enum { MOST_TREES = 16 };

/* Which rows each work-group takes. */
typedef struct {
    uint64_t version; /* of the times */
    struct {
        size_t first, count; /* of its ranges */
    } classes[SIZE_CLASSES];
    tr_range *ranges;         /* the tiles come first */
    tr_tiled_time *tiled;     /* for each tile */
    uint32_t *packed_offsets; /* of the times that have tiles, among themselves */
    size_t tiled_count;
    size_t range_capacity, tiled_capacity, packed_capacity;
    tr_buffer device_ranges, device_tiled;
} work_plan;

/* For times too long to rank by trees. */
typedef struct {
    uint64_t version;
    tr_segments segments;
    tr_pairs pairs;
    tr_buffer flags;
    unsigned extra_bits; /* that are sorted, below the keys' high half */
    uint32_t needs_more_bits;
    tr_buffer device_needs_more_bits;
} rank_sort;

struct tr_gpu_ranks {
    tr_stream *stream;
    work_plan plan;
    tr_buffer trees;
    rank_sort sort;
};

/* The tiles have the largest shape that the device holds. */
static tr_kernel kernel_of(const tr_device *device, size_t size_class, const char *file,
                           const char *name)
{
    size_t doublings = tr_min_size(size_class, tr_is_roomy(device) ? TILED - 1 : TILED - 2);
    return (tr_kernel){file, name, .group = (size_t)32 << doublings, .items = doublings ? 8 : 4};
}

static size_t class_length(const tr_device *device, size_t size_class)
{
    return tr_tile_length(kernel_of(device, size_class, NULL, NULL));
}

static size_t class_of(const tr_device *device, size_t length)
{
    size_t size_class = 0;
    while (size_class < TILED && length > class_length(device, size_class))
        size_class++;
    return size_class;
}

static void add_tiles(work_plan *plan, tr_range rows, size_t tile_length)
{
    size_t length = rows.end - rows.begin;
    size_t count = tr_divide_up(length, tile_length);
    uint32_t *packed = plan->packed_offsets + plan->tiled_count++;
    tr_tiled_time time = {plan->classes[TILED].count, count, packed[0]};
    packed[1] = packed[0] + length;
    for (size_t i = 0; i < count; i++) {
        size_t tile = plan->classes[TILED].count++;
        plan->tiled[tile] = time;
        plan->ranges[tile] =
            (tr_range){rows.begin + length * i / count, rows.begin + length * (i + 1) / count};
    }
}

static bool make_plan(work_plan *plan, const tr_times *times, tr_error *err)
{
    const tr_device *device = times->stream->device;
    size_t tile_length = class_length(device, TILED);
    size_t counts[SIZE_CLASSES] = {0};
    for (size_t time = 0; time < times->count; time++) {
        size_t length = times->offsets[time + 1] - times->offsets[time];
        size_t size_class = class_of(device, length);
        counts[size_class] += size_class == TILED ? tr_divide_up(length, tile_length) : 1;
    }
    size_t total = 0;
    for (size_t size_class = SIZE_CLASSES; size_class-- > 0; total += counts[size_class]) {
        plan->classes[size_class].first = total;
        plan->classes[size_class].count = 0;
    }
    if (!TR_GROW(plan->ranges, plan->range_capacity, total, err) ||
        !TR_GROW(plan->tiled, plan->tiled_capacity, counts[TILED], err) ||
        !TR_GROW(plan->packed_offsets, plan->packed_capacity, counts[TILED] + 1, err))
        return false;
    plan->tiled_count = 0;
    for (size_t time = 0; time < times->count; time++) {
        tr_range rows = {times->offsets[time], times->offsets[time + 1]};
        size_t size_class = class_of(device, rows.end - rows.begin);
        if (size_class == TILED)
            add_tiles(plan, rows, tile_length);
        else
            plan->ranges[plan->classes[size_class].first + plan->classes[size_class].count++] =
                rows;
    }
    return tr_buffer_upload(times->stream, &plan->device_ranges, plan->ranges,
                            total * sizeof *plan->ranges, err) &&
           tr_buffer_upload(times->stream, &plan->device_tiled, plan->tiled,
                            counts[TILED] * sizeof *plan->tiled, err);
}

static bool rank_class(tr_gpu_ranks *ranks, tr_buffer *columns, const tr_job_list *list,
                       size_t size_class, tr_error *err)
{
    const work_plan *plan = &ranks->plan;
    size_t count = plan->classes[size_class].count;
    if (count == 0) return true;
    bool is_usual = size_class != TILED;
    for (const tr_column_job *job = list->jobs; job < list->jobs + list->count; job++)
        is_usual &= job->kind != TR_CROSS_RANK_DENSE && job->kind != TR_CROSS_RANK_ORDINAL;
    tr_kernel rank =
        kernel_of(ranks->stream->device, size_class, "cross_section/rank_group.cl", "rank_ranges");
    rank.form = is_usual;
    rank.most_registers = 64;
    tr_buffer trees = size_class == TILED ? ranks->trees : (tr_buffer){0};
    ranks->stream->strategies |= size_class == TILED ? TR_RANK_BY_TREES : TR_RANK_IN_GROUP;
    return TR_ENQUEUE(ranks->stream, rank, tr_grid_of(rank, count, list->count), err,
                      TR_BUFFER(columns), TR_JOBS(list), TR_BUFFER(&plan->device_ranges),
                      TR_U32(plan->classes[size_class].first), TR_BUFFER(&trees));
}

static bool rank_by_trees(tr_gpu_ranks *ranks, tr_buffer *columns, const tr_job_list *list,
                          tr_error *err)
{
    const work_plan *plan = &ranks->plan;
    tr_kernel search =
        kernel_of(ranks->stream->device, TILED, "cross_section/rank_trees.cl", "search_trees");
    tr_grid grid = tr_grid_of(search, plan->classes[TILED].count, list->count);
    size_t bytes = grid.items * search.items * list->count * sizeof(double);
    return tr_buffer_reserve(ranks->stream, &ranks->trees, bytes, err) &&
           rank_class(ranks, columns, list, TILED, err) &&
           TR_ENQUEUE(ranks->stream, search, grid, err, TR_BUFFER(columns), TR_JOBS(list),
                      TR_BUFFER(&plan->device_ranges), TR_BUFFER(&plan->device_tiled),
                      TR_BUFFER(&ranks->trees));
}

static bool sort_and_rank(tr_gpu_ranks *ranks, tr_buffer *columns, tr_column_job job,
                          unsigned unsorted_bits, tr_error *err)
{
    static const char file[] = "cross_section/rank_sorted.cl";
    tr_stream *stream = ranks->stream;
    rank_sort *sort = &ranks->sort;
    tr_pairs *pairs = &sort->pairs;
    tr_kernel pack = kernel_of(stream->device, TILED, file, "pack_pairs");
    tr_kernel flag = kernel_of(stream->device, TILED, file, "flag_tie_ends");
    tr_kernel rank = kernel_of(stream->device, TILED, file, "rank_sorted");
    tr_grid grid = tr_grid_of(pack, ranks->plan.classes[TILED].count * pack.items, 1);
    tr_arg tiles = TR_BUFFER(&ranks->plan.device_ranges);
    tr_arg tiled = TR_BUFFER(&ranks->plan.device_tiled);
    if (!TR_ENQUEUE(stream, pack, grid, err, TR_BUFFER(columns), TR_U64(job.input), tiles, tiled,
                    TR_BUFFER(&pairs->keys), TR_BUFFER(&pairs->values)) ||
        !tr_segments_sort(stream, &sort->segments, pairs, (tr_bit_range){unsorted_bits, 64}, err))
        return false;
    if (job.kind == TR_CROSS_RANK_DENSE &&
        (!tr_buffer_reserve(stream, &sort->flags, pairs->count * sizeof(uint32_t), err) ||
         !TR_ENQUEUE(stream, flag, grid, err, tiles, tiled, TR_BUFFER(&pairs->keys),
                     TR_BUFFER(&sort->flags)) ||
         !tr_prefix_sum(stream, &sort->flags, pairs->count, &pairs->chunk_sums, err)))
        return false;
    return TR_ENQUEUE(stream, rank, grid, err, TR_BUFFER(columns), TR_U64(job.output),
                      TR_U32(job.kind), tiles, tiled, TR_BUFFER(&pairs->keys),
                      TR_BUFFER(&pairs->values), TR_BUFFER(&sort->flags), TR_U32(unsorted_bits),
                      TR_BUFFER(&sort->device_needs_more_bits));
}

/* The high half of the bits tells most values apart. More are sorted from the first time that it
 * does not. */
static bool rank_by_sort(tr_gpu_ranks *ranks, tr_buffer *columns, tr_column_job job, tr_error *err)
{
    tr_stream *stream = ranks->stream;
    const work_plan *plan = &ranks->plan;
    rank_sort *sort = &ranks->sort;
    tr_buffer *flag = &sort->device_needs_more_bits;
    size_t bytes = sizeof sort->needs_more_bits;
    if ((sort->version != plan->version &&
         !tr_segments_set(stream, &sort->segments, plan->packed_offsets, plan->tiled_count, err)) ||
        !tr_pairs_reserve(stream, &sort->pairs, TR_KEY_U64, true,
                          plan->packed_offsets[plan->tiled_count], err) ||
        !tr_buffer_reserve(stream, flag, bytes, err))
        return false;
    sort->version = plan->version;
    stream->strategies |= TR_RANK_BY_SORT;
    for (; sort->extra_bits < 32 && job.kind != TR_CROSS_RANK_DENSE; sort->extra_bits += 16) {
        if (!tr_buffer_zero(stream, flag, 0, bytes, err) ||
            !sort_and_rank(ranks, columns, job, 32 - sort->extra_bits, err) ||
            !tr_buffer_read(stream, flag, 0, &sort->needs_more_bits, bytes, err) ||
            !tr_stream_wait(stream, err))
            return false;
        if (!sort->needs_more_bits) return true;
    }
    return sort_and_rank(ranks, columns, job, 0, err);
}

bool tr_rank_on_gpu(tr_gpu_ranks **ranks, const tr_times *times, tr_buffer *columns,
                    const tr_job_list *list, tr_error *err)
{
    if (!*ranks) *ranks = tr_allocate(sizeof **ranks, err);
    tr_gpu_ranks *own = *ranks;
    if (!own) return false;
    own->stream = times->stream;
    if (own->plan.version != times->version && !make_plan(&own->plan, times, err)) return false;
    own->plan.version = times->version;
    for (size_t size_class = 0; size_class < TILED; size_class++)
        if (!rank_class(own, columns, list, size_class, err)) return false;
    if (own->plan.tiled_count == 0) return true;

    bool has_few_tiles = times->longest <= MOST_TREES * class_length(own->stream->device, TILED);
    tr_job_list searched = {0};
    for (const tr_column_job *job = list->jobs; job < list->jobs + list->count; job++) {
        /* Dense ranks do not add up over tiles. */
        if (has_few_tiles && job->kind != TR_CROSS_RANK_DENSE)
            searched.jobs[searched.count++] = *job;
        else if (!rank_by_sort(own, columns, *job, err))
            return false;
    }
    return searched.count == 0 || rank_by_trees(own, columns, &searched, err);
}

void tr_gpu_ranks_free(tr_gpu_ranks *ranks)
{
    if (!ranks) return;
    tr_segments_free(ranks->stream, &ranks->sort.segments);
    tr_pairs_free(&ranks->sort.pairs);
    tr_buffer_free(&ranks->sort.flags);
    tr_buffer_free(&ranks->sort.device_needs_more_bits);
    tr_buffer_free(&ranks->trees);
    tr_buffer_free(&ranks->plan.device_ranges);
    tr_buffer_free(&ranks->plan.device_tiled);
    free(ranks->plan.ranges);
    free(ranks->plan.tiled);
    free(ranks->plan.packed_offsets);
    free(ranks);
}

bool tr_aggregate_on_gpu(const tr_times *times, tr_buffer *columns, const tr_job_list *list,
                         tr_error *err)
{
    bool is_wide = times->row_count > 256 * times->count || times->longest > 1 << 15;
    tr_kernel kernel = {"cross_section/aggregate_group.cl", "aggregate_times",
                        .group = is_wide ? 256 : 32};
    return TR_ENQUEUE(times->stream, kernel, tr_grid_of(kernel, times->count, list->count), err,
                      TR_BUFFER(columns), TR_JOBS(list), TR_BUFFER(&times->device_offsets));
}
