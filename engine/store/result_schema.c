/* Fills in the templates of schema/results. */
#include "engine/base/embedded.h"
#include "engine/store/result_tables.h"

#include <stdio.h>

static void add_values(sqlite3_str *sql, const tr_writer_options *options, bool is_view)
{
    for (size_t i = 0; i < options->column_count; i++)
        if (is_view)
            sqlite3_str_appendf(sql, ", r.v%d AS \"%w\"", (int)i + 1, options->names[i]);
        else
            sqlite3_str_appendf(sql, ", v%d REAL", (int)i + 1);
}

/* The caller frees the result with sqlite3_free. Comments are left out. */
static char *expand(const tr_run *run, const char *name, bool is_view,
                    const tr_writer_options *options)
{
    char path[64];
    snprintf(path, sizeof path, "schema/results/%s%s.sql", name, is_view ? "_view" : "");
    sqlite3_str *sql = sqlite3_str_new(NULL);
    for (const char *at = tr_embedded(path); *at;) {
        if (!strncmp(at, "--", 2)) {
            at += strcspn(at, "\n");
        } else if (!strncmp(at, "$run_", 5)) {
            sqlite3_str_appendall(sql, tr_run_prefix(run));
            at += 5;
        } else if (!strncmp(at, "$values", 7)) {
            add_values(sql, options, is_view);
            at += 7;
        } else {
            sqlite3_str_appendchar(sql, 1, *at++);
        }
    }
    return sqlite3_str_finish(sql);
}

bool tr_run_create_from_schema(tr_run *run, const char *name, const char *suffix,
                               const tr_writer_options *options, tr_error *err)
{
    char *tables = expand(run, name, false, options);
    char *view = suffix ? expand(run, name, true, options) : NULL;
    bool ok = (tables && (view || !suffix)) || tr_fail_memory(err);
    ok = ok && tr_sql_run(tr_run_db(run), err, "%s", tables) &&
         (!suffix || tr_run_add_view(run, suffix, view, err));
    sqlite3_free(tables);
    sqlite3_free(view);
    return ok;
}
