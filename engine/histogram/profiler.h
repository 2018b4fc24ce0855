/* Ticks and volume at each price, for each symbol and period. */
#ifndef TR_PROFILER_H
#define TR_PROFILER_H

#include "engine/base/batch.h"

#include "engine/base/notes.h"
#include "engine/base/symbols.h"
#include "engine/histogram/profile.h"

/* Use from one thread at a time. After a failure, only start it again or free it. */
typedef struct tr_profiler tr_profiler;

/* All is borrowed for the profiler's life. */
typedef struct {
    const tr_settings *settings; /* step, bar, hours, range, value-area, block-rows */
    const tr_layout *layout;     /* all that the input offers */
    const tr_symbols *symbols;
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
