/* What the Python package calls through ctypes. It ships inside the package and changes with it. */
#ifndef TR_PYTHON_CALL_H
#define TR_PYTHON_CALL_H

#include "feeds/arrow/input.h"
#include "feeds/arrow/output.h"

#include <stdatomic.h>

/* One request: its settings, and then its output or its error. */
typedef struct {
    tr_properties given;
    tr_settings settings; /* parsed for the function that is called */
    tr_arrow_form form;   /* of its results */
    atomic_bool is_cancelled;
    tr_error err;
    tr_bytes notes; /* lines of a cause, a tab and a message */
    char device[160];
    tr_arrow_output *output;
    tr_arrow_output *names;                  /* of its symbols, if it has their numbers */
    sqlite3 *views;                          /* of a study */
    struct tr_resident *own_market, *market; /* that it has made; that it works on */
    bool is_brief, gives_positions;
    size_t only_set;
} py_call;

bool py_parse(py_call *call, tr_command command);

/* What Python has in place of an input's paths. */
typedef struct {
    tr_arrow_source source;
    char skipped[512]; /* a warning of files beside it, or "" */
} py_table;

/* The request has the paths and the reading options, as names and values that each end with a NUL.
 * Where the engine should read the paths itself, *out stays zeroed. */
typedef bool py_open_fn(const char *request, size_t bytes, py_table *out, tr_error *err);

/* Adds a stream's rows to a file of that format, or with NULL completes the file. */
typedef bool py_write_fn(const char *format, int descriptor, tr_arrow_stream *rows, tr_error *err);

/* tr_input_open, with the choice that tr_arrow_input has. */
tr_input *py_open_input(const tr_settings *settings, tr_symbols *symbols, bool has_clock,
                        tr_error *err);

/* A job's on_stored, for py_view. */
bool py_keep_views(void *call, sqlite3 *db, const char *name, tr_error *err);
tr_arrow_output *py_read_view(sqlite3 *db, const char *name, const char *suffix, tr_error *err);

/* Fails once the call is cancelled. */
bool py_go_on(const py_call *call, tr_error *err);

/* The same, as a report of progress. */
bool py_watch(void *call, uint64_t rows, double done, tr_error *err);

/* A sink that makes the call's output. */
bool py_start_results(void *context, const tr_columns *columns, tr_error *err);
tr_results_fn py_take_results;

/* Keeps the notes' text, and frees them. Gives `ok` unless memory is short. */
bool py_keep_notes(py_call *call, tr_notes *notes, bool ok);

typedef struct py_engine py_engine;

#pragma GCC visibility push(default)

const char *py_version(void);

/* The role that a column's name gives it, or "". */
const char *py_role(const char *name);

/* What the table of options says of one, as a word: "flag", "list" or "value". */
const char *py_option_form(const char *name);

/* Whether the option is one of "reading", of the "engine" or of a "merge". */
bool py_option_is_of(const char *name, const char *taker);

/* A bit for each device index that is a GPU with doubles. */
uint64_t py_gpus(void);

/* Call it once, before anything is read. */
void py_offer_tables(py_open_fn *open);

/* For Python's callbacks. Gives false. */
bool py_fail(tr_error *err, bool is_usage, const char *message);

/* Opening a database other than through SQLite would drop this process's locks on it. */
bool py_is_database(const char *path);

/* The command. `more_commands` are lines for its help. */
int py_main(int argc, char **argv, const char *more_commands, py_write_fn *write);

py_call *py_call_new(void);
void py_call_free(py_call *call);
bool py_set(py_call *call, const char *name, const char *value);
void py_set_form(py_call *call, int symbols, char date_unit, bool keeps_nans, const char *only);

/* The only function that another thread may use while the call is at work. */
void py_cancel(py_call *call);

const char *py_error(const py_call *call);
bool py_error_is_usage(const py_call *call);
const char *py_notes(const py_call *call);
const char *py_device(const py_call *call);

/* Moves the output, or its symbols' names, into a stream that the caller releases. False if there
 * is none. */
bool py_take(py_call *call, bool of_names, tr_arrow_stream *stream);
void py_release(tr_arrow_stream *stream);

/* Its output is the results, unless they go to a database. */
bool py_run(py_call *call);

/* `command` is backtest, factor or merge. `title` tells a report's reader what made it. */
bool py_study(py_call *call, const char *command, const char *title, bool keeps_views);

/* Its output is the view with that suffix, of a study that has kept them. */
bool py_view(py_call *call, const py_call *study, const char *suffix);

/* Makes the call's own market. Its size is its bars, times and symbols. */
bool py_market_read(py_call *call);
void py_market_size(const py_call *call, size_t size[3]);

/* Has py_run or py_study work on the market of `owner`, which must outlive that work. */
void py_market_use(py_call *call, const py_call *owner, bool is_brief, bool gives_positions,
                   size_t only_set);

/* Refuses what a sweep would refuse before reading, and counts its parameter sets. */
bool py_check_sweep(py_call *call, size_t *set_count);
bool py_check_search(py_call *call, size_t *island_count);

/* An engine starts at its first push or restore, which gives its fields. `kind` is a tr_row_kind,
 * or -1 to go by the first table. Pushes and flushes have an output once it has started. */
py_engine *py_engine_new(py_call *call, int kind);
void py_engine_free(py_engine *engine);
bool py_engine_push(py_call *call, py_engine *engine);
/* The same with no call back to Python. It takes over the schema and the batch. With `is_typed`,
 * its times and numbers are not text, so it may be read as the last one with that schema was. */
bool py_engine_push_batch(py_call *call, py_engine *engine, tr_arrow_schema *schema,
                          tr_arrow_array *batch, bool is_typed);
bool py_engine_preview(py_call *call, py_engine *engine);
bool py_engine_flush(py_call *call, py_engine *engine, const char *now);
bool py_engine_warn(py_call *call, py_engine *engine);
bool py_engine_save(py_call *call, py_engine *engine, const void **state, size_t *bytes);
bool py_engine_restore(py_call *call, py_engine *engine, const void *state, size_t bytes);

#pragma GCC visibility pop

#endif
