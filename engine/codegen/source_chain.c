/* Writes out one chain as a function. In it tN is a temporary, and fromN and sumN belong to term
 * N. */
#include "engine/codegen/numbers.h"
#include "engine/codegen/source.h"

typedef struct {
    const tr_plan *plan;
    tr_program_kind kind;
    const tr_chain *chain;
    tr_bytes *out;
    bool slides; /* its exact sums use no ring */
    bool has_steady_steps;
} writer;

static tr_code length_of(const tr_term *term)
{
    return term->op->slot_words ? tr_code_of_argument(term, 0) : (tr_code){"1"};
}

static void write_call(const writer *w, const tr_instruction *instruction)
{
    const tr_term *term = &w->plan->terms[instruction->term];
    if (tr_is_field_window(w->chain, instruction) && w->slides) {
        tr_bytes_printf(w->out, "tr_strip_sum(strip, t%u, &sum%u, %u, %s, %d", instruction->out,
                        instruction->term, tr_field_under(w->plan, term), length_of(term).text,
                        term->node->kind == TR_NODE_FIELD_MEAN);
        return;
    }
    if (tr_is_field_window(w->chain, instruction) && w->kind != TR_PROGRAM_CPU)
        tr_bytes_printf(w->out, "strip->seen_from = from%u;\ntr_enter_window(strip, %u);\n",
                        instruction->term, tr_field_under(w->plan, term));
    tr_bytes_printf(w->out, "strip_%s(strip, %s, t%u", term->op->name,
                    tr_code_of_state_at(term).text, instruction->out);
    for (size_t i = 0; i < term->input_count; i++)
        tr_bytes_printf(w->out, ", t%u", instruction->in[i]);
    tr_write_arguments(term, w->out);
}

static void write_instruction(const writer *w, const tr_instruction *instruction)
{
    const tr_term *term = &w->plan->terms[instruction->term];
    if (instruction->reads_column)
        tr_bytes_printf(w->out, "tr_strip_load(strip, t%u, %u", instruction->out, term->column);
    else if (term->kind == TR_TERM_CONSTANT)
        tr_bytes_printf(w->out, "tr_strip_fill(strip, t%u, %s", instruction->out,
                        tr_code_of_constant(term).text);
    else if (term->kind != TR_TERM_OPERATOR)
        tr_bytes_printf(w->out, "tr_strip_%s(strip, t%u, %u",
                        term->kind == TR_TERM_FIELD ? "field" : "unit", instruction->out,
                        term->field);
    else
        write_call(w, instruction);
    tr_bytes_printf(w->out, ");\n");
}

/* Sums that slide read the block themselves. */
static bool serves_only_sums(const writer *w, const tr_instruction *given)
{
    tr_term_kind kind = w->plan->terms[given->term].kind;
    if (kind != TR_TERM_FIELD && kind != TR_TERM_UNIT) return false;
    TR_EACH_INSTRUCTION (user, w->chain) {
        const tr_term *term = &w->plan->terms[user->term];
        for (size_t i = 0;
             !user->reads_column && !tr_is_field_window(w->chain, user) && i < term->input_count;
             i++)
            if (term->inputs[i] == given->term) return false;
    }
    return true;
}

static void write_loop(const writer *w, const char *range)
{
    const tr_chain *chain = w->chain;
    tr_bytes_printf(w->out, "for (uint %s) {\ntr_step_strip(strip, step);\n", range);
    for (size_t i = chain->constant_count; i < chain->count; i++)
        if (!w->slides || !serves_only_sums(w, &chain->instructions[i]))
            write_instruction(w, &chain->instructions[i]);
    tr_bytes_printf(w->out, "tr_strip_store(strip, t%u, %u);\n",
                    chain->instructions[chain->count - 1].out, w->plan->terms[chain->root].column);
    if (w->has_steady_steps)
        tr_bytes_printf(w->out, "if (can_be_steady) steady_%td(strip, numbers, &step);\n",
                        chain - w->plan->chains);
    tr_bytes_printf(w->out, "}\n");
}

static void write_window_start(const writer *w, uint32_t index)
{
    const tr_term *term = &w->plan->terms[index];
    uint32_t field = tr_field_under(w->plan, term);
    tr_code n = length_of(term), at = tr_code_of_state_at(term);
    if (w->slides) {
        tr_bytes_printf(
            w->out,
            "double sum%u = tr_sum_before(strip, tr_view_of(strip, %u), %s, strip->begin);\n",
            index, field, n.text);
        return;
    }
    tr_bytes_printf(w->out, "tr_enter_window(strip, %u);\nuint from%u = ", field, index);
    if (tr_term_is_exact_sum(term))
        tr_bytes_printf(w->out, "tr_start_exact(strip, %s, %s);\n", n.text, at.text);
    else if (term->op->is_two_phase)
        tr_bytes_printf(w->out, "start_%s(strip, %s, %s, %s);\n", term->op->name, n.text, at.text,
                        term->op->constant_count > 1 ? tr_code_of_argument(term, 1).text : "0");
    else
        tr_bytes_printf(w->out, "tr_start_window(strip, %u, %s, %s, %zu);\n", field, n.text,
                        at.text, term->op->head_words);
}

static void write_passes(const writer *w)
{
    const tr_chain *chain = w->chain;
    const tr_term *first_window = NULL;
    TR_EACH_INSTRUCTION (instruction, chain) {
        const tr_term *term = &w->plan->terms[instruction->term];
        if (term->kind == TR_TERM_FIELD || term->kind == TR_TERM_UNIT)
            tr_bytes_printf(w->out, "tr_open_field(strip, %u);\n", term->field);
        if (!tr_is_field_window(w->chain, instruction)) continue;
        tr_bytes_printf(w->out, "tr_check_field(strip, %u);\n", tr_field_under(w->plan, term));
        if (!first_window) first_window = term;
    }
    tr_bytes_printf(w->out, "if (tr_first_pass(strip, %d, %d, window, %s)) do {\n",
                    chain->kind != TR_CHAIN_SERIAL, chain->kind == TR_CHAIN_SUMS,
                    first_window ? tr_code_of_state_at(first_window).text : "0");
    TR_EACH_INSTRUCTION (instruction, chain)
        if (tr_is_field_window(w->chain, instruction)) write_window_start(w, instruction->term);
    write_loop(w, "step = strip->from; step < strip->end; step += TR_STRIP");
    tr_bytes_printf(w->out, "} while (%s);\n", first_window ? "tr_next_pass(strip)" : "false");
}

/* On a CPU: the first window with rings, and then, where the strip can, the rest without. */
static void write_sliding(writer *w)
{
    tr_bytes_printf(w->out, "bool slides = true;\n");
    TR_EACH_INSTRUCTION (instruction, w->chain)
        if (tr_is_field_window(w->chain, instruction))
            tr_bytes_printf(w->out, "slides = slides && tr_can_slide(strip, %u, window);\n",
                            tr_field_under(w->plan, &w->plan->terms[instruction->term]));
    write_loop(w, "step = 0; step < (slides ? window : strip->steps); step++");
    tr_bytes_printf(w->out, "if (!slides) return;\n");
    TR_EACH_INSTRUCTION (instruction, w->chain)
        if (tr_is_field_window(w->chain, instruction))
            tr_bytes_printf(w->out,
                            "tr_temporary sum%u TR_ALIGNED;\ntr_start_sums(strip, sum%u, %s);\n",
                            instruction->term, instruction->term,
                            tr_code_of_state_at(&w->plan->terms[instruction->term]).text);
    w->slides = true;
    write_loop(w, "step = window; step < strip->steps; step++");
    TR_EACH_INSTRUCTION (instruction, w->chain) {
        const tr_term *term = &w->plan->terms[instruction->term];
        if (tr_is_field_window(w->chain, instruction))
            tr_bytes_printf(w->out, "tr_end_sums(strip, %u, %s, %s, window);\n",
                            tr_field_under(w->plan, term), length_of(term).text,
                            tr_code_of_state_at(term).text);
    }
}

static void write_steady_check(const writer *w)
{
    tr_bytes_printf(w->out, "bool can_be_steady = strip->steps >= TR_LEAST_STEADY_STEPS;\n");
    TR_EACH_INSTRUCTION (instruction, w->chain)
        if (w->plan->terms[instruction->term].kind == TR_TERM_FIELD)
            tr_bytes_printf(w->out, "can_be_steady = can_be_steady && tr_is_complete(strip, %u);\n",
                            w->plan->terms[instruction->term].field);
}

void tr_write_chain(const tr_plan *plan, tr_program_kind kind, const tr_chain *chain, tr_bytes *out)
{
    writer w = {plan, kind, chain, out, .slides = kind == TR_PROGRAM_SUM_TILES};
    w.has_steady_steps = kind == TR_PROGRAM_CPU && tr_has_steady_steps(plan, chain);
    if (w.has_steady_steps) tr_write_steady_steps(plan, chain, out);
    tr_bytes_printf(
        out, "TR_STRIP_FUNCTION chain_%td(tr_strip *strip, __global const double *numbers) {\n",
        chain - plan->chains);
    tr_write_number_variables(plan, chain, out);
    for (size_t i = 0; i < chain->temporaries; i++)
        tr_bytes_printf(out, "tr_temporary t%zu TR_ALIGNED;\n", i);
    for (size_t i = 0; i < chain->constant_count; i++)
        write_instruction(&w, &chain->instructions[i]);
    if (w.has_steady_steps) write_steady_check(&w);
    if (kind != TR_PROGRAM_CPU)
        write_passes(&w);
    else if (chain->kind == TR_CHAIN_SUMS)
        write_sliding(&w);
    else
        write_loop(&w, "step = 0; step < strip->steps; step++");
    tr_bytes_printf(out, "}\n");
}
