/* The public histograms, over the caller's arrays. */
#include "engine/base/memory.h"
#include "engine/histogram/histograms.h"
#include "engine/sort/sort.h"

#include <stdlib.h>

enum { BLOCK_VALUES = 1 << 21 };

struct tr_binner {
    tr_step step;
    tr_histograms *histograms[2]; /* without and with weights */
};

tr_binner *tr_binner_new(tr_device *device, double step, tr_error *err)
{
    tr_binner *binner = tr_allocate(sizeof *binner, err);
    if (!binner) return NULL;
    if (tr_step_of(step, &binner->step, err) &&
        (binner->histograms[0] = tr_histograms_new(device, false, err)) &&
        (binner->histograms[1] = tr_histograms_new(device, true, err)))
        return binner;
    tr_binner_free(binner);
    return NULL;
}

void tr_binner_free(tr_binner *binner)
{
    if (!binner) return;
    tr_histograms_free(binner->histograms[0]);
    tr_histograms_free(binner->histograms[1]);
    free(binner);
}

typedef struct {
    const double *values;
    const double *weights;
    const uint32_t *offsets;
    size_t segment_count;
    double low; /* values outside [low, high) are left out */
    double high;
} request;

static bool add_segment(const tr_binner *binner, tr_histograms *histograms, request given,
                        size_t segment, tr_error *err)
{
    for (size_t at = given.offsets[segment]; at < given.offsets[segment + 1]; at++) {
        double value = given.values[at];
        if (!isfinite(value) || value < given.low || value >= given.high) continue;
        if (fabs(value) >= binner->step.limit)
            return tr_fail(err, "value %zu is too large for the step: its bin needs over 15 digits",
                           at);
        tr_value weight = given.weights ? tr_value_from_double(given.weights[at]) : TR_UNDEFINED;
        if (!tr_histograms_add(histograms, segment, value, weight, err) ||
            (tr_histograms_are_due(histograms, BLOCK_VALUES) &&
             !tr_histograms_count(histograms, err)))
            return false;
    }
    return true;
}

static bool count_bins(const tr_binner *binner, tr_histograms *histograms, request given,
                       tr_error *err)
{
    if (!tr_check_offsets(given.offsets, given.segment_count, err)) return false;
    if (given.offsets[given.segment_count] && !given.values)
        return tr_fail_usage(err, "the values are NULL");
    tr_histograms_clear(histograms);
    for (size_t segment = 0; segment < given.segment_count; segment++)
        if (!tr_histograms_add_segment(histograms, binner->step, err) ||
            !add_segment(binner, histograms, given, segment, err))
            return false;
    return tr_histograms_count(histograms, err);
}

static void write_bin(const tr_filled_bin *bin, size_t at, uint32_t *counts, double *sums)
{
    if (counts) counts[at] = (uint32_t)bin->count;
    if (sums) sums[at] = tr_bin_weight(bin);
}

bool tr_sparse_histograms(tr_binner *binner, const double *values, const double *weights,
                          const uint32_t *offsets, size_t segment_count, uint32_t *bin_offsets,
                          double *edges, uint32_t *counts, double *sums, tr_error *err)
{
    if (!bin_offsets || !edges) return tr_fail_usage(err, "the bins' offsets or edges are NULL");
    request given = {values, weights, offsets, segment_count, -INFINITY, INFINITY};
    tr_histograms *histograms = binner->histograms[weights != NULL];
    if (!count_bins(binner, histograms, given, err)) return false;
    bin_offsets[0] = 0;
    for (size_t segment = 0, at = 0; segment < segment_count; bin_offsets[++segment] = at) {
        tr_histogram filled = tr_histograms_get(histograms, segment);
        for (size_t i = 0; i < filled.count; i++, at++) {
            edges[at] = tr_bin_edge(binner->step, filled.bins[i].index);
            write_bin(&filled.bins[i], at, counts, sums);
        }
    }
    return true;
}

bool tr_dense_histograms(tr_binner *binner, const double *values, const double *weights,
                         const uint32_t *offsets, size_t segment_count, double low,
                         uint32_t bin_count, uint32_t *counts, double *sums, tr_error *err)
{
    if (!tr_step_has_edge(binner->step, low))
        return tr_fail_usage(err, "the range must begin at a multiple of the step");
    int64_t first = tr_bin_of(binner->step, low);
    request given = {values,        weights, offsets,
                     segment_count, low,     tr_bin_edge(binner->step, first + bin_count)};
    tr_histograms *histograms = binner->histograms[weights != NULL];
    if (!count_bins(binner, histograms, given, err)) return false;
    if (counts) memset(counts, 0, segment_count * bin_count * sizeof *counts);
    if (sums) memset(sums, 0, segment_count * bin_count * sizeof *sums);
    for (size_t segment = 0; segment < segment_count; segment++) {
        tr_histogram filled = tr_histograms_get(histograms, segment);
        for (size_t i = 0; i < filled.count; i++)
            write_bin(&filled.bins[i], segment * bin_count + (filled.bins[i].index - first), counts,
                      sums);
    }
    return true;
}
