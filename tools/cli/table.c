#include "tools/cli/table.h"

#include "engine/base/memory.h"
#include "engine/base/number_text.h"
#include "feeds/file/csv_output.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NULL is empty. */
static tr_excerpt plain_text(sqlite3_stmt *row, int column)
{
    tr_excerpt out = {""};
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_INTEGER)
        snprintf(out.text, sizeof out.text, "%lld", sqlite3_column_int64(row, column));
    else if (type == SQLITE_FLOAT)
        tr_number_text(sqlite3_column_double(row, column), out.text);
    else if (sqlite3_column_text(row, column))
        out = tr_show_text((const char *)sqlite3_column_text(row, column));
    return out;
}

static tr_excerpt styled_text(sqlite3_stmt *row, int column, const char *style)
{
    if (!*style) return plain_text(row, column);
    tr_excerpt out = {"-"};
    if (sqlite3_column_type(row, column) == SQLITE_NULL) return out;
    bool percent = style[0] == '%';
    double number = sqlite3_column_double(row, column) * (percent ? 100 : 1);
    snprintf(out.text, sizeof out.text, fabs(number) < 1e7 ? "%.*f%s" : "%.*e%s", style[1] - '0',
             number, percent ? "%" : "");
    return out;
}

typedef struct {
    tr_excerpt *cells;
    size_t count;
    size_t capacity;
    size_t columns;
} table;

static bool take_row(void *context, sqlite3_stmt *row, tr_error *err)
{
    table *t = context;
    t->columns = (size_t)sqlite3_column_count(row);
    t->count = tr_max_size(t->count, t->columns);
    if (!TR_GROW(t->cells, t->capacity, t->count + t->columns, err)) return false;
    for (int column = 0; column < (int)t->columns; column++) {
        const char *name = sqlite3_column_name(row, column);
        if (!name) return tr_fail_memory(err);
        size_t length = strcspn(name, "%#");
        t->cells[column] = tr_show(name, length);
        t->cells[t->count++] = styled_text(row, column, name + length);
    }
    return true;
}

bool cli_print_table(sqlite3 *db, const char *query, tr_error *err)
{
    table t = {0};
    bool ok = tr_sql_each(db, take_row, &t, err, "%s", query);
    for (size_t i = 0; ok && i < t.count; i++) {
        size_t column = i % t.columns;
        size_t width = 0;
        for (size_t k = column; k < t.count; k += t.columns)
            width = tr_max_size(width, strlen(t.cells[k].text));
        fprintf(stderr, column ? "  %*s" : "%-*s", (int)width, t.cells[i].text);
        if (column + 1 == t.columns) fputc('\n', stderr);
    }
    free(t.cells);
    return ok;
}

/* A space before a minus sign keeps a formula from a spreadsheet, and leaves it fit for -i. */
static bool print_formula(FILE *out, sqlite3_stmt *row, int column, tr_error *err)
{
    const char *text = tr_sql_text(row, column, err);
    if (!text) return false;
    tr_bytes spaced = {0}, cell = {0};
    tr_bytes_printf(&spaced, *text == '-' ? " %s" : "%s", text);
    if (!spaced.failed) tr_csv_add_cell(&cell, spaced.data, isatty(fileno(out)));
    bool ok = tr_bytes_ok(&spaced, err) && tr_bytes_ok(&cell, err);
    if (ok && cell.length) fputs(cell.data, out);
    tr_bytes_free(&spaced);
    tr_bytes_free(&cell);
    return ok;
}

bool cli_print_csv(FILE *out, sqlite3 *db, const char *view, tr_error *err)
{
    sqlite3_stmt *row = tr_sql_select_all(db, view, "", err);
    int count = row ? sqlite3_column_count(row) : 0;
    bool ok = true;
    for (int column = 0; ok && column < count; column++) {
        const char *name = sqlite3_column_name(row, column);
        ok = name || tr_fail_memory(err);
        if (ok) fprintf(out, "%s%c", name, column + 1 < count ? ',' : '\n');
    }
    while (tr_sql_next(row, &ok, err)) {
        for (int column = 0; ok && column < count; column++) {
            if (sqlite3_column_type(row, column) == SQLITE_TEXT)
                ok = print_formula(out, row, column, err);
            else
                fputs(plain_text(row, column).text, out);
            fputc(column + 1 < count ? ',' : '\n', out);
        }
    }
    sqlite3_finalize(row);
    return ok;
}
