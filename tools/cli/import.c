#include "tools/jobs/import.h"
#include "tools/cli/command.h"
#include "tools/cli/progress.h"

static bool import(tr_settings *settings, tr_error *err)
{
    bool quiet = settings->output.quiet;
    cli_progress progress = cli_progress_start(quiet);
    tr_job_hooks hooks = {.on_progress = cli_progress_of_job, .context = &progress};
    tr_import_summary summary;
    bool ok = tr_import(settings, &hooks, &summary, err);
    cli_progress_end(&progress);
    if (ok) cli_print_notes(&summary.notes);
    tr_notes_free(&summary.notes);
    if (!ok || quiet) return ok;
    const char *db = settings->output.db;

    fprintf(stderr, "Read %s and packed %s into '%s' in %s, replacing %s.\n",
            cli_count(summary.rows_read, "row").text, cli_count(summary.rows_stored, "row").text,
            settings->output.name, tr_show(db, strlen(db)).text,
            cli_count(summary.rows_replaced, "row").text);
    return true;
}

const cli_command cli_import_command = {
    .name = "import",
    .options = TR_FOR_IMPORT,
    .operands = "INPUT...",
    .summary = "Pack bars into a file that other commands read without parsing.",
    .example = "tickrank import ticks.csv --bar 1m --db history.db && tickrank run history.db",
    .run = import,
};
