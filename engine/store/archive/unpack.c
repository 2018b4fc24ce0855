#include "engine/base/memory.h"
#include "engine/base/processor.h"
#include "engine/store/archive/block.h"

#include <stdlib.h>

typedef int32_t int4 __attribute__((vector_size(16)));
typedef uint32_t uint4 __attribute__((vector_size(16)));

typedef struct {
    uint32_t symbol;
    uint32_t length;
    size_t next_slot;
} lane;

typedef struct {
    tr_cursor in;
    tr_batch *rows;
    const char *lane_numbers;
    lane *lanes;
    size_t lane_count;
    uint32_t *row_at; /* for each value of a field as stored; padding goes to a spare last row */
} unpacker;

static bool damaged(tr_error *err)
{
    return tr_fail(err, "a block of the archive is damaged");
}

static uint32_t u32_at(const char *array, size_t index)
{
    uint32_t number;
    memcpy(&number, array + index * sizeof number, sizeof number);
    return number;
}

static bool read_times(tr_batch *rows, const char *times, size_t time_count, tr_error *err)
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
    for (size_t i = 0; i < u->lane_count; i++)
        if (!tr_symbol_restore(symbols, &u->lanes[i].symbol, &u->in, err))
            return u->in.failed && damaged(err);
    for (size_t row = 0; row < u->rows->count; row++) {
        uint32_t number = u32_at(u->lane_numbers, row);
        if (number >= u->lane_count) return damaged(err);
        u->rows->symbol[row] = u->lanes[number].symbol;
        u->lanes[number].length++;
    }
    for (size_t i = 1; i < u->lane_count; i++)
        if (u->lanes[i].length > u->lanes[i - 1].length) return damaged(err);
    return true;
}

static bool place_rows(unpacker *u, tr_error *err)
{
    size_t slot_count = 0;
    for (size_t i = 0; i < u->lane_count; i++) {
        u->lanes[i].next_slot = i % TR_ARCHIVE_QUAD ? u->lanes[i - 1].next_slot + 1 : slot_count;
        if (i % TR_ARCHIVE_QUAD == 0) slot_count += (size_t)TR_ARCHIVE_QUAD * u->lanes[i].length;
    }
    u->row_at = malloc((slot_count + 1) * sizeof *u->row_at);
    if (!u->row_at) return tr_fail_memory(err);
    uint32_t row_count = (uint32_t)u->rows->count;
    for (size_t slot = 0; slot < slot_count; slot++)
        u->row_at[slot] = row_count;
    for (uint32_t row = 0; row < row_count; row++) {
        lane *of = &u->lanes[u32_at(u->lane_numbers, row)];
        u->row_at[of->next_slot] = row;
        of->next_slot += TR_ARCHIVE_QUAD;
    }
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
    if (!u->lanes) return tr_fail_memory(err);
    if (!tr_batch_reserve(u->rows, row_count + 1, err)) return false;
    u->rows->count = row_count;
    return read_times(u->rows, times, time_count, err) && read_lanes(u, symbols, err) &&
           place_rows(u, err);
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

/* tr_value_from_decimal, four at a time and with no branch. Multiplying by the inverse of 5 and
 * rotating divides a multiple of 10 by 10, and makes any other number larger than 2^32 / 10. */
static inline __attribute__((always_inline)) void
decimal_values(int4 digits, int4 scale, int most_scale, tr_value out[TR_ARCHIVE_QUAD])
{
    int4 undefined = digits == INT32_MIN;
    int4 negative = digits >> 31;
    uint4 size = (uint4)(digits ^ negative) - (uint4)negative;
    for (int i = 0; i < most_scale; i++) {
        uint4 fifth = size * 0xcccccccd;
        uint4 tenth = fifth >> 1 | fifth << 31;
        int4 divides = (tenth <= UINT32_MAX / 10) & (scale > 0);
        size ^= (size ^ tenth) & (uint4)divides;
        scale += divides;
    }
    uint4 low = ((size ^ (uint4)negative) - (uint4)negative) & (uint4)~undefined;
    uint4 high = (uint32_t)(TR_DECIMAL_TAG >> 32) | (uint4)scale << 15 | (uint4)negative >> 17;
    high ^= (high ^ (uint32_t)(TR_UNDEFINED >> 32)) & (uint4)undefined;
    uint4 halves[2] = {{low[0], high[0], low[1], high[1]}, {low[2], high[2], low[3], high[3]}};
    memcpy(out, halves, sizeof halves);
}

TR_FOR_EACH_PROCESSOR
static bool read_quad(tr_cursor *section, const uint32_t *row_at, size_t slot_count, tr_value *out)
{
    uint8_t scales[TR_ARCHIVE_QUAD];
    tr_cursor_read(section, scales, TR_ARCHIVE_QUAD);
    int most_scale = 0;
    for (size_t i = 0; i < TR_ARCHIVE_QUAD; i++)
        if (scales[i] > most_scale) most_scale = scales[i];
    bool wide = most_scale == TR_ARCHIVE_WIDE;
    const char *at = tr_cursor_take(section, slot_count * (wide ? 8 : 4));
    if (section->failed || (!wide && most_scale > TR_MAX_SCALE)) return false;

    int4 scale = {scales[0], scales[1], scales[2], scales[3]};
    for (size_t slot = 0; wide && slot < slot_count; slot++)
        out[row_at[slot]] = wide_value(at + slot * 8);
    for (size_t slot = 0; !wide && slot < slot_count; slot += TR_ARCHIVE_QUAD) {
        int4 digits;
        tr_value values[TR_ARCHIVE_QUAD];
        memcpy(&digits, at + slot * 4, sizeof digits);
        decimal_values(digits, scale, most_scale, values);
#pragma GCC unroll 4
        for (size_t i = 0; i < TR_ARCHIVE_QUAD; i++)
            out[row_at[slot + i]] = values[i];
    }
    return true;
}

static bool read_field(const unpacker *u, tr_cursor section, tr_value *out)
{
    const uint32_t *row_at = u->row_at;
    for (size_t quad = 0; quad < u->lane_count; quad += TR_ARCHIVE_QUAD) {
        size_t slot_count = (size_t)TR_ARCHIVE_QUAD * u->lanes[quad].length;
        if (!read_quad(&section, row_at, slot_count, out)) return false;
        row_at += slot_count;
    }
    return true;
}

static bool read_fields(unpacker *u, const tr_layout *stored, const tr_layout *wanted)
{
    tr_cursor sections[TR_MAX_FIELDS] = {0};
    for (size_t i = 0; i < stored->field_count; i++)
        sections[i].at = tr_cursor_sized(&u->in, &sections[i].left);
    if (u->in.failed) return false;
    const size_t count = u->rows->count;
    for (size_t field = 0; field < wanted->field_count; field++) {
        tr_value *values = tr_batch_field(u->rows, field);
        int source = tr_layout_find(stored, wanted->names[field]);
        if (source >= 0 && !read_field(u, sections[source], values)) return false;
        for (size_t row = 0; source < 0 && row < count; row++)
            values[row] = TR_UNDEFINED;
        bool is_close = strcmp(wanted->names[field], "close") == 0;
        for (size_t row = 0; is_close && row < count; row++)
            if (values[row] == TR_UNDEFINED) return false;
    }
    return true;
}

bool tr_archive_unpack(const void *data, size_t bytes, const tr_layout *layout, tr_symbols *symbols,
                       tr_batch *rows, tr_error *err)
{
    unpacker u = {.in = {data, bytes, false}, .rows = rows};
    tr_layout stored;
    if (tr_cursor_u64(&u.in) != TR_ARCHIVE_VERSION || !tr_layout_restore(&stored, &u.in, err))
        return damaged(err);
    bool ok = read_keys(&u, symbols, err) && (read_fields(&u, &stored, layout) || damaged(err));
    free(u.lanes);
    free(u.row_at);
    return ok;
}
