#include "feeds/input/table_text.h"

#include "engine/base/number_text.h"
#include "engine/store/store.h"

#include <math.h>
#include <string.h>

enum { WRITE_BYTES = 1 << 20, DATE_BYTES = sizeof "YYYY-MM-DD" - 1 };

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

static void add_quoted(tr_bytes *out, const char *text, size_t length, const char *suffix)
{
    tr_bytes_add(out, "\"", 1);
    for (const char *quote; (quote = memchr(text, '"', length)); text = quote + 1) {
        tr_bytes_add(out, text, (size_t)(quote + 1 - text));
        tr_bytes_add(out, "\"", 1);
        length -= (size_t)(quote + 1 - text);
    }
    tr_bytes_add(out, text, length);
    tr_bytes_add(out, suffix, strlen(suffix));
    tr_bytes_add(out, "\"", 1);
}

static bool add_value(tr_bytes *out, sqlite3_stmt *row, int column, bool is_utc, tr_error *err)
{
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_NULL) return true;
    if (type == SQLITE_FLOAT) {
        char text[TR_NUMBER_TEXT_BYTES];
        double number = sqlite3_column_double(row, column);
        if (isfinite(number)) tr_bytes_add(out, text, tr_number_text(number, text));
        return true;
    }
    const char *text = tr_sql_text(row, column, err);
    if (!text) return false;
    size_t length = (size_t)sqlite3_column_bytes(row, column);
    if (type == SQLITE_INTEGER)
        tr_bytes_add(out, text, length);
    else
        add_quoted(out, text, length, is_utc && length > DATE_BYTES ? "Z" : "");
    return true;
}

static int find_column(sqlite3_stmt *select, const char *name)
{
    for (int i = 0; i < sqlite3_column_count(select); i++)
        if (sqlite3_column_name(select, i) && !strcmp(sqlite3_column_name(select, i), name))
            return i;
    return -1;
}

/* Stored results have both `time` and `time_ns`. The text is enough, once it says that it is UTC.
 */
static bool add_line(tr_bytes *out, sqlite3_stmt *select, bool is_header, int time, int time_ns,
                     tr_error *err)
{
    for (int i = 0, cells = 0; i < sqlite3_column_count(select); i++) {
        if (i == time_ns) continue;
        if (cells++) tr_bytes_add(out, ",", 1);
        const char *name = is_header ? sqlite3_column_name(select, i) : NULL;
        if (is_header && !name) return tr_fail_memory(err);
        if (is_header)
            add_quoted(out, name, strlen(name), "");
        else if (!add_value(out, select, i, i == time, err))
            return false;
    }
    tr_bytes_add(out, "\n", 1);
    return tr_bytes_ok(out, err);
}

static bool write_rows(sqlite3_stmt *select, tr_scratch *out, tr_error *err)
{
    int time = find_column(select, "time");
    int time_ns = find_column(select, "time_ns");
    if (time < 0 || time_ns < 0) time = time_ns = -1;
    tr_bytes text = {0};
    bool ok = add_line(&text, select, true, time, time_ns, err);
    int status = SQLITE_DONE;
    while (ok && (status = sqlite3_step(select)) == SQLITE_ROW) {
        ok = add_line(&text, select, false, time, time_ns, err);
        if (!ok || text.length < WRITE_BYTES) continue;
        ok = tr_scratch_add(out, text.data, text.length, err);
        tr_bytes_clear(&text);
    }
    ok = ok && (status == SQLITE_DONE || tr_sql_fail(sqlite3_db_handle(select), err)) &&
         tr_scratch_add(out, text.data, text.length, err);
    tr_bytes_free(&text);
    return ok;
}

bool tr_table_text(const char *path, const tr_settings *settings, tr_scratch *out, tr_error *err)
{
    const char *table = settings->reading.table;
    const char *query = settings->reading.query;

    sqlite3 *db = tr_sqlite_open_to_read(path, err);
    if (!db) return false;
    sqlite3_stmt *select = query ? select_query(db, query, err) : select_table(db, table, err);
    bool ok = select && write_rows(select, out, err);
    sqlite3_finalize(select);
    tr_store_close(db);
    return ok;
}
