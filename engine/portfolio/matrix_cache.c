#include "engine/portfolio/matrix_cache.h"

#include "engine/base/memory.h"
#include "engine/device/kernel.h"

#include <stdlib.h>

enum { MAX_SLOTS = 1024, FILL_GROUP = 128 };

/* A strip reads one cell beyond its panel. The gap also spreads panels over a cache's sets. */
enum { GAP_WORDS = 48 };

#define FOR_EVER UINT64_MAX

typedef struct {
    tr_node_digest digest;
    uint64_t round; /* in which it was last taken; 0 while it is empty */
} slot;

struct tr_panels {
    tr_stream *stream;
    const tr_market *market;
    const tr_timetable *timetable;
    const tr_tiling *tiling;
    tr_compute *engines[TR_MAX_RECIPES];
    cl_kernel fill;
    tr_buffer rows;
    tr_buffer buffer;
    size_t slot_count;
    size_t spare_needed; /* slots that one more tile may need */
    size_t held;         /* in this round */
    size_t held_for_ever;
    uint64_t round;
    slot slots[MAX_SLOTS];
};

static size_t panel_bytes(const tr_timetable *timetable)
{
    return (timetable->cells + GAP_WORDS) * sizeof(double);
}

size_t tr_panels_limit(const tr_device *device, const tr_timetable *timetable)
{
    size_t bytes = device->info.kind == TR_DEVICE_GPU ? device->info.memory_bytes / 4 : 1 << 30;
    return tr_min_size(tr_min_size(bytes, device->info.max_buffer_bytes) / panel_bytes(timetable),
                       MAX_SLOTS);
}

static size_t count_slots(const tr_panels *panels)
{
    const tr_device *device = panels->stream->device;
    size_t count = tr_panels_limit(device, panels->timetable);
    /* Panels that serve one set each need only fill a launch. */
    if (panels->tiling->fused_count == 0)
        count = tr_min_size(count, (device->info.kind == TR_DEVICE_GPU ? 1UL << 32 : 1UL << 25) /
                                       panel_bytes(panels->timetable));
    return tr_min_size(tr_max_size(count, tr_tiling_tile_panels(panels->tiling)),
                       tr_tiling_grid_panels(panels->tiling));
}

tr_panels *tr_panels_new(tr_stream *stream, const tr_market *market, const tr_timetable *timetable,
                         const tr_tiling *tiling, tr_error *err)
{
    tr_panels *panels = calloc(1, sizeof *panels);
    if (!panels) {
        tr_fail_memory(err);
        return NULL;
    }
    panels->stream = stream;
    panels->market = market;
    panels->timetable = timetable;
    panels->tiling = tiling;
    panels->round = 1;
    panels->slot_count = count_slots(panels);
    if (panels->slot_count < tr_tiling_grid_panels(tiling))
        panels->spare_needed = tr_tiling_tile_panels(tiling);
    bool ok =
        tr_buffer_reserve(stream, &panels->buffer, panels->slot_count * panel_bytes(timetable),
                          err) &&
        tr_buffer_upload(stream, &panels->rows, timetable->rows,
                         timetable->cells * sizeof *timetable->rows, err) &&
        tr_stream_wait(stream, err) &&
        (!stream->queue || tr_kernel_open(stream->device, "#include \"kernels/portfolio/sweep.cl\"",
                                          "fill_panel", &panels->fill, err));
    if (ok) return panels;
    tr_panels_free(panels);
    return NULL;
}

void tr_panels_free(tr_panels *panels)
{
    if (!panels) return;
    for (size_t i = 0; i < TR_MAX_RECIPES; i++)
        tr_compute_free(panels->engines[i]);
    tr_kernel_close(panels->fill);
    tr_buffer_free(&panels->rows);
    tr_buffer_free(&panels->buffer);
    free(panels);
}

tr_buffer *tr_panels_buffer(tr_panels *panels)
{
    return &panels->buffer;
}

static bool run_recipe(tr_panels *panels, size_t index, tr_error *err)
{
    tr_compute **engine = &panels->engines[index];
    if (*engine) return tr_compute_rebind(*engine, err) && tr_compute_run(*engine, err);
    const tr_recipe *recipe = &panels->tiling->recipes[index];
    const tr_market *market = panels->market;
    size_t time_count = panels->timetable->first_time + panels->timetable->bar_count;
    tr_batch rows = tr_batch_slice(&market->rows, 0, market->offsets[time_count]);
    *engine = tr_market_compute(market, panels->stream->device, &panels->tiling->strategy->graph,
                                recipe->nodes, recipe->node_count, err);
    return *engine && tr_compute_load(*engine, &rows, err) && tr_compute_run(*engine, err);
}

static bool fill(tr_panels *panels, size_t index, uint64_t start, tr_error *err)
{
    const tr_recipe *recipe = &panels->tiling->recipes[index];
    const tr_timetable *timetable = panels->timetable;
    tr_sides sides = panels->tiling->strategy->plan->sides;
    size_t at[TR_COUNT(recipe->nodes)];
    tr_buffer *columns = NULL;
    for (size_t i = 0; i < TR_COUNT(at); i++)
        columns = tr_compute_column(panels->engines[index], i < recipe->node_count ? i : 0, &at[i]);

    if (!panels->fill) {
        const double *x = columns->host;
        double *panel = (double *)panels->buffer.host + start;
        for (size_t cell = 0; cell < timetable->cells; cell++)
            panel[cell] = tr_panel_cell(recipe->kind, sides, x + at[0], x + at[1], x + at[2],
                                        timetable->rows[cell]);
        panel[timetable->cells] = 0;
        return true;
    }
    tr_grid grid = {timetable->stride, FILL_GROUP,
                    tr_divide_up(panels->market->lane_count, TR_FILL_SYMBOLS)};
    return TR_LAUNCH(tr_compute_stream(panels->engines[index]), panels->fill, grid, err,
                     TR_BUFFER(columns), TR_U64(at[0]), TR_U64(at[1]), TR_U64(at[2]),
                     TR_BUFFER(&panels->rows), TR_U64(timetable->stride), TR_U64(timetable->cells),
                     TR_U32(recipe->kind), TR_F64(sides.top), TR_F64(sides.bottom),
                     TR_BUFFER(&panels->buffer), TR_U64(start));
}

/* The slot with this digest, or else the one that has waited longest. */
static slot *find_slot(tr_panels *panels, tr_node_digest digest, bool *found)
{
    slot *oldest = panels->slots;
    for (slot *at = panels->slots; at < panels->slots + panels->slot_count; at++) {
        *found = at->round && at->digest.low == digest.low && at->digest.high == digest.high;
        if (*found) return at;
        if (at->round < oldest->round) oldest = at;
    }
    return oldest;
}

/* The engine of a panel that never changes is not needed again. */
static bool retire(tr_panels *panels, size_t recipe, tr_error *err)
{
    if (!tr_stream_wait(tr_compute_stream(panels->engines[recipe]), err)) return false;
    tr_compute_free(panels->engines[recipe]);
    panels->engines[recipe] = NULL;
    return true;
}

bool tr_panels_take(tr_panels *panels, size_t recipe, uint64_t *start, tr_error *err)
{
    const tr_strategy *strategy = panels->tiling->strategy;
    bool varies = tr_recipe_parameters(strategy, &panels->tiling->recipes[recipe]) != 0;
    tr_node_digest digest = tr_recipe_digest(strategy, &panels->tiling->recipes[recipe]);
    bool found = false;
    slot *at = find_slot(panels, digest, &found);
    *start = (size_t)(at - panels->slots) * panel_bytes(panels->timetable) / sizeof(double);
    if (at->round != FOR_EVER) {
        panels->held += at->round != panels->round;
        panels->held_for_ever += !varies;
        *at = (slot){digest, varies ? panels->round : FOR_EVER};
    }
    if (found) return true;
    return run_recipe(panels, recipe, err) && fill(panels, recipe, *start, err) &&
           (varies || retire(panels, recipe, err));
}

bool tr_panels_have_room(const tr_panels *panels)
{
    return panels->held + panels->spare_needed <= panels->slot_count;
}

bool tr_panels_wait(tr_panels *panels, tr_error *err)
{
    for (size_t i = 0; i < TR_MAX_RECIPES; i++)
        if (panels->engines[i] && !tr_stream_wait(tr_compute_stream(panels->engines[i]), err))
            return false;
    return true;
}

void tr_panels_release(tr_panels *panels)
{
    panels->round++;
    panels->held = panels->held_for_ever;
}

void tr_panels_forget(tr_panels *panels)
{
    for (size_t i = 0; i < panels->slot_count; i++)
        if (panels->slots[i].round != FOR_EVER) panels->slots[i].round = 0;
}
