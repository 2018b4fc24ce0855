#include "feeds/wire/binary.h"

#include "engine/base/memory.h"

#include <stdlib.h>

size_t tr_binary_max_rows(const tr_layout *layout)
{
    size_t fixed = sizeof(tr_binary_header) + layout->field_count * (TR_MAX_NAME_BYTES + 2);
    size_t row = 1 + TR_MAX_SYMBOL_BYTES + sizeof(uint32_t) + 8 * (1 + layout->field_count);
    return (TR_MAX_MESSAGE_BYTES - fixed) / row;
}

/* Lists each symbol once, and notes each row's index in that list. */
static uint32_t add_symbols(tr_binary_writer *writer, const tr_batch *rows,
                            const tr_symbols *symbols, uint32_t *indexes, tr_bytes *out)
{
    uint32_t count = 0;
    for (size_t row = 0; row < rows->count; row++) {
        uint32_t *listed = &writer->listed[rows->symbol[row]];
        if (!*listed) {
            *listed = ++count;
            tr_bytes_add_name(out, tr_symbols_name(symbols, rows->symbol[row]));
        }
        indexes[row] = *listed - 1;
    }
    for (size_t row = 0; row < rows->count; row++)
        writer->listed[rows->symbol[row]] = 0;
    return count;
}

/* Writes a field as integers of one scale, which it returns; or TR_BINARY_DOUBLES if none fits. */
static int write_scaled(const tr_batch *rows, size_t field, char *out)
{
    const tr_value *values = tr_batch_field(rows, field);
    int scale = 0;
    for (size_t row = 0; row < rows->count; row++) {
        tr_value value = values[row];
        if (value == TR_UNDEFINED) continue;
        if (!tr_value_is_decimal(value)) return TR_BINARY_DOUBLES;
        if (tr_value_scale(value) > scale) scale = tr_value_scale(value);
    }
    for (size_t row = 0; row < rows->count; row++) {
        tr_value value = values[row];
        int64_t digits = INT64_MIN;
        if (value != TR_UNDEFINED &&
            __builtin_mul_overflow(tr_value_digits(value),
                                   tr_integer_power_of_ten[scale - tr_value_scale(value)], &digits))
            return TR_BINARY_DOUBLES;
        memcpy(out + row * sizeof digits, &digits, sizeof digits);
    }
    return scale;
}

static void add_field(const tr_batch *rows, size_t field, size_t scales_at, tr_bytes *out)
{
    char *column = tr_bytes_extend(out, rows->count * sizeof(double));
    if (!column) return;
    int scale = write_scaled(rows, field, column);
    out->data[scales_at + field] = (char)scale;
    for (size_t row = 0; scale == TR_BINARY_DOUBLES && row < rows->count; row++) {
        double number = tr_value_double(tr_batch_field(rows, field)[row]);
        memcpy(column + row * sizeof number, &number, sizeof number);
    }
}

bool tr_binary_write(tr_binary_writer *writer, tr_binary_header header, const tr_batch *rows,
                     const tr_layout *layout, const tr_symbols *symbols, tr_bytes *out,
                     tr_error *err)
{
    if (!TR_GROW(writer->listed, writer->listed_capacity, tr_symbols_count(symbols), err))
        return false;
    tr_bytes_clear(&writer->indexes);
    uint32_t *indexes = tr_bytes_extend(&writer->indexes, rows->count * sizeof *indexes);
    if (!indexes) return tr_fail_memory(err);

    tr_bytes_clear(out);
    tr_bytes_extend(out, sizeof header);
    for (size_t field = 0; field < layout->field_count; field++)
        tr_bytes_add_name(out, layout->names[field]);
    header.symbol_count = add_symbols(writer, rows, symbols, indexes, out);
    size_t scales_at = out->length;
    tr_bytes_extend(out, layout->field_count);
    tr_bytes_add(out, rows->time_ns, rows->count * sizeof *rows->time_ns);
    tr_bytes_add(out, indexes, rows->count * sizeof *indexes);
    for (size_t field = 0; field < layout->field_count; field++)
        add_field(rows, field, scales_at, out);
    if (!tr_bytes_ok(out, err)) return false;

    memcpy(header.magic, TR_BINARY_MAGIC, TR_MAGIC_BYTES);
    header.version = TR_WIRE_VERSION;
    header.flags |=
        (layout->ticks ? 0 : TR_BINARY_BARS) | (layout->dates_only ? TR_BINARY_DATES : 0);
    header.tick_count = (uint32_t)rows->count;
    header.field_count = (uint32_t)layout->field_count;
    header.name_bytes = (uint32_t)(scales_at - sizeof header);
    memcpy(out->data, &header, sizeof header);
    return true;
}

void tr_binary_writer_free(tr_binary_writer *writer)
{
    free(writer->listed);
    tr_bytes_free(&writer->indexes);
}
