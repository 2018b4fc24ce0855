#include "engine/histogram/distribution.h"

#include "engine/base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_AUTOMATIC_BINS = 50 };

typedef struct tr_distribution request;

static bool read_step(const char *text, tr_step *step, tr_error *err)
{
    double width;
    const char *end = text;
    if (tr_scan_number(&end, &width) && !*end) return tr_step_of(width, step, err);
    return tr_fail_usage(err, "'%s' is not a number", tr_show_text(text).text);
}

static bool add_request(tr_distributions *all, const char *text, tr_error *err)
{
    if (all->request_count == TR_MAX_DISTRIBUTIONS)
        return tr_fail_usage(err, "a run may have at most %d", TR_MAX_DISTRIBUTIONS);
    size_t length = strcspn(text, ":");
    int column = tr_columns_find(all->columns, text, length);
    if (column < 0)
        return tr_fail_usage(err, "no stored column is named '%s'", tr_show(text, length).text);
    request wanted = {.column = (size_t)column};
    for (size_t i = 0; i < all->request_count; i++)
        if (all->requests[i].column == wanted.column)
            return tr_fail_usage(err, "'%s' is given twice", tr_show(text, length).text);
    if (text[length] && !read_step(text + length + 1, &wanted.step, err)) return false;
    all->requests[all->request_count++] = wanted;
    return true;
}

bool tr_distributions_open(tr_distributions *all, const tr_texts *requests, tr_error *err)
{
    bool ok = !all->columns->ticks ||
              tr_fail_usage(err, "raw ticks have no cross-section; make bars, as with --bar 1m");
    for (size_t i = 0; ok && i < requests->count; i++)
        ok = add_request(all, requests->items[i].text, err);
    return ok || tr_wrap(err, "--histogram");
}

void tr_distributions_free(tr_distributions *all)
{
    tr_histograms_free(all->histograms);
    free(all->segments);
    free(all->bins);
}

bool tr_distributions_start(tr_distributions *all, tr_device *device, tr_error *err)
{
    all->too_large = 0;
    if (!all->histograms) all->histograms = tr_histograms_new(device, false, err);
    return all->histograms != NULL;
}

/* NaN outside the universe. */
static double value_at(const tr_distributions *all, const tr_results *results, size_t column,
                       size_t row)
{
    int where = all->columns->where;
    return where < 0 || tr_is_kept(results->columns[where][row]) ? results->columns[column][row]
                                                                 : NAN;
}

static bool add_segment(tr_distributions *all, request wanted, const tr_results *results,
                        size_t begin, size_t end, tr_error *err)
{
    double least = INFINITY;
    double most = -INFINITY;
    for (size_t row = begin; row < end; row++) {
        double value = value_at(all, results, wanted.column, row);
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    if (least > most) return true;
    tr_step step =
        wanted.step.times ? wanted.step : tr_step_across(least, most, MOST_AUTOMATIC_BINS);
    size_t index = all->segment_count++;
    if (!TR_GROW(all->segments, all->segment_capacity, index + 1, err) ||
        !tr_histograms_add_segment(all->histograms, step, err))
        return false;
    all->segments[index] =
        (tr_distribution_bin){results->time_ns[begin], .name = all->columns->names[wanted.column]};
    for (size_t row = begin; row < end; row++) {
        double value = value_at(all, results, wanted.column, row);
        all->too_large += fabs(value) >= step.limit;
        if (fabs(value) < step.limit &&
            !tr_histograms_add(all->histograms, index, value, TR_UNDEFINED, err))
            return false;
    }
    return true;
}

static bool list_bins(tr_distributions *all, size_t index, tr_error *err)
{
    const tr_distribution_bin *owner = &all->segments[index];
    tr_histogram filled = tr_histograms_get(all->histograms, index);
    if (!TR_GROW(all->bins, all->bin_capacity, all->bin_count + filled.count, err)) return false;
    for (size_t i = 0; i < filled.count; i++) {
        const tr_filled_bin *bin = &filled.bins[i];
        all->bins[all->bin_count++] =
            (tr_distribution_bin){owner->time_ns, owner->name, tr_bin_edge(filled.step, bin->index),
                                  tr_bin_edge(filled.step, bin->index + 1), bin->count};
    }
    return true;
}

bool tr_distributions_count(tr_distributions *all, const tr_results *results, tr_error *err)
{
    tr_histograms_clear(all->histograms);
    all->segment_count = all->bin_count = 0;
    for (size_t begin = 0, end = 0; begin < results->count; begin = end) {
        end = tr_time_end(results->time_ns, results->count, begin);
        for (size_t i = 0; i < all->request_count; i++)
            if (!add_segment(all, all->requests[i], results, begin, end, err)) return false;
    }
    bool ok = tr_histograms_count(all->histograms, err);
    for (size_t i = 0; ok && i < all->segment_count; i++)
        ok = list_bins(all, i, err);
    return ok;
}

bool tr_distributions_report(const tr_distributions *all, tr_notes *notes, tr_error *err)
{
    return tr_notes_add(notes, "beyond_histogram", all->too_large, err,
                        "left %" PRIu64 " value%s out of --histogram as too large for the step",
                        all->too_large, all->too_large == 1 ? "" : "s");
}
