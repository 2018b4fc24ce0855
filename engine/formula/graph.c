/* From a run's settings to its graph: which formulas there are, and what their names mean. */
#include "engine/base/memory.h"
#include "engine/formula/compiler.h"
#include "engine/formula/library.h"

#include <stdlib.h>

static const char default_averages[] = "fast=sma(close,13); slow=sma(close,50)";
static const char default_rank[] = "r=rank(-(fast/slow-1))";

typedef struct {
    tr_compiler c;
    const tr_settings *settings;
    tr_definition *scope;
    size_t definition_count;
} builder;

static tr_definition *define(builder *b, const char *name)
{
    tr_definition *definition = tr_arena_take(b->c.arena, sizeof *definition, b->c.err);
    if (!definition) return NULL;
    *definition = (tr_definition){.name = name, .scope = b->scope, .earlier = b->scope};
    b->scope = definition;
    return definition;
}

static bool define_value(builder *b, const char *name, tr_operand value)
{
    tr_definition *definition = define(b, name);
    if (definition) definition->value = value;
    return definition != NULL;
}

static bool add_function(builder *b, const tr_statement *statement)
{
    tr_definition *definition = define(b, statement->name);
    if (definition) definition->function = statement;
    return definition != NULL;
}

/* The prelude's functions see each other, in any order. All others see only what came before. */
static bool load_library(builder *b, const char *dialect)
{
    tr_statement *function;
    if (!tr_library_parse(dialect, b->c.arena, &function, b->c.err)) return false;
    for (; function; function = function->next)
        if (!add_function(b, function)) return false;
    for (tr_definition *each = b->scope; each && !dialect; each = each->earlier)
        each->scope = b->scope;
    return true;
}

/* SQL's names are the same in any case, so values' names must differ by more than that. */
static bool check_new_name(builder *b, tr_span name, bool function)
{
    if (++b->definition_count > TR_MAX_DEFINITIONS)
        return tr_fail_at(b->c.err, name, "a run may define at most %d names", TR_MAX_DEFINITIONS);
    for (const tr_definition *old = b->scope; old; old = old->earlier) {
        if (old->function && old->function->name_span.source->built_in) break;
        if ((old->function != NULL) != function) continue;
        if (function ? tr_name_matches(&b->c, name, old->name)
                     : tr_span_is_any_case(name, old->name))
            return tr_fail_at(b->c.err, name, "'%s' is already defined", old->name);
    }
    return true;
}

static bool check_column_name(builder *b, tr_span name)
{
    enum { KEY_COLUMNS = 3 };
    static const char *const columns[] = {"time", "time_ns", "symbol", "open",
                                          "high", "low",     "close",  "volume"};
    for (size_t i = 0; i < TR_COUNT(columns); i++)
        if (tr_span_is_any_case(name, columns[i]) &&
            (i < KEY_COLUMNS || tr_layout_find(b->c.layout, columns[i]) >= 0))
            return tr_fail_at(b->c.err, name,
                              "the results already have a column '%s'; choose another name",
                              columns[i]);
    return true;
}

static const tr_source *new_source(builder *b, const char *text, const char *label, bool is_file)
{
    tr_source *source = tr_arena_take(b->c.arena, sizeof *source, b->c.err);
    if (source) *source = (tr_source){.text = text, .label = label, .is_file = is_file};
    return source;
}

static bool is_word(tr_span name, const tr_expr *expr)
{
    return expr->kind == TR_EXPR_NAME && expr->span.length == name.length &&
           name.length <= TR_MAX_NAME_BYTES;
}

/* Declares the NAME of each NAME=..., as the node with the next index. */
static bool declare(builder *b, const tr_texts *declarations, const char *flag, tr_node node)
{
    tr_compiler *c = &b->c;
    for (; node.index < declarations->count; node.index++) {
        const char *text = declarations->items[node.index].text;
        size_t length = strcspn(text, "=");
        const char *name = tr_arena_text(c->arena, text, length, c->err);
        const tr_source *source = name ? new_source(b, name, flag, false) : NULL;
        tr_expr *expr;
        if (!source || !tr_parse_expression(source, c->arena, &expr, c->err)) return false;
        tr_span span = {source, name, length};
        if (!is_word(span, expr))
            return tr_fail_at(c->err, span,
                              "expected NAME=..., with a name of letters, digits and _");
        tr_operand value = {0};
        if (!check_new_name(b, span, false) || !tr_nodes_add(c->graph, node, &value.node, c->err) ||
            !define_value(b, name, value))
            return false;
    }
    return true;
}

static bool is_rank(builder *b, const tr_expr *body)
{
    if (body->kind != TR_EXPR_CALL) return false;
    const tr_definition *called = tr_find_definition(&b->c, b->scope, body->span, true);
    return called->function->name_span.source->built_in &&
           (strcmp(called->name, "rank") == 0 || strcmp(called->name, "pct_rank") == 0);
}

static bool add_formula(builder *b, const tr_statement *statement, bool alert)
{
    tr_compiler *c = &b->c;
    tr_graph *graph = c->graph;
    if (graph->formula_count == TR_MAX_FORMULAS)
        return tr_fail_at(c->err, statement->name_span, "a run may have at most %d formulas",
                          TR_MAX_FORMULAS);
    tr_operand value;
    if (!check_column_name(b, statement->name_span) ||
        !tr_expand_number(c, &(tr_frame){.scope = b->scope}, statement->body, &value) ||
        !TR_GROW(graph->formulas, graph->storage->formula_capacity, graph->formula_count + 1,
                 c->err))
        return false;
    tr_span body = statement->body_text;
    const char *text = tr_arena_text(c->arena, body.at, body.length, c->err);
    if (!text) return false;
    tr_formula_role role = statement->name[0] == '_' ? TR_FORMULA_HIDDEN : TR_FORMULA_STORED;
    graph->formulas[graph->formula_count++] =
        (tr_formula){statement->name, text, value.node, alert ? TR_FORMULA_ALERT : role,
                     is_rank(b, statement->body)};
    return define_value(b, statement->name, value);
}

static bool add_statements(builder *b, const tr_source *source, bool alerts)
{
    tr_statement *statement;
    if (!source || !tr_parse_statements(source, b->c.arena, &statement, b->c.err)) return false;
    for (; statement; statement = statement->next) {
        if (!check_new_name(b, statement->name_span, statement->is_function)) return false;
        if (statement->is_function ? !add_function(b, statement)
                                   : !add_formula(b, statement, alerts))
            return false;
    }
    return true;
}

static bool add_file(builder *b, const char *path, const char *text)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    return add_statements(b, new_source(b, text, path, true), false);
}

/* The formula that a backtest or a factor report studies, or NULL, and its flag. */
static const char *target_of(const tr_study_settings *study, const char **flag)
{
    *flag = study->score ? "--score" : study->signal ? "--signal" : "--weight";
    return study->score ? study->score : study->signal ? study->signal : study->weight;
}

static bool add_formulas(builder *b)
{
    const char *path = "formulas", *flag;
    const tr_texts *sources = &b->settings->formulas.sources;
    for (size_t i = 0; i < sources->count; i++) {
        struct tr_text source = sources->items[i];
        if (source.kind == TR_FORMULA_PATH) path = source.text;
        if (source.kind == TR_FORMULA_FILE && !add_file(b, path, source.text)) return false;
        if (source.kind == TR_FORMULA_LINE &&
            !add_statements(b, new_source(b, source.text, NULL, false), false))
            return false;
    }
    if (b->c.graph->formula_count || target_of(&b->settings->study, &flag)) return true;
    return add_statements(b, new_source(b, default_averages, NULL, false), false) &&
           (b->c.layout->ticks ||
            add_statements(b, new_source(b, default_rank, NULL, false), false));
}

static bool add_condition(builder *b, const char *text, const char *flag, uint32_t *node)
{

    if (!text) return true;
    const tr_source *source = new_source(b, text, flag, false);
    tr_expr *expr;
    tr_operand value;
    if (!source || !tr_parse_expression(source, b->c.arena, &expr, b->c.err) ||
        !tr_expand_number(&b->c, &(tr_frame){.scope = b->scope}, expr, &value))
        return false;
    *node = value.node;
    return true;
}

/* The universe may use the formulas, whose cross-sections depend on it. So they are compiled twice:
 * over all rows for the universe itself, and then within it. */
static bool add_formulas_in_universe(builder *b)
{
    tr_graph *graph = b->c.graph;
    builder start = *b;
    if (!add_formulas(b) ||
        !add_condition(b, b->settings->formulas.where, "--where", &graph->where))
        return false;
    if (graph->where == TR_NO_NODE) return true;
    *b = start;
    b->c.universe = graph->where;
    graph->formula_count = 0;
    return add_formulas(b);
}

static bool build(builder *b)
{
    const tr_formulas_settings *formulas = &b->settings->formulas;
    const char *dialect = formulas->dialect;
    b->c.alpha101 = dialect != NULL;
    if (!load_library(b, NULL) || (dialect && !load_library(b, dialect)) ||
        !declare(b, &formulas->groups, "--groups", (tr_node){.kind = TR_NODE_GROUP}) ||
        !declare(b, &b->settings->study.parameters, "--param",
                 (tr_node){.kind = TR_NODE_CONSTANT, .varies = true, .value = NAN}) ||
        !add_formulas_in_universe(b) ||
        !add_condition(b, formulas->keep, "--keep", &b->c.graph->keep))
        return false;
    const char *flag, *target = target_of(&b->settings->study, &flag);
    if (!add_condition(b, target, flag, &b->c.graph->target)) return false;
    for (size_t i = 0; i < formulas->alerts.count; i++)
        if (!add_statements(b, new_source(b, formulas->alerts.items[i].text, "--alert", false),
                            true))
            return false;
    return true;
}

tr_graph *tr_graph_compile(const tr_settings *settings, const tr_layout *layout, tr_error *err)
{
    tr_graph *graph = calloc(1, sizeof *graph);
    if (graph) graph->storage = calloc(1, sizeof *graph->storage);
    if (!graph || !graph->storage) {
        free(graph);
        tr_fail_memory(err);
        return NULL;
    }
    graph->where = TR_NO_NODE;
    graph->keep = TR_NO_NODE;
    graph->target = TR_NO_NODE;
    builder b = {.c = {graph, layout, &graph->storage->arena, err, .universe = TR_NO_NODE},
                 .settings = settings};
    if (build(&b)) return graph;
    tr_graph_free(graph);
    return NULL;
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
    return !first ||
           tr_notes_add(notes, "unknown_symbols", count, err,
                        "symbols that formulas name and the input lacks: %zu (%s%s)", count,
                        tr_show(first, strlen(first)).text, count > 1 ? ", ..." : "");
}

void tr_graph_free(tr_graph *graph)
{
    if (!graph) return;
    tr_arena_free(&graph->storage->arena);
    free(graph->storage->slots);
    free(graph->storage);
    free(graph->nodes);
    free(graph->formulas);
    free(graph);
}
