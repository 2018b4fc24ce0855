/* The kernels of a sweep that read its tiles. A fused program comes before this text. */
#include "kernels/portfolio_tile.h"

/* On a GPU, 32 neighbouring items take neighbouring bars, and the next 32 the same bars of the next
 * tile, so that tiles find their common panels in the cache. */
#define NEIGHBOURS (TR_GPU_SHAPES ? 32 : 1)

__kernel void trade(__global const double *restrict panels, __global const ulong *restrict starts,
                    __global const double *restrict constants, ulong stride, ulong cells,
                    uint tile_count, uint bar_count, __global const double *restrict change,
                    __global double *restrict levels, __global double *restrict traded)
{
    ulong team = get_global_id(0) / NEIGHBOURS;
    ulong index = team % tile_count;
    ulong bar = (team / tile_count * NEIGHBOURS + get_global_id(0) % NEIGHBOURS) * TR_STRIP;
    if (bar >= bar_count) return;
    ulong line = index * TR_TILE_SETS * stride;
    tr_trade_strip(tr_tile_at(panels, starts, constants, index), change, stride, cells, bar,
                   levels + line, traded + line);
}

/* A layer for each member of each tile. */
__kernel void find_gaps(__global const double *panels, __global const ulong *starts,
                        __global const double *constants, ulong stride, ulong cells, uint first_bar,
                        uint bar_count, __global uchar *gaps)
{
    ulong bar = first_bar + get_global_id(0);
    ulong line = get_global_id(1);
    if (bar >= bar_count) return;
    tr_tile tile = tr_tile_at(panels, starts, constants, line / TR_TILE_SETS);
    if (!tr_has_position(tile, line % TR_TILE_SETS, stride, cells, bar)) gaps[bar] = 1;
}

/* Of the first member of the first tile. */
__kernel void write_weights(__global const double *panels, __global const ulong *starts,
                            __global const double *constants, ulong cells, __global double *weights)
{
    ulong cell = get_global_id(0);
    if (cell >= cells) return;
    weights[cell] = tr_member_weigh(tr_tile_at(panels, starts, constants, 0), 0, cell, 1);
}
