#include "engine/portfolio/fusion.h"

#include "engine/base/memory.h"

size_t tr_fusion_mask(const tr_fusion *fusion, uint32_t parameters)
{
    size_t mask = 0;
    for (size_t bit = 0; bit < fusion->bit_count; bit++)
        mask |= (size_t)(parameters >> fusion->bit_parameters[bit] & 1) << bit;
    return mask;
}

/* How many values of a parameter one bundle spans. */
static size_t span(const tr_fusion *fusion, size_t parameter)
{
    return (size_t)1 << __builtin_popcountll(tr_fusion_mask(fusion, 1U << parameter));
}

/* Of the first specs, for one bundle or for the whole grid. */
static size_t count_matrices(const tr_fusion *fusion, size_t spec_count, bool whole_grid)
{
    const tr_parameters *grid = &fusion->strategy->grid;
    size_t total = 0;
    for (size_t i = 0; i < spec_count; i++) {
        uint32_t parameters = fusion->specs[i].parameters;
        size_t count = 1;
        for (size_t p = 0; p < grid->count; p++)
            if (parameters >> p & 1) count *= whole_grid ? grid->items[p].count : span(fusion, p);
        total += count;
    }
    return total;
}

size_t tr_fusion_matrix(const tr_fusion *fusion, size_t spec, size_t member)
{
    size_t matrix = count_matrices(fusion, spec, false);
    size_t mask = tr_fusion_mask(fusion, fusion->specs[spec].parameters);
    for (size_t weight = 1; mask; mask &= mask - 1, weight *= 2)
        matrix += member & mask & -mask ? weight : 0;
    return matrix;
}

size_t tr_fusion_bundle_matrices(const tr_fusion *fusion)
{
    return count_matrices(fusion, fusion->spec_count, false);
}

size_t tr_fusion_grid_matrices(const tr_fusion *fusion)
{
    return count_matrices(fusion, fusion->spec_count, true);
}

static bool is_taken(const tr_fusion *fusion, uint32_t node)
{
    for (size_t i = 0; i < fusion->fused_count; i++)
        if (fusion->fused[i] == node) return true;
    return false;
}

/* Adds a node to the kernel as an operator, a constant or a matrix. False if it does not fit. */
static bool fuse(tr_fusion *fusion, uint32_t index, size_t depth)
{
    if (is_taken(fusion, index)) return true;
    if (depth == TR_MAX_FUSED_NODES) return false;
    const tr_node *node = &fusion->strategy->graph->nodes[index];
    uint32_t parameters = fusion->strategy->parameters[index];
    if (node->kind == TR_NODE_OPERATOR && node->op->head_words == 0 && parameters) {
        for (size_t i = 0; i < node->input_count; i++)
            if (!fuse(fusion, node->inputs[i], depth + 1)) return false;
    } else if (node->kind != TR_NODE_CONSTANT) {
        if (fusion->spec_count == TR_MAX_MATRIX_SPECS) return false;
        fusion->specs[fusion->spec_count++] =
            (tr_matrix_spec){TR_MATRIX_COPY, 1, {index}, parameters};
    }
    if (fusion->fused_count == TR_MAX_FUSED_NODES) return false;
    fusion->fused[fusion->fused_count++] = index;
    if (node->kind == TR_NODE_CONSTANT && node->varies)
        fusion->constants[fusion->constant_count++] = index;
    return true;
}

/* Doubles the bundle along the parameter that adds the fewest matrices. */
static bool widen(tr_fusion *fusion, size_t matrix_limit)
{
    const tr_parameters *grid = &fusion->strategy->grid;
    tr_fusion best = *fusion;
    for (size_t p = 0; p < grid->count; p++) {
        if (span(fusion, p) >= grid->items[p].count) continue;
        tr_fusion wider = *fusion;
        wider.bit_parameters[wider.bit_count++] = p;
        if (tr_fusion_bundle_matrices(&wider) > matrix_limit) continue;
        matrix_limit = tr_fusion_bundle_matrices(&wider);
        best = wider;
    }
    bool widened = best.bit_count > fusion->bit_count;
    *fusion = best;
    return widened;
}

tr_fusion tr_fusion_choose(const tr_strategy *strategy, const tr_market *market,
                           size_t matrix_limit)
{
    enum { MOST_STEPS = 256 }; /* beyond this a kernel compiles slowly and spills its registers */
    tr_fusion plain = {strategy, 2, .specs = {strategy->share, strategy->position}};
    if (market->device->info.kind == TR_DEVICE_SCALAR || market->engine->interprets ||
        strategy->model.kind == TR_BY_SCORE)
        return plain;

    matrix_limit = tr_min_size(matrix_limit, TR_MAX_BUNDLE_MATRICES);
    tr_fusion fusion = plain;
    fusion.spec_count = 1;
    if (!fuse(&fusion, strategy->root, 0) || fusion.spec_count > matrix_limit ||
        tr_fusion_grid_matrices(&fusion) >= tr_fusion_grid_matrices(&plain))
        return plain;
    while (fusion.bit_count < TR_MAX_BUNDLE_BITS &&
           2 * tr_fusion_members(&fusion) * fusion.fused_count <= MOST_STEPS)
        if (!widen(&fusion, matrix_limit)) break;
    return fusion;
}

/* Bundles go along the last parameter in two rows at once, which lets neighbours share more. */
static bool is_paired(const tr_fusion *fusion, size_t parameter)
{
    return fusion->fused_count && parameter + 2 == fusion->strategy->grid.count;
}

static size_t count_along(const tr_fusion *fusion, size_t parameter)
{
    return tr_divide_up(fusion->strategy->grid.items[parameter].count,
                        span(fusion, parameter) << is_paired(fusion, parameter));
}

size_t tr_fusion_bundle_count(const tr_fusion *fusion)
{
    size_t count = 1;
    for (size_t p = 0; p < fusion->strategy->grid.count; p++)
        count *= count_along(fusion, p) << is_paired(fusion, p);
    return count;
}

bool tr_fusion_sets(const tr_fusion *fusion, size_t bundle, size_t *sets)
{
    const tr_parameters *grid = &fusion->strategy->grid;
    size_t corner[TR_MAX_SWEEP_PARAMETERS] = {0};
    for (size_t p = 0; p < grid->count; p++) {
        corner[p] = is_paired(fusion, p) ? bundle % 2 : 0;
        bundle >>= is_paired(fusion, p);
    }
    for (size_t p = grid->count; p-- > 0;) {
        corner[p] += bundle % count_along(fusion, p) << is_paired(fusion, p);
        corner[p] *= span(fusion, p);
        if (corner[p] >= grid->items[p].count) return false;
        bundle /= count_along(fusion, p);
    }
    for (size_t member = 0; member < tr_fusion_members(fusion); member++) {
        size_t steps[TR_MAX_SWEEP_PARAMETERS] = {0};
        for (size_t bit = 0; bit < fusion->bit_count; bit++) {
            size_t p = fusion->bit_parameters[bit];
            steps[p] = 2 * steps[p] + (member >> bit & 1);
        }
        sets[member] = 0;
        for (size_t p = 0; p < grid->count; p++) {
            size_t count = grid->items[p].count;
            sets[member] = sets[member] * count + tr_min_size(corner[p] + steps[p], count - 1);
        }
    }
    return true;
}
