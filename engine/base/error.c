#include "engine/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tr_error *tr_error_new(void)
{
    return calloc(1, sizeof(tr_error));
}

const char *tr_error_message(const tr_error *err)
{
    return err->message;
}

void tr_error_free(tr_error *err)
{
    free(err);
}

void tr_error_set(tr_error *err, bool usage, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->usage = usage;
    err->memory = false;
}

void tr_error_set_memory(tr_error *err)
{
    tr_error_set(err, false, "out of memory");
    err->memory = true;
}

void tr_error_prepend(tr_error *err, const char *format, ...)
{
    char context[sizeof err->message];
    tr_error cause = *err;
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    tr_error_set(err, cause.usage, "%s: %s", context, cause.message);
    err->memory = cause.memory;
}

size_t tr_printable_length(const char *text, size_t length)
{
    static const uint32_t smallest[] = {0, 0, 0xa0, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80) return bytes[0] >= 0x20 && bytes[0] != 0x7f;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4) return 0;

    size_t count = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    if (count > length) return 0;
    uint32_t code = bytes[0] & (0x7fU >> count);
    for (size_t i = 1; i < count; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[count] || code > 0x10ffff || surrogate ? 0 : count;
}

tr_excerpt tr_show(const char *text, size_t length)
{
    tr_excerpt shown = {{0}};
    size_t used = 0;
    size_t at = 0;
    while (at < length && used + sizeof "\\xff..." <= sizeof shown.text) {
        size_t count = tr_printable_length(text + at, length - at);
        if (count) {
            memcpy(shown.text + used, text + at, count);
            used += count;
            at += count;
        } else {
            used += (size_t)snprintf(shown.text + used, 5, "\\x%02x", (unsigned char)text[at++]);
        }
    }
    if (at < length) memcpy(shown.text + used, "...", sizeof "...");
    return shown;
}

tr_excerpt tr_show_text(const char *text)
{
    return tr_show(text, strlen(text));
}
