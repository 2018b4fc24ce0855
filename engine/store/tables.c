#include "engine/store/tables.h"

#include "engine/base/embedded.h"
#include "engine/base/memory.h"

#include <stdlib.h>

/* Adds the value of the variable at `at`, and gives the length of its name, or 0 for none. */
static size_t add_variable(const char *at, const tr_properties *variables, tr_bytes *out)
{
    for (size_t i = 0; *at == '$' && i < variables->count; i++) {
        size_t length = strlen(variables->items[i].name);
        if (strncmp(at + 1, variables->items[i].name, length) != 0) continue;
        tr_bytes_printf(out, "%s", variables->items[i].value);
        return 1 + length;
    }
    return 0;
}

const char *tr_sql_expand(const char *sql, const tr_properties *variables, tr_bytes *out)
{
    while (*sql && *sql != ';') {
        size_t taken =
            strncmp(sql, "--", 2) == 0 ? strcspn(sql, "\n") : add_variable(sql, variables, out);
        if (!taken) tr_bytes_add(out, sql++, 1);
        sql += taken;
    }
    return sql + (*sql == ';');
}

bool tr_sql_define(tr_properties *variables, const char *name, tr_bytes *text, tr_error *err)
{
    bool ok = tr_bytes_ok(text, err) &&
              tr_properties_add(variables, name, text->length ? text->data : "", err);
    tr_bytes_free(text);
    return ok;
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
    tr_properties all = {0};
    tr_bytes statement = {0};
    bool ok = tr_properties_add(&all, "run_", tr_run_prefix(run), err) &&
              (!variables || tr_properties_add_all(&all, variables, err));
    for (const char *at = tr_embedded(path); ok && *at; tr_bytes_clear(&statement)) {
        at = tr_sql_expand(at, &all, &statement);
        ok = tr_bytes_ok(&statement, err) &&
             (!statement.length || run_statement(run, statement.data, err));
    }
    tr_bytes_free(&statement);
    tr_properties_free(&all);
    return ok;
}

void tr_tables_close(tr_tables *tables)
{
    for (size_t i = 0; i < tables->count; i++)
        sqlite3_finalize(tables->prepared[i].statement);
    free(tables->prepared);
    *tables = (tr_tables){.run = tables->run};
}

bool tr_tables_begin(tr_tables *tables, tr_error *err)
{
    sqlite3 *db = tr_run_db(tables->run);
    return !sqlite3_get_autocommit(db) || tr_sql_begin(db, err);
}

bool tr_tables_commit(tr_tables *tables, tr_error *err)
{
    sqlite3 *db = tr_run_db(tables->run);
    return sqlite3_get_autocommit(db) || tr_sql_end(db, true, err);
}

/* The latest statement is the likeliest. */
static sqlite3_stmt *find(const tr_tables *tables, const char *key)
{
    for (size_t i = tables->count; i-- > 0;)
        if (tables->prepared[i].key == key || strcmp(tables->prepared[i].key, key) == 0)
            return tables->prepared[i].statement;
    return NULL;
}

/* Prepares `sql`, which it frees, and keeps the statement under `key`. */
static sqlite3_stmt *keep(tr_tables *tables, const char *key, tr_bytes *sql, tr_error *err)
{
    sqlite3_stmt *statement = NULL;
    if (tr_bytes_ok(sql, err) &&
        TR_GROW(tables->prepared, tables->capacity, tables->count + 1, err))
        statement = tr_sql_prepare(tr_run_db(tables->run), err, "%s", sql->data);
    if (statement) tables->prepared[tables->count++] = (struct tr_prepared){key, statement};
    tr_bytes_free(sql);
    return statement;
}

sqlite3_stmt *tr_tables_inserter(tr_tables *tables, const char *table, size_t column_count,
                                 tr_error *err)
{
    sqlite3_stmt *statement = find(tables, table);
    if (statement) return statement;
    tr_bytes sql = {0};
    tr_bytes_printf(&sql, "INSERT INTO %s%s VALUES (", tr_run_prefix(tables->run), table);
    for (size_t i = 1; i <= column_count; i++)
        tr_bytes_printf(&sql, i < column_count ? "?," : "?)");
    return keep(tables, table, &sql, err);
}

sqlite3_stmt *tr_tables_statement(tr_tables *tables, const char *sql, tr_error *err)
{
    sqlite3_stmt *statement = find(tables, sql);
    if (statement) return statement;
    tr_property prefix = {"run_", (char *)tr_run_prefix(tables->run)};
    tr_bytes text = {0};
    tr_sql_expand(sql, &(tr_properties){&prefix, .count = 1}, &text);
    return keep(tables, sql, &text, err);
}

/* SQLite binds a NaN as NULL. */
static int bind(sqlite3_stmt *statement, int index, tr_sql_value value)
{
    if (value.type == SQLITE_FLOAT) return sqlite3_bind_double(statement, index, value.real);
    if (value.type == SQLITE_INTEGER) return sqlite3_bind_int64(statement, index, value.integer);
    if (value.type == SQLITE_TEXT)
        return sqlite3_bind_text(statement, index, value.text, -1, SQLITE_STATIC);
    if (value.type == SQLITE_BLOB)
        return sqlite3_bind_blob64(statement, index, value.blob->data, value.blob->length,
                                   SQLITE_STATIC);
    return sqlite3_bind_null(statement, index);
}

bool tr_sql_put(sqlite3_stmt *statement, const tr_sql_value *values, size_t count, tr_error *err)
{
    if (!statement) return false;
    for (size_t i = 0; i < count; i++)
        if (bind(statement, (int)i + 1, values[i]) != SQLITE_OK)
            return tr_sql_fail(sqlite3_db_handle(statement), err);
    return tr_sql_step(statement, err);
}
