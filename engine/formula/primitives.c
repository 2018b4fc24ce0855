/* The $NAME calls that built-in functions are made of: the operators, and the forms below. Only
 * the embedded files can make them, so their arguments are trusted to be in order. */
#include "engine/base/memory.h"
#include "engine/base/symbols.h"
#include "engine/formula/compiler.h"

typedef struct {
    const char *name;
    tr_cross_section_kind kind;
} named_kind;

static const named_kind tie_rules[] = {
    {"average", TR_CROSS_RANK_AVERAGE}, {"min", TR_CROSS_RANK_MIN},
    {"max", TR_CROSS_RANK_MAX},         {"dense", TR_CROSS_RANK_DENSE},
    {"ordinal", TR_CROSS_RANK_ORDINAL},
};

static const named_kind aggregates[] = {
    {"count", TR_CROSS_COUNT},       {"sum", TR_CROSS_SUM}, {"mean", TR_CROSS_MEAN},
    {"stddev", TR_CROSS_STDDEV},     {"min", TR_CROSS_MIN}, {"max", TR_CROSS_MAX},
    {"quantile", TR_CROSS_QUANTILE},
};

static bool find_kind(const named_kind *list, size_t count, tr_span name,
                      tr_cross_section_kind *kind)
{
    for (size_t i = 0; i < count; i++) {
        if (!tr_span_is_any_case(name, list[i].name)) continue;
        *kind = list[i].kind;
        return true;
    }
    return false;
}

bool tr_ties_find(tr_span name, tr_cross_section_kind *kind)
{
    return find_kind(tie_rules, TR_COUNT(tie_rules), name, kind);
}

/* A call whose arguments are expanded. */
typedef struct {
    const tr_span *site;
    const tr_span *text; /* its one argument that is text, if any */
    bool ends_in_duration;
    size_t count;
    uint32_t nodes[TR_MAX_ARGUMENTS]; /* the other arguments */
} primitive_call;

static bool add_group(tr_compiler *c, uint32_t by, tr_node *node)
{
    const tr_node *group = &c->graph->nodes[by];
    if (group->kind == TR_NODE_CONSTANT) return true;
    node->inputs[node->input_count++] = by;
    return group->kind == TR_NODE_GROUP ||
           tr_nodes_apply_named(c->graph, "group_number", (uint32_t[TR_MAX_ARGUMENTS]){by},
                                &node->inputs[1], c->err);
}

/* (KIND, x, by[, argument]) */
static bool add_cross_section(tr_compiler *c, const primitive_call *call, const named_kind *kinds,
                              size_t kind_count, uint32_t *out)
{
    if (c->layout->ticks)
        return tr_fail_at(c->err, *call->site,
                          "%s compares symbols at one time, and raw ticks would hold only those "
                          "that just traded; make bars with --bar, as in --bar 1m",
                          tr_span_show(*call->site).text);
    tr_node node = {.kind = TR_NODE_CROSS_SECTION,
                    .input_count = 1,
                    .constant_count = call->count - 2,
                    .inputs = {call->nodes[0]},
                    .constants = {call->nodes[2]}};
    find_kind(kinds, kind_count, *call->text, &node.cross_section);
    return add_group(c, call->nodes[1], &node) && tr_nodes_add(c->graph, node, out, c->err);
}

static bool make_rank(tr_compiler *c, const primitive_call *call, uint32_t *out)
{
    return add_cross_section(c, call, tie_rules, TR_COUNT(tie_rules), out);
}

static bool make_aggregate(tr_compiler *c, const primitive_call *call, uint32_t *out)
{
    return add_cross_section(c, call, aggregates, TR_COUNT(aggregates), out);
}

static bool make_universe(tr_compiler *c, const primitive_call *call, uint32_t *out)
{
    (void)call;
    *out = c->universe;
    return *out != TR_NO_NODE || tr_nodes_constant(c->graph, 1, out, c->err);
}

static bool make_day(tr_compiler *c, const primitive_call *call, uint32_t *out)
{
    (void)call;
    return tr_nodes_add(c->graph, (tr_node){.kind = TR_NODE_DAY}, out, c->err);
}

static bool make_time_of_day(tr_compiler *c, const primitive_call *call, uint32_t *out)
{
    (void)call;
    return tr_nodes_add(c->graph, (tr_node){.kind = TR_NODE_TIME_OF_DAY}, out, c->err);
}

static bool make_is_symbol(tr_compiler *c, const primitive_call *call, uint32_t *out)
{
    if (call->text->length > TR_MAX_SYMBOL_BYTES)
        return tr_fail_at(c->err, *call->text, "a symbol may have at most %d bytes",
                          TR_MAX_SYMBOL_BYTES);
    tr_node node = {.kind = TR_NODE_IS_SYMBOL,
                    .text = tr_arena_text(c->arena, call->text->at, call->text->length, c->err)};
    return node.text && tr_nodes_add(c->graph, node, out, c->err);
}

/* (x, a count of bars or a duration) */
static bool make_lag(tr_compiler *c, const primitive_call *call, uint32_t *out)
{
    if (!call->ends_in_duration)
        return tr_nodes_apply_named(c->graph, "delay", call->nodes, out, c->err);
    const tr_node *lag = &c->graph->nodes[call->nodes[1]];
    double milliseconds = round(lag->value * 1e3);
    if (lag->varies)
        return tr_fail_at(c->err, *call->site, "a duration cannot depend on a parameter");
    if (milliseconds < 0)
        return tr_fail_at(c->err, *call->site, "a negative lag would look ahead into the future");
    if (!(milliseconds < 9.2e12))
        return tr_fail_at(c->err, *call->site, "a duration must be shorter than 291 years");
    *out = call->nodes[0];
    if (milliseconds == 0) return true;

    tr_node node = {.kind = TR_NODE_LOOKBACK,
                    .input_count = 1,
                    .inputs = {call->nodes[0]},
                    .duration_ns = (int64_t)milliseconds * 1000000};
    uint32_t pair[TR_MAX_ARGUMENTS] = {call->nodes[0]};
    return tr_nodes_add(c->graph, node, &pair[1], c->err) &&
           tr_nodes_apply_named(c->graph, "given", pair, out, c->err);
}

static const struct {
    const char *name;
    bool takes_text; /* as its first argument */
    bool (*make)(tr_compiler *c, const primitive_call *call, uint32_t *out);
} forms[] = {
    {"rank", true, make_rank},
    {"aggregate", true, make_aggregate},
    {"is_symbol", true, make_is_symbol},
    {"universe", false, make_universe},
    {"day", false, make_day},
    {"time_of_day", false, make_time_of_day},
    {"lag", false, make_lag},
};

static bool take_arguments(tr_compiler *c, const tr_frame *frame, const tr_expr *argument,
                           bool takes_text, primitive_call *call)
{
    tr_operand term;
    if (takes_text) {
        if (!tr_expand(c, frame, argument, &term)) return false;
        call->text = term.text;
        argument = argument->next;
    }
    for (; argument; argument = argument->next) {
        if (!tr_expand_number(c, frame, argument, &term)) return false;
        call->nodes[call->count++] = term.node;
        call->ends_in_duration = term.kind == TR_OPERAND_DURATION;
    }
    return true;
}

/* $if_field(NAME, ...), $if_window(n, ...) and $if_dense(ties, ...) expand their second argument or
 * their third, never both. */
static bool choose(tr_compiler *c, const tr_frame *frame, const tr_expr *call, tr_operand *out)
{
    const tr_expr *test = call->arguments;
    bool holds;
    if (tr_span_is(call->span, "$if_field")) {
        holds = tr_find_field(c, test->span) >= 0;
    } else if (tr_span_is(call->span, "$if_dense")) {
        if (!tr_expand(c, frame, test, out)) return false;
        holds = tr_span_is_any_case(*out->text, "dense");
    } else {
        if (!tr_expand_number(c, frame, test, out)) return false;
        const tr_node *n = &c->graph->nodes[out->node];
        holds = n->kind == TR_NODE_CONSTANT && (n->varies || n->value >= 2);
    }
    return tr_expand(c, frame, holds ? test->next : test->next->next, out);
}

bool tr_expand_primitive(tr_compiler *c, const tr_frame *frame, const tr_expr *call,
                         tr_operand *out)
{
    tr_span name = {call->span.source, call->span.at + 1, call->span.length - 1};
    if (strncmp(name.at, "if_", strlen("if_")) == 0) return choose(c, frame, call, out);

    primitive_call expanded = {.site = out->place};
    for (size_t i = 0; i < TR_COUNT(forms); i++)
        if (tr_span_is(name, forms[i].name))
            return take_arguments(c, frame, call->arguments, forms[i].takes_text, &expanded) &&
                   forms[i].make(c, &expanded, &out->node);

    const tr_operator *op = tr_operator_find(name.at, name.length);
    if (!take_arguments(c, frame, call->arguments, false, &expanded)) return false;
    if (!op || expanded.count != op->input_count + op->constant_count)
        return tr_fail_at(c->err, call->span, "no primitive has this name and these arguments");
    return tr_nodes_apply(c->graph, op, expanded.nodes, &out->node, c->err);
}
