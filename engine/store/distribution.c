#include "engine/store/distribution.h"

#include "engine/store/tables.h"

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

static bool delete_from(void *context, tr_run *run, tr_cursor *time_ns, tr_error *err)
{
    (void)context;
    return tr_sql_run(tr_run_db(run), err, "DELETE FROM %shistogram WHERE time_ns >= %lld",
                      tr_run_prefix(run), (long long)tr_cursor_u64(time_ns));
}

static bool store_bins(void *context, tr_run *run, tr_cursor *message, tr_error *err)
{
    const tr_columns *columns = context;
    tr_tables tables = {.run = run};
    bool ok = true;
    char time[TR_TIME_TEXT_BYTES] = "";
    for (int64_t shown_ns = 0; ok && message->left;) {
        tr_distribution_bin bin;
        tr_cursor_read(message, &bin, sizeof bin);
        if (!*time || bin.time_ns != shown_ns)
            tr_time_text(columns->calendar, columns->dates_only, bin.time_ns, time);
        shown_ns = bin.time_ns;
        ok = TR_INSERT(&tables, "histogram", err, TR_INTEGER(bin.time_ns), TR_TEXT(bin.name),
                       edge(bin.low), edge(bin.high), TR_INTEGER(bin.symbols), TR_TEXT(time));
    }
    tr_tables_close(&tables);
    return ok;
}

bool tr_writer_add_bins(tr_writer *writer, const tr_distributions *all, int64_t first_ns,
                        tr_error *err)
{
    return tr_writer_add_task(writer, delete_from, NULL, &first_ns, sizeof first_ns, err) &&
           tr_writer_add_task(writer, store_bins, (void *)all->columns, all->bins,
                              all->bin_count * sizeof *all->bins, err);
}
