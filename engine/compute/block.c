#include "engine/compute/block.h"

#include "engine/base/memory.h"

enum { ALIGNMENT = 128 };

typedef struct {
    tr_block *block;
    tr_slots *slots;
    const tr_rows *rows;
    size_t used; /* bytes of the staged block */
} packer;

static void *take(packer *p, size_t bytes, uint64_t *at)
{
    *at = tr_round_up(p->used, ALIGNMENT);
    p->used = *at + bytes;
    return (char *)p->block->staged.host + *at;
}

static void add_table(packer *p, const uint32_t *table, size_t count, uint64_t *at)
{
    memcpy(take(p, count * sizeof *table, at), table, count * sizeof *table);
}

/* One field of the rows, and its tables in the block. */
typedef struct {
    const tr_value *values;
    tr_fit *fits;
    double *units;
    uint32_t *digits_end;
    uint64_t *history;
} field_view;

/* Lanes past the last slot pad its quad. */
static const tr_fit *fit_of_lane(const packer *p, const field_view *field, size_t lane)
{
    static const tr_fit padding = {0};
    size_t slot = p->block->lanes.quads[lane / TR_QUAD] + lane % TR_QUAD;
    return slot < p->slots->count ? &field->fits[slot * p->slots->field_count] : &padding;
}

/* Fills the tables, and says whether the field needs 64-bit cells. */
static bool measure_field(const packer *p, const field_view *field)
{
    const tr_lanes *lanes = &p->block->lanes;
    for (size_t lane = 0; lane < lanes->count; lane++) {
        const tr_fit *fit = fit_of_lane(p, field, lane);
        field->digits_end[lane] = fit->outgrown ? 0 : TR_ALL_DIGITS;
        field->history[lane] = fit->history;
    }
    for (size_t row = 0; row < p->rows->count; row++) {
        tr_value value = field->values[row * p->rows->field_count];
        tr_fit *fit = &field->fits[p->slots->of_row[row] * p->slots->field_count];
        bool had_outgrown = fit->outgrown;
        if (value != TR_UNDEFINED) tr_fit_admit(fit, value);
        if (value != TR_UNDEFINED && fit->outgrown == had_outgrown) continue;

        uint32_t lane = lanes->lane_of_row[row];
        bool starts_doubles = value != TR_UNDEFINED && lanes->cell_of_row[row] == lane;
        if (value != TR_UNDEFINED) field->digits_end[lane] = lanes->cell_of_row[row];
        if (!starts_doubles) field->history[lane] = TR_BROKEN_HISTORY;
    }
    bool wide = false;
    for (size_t lane = 0; lane < lanes->count; lane++) {
        const tr_fit *fit = fit_of_lane(p, field, lane);
        field->units[lane] = tr_power_of_ten[fit->scale];
        p->block->has_doubles |= fit->outgrown;
        wide |= fit->outgrown || fit->largest > INT32_MAX;
    }
    return wide;
}

static int64_t digits_of_row(const packer *p, const field_view *field, size_t row, tr_value value)
{
    int scale = field->fits[p->slots->of_row[row] * p->slots->field_count].scale;
    return tr_value_digits(value) * tr_integer_power_of_ten[scale - tr_value_scale(value)];
}

static void write_narrow_cells(const packer *p, const field_view *field, int32_t *cells)
{
    const tr_lanes *lanes = &p->block->lanes;
    for (size_t cell = 0; lanes->cells > p->rows->count && cell < lanes->cells; cell++)
        cells[cell] = TR_NARROW_UNDEFINED;
    for (size_t row = 0; row < p->rows->count; row++) {
        tr_value value = field->values[row * p->rows->field_count];
        cells[lanes->cell_of_row[row]] = value == TR_UNDEFINED
                                             ? TR_NARROW_UNDEFINED
                                             : (int32_t)digits_of_row(p, field, row, value);
    }
}

static void write_wide_cells(const packer *p, const field_view *field, int64_t *cells)
{
    const tr_lanes *lanes = &p->block->lanes;
    for (size_t cell = 0; lanes->cells > p->rows->count && cell < lanes->cells; cell++)
        cells[cell] = TR_WIDE_UNDEFINED;
    for (size_t row = 0; row < p->rows->count; row++) {
        tr_value value = field->values[row * p->rows->field_count];
        uint32_t cell = lanes->cell_of_row[row];
        bool has_digits =
            value != TR_UNDEFINED && cell < field->digits_end[lanes->lane_of_row[row]];
        cells[cell] = has_digits ? digits_of_row(p, field, row, value)
                                 : (int64_t)tr_bits_of(tr_value_double(value));
    }
}

static void add_field(packer *p, size_t index, size_t layout_index, tr_field_header *header)
{
    const tr_lanes *lanes = &p->block->lanes;
    field_view field = {.values = p->rows->values + layout_index, .fits = p->slots->fits + index};
    field.units = take(p, lanes->count * sizeof *field.units, &header->units_at);
    field.digits_end = take(p, lanes->count * sizeof *field.digits_end, &header->digits_end_at);
    field.history = take(p, lanes->count * sizeof *field.history, &header->history_at);
    header->wide = measure_field(p, &field);
    p->block->has_wide_cells |= header->wide;
    if (header->wide)
        write_wide_cells(p, &field, take(p, lanes->cells * sizeof(int64_t), &header->cells_at));
    else
        write_narrow_cells(p, &field, take(p, lanes->cells * sizeof(int32_t), &header->cells_at));
}

static void add_lanes(packer *p, tr_block_header *header)
{
    const tr_lanes *lanes = &p->block->lanes;
    header->lanes = lanes->count;
    header->dense_width = lanes->dense_width;
    add_table(p, lanes->quads, lanes->count / TR_QUAD, &header->quads_at);
    add_table(p, lanes->lengths, lanes->count, &header->lengths_at);
    add_table(p, lanes->starts, lanes->steps + 1, &header->starts_at);
    if (lanes->dense_width) return;
    uint32_t *rows = take(p, lanes->cells * sizeof *rows, &header->rows_at);
    memset(rows, 0xff, lanes->cells * sizeof *rows);
    for (size_t row = 0; row < p->rows->count; row++)
        rows[lanes->cell_of_row[row]] = (uint32_t)row;
}

bool tr_block_load(tr_block *block, tr_stream *stream, const tr_plan *plan, tr_slots *slots,
                   const tr_rows *rows, size_t column_stride, tr_error *err)
{
    const tr_lanes *lanes = &block->lanes;
    if (!tr_lanes_arrange(&block->lanes, slots, rows->count, err)) return false;
    size_t header_bytes = sizeof(tr_block_header) + plan->field_count * sizeof(tr_field_header);
    size_t lane_bytes = 4 * (2 * lanes->count + lanes->steps + 1 + lanes->cells);
    size_t field_bytes = 20 * lanes->count + 8 * lanes->cells;
    size_t padding_bytes = (plan->field_count + 1) * 4 * ALIGNMENT;
    if (!tr_pinned_reserve(
            stream, &block->staged,
            header_bytes + lane_bytes + plan->field_count * field_bytes + padding_bytes, err))
        return false;

    packer p = {.block = block, .slots = slots, .rows = rows, .used = header_bytes};
    tr_block_header *header = block->staged.host;
    *header = (tr_block_header){.column_stride = column_stride};
    block->has_wide_cells = block->has_doubles = false;
    add_lanes(&p, header);
    for (size_t i = 0; i < plan->field_count; i++)
        add_field(&p, i, plan->fields[i], (tr_field_header *)(header + 1) + i);
    return tr_buffer_upload(stream, &block->buffer, header, p.used, err);
}

void tr_block_free(tr_block *block, tr_stream *stream)
{
    tr_pinned_free(stream, &block->staged);
    tr_buffer_free(&block->buffer);
    tr_lanes_free(&block->lanes);
}
