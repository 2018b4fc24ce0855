#include "feeds/file/parse/splitter.h"

#include "engine/base/memory.h"

#include <stdlib.h>

static const char unclosed_quote[] = "a quote is never closed";

bool tr_splitter_start(tr_splitter *splitter, size_t text_length, tr_error *err)
{
    tr_bytes_clear(&splitter->copies);
    if (!tr_bytes_extend(&splitter->copies, text_length + TR_PADDING)) return tr_fail_memory(err);
    splitter->copies.length = 0;
    return true;
}

void tr_splitter_free(tr_splitter *splitter)
{
    free(splitter->cells);
    tr_bytes_free(&splitter->copies);
}

static bool is_gap(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static bool ends_cell(char c, char delimiter)
{
    return c == delimiter || c == '\n' || (delimiter == ' ' && is_gap(c));
}

static const char *skip_gaps(const char *at, char delimiter)
{
    while (is_gap(*at) && (*at != delimiter || delimiter == ' '))
        at++;
    return at;
}

static bool starts_clock(const char *at)
{
    return tr_is_digit(at[0]) && (at[1] == ':' || (tr_is_digit(at[1]) && at[2] == ':'));
}

static const char *end_of_bare(const tr_dialect *dialect, const char *at)
{
    while (!ends_cell(*at, dialect->delimiter) ||
           (dialect->joins_clock && *at == ' ' && starts_clock(at + 1)))
        at++;
    return at;
}

/* The quote that closes a cell, `end` if the text stops first, or NULL for a broken cell. A stray
 * quote on the cell's first line is part of its text. */
static const char *closing_quote(const char *at, const char *end, char delimiter, size_t *lines)
{
    for (size_t first_line = *lines; at < end; at++) {
        *lines += *at == '\n';
        if (*at != '"') continue;
        if (at[1] == '"')
            at++;
        else if (ends_cell(at[1], delimiter) || ends_cell(*skip_gaps(at + 1, delimiter), delimiter))
            return at;
        else if (*lines > first_line)
            return NULL;
    }
    return end;
}

static tr_cell undouble_quotes(tr_splitter *splitter, tr_cell cell)
{
    if (!memchr(cell.text, '"', cell.length)) return cell;
    tr_cell copy = {splitter->copies.data + splitter->copies.length, 0};
    for (size_t i = 0; i < cell.length; i++) {
        splitter->copies.data[splitter->copies.length + copy.length++] = cell.text[i];
        i += cell.text[i] == '"' && cell.text[i + 1] == '"';
    }
    splitter->copies.length += copy.length;
    return copy;
}

/* Sets *at to the record's line feed, or to the end of the text. */
static bool cut_cells(tr_splitter *splitter, const tr_dialect *dialect, const char **at,
                      const char *end, tr_record *record, tr_error *err)
{
    char delimiter = dialect->delimiter;
    for (const char *next = *at;; next = *at + 1) {
        const char *start = skip_gaps(next, delimiter);
        if (delimiter == ' ' && *(*at = start) == '\n') return true;
        if (splitter->count == TR_MAX_COLUMNS) {
            record->fault = "the row has more than the limit of 65,536 columns";
            return true;
        }
        if (splitter->count == splitter->capacity &&
            !TR_GROW(splitter->cells, splitter->capacity, splitter->count + 1, err))
            return false;
        tr_cell *cell = &splitter->cells[splitter->count++];
        if (*start != '"') {
            *at = end_of_bare(dialect, start);
            *cell = (tr_cell){start, (size_t)(*at - start)};
        } else {
            *at = closing_quote(start + 1, end, delimiter, &record->lines);
            if (!*at || *at == end) {
                record->fault = unclosed_quote;
                return true;
            }
            *cell = undouble_quotes(splitter, (tr_cell){start + 1, (size_t)(*at - start - 1)});
            *at = delimiter == ' ' ? *at + 1 : skip_gaps(*at + 1, delimiter);
        }
        if (**at == '\n') return true;
    }
}

bool tr_split(tr_splitter *splitter, tr_dialect *dialect, tr_cell text, bool final,
              tr_record *record, tr_error *err)
{
    *record = (tr_record){.lines = 1};
    splitter->count = 0;
    if (!dialect->delimiter) return tr_split_json(splitter, dialect, text, final, record, err);
    const char *at = text.text;
    const char *end = at + text.length;
    const char *limit = at + tr_min_size(text.length, TR_MAX_LINE_BYTES);
    size_t copied = splitter->copies.length;
    if (!cut_cells(splitter, dialect, &at, limit, record, err)) return false;
    if (record->fault) {
        if (at == end && !final) return true;
        /* The damage stays within one line. */
        at = rawmemchr(text.text, '\n');
        record->lines = 1;
        splitter->count = 0;
        splitter->copies.length = copied;
    }
    if (at < end || final) record->length = (size_t)(at - text.text) + (at < end);
    return true;
}

bool tr_is_blank(tr_cell line)
{
    line = tr_trim(line);
    if (line.length >= 3 && memcmp(line.text, "```", 3) == 0) return true;
    for (size_t i = 0; i < line.length; i++)
        if (!line.text[i] || !strchr(" \t\r\n\x1a,;|\"-=+:_[]", line.text[i])) return false;
    return true;
}

bool tr_is_comment(tr_cell line)
{
    /* A spreadsheet writes these where data was. */
    static const char *const errors[] = {"#VALUE!", "#N/A", "#REF!", "#NAME?", "#NUM!",
                                         "#DIV/0!", "##,",  "##;",   "##\t"};
    line = tr_trim(line);
    if (line.length >= 2 && memcmp(line.text, "//", 2) == 0) return true;
    if (line.length == 0 || *line.text != '#') return false;
    for (size_t i = 0; i < TR_COUNT(errors); i++)
        if (memmem(line.text, line.length, errors[i], strlen(errors[i]))) return false;
    return true;
}
