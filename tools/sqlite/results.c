#include "tools/sqlite/results.h"

#include "engine/base/memory.h"
#include "engine/options/calendar_file.h"

#include <stdio.h>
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

/* Those of the run's last pass. */
static bool read_settings(sqlite3 *db, int64_t run, tr_properties *stored, tr_error *err)
{
    sqlite3_stmt *select =
        prepare(db,
                sqlite3_mprintf("SELECT name, value FROM tickrank_settings WHERE (run, pass) ="
                                " (SELECT run, max(pass) FROM tickrank_settings WHERE run = %lld)",
                                (long long)run),
                err);
    bool ok = select, found;
    while (ok && (ok = step(select, &found, err)) && found) {
        const char *name = (const char *)sqlite3_column_text(select, 0);
        const char *value = (const char *)sqlite3_column_text(select, 1);
        ok = name && value ? tr_properties_add(stored, name, value, err) : tr_fail_memory(err);
    }
    sqlite3_finalize(select);
    return ok;
}

/* A calendar may decide when days start. Its sessions must not apply again, as a stored bar may
 * start before they open. */
static bool keep_days(const tr_properties *stored, tr_properties *given, tr_error *err)
{
    tr_calendar *calendar = tr_calendar_of(stored, err);
    if (!calendar) return false;
    int64_t start_ns = tr_calendar_to_local(calendar, tr_calendar_day_start(calendar, 1));
    int seconds = (int)(start_ns % TR_DAY_NS / TR_SECOND_NS);
    tr_calendar_free(calendar);
    char start[16];
    snprintf(start, sizeof start, "%d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
    const char *zone = tr_properties_get(stored, "tz");
    const char *week_start = tr_properties_get(stored, "week-start");
    return tr_properties_add(given, "day-start", start, err) &&
           (!zone || tr_properties_add(given, "tz", zone, err)) &&
           (!week_start || tr_properties_add(given, "week-start", week_start, err));
}

/* Only bars have a table of times. */
static bool read_catalog(sql_evaluator *evaluator, sqlite3 *db, const char *name, tr_error *err)
{
    static const char query[] =
        "SELECT id, '_tickrank_' || id || '_times' NOT IN (SELECT name FROM sqlite_master)"
        " FROM tickrank_runs WHERE name = %Q AND status = 'published' AND kind IN ('run', 'live')";
    sqlite3_stmt *select = prepare(db, sqlite3_mprintf(query, name), err);
    tr_properties stored = {0};
    bool found = false;
    bool ok = (!select || step(select, &found, err)) &&
              (found || tr_fail(err, "this database has no results of 'run' or 'live' named '%s'",
                                tr_show_text(name).text)) &&
              read_settings(db, sqlite3_column_int64(select, 0), &stored, err) &&
              keep_days(&stored, &evaluator->given, err);
    if (ok) evaluator->layout.ticks = sqlite3_column_int(select, 1);
    const char *bar = tr_properties_get(&stored, "bar");
    if (bar && !tr_read_bar_length(bar, &evaluator->bar)) evaluator->bar.unit = TR_BAR_NONE;
    tr_properties_free(&stored);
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

static bool take_results(void *context, const tr_results *results, tr_error *err)
{
    sql_results *self = context;
    if (!TR_GROW(self->items, self->capacity, self->count + results->count, err)) return false;
    const double *values = results->columns[self->evaluator.column];
    for (size_t i = 0; i < results->count; i++)
        self->items[self->count++] =
            (sql_result){results->time_ns[i], values[i], results->symbol[i]};
    return true;
}

bool sql_results_open(sql_results *self, sqlite3 *db, sqlite3_value **argv, tr_error *err)
{
    for (int i = 0; i < SQL_ARGUMENTS; i++) {
        if (sqlite3_value_type(argv[i]) != SQLITE_TEXT)
            return tr_fail(err, "the run's name and the formula must be text");
        if (!(self->arguments[i] = sqlite3_value_dup(argv[i]))) return tr_fail_memory(err);
    }
    const char *name = (const char *)sqlite3_value_text(argv[0]);
    const char *formula = (const char *)sqlite3_value_text(argv[1]);
    if (!name || !formula) return tr_fail_memory(err);
    sql_evaluator *evaluator = &self->evaluator;
    if (!read_catalog(evaluator, db, name, err) ||
        !read_layout(&evaluator->layout, db, name, err) ||
        !sql_evaluator_start(evaluator, formula, take_results, self, err))
        return false;
    const tr_layout *input = &evaluator->pipeline->input;
    sqlite3_str *query = sqlite3_str_new(db);
    sqlite3_str_appendall(query, "SELECT time_ns, symbol");
    for (size_t i = 0; i < input->field_count; i++)
        sqlite3_str_appendf(query, ", \"%w\"", input->names[i]);
    sqlite3_str_appendf(query, " FROM \"%w\" WHERE close NOT NULL ORDER BY time_ns", name);
    self->select = prepare(db, sqlite3_str_finish(query), err);
    self->rows.field_count = input->field_count;
    return self->select && tr_batch_reserve(&self->rows, BATCH_ROWS, err);
}

static bool read_row(sql_results *self, tr_error *err)
{
    tr_batch *rows = &self->rows;
    size_t row = rows->count++;
    rows->time_ns[row] = sqlite3_column_int64(self->select, 0);
    for (size_t i = 0; i < rows->field_count; i++)
        if (!sql_read_value(sqlite3_column_value(self->select, (int)i + 2),
                            tr_batch_field(rows, i) + row))
            return tr_fail(err, "the run holds a value that is not a number");
    const char *symbol = (const char *)sqlite3_column_text(self->select, 1);
    if (!symbol) return tr_fail_memory(err);
    return tr_symbols_intern(self->evaluator.symbols, symbol, strlen(symbol), &rows->symbol[row],
                             err);
}

bool sql_results_read(sql_results *self, tr_error *err)
{
    tr_pipeline *pipeline = self->evaluator.pipeline;
    self->first_number += (int64_t)self->count;
    self->count = 0;
    while ((!self->count || self->keeps_all) && !self->ended) {
        bool found = true;
        for (self->rows.count = 0; found && self->rows.count < BATCH_ROWS;)
            if (!step(self->select, &found, err) || (found && !read_row(self, err))) return false;
        self->ended = !found;
        if ((self->rows.count && !tr_pipeline_push(pipeline, &self->rows, err)) ||
            (self->ended && !tr_pipeline_close(pipeline, INT64_MAX, err)))
            return false;
    }
    return true;
}

void sql_results_free(sql_results *self)
{
    for (int i = 0; i < SQL_ARGUMENTS; i++)
        sqlite3_value_free(self->arguments[i]);
    sqlite3_finalize(self->select);
    sql_evaluator_free(&self->evaluator);
    tr_batch_free(&self->rows);
    free(self->items);
}
