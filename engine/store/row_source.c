#include "engine/store/row_source.h"

#define MODULE "_tickrank_rows"

enum { ID, TIME_NS, TIME, SYMBOL, TICK_KEYS, BAR_KEYS = 1 };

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
    for (int i = 1; i < source->key_count + (int)source->columns->stored_count; i++)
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
    tr_row_source *source = (tr_row_source *)base;
    source->at = source->rows;
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *base)
{
    tr_row_source *source = (tr_row_source *)base;
    if (source->at->id > source->largest_id) source->largest_id = source->at->id;
    source->at++;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    const tr_row_source *source = (tr_row_source *)base;
    return source->at == source->end;
}

/* For a NULL, SQLite takes the id after the table's largest, and spares itself a search. */
static void give_id(const tr_row_source *source, sqlite3_context *result)
{
    const tr_keyed_row *at = source->at;
    bool follows = at != source->rows && at[-1].id == source->largest_id && at->id == at[-1].id + 1;
    if (!follows) sqlite3_result_int64(result, at->id);
}

static void give_time(const tr_row_source *source, sqlite3_context *result)
{
    const tr_columns *columns = source->columns;
    char text[TR_TIME_TEXT_BYTES];
    size_t length = tr_time_text(columns->calendar, columns->dates_only,
                                 source->results.time_ns[source->at->row], text);
    sqlite3_result_text(result, text, (int)length, SQLITE_TRANSIENT);
}

/* SQLite stores a NaN as NULL. */
static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const tr_row_source *source = (tr_row_source *)base;
    const tr_results *results = &source->results;
    if (column >= source->key_count)
        sqlite3_result_double(result,
                              results->columns[column - source->key_count][source->at->row]);
    else if (column == ID)
        give_id(source, result);
    else if (column == TIME)
        give_time(source, result);
    else
        sqlite3_result_int64(result, column == TIME_NS ? results->time_ns[source->at->row]
                                                       : source->at->symbol_id);
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = ((tr_row_source *)base)->at->id;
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

bool tr_row_source_open(tr_row_source *source, tr_run *run, const tr_columns *columns,
                        tr_error *err)
{
    sqlite3 *db = tr_run_db(run);
    source->columns = columns;
    source->key_count = columns->ticks ? TICK_KEYS : BAR_KEYS;
    if (sqlite3_create_module(db, MODULE, &module, source) != SQLITE_OK) return tr_fail_memory(err);
    /* OR FAIL spares SQLite a statement journal; a failure rolls the transaction back anyway. */
    source->insert = tr_sql_prepare(db, err, "INSERT OR FAIL INTO %srows SELECT * FROM " MODULE,
                                    tr_run_prefix(run));
    return source->insert != NULL;
}

bool tr_row_source_insert(tr_row_source *source, const tr_results *results,
                          const tr_keyed_row *rows, tr_error *err)
{
    source->results = *results;
    source->rows = rows;
    source->end = rows + results->count;
    return tr_sql_step(source->insert, err);
}

void tr_row_source_close(tr_row_source *source)
{
    if (!source->insert) return;
    sqlite3 *db = sqlite3_db_handle(source->insert);
    sqlite3_finalize(source->insert);
    sqlite3_create_module(db, MODULE, NULL, NULL);
    source->insert = NULL;
}
