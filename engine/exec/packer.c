#include "engine/exec/packer.h"

#include "engine/base/memory.h"
#include "kernels/block.h"

#include <assert.h>
#include <stdatomic.h>

enum { ALIGNMENT = 128, SPAN_BITS = 6, VALUE_NS = 2, ONE_STEP_VALUE_NS = 20 };

static void *take(tr_packer *packer, size_t bytes, uint64_t *at)
{
    *at = tr_round_up(packer->used, ALIGNMENT);
    packer->used = *at + bytes;
    return (char *)packer->staged.host + *at;
}

static void add_table(tr_packer *packer, const uint32_t *table, size_t count, uint64_t *at)
{
    memcpy(take(packer, count * sizeof *table, at), table, count * sizeof *table);
}

/* One field of the rows, and its tables in the block. */
typedef struct {
    const tr_lanes *lanes;
    size_t row_count;
    const uint32_t *slot_of_row;
    const tr_value *values;
    tr_fit *fits; /* by slot */
    double *units;
    uint32_t *digits_end;
    uint64_t *history;
    void *cells;
    bool wide;
} column;

typedef struct {
    const tr_packer *packer;
    column field;
    atomic_bool has_unusual;
} packing;

static const tr_fit *fit_of_lane(const column *field, size_t lane)
{
    return &field->fits[field->lanes->quads[lane / TR_QUAD] + lane % TR_QUAD];
}

/* A value's digits at its symbol's scale, or else the bits of its double. */
static int64_t wide_cell(tr_value value, const tr_fit *fit, bool has_digits)
{
    if (value == TR_UNDEFINED || !has_digits) return (int64_t)tr_bits_of(tr_value_double(value));
    return tr_value_digits(value) * tr_integer_power_of_ten[fit->scale - tr_value_scale(value)];
}

static __attribute__((noinline)) void admit_unusual(const column *field, size_t row, tr_fit *fit)
{
    tr_value value = field->values[row];
    bool had_outgrown = fit->outgrown;
    tr_fit_admit(fit, value);
    if (value != TR_UNDEFINED && fit->outgrown == had_outgrown) return;

    uint32_t lane = field->lanes->lane_of_row[row];
    uint32_t cell = field->lanes->cell_of_row[row];
    if (value != TR_UNDEFINED) field->digits_end[lane] = cell;
    if (value == TR_UNDEFINED || cell != lane) field->history[lane] = TR_BROKEN_HISTORY;
}

/* Takes the values into their fits, and writes narrow cells on the way. Those are good only if
 * every value was a decimal at the scale that its symbol had already. `order` may be NULL. */
static void admit_rows(packing *work, const uint32_t *order, size_t begin, size_t end)
{
    const column field = work->field;
    const uint32_t *cell_of_row = field.lanes->cell_of_row;
    int32_t *cells = field.cells;
    bool has_unusual = false;
    for (size_t at = begin; at < end; at++) {
        size_t row = order ? order[at] : at;
        tr_fit *fit = &field.fits[field.slot_of_row[row]];
        int64_t digits;
        if (tr_fit_admit_as_is(fit, field.values[row], &digits)) {
            cells[cell_of_row[row]] = (int32_t)digits;
        } else {
            admit_unusual(&work->field, row, fit);
            has_unusual = true;
        }
    }
    if (has_unusual && !work->has_unusual) work->has_unusual = true;
}

/* A task has whole spans of symbols. In a dense block their rows are found with no sort. */
static bool admit_values(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    packing *work = context;
    const tr_spans *spans = &work->packer->spans;
    size_t tasks = work->packer->tasks, width = work->field.lanes->dense_width;
    if (tasks == 1) {
        admit_rows(work, NULL, 0, work->field.row_count);
    } else if (width) {
        size_t share = tr_round_up(tr_divide_up(width, tasks), 1 << SPAN_BITS);
        size_t begin = task * share, end = tr_min_size(begin + share, width);
        for (size_t row = 0; begin < end && row < work->field.row_count; row += width)
            admit_rows(work, NULL, row + begin, row + end);
    } else {
        admit_rows(work, spans->rows, tr_spans_cut(spans, task, tasks),
                   tr_spans_cut(spans, task + 1, tasks));
    }
    return true;
}

static bool write_cells(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    const packing *work = context;
    const column field = work->field;
    const tr_lanes *lanes = field.lanes;
    size_t end = field.row_count * (task + 1) / work->packer->tasks;
    for (size_t row = field.row_count * task / work->packer->tasks; row < end; row++) {
        tr_value value = field.values[row];
        uint32_t cell = lanes->cell_of_row[row];
        int64_t word = wide_cell(value, &field.fits[field.slot_of_row[row]],
                                 cell < field.digits_end[lanes->lane_of_row[row]]);
        if (field.wide)
            ((int64_t *)field.cells)[cell] = word;
        else
            ((int32_t *)field.cells)[cell] =
                value == TR_UNDEFINED ? TR_NARROW_UNDEFINED : (int32_t)word;
    }
    return true;
}

static bool add_steps(tr_packer *packer, tr_device *device, column given, tr_field_header *header,
                      tr_error *err)
{
    packing work = {packer, given, false};
    column *field = &work.field;
    const tr_lanes *lanes = field->lanes;
    field->history = take(packer, lanes->count * sizeof *field->history, &header->history_at);
    for (size_t lane = 0; lane < lanes->count; lane++) {
        const tr_fit *fit = fit_of_lane(field, lane);
        field->digits_end[lane] = fit->outgrown ? 0 : TR_ALL_DIGITS;
        field->history[lane] = fit->history;
    }
    int32_t *cells = field->cells = take(packer, lanes->cells * sizeof *cells, &header->cells_at);
    for (size_t cell = 0; lanes->cells > field->row_count && cell < lanes->cells; cell++)
        cells[cell] = TR_NARROW_UNDEFINED;
    if (!tr_device_share(device, packer->tasks, admit_values, &work, err)) return false;

    bool wide = false;
    for (size_t lane = 0; lane < lanes->count; lane++) {
        const tr_fit *fit = fit_of_lane(field, lane);
        field->units[lane] = tr_power_of_ten[fit->scale];
        packer->has_doubles |= fit->outgrown;
        wide |= fit->outgrown || fit->largest > INT32_MAX;
    }
    if (wide) packer->used += lanes->cells * sizeof *cells;
    for (size_t cell = 0; wide && lanes->cells > field->row_count && cell < lanes->cells; cell++)
        ((int64_t *)field->cells)[cell] = TR_WIDE_UNDEFINED;
    header->wide = field->wide = wide;
    return !(wide || work.has_unusual) ||
           tr_device_share(device, packer->tasks, write_cells, &work, err);
}

/* With one step, a lane's scale is known as soon as its one value is, so one pass does it all.
 * Cells are wide, whatever they hold, and no kernel will ask for a history. */
static void reserve_one_step(tr_packer *packer, column field, tr_field_header *header)
{
    const tr_lanes lanes = *field.lanes;
    int64_t *cells = take(packer, lanes.count * sizeof *cells, &header->cells_at);
    header->history_at = header->units_at;
    header->wide = true;
    for (size_t lane = lanes.dense_width; lane < lanes.count; lane++) {
        field.units[lane] = 1;
        field.digits_end[lane] = TR_ALL_DIGITS;
        cells[lane] = TR_WIDE_UNDEFINED;
    }
}

typedef struct {
    const tr_packer *packer;
    const tr_block *block;
} stepping;

static void pack_step(const stepping *work, size_t field, size_t begin, size_t end)
{
    const tr_block *block = work->block;
    char *staged = work->packer->staged.host;
    const tr_field_header *header = (tr_field_header *)(staged + sizeof(tr_block_header)) + field;
    int64_t *cells = (int64_t *)(staged + header->cells_at);
    double *units = (double *)(staged + header->units_at);
    uint32_t *digits_end = (uint32_t *)(staged + header->digits_end_at);
    const tr_value *values = tr_batch_field(&block->rows, block->plan->fields[field]);
    const uint32_t *lanes = work->packer->lanes.lane_of_row, *slots = block->state->slots.of_row;
    tr_fit *fits = block->state->slots.fields[field].fits;
    for (size_t row = begin; row < end; row++) {
        uint32_t lane = lanes[row];
        tr_fit *fit = &fits[slots[row]];
        if (!tr_fit_admit_as_is(fit, values[row], &cells[lane])) {
            tr_fit_admit(fit, values[row]);
            cells[lane] = wide_cell(values[row], fit, !fit->outgrown);
        }
        digits_end[lane] = fit->outgrown ? 0 : TR_ALL_DIGITS;
        units[lane] = tr_power_of_ten[fit->scale];
    }
}

static bool pack_steps(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    const stepping *work = context;
    size_t count = work->block->rows.count, tasks = work->packer->tasks;
    for (size_t field = 0; field < work->block->plan->field_count; field++)
        pack_step(work, field, count * task / tasks, count * (task + 1) / tasks);
    return true;
}

static bool fill_one_step(tr_packer *packer, const tr_block *block, tr_error *err)
{
    tr_device *device = block->stream->device;
    size_t values = block->rows.count * block->plan->field_count;
    block->stream->strategies |= TR_ONE_STEP;
    packer->tasks = tr_device_task_count(device, values * ONE_STEP_VALUE_NS);
    return tr_device_share(device, packer->tasks, pack_steps, &(stepping){packer, block}, err);
}

static bool add_field(tr_packer *packer, const tr_block *block, size_t index,
                      tr_field_header *header, tr_error *err)
{
    const tr_lanes *lanes = &packer->lanes;
    column field = {.lanes = lanes,
                    .row_count = block->rows.count,
                    .slot_of_row = block->state->slots.of_row,
                    .values = tr_batch_field(&block->rows, block->plan->fields[index]),
                    .fits = block->state->slots.fields[index].fits};
    assert(field.values); /* a block has rows */
    field.units = take(packer, lanes->count * sizeof *field.units, &header->units_at);
    field.digits_end =
        take(packer, lanes->count * sizeof *field.digits_end, &header->digits_end_at);
    if (lanes->steps == 1)
        reserve_one_step(packer, field, header);
    else if (!add_steps(packer, block->stream->device, field, header, err))
        return false;
    packer->has_wide_cells |= header->wide;
    return true;
}

static void add_lanes(tr_packer *packer, size_t row_count, tr_block_header *header)
{
    const tr_lanes *lanes = &packer->lanes;
    header->lanes = lanes->count;
    header->dense_width = lanes->dense_width;
    add_table(packer, lanes->quads, lanes->count / TR_QUAD, &header->quads_at);
    add_table(packer, lanes->lengths, lanes->count, &header->lengths_at);
    add_table(packer, lanes->starts, lanes->steps + 1, &header->starts_at);
    if (lanes->dense_width) return;
    uint32_t *rows = take(packer, lanes->cells * sizeof *rows, &header->rows_at);
    memset(rows, 0xff, lanes->cells * sizeof *rows);
    for (size_t row = 0; row < row_count; row++)
        rows[lanes->cell_of_row[row]] = (uint32_t)row;
}

bool tr_packer_load(tr_packer *packer, const tr_block *block, tr_error *err)
{
    const tr_lanes *lanes = &packer->lanes;
    size_t field_count = block->plan->field_count;
    const tr_slots *slots = &block->state->slots;
    if (!tr_lanes_arrange(&packer->lanes, slots, block->rows.count, err)) return false;
    /* Sorting the rows into spans costs about as much as packing a field. */
    bool shares = lanes->steps > 1 && (lanes->dense_width || field_count > 1);
    packer->tasks =
        shares ? tr_device_task_count(block->stream->device, block->rows.count * VALUE_NS) : 1;
    if (packer->tasks > 1 && !lanes->dense_width &&
        !tr_spans_arrange(&packer->spans, slots, block->rows.count, SPAN_BITS, err))
        return false;
    size_t header_bytes = sizeof(tr_block_header) + field_count * sizeof(tr_field_header);
    size_t lane_bytes = 4 * (2 * lanes->count + lanes->steps + 1 + lanes->cells + ALIGNMENT);
    size_t field_bytes = 20 * lanes->count + 8 * lanes->cells + 4 * ALIGNMENT;
    if (!tr_pinned_reserve(block->stream, &packer->staged,
                           header_bytes + lane_bytes + field_count * field_bytes, err))
        return false;

    tr_block_header *header = packer->staged.host;
    *header = (tr_block_header){.column_stride = block->column_stride};
    packer->used = header_bytes;
    packer->has_wide_cells = packer->has_doubles = false;
    add_lanes(packer, block->rows.count, header);
    for (size_t i = 0; i < field_count; i++)
        if (!add_field(packer, block, i, (tr_field_header *)(header + 1) + i, err)) return false;
    if (lanes->steps == 1 && !fill_one_step(packer, block, err)) return false;
    bool has_spare = lanes->dense_width && lanes->steps > TR_SPARE_STEPS;
    size_t spare_bytes = has_spare ? TR_SPARE_STEPS * lanes->count * sizeof(int32_t) : 0;
    return tr_buffer_reserve(block->stream, &packer->packed, packer->used + spare_bytes, err) &&
           tr_buffer_write(block->stream, &packer->packed, 0, header, packer->used, err);
}

void tr_packer_free(tr_packer *packer, tr_stream *stream)
{
    tr_pinned_free(stream, &packer->staged);
    tr_buffer_free(&packer->packed);
    tr_lanes_free(&packer->lanes);
    tr_spans_free(&packer->spans);
}
