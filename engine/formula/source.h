/* Places in the text of formulas, and errors that point at them. */
#ifndef TR_FORMULA_SOURCE_H
#define TR_FORMULA_SOURCE_H

#include "engine/base/error.h"

typedef struct {
    const char *text;
    const char *label; /* starts its errors: a file's path, a flag, or NULL */
    bool is_file;
    bool built_in;
} tr_source;

typedef struct {
    const tr_source *source;
    const char *at;
    size_t length;
} tr_span;

bool tr_span_is(tr_span span, const char *word);
bool tr_span_is_any_case(tr_span span, const char *word);
tr_excerpt tr_span_show(tr_span span);

/* A usage error, followed by the span's line and carets under the span. */
void tr_error_set_at(tr_error *err, tr_span span, const char *format, ...) TR_PRINTF(3);
#define tr_fail_at(err, ...) (tr_error_set_at(err, __VA_ARGS__), tr_failed())

/* Looks for the name that was probably meant. Start zeroed, with `typed` set. */
typedef struct {
    tr_span typed;
    const char *best; /* NULL while none is near */
    size_t distance;
} tr_suggestion;

void tr_suggestion_offer(tr_suggestion *suggestion, const char *name);

#endif
