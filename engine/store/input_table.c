#include "engine/store/input_table.h"

#include "engine/store/store.h"

/* A run's views other than its main one do not count. */
static const char tables_query[] =
    "SELECT name FROM sqlite_master AS t WHERE type IN ('table', 'view')"
    " AND NOT (name GLOB 'sqlite_*' OR name GLOB 'tickrank_*' OR name GLOB '_tickrank_*')"
    " AND NOT (instr(sql, '_tickrank_') AND (name GLOB '*_late' OR name GLOB '*_bad_rows'))"
    " ORDER BY name";

typedef struct {
    tr_bytes names;
    size_t count;
} table_list;

static bool add_table(void *context, sqlite3_stmt *row, tr_error *err)
{
    table_list *list = context;
    const char *name = tr_sql_text(row, 0, err);
    if (name) tr_bytes_printf(&list->names, "%s%s", list->count++ ? ", " : "", name);
    return name && tr_bytes_ok(&list->names, err);
}

static sqlite3_stmt *select_table(sqlite3 *db, const char *name, tr_error *err)
{
    table_list list = {0};
    sqlite3_stmt *select = NULL;
    if (name || tr_sql_each(db, add_table, &list, err, tables_query)) {
        if (name || list.count == 1)
            select = tr_sql_prepare(db, err, "SELECT * FROM \"%w\"", name ? name : list.names.data);
        else if (list.count)
            tr_store_fail(db, err, "choose with --table or --query; it holds %s",
                          tr_show(list.names.data, list.names.length).text);
        else
            tr_store_fail(db, err, "it holds no table");
    }
    tr_bytes_free(&list.names);
    return select;
}

static sqlite3_stmt *select_query(sqlite3 *db, const char *query, tr_error *err)
{
    sqlite3_stmt *select = NULL;
    sqlite3_stmt *second = NULL;
    const char *rest = "";
    bool ok = (sqlite3_prepare_v2(db, query, -1, &select, &rest) == SQLITE_OK &&
               sqlite3_prepare_v2(db, rest, -1, &second, NULL) == SQLITE_OK) ||
              tr_sql_fail(db, err);
    if (ok && (!select || second)) ok = tr_store_fail(db, err, "--query needs one statement");
    if (ok && (!sqlite3_stmt_readonly(select) || !sqlite3_column_count(select)))
        ok = tr_store_fail(db, err, "--query may only read");
    sqlite3_finalize(second);
    if (ok) return select;
    sqlite3_finalize(select);
    return NULL;
}

sqlite3_stmt *tr_select_input(sqlite3 *db, const char *table, const char *query, tr_error *err)
{
    return query ? select_query(db, query, err) : select_table(db, table, err);
}
