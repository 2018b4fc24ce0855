#include "engine/base/memory.h"
#include "engine/store/archive/block.h"

#include <stdlib.h>

typedef struct {
    uint32_t symbol;
    uint32_t length;
    uint32_t first_row;
    uint32_t start; /* of its rows in by_lane */
} lane;

typedef struct {
    const tr_batch *rows;
    lane *lanes; /* padded with empty ones to whole quads */
    size_t lane_count;
    uint32_t *lane_of;      /* by symbol */
    uint32_t *by_lane;      /* the rows' numbers */
    const tr_value *values; /* of the field in hand */
} packer;

static int longest_first(const void *a, const void *b)
{
    const lane *first = a;
    const lane *second = b;
    if (first->length != second->length) return first->length > second->length ? -1 : 1;
    return first->first_row < second->first_row ? -1 : 1;
}

static void arrange_lanes(packer *p)
{
    const tr_batch *rows = p->rows;
    for (uint32_t row = 0; row < rows->count; row++) {
        uint32_t *number = &p->lane_of[rows->symbol[row]];
        if (!*number) {
            p->lanes[p->lane_count++] = (lane){.symbol = rows->symbol[row], .first_row = row};
            *number = (uint32_t)p->lane_count;
        }
        p->lanes[*number - 1].length++;
    }
    qsort(p->lanes, p->lane_count, sizeof *p->lanes, longest_first);
    for (uint32_t i = 0, end = 0; i < p->lane_count; i++) {
        p->lane_of[p->lanes[i].symbol] = i;
        p->lanes[i].start = end += p->lanes[i].length;
    }
    for (size_t row = rows->count; row-- > 0;)
        p->by_lane[--p->lanes[p->lane_of[rows->symbol[row]]].start] = (uint32_t)row;
}

static void add_keys(const packer *p, const tr_symbols *symbols, tr_bytes *out)
{
    const tr_batch *rows = p->rows;
    size_t time_count = 0;
    for (size_t row = 0; row < rows->count; row++)
        time_count += !row || rows->time_ns[row] != rows->time_ns[row - 1];
    tr_bytes_add_u64(out, rows->count);
    tr_bytes_add_u64(out, time_count);
    tr_bytes_add_u64(out, p->lane_count);
    char *times = tr_bytes_extend(out, time_count * 12 + rows->count * 4);
    if (!times) return;
    char *counts = times + time_count * 8;
    char *lanes = counts + time_count * 4;
    for (size_t row = 0, begin = 0; row < rows->count; row++) {
        lanes = mempcpy(lanes, &p->lane_of[rows->symbol[row]], 4);
        if (row + 1 < rows->count && rows->time_ns[row + 1] == rows->time_ns[row]) continue;
        times = mempcpy(times, &rows->time_ns[row], 8);
        counts = mempcpy(counts, &(uint32_t){(uint32_t)(row + 1 - begin)}, 4);
        begin = row + 1;
    }
    for (size_t i = 0; i < p->lane_count; i++)
        tr_symbol_save(symbols, p->lanes[i].symbol, out);
}

static tr_value value_at(const packer *p, const lane *of, size_t k)
{
    if (k >= of->length) return TR_UNDEFINED;
    return p->values[p->by_lane[of->start + k]];
}

/* The scale at which all of a lane's values are int32, or TR_ARCHIVE_WIDE. */
static uint8_t choose_scale(const packer *p, const lane *of)
{
    int64_t largest[TR_MAX_SCALE + 1] = {0};
    int scale = 0;
    for (size_t k = 0; k < of->length; k++) {
        tr_value value = value_at(p, of, k);
        if (value == TR_UNDEFINED) continue;
        if (!tr_value_is_decimal(value)) return TR_ARCHIVE_WIDE;
        int own = tr_value_scale(value);
        int64_t size = llabs(tr_value_digits(value));
        if (size > largest[own]) largest[own] = size;
        if (own > scale) scale = own;
    }
    for (int own = 0; own <= scale; own++)
        if (largest[own] > INT32_MAX / tr_integer_power_of_ten[scale - own]) return TR_ARCHIVE_WIDE;
    return (uint8_t)scale;
}

static int32_t scale_up(tr_value value, int scale)
{
    if (value == TR_UNDEFINED) return INT32_MIN;
    return (int32_t)(tr_value_digits(value) *
                     tr_integer_power_of_ten[scale - tr_value_scale(value)]);
}

static void add_quad(const packer *p, const lane *quad, tr_bytes *out)
{
    uint8_t scales[TR_ARCHIVE_QUAD];
    for (size_t i = 0; i < TR_ARCHIVE_QUAD; i++)
        scales[i] = choose_scale(p, &quad[i]);
    bool wide = memchr(scales, TR_ARCHIVE_WIDE, TR_ARCHIVE_QUAD) != NULL;
    if (wide) memset(scales, TR_ARCHIVE_WIDE, TR_ARCHIVE_QUAD);
    tr_bytes_add(out, scales, TR_ARCHIVE_QUAD);
    char *at = tr_bytes_extend(out, (size_t)quad->length * TR_ARCHIVE_QUAD * (wide ? 8 : 4));
    for (size_t k = 0; at && k < quad->length; k++)
        for (size_t i = 0; i < TR_ARCHIVE_QUAD; i++) {
            tr_value value = value_at(p, &quad[i], k);
            at = wide ? mempcpy(at, &value, 8)
                      : mempcpy(at, &(int32_t){scale_up(value, scales[i])}, 4);
        }
}

static void add_field(packer *p, size_t field, tr_bytes *out)
{
    p->values = tr_batch_field(p->rows, field);
    size_t length_at = out->length;
    tr_bytes_add_u64(out, 0);
    for (size_t i = 0; i < p->lane_count; i += TR_ARCHIVE_QUAD)
        add_quad(p, &p->lanes[i], out);
    uint64_t length = out->length - length_at - sizeof length;
    if (!out->failed) memcpy(out->data + length_at, &length, sizeof length);
}

bool tr_archive_pack(const tr_batch *rows, const tr_layout *layout, const tr_symbols *symbols,
                     tr_bytes *out, tr_error *err)
{
    size_t symbol_count = tr_symbols_count(symbols);
    packer p = {.rows = rows,
                .lanes =
                    calloc(tr_min_size(symbol_count, rows->count) + TR_ARCHIVE_QUAD, sizeof(lane)),
                .lane_of = calloc(symbol_count, sizeof(uint32_t)),
                .by_lane = calloc(rows->count, sizeof(uint32_t))};
    bool ok = (p.lanes && p.lane_of && p.by_lane) || tr_fail_memory(err);
    if (ok) {
        arrange_lanes(&p);
        tr_bytes_add_u64(out, TR_ARCHIVE_VERSION);
        tr_layout_save(layout, out);
        add_keys(&p, symbols, out);
        for (size_t field = 0; field < layout->field_count; field++)
            add_field(&p, field, out);
    }
    free(p.lanes);
    free(p.lane_of);
    free(p.by_lane);
    return ok && tr_bytes_ok(out, err);
}
