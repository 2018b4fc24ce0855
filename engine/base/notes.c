#include "engine/base/notes.h"

#include "engine/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool tr_notes_add(tr_notes *notes, const char *cause, uint64_t count, tr_error *err,
                  const char *format, ...)
{
    if (count == 0) return true;
    if (!TR_GROW(notes->items, notes->capacity, notes->count + 1, err)) return false;
    tr_note *note = &notes->items[notes->count++];
    *note = (tr_note){.cause = cause, .count = count};
    va_list args;
    va_start(args, format);
    vsnprintf(note->message, sizeof note->message, format, args);
    va_end(args);
    return true;
}

void tr_notes_free(tr_notes *notes)
{
    free(notes->items);
    *notes = (tr_notes){0};
}
