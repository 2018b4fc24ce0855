/* Moves rows into the order of their groups and back. */
#ifndef TR_CROSS_SECTION_GROUPS_H
#define TR_CROSS_SECTION_GROUPS_H

#include "kernels/sort/keys.h"

/* Rows of no group sort last, under a key of their own. */
enum { TR_GROUP_KEY_BITS = 25, TR_NO_GROUP_KEY = 1 << 24 };

/* The rows being sorted by group, and a column's values in that order, then their results. */
#define TR_GROUP_PARAMETERS                                               \
    TR_GLOBAL double *columns, uint64_t column, TR_GLOBAL uint32_t *keys, \
        TR_GLOBAL uint32_t *rows, TR_GLOBAL double *gathered, uint32_t count

typedef enum { TR_KEY_ROWS, TR_GATHER_ROWS, TR_SCATTER_ROWS } tr_group_move;

TR_INLINE void tr_move_row(TR_GROUP_PARAMETERS, tr_group_move move, uint32_t at)
{
    if (move == TR_KEY_ROWS) {
        double group = columns[column + at];
        keys[at] =
            group >= 0 && group < TR_NO_GROUP_KEY ? (uint32_t)group : (uint32_t)TR_NO_GROUP_KEY;
        rows[at] = at;
    } else if (move == TR_GATHER_ROWS) {
        gathered[at] = columns[column + rows[at]];
    } else {
        columns[column + rows[at]] = keys[at] == TR_NO_GROUP_KEY ? TR_NAN : gathered[count + at];
    }
}

#ifdef __OPENCL_VERSION__
__kernel void move_rows(TR_GROUP_PARAMETERS, uint move)
{
    uint at = get_global_id(0);
    if (at < count) tr_move_row(columns, column, keys, rows, gathered, count, move, at);
}
#endif

#endif
