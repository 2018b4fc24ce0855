/* Sparse histograms of any number of segments, built up block by block on a device. Weights add up
 * exactly, so neither the device nor the blocks change a bit. */
#ifndef TR_HISTOGRAMS_H
#define TR_HISTOGRAMS_H

#include "engine/bars/total.h"
#include "engine/device/device.h"
#include "engine/histogram/step.h"

/* A bin that holds something. */
typedef struct {
    uint32_t segment;
    int64_t index; /* as tr_bin_of gives it */
    uint64_t count;
    tr_total weight; /* of the defined weights */
} tr_filled_bin;

/* 0 if it has no defined weight. */
static inline double tr_bin_weight(const tr_filled_bin *bin)
{
    return bin->weight.used ? tr_value_double(tr_total_value(&bin->weight)) : 0;
}

/* Borrows the device. After a failure, only clear or free it. */
typedef struct tr_histograms tr_histograms;

tr_histograms *tr_histograms_new(tr_device *device, bool has_weights, tr_error *err);
void tr_histograms_free(tr_histograms *histograms);

/* Segments are numbered from 0 as they are added. */
bool tr_histograms_add_segment(tr_histograms *histograms, tr_step step, tr_error *err);

/* The value must be within the limit of the segment's step. */
bool tr_histograms_add(tr_histograms *histograms, uint32_t segment, double value, tr_value weight,
                       tr_error *err);

/* Whether a block of values waits, and enough of them to outweigh the bins that are filled. */
bool tr_histograms_are_due(const tr_histograms *histograms, size_t block);

/* Counts the values that wait. */
bool tr_histograms_count(tr_histograms *histograms, tr_error *err);

/* A segment's bins, in rising order. */
typedef struct {
    const tr_filled_bin *bins;
    size_t count;
    tr_step step;
} tr_histogram;

/* Right after a count. It is borrowed until the next count or drop. */
tr_histogram tr_histograms_get(const tr_histograms *histograms, size_t segment);

/* Right after a count, forgets the first segments. The others are numbered from 0 again. */
void tr_histograms_drop(tr_histograms *histograms, size_t segment_count);

/* Forgets everything. */
void tr_histograms_clear(tr_histograms *histograms);

#endif
