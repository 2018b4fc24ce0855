/* Cross-sections on the scalar device and on CPUs, where one thread does a whole time. */
#include "engine/base/memory.h"
#include "engine/base/processor.h"
#include "engine/cross_section/state.h"
#include "kernels/cross_section/aggregate.h"
#include "kernels/cross_section/rank_serial.h"

#include <stdlib.h>

enum { STRETCHES_PER_CORE = 4 };

static bool plan_stretches(tr_cross_sections *sections, tr_error *err)
{
    tr_stream *stream = sections->stream;
    tr_stretches *stretches = &sections->stretches;
    if (!stream->queue || stretches->version == sections->version) return true;
    size_t most = STRETCHES_PER_CORE * stream->device->info.compute_units;
    if (!TR_GROW(stretches->starts, stretches->capacity, most + 2, err)) return false;

    /* No shorter than the longest time, which keeps the scratch memory in step with the rows. */
    size_t rows = tr_max_size(tr_divide_up(sections->row_count, most), sections->longest);
    stretches->count = 0;
    for (size_t time = 0, next = 0; time < sections->time_count; time++) {
        if (sections->offsets[time] < next) continue;
        stretches->starts[stretches->count++] = time;
        next = sections->offsets[time] + rows;
    }
    stretches->starts[stretches->count] = sections->time_count;
    if (!tr_buffer_upload(stream, &stretches->device_starts, stretches->starts,
                          (stretches->count + 1) * sizeof(uint32_t), err) ||
        !tr_cross_sections_upload_offsets(sections, err))
        return false;
    stretches->version = sections->version;
    return true;
}

TR_FOR_EACH_PROCESSOR
static void rank_on_host(const tr_cross_sections *sections, double *columns, tr_batch_job job)
{
    const uint32_t *offsets = sections->offsets;
    for (size_t time = 0; time < sections->time_count; time++)
        tr_rank_serially(columns + job.input + offsets[time], columns + job.output + offsets[time],
                         offsets[time + 1] - offsets[time], job.kind,
                         sections->stretches.scratch.host);
}

bool tr_stretches_rank(tr_cross_sections *sections, tr_buffer *columns, const tr_job_list *jobs,
                       tr_error *err)
{
    tr_stream *stream = sections->stream;
    tr_stretches *stretches = &sections->stretches;
    if (!plan_stretches(sections, err)) return false;
    size_t words = tr_rank_scratch_words(sections->longest);
    size_t threads = stream->queue ? stretches->count * jobs->count : 1;
    if (!tr_buffer_reserve(stream, &stretches->scratch, threads * words * sizeof(uint64_t), err))
        return false;
    if (!stream->queue) {
        for (size_t i = 0; i < jobs->count; i++)
            rank_on_host(sections, columns->host, jobs->batch.jobs[i]);
        return true;
    }
    tr_grid grid = {.items = stretches->count, .group = 1, .layers = jobs->count};
    return tr_kernel_open(stream->device, "#include \"kernels/cross_section/rank_serial.cl\"",
                          "rank_stretches", &stretches->rank, err) &&
           TR_LAUNCH(stream, stretches->rank, grid, err, TR_BUFFER(columns), TR_BATCH(jobs),
                     TR_BUFFER(&sections->device_offsets), TR_BUFFER(&stretches->device_starts),
                     TR_BUFFER(&stretches->scratch), TR_U64(words));
}

TR_FOR_EACH_PROCESSOR
static void aggregate_on_host(const tr_cross_sections *sections, double *columns, tr_batch_job job)
{
    const uint32_t *offsets = sections->offsets;
    for (size_t time = 0; time < sections->time_count; time++)
        tr_aggregate(columns + job.input + offsets[time], columns + job.output + offsets[time],
                     offsets[time + 1] - offsets[time], job, 0);
}

bool tr_stretches_aggregate(tr_cross_sections *sections, tr_buffer *columns,
                            const tr_job_list *jobs, tr_error *err)
{
    tr_stream *stream = sections->stream;
    tr_stretches *stretches = &sections->stretches;
    if (!plan_stretches(sections, err)) return false;
    if (!stream->queue) {
        for (size_t i = 0; i < jobs->count; i++)
            aggregate_on_host(sections, columns->host, jobs->batch.jobs[i]);
        return true;
    }
    tr_grid grid = {.items = stretches->count, .group = 1, .layers = jobs->count};
    return tr_kernel_open(stream->device, "#include \"kernels/cross_section/aggregate_serial.cl\"",
                          "aggregate_stretches", &stretches->aggregate, err) &&
           TR_LAUNCH(stream, stretches->aggregate, grid, err, TR_BUFFER(columns), TR_BATCH(jobs),
                     TR_BUFFER(&sections->device_offsets), TR_BUFFER(&stretches->device_starts));
}

void tr_stretches_free(tr_stretches *stretches)
{
    free(stretches->starts);
    tr_buffer_free(&stretches->device_starts);
    tr_buffer_free(&stretches->scratch);
    tr_kernel_close(stretches->rank);
    tr_kernel_close(stretches->aggregate);
}
