/* A backtest's formula, with the nodes that turn it into positions. */
#ifndef TR_STRATEGY_H
#define TR_STRATEGY_H

#include "engine/formula/graph.h"
#include "engine/portfolio/plan.h"

/* How the results of up to three nodes become a panel. */
typedef struct {
    int kind; /* a TR_PANEL_ */
    size_t node_count;
    uint32_t nodes[3];
} tr_recipe;

/* Equal for equal calculations, such as sma(close, fast) and sma(close, slow) when both are 20. */
typedef struct {
    uint64_t low;
    uint64_t high;
} tr_node_digest;

/* Start zeroed. */
typedef struct {
    const tr_backtest_plan *plan;
    tr_graph *compiled;
    tr_graph graph; /* the compiled nodes, then ours */
    uint32_t root;  /* the formula; a score is undefined outside the universe */
    tr_recipe share;
    tr_recipe position;
    uint32_t *parameters;    /* of each node: a bit for each parameter that changes it */
    tr_node_digest *digests; /* of each node, as bound */
} tr_strategy;

/* Compiles the formulas of the settings that made the plan, and checks them with every parameter
 * set. Borrows the plan. Free the strategy after a failure too. */
bool tr_strategy_compile(tr_strategy *strategy, const tr_backtest_plan *plan,
                         const tr_settings *settings, const tr_layout *layout, tr_error *err);
void tr_strategy_free(tr_strategy *strategy);

/* Gives the graph's constants the values of a set. */
bool tr_strategy_bind(tr_strategy *strategy, size_t set, tr_error *err);

uint32_t tr_recipe_parameters(const tr_strategy *strategy, const tr_recipe *recipe);
tr_node_digest tr_recipe_digest(const tr_strategy *strategy, const tr_recipe *recipe);

#endif
