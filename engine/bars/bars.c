#include "engine/bars/bars.h"

#include "engine/bars/maker.h"
#include "engine/base/memory.h"

#include <stdlib.h>

enum {
    STRIDE_ROWS = 2048, /* handled at once: few enough to stay in the cache between passes */
    MAX_TICKS_OF_ONE_TIME = 1 << 24, /* raw ticks wait in memory until their time is whole */
};

static bool configure(tr_bars *bars, const tr_bar_rule *rule, const tr_layout *input, tr_error *err)
{
    tr_schedule *schedule = &bars->schedule;
    tr_layout staged = *input;
    if (!tr_tick_stage_init(&bars->stage, rule->ticks, rule->symbols, &staged, err) ||
        !tr_open_bar_init(&bars->open, rule, &staged, &bars->layout, err) ||
        !(rule->is_made || tr_schedule_check(schedule, input->dates_only, err)))
        return false;
    if (schedule->unit != TR_BAR_NONE) bars->layout.dates_only = schedule->unit != TR_BAR_NS;
    bars->out.field_count = bars->layout.field_count;
    tr_tape_init(&bars->tape, input, rule->symbols, schedule->calendar);
    if (rule->settles_quotes) tr_quotes_init(&bars->quotes, &bars->layout);
    tr_fill_init(&bars->fill, &bars->layout, rule->stale);
    return !rule->stale || !bars->layout.ticks ||
           tr_fail_usage(err, "--fill of ticks needs --bar, such as --bar 1m");
}

tr_bars *tr_bars_by_rule(const tr_bar_rule *rule, const tr_layout *input, tr_batch_fn *emit,
                         void *context, tr_error *err)
{
    tr_bars *bars = tr_allocate(sizeof *bars, err);
    if (!bars) return NULL;
    *bars = (tr_bars){.symbols = rule->symbols,
                      .emit = emit,
                      .context = context,
                      .schedule = rule->schedule,
                      .is_made = rule->is_made,
                      .keeps_all_hours = rule->keeps_all_hours,
                      .period = {INT64_MIN, INT64_MIN},
                      .order.symbols = rule->symbols};
    if (configure(bars, rule, input, err)) return bars;
    tr_bars_free(bars);
    return NULL;
}

void tr_bars_free(tr_bars *bars)
{
    if (!bars) return;
    tr_tape_free(&bars->tape);
    tr_tick_stage_free(&bars->stage);
    tr_open_bar_free(&bars->open);
    tr_batch_free(&bars->out);
    tr_symbol_order_free(&bars->order);
    tr_quotes_free(&bars->quotes);
    tr_fill_free(&bars->fill);
    tr_bars_free(bars->copy);
    free(bars);
}

void tr_bars_skip_long_gaps(tr_bars *bars)
{
    bars->skips_long_gaps = true;
}

uint64_t tr_bars_gaps_skipped(const tr_bars *bars)
{
    return bars->gaps_skipped;
}

void tr_bars_use_workers(tr_bars *bars, tr_workers *workers)
{
    bars->open.candles.workers = workers;
}

void tr_bars_expect_history(tr_bars *bars, bool is_history)
{
    bars->stage.is_idle = is_history;
}

const tr_layout *tr_bars_layout(const tr_bars *bars)
{
    return &bars->layout;
}

bool tr_bars_need_order(const tr_bars *bars)
{
    return !bars->open.of_ticks || tr_tape_needs_all(&bars->tape) ||
           tr_tick_stage_needs_all(&bars->stage);
}

tr_bar_rule tr_bars_rule(const tr_bars *bars)
{
    if (tr_bars_need_order(bars)) return (tr_bar_rule){0};
    return (tr_bar_rule){bars->schedule, bars->symbols,
                         .with_vwap = tr_layout_find(&bars->layout, "vwap") >= 0,
                         .ticks = bars->stage.formulas};
}

tr_period tr_bars_bounds(const tr_bars *bars, int64_t time_ns)
{
    return tr_schedule_bar(&bars->schedule, time_ns);
}

tr_period tr_bars_position(const tr_bars *bars)
{
    return bars->is_open ? bars->period : (tr_period){bars->period.end_ns, bars->period.end_ns};
}

static bool deliver(tr_bars *bars, tr_error *err)
{
    bool ok = bars->out.count == 0 || bars->emit(bars->context, &bars->out, err);
    bars->out.count = 0;
    return ok;
}

static bool settle_quotes(tr_bars *bars, size_t first, tr_error *err)
{
    return tr_quotes_settle(&bars->quotes, bars->symbols, &bars->out, first, err);
}

/* Adds the open bar's rows to those not yet emitted. */
static bool take_open_bar(tr_bars *bars, tr_error *err)
{
    size_t first = bars->out.count;
    return tr_open_bar_finish(&bars->open, &bars->order, bars->period.start_ns, &bars->out, err) &&
           settle_quotes(bars, first, err);
}

/* Adds what `fill` invents to the latest bar's rows, which begin at `first`. */
static bool fill_bar(tr_bars *bars, size_t first, tr_error *err)
{
    if (!tr_fill_time(&bars->fill, &bars->order, bars->period.start_ns, &bars->out, first, err))
        return false;
    if (bars->fill.stale) tr_quotes_show(&bars->quotes, &bars->out, first);
    return bars->out.count < STRIDE_ROWS || deliver(bars, err);
}

static bool finish(tr_bars *bars, tr_error *err)
{
    bars->is_open = false;
    size_t first = bars->out.count;
    return take_open_bar(bars, err) && fill_bar(bars, first, err);
}

/* Invents the bars between the finished one and `next_ns`. Without `bar` there is no grid, only the
 * times that some symbol has. */
static bool fill_gap(tr_bars *bars, int64_t next_ns, tr_error *err)
{
    tr_period gap = {bars->period.end_ns, next_ns};
    if (!bars->fill.carried_count || bars->schedule.unit == TR_BAR_NONE || gap.start_ns >= next_ns)
        return true;
    double count = tr_fill_count(&bars->fill, tr_schedule_count(&bars->schedule, gap));
    if (count > MAX_BARS_IN_GAP && bars->skips_long_gaps) {
        bars->gaps_skipped++;
        bars->last_skipped = gap;
        return true;
    }
    if (count > MAX_BARS_IN_GAP)
        return tr_fail(
            err,
            "--fill would invent about %.0f bars between %s and %s, and the limit for one "
            "gap is %d: check those times, or add --stale, --hours or --calendar",
            count, show_time(bars, gap.start_ns).text, show_time(bars, next_ns).text,
            MAX_BARS_IN_GAP);
    while (bars->fill.carried_count) {
        tr_period empty = tr_schedule_next(&bars->schedule, bars->period.end_ns);
        if (empty.start_ns >= next_ns) break;
        bars->period = empty;
        if (!finish(bars, err)) return false;
    }
    return true;
}

static bool refuse_late(const tr_bars *bars, const tr_batch *rows, size_t row, int64_t after_ns,
                        tr_error *err)
{
    return tr_fail(err, "rows must come in time order, but %s at %s comes after %s",
                   show_symbol(bars, rows->symbol[row]).text,
                   show_time(bars, rows->time_ns[row]).text, show_time(bars, after_ns).text);
}

static bool refuse_last_time(tr_error *err)
{
    return tr_fail(err, "a time lies beyond the year 2262");
}

static bool add_to_open_bar(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    if (bars->open.held.count + rows->count > MAX_TICKS_OF_ONE_TIME)
        return tr_fail(err, "more than %d ticks have the time %s", MAX_TICKS_OF_ONE_TIME,
                       show_time(bars, bars->period.start_ns).text);
    size_t taken;
    return tr_open_bar_add(&bars->open, rows, &taken, err) &&
           (taken == rows->count ||
            refuse_late(bars, rows, taken, bars->open.held.time_ns[rows->symbol[taken]], err));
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
    if (bars->open.merges || bars->fill.stale) return 0;
    size_t ready = 0;
    for (size_t i = 1; i < rows->count; i++) {
        int64_t time_ns = rows->time_ns[i];
        if (time_ns == rows->time_ns[ready]) continue;
        if (time_ns < rows->time_ns[ready] ||
            !(bars->layout.ticks ||
              tr_symbol_order_holds(&bars->order, rows->symbol + ready, i - ready)))
            break;
        ready = i;
    }
    return ready;
}

static bool end_bar_before(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    if (rows->time_ns[0] < bars->period.end_ns)
        return refuse_late(bars, rows, 0, bars->period.start_ns, err);
    return !bars->is_open || finish(bars, err);
}

/* Emits finished bars that need no filling. */
static bool pass_on(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    bars->period = tr_schedule_bar(&bars->schedule, rows->time_ns[rows->count - 1]);
    if (!deliver(bars, err)) return false;
    if (!bars->quotes.is_used) return bars->emit(bars->context, rows, err);
    return tr_batch_append(&bars->out, rows, err) && settle_quotes(bars, 0, err);
}

static bool fill_and_pass_on(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    for (size_t done = 0; done < rows->count;) {
        tr_batch bar = tr_batch_slice(rows, done, rows->count);
        tr_period next = tr_schedule_bar(&bars->schedule, *bar.time_ns);
        done += bar.count = count_within(&bar, (tr_period){*bar.time_ns, next.end_ns}, SIZE_MAX);
        if (!fill_gap(bars, next.start_ns, err)) return false;
        bars->period = next;
        size_t first = bars->out.count;
        if (!tr_batch_append(&bars->out, &bar, err) || !settle_quotes(bars, first, err) ||
            !fill_bar(bars, first, err))
            return false;
    }
    return true;
}

/* Opens the first row's bar, unless some rows can pass as they are: those it counts in *taken. */
static bool start_bar(tr_bars *bars, const tr_batch *rows, size_t *taken, tr_error *err)
{
    int64_t time_ns = rows->time_ns[0];
    if (time_ns == INT64_MAX) return refuse_last_time(err);
    if (!end_bar_before(bars, rows, err)) return false;
    *taken = count_ready(bars, rows);
    if (*taken) {
        tr_batch ready = tr_batch_slice(rows, 0, *taken);
        return pass_on(bars, &ready, err);
    }
    tr_period next = tr_schedule_bar(&bars->schedule, time_ns);
    if (!fill_gap(bars, next.start_ns, err)) return false;
    bars->period = next;
    bars->is_open = true;
    return true;
}

static bool is_open_at(const tr_bars *bars, int64_t time_ns)
{
    return bars->is_open && tr_period_holds(bars->period, time_ns);
}

/* Takes rows that are all inside the hours. */
static bool add_rows(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    for (size_t done = 0, taken = 0; done < rows->count; done += taken) {
        tr_batch rest = tr_batch_slice(rows, done, rows->count);
        if (!is_open_at(bars, *rest.time_ns)) {
            if (!start_bar(bars, &rest, &taken, err)) return false;
            continue;
        }
        taken = rest.count = count_within(&rest, bars->period, STRIDE_ROWS);
        if (!add_to_open_bar(bars, &rest, err)) return false;
    }
    return true;
}

/* Takes some of the first rows, which are all inside the hours or all outside. */
static bool step(tr_bars *bars, tr_batch rows, size_t *taken, tr_error *err)
{
    int64_t time_ns = rows.time_ns[0];
    if (!tr_period_holds(bars->hours, time_ns))
        bars->inside = tr_schedule_inside(&bars->schedule, time_ns, &bars->hours);
    if (bars->stage.formulas) rows.count = tr_min_size(rows.count, TR_TICK_STRIDE);
    if (bars->hours.start_ns != INT64_MIN) rows.count = count_within(&rows, bars->hours, SIZE_MAX);
    *taken = rows.count;
    if (!rows.count) return refuse_last_time(err);
    if (bars->inside || bars->is_made || bars->keeps_all_hours)
        return (!bars->stage.formulas || tr_tick_stage_run(&bars->stage, &rows, err)) &&
               add_rows(bars, &rows, err);
    bars->outside_hours += rows.count;
    if (!tr_schedule_covers(&bars->schedule, time_ns)) bars->uncovered += rows.count;
    return true;
}

bool tr_bars_push(tr_bars *bars, const tr_batch *rows, tr_error *err)
{
    if (!(rows = tr_tape_read(&bars->tape, rows, err)) ||
        !tr_open_bar_reserve(&bars->open, bars->symbols, err))
        return false;
    for (size_t done = 0; done < rows->count;) {
        size_t taken = 0;
        if (!step(bars, tr_batch_slice(rows, done, rows->count), &taken, err)) return false;
        done += taken;
    }
    return deliver(bars, err);
}

bool tr_bars_join(tr_bars *bars, const tr_batch *whole, const tr_bars *other, tr_error *err)
{
    bars->outside_hours += other->outside_hours;
    bars->uncovered += other->uncovered;
    bars->stage.filtered += other->stage.filtered;
    if (whole->count && !(end_bar_before(bars, whole, err) &&
                          (bars->fill.stale ? fill_and_pass_on : pass_on)(bars, whole, err)))
        return false;
    if (!other->is_open) return deliver(bars, err);
    int64_t start_ns = other->period.start_ns;
    tr_batch first = {.count = 1, .time_ns = &start_ns, .symbol = other->open.members};
    size_t taken;
    return (is_open_at(bars, start_ns) || start_bar(bars, &first, &taken, err)) &&
           tr_open_bar_reserve(&bars->open, bars->symbols, err) &&
           tr_open_bar_merge(&bars->open, &other->open, err) && deliver(bars, err);
}

void tr_bars_clear(tr_bars *bars)
{
    tr_open_bar_clear(&bars->open);
    bars->period = (tr_period){INT64_MIN, INT64_MIN};
    bars->is_open = false;
    bars->out.count = bars->outside_hours = bars->uncovered = bars->stage.filtered = 0;
}

bool tr_bars_close(tr_bars *bars, int64_t time_ns, tr_error *err)
{
    if (bars->is_open && bars->layout.ticks && bars->period.start_ns == time_ns)
        return take_open_bar(bars, err) && deliver(bars, err);
    if (!bars->is_open || bars->period.end_ns > time_ns) return true;
    return finish(bars, err) && deliver(bars, err);
}
