#include "feeds/input/jumps.h"

#include "engine/base/memory.h"

#define LEAST_JUMP 1.5
#define JUMP_TOLERANCE 0.06

/* The common ratio of a split that would explain this change, or 0. */
static int split_ratio(double before, double after)
{
    static const int ratios[] = {2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50};
    double change = before > after ? before / after : after / before;
    for (size_t i = 0; change > LEAST_JUMP && i < TR_COUNT(ratios); i++)
        if (fabs(change / ratios[i] - 1) <= JUMP_TOLERANCE) return ratios[i];
    return 0;
}

static void check_jump(tr_jumps *jumps, const tr_reading *reading, tr_resumption gap)
{
    double before = tr_value_double(gap.before.close), after = tr_value_double(gap.after.close);
    int ratio = split_ratio(before, after);
    if (!ratio) return;
    tr_excerpt date = tr_show_time(reading->ticks.calendar, true, gap.after.time_ns);
    tr_count(&jumps->found, 1, "%s on %s, from %.8g to %.8g, as if %d for %d",
             tr_show_text(tr_symbols_name(reading->ticks.symbols, gap.symbol)).text, date.text,
             before, after, before > after ? ratio : 1, before > after ? 1 : ratio);
}

/* Without dividing, since every daily bar comes this way. */
static inline bool is_steady(tr_value before, tr_value after)
{
    double first = (double)tr_value_digits(before) * tr_power_of_ten[tr_value_scale(after)];
    double second = (double)tr_value_digits(after) * tr_power_of_ten[tr_value_scale(before)];
    return tr_value_is_decimal(before & after) && first < LEAST_JUMP * second &&
           second < LEAST_JUMP * first;
}

/* Splits happen while the market is shut. */
static inline bool may_hide_a_split(tr_resumption gap)
{
    return tr_is_break(gap.before.time_ns, gap.after.time_ns) && gap.before.close &&
           !is_steady(gap.before.close, gap.after.close);
}

bool tr_jumps_watch(tr_jumps *jumps, const tr_reading *reading, const tr_layout *layout,
                    const tr_batch *rows, tr_error *err)
{
    int close = tr_layout_find(layout, "close");
    if (close < 0) return true;
    if (!TR_GROW(jumps->last, jumps->capacity, tr_symbols_count(reading->ticks.symbols), err))
        return false;
    const tr_batch view = *rows;
    const tr_value *closes = tr_batch_field(rows, (size_t)close);
    tr_last_tick *last = jumps->last;
    for (size_t row = 0; row < view.count; row++) {
        uint32_t symbol = view.symbol[row];
        tr_last_tick now = {view.time_ns[row], closes[row]};
        tr_resumption gap = {symbol, last[symbol], now};
        if (may_hide_a_split(gap)) check_jump(jumps, reading, gap);
        last[symbol] = now;
    }
    return true;
}

bool tr_jumps_merge(tr_jumps *jumps, const tr_reading *reading, const tr_partial_bars *partial,
                    tr_error *err)
{
    if (!TR_GROW(jumps->last, jumps->capacity, partial->symbol_count, err)) return false;
    for (size_t i = 0; i < partial->resumption_count; i++) {
        tr_resumption gap = partial->resumptions[i];
        if (!gap.before.close) gap.before = jumps->last[gap.symbol];
        if (may_hide_a_split(gap)) check_jump(jumps, reading, gap);
    }
    for (size_t symbol = 0; symbol < partial->symbol_count; symbol++)
        if (partial->last[symbol].close) jumps->last[symbol] = partial->last[symbol];
    return true;
}
