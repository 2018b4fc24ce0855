/* Any formula over a stored run, as a table:
 *
 *     SELECT time, symbol, value FROM tickrank('results', 'rank(-ret(close, 5))');
 */
#include "tools/sqlite/stored_run.h"

#include <stdlib.h>

enum { TIME, TIME_NS, SYMBOL, VALUE, RUN, FORMULA, ARGUMENT_COUNT = 2 };

typedef struct {
    sqlite3_vtab base;
    sqlite3 *db;
    bool reading; /* a view that calls it on itself would never end */
} table;

typedef struct {
    sqlite3_vtab_cursor base;
    sqlite3_value *arguments[ARGUMENT_COUNT];
    sql_stored_run run;
    size_t at;
    int64_t number;
} cursor;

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
    sql_stored_run_close(&c->run);
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        sqlite3_value_free(c->arguments[i]);
        c->arguments[i] = NULL;
    }
    c->number = 0;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    clear((cursor *)base);
    free(base);
    return SQLITE_OK;
}

static bool open_run(cursor *c, sqlite3 *db, sqlite3_value **argv, tr_error *err)
{
    const char *texts[ARGUMENT_COUNT];
    for (int i = 0; i < ARGUMENT_COUNT; i++) {
        if (sqlite3_value_type(argv[i]) != SQLITE_TEXT)
            return tr_fail(err, "the run's name and the formula must be text");
        c->arguments[i] = sqlite3_value_dup(argv[i]);
        texts[i] = (const char *)sqlite3_value_text(argv[i]);
        if (!c->arguments[i] || !texts[i]) return tr_fail_memory(err);
    }
    return sql_stored_run_open(&c->run, db, texts[0], texts[1], err);
}

/* With `argv`, it starts anew first. */
static int fetch(cursor *c, sqlite3_value **argv)
{
    table *t = (table *)c->base.pVtab;
    if (t->reading) return report(&t->base, "the run's view may not call tickrank()");
    tr_error err;
    t->reading = true;
    c->at = 0;
    bool ok = (!argv || open_run(c, t->db, argv, &err)) && sql_stored_run_next(&c->run, &err);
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
    c->number++;
    return ++c->at < c->run.count ? SQLITE_OK : fetch(c, NULL);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return ((cursor *)base)->run.count == 0;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const cursor *c = (cursor *)base;
    const sql_evaluator *evaluator = &c->run.evaluator;
    const sql_result *row = &c->run.results[c->at];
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
    *rowid = ((cursor *)base)->number;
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
