/* Turns expressions into nodes, putting each function's body in the place of its call. */
#include "engine/formula/clock.h"
#include "engine/formula/compiler.h"

enum { EXPRESSION_WORK = 50, MAX_WORK = 100000000 };

static const tr_node *node_of(const tr_compiler *c, const tr_operand *term)
{
    return &c->graph->nodes[term->node];
}

bool tr_expand_number(tr_compiler *c, const tr_frame *frame, const tr_expr *expr, tr_operand *out)
{
    return tr_expand(c, frame, expr, out) && tr_refuse_text(c, out, false);
}

/* Built-in functions choose between whole indicators by a constant, as ma does. The branch that is
 * not taken would only use up time and nodes. */
static bool is_passed_over(const tr_compiler *c, const tr_expr *expr, size_t operand,
                           uint32_t condition)
{
    if (!operand || !expr->phrase.source->built_in || strcmp(expr->operator_name, "if") != 0)
        return false;
    const tr_node *node = &c->graph->nodes[condition];
    return node->kind == TR_NODE_CONSTANT && !node->varies &&
           operand != (fabs(node->value) > 0 ? 1 : 2);
}

/* Arithmetic on durations gives one, so that sma(x, 2*5m) is refused as sma(x, 10m) is. */
static bool expand_operation(tr_compiler *c, const tr_frame *frame, const tr_expr *expr,
                             tr_operand *out)
{
    if (!strcmp(expr->operator_name, "equal")) return tr_expand_equality(c, frame, expr, out);
    uint32_t nodes[3] = {0};
    size_t count = 0;
    size_t durations = 0;
    for (const tr_expr *operand = expr->arguments; operand; operand = operand->next) {
        tr_operand term = {.node = nodes[0]};
        if (!is_passed_over(c, expr, count, nodes[0]) &&
            !tr_expand_number(c, frame, operand, &term))
            return false;
        nodes[count++] = term.node;
        durations += term.kind == TR_OPERAND_DURATION;
    }
    if (!tr_add_operator(c, expr->operator_name, nodes, &out->node)) return false;
    bool cancels = durations == 2 && strcmp(expr->operator_name, "divide") == 0;
    if (durations && !cancels && node_of(c, out)->kind == TR_NODE_CONSTANT)
        out->kind = TR_OPERAND_DURATION;
    return true;
}

/* How the term falls short of its type, or NULL. Constants' values are checked apart. */
static const char *mismatch(const tr_compiler *c, tr_type type, const tr_operand *term)
{
    if (type == TR_TYPE_TEXT) return term->kind == TR_OPERAND_TEXT ? NULL : "";
    if (type == TR_TYPE_TIES)
        return term->kind == TR_OPERAND_TEXT && tr_is_tie_rule(*term->text) ? NULL : "";
    if (term->kind == TR_OPERAND_TEXT) return ", not text";
    const tr_node *node = node_of(c, term);
    if (type == TR_TYPE_SERIES)
        return term->is_numeral && !isnan(node->value) ? ", not a number" : NULL;
    if (type == TR_TYPE_CONDITION)
        return term->kind == TR_OPERAND_DURATION ? ", not a duration" : NULL;
    if (type == TR_TYPE_GROUPING)
        return node->kind == TR_NODE_CONSTANT && (node->varies || !isnan(node->value))
                   ? ", not a number; over a window of time, use ts_rank, ts_zscore or the like"
                   : NULL;
    if (node->kind != TR_NODE_CONSTANT) return ", not a series";
    if (term->kind == TR_OPERAND_DURATION && (type == TR_TYPE_WINDOW || type == TR_TYPE_COUNT))
        return ", not a duration; it counts bars, whose length --bar sets";
    return NULL;
}

static bool check_argument(tr_compiler *c, const tr_statement *function,
                           const tr_def_parameter *parameter, tr_operand *term)
{
    tr_type type = parameter->type;
    if (type == TR_TYPE_ANY) return true;
    const char *fault = mismatch(c, type, term);
    if (fault)
        return tr_fail_at(c->err, *term->blame, "%s: %s must be %s%s", tr_signature(function).text,
                          parameter->name, tr_type_demand(type), fault);
    if (type < TR_TYPE_NUMBER || (term->kind == TR_OPERAND_DURATION && type == TR_TYPE_LAG))
        return true;
    if (c->alpha101 && (type == TR_TYPE_WINDOW || type == TR_TYPE_LAG) &&
        !tr_add_operator(c, "floor", (uint32_t[TR_MAX_ARGUMENTS]){term->node}, &term->node))
        return false;
    if (node_of(c, term)->varies) {
        tr_late_check check = {term->node, type, function->name, parameter->name, c->graph->checks};
        return (c->graph->checks = tr_keep(c, &check, sizeof check));
    }
    return tr_type_check(type, node_of(c, term)->value, function->name, parameter->name, c->err) ||
           tr_fail_at(c->err, *term->blame, "%s", c->err->message);
}

static bool expand_argument(tr_compiler *c, const tr_frame *frame,
                            const tr_def_parameter *parameter, const tr_expr *expr, tr_operand *out)
{
    if (parameter->type != TR_TYPE_TIES || expr->kind != TR_TOKEN_NAME || expr->is_call ||
        tr_find_argument(c, frame, expr->phrase))
        return tr_expand(c, frame, expr, out);
    *out = (tr_operand){
        .kind = TR_OPERAND_TEXT, .text = &expr->phrase, .blame = tr_blame(frame, &expr->phrase)};
    return true;
}

/* Other libraries pass a bar's fields to functions that read them by themselves here. */
static bool refuse_extra(tr_compiler *c, const tr_statement *function, const tr_expr *argument)
{
    bool is_field = argument->kind == TR_TOKEN_NAME && !argument->is_call &&
                    tr_find_field(c, argument->phrase) >= 0;
    return tr_fail_at(c->err, argument->phrase, "too many arguments for %s%s",
                      tr_signature(function).text,
                      is_field && function->name_phrase.source->built_in
                          ? "; a function that needs the bar's fields reads them by itself"
                          : "");
}

/* Which parameter the position-th argument is for. */
static bool find_parameter(tr_compiler *c, const tr_statement *function, const tr_expr *argument,
                           size_t position, size_t *index)
{
    *index = position;
    if (!argument->label.length)
        return position < function->parameter_count || refuse_extra(c, function, argument);
    for (*index = 0; *index < function->parameter_count; ++*index)
        if (tr_name_matches(c, argument->label, function->parameters[*index].name)) return true;
    return tr_fail_at(
        c->err, argument->label, "%s has no argument '%s'%s", tr_signature(function).text,
        tr_phrase_show(argument->label).text,
        tr_find_field(c, argument->label) >= 0 || position == 0 ? "; to compare, write ==" : "");
}

static bool is_prev(const tr_statement *function)
{
    return function->name_phrase.source->built_in && strcmp(function->name, "prev") == 0;
}

/* Expands the arguments that a call gives, up to the third of a function that repeats. */
static bool take_arguments(tr_compiler *c, const tr_frame *frame, const tr_statement *function,
                           const tr_expr **next, tr_operand *arguments)
{
    for (size_t position = 0; *next; *next = (*next)->next, position++) {
        size_t index;
        if (function->repeats && position == 2) return true;
        if (!find_parameter(c, function, *next, position, &index)) return false;
        const tr_def_parameter *parameter = &function->parameters[index];
        if (arguments[index].blame)
            return tr_fail_at(c->err, (*next)->phrase, "%s: %s is given twice",
                              tr_signature(function).text, parameter->name);
        tr_frame own = *frame;
        own.in_prev |= index == 0 && is_prev(function);
        if (!expand_argument(c, &own, parameter, *next, &arguments[index])) return false;
    }
    return true;
}

static bool expand_body(tr_compiler *c, tr_frame *frame, const tr_statement *function,
                        tr_operand *out)
{
    if (function->body) return tr_expand(c, frame, function->body, out);
    frame->outer_names = c->graph->later_names;
    for (frame->statement = function->locals; frame->statement;
         frame->statement = frame->statement->next)
        if (!tr_define_value(c, frame, out)) return false;
    return true;
}

/* Fills in the defaults, which may use the arguments before them, and expands the body. */
static bool apply(tr_compiler *c, const tr_definition *definition, const tr_phrase *site,
                  tr_operand *arguments, tr_operand *out)
{
    const tr_statement *function = definition->function;
    tr_frame inner = {definition->scope, function->parameters, arguments, .site = site};
    for (; inner.argument_count < function->parameter_count; inner.argument_count++) {
        const tr_def_parameter *parameter = &function->parameters[inner.argument_count];
        tr_operand *term = &arguments[inner.argument_count];
        if (!term->blame && !parameter->fallback)
            return tr_fail_at(c->err, *site, "%s: %s is missing", tr_signature(function).text,
                              parameter->name);
        if (!term->blame && !expand_argument(c, &inner, parameter, parameter->fallback, term))
            return false;
        if (!check_argument(c, function, parameter, term)) return false;
    }
    if (!expand_body(c, &inner, function, out)) return false;
    out->blame = site;
    out->is_numeral = false;
    return true;
}

static bool expand_call(tr_compiler *c, const tr_frame *frame, const tr_expr *call, tr_operand *out)
{
    if (call->phrase.at[0] == '$') return tr_expand_primitive(c, frame, call, out);
    const tr_definition *definition = tr_find_definition(c, frame->scope, call->phrase, true);
    if (!definition && tr_name_matches(c, call->phrase, "on"))
        return tr_expand_on(c, frame, call, out);
    if (!definition) return tr_unknown_function(c, frame, call->phrase);

    const tr_statement *function = definition->function;
    const tr_phrase *site = tr_blame(frame, &call->phrase);
    const tr_expr *next = call->arguments;
    tr_operand arguments[TR_MAX_PARAMETERS] = {{0}};
    if (!take_arguments(c, frame, function, &next, arguments) ||
        !apply(c, definition, site, arguments, out))
        return false;
    for (; next; next = next->next) {
        arguments[0] = *out;
        if (!expand_argument(c, frame, &function->parameters[1], next, &arguments[1]) ||
            !apply(c, definition, site, arguments, out))
            return false;
    }
    return true;
}

/* Takes `prefix`, in any case, off the front of a longer name. */
static bool take_prefix(tr_phrase *name, const char *prefix)
{
    size_t length = strlen(prefix);
    if (name->length <= length ||
        !tr_phrase_is_any_case((tr_phrase){name->source, name->at, length}, prefix))
        return false;
    name->at += length;
    name->length -= length;
    return true;
}

/* The paper's adv20 is adv(20), and its IndClass.sector is the grouping `sector`. */
static bool expand_paper_name(tr_compiler *c, const tr_frame *frame, const tr_expr *expr,
                              tr_operand *out)
{
    tr_expr rest = {.kind = TR_TOKEN_NAME, .phrase = expr->phrase};
    if (take_prefix(&rest.phrase, "indclass.")) {
        bool ok = tr_expand(c, frame, &rest, out);
        out->blame = &expr->phrase;
        return ok;
    }
    if (!take_prefix(&rest.phrase, "adv") ||
        strspn(rest.phrase.at, "0123456789") != rest.phrase.length)
        return tr_unknown_name(c, frame, expr->phrase);

    double days = 0;
    for (size_t i = 0; i < rest.phrase.length; i++)
        days = 10 * days + (rest.phrase.at[i] - '0');
    tr_phrase name = {expr->phrase.source, expr->phrase.at, strlen("adv")};
    tr_operand arguments[TR_MAX_PARAMETERS] = {{.blame = &expr->phrase}};
    return tr_add_constant(c, days, &arguments[0].node) &&
           apply(c, tr_find_definition(c, frame->scope, name, true), &expr->phrase, arguments, out);
}

/* An argument, a formula, a field, or else a function that needs no brackets. */
static bool expand_name(tr_compiler *c, const tr_frame *frame, const tr_expr *expr, tr_operand *out)
{
    bool quoted = expr->kind == TR_TOKEN_QUOTED_NAME;
    const tr_operand *argument = quoted ? NULL : tr_find_argument(c, frame, expr->phrase);
    if (argument) {
        *out = *argument;
        out->is_numeral = false;
        return true;
    }
    const tr_statement *later =
        frame->in_prev && !quoted ? tr_find_later(c, frame, expr->phrase) : NULL;
    if (later) return tr_add_later(c, frame, later, out);
    const tr_definition *value =
        quoted ? NULL : tr_find_definition(c, frame->scope, expr->phrase, false);
    if (value) {
        out->kind = value->value.kind;
        out->node = value->value.node;
        return true;
    }
    /* A column or a table named like a function hides it from the user, but not from built-ins. */
    bool built_in = expr->phrase.source->built_in;
    int field = tr_find_field(c, expr->phrase);
    if (!quoted && (built_in || (field < 0 && tr_find_table(c, expr->phrase) == TR_NO_TABLE))) {
        const tr_definition *called = tr_find_definition(c, frame->scope, expr->phrase, true);
        if (called && called->function->parameter_count == 0)
            return expand_call(c, frame, expr, out);
    }
    if (field >= 0) {
        tr_node node = {.kind = TR_NODE_FIELD, .text = c->layout->names[field]};
        return tr_add_node(c, node, &out->node);
    }
    bool is_column;
    if (!tr_expand_column(c, expr->phrase, out, &is_column)) return false;
    if (is_column) return true;
    if (c->alpha101 && !built_in && !quoted) return expand_paper_name(c, frame, expr, out);
    return tr_unknown_name(c, frame, expr->phrase);
}

static bool expand_kind(tr_compiler *c, const tr_frame *frame, const tr_expr *expr, tr_operand *out)
{
    switch (expr->kind) {
    case TR_TOKEN_NUMBER:
    case TR_TOKEN_DURATION:
        if (expr->kind == TR_TOKEN_DURATION && isnan(expr->number))
            return tr_fail_at(
                c->err, expr->phrase,
                "months differ in length, so only on() takes them; write days, such as 30d");
        out->is_numeral = expr->kind == TR_TOKEN_NUMBER;
        out->kind = out->is_numeral ? TR_OPERAND_NUMBER : TR_OPERAND_DURATION;
        return tr_add_constant(c, expr->number, &out->node);
    case TR_TOKEN_TEXT:
        out->kind = TR_OPERAND_TEXT;
        out->text = &expr->phrase;
        return true;
    case TR_TOKEN_MARK:
        return expand_operation(c, frame, expr, out);
    default:
        return expr->is_call ? expand_call(c, frame, expr, out) : expand_name(c, frame, expr, out);
    }
}

bool tr_expand(tr_compiler *c, const tr_frame *frame, const tr_expr *expr, tr_operand *out)
{
    *out = (tr_operand){.blame = tr_blame(frame, &expr->phrase)};
    c->work += EXPRESSION_WORK;
    if (c->work > MAX_WORK)
        return tr_fail_at(c->err, *out->blame,
                          "with their functions written out, formulas may have at most about %d "
                          "terms in all",
                          MAX_WORK / EXPRESSION_WORK);
    if (c->depth == TR_MAX_DEPTH)
        return tr_fail_at(c->err, *out->blame,
                          "a formula may chain at most %d operations and calls; name a part of it",
                          TR_MAX_DEPTH);
    c->depth++;
    bool ok = expand_kind(c, frame, expr, out);
    c->depth--;
    return ok;
}
