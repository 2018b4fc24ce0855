#include "engine/cross_section/cross_section.h"
#include "tools/bench/sorts/bench.h"

double time_ranks(tr_stream *stream, const double *values, size_t count, size_t symbols,
                  size_t job_count, double *ranks)
{
    tr_error err;
    tr_buffer columns = {0};
    size_t bytes = job_count * count * sizeof *values;
    uint32_t *offsets = allocate(count / symbols + 1, sizeof *offsets);
    for (size_t time = 0; time <= count / symbols; time++)
        offsets[time] = time * symbols;
    tr_cross_section_job jobs[TR_LIST_JOBS];
    for (size_t i = 0; i < job_count; i++)
        jobs[i] = (tr_cross_section_job){TR_CROSS_RANK_AVERAGE, 0, i * count, TR_NO_COLUMN,
                                         (job_count + i) * count};
    tr_cross_sections *sections = tr_cross_sections_new(stream, &err);
    require(sections && tr_cross_sections_set_times(sections, offsets, count / symbols, &err) &&
                tr_buffer_reserve(stream, &columns, 2 * bytes, &err) &&
                tr_buffer_write(stream, &columns, 0, values, bytes, &err),
            err.message);
    double best = INFINITY;
    for (int run = 0; run < BENCH_RUNS; run++) {
        int64_t start_ns = tr_steady_ns();
        require(tr_cross_sections_run(sections, &columns, jobs, job_count, &err), err.message);
        best = keep_best(stream, start_ns, best);
    }
    require(tr_buffer_read(stream, &columns, bytes, ranks, bytes, &err) &&
                tr_stream_wait(stream, &err),
            err.message);
    tr_cross_sections_free(sections);
    tr_buffer_free(&columns);
    free(offsets);
    return best;
}
