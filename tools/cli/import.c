#include "tools/jobs/import.h"
#include "tools/cli/command.h"
#include "tools/cli/progress.h"

static bool import(tr_settings *settings, tr_error *err)
{
    bool quiet = tr_settings_get(settings, "quiet") != NULL;
    cli_progress progress = cli_progress_start(quiet);
    tr_job_hooks hooks = {.on_progress = cli_progress_of_job, .context = &progress};
    tr_import_summary summary;
    bool ok = tr_import(settings, &hooks, &summary, err);
    cli_progress_end(&progress);
    if (ok) cli_print_notes(&summary.notes);
    tr_notes_free(&summary.notes);
    if (!ok || quiet) return ok;
    const char *db = tr_settings_get(settings, "db");
    const char *name = tr_settings_get(settings, "name");
    fprintf(stderr, "Read %s and packed %s into '%s' in %s, replacing %s.\n",
            cli_count(summary.rows_read, "row").text, cli_count(summary.rows_stored, "row").text,
            name ? name : TR_IMPORT_DEFAULT_NAME, tr_show(db, strlen(db)).text,
            cli_count(summary.rows_replaced, "row").text);
    return true;
}

static const cli_option_group output_options = {
    "Output",
    (const cli_option[]){
        {"db", "FILE", "the SQLite file that keeps the history", 0, false},
        {"name", "NAME", "of the history (" TR_IMPORT_DEFAULT_NAME ")", 0, false},
        {"replace", NULL, "start anew instead of adding and correcting bars", 0, false},
        {"quiet", NULL, "show warnings and errors only", 'q', false},
        {0},
    },
};

const cli_command cli_import_command = {
    .name = "import",
    .operands = "INPUT...",
    .summary = "Pack bars into a file that other commands read without parsing.",
    .example = "tickrank import ticks.csv --bar 1m --db history.db && tickrank run history.db",
    .groups = {&output_options, &cli_bar_options, &cli_reading_options},
    .run = import,
};
