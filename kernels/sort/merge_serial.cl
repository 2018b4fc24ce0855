/* The merge sort with one work-item a tile. */
#include "kernels/sort/merge.h"

__kernel void sort_tiles(TR_MOVE_PARAMETERS, uint count)
{
    tr_merge_sort_tile(TR_FROM, TR_TO, get_global_id(0) * TR_SERIAL_MERGE_TILE, count, TR_FORM);
}

__kernel void merge_tiles(TR_MOVE_PARAMETERS, uint count, uint left, uint span,
                          __global const uint *unused_co_ranks)
{
    tr_merge_tile(TR_FROM, TR_TO, get_global_id(0) * TR_SERIAL_MERGE_TILE, left, span, count,
                  TR_FORM);
}
