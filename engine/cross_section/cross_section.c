/* Sorts the jobs into launches. */
#include "engine/base/memory.h"
#include "engine/cross_section/grouping.h"

#include <stdlib.h>

struct tr_cross_sections {
    tr_times times;
    tr_buffer cpu_scratch;
    tr_gpu_ranks *gpu_ranks;
    tr_grouping grouping;
};

tr_cross_sections *tr_cross_sections_new(tr_stream *stream, tr_error *err)
{
    tr_cross_sections *own = tr_allocate(sizeof *own, err);
    if (own) own->times.stream = stream;
    return own;
}

void tr_cross_sections_free(tr_cross_sections *own)
{
    if (!own) return;
    tr_stream_drain(own->times.stream);
    tr_grouping_free(own->times.stream, &own->grouping);
    tr_gpu_ranks_free(own->gpu_ranks);
    tr_buffer_free(&own->cpu_scratch);
    tr_buffer_free(&own->times.device_offsets);
    free(own->times.offsets);
    free(own);
}

bool tr_cross_sections_set_times(tr_cross_sections *own, const uint32_t *offsets, size_t time_count,
                                 tr_error *err)
{
    tr_times *times = &own->times;
    size_t bytes = (time_count + 1) * sizeof *offsets;
    /* Live blocks and dense files repeat one shape, whose plans can stay. */
    if (times->offsets && time_count == times->count && memcmp(offsets, times->offsets, bytes) == 0)
        return true;
    if (offsets[time_count] > TR_MAX_KEYS)
        return tr_fail(err, "cannot compare %u rows at once: the limit is %d", offsets[time_count],
                       TR_MAX_KEYS);
    if (!TR_GROW(times->offsets, times->offset_capacity, time_count + 1, err)) return false;
    memcpy(times->offsets, offsets, bytes);
    times->count = time_count;
    times->row_count = offsets[time_count];
    times->longest = 0;
    for (size_t time = 0; time < time_count; time++)
        times->longest = tr_max_size(times->longest, offsets[time + 1] - offsets[time]);
    times->version++;
    return !times->stream->queue ||
           tr_buffer_upload(times->stream, &times->device_offsets, times->offsets, bytes, err);
}

static bool launch(tr_cross_sections *own, tr_buffer *columns, const tr_job_list *list, bool ranks,
                   tr_error *err)
{
    const tr_times *times = &own->times;
    if (list->count == 0) return true;
    if (!times->stream->device->gpu_shapes)
        return tr_cross_on_cpu(times, columns, list, ranks, &own->cpu_scratch, err);
    return ranks ? tr_rank_on_gpu(&own->gpu_ranks, times, columns, list, err)
                 : tr_aggregate_on_gpu(times, columns, list, err);
}

/* The kind of a job's ranking, or of its aggregating. False if it has no such part. A quantile is
 * picked by rank, and a GPU divides ranks by their count in a launch of its own. */
static bool find_part(tr_cross_section_kind *kind, bool ranks, bool is_gpu)
{
    bool is_pct_rank = *kind == TR_CROSS_PCT_RANK;
    if (is_pct_rank && !is_gpu) return ranks;
    if (ranks && is_pct_rank) *kind = TR_CROSS_RANK_AVERAGE;
    if (ranks && *kind == TR_CROSS_QUANTILE) *kind = TR_CROSS_RANK_MIN;
    return ranks == (*kind < TR_CROSS_COUNT);
}

/* Launches either the ranks or the aggregates. */
static bool launch_all(tr_cross_sections *own, tr_buffer *columns, const tr_cross_section_job *jobs,
                       size_t job_count, bool ranks, tr_error *err)
{
    tr_job_list list = {0};
    bool is_gpu = own->times.stream->device->gpu_shapes;
    for (const tr_cross_section_job *job = jobs; job < jobs + job_count; job++) {
        tr_cross_section_kind kind = job->kind;
        if (job->group != TR_NO_COLUMN || !find_part(&kind, ranks, is_gpu)) continue;
        list.jobs[list.count++] = (tr_column_job){job->input, job->output, kind, job->argument};
        if (list.count < TR_LIST_JOBS) continue;
        if (!launch(own, columns, &list, ranks, err)) return false;
        list.count = 0;
    }
    return launch(own, columns, &list, ranks, err);
}

bool tr_cross_sections_run(tr_cross_sections *own, tr_buffer *columns,
                           const tr_cross_section_job *jobs, size_t job_count, tr_error *err)
{
    return own->times.row_count == 0 ||
           (launch_all(own, columns, jobs, job_count, true, err) &&
            launch_all(own, columns, jobs, job_count, false, err) &&
            tr_grouping_run(&own->grouping, &own->times, columns, jobs, job_count, err));
}
