/* Indicators as window functions:
 *
 *     SELECT ema(close, 20) OVER w, atr(high, low, close, 14) OVER w
 *     FROM bars WINDOW w AS (PARTITION BY symbol ORDER BY time);
 */
#include "engine/formula/parameter.h"
#include "tools/sqlite/extension.h"

#include <stdlib.h>

enum { MAX_SERIES = TR_MAX_PARAMETERS + SQL_FIELD_COUNT };

/* One call with its constants. Each partition runs it anew, as a symbol's raw ticks. */
typedef struct {
    sql_evaluator evaluator;
    double constants[TR_MAX_PARAMETERS];
    int arguments[MAX_SERIES + 1]; /* for each field of the pipeline's input */
    uint32_t symbol;
    double value;
} call;

typedef struct {
    sql_indicator indicator;
    int series_count; /* its fields included */
    int constant_count;
    call *spare; /* from the last partition: compiling costs more than a short one */
} function;

typedef struct {
    call *call;
    int64_t rows;
    int64_t rows_at_value; /* 0 until a value was asked for */
} partition;

static void free_call(call *c)
{
    if (c) sql_evaluator_free(&c->evaluator);
    free(c);
}

static bool take_value(void *context, const tr_results *results, tr_error *err)
{
    (void)err;
    call *c = context;
    c->value = results->columns[c->evaluator.column][results->count - 1];
    return true;
}

static bool compile(const function *f, call *c, tr_error *err)
{
    sql_evaluator *evaluator = &c->evaluator;
    tr_bytes text = {0};
    sql_indicator_call(&f->indicator, c->constants, f->constant_count, &text);
    evaluator->layout.ticks = true;
    bool ok = tr_bytes_ok(&text, err) &&
              sql_indicator_layout(&f->indicator, &evaluator->layout, err) &&
              sql_evaluator_start(evaluator, text.data, take_value, c, err) &&
              tr_symbols_intern(evaluator->symbols, "-", 1, &c->symbol, err);
    tr_bytes_free(&text);
    if (!ok) {
        /* The lines after the first show a formula that the user never wrote. */
        err->message[strcspn(err->message, "\n")] = '\0';
        return false;
    }
    const tr_layout *input = &evaluator->pipeline->input;
    for (size_t i = 0; i < input->field_count; i++)
        c->arguments[i] = tr_layout_find(&evaluator->layout, input->names[i]);
    return true;
}

static bool start_call(function *f, partition *p, const double *constants, tr_error *err)
{
    size_t bytes = (size_t)f->constant_count * sizeof *constants;
    if (f->spare && memcmp(f->spare->constants, constants, bytes) == 0) {
        p->call = f->spare;
        f->spare = NULL;
        return tr_pipeline_start(p->call->evaluator.pipeline, p->call->evaluator.device, err);
    }
    if (!(p->call = calloc(1, sizeof *p->call))) return tr_fail_memory(err);
    memcpy(p->call->constants, constants, bytes);
    return compile(f, p->call, err);
}

static bool push_row(function *f, partition *p, sqlite3_value **argv, tr_error *err)
{
    tr_value given[MAX_SERIES + TR_MAX_PARAMETERS] = {0};
    for (int i = 0; i < f->series_count + f->constant_count; i++)
        if (!sql_read_value(argv[i], &given[i]))
            return tr_fail(err, "%s: argument %d is not a number", f->indicator.name, i + 1);
    double constants[TR_MAX_PARAMETERS];
    for (int i = 0; i < f->constant_count; i++) {
        constants[i] = tr_value_double(given[f->series_count + i]);
        if (isnan(constants[i]) || (p->call && constants[i] != p->call->constants[i]))
            return tr_fail(err, "%s: argument %d must be one number throughout a partition",
                           f->indicator.name, f->series_count + i + 1);
    }
    if (!p->call && !start_call(f, p, constants, err)) return false;

    call *c = p->call;
    const tr_layout *input = &c->evaluator.pipeline->input;
    tr_value zero = tr_value_from_decimal(0, 0), *arrays[MAX_SERIES + 1];
    for (size_t i = 0; i < input->field_count; i++)
        arrays[i] = c->arguments[i] < f->series_count ? &given[c->arguments[i]] : &zero;
    int64_t time_ns = p->rows++;
    c->value = NAN;
    tr_batch row = {.count = 1,
                    .field_count = input->field_count,
                    .time_ns = &time_ns,
                    .symbol = &c->symbol,
                    .arrays = arrays};
    /* As in a file, a row with no close is no bar. */
    return *arrays[tr_layout_find(input, "close")] == TR_UNDEFINED ||
           (tr_pipeline_push(c->evaluator.pipeline, &row, err) &&
            tr_pipeline_close(c->evaluator.pipeline, time_ns + 1, err));
}

static void step(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc;
    partition *p = sqlite3_aggregate_context(context, sizeof *p);
    tr_error err;
    if (!p) {
        sqlite3_result_error_nomem(context);
    } else if (!push_row(sqlite3_user_data(context), p, argv, &err)) {
        free_call(p->call);
        p->call = NULL;
        sqlite3_result_error(context, err.message, -1);
    }
}

static void refuse(sqlite3_context *context, const char *reason)
{
    const function *f = sqlite3_user_data(context);
    tr_error err;
    tr_error_set(&err, true,
                 "%s: %s; use the frame OVER (PARTITION BY symbol ORDER BY time ROWS UNBOUNDED"
                 " PRECEDING)",
                 f->indicator.name, reason);
    sqlite3_result_error(context, err.message, -1);
}

static void inverse(sqlite3_context *context, int argc, sqlite3_value **argv)
{
    (void)argc, (void)argv;
    refuse(context, "the frame must start at the partition's first row");
}

/* Several steps for one value mean that the frame holds rows after the current one. */
static void value(sqlite3_context *context)
{
    partition *p = sqlite3_aggregate_context(context, 0);
    if (!p || !p->call) return;
    if (p->rows > p->rows_at_value + 1)
        refuse(context, "the frame reaches past the current row, or rows tie in ORDER BY");
    else
        sqlite3_result_double(context, p->call->value);
    p->rows_at_value = p->rows;
}

static void finish(sqlite3_context *context)
{
    function *f = sqlite3_user_data(context);
    partition *p = sqlite3_aggregate_context(context, 0);
    if (!p || !p->call) return;
    if (!p->rows_at_value) refuse(context, "it needs a window, and one with no EXCLUDE");
    free_call(f->spare);
    f->spare = p->call;
    p->call = NULL;
}

static void free_function(void *context)
{
    function *f = context;
    free_call(f->spare);
    free(f);
}

/* By exact counts of arguments, which leaves SQLite's own sum(x) as it is. */
bool sql_add_window_function(sqlite3 *db, const sql_indicator *indicator, tr_error *err)
{
    int series_count = indicator->series_count + __builtin_popcount(indicator->fields);
    for (int count = indicator->least_constants; count <= indicator->most_constants; count++) {
        function *f = malloc(sizeof *f);
        if (!f) return tr_fail_memory(err);
        *f = (function){*indicator, series_count, count, NULL};
        if (sqlite3_create_window_function(db, indicator->name, series_count + count,
                                           SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, f,
                                           step, finish, value, inverse,
                                           free_function) != SQLITE_OK)
            return tr_fail(err, "cannot define %s: %s", indicator->name, sqlite3_errmsg(db));
    }
    return true;
}
