/* Builds a graph's nodes: equal ones are merged, and constants are folded. */
#ifndef TR_NODES_H
#define TR_NODES_H

#include "engine/formula/arena.h"
#include "engine/formula/graph.h"
#include "engine/formula/parameter.h"

#define TR_MAX_NODES 50000

/* What a function asks of an argument whose value comes with tr_graph_bind. */
typedef struct tr_late_check {
    uint32_t node;
    tr_type type;
    const char *function;
    const char *parameter;
    const struct tr_late_check *next;
} tr_late_check;

/* A constant that varies is the index-th parameter, or else its op of its inputs. */
struct tr_graph_storage {
    tr_arena arena;
    size_t node_capacity;
    size_t formula_capacity;
    uint32_t *slots; /* a hash table of nodes, each plus 1 */
    size_t slot_count;
    const tr_late_check *checks;
};

/* The text of `node`, if it has one, must live as long as the graph. */
bool tr_nodes_add(tr_graph *graph, tr_node node, uint32_t *out, tr_error *err);
bool tr_nodes_constant(tr_graph *graph, double value, uint32_t *out, tr_error *err);

/* `arguments` are the operator's inputs, then its constants. */
bool tr_nodes_apply(tr_graph *graph, const tr_operator *op, const uint32_t *arguments,
                    uint32_t *out, tr_error *err);
bool tr_nodes_apply_named(tr_graph *graph, const char *name, const uint32_t *arguments,
                          uint32_t *out, tr_error *err);

/* Whether the node is a constant that no parameter changes. */
static inline bool tr_node_is_literal(const tr_node *node)
{
    return node->kind == TR_NODE_CONSTANT && !node->varies;
}

#endif
