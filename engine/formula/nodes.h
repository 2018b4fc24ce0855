/* Builds a graph's nodes: equal ones are merged, and constants are folded. */
#ifndef TR_NODES_H
#define TR_NODES_H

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

/* Copies the text of `node`, if it has one. */
bool tr_nodes_add(tr_graph *graph, tr_node node, uint32_t *out, tr_error *err);
bool tr_nodes_constant(tr_graph *graph, double value, uint32_t *out, tr_error *err);

/* `name` is an operator's, and `arguments` are its inputs, then its constants. */
bool tr_nodes_apply(tr_graph *graph, const char *name, const uint32_t *arguments, uint32_t *out,
                    tr_error *err);

#endif
