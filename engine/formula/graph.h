/* Formulas compiled to primitives, with shared subexpressions merged and constants folded. */
#ifndef TR_GRAPH_H
#define TR_GRAPH_H

#include "engine/base/batch.h"
#include "engine/base/notes.h"
#include "engine/base/symbols.h"
#include "engine/formula/arena.h"
#include "engine/formula/operator.h"
#include "engine/formula/tick_terms.h"
#include "engine/options/rules.h"
#include "kernels/cross_section/kind.h"

#define TR_NO_NODE UINT32_MAX

typedef enum {
    TR_NODE_CONSTANT,      /* value, or NaN for null; if it varies, the index-th parameter or op */
    TR_NODE_FIELD,         /* text names it */
    TR_NODE_DAY,           /* the trading day, in days since 1970 */
    TR_NODE_TIME_OF_DAY,   /* seconds since the local midnight */
    TR_NODE_GROUP,         /* numbers the values of a TR_NODE_JOINED, or of a text field */
    TR_NODE_IS_SYMBOL,     /* 1 where the symbol is text, else 0 */
    TR_NODE_OPERATOR,      /* op */
    TR_NODE_FIELD_SUM,     /* exact, of the field that text names; constants: the window */
    TR_NODE_FIELD_MEAN,    /* the same */
    TR_NODE_CROSS_SECTION, /* inputs: x, and a group if any; constants: its argument if any */
    TR_NODE_LOOKBACK,      /* the last defined x at or before duration_ns ago; inputs: x */
    TR_NODE_SAME_TIME,     /* inputs: x, the day and the time of day; constants: the days */
    TR_NODE_ON,            /* inputs[0] on another clock, as engine/formula/clock.h says */
    TR_NODE_JOINED,        /* the column that text names, of the index-th table */
    TR_NODE_LATER,         /* a name that prev uses before its definition, which inputs[0] gets */
    TR_NODE_BLANK          /* a column of zeros, in a stand-in */
} tr_node_kind;

typedef struct {
    tr_node_kind kind;
    size_t input_count;
    size_t constant_count;
    uint32_t inputs[TR_MAX_ARGUMENTS];    /* earlier nodes, of any kind */
    uint32_t constants[TR_MAX_ARGUMENTS]; /* earlier TR_NODE_CONSTANTs */
    bool varies;                          /* it depends on a parameter */
    bool is_open; /* it depends on a TR_NODE_LATER; no finished formula does */
    double value;
    const tr_operator *op;
    tr_cross_section_kind cross_section;
    size_t index;
    int64_t duration_ns;
    const char *text;
} tr_node;

/* Whether its text names a field whose values it reads. */
static inline bool tr_reads_field(const tr_node *node)
{
    return node->kind == TR_NODE_FIELD || node->kind == TR_NODE_FIELD_SUM ||
           node->kind == TR_NODE_FIELD_MEAN;
}

typedef enum {
    TR_FORMULA_STORED,
    TR_FORMULA_HIDDEN, /* its name starts with _ */
    TR_FORMULA_ALERT
} tr_formula_role;

typedef struct {
    const char *name;
    const char *text;
    uint32_t node;
    tr_formula_role role;
    bool is_rank; /* its outermost function is rank or pct_rank */
} tr_formula;

/* Nodes that no formula reaches may remain. */
typedef struct {
    tr_node *nodes;
    size_t node_count;
    tr_formula *formulas;
    size_t formula_count;
    bool has_defaults;             /* since no formula was given */
    uint32_t where;                /* already applied to every cross-section; or TR_NO_NODE */
    uint32_t keep;                 /* or TR_NO_NODE */
    uint32_t rules[TR_RULE_COUNT]; /* the formulas of a strategy, each TR_NO_NODE if it lacks it */
    tr_bar_length bar;             /* of --bar, or a day with local dates */
    tr_local_dates local_dates;    /* the settings' */
    bool lacks_bar;                /* an on() within the day cannot tell when the rows end */
    struct tr_joins *joins;        /* the settings' */
    tr_tick_terms ticks;

    /* The rest is the compiler's own. */
    tr_arena arena;
    size_t node_capacity, formula_capacity;
    uint32_t *slots; /* a hash table of nodes, each plus 1 */
    size_t slot_count;
    const struct tr_late_check *checks;
    const struct tr_later_name *later_names; /* the newest first */
    const struct tr_loop *loops;
} tr_graph;

/* Compiles the formulas of -i and -f in the order given, then --where, --keep and --alert. Each
 * --groups and --param declares a name. With no formula it makes the default ones. `layout` is that
 * of the bars. The caller owns the result. */
tr_graph *tr_graph_compile(const tr_settings *settings, const tr_layout *layout, tr_error *err);
void tr_graph_free(tr_graph *graph);

/* A copy of the nodes that borrows nothing, and compiles to the same programs. Whatever needs a
 * calendar, symbols or another clock is blank in it. The caller owns the result. */
tr_graph *tr_graph_stand_in(const tr_graph *graph, tr_error *err);

/* Whether the strategy has that rule, and it is no constant. */
static inline bool tr_graph_rule_varies(const tr_graph *graph, tr_rule rule)
{
    return graph->rules[rule] != TR_NO_NODE &&
           graph->nodes[graph->rules[rule]].kind != TR_NODE_CONSTANT;
}

/* Lists the nodes of the rules for which tr_graph_rule_varies, and gives their count. */
size_t tr_varying_rules(const tr_graph *graph, uint32_t nodes[TR_RULE_COUNT]);

/* Gives the parameters values, in the order of --param, and updates every constant
 * that varies. Refuses what a literal would be refused for, such as a window of 0. Constants that
 * vary are NaN until then. */
bool tr_graph_bind(tr_graph *graph, const double *parameters, tr_error *err);

/* Whether any node reads the field. */
bool tr_graph_reads(const tr_graph *graph, const char *field);

/* Refuses formulas of the ticks that cannot be computed from an input of this layout. */
bool tr_graph_check_ticks(const tr_graph *graph, const tr_settings *settings,
                          const tr_layout *input, tr_error *err);

/* Adds the symbols that formulas name and that never came. */
bool tr_graph_report(const tr_graph *graph, const tr_symbols *symbols, tr_notes *notes,
                     tr_error *err);

#endif
