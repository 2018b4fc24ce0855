#include "engine/bars/partial_bars.h"
#include "engine/bars/state.h"
#include "engine/base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

/* Rows handled at once, few enough to stay in the cache from one pass to the next. */
enum { STRIDE_ROWS = 2048 };

static bool configure(tr_bars *bars, const tr_bar_rule *rule, const tr_layout *input, tr_error *err)
{
    const tr_schedule *schedule = &rule->schedule;
    bars->schedule = *schedule;
    bars->input_close = tr_layout_find(input, "close");
    if (bars->input_close < 0) return tr_fail(err, "the input has no price");
    if (input->dates_only && (schedule->unit == TR_BAR_NS || schedule->hours.count))
        return tr_fail_usage(err, "%s needs times of day, and the input has only dates",
                             schedule->hours.count ? "--hours" : "a --bar under 1d");
    bars->layout = *input;
    if (schedule->unit != TR_BAR_NONE) {
        bars->candles = tr_candles_new(input, rule->with_vwap, &bars->layout, err);
        if (!bars->candles) return false;
        bars->layout.dates_only = schedule->unit != TR_BAR_NS;
    }
    bars->out.field_count = bars->layout.field_count;
    return true;
}

tr_bars *tr_bars_by_rule(const tr_bar_rule *rule, const tr_layout *input, tr_batch_fn *emit,
                         void *context, tr_error *err)
{
    tr_bars *bars = calloc(1, sizeof *bars);
    if (!bars) {
        tr_fail_memory(err);
        return NULL;
    }
    bars->symbols = bars->order.symbols = rule->symbols;
    bars->emit = emit;
    bars->context = context;
    bars->latest.field_count = input->field_count;
    bars->input_ticks = input->ticks;
    bars->bar = (tr_period){INT64_MIN, INT64_MIN};
    if (configure(bars, rule, input, err)) return bars;
    tr_bars_free(bars);
    return NULL;
}

tr_bars *tr_bars_new(const tr_bars_settings *settings, bool with_vwap, const tr_layout *input,
                     const tr_symbols *symbols, const tr_calendar *calendar, tr_batch_fn *emit,
                     void *context, tr_error *err)
{
    tr_bar_rule rule = {.symbols = symbols,
                        .with_vwap = with_vwap,
                        .schedule = tr_schedule_of(settings->length, settings->hours, calendar)};
    tr_bars *bars = tr_bars_by_rule(&rule, input, emit, context, err);
    if (!bars || tr_fill_read(&bars->fill, settings, &bars->layout, err)) return bars;
    tr_bars_free(bars);
    return NULL;
}

void tr_bars_free(tr_bars *bars)
{
    if (!bars) return;
    free(bars->members);
    free(bars->present);
    tr_batch_free(&bars->latest);
    tr_batch_free(&bars->out);
    tr_candles_free(bars->candles);
    tr_order_free(&bars->order);
    tr_fill_free(&bars->fill);
    free(bars);
}

const tr_layout *tr_bars_layout(const tr_bars *bars)
{
    return &bars->layout;
}

tr_bar_rule tr_bars_rule(const tr_bars *bars)
{
    if (!bars->input_ticks || bars->fill.stale) return (tr_bar_rule){0};
    return (tr_bar_rule){bars->schedule, bars->symbols, tr_layout_find(&bars->layout, "vwap") >= 0};
}

void tr_bars_bounds(const tr_bars *bars, int64_t time_ns, int64_t *start_ns, int64_t *end_ns)
{
    tr_period bar = tr_schedule_bar(&bars->schedule, time_ns);
    *start_ns = bar.start_ns;
    *end_ns = bar.end_ns;
}

void tr_bars_position(const tr_bars *bars, int64_t *earliest_ns, int64_t *end_ns)
{
    *earliest_ns = bars->open ? bars->bar.start_ns : bars->bar.end_ns;
    *end_ns = bars->bar.end_ns;
}

tr_bars_time tr_bars_show(const tr_bars *bars, int64_t time_ns)
{
    tr_bars_time shown;
    tr_time_text(bars->schedule.calendar, bars->layout.dates_only && !bars->candles, time_ns,
                 shown.text);
    return shown;
}

static tr_excerpt show_symbol(const tr_bars *bars, uint32_t symbol)
{
    const char *name = tr_symbols_name(bars->symbols, symbol);
    return tr_show(name, strlen(name));
}

bool tr_bars_reserve(tr_bars *bars, tr_error *err)
{
    size_t count = tr_symbols_count(bars->symbols);
    if (count == bars->symbol_count || bars->layout.ticks) return true;
    /* A symbol is written past the last member before it is known to be new. */
    if (!TR_GROW(bars->members, bars->member_capacity, count + 1, err) ||
        !TR_GROW(bars->present, bars->present_capacity, count, err) ||
        (!bars->input_ticks && !tr_batch_reserve(&bars->latest, count, err)) ||
        (bars->candles && !tr_candles_reserve(bars->candles, count, err)) ||
        !tr_fill_reserve(&bars->fill, count, bars->layout.field_count, err))
        return false;
    bars->symbol_count = count;
    return true;
}

static bool deliver(tr_bars *bars, tr_error *err)
{
    bool ok = bars->out.count == 0 || bars->emit(bars->context, &bars->out, err);
    bars->out.count = 0;
    return ok;
}

static inline void copy_row(tr_value *to, const tr_batch *from, size_t row)
{
    for (size_t i = 0; i < from->field_count; i++)
        to[i] = tr_batch_field(from, i)[row];
}

static bool fold_latest(tr_bars *bars, uint32_t symbol, tr_error *err)
{
    tr_batch row = tr_batch_slice(&bars->latest, symbol, symbol + 1);
    row.symbol[0] = symbol;
    return tr_candles_add(bars->candles, &row, err);
}

static inline bool take_row(tr_bars *bars, uint32_t symbol, tr_value *row, tr_error *err)
{

    if (!bars->candles) {
        copy_row(row, &bars->latest, symbol);
        return true;
    }
    if (!bars->input_ticks && !fold_latest(bars, symbol, err)) return false;
    tr_candles_take(bars->candles, symbol, row);
    return true;
}

bool tr_bars_finish(tr_bars *bars, tr_error *err)
{
    tr_batch *out = &bars->out;
    bars->open = false;
    if (bars->layout.ticks) return deliver(bars, err);
    tr_fill_join(bars);
    size_t count = bars->member_count;
    if (!tr_order_sort(&bars->order, bars->members, count, err) ||
        !tr_batch_reserve(out, out->count + count, err))
        return false;
    tr_batch rows = tr_batch_slice(out, out->count, out->count + count);
    for (size_t i = 0; i < count; i++) {
        uint32_t symbol = bars->members[i];
        tr_value row[TR_MAX_FIELDS];
        if (bars->present[symbol] && !take_row(bars, symbol, row, err)) return false;
        if (bars->fill.stale) tr_fill_row(bars, symbol, row);
        bars->present[symbol] = false;
        rows.time_ns[i] = bars->bar.start_ns;
        rows.symbol[i] = symbol;
        tr_batch_set_row(&rows, i, row);
    }
    out->count += count;
    bars->member_count = 0;
    return out->count < STRIDE_ROWS || deliver(bars, err);
}

static bool refuse_late(const tr_bars *bars, const tr_batch *rows, size_t row, int64_t after_ns,
                        tr_error *err)
{
    return tr_fail(err, "rows must come in time order, but %s at %s comes after %s",
                   show_symbol(bars, rows->symbol[row]).text,
                   tr_bars_show(bars, rows->time_ns[row]).text, tr_bars_show(bars, after_ns).text);
}

static void add_members(tr_bars *bars, const uint32_t *symbols, size_t count)
{
    uint32_t *member = bars->members + bars->member_count;
    bool *present = bars->present;
    for (size_t i = 0; i < count; i++) {
        uint32_t next = *member = symbols[i];
        member += !present[next];
        present[next] = true;
    }
    bars->member_count = (size_t)(member - bars->members);
}

static bool add_ticks(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    add_members(bars, rows->symbol, rows->count);
    return tr_candles_add(bars->candles, rows, err);
}

static bool add_bars(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    tr_batch *latest = &bars->latest;
    for (size_t i = 0; i < rows->count; i++) {
        uint32_t symbol = rows->symbol[i];
        int64_t time_ns = rows->time_ns[i];
        if (!bars->present[symbol]) {
            bars->present[symbol] = true;
            bars->members[bars->member_count++] = symbol;
        } else if (time_ns < latest->time_ns[symbol]) {
            return refuse_late(bars, rows, i, latest->time_ns[symbol], err);
        } else if (time_ns > latest->time_ns[symbol]) {
            if (!fold_latest(bars, symbol, err)) return false;
        } else if (bars->duplicates++ == 0) {
            bars->first_duplicate = symbol;
            bars->first_duplicate_ns = time_ns;
        }
        latest->time_ns[symbol] = time_ns;
        for (size_t field = 0; field < rows->field_count; field++)
            tr_batch_field(latest, field)[symbol] = tr_batch_field(rows, field)[i];
    }
    return true;
}

static bool add_to_open_bar(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    if (!bars->layout.ticks) return (bars->input_ticks ? add_ticks : add_bars)(bars, rows, err);
    if (bars->out.count + rows->count > TR_MAX_TICKS_OF_ONE_TIME)
        return tr_fail(err, "more than %d ticks have the time %s", TR_MAX_TICKS_OF_ONE_TIME,
                       tr_bars_show(bars, bars->bar.start_ns).text);
    return tr_batch_append(&bars->out, rows, err);
}

/* How many of the first rows lie in the period, up to a limit. */
static size_t count_within(const tr_batch *rows, tr_period period, size_t limit)
{
    uint64_t length = (uint64_t)period.end_ns - (uint64_t)period.start_ns;
    size_t count = 0;
    limit = tr_min_size(limit, rows->count);
    while (count < limit && (uint64_t)rows->time_ns[count] - (uint64_t)period.start_ns < length)
        count++;
    return count;
}

/* How many of the first rows are whole times that need no change. The last time is never whole. */
static size_t count_ready(const tr_bars *bars, const tr_batch *rows)
{
    if (bars->candles || bars->fill.stale) return 0;
    size_t ready = 0;
    for (size_t i = 1; i < rows->count; i++) {
        int64_t time_ns = rows->time_ns[i];
        if (time_ns == rows->time_ns[ready]) continue;
        if (time_ns < rows->time_ns[ready] || time_ns >= bars->hours.end_ns ||
            !(bars->layout.ticks || tr_order_holds(&bars->order, rows->symbol + ready, i - ready)))
            break;
        ready = i;
    }
    return ready;
}

static bool end_bar_before(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    if (rows->time_ns[0] < bars->bar.end_ns)
        return refuse_late(bars, rows, 0, bars->bar.start_ns, err);
    return !bars->open || tr_bars_finish(bars, err);
}

/* Emits finished bars as they are. */
static bool pass_on(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    bars->bar = tr_schedule_bar(&bars->schedule, rows->time_ns[rows->count - 1]);
    return deliver(bars, err) && bars->emit(bars->context, rows, err);
}

/* Opens the first row's bar, unless some rows can pass as they are: those it counts in *taken. */
static bool start_bar(tr_bars *bars, const tr_batch *rows, size_t *taken, tr_error *err)
{
    int64_t time_ns = rows->time_ns[0];
    if (!end_bar_before(bars, rows, err)) return false;
    *taken = count_ready(bars, rows);
    if (*taken) {
        tr_batch ready = tr_batch_slice(rows, 0, *taken);
        return pass_on(bars, &ready, err);
    }
    tr_period next = tr_schedule_bar(&bars->schedule, time_ns);
    if (!tr_fill_gap(bars, next.start_ns, err)) return false;
    bars->bar = next;
    bars->open = true;
    return true;
}

static bool is_open_at(const tr_bars *bars, int64_t time_ns)
{
    return bars->open && tr_period_holds(bars->bar, time_ns);
}

/* Takes some of the first rows, or else gets ready to. */
static bool step(tr_bars *bars, const tr_batch *rows, size_t *taken, tr_error *err)
{
    int64_t time_ns = rows->time_ns[0];
    if (!tr_period_holds(bars->hours, time_ns)) {
        if (time_ns == INT64_MAX) return tr_fail(err, "a time lies beyond the year 2262");
        bars->inside = tr_schedule_inside(&bars->schedule, time_ns, &bars->hours);
    }
    if (!bars->inside) {
        *taken = count_within(rows, bars->hours, SIZE_MAX);
        bars->outside_hours += *taken;
        return true;
    }
    if (!is_open_at(bars, time_ns)) return start_bar(bars, rows, taken, err);
    tr_period both = bars->bar;
    if (both.start_ns < bars->hours.start_ns) both.start_ns = bars->hours.start_ns;
    if (both.end_ns > bars->hours.end_ns) both.end_ns = bars->hours.end_ns;
    *taken = count_within(rows, both, STRIDE_ROWS);
    tr_batch some = tr_batch_slice(rows, 0, *taken);
    return add_to_open_bar(bars, &some, err);
}

bool tr_bars_push(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    if (!tr_bars_reserve(bars, err)) return false;
    for (size_t done = 0; done < rows->count;) {
        tr_batch rest = tr_batch_slice(rows, done, rows->count);
        size_t taken = 0;
        if (!step(bars, &rest, &taken, err)) return false;
        done += taken;
    }
    return bars->layout.ticks || deliver(bars, err);
}

static bool merge_open_bar(tr_bars *bars, const tr_bars *other, tr_error *err)
{
    bars->outside_hours += other->outside_hours;
    if (!other->open) return true;
    int64_t start_ns = other->bar.start_ns;
    tr_batch first = {.count = 1, .time_ns = &start_ns, .symbol = other->members};
    size_t taken;
    if (!is_open_at(bars, start_ns) && !start_bar(bars, &first, &taken, err)) return false;
    add_members(bars, other->members, other->member_count);
    return tr_candles_merge(bars->candles, other->candles, other->members, other->member_count,
                            err);
}

static bool merge_whole_bars(tr_bars *bars, const tr_batch *whole, tr_error *err)
{
    if (whole->count == 0) return true;
    return end_bar_before(bars, whole, err) && pass_on(bars, whole, err);
}

bool tr_bars_merge(tr_bars *bars, const tr_partial_bars *partial, tr_error *err)
{
    return tr_bars_reserve(bars, err) && merge_open_bar(bars, partial->head, err) &&
           merge_whole_bars(bars, &partial->whole, err) &&
           merge_open_bar(bars, partial->tail, err) && deliver(bars, err);
}

void tr_bars_forget(tr_bars *bars)
{
    for (size_t i = 0; i < bars->member_count; i++) {
        bars->present[bars->members[i]] = false;
        tr_candles_clear(bars->candles, bars->members[i]);
    }
    bars->bar = (tr_period){INT64_MIN, INT64_MIN};
    bars->open = false;
    bars->member_count = bars->out.count = bars->outside_hours = 0;
}

bool tr_bars_close(tr_bars *bars, int64_t time_ns, tr_error *err)
{
    if (bars->open && bars->layout.ticks && bars->bar.start_ns == time_ns)
        return deliver(bars, err);
    if (!bars->open || bars->bar.end_ns > time_ns) return true;
    return tr_bars_finish(bars, err) && deliver(bars, err);
}

bool tr_bars_report(const tr_bars *bars, tr_notes *notes, tr_error *err)
{
    if (bars->duplicates &&
        !tr_notes_add(notes, "duplicate_bars", bars->duplicates, err,
                      "duplicate bars, which repeat a symbol and time: %" PRIu64
                      ", first %s at %s; the last of each was kept",
                      bars->duplicates, show_symbol(bars, bars->first_duplicate).text,
                      tr_bars_show(bars, bars->first_duplicate_ns).text))
        return false;
    return tr_notes_add(notes, "outside_hours", bars->outside_hours, err,
                        "rows outside --hours, left out: %" PRIu64, bars->outside_hours) &&
           tr_notes_add(notes, "filled_bars", bars->fill.invented, err,
                        "bars added by --fill: %" PRIu64, bars->fill.invented);
}
