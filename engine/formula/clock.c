/* Compiles on(LENGTH, x) and on(TABLE, x). */
#include "engine/formula/clock.h"

#include "engine/base/memory.h"
#include "engine/formula/compiler.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define WEEK_NS (7 * TR_DAY_NS)

static const char usage[] = "write on(LENGTH, EXPR), as in on(1d, sma(close, 200)), or on(TABLE, "
                            "EXPR) with a name from --join";

bool tr_length_is_multiple(tr_bar_length longer, tr_bar_length shorter)
{
    if (longer.unit == shorter.unit) return shorter.count && longer.count % shorter.count == 0;
    /* Days are cut into bars afresh, and both weeks and months start with a day. */
    return longer.unit > shorter.unit &&
           (shorter.unit <= TR_BAR_NS || (shorter.unit == TR_BAR_DAYS && shorter.count == 1));
}

tr_excerpt tr_length_show(tr_bar_length length)
{
    static const struct {
        tr_bar_length length;
        const char *name;
    } units[] = {{{TR_BAR_MONTHS, 1}, "mo"},
                 {{TR_BAR_WEEKS, 1}, "w"},
                 {{TR_BAR_DAYS, 1}, "d"},
                 {{TR_BAR_NS, 3600 * TR_SECOND_NS}, "h"},
                 {{TR_BAR_NS, 60 * TR_SECOND_NS}, "m"},
                 {{TR_BAR_NS, TR_SECOND_NS}, "s"},
                 {{TR_BAR_NS, TR_MILLISECOND_NS}, "ms"}};
    size_t i = 0;
    while (i + 1 < TR_COUNT(units) &&
           (units[i].length.unit != length.unit || length.count % units[i].length.count))
        i++;
    tr_excerpt shown;
    snprintf(shown.text, sizeof shown.text, "%" PRId64 "%s", length.count / units[i].length.count,
             units[i].name);
    return shown;
}

/* Spells a length that is no literal, such as a function's argument, in whole units. */
static tr_excerpt spell_seconds(double seconds)
{
    if (!(seconds > 0 && seconds < 9e9)) return (tr_excerpt){""};
    int64_t ns = (int64_t)round(seconds * 1e3) * TR_MILLISECOND_NS;
    if (ns % WEEK_NS == 0) return tr_length_show((tr_bar_length){TR_BAR_WEEKS, ns / WEEK_NS});
    return tr_length_show((tr_bar_length){TR_BAR_NS, ns});
}

static bool read_length(tr_compiler *c, const tr_frame *frame, const tr_expr *expr,
                        tr_bar_length *length)
{
    const tr_phrase *blame = tr_blame(frame, &expr->phrase);
    tr_excerpt text = tr_phrase_show(expr->phrase);
    if (expr->kind != TR_TOKEN_DURATION) {
        tr_operand term;
        if (!tr_expand(c, frame, expr, &term)) return false;
        if (term.kind == TR_OPERAND_NUMBER) return tr_fail_at(c->err, *term.blame, "%s", usage);
        bool is_text = term.kind == TR_OPERAND_TEXT;
        if (!is_text && c->graph->nodes[term.node].varies)
            return tr_fail_at(c->err, *blame, "the length of on() cannot depend on a parameter");
        text =
            is_text ? tr_phrase_show(*term.text) : spell_seconds(c->graph->nodes[term.node].value);
    }
    return tr_read_bar_length(text.text, length) ||
           tr_fail_at(c->err, *blame,
                      "on() takes a length as --bar does, such as 5m, 1d, 1w or 1mo: above 0, and "
                      "whole days if longer than a day");
}

static bool check_multiple(tr_compiler *c, const tr_phrase *blame, tr_bar_length length,
                           tr_bar_length shorter, const char *whose)
{
    return tr_length_is_multiple(length, shorter) ||
           tr_fail_at(c->err, *blame, "on(%s, ...) needs a multiple of %s, which is %s",
                      tr_length_show(length).text, whose, tr_length_show(shorter).text);
}

/* Whether a node can be computed on the rows of `on`. */
static bool check_node(tr_compiler *c, const tr_phrase *blame, const tr_node *on,
                       const tr_node *node)
{
    if (!on->text)
        return !tr_is_on_bars(node) || check_multiple(c, blame, tr_node_length(node),
                                                      tr_node_length(on), "the on() around it");
    bool is_field = tr_reads_field(node) || (node->kind == TR_NODE_GROUP && !tr_reads_table(node));
    if (!is_field && !tr_is_on_bars(node)) return true;
    const char *column = c->graph->joins->tables[on->index].layout.names[0];
    return tr_fail_at(c->err, *blame,
                      "on(%s, ...) counts in that table's rows, which have no %s; use its columns, "
                      "such as %s.%s, and keep the bars' fields outside",
                      on->text, is_field ? tr_show_text(node->text).text : "bars", on->text,
                      tr_show_text(column).text);
}

/* Named formulas were compiled for the run's rows, so all that the input reaches is checked. */
static bool check_input(tr_compiler *c, const tr_phrase *blame, const tr_node *on)
{
    size_t count = (size_t)on->inputs[0] + 1;
    bool *reached = tr_allocate(count * sizeof *reached, c->err);
    bool ok = reached;
    if (ok) reached[on->inputs[0]] = true;
    for (size_t n = count; ok && n-- > 0;) {
        const tr_node *node = &c->graph->nodes[n];
        if (!reached[n]) continue;
        ok = check_node(c, blame, on, node);
        for (size_t i = 0; node->kind != TR_NODE_ON && i < node->input_count; i++)
            reached[node->inputs[i]] = true;
    }
    c->work += count / 8;
    free(reached);
    return ok;
}

/* Longer bars have these fields, whatever they are made of. */
static bool add_bar_fields(tr_layout *layout, tr_error *err)
{
    return tr_layout_add(layout, "open", err) && tr_layout_add(layout, "high", err) &&
           tr_layout_add(layout, "low", err) &&
           (tr_layout_find(layout, "volume") < 0 || tr_layout_add(layout, "vwap", err));
}

static bool expand_input(tr_compiler *c, const tr_frame *frame, const tr_expr *expr, tr_node *on)
{
    const tr_layout *outer = c->layout;
    uint32_t universe = c->universe;
    tr_layout *inner = tr_allocate(sizeof *inner, c->err);
    if (!inner) return false;
    *inner = *outer;
    inner->ticks = false;
    c->layout = inner;
    /* The universe is a formula of bars. */
    if (on->text) c->universe = TR_NO_NODE;
    tr_operand term = {0};
    bool ok = add_bar_fields(inner, c->err) && tr_expand_number(c, frame, expr, &term);
    on->inputs[0] = term.node;
    c->layout = outer;
    c->universe = universe;
    free(inner);
    return ok;
}

static bool choose_clock(tr_compiler *c, const tr_frame *frame, const tr_expr *expr, tr_node *on)
{
    bool is_name =
        expr->kind == TR_TOKEN_NAME && !expr->is_call && !tr_find_argument(c, frame, expr->phrase);
    if (is_name && (on->index = tr_find_table(c, expr->phrase)) != TR_NO_TABLE) {
        on->text = c->graph->joins->tables[on->index].name;
        return true;
    }
    if (is_name && !tr_find_definition(c, frame->scope, expr->phrase, false))
        return tr_fail_at(c->err, expr->phrase, "no --join is named '%s'; %s",
                          tr_phrase_show(expr->phrase).text, usage);
    tr_bar_length length, rows = tr_length_of_rows(c->layout, c->graph->bar);
    if (!read_length(c, frame, expr, &length)) return false;
    c->graph->lacks_bar |= length.unit == TR_BAR_NS && !rows.unit && !c->layout->ticks;
    on->index = length.unit;
    on->duration_ns = length.count;
    return check_multiple(c, tr_blame(frame, &expr->phrase), length, rows, "the run's bar");
}

bool tr_expand_on(tr_compiler *c, const tr_frame *frame, const tr_expr *call, tr_operand *out)
{
    const tr_phrase *site = tr_blame(frame, &call->phrase);
    const tr_expr *clock = call->arguments, *input = clock ? clock->next : NULL;
    if (!input || input->next || clock->label.length || input->label.length)
        return tr_fail_at(c->err, *site, "%s", usage);
    tr_node on = {.kind = TR_NODE_ON, .input_count = 1};
    return choose_clock(c, frame, clock, &on) && expand_input(c, frame, input, &on) &&
           check_input(c, site, &on) && tr_add_node(c, on, &out->node);
}
