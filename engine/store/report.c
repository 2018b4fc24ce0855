#include "engine/store/report.h"

#include "engine/base/embedded.h"
#include "engine/store/tables.h"

#include <stdio.h>

typedef struct {
    const char *name;
    bool needs_axes; /* counting values reads the whole sweep */
    tr_bytes list;
    struct axis {
        tr_excerpt column;
        int64_t values;
    } x, y;
} parameters;

static bool take_parameter(void *context, sqlite3_stmt *row, tr_error *err)
{
    parameters *all = context;
    const char *column = tr_sql_text(row, 0, err);
    if (!column) return false;
    struct axis axis = {0};
    sqlite3_snprintf(sizeof axis.column.text, axis.column.text, "\"%w\"", column);
    tr_bytes_printf(&all->list, ", s.%s", axis.column.text);
    if (all->needs_axes &&
        !tr_sql_integer(sqlite3_db_handle(row), &axis.values, err,
                        "SELECT count(DISTINCT %s) FROM \"%w\"", axis.column.text, all->name))
        return false;
    if (axis.values > all->y.values) all->y = axis.values > all->x.values ? all->x : axis;
    if (axis.values > all->x.values) all->x = axis;
    return true;
}

static bool define(sqlite3 *db, const char *name, const char *sql, tr_properties *variables,
                   tr_error *err)
{
    char quoted[2 * TR_MAX_RUN_NAME_BYTES + 1];
    sqlite3_snprintf(sizeof quoted, quoted, "%w", name);
    parameters all = {name, strstr(sql, "$x") != NULL, .x = {{"NULL"}, 1}, .y = {{"NULL"}, 1}};
    bool ok = tr_sql_each(db, take_parameter, &all, err,
                          "SELECT name FROM pragma_table_info(%Q) WHERE cid > 0 AND cid <"
                          " (SELECT cid FROM pragma_table_info(%Q) WHERE name = 'final_equity')",
                          name, name) &&
              tr_sql_define(variables, "parameters", &all.list, err);
    tr_bytes_free(&all.list);
    return ok && tr_properties_add(variables, "name", quoted, err) &&
           tr_properties_add(variables, "x", all.x.column.text, err) &&
           tr_properties_add(variables, "y", all.y.column.text, err);
}

bool tr_report_queries(sqlite3 *db, const char *name, const char *file, tr_properties *queries,
                       tr_error *err)
{
    static const char heading[] = "\n\n-- ";
    char path[64];
    snprintf(path, sizeof path, "schema/report/%s.sql", file);
    const char *sql = tr_embedded(path);
    if (!sql)
        return tr_fail(err, "there is no report for a run of '%s'",
                       tr_show(file, strlen(file)).text);
    tr_properties variables = {0};
    bool ok = define(db, name, sql, &variables, err);
    while (ok && (sql = strstr(sql, heading))) {
        const char *key = sql + strlen(heading);
        tr_bytes query = {0};
        sql = tr_sql_expand(sql, &variables, &query);
        ok = tr_sql_define(queries, tr_show(key, strcspn(key, ":")).text, &query, err);
    }
    tr_properties_free(&variables);
    return ok;
}

bool tr_report_each_note(sqlite3 *db, int64_t run, tr_sql_row_fn *take, void *context,
                         tr_error *err)
{
    return tr_sql_each(db, take, context, err,
                       "SELECT message FROM tickrank_notes WHERE run = %lld GROUP BY message"
                       " ORDER BY min(position)",
                       (long long)run);
}
