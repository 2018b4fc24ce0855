#include "feeds/json/text.h"

#include "engine/base/number_text.h"

#include <math.h>

static size_t plain_length(const char *text, size_t length)
{
    size_t at = 0;
    while (at < length && text[at] != '"' && text[at] != '\\' && text[at] != '<') {
        size_t count = tr_printable_length(text + at, length - at);
        if (!count) break;
        at += count;
    }
    return at;
}

void tr_json_string(tr_bytes *out, const char *text)
{
    if (!text) {
        tr_json_raw(out, "null");
        return;
    }
    tr_json_raw(out, "\"");
    for (size_t left = strlen(text); left;) {
        size_t count = plain_length(text, left);
        if (count) {
            tr_bytes_add(out, text, count);
        } else {
            const unsigned char *bytes = (const unsigned char *)text;
            bool wide_control = bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] < 0xa0;
            tr_bytes_printf(out, "\\u%04x", bytes[wide_control]);
            count = 1 + (size_t)wide_control;
        }
        text += count;
        left -= count;
    }
    tr_json_raw(out, "\"");
}

void tr_json_number(tr_bytes *out, double number)
{
    char text[TR_NUMBER_TEXT_BYTES];
    if (isfinite(number))
        tr_bytes_add(out, text, tr_number_text(number, text));
    else
        tr_json_raw(out, "null");
}

void tr_json_integer(tr_bytes *out, int64_t number)
{
    char text[TR_NUMBER_TEXT_BYTES];
    tr_bytes_add(out, text, tr_integer_text(number, text));
}

void tr_json_add_key(tr_bytes *out, const char *name)
{
    tr_json_raw(out, ",");
    tr_json_string(out, name);
    tr_json_raw(out, ":");
}

void tr_json_add_string(tr_bytes *out, const char *name, const char *text)
{
    tr_json_add_key(out, name);
    tr_json_string(out, text);
}

void tr_json_add_number(tr_bytes *out, const char *name, double number)
{
    tr_json_add_key(out, name);
    tr_json_number(out, number);
}

void tr_json_add_count(tr_bytes *out, const char *name, uint64_t count)
{
    tr_json_add_key(out, name);
    tr_json_integer(out, (int64_t)count);
}
