/* Formulas as written: trees of expressions, and the statements that name them. */
#ifndef TR_SYNTAX_H
#define TR_SYNTAX_H

#include "engine/formula/arena.h"
#include "engine/formula/operator.h"
#include "engine/formula/parameter.h"

#define TR_MAX_SOURCE_BYTES (1 << 20)
#define TR_MAX_NESTING 200

typedef enum {
    TR_EXPR_NUMBER,
    TR_EXPR_DURATION,
    TR_EXPR_TEXT,
    TR_EXPR_NAME,
    TR_EXPR_QUOTED_NAME,
    TR_EXPR_CALL,
    TR_EXPR_OPERATION /* what an operator such as + or ?: stands for */
} tr_expr_kind;

typedef struct tr_expr {
    tr_expr_kind kind;
    tr_span span;  /* a literal, a name or an operator */
    tr_span label; /* of a named argument; else empty */
    struct tr_expr *arguments;
    struct tr_expr *next; /* the argument after this one */
    union {
        double number;
        int64_t duration_ns;
        const tr_operator *op;
    };
} tr_expr;

typedef struct {
    const char *name;
    tr_type type;
    const tr_expr *fallback; /* its default, or NULL */
    tr_span fallback_text;
} tr_def_parameter;

/* NAME = BODY, or def NAME(PARAMETERS) = BODY. */
typedef struct tr_statement {
    const char *name;
    tr_span name_span;
    bool is_function;
    bool repeats; /* its two parameters end in "...": f(a, b, c) is f(f(a, b), c) */
    const tr_def_parameter *parameters;
    size_t parameter_count;
    const tr_expr *body;
    tr_span body_text;
    tr_span comments; /* all between the last statement and this one */
    struct tr_statement *next;
} tr_statement;

/* The results live in the arena, and borrow the source. A file may have no statement. */
bool tr_parse_statements(const tr_source *source, tr_arena *arena, tr_statement **first,
                         tr_error *err);
bool tr_parse_expression(const tr_source *source, tr_arena *arena, tr_expr **expr, tr_error *err);

/* How a call is written, such as "stddev(x, n, ddof=0)". */
tr_excerpt tr_signature(const tr_statement *function);

#endif
