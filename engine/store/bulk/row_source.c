#include "engine/store/bulk/row_source.h"

#include <stdio.h>

typedef struct {
    sqlite3_vtab base;
    tr_row_source *source;
} table;

static int connect_table(sqlite3 *db, void *context, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message)
{
    (void)argc, (void)argv, (void)message;
    tr_row_source *source = context;
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "CREATE TABLE x(c0");
    for (int i = 1; i < (int)(source->id_count + source->column_count); i++)
        sqlite3_str_appendf(text, ",c%d", i);
    sqlite3_str_appendall(text, ")");
    char *declaration = sqlite3_str_finish(text);
    int status = declaration ? sqlite3_declare_vtab(db, declaration) : SQLITE_NOMEM;
    sqlite3_free(declaration);
    if (status != SQLITE_OK) return status;
    sqlite3_vtab_config(db, SQLITE_VTAB_DIRECTONLY);
    table *made = sqlite3_malloc(sizeof *made);
    if (!made) return SQLITE_NOMEM;
    *made = (table){.source = source};
    *out = &made->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base)
{
    sqlite3_free(base);
    return SQLITE_OK;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *plan)
{
    (void)base, (void)plan;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    *out = &((table *)base)->source->cursor;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    (void)base;
    return SQLITE_OK;
}

static int rewind_cursor(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int argc,
                         sqlite3_value **argv)
{
    (void)plan, (void)plan_text, (void)argc, (void)argv;
    ((tr_row_source *)base)->at = 0;
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *base)
{
    tr_row_source *source = (tr_row_source *)base;
    const tr_keyed_row *keys = source->rows->keys;
    if (keys && keys[source->at].id > source->largest_id) source->largest_id = keys[source->at].id;
    source->at++;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    const tr_row_source *source = (tr_row_source *)base;
    return source->at == source->rows->count;
}

/* SQLite stores a NaN as NULL. */
static void give_value(const tr_bulk_rows *rows, tr_bulk_column column, uint32_t row,
                       sqlite3_context *result)
{
    char text[TR_TIME_TEXT_BYTES];
    if (column.type == TR_BULK_REAL)
        sqlite3_result_double(result, ((const double *)column.values)[row]);
    else if (column.type == TR_BULK_TEXT)
        sqlite3_result_text(result, tr_bulk_text(column, row), -1, SQLITE_STATIC);
    else if (tr_bulk_lacks(column, row))
        sqlite3_result_null(result);
    else if (column.type != TR_BULK_TIME)
        sqlite3_result_int64(result, tr_bulk_integer(column, row));
    else
        sqlite3_result_text(
            result, text,
            (int)tr_time_text(rows->calendar, rows->dates_only, tr_bulk_integer(column, row), text),
            SQLITE_TRANSIENT);
}

/* For an id of NULL, SQLite takes the one after the table's largest, and spares itself a search. */
static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const tr_row_source *source = (tr_row_source *)base;
    if (!source->id_count) {
        give_value(source->rows, source->rows->columns[column], (uint32_t)source->at, result);
        return SQLITE_OK;
    }
    const tr_keyed_row *at = source->rows->keys + source->at;
    if (column > 0)
        give_value(source->rows, source->rows->columns[column - 1], at->row, result);
    else if (at == source->rows->keys || at[-1].id != source->largest_id || at->id != at[-1].id + 1)
        sqlite3_result_int64(result, at->id);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = (sqlite3_int64)((tr_row_source *)base)->at;
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xConnect = connect_table,
    .xBestIndex = choose_plan,
    .xDisconnect = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = rewind_cursor,
    .xNext = advance,
    .xEof = is_at_end,
    .xColumn = give_column,
    .xRowid = give_rowid,
};

bool tr_row_source_open(tr_row_source *source, tr_run *run, const char *name, tr_bulk_key key,
                        size_t column_count, tr_error *err)
{
    sqlite3 *db = tr_run_db(run);
    snprintf(source->table, sizeof source->table, "%s%s", tr_run_prefix(run), name);
    snprintf(source->module, sizeof source->module, "%s_source", source->table);
    source->id_count = key == TR_BY_ID;
    source->column_count = column_count;
    if (sqlite3_create_module(db, source->module, &module, source) != SQLITE_OK)
        return tr_fail_memory(err);
    /* OR FAIL spares SQLite a statement journal; a failure rolls the transaction back anyway. */
    source->insert =
        tr_sql_prepare(db, err, "INSERT OR %s INTO %s SELECT * FROM %s",
                       key == TR_BY_ID ? "FAIL" : "REPLACE", source->table, source->module);
    return source->insert != NULL;
}

bool tr_row_source_insert(tr_row_source *source, const tr_bulk_rows *rows, tr_error *err)
{
    source->rows = rows;
    return tr_sql_step(source->insert, err);
}

void tr_row_source_close(tr_row_source *source)
{
    if (!source->insert) return;
    sqlite3 *db = sqlite3_db_handle(source->insert);
    sqlite3_finalize(source->insert);
    sqlite3_create_module(db, source->module, NULL, NULL);
    source->insert = NULL;
}
