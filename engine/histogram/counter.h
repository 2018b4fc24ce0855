/* The device's part of a histogram: gather the values into their segments as bins, sort each
 * segment by the bits in use, and count the runs of equal bins. */
#ifndef TR_COUNTER_H
#define TR_COUNTER_H

#include "engine/sort/sort.h"
#include "kernels/histogram/bins.h"

/* A segment's values lie within its step's limit, in the bins from `lowest` to `highest`. */
typedef struct {
    tr_step step;
    int64_t lowest;
    int64_t highest;
    size_t count;
} tr_binned_segment;

/* At least one value, in any order. */
typedef struct {
    size_t count;
    const double *values;
    const int32_t *weights; /* may be NULL */
    const uint32_t *segment_of;
    const tr_binned_segment *segments;
    size_t segment_count;
} tr_binned_values;

/* Start with only the borrowed stream set. */
typedef struct {
    tr_stream *stream;
    tr_segments segments;
    tr_run_list runs;
    tr_pairs pairs; /* keys and weights */
    tr_binned_values input;
    unsigned key_bits;

    uint32_t *offsets;
    size_t offset_capacity;
    uint32_t *targets; /* where each value is gathered to */
    size_t target_capacity;
    tr_segment_bins *bins;
    size_t bin_capacity;

    struct {
        tr_buffer values, weights, segment_of, targets, bins;
    } device;
} tr_bin_counter;

void tr_counter_free(tr_bin_counter *counter);

/* The three steps. The input stays borrowed until the fetch; counting only queues the work. */
bool tr_counter_load(tr_bin_counter *counter, const tr_binned_values *input, tr_error *err);
bool tr_counter_count(tr_bin_counter *counter, tr_error *err);

/* Fills `runs` in the order of segment and bin, with an empty one after the last. A key is the bin
 * less its segment's lowest. */
bool tr_counter_fetch(tr_bin_counter *counter, tr_error *err);

#endif
