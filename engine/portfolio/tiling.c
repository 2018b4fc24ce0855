#include "engine/portfolio/tiling.h"

#include "engine/base/memory.h"

size_t tr_tiling_mask(const tr_tiling *tiling, uint32_t parameters)
{
    size_t mask = 0;
    for (size_t bit = 0; bit < tiling->bit_count; bit++)
        mask |= (size_t)(parameters >> tiling->bit_parameters[bit] & 1) << bit;
    return mask;
}

/* How many values of a parameter one tile spans. */
static size_t span(const tr_tiling *tiling, size_t parameter)
{
    return (size_t)1 << __builtin_popcountll(tr_tiling_mask(tiling, 1U << parameter));
}

static size_t count_panels(const tr_tiling *tiling, const tr_recipe *recipe, bool whole_grid)
{
    const tr_parameter_grid *grid = &tiling->strategy->plan->grid;
    uint32_t parameters = tr_recipe_parameters(tiling->strategy, recipe);
    size_t count = 1;
    for (size_t p = 0; p < grid->parameter_count; p++)
        if (parameters >> p & 1) count *= whole_grid ? grid->parameters[p].count : span(tiling, p);
    return count;
}

size_t tr_tiling_panel(const tr_tiling *tiling, size_t recipe, size_t member)
{
    size_t panel = 0;
    for (size_t i = 0; i < recipe; i++)
        panel += count_panels(tiling, &tiling->recipes[i], false);
    size_t mask =
        tr_tiling_mask(tiling, tr_recipe_parameters(tiling->strategy, &tiling->recipes[recipe]));
    for (size_t weight = 1; mask; mask &= mask - 1, weight *= 2)
        panel += member & mask & -mask ? weight : 0;
    return panel;
}

static size_t count_all_panels(const tr_tiling *tiling, bool whole_grid)
{
    size_t count = 0;
    for (size_t i = 0; i < tiling->recipe_count; i++)
        count += count_panels(tiling, &tiling->recipes[i], whole_grid);
    return count;
}

size_t tr_tiling_tile_panels(const tr_tiling *tiling)
{
    return count_all_panels(tiling, false);
}

size_t tr_tiling_grid_panels(const tr_tiling *tiling)
{
    return count_all_panels(tiling, true);
}

static bool is_taken(const tr_tiling *tiling, uint32_t node)
{
    for (size_t i = 0; i < tiling->fused_count; i++)
        if (tiling->fused[i] == node) return true;
    return false;
}

/* Takes a node into the kernel, as an operator, a constant or a panel. False if it is too large. */
static bool fuse(tr_tiling *tiling, uint32_t index, size_t depth)
{
    if (is_taken(tiling, index)) return true;
    if (depth == TR_MAX_TILE_NODES) return false;
    const tr_node *node = &tiling->strategy->graph.nodes[index];
    bool varies = tiling->strategy->parameters[index] != 0;
    if (node->kind == TR_NODE_OPERATOR && node->op->head_words == 0 && varies) {
        for (size_t i = 0; i < node->input_count; i++)
            if (!fuse(tiling, node->inputs[i], depth + 1)) return false;
    } else if (node->kind != TR_NODE_CONSTANT) {
        if (tiling->recipe_count == TR_MAX_RECIPES) return false;
        tiling->recipes[tiling->recipe_count++] = (tr_recipe){TR_PANEL_COPY, 1, {index}};
    }
    if (tiling->fused_count == TR_MAX_TILE_NODES) return false;
    tiling->fused[tiling->fused_count++] = index;
    if (node->kind == TR_NODE_CONSTANT && node->varies)
        tiling->constants[tiling->constant_count++] = index;
    return true;
}

/* Doubles the tile along the parameter that adds the fewest panels. */
static bool widen(tr_tiling *tiling, size_t panel_limit)
{
    const tr_parameter_grid *grid = &tiling->strategy->plan->grid;
    tr_tiling best = *tiling;
    for (size_t p = 0; p < grid->parameter_count; p++) {
        if (span(tiling, p) >= grid->parameters[p].count) continue;
        tr_tiling wider = *tiling;
        wider.bit_parameters[wider.bit_count++] = p;
        if (tr_tiling_tile_panels(&wider) > panel_limit) continue;
        panel_limit = tr_tiling_tile_panels(&wider);
        best = wider;
    }
    bool widened = best.bit_count > tiling->bit_count;
    *tiling = best;
    return widened;
}

tr_tiling tr_tiling_choose(const tr_strategy *strategy, const tr_device *device, size_t panel_limit)
{
    enum { MOST_STEPS = 256 }; /* beyond this a kernel compiles slowly and spills its registers */
    tr_tiling plain = {strategy, 2, {strategy->share, strategy->position}, 0, {0}, 0, {0}, 0, {0}};
    if (device->info.kind == TR_DEVICE_SCALAR || strategy->plan->kind == TR_BY_SCORE) return plain;

    panel_limit = tr_min_size(panel_limit, TR_MAX_TILE_PANELS);
    tr_tiling tiling = plain;
    tiling.recipe_count = 1;
    if (!fuse(&tiling, strategy->root, 0) || tiling.recipe_count > panel_limit ||
        tr_tiling_grid_panels(&tiling) >= tr_tiling_grid_panels(&plain))
        return plain;
    while (tiling.bit_count < TR_MAX_TILE_BITS &&
           2 * tr_tiling_members(&tiling) * tiling.fused_count <= MOST_STEPS)
        if (!widen(&tiling, panel_limit)) break;
    return tiling;
}

/* Tiles go along the last parameter in two rows at once, which lets neighbours share more. */
static bool is_paired(const tr_tiling *tiling, size_t parameter)
{
    return tiling->fused_count && parameter + 2 == tiling->strategy->plan->grid.parameter_count;
}

static size_t count_along(const tr_tiling *tiling, size_t parameter)
{
    return tr_divide_up(tiling->strategy->plan->grid.parameters[parameter].count,
                        span(tiling, parameter) << is_paired(tiling, parameter));
}

size_t tr_tiling_tile_count(const tr_tiling *tiling)
{
    size_t count = 1;
    for (size_t p = 0; p < tiling->strategy->plan->grid.parameter_count; p++)
        count *= count_along(tiling, p) << is_paired(tiling, p);
    return count;
}

bool tr_tiling_sets(const tr_tiling *tiling, size_t tile, size_t *sets)
{
    const tr_parameter_grid *grid = &tiling->strategy->plan->grid;
    size_t corner[TR_GRID_MAX_PARAMETERS] = {0};
    for (size_t p = 0; p < grid->parameter_count; p++) {
        corner[p] = is_paired(tiling, p) ? tile % 2 : 0;
        tile >>= is_paired(tiling, p);
    }
    for (size_t p = grid->parameter_count; p-- > 0;) {
        corner[p] += tile % count_along(tiling, p) << is_paired(tiling, p);
        corner[p] *= span(tiling, p);
        if (corner[p] >= grid->parameters[p].count) return false;
        tile /= count_along(tiling, p);
    }
    for (size_t member = 0; member < tr_tiling_members(tiling); member++) {
        size_t steps[TR_GRID_MAX_PARAMETERS] = {0};
        for (size_t bit = 0; bit < tiling->bit_count; bit++) {
            size_t p = tiling->bit_parameters[bit];
            steps[p] = 2 * steps[p] + (member >> bit & 1);
        }
        for (size_t p = 0; p < grid->parameter_count; p++)
            steps[p] = tr_min_size(corner[p] + steps[p], grid->parameters[p].count - 1);
        sets[member] = tr_grid_set(grid, steps);
    }
    return true;
}
