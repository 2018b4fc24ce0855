/* The text of formulas, cut into tokens that keep their places. */
#ifndef TR_TOKEN_H
#define TR_TOKEN_H

#include "engine/base/bytes.h"
#include "engine/formula/source.h"

typedef enum {
    TR_TOKEN_END,
    TR_TOKEN_NUMBER, /* null too */
    TR_TOKEN_DURATION,
    TR_TOKEN_TEXT,
    TR_TOKEN_NAME,
    TR_TOKEN_QUOTED_NAME,
    TR_TOKEN_MARK /* an operator, a bracket or a keyword */
} tr_token_kind;

typedef struct {
    tr_token_kind kind;
    tr_phrase phrase;        /* inside the quotes, if it has them */
    const char *start, *end; /* outside them */
    bool starts_line;
    const char *mark; /* its one usual spelling, such as "and" for && */
    double number;    /* of a duration, its seconds */
} tr_token;

/* Reads the first token at or after `at`, skipping spaces and comments. */
bool tr_token_read(const tr_source *source, const char *at, tr_token *token, tr_error *err);

/* Adds formulas as they are compared: a statement a line, with no comments or needless spaces. */
bool tr_tokens_spell(const char *text, tr_bytes *out, tr_error *err);

#endif
