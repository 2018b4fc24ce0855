/* What a graph needs computed, cut into stages of fused chains that do not depend on each other.
 * The same plan serves every device. */
#ifndef TR_PLAN_H
#define TR_PLAN_H

#include "engine/formula/graph.h"
#include "engine/formula/loop.h"

#define TR_NONE UINT32_MAX

typedef enum {
    TR_TERM_CONSTANT,
    TR_TERM_FIELD,
    TR_TERM_UNIT, /* of a field, as kernels/operators/field_sums.h has it */
    TR_TERM_FACT, /* known from a row's time and symbol; the host fills it in */
    TR_TERM_OPERATOR,
    TR_TERM_CROSS_SECTION,
    TR_TERM_LOOKBACK, /* the host computes these two as well */
    TR_TERM_SAME_TIME
} tr_term_kind;

typedef struct {
    tr_term_kind kind;
    const tr_node *node; /* has the constants; NULL for a field or unit */
    const tr_operator *op;
    size_t input_count;
    uint32_t inputs[TR_MAX_ARGUMENTS];
    uint32_t field;  /* among the plan's */
    uint32_t column; /* where it lies in device memory, or TR_NONE */
    uint32_t chain;  /* that computes it, or TR_NONE; stale once the chains are sorted */
    uint32_t stage;
    uint64_t meaning; /* of a fact from another clock, for saved states; or 0 */
    size_t
        numbers_at;  /* among a generated kernel's: its value, or its state's place and constants */
    size_t state_at; /* in words, once bound */
    size_t state_words;
} tr_term;

/* Puts a term in a temporary, by computing it or by reading its column. */
typedef struct {
    uint32_t term;
    bool reads_column;
    bool has_state; /* it computes its term, which has some */
    uint32_t out;
    uint32_t in[TR_MAX_ARGUMENTS];
} tr_instruction;

/* How a chain may be cut over time. A stage lists its chains in this order. */
typedef enum {
    TR_CHAIN_SERIAL,  /* not at all */
    TR_CHAIN_WINDOWS, /* its only state is finite windows over fields, if any */
    TR_CHAIN_SUMS     /* its only state is exact sums */
} tr_chain_kind;

/* A fused chain: operators that pass their values on in temporaries. The last gives one column. */
typedef struct {
    tr_chain_kind kind;
    uint32_t root;
    tr_instruction *instructions;
    size_t count;
    size_t size;           /* that count, and the steps of its loops */
    size_t constant_count; /* the first so many are constants, which keep their temporaries */
    size_t temporaries;
    size_t state_at; /* once bound */
    size_t window;   /* its longest: at least 1 if it has state, and else 0 */
    size_t reach;    /* the most steps that a tile of it, written out, looks back */
} tr_chain;

#define TR_EACH_INSTRUCTION(instruction, chain)                       \
    for (const tr_instruction *(instruction) = (chain)->instructions; \
         (instruction) < (chain)->instructions + (chain)->count; (instruction)++)

/* Its chains run first, then the cross-sections and lookbacks of the same stage. */
typedef struct {
    size_t first_chain;
    size_t end_of[TR_CHAIN_SUMS + 1]; /* the chains of each kind */
    bool crosses;                     /* it has cross-sections or lookbacks */
} tr_stage;

typedef struct {
    bool is_reused, interprets; /* as tr_compute_options has them */
    const tr_graph *graph;
    tr_term *terms;
    size_t term_count;
    const tr_operator **operators; /* that its programs have, in the order of their names */
    size_t operator_count;
    tr_chain *chains;
    size_t chain_count;
    tr_stage *stages;
    size_t stage_count;
    size_t fields[TR_MAX_FIELDS]; /* indexes into the layout */
    size_t field_count;
    uint32_t *outputs; /* terms */
    size_t output_count;
    uint32_t keep;         /* a term, or TR_NONE */
    size_t output_columns; /* outputs lie in the first so many columns */
    size_t column_count;
    size_t number_count;
    size_t temporaries; /* the most of any chain */
    uint64_t binding;   /* how many times it has been bound */
    size_t state_words; /* of one symbol, once bound */
} tr_plan;

/* Start zeroed, but for is_reused and interprets. Borrows the graph. */
bool tr_plan_make(tr_plan *plan, const tr_graph *graph, const tr_layout *layout,
                  const uint32_t *outputs, size_t output_count, uint32_t keep, tr_error *err);
void tr_plan_free(tr_plan *plan);

/* The second half of making it: gives the terms their chains, stages and columns. */
bool tr_plan_schedule(tr_plan *plan, tr_error *err);

/* Writes a chain's instructions, and finds its kind. */
bool tr_plan_write_chain(tr_plan *plan, uint32_t index, tr_error *err);

/* Lays out the state for the constants that the graph has now. */
void tr_plan_bind(tr_plan *plan);

static inline double tr_term_constant(const tr_plan *plan, const tr_term *term, size_t index)
{
    return plan->graph->nodes[term->node->constants[index]].value;
}

static inline void tr_term_constants(const tr_plan *plan, const tr_term *term, double *constants)
{
    for (size_t i = 0; i < term->op->constant_count; i++)
        constants[i] = tr_term_constant(plan, term, i);
}

static inline bool tr_term_has_state(const tr_term *term)
{
    return term->kind == TR_TERM_OPERATOR && term->op->head_words > 0;
}

static inline bool tr_term_is_exact_sum(const tr_term *term)
{
    return term->kind == TR_TERM_OPERATOR && term->node->kind != TR_NODE_OPERATOR;
}

/* In a chain that is not serial, whatever has state is a window over a field. */
static inline bool tr_is_field_window(const tr_chain *chain, const tr_instruction *instruction)
{
    return chain->kind != TR_CHAIN_SERIAL && instruction->has_state;
}

static inline uint32_t tr_field_under(const tr_plan *plan, const tr_term *window)
{
    return plan->terms[window->inputs[0]].field;
}

#endif
