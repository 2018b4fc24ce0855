/* Builds a graph's nodes: equal ones are merged, and constants are folded. */
#include "engine/base/memory.h"
#include "engine/formula/compiler.h"
#include "kernels/portable.h"

#include <stdlib.h>
#include <xxhash.h>

/* All that tells one node from another, except its text. */
typedef struct {
    uint64_t words[6];
    uint32_t inputs[TR_MAX_ARGUMENTS];
    uint32_t constants[TR_MAX_ARGUMENTS];
} node_key;

static node_key key_of(const tr_node *node)
{
    node_key key = {.words = {(uint64_t)node->kind << 32 | node->cross_section,
                              node->input_count << 1 | node->varies, tr_bits_of(node->value),
                              (uintptr_t)node->op, node->index, (uint64_t)node->duration_ns}};
    memcpy(key.inputs, node->inputs, sizeof key.inputs);
    memcpy(key.constants, node->constants, sizeof key.constants);
    return key;
}

/* The slot that holds an equal node, or the empty one where it belongs. */
static uint32_t *find_slot(const tr_graph *graph, const tr_node *node)
{
    node_key key = key_of(node);
    const char *text = node->text ? node->text : "";
    size_t at = XXH3_64bits_withSeed(&key, sizeof key, XXH3_64bits(text, strlen(text)));
    for (;; at++) {
        uint32_t *slot = &graph->slots[at & (graph->slot_count - 1)];
        if (!*slot) return slot;
        const tr_node *other = &graph->nodes[*slot - 1];
        node_key other_key = key_of(other);
        if (memcmp(&key, &other_key, sizeof key) == 0 &&
            strcmp(text, other->text ? other->text : "") == 0)
            return slot;
    }
}

static bool make_room(tr_graph *graph, tr_error *err)
{
    if (!TR_GROW(graph->nodes, graph->node_capacity, graph->node_count + 1, err)) return false;
    if (2 * graph->node_count < graph->slot_count) return true;

    size_t slot_count = tr_max_size(64, 2 * graph->slot_count);
    uint32_t *slots = tr_allocate(slot_count * sizeof *slots, err);
    if (!slots) return false;
    free(graph->slots);
    graph->slots = slots;
    graph->slot_count = slot_count;
    for (uint32_t i = 0; i < graph->node_count; i++)
        *find_slot(graph, &graph->nodes[i]) = i + 1;
    return true;
}

bool tr_add_node(tr_compiler *c, tr_node node, uint32_t *out)
{
    tr_graph *graph = c->graph;
    for (size_t i = 0; i < node.input_count; i++) {
        node.varies |= graph->nodes[node.inputs[i]].varies;
        node.is_open |= graph->nodes[node.inputs[i]].is_open;
    }
    for (size_t i = 0; i < node.constant_count; i++)
        node.varies |= graph->nodes[node.constants[i]].varies;
    if (!make_room(graph, c->err)) return false;

    uint32_t *slot = find_slot(graph, &node);
    if (!*slot) {
        if (graph->node_count == TR_MAX_NODES)
            return tr_fail_usage(c->err, "the formulas of one run may have at most %d steps in all",
                                 TR_MAX_NODES);
        if (node.text && !(node.text = tr_keep(c, node.text, strlen(node.text)))) return false;
        graph->nodes[graph->node_count++] = node;
        *slot = (uint32_t)graph->node_count;
    }
    *out = *slot - 1;
    return true;
}

bool tr_add_constant(tr_compiler *c, double value, uint32_t *out)
{
    return tr_add_node(c, (tr_node){.kind = TR_NODE_CONSTANT, .value = tr_finite(value)}, out);
}

static double evaluate(const tr_graph *graph, const tr_operator *op, const uint32_t *inputs)
{
    double result;
    tr_operator_rows rows = {.count = 1, .out = &result};
    for (size_t i = 0; i < op->input_count; i++)
        rows.inputs[i] = &graph->nodes[inputs[i]].value;
    op->run(&rows);
    return result;
}

/* Whether the node is a constant that no parameter changes. */
static bool is_literal(const tr_node *node)
{
    return node->kind == TR_NODE_CONSTANT && !node->varies;
}

static bool is_number(const tr_node *node, double value)
{
    return is_literal(node) && tr_bits_of(node->value) == tr_bits_of(value);
}

static bool is_always_defined(const tr_node *node)
{
    if (node->kind == TR_NODE_FIELD) return strcmp(node->text, "close") == 0;
    return is_literal(node) && !isnan(node->value);
}

/* The argument that an operator would only repeat, or TR_NO_NODE. No rule here may change a bit,
 * since a parameter, to which none applies, must give what its literal gives. */
static uint32_t unchanged(const tr_graph *graph, const tr_operator *op, const uint32_t *arguments)
{
    if (op->input_count + op->constant_count < 2) return TR_NO_NODE;
    const tr_node *first = &graph->nodes[arguments[0]];
    const tr_node *second = &graph->nodes[arguments[1]];
    if (tr_operator_is(op, "if") && is_literal(first))
        return arguments[fabs(first->value) > 0 ? 1 : 2];
    if (tr_operator_is(op, "given") && (first == second || is_always_defined(first)))
        return arguments[1];
    if (tr_operator_is(op, "multiply") && is_number(first, 1)) return arguments[1];
    if ((tr_operator_is(op, "multiply") || tr_operator_is(op, "divide")) && is_number(second, 1))
        return arguments[0];
    if ((tr_operator_is(op, "subtract") || tr_operator_is(op, "delay")) && is_number(second, 0))
        return arguments[0];
    return TR_NO_NODE;
}

static bool is_rank_over_count(const tr_node *rank, const tr_node *count)
{
    return rank->kind == TR_NODE_CROSS_SECTION && rank->cross_section == TR_CROSS_RANK_AVERAGE &&
           count->kind == TR_NODE_CROSS_SECTION && count->cross_section == TR_CROSS_COUNT &&
           rank->input_count == count->input_count &&
           memcmp(rank->inputs, count->inputs, rank->input_count * sizeof *rank->inputs) == 0;
}

/* Turns an operator's node into a cheaper or a more exact one, where there is such. */
static void specialise(const tr_graph *graph, tr_node *node)
{
    const tr_node *x = &graph->nodes[node->inputs[0]];
    bool sums = tr_operator_is(node->op, "sum");
    if ((sums || tr_operator_is(node->op, "mean")) && x->kind == TR_NODE_FIELD) {
        *node = (tr_node){.kind = sums ? TR_NODE_FIELD_SUM : TR_NODE_FIELD_MEAN,
                          .constant_count = 1,
                          .constants = {node->constants[0]},
                          .text = x->text};
    } else if (tr_operator_is(node->op, "delay") &&
               is_number(&graph->nodes[node->constants[0]], 1)) {
        node->op = tr_operator_find("previous");
        node->constant_count = 0;
        node->constants[0] = 0;
    } else if (tr_operator_is(node->op, "power") && is_number(&graph->nodes[node->inputs[1]], 2)) {
        node->op = tr_operator_find("multiply");
        node->inputs[1] = node->inputs[0];
    } else if (tr_operator_is(node->op, "divide") &&
               is_rank_over_count(x, &graph->nodes[node->inputs[1]])) {
        *node = *x;
        node->cross_section = TR_CROSS_PCT_RANK;
    }
}

bool tr_add_operator(tr_compiler *c, const char *name, const uint32_t *arguments, uint32_t *out)
{
    const tr_graph *graph = c->graph;
    const tr_operator *op = tr_operator_find(name);
    *out = unchanged(graph, op, arguments);
    if (*out != TR_NO_NODE) return true;
    tr_node node = {.kind = TR_NODE_OPERATOR, .op = op};
    bool folds = op->head_words == 0;
    for (size_t i = 0; i < op->input_count; i++) {
        node.inputs[i] = arguments[i];
        node.varies |= graph->nodes[arguments[i]].varies;
        folds &= graph->nodes[arguments[i]].kind == TR_NODE_CONSTANT;
    }
    if (folds && !node.varies) return tr_add_constant(c, evaluate(graph, op, arguments), out);
    if (folds) {
        node.kind = TR_NODE_CONSTANT;
        node.value = TR_NAN;
        return tr_add_node(c, node, out);
    }
    node.input_count = op->input_count;
    node.constant_count = op->constant_count;
    memcpy(node.constants, arguments + op->input_count, op->constant_count * sizeof *arguments);
    specialise(graph, &node);
    return tr_add_node(c, node, out);
}

bool tr_graph_bind(tr_graph *graph, const double *parameters, tr_error *err)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        tr_node *node = &graph->nodes[i];
        if (node->kind != TR_NODE_CONSTANT || !node->varies) continue;
        node->value =
            node->op ? evaluate(graph, node->op, node->inputs) : tr_finite(parameters[node->index]);
    }
    /* The list runs from the last check to the first, which is the one to report. */
    bool ok = true;
    for (const tr_late_check *check = graph->checks; check; check = check->next)
        ok &= tr_type_check(check->type, graph->nodes[check->node].value, check->function,
                            check->parameter, err);
    return ok;
}
