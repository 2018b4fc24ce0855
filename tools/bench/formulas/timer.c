#include "tools/bench/formulas/timer.h"

#include "engine/exec/compute.h"

#include <stdio.h>
#include <stdlib.h>

struct bench_market {
    tr_layout layout;
    tr_batch rows;
};

struct bench_job {
    size_t rows;
    tr_settings settings;

    tr_graph *graph;
    uint32_t *outputs;
    tr_compute *compute;
};

static _Thread_local tr_error err = {.message = "out of memory"};

static void require(bool ok)
{
    if (ok) return;
    fprintf(stderr, "%s\n", err.message);
    exit(1);
}

static void *allocate(size_t count, size_t bytes)
{
    void *memory = calloc(count, bytes);
    require(memory != NULL);
    return memory;
}

static double seconds_since(int64_t start_ns, tr_stream *stream)
{
    require(tr_stream_wait(stream, &err));
    return (double)(tr_steady_ns() - start_ns) / TR_SECOND_NS;
}

tr_device *bench_device(const char *name)
{
    tr_device *device = tr_device_open(name, &err);
    require(device != NULL);
    tr_device_set_threads(device, 0);
    return device;
}

double bench_copy_bandwidth(tr_device *device, size_t bytes)
{
    tr_stream stream;
    tr_buffer from = {0};
    tr_buffer to = {0};
    require(tr_stream_open(&stream, device, &err) &&
            tr_buffer_extend(&stream, &from, bytes, &err) &&
            tr_buffer_extend(&stream, &to, bytes, &err) && tr_stream_wait(&stream, &err));
    double best = 0;
    for (int run = 0; run < 10; run++) {
        int64_t start_ns = tr_steady_ns();
        require(tr_buffer_copy(&stream, &from, 0, &to, 0, bytes, &err));
        best = fmax(best, 2 * (double)bytes / seconds_since(start_ns, &stream));
    }
    tr_buffer_free(&from);
    tr_buffer_free(&to);
    tr_stream_close(&stream);
    return best;
}

bench_market *bench_market_new(size_t symbols, size_t bars, size_t field_count,
                               const char *const *names, const double *const *fields)
{
    bench_market *market = allocate(1, sizeof *market);
    tr_batch *rows = &market->rows;
    rows->field_count = field_count;
    for (size_t field = 0; field < field_count; field++)
        require(tr_layout_add(&market->layout, names[field], &err));
    require(tr_batch_reserve(rows, symbols * bars, &err));
    rows->count = symbols * bars;
#pragma omp parallel for
    for (size_t row = 0; row < rows->count; row++) {
        rows->time_ns[row] = (int64_t)(row / symbols);
        rows->symbol[row] = (uint32_t)(row % symbols);
        for (size_t field = 0; field < field_count; field++)
            tr_batch_field(rows, field)[row] = tr_value_from_double(fields[field][row]);
    }
    return market;
}

void bench_market_free(bench_market *market)
{
    tr_batch_free(&market->rows);
    free(market);
}

bench_job *bench_job_new(tr_device *device, bench_market *market, const char *const *settings,
                         size_t count)
{
    bench_job *job = allocate(1, sizeof *job);
    job->rows = market->rows.count;
    tr_properties given = {0};
    for (size_t i = 0; i + 1 < count; i += 2)
        require(tr_properties_add(&given, settings[i], settings[i + 1], &err));
    require(tr_settings_parse(&job->settings, TR_FOR_RUN, &given, &err));
    tr_properties_free(&given);
    job->graph = tr_graph_compile(&job->settings, &market->layout, &err);
    require(job->graph);
    job->outputs = allocate(job->graph->formula_count, sizeof *job->outputs);
    for (size_t i = 0; i < job->graph->formula_count; i++)
        job->outputs[i] = job->graph->formulas[i].node;
    tr_compute_options options = {.device = device,
                                  .graph = job->graph,
                                  .layout = &market->layout,
                                  .calendar = job->settings.calendar,
                                  .outputs = job->outputs,
                                  .output_count = job->graph->formula_count,
                                  .keep = TR_NO_NODE,
                                  .is_reused = getenv("TICKRANK_BENCH_REUSED") != NULL};
    options.interprets = options.is_reused;
    job->compute = tr_compute_new(&options, &err);
    require(job->compute && tr_compute_load(job->compute, &market->rows, &err));
    return job;
}

void bench_job_free(bench_job *job)
{
    tr_compute_free(job->compute);
    tr_graph_free(job->graph);

    tr_settings_free(&job->settings);
    free(job->outputs);
    free(job);
}

double bench_job_run(bench_job *job)
{
    tr_stream *stream = tr_compute_stream(job->compute);
    require(tr_compute_rebind(job->compute, &err) && tr_stream_wait(stream, &err));
    int64_t start_ns = tr_steady_ns();
    require(tr_compute_run(job->compute, &err));
    return seconds_since(start_ns, stream);
}

void bench_job_read(bench_job *job, size_t formula, size_t rows, double *out)
{
    tr_stream *stream = tr_compute_stream(job->compute);
    size_t offset;
    const tr_buffer *columns = tr_compute_column(job->compute, formula, &offset);
    offset += job->rows - rows;
    require(tr_buffer_read(stream, columns, offset * sizeof *out, out, rows * sizeof *out, &err) &&
            tr_stream_wait(stream, &err));
}
