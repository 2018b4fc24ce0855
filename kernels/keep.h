/* Picks out the rows where a column is true, with a chunk of rows for each work-item. */
#ifndef TR_KERNELS_KEEP_H
#define TR_KERNELS_KEEP_H

#include "kernels/operators/arithmetic.h"

#define TR_KEEP_CHUNK 64

typedef struct {
    uint64_t rows;
    uint64_t column_stride;
    uint64_t condition;    /* its column */
    uint64_t column_count; /* the first so many are copied */
    uint64_t kept;         /* in all */
} tr_keeping;

#ifdef __OPENCL_VERSION__

__kernel void count_kept(__global const double *columns, tr_keeping keeping, __global uint *counts)
{
    ulong first = get_global_id(0) * TR_KEEP_CHUNK;
    if (first >= keeping.rows) return;
    uint count = 0;
    for (ulong row = first; row < first + TR_KEEP_CHUNK && row < keeping.rows; row++)
        count += tr_true(columns[keeping.condition * keeping.column_stride + row]);
    counts[get_global_id(0)] = count;
}

/* `out` gets the copied columns, of `kept` values each, and then the rows' numbers as uints. */
__kernel void copy_kept(__global const double *columns, tr_keeping keeping,
                        __global const uint *kept_before, __global double *out)
{
    ulong first = get_global_id(0) * TR_KEEP_CHUNK;
    if (first >= keeping.rows) return;
    __global uint *numbers = (__global uint *)(out + keeping.column_count * keeping.kept);
    uint at = kept_before[get_global_id(0)];
    for (ulong row = first; row < first + TR_KEEP_CHUNK && row < keeping.rows; row++) {
        if (!tr_true(columns[keeping.condition * keeping.column_stride + row])) continue;
        for (ulong column = 0; column < keeping.column_count; column++)
            out[column * keeping.kept + at] = columns[column * keeping.column_stride + row];
        numbers[at++] = row;
    }
}

#endif

#endif
