#include "engine/bars/saving.h"

void tr_save_symbol(const tr_symbols *symbols, uint32_t symbol, tr_bytes *out)
{
    const char *name = tr_symbols_name(symbols, symbol);
    tr_bytes_add_sized(out, name, strlen(name));
}

bool tr_restore_symbol(tr_symbols *symbols, uint32_t *symbol, tr_cursor *in, tr_error *err)
{
    size_t length;
    const char *name = tr_cursor_sized(in, &length);
    return tr_cursor_ok(in, err) && tr_symbols_intern(symbols, name, length, symbol, err);
}

tr_value tr_restore_value(tr_cursor *in)
{
    tr_value value = tr_cursor_u64(in);
    in->failed |= value != tr_value_from_double(tr_value_double(value));
    return value;
}

void tr_save_row(const tr_batch *rows, size_t row, tr_bytes *out)
{
    for (size_t field = 0; field < rows->field_count; field++)
        tr_bytes_add_u64(out, tr_batch_field(rows, field)[row]);
}

void tr_restore_row(const tr_batch *rows, size_t row, int close, tr_cursor *in)
{
    for (size_t field = 0; field < rows->field_count; field++)
        tr_batch_field(rows, field)[row] = tr_restore_value(in);
    in->failed |= tr_batch_field(rows, (size_t)close)[row] == TR_UNDEFINED;
}
