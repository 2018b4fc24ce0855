/* Phrases of the text of formulas, and errors that point at them. */
#ifndef TR_FORMULA_SOURCE_H
#define TR_FORMULA_SOURCE_H

#include "engine/base/error.h"

typedef struct {
    const char *text;
    const char *label; /* starts its errors: a file's path, a flag, or NULL */
    bool is_file;
    bool built_in;
} tr_source;

/* A piece of a source. */
typedef struct {
    const tr_source *source;
    const char *at;
    size_t length;
} tr_phrase;

bool tr_phrase_is(tr_phrase phrase, const char *word);
bool tr_phrase_is_any_case(tr_phrase phrase, const char *word);
tr_excerpt tr_phrase_show(tr_phrase phrase);

/* A usage error, followed by the phrase's line and carets under the phrase. */
void tr_error_set_at(tr_error *err, tr_phrase phrase, const char *format, ...) TR_PRINTF(3);
#define tr_fail_at(err, ...) (tr_error_set_at(err, __VA_ARGS__), tr_failed())

/* Looks for the name that was probably meant. Start zeroed, with `typed` set. */
typedef struct {
    tr_phrase typed;
    const char *best; /* NULL while none is near */
    size_t distance;
} tr_suggestion;

void tr_suggestion_offer(tr_suggestion *suggestion, const char *name);

#endif
