#include "kernels/keep.h"

__kernel void count_kept(__global const double *columns, tr_keeping keeping, __global uint *counts)
{
    ulong chunk = get_global_id(0);
    if (chunk * TR_KEEP_CHUNK < keeping.rows)
        counts[chunk] = tr_count_kept(columns, keeping, chunk);
}

__kernel void copy_kept(__global const double *columns, tr_keeping keeping,
                        __global const uint *kept_before, __global double *out)
{
    ulong chunk = get_global_id(0);
    if (chunk * TR_KEEP_CHUNK < keeping.rows)
        tr_copy_kept(columns, keeping, chunk, out + kept_before[chunk]);
}
