/* Jobs within groups. The segmented sort brings each time's groups together, and each group is then
 * a cross-section of its own. */
#include "engine/base/memory.h"
#include "engine/cross_section/state.h"
#include "kernels/cross_section/groups.h"

#include <stdlib.h>

struct tr_grouping {
    tr_stream *stream;
    tr_sorts *sorts;
    uint64_t version; /* of the offsets that the sorts have */
    tr_pairs pairs;   /* groups and rows */
    uint32_t *offsets;
    size_t offset_capacity;
    tr_cross_sections *groups;
    tr_buffer gathered; /* a job's input, then its output */
    cl_kernel key;
    cl_kernel gather;
    cl_kernel scatter;
};

void tr_grouping_free(tr_grouping *grouping)
{
    if (!grouping) return;
    tr_sorts_free(grouping->sorts);
    tr_pairs_free(&grouping->pairs);
    free(grouping->offsets);
    tr_cross_sections_free(grouping->groups);
    tr_buffer_free(&grouping->gathered);
    tr_kernel_close(grouping->key);
    tr_kernel_close(grouping->gather);
    tr_kernel_close(grouping->scatter);
    free(grouping);
}

static bool open_kernels(tr_grouping *grouping, tr_error *err)
{
    static const char source[] = "#include \"kernels/cross_section/groups.h\"";
    tr_device *device = grouping->stream->device;
    return tr_kernel_open(device, source, "key_groups", &grouping->key, err) &&
           tr_kernel_open(device, source, "gather_groups", &grouping->gather, err) &&
           tr_kernel_open(device, source, "scatter_groups", &grouping->scatter, err);
}

static tr_grouping *grouping_new(tr_stream *stream, tr_error *err)
{
    tr_grouping *grouping = calloc(1, sizeof *grouping);
    if (!grouping) {
        tr_fail_memory(err);
        return NULL;
    }
    grouping->stream = stream;
    grouping->sorts = tr_sorts_new(stream, err);
    if (grouping->sorts) grouping->groups = tr_cross_sections_new(stream, err);
    if (grouping->groups && (!stream->queue || open_kernels(grouping, err))) return grouping;
    tr_grouping_free(grouping);
    return NULL;
}

static tr_grid row_grid(const tr_grouping *grouping)
{
    return (tr_grid){.items = grouping->pairs.count, .group = 256};
}

static bool key_rows(tr_grouping *grouping, const tr_buffer *columns, size_t group, tr_error *err)
{
    tr_pairs *pairs = &grouping->pairs;
    if (grouping->stream->queue)
        return TR_LAUNCH(grouping->stream, grouping->key, row_grid(grouping), err,
                         TR_BUFFER(columns), TR_U64(group), TR_U32(pairs->count),
                         TR_BUFFER(&pairs->keys), TR_BUFFER(&pairs->values));
    const double *groups = (const double *)columns->host + group;
    uint32_t *keys = pairs->keys.host;
    uint32_t *rows = pairs->values.host;
    for (size_t row = 0; row < pairs->count; row++) {
        keys[row] = tr_group_key(groups[row]);
        rows[row] = row;
    }
    return true;
}

/* A group begins wherever a run of keys or a time does. */
static bool find_groups(tr_grouping *grouping, const tr_cross_sections *times, tr_error *err)
{
    tr_key_run *run;
    size_t run_count;
    if (!tr_sorts_find_runs(grouping->sorts, &grouping->pairs, err) ||
        !tr_sorts_fetch_runs(grouping->sorts, &grouping->pairs, &run, &run_count, err) ||
        !TR_GROW(grouping->offsets, grouping->offset_capacity, run_count + times->time_count + 1,
                 err))
        return false;
    size_t count = 0;
    const uint32_t *time = times->offsets;
    for (size_t begin = 0; begin < times->row_count; begin = tr_min_size(run->begin, *time)) {
        grouping->offsets[count++] = begin;
        run += run->begin == begin;
        while (*time == begin)
            time++;
    }
    grouping->offsets[count] = times->row_count;
    return tr_cross_sections_set_times(grouping->groups, grouping->offsets, count, err);
}

static bool sort_rows(tr_grouping *grouping, const tr_cross_sections *times,
                      const tr_buffer *columns, size_t group, tr_error *err)
{
    tr_stream *stream = grouping->stream;
    if (grouping->version != times->version &&
        !tr_sorts_set_segments(grouping->sorts, times->offsets, times->time_count, err))
        return false;
    grouping->version = times->version;
    size_t rows = times->row_count;
    return tr_buffer_reserve(stream, &grouping->gathered, 2 * rows * sizeof(double), err) &&
           tr_pairs_reserve(stream, &grouping->pairs, TR_KEY_U32, true, rows, err) &&
           key_rows(grouping, columns, group, err) &&
           tr_sorts_segmented(grouping->sorts, &grouping->pairs,
                              (tr_bit_range){0, TR_GROUP_KEY_BITS}, err) &&
           find_groups(grouping, times, err);
}

static bool gather(tr_grouping *grouping, const tr_buffer *columns, size_t input, tr_error *err)
{
    const tr_pairs *pairs = &grouping->pairs;
    if (grouping->stream->queue)
        return TR_LAUNCH(grouping->stream, grouping->gather, row_grid(grouping), err,
                         TR_BUFFER(columns), TR_U64(input), TR_U32(pairs->count),
                         TR_BUFFER(&pairs->values), TR_BUFFER(&grouping->gathered));
    const double *values = (const double *)columns->host + input;
    const uint32_t *rows = pairs->values.host;
    double *gathered = grouping->gathered.host;
    for (size_t at = 0; at < pairs->count; at++)
        gathered[at] = values[rows[at]];
    return true;
}

static bool scatter(tr_grouping *grouping, tr_buffer *columns, size_t output, tr_error *err)
{
    const tr_pairs *pairs = &grouping->pairs;
    if (grouping->stream->queue)
        return TR_LAUNCH(grouping->stream, grouping->scatter, row_grid(grouping), err,
                         TR_BUFFER(columns), TR_U64(output), TR_U32(pairs->count),
                         TR_BUFFER(&pairs->keys), TR_BUFFER(&pairs->values),
                         TR_BUFFER(&grouping->gathered));
    const double *results = (const double *)grouping->gathered.host + pairs->count;
    const uint32_t *keys = pairs->keys.host;
    const uint32_t *rows = pairs->values.host;
    double *column = (double *)columns->host + output;
    for (size_t at = 0; at < pairs->count; at++)
        column[rows[at]] = keys[at] == TR_NO_GROUP_KEY ? TR_NAN : results[at];
    return true;
}

static bool run_job(tr_grouping *grouping, tr_buffer *columns, const tr_cross_section_job *job,
                    tr_error *err)
{
    tr_cross_section_job within = {job->kind, job->argument, 0, TR_NO_COLUMN,
                                   grouping->pairs.count};
    return gather(grouping, columns, job->input, err) &&
           tr_cross_sections_run(grouping->groups, &grouping->gathered, &within, 1, err) &&
           scatter(grouping, columns, job->output, err);
}

static bool is_first_of_its_group(const tr_cross_section_job *jobs, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (jobs[i].group == jobs[index].group) return false;
    return jobs[index].group != TR_NO_COLUMN;
}

bool tr_grouping_run(tr_cross_sections *sections, tr_buffer *columns,
                     const tr_cross_section_job *jobs, size_t job_count, tr_error *err)
{
    for (size_t first = 0; first < job_count; first++) {
        if (!is_first_of_its_group(jobs, first)) continue;
        if (!sections->grouping) sections->grouping = grouping_new(sections->stream, err);
        size_t group = jobs[first].group;
        if (!sections->grouping || !sort_rows(sections->grouping, sections, columns, group, err))
            return false;
        for (size_t i = first; i < job_count; i++)
            if (jobs[i].group == group && !run_job(sections->grouping, columns, &jobs[i], err))
                return false;
    }
    return true;
}
