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

/* Holds kernels and memory. Its work goes on the borrowed stream. */
typedef struct tr_bin_counter tr_bin_counter;

tr_bin_counter *tr_counter_new(tr_stream *stream, tr_error *err);
void tr_counter_free(tr_bin_counter *counter);

/* The three steps. The input stays borrowed until the fetch; counting only queues the work. */
bool tr_counter_load(tr_bin_counter *counter, const tr_binned_values *input, tr_error *err);
bool tr_counter_count(tr_bin_counter *counter, tr_error *err);

/* The runs are in the order of segment and bin, with an empty one after the last, and are borrowed
 * until the next load. A key is the bin less its segment's lowest. */
bool tr_counter_fetch(tr_bin_counter *counter, const tr_key_run **runs, size_t *count,
                      tr_error *err);

#endif
