#include "engine/codegen/numbers.h"

#include "kernels/portable.h"

#include <inttypes.h>
#include <stdio.h>

static void add(tr_bytes *out, double number)
{
    tr_bytes_add(out, &number, sizeof number);
}

/* Each node's value, then each term's place in the state, then each chain's window. */
void tr_write_numbers(const tr_plan *plan, tr_bytes *out)
{
    if (!plan->varies) return;
    for (size_t i = 0; i < plan->graph->node_count; i++)
        add(out, plan->graph->nodes[i].value);
    for (size_t i = 0; i < plan->term_count; i++)
        add(out, (double)plan->terms[i].state_at);
    for (size_t i = 0; i < plan->chain_count; i++)
        add(out, (double)plan->chains[i].window);
}

tr_code tr_code_of_constant(const tr_plan *plan, const tr_node *node)
{
    tr_code code;
    if (node->varies)
        snprintf(code.text, sizeof code.text, "numbers[%td]", node - plan->graph->nodes);
    else
        snprintf(code.text, sizeof code.text, "as_double(0x%" PRIx64 "UL)",
                 tr_bits_of(tr_finite(node->value)));
    return code;
}

tr_code tr_code_of_argument(const tr_plan *plan, const tr_term *term, size_t index)
{
    return tr_code_of_constant(plan, &plan->graph->nodes[term->node->constants[index]]);
}

void tr_write_arguments(const tr_plan *plan, const tr_term *term, tr_bytes *out)
{
    for (size_t i = 0; i < term->op->constant_count; i++)
        tr_bytes_printf(out, ", %s", tr_code_of_argument(plan, term, i).text);
}

static tr_code code_of_size(const tr_plan *plan, size_t size, size_t number)
{
    tr_code code;
    if (plan->varies)
        snprintf(code.text, sizeof code.text, "(ulong)numbers[%zu]",
                 plan->graph->node_count + number);
    else
        snprintf(code.text, sizeof code.text, "%zuUL", size);
    return code;
}

tr_code tr_code_of_state_at(const tr_plan *plan, const tr_term *term)
{
    return code_of_size(plan, term->state_at, (size_t)(term - plan->terms));
}

tr_code tr_code_of_window(const tr_plan *plan, const tr_chain *chain)
{
    return code_of_size(plan, chain->window, plan->term_count + (size_t)(chain - plan->chains));
}
