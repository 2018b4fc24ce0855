/* Turns the nodes that the outputs reach into terms. */
#include "engine/plan/plan.h"

#include "engine/base/memory.h"

#include <stdlib.h>

typedef struct {
    tr_plan *plan;
    const tr_layout *layout;
    uint32_t *term_of; /* by node */
    uint32_t field_terms[TR_MAX_FIELDS];
    uint32_t unit_terms[TR_MAX_FIELDS];
} planner;

static uint32_t add_term(tr_plan *plan, tr_term term)
{
    term.column = term.chain = TR_NONE;
    term.numbers_at = plan->number_count;
    plan->number_count += 1 + (term.kind == TR_TERM_OPERATOR ? term.op->constant_count : 0);
    plan->terms[plan->term_count] = term;
    return (uint32_t)plan->term_count++;
}

static void list_field(planner *p, size_t index)
{
    size_t field = p->plan->field_count++;
    p->plan->fields[field] = index;
    p->field_terms[field] = p->unit_terms[field] = TR_NONE;
}

static bool find_field(planner *p, const char *name, uint32_t *field, tr_error *err)
{
    tr_plan *plan = p->plan;
    int index = tr_layout_find(p->layout, name);
    if (index < 0) return tr_fail(err, "the input has no field '%s'", tr_show_text(name).text);
    for (*field = 0; *field < plan->field_count && plan->fields[*field] != (size_t)index;)
        ++*field;
    if (*field == plan->field_count) list_field(p, (size_t)index);
    if (p->field_terms[*field] == TR_NONE)
        p->field_terms[*field] = add_term(plan, (tr_term){.kind = TR_TERM_FIELD, .field = *field});
    return true;
}

static uint32_t add_exact_sum(planner *p, const tr_node *node, uint32_t field)
{
    if (p->unit_terms[field] == TR_NONE)
        p->unit_terms[field] = add_term(p->plan, (tr_term){.kind = TR_TERM_UNIT, .field = field});
    const char *name = node->kind == TR_NODE_FIELD_SUM ? "field_sum" : "field_mean";
    return add_term(p->plan, (tr_term){.kind = TR_TERM_OPERATOR,
                                       .node = node,
                                       .op = tr_operator_find(name),
                                       .input_count = 2,
                                       .inputs = {p->field_terms[field], p->unit_terms[field]}});
}

static tr_term_kind kind_of(tr_node_kind kind)
{
    if (kind == TR_NODE_OPERATOR) return TR_TERM_OPERATOR;
    if (kind == TR_NODE_CROSS_SECTION) return TR_TERM_CROSS_SECTION;
    if (kind == TR_NODE_SAME_TIME) return TR_TERM_SAME_TIME;
    return kind == TR_NODE_LOOKBACK ? TR_TERM_LOOKBACK : TR_TERM_FACT;
}

/* The inputs of on() are another plan's. */
static bool takes_inputs(const tr_node *node)
{
    return node->kind != TR_NODE_CONSTANT && node->kind != TR_NODE_ON;
}

/* A constant's term waits for its first use, so that its value has no say in the terms' order. */
static uint32_t term_of(planner *p, uint32_t node)
{
    if (p->term_of[node] == TR_NONE)
        p->term_of[node] = add_term(
            p->plan, (tr_term){.kind = TR_TERM_CONSTANT, .node = &p->plan->graph->nodes[node]});
    return p->term_of[node];
}

static bool add_node(planner *p, size_t index, tr_error *err)
{
    const tr_node *node = &p->plan->graph->nodes[index];
    p->term_of[index] = TR_NONE;
    if (node->kind == TR_NODE_CONSTANT) return true;
    if (tr_reads_field(node)) {
        uint32_t field;
        if (!find_field(p, node->text, &field, err)) return false;
        p->term_of[index] =
            node->kind == TR_NODE_FIELD ? p->field_terms[field] : add_exact_sum(p, node, field);
        return true;
    }
    tr_term term = {.kind = kind_of(node->kind), .node = node, .op = node->op};
    if (takes_inputs(node)) term.input_count = node->input_count;
    for (size_t i = 0; i < term.input_count; i++)
        term.inputs[i] = term_of(p, node->inputs[i]);
    p->term_of[index] = add_term(p->plan, term);
    return true;
}

static void list_operator(tr_plan *plan, const tr_operator *op)
{
    const tr_operator **list = plan->operators;
    size_t at = 0;
    while (at < plan->operator_count && strcmp(list[at]->name, op->name) < 0)
        at++;
    if (at < plan->operator_count && list[at] == op) return;
    for (size_t i = plan->operator_count++; i > at; i--)
        list[i] = list[i - 1];
    list[at] = op;
}

static bool list_operators(tr_plan *plan, tr_error *err)
{
    size_t count;
    const tr_operator *all = tr_operators(&count);
    plan->operators =
        (const tr_operator **)tr_allocate((count + plan->term_count) * sizeof(void *), err);
    if (!plan->operators) return false;
    for (size_t i = 0; plan->interprets && i < count; i++)
        list_operator(plan, &all[i]);
    for (size_t t = 0; t < plan->term_count; t++)
        if (plan->terms[t].kind == TR_TERM_OPERATOR) list_operator(plan, plan->terms[t].op);
    return true;
}

static bool add_terms(planner *p, const uint32_t *outputs, uint32_t keep, tr_error *err)
{
    tr_plan *plan = p->plan;
    const tr_graph *graph = plan->graph;
    uint32_t *needed = p->term_of;
    for (size_t i = 0; i < plan->output_count; i++)
        needed[outputs[i]] = true;
    if (keep != TR_NO_NODE) needed[keep] = true;
    for (size_t n = graph->node_count; n-- > 0;) {
        if (!needed[n] || !takes_inputs(&graph->nodes[n])) continue;
        for (size_t i = 0; i < graph->nodes[n].input_count; i++)
            needed[graph->nodes[n].inputs[i]] = true;
    }
    for (size_t n = 0; n < graph->node_count; n++)
        if (needed[n] && !add_node(p, n, err)) return false;

    for (size_t i = 0; i < plan->output_count; i++)
        plan->outputs[i] = term_of(p, outputs[i]);
    plan->keep = keep == TR_NO_NODE ? TR_NONE : term_of(p, keep);
    return list_operators(plan, err);
}

bool tr_plan_make(tr_plan *plan, const tr_graph *graph, const tr_layout *layout,
                  const uint32_t *outputs, size_t output_count, uint32_t keep, tr_error *err)
{
    planner p = {.plan = plan, .layout = layout};
    for (size_t i = 0; plan->is_reused && i < layout->field_count; i++)
        list_field(&p, i);
    plan->graph = graph;
    plan->output_count = output_count;
    plan->terms = calloc(graph->node_count + 2 * layout->field_count, sizeof *plan->terms);
    plan->outputs = calloc(output_count + 1, sizeof *plan->outputs);
    p.term_of = calloc(graph->node_count + 1, sizeof *p.term_of);
    bool ok = ((plan->terms && plan->outputs && p.term_of) || tr_fail_memory(err)) &&
              add_terms(&p, outputs, keep, err) && tr_plan_schedule(plan, err);
    free(p.term_of);
    return ok;
}

void tr_plan_free(tr_plan *plan)
{
    for (size_t i = 0; i < plan->chain_count; i++)
        free(plan->chains[i].instructions);
    free(plan->chains);
    free((void *)plan->operators);
    free(plan->stages);
    free(plan->outputs);
    free(plan->terms);
}

void tr_plan_bind(tr_plan *plan)
{
    plan->binding++;
    plan->state_words = 0;
    for (size_t b = 0; b < plan->chain_count; b++) {
        tr_chain *chain = &plan->chains[b];
        chain->state_at = plan->state_words;
        chain->window = chain->reach = 0;
        TR_EACH_INSTRUCTION (instruction, chain) {
            tr_term *term = &plan->terms[instruction->term];
            if (!instruction->has_state) continue;
            size_t slots = term->op->slot_words ? (size_t)tr_term_constant(plan, term, 0) : 0;
            term->state_at = plan->state_words;
            term->state_words = term->op->head_words + slots * term->op->slot_words;
            plan->state_words += term->state_words;
            chain->window = tr_max_size(chain->window, tr_max_size(slots, 1));
            chain->reach = tr_max_size(chain->reach, term->op->is_two_phase ? slots : 2 * slots);
        }
    }
}
