#include "engine/bars/partial_bars.h"

#include "engine/bars/state.h"
#include "engine/base/memory.h"

#include <stdlib.h>

/* Each digest has room for all symbols, and there are dozens of digests. */
enum { MOST_SYMBOLS = 1 << 14 };

static bool keep_bars(void *digest, const tr_rows *bars, tr_error *err)
{
    return tr_rows_append(&((tr_digest *)digest)->whole, bars, err);
}

static bool start_bars(tr_digest *digest, tr_bars **bars, const tr_bar_rule *rule,
                       const tr_layout *layout, tr_error *err)
{
    if (*bars)
        tr_bars_forget(*bars);
    else
        *bars = tr_bars_by_rule(rule, layout, keep_bars, digest, err);
    return *bars != NULL;
}

bool tr_digest_start(tr_digest *digest, const tr_bar_rule *rule, const tr_layout *layout,
                     tr_error *err)
{
    if (!start_bars(digest, &digest->head, rule, layout, err) ||
        !start_bars(digest, &digest->tail, rule, layout, err))
        return false;
    digest->tick_count = digest->whole.count = digest->resumption_count = 0;
    digest->last_ns = INT64_MIN;
    digest->whole.field_count = digest->tail->layout.field_count;
    if (digest->last) memset(digest->last, 0, digest->last_capacity * sizeof *digest->last);
    return true;
}

static bool add_resumption(tr_digest *digest, tr_resumption found, tr_error *err)
{
    if (!TR_GROW(digest->resumptions, digest->resumption_capacity, digest->resumption_count + 1,
                 err))
        return false;
    digest->resumptions[digest->resumption_count++] = found;
    return true;
}

/* Checks the order of the ticks on the way. */
static bool find_breaks(tr_digest *digest, tr_rows ticks, tr_error *err)
{
    const tr_value *close = ticks.values + digest->head->input_close;
    tr_last_tick *by_symbol = digest->last;
    int64_t latest_ns = digest->last_ns;
    for (size_t row = 0; row < ticks.count; row++, close += ticks.field_count) {
        tr_last_tick now = {ticks.time_ns[row], *close}, *last = &by_symbol[ticks.symbol[row]];
        if (now.time_ns < latest_ns) return tr_fail(err, "the rows are out of time order");
        if ((!last->close || tr_is_break(last->time_ns, now.time_ns)) &&
            !add_resumption(digest, (tr_resumption){ticks.symbol[row], *last, now}, err))
            return false;
        *last = now;
        latest_ns = now.time_ns;
    }
    digest->last_ns = latest_ns;
    return true;
}

bool tr_digest_add(tr_digest *digest, const tr_rows *ticks, tr_error *err)
{
    if (ticks->count == 0) return true;
    if (digest->tick_count == 0) {
        digest->first_ns = ticks->time_ns[0];
        digest->head_end_ns = tr_schedule_bar(&digest->head->schedule, digest->first_ns).end_ns;
    }
    digest->tick_count += ticks->count;
    digest->symbol_count = tr_symbols_count(digest->head->symbols);
    if (digest->symbol_count > MOST_SYMBOLS) return tr_fail(err, "there are too many symbols");
    if (!TR_GROW(digest->last, digest->last_capacity, digest->symbol_count, err) ||
        !find_breaks(digest, *ticks, err))
        return false;
    size_t split = digest->last_ns < digest->head_end_ns ? ticks->count : 0;
    while (split < ticks->count && ticks->time_ns[split] < digest->head_end_ns)
        split++;
    tr_rows head = tr_rows_slice(ticks, 0, split), rest = tr_rows_slice(ticks, split, ticks->count);
    return tr_bars_push(digest->head, &head, err) && tr_bars_push(digest->tail, &rest, err);
}

void tr_digest_free(tr_digest *digest)
{
    tr_bars_free(digest->head);
    tr_bars_free(digest->tail);
    tr_rows_free(&digest->whole);
    free(digest->resumptions);
    free(digest->last);
}
