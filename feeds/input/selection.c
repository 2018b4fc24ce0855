#include "feeds/input/selection.h"

#include "engine/bars/schedule.h"
#include "engine/base/marks.h"
#include "engine/base/memory.h"
#include "feeds/input/counted.h"
#include "feeds/tick/words.h"

#include <stdlib.h>

enum { NOT_MET, CHOSEN, LEFT_OUT };

static const tr_period all_times = {INT64_MIN, INT64_MAX};

/* A study keeps its bars to --end by itself. */
static bool is_study(const tr_settings *settings)
{
    return settings->command & (TR_FOR_BACKTEST | TR_FOR_FACTOR | TR_FOR_SEARCH);
}

tr_period tr_needed_times(const tr_settings *settings)
{
    const tr_bars_settings *bars = &settings->bars;
    tr_schedule schedule = tr_schedule_of(bars->length, bars->hours, settings->calendar);
    int64_t start_ns = settings->study.start_ns, end_ns = settings->study.end_ns;
    tr_period needed = all_times;
    /* A later row makes --fill invent the bars up to the end. */
    if (settings->reading.is_table || (is_study(settings) && bars->fills)) return needed;
    if (end_ns < INT64_MAX) needed.end_ns = tr_schedule_bar(&schedule, end_ns).end_ns;
    if (start_ns == INT64_MIN || is_study(settings) ||
        settings->command & (TR_FOR_RUN | TR_FOR_LIVE))
        return needed;
    tr_period first = tr_schedule_bar(&schedule, start_ns);
    needed.start_ns = first.start_ns < start_ns ? first.end_ns : start_ns;
    return needed;
}

static bool list_symbols(tr_selection *self, const char *list, tr_error *err)
{
    if (!(self->listed = tr_symbols_new(err))) return false;
    for (const char *rest = list; rest;) {
        tr_cell name = tr_next_item(&rest);
        uint32_t number;
        if (!name.length || name.length > TR_MAX_SYMBOL_BYTES)
            return tr_fail_usage(err, "--symbols needs names with commas between, not '%s'",
                                 tr_show_text(list).text);
        if (!tr_symbols_intern(self->listed, name.text, name.length, &number, err)) return false;
    }
    return true;
}

static bool cuts_a_day(const tr_calendar *calendar, int64_t time_ns)
{
    return time_ns > INT64_MIN &&
           time_ns != tr_calendar_day_start(calendar, tr_calendar_day(calendar, time_ns));
}

bool tr_selection_start(tr_selection *self, const tr_settings *settings, const tr_layout *offered,
                        tr_symbols *symbols, tr_error *err)
{
    const char *list = settings->reading.symbols;
    bool shows_some = settings->command == TR_FOR_RUN && !settings->reading.is_table;
    *self = (tr_selection){settings, symbols,
                           .times = is_study(settings) ? all_times : tr_needed_times(settings),
                           .shown_from_ns = shows_some ? settings->study.start_ns : INT64_MIN};
    self->drops_rows = list || self->times.start_ns > INT64_MIN || self->times.end_ns < INT64_MAX;
    if (settings->study.start_ns > settings->study.end_ns)
        return tr_fail_usage(err, "--start is after --end");
    if (tr_layout_find(offered, TR_DAY_VOLUME_MARK) >= 0 &&
        cuts_a_day(settings->calendar, self->times.start_ns))
        return tr_fail_usage(err, "the volume is a total for the day, so --start must be a date");
    return !list || list_symbols(self, list, err);
}

void tr_selection_free(tr_selection *self)
{
    tr_symbols_free(self->listed);
    tr_batch_free(&self->kept);
    free(self->verdicts);
    free(self->places);
}

bool tr_selection_has(const tr_selection *self, const char *symbol)
{
    uint32_t number;
    return !self->listed || tr_symbols_find(self->listed, symbol, strlen(symbol), &number);
}

static bool is_chosen(tr_selection *self, uint32_t symbol)
{
    uint8_t *verdict = &self->verdicts[symbol];
    if (*verdict == NOT_MET) {
        bool has = tr_selection_has(self, tr_symbols_name(self->symbols, symbol));
        *verdict = has ? CHOSEN : LEFT_OUT;
        self->symbols_met += has;
    }
    return *verdict == CHOSEN;
}

const tr_batch *tr_select(tr_selection *self, const tr_batch *rows, tr_error *err)
{
    if (!self->drops_rows) return rows;
    if (!TR_GROW(self->verdicts, self->verdict_capacity, tr_symbols_count(self->symbols), err) ||
        !TR_GROW(self->places, self->place_capacity, rows->count, err))
        return NULL;
    size_t count = 0;
    for (size_t row = 0; row < rows->count; row++)
        if (tr_period_holds(self->times, rows->time_ns[row]) && is_chosen(self, rows->symbol[row]))
            self->places[count++] = (uint32_t)row;
    if (count == rows->count) return rows;
    self->kept.count = 0;
    return !count || tr_batch_gather(&self->kept, rows, self->places, count, err) ? &self->kept
                                                                                  : NULL;
}

bool tr_selection_report(const tr_selection *self, tr_notes *notes, tr_error *err)
{
    tr_counted missing = {0};
    for (uint32_t i = 0; self->listed && i < tr_symbols_count(self->listed); i++) {
        const char *name = tr_symbols_name(self->listed, i);
        uint32_t symbol;
        if (!tr_symbols_find(self->symbols, name, strlen(name), &symbol) ||
            symbol >= self->verdict_capacity || self->verdicts[symbol] != CHOSEN)
            tr_count(&missing, 1, "%s", tr_show_text(name).text);
    }
    int64_t start_ns = self->settings->study.start_ns;
    bool is_bare = !is_study(self->settings) && !self->settings->reading.is_table && start_ns > 0 &&
                   start_ns < TR_DAY_NS;
    return tr_notes_add(notes, "missing_symbols", missing.count, err,
                        "symbols of --symbols that have no rows: %llu, such as %s",
                        (unsigned long long)missing.count, missing.first) &&
           tr_notes_add(notes, "early_start", is_bare, err,
                        "a bare number for --start counts nanoseconds since 1970, so write a date "
                        "such as 2015-01-01");
}
