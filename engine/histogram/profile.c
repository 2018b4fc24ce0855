#include "engine/histogram/profile.h"

#include "engine/base/memory.h"

#include <stdlib.h>

enum { MAX_DENSE_BINS = 1000000 };

static bool set_range(tr_profile_maker *maker, tr_number_range range, tr_error *err)
{
    maker->low = range.low;
    maker->high = range.high;
    if (!tr_step_has_edge(maker->step, maker->low) || !tr_step_has_edge(maker->step, maker->high))
        return tr_fail_usage(err, "both ends of --range must be multiples of --step");
    maker->dense_count = tr_bin_of(maker->step, maker->high) - tr_bin_of(maker->step, maker->low);
    return maker->dense_count <= MAX_DENSE_BINS ||
           tr_fail_usage(err, "--range holds %zu bins, and the limit is %d", maker->dense_count,
                         MAX_DENSE_BINS);
}

bool tr_profile_maker_open(tr_profile_maker *maker, const tr_profile_settings *settings,
                           bool has_volume, tr_error *err)
{
    if (!tr_step_of(settings->step, &maker->step, err)) return tr_wrap(err, "--step");
    maker->has_volume = has_volume;
    maker->value_share = settings->value_area / 100;
    maker->low = nextafter(-maker->step.limit, 0);
    maker->high = maker->step.limit;
    return settings->range.low == settings->range.high || set_range(maker, settings->range, err);
}

void tr_profile_maker_free(tr_profile_maker *maker)
{
    free(maker->numbers);
}

static bool sum_volumes(tr_histogram filled, double *sum, tr_error *err)
{
    tr_total total = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < filled.count; i++) {
        tr_value volume = tr_total_value(&filled.bins[i].weight);
        ok = volume == TR_UNDEFINED || tr_total_add(&total, TR_VALUE_ONE, volume, err);
    }
    if (ok) *sum = tr_value_double(tr_total_value(&total));
    tr_total_free(&total);
    return ok;
}

/* Weighs the bins by volume, unless there is none or some is negative. */
static void summarise(const tr_profile_maker *maker, tr_histogram filled, double *weights,
                      double *summary)
{
    bool by_volume = summary[TR_SUMMARY_VOLUME] > 0;
    for (size_t i = 0; i < filled.count; i++) {
        summary[TR_SUMMARY_TICKS] += (double)filled.bins[i].count;
        weights[i] = tr_bin_weight(&filled.bins[i]);
        by_volume &= weights[i] >= 0;
    }
    for (size_t i = 0; !by_volume && i < filled.count; i++)
        weights[i] = (double)filled.bins[i].count;
    /* In the order of the summary's columns. */
    size_t marks[] = {0, filled.count - 1, 0, 0, 0};
    bool found =
        tr_value_area(weights, filled.count, maker->value_share, &marks[2], &marks[3], &marks[4]);
    for (size_t i = 0; i < TR_COUNT(marks); i++)
        summary[TR_SUMMARY_LOW + i] =
            found ? tr_bin_edge(maker->step, filled.bins[marks[i]].index) : NAN;
}

bool tr_profile_make(tr_profile_maker *maker, tr_histogram filled, tr_price_profile *profile,
                     tr_error *err)
{
    size_t bins = maker->dense_count ? maker->dense_count : filled.count;
    double *summary = profile->summary;
    if (!TR_GROW(maker->numbers, maker->capacity, TR_BIN_COLUMNS * bins, err) ||
        !sum_volumes(filled, &summary[TR_SUMMARY_VOLUME], err))
        return false;
    summary[TR_SUMMARY_TICKS] = 0;
    summary[TR_SUMMARY_STEP] = tr_bin_edge(maker->step, 1);
    summarise(maker, filled, maker->numbers, summary);
    if (filled.count == 0 && maker->has_volume) summary[TR_SUMMARY_VOLUME] = 0;

    double *prices = maker->numbers;
    double *ticks = prices + bins;
    double *volumes = ticks + bins;
    int64_t first = maker->dense_count ? tr_bin_of(maker->step, maker->low) : 0;
    for (size_t i = 0; i < maker->dense_count; i++) {
        prices[i] = tr_bin_edge(maker->step, first + (int64_t)i);
        ticks[i] = 0;
        volumes[i] = maker->has_volume ? 0 : NAN;
    }
    for (size_t i = 0; i < filled.count; i++) {
        size_t at = maker->dense_count ? (size_t)(filled.bins[i].index - first) : i;
        prices[at] = tr_bin_edge(maker->step, filled.bins[i].index);
        ticks[at] = (double)filled.bins[i].count;
        volumes[at] = tr_value_double(tr_total_value(&filled.bins[i].weight));
    }
    profile->bin_count = bins;
    for (size_t column = 0; column < TR_BIN_COLUMNS; column++)
        profile->bins[column] = maker->numbers + column * bins;
    return true;
}
