#include "engine/store/research/tables.h"

#include "engine/base/embedded.h"

#include <math.h>
#include <string.h>

/* Adds the value of the variable at `at`, and gives the length of its name, or 0 for none. */
static size_t add_variable(tr_bytes *out, const char *at, const tr_run *run,
                           const tr_properties *variables)
{
    if (strncmp(at, "$run_", 5) == 0) {
        tr_bytes_printf(out, "%s", tr_run_prefix(run));
        return 5;
    }
    for (size_t i = 0; *at == '$' && variables && i < variables->count; i++) {
        size_t length = strlen(variables->items[i].name);
        if (strncmp(at + 1, variables->items[i].name, length) != 0) continue;
        tr_bytes_printf(out, "%s", variables->items[i].value);
        return 1 + length;
    }
    return 0;
}

static bool run_statement(tr_run *run, char *statement, tr_error *err)
{
    static const char view[] = "CREATE VIEW $name";
    statement += strspn(statement, "\n");
    if (strncmp(statement, view, strlen(view)) != 0)
        return tr_sql_run(tr_run_db(run), err, "%s", statement);
    char *suffix = statement + strlen(view);
    char *end = suffix + strcspn(suffix, " ");
    *end = '\0';
    return tr_run_add_view(run, suffix, end + strlen(" AS "), err);
}

bool tr_tables_create(tr_run *run, const char *path, const tr_properties *variables, tr_error *err)
{
    tr_bytes statement = {0};
    bool ok = true;
    for (const char *at = tr_embedded(path); ok && *at;) {
        size_t taken = strncmp(at, "--", 2) == 0 ? strcspn(at, "\n")
                                                 : add_variable(&statement, at, run, variables);
        if (!taken && *at == ';') {
            ok = tr_bytes_ok(&statement, err) &&
                 (!statement.data || run_statement(run, statement.data, err));
            tr_bytes_clear(&statement);
        } else if (!taken) {
            tr_bytes_add(&statement, at, 1);
        }
        at += taken ? taken : 1;
    }
    tr_bytes_free(&statement);
    return ok;
}

sqlite3_stmt *tr_tables_insert(tr_run *run, const char *table, size_t column_count, tr_error *err)
{
    tr_bytes marks = {0};
    for (size_t i = 0; i < column_count; i++)
        tr_bytes_printf(&marks, i ? ",?" : "?");
    sqlite3_stmt *statement = NULL;
    if (tr_bytes_ok(&marks, err))
        statement = tr_sql_prepare(tr_run_db(run), err, "INSERT INTO %s%s VALUES (%s)",
                                   tr_run_prefix(run), table, marks.data);
    tr_bytes_free(&marks);
    return statement;
}

static int bind_cell(sqlite3_stmt *statement, int place, const tr_sql_value *cell)
{
    if (cell->type == SQLITE_INTEGER) return sqlite3_bind_int64(statement, place, cell->integer);
    if (cell->type == SQLITE_FLOAT && isfinite(cell->real))
        return sqlite3_bind_double(statement, place, cell->real);
    if (cell->type == SQLITE_TEXT)
        return sqlite3_bind_text(statement, place, cell->bytes, -1, SQLITE_STATIC);
    if (cell->type == SQLITE_BLOB)
        return sqlite3_bind_blob64(statement, place, cell->bytes, cell->length, SQLITE_STATIC);
    return sqlite3_bind_null(statement, place);
}

bool tr_tables_put(sqlite3_stmt *statement, const tr_sql_value *cells, size_t count, tr_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (bind_cell(statement, (int)i + 1, &cells[i]) != SQLITE_OK)
            return tr_sql_fail(sqlite3_db_handle(statement), err);
    return tr_sql_step(statement, err);
}
