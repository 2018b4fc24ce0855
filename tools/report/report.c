/* The page is page.html with its style, its scripts and the results of schema/report/KIND.sql. */
#include "tools/report/report.h"

#include "engine/base/embedded.h"
#include "engine/store/store.h"
#include "feeds/json/text.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
    sqlite3 *db;
    const char *name;
    tr_bytes axes[2]; /* SQL for the two parameters that vary most, or for none */
    tr_bytes page;
} report;

static bool fail_at(const char *path, tr_error *err)
{
    return tr_fail(err, "%s: %s", tr_show(path, strlen(path)).text, strerror(errno));
}

bool tr_report_check(const char *path, tr_error *err)
{
    const char *extension = strrchr(path, '.');
    if (!extension || (strcasecmp(extension, ".html") != 0 && strcasecmp(extension, ".htm") != 0))
        return tr_fail_usage(err, "--report takes a name that ends in .html, not '%s'",
                             tr_show(path, strlen(path)).text);
    bool existed = access(path, F_OK) == 0;
    FILE *file = fopen(path, "ae");
    if (!file) return fail_at(path, err);
    fclose(file);
    if (!existed) unlink(path);
    return true;
}

/* For inside double quotes. */
static void add_identifier(tr_bytes *sql, const char *name)
{
    for (; *name; name++)
        tr_bytes_add(sql, *name == '"' ? "\"\"" : name, 1 + (*name == '"'));
}

typedef struct {
    report *report;
    int64_t counts[2];
} axis_choice;

static bool consider_axis(void *context, sqlite3_stmt *row, tr_error *err)
{
    axis_choice *choice = context;
    report *r = choice->report;
    const char *parameter = tr_sql_text(row, 0, err);
    int64_t count = 0;
    if (!parameter ||
        !tr_sql_integer(r->db, &count, err, "SELECT count(DISTINCT \"%w\") FROM \"%w\"", parameter,
                        r->name))
        return false;
    size_t place = count > choice->counts[0] ? 0 : 1;
    if (count <= choice->counts[place]) return true;
    if (place == 0) {
        tr_bytes second = r->axes[1];
        r->axes[1] = r->axes[0];
        r->axes[0] = second;
        choice->counts[1] = choice->counts[0];
    }
    choice->counts[place] = count;
    tr_bytes_clear(&r->axes[place]);
    add_identifier(&r->axes[place], parameter);
    return tr_bytes_ok(&r->axes[place], err);
}

static bool choose_axes(report *r, tr_error *err)
{
    axis_choice choice = {r, {1, 1}};
    return tr_sql_each(r->db, consider_axis, &choice, err,
                       "SELECT name FROM pragma_table_info(%Q) WHERE cid > 0 AND cid <"
                       " (SELECT cid FROM pragma_table_info(%Q) WHERE name = 'final_equity')",
                       r->name, r->name);
}

/* $name is the run's name, for inside double quotes. $x and $y are columns, or else NULL. */
static void expand(const report *r, const char *text, tr_bytes *sql)
{
    for (const char *mark; (mark = strchr(text, '$'));) {
        tr_bytes_add(sql, text, (size_t)(mark - text));
        const tr_bytes *axis = &r->axes[mark[1] == 'y'];
        if (mark[1] == 'n')
            add_identifier(sql, r->name);
        else if (axis->length)
            tr_bytes_printf(sql, "\"%s\"", axis->data);
        else
            tr_bytes_printf(sql, "NULL");
        text = mark + (mark[1] == 'n' ? strlen("$name") : strlen("$x"));
    }
    tr_bytes_add(sql, text, strlen(text));
}

static bool add_value(tr_bytes *json, sqlite3_stmt *row, int column, tr_error *err)
{
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_TEXT) {
        const char *text = tr_sql_text(row, column, err);
        tr_json_string(json, text);
        return text;
    }
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
        tr_json_number(json, sqlite3_column_double(row, column));
    else
        tr_json_raw(json, "null");
    return true;
}

/* An array of the columns' names, and then an array for each row. */
static bool add_table(report *r, sqlite3_stmt *query, tr_error *err)
{
    int count = sqlite3_column_count(query);
    for (int column = 0; column < count; column++) {
        const char *name = sqlite3_column_name(query, column);
        if (!name) return tr_fail_memory(err);
        tr_json_raw(&r->page, column ? "," : "[[");
        tr_json_string(&r->page, name);
    }
    int status;
    while ((status = sqlite3_step(query)) == SQLITE_ROW) {
        for (int column = 0; column < count; column++) {
            tr_json_raw(&r->page, column ? "," : "],\n[");
            if (!add_value(&r->page, query, column, err)) return false;
        }
    }
    tr_json_raw(&r->page, "]]");
    return status == SQLITE_DONE || tr_sql_fail(r->db, err);
}

/* Each query follows a line "-- KEY: ..." that names its table. */
static bool add_tables(report *r, const char *queries, tr_error *err)
{
    tr_bytes sql = {0};
    expand(r, queries, &sql);
    bool ok = tr_bytes_ok(&sql, err);
    const char *comma = "";
    for (const char *at = sql.data; ok && (at = strstr(at, "\n\n-- ")); comma = ",\n") {
        at += strlen("\n\n");
        const char *key = at + strlen("-- ");
        tr_bytes_printf(&r->page, "%s\"%.*s\":", comma, (int)strcspn(key, ":"), key);
        sqlite3_stmt *query = NULL;
        ok = (sqlite3_prepare_v2(r->db, at, -1, &query, &at) == SQLITE_OK ||
              tr_sql_fail(r->db, err)) &&
             add_table(r, query, err);
        sqlite3_finalize(query);
    }
    tr_bytes_free(&sql);
    return ok;
}

static bool add_text_item(void *context, sqlite3_stmt *row, tr_error *err)
{
    tr_bytes *json = context;
    if (json->length && json->data[json->length - 1] != '[') tr_json_raw(json, ",");
    return add_value(json, row, 0, err);
}

static void add_member(tr_bytes *json, const char *key, const char *text)
{
    tr_bytes_printf(json, "\"%s\":", key);
    tr_json_string(json, text);
    tr_json_raw(json, ",\n");
}

static bool add_data(report *r, const tr_run_record *run, const char *queries, const char *command,
                     tr_error *err)
{
    tr_bytes *json = &r->page;
    tr_json_raw(json, "{");
    add_member(json, "kind", run->kind);
    add_member(json, "name", r->name);
    add_member(json, "command", command);
    add_member(json, "version", TR_VERSION);
    tr_json_raw(json, "\"settings\":[");
    for (size_t i = 0; i < run->settings.count; i++) {
        tr_json_raw(json, i ? ",[" : "[");
        tr_json_string(json, run->settings.items[i].name);
        tr_json_raw(json, ",");
        tr_json_string(json, run->settings.items[i].value);
        tr_json_raw(json, "]");
    }
    tr_json_raw(json, "],\n\"notes\":[");
    if (!tr_sql_each(r->db, add_text_item, json, err,
                     "SELECT message FROM tickrank_notes WHERE run = %lld GROUP BY message"
                     " ORDER BY min(position)",
                     (long long)run->id))
        return false;
    tr_json_raw(json, "],\n\"tables\":{");
    if (!add_tables(r, queries, err)) return false;
    tr_json_raw(json, "}}");
    return true;
}

static const char *part(const char *folder, const char *name, size_t length, const char *extension)
{
    char path[128];
    snprintf(path, sizeof path, "%s/%.*s%s", folder, (int)length, name, extension);
    return tr_embedded(path);
}

/* In page.html, {{data}} is the data, {{kind}} is KIND.js, and {{FILE}} is that file. */
static bool fill_page(report *r, const tr_run_record *run, const char *command, tr_error *err)
{
    const char *queries = part("schema/report", run->kind, strlen(run->kind), ".sql");
    if (!queries)
        return tr_fail(err, "there is no report for a run of '%s'",
                       tr_show(run->kind, strlen(run->kind)).text);
    const char *text = tr_embedded("tools/report/page/page.html");
    for (const char *mark; (mark = strstr(text, "{{")); text = strstr(mark, "}}") + 2) {
        tr_bytes_add(&r->page, text, (size_t)(mark - text));
        const char *name = mark + 2;
        if (strncmp(name, "data}", 5) == 0) {
            if (!add_data(r, run, queries, command, err)) return false;
        } else if (strncmp(name, "kind}", 5) == 0) {
            tr_json_raw(&r->page, part("tools/report/page", run->kind, strlen(run->kind), ".js"));
        } else {
            tr_json_raw(&r->page, part("tools/report/page", name, strcspn(name, "}"), ""));
        }
    }
    tr_json_raw(&r->page, text);
    return tr_bytes_ok(&r->page, err);
}

static bool save(const tr_bytes *page, const char *path, tr_error *err)
{
    FILE *file = fopen(path, "we");
    if (!file) return fail_at(path, err);
    bool written = fwrite(page->data, 1, page->length, file) == page->length;
    return (fclose(file) == 0 && written) || fail_at(path, err);
}

bool tr_report_write(sqlite3 *db, const char *name, const char *command, const char *path,
                     tr_error *err)
{
    report r = {.db = db, .name = name};
    tr_run_record run = {0};
    bool ok = tr_store_find(db, name, false, &run, err) &&
              (run.id || tr_fail(err, "no run is named '%s'", tr_show(name, strlen(name)).text)) &&
              choose_axes(&r, err) && fill_page(&r, &run, command, err) && save(&r.page, path, err);
    tr_properties_free(&run.settings);
    tr_bytes_free(&r.axes[0]);
    tr_bytes_free(&r.axes[1]);
    tr_bytes_free(&r.page);
    return ok;
}
