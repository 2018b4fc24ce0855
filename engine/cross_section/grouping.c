#include "engine/cross_section/grouping.h"

#include "engine/base/memory.h"
#include "kernels/cross_section/groups.h"

#include <stdlib.h>

TR_INLINE bool move_rows(tr_stream *stream, tr_grouping *grouping, tr_buffer *columns,
                         size_t column, tr_group_move move, tr_error *err)
{
    const tr_pairs *pairs = &grouping->pairs;
    uint32_t count = pairs->count;
    tr_kernel kernel = {"cross_section/groups.h", "move_rows", .group = 256};
    if (stream->queue)
        return TR_ENQUEUE(stream, kernel, ((tr_grid){count, kernel.group, 1}), err,
                          TR_BUFFER(columns), TR_U64(column), TR_BUFFER(&pairs->keys),
                          TR_BUFFER(&pairs->values), TR_BUFFER(&grouping->gathered), TR_U32(count),
                          TR_U32(move));
    for (uint32_t at = 0; at < count; at++)
        tr_move_row(columns->host, column, pairs->keys.host, pairs->values.host,
                    grouping->gathered.host, count, move, at);
    return true;
}

/* A group begins wherever a run of keys or a time does. */
static bool find_groups(tr_grouping *grouping, const tr_times *times, tr_error *err)
{
    tr_run_list *runs = &grouping->runs;
    if (!tr_run_list_find(times->stream, runs, &grouping->pairs, err) ||
        !tr_run_list_fetch(times->stream, runs, &grouping->pairs, err) ||
        !TR_GROW(grouping->offsets, grouping->offset_capacity, runs->count + times->count + 1, err))
        return false;
    size_t count = 0;
    const tr_key_run *run = runs->runs;
    const uint32_t *time = times->offsets;
    for (size_t begin = 0; begin < times->row_count; begin = tr_min_size(run->begin, *time)) {
        grouping->offsets[count++] = begin;
        run += run->begin == begin;
        while (*time == begin)
            time++;
    }
    grouping->offsets[count] = times->row_count;
    if (!grouping->groups) grouping->groups = tr_cross_sections_new(times->stream, err);
    return grouping->groups &&
           tr_cross_sections_set_times(grouping->groups, grouping->offsets, count, err);
}

static bool sort_rows(tr_grouping *grouping, const tr_times *times, tr_buffer *columns,
                      size_t group, tr_error *err)
{
    tr_stream *stream = times->stream;
    if (grouping->version != times->version &&
        !tr_segments_set(stream, &grouping->segments, times->offsets, times->count, err))
        return false;
    grouping->version = times->version;
    size_t rows = times->row_count;
    return tr_buffer_reserve(stream, &grouping->gathered, 2 * rows * sizeof(double), err) &&
           tr_pairs_reserve(stream, &grouping->pairs, TR_KEY_U32, true, rows, err) &&
           move_rows(stream, grouping, columns, group, TR_KEY_ROWS, err) &&
           tr_segments_sort(stream, &grouping->segments, &grouping->pairs,
                            (tr_bit_range){0, TR_GROUP_KEY_BITS}, err) &&
           find_groups(grouping, times, err);
}

static bool run_job(tr_stream *stream, tr_grouping *grouping, tr_buffer *columns,
                    const tr_cross_section_job *job, tr_error *err)
{
    tr_cross_section_job within = {job->kind, job->argument, 0, TR_NO_COLUMN,
                                   grouping->pairs.count};
    return move_rows(stream, grouping, columns, job->input, TR_GATHER_ROWS, err) &&
           tr_cross_sections_run(grouping->groups, &grouping->gathered, &within, 1, err) &&
           move_rows(stream, grouping, columns, job->output, TR_SCATTER_ROWS, err);
}

static bool is_first_of_its_group(const tr_cross_section_job *jobs, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (jobs[i].group == jobs[index].group) return false;
    return jobs[index].group != TR_NO_COLUMN;
}

bool tr_grouping_run(tr_grouping *grouping, const tr_times *times, tr_buffer *columns,
                     const tr_cross_section_job *jobs, size_t job_count, tr_error *err)
{
    for (size_t first = 0; first < job_count; first++) {
        if (!is_first_of_its_group(jobs, first)) continue;
        size_t group = jobs[first].group;
        if (!sort_rows(grouping, times, columns, group, err)) return false;
        for (size_t i = first; i < job_count; i++)
            if (jobs[i].group == group && !run_job(times->stream, grouping, columns, &jobs[i], err))
                return false;
    }
    return true;
}

void tr_grouping_free(tr_stream *stream, tr_grouping *grouping)
{
    tr_segments_free(stream, &grouping->segments);
    tr_pairs_free(&grouping->pairs);
    tr_run_list_free(&grouping->runs);
    free(grouping->offsets);
    tr_cross_sections_free(grouping->groups);
    tr_buffer_free(&grouping->gathered);
}
