/* Ticks and volume at each price, for each symbol and period. */
#ifndef TR_PROFILE_H
#define TR_PROFILE_H

#include "engine/base/batch.h"
#include "engine/base/calendar.h"
#include "engine/base/notes.h"
#include "engine/base/symbols.h"
#include "engine/options/settings.h"

#define TR_MAX_DENSE_BINS 1000000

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

/* Use from one thread at a time. After a failure, only start it again or free it. */
typedef struct tr_profiler tr_profiler;

/* All is borrowed for the profiler's life. */
typedef struct {
    const tr_settings *settings; /* step, bar, hours, range, value-area, block-rows */
    const tr_layout *layout;     /* all that the input offers */
    const tr_symbols *symbols;
    const tr_calendar *calendar;
    /* Gets the profiles by time and then by their symbols' bytes, valid during the call. */
    bool (*on_profile)(void *context, const tr_price_profile *profile, tr_error *err);
    void *context;
} tr_profiler_options;

/* Checks the settings. It needs no device yet. */
tr_profiler *tr_profiler_new(const tr_profiler_options *options, tr_error *err);
void tr_profiler_free(tr_profiler *profiler);

/* The fields that pushed rows must have. */
const tr_layout *tr_profiler_input(const tr_profiler *profiler);

/* Whether the periods are whole days. */
bool tr_profiler_has_dates(const tr_profiler *profiler);

/* Borrows the device, which must stay the same. Starting again forgets all that was pushed. */
bool tr_profiler_start(tr_profiler *profiler, tr_device *device, tr_error *err);

/* Rows must be in time order. */
bool tr_profiler_push(tr_profiler *profiler, const tr_batch *rows, tr_error *err);

/* Delivers the remaining profiles, and adds a note for each cause of leaving rows out. */
bool tr_profiler_finish(tr_profiler *profiler, tr_notes *notes, tr_error *err);

#endif
