/* Ticks and volume at each price, for each symbol and period. */
#ifndef TR_PROFILER_H
#define TR_PROFILER_H

#include "engine/bars/bars.h"
#include "engine/bars/schedule.h"
#include "engine/histogram/histograms.h"

enum { TR_BIN_PRICE, TR_BIN_TICKS, TR_BIN_VOLUME, TR_BIN_COLUMNS };

enum {
    TR_SUMMARY_TICKS,
    TR_SUMMARY_VOLUME,
    TR_SUMMARY_LOW,
    TR_SUMMARY_HIGH,
    TR_SUMMARY_POINT_OF_CONTROL,
    TR_SUMMARY_VALUE_AREA_LOW,
    TR_SUMMARY_VALUE_AREA_HIGH,
    TR_SUMMARY_STEP,
    TR_SUMMARY_COLUMNS
};

/* Of one symbol in one period. Prices are the lower edges of bins, and NaN is undefined. */
typedef struct {
    int64_t time_ns;
    uint32_t symbol;
    double summary[TR_SUMMARY_COLUMNS];
    size_t bin_count;
    const double *bins[TR_BIN_COLUMNS];
} tr_price_profile;

/* Start with the first three members set, and use it from one thread at a time. After a failure,
 * only start it again or free it. */
typedef struct {
    const tr_symbols *symbols;
    /* Gets the profiles by time and then by their symbols' bytes, valid during the call. */
    bool (*on_profile)(void *context, const tr_price_profile *profile, tr_error *err);
    void *context;

    tr_layout input; /* the fields that rows must have */
    bool has_volume;
    tr_schedule schedule;
    tr_step step;
    double low, high;   /* prices in [low, high) count */
    size_t dense_count; /* the bins from `low` to `high`; 0 for only those that hold ticks */
    double value_share;
    size_t block_rows;

    /* Push the rows into these, in time order. They drop the rows outside the hours, and bars that
     * a later one replaces. */
    tr_bars *rows;
    tr_histograms *histograms;
    tr_period period;
    struct tr_profile_segment *segments;
    size_t segment_count, segment_capacity;
    size_t first_open; /* the first segment of the period */
    uint64_t *latest;  /* each symbol's latest segment from 1, counting the delivered ones */
    size_t latest_capacity;
    uint64_t delivered;
    uint64_t outside;
    double *numbers; /* the bins of the last profile */
    size_t number_capacity;
} tr_profiler;

/* Checks the settings against all that the input offers. It needs no device yet. */
bool tr_profiler_open(tr_profiler *profiler, const tr_settings *settings, const tr_layout *offered,
                      tr_error *err);
void tr_profiler_free(tr_profiler *profiler);

/* Borrows the device, which must stay the same. Starting again forgets all that was pushed. */
bool tr_profiler_start(tr_profiler *profiler, tr_device *device, tr_error *err);

/* Delivers the remaining profiles, and adds a note for each cause of leaving rows out. */
bool tr_profiler_finish(tr_profiler *profiler, tr_notes *notes, tr_error *err);

#endif
