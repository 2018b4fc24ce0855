#include "engine/store/writer.h"

#include "engine/base/memory.h"
#include "engine/base/queue.h"
#include "engine/store/result_tables.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    MAX_COLUMNS = 1996, /* SQLite's 2,000, less the keys */
    DRAFT_COMMIT_BYTES = 16 << 20,
    WAL_CHECKPOINT_PAGES = (8 << 20) / TR_PAGE_BYTES,
    WAL_HELD_PAGES = (32 << 20) / TR_PAGE_BYTES,
};

enum { LATE, BAD_ROW, TASK, CHECKPOINT, MARK, DROP_BEFORE, COMMIT };

struct tr_writer {
    tr_run *run;
    tr_columns columns;
    tr_queue *queue;
    atomic_uint_least64_t commits_done;
    atomic_bool wal_held;

    /* The sender's. */
    tr_bytes message;
    uint64_t commits_queued;

    /* The thread's. */
    tr_result_tables tables;
    bool is_open;
    bool has_late;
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
static bool begin(tr_writer *writer, tr_error *err)
{
    if (!tr_tables_begin(&writer->tables.keys, err)) return false;
    if (writer->is_open) return true;
    writer->is_open = true;
    bool is_live = strcmp(tr_run_current(writer->run)->kind, "live") == 0;
    return tr_result_tables_open(&writer->tables, err) && (!is_live || open_late(writer, err));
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

static bool store_late(tr_writer *writer, tr_cursor *message, tr_error *err)
{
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

static bool store_bad_row(tr_writer *writer, tr_cursor *message, tr_error *err)
{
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

static bool run_task(tr_writer *writer, tr_cursor *message, tr_error *err)
{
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
    return begin(writer, err) && tr_result_tables_add(&writer->tables, results, err) &&
           (writer->uncommitted_bytes < DRAFT_COMMIT_BYTES || commit_draft(writer, err));
}

/* Frees the state. */
static bool store_state(tr_writer *writer, tr_bytes *state, tr_error *err)
{
    bool ok = begin(writer, err) && tr_bytes_ok(state, err) &&
              tr_run_save_blob(writer->run, TR_STATE_BLOB, state->data, state->length, err) &&
              tr_result_tables_save_position(&writer->tables, err);
    tr_bytes_free(state);
    return ok;
}

static bool drop_before(tr_writer *writer, int64_t time_ns, tr_error *err)
{
    return tr_result_tables_drop_before(&writer->tables, time_ns, err) &&
           (!writer->has_late ||
            tr_sql_run(tr_run_db(writer->run), err, "DELETE FROM %slate WHERE time_ns < %lld",
                       tr_run_prefix(writer->run), (long long)time_ns));
}

/* The report's pointers in the message only say which parts follow it. */
static bool commit(tr_writer *writer, tr_cursor *message, tr_error *err)
{
    tr_run_report report;
    tr_notes notes = {0};
    tr_properties settings = {0};
    tr_cursor_read(message, &report, sizeof report);
    report.rows_stored = writer->rows_stored;
    if (report.notes) {
        notes.count = tr_cursor_u64(message);
        notes.items = (tr_note *)tr_cursor_take(message, notes.count * sizeof(tr_note));
        report.notes = &notes;
    }
    if (report.device) report.device = take_text(message);
    if (report.settings) report.settings = &settings;
    bool ok = true;
    while (ok && message->left) {
        const char *name = take_text(message);
        ok = tr_properties_add(&settings, name, take_text(message), err);
    }
    ok = ok && tr_run_publish(writer->run, &report, err);
    ok = tr_sql_end(tr_run_db(writer->run), ok, err);
    tr_properties_free(&settings);
    writer->commits_done += ok;
    return ok;
}

static bool handle(void *context, int kind, void *payload, size_t bytes, tr_error *err)
{
    tr_writer *writer = context;
    tr_cursor message = {payload, bytes, false};
    if (kind == CHECKPOINT) return store_state(writer, payload, err);
    if (!begin(writer, err)) return false;
    switch (kind) {
    case LATE:
        return store_late(writer, &message, err);
    case BAD_ROW:
        return store_bad_row(writer, &message, err);
    case TASK:
        return run_task(writer, &message, err);
    case MARK:
        return tr_run_save_blob(writer->run, TR_MARK_BLOB, payload, bytes, err);
    case DROP_BEFORE:
        return drop_before(writer, (int64_t)tr_cursor_u64(&message), err);
    default:
        return commit(writer, &message, err);
    }
}

static void discard(int kind, void *payload)
{
    if (kind == CHECKPOINT) tr_bytes_free(payload);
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
    writer->tables = (tr_result_tables){.keys.run = run, .columns = &writer->columns};
    sqlite3_wal_hook(tr_run_db(run), after_commit, writer);
    writer->queue =
        tr_queue_new((tr_queue_handler){handle, store_results, commit_draft, discard, writer}, err);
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
    free(writer);
}

bool tr_writer_add(tr_writer *writer, const tr_results *results, tr_error *err)
{
    return tr_queue_send_results(writer->queue, results, writer->columns.stored_count,
                                 writer->columns.keep, err);
}

static bool send_message(tr_writer *writer, int kind, tr_error *err)
{
    tr_bytes *message = &writer->message;
    bool ok = tr_bytes_ok(message, err) &&
              tr_queue_send(writer->queue, kind, message->data, message->length, err);
    tr_bytes_clear(message);
    return ok;
}

bool tr_writer_add_late(tr_writer *writer, int64_t time_ns, const char *symbol, double price,
                        double size, const char *cause, tr_error *err)
{
    tr_bytes_add_u64(&writer->message, (uint64_t)time_ns);
    tr_bytes_add(&writer->message, (double[]){price, size}, 2 * sizeof(double));
    add_text(&writer->message, symbol);
    add_text(&writer->message, cause);
    return send_message(writer, LATE, err);
}

bool tr_writer_add_bad_row(tr_writer *writer, const tr_bad_row *row, tr_error *err)
{
    tr_bytes_add_u64(&writer->message, row->line);
    add_text(&writer->message, row->file);
    add_text(&writer->message, row->cause);
    /* The cut comes later, where it splits no character. */
    tr_bytes_add_sized(&writer->message, row->text,
                       tr_min_size(row->text_length, TR_BAD_ROW_BYTES + 4));
    return send_message(writer, BAD_ROW, err);
}

bool tr_writer_add_task(tr_writer *writer, tr_writer_task *task, void *context, const void *bytes,
                        size_t length, tr_error *err)
{
    tr_bytes_add(&writer->message, &(queued_task){task, context}, sizeof(queued_task));
    if (length) tr_bytes_add(&writer->message, bytes, length);
    return send_message(writer, TASK, err);
}

void tr_writer_checkpoint(tr_writer *writer, tr_bytes *state)
{
    tr_error reported_later;
    if (!tr_queue_send(writer->queue, CHECKPOINT, state, sizeof *state, &reported_later))
        tr_bytes_free(state);
    *state = (tr_bytes){0};
}

bool tr_writer_mark(tr_writer *writer, const void *mark, size_t bytes, tr_error *err)
{
    return tr_queue_send(writer->queue, MARK, mark, bytes, err);
}

void tr_writer_drop_before(tr_writer *writer, int64_t time_ns)
{
    tr_error reported_later;
    tr_queue_send(writer->queue, DROP_BEFORE, &time_ns, sizeof time_ns, &reported_later);
}

bool tr_writer_commit(tr_writer *writer, const tr_run_report *report, tr_error *err)
{
    tr_bytes *message = &writer->message;
    tr_bytes_add(message, report, sizeof *report);
    if (report->notes) {
        tr_bytes_add_u64(message, report->notes->count);
        tr_bytes_add(message, report->notes->items, report->notes->count * sizeof(tr_note));
    }
    if (report->device) add_text(message, report->device);
    for (size_t i = 0; report->settings && i < report->settings->count; i++) {
        add_text(message, report->settings->items[i].name);
        add_text(message, report->settings->items[i].value);
    }
    writer->commits_queued++;
    return send_message(writer, COMMIT, err);
}

bool tr_writer_wait(tr_writer *writer, tr_error *err)
{
    return tr_queue_wait(writer->queue, err);
}

tr_writer_status tr_writer_get_status(tr_writer *writer)
{
    tr_queue_status queue = tr_queue_get_status(writer->queue);
    return (tr_writer_status){.rows_added = queue.rows_sent,
                              .commits_queued = writer->commits_queued,
                              .commits_done = writer->commits_done,
                              .backlog = queue.backlog,
                              .busy_ns = queue.busy_ns,
                              .wal_held = writer->wal_held,
                              .failed = queue.failed};
}
