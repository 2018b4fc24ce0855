/* A cross-section too long for one work-group is cut into tiles. Each is ranked alone and leaves
 * its values as a search tree, in which the other tiles then look up theirs. */
#ifndef TR_CROSS_SECTION_TILES_H
#define TR_CROSS_SECTION_TILES_H

#include "kernels/cross_section/job.h"
#include "kernels/sort/radix.h"

/* What a tile knows of its cross-section. */
typedef struct {
    uint32_t first_tile;
    uint32_t tile_count;
    uint32_t packed_begin; /* its first row, counting only cross-sections that have tiles */
} tr_tiled_time;

#ifdef __OPENCL_VERSION__

#define TILE (TR_GROUP * TR_ITEMS)
#define EACH_HELD(i) TR_UNROLL for (uint i = 0; i < TR_ITEMS; i++)

TR_INLINE uint held_row(uint i)
{
    return get_local_id(0) + i * TR_GROUP;
}

/* A tree has TILE nodes: node n has the children 2n and 2n + 1, and node 0 follows all the others.
 * Undefined values fill its end. Levels lie together, which keeps searches apart in local memory.
 */
TR_INLINE uint node_at_place(uint place)
{
    uint count = place + 1;
    return count == TILE ? 0 : (TILE + count) >> (32 - clz(count & -count));
}

TR_INLINE uint place_of_node(uint node)
{
    uint height = clz(node) - clz((uint)TILE / 2);
    return node ? ((2 * node + 1) << height) - TILE - 1 : TILE - 1;
}

/* Between the two steps, a row's output holds its node and twice its rank in its tile. */
TR_INLINE double tile_result(uint node, uint doubled_rank)
{
    return as_double((uint2)(node, doubled_rank));
}

#endif

#endif
