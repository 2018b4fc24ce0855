#include "engine/exec/lanes.h"

#include "engine/base/memory.h"
#include "kernels/block.h"

#include <stdlib.h>

/* How many slots there are if the rows go round them all in order, and else 0. */
static size_t find_dense_width(const uint32_t *slot_of_row, size_t row_count)
{
    size_t width = 0;
    while (width < row_count && slot_of_row[width] == width)
        width++;
    bool repeats = width > 0 && row_count % width == 0 &&
                   memcmp(slot_of_row, slot_of_row + width, (row_count - width) * 4) == 0;
    return repeats ? width : 0;
}

static uint32_t longest_of_quad(const uint32_t *lengths)
{
    uint32_t longest = 0;
    for (size_t i = 0; i < TR_QUAD; i++)
        if (lengths[i] > longest) longest = lengths[i];
    return longest;
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* Counts each slot's rows, and lists the quads that have any in `order`, longest first. */
static size_t order_quads(tr_lanes *lanes, const uint32_t *slot_of_row, size_t row_count)
{
    size_t count = 0;
    for (size_t row = 0; row < row_count; row++) {
        uint32_t slot = slot_of_row[row];
        uint32_t first = slot - slot % TR_QUAD;
        if (!lanes->by_slot[slot] && !longest_of_quad(lanes->by_slot + first))
            lanes->order[count++] = first;
        lanes->by_slot[slot]++;
    }
    bool in_order = true;
    for (size_t i = 0; i < count; i++) {
        lanes->order[i] |= (uint64_t)~longest_of_quad(lanes->by_slot + lanes->order[i]) << 32;
        in_order &= i == 0 || lanes->order[i - 1] >> 32 <= lanes->order[i] >> 32;
    }
    if (!in_order) qsort(lanes->order, count, sizeof *lanes->order, compare_keys);
    return count;
}

static void find_starts(tr_lanes *lanes)
{
    size_t alive = lanes->count / TR_QUAD;
    lanes->starts[0] = 0;
    for (size_t step = 0; step < lanes->steps; step++) {
        while ((uint32_t) ~(lanes->order[alive - 1] >> 32) <= step)
            alive--;
        lanes->starts[step + 1] = lanes->starts[step] + (uint32_t)(alive * TR_QUAD);
    }
    lanes->cells = lanes->starts[lanes->steps];
}

static void assign_cells(tr_lanes *lanes, const uint32_t *slot_of_row, size_t row_count)
{
    for (size_t lane = 0; lane < lanes->count; lane++) {
        lanes->quads[lane / TR_QUAD] = (uint32_t)lanes->order[lane / TR_QUAD];
        lanes->by_slot[lanes->quads[lane / TR_QUAD] + lane % TR_QUAD] = (uint32_t)lane;
        lanes->lengths[lane] = 0;
    }
    for (size_t row = 0; row < row_count; row++) {
        uint32_t lane = lanes->by_slot[slot_of_row[row]];
        lanes->lane_of_row[row] = lane;
        lanes->cell_of_row[row] = lanes->starts[lanes->lengths[lane]++] + lane;
    }
    for (size_t quad = 0; quad < lanes->count / TR_QUAD; quad++)
        memset(lanes->by_slot + lanes->quads[quad], 0, TR_QUAD * sizeof *lanes->by_slot);
}

/* Where most slots have one row and none has more, as in a live bar, there is nothing to sort. */
static bool arrange_one_step(tr_lanes *lanes, const tr_slots *slots, size_t row_count)
{
    if (row_count > slots->count || row_count < slots->count / 2) return false;
    size_t quads = tr_divide_up(slots->count, TR_QUAD);
    uint32_t *lengths = memset(lanes->lengths, 0, quads * TR_QUAD * sizeof *lengths);
    for (size_t row = 0; row < row_count; row++)
        if (lengths[slots->of_row[row]]++) return false;
    uint32_t count = 0;
    for (uint32_t first = 0; first < slots->count; first += TR_QUAD) {
        if (!(lengths[first] | lengths[first + 1] | lengths[first + 2] | lengths[first + 3]))
            continue;
        memmove(lengths + count, lengths + first, TR_QUAD * sizeof *lengths);
        lanes->quads[count / TR_QUAD] = first;
        lanes->order[first / TR_QUAD] = count;
        count += TR_QUAD;
    }
    for (size_t row = 0; row < row_count; row++) {
        uint32_t slot = slots->of_row[row];
        lanes->lane_of_row[row] = lanes->cell_of_row[row] =
            (uint32_t)lanes->order[slot / TR_QUAD] + slot % TR_QUAD;
    }
    lanes->steps = 1;
    lanes->starts[0] = 0;
    lanes->count = lanes->cells = lanes->starts[1] = count;
    return true;
}

static bool arrange_steps(tr_lanes *lanes, const tr_slots *slots, size_t row_count, tr_error *err)
{
    if (arrange_one_step(lanes, slots, row_count)) return true;
    lanes->count = TR_QUAD * order_quads(lanes, slots->of_row, row_count);
    lanes->steps = (uint32_t) ~(lanes->order[0] >> 32);
    if (!TR_GROW(lanes->starts, lanes->start_capacity, lanes->steps + 1, err)) return false;
    find_starts(lanes);
    assign_cells(lanes, slots->of_row, row_count);
    return true;
}

/* Every step of a dense block is like its first, in which a row's number is its lane's. */
static bool repeat_step(tr_lanes *lanes, size_t steps, tr_error *err)
{
    const size_t width = lanes->dense_width;
    if (!TR_GROW(lanes->starts, lanes->start_capacity, steps + 1, err)) return false;
    for (size_t step = 1; step < steps; step++) {
        uint32_t start = lanes->starts[step], *cells = lanes->cell_of_row + step * width;
        memcpy(lanes->lane_of_row + step * width, lanes->lane_of_row, width * sizeof *cells);
        for (uint32_t lane = 0; lane < width; lane++)
            cells[lane] = start + lane;
        lanes->starts[step + 1] = start + (uint32_t)lanes->count;
    }
    for (size_t lane = 0; lane < width; lane++)
        lanes->lengths[lane] = (uint32_t)steps;
    lanes->steps = steps;
    lanes->cells = lanes->starts[steps];
    return true;
}

bool tr_lanes_arrange(tr_lanes *lanes, const tr_slots *slots, size_t row_count, tr_error *err)
{
    if (slots->rows_repeat) return true;
    size_t quads = tr_divide_up(slots->count, TR_QUAD);
    if (!TR_GROW(lanes->by_slot, lanes->slot_capacity, quads * TR_QUAD, err) ||
        !TR_GROW(lanes->lengths, lanes->length_capacity, quads * TR_QUAD, err) ||
        !TR_GROW(lanes->order, lanes->order_capacity, quads, err) ||
        !TR_GROW(lanes->quads, lanes->quad_capacity, quads, err) ||
        !TR_GROW(lanes->starts, lanes->start_capacity, 2, err) ||
        !TR_GROW(lanes->lane_of_row, lanes->lane_capacity, row_count, err) ||
        !TR_GROW(lanes->cell_of_row, lanes->cell_capacity, row_count, err))
        return false;
    size_t width = lanes->dense_width = find_dense_width(slots->of_row, row_count);
    if (!width) return arrange_steps(lanes, slots, row_count, err);
    return arrange_steps(lanes, slots, width, err) && repeat_step(lanes, row_count / width, err);
}

void tr_lanes_free(tr_lanes *lanes)
{
    free(lanes->quads);
    free(lanes->lengths);
    free(lanes->starts);
    free(lanes->lane_of_row);
    free(lanes->cell_of_row);
    free(lanes->by_slot);
    free(lanes->order);
}
