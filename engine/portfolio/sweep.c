#include "engine/portfolio/sweep.h"

#include "engine/base/memory.h"
#include "engine/device/kernel.h"
#include "kernels/portfolio/bundle.h"

#include <stdlib.h>

enum { BLANKS_GROUP = 32 };

static size_t count_bundles(const tr_sweep *sweep)
{
    return sweep->lines.count >> sweep->fusion.bit_count;
}

/* A batch fills the device, yet ends within about a second, when its results are saved. */
static size_t count_lines(const tr_device *device, const tr_timetable *timetable, size_t members)
{
    enum { MOST_LINES = 4096 };
    bool gpu = device->info.kind == TR_DEVICE_GPU;
    size_t by_work = (gpu ? 1UL << 36 : 1UL << 30) / timetable->cells;
    size_t by_memory = (gpu ? 1UL << 25 : 1UL << 22) / timetable->stride;
    size_t lines = tr_min_size(tr_min_size(by_work, by_memory), MOST_LINES);
    return tr_max_size(lines / members, 1) * members;
}

static bool open_buffers(tr_sweep *sweep, tr_error *err)
{
    const tr_timetable *timetable = sweep->lines.timetable;
    tr_stream *stream = &sweep->lines.stream;
    return tr_buffer_reserve(stream, &sweep->device.traded,
                             sweep->lines.capacity * timetable->stride * sizeof(double), err) &&
           (tr_lines_on_host(&sweep->lines) ||
            (tr_buffer_upload(stream, &sweep->device.change, timetable->change,
                              timetable->cells * sizeof *timetable->change, err) &&
             tr_buffer_upload(stream, &sweep->device.rebalances, timetable->rebalances,
                              timetable->bar_count, err) &&
             tr_stream_wait(stream, err)));
}

bool tr_sweep_open(tr_sweep *sweep, tr_strategy *strategy, const tr_timetable *timetable,
                   tr_error *err)
{
    tr_device *device = timetable->market->device;
    tr_fusion *fusion = &sweep->fusion;
    sweep->strategy = strategy;
    *fusion = tr_fusion_choose(strategy, timetable->market, tr_matrix_cache_limit(timetable));
    size_t members = tr_fusion_members(fusion);
    size_t lines = tr_min_size(count_lines(device, timetable, members),
                               tr_fusion_bundle_count(fusion) * members);
    sweep->starts = calloc(lines / members * tr_fusion_bundle_matrices(fusion), sizeof(uint64_t));
    sweep->constants = calloc(lines * fusion->constant_count + 1, sizeof *sweep->constants);
    if (!sweep->starts || !sweep->constants) return tr_fail_memory(err);
    tr_fusion_source(fusion, &sweep->source);
    return tr_bytes_ok(&sweep->source, err) &&
           tr_lines_open(&sweep->lines, timetable, lines, err) &&
           tr_matrix_cache_open(&sweep->cache, &sweep->lines.stream, timetable, fusion, err) &&
           open_buffers(sweep, err);
}

void tr_sweep_free(tr_sweep *sweep)
{
    tr_lines_free(&sweep->lines);
    tr_matrix_cache_free(&sweep->cache);
    tr_kernel_close(sweep->trade);
    tr_kernel_close(sweep->find_blanks);
    tr_buffer_free(&sweep->device.change);
    tr_buffer_free(&sweep->device.rebalances);
    tr_buffer_free(&sweep->device.starts);
    tr_buffer_free(&sweep->device.constants);
    tr_buffer_free(&sweep->device.traded);
    tr_buffer_free(&sweep->device.blanks);
    tr_bytes_free(&sweep->source);
    free(sweep->starts);
    free(sweep->constants);
    *sweep = (tr_sweep){0};
}

static bool add_line(tr_sweep *sweep, size_t set, size_t member, tr_error *err)
{
    const tr_fusion *fusion = &sweep->fusion;
    uint64_t *starts = sweep->starts + count_bundles(sweep) * tr_fusion_bundle_matrices(fusion);
    size_t line = sweep->lines.count++;
    if (!tr_strategy_bind(sweep->strategy, set, err)) return false;
    for (size_t i = 0; i < fusion->constant_count; i++)
        sweep->constants[line * fusion->constant_count + i] =
            sweep->strategy->graph->nodes[fusion->constants[i]].value;
    for (size_t i = 0; i < fusion->spec_count; i++) {
        bool is_first = (member & tr_fusion_mask(fusion, fusion->specs[i].parameters)) == member;
        if (is_first && !tr_matrix_cache_take(&sweep->cache, i,
                                              &starts[tr_fusion_matrix(fusion, i, member)], err))
            return false;
    }
    return true;
}

static bool add_bundle(tr_sweep *sweep, const size_t *sets, const unsigned char *wanted,
                       tr_error *err)
{
    size_t members = tr_fusion_members(&sweep->fusion);
    bool any = false;
    for (size_t member = 0; member < members; member++) {
        bool counts = !wanted || wanted[sets[member]];
        for (size_t earlier = 0; earlier < member; earlier++)
            counts &= sets[earlier] != sets[member];
        sweep->lines.sets[sweep->lines.count + member] = counts ? sets[member] : TR_NO_SET;
        any |= counts;
    }
    for (size_t member = 0; any && member < members; member++)
        if (!add_line(sweep, sets[member], member, err)) return false;
    return true;
}

static bool send(tr_sweep *sweep, tr_error *err)
{
    size_t lines = sweep->lines.count;
    return tr_buffer_upload(&sweep->lines.stream, &sweep->device.starts, sweep->starts,
                            count_bundles(sweep) * tr_fusion_bundle_matrices(&sweep->fusion) *
                                sizeof *sweep->starts,
                            err) &&
           tr_buffer_upload(&sweep->lines.stream, &sweep->device.constants, sweep->constants,
                            lines * sweep->fusion.constant_count * sizeof *sweep->constants, err) &&
           tr_market_engine_wait(sweep->lines.timetable->market->engine, err);
}

bool tr_sweep_load_next(tr_sweep *sweep, const unsigned char *wanted, tr_error *err)
{
    sweep->lines.count = 0;
    tr_shelf_release(&sweep->cache.shelf);
    size_t bundle_count = tr_fusion_bundle_count(&sweep->fusion);
    while (sweep->next_bundle < bundle_count && sweep->lines.count < sweep->lines.capacity &&
           (sweep->lines.count == 0 || tr_matrix_cache_has_room(&sweep->cache))) {
        size_t sets[TR_MAX_BUNDLE_SETS];
        if (tr_fusion_sets(&sweep->fusion, sweep->next_bundle++, sets) &&
            !add_bundle(sweep, sets, wanted, err))
            return false;
    }
    if (sweep->lines.count > 0) return send(sweep, err);
    sweep->next_bundle = 0;
    return true;
}

bool tr_sweep_load_set(tr_sweep *sweep, size_t set, tr_error *err)
{
    sweep->lines.count = 0;
    tr_shelf_release(&sweep->cache.shelf);
    size_t sets[TR_MAX_BUNDLE_SETS];
    for (size_t member = 0; member < TR_MAX_BUNDLE_SETS; member++)
        sets[member] = set;
    return add_bundle(sweep, sets, NULL, err) && send(sweep, err);
}

static cl_kernel fused_kernel(tr_sweep *sweep, const char *name, cl_kernel *kept, tr_error *err)
{
    return tr_kernel_open(sweep->lines.stream.device, sweep->source.data, name, kept, err) ? *kept
                                                                                           : NULL;
}

/* Launches a kernel of kernels/portfolio/bundle.cl, with BUNDLE_PARAMETERS first. */
#define LAUNCH_FUSED(sweep, kernel, grid, err, ...)                                              \
    TR_LAUNCH(&(sweep)->lines.stream, fused_kernel(sweep, #kernel, &(sweep)->kernel, err), grid, \
              err, TR_BUFFER(&(sweep)->cache.buffer), TR_BUFFER(&(sweep)->device.starts),        \
              TR_BUFFER(&(sweep)->device.constants), TR_U64((sweep)->lines.timetable->stride),   \
              TR_U64((sweep)->lines.timetable->cells), __VA_ARGS__)

/* On the scalar device a bundle is a line. */
static tr_bundle host_bundle(const tr_sweep *sweep, size_t line)
{
    tr_bundle bundle = {0};
    tr_bundle_open(&bundle, sweep->cache.buffer.host, sweep->starts, sweep->constants, line);
    return bundle;
}

/* A task is one strip of one line. Lines change fastest, as they have matrices in common. */
static bool trade_on_host(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    tr_sweep *sweep = context;
    const tr_timetable *timetable = sweep->lines.timetable;
    size_t line = task % sweep->lines.count;
    tr_bundle bundle = host_bundle(sweep, line);
    tr_trade_strip(&bundle, timetable->change, timetable->stride, timetable->cells,
                   task / sweep->lines.count * TR_STRIP,
                   tr_host_line(&sweep->lines, &sweep->lines.device.growth, line),
                   tr_host_line(&sweep->lines, &sweep->device.traded, line));
    return true;
}

static bool trade(tr_sweep *sweep, tr_error *err)
{
    const tr_timetable *timetable = sweep->lines.timetable;
    size_t bundles = count_bundles(sweep);
    tr_grid grid = {bundles * tr_divide_up(timetable->bar_count, TR_STRIP), 1, 1};
    if (tr_lines_on_host(&sweep->lines))
        return tr_device_share(sweep->lines.stream.device, grid.items, trade_on_host, sweep, err);
    if (sweep->lines.stream.device->gpu_shapes) {
        grid.group = TR_GROUP_BUNDLES * TR_WARP_ITEMS;
        grid.items = tr_divide_up(bundles, TR_GROUP_BUNDLES) *
                     tr_divide_up(timetable->bar_count, TR_WARP_ITEMS - 1) * grid.group;
    }
    return LAUNCH_FUSED(sweep, trade, grid, err, TR_U32(bundles), TR_U32(timetable->bar_count),
                        TR_BUFFER(&sweep->device.change), TR_BUFFER(&sweep->lines.device.growth),
                        TR_BUFFER(&sweep->device.traded));
}

static bool settle(tr_sweep *sweep, tr_error *err)
{
    const tr_timetable *timetable = sweep->lines.timetable;
    size_t lines = sweep->lines.count;
    double cost_rate = sweep->strategy->model.terms.cost_rate;
    if (!tr_lines_on_host(&sweep->lines))
        return TR_ENQUEUE(&sweep->lines.stream, TR_SWEEP_KERNEL("settle"),
                          ((tr_grid){lines, tr_lines_group(&sweep->lines), 1}), err,
                          TR_BUFFER(&sweep->lines.device.growth), TR_BUFFER(&sweep->device.traded),
                          TR_BUFFER(&sweep->device.rebalances), TR_U64(timetable->stride),
                          TR_U32(timetable->bar_count), TR_F64(cost_rate), TR_U32(lines),
                          TR_BUFFER(&sweep->lines.device.outcomes));
    for (size_t line = 0; line < lines; line++)
        ((tr_outcome *)sweep->lines.device.outcomes.host)[line] =
            tr_settle(tr_host_line(&sweep->lines, &sweep->lines.device.growth, line),
                      tr_host_line(&sweep->lines, &sweep->device.traded, line),
                      timetable->rebalances, (uint32_t)timetable->bar_count, cost_rate);
    return true;
}

bool tr_sweep_next(tr_sweep *sweep, const unsigned char *wanted, tr_error *err)
{
    return tr_sweep_load_next(sweep, wanted, err) &&
           (sweep->lines.count == 0 ||
            (trade(sweep, err) && settle(sweep, err) && tr_lines_collect(&sweep->lines, err)));
}

bool tr_sweep_mark_blanks(tr_sweep *sweep, unsigned char *blanks, tr_error *err)
{
    const tr_timetable *timetable = sweep->lines.timetable;
    tr_stream *stream = &sweep->lines.stream;
    size_t bundles = count_bundles(sweep);
    const unsigned char *open = memchr(blanks, 0, timetable->bar_count);
    if (!open || bundles == 0) return tr_stream_wait(stream, err);
    size_t first = (size_t)(open - blanks);
    if (tr_lines_on_host(&sweep->lines)) {
        for (size_t line = 0; line < bundles; line++) {
            tr_bundle bundle = host_bundle(sweep, line);
            for (size_t bar = first; bar < timetable->bar_count; bar++)
                blanks[bar] = blanks[bar] ||
                              tr_bundle_is_blank(&bundle, timetable->stride, timetable->cells, bar);
        }
        return true;
    }
    tr_grid grid = {timetable->bar_count - first, BLANKS_GROUP, bundles};
    return tr_buffer_upload(stream, &sweep->device.blanks, blanks, timetable->bar_count, err) &&
           LAUNCH_FUSED(sweep, find_blanks, grid, err, TR_U32(first), TR_U32(timetable->bar_count),
                        TR_BUFFER(&sweep->device.blanks)) &&
           tr_fetch(stream, &sweep->device.blanks, 0, blanks, timetable->bar_count, err);
}
