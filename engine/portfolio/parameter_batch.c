#include "engine/portfolio/parameter_batch.h"

#include "engine/base/memory.h"

#include <stdlib.h>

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

bool tr_tiles_open(tr_tiles *batch, tr_device *device, const tr_market *market,
                   tr_strategy *strategy, const tr_timetable *timetable, tr_error *err)
{
    tr_tiling *tiling = &batch->tiling;
    batch->strategy = strategy;
    *tiling = tr_tiling_choose(strategy, device, tr_panels_limit(device, timetable));
    size_t members = tr_tiling_members(tiling);
    size_t lines = tr_min_size(count_lines(device, timetable, members),
                               tr_tiling_tile_count(tiling) * members);
    batch->line_capacity = lines;
    batch->sets = calloc(lines, sizeof *batch->sets);
    batch->starts = calloc(lines / members * tr_tiling_tile_panels(tiling), sizeof *batch->starts);
    batch->constants = calloc(lines * tiling->constant_count + 1, sizeof *batch->constants);
    if (!batch->sets || !batch->starts || !batch->constants) return tr_fail_memory(err);
    if (!tr_stream_open(&batch->stream, device, err)) return false;
    batch->panels = tr_panels_new(&batch->stream, market, timetable, tiling, err);
    return batch->panels != NULL;
}

void tr_tiles_free(tr_tiles *batch)
{
    tr_stream_close(&batch->stream);
    tr_panels_free(batch->panels);
    tr_buffer_free(&batch->device_starts);
    tr_buffer_free(&batch->device_constants);
    free(batch->sets);
    free(batch->starts);
    free(batch->constants);
}

static bool add_line(tr_tiles *batch, size_t set, size_t member, tr_error *err)
{
    const tr_tiling *tiling = &batch->tiling;
    uint64_t *starts = batch->starts + tr_tiles_count(batch) * tr_tiling_tile_panels(tiling);
    size_t line = batch->line_count++;
    if (!tr_strategy_bind(batch->strategy, set, err)) return false;
    for (size_t i = 0; i < tiling->constant_count; i++)
        batch->constants[line * tiling->constant_count + i] =
            batch->strategy->graph.nodes[tiling->constants[i]].value;
    for (size_t i = 0; i < tiling->recipe_count; i++) {
        uint32_t parameters = tr_recipe_parameters(batch->strategy, &tiling->recipes[i]);
        bool is_first = (member & tr_tiling_mask(tiling, parameters)) == member;
        if (is_first &&
            !tr_panels_take(batch->panels, i, &starts[tr_tiling_panel(tiling, i, member)], err))
            return false;
    }
    return true;
}

static bool add_tile(tr_tiles *batch, const size_t *sets, const unsigned char *wanted,
                     tr_error *err)
{
    size_t members = tr_tiling_members(&batch->tiling);
    bool any = false;
    for (size_t member = 0; member < members; member++) {
        bool counts = !wanted || wanted[sets[member]];
        for (size_t earlier = 0; earlier < member; earlier++)
            counts &= sets[earlier] != sets[member];
        batch->sets[batch->line_count + member] = counts ? sets[member] : TR_NO_SET;
        any |= counts;
    }
    for (size_t member = 0; any && member < members; member++)
        if (!add_line(batch, sets[member], member, err)) return false;
    return true;
}

static void clear(tr_tiles *batch)
{
    batch->line_count = 0;
    tr_panels_release(batch->panels);
}

static bool send(tr_tiles *batch, tr_error *err)
{
    size_t lines = batch->line_count;
    return tr_buffer_upload(&batch->stream, &batch->device_starts, batch->starts,
                            tr_tiles_count(batch) * tr_tiling_tile_panels(&batch->tiling) *
                                sizeof *batch->starts,
                            err) &&
           tr_buffer_upload(&batch->stream, &batch->device_constants, batch->constants,
                            lines * batch->tiling.constant_count * sizeof *batch->constants, err) &&
           tr_panels_wait(batch->panels, err);
}

bool tr_tiles_next(tr_tiles *batch, const unsigned char *wanted, size_t *tile, tr_error *err)
{
    clear(batch);
    size_t tile_count = tr_tiling_tile_count(&batch->tiling);
    while (*tile < tile_count && batch->line_count < batch->line_capacity &&
           (batch->line_count == 0 || tr_panels_have_room(batch->panels))) {
        size_t sets[TR_MAX_TILE_SETS];
        if (tr_tiling_sets(&batch->tiling, (*tile)++, sets) && !add_tile(batch, sets, wanted, err))
            return false;
    }
    return batch->line_count == 0 || send(batch, err);
}

bool tr_tiles_single(tr_tiles *batch, size_t set, tr_error *err)
{
    clear(batch);
    size_t sets[TR_MAX_TILE_SETS];
    for (size_t member = 0; member < TR_MAX_TILE_SETS; member++)
        sets[member] = set;
    return add_tile(batch, sets, NULL, err) && send(batch, err);
}
