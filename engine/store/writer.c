#include "engine/store/writer.h"

#include "engine/base/memory.h"
#include "engine/store/alert_table.h"
#include "engine/store/result_tables.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    MAX_COLUMNS = 1996, /* SQLite's 2,000, less the keys */
    PORTION_BYTES_A_THREAD = 512 << 10,
    LIVE_RESERVE_BYTES = 60 << 20, /* a busy disk can hold up a commit for seconds */
    DRAFT_COMMIT_BYTES = 16 << 20,
    WAL_CHECKPOINT_PAGES = (8 << 20) / TR_PAGE_BYTES,
    WAL_HELD_PAGES = (32 << 20) / TR_PAGE_BYTES,
};

struct tr_writer {
    tr_run *run;
    tr_columns columns;
    bool is_live;
    tr_queue *queue;
    atomic_uint_least64_t commits_done;
    atomic_bool wal_held;
    atomic_bool has_state; /* while it has, that is the thread's */
    tr_bytes state;

    /* The sender's. */
    tr_bytes message;
    uint64_t commits_queued;

    /* The thread's. */
    tr_result_tables tables;
    tr_alert_table alerts;
    bool is_open;
    bool has_late;
    bool must_sync;
    uint64_t rows_stored;
    size_t uncommitted_bytes;
};

/* Replaces SQLite's automatic checkpoint, to learn when a reader keeps it from finishing. */
static int after_commit(void *context, sqlite3 *db, const char *name, int pages)
{
    tr_writer *writer = context;
    int copied = pages;
    if (pages >= WAL_CHECKPOINT_PAGES &&
        sqlite3_wal_checkpoint_v2(db, name, SQLITE_CHECKPOINT_PASSIVE, &pages, &copied) !=
            SQLITE_OK)
        return SQLITE_OK;
    writer->wal_held = pages - copied >= WAL_HELD_PAGES;
    return SQLITE_OK;
}

static bool open_late(tr_writer *writer, tr_error *err)
{
    if (!writer->has_late)
        writer->has_late = tr_tables_create(writer->run, "schema/late.sql", NULL, err);
    return writer->has_late;
}

/* Views that could get rows exist from the start, so that a query of them never fails. */
static bool begin(void *context, tr_error *err)
{
    tr_writer *writer = context;
    if (!tr_tables_begin(&writer->tables.keys, err)) return false;
    if (writer->is_open) return true;
    writer->is_open = true;
    return tr_result_tables_open(&writer->tables, err) &&
           tr_alert_table_open(&writer->alerts, err) &&
           (!writer->is_live || open_late(writer, err));
}

static void add_text(tr_bytes *message, const char *text)
{
    tr_bytes_add_sized(message, text, strlen(text) + 1);
}

static const char *take_text(tr_cursor *message)
{
    size_t length;
    return tr_cursor_sized(message, &length);
}

static bool store_late(void *context, tr_cursor *message, tr_error *err)
{
    tr_writer *writer = context;
    int64_t time_ns = (int64_t)tr_cursor_u64(message);
    double numbers[2];
    tr_cursor_read(message, numbers, sizeof numbers);
    char time[TR_TIME_TEXT_BYTES];
    tr_time_text(writer->columns.calendar, false, time_ns, time);
    const char *symbol = take_text(message), *cause = take_text(message);
    return open_late(writer, err) &&
           TR_INSERT(&writer->tables.keys, "late", err, TR_INTEGER(time_ns), TR_TEXT(time),
                     TR_TEXT(symbol), TR_REAL(numbers[0]), TR_REAL(numbers[1]), TR_TEXT(cause));
}

static bool store_alerts(void *writer, tr_cursor *list, tr_error *err)
{
    return tr_alert_table_add(&((tr_writer *)writer)->alerts, list, err);
}

static bool store_bad_row(void *context, tr_cursor *message, tr_error *err)
{
    tr_writer *writer = context;
    tr_bad_row row = {.line = tr_cursor_u64(message)};
    row.file = take_text(message);
    row.cause = take_text(message);
    row.text = tr_cursor_sized(message, &row.text_length);
    return tr_run_add_bad_row(writer->run, &row, err);
}

typedef struct {
    tr_writer_task *function;
    void *context;
} queued_task;

static bool run_task(void *context, tr_cursor *message, tr_error *err)
{
    tr_writer *writer = context;
    queued_task task;
    tr_cursor_read(message, &task, sizeof task);
    writer->uncommitted_bytes += message->left;
    return task.function(task.context, writer->run, message, err);
}

/* No view shows a draft, so it commits as it goes: the log stays small and others get a turn. */
static bool commit_draft(void *context, tr_error *err)
{
    tr_writer *writer = context;
    writer->uncommitted_bytes = 0;
    return !tr_run_current(writer->run)->is_draft || tr_tables_commit(&writer->tables.keys, err);
}

static bool store_results(void *context, const tr_results *results, tr_error *err)
{
    tr_writer *writer = context;
    writer->rows_stored += results->count;
    writer->uncommitted_bytes += results->count * (2 + results->column_count) * sizeof(double);
    return tr_result_tables_add(&writer->tables, results, err) &&
           (writer->uncommitted_bytes < DRAFT_COMMIT_BYTES || commit_draft(writer, err));
}

static bool store_state(void *context, tr_cursor *message, tr_error *err)
{
    (void)message;
    tr_writer *writer = context;
    tr_bytes *state = &writer->state;
    bool ok = tr_bytes_ok(state, err) &&
              tr_run_save_blob(writer->run, TR_STATE_BLOB, state->data, state->length, err) &&
              tr_result_tables_save_position(&writer->tables, err) &&
              tr_alert_table_save_position(&writer->alerts, err);
    tr_bytes_free(state);
    writer->has_state = false;
    writer->must_sync = writer->is_live;
    return ok;
}

static bool store_mark(void *writer, tr_cursor *mark, tr_error *err)
{
    return tr_run_save_blob(((tr_writer *)writer)->run, TR_MARK_BLOB, mark->at, mark->left, err);
}

static bool drop_before(void *context, tr_cursor *message, tr_error *err)
{
    tr_writer *writer = context;
    int64_t time_ns = (int64_t)tr_cursor_u64(message);
    return tr_result_tables_drop_before(&writer->tables, time_ns, err) &&
           tr_alert_table_drop_before(&writer->alerts, time_ns, err) &&
           (!writer->has_late ||
            tr_sql_run(tr_run_db(writer->run), err, "DELETE FROM %slate WHERE time_ns < %lld",
                       tr_run_prefix(writer->run), (long long)time_ns));
}

/* SQLite syncs its log only before copying it, and its setting cannot change in a transaction. */
static bool sync_files(sqlite3 *db, tr_error *err)
{
    static const int files[] = {SQLITE_FCNTL_FILE_POINTER, SQLITE_FCNTL_JOURNAL_POINTER};
    for (size_t i = 0; i < TR_COUNT(files); i++) {
        sqlite3_file *file = NULL;
        sqlite3_file_control(db, "main", files[i], &file);
        if (file && file->pMethods && file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) != SQLITE_OK)
            return tr_store_fail(db, err, "cannot sync it to the disk");
    }
    return true;
}

/* The message is a report, and then its notes. */
static bool commit(void *context, tr_cursor *message, tr_error *err)
{
    tr_writer *writer = context;
    tr_run_report report;
    tr_cursor_read(message, &report, sizeof report);
    tr_notes notes = {(tr_note *)message->at, .count = message->left / sizeof(tr_note)};
    if (report.notes) report.notes = &notes;
    report.rows_stored = writer->rows_stored;
    tr_result_tables *tables = &writer->tables;
    if (!tr_latest_store(&tables->latest, &tables->keys, false, err) ||
        !tr_bulk_flush(&tables->rows, err))
        return false;
    sqlite3 *db = tr_run_db(writer->run);
    bool ok = tr_sql_end(db, tr_run_publish(writer->run, &report, err), err) &&
              (!writer->must_sync || sync_files(db, err));
    writer->must_sync = false;
    writer->commits_done += ok;
    return ok;
}

/* SQL ignores the case of a name. */
static bool check_columns(const tr_columns *columns, tr_error *err)
{
    static const char *const keys[] = {"time", "time_ns", "symbol"};
    if (columns->stored_count > MAX_COLUMNS)
        return tr_fail(err, "%zu columns are too many: a run stores at most %d",
                       columns->stored_count, MAX_COLUMNS);
    for (size_t i = 0; i < columns->stored_count; i++)
        for (size_t j = 0; j < TR_COUNT(keys) + i; j++) {
            const char *name = columns->names[i];
            const char *other = j < TR_COUNT(keys) ? keys[j] : columns->names[j - TR_COUNT(keys)];
            if (sqlite3_stricmp(name, other) == 0)
                return tr_fail_usage(err, "the name '%s' is taken in SQL by the column '%s'",
                                     tr_show_text(name).text, tr_show_text(other).text);
        }
    return true;
}

tr_writer *tr_writer_new(tr_run *run, const tr_columns *columns, tr_error *err)
{
    if (!check_columns(columns, err)) return NULL;
    tr_writer *writer = tr_allocate(sizeof *writer, err);
    if (!writer) return NULL;
    writer->run = run;
    writer->columns = *columns;
    writer->is_live = strcmp(tr_run_current(run)->kind, "live") == 0;
    writer->tables = (tr_result_tables){.keys.run = run, .columns = &writer->columns};
    writer->alerts = (tr_alert_table){&writer->tables.keys, .columns = &writer->columns};
    sqlite3_wal_hook(tr_run_db(run), after_commit, writer);
    /* Pages are filled on many cores, which takes large portions. */
    size_t portion_bytes = tr_run_is_hidden(run) ? tr_run_threads(run) * PORTION_BYTES_A_THREAD : 0;
    writer->queue =
        tr_queue_new((tr_queue_handler){writer, store_results, begin, commit_draft, portion_bytes,
                                        writer->is_live ? LIVE_RESERVE_BYTES : 0},
                     err);
    if (writer->queue) return writer;
    tr_writer_free(writer);
    return NULL;
}

void tr_writer_free(tr_writer *writer)
{
    if (!writer) return;
    tr_queue_free(writer->queue);
    tr_result_tables_close(&writer->tables);
    tr_run_forget_bad_rows(writer->run);
    tr_sql_roll_back(tr_run_db(writer->run));
    sqlite3_wal_autocheckpoint(tr_run_db(writer->run), WAL_CHECKPOINT_PAGES);
    tr_bytes_free(&writer->message);
    tr_bytes_free(&writer->state);
    free(writer);
}

bool tr_writer_add(tr_writer *writer, const tr_results *results, tr_error *err)
{
    return tr_queue_send_results(writer->queue, results, writer->columns.stored_count,
                                 writer->columns.keep, err) &&
           tr_writer_add_alerts(writer, results, false, err);
}

static bool send_message(tr_writer *writer, tr_message_fn *take, tr_error *err)
{
    tr_bytes *message = &writer->message;
    bool ok = tr_bytes_ok(message, err) &&
              tr_queue_send(writer->queue, take, message->data, message->length, err);
    tr_bytes_clear(message);
    return ok;
}

bool tr_writer_add_alerts(tr_writer *writer, const tr_results *rows, bool is_preview, tr_error *err)
{
    tr_bytes *list = &writer->message;
    tr_alerts_list(&writer->columns, rows, is_preview, list);
    return list->length ? send_message(writer, store_alerts, err) : tr_bytes_ok(list, err);
}

bool tr_writer_add_late(tr_writer *writer, int64_t time_ns, const char *symbol, double price,
                        double size, const char *cause, tr_error *err)
{
    tr_bytes_add_u64(&writer->message, (uint64_t)time_ns);
    tr_bytes_add(&writer->message, (double[]){price, size}, 2 * sizeof(double));
    add_text(&writer->message, symbol);
    add_text(&writer->message, cause);
    return send_message(writer, store_late, err);
}

bool tr_writer_add_bad_row(tr_writer *writer, const tr_bad_row *row, tr_error *err)
{
    tr_bytes_add_u64(&writer->message, row->line);
    add_text(&writer->message, row->file);
    add_text(&writer->message, row->cause);
    /* The cut comes later, where it splits no character. */
    tr_bytes_add_sized(&writer->message, row->text,
                       tr_min_size(row->text_length, TR_BAD_ROW_BYTES + 4));
    return send_message(writer, store_bad_row, err);
}

bool tr_writer_add_task(tr_writer *writer, tr_writer_task *task, void *context, const void *bytes,
                        size_t length, tr_error *err)
{
    tr_bytes_add(&writer->message, &(queued_task){task, context}, sizeof(queued_task));
    if (length) tr_bytes_add(&writer->message, bytes, length);
    return send_message(writer, run_task, err);
}

void tr_writer_checkpoint(tr_writer *writer, tr_bytes *state)
{
    tr_error reported_later;
    if (writer->has_state && !tr_queue_wait(writer->queue, &reported_later)) {
        tr_bytes_free(state);
        return;
    }
    writer->state = *state;
    writer->has_state = true;
    tr_queue_send(writer->queue, store_state, NULL, 0, &reported_later);
    *state = (tr_bytes){0};
}

bool tr_writer_mark(tr_writer *writer, const void *mark, size_t bytes, tr_error *err)
{
    return tr_queue_send(writer->queue, store_mark, mark, bytes, err);
}

void tr_writer_drop_before(tr_writer *writer, int64_t time_ns)
{
    tr_error reported_later;
    tr_queue_send(writer->queue, drop_before, &time_ns, sizeof time_ns, &reported_later);
}

bool tr_writer_commit(tr_writer *writer, const tr_run_report *report, tr_error *err)
{
    const tr_notes *notes = report->notes;
    tr_bytes_add(&writer->message, report, sizeof *report);
    if (notes) tr_bytes_add(&writer->message, notes->items, notes->count * sizeof(tr_note));
    writer->commits_queued++;
    return send_message(writer, commit, err);
}

bool tr_writer_wait(tr_writer *writer, tr_error *err)
{
    return tr_queue_wait(writer->queue, err);
}

tr_writer_status tr_writer_get_status(tr_writer *writer)
{
    return (tr_writer_status){tr_queue_get_status(writer->queue), writer->commits_queued,
                              writer->commits_done, writer->wal_held};
}
