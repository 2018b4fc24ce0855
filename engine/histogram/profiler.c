/* Each symbol of each period is a segment of the histograms. A period is delivered by the first
 * count after its end. */
#include "engine/histogram/profiler.h"

#include "engine/bars/bars.h"
#include "engine/bars/schedule.h"
#include "engine/base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    int64_t time_ns;
    const char *name;
    uint32_t symbol;
    uint32_t index; /* in the histograms */
} segment;

struct tr_profiler {
    tr_profiler_options options;
    tr_profile_maker maker;
    tr_schedule schedule;
    tr_layout input;
    size_t block_rows;

    tr_histograms *histograms;
    tr_bars *rows; /* drops the rows outside the hours, and bars that a later one replaces */
    tr_period period;
    segment *segments;
    size_t segment_count;
    size_t segment_capacity;
    size_t first_open; /* the first segment of the period */
    /* By symbol, its latest segment from 1, counting those that were delivered. */
    uint64_t *latest;
    size_t latest_capacity;
    uint64_t delivered;
    uint64_t outside;
};

static bool read_schedule(tr_profiler *profiler, tr_error *err)
{
    const tr_profiler_options *options = &profiler->options;
    const tr_bars_settings *bars = &options->settings->bars;
    bool hours = bars->hours.count;
    profiler->schedule = tr_schedule_of(bars->length, bars->hours, options->settings->calendar);
    return !options->layout->dates_only || (tr_profiler_has_dates(profiler) && !hours) ||
           tr_fail_usage(err, "%s needs times of day, and the input has only dates",
                         hours ? "--hours" : "a --bar under 1d");
}

static bool configure(tr_profiler *profiler, tr_error *err)
{
    const tr_profiler_options *options = &profiler->options;
    profiler->block_rows = options->settings->device.block_rows;
    bool has_volume = tr_layout_find(options->layout, "volume") >= 0;
    profiler->input.ticks = options->layout->ticks;
    profiler->input.dates_only = options->layout->dates_only;
    return tr_profile_maker_open(&profiler->maker, &options->settings->profile, has_volume, err) &&
           read_schedule(profiler, err) && tr_layout_add(&profiler->input, "close", err) &&
           (!has_volume || tr_layout_add(&profiler->input, "volume", err));
}

tr_profiler *tr_profiler_new(const tr_profiler_options *options, tr_error *err)
{
    tr_profiler *profiler = tr_allocate(sizeof *profiler, err);
    if (!profiler) return NULL;
    profiler->options = *options;
    if (configure(profiler, err)) return profiler;
    tr_profiler_free(profiler);
    return NULL;
}

void tr_profiler_free(tr_profiler *profiler)
{
    if (!profiler) return;
    tr_bars_free(profiler->rows);
    tr_histograms_free(profiler->histograms);
    free(profiler->segments);
    free(profiler->latest);
    tr_profile_maker_free(&profiler->maker);
    free(profiler);
}

const tr_layout *tr_profiler_input(const tr_profiler *profiler)
{
    return &profiler->input;
}

bool tr_profiler_has_dates(const tr_profiler *profiler)
{
    return profiler->schedule.unit != TR_BAR_NS;
}

static int compare_segments(const void *left, const void *right)
{
    const segment *a = left;
    const segment *b = right;
    if (a->time_ns != b->time_ns) return a->time_ns < b->time_ns ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* Counts what waits, and delivers the segments before the open period. */
static bool deliver(tr_profiler *profiler, tr_error *err)
{
    if (!tr_histograms_count(profiler->histograms, err)) return false;
    size_t done = profiler->first_open;
    if (done == 0) return true;
    segment *segments = profiler->segments;
    for (size_t i = 0; i < done; i++)
        segments[i].index = (uint32_t)i;
    qsort(segments, done, sizeof *segments, compare_segments);
    for (const segment *one = segments; one < segments + done; one++) {
        tr_price_profile profile = {.time_ns = one->time_ns, .symbol = one->symbol};
        tr_histogram prices = tr_histograms_get(profiler->histograms, one->index);
        if (!tr_profile_make(&profiler->maker, prices, &profile, err) ||
            !profiler->options.on_profile(profiler->options.context, &profile, err))
            return false;
    }
    tr_histograms_drop(profiler->histograms, done);
    profiler->segment_count -= done;
    memmove(segments, segments + done, profiler->segment_count * sizeof *segments);
    profiler->delivered += done;
    profiler->first_open = 0;
    return true;
}

static bool add_segment(tr_profiler *profiler, uint32_t symbol, tr_error *err)
{
    if (!TR_GROW(profiler->segments, profiler->segment_capacity, profiler->segment_count + 1,
                 err) ||
        !tr_histograms_add_segment(profiler->histograms, profiler->maker.step, err))
        return false;
    profiler->segments[profiler->segment_count++] =
        (segment){.time_ns = profiler->period.start_ns,
                  .name = tr_symbols_name(profiler->options.symbols, symbol),
                  .symbol = symbol};
    profiler->latest[symbol] = profiler->delivered + profiler->segment_count;
    return true;
}

static bool add_row(tr_profiler *profiler, const tr_batch *rows, size_t row, tr_error *err)
{
    const tr_profile_maker *maker = &profiler->maker;
    uint32_t symbol = rows->symbol[row];
    double price = tr_value_double(tr_batch_field(rows, 0)[row]);
    bool is_inside = price >= maker->low && price < maker->high;
    profiler->outside += !is_inside;
    if (!is_inside && !maker->dense_count) return true;
    if (profiler->latest[symbol] <= profiler->delivered + profiler->first_open &&
        !add_segment(profiler, symbol, err))
        return false;
    return !is_inside ||
           tr_histograms_add(profiler->histograms,
                             profiler->latest[symbol] - profiler->delivered - 1, price,
                             maker->has_volume ? tr_batch_field(rows, 1)[row] : TR_UNDEFINED, err);
}

static bool take_rows(void *context, const tr_batch *rows, tr_error *err)
{
    tr_profiler *profiler = context;
    if (!TR_GROW(profiler->latest, profiler->latest_capacity,
                 tr_symbols_count(profiler->options.symbols), err))
        return false;
    for (size_t row = 0; row < rows->count; row++) {
        if (!tr_period_holds(profiler->period, rows->time_ns[row])) {
            profiler->period = tr_schedule_bar(&profiler->schedule, rows->time_ns[row]);
            profiler->first_open = profiler->segment_count;
        }
        if (!add_row(profiler, rows, row, err)) return false;
        bool is_due = profiler->first_open >= profiler->block_rows ||
                      tr_histograms_are_due(profiler->histograms, profiler->block_rows);
        if (is_due && !deliver(profiler, err)) return false;
    }
    return true;
}

bool tr_profiler_start(tr_profiler *profiler, tr_device *device, tr_error *err)
{
    if (!profiler->block_rows)
        profiler->block_rows = device->info.kind == TR_DEVICE_GPU ? 1 << 21 : 1 << 19;
    if (!profiler->histograms)
        profiler->histograms = tr_histograms_new(device, profiler->maker.has_volume, err);
    if (!profiler->histograms) return false;
    tr_histograms_clear(profiler->histograms);
    profiler->delivered += profiler->segment_count;
    profiler->segment_count = profiler->first_open = profiler->outside = 0;
    profiler->period = (tr_period){0};
    tr_bars_free(profiler->rows);
    tr_bar_rule rule = {
        .schedule = {.calendar = profiler->schedule.calendar, .hours = profiler->schedule.hours},
        .symbols = profiler->options.symbols};
    profiler->rows = tr_bars_by_rule(&rule, &profiler->input, take_rows, profiler, err);
    return profiler->rows != NULL;
}

bool tr_profiler_push(tr_profiler *profiler, const tr_batch *rows, tr_error *err)
{
    return tr_bars_push(profiler->rows, rows, err);
}

bool tr_profiler_finish(tr_profiler *profiler, tr_notes *notes, tr_error *err)
{
    if (!tr_bars_close(profiler->rows, INT64_MAX, err)) return false;
    profiler->first_open = profiler->segment_count;
    return deliver(profiler, err) && tr_bars_report(profiler->rows, notes, err) &&
           tr_notes_add(notes, "outside_range", profiler->outside, err,
                        "left out %" PRIu64 " row%s with a price %s", profiler->outside,
                        profiler->outside == 1 ? "" : "s",
                        profiler->maker.dense_count
                            ? "outside --range"
                            : "too large for the --step: its bin would need over 15 digits");
}
