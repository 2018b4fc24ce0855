#include "tools/cli/job.h"

#include <signal.h>
#include <unistd.h>

typedef struct {
    const cli_job *job;
    const tr_settings *settings;
    cli_progress progress;
    tr_job_summary summary;
} running;

static void add_shell_word(tr_bytes *line, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=:,./%@";
    if (*word && !word[strspn(word, plain)]) {
        tr_bytes_printf(line, " %s", word);
        return;
    }
    tr_bytes_printf(line, " '");
    for (; *word; word++)
        tr_bytes_add(line, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    tr_bytes_printf(line, "'");
}

static bool spell_command(const tr_settings *settings, tr_bytes *line, tr_error *err)
{
    const tr_properties *given = &settings->given;
    const cli_command *const *command = cli_commands;
    while ((*command)->options != settings->command)
        command++;
    tr_bytes_printf(line, "tickrank %s", (*command)->name);
    for (const tr_property *pair = given->items; pair < given->items + given->count; pair++) {
        const tr_option *option = tr_option_find(settings->command, pair->name);
        if (option->help) tr_bytes_printf(line, " --%s", option->name);
        if (option->help ? option->placeholder != NULL : strcmp(pair->name, "input") == 0)
            add_shell_word(line, pair->value);
    }
    return tr_bytes_ok(line, err);
}

static bool show_progress(void *context, uint64_t rows, double done, tr_error *err)
{
    return cli_progress_update(&((running *)context)->progress, rows, done, err);
}

static void hold_broken_pipes(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(how, &signals, NULL);
}

static bool show_stored(void *context, sqlite3 *db, const char *name, tr_error *err)
{
    running *self = context;
    /* A closed pipe must not end the process before the job removes its temporary file. */
    hold_broken_pipes(SIG_BLOCK);
    cli_progress_clear(&self->progress);
    cli_print_notes(&self->summary.notes);
    tr_notes_free(&self->summary.notes);
    return !self->job->show || self->job->show(self->settings, db, name, err);
}

static double total_seconds(const tr_timings *timings)
{
    int64_t total_ns = 0;
    for (int stage = 0; stage < TR_STAGE_COUNT; stage++)
        total_ns += timings->stage_ns[stage];
    return (double)total_ns / TR_SECOND_NS;
}

static void print_timings(const tr_timings *timings, bool to_db)
{
    const char *const stages[TR_STAGE_COUNT] = {
        [TR_STAGE_OPEN] = "open",
        [TR_STAGE_DEVICE] = "device",
        [TR_STAGE_READ] = "read",
        [TR_STAGE_COMPUTE] = "compute",
        [TR_STAGE_OUTPUT] = to_db ? "store" : "write",
        [TR_STAGE_CLOSE] = "close",
    };
    double total = total_seconds(timings);
    for (int stage = 0; stage < TR_STAGE_COUNT; stage++) {
        double seconds = (double)timings->stage_ns[stage] / TR_SECOND_NS;
        fprintf(stderr, "%-8s %8.3f s %3.0f%%", stages[stage], seconds, 100 * seconds / total);
        if (stage == TR_STAGE_OUTPUT && timings->output_thread_ns)
            fprintf(stderr, "  (waiting; its own thread worked %.3f s)",
                    (double)timings->output_thread_ns / TR_SECOND_NS);
        fputc('\n', stderr);
    }
    fprintf(stderr, "%-8s %8.3f s\n", "total", total);
}

static void print_summary(const running *self)
{
    const tr_job_summary *summary = &self->summary;
    const tr_output_settings *output = &self->settings->output;
    cli_print_notes(&summary->notes);
    if (!output->quiet) {
        self->job->sum_up(self->settings, summary);
        fprintf(stderr, " (%.2f s%s%s).\n", total_seconds(&summary->timings),
                *summary->device ? ", device: " : "", summary->device);
    }
    if (output->timings) print_timings(&summary->timings, output->db);
}

bool cli_run_job(const cli_job *job, const tr_settings *settings, tr_error *err)
{
    const tr_output_settings *output = &settings->output;
    bool prints_rows = !job->show && !output->db && !output->report;
    running self = {
        job, settings,
        .progress = cli_progress_start(output->quiet || (prints_rows && isatty(STDOUT_FILENO)))};
    tr_bytes title = {0};
    bool ok = spell_command(settings, &title, err);
    tr_job_hooks hooks = {.on_progress = show_progress,
                          .on_stored = show_stored,
                          .context = &self,
                          .title = title.data,
                          .csv = stdout};
    ok = ok && job->run(settings, &hooks, &self.summary, err);
    hold_broken_pipes(SIG_UNBLOCK);
    cli_progress_end(&self.progress);
    if (ok) print_summary(&self);
    tr_notes_free(&self.summary.notes);
    tr_bytes_free(&title);
    return ok;
}
