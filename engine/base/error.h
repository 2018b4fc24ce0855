/* Errors that keep their cause. The library never prints or exits. */
#ifndef TR_ERROR_H
#define TR_ERROR_H

#include "engine/tickrank.h"

#define TR_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

struct tr_error {
    char message[2048];
    bool usage;  /* the request was wrong, not the input or the machine */
    bool memory; /* memory ran out, which says nothing about the request or the input */
};

void tr_error_set(tr_error *err, bool usage, const char *format, ...) TR_PRINTF(3);
void tr_error_set_memory(tr_error *err);
void tr_error_prepend(tr_error *err, const char *format, ...) TR_PRINTF(2);

static inline bool tr_failed(void)
{
    return false;
}

/* All give false. They are macros so that static analysis sees that through the varargs. */
#define tr_fail(err, ...) (tr_error_set(err, false, __VA_ARGS__), tr_failed())
#define tr_fail_usage(err, ...) (tr_error_set(err, true, __VA_ARGS__), tr_failed())
#define tr_fail_memory(err) (tr_error_set_memory(err), tr_failed())
#define tr_wrap(err, ...) (tr_error_prepend(err, __VA_ARGS__), tr_failed())

/* Users' text made fit for a message: shortened, with control and invalid bytes escaped. */
typedef struct {
    char text[256];
} tr_excerpt;

/* Use inside one expression: tr_fail(err, "bad '%s'", tr_show(cell, length).text). */
tr_excerpt tr_show(const char *text, size_t length);
tr_excerpt tr_show_text(const char *text);

/* As tr_wrap and tr_fail, with a file's path as the context. */
#define tr_wrap_file(err, path) tr_wrap(err, "%s", tr_show_text(path).text)
#define tr_fail_file(err, path, cause) tr_fail(err, "%s: %s", tr_show_text(path).text, cause)

/* Bytes in the printable UTF-8 character at `text`, or 0 for a control or invalid byte. */
size_t tr_printable_length(const char *text, size_t length);

#endif
