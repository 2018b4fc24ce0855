/* The kernels of a sweep that read its tiles. A fused program comes before this text. */
#include "kernels/portfolio/tile.h"

#define TILE_PARAMETERS                                                            \
    __global const double *restrict panels, __global const ulong *restrict starts, \
        __global const double *restrict constants, ulong stride, ulong cells

#if TR_GPU_SHAPES
#include "kernels/portfolio/group.cl"
#else
/* Neighbouring items take the same strip of different tiles, whose common panels stay in the cache.
 */
__kernel void trade(TILE_PARAMETERS, uint tile_count, uint bar_count,
                    __global const double *restrict change, __global double *restrict levels,
                    __global double *restrict traded)
{
    ulong index = get_global_id(0) % tile_count;
    ulong line = index * TR_TILE_SETS * stride;
    tr_portfolio_tile tile;
    tr_tile_open(&tile, panels, starts, constants, index);
    tr_trade_strip(&tile, change, stride, cells, get_global_id(0) / tile_count * TR_STRIP,
                   levels + line, traded + line);
}
#endif

/* A layer for each tile. */
__kernel void find_gaps(TILE_PARAMETERS, uint first_bar, uint bar_count, __global uchar *gaps)
{
    ulong bar = first_bar + get_global_id(0);
    if (bar >= bar_count) return;
    tr_portfolio_tile tile;
    tr_tile_open(&tile, panels, starts, constants, get_global_id(1));
    if (tr_tile_has_gap(&tile, stride, cells, bar)) gaps[bar] = 1;
}

__kernel void write_weights(TILE_PARAMETERS, __global double *restrict weights)
{
    ulong cell = get_global_id(0);
    if (cell >= cells) return;
    tr_portfolio_tile tile;
    tr_tile_open(&tile, panels, starts, constants, 0);
    weights[cell] = tr_tile_weight(&tile, cell);
}
