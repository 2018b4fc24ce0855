/* How many of something there were, and the first of them. */
#ifndef TR_COUNTED_H
#define TR_COUNTED_H

#include "engine/base/notes.h"

/* Start zeroed. */
typedef struct {
    uint64_t count;
    char first[384];
} tr_counted;

/* The text describes the first, and is not used for later ones. */
void tr_count(tr_counted *counted, uint64_t more, const char *format, ...) TR_PRINTF(3);

/* Adds "WHAT: COUNT (first: FIRST)", unless there were none. */
bool tr_note_counted(tr_notes *notes, const char *cause, const tr_counted *counted,
                     const char *what, tr_error *err);

#endif
