/* How a strategy trades: what its options mean, once they are checked against each other. */
#ifndef TR_MODEL_H
#define TR_MODEL_H

#include "engine/formula/graph.h"
#include "engine/options/rules.h"

typedef enum {
    TR_BY_SCORE,
    TR_BY_SIGNAL,
    TR_BY_WEIGHT,
    TR_BY_ENTRY,
    TR_BY_EQUAL_WEIGHTS /* the benchmark */
} tr_strategy_kind;

typedef struct {
    tr_strategy_kind kind;
    const char *option; /* of its main formula, such as "--score" */
    tr_terms terms;
    bool holds;   /* orders wait for their symbol's next bar */
    bool at_open; /* and fill at its open */
    /* From the first signal to the close that the statistics start from. */
    size_t bars_to_start;
    bool fits_matrices; /* it trades at closes, at one rate of cost, and nothing waits */
} tr_model;

bool tr_model_read(tr_model *model, const tr_settings *settings, tr_error *err);

/* Refuses constants that make no sense, such as 2.5 positions. The graph is bound. */
bool tr_model_check(const tr_settings *settings, const tr_graph *graph, tr_error *err);

/* The value of a rule that is the same in every row, or that the strategy lacks. */
double tr_rule_constant(const tr_graph *graph, tr_rule rule);

/* Fails because no signal ever comes. `with` describes the parameter set, or is empty. */
bool tr_model_fail_undefined(const tr_model *model, const tr_graph *graph, const char *with,
                             size_t times, tr_error *err);

bool tr_fail_no_trade(tr_excerpt first_signal, size_t lag, tr_error *err);

/* Whether some symbol of the universe has a defined signal, from which time a backtest starts. */
bool tr_model_is_defined(const tr_model *model, const tr_tape *tape);

#endif
