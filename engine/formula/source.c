#include "engine/formula/source.h"

#include "engine/base/batch.h"
#include "engine/base/letters.h"
#include "engine/base/memory.h"

#include <stdarg.h>
#include <stdio.h>

enum { CONTEXT_BYTES = 60 };

bool tr_phrase_is(tr_phrase phrase, const char *word)
{
    return strncmp(phrase.at, word, phrase.length) == 0 && !word[phrase.length];
}

bool tr_phrase_is_any_case(tr_phrase phrase, const char *word)
{
    for (size_t i = 0; i < phrase.length; i++)
        if (tr_lower(phrase.at[i]) != tr_lower(word[i])) return false;
    return !word[phrase.length];
}

tr_excerpt tr_phrase_show(tr_phrase phrase)
{
    return tr_show(phrase.at, phrase.length);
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

static size_t line_number(tr_phrase phrase)
{
    size_t line = 1;
    for (const char *at = phrase.source->text; at < phrase.at; at++)
        line += *at == '\n';
    return line;
}

static void point_at(tr_error *err, tr_phrase phrase, const char *cause)
{
    const char *begin = phrase.at;
    while (begin > phrase.source->text && begin[-1] != '\n' && phrase.at - begin < CONTEXT_BYTES)
        begin--;
    while (begin < phrase.at && continues_character(*begin))
        begin++;
    const char *end = phrase.at + strcspn(phrase.at, "\r\n");
    const char *phrase_end = phrase.at + tr_min_size(phrase.length, (size_t)(end - phrase.at));

    tr_excerpt before = show_piece(begin, phrase.at);
    char carets[sizeof before.text] = "^";
    memset(carets, '^', (size_t)columns(show_piece(phrase.at, phrase_end).text));
    tr_error_set(err, true, "%s\n    %s%s\n    %*s%s", cause, before.text,
                 show_piece(phrase.at, end).text, columns(before.text), "", carets);
}

void tr_error_set_at(tr_error *err, tr_phrase phrase, const char *format, ...)
{
    char cause[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    point_at(err, phrase, cause);

    const char *label = phrase.source->label;
    if (phrase.source->is_file)
        tr_error_prepend(err, "%s:%zu", tr_show_text(label).text, line_number(phrase));
    else if (label)
        tr_error_prepend(err, "%s", label);
}

/* Letters to add, drop, change or swap with their neighbour, ignoring case. */
static size_t edit_distance(tr_phrase typed, const char *name, size_t length)
{
    size_t rows[3][TR_MAX_NAME_BYTES + 1];
    for (size_t j = 0; j <= length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= typed.length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = above[j - 1] + (tr_lower(typed.at[i - 1]) != tr_lower(name[j - 1]));
            row[j] = tr_min_size(changed, tr_min_size(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && tr_lower(typed.at[i - 1]) == tr_lower(name[j - 2]) &&
                tr_lower(typed.at[i - 2]) == tr_lower(name[j - 1]))
                row[j] = tr_min_size(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[typed.length % 3][length];
}

/* As std is of stddev, bb of bb_upper, and argmax of ts_argmax. */
static bool is_part_of(tr_phrase typed, const char *name, size_t length)
{
    if (typed.length < 2 || typed.length >= length) return false;
    const char *tail = name + length - typed.length;
    if (tail[-1] == '_' && tr_phrase_is_any_case(typed, tail)) return true;
    return memcmp(typed.at, name, typed.length) == 0 &&
           (typed.length > 2 || name[typed.length] == '_');
}

void tr_suggestion_offer(tr_suggestion *suggestion, const char *name)
{
    tr_phrase typed = suggestion->typed;
    size_t length = strlen(name);
    if (length > TR_MAX_NAME_BYTES || typed.length > TR_MAX_NAME_BYTES) return;
    size_t distance = is_part_of(typed, name, length) ? 1 : edit_distance(typed, name, length);
    if (distance > (typed.length + 1) / 3) return;
    if (suggestion->best && distance > suggestion->distance) return;
    suggestion->best = name;
    suggestion->distance = distance;
}
