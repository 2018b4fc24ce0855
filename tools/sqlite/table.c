/* Any formula over a stored run, as a table:
 *
 *     SELECT time, symbol, value FROM tickrank('results', 'rank(-ret(close, 5))');
 */
#include "engine/base/memory.h"
#include "tools/sqlite/extension.h"

#include <stdlib.h>

enum { TIME, TIME_NS, SYMBOL, VALUE, RUN, FORMULA, ARGUMENT_COUNT = 2 };
enum { BATCH_ROWS = 4096, VIEW_KEYS = 3 };

typedef struct {
    sqlite3_vtab base;
    sqlite3 *db;
    bool reading; /* a view that calls it on itself would never end */
} table;

typedef struct {
    int64_t time_ns;
    double value;
    uint32_t symbol;
} result_row;

/* It evaluates the formula over the run's view, a batch of rows at a time. */
typedef struct {
    sqlite3_vtab_cursor base;
    sqlite3_value *arguments[ARGUMENT_COUNT];
    sql_evaluator evaluator;
    sqlite3_stmt *select;
    bool ended;
    tr_batch rows;
    result_row *results;
    size_t at, count, capacity;
    int64_t rowid;
} cursor;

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
                     tr_show_text(name).text);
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

static bool take_results(void *context, const tr_results *results, tr_error *err)
{
    cursor *c = context;
    if (!TR_GROW(c->results, c->capacity, c->count + results->count, err)) return false;
    const double *values = results->columns[c->evaluator.column];
    for (size_t i = 0; i < results->count; i++)
        c->results[c->count++] = (result_row){results->time_ns[i], values[i], results->symbol[i]};
    return true;
}

static bool open_run(cursor *c, sqlite3 *db, sqlite3_value **argv, tr_error *err)
{
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        if (sqlite3_value_type(argv[i]) != SQLITE_TEXT)
            return tr_fail(err, "the run's name and the formula must be text");
        if (!(c->arguments[i] = sqlite3_value_dup(argv[i]))) return tr_fail_memory(err);
    }
    const char *name = (const char *)sqlite3_value_text(argv[0]);
    const char *formula = (const char *)sqlite3_value_text(argv[1]);
    if (!name || !formula) return tr_fail_memory(err);
    sql_evaluator *evaluator = &c->evaluator;
    if (!read_catalog(evaluator, db, name, err) ||
        !read_layout(&evaluator->layout, db, name, err) ||
        !sql_evaluator_start(evaluator, formula, take_results, c, err))
        return false;
    const tr_layout *input = &evaluator->pipeline->input;
    sqlite3_str *query = sqlite3_str_new(db);
    sqlite3_str_appendall(query, "SELECT time_ns, symbol");
    for (size_t i = 0; i < input->field_count; i++)
        sqlite3_str_appendf(query, ", \"%w\"", input->names[i]);
    sqlite3_str_appendf(query, " FROM \"%w\" WHERE close NOT NULL ORDER BY time_ns", name);
    c->select = prepare(db, sqlite3_str_finish(query), err);
    c->rows.field_count = input->field_count;
    return c->select && tr_batch_reserve(&c->rows, BATCH_ROWS, err);
}

static bool read_row(cursor *c, tr_error *err)
{
    tr_batch *rows = &c->rows;
    size_t row = rows->count++;
    rows->time_ns[row] = sqlite3_column_int64(c->select, 0);
    for (size_t i = 0; i < rows->field_count; i++)
        if (!sql_read_value(sqlite3_column_value(c->select, (int)i + 2),
                            tr_batch_field(rows, i) + row))
            return tr_fail(err, "the run holds a value that is not a number");
    const char *symbol = (const char *)sqlite3_column_text(c->select, 1);
    if (!symbol) return tr_fail_memory(err);
    return tr_symbols_intern(c->evaluator.symbols, symbol, strlen(symbol), &rows->symbol[row], err);
}

/* Replaces the results with the next ones. There are none only at the end. */
static bool read_results(cursor *c, tr_error *err)
{
    tr_pipeline *pipeline = c->evaluator.pipeline;
    c->at = c->count = 0;
    while (!c->count && !c->ended) {
        bool found = true;
        for (c->rows.count = 0; found && c->rows.count < BATCH_ROWS;)
            if (!step(c->select, &found, err) || (found && !read_row(c, err))) return false;
        c->ended = !found;
        if ((c->rows.count && !tr_pipeline_push(pipeline, &c->rows, err)) ||
            (c->ended && !tr_pipeline_close(pipeline, INT64_MAX, err)))
            return false;
    }
    return true;
}

static int report(sqlite3_vtab *base, const char *message)
{
    sqlite3_free(base->zErrMsg);
    base->zErrMsg = sqlite3_mprintf("tickrank: %s", message);
    return SQLITE_ERROR;
}

static int connect_table(sqlite3 *db, void *context, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message)
{
    (void)context, (void)argc, (void)argv, (void)message;
    int status = sqlite3_declare_vtab(db, "CREATE TABLE x(time TEXT, time_ns INTEGER, symbol TEXT,"
                                          " value REAL, run HIDDEN, formula HIDDEN)");
    if (status != SQLITE_OK) return status;
    table *made = calloc(1, sizeof *made);
    if (!made) return SQLITE_NOMEM;
    made->db = db;
    *out = &made->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base)
{
    free(base);
    return SQLITE_OK;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *plan)
{
    for (int column = RUN; column <= FORMULA; column++) {
        int usable = -1;
        bool given = false;
        for (int i = 0; i < plan->nConstraint; i++) {
            const struct sqlite3_index_constraint *term = &plan->aConstraint[i];
            if (term->iColumn != column || term->op != SQLITE_INDEX_CONSTRAINT_EQ) continue;
            given = true;
            if (term->usable) usable = i;
        }
        if (!given) return report(base, "it needs a run's name and a formula");
        if (usable < 0) return SQLITE_CONSTRAINT;
        plan->aConstraintUsage[usable].argvIndex = column - RUN + 1;
        plan->aConstraintUsage[usable].omit = 1;
    }
    plan->orderByConsumed =
        plan->nOrderBy == 1 && plan->aOrderBy->iColumn == TIME_NS && !plan->aOrderBy->desc;
    /* So that a join runs it once, as the outer loop. */
    plan->estimatedCost = 1e15;
    plan->estimatedRows = 1000000;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    (void)base;
    cursor *made = calloc(1, sizeof *made);
    if (!made) return SQLITE_NOMEM;
    *out = &made->base;
    return SQLITE_OK;
}

static void clear(cursor *c)
{
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        sqlite3_value_free(c->arguments[i]);
    sqlite3_finalize(c->select);
    sql_evaluator_free(&c->evaluator);
    tr_batch_free(&c->rows);
    free(c->results);
    *c = (cursor){.base = c->base};
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    clear((cursor *)base);
    free(base);
    return SQLITE_OK;
}

/* With `argv`, it starts anew first. */
static int fetch(cursor *c, sqlite3_value **argv)
{
    table *t = (table *)c->base.pVtab;
    if (t->reading) return report(&t->base, "the run's view may not call tickrank()");
    tr_error err;
    t->reading = true;
    bool ok = (!argv || open_run(c, t->db, argv, &err)) && read_results(c, &err);
    t->reading = false;
    return ok ? SQLITE_OK : report(&t->base, err.message);
}

static int start(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int argc,
                 sqlite3_value **argv)
{
    (void)plan, (void)plan_text, (void)argc;
    clear((cursor *)base);
    return fetch((cursor *)base, argv);
}

static int advance(sqlite3_vtab_cursor *base)
{
    cursor *c = (cursor *)base;
    c->rowid++;
    return ++c->at < c->count ? SQLITE_OK : fetch(c, NULL);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return ((cursor *)base)->count == 0;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const cursor *c = (cursor *)base;
    const sql_evaluator *evaluator = &c->evaluator;
    const result_row *row = &c->results[c->at];
    char time[TR_TIME_TEXT_BYTES];
    switch (column) {
    case TIME:
        tr_time_text(evaluator->settings.calendar, evaluator->layout.dates_only, row->time_ns,
                     time);
        sqlite3_result_text(result, time, -1, SQLITE_TRANSIENT);
        break;
    case TIME_NS:
        sqlite3_result_int64(result, row->time_ns);
        break;
    case SYMBOL:
        sqlite3_result_text(result, tr_symbols_name(evaluator->symbols, row->symbol), -1,
                            SQLITE_TRANSIENT);
        break;
    case VALUE:
        sqlite3_result_double(result, row->value);
        break;
    default:
        sqlite3_result_value(result, c->arguments[column - RUN]);
    }
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    *rowid = ((cursor *)base)->rowid;
    return SQLITE_OK;
}

bool sql_add_table_function(sqlite3 *db, tr_error *err)
{
    static const sqlite3_module module = {.xConnect = connect_table,
                                          .xBestIndex = choose_plan,
                                          .xDisconnect = disconnect_table,
                                          .xOpen = open_cursor,
                                          .xClose = close_cursor,
                                          .xFilter = start,
                                          .xNext = advance,
                                          .xEof = is_at_end,
                                          .xColumn = give_column,
                                          .xRowid = give_rowid};
    return sqlite3_create_module(db, "tickrank", &module, NULL) == SQLITE_OK ||
           tr_fail(err, "%s", sqlite3_errmsg(db));
}
