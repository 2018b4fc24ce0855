/* The saved form of tr_bars. Symbols go by name, since their numbers differ from run to run. */
#include "engine/bars/state.h"

static void save_symbol(const tr_bars *bars, uint32_t symbol, tr_bytes *out)
{
    const char *name = tr_symbols_name(bars->symbols, symbol);
    tr_bytes_add_sized(out, name, strlen(name));
}

static void save_row(const tr_batch *rows, size_t row, tr_bytes *out)
{
    tr_bytes_add_u64(out, (uint64_t)rows->time_ns[row]);
    for (size_t field = 0; field < rows->field_count; field++)
        tr_bytes_add_u64(out, tr_batch_field(rows, field)[row]);
}

/* What a state must have in common with the bars that go on from it. */
typedef struct {
    int64_t unit, length, input_ticks, input_fields, fields;
} shape;

static shape shape_of(const tr_bars *bars)
{
    return (shape){bars->schedule.unit, bars->schedule.length, bars->input_ticks,
                   (int64_t)bars->latest.field_count, (int64_t)bars->layout.field_count};
}

void tr_bars_save(const tr_bars *bars, tr_bytes *out)
{
    size_t field_count = bars->layout.field_count;
    shape own = shape_of(bars);
    tr_bytes_add(out, &own, sizeof own);
    tr_bytes_add(out, &bars->bar, sizeof bars->bar);
    tr_bytes_add_u64(out, bars->open);

    tr_bytes_add_u64(out, bars->layout.ticks ? bars->out.count : bars->member_count);
    for (size_t i = 0; bars->layout.ticks && i < bars->out.count; i++) {
        save_symbol(bars, bars->out.symbol[i], out);
        save_row(&bars->out, i, out);
    }
    for (size_t i = 0; i < bars->member_count; i++) {
        save_symbol(bars, bars->members[i], out);
        if (!bars->input_ticks) save_row(&bars->latest, bars->members[i], out);
        if (bars->candles) tr_candles_save(bars->candles, bars->members[i], out);
    }

    tr_bytes_add_u64(out, bars->fill.carried_count);
    for (size_t i = 0; i < bars->fill.carried_count; i++) {
        uint32_t symbol = bars->fill.carried[i];
        save_symbol(bars, symbol, out);
        tr_bytes_add_u64(out, bars->fill.left[symbol]);
        tr_bytes_add(out, bars->fill.last + symbol * field_count, field_count * sizeof(tr_value));
    }
}

typedef struct {
    tr_bars *bars;
    tr_symbols *symbols;
    tr_cursor *in;
    tr_error *err;
} restorer;

static bool require(const restorer *from, bool condition)
{
    from->in->failed |= !condition;
    return tr_cursor_ok(from->in, from->err) && condition;
}

static bool restore_symbol(const restorer *from, uint32_t *symbol)
{
    size_t length;
    const char *name = tr_cursor_sized(from->in, &length);
    return require(from, name) &&
           tr_symbols_intern(from->symbols, name, length, symbol, from->err) &&
           tr_bars_reserve(from->bars, from->err);
}

static bool restore_row(const restorer *from, tr_batch *rows, size_t row, int close)
{
    tr_value values[TR_MAX_FIELDS];
    rows->time_ns[row] = (int64_t)tr_cursor_u64(from->in);
    tr_cursor_values(from->in, values, rows->field_count);
    tr_batch_set_row(rows, row, values);
    return require(from, tr_period_holds(from->bars->bar, rows->time_ns[row]) &&
                             values[close] != TR_UNDEFINED);
}

static bool restore_tick(const restorer *from)
{
    tr_batch *waiting = &from->bars->out;
    return tr_batch_reserve(waiting, waiting->count + 1, from->err) &&
           restore_symbol(from, &waiting->symbol[waiting->count]) &&
           restore_row(from, waiting, waiting->count++, from->bars->input_close);
}

static bool restore_member(const restorer *from)
{
    tr_bars *bars = from->bars;
    uint32_t symbol;
    if (!restore_symbol(from, &symbol) || !require(from, !bars->present[symbol])) return false;
    bars->present[symbol] = true;
    bars->members[bars->member_count++] = symbol;
    return (bars->input_ticks || restore_row(from, &bars->latest, symbol, bars->input_close)) &&
           (!bars->candles || tr_candles_restore(bars->candles, symbol, from->in, from->err));
}

static bool restore_carried(const restorer *from)
{
    tr_fill *fill = &from->bars->fill;
    size_t field_count = from->bars->layout.field_count;
    uint32_t symbol;
    if (!require(from, fill->stale) || !restore_symbol(from, &symbol) ||
        !require(from, fill->left[symbol] == 0))
        return false;
    tr_value *last = fill->last + symbol * field_count;
    fill->carried[fill->carried_count++] = symbol;
    fill->left[symbol] = tr_cursor_u64(from->in);
    tr_cursor_values(from->in, last, field_count);
    return require(from, fill->left[symbol] && last[fill->fields.close] != TR_UNDEFINED);
}

bool tr_bars_restore(tr_bars *bars, tr_symbols *symbols, tr_cursor *in, tr_error *err)
{
    const restorer from = {bars, symbols, in, err};
    shape saved, own = shape_of(bars);
    tr_cursor_read(in, &saved, sizeof saved);
    if (!in->failed && memcmp(&saved, &own, sizeof own) != 0)
        return tr_fail(err, "the saved state is of other bars: their length or fields differ");
    tr_cursor_read(in, &bars->bar, sizeof bars->bar);
    bars->open = tr_cursor_u64(in);
    uint64_t waiting = tr_cursor_u64(in);
    if (!require(&from, bars->bar.start_ns <= bars->bar.end_ns && (bars->open || !waiting)))
        return false;
    for (; waiting; waiting--)
        if (!(bars->layout.ticks ? restore_tick : restore_member)(&from)) return false;
    for (uint64_t carried = tr_cursor_u64(in); carried; carried--)
        if (!restore_carried(&from)) return false;
    return tr_cursor_ok(in, err);
}
