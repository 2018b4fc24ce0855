#include "engine/pipeline/choice.h"
#include "engine/store/profiles.h"
#include "feeds/file/csv_output.h"
#include "tools/cli/command.h"
#include "tools/cli/progress.h"
#include "tools/cli/report.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

extern const cli_command cli_profile_command;

enum { CSV_ROWS = 256 };

typedef struct {
    tr_settings *settings;
    tr_symbols *symbols;

    tr_input *input;
    tr_profiler *profiler;
    tr_device *device;
    tr_profile_tables tables;
    char temporary[PATH_MAX]; /* the database behind a report, when none is named */
    tr_layout periods;
    tr_csv_output *csv;
    bool prints_summary;
    cli_progress progress;
    tr_notes notes;
    uint64_t rows_read;
    uint64_t profile_count;
    uint64_t bin_count;
} profile_job;

static bool print_profile(profile_job *job, const tr_price_profile *profile, tr_error *err)
{
    size_t rows = job->prints_summary ? 1 : profile->bin_count;
    size_t width = job->prints_summary ? TR_SUMMARY_COLUMNS : TR_BIN_COLUMNS;
    int64_t times[CSV_ROWS];
    uint32_t symbols[CSV_ROWS];
    for (size_t row = 0; row < rows && row < CSV_ROWS; row++) {
        times[row] = profile->time_ns;
        symbols[row] = profile->symbol;
    }
    for (size_t first = 0; first < rows; first += CSV_ROWS) {
        const double *columns[TR_SUMMARY_COLUMNS];
        for (size_t i = 0; i < width; i++)
            columns[i] = job->prints_summary ? &profile->summary[i] : profile->bins[i] + first;
        size_t count = rows - first < CSV_ROWS ? rows - first : CSV_ROWS;
        if (!tr_csv_output_add(job->csv, &(tr_results){count, width, times, symbols, columns}, err))
            return false;
    }
    return true;
}

static bool show_progress(profile_job *job, tr_error *err)
{
    return cli_progress_update(&job->progress, job->rows_read, tr_input_progress(job->input), err);
}

static bool take_profile(void *context, const tr_price_profile *profile, tr_error *err)
{
    profile_job *job = context;
    job->profile_count++;
    job->bin_count += profile->bin_count;
    return job->csv ? print_profile(job, profile, err)
                    : tr_profile_tables_add(&job->tables, profile, err);
}

/* No transaction stays open while it reads, so that other writers of the file get their turn. */
static bool take_rows(void *context, const tr_batch *rows, tr_error *err)
{
    profile_job *job = context;
    job->rows_read += rows->count;
    return tr_profiler_push(job->profiler, rows, err) &&
           (job->csv || tr_profile_tables_commit(&job->tables, err)) && show_progress(job, err);
}

static bool take_bad_row(void *context, const tr_bad_row *row, tr_error *err)
{
    const profile_job *job = context;
    return job->csv || tr_run_add_bad_row(job->tables.run, row, err);
}

static bool start(void *context, tr_error *err)
{
    profile_job *job = context;
    job->rows_read = job->profile_count = job->bin_count = 0;
    if (!tr_profiler_start(job->profiler, job->device, err)) return false;
    if (job->csv) return true;
    tr_profile_tables_close(&job->tables);
    tr_run_forget_bad_rows(job->tables.run);
    tr_run_mode mode = job->settings->output.replace ? TR_RUN_REPLACE : TR_RUN_NEW;
    return tr_run_start(job->tables.run, mode, false, job->settings, err) &&
           tr_profile_tables_open(&job->tables, err);
}

static bool open_input(profile_job *job, tr_error *err)
{
    job->symbols = tr_symbols_new(err);
    if (job->symbols) job->input = tr_input_open(job->settings, job->symbols, err);
    if (!job->input) return false;
    tr_profiler_options options = {job->settings, tr_input_layout(job->input),
                                   job->symbols,  job->settings->calendar,
                                   take_profile,  job};
    job->profiler = tr_profiler_new(&options, err);
    if (job->profiler)
        job->device = tr_choose_profile_device(job->settings->device.name,
                                               tr_input_estimated_rows(job->input), err);
    return job->device != NULL;
}

static bool make_temporary(profile_job *job, tr_error *err)
{
    const char *folder = getenv("TMPDIR");
    snprintf(job->temporary, PATH_MAX, "%s/profile-XXXXXX", folder && *folder ? folder : "/tmp");
    int file = mkstemp(job->temporary);
    if (file >= 0) {
        close(file);
        return true;
    }
    job->temporary[0] = '\0';
    return tr_fail(err, "cannot make a temporary database for the report: %s", strerror(errno));
}

static bool open_output(profile_job *job, tr_error *err)
{
    static const char *const bin_names[] = {"price", "ticks", "volume"};
    static const char *const summary_names[] = {
        "ticks",          "volume",          "low", "high", "point_of_control",
        "value_area_low", "value_area_high", "step"};
    const char *db = job->settings->output.db;
    if (!db && job->settings->output.report) {
        if (!make_temporary(job, err)) return false;
        db = job->temporary;
    }
    job->periods.dates_only = tr_profiler_has_dates(job->profiler);
    if (db) {
        job->tables =
            (tr_profile_tables){.run = tr_run_open(db, job->settings->output.name, "profile", err),
                                .symbols = job->symbols,
                                .calendar = job->settings->calendar,
                                .dates_only = job->periods.dates_only};
        return job->tables.run != NULL;
    }
    job->prints_summary = job->settings->profile.summary;
    tr_writer_options columns = {.column_count =
                                     job->prints_summary ? TR_SUMMARY_COLUMNS : TR_BIN_COLUMNS,
                                 .names = job->prints_summary ? summary_names : bin_names,
                                 .keep = -1,
                                 .layout = &job->periods,
                                 .symbols = job->symbols,
                                 .calendar = job->settings->calendar};
    job->csv = tr_csv_output_new(stdout, &columns, err);
    return job->csv != NULL;
}

static bool work(profile_job *job, tr_error *err)
{
    /* What was printed cannot be taken back. */
    tr_input_reader reader = {.layout = tr_profiler_input(job->profiler),
                              .device = job->device,
                              .on_rows = take_rows,
                              .on_restart = job->csv ? NULL : start,
                              .on_bad_row = take_bad_row,
                              .context = job};
    if (!start(job, err) || !tr_input_read(job->input, &reader, err) ||
        !tr_input_report(job->input, &job->notes, err) ||
        !tr_profiler_finish(job->profiler, &job->notes, err) || !show_progress(job, err))
        return false;
    if (job->csv) return tr_csv_output_wait(job->csv, err);
    tr_run_report report = {.device = tr_device_name(job->device),
                            .rows_read = job->rows_read,
                            .rows_stored = job->bin_count,
                            .notes = &job->notes};
    return tr_profile_tables_publish(&job->tables, &report, err) &&
           cli_report_write(&cli_profile_command, job->settings, tr_run_db(job->tables.run),
                            job->settings->output.name, err);
}

static void print_summary(const profile_job *job)
{
    const char *db = job->settings->output.db;
    fprintf(stderr, "Read %s of %s and made %s with %s", cli_count(job->rows_read, "row").text,
            cli_count(tr_symbols_count(job->symbols), "symbol").text,
            cli_count(job->profile_count, "profile").text, cli_count(job->bin_count, "bin").text);
    if (db)
        fprintf(stderr, " as '%s' in %s", job->settings->output.name, tr_show(db, strlen(db)).text);
    fprintf(stderr, " (%.2f s, device: %s).\n",
            (double)(tr_steady_ns() - job->progress.start_ns) / TR_SECOND_NS,
            tr_device_name(job->device));
}

static bool profile(tr_settings *settings, tr_error *err)
{
    if (!cli_report_check(settings, err)) return false;
    bool quiet = settings->output.quiet;
    bool prints_to_terminal = !settings->output.db && isatty(STDOUT_FILENO);
    profile_job job = {.settings = settings,
                       .progress = cli_progress_start(quiet || prints_to_terminal)};
    bool ok = open_input(&job, err) && open_output(&job, err) && work(&job, err);
    cli_progress_clear(&job.progress);
    if (ok) cli_print_notes(&job.notes);
    if (ok && !quiet) print_summary(&job);

    tr_csv_output_free(job.csv);
    tr_profile_tables_close(&job.tables);
    tr_run_close(job.tables.run);
    if (job.temporary[0]) unlink(job.temporary);
    tr_profiler_free(job.profiler);
    if (job.input) tr_input_close(job.input);
    tr_device_close(job.device);
    if (job.symbols) tr_symbols_free(job.symbols);

    tr_notes_free(&job.notes);
    cli_progress_end(&job.progress);
    return ok;
}

const cli_command cli_profile_command = {
    .name = "profile",
    .options = TR_FOR_PROFILE,
    .operands = "INPUT...",
    .summary = "Count ticks and volume at each price, for each symbol and period.",
    .example = "tickrank profile ticks.csv --step 0.05 --bar 1d --db out.db",
    .run = profile,
};
