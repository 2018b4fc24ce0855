/* Formulas and definitions. Each rule of the grammar stands above its function. */
#include "engine/base/batch.h"
#include "engine/formula/parser.h"

#include <stdio.h>

static bool parse_with_text(parser *p, tr_expr **out, tr_phrase *text)
{
    const char *begin = p->token.start;
    if (!tr_parser_expression(p, out)) return false;
    *text = text_since(p, begin);
    return true;
}

/* A name that is being defined. */
static bool parse_new_name(parser *p, const char **name)
{
    tr_phrase phrase = p->token.phrase;
    if (p->token.kind != TR_TOKEN_NAME) return expected(p, "a name");
    if (memchr(phrase.at, '.', phrase.length))
        return tr_fail_at(p->err, phrase, "a name may have only letters, digits and _");
    if (phrase.length > TR_MAX_NAME_BYTES)
        return tr_fail_at(p->err, phrase, "a name may have at most %d bytes", TR_MAX_NAME_BYTES);
    *name = tr_arena_copy(p->arena, phrase.at, phrase.length, p->err);
    return *name && advance(p);
}

/* parameter = NAME [":" TYPE] ["=" expression] */
static bool parse_parameter(parser *p, tr_def_parameter *parameter)
{
    if (!parse_new_name(p, &parameter->name)) return false;
    if (at_mark(p, ":")) {
        if (!advance(p)) return false;
        if (!tr_type_find(p->token.phrase, &parameter->type))
            return expected(p, "a type such as window, number or text");
        if (!advance(p)) return false;
    }
    return !at_mark(p, "=") ||
           (advance(p) && parse_with_text(p, &parameter->fallback, &parameter->fallback_text));
}

/* parameters = "(" [parameter {"," parameter}] ["," "..."] ")" */
static bool parse_parameters(parser *p, tr_statement *function)
{
    tr_def_parameter list[TR_MAX_PARAMETERS] = {{0}};
    size_t count = 0;
    if (!take_mark(p, "(", "'('")) return false;
    while (!at_mark(p, ")") && !function->repeats) {
        if (count && !take_mark(p, ",", "',' or ')'")) return false;
        if (count == 2 && at_mark(p, "...")) {
            function->repeats = true;
            if (!advance(p)) return false;
            continue;
        }
        if (count == TR_MAX_PARAMETERS)
            return tr_fail_at(p->err, p->token.phrase, "a function may have at most %d parameters",
                              TR_MAX_PARAMETERS);
        for (size_t i = 0; i < count; i++)
            if (tr_phrase_is(p->token.phrase, list[i].name))
                return tr_fail_at(p->err, p->token.phrase, "two parameters have this name");
        if (!parse_parameter(p, &list[count++])) return false;
    }
    function->parameters = tr_arena_copy(p->arena, list, count * sizeof *list, p->err);
    function->parameter_count = count;
    return function->parameters && take_mark(p, ")", "')'");
}

static bool end_statement(parser *p)
{
    if (at_mark(p, ";")) return advance(p);
    return p->token.kind == TR_TOKEN_END || p->token.starts_line || expected(p, "an operator");
}

static bool is_local_name_free(const tr_statement *function, tr_phrase name)
{
    for (size_t i = 0; i < function->parameter_count; i++)
        if (tr_phrase_is(name, function->parameters[i].name)) return false;
    for (const tr_statement *local = function->locals; local; local = local->next)
        if (tr_phrase_is(name, local->name)) return false;
    return true;
}

/* local = NAME "=" expression [";"] */
static bool parse_local(parser *p, const tr_statement *function, tr_statement *local)
{
    local->name_phrase = p->token.phrase;
    if (function->locals && (p->token.kind == TR_TOKEN_END || at_mark(p, "def")))
        return expected(p, "'}'");
    if (!at_assignment(p))
        return tr_fail_at(p->err, p->token.phrase,
                          "expected NAME = EXPR; the last name in the braces is the result");
    if (!is_local_name_free(function, local->name_phrase))
        return tr_fail_at(p->err, p->token.phrase, "'%s' is already defined in this function",
                          tr_phrase_show(p->token.phrase).text);
    return parse_new_name(p, &local->name) && take_mark(p, "=", "'='") &&
           tr_parser_expression(p, &local->body) && (at_mark(p, "}") || end_statement(p));
}

/* locals = "{" local {local} "}" */
static bool parse_locals(parser *p, tr_statement *function)
{
    const char *begin = p->token.start;
    if (!advance(p)) return false;
    tr_statement **link = &function->locals;
    for (size_t count = 0; !count || !at_mark(p, "}"); count++, link = &(*link)->next) {
        if (count == TR_MAX_LOCALS)
            return tr_fail_at(p->err, p->token.phrase, "a function may have at most %d local names",
                              TR_MAX_LOCALS);
        tr_statement *local = tr_arena_take(p->arena, sizeof *local, p->err);
        if (!local || !parse_local(p, function, local)) return false;
        *link = local;
    }
    if (!advance(p)) return false;
    function->body_text = text_since(p, begin);
    return true;
}

/* statement = ("def" NAME parameters "=" (expression | locals) | ["alert"] NAME "=" expression)
 * [";"] */
static bool parse_statement(parser *p, tr_statement *statement)
{
    statement->comments = (tr_phrase){.at = p->last_end, (size_t)(p->token.start - p->last_end)};
    statement->is_function = at_mark(p, "def");
    statement->is_alert = at_alert(p);
    if (statement->is_alert && !advance(p)) return false;
    tr_phrase first = p->token.phrase;
    /* A fault in the next token, such as a pasted space before the =, is the better message. */
    if (!statement->is_function && !at_assignment(p))
        return advance(p) &&
               tr_fail_at(p->err, first,
                          "expected NAME=EXPR, as in fast=sma(close,13), or def NAME(x)=EXPR");
    if (statement->is_function && !advance(p)) return false;
    statement->name_phrase = p->token.phrase;
    if (!parse_new_name(p, &statement->name)) return false;
    if (statement->is_function && !parse_parameters(p, statement)) return false;
    if (!take_mark(p, "=", "'='")) return false;
    if (statement->is_function && at_mark(p, "{"))
        return parse_locals(p, statement) && end_statement(p);
    return parse_with_text(p, &statement->body, &statement->body_text) && end_statement(p);
}

bool tr_parse_statements(const tr_source *source, tr_arena *arena, tr_statement **first,
                         tr_error *err)
{
    parser p;
    *first = NULL;
    if (!start(&p, source, arena, err)) return false;
    tr_statement **link = first;
    while (p.token.kind != TR_TOKEN_END || (!*first && !source->is_file)) {
        *link = tr_arena_take(arena, sizeof **link, err);
        if (!*link || !parse_statement(&p, *link)) return false;
        link = &(*link)->next;
    }
    return true;
}

static void append(tr_excerpt *line, const char *before, const char *text)
{
    size_t used = strlen(line->text);
    if (snprintf(line->text + used, sizeof line->text - used, "%s%s", before, text) < 0)
        line->text[used] = 0;
}

tr_excerpt tr_signature(const tr_statement *function)
{
    tr_excerpt line = {{0}};
    append(&line, function->name, "(");
    for (size_t i = 0; i < function->parameter_count; i++) {
        const tr_def_parameter *parameter = &function->parameters[i];
        append(&line, i ? ", " : "", parameter->name);
        if (parameter->fallback) append(&line, "=", tr_phrase_show(parameter->fallback_text).text);
    }
    append(&line, function->repeats ? ", ..." : "", ")");
    return line;
}
