#include "engine/bars/candles.h"

#include "engine/bars/quotes.h"
#include "engine/base/memory.h"

#include <stdlib.h>

/* The first fields of every bar that it makes. */
enum { OPEN, HIGH, LOW, CLOSE, PRICES };

/* Thousands of symbols' bars outgrow the first cache, so each is fetched this early. */
enum { TICKS_AHEAD = 8, PARTS_AHEAD = 16 };

enum { BARS_PER_TASK = 1024 };

typedef struct tr_candle {
    tr_timed_value open, close;
    tr_value high, low;
    double high_number, low_number;
    tr_total volume;
    tr_total turnover;
    tr_tick_kind kind; /* of the rows that it is made of, if the input has a mark */
} candle;

tr_ohlcv tr_ohlcv_of(const tr_layout *layout)
{
    return (tr_ohlcv){tr_layout_find(layout, "open"),   tr_layout_find(layout, "high"),
                      tr_layout_find(layout, "low"),    tr_layout_find(layout, "close"),
                      tr_layout_find(layout, "volume"), tr_layout_find(layout, "vwap")};
}

bool tr_candles_init(tr_candles *candles, const tr_layout *input, bool with_vwap, tr_layout *output,
                     tr_error *err)
{
    static const char *const names[] = {"open", "high", "low", "close", "volume", "vwap"};
    candles->in = tr_ohlcv_of(input);
    candles->first_other = candles->in.volume < 0 ? PRICES : PRICES + 1 + with_vwap;
    memset(output, 0, sizeof *output);
    for (size_t i = 0; i < candles->first_other; i++)
        if (!tr_layout_add(output, names[i], err)) return false;
    candles->out = tr_ohlcv_of(output);
    candles->plain =
        candles->in.open < 0 && candles->in.high < 0 && candles->in.low < 0 && candles->in.vwap < 0;
    candles->mark = tr_layout_find(input, TR_QUOTE_MARK);
    candles->chosen.field_count = input->field_count;
    if (!(candles->others = tr_allocate(input->field_count * sizeof *candles->others, err)))
        return false;
    for (int i = 0; i < (int)input->field_count; i++) {
        if (tr_layout_find(output, input->names[i]) >= 0 || (i == candles->in.vwap && !with_vwap) ||
            (i != candles->mark && tr_is_mark(input->names[i])))
            continue;
        if (!tr_layout_add(output, input->names[i], err)) return false;
        candles->others[candles->other_count++] =
            (tr_reducer){tr_reduction_of(input, (size_t)i), .source = (size_t)i};
    }
    return true;
}

void tr_candles_free(tr_candles *candles)
{
    for (size_t i = 0; i < candles->count; i++) {
        tr_total_free(&candles->items[i].volume);
        tr_total_free(&candles->items[i].turnover);
    }
    for (size_t i = 0; i < candles->other_count; i++)
        tr_reducer_free(&candles->others[i]);
    tr_batch_free(&candles->chosen);
    free(candles->items);
    free(candles->others);
}

static inline void clear_candle(candle *bar)
{
    bar->kind = TR_UNPRICED_QUOTE;
    bar->open.time_ns = INT64_MAX;
    bar->close.time_ns = INT64_MIN;
    bar->high_number = -INFINITY;
    bar->low_number = INFINITY;
    tr_total_clear(&bar->volume);
    tr_total_clear(&bar->turnover);
}

void tr_candles_clear(tr_candles *candles, size_t symbol)
{
    clear_candle(&candles->items[symbol]);
    for (size_t i = 0; i < candles->other_count; i++)
        tr_reducer_clear(&candles->others[i], symbol);
}

bool tr_candles_reserve(tr_candles *candles, size_t count, tr_error *err)
{
    if (count <= candles->count) return true;
    for (size_t i = 0; i < candles->other_count; i++)
        if (!tr_reducer_reserve(&candles->others[i], count, err)) return false;
    if (!TR_GROW(candles->items, candles->capacity, count, err)) return false;
    while (candles->count < count)
        clear_candle(&candles->items[candles->count++]);
    return true;
}

/* Without a branch, since new highs and first ticks cannot be predicted. */
static inline uint64_t pick(bool first, uint64_t a, uint64_t b)
{
    return b ^ ((a ^ b) & -(uint64_t)first);
}

/* Of rows with equal times the first opens and the last closes, as after a stable sort. */
static inline void add_ends(candle *bar, tr_timed_value open, tr_timed_value close)
{
    bar->open.value = pick(open.time_ns < bar->open.time_ns, open.value, bar->open.value);
    bar->open.time_ns = open.time_ns < bar->open.time_ns ? open.time_ns : bar->open.time_ns;
    if (close.time_ns >= bar->close.time_ns) bar->close = close;
}

static inline void add_extremes(candle *bar, tr_value high, double high_number, tr_value low,
                                double low_number)
{
    bar->high = pick(high_number > bar->high_number, high, bar->high);
    bar->high_number = bar->high_number > high_number ? bar->high_number : high_number;
    bar->low = pick(low_number < bar->low_number, low, bar->low);
    bar->low_number = bar->low_number < low_number ? bar->low_number : low_number;
}

static inline tr_value value_or(const tr_value *field, size_t row, tr_value fallback)
{
    return !field || field[row] == TR_UNDEFINED ? fallback : field[row];
}

static inline void prefetch(const candle *bar)
{
    __builtin_prefetch(&bar->close);
    __builtin_prefetch(&bar->volume.used);
}

static bool add_ticks(tr_candles *candles, tr_batch rows, tr_ohlcv_arrays in, tr_error *err)
{
    const bool with_vwap = candles->out.vwap >= 0;
    candle *items = candles->items;
    for (size_t i = 0; i < rows.count; i++) {
        if (i + TICKS_AHEAD < rows.count) prefetch(&items[rows.symbol[i + TICKS_AHEAD]]);
        candle *bar = &items[rows.symbol[i]];
        tr_value price = in.close[i];
        double number = tr_value_double(price);
        tr_timed_value tick = {rows.time_ns[i], price};
        add_ends(bar, tick, tick);
        add_extremes(bar, price, number, price, number);
        tr_value size = value_or(in.volume, i, TR_UNDEFINED);
        if (size == TR_UNDEFINED) continue;
        if (!tr_total_add(&bar->volume, TR_VALUE_ONE, size, err) ||
            (with_vwap && !tr_total_add(&bar->turnover, price, size, err)))
            return false;
    }
    return true;
}

/* A finer bar trades at its vwap, or else at (high + low + close) / 3. To stay exact the turnover
 * is kept threefold. */
static bool add_bar(tr_candles *candles, candle *bar, int64_t time_ns, tr_ohlcv_arrays in,
                    size_t row, tr_error *err)
{
    tr_value close = in.close[row];
    tr_value open = value_or(in.open, row, close);
    bool rose = tr_value_double(close) > tr_value_double(open);
    tr_value high = value_or(in.high, row, rose ? close : open);
    tr_value low = value_or(in.low, row, rose ? open : close);
    add_ends(bar, (tr_timed_value){time_ns, open}, (tr_timed_value){time_ns, close});
    add_extremes(bar, high, tr_value_double(high), low, tr_value_double(low));

    tr_value size = value_or(in.volume, row, TR_UNDEFINED);
    if (size == TR_UNDEFINED) return true;
    if (!tr_total_add(&bar->volume, TR_VALUE_ONE, size, err)) return false;
    const tr_value typical[] = {high, low, close};
    for (size_t i = 0; candles->out.vwap >= 0 && i < TR_COUNT(typical); i++)
        if (!tr_total_add(&bar->turnover, value_or(in.vwap, row, typical[i]), size, err))
            return false;
    return true;
}

/* Whether a row of this kind counts. A first trade discards all that quotes made but their own
 * fields. */
static bool admit(tr_candles *candles, uint32_t symbol, tr_tick_kind kind)
{
    candle *bar = &candles->items[symbol];
    if (kind >= bar->kind) return kind == bar->kind;
    clear_candle(bar);
    bar->kind = kind;
    for (size_t i = 0; i < candles->other_count; i++)
        if (candles->others[i].kind != TR_REDUCE_QUOTED)
            tr_reducer_clear(&candles->others[i], symbol);
    return true;
}

static bool choose_rows(tr_candles *candles, const tr_batch *rows, tr_error *err)
{
    const tr_value *marks = tr_field_if(rows, candles->mark);
    tr_batch *chosen = &candles->chosen;
    if (!tr_batch_reserve(chosen, rows->count, err)) return false;
    for (size_t i = 0; i < rows->count; i++)
        admit(candles, rows->symbol[i], tr_tick_kind_of(marks[i]));
    chosen->count = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (tr_tick_kind_of(marks[i]) == candles->items[rows->symbol[i]].kind)
            tr_batch_copy_row(chosen, chosen->count++, rows, i);
    return true;
}

bool tr_candles_add(tr_candles *candles, const tr_batch *given, tr_error *err)
{
    if (!given->arrays) return true;
    if (candles->mark >= 0 && !choose_rows(candles, given, err)) return false;
    const tr_batch *rows = candles->mark < 0 ? given : &candles->chosen;
    for (size_t i = 0; i < candles->other_count; i++) {
        tr_reducer *other = &candles->others[i];
        if (!tr_reducer_add(other, other->kind == TR_REDUCE_QUOTED ? given : rows, err))
            return false;
    }
    const tr_ohlcv_arrays in = tr_ohlcv_arrays_of(candles->in, rows);
    if (candles->plain) return add_ticks(candles, *rows, in, err);
    for (size_t i = 0; i < rows->count; i++)
        if (!add_bar(candles, &candles->items[rows->symbol[i]], rows->time_ns[i], in, i, err))
            return false;
    return true;
}

static bool merge_candle(candle *bar, const candle *part, tr_error *err)
{
    add_ends(bar, part->open, part->close);
    add_extremes(bar, part->high, part->high_number, part->low, part->low_number);
    return tr_total_merge(&bar->volume, &part->volume, err) &&
           tr_total_merge(&bar->turnover, &part->turnover, err);
}

bool tr_candles_merge(tr_candles *candles, const tr_candles *parts, const uint32_t *symbols,
                      size_t count, tr_error *err)
{
    for (size_t i = 0; i < count; i++) {
        /* Parts come from another core's cache, which is further still. */
        if (i + PARTS_AHEAD < count) prefetch(&parts->items[symbols[i + PARTS_AHEAD]]);
        if (i + TICKS_AHEAD < count) prefetch(&candles->items[symbols[i + TICKS_AHEAD]]);
        const candle *part = &parts->items[symbols[i]];
        bool counts = candles->mark < 0 || admit(candles, symbols[i], part->kind);
        if (counts && !merge_candle(&candles->items[symbols[i]], part, err)) return false;
        for (size_t other = 0; other < candles->other_count; other++)
            if ((counts || candles->others[other].kind == TR_REDUCE_QUOTED) &&
                !tr_reducer_merge(&candles->others[other], &parts->others[other], symbols[i], err))
                return false;
    }
    return true;
}

static tr_value vwap_of(const tr_candles *candles, const candle *bar, tr_value volume)
{
    if (volume == TR_UNDEFINED || volume == TR_DECIMAL_TAG) return TR_UNDEFINED;
    /* Rounded products of long prices could miss the one price by a bit. */
    if (bar->high == bar->low && bar->high == bar->close.value && candles->in.vwap < 0)
        return bar->high;
    return tr_total_ratio(&bar->turnover, &bar->volume, candles->plain ? 1 : 3);
}

typedef struct {
    tr_candles *candles;
    const uint32_t *symbols;
    int64_t start_ns;
    tr_batch added;
} taking;

static bool take_some(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    const taking *work = context;
    tr_candles *candles = work->candles;
    const size_t first = task * BARS_PER_TASK;
    const size_t count = tr_min_size(BARS_PER_TASK, work->added.count - first);
    const uint32_t *symbols = work->symbols + first;
    const tr_batch added = tr_batch_slice(&work->added, first, first + count);
    for (size_t other = 0; other < candles->other_count; other++) {
        tr_value *values = tr_batch_field(&added, candles->first_other + other);
        for (size_t i = 0; i < count; i++) {
            values[i] = tr_reducer_value(&candles->others[other], symbols[i]);
            tr_reducer_clear(&candles->others[other], symbols[i]);
        }
    }
    tr_value *open = tr_batch_field(&added, OPEN), *high = tr_batch_field(&added, HIGH),
             *low = tr_batch_field(&added, LOW), *close = tr_batch_field(&added, CLOSE),
             *volume = tr_field_if(&added, candles->out.volume),
             *vwap = tr_field_if(&added, candles->out.vwap);
    for (size_t i = 0; i < count; i++) {
        if (i + PARTS_AHEAD < count) prefetch(&candles->items[symbols[i + PARTS_AHEAD]]);
        candle *bar = &candles->items[symbols[i]];
        added.time_ns[i] = work->start_ns;
        added.symbol[i] = symbols[i];
        open[i] = bar->open.value;
        high[i] = bar->high;
        low[i] = bar->low;
        close[i] = bar->close.value;
        if (volume) volume[i] = tr_total_value(&bar->volume);
        if (volume && vwap) vwap[i] = vwap_of(candles, bar, volume[i]);
        clear_candle(bar);
    }
    return true;
}

bool tr_candles_take(tr_candles *candles, const uint32_t *symbols, size_t count, int64_t start_ns,
                     tr_batch *out, tr_error *err)
{
    if (!tr_batch_reserve(out, out->count + count, err)) return false;
    taking work = {candles, symbols, start_ns, tr_batch_slice(out, out->count, out->count + count)};
    out->count += count;
    return tr_workers_run(candles->workers, tr_divide_up(count, BARS_PER_TASK), take_some, &work,
                          err);
}

/* The first word is 0 for a candle with no row, and otherwise 1 more than its kind. */
void tr_candles_save(const tr_candles *candles, uint32_t symbol, tr_bytes *out)
{
    const candle *bar = &candles->items[symbol];
    bool begun = bar->open.time_ns != INT64_MAX;
    tr_bytes_add_u64(out, !begun ? 0 : candles->mark < 0 ? 1 : 1 + bar->kind);
    if (!begun) return;
    tr_bytes_add(out, &bar->open, sizeof bar->open);
    tr_bytes_add(out, &bar->close, sizeof bar->close);
    tr_bytes_add_u64(out, bar->high);
    tr_bytes_add_u64(out, bar->low);
    tr_total_save(&bar->volume, out);
    tr_total_save(&bar->turnover, out);
    for (size_t i = 0; i < candles->other_count; i++)
        tr_reducer_save(&candles->others[i], symbol, out);
}

static tr_timed_value restore_timed(tr_cursor *in)
{
    int64_t time_ns = (int64_t)tr_cursor_u64(in);
    return (tr_timed_value){time_ns, tr_value_restore(in)};
}

bool tr_candles_restore(tr_candles *candles, uint32_t symbol, tr_cursor *in, tr_error *err)
{
    candle *bar = &candles->items[symbol];
    uint64_t begun = tr_cursor_u64(in);
    in->failed |= begun > 1 + TR_UNPRICED_QUOTE;
    if (!begun || in->failed) return tr_cursor_ok(in, err);
    bar->kind = (tr_tick_kind)(begun - 1);
    bar->open = restore_timed(in);
    bar->close = restore_timed(in);
    bar->high = tr_value_restore(in);
    bar->low = tr_value_restore(in);
    in->failed |= bar->close.value == TR_UNDEFINED;
    bar->high_number = tr_value_double(bar->high);
    bar->low_number = tr_value_double(bar->low);
    if (!tr_total_restore(&bar->volume, in, err) || !tr_total_restore(&bar->turnover, in, err))
        return false;
    for (size_t i = 0; i < candles->other_count; i++)
        if (!tr_reducer_restore(&candles->others[i], symbol, in, err)) return false;
    return tr_cursor_ok(in, err);
}
