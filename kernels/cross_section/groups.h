/* Moves rows into the order of their groups and back. */
#ifndef TR_CROSS_SECTION_GROUPS_H
#define TR_CROSS_SECTION_GROUPS_H

#include "kernels/sort/keys.h"

/* Rows of no group sort last, under a key of their own. */
enum { TR_GROUP_KEY_BITS = 25, TR_NO_GROUP_KEY = 1 << 24 };

TR_INLINE uint32_t tr_group_key(double group)
{
    return group >= 0 && group < TR_NO_GROUP_KEY ? (uint32_t)group : (uint32_t)TR_NO_GROUP_KEY;
}

#ifdef __OPENCL_VERSION__

__kernel void key_groups(__global const double *columns, ulong group, uint count,
                         __global uint *keys, __global uint *rows)
{
    uint row = get_global_id(0);
    if (row >= count) return;
    keys[row] = tr_group_key(columns[group + row]);
    rows[row] = row;
}

__kernel void gather_groups(__global const double *columns, ulong input, uint count,
                            __global const uint *rows, __global double *gathered)
{
    uint at = get_global_id(0);
    if (at < count) gathered[at] = columns[input + rows[at]];
}

/* The results follow the gathered inputs. */
__kernel void scatter_groups(__global double *columns, ulong output, uint count,
                             __global const uint *keys, __global const uint *rows,
                             __global const double *gathered)
{
    uint at = get_global_id(0);
    if (at < count)
        columns[output + rows[at]] = keys[at] == TR_NO_GROUP_KEY ? TR_NAN : gathered[count + at];
}

#endif

#endif
