/* How a sweep cuts its formula and its grid.
 *
 * The plain way computes each set's positions as a panel. Where sets have parts in common, such as
 * their averages, those parts are the panels instead, and the operators above them are fused into
 * the portfolio's kernel. That kernel takes a tile of neighbouring sets, so that a value which it
 * loads serves several of them. Each bit of a member's number is a step along one parameter. */
#ifndef TR_TILING_H
#define TR_TILING_H

#include "engine/device/device.h"
#include "engine/portfolio/strategy.h"

#define TR_MAX_TILE_BITS 4
#define TR_MAX_TILE_SETS (1 << TR_MAX_TILE_BITS)
#define TR_MAX_TILE_NODES 48
#define TR_MAX_RECIPES 9

typedef struct {
    const tr_strategy *strategy;
    size_t recipe_count;
    tr_recipe recipes[TR_MAX_RECIPES]; /* the shares, then the others */
    size_t constant_count;
    uint32_t constants[TR_MAX_TILE_NODES]; /* those of the fused nodes that vary */
    size_t fused_count;
    uint32_t fused[TR_MAX_TILE_NODES]; /* each after its inputs, with the root last */
    size_t bit_count;
    size_t bit_parameters[TR_MAX_TILE_BITS];
} tr_tiling;

/* A tile will need at most `panel_limit` panels, or 2 if that is more. */
tr_tiling tr_tiling_choose(const tr_strategy *strategy, const tr_device *device,
                           size_t panel_limit);

static inline size_t tr_tiling_members(const tr_tiling *tiling)
{
    return (size_t)1 << tiling->bit_count;
}

/* The bits of a member's number that step along any of these parameters. */
size_t tr_tiling_mask(const tr_tiling *tiling, uint32_t parameters);

/* Which of its tile's panels a member has for a recipe. */
size_t tr_tiling_panel(const tr_tiling *tiling, size_t recipe, size_t member);

/* How many panels a tile has, and the most that the whole grid can need. */
size_t tr_tiling_tile_panels(const tr_tiling *tiling);
size_t tr_tiling_grid_panels(const tr_tiling *tiling);

size_t tr_tiling_tile_count(const tr_tiling *tiling);

/* The set of each member. Members beyond an edge of the grid repeat the set at that edge. False for
 * a tile that lies wholly beyond. Tiles with near numbers have panels in common. */
bool tr_tiling_sets(const tr_tiling *tiling, size_t tile, size_t *sets);

/* Adds the OpenCL text of the kernels in kernels/portfolio/portfolio.cl. */
void tr_tiling_source(const tr_tiling *tiling, tr_bytes *out);

#endif
