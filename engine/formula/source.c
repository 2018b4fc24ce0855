#include "engine/formula/source.h"

#include "engine/base/batch.h"
#include "engine/base/memory.h"

#include <stdarg.h>
#include <stdio.h>

enum { CONTEXT_BYTES = 60 };

/* ASCII only, whatever the locale. */
static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool tr_span_is(tr_span span, const char *word)
{
    return strncmp(span.at, word, span.length) == 0 && !word[span.length];
}

bool tr_span_is_any_case(tr_span span, const char *word)
{
    for (size_t i = 0; i < span.length; i++)
        if (lower(span.at[i]) != lower(word[i])) return false;
    return !word[span.length];
}

tr_excerpt tr_span_show(tr_span span)
{
    return tr_show(span.at, span.length);
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static int columns(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += !continues_character(*text);
    return count;
}

/* Shows at most CONTEXT_BYTES of one line, with its tabs as spaces. */
static tr_excerpt show_piece(const char *begin, const char *end)
{
    char piece[CONTEXT_BYTES];
    size_t length = tr_min_size((size_t)(end - begin), sizeof piece);
    while (length && begin + length < end && continues_character(begin[length]))
        length--;
    for (size_t i = 0; i < length; i++)
        piece[i] = (char)(begin[i] == '\t' ? ' ' : begin[i]);
    return tr_show(piece, length);
}

static size_t line_number(tr_span span)
{
    size_t line = 1;
    for (const char *at = span.source->text; at < span.at; at++)
        line += *at == '\n';
    return line;
}

static void point_at(tr_error *err, tr_span span, const char *cause)
{
    const char *begin = span.at;
    while (begin > span.source->text && begin[-1] != '\n' && span.at - begin < CONTEXT_BYTES)
        begin--;
    while (begin < span.at && continues_character(*begin))
        begin++;
    const char *end = span.at + strcspn(span.at, "\r\n");
    const char *span_end = span.at + tr_min_size(span.length, (size_t)(end - span.at));

    tr_excerpt before = show_piece(begin, span.at);
    char carets[sizeof before.text] = "^";
    memset(carets, '^', (size_t)columns(show_piece(span.at, span_end).text));
    tr_error_set(err, true, "%s\n    %s%s\n    %*s%s", cause, before.text,
                 show_piece(span.at, end).text, columns(before.text), "", carets);
}

void tr_error_set_at(tr_error *err, tr_span span, const char *format, ...)
{
    char cause[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    point_at(err, span, cause);

    const char *label = span.source->label;
    if (span.source->is_file)
        tr_error_prepend(err, "%s:%zu", tr_show(label, strlen(label)).text, line_number(span));
    else if (label)
        tr_error_prepend(err, "%s", label);
}

/* Letters to add, drop, change or swap with their neighbour, ignoring case. */
static size_t edit_distance(tr_span typed, const char *name, size_t length)
{
    size_t rows[3][TR_MAX_NAME_BYTES + 1];
    for (size_t j = 0; j <= length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= typed.length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = above[j - 1] + (lower(typed.at[i - 1]) != lower(name[j - 1]));
            row[j] = tr_min_size(changed, tr_min_size(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && lower(typed.at[i - 1]) == lower(name[j - 2]) &&
                lower(typed.at[i - 2]) == lower(name[j - 1]))
                row[j] = tr_min_size(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[typed.length % 3][length];
}

/* As std is of stddev, bb of bb_upper, and argmax of ts_argmax. */
static bool is_part_of(tr_span typed, const char *name, size_t length)
{
    if (typed.length < 2 || typed.length >= length) return false;
    const char *tail = name + length - typed.length;
    if (tail[-1] == '_' && tr_span_is_any_case(typed, tail)) return true;
    return memcmp(typed.at, name, typed.length) == 0 &&
           (typed.length > 2 || name[typed.length] == '_');
}

void tr_suggestion_offer(tr_suggestion *suggestion, const char *name)
{
    tr_span typed = suggestion->typed;
    size_t length = strlen(name);
    if (length > TR_MAX_NAME_BYTES || typed.length > TR_MAX_NAME_BYTES) return;
    size_t distance = is_part_of(typed, name, length) ? 1 : edit_distance(typed, name, length);
    if (distance > (typed.length + 1) / 3) return;
    if (suggestion->best && distance > suggestion->distance) return;
    suggestion->best = name;
    suggestion->distance = distance;
}
