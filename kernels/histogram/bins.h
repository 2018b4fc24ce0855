/* Bins with exact decimal edges, and what the histogram kernels exchange with the host. */
#ifndef TR_BINS_H
#define TR_BINS_H

#include "kernels/sort/keys.h"

/* Bin k begins at k * times / over, which is one correctly rounded operation. Decimals of up to 15
 * digits keep their order as doubles, so a price on an edge is in the bin that the edge begins. */
typedef struct {
    double times;
    double over;
    double inverse;
    double limit; /* from this magnitude on, edges have more digits than that */
} tr_step;

TR_INLINE double tr_bin_edge(tr_step step, int64_t bin)
{
    return (double)bin * step.times / step.over;
}

/* For a value within the step's limit. */
TR_INLINE int64_t tr_bin_of(tr_step step, double value)
{
    const double rounder = 0x1.8p52;
    int64_t nearest = (int64_t)(tr_bits_of(value * step.inverse + rounder) - tr_bits_of(rounder));
    return nearest - (value < tr_bin_edge(step, nearest));
}

/* A value's key is its bin plus `to_key`. That counts from the segment's lowest bin, and sets the
 * key's top bit in every other segment, so that a run of equal keys ends with its segment. */
typedef struct {
    tr_step step;
    uint64_t to_key;
} tr_segment_bins;

TR_INLINE uint64_t tr_bin_key(tr_segment_bins bins, double value)
{
    return (uint64_t)tr_bin_of(bins.step, value) + bins.to_key;
}

#endif
