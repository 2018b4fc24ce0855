/* Puts values in their segments, as keys for the sort. */
#include "kernels/histogram/bins.h"

/* It reads in order of arrival and writes to each segment's front, which the cache can gather. */
__kernel void gather_keys(__global const double *values, __global const int *weights,
                          __global const uint *segments, __global const uint *targets, uint count,
                          __global const tr_segment_bins *bins, __global tr_key *keys,
                          __global int *gathered_weights)
{
    uint at = get_global_id(0);
    if (at >= count) return;
    uint target = targets[at];
    keys[target] = tr_bin_key(bins[segments[at]], values[at]);
    if (TR_FORM & TR_FORM_VALUES) gathered_weights[target] = weights[at];
}
