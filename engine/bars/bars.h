/* Turns rows in time order into finished bars, by the settings bar, fill, stale and hours.
 * Without `bar`, bars pass through with the last of any duplicates, and raw ticks as they are. */
#ifndef TR_BARS_H
#define TR_BARS_H

#include "engine/bars/schedule.h"
#include "engine/base/batch.h"
#include "engine/base/notes.h"
#include "engine/base/symbols.h"
#include "engine/base/workers.h"

typedef struct tr_bars tr_bars;

/* How bars are made. */
typedef struct {
    tr_schedule schedule;
    const tr_symbols *symbols;
    bool with_vwap;
    const struct tr_tick_formulas *ticks; /* engine/bars/tick_stage.h; may be NULL */
    bool is_made;         /* the rows are the schedule's bars already, and only lack what follows */
    bool keeps_all_hours; /* the rows have passed the schedule's hours and sessions already */
    /* These two depend on earlier bars, so partial bars and archives do without them. */
    bool settles_quotes; /* as engine/bars/quotes.h says */
    uint64_t stale;      /* the most bars in a row that `fill` invents; 0 without it */
} tr_bar_rule;

/* Refuses settings that do not go together. */
bool tr_bars_check(const tr_bars_settings *settings, tr_error *err);

/* The layout of the bars that a rule makes of this input. */
bool tr_bar_rule_layout(const tr_bar_rule *rule, const tr_layout *input, tr_layout *out,
                        tr_error *err);

/* What parsed settings ask for, with a vwap. */
tr_bar_rule tr_bar_rule_of(const tr_bars_settings *settings, const tr_symbols *symbols,
                           const tr_calendar *calendar);

/* Takes parsed settings, and borrows `symbols` and `calendar`. Each call of `emit` has one or more
 * whole times, each in the order of its symbols' bytes; raw ticks keep their order. */
tr_bars *tr_bars_new(const tr_bars_settings *settings, bool with_vwap, const tr_layout *input,
                     const tr_symbols *symbols, const tr_calendar *calendar, tr_batch_fn *emit,
                     void *context, tr_error *err);
/* The same by a rule. */
tr_bars *tr_bars_by_rule(const tr_bar_rule *rule, const tr_layout *input, tr_batch_fn *emit,
                         void *context, tr_error *err);
void tr_bars_free(tr_bars *bars);

/* From now on, a gap that would pass the limit on filled bars is left empty and is no error. */
void tr_bars_skip_long_gaps(tr_bars *bars);
uint64_t tr_bars_gaps_skipped(const tr_bars *bars);

/* From now on these threads, which it borrows, share the finishing of a large bar. */
void tr_bars_use_workers(tr_bars *bars, tr_workers *workers);

/* Says whether the next rows are really bars of a history, which formulas of ticks do not see. */
void tr_bars_expect_history(tr_bars *bars, bool is_history);

/* Of the rows that it emits. */
const tr_layout *tr_bars_layout(const tr_bars *bars);

/* For partial bars of its input. Where that cannot have any, the schedule has no unit. */
tr_bar_rule tr_bars_rule(const tr_bars *bars);

/* Whether rows must be in time order inside the open bar too. Finer bars must, and so must ticks
 * whose meaning or formulas depend on those before. */
bool tr_bars_need_order(const tr_bars *bars);

/* The bar [start, end) that holds a time. Without `bar` that is [time, time + 1). */
tr_period tr_bars_bounds(const tr_bars *bars, int64_t time_ns);

/* From the earliest time that a next row may have to the end of the latest bar. */
tr_period tr_bars_position(const tr_bars *bars);

/* A row of a later bar finishes the open one. Rows of the open bar may come in any order, and give
 * the same bits as if stably sorted by time, except that one symbol's finer bars must keep their
 * order, for duplicates to show. A row of a finished bar is an error. */
bool tr_bars_push(tr_bars *bars, const tr_batch *rows, tr_error *err);

/* As pushing the ticks that `other`, made by its rule, was given. `whole` is what that emitted. */
bool tr_bars_join(tr_bars *bars, const tr_batch *whole, const tr_bars *other, tr_error *err);

/* Makes those of a rule for partial bars as good as new. */
void tr_bars_clear(tr_bars *bars);

/* Finishes the open bar if it ends at or before `time_ns`. INT64_MAX ends the input. Filled bars of
 * a time with no row at all appear only once a later row comes, as they would from a file.
 * Raw ticks of exactly `time_ns` are emitted too, though more of that time may follow. */
bool tr_bars_close(tr_bars *bars, int64_t time_ns, tr_error *err);

/* The open bar, the quotes and what `fill` remembers, with symbols by name. Restore before any
 * push. */
void tr_bars_save(const tr_bars *bars, tr_bytes *out);
bool tr_bars_restore(tr_bars *bars, tr_symbols *symbols, tr_cursor *in, tr_error *err);

/* Adds its counts since it was made: duplicates, rows outside the hours, filled bars. */
bool tr_bars_report(const tr_bars *bars, tr_notes *notes, tr_error *err);

#endif
