#include "engine/portfolio/matrix_cache.h"

#include "engine/base/memory.h"
#include "engine/device/kernel.h"

enum { FILL_GROUP = 128, CELL_NS = 5 };

/* A strip reads one cell past its matrix. The gap also spreads matrices over a cache's sets. */
enum { GAP_WORDS = 48 };

static size_t matrix_bytes(const tr_timetable *timetable)
{
    return (timetable->cells + GAP_WORDS) * sizeof(double);
}

size_t tr_matrix_cache_limit(const tr_timetable *timetable)
{
    const tr_device *device = timetable->market->device;
    size_t bytes = device->info.kind == TR_DEVICE_GPU ? device->info.memory_bytes / 4 : 1 << 30;
    return tr_min_size(tr_min_size(bytes, device->info.max_buffer_bytes) / matrix_bytes(timetable),
                       TR_MAX_SHELF_SLOTS);
}

static size_t count_slots(const tr_matrix_cache *cache)
{
    const tr_device *device = cache->timetable->market->device;
    size_t count = tr_matrix_cache_limit(cache->timetable);
    /* Matrices that serve one set each need only fill a launch. */
    if (cache->fusion->fused_count == 0)
        count = tr_min_size(count, (device->info.kind == TR_DEVICE_GPU ? 1UL << 32 : 1UL << 25) /
                                       matrix_bytes(cache->timetable));
    return tr_min_size(tr_max_size(count, tr_fusion_bundle_matrices(cache->fusion)),
                       tr_fusion_grid_matrices(cache->fusion));
}

bool tr_matrix_cache_open(tr_matrix_cache *cache, tr_stream *stream, const tr_timetable *timetable,
                          const tr_fusion *fusion, tr_error *err)
{
    cache->timetable = timetable;
    cache->fusion = fusion;
    cache->shelf.slot_count = count_slots(cache);
    if (cache->shelf.slot_count < tr_fusion_grid_matrices(fusion))
        cache->spare_needed = tr_fusion_bundle_matrices(fusion);
    return tr_buffer_reserve(stream, &cache->buffer,
                             cache->shelf.slot_count * matrix_bytes(timetable), err) &&
           tr_buffer_upload(stream, &cache->rows, timetable->rows,
                            timetable->cells * sizeof *timetable->rows, err) &&
           tr_stream_wait(stream, err);
}

void tr_matrix_cache_free(tr_matrix_cache *cache)
{
    if (cache->timetable) tr_market_engine_forget(cache->timetable->market->engine);
    tr_buffer_free(&cache->rows);
    tr_buffer_free(&cache->buffer);
}

typedef struct {
    const tr_timetable *timetable;
    const tr_matrix_spec *spec;
    tr_sides sides;
    const double *columns[3];
    double *matrix;
    size_t task_count;
} host_fill;

static bool fill_on_host(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    host_fill own = *(const host_fill *)context;
    size_t cells = own.timetable->cells, end = cells * (task + 1) / own.task_count;
    for (size_t cell = cells * task / own.task_count; cell < end; cell++)
        own.matrix[cell] = tr_matrix_cell(own.spec->kind, own.sides, own.columns[0], own.columns[1],
                                          own.columns[2], own.timetable->rows[cell]);
    return true;
}

static bool fill(tr_matrix_cache *cache, const tr_matrix_spec *spec, uint64_t start, tr_error *err)
{
    const tr_timetable *timetable = cache->timetable;
    const tr_study_settings *study = &cache->fusion->strategy->settings->study;
    tr_compute *compute = timetable->market->engine->compute;
    tr_sides sides = {study->top, study->bottom};
    size_t at[TR_COUNT(spec->nodes)];
    tr_buffer *columns = NULL;
    for (size_t i = 0; i < TR_COUNT(at); i++)
        columns = tr_compute_column(compute, i < spec->node_count ? i : 0, &at[i]);

    tr_stream *stream = tr_compute_stream(compute);
    if (!stream->queue) {
        const double *x = columns->host;
        double *matrix = (double *)cache->buffer.host + start;
        size_t tasks = tr_device_task_count(stream->device, timetable->cells * CELL_NS);
        host_fill all = {timetable, spec, sides, {x + at[0], x + at[1], x + at[2]}, matrix, tasks};
        matrix[timetable->cells] = 0;
        return tr_device_share(stream->device, tasks, fill_on_host, &all, err);
    }
    tr_grid grid = {timetable->stride, FILL_GROUP,
                    tr_divide_up(timetable->market->lane_count, TR_FILL_SYMBOLS)};
    return TR_ENQUEUE(stream, TR_SWEEP_KERNEL("fill_matrix"), grid, err, TR_BUFFER(columns),
                      TR_U64(at[0]), TR_U64(at[1]), TR_U64(at[2]), TR_BUFFER(&cache->rows),
                      TR_U64(timetable->stride), TR_U64(timetable->cells), TR_U32(spec->kind),
                      TR_F64(sides.top), TR_F64(sides.bottom), TR_BUFFER(&cache->buffer),
                      TR_U64(start));
}

bool tr_matrix_cache_take(tr_matrix_cache *cache, size_t index, uint64_t *start, tr_error *err)
{
    const tr_strategy *strategy = cache->fusion->strategy;
    const tr_matrix_spec *spec = &cache->fusion->specs[index];
    const tr_timetable *timetable = cache->timetable;
    size_t slot;
    bool found =
        tr_shelf_take(&cache->shelf, tr_matrix_spec_hash(strategy, spec), !spec->parameters, &slot);
    *start = slot * matrix_bytes(timetable) / sizeof(double);
    return found || (tr_market_engine_queue(timetable->market->engine, strategy->graph, spec->nodes,
                                            spec->node_count,
                                            timetable->first_time + timetable->bar_count, err) &&
                     fill(cache, spec, *start, err));
}

bool tr_matrix_cache_has_room(const tr_matrix_cache *cache)
{
    return cache->shelf.pinned + cache->spare_needed <= cache->shelf.slot_count;
}
