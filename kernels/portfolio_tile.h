/* The portfolios of one tile. kernels/portfolio.h describes the panels. */
#ifndef TR_PORTFOLIO_TILE_H
#define TR_PORTFOLIO_TILE_H

#include "kernels/portfolio.h"

/* A fused program has defined these. Otherwise a tile is one set, and its positions are a
 * panel. */
#ifndef TR_TILE_SETS
#define TR_TILE_SETS 1
#define TR_TILE_PANELS 2
#define TR_TILE_CONSTANTS 0

TR_MEMBER_FUNCTION double tr_member_share(tr_tile tile, int member, uint64_t cell)
{
    return tile.panels[tile.starts[member * TR_TILE_PANELS] + cell];
}

TR_MEMBER_FUNCTION double tr_member_position(tr_tile tile, int member, uint64_t cell)
{
    return tile.panels[tile.starts[member * TR_TILE_PANELS + 1] + cell];
}

/* The weight times a factor. */
TR_MEMBER_FUNCTION double tr_member_weigh(tr_tile tile, int member, uint64_t cell, double factor)
{
    double position = tr_member_position(tile, member, cell);
    return tr_weight(position, tr_member_share(tile, member, cell)) * factor;
}
#endif

static inline tr_tile tr_tile_at(TR_GLOBAL const double *panels, TR_GLOBAL const uint64_t *starts,
                                 TR_GLOBAL const double *constants, uint64_t index)
{
    tr_tile tile = {panels, starts + index * TR_TILE_SETS * TR_TILE_PANELS,
                    constants + index * TR_TILE_SETS * TR_TILE_CONSTANTS};
    return tile;
}

/* For each member and each bar of the strip that starts at `bar`: its `level` before any trade, and
 * the value that rebalancing there would have `traded`. `change` is the panel of each price's
 * change since the last rebalance. The outputs have a line for each member. */
static inline void tr_trade_strip(tr_tile tile, TR_GLOBAL const double *change, uint64_t stride,
                                  uint64_t cells, uint64_t bar, TR_GLOBAL double *level,
                                  TR_GLOBAL double *traded)
{
    double levels[TR_TILE_SETS][TR_STRIP] = {{0}};
    for (uint64_t cell = bar; cell < cells; cell += stride) {
        for (int i = 0; i < TR_STRIP; i++) {
            TR_UNROLL
            for (int member = 0; member < TR_TILE_SETS; member++)
                levels[member][i] += tr_member_weigh(tile, member, cell + i, change[cell + i]);
        }
    }
    TR_UNROLL
    for (int member = 0; member < TR_TILE_SETS; member++)
        for (int i = 0; i < TR_STRIP; i++)
            levels[member][i] += 1;

    double trades[TR_TILE_SETS][TR_STRIP] = {{0}};
    for (uint64_t cell = bar; cell < cells; cell += stride) {
        for (int i = 0; i < TR_STRIP; i++) {
            double growth = 1 + change[cell + i];
            TR_UNROLL
            for (int member = 0; member < TR_TILE_SETS; member++) {
                double held = tr_member_weigh(tile, member, cell + i, growth);
                double wanted = tr_member_weigh(tile, member, cell + i + 1, levels[member][i]);
                trades[member][i] += fabs(wanted - held);
            }
        }
    }
    TR_UNROLL
    for (int member = 0; member < TR_TILE_SETS; member++) {
        for (int i = 0; i < TR_STRIP; i++) {
            level[member * stride + bar + i] = levels[member][i];
            traded[member * stride + bar + i] = trades[member][i];
        }
    }
}

/* Whether the member has a defined position for any symbol of its universe out of this bar. */
static inline bool tr_has_position(tr_tile tile, int member, uint64_t stride, uint64_t cells,
                                   uint64_t bar)
{
    for (uint64_t cell = bar + 1; cell < cells; cell += stride)
        if (tr_member_share(tile, member, cell) != 0 &&
            !isnan(tr_member_position(tile, member, cell)))
            return true;
    return false;
}

#endif
