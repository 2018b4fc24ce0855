#include "feeds/input/counted.h"

#include <stdarg.h>
#include <stdio.h>

void tr_count(tr_counted *counted, uint64_t more, const char *format, ...)
{
    if (more && !counted->count) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(counted->first, sizeof counted->first, format, arguments);
        va_end(arguments);
    }
    counted->count += more;
}

bool tr_note_counted(tr_notes *notes, const char *cause, const tr_counted *counted,
                     const char *what, tr_error *err)
{
    return tr_notes_add(notes, cause, counted->count, err, "%s: %llu (%s%s)", what,
                        (unsigned long long)counted->count, counted->count > 1 ? "first: " : "",
                        counted->first);
}
