/* The setting `fill`: a symbol with no row in a bar repeats its last close. */
#include "engine/bars/state.h"
#include "engine/base/memory.h"

#include <stdlib.h>

/* One stray time, such as 1970, would otherwise fill the disk. */
enum { MAX_BARS_IN_GAP = 200000000 };

bool tr_fill_read(tr_fill *fill, const tr_bars_settings *settings, const tr_layout *layout,
                  tr_error *err)
{
    if (!settings->fills)
        return !settings->stale || settings->stale == UINT64_MAX ||
               tr_fail_usage(err, "--stale needs --fill previous");
    if (layout->ticks) return tr_fail_usage(err, "--fill of ticks needs --bar, such as --bar 1m");
    fill->stale = settings->stale;
    fill->fields = tr_ohlcv_of(layout);
    return true;
}

bool tr_fill_reserve(tr_fill *fill, size_t symbol_count, size_t field_count, tr_error *err)
{
    return !fill->stale ||
           (TR_GROW(fill->last, fill->last_capacity, symbol_count * field_count, err) &&
            TR_GROW(fill->left, fill->left_capacity, symbol_count, err) &&
            TR_GROW(fill->carried, fill->carried_capacity, symbol_count, err));
}

void tr_fill_free(tr_fill *fill)
{
    free(fill->last);
    free(fill->left);
    free(fill->carried);
}

void tr_fill_join(tr_bars *bars)
{
    for (size_t i = 0; i < bars->fill.carried_count; i++) {
        uint32_t symbol = bars->fill.carried[i];
        bars->members[bars->member_count] = symbol;
        bars->member_count += !bars->present[symbol];
    }
    bars->fill.carried_count = 0;
}

static void set_field(tr_value *row, int field, tr_value value)
{
    if (field >= 0) row[field] = value;
}

void tr_fill_row(tr_bars *bars, uint32_t symbol, tr_value *row)
{
    tr_fill *fill = &bars->fill;
    size_t field_count = bars->layout.field_count;
    tr_value *last = fill->last + symbol * field_count;
    if (bars->present[symbol]) {
        memcpy(last, row, field_count * sizeof *row);
        fill->left[symbol] = fill->stale;
    } else {
        memcpy(row, last, field_count * sizeof *row);
        set_field(row, fill->fields.open, last[fill->fields.close]);
        set_field(row, fill->fields.high, last[fill->fields.close]);
        set_field(row, fill->fields.low, last[fill->fields.close]);
        set_field(row, fill->fields.volume, tr_value_from_decimal(0, 0));
        set_field(row, fill->fields.vwap, TR_UNDEFINED);
        fill->left[symbol]--;
        fill->invented++;
    }
    if (fill->left[symbol]) fill->carried[fill->carried_count++] = symbol;
}

static bool check_gap(const tr_bars *bars, tr_period gap, tr_error *err)
{
    double times = tr_schedule_count(&bars->schedule, gap);
    double count = 0;
    for (size_t i = 0; i < bars->fill.carried_count; i++)
        count += fmin(times, (double)bars->fill.left[bars->fill.carried[i]]);
    if (count <= MAX_BARS_IN_GAP) return true;
    return tr_fail(err,
                   "--fill would invent about %.0f bars between %s and %s, and the limit for one "
                   "gap is %d: check those times, or add --stale or --hours",
                   count, tr_bars_show(bars, gap.start_ns).text,
                   tr_bars_show(bars, gap.end_ns).text, MAX_BARS_IN_GAP);
}

bool tr_fill_gap(tr_bars *bars, int64_t next_ns, tr_error *err)
{
    /* Without `bar` there is no grid, only the times that some symbol has. */
    if (!bars->candles || !bars->fill.carried_count || bars->bar.end_ns >= next_ns) return true;
    if (!check_gap(bars, (tr_period){bars->bar.end_ns, next_ns}, err)) return false;
    while (bars->fill.carried_count) {
        tr_period empty = tr_schedule_next(&bars->schedule, bars->bar.end_ns);
        if (empty.start_ns >= next_ns) break;
        bars->bar = empty;
        if (!tr_bars_finish(bars, err)) return false;
    }
    return true;
}
