#include "engine/base/memory.h"
#include "engine/formula/clock.h"
#include "engine/formula/compiler.h"
#include "engine/options/parameters.h"

#include <stdio.h>
#include <stdlib.h>

/* For each node up to `root`, whether that depends on it. The caller frees the result. */
static bool *find_reached(const tr_graph *graph, uint32_t root, tr_error *err)
{
    bool *reached = tr_allocate((root + 1) * sizeof *reached, err);
    if (reached) reached[root] = true;
    for (size_t i = root + 1; reached && i-- > 0;) {
        const tr_node *node = &graph->nodes[i];
        size_t inputs =
            node->kind == TR_NODE_CONSTANT && node->op ? node->op->input_count : node->input_count;
        for (size_t k = 0; reached[i] && k < inputs; k++)
            reached[node->inputs[k]] = true;
        for (size_t k = 0; reached[i] && k < node->constant_count; k++)
            reached[node->constants[k]] = true;
    }
    return reached;
}

static bool add_term(tr_compiler *c, const char *rule, tr_phrase site, uint32_t x, uint32_t *out)
{
    tr_tick_terms *all = &c->graph->ticks;
    tr_tick_term *term = all->terms, *end = all->terms + all->count;
    while (term < end && !(term->node == x && strstr(term->field, rule)))
        term++;
    if (term == all->terms + TR_MAX_TICK_TERMS)
        return tr_fail_at(c->err, site,
                          "a run may reduce at most %d formulas of ticks, counting one for each "
                          "value of a parameter in them",
                          TR_MAX_TICK_TERMS);
    if (term == end) {
        *term = (tr_tick_term){.node = x, .site = site};
        snprintf(term->field, sizeof term->field, ":%.3s%u", rule, (unsigned)all->count++);
    }
    return tr_add_node(c, (tr_node){.kind = TR_NODE_FIELD, .text = term->field}, out);
}

/* A formula of ticks for one set of a sweep's parameters. */
typedef struct {
    uint32_t root;
    const bool *reached;
    uint32_t *copies;   /* of each node that it reaches, with numbers in place of what varies */
    uint32_t is_chosen; /* a constant that holds while the parameters give those numbers */
} variant;

static bool add_pair(tr_compiler *c, const char *name, uint32_t a, uint32_t b, uint32_t *out)
{
    return tr_add_operator(c, name, (uint32_t[TR_MAX_ARGUMENTS]){a, b}, out);
}

static bool copy_node(tr_compiler *c, variant *own, uint32_t index)
{
    tr_node node = c->graph->nodes[index];
    uint32_t *copy = &own->copies[index], is_same;
    *copy = index;
    if (!node.varies) return true;
    if (node.kind == TR_NODE_CONSTANT)
        return tr_add_constant(c, node.value, copy) &&
               (node.op || (add_pair(c, "equal", index, *copy, &is_same) &&
                            add_pair(c, "and", own->is_chosen, is_same, &own->is_chosen)));
    for (size_t i = 0; i < node.input_count; i++)
        node.inputs[i] = own->copies[node.inputs[i]];
    for (size_t i = 0; i < node.constant_count; i++)
        node.constants[i] = own->copies[node.constants[i]];
    node.varies = false;
    return tr_add_node(c, node, copy);
}

static bool make_variant(tr_compiler *c, variant *own, const tr_parameters *grid, size_t set)
{
    double values[TR_MAX_SWEEP_PARAMETERS];
    tr_parameters_values(grid, set, values);
    if (!tr_graph_bind(c->graph, values, c->err))
        return tr_wrap(c->err, "%s", tr_parameters_describe(grid, set).text);
    bool ok = tr_add_constant(c, 1, &own->is_chosen);
    for (uint32_t i = 0; ok && i <= own->root; i++)
        ok = !own->reached[i] || copy_node(c, own, i);
    return ok;
}

/* Leaves one value for each parameter that the formula does not use. */
static void narrow_grid(const tr_graph *graph, const variant *own, tr_parameters *grid)
{
    bool is_used[TR_MAX_SWEEP_PARAMETERS] = {0};
    for (uint32_t i = 0; i <= own->root; i++) {
        const tr_node *node = &graph->nodes[i];
        if (own->reached[i] && node->varies && node->kind == TR_NODE_CONSTANT && !node->op)
            is_used[node->index] = true;
    }
    for (size_t i = 0; i < grid->count; i++) {
        if (is_used[i]) continue;
        grid->set_count /= grid->items[i].count;
        grid->items[i].count = 1;
    }
}

/* Ticks are read once for a whole sweep. So there is a term for each value of the parameters in x,
 * and they choose among those. */
static bool add_variants(tr_compiler *c, const char *rule, tr_phrase site, uint32_t x,
                         uint32_t *out)
{
    tr_parameters grid = {0};
    bool *reached = find_reached(c->graph, x, c->err);
    variant own = {x, reached, .copies = tr_allocate((x + 1) * sizeof *own.copies, c->err)};
    bool ok = reached && own.copies &&
              tr_parameters_parse(&grid, &c->settings->study.parameters, c->err) &&
              tr_add_constant(c, NAN, out);
    if (ok) narrow_grid(c->graph, &own, &grid);
    for (size_t set = 0; ok && set < grid.set_count; set++) {
        uint32_t field;
        ok =
            make_variant(c, &own, &grid, set) && add_term(c, rule, site, own.copies[x], &field) &&
            tr_add_operator(c, "if", (uint32_t[TR_MAX_ARGUMENTS]){own.is_chosen, field, *out}, out);
    }
    /* Equal nodes are found by their values too. */
    for (size_t i = 0; i < c->graph->node_count; i++)
        if (c->graph->nodes[i].varies && c->graph->nodes[i].kind == TR_NODE_CONSTANT)
            c->graph->nodes[i].value = NAN;
    tr_parameters_free(&grid);
    free(own.copies);
    free(reached);
    return ok;
}

bool tr_add_tick_term(tr_compiler *c, const char *rule, tr_phrase site, uint32_t x, uint32_t *out)
{
    if (c->layout->ticks)
        return tr_fail_at(c->err, site,
                          "%s reduces the ticks of a bar; make bars with --bar, as in --bar 1m",
                          tr_phrase_show(site).text);
    const tr_node *node = &c->graph->nodes[x];
    return (node->varies && !node->is_open ? add_variants : add_term)(c, rule, site, x, out);
}

static bool check_node(const tr_node *node, const tr_layout *input, tr_phrase site, tr_error *err)
{
    if (node->varies)
        return tr_fail_at(err, site,
                          "ticks are read once, so --tick-filter, and a loop of prev over ticks, "
                          "cannot depend on a parameter");
    if (node->kind == TR_NODE_CROSS_SECTION || node->kind == TR_NODE_GROUP)
        return tr_fail_at(err, site,
                          "a formula of ticks cannot compare or group symbols; do that to the "
                          "result, as in rank(tick_sum(size))");
    if (tr_is_on_bars(node))
        return tr_fail_at(err, site,
                          "a formula of ticks cannot use longer bars; put on() around it, as in "
                          "on(5m, tick_sum(size))");
    if (tr_reads_field(node) && *node->text == ':')
        return tr_fail_at(
            err, site, "a formula of ticks cannot use tick_sum or the like, which belong to bars");
    return !tr_reads_field(node) || tr_layout_find(input, node->text) >= 0 ||
           tr_fail_at(
               err, site,
               "this is a formula of ticks, and only bars have '%s'; ticks have price and size",
               tr_show_text(node->text).text);
}

static bool check_term(const tr_graph *graph, const tr_tick_term *term, const tr_layout *input,
                       tr_error *err)
{
    if (!input->ticks)
        return tr_fail_at(err, term->site, "this needs ticks, and the input holds %s",
                          tr_layout_kind(input));
    bool *reached = find_reached(graph, term->node, err);
    bool ok = reached;
    for (size_t i = 0; ok && i <= term->node; i++)
        ok = !reached[i] || check_node(&graph->nodes[i], input, term->site, err);
    free(reached);
    return ok;
}

bool tr_graph_check_ticks(const tr_graph *graph, const tr_settings *settings,
                          const tr_layout *input, tr_error *err)
{
    const tr_tick_terms *all = &graph->ticks;
    for (size_t i = 0; i < all->count; i++)
        if (!check_term(graph, &all->terms[i], input, err)) return false;
    if (all->filter == TR_NO_NODE) return true;
    tr_source source = {settings->formulas.tick_filter, .label = "--tick-filter"};
    tr_tick_term filter = {.node = all->filter,
                           .site = {&source, source.text, strlen(source.text)}};
    return check_term(graph, &filter, input, err);
}
