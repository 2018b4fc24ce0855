#include "engine/base/memory.h"
#include "feeds/packed/block.h"

#include <stdlib.h>

typedef struct {
    const char *first; /* of its values in the field at hand */
    uint32_t length;
    uint32_t symbol;
    uint8_t scale;
} lane;

typedef struct {
    tr_cursor in;
    tr_rows *rows;
    const char *lane_numbers;
    lane *lanes;
    size_t lane_count;
    uint32_t *places; /* each row's in its lane */
} unpacker;

static bool damaged(tr_error *err)
{
    return tr_fail(err, "a packed block is damaged");
}

static uint32_t u32_at(const char *array, size_t index)
{
    uint32_t number;
    memcpy(&number, array + index * sizeof number, sizeof number);
    return number;
}

static bool read_times(tr_rows *rows, const char *times, size_t time_count, tr_error *err)
{
    size_t row = 0;
    for (size_t i = 0; i < time_count; i++) {
        int64_t time_ns;
        memcpy(&time_ns, times + i * sizeof time_ns, sizeof time_ns);
        size_t end = row + u32_at(times + time_count * sizeof time_ns, i);
        if (end > rows->count || (row && time_ns <= rows->time_ns[row - 1])) return damaged(err);
        while (row < end)
            rows->time_ns[row++] = time_ns;
    }
    return row == rows->count || damaged(err);
}

static bool read_lanes(unpacker *u, tr_symbols *symbols, tr_error *err)
{
    for (size_t i = 0; i < u->lane_count; i++) {
        size_t length;
        const char *name = tr_cursor_sized(&u->in, &length);
        if (u->in.failed) return damaged(err);
        if (!tr_symbols_intern(symbols, name, length, &u->lanes[i].symbol, err)) return false;
    }
    for (size_t row = 0; row < u->rows->count; row++) {
        uint32_t number = u32_at(u->lane_numbers, row);
        if (number >= u->lane_count) return damaged(err);
        u->rows->symbol[row] = u->lanes[number].symbol;
        u->places[row] = u->lanes[number].length++;
    }
    for (size_t i = 1; i < u->lane_count; i++)
        if (u->lanes[i].length > u->lanes[i - 1].length) return damaged(err);
    return true;
}

static bool read_keys(unpacker *u, tr_symbols *symbols, tr_error *err)
{
    uint64_t row_count = tr_cursor_u64(&u->in);
    uint64_t time_count = tr_cursor_u64(&u->in);
    uint64_t lane_count = tr_cursor_u64(&u->in);
    if (!row_count || row_count > u->in.left / 8 || row_count > UINT32_MAX ||
        time_count > row_count || !lane_count || lane_count > row_count)
        return damaged(err);
    const char *times = tr_cursor_take(&u->in, time_count * 12);
    u->lane_numbers = tr_cursor_take(&u->in, row_count * 4);
    if (u->in.failed) return damaged(err);
    u->lane_count = lane_count;
    u->lanes = calloc(lane_count, sizeof *u->lanes);
    u->places = malloc(row_count * sizeof *u->places);
    if (!u->lanes || !u->places) return tr_fail_memory(err);
    if (!tr_rows_reserve(u->rows, row_count, err)) return false;
    u->rows->count = row_count;
    return read_times(u->rows, times, time_count, err) && read_lanes(u, symbols, err);
}

static bool locate_lanes(unpacker *u, tr_cursor section, tr_error *err)
{
    for (size_t quad = 0; quad < u->lane_count; quad += TR_QUAD) {
        uint8_t scales[TR_QUAD];
        tr_cursor_read(&section, scales, TR_QUAD);
        bool wide = scales[0] == TR_BLOCK_WIDE;
        size_t width = wide ? sizeof(tr_value) : sizeof(int32_t);
        const char *values = tr_cursor_take(&section, width * TR_QUAD * u->lanes[quad].length);
        if (section.failed) return damaged(err);
        for (size_t i = 0; i < TR_QUAD && quad + i < u->lane_count; i++) {
            if (wide ? scales[i] != TR_BLOCK_WIDE : scales[i] > TR_MAX_SCALE) return damaged(err);
            u->lanes[quad + i].first = values + i * width;
            u->lanes[quad + i].scale = scales[i];
        }
    }
    return true;
}

/* Whatever the bits, the result is a valid value. */
static tr_value wide_value(const char *at)
{
    tr_value value;
    memcpy(&value, at, sizeof value);
    if (tr_value_is_decimal(value))
        return tr_value_from_decimal(tr_value_digits(value), tr_value_scale(value));
    return isfinite(tr_value_double(value)) ? value : TR_UNDEFINED;
}

static void read_values(const unpacker *u, size_t field)
{
    size_t stride = u->rows->field_count;
    tr_value *out = u->rows->values + field;
    for (size_t row = 0, count = u->rows->count; row < count; row++, out += stride) {
        const lane *of = &u->lanes[u32_at(u->lane_numbers, row)];
        size_t index = (size_t)u->places[row] * TR_QUAD;
        if (of->scale == TR_BLOCK_WIDE) {
            *out = wide_value(of->first + index * sizeof(tr_value));
        } else {
            int32_t digits = (int32_t)u32_at(of->first, index);
            *out = digits == INT32_MIN ? TR_UNDEFINED : tr_value_from_decimal(digits, of->scale);
        }
    }
}

static bool read_field(unpacker *u, const tr_layout *stored, const char *name, size_t field,
                       tr_error *err)
{
    tr_rows *rows = u->rows;
    int index = tr_layout_find(stored, name);
    tr_cursor in = u->in;
    tr_cursor section = {0};
    for (int i = 0; i <= index; i++)
        section.at = tr_cursor_sized(&in, &section.left);
    if (in.failed) return damaged(err);
    if (index >= 0 && !locate_lanes(u, section, err)) return false;
    if (index >= 0) read_values(u, field);
    for (size_t row = 0; index < 0 && row < rows->count; row++)
        rows->values[row * rows->field_count + field] = TR_UNDEFINED;
    if (strcmp(name, "close") != 0) return true;
    for (size_t row = 0; row < rows->count; row++)
        if (rows->values[row * rows->field_count + field] == TR_UNDEFINED) return damaged(err);
    return true;
}

bool tr_block_unpack(const void *data, size_t bytes, const tr_layout *layout, tr_symbols *symbols,
                     tr_rows *rows, tr_error *err)
{
    unpacker u = {.in = {data, bytes, false}, .rows = rows};
    tr_layout stored;
    if (tr_cursor_u64(&u.in) != TR_BLOCK_VERSION || !tr_layout_restore(&stored, &u.in, err))
        return damaged(err);
    bool ok = read_keys(&u, symbols, err);
    for (size_t field = 0; ok && field < layout->field_count; field++)
        ok = read_field(&u, &stored, layout->names[field], field, err);
    free(u.lanes);
    free(u.places);
    return ok;
}
