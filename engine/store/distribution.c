#include "engine/store/distribution.h"

#include "engine/store/tables.h"

/* The start of a task's bytes. The bins follow. */
typedef struct {
    const tr_calendar *calendar;
    bool dates_only;
    int64_t first_ns;
} heading;

static bool create_table(void *context, tr_run *run, tr_cursor *message, tr_error *err)
{
    (void)context, (void)message;
    return tr_tables_create(run, "schema/histogram.sql", NULL, err);
}

bool tr_writer_expect_bins(tr_writer *writer, tr_error *err)
{
    return tr_writer_add_task(writer, create_table, NULL, NULL, 0, err);
}

/* Unlike TR_REAL, keeps an edge that lies beyond the doubles. */
static tr_sql_value edge(double value)
{
    return (tr_sql_value){.type = SQLITE_FLOAT, .real = value};
}

static bool store_bins(void *context, tr_run *run, tr_cursor *message, tr_error *err)
{
    (void)context;
    heading head;
    tr_cursor_read(message, &head, sizeof head);
    tr_tables tables = {.run = run};
    bool ok = tr_sql_run(tr_run_db(run), err, "DELETE FROM %shistogram WHERE time_ns >= %lld",
                         tr_run_prefix(run), (long long)head.first_ns);
    char time[TR_TIME_TEXT_BYTES] = "";
    for (int64_t shown_ns = 0; ok && message->left;) {
        tr_distribution_bin bin;
        tr_cursor_read(message, &bin, sizeof bin);
        if (!*time || bin.time_ns != shown_ns)
            tr_time_text(head.calendar, head.dates_only, bin.time_ns, time);
        shown_ns = bin.time_ns;
        ok = TR_INSERT(&tables, "histogram", err, TR_INTEGER(bin.time_ns), TR_TEXT(bin.name),
                       edge(bin.low), edge(bin.high), TR_INTEGER(bin.symbols), TR_TEXT(time));
    }
    tr_tables_close(&tables);
    return ok;
}

bool tr_writer_add_bins(tr_writer *writer, const tr_columns *columns, int64_t first_ns,
                        const tr_distribution_bin *bins, size_t count, tr_error *err)
{
    heading head = {columns->calendar, columns->dates_only, first_ns};
    tr_bytes message = {0};
    tr_bytes_add(&message, &head, sizeof head);
    tr_bytes_add(&message, bins, count * sizeof *bins);
    bool ok = tr_bytes_ok(&message, err) &&
              tr_writer_add_task(writer, store_bins, NULL, message.data, message.length, err);
    tr_bytes_free(&message);
    return ok;
}
