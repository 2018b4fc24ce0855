#include "engine/exec/chunk.h"

#include "engine/base/memory.h"

enum {
    GROUP = TR_GROUP_SYMBOLS,
    /* A shorter run goes through a loop faster a row at a time. */
    LEAST_RUN_ROWS = 3
};

static bool counts_up(const uint32_t *numbers)
{
    uint32_t differ = 0;
    for (uint32_t i = 0; i < GROUP; i++)
        differ |= (numbers[i] - i) ^ numbers[0];
    return differ == 0;
}

static bool are_neighbours(const uint32_t *rows, size_t count)
{
    size_t i = 1;
    while (i < count && rows[i] == rows[0] + i)
        i++;
    return i == count;
}

static void find_states(tr_chunk *chunk, double *words, size_t state_words)
{
    const uint32_t *slots = chunk->spans->slots + chunk->first;
    int reach = 0;
    for (size_t i = chunk->count; i > 0;) {
        size_t lane = slots[--i] % GROUP;
        double *group = words + (slots[i] - lane) * state_words;
        if (lane < GROUP - 1 || i < lane || !counts_up(slots + i - lane)) {
            chunk->states[i] = group + lane;
            reach = reach < 0 ? reach - 1 : -1;
            chunk->reach[i] = (int16_t)reach;
            continue;
        }
        i -= lane;
        for (int at = 0; at < GROUP; at++) {
            chunk->states[i + at] = group + at;
            chunk->reach[i + at] = (int16_t)(at - GROUP);
        }
        reach = GROUP + (reach > 0 && slots[i + GROUP] == slots[i] ? reach : 0);
        chunk->reach[i] = (int16_t)reach;
    }
}

/* Slots that differ by a multiple of the table's size only end a run early. */
static void find_runs(tr_chunk *chunk)
{
    enum { TABLE = 1024 };
    const uint32_t *slots = chunk->spans->slots + chunk->first;
    uint16_t last_run[TABLE];
    for (size_t i = 0; i < chunk->count; i++)
        last_run[slots[i] % TABLE] = UINT16_MAX;
    for (size_t begin = 0, end; begin < chunk->count; begin = end) {
        last_run[slots[begin] % TABLE] = (uint16_t)begin;
        for (end = begin + 1; end < chunk->count && last_run[slots[end] % TABLE] != begin; end++)
            last_run[slots[end] % TABLE] = (uint16_t)begin;
        chunk->run_ends[begin] = (uint16_t)end;
    }
}

void tr_chunk_enter(tr_chunk *chunk, size_t first, size_t count, double *words, size_t state_words)
{
    chunk->first = first;
    chunk->count = count;
    for (size_t i = 0; i < count; i += GROUP)
        chunk->is_line[i / GROUP] = i + GROUP <= count && counts_up(chunk->spans->rows + first + i);
    chunk->is_in_order = are_neighbours(chunk->spans->rows + first, count);
    if (chunk->has_state) find_states(chunk, words, state_words);
    if (chunk->loop_values) find_runs(chunk);
}

/* A column's rows lie too far apart for the processor to fetch the next chunk's by itself. */
static inline __attribute__((always_inline)) void move(const tr_chunk *chunk, double *column,
                                                       double *values, bool scatters)
{
    const uint32_t *rows = chunk->spans->rows + chunk->first;
    size_t later = chunk->spans->cells - chunk->first - chunk->count;
    for (size_t i = 0; i < chunk->count; i += GROUP) {
        if (i + GROUP <= later)
            __builtin_prefetch(column + rows[chunk->count + i + GROUP - 1], 0, 2);
        if (chunk->is_line[i / GROUP]) {
            memcpy(scatters ? column + rows[i] : values + i,
                   scatters ? values + i : column + rows[i], GROUP * sizeof *values);
            continue;
        }
        for (size_t cell = i; cell < tr_min_size(i + GROUP, chunk->count); cell++) {
            if (scatters)
                column[rows[cell]] = values[cell];
            else
                values[cell] = column[rows[cell]];
        }
    }
}

void tr_chunk_gather(const tr_chunk *chunk, const double *column, double *values)
{
    move(chunk, (double *)column, values, false);
}

void tr_chunk_scatter(const tr_chunk *chunk, const double *values, double *column)
{
    move(chunk, column, (double *)values, true);
}

/* Takes the cells [begin, end) through a primitive, in groups where it can. */
static inline void run_cells(tr_chunk *chunk, const tr_operator *op, tr_operator_rows *rows,
                             size_t begin, size_t end)
{
    for (rows->first = begin; rows->first < end; rows->first = rows->count) {
        int reach = op->run_group ? chunk->reach[rows->first] : -TR_CHUNK_CELLS;
        rows->count = tr_min_size(end, rows->first + (size_t)(reach < 0 ? -reach : reach));
        if (reach > 0 && (rows->count - rows->first) % GROUP == 0 && op->run_group(rows))
            chunk->used_groups = true;
        else
            op->run(rows);
    }
}

/* Where the value of this number lies, among a loop's inputs, constants and steps. */
static const double *loop_value(const tr_chunk *chunk, const tr_operator_rows *given, size_t value)
{
    return value < TR_LOOP_CONSTANTS ? given->inputs[value] : chunk->loop_values[value];
}

/* `values` has the loop's constants. */
static void find_arguments(tr_chunk *chunk, const tr_loop *loop, const tr_operator_rows *given,
                           const double *values)
{
    for (size_t index = 0; index < loop->step_count; index++) {
        const tr_loop_step *step = &loop->steps[index];
        tr_chunk_step *found = &chunk->loop_steps[index];
        for (size_t i = 0; i < step->op->input_count; i++)
            found->rows.inputs[i] = loop_value(chunk, given, step->arguments[i]);
        for (size_t i = 0; i < step->op->constant_count; i++)
            found->constants[i] = values[step->arguments[step->op->input_count + i]];
        found->rows.constants = found->constants;
        found->rows.states = given->states;
        found->rows.state_offset = given->state_offset + step->head_at;
        found->rows.out = chunk->loop_values[TR_LOOP_STEPS + index];
    }
}

/* Takes a run through the body, a step at a time. */
static void run_steps(tr_chunk *chunk, const tr_loop *loop, size_t begin, size_t end)
{
    for (size_t index = 0; index < loop->step_count; index++) {
        tr_operator_rows *rows = &chunk->loop_steps[index].rows;
        const tr_operator *op = loop->steps[index].op;
        if (end - begin >= GROUP) {
            run_cells(chunk, op, rows, begin, end);
        } else {
            rows->first = begin;
            rows->count = end;
            op->run(rows);
        }
    }
}

/* `values` has the loop's constants. */
static double run_row(const tr_operator *op, const tr_operator_rows *given, size_t row,
                      double *values)
{
    const tr_loop *loop = op->loop;
    double *state = given->states[row] + given->state_offset * GROUP;
    double *result = values + TR_LOOP_STEPS;
    for (size_t i = 0; i < op->input_count; i++)
        values[i] = given->inputs[i][row];
    for (const tr_loop_step *step = loop->steps, *end = step + loop->step_count; step < end; step++)
        *result++ = step->op->run_one(state + step->head_at * GROUP, values, step->arguments);
    return values[loop->result];
}

/* A row needs the whole body to have run on its symbol's last row, so it goes a run at a time. */
static void run_loop(tr_chunk *chunk, const tr_operator *op, const tr_operator_rows *rows)
{
    double of_row[TR_LOOP_VALUES];
    for (size_t i = 0; i < op->constant_count; i++) {
        of_row[TR_LOOP_CONSTANTS + i] = rows->constants[i];
        for (size_t row = 0; row < chunk->count; row++)
            chunk->loop_values[TR_LOOP_CONSTANTS + i][row] = rows->constants[i];
    }
    find_arguments(chunk, op->loop, rows, of_row);
    const double *results = loop_value(chunk, rows, op->loop->result);
    for (size_t begin = 0, end; begin < chunk->count; begin = end) {
        end = chunk->run_ends[begin];
        bool in_steps = end - begin >= LEAST_RUN_ROWS;
        if (in_steps) run_steps(chunk, op->loop, begin, end);
        for (size_t row = begin; row < end; row++)
            rows->out[row] = in_steps ? results[row] : run_row(op, rows, row, of_row);
    }
}

void tr_chunk_run(tr_chunk *chunk, const tr_operator *op, tr_operator_rows *rows)
{
    rows->states = chunk->states;
    if (op->loop)
        run_loop(chunk, op, rows);
    else
        run_cells(chunk, op, rows, 0, chunk->count);
}
