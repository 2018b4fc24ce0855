/* Writes the calm steps of a branch on a CPU, as kernels/cpu/steady_state.cl explains them. There
 * vN, fieldN, columnN and placeN belong to term N. */
#include "engine/codegen/numbers.h"
#include "engine/codegen/source.h"

static const tr_term *stateful_term(const tr_plan *plan, const tr_instruction *instruction)
{
    const tr_term *term = &plan->terms[instruction->term];
    return !instruction->reads_column && tr_term_has_state(term) ? term : NULL;
}

bool tr_has_calm_steps(const tr_plan *plan, const tr_branch *branch)
{
    TR_EACH_INSTRUCTION (instruction, branch) {
        const tr_term *term = stateful_term(plan, instruction);
        if (term && !term->op->has_pieces && !term->op->has_shortcut) return false;
        for (size_t i = 0; term && i < term->input_count; i++)
            if (plan->terms[term->inputs[i]].kind != TR_TERM_FIELD) return false;
    }
    return branch->window > 0;
}

static void write_operator(const tr_plan *plan, uint32_t index, tr_bytes *out)
{
    const tr_term *term = &plan->terms[index];
    const tr_operator *op = term->op;
    if (!op->head_words)
        tr_bytes_printf(out, "v%u = tr_finite(tr_op_%s(", index, op->name);
    else
        tr_bytes_printf(out, "TR_CALM_%s(v%u, %s, %zu, %s, ",
                        op->has_pieces ? "BLOCKS" : "SHORTCUT", index, op->name, op->head_words,
                        tr_code_of_state_at(plan, term).text);
    if (op->has_pieces) tr_bytes_printf(out, "place%u, ", index);
    for (size_t i = 0; i < term->input_count; i++)
        tr_bytes_printf(out, "%sv%u", i ? ", " : "", term->inputs[i]);
    if (op->has_pieces && term->input_count == 1) tr_bytes_printf(out, ", 0");
    tr_write_arguments(plan, term, out);
    tr_bytes_printf(out, op->head_words ? ")\n" : "));\n");
}

static void write_value(const tr_plan *plan, const tr_instruction *instruction, tr_bytes *out)
{
    uint32_t index = instruction->term;
    const tr_term *term = &plan->terms[index];
    tr_bytes_printf(out, "double v%u;\n", index);
    if (instruction->reads_column)
        tr_bytes_printf(out, "v%u = column%u[first + l];\n", index, index);
    else if (term->kind == TR_TERM_CONSTANT)
        tr_bytes_printf(out, "v%u = %s;\n", index, tr_code_of_constant(plan, term->node).text);
    else if (term->kind == TR_TERM_FIELD)
        tr_bytes_printf(out, "v%u = field%u.cells[first + l] / field%u.units[first + l];\n", index,
                        index, index);
    else
        write_operator(plan, index, out);
}

static bool has_place(const tr_plan *plan, const tr_instruction *instruction)
{
    const tr_term *term = stateful_term(plan, instruction);
    return term && term->op->has_pieces;
}

static bool reads_field(const tr_plan *plan, const tr_instruction *instruction)
{
    return !instruction->reads_column && plan->terms[instruction->term].kind == TR_TERM_FIELD;
}

static void write_step(const tr_plan *plan, const tr_branch *branch, tr_bytes *out)
{
    TR_EACH_INSTRUCTION (instruction, branch) {
        uint32_t index = instruction->term;
        const tr_term *term = &plan->terms[index];
        if (instruction->reads_column || index == branch->root)
            tr_bytes_printf(out, "__global double *column%u = tr_calm_column(span, %u, step);\n",
                            index, term->column);
        if (reads_field(plan, instruction))
            tr_bytes_printf(out, "tr_calm_field field%u = tr_calm_field_of(span, %u, step);\n",
                            index, term->field);
        if (has_place(plan, instruction)) tr_bytes_printf(out, "TR_ASSUME(place%u > 0);\n", index);
    }
    tr_bytes_printf(out, "TR_EACH_QUAD (0, width) {\ndouble results[TR_QUAD];\n");
    TR_EACH_INSTRUCTION (instruction, branch)
        if (reads_field(plan, instruction))
            tr_bytes_printf(out, "tr_prefetch_calm(field%u, first);\n", instruction->term);
    tr_bytes_printf(out, "TR_EACH_OF_QUAD (l) {\n");
    TR_EACH_INSTRUCTION (instruction, branch)
        write_value(plan, instruction, out);
    tr_bytes_printf(out,
                    "results[l] = v%u;\n}\ntr_store_calm(results, column%u + first, streams);\n}\n",
                    branch->root, branch->root);
}

static void write_count(const tr_plan *plan, const tr_term *term, tr_bytes *out)
{
    tr_code at = tr_code_of_state_at(plan, term);
    if (term->op->has_pieces) {
        tr_bytes_printf(out, "calm = min(calm, tr_calm_window(span, %s, %s));\n", at.text,
                        tr_code_of_argument(plan, term, 0).text);
        tr_bytes_printf(out, "int place%td = tr_place_of_span(span, %s);\n", term - plan->terms,
                        at.text);
        return;
    }
    tr_bytes_printf(out, "TR_TRY_SHORTCUT(calm, %s, %zu, %s", term->op->name, term->op->head_words,
                    at.text);
    for (size_t i = 0; i < term->input_count; i++)
        tr_bytes_printf(out, ", 0");
    tr_write_arguments(plan, term, out);
    tr_bytes_printf(out, ")\n");
}

void tr_write_calm_steps(const tr_plan *plan, const tr_branch *branch, tr_bytes *out)
{
    tr_bytes_printf(out,
                    "TR_SPAN_FUNCTION calm_%td(const tr_span *restrict span, "
                    "__global const double *settings, uint *next) {\n"
                    "uint step = *next, calm = span->steps - step;\n",
                    branch - plan->branches);
    TR_EACH_INSTRUCTION (instruction, branch)
        if (stateful_term(plan, instruction))
            write_count(plan, &plan->terms[instruction->term], out);
    tr_bytes_printf(
        out, "if (!calm) return;\nsize_t width = span->width;\nbool streams = tr_streams(span);\n"
             "for (uint end = *next += calm; step < end; step++) {\n");
    write_step(plan, branch, out);
    TR_EACH_INSTRUCTION (instruction, branch)
        if (has_place(plan, instruction)) tr_bytes_printf(out, "place%u++;\n", instruction->term);
    tr_bytes_printf(out, "}\n");
    TR_EACH_INSTRUCTION (instruction, branch)
        if (has_place(plan, instruction))
            tr_bytes_printf(out, "tr_move_window(span, %s, place%u);\n",
                            tr_code_of_state_at(plan, &plan->terms[instruction->term]).text,
                            instruction->term);
    tr_bytes_printf(out, "}\n");
}
