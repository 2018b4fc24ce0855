#include "engine/exec/block.h"

#include "engine/base/memory.h"

enum { ALIGNMENT = 128, STRIP_ROWS = 128 };

typedef struct {
    tr_block *block;
    tr_slots *slots;
    const tr_batch *rows;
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
    int32_t *cells;
    bool has_unusual; /* a value was not a decimal at the scale that its symbol had already */
} field_view;

/* Lanes past the last slot pad its quad. */
static const tr_fit *fit_of_lane(const packer *p, const field_view *field, size_t lane)
{
    static const tr_fit padding = {0};
    size_t slot = p->block->lanes.quads[lane / TR_QUAD] + lane % TR_QUAD;
    return slot < p->slots->count ? &field->fits[slot * p->slots->field_count] : &padding;
}

static __attribute__((noinline)) void admit_unusual(const packer *p, const field_view *field,
                                                    size_t row, tr_fit *fit, tr_value value)
{
    bool had_outgrown = fit->outgrown;
    if (value != TR_UNDEFINED) tr_fit_admit(fit, value);
    if (value != TR_UNDEFINED && fit->outgrown == had_outgrown) return;

    uint32_t lane = p->block->lanes.lane_of_row[row];
    uint32_t cell = p->block->lanes.cell_of_row[row];
    if (value != TR_UNDEFINED) field->digits_end[lane] = cell;
    if (value == TR_UNDEFINED || cell != lane) field->history[lane] = TR_BROKEN_HISTORY;
}

/* Takes some rows' values into their fits, and hopefully writes them as narrow cells on the way. */
static __attribute__((noinline)) void admit_values(const packer *p, field_view *field, size_t begin,
                                                   size_t end)
{
    int32_t *cells = field->cells;
    const uint32_t *cell_of_row = p->block->lanes.cell_of_row;
    const uint32_t *slot_of_row = p->slots->of_row;
    size_t fit_width = p->slots->field_count;
    const tr_value *value = field->values + begin;
    tr_fit *fits = field->fits;
    for (size_t row = begin; row < end; row++, value++) {
        tr_fit *fit = fits + slot_of_row[row] * fit_width;
        int64_t digits;
        if (tr_fit_admit_as_is(fit, *value, &digits)) {
            cells[cell_of_row[row]] = (int32_t)digits;
        } else {
            admit_unusual(p, field, row, fit, *value);
            field->has_unusual = true;
        }
    }
}

/* Says whether the field needs 64-bit cells. */
static bool write_units(const packer *p, const field_view *field)
{
    bool wide = false;
    for (size_t lane = 0; lane < p->block->lanes.count; lane++) {
        const tr_fit *fit = fit_of_lane(p, field, lane);
        field->units[lane] = tr_power_of_ten[fit->scale];
        p->block->has_doubles |= fit->outgrown;
        wide |= fit->outgrown || fit->largest > INT32_MAX;
    }
    return wide;
}

static void write_cells(const packer *p, const field_view *field, bool wide, void *cells)
{
    const tr_lanes *lanes = &p->block->lanes;
    int64_t *wide_cells = cells;
    int32_t *narrow_cells = cells;
    for (size_t cell = 0; wide && lanes->cells > p->rows->count && cell < lanes->cells; cell++)
        wide_cells[cell] = TR_WIDE_UNDEFINED;
    for (size_t row = 0; row < p->rows->count; row++) {
        tr_value value = field->values[row];
        uint32_t cell = lanes->cell_of_row[row];
        int64_t word = wide ? TR_WIDE_UNDEFINED : TR_NARROW_UNDEFINED;
        if (value != TR_UNDEFINED && cell < field->digits_end[lanes->lane_of_row[row]]) {
            int scale = field->fits[p->slots->of_row[row] * p->slots->field_count].scale;
            word = tr_value_digits(value) * tr_integer_power_of_ten[scale - tr_value_scale(value)];
        } else if (value != TR_UNDEFINED) {
            word = (int64_t)tr_bits_of(tr_value_double(value));
        }
        if (wide)
            wide_cells[cell] = word;
        else
            narrow_cells[cell] = (int32_t)word;
    }
}

static field_view start_field(packer *p, size_t index, size_t layout_index, tr_field_header *header)
{
    const tr_lanes *lanes = &p->block->lanes;
    field_view field = {.values = tr_batch_field(p->rows, layout_index),
                        .fits = p->slots->fits + index};
    field.units = take(p, lanes->count * sizeof *field.units, &header->units_at);
    field.digits_end = take(p, lanes->count * sizeof *field.digits_end, &header->digits_end_at);
    field.history = take(p, lanes->count * sizeof *field.history, &header->history_at);
    for (size_t lane = 0; lane < lanes->count; lane++) {
        const tr_fit *fit = fit_of_lane(p, &field, lane);
        field.digits_end[lane] = fit->outgrown ? 0 : TR_ALL_DIGITS;
        field.history[lane] = fit->history;
    }
    size_t cell_bytes = p->block->was_wide[index] ? sizeof(int64_t) : sizeof(int32_t);
    field.cells = take(p, lanes->cells * cell_bytes, &header->cells_at);
    for (size_t cell = 0; lanes->cells > p->rows->count && cell < lanes->cells; cell++)
        field.cells[cell] = TR_NARROW_UNDEFINED;
    return field;
}

static void finish_field(packer *p, const field_view *field, size_t index, tr_field_header *header)
{
    tr_block *block = p->block;
    bool wide = write_units(p, field);
    void *cells = wide && !block->was_wide[index]
                      ? take(p, block->lanes.cells * sizeof(int64_t), &header->cells_at)
                      : field->cells;
    if (wide || field->has_unusual) write_cells(p, field, wide, cells);
    header->wide = block->was_wide[index] = wide;
    block->has_wide_cells |= wide;
}

/* A few rows at a time, so that they and their fits stay in the cache from field to field. */
static void add_fields(packer *p, const tr_plan *plan, tr_field_header *headers)
{
    field_view fields[TR_MAX_FIELDS];
    for (size_t i = 0; i < plan->field_count; i++)
        fields[i] = start_field(p, i, plan->fields[i], &headers[i]);
    for (size_t begin = 0; begin < p->rows->count; begin += STRIP_ROWS) {
        size_t end = tr_min_size(begin + STRIP_ROWS, p->rows->count);
        for (size_t i = 0; i < plan->field_count; i++)
            admit_values(p, &fields[i], begin, end);
    }
    for (size_t i = 0; i < plan->field_count; i++)
        finish_field(p, &fields[i], i, &headers[i]);
}

/* One field's tables and cells in a block of one step. */
typedef struct {
    double *units;
    uint32_t *digits_end;
    int64_t *cells;
} step_view;

static step_view view_step(tr_block_header *header, size_t index)
{
    const tr_field_header *field = (tr_field_header *)(header + 1) + index;
    char *block = (char *)header;
    return (step_view){(double *)(block + field->units_at),
                       (uint32_t *)(block + field->digits_end_at),
                       (int64_t *)(block + field->cells_at)};
}

static __attribute__((noinline)) void write_any_cell(const step_view *to, size_t lane, tr_fit *fit,
                                                     tr_value value)
{
    if (value != TR_UNDEFINED) tr_fit_admit(fit, value);
    to->units[lane] = tr_power_of_ten[fit->scale];
    to->digits_end[lane] = fit->outgrown ? 0 : TR_ALL_DIGITS;
    to->cells[lane] =
        value == TR_UNDEFINED || fit->outgrown
            ? (int64_t)tr_bits_of(tr_value_double(value))
            : tr_value_digits(value) * tr_integer_power_of_ten[fit->scale - tr_value_scale(value)];
}

static __attribute__((noinline)) void write_strip(const packer *p, step_view to, size_t index,
                                                  size_t layout_index, size_t begin)
{
    const uint32_t *lane_of_row = p->block->lanes.lane_of_row;
    const uint32_t *slot_of_row = p->slots->of_row;
    size_t fit_width = p->slots->field_count;
    const tr_value *value = tr_batch_field(p->rows, layout_index) + begin;
    tr_fit *fits = p->slots->fits + index;
    size_t end = tr_min_size(begin + STRIP_ROWS, p->rows->count);
    for (size_t row = begin; row < end; row++, value++) {
        uint32_t lane = lane_of_row[row];
        tr_fit *fit = fits + slot_of_row[row] * fit_width;
        if (tr_fit_admit_as_is(fit, *value, &to.cells[lane]))
            to.units[lane] = tr_power_of_ten[fit->scale];
        else
            write_any_cell(&to, lane, fit, *value);
    }
}

static void write_idle_lanes(const packer *p, tr_block_header *header)
{
    const tr_lanes *lanes = &p->block->lanes;
    for (size_t lane = lanes->dense_width; lane < lanes->count; lane++) {
        if (lanes->lengths[lane]) continue;
        for (size_t i = 0; i < p->slots->field_count; i++) {
            step_view to = view_step(header, i);
            to.units[lane] = 1;
            to.cells[lane] = TR_WIDE_UNDEFINED;
        }
    }
}

/* With one step, a lane's scale is known as soon as its one value is, so one pass does it all.
 * Cells are wide, whatever they hold, and no tile will ask for a history. */
static void add_one_step(packer *p, const tr_plan *plan, tr_block_header *header)
{
    const tr_lanes *lanes = &p->block->lanes;
    tr_field_header *fields = (tr_field_header *)(header + 1);
    size_t count = lanes->count;
    for (size_t i = 0; i < plan->field_count; i++) {
        tr_field_header *field = &fields[i];
        take(p, count * sizeof(double), &field->units_at);
        memset(take(p, count * sizeof(uint32_t), &field->digits_end_at), 0xff,
               count * sizeof(uint32_t));
        take(p, count * sizeof(int64_t), &field->cells_at);
        field->history_at = field->units_at;
        field->wide = p->block->has_wide_cells = true;
    }
    write_idle_lanes(p, header);
    for (size_t begin = 0; begin < p->rows->count; begin += STRIP_ROWS)
        for (size_t i = 0; i < plan->field_count; i++)
            write_strip(p, view_step(header, i), i, plan->fields[i], begin);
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
                   const tr_batch *rows, size_t column_stride, tr_error *err)
{
    const tr_lanes *lanes = &block->lanes;
    if (!tr_lanes_arrange(&block->lanes, slots, rows->count, err)) return false;
    size_t header_bytes = sizeof(tr_block_header) + plan->field_count * sizeof(tr_field_header);
    size_t lane_bytes = 4 * (2 * lanes->count + lanes->steps + 1 + lanes->cells);
    size_t field_bytes = 20 * lanes->count + 12 * lanes->cells;
    size_t padding_bytes = (plan->field_count + 1) * 5 * ALIGNMENT;
    if (!tr_pinned_reserve(
            stream, &block->staged,
            header_bytes + lane_bytes + plan->field_count * field_bytes + padding_bytes, err))
        return false;

    packer p = {.block = block, .slots = slots, .rows = rows, .used = header_bytes};
    tr_block_header *header = block->staged.host;
    *header = (tr_block_header){.column_stride = column_stride};
    block->has_wide_cells = block->has_doubles = false;
    add_lanes(&p, header);
    if (lanes->steps == 1)
        add_one_step(&p, plan, header);
    else
        add_fields(&p, plan, (tr_field_header *)(header + 1));
    bool has_spare = lanes->dense_width && lanes->steps > TR_SPARE_STEPS;
    size_t spare_bytes = has_spare ? TR_SPARE_STEPS * lanes->count * sizeof(int32_t) : 0;
    return tr_buffer_reserve(stream, &block->buffer, p.used + spare_bytes, err) &&
           tr_buffer_write(stream, &block->buffer, 0, header, p.used, err);
}

void tr_block_free(tr_block *block, tr_stream *stream)
{
    tr_pinned_free(stream, &block->staged);
    tr_buffer_free(&block->buffer);
    tr_lanes_free(&block->lanes);
}
