#include "feeds/wire/sender.h"
#include "tools/cli/command.h"
#include "tools/jobs/job.h"

#include <inttypes.h>
#include <stdio.h>

static void say_waiting(const char *endpoint)
{
    fprintf(stderr, "waiting for a receiver at %s\n", tr_show_text(endpoint).text);
}

static bool send_rows(void *sender, const tr_batch *rows, tr_error *err)
{
    return tr_sender_send(sender, rows, err);
}

static void summarise(tr_sender_counts counts, const tr_layout *layout)
{
    fprintf(stderr, "sent %" PRIu64 " %s in %.2f s, %s", counts.ticks,
            layout->ticks ? "ticks" : "bars",
            (double)(tr_steady_ns() - counts.started_ns) / TR_SECOND_NS,
            counts.acknowledged ? "all acknowledged" : "to a receiver that does not acknowledge");
    if (counts.resent) fprintf(stderr, "; %" PRIu64 " were sent again", counts.resent);
    fputc('\n', stderr);
}

static bool send_input(tr_settings *settings, tr_job *job, tr_error *err)
{
    tr_notes *notes = &job->summary->notes;
    const tr_layout layout = *tr_input_layout(job->input);
    tr_sender *sender = tr_sender_new(settings, &layout, job->symbols, say_waiting, notes, err);
    cli_print_notes(notes);
    notes->count = 0;
    tr_runner runner = {
        .fields = &layout,
        .sinks = {{.take_rows = send_rows, .context = sender, .starts_once = true}}};
    tr_sender_counts counts;
    bool ok = sender && tr_job_read(job, runner, err) && tr_sender_finish(sender, &counts, err);
    cli_print_notes(notes);
    if (ok) summarise(counts, &layout);
    tr_sender_free(sender);
    return ok;
}

static bool replay(tr_settings *settings, tr_error *err)
{
    tr_job_summary summary;
    tr_job job = {.hooks = &(tr_job_hooks){0}, .summary = &summary};
    bool ok = tr_job_begin(&job, settings, NULL, err) && tr_job_open_input(&job, NULL, err) &&
              send_input(settings, &job, err);
    tr_notes_free(&summary.notes);
    return tr_job_end(&job, ok, err);
}

const cli_command cli_replay_command = {
    .name = "replay",
    .options = TR_FOR_REPLAY,
    .operands = "INPUT...",
    .summary = "Send files to 'live' as a feed, losing nothing.",
    .example = "tickrank replay ticks.csv --to tcp://127.0.0.1:5555 --speed 60",
    .run = replay,
};
