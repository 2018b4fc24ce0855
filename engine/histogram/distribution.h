/* `run --histogram`: how a column's values are spread over the symbols at each time. */
#ifndef TR_DISTRIBUTION_H
#define TR_DISTRIBUTION_H

#include "engine/base/columns.h"
#include "engine/base/notes.h"
#include "engine/histogram/histograms.h"
#include "engine/options/values.h"

#define TR_MAX_DISTRIBUTIONS 64

/* How many symbols had a value in [low, high). */
typedef struct {
    int64_t time_ns;
    const char *name; /* of the column */
    double low;
    double high;
    uint64_t symbols;
} tr_distribution_bin;

/* Start with the first member set. Use from one thread at a time. */
typedef struct {
    const tr_columns *columns; /* borrowed; a stored one may be asked for */

    tr_distribution_bin *bins; /* of the last results that were counted */
    size_t bin_count, bin_capacity;

    struct tr_distribution {
        size_t column;
        tr_step step; /* zeroed for an automatic one */
    } requests[TR_MAX_DISTRIBUTIONS];
    size_t request_count;
    tr_histograms *histograms;
    tr_distribution_bin *segments; /* the time and name of each histogram */
    size_t segment_count, segment_capacity;
    uint64_t too_large;
} tr_distributions;

/* Each request is NAME or NAME:STEP. */
bool tr_distributions_open(tr_distributions *all, const tr_texts *requests, tr_error *err);
void tr_distributions_free(tr_distributions *all);

/* Borrows the device, which must stay the same. Starting again forgets what was counted. */
bool tr_distributions_start(tr_distributions *all, tr_device *device, tr_error *err);

/* Replaces the bins with those of these results, which are whole times. */
bool tr_distributions_count(tr_distributions *all, const tr_results *results, tr_error *err);

bool tr_distributions_report(const tr_distributions *all, tr_notes *notes, tr_error *err);

#endif
