/* Runs chains in plain C, an instruction at a time over a chunk of rows. */
#include "engine/base/memory.h"
#include "engine/exec/state.h"

#include <stdlib.h>

enum { CHUNK_ROWS = 256 };

bool tr_interpreter_load(tr_compute *compute, tr_error *err)
{
    tr_interpreter *own = &compute->interpreter;
    const tr_plan *plan = &compute->plan;
    const tr_batch *rows = &compute->rows;
    if (!TR_GROW(own->fields, own->field_capacity, 2 * plan->field_count * rows->count, err) ||
        !TR_GROW(own->values, own->value_capacity, plan->temporaries, err) ||
        !TR_GROW(own->temporaries, own->temporary_capacity, plan->temporaries * CHUNK_ROWS, err))
        return false;
    for (size_t field = 0; field < plan->field_count; field++) {
        double *values = own->fields + 2 * field * rows->count;
        double *units = values + rows->count;
        const tr_value *given = tr_batch_field(rows, plan->fields[field]);
        for (size_t row = 0; row < rows->count; row++) {
            tr_value value = given[row];
            tr_fit *fit =
                &compute->slots.fits[compute->slots.of_row[row] * plan->field_count + field];
            int64_t digits;
            if (!tr_fit_admit_as_is(fit, value, &digits) && value != TR_UNDEFINED)
                tr_fit_admit(fit, value);
            values[row] = tr_value_double(value);
            units[row] = fit->outgrown ? 0 : tr_power_of_ten[fit->scale];
        }
    }
    return true;
}

/* Where an instruction's values already lie, or NULL if it has to compute them. */
static const double *find_values(const tr_compute *compute, const tr_instruction *instruction)
{
    const tr_term *term = &compute->plan.terms[instruction->term];
    if (instruction->reads_column)
        return (const double *)compute->columns.host + tr_column_at(compute, instruction->term);
    if (term->kind != TR_TERM_FIELD && term->kind != TR_TERM_UNIT) return NULL;
    size_t column = 2 * (size_t)term->field + (term->kind == TR_TERM_UNIT);
    return compute->interpreter.fields + column * compute->rows.count;
}

/* Leaves values[instruction->out] pointing at the instruction's values for a chunk of rows. */
static void execute(const tr_compute *compute, const tr_instruction *instruction, size_t first,
                    tr_operator_rows *rows, const double **values)
{
    const tr_term *term = &compute->plan.terms[instruction->term];
    const double *found = find_values(compute, instruction);
    if (term->kind == TR_TERM_CONSTANT) {
        for (size_t i = 0; i < rows->count; i++)
            rows->out[i] = tr_finite(term->node->value);
    } else if (!found) {
        double constants[TR_MAX_ARGUMENTS];
        for (size_t i = 0; i < term->op->constant_count; i++)
            constants[i] = tr_term_constant(&compute->plan, term, i);
        for (size_t i = 0; i < term->input_count; i++)
            rows->inputs[i] = values[instruction->in[i]];
        rows->constants = constants;
        rows->state_offset = term->state_at;
        term->op->run(rows);
        rows->constants = NULL;
    }
    values[instruction->out] = found ? found + first : rows->out;
}

static void run_chain(const tr_compute *compute, const tr_chain *chain)
{
    const tr_interpreter *own = &compute->interpreter;
    const tr_instruction *last = chain->instructions + chain->count - 1;
    double *column = (double *)compute->columns.host + tr_column_at(compute, chain->root);
    double *states[CHUNK_ROWS];
    for (size_t first = 0; first < compute->rows.count; first += CHUNK_ROWS) {
        tr_operator_rows rows = {.count = tr_min_size(CHUNK_ROWS, compute->rows.count - first),
                                 .states = states};
        for (size_t i = 0; chain->window && i < rows.count; i++)
            states[i] = (double *)compute->state.host +
                        compute->slots.of_row[first + i] * compute->plan.state_words;
        for (size_t i = first ? chain->constant_count : 0; i + 1 < chain->count; i++) {
            rows.out = own->temporaries + (size_t)chain->instructions[i].out * CHUNK_ROWS;
            execute(compute, &chain->instructions[i], first, &rows, own->values);
        }
        rows.out = column + first;
        execute(compute, last, first, &rows, own->values);
        if (own->values[last->out] != rows.out)
            memcpy(rows.out, own->values[last->out], rows.count * sizeof *rows.out);
    }
}

void tr_interpreter_run(tr_compute *compute, const tr_stage *stage)
{
    for (size_t b = stage->first_chain; b < stage->end_of[TR_CHAIN_SUMS]; b++)
        run_chain(compute, &compute->plan.chains[b]);
}
