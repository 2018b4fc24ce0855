/* From a run's settings to its graph: which formulas there are, and what their names mean. */
#include "engine/base/memory.h"
#include "engine/formula/compiler.h"
#include "engine/formula/library.h"

#include <stdlib.h>

static const char default_averages[] = "fast=sma(close,13); slow=sma(close,50)";
static const char default_rank[] = "r=rank(-(fast/slow-1))";

/* A function, or with NULL the value. */
static bool define(tr_compiler *c, const char *name, const tr_statement *function, tr_operand value)
{
    tr_definition definition = {name, function, false, value, c->scope, c->scope};
    return (c->scope = tr_keep(c, &definition, sizeof definition));
}

/* A dialect's functions, like a user's, see the prelude and what came before. */
static bool load_dialect(tr_compiler *c, const char *dialect)
{
    tr_statement *function;
    if (!tr_library_parse(dialect, &c->graph->arena, &function, c->err)) return false;
    for (; function; function = function->next) {
        tr_definition each = {function->name, function, true, .scope = c->scope, c->scope};
        if (!(c->scope = tr_keep(c, &each, sizeof each))) return false;
    }
    return true;
}

/* SQL's names are the same in any case, so values' names must differ by more than that. */
static bool check_new_name(tr_compiler *c, tr_phrase name, bool function)
{
    if (++c->definition_count > TR_MAX_DEFINITIONS)
        return tr_fail_at(c->err, name, "a run may define at most %d names", TR_MAX_DEFINITIONS);
    for (const tr_definition *old = c->scope; old && !old->built_in; old = old->earlier) {
        if ((old->function != NULL) != function) continue;
        if (function ? tr_name_matches(c, name, old->name) : tr_phrase_is_any_case(name, old->name))
            return tr_fail_at(c->err, name, "'%s' is already defined", old->name);
    }
    return true;
}

static bool check_column_name(tr_compiler *c, tr_phrase name)
{
    enum { KEY_COLUMNS = 3 };
    static const char *const columns[] = {"time", "time_ns", "symbol", "open",
                                          "high", "low",     "close",  "volume"};
    for (size_t i = 0; i < TR_COUNT(columns); i++)
        if (tr_phrase_is_any_case(name, columns[i]) &&
            (i < KEY_COLUMNS || tr_layout_find(c->layout, columns[i]) >= 0))
            return tr_fail_at(c->err, name,
                              "the results already have a column '%s'; choose another name",
                              columns[i]);
    return true;
}

static bool parse_expression(tr_compiler *c, const char *text, const char *flag, tr_expr **expr)
{
    const tr_source *source = tr_keep(c, &(tr_source){.text = text, .label = flag}, sizeof *source);
    return source && tr_parse_expression(source, &c->graph->arena, expr, c->err);
}

/* Declares the NAME of each NAME=..., as the node with the next index. */
static bool declare(tr_compiler *c, const tr_texts *declarations, const char *flag, tr_node node)
{
    for (; node.index < declarations->count; node.index++) {
        const char *text = declarations->items[node.index].text;
        size_t length = strcspn(text, "=");
        const char *name = tr_keep(c, text, length);
        tr_expr *expr;
        if (!name || !parse_expression(c, name, flag, &expr)) return false;
        tr_phrase phrase = {expr->phrase.source, name, length};
        if (expr->kind != TR_TOKEN_NAME || expr->phrase.length != length ||
            length > TR_MAX_NAME_BYTES)
            return tr_fail_at(c->err, phrase,
                              "expected NAME=..., with a name of letters, digits and _");
        tr_operand value = {0};
        if (!check_new_name(c, phrase, false) || !tr_add_node(c, node, &value.node) ||
            !define(c, name, NULL, value))
            return false;
    }
    return true;
}

static bool is_rank(tr_compiler *c, const tr_expr *body)
{
    if (!body->is_call) return false;
    const tr_definition *called = tr_find_definition(c, c->scope, body->phrase, true);
    return called && called->built_in &&
           (strcmp(called->name, "rank") == 0 || strcmp(called->name, "pct_rank") == 0);
}

static bool add_formula(tr_compiler *c, const tr_statement *statement, bool alert)
{
    tr_graph *graph = c->graph;
    if (graph->formula_count == TR_MAX_FORMULAS)
        return tr_fail_at(c->err, statement->name_phrase, "a run may have at most %d formulas",
                          TR_MAX_FORMULAS);
    tr_operand value;
    tr_frame frame = {.scope = c->scope, .statement = statement};
    if (!check_column_name(c, statement->name_phrase) || !tr_define_value(c, &frame, &value) ||
        !TR_GROW(graph->formulas, graph->formula_capacity, graph->formula_count + 1, c->err))
        return false;
    tr_phrase body = statement->body_text;
    const char *text = tr_keep(c, body.at, body.length);
    if (!text) return false;
    tr_formula_role role = statement->name[0] == '_' ? TR_FORMULA_HIDDEN : TR_FORMULA_STORED;
    graph->formulas[graph->formula_count++] =
        (tr_formula){statement->name, text, value.node, alert ? TR_FORMULA_ALERT : role,
                     is_rank(c, statement->body)};
    c->scope = frame.scope;
    return true;
}

static bool parse_statements(tr_compiler *c, tr_source given, tr_statement **first)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (given.is_file && strncmp(given.text, byte_order_mark, strlen(byte_order_mark)) == 0)
        given.text += strlen(byte_order_mark);
    const tr_source *source = tr_keep(c, &given, sizeof given);
    return source && tr_parse_statements(source, &c->graph->arena, first, c->err);
}

static bool add_statements(tr_compiler *c, const tr_statement *statement, bool alerts)
{
    for (; statement; statement = statement->next) {
        if (!check_new_name(c, statement->name_phrase, statement->is_function)) return false;
        if (statement->is_function ? !define(c, statement->name, statement, (tr_operand){0})
                                   : !add_formula(c, statement, alerts || statement->is_alert))
            return false;
    }
    return true;
}

static bool add_source(tr_compiler *c, tr_source source, bool alerts)
{
    tr_statement *first;
    return parse_statements(c, source, &first) && add_statements(c, first, alerts);
}

/* Those of -i and -f make one list, since prev may name a formula of a later one. */
static bool parse_formulas(tr_compiler *c, tr_statement **link)
{
    const char *path = "formulas";
    const tr_texts *sources = &c->settings->formulas.sources;
    for (size_t i = 0; i < sources->count; i++) {
        struct tr_text given = sources->items[i];
        bool is_file = given.kind == TR_FORMULA_FILE;
        tr_source source = {given.text, is_file ? path : NULL, .is_file = is_file};
        if (given.kind == TR_FORMULA_PATH)
            path = given.text;
        else if (!parse_statements(c, source, link))
            return false;
        while (*link)
            link = &(*link)->next;
    }
    return true;
}

static bool add_formulas(tr_compiler *c)
{
    tr_statement *first = NULL;
    if (!parse_formulas(c, &first) || !add_statements(c, first, false)) return false;
    if (c->graph->formula_count || tr_has_strategy(c->settings)) return true;
    c->graph->has_defaults = true;
    return add_source(c, (tr_source){.text = default_averages}, false) &&
           (c->layout->ticks || add_source(c, (tr_source){.text = default_rank}, false));
}

static bool add_condition(tr_compiler *c, const char *text, const char *flag, uint32_t *node)
{
    if (!text) return true;
    tr_expr *expr;
    tr_operand value;
    if (!parse_expression(c, text, flag, &expr) ||
        !tr_expand_number(c, &(tr_frame){.scope = c->scope}, expr, &value))
        return false;
    *node = value.node;
    return true;
}

/* The universe may use the formulas, whose cross-sections depend on it. So they are compiled twice:
 * over all rows for the universe itself, and then within it. */
static bool add_formulas_in_universe(tr_compiler *c)
{
    tr_graph *graph = c->graph;
    tr_compiler start = *c;
    if (!add_formulas(c) ||
        !add_condition(c, c->settings->formulas.where, "--where", &graph->where))
        return false;
    if (graph->where == TR_NO_NODE) return true;
    *c = start;
    c->universe = graph->where;
    graph->formula_count = 0;
    return add_formulas(c);
}

static bool add_rules(tr_compiler *c)
{
    for (tr_rule rule = 0; rule < TR_RULE_COUNT; rule++) {
        tr_rule_text given = tr_rule_text_of(c->settings, rule);
        const char *text = given.text ? tr_keep(c, given.text, given.length) : NULL;
        c->graph->rules[rule] = TR_NO_NODE;
        if (given.text && !(text && add_condition(c, text, given.flag, &c->graph->rules[rule])))
            return false;
    }
    if (tr_has_strategy(c->settings)) c->graph->rules[TR_RULE_WHERE] = c->graph->where;
    return true;
}

static bool close_loops(tr_compiler *c)
{
    tr_graph *graph = c->graph;
    for (size_t i = 0; i < graph->formula_count; i++)
        if (!tr_close_loops(c, &graph->formulas[i].node)) return false;
    for (tr_rule rule = 0; rule < TR_RULE_COUNT; rule++)
        if (!tr_close_loops(c, &graph->rules[rule])) return false;
    for (size_t i = 0; i < graph->ticks.count; i++)
        if (!tr_close_loops(c, &graph->ticks.terms[i].node)) return false;
    return tr_close_loops(c, &graph->ticks.filter) && tr_close_loops(c, &graph->where) &&
           tr_close_loops(c, &graph->keep);
}

static bool build(tr_compiler *c)
{
    const tr_formulas_settings *formulas = &c->settings->formulas;
    const tr_study_settings *study = &c->settings->study;
    c->alpha101 = formulas->dialect;
    if ((c->alpha101 && !load_dialect(c, formulas->dialect)) ||
        !declare(c, &formulas->groups, "--groups", (tr_node){.kind = TR_NODE_JOINED}) ||
        !declare(c, &study->parameters, "--param",
                 (tr_node){.kind = TR_NODE_CONSTANT, .varies = true, .value = NAN}) ||
        !add_formulas_in_universe(c) ||
        !add_condition(c, formulas->keep, "--keep", &c->graph->keep) ||
        !add_condition(c, formulas->tick_filter, "--tick-filter", &c->graph->ticks.filter) ||
        !add_rules(c))
        return false;
    for (size_t i = 0; i < c->settings->alerting.alerts.count; i++) {
        tr_source alert = {.text = c->settings->alerting.alerts.items[i].text, .label = "--alert"};
        if (!add_source(c, alert, true)) return false;
    }
    return close_loops(c);
}

tr_graph *tr_graph_compile(const tr_settings *settings, const tr_layout *layout, tr_error *err)
{
    tr_graph *graph = tr_allocate(sizeof *graph, err);
    if (!graph) return NULL;
    graph->where = graph->keep = graph->ticks.filter = TR_NO_NODE;
    graph->local_dates = settings->local_dates;
    graph->bar = graph->local_dates.apply ? (tr_bar_length){TR_BAR_DAYS, 1} : settings->bars.length;
    graph->joins = settings->joins;
    tr_compiler c = {graph, settings, layout, err, .universe = TR_NO_NODE};
    c.prelude = tr_prelude_new(&graph->arena, err);
    bool built = c.prelude && build(&c);
    if (c.prelude && tr_prelude_ok(c.prelude, err) && built) return graph;
    tr_graph_free(graph);
    return NULL;
}

bool tr_graph_reads(const tr_graph *graph, const char *field)
{
    for (const tr_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (tr_reads_field(node) && strcmp(node->text, field) == 0) return true;
    return false;
}

size_t tr_varying_rules(const tr_graph *graph, uint32_t nodes[TR_RULE_COUNT])
{
    size_t count = 0;
    for (tr_rule rule = 0; rule < TR_RULE_COUNT; rule++)
        if (tr_graph_rule_varies(graph, rule)) nodes[count++] = graph->rules[rule];
    return count;
}

bool tr_graph_report(const tr_graph *graph, const tr_symbols *symbols, tr_notes *notes,
                     tr_error *err)
{
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < graph->node_count; i++) {
        const tr_node *node = &graph->nodes[i];
        uint32_t symbol;
        if (node->kind != TR_NODE_IS_SYMBOL ||
            tr_symbols_find(symbols, node->text, strlen(node->text), &symbol))
            continue;
        if (count++ == 0) first = node->text;
    }
    if (!tr_notes_add(notes, "unknown_bar_length", graph->lacks_bar, err,
                      "on() cannot tell when the input's bars end, so each longer bar is seen one "
                      "bar late; give their length, as in --bar 1m"))
        return false;
    return !first || tr_notes_add(notes, "unknown_symbols", count, err,
                                  "symbols that formulas name and the input lacks: %zu (%s%s)",
                                  count, tr_show_text(first).text, count > 1 ? ", ..." : "");
}

void tr_graph_free(tr_graph *graph)
{
    if (!graph) return;
    tr_arena_free(&graph->arena);
    free(graph->slots);
    free(graph->nodes);
    free(graph->formulas);
    free(graph);
}
