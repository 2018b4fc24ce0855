/* What was left out or looked wrong, by cause. Commands print these and the store records them. */
#ifndef TR_NOTES_H
#define TR_NOTES_H

#include "engine/base/error.h"

typedef struct {
    const char *cause; /* a stable key such as "duplicate_bars" */
    uint64_t count;
    char message[512]; /* whole and fit for a terminal, the count included */
} tr_note;

/* Start zeroed. */
typedef struct {
    tr_note *items;
    size_t count;
    size_t capacity;
} tr_notes;

/* A count of 0 adds nothing. `cause` must be static text. */
bool tr_notes_add(tr_notes *notes, const char *cause, uint64_t count, tr_error *err,
                  const char *format, ...) TR_PRINTF(5);
void tr_notes_free(tr_notes *notes);

typedef struct {
    const char *file;
    uint64_t line;
    const char *cause;
    const char *text; /* the row's start, not NUL-terminated */
    size_t text_length;
} tr_bad_row;

#endif
