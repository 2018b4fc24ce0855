#include "engine/portfolio/sweep.h"

#include "engine/base/memory.h"
#include "engine/device/kernel.h"
#include "kernels/portfolio/bundle.h"

#include <stdlib.h>

/* The kernels of kernels/portfolio/bundle.cl, which are compiled with the fused formula. */
enum { TRADE, FIND_BLANKS, WRITE_WEIGHTS };

enum { BLANKS_GROUP = 32, WEIGHTS_GROUP = 128 };

bool tr_sweep_open(tr_sweep *sweep, tr_strategy *strategy, const tr_timetable *timetable,
                   tr_error *err)
{
    sweep->timetable = timetable;
    if (!tr_parameter_batch_open(&sweep->batch, strategy, timetable, err)) return false;
    tr_stream *stream = &sweep->batch.stream;
    size_t lines = sweep->batch.line_capacity;
    sweep->host_outcomes = calloc(lines, sizeof *sweep->host_outcomes);
    if (!sweep->host_outcomes) return tr_fail_memory(err);
    tr_fusion_source(&sweep->batch.fusion, &sweep->source);
    size_t line_bytes = timetable->stride * sizeof(double);
    return tr_bytes_ok(&sweep->source, err) &&
           tr_buffer_reserve(stream, &sweep->levels, lines * line_bytes, err) &&
           tr_buffer_reserve(stream, &sweep->traded, lines * line_bytes, err) &&
           tr_buffer_reserve(stream, &sweep->outcomes, lines * sizeof(tr_outcome), err) &&
           (!stream->queue ||
            (tr_buffer_upload(stream, &sweep->change, timetable->change,
                              timetable->cells * sizeof *timetable->change, err) &&
             tr_buffer_upload(stream, &sweep->rebalances, timetable->rebalances,
                              timetable->bar_count, err) &&
             tr_stream_wait(stream, err)));
}

void tr_sweep_free(tr_sweep *sweep)
{
    tr_parameter_batch_free(&sweep->batch);
    for (size_t i = 0; i < TR_FUSED_KERNELS; i++)
        tr_kernel_close(sweep->kernels[i]);
    tr_buffer_free(&sweep->change);
    tr_buffer_free(&sweep->rebalances);
    tr_buffer_free(&sweep->levels);
    tr_buffer_free(&sweep->traded);
    tr_buffer_free(&sweep->outcomes);
    tr_buffer_free(&sweep->scratch);
    tr_bytes_free(&sweep->source);
    free(sweep->host_outcomes);
    free(sweep->host_ratios);
    *sweep = (tr_sweep){0};
}

static bool on_host(const tr_sweep *sweep)
{
    return !sweep->batch.stream.queue;
}

static cl_kernel fused_kernel(tr_sweep *sweep, int kernel, tr_error *err)
{
    static const char *const names[TR_FUSED_KERNELS] = {"trade", "find_blanks", "write_weights"};
    cl_kernel *opened = &sweep->kernels[kernel];
    tr_device *device = sweep->batch.stream.device;
    return tr_kernel_open(device, sweep->source.data, names[kernel], opened, err) ? *opened : NULL;
}

/* Starts the arguments with BUNDLE_PARAMETERS. */
#define LAUNCH_FUSED(sweep, kernel, grid, err, ...)                                              \
    TR_LAUNCH(&(sweep)->batch.stream, fused_kernel(sweep, kernel, err), grid, err,               \
              TR_BUFFER(&(sweep)->batch.cache.buffer), TR_BUFFER(&(sweep)->batch.device_starts), \
              TR_BUFFER(&(sweep)->batch.device_constants), TR_U64((sweep)->timetable->stride),   \
              TR_U64((sweep)->timetable->cells), __VA_ARGS__)

/* Waits after a failure too, so that no transfer outlives the caller's memory. */
static bool fetch(tr_sweep *sweep, const tr_buffer *from, size_t offset, void *to, size_t bytes,
                  tr_error *err)
{
    tr_error ignored;
    bool ok = tr_buffer_read(&sweep->batch.stream, from, offset, to, bytes, err);
    return tr_stream_wait(&sweep->batch.stream, ok ? err : &ignored) && ok;
}

static double *host_line(const tr_sweep *sweep, const tr_buffer *buffer, size_t line)
{
    return (double *)buffer->host + line * sweep->timetable->stride;
}

/* On the scalar device a bundle is a line. */
static tr_bundle host_bundle(const tr_sweep *sweep, size_t line)
{
    const tr_parameter_batch *batch = &sweep->batch;
    tr_bundle bundle = {0};
    tr_bundle_open(&bundle, batch->cache.buffer.host, batch->starts, batch->constants, line);
    return bundle;
}

static bool trade(tr_sweep *sweep, tr_error *err)
{
    const tr_timetable *timetable = sweep->timetable;
    size_t bundles = tr_parameter_batch_bundles(&sweep->batch);
    if (on_host(sweep)) {
        for (size_t line = 0; line < bundles; line++) {
            tr_bundle bundle = host_bundle(sweep, line);
            for (size_t bar = 0; bar < timetable->bar_count; bar += TR_STRIP)
                tr_trade_strip(&bundle, timetable->change, timetable->stride, timetable->cells, bar,
                               host_line(sweep, &sweep->levels, line),
                               host_line(sweep, &sweep->traded, line));
        }
        return true;
    }
    tr_grid grid = {bundles * tr_divide_up(timetable->bar_count, TR_STRIP), 1, 1};
    if (sweep->batch.stream.device->gpu_shapes) {
        grid.group = TR_GROUP_BUNDLES * TR_WARP_ITEMS;
        grid.items = tr_divide_up(bundles, TR_GROUP_BUNDLES) *
                     tr_divide_up(timetable->bar_count, TR_WARP_ITEMS - 1) * grid.group;
    }
    return LAUNCH_FUSED(sweep, TRADE, grid, err, TR_U32(bundles), TR_U32(timetable->bar_count),
                        TR_BUFFER(&sweep->change), TR_BUFFER(&sweep->levels),
                        TR_BUFFER(&sweep->traded));
}

static tr_grid line_grid(const tr_sweep *sweep, size_t layers)
{
    return (tr_grid){sweep->batch.line_count, sweep->batch.stream.device->gpu_shapes ? 8 : 1,
                     layers};
}

static bool settle(tr_sweep *sweep, tr_error *err)
{
    const tr_timetable *timetable = sweep->timetable;
    size_t lines = sweep->batch.line_count;
    double cost_rate = sweep->batch.strategy->cost_rate;
    if (!on_host(sweep))
        return TR_ENQUEUE(&sweep->batch.stream, TR_SWEEP_KERNEL("settle"), line_grid(sweep, 1), err,
                          TR_BUFFER(&sweep->levels), TR_BUFFER(&sweep->traded),
                          TR_BUFFER(&sweep->rebalances), TR_U64(timetable->stride),
                          TR_U32(timetable->bar_count), TR_F64(cost_rate), TR_U32(lines),
                          TR_BUFFER(&sweep->outcomes));
    for (size_t line = 0; line < lines; line++)
        ((tr_outcome *)sweep->outcomes.host)[line] = tr_settle(
            host_line(sweep, &sweep->levels, line), host_line(sweep, &sweep->traded, line),
            timetable->rebalances, (uint32_t)timetable->bar_count, cost_rate);
    return true;
}

static bool measure_folds(tr_sweep *sweep, tr_error *err)
{
    tr_walk_forward walk = sweep->timetable->walk;
    size_t folds = sweep->timetable->fold_count;
    size_t lines = sweep->batch.line_count;
    size_t count = lines * folds;
    if (count == 0) return true;
    if (!TR_GROW(sweep->host_ratios, sweep->ratio_capacity, count, err)) return false;
    if (!on_host(sweep))
        return tr_buffer_reserve(&sweep->batch.stream, &sweep->scratch, count * sizeof(double),
                                 err) &&
               TR_ENQUEUE(&sweep->batch.stream, TR_SWEEP_KERNEL("measure_folds"),
                          line_grid(sweep, folds), err, TR_BUFFER(&sweep->levels),
                          TR_U64(sweep->timetable->stride), TR_U32(walk.train_bars),
                          TR_U32(walk.test_bars), TR_U32(lines), TR_BUFFER(&sweep->scratch)) &&
               fetch(sweep, &sweep->scratch, 0, sweep->host_ratios, count * sizeof(double), err);
    for (size_t i = 0; i < count; i++)
        sweep->host_ratios[i] =
            tr_training_ratio(host_line(sweep, &sweep->levels, i / folds), (uint32_t)(i % folds),
                              (uint32_t)walk.train_bars, (uint32_t)walk.test_bars);
    return true;
}

bool tr_sweep_next(tr_sweep *sweep, const unsigned char *wanted, tr_sweep_results *results,
                   tr_error *err)
{
    if (!tr_parameter_batch_next(&sweep->batch, wanted, err)) return false;
    size_t lines = sweep->batch.line_count;
    bool ok = lines == 0 || (trade(sweep, err) && settle(sweep, err) && measure_folds(sweep, err) &&
                             fetch(sweep, &sweep->outcomes, 0, sweep->host_outcomes,
                                   lines * sizeof(tr_outcome), err));
    *results =
        (tr_sweep_results){lines, sweep->batch.sets, sweep->host_outcomes, sweep->host_ratios};
    return ok;
}

bool tr_sweep_mark_blanks(tr_sweep *sweep, unsigned char *blanks, tr_error *err)
{
    const tr_timetable *timetable = sweep->timetable;
    tr_stream *stream = &sweep->batch.stream;
    size_t bundles = tr_parameter_batch_bundles(&sweep->batch);
    const unsigned char *open = memchr(blanks, 0, timetable->bar_count);
    if (!open || bundles == 0) return tr_stream_wait(stream, err);
    size_t first = (size_t)(open - blanks);
    if (on_host(sweep)) {
        for (size_t line = 0; line < bundles; line++) {
            tr_bundle bundle = host_bundle(sweep, line);
            for (size_t bar = first; bar < timetable->bar_count; bar++)
                blanks[bar] = blanks[bar] ||
                              tr_bundle_is_blank(&bundle, timetable->stride, timetable->cells, bar);
        }
        return true;
    }
    tr_grid grid = {timetable->bar_count - first, BLANKS_GROUP, bundles};
    return tr_buffer_upload(stream, &sweep->scratch, blanks, timetable->bar_count, err) &&
           LAUNCH_FUSED(sweep, FIND_BLANKS, grid, err, TR_U32(first), TR_U32(timetable->bar_count),
                        TR_BUFFER(&sweep->scratch)) &&
           fetch(sweep, &sweep->scratch, 0, blanks, timetable->bar_count, err);
}

static bool read_weights(tr_sweep *sweep, double *weights, tr_error *err)
{
    size_t cells = sweep->timetable->cells;
    if (on_host(sweep)) {
        tr_bundle bundle = host_bundle(sweep, 0);
        for (size_t cell = 0; cell < cells; cell++)
            weights[cell] = tr_bundle_weight(&bundle, cell);
        return true;
    }
    return tr_buffer_reserve(&sweep->batch.stream, &sweep->scratch, cells * sizeof *weights, err) &&
           LAUNCH_FUSED(sweep, WRITE_WEIGHTS, ((tr_grid){cells, WEIGHTS_GROUP, 1}), err,
                        TR_BUFFER(&sweep->scratch)) &&
           fetch(sweep, &sweep->scratch, 0, weights, cells * sizeof *weights, err);
}

bool tr_sweep_trace(tr_sweep *sweep, size_t set, double *levels, double *traded, double *weights,
                    tr_error *err)
{
    size_t bytes = sweep->timetable->bar_count * sizeof(double);
    return tr_parameter_batch_single(&sweep->batch, set, err) && trade(sweep, err) &&
           fetch(sweep, &sweep->levels, 0, levels, bytes, err) &&
           fetch(sweep, &sweep->traded, 0, traded, bytes, err) &&
           (!weights || read_weights(sweep, weights, err));
}

bool tr_sweep_shares(tr_sweep *sweep, size_t set, double *shares, tr_error *err)
{
    tr_parameter_batch *batch = &sweep->batch;
    return tr_parameter_batch_single(batch, set, err) &&
           fetch(sweep, &batch->cache.buffer, batch->starts[0] * sizeof *shares, shares,
                 sweep->timetable->cells * sizeof *shares, err);
}
