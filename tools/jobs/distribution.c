#include "tools/jobs/distribution.h"

#include "engine/base/memory.h"
#include "engine/histogram/histograms.h"
#include "engine/store/result_tables.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_HISTOGRAMS = 64, MOST_AUTOMATIC_BINS = 50 };

typedef struct {
    size_t column;
    bool has_step;
    tr_step step;
} request;

/* One request at one time. */
typedef struct {
    int64_t time_ns;
    const char *name;
    tr_step step;
} segment;

typedef struct {
    int64_t time_ns;
    const char *name;
    double low;
    double high;
    uint64_t symbols;
} stored_bin;

struct tr_distributions {
    const tr_columns *columns;
    const tr_calendar *calendar;
    bool dates_only;
    request requests[MOST_HISTOGRAMS];
    size_t request_count;

    tr_stream stream;
    tr_histograms *histograms;
    tr_writer *writer;
    segment *segments;
    size_t segment_count;
    size_t segment_capacity;
    tr_bytes message; /* the first time, then the bins */
    uint64_t too_large;
};

static bool add_request(tr_distributions *all, const char *text, tr_error *err)
{
    if (all->request_count == MOST_HISTOGRAMS)
        return tr_fail_usage(err, "a run may have at most %d", MOST_HISTOGRAMS);
    size_t length = strcspn(text, ":");
    const char *const *names = all->columns->names;
    request wanted = {.has_step = text[length] == ':'};
    while (wanted.column < all->columns->stored_count &&
           (strncmp(names[wanted.column], text, length) != 0 || names[wanted.column][length]))
        wanted.column++;
    if (wanted.column == all->columns->stored_count)
        return tr_fail_usage(err, "no stored column is named '%s'", tr_show(text, length).text);
    for (size_t i = 0; i < all->request_count; i++)
        if (all->requests[i].column == wanted.column)
            return tr_fail_usage(err, "'%s' is given twice", tr_show(text, length).text);
    if (wanted.has_step && !tr_step_read(text + length + 1, &wanted.step, err)) return false;
    all->requests[all->request_count++] = wanted;
    return true;
}

tr_distributions *tr_distributions_new(const tr_settings *settings, const tr_pipeline *pipeline,
                                       tr_error *err)
{
    tr_distributions *all = calloc(1, sizeof *all);
    if (!all) {
        tr_fail_memory(err);
        return NULL;
    }
    const tr_layout *bars = tr_bars_layout(tr_pipeline_bars(pipeline));
    all->columns = tr_pipeline_columns(pipeline);
    all->calendar = tr_pipeline_calendar(pipeline);
    all->dates_only = bars->dates_only;
    bool ok = !bars->ticks ||
              tr_fail_usage(err, "raw ticks have no cross-section; make bars, as with --bar 1m");
    for (size_t i = 0; ok && i < settings->output.histograms.count; i++)
        ok = add_request(all, settings->output.histograms.items[i].text, err);
    if (ok) return all;
    tr_wrap(err, "--histogram");
    free(all);
    return NULL;
}

void tr_distributions_free(tr_distributions *all)
{
    if (!all) return;
    tr_histograms_free(all->histograms);
    tr_stream_close(&all->stream);
    free(all->segments);
    tr_bytes_free(&all->message);
    free(all);
}

static bool create_table(void *context, tr_run *run, tr_cursor *message, tr_error *err)
{
    (void)context;
    (void)message;
    return tr_run_create_from_schema(run, "histogram", "_histogram", NULL, err);
}

bool tr_distributions_start(tr_distributions *all, tr_device *device, tr_writer *writer,
                            tr_error *err)
{
    all->writer = writer;
    all->too_large = 0;
    if (!all->stream.device && !tr_stream_open(&all->stream, device, err)) return false;
    if (!all->histograms) all->histograms = tr_histograms_new(&all->stream, false, err);
    return all->histograms && tr_writer_add_task(writer, create_table, NULL, NULL, 0, err);
}

/* An appended run gives its last time again, so bins from the first time on are replaced. */
static bool store_bins(void *context, tr_run *run, tr_cursor *message, tr_error *err)
{
    const tr_distributions *all = context;
    if (!tr_sql_run(tr_run_db(run), err, "DELETE FROM %shistogram WHERE time_ns >= %lld",
                    tr_run_prefix(run), (long long)tr_cursor_u64(message)))
        return false;
    sqlite3_stmt *insert = tr_sql_prepare(
        tr_run_db(run), err, "INSERT INTO %shistogram VALUES (?,?,?,?,?,?)", tr_run_prefix(run));
    bool ok = insert != NULL;
    while (ok && message->left) {
        stored_bin bin;
        char time[TR_TIME_TEXT_BYTES];
        tr_cursor_read(message, &bin, sizeof bin);
        tr_time_text(all->calendar, all->dates_only, bin.time_ns, time);
        sqlite3_bind_int64(insert, 1, bin.time_ns);
        sqlite3_bind_text(insert, 2, bin.name, -1, SQLITE_STATIC);
        sqlite3_bind_double(insert, 3, bin.low);
        sqlite3_bind_double(insert, 4, bin.high);
        sqlite3_bind_int64(insert, 5, (int64_t)bin.symbols);
        sqlite3_bind_text(insert, 6, time, -1, SQLITE_STATIC);
        ok = tr_sql_step(insert, err);
    }
    sqlite3_finalize(insert);
    return ok;
}

/* NaN outside the universe. */
static double value_at(const tr_distributions *all, const tr_results *results, size_t column,
                       size_t row)
{
    int where = all->columns->where;
    return where < 0 || fabs(results->columns[where][row]) > 0 ? results->columns[column][row]
                                                               : NAN;
}

static bool add_segment(tr_distributions *all, request wanted, const tr_results *results,
                        size_t begin, size_t end, tr_error *err)
{
    double least = INFINITY;
    double most = -INFINITY;
    for (size_t row = begin; row < end; row++) {
        double value = value_at(all, results, wanted.column, row);
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    if (least > most) return true;
    tr_step step = wanted.has_step ? wanted.step : tr_step_across(least, most, MOST_AUTOMATIC_BINS);
    size_t index = all->segment_count++;
    if (!TR_GROW(all->segments, all->segment_capacity, index + 1, err) ||
        !tr_histograms_add_segment(all->histograms, step, err))
        return false;
    all->segments[index] =
        (segment){results->time_ns[begin], all->columns->names[wanted.column], step};
    for (size_t row = begin; row < end; row++) {
        double value = value_at(all, results, wanted.column, row);
        all->too_large += fabs(value) >= step.limit;
        if (fabs(value) < step.limit &&
            !tr_histograms_add(all->histograms, index, value, TR_UNDEFINED, err))
            return false;
    }
    return true;
}

bool tr_distributions_add(tr_distributions *all, const tr_results *results, tr_error *err)
{
    tr_histograms_clear(all->histograms);
    all->segment_count = 0;
    for (size_t begin = 0, end = 0; begin < results->count; begin = end) {
        while (end < results->count && results->time_ns[end] == results->time_ns[begin])
            end++;
        for (size_t i = 0; i < all->request_count; i++)
            if (!add_segment(all, all->requests[i], results, begin, end, err)) return false;
    }
    const tr_filled_bin *cells;
    size_t count;
    if (!tr_histograms_count(all->histograms, &cells, &count, err)) return false;

    tr_bytes *message = &all->message;
    tr_bytes_clear(message);
    tr_bytes_add_u64(message, (uint64_t)results->time_ns[0]);
    for (size_t i = 0; i < count; i++) {
        const segment *owner = &all->segments[cells[i].segment];
        stored_bin bin = {owner->time_ns, owner->name, tr_bin_edge(owner->step, cells[i].bin),
                          tr_bin_edge(owner->step, cells[i].bin + 1), cells[i].count};
        tr_bytes_add(message, &bin, sizeof bin);
    }
    return tr_bytes_ok(message, err) &&
           tr_writer_add_task(all->writer, store_bins, all, message->data, message->length, err);
}

bool tr_distributions_report(const tr_distributions *all, tr_notes *notes, tr_error *err)
{
    return tr_notes_add(notes, "beyond_histogram", all->too_large, err,
                        "left %" PRIu64 " value%s out of --histogram as too large for the step",
                        all->too_large, all->too_large == 1 ? "" : "s");
}
