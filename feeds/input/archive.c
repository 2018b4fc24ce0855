/* An imported history as an input. */
#include "engine/base/queue.h"
#include "engine/store/archive/history.h"
#include "feeds/input/source.h"

#include <stdlib.h>

typedef struct {
    tr_source_options options;
    sqlite3 *db;
    tr_run_record record;
    tr_calendar *calendar; /* that of the import, if times are dates */
    const tr_layout *wanted;
    sqlite3_stmt *select;
    tr_batch blocks[2]; /* one is unpacked while the other is given */
    int64_t last_ns;
} history;

static bool take_name(void *name, sqlite3_stmt *row, tr_error *err)
{
    const char *text = tr_sql_text(row, 0, err);
    if (text) tr_bytes_printf(name, "%s", text);
    return text && tr_bytes_ok(name, err);
}

/* The import that `table` names, or else the file's only one. Leaves the id 0 if there is none. */
static bool find_import(sqlite3 *db, const tr_settings *settings, tr_run_record *record,
                        tr_error *err)
{
    const char *table = settings->reading.table;
    tr_bytes name = {0};
    bool ok = tr_sql_each(db, take_name, &name, err,
                          "SELECT min(name) FROM tickrank_runs WHERE kind = 'import'"
                          " AND status = 'published' AND name = coalesce(%Q, name)"
                          " HAVING count(*) = 1",
                          table) &&
              (!name.length || tr_store_find(db, name.data, false, record, err));
    tr_bytes_free(&name);
    return ok;
}

/* A file that cannot be read is left to the reader of tables, which says why. A lack of memory
 * proves nothing, so then opening it decides. */
static bool claims(const tr_source_options *options, const char *head, size_t length)
{
    if (length < sizeof TR_SQLITE_MAGIC ||
        memcmp(head, TR_SQLITE_MAGIC, sizeof TR_SQLITE_MAGIC) != 0 ||
        options->settings->reading.query)
        return false;
    tr_error why = {0};
    tr_run_record record = {0};
    sqlite3 *db = tr_store_open_to_read(options->path, &why);
    bool found = db && find_import(db, options->settings, &record, &why) && record.id;
    tr_properties_free(&record.settings);
    tr_store_close(db);
    return found || why.memory;
}

static void close_history(void *source)
{
    history *h = source;
    tr_store_close(h->db);
    tr_properties_free(&h->record.settings);
    tr_calendar_free(h->calendar);
    free(h);
}

/* One read transaction lasts until the blocks are read, so an import meanwhile does not show. */
static bool describe(history *h, tr_source_facts *facts, tr_error *err)
{
    int64_t row_count = 0;
    if (!tr_sql_run(h->db, err, "BEGIN") ||
        !find_import(h->db, h->options.settings, &h->record, err) ||
        !(h->record.id || tr_store_fail(h->db, err, "cannot find an imported history")) ||
        !tr_history_layout(h->db, h->record.id, &facts->layout, err) ||
        !tr_sql_integer(h->db, &row_count, err, "SELECT sum(row_count) FROM %sblocks",
                        h->record.prefix))
        return false;
    facts->estimated_rows = row_count > 0 ? (uint64_t)row_count : 1;
    facts->in_order = true;
    if (!facts->layout.dates_only) return true;
    h->calendar = tr_calendar_new(tr_properties_get(&h->record.settings, "tz"),
                                  tr_properties_get(&h->record.settings, "day-start"), err);
    return h->calendar != NULL;
}

static void *open_history(const tr_source_options *options, tr_source_facts *facts, tr_error *err)
{
    history *h = calloc(1, sizeof *h);
    if (!h) {
        tr_error_set_memory(err);
        return NULL;
    }
    h->options = *options;
    h->db = tr_store_open_to_read(options->path, err);
    if (h->db && describe(h, facts, err)) return h;
    close_history(h);
    return NULL;
}

/* A date means the same trading day in the reader's zone, as it would in a text file. */
static void move_dates(const history *h, tr_batch *rows)
{
    int64_t *times = rows->time_ns;
    for (size_t row = 0; row < rows->count;) {
        int64_t stored_ns = times[row];
        int64_t moved_ns =
            tr_calendar_day_start(h->options.calendar, tr_calendar_day(h->calendar, stored_ns));
        while (row < rows->count && times[row] == stored_ns)
            times[row++] = moved_ns;
    }
}

/* On the queue's thread. The payload says which of the blocks to fill; the end leaves it empty. */
static bool unpack_next(void *source, int kind, void *payload, size_t bytes, tr_error *err)
{
    (void)kind, (void)bytes;
    history *h = source;
    tr_batch *rows = &h->blocks[*(size_t *)payload];
    rows->count = 0;
    int status = sqlite3_step(h->select);
    if (status != SQLITE_ROW) return status == SQLITE_DONE || tr_sql_fail(h->db, err);
    if (!tr_history_unpack(h->select, h->wanted, h->options.symbols, rows, err))
        return tr_wrap(err, "%s", tr_show(h->options.path, strlen(h->options.path)).text);
    if (rows->time_ns[0] < h->last_ns)
        return tr_store_fail(h->db, err, "the packed blocks are out of order");
    h->last_ns = rows->time_ns[rows->count - 1];
    if (h->calendar) move_dates(h, rows);
    return true;
}

static bool give_blocks(history *h, tr_queue *queue, const tr_input_reader *reader, tr_error *err)
{
    for (size_t next = 0;; next = !next) {
        const tr_batch *ready = &h->blocks[!next];
        if (!tr_queue_send(queue, 0, &next, sizeof next, err) ||
            (ready->count && !reader->on_rows(reader->context, ready, err)) ||
            !tr_queue_wait(queue, err))
            return false;
        if (!h->blocks[next].count) return true;
    }
}

static bool read_history(void *source, const tr_input_reader *reader, tr_error *err)
{
    history *h = source;
    h->wanted = reader->layout;
    h->last_ns = INT64_MIN;
    h->select = tr_sql_prepare(
        h->db, err, "SELECT checksum, data FROM %sblocks ORDER BY first_time_ns", h->record.prefix);
    tr_queue *queue =
        h->select ? tr_queue_new((tr_queue_handler){unpack_next, .context = h}, err) : NULL;
    bool ok = queue && give_blocks(h, queue, reader, err);
    tr_queue_free(queue);
    sqlite3_finalize(h->select);
    tr_batch_free(&h->blocks[0]);
    tr_batch_free(&h->blocks[1]);
    return ok && (sqlite3_get_autocommit(h->db) || tr_sql_run(h->db, err, "COMMIT"));
}

const tr_source_kind tr_history_source = {.name = "imported history",
                                          .claims = claims,
                                          .open = open_history,
                                          .read = read_history,
                                          .close = close_history};
