#include "engine/bars/tape.h"

#include "engine/base/marks.h"
#include "engine/base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <wchar.h>

struct tr_tape_symbol {
    bool is_known;
    int64_t day_start_ns; /* of the trading day that the total and the ids belong to */
    tr_value total;
    tr_value bid, ask;
    tr_value *ids; /* a ring, once it is full */
    size_t id_capacity;
    uint64_t id_count;
    double largest_id;
};

typedef struct tr_tape_symbol history;

void tr_tape_init(tr_tape *tape, const tr_layout *layout, const tr_symbols *symbols,
                  const tr_calendar *calendar)
{
    *tape = (tr_tape){symbols,
                      calendar,
                      .close = tr_layout_find(layout, "close"),
                      .raw_close = tr_layout_find(layout, "raw_close"),
                      .volume = tr_layout_find(layout, "volume"),
                      .quote = tr_layout_find(layout, TR_QUOTE_MARK),
                      .trade_id = tr_layout_find(layout, TR_TRADE_ID_MARK),
                      .day_volume = tr_layout_find(layout, TR_DAY_VOLUME_MARK)};
}

void tr_tape_free(tr_tape *tape)
{
    for (size_t symbol = 0; symbol < tape->capacity; symbol++)
        free(tape->by_symbol[symbol].ids);
    free(tape->by_symbol);
    tr_batch_free(&tape->rows);
}

static size_t ids_held(const history *own)
{
    return tr_min_size(own->id_count, TR_TAPE_IDS);
}

/* Ids mostly rise, and then need no search. wmemchr is the C library's fast search for words. */
static bool has_id(const history *own, tr_value id)
{
    if (!own->id_count || tr_value_double(id) > own->largest_id) return false;
    const wchar_t *words = (const wchar_t *)own->ids;
    const wchar_t *end = (const wchar_t *)(own->ids + ids_held(own));
    for (const wchar_t *at = words; (at = wmemchr(at, (wchar_t)id, (size_t)(end - at))); at++)
        if (own->ids[(size_t)(at - words) * sizeof *at / sizeof id] == id) return true;
    return false;
}

static bool add_id(history *own, tr_value id, tr_error *err)
{
    size_t place = own->id_count % TR_TAPE_IDS;
    if (!TR_GROW(own->ids, own->id_capacity, place + 1, err)) return false;
    own->ids[place] = id;
    if (!own->id_count++ || tr_value_double(id) > own->largest_id)
        own->largest_id = tr_value_double(id);
    return true;
}

/* Exact for decimals. */
static tr_value subtract(tr_value a, tr_value b)
{
    int scale = tr_value_scale(tr_value_scale(a) > tr_value_scale(b) ? a : b);
    int64_t left, right;
    if (tr_value_is_decimal(a & b) &&
        !__builtin_mul_overflow(tr_value_digits(a),
                                tr_integer_power_of_ten[scale - tr_value_scale(a)], &left) &&
        !__builtin_mul_overflow(tr_value_digits(b),
                                tr_integer_power_of_ten[scale - tr_value_scale(b)], &right) &&
        !__builtin_sub_overflow(left, right, &left))
        return tr_value_from_decimal(left, scale);
    return tr_value_from_double(tr_value_double(a) - tr_value_double(b));
}

/* A total that falls by more than half has started again. A smaller fall is a stale message. */
static tr_value size_from_total(tr_tape *tape, history *own, tr_value total)
{
    double now = tr_value_double(total), before = tr_value_double(own->total);
    tape->fallen_totals += now < before;
    if (now < before && 2 * now >= before) return TR_DECIMAL_TAG;
    tr_value size = now < before ? total : subtract(total, own->total);
    own->total = total;
    return size;
}

static bool is_one_sided(tr_value mark)
{
    return mark == TR_QUOTE_BID || mark == TR_QUOTE_ASK;
}

/* Undoes for a mid what adjusting did to one of its sides. That rounds a few times, so a short
 * decimal that is within the rounding is the price. */
static tr_value as_traded(tr_value mid, tr_value side, tr_value raw_side)
{
    if (side == raw_side) return mid;
    double raw = tr_value_double(mid) * tr_value_double(raw_side) / tr_value_double(side);
    int scale = TR_MAX_SCALE;
    while (scale && fabs(raw) * tr_power_of_ten[scale] >= TR_DECIMAL_LIMIT)
        scale--;
    double nearest = round(raw * tr_power_of_ten[scale]) / tr_power_of_ten[scale];
    return tr_value_from_double(fabs(nearest - raw) <= 1e-15 * fabs(raw) ? nearest : raw);
}

/* `raw_close` may be NULL. */
static void complete_quote(history *own, tr_value *mark, tr_value *close, tr_value *raw_close)
{
    *(*mark == TR_QUOTE_BID ? &own->bid : &own->ask) = *close;
    tr_value mid = tr_value_mid(own->bid, own->ask);
    *mark = mid == TR_UNDEFINED ? TR_QUOTE_ONLY : TR_QUOTE_MID;
    if (mid == TR_UNDEFINED) return;
    if (raw_close) *raw_close = as_traded(mid, *close, *raw_close);
    *close = mid;
}

static history *history_at(tr_tape *tape, uint32_t symbol, int64_t time_ns)
{
    if (!tr_period_holds(tape->today, time_ns)) {
        int64_t day = tr_calendar_day(tape->calendar, time_ns);
        tape->today = (tr_period){tr_calendar_day_start(tape->calendar, day),
                                  tr_calendar_day_start(tape->calendar, day + 1)};
    }
    history *own = &tape->by_symbol[symbol];
    if (own->is_known && own->day_start_ns >= tape->today.start_ns) return own;
    if (!own->is_known) own->bid = own->ask = TR_UNDEFINED;
    own->is_known = true;
    own->day_start_ns = tape->today.start_ns;
    own->total = TR_DECIMAL_TAG;
    own->id_count = 0;
    return own;
}

static bool has_work(const tr_tape *tape, const tr_batch *rows)
{
    const tr_value *marks = tr_field_if(rows, tape->quote);
    bool found = tr_tape_needs_all(tape);
    for (size_t row = 0; marks && !found && row < rows->count; row++)
        found = is_one_sided(marks[row]);
    return found;
}

const tr_batch *tr_tape_read(tr_tape *tape, const tr_batch *rows, tr_error *err)
{
    if (!rows->count || !has_work(tape, rows)) return rows;
    tr_batch *out = &tape->rows;
    out->count = 0;
    if (!TR_GROW(tape->by_symbol, tape->capacity, tr_symbols_count(tape->symbols), err) ||
        !tr_batch_append(out, rows, err))
        return NULL;
    tr_value *closes = tr_field_if(out, tape->close), *sizes = tr_field_if(out, tape->volume);
    tr_value *marks = tr_field_if(out, tape->quote), *raws = tr_field_if(out, tape->raw_close);
    const tr_value *ids = tr_field_if(out, tape->trade_id);
    const tr_value *totals = tr_field_if(out, tape->day_volume);
    for (size_t row = 0; row < out->count; row++) {
        history *own = history_at(tape, out->symbol[row], out->time_ns[row]);
        bool is_trade = !marks || marks[row] == TR_UNDEFINED;
        if (is_trade && ids && ids[row] != TR_UNDEFINED) {
            if (has_id(own, ids[row])) {
                closes[row] = TR_UNDEFINED;
                continue;
            }
            if (!add_id(own, ids[row], err)) return NULL;
        }
        if (is_trade && sizes && totals && totals[row] != TR_UNDEFINED)
            sizes[row] = size_from_total(tape, own, totals[row]);
        if (!is_trade && is_one_sided(marks[row]))
            complete_quote(own, &marks[row], &closes[row], raws ? &raws[row] : NULL);
    }
    tr_batch_drop_undefined(out, (size_t)tape->close);
    tape->repeats += rows->count - out->count;
    return out;
}

static bool has_state(const tr_tape *tape)
{
    return tape->quote >= 0 || tr_tape_needs_all(tape);
}

void tr_tape_save(const tr_tape *tape, tr_bytes *out)
{
    if (!has_state(tape)) return;
    for (uint32_t symbol = 0; symbol < tape->capacity; symbol++) {
        const history *own = &tape->by_symbol[symbol];
        if (!own->is_known) continue;
        tr_bytes_add_u64(out, true);
        tr_symbol_save(tape->symbols, symbol, out);
        const uint64_t words[] = {(uint64_t)own->day_start_ns, own->total, own->bid, own->ask,
                                  ids_held(own)};
        tr_bytes_add(out, words, sizeof words);
        for (uint64_t i = own->id_count - ids_held(own); i < own->id_count; i++)
            tr_bytes_add_u64(out, own->ids[i % TR_TAPE_IDS]);
    }
    tr_bytes_add_u64(out, false);
}

bool tr_tape_restore(tr_tape *tape, tr_symbols *symbols, tr_cursor *in, tr_error *err)
{
    while (has_state(tape) && tr_cursor_u64(in)) {
        uint32_t symbol;
        if (!tr_symbol_restore(symbols, &symbol, in, err) ||
            !TR_GROW(tape->by_symbol, tape->capacity, (size_t)symbol + 1, err))
            return false;
        history *own = &tape->by_symbol[symbol];
        own->is_known = true;
        own->day_start_ns = (int64_t)tr_cursor_u64(in);
        own->total = tr_value_restore(in);
        own->bid = tr_value_restore(in);
        own->ask = tr_value_restore(in);
        for (uint64_t left = tr_cursor_u64(in); left && !in->failed; left--)
            if (!add_id(own, tr_value_restore(in), err)) return false;
    }
    return tr_cursor_ok(in, err);
}

bool tr_tape_report(const tr_tape *tape, tr_notes *notes, tr_error *err)
{
    return tr_notes_add(notes, "repeated_trades", tape->repeats, err,
                        "trades left out for repeating an id: %" PRIu64, tape->repeats) &&
           tr_notes_add(notes, "fallen_totals", tape->fallen_totals, err,
                        "rows where day_volume fell within a trading day: %" PRIu64
                        "; if it starts again at another time, give --tz and --day-start",
                        tape->fallen_totals);
}
