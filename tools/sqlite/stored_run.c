#include "tools/sqlite/stored_run.h"

#include "engine/base/memory.h"

#include <stdlib.h>

enum { BATCH_ROWS = 4096, VIEW_KEYS = 3 };

/* Frees `text`, which may be NULL. */
static sqlite3_stmt *prepare(sqlite3 *db, char *text, tr_error *err)
{
    sqlite3_stmt *statement = NULL;
    if (!text)
        tr_error_set_memory(err);
    else if (sqlite3_prepare_v2(db, text, -1, &statement, NULL) != SQLITE_OK)
        tr_error_set(err, false, "%s", sqlite3_errmsg(db));
    sqlite3_free(text);
    return statement;
}

/* Sets *found to whether it gave a row. */
static bool step(sqlite3_stmt *statement, bool *found, tr_error *err)
{
    int status = sqlite3_step(statement);
    *found = status == SQLITE_ROW;
    return *found || status == SQLITE_DONE ||
           tr_fail(err, "%s", sqlite3_errmsg(sqlite3_db_handle(statement)));
}

/* Only bars have a table of times. */
static bool read_catalog(sql_evaluator *evaluator, sqlite3 *db, const char *name, tr_error *err)
{
    static const char *const kept[] = {"tz", "day-start"};
    static const char query[] =
        "WITH run AS (SELECT id FROM tickrank_runs WHERE name = %Q AND status = 'published'"
        " AND kind IN ('run', 'live')) SELECT"
        " (SELECT value FROM tickrank_settings WHERE run = id AND name = 'tz'),"
        " (SELECT value FROM tickrank_settings WHERE run = id AND name = 'day-start'),"
        " NOT EXISTS (SELECT 1 FROM sqlite_master WHERE name = '_tickrank_' || id || '_times')"
        " FROM run";
    sqlite3_stmt *select = prepare(db, sqlite3_mprintf(query, name), err);
    bool found = false;
    bool ok = !select || step(select, &found, err);
    if (ok && !found)
        ok = tr_fail(err, "this database has no results of 'run' or 'live' named '%s'",
                     tr_show(name, strlen(name)).text);
    for (int i = 0; ok && i < (int)TR_COUNT(kept); i++) {
        const char *value = (const char *)sqlite3_column_text(select, i);
        ok = !value || tr_properties_add(&evaluator->given, kept[i], value, err);
    }
    if (ok) evaluator->layout.ticks = sqlite3_column_int(select, TR_COUNT(kept));
    sqlite3_finalize(select);
    return ok;
}

static bool read_layout(tr_layout *layout, sqlite3 *db, const char *name, tr_error *err)
{
    sqlite3_stmt *select = prepare(db, sqlite3_mprintf("SELECT * FROM \"%w\" LIMIT 1", name), err);
    bool found;
    bool ok = select && step(select, &found, err);
    if (ok && found) layout->dates_only = sqlite3_column_bytes(select, 0) == strlen("YYYY-MM-DD");
    for (int i = VIEW_KEYS;
         ok && i < sqlite3_column_count(select) && layout->field_count < TR_MAX_FIELDS; i++) {
        const char *column = sqlite3_column_name(select, i);
        ok = column ? tr_layout_add(layout, column, err) : tr_fail_memory(err);
    }
    sqlite3_finalize(select);
    return ok;
}

/* Where the text after the last semicolon outside quotes and comments starts. */
static const char *last_statement(const char *text)
{
    const char *start = text;
    for (const char *at = text; *at; at++) {
        if (*at == ';') start = at + 1;
        if (!strchr("#'\"`", *at)) continue;
        at = strchr(at + 1, *at == '#' ? '\n' : *at);
        if (!at) break;
    }
    return start + strspn(start, " \t\r\n");
}

static bool add_formula(tr_properties *settings, const char *formula, tr_error *err)
{
    const char *last = last_statement(formula);
    tr_bytes text = {0};
    tr_bytes_printf(&text, "%.*svalue=%s", (int)(last - formula), formula, last);
    bool ok = tr_bytes_ok(&text, err) && tr_properties_add(settings, "indicator", text.data, err);
    tr_bytes_free(&text);
    return ok;
}

static bool take_results(void *context, const tr_results *results, tr_error *err)
{
    sql_stored_run *run = context;
    if (!TR_GROW(run->results, run->capacity, run->count + results->count, err)) return false;
    const double *values = results->columns[run->evaluator.column];
    for (size_t i = 0; i < results->count; i++)
        run->results[run->count++] =
            (sql_result){results->time_ns[i], values[i], results->symbol[i]};
    return true;
}

bool sql_stored_run_open(sql_stored_run *run, sqlite3 *db, const char *name, const char *formula,
                         tr_error *err)
{
    sql_evaluator *evaluator = &run->evaluator;
    if (!read_catalog(evaluator, db, name, err) ||
        !read_layout(&evaluator->layout, db, name, err) ||
        !add_formula(&evaluator->given, formula, err) ||
        !sql_evaluator_start(evaluator, take_results, run, err))
        return false;
    const tr_layout *input = tr_pipeline_input(evaluator->pipeline);
    sqlite3_str *query = sqlite3_str_new(db);
    sqlite3_str_appendall(query, "SELECT time_ns, symbol");
    for (size_t i = 0; i < input->field_count; i++)
        sqlite3_str_appendf(query, ", \"%w\"", input->names[i]);
    sqlite3_str_appendf(query, " FROM \"%w\" WHERE close NOT NULL ORDER BY time_ns", name);
    run->select = prepare(db, sqlite3_str_finish(query), err);
    run->rows.field_count = input->field_count;
    return run->select && tr_batch_reserve(&run->rows, BATCH_ROWS, err);
}

static bool read_row(sql_stored_run *run, tr_error *err)
{
    tr_batch *rows = &run->rows;
    size_t row = rows->count++;
    rows->time_ns[row] = sqlite3_column_int64(run->select, 0);
    for (size_t i = 0; i < rows->field_count; i++)
        if (!sql_read_value(sqlite3_column_value(run->select, (int)i + 2),
                            tr_batch_field(rows, i) + row))
            return tr_fail(err, "the run holds a value that is not a number");
    const char *symbol = (const char *)sqlite3_column_text(run->select, 1);
    if (!symbol) return tr_fail_memory(err);
    return tr_symbols_intern(run->evaluator.symbols, symbol, strlen(symbol), &rows->symbol[row],
                             err);
}

bool sql_stored_run_next(sql_stored_run *run, tr_error *err)
{
    tr_pipeline *pipeline = run->evaluator.pipeline;
    run->count = 0;
    while (!run->count && !run->ended) {
        bool found = true;
        for (run->rows.count = 0; found && run->rows.count < BATCH_ROWS;)
            if (!step(run->select, &found, err) || (found && !read_row(run, err))) return false;
        run->ended = !found;
        if ((run->rows.count && !tr_pipeline_push(pipeline, &run->rows, err)) ||
            (run->ended && !tr_pipeline_close(pipeline, INT64_MAX, err)))
            return false;
    }
    return true;
}

void sql_stored_run_close(sql_stored_run *run)
{
    sqlite3_finalize(run->select);
    sql_evaluator_free(&run->evaluator);
    tr_batch_free(&run->rows);
    free(run->results);
    memset(run, 0, sizeof *run);
}
