/* The inputs (files, folders, "-") as rows in time order, read by the reading options. */
#ifndef TR_INPUT_H
#define TR_INPUT_H

#include "engine/bars/partial_bars.h"
#include "engine/base/batch.h"
#include "engine/base/calendar.h"
#include "engine/base/notes.h"
#include "engine/base/symbols.h"
#include "engine/options/settings.h"

typedef struct tr_input tr_input;
typedef struct tr_midnights tr_midnights;
typedef struct tr_typed_table tr_typed_table;

/* Looks at the inputs and decides how to read them. Borrows both arguments. */
tr_input *tr_input_open(const tr_settings *settings, tr_symbols *symbols, tr_error *err);

/* The same for a table in memory, which it owns, also after a failure. The setting `input` stands
 * for the file's name. */
tr_input *tr_input_of_table(tr_typed_table *table, const tr_settings *settings, tr_symbols *symbols,
                            tr_error *err);
void tr_input_close(tr_input *input);

/* All the fields on offer. */
const tr_layout *tr_input_layout(const tr_input *input);

/* Their zones, if it holds daily bars that keep the instants of their local midnights. Or NULL. */
const tr_midnights *tr_input_midnights(const tr_input *input);

/* Whether it holds only headers, so that its layout is a guess. */
bool tr_input_is_blank(const tr_input *input);

/* Of what --splits names, or 0 without it. Stored runs keep this number. */
uint64_t tr_input_splits_hash(const tr_input *input);

/* The setting threads, or else one for each core. */
size_t tr_input_threads(const tr_input *input);

/* Bars before this time, of `run --start`, only fill the windows. */
int64_t tr_input_shown_from(const tr_input *input);

/* After reading: how many symbols it has, less those that were not chosen. */
size_t tr_input_symbol_count(const tr_input *input);

/* A guess from the sizes, at least 1. */
uint64_t tr_input_estimated_rows(const tr_input *input);

/* Every callback runs on the calling thread. */
typedef struct {
    const tr_layout *layout; /* the fields wanted, by name; one that the input lacks is undefined */
    tr_device *device;       /* sorts rows that are out of order */
    tr_batch_fn *on_rows;
    /* Disorder showed after rows were given: forget them and any bad rows, for all come again.
     * With NULL, no row is given until the order is certain. */
    bool (*on_restart)(void *context, tr_error *err);
    /* Gets each row that `skip-bad` skips. May be NULL. */
    bool (*on_bad_row)(void *context, const tr_bad_row *row, tr_error *err);
    void *context;
    /* If this is set, a long file of ticks may come partly as partial bars by that rule. */
    bool (*on_partial_bars)(void *context, const tr_partial_bars *partial, tr_error *err);
    tr_bar_rule bar_rule;
    tr_period times_of_rows; /* from the earliest time on, or empty; its ticks come as rows */
    const struct tr_splits *splits; /* only the input sets this, for its own parsers */
} tr_input_reader;

/* Gives every row, as if stably sorted by time, in bounded memory. Call it once. */
bool tr_input_read(tr_input *input, const tr_input_reader *reader, tr_error *err);

/* After reading a table in memory: gives that table, for the caller to put other rows of the same
 * columns in it and read again. NULL if the input must be opened anew for those. */
tr_typed_table *tr_input_reuse(tr_input *input);

/* From 0 to 1, for the callbacks to show; negative when the size is unknown. */
double tr_input_progress(const tr_input *input);

/* After reading: the rows left out, by cause, and what looked suspect. */
bool tr_input_report(const tr_input *input, tr_notes *notes, tr_error *err);

/* After reading: whether any row came before an earlier one. */
bool tr_input_was_sorted(const tr_input *input);

/* Adds lines that tell people how the files are read. */
void tr_input_explain(const tr_input *input, tr_bytes *out);

/* After reading: adds what was inferred, as options that make a later input read the same way. */
bool tr_input_describe(const tr_input *input, tr_settings *out, tr_error *err);

#endif
