#include "engine/join/table.h"

#include "engine/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 30, MAX_CELLS = 10000 };

/* The commonest one in the header, outside quotes. */
static char find_separator(const char *header)
{
    static const char candidates[] = ",;\t|";
    size_t counts[sizeof candidates] = {0}, best = 0;
    for (bool quoted = false; *header && (quoted || !strchr("\r\n", *header)); header++) {
        const char *found = strchr(candidates, *header);
        quoted ^= *header == '"';
        if (found && !quoted && ++counts[found - candidates] > counts[best])
            best = (size_t)(found - candidates);
    }
    return candidates[best];
}

bool tr_csv_table_open(tr_csv_table *table, const char *path, tr_error *err)
{
    if (!tr_bytes_add_file(&table->text, path, MAX_FILE_BYTES, err)) return false;
    tr_bytes_add(&table->text, "\n", 1);
    if (!tr_bytes_ok(&table->text, err)) return false;
    table->at = table->text.data;
    if (strlen(table->at) != table->text.length)
        return tr_fail(err, "%s: this is not UTF-8 text; save it as CSV UTF-8",
                       tr_show(path, strlen(path)).text);
    if (strncmp(table->at, "\xef\xbb\xbf", 3) == 0) table->at += 3;
    table->separator = find_separator(table->at + strspn(table->at, "\r\n"));
    return true;
}

void tr_csv_table_close(tr_csv_table *table)
{
    tr_bytes_free(&table->text);
    free((void *)table->cells);
}

static bool is_padding(const tr_csv_table *table, char c)
{
    return c == ' ' || (c == '\t' && table->separator != c);
}

/* Unquotes a cell in place and moves past it. Gives what ended it, or NUL if a quote stays open. */
static char read_cell(tr_csv_table *table, const char **cell)
{
    char *at = table->at;
    while (is_padding(table, *at))
        at++;
    char *start = at, *end = at;
    bool quoted = *at == '"';
    for (at += quoted; *at && (quoted || (*at != table->separator && !strchr("\r\n", *at))); at++) {
        table->lines_read += *at == '\n';
        if (quoted && *at == '"' && at[1] != '"') {
            quoted = false;
            continue;
        }
        at += quoted && *at == '"';
        *end++ = *at;
    }
    char last = *at;
    table->at = at + (last != '\0') + (last == '\r' && at[1] == '\n');
    while (end > start && is_padding(table, end[-1]))
        end--;
    *end = '\0';
    while (is_padding(table, *start))
        start++;
    *cell = start;
    return last;
}

bool tr_csv_table_next(tr_csv_table *table, tr_error *err)
{
    bool blank = true;
    while (blank && *table->at) {
        table->line = ++table->lines_read;
        table->cell_count = 0;
        for (char last = table->separator; last == table->separator;) {
            if (table->cell_count == MAX_CELLS)
                return tr_fail(err, "more than %d columns", MAX_CELLS);
            if (!TR_GROW(table->cells, table->cell_capacity, table->cell_count + 1, err))
                return false;
            last = read_cell(table, &table->cells[table->cell_count]);
            if (!last) return tr_fail(err, "a quote is never closed");
            blank &= !*table->cells[table->cell_count++];
        }
    }
    if (blank) table->cell_count = 0;
    return true;
}
