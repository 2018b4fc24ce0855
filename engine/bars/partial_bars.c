#include "engine/bars/partial_bars.h"

#include "engine/base/memory.h"

#include <stdlib.h>

/* Each set has room for all symbols, and there are dozens of sets. */
enum { MOST_SYMBOLS = 1 << 14 };

static bool keep_bars(void *partial, const tr_batch *bars, tr_error *err)
{
    return tr_batch_append(&((tr_partial_bars *)partial)->whole, bars, err);
}

static bool start_bars(tr_partial_bars *partial, tr_bars **bars, const tr_bar_rule *rule,
                       const tr_layout *layout, tr_error *err)
{
    if (*bars)
        tr_bars_clear(*bars);
    else
        *bars = tr_bars_by_rule(rule, layout, keep_bars, partial, err);
    return *bars != NULL;
}

bool tr_partial_bars_start(tr_partial_bars *partial, const tr_bar_rule *rule,
                           const tr_layout *layout, tr_error *err)
{
    if (!start_bars(partial, &partial->head, rule, layout, err) ||
        !start_bars(partial, &partial->tail, rule, layout, err))
        return false;
    partial->tick_count = partial->whole.count = partial->resumption_count = 0;
    partial->last_ns = INT64_MIN;
    partial->symbols = rule->symbols;
    partial->close_field = tr_layout_find(layout, "close");
    if (partial->last) memset(partial->last, 0, partial->last_capacity * sizeof *partial->last);
    return true;
}

static bool add_resumption(tr_partial_bars *partial, tr_resumption found, tr_error *err)
{
    if (!TR_GROW(partial->resumptions, partial->resumption_capacity, partial->resumption_count + 1,
                 err))
        return false;
    partial->resumptions[partial->resumption_count++] = found;
    return true;
}

/* Checks the order of the ticks on the way. */
static bool find_breaks(tr_partial_bars *partial, tr_batch ticks, tr_error *err)
{
    const tr_value *close = tr_batch_field(&ticks, (size_t)partial->close_field);
    tr_last_tick *by_symbol = partial->last;
    int64_t latest_ns = partial->last_ns;
    for (size_t row = 0; row < ticks.count; row++) {
        tr_last_tick now = {ticks.time_ns[row], close[row]}, *last = &by_symbol[ticks.symbol[row]];
        if (now.time_ns < latest_ns) return tr_fail(err, "the rows are out of time order");
        if ((!last->close || tr_is_break(last->time_ns, now.time_ns)) &&
            !add_resumption(partial, (tr_resumption){ticks.symbol[row], *last, now}, err))
            return false;
        *last = now;
        latest_ns = now.time_ns;
    }
    partial->last_ns = latest_ns;
    return true;
}

bool tr_partial_bars_add(tr_partial_bars *partial, const tr_batch *ticks, tr_error *err)
{
    if (ticks->count == 0) return true;
    if (partial->tick_count == 0) {
        partial->first_ns = ticks->time_ns[0];
        partial->head_end_ns = tr_bars_bounds(partial->head, partial->first_ns).end_ns;
    }
    partial->tick_count += ticks->count;
    partial->symbol_count = tr_symbols_count(partial->symbols);
    if (partial->symbol_count > MOST_SYMBOLS) return tr_fail(err, "there are too many symbols");
    if (!TR_GROW(partial->last, partial->last_capacity, partial->symbol_count, err) ||
        !find_breaks(partial, *ticks, err))
        return false;
    size_t split = partial->last_ns < partial->head_end_ns ? ticks->count : 0;
    while (split < ticks->count && ticks->time_ns[split] < partial->head_end_ns)
        split++;
    tr_batch head = tr_batch_slice(ticks, 0, split),
             rest = tr_batch_slice(ticks, split, ticks->count);
    return tr_bars_push(partial->head, &head, err) && tr_bars_push(partial->tail, &rest, err);
}

bool tr_bars_merge(tr_bars *bars, const tr_partial_bars *partial, tr_error *err)
{
    return tr_bars_join(bars, &(tr_batch){0}, partial->head, err) &&
           tr_bars_join(bars, &partial->whole, partial->tail, err);
}

void tr_partial_bars_free(tr_partial_bars *partial)
{
    tr_bars_free(partial->head);
    tr_bars_free(partial->tail);
    tr_batch_free(&partial->whole);
    free(partial->resumptions);
    free(partial->last);
}
