/* Cross-sections in plain C and on CPUs, where one thread does a whole time. */
#include "engine/base/memory.h"
#include "engine/base/processor.h"
#include "engine/cross_section/times.h"
#include "kernels/cross_section/aggregate.h"
#include "kernels/cross_section/rank_serial.h"

enum { SHARES_PER_CORE = 4 };

TR_FOR_EACH_PROCESSOR
static void rank_on_host(const tr_times *times, double *columns, tr_column_job job, void *scratch)
{
    for (const uint32_t *at = times->offsets; at < times->offsets + times->count; at++)
        tr_rank_serially(columns + job.input + *at, columns + job.output + *at, at[1] - *at,
                         job.kind, scratch);
}

TR_FOR_EACH_PROCESSOR
static void aggregate_on_host(const tr_times *times, double *columns, tr_column_job job)
{
    for (const uint32_t *at = times->offsets; at < times->offsets + times->count; at++)
        tr_aggregate(columns + job.input + *at, columns + job.output + *at, at[1] - *at, job, 0);
}

bool tr_cross_on_cpu(const tr_times *times, tr_buffer *columns, const tr_job_list *list, bool ranks,
                     tr_buffer *scratch, tr_error *err)
{
    tr_stream *stream = times->stream;
    /* A share is no shorter than the longest time, which keeps the scratch in step with the rows.
     */
    size_t most = SHARES_PER_CORE * stream->device->info.compute_units;
    size_t share = tr_max_size(tr_divide_up(times->row_count, most), times->longest);
    size_t shares = tr_divide_up(times->row_count, share);
    size_t words = ranks ? tr_rank_scratch_words(times->longest) : 0;
    size_t threads = stream->queue ? shares * list->count : 1;
    if (!tr_buffer_reserve(stream, scratch, threads * words * sizeof(uint64_t), err)) return false;
    if (ranks) stream->strategies |= TR_RANK_SERIALLY;

    tr_kernel kernel = {"cross_section/serial.cl", "cross_times", .group = 1, .form = ranks};
    if (stream->queue)
        return TR_ENQUEUE(stream, kernel, tr_grid_of(kernel, shares, list->count), err,
                          TR_BUFFER(columns), TR_JOBS(list), TR_BUFFER(&times->device_offsets),
                          TR_U32(times->count), TR_U64(share), TR_BUFFER(scratch), TR_U64(words));
    for (size_t i = 0; i < list->count; i++) {
        if (ranks)
            rank_on_host(times, columns->host, list->jobs[i], scratch->host);
        else
            aggregate_on_host(times, columns->host, list->jobs[i]);
    }
    return true;
}
