#include "engine/histogram/drawing.h"

#include "engine/base/memory.h"

#include <stdlib.h>

static bool set_range(tr_profile_style *style, tr_number_range range, tr_error *err)
{
    style->low = range.low;
    style->high = range.high;
    if (!tr_step_has_edge(style->step, style->low) || !tr_step_has_edge(style->step, style->high))
        return tr_fail_usage(err, "both ends of --range must be multiples of --step");
    style->dense_count = tr_bin_of(style->step, style->high) - tr_bin_of(style->step, style->low);
    return style->dense_count <= TR_MAX_DENSE_BINS ||
           tr_fail_usage(err, "--range holds %zu bins, and the limit is %d", style->dense_count,
                         TR_MAX_DENSE_BINS);
}

bool tr_profile_style_read(tr_profile_style *style, const tr_profile_settings *settings,
                           tr_error *err)
{
    if (!tr_step_of(settings->step, &style->step, err)) return tr_wrap(err, "--step");
    style->value_share = settings->value_area / 100;
    style->low = nextafter(-style->step.limit, 0);
    style->high = style->step.limit;
    return settings->range.low == settings->range.high || set_range(style, settings->range, err);
}

static bool sum_volumes(const tr_filled_bin *cells, size_t count, double *sum, tr_error *err)
{
    tr_total total = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        tr_value volume = tr_total_value(&cells[i].weight);
        ok = volume == TR_UNDEFINED || tr_total_add(&total, TR_VALUE_ONE, volume, err);
    }
    if (ok) *sum = tr_value_double(tr_total_value(&total));
    tr_total_free(&total);
    return ok;
}

/* Weighs the bins by volume, unless there is none or some is negative. */
static void summarise(const tr_profile_style *style, const tr_filled_bin *cells, size_t count,
                      double *weights, double *summary)
{
    bool by_volume = summary[TR_SUMMARY_VOLUME] > 0;
    for (size_t i = 0; i < count; i++) {
        summary[TR_SUMMARY_TICKS] += (double)cells[i].count;
        weights[i] = cells[i].weight.used ? tr_value_double(tr_total_value(&cells[i].weight)) : 0;
        by_volume &= weights[i] >= 0;
    }
    for (size_t i = 0; !by_volume && i < count; i++)
        weights[i] = (double)cells[i].count;
    /* In the order of the summary's columns. */
    size_t marks[] = {0, count - 1, 0, 0, 0};
    bool found = tr_value_area(weights, count, style->value_share, &marks[2], &marks[3], &marks[4]);
    for (size_t i = 0; i < TR_COUNT(marks); i++)
        summary[TR_SUMMARY_LOW + i] = found ? tr_bin_edge(style->step, cells[marks[i]].bin) : NAN;
}

bool tr_draw_profile(tr_drawing *drawing, const tr_profile_style *style, const tr_filled_bin *cells,
                     size_t count, tr_price_profile *profile, tr_error *err)
{
    size_t bins = style->dense_count ? style->dense_count : count;
    double *summary = profile->summary;
    if (!TR_GROW(drawing->numbers, drawing->capacity, TR_BIN_COLUMNS * bins, err) ||
        !sum_volumes(cells, count, &summary[TR_SUMMARY_VOLUME], err))
        return false;
    summary[TR_SUMMARY_TICKS] = 0;
    summary[TR_SUMMARY_STEP] = tr_bin_edge(style->step, 1);
    summarise(style, cells, count, drawing->numbers, summary);
    if (count == 0 && style->has_volume) summary[TR_SUMMARY_VOLUME] = 0;

    double *prices = drawing->numbers;
    double *ticks = prices + bins;
    double *volumes = ticks + bins;
    int64_t first = style->dense_count ? tr_bin_of(style->step, style->low) : 0;
    for (size_t i = 0; i < style->dense_count; i++) {
        prices[i] = tr_bin_edge(style->step, first + (int64_t)i);
        ticks[i] = 0;
        volumes[i] = style->has_volume ? 0 : NAN;
    }
    for (size_t i = 0; i < count; i++) {
        size_t at = style->dense_count ? (size_t)(cells[i].bin - first) : i;
        prices[at] = tr_bin_edge(style->step, cells[i].bin);
        ticks[at] = (double)cells[i].count;
        volumes[at] = tr_value_double(tr_total_value(&cells[i].weight));
    }
    profile->bin_count = bins;
    for (size_t column = 0; column < TR_BIN_COLUMNS; column++)
        profile->bins[column] = drawing->numbers + column * bins;
    return true;
}
