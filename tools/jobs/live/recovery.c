#include "tools/jobs/live/recovery.h"

#include "tools/jobs/live/backfill.h"
#include "tools/jobs/live/early_alerts.h"
#include "tools/jobs/live/rebuild.h"
#include "tools/jobs/live/warm.h"
#include "tools/jobs/resume.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

enum {
    CHECKPOINT_VERSION = 2,
    SEGMENT_BYTES = 64 << 20,
    SEGMENTS_RETAINED = 8,
    MAX_ADVICE_BYTES = 1400, /* an error has room for this, and for the change that it names */
    /* Bounds the work of a recovery, and the journal that --retain has to leave. */
    MAX_TICKS_PER_CHECKPOINT = 16000000,
    /* Checkpoints take at most this part of the loop's time. */
    CHECKPOINT_DUTY = 20,
    /* A checkpoint waits for a bar to close, when it delays nothing, for so many intervals. */
    CHECKPOINT_PATIENCE = 6,
    TICKS_FOR_SCRIBE = 2048,
    THREADS_FOR_SCRIBE = 4 /* the feed and the database keep two busy */
};

static bool resume_settings(const tr_settings *given, const tr_properties *stored,
                            tr_settings *settings, tr_error *err)
{
    tr_bytes advice = {0};
    tr_bytes_printf(&advice,
                    "to compute the run again from its journal, use\n  tickrank live --rebuild");
    bool ok = tr_spell_resumed(given, stored, &advice, err);
    const char *too_long = "to compute the run again from its journal, use --rebuild with all its "
                           "options; it names any that you leave out";
    ok = ok && tr_settings_resume(settings, given, stored, TR_INHERITED,
                                  advice.length < MAX_ADVICE_BYTES ? advice.data : too_long, err);
    tr_bytes_free(&advice);
    return ok;
}

/* New formulas may be meant for other bars, or for ticks, so they start afresh. */
static bool rebuild_settings(const tr_world *world, const tr_settings *given,
                             const tr_properties *stored, tr_settings *settings, tr_error *err)
{
    tr_permanence least = given->formulas.sources.count ? TR_STICKY : TR_INHERITED;
    tr_bytes dropped = {0};
    bool ok = tr_settings_resume(settings, given, stored, least, NULL, err) &&
              tr_spell_dropped(settings, stored, &dropped, err);
    for (const char *line = dropped.data; ok && dropped.length && *line;
         line = strchr(line, '\n') + 1)
        world->say(true, "the rebuild drops %.*s", (int)strcspn(line, "\n"), line);
    tr_bytes_free(&dropped);
    return ok;
}

/* A restart may have the command that began the run, so these are no mistake. */
static bool check_history(const tr_recovery *recovery, const tr_settings *given, tr_error *err)
{
    tr_start_mode mode = recovery->mode;
    if (mode == TR_START_RESUME && tr_warm_up_is_asked(given))
        recovery->intake->world->say(true, "a resumed run does not read --warm; --rebuild does");
    if (mode == TR_START_REBUILD || !tr_backfill_is_asked(given)) return true;
    if (mode != TR_START_RESUME)
        return tr_fail_usage(err,
                             "--backfill needs --rebuild; give a new run its history with --warm");
    recovery->intake->world->say(true, "a resumed run does not read --backfill; --rebuild does");
    return true;
}

bool tr_recovery_choose(tr_recovery *recovery, const tr_run *run, const tr_settings *given,
                        tr_settings *settings, tr_error *err)
{
    const tr_run_record *old = run ? tr_run_published(run) : NULL;
    recovery->mode = given->output.replace   ? TR_START_REPLACE
                     : given->output.rebuild ? TR_START_REBUILD
                     : old                   ? TR_START_RESUME
                                             : TR_START_NEW;
    if (!check_history(recovery, given, err)) return false;
    if (!old || recovery->mode == TR_START_REPLACE)
        return tr_settings_parse(settings, given->command, &given->given, err);
    if (strcmp(old->kind, "live") != 0)
        return tr_fail(err,
                       "'%s' was made by 'tickrank %s'; use another --name, with --warm for its "
                       "input, or --replace",
                       tr_show_text(given->output.name).text, old->kind);
    return recovery->mode == TR_START_REBUILD
               ? rebuild_settings(recovery->intake->world, given, &old->settings, settings, err)
               : resume_settings(given, &old->settings, settings, err);
}

/* FILE.journal, or FILE.NAME.journal. Like SQLite, it takes a name in any case. */
static void add_journal_path(const tr_output_settings *output, tr_bytes *path)
{
    tr_bytes_printf(path, "%s", output->journal ? output->journal : output->db);
    if (output->journal) return;
    if (strcasecmp(output->name, TR_DEFAULT_RUN_NAME) != 0) {
        tr_bytes_add(path, ".", 1);
        for (const unsigned char *at = (const unsigned char *)output->name; *at; at++)
            if (isalnum(*at) || *at == '_' || *at == '-')
                tr_bytes_printf(path, "%c", tolower(*at));
            else
                tr_bytes_printf(path, "%%%02x", *at);
    }
    tr_bytes_printf(path, ".journal");
}

/* The steps that the database has seen were synced first. Without one, any step may have been. */
static bool load_mark(tr_recovery *recovery, tr_run *run, tr_error *err)
{
    if (recovery->mode == TR_START_REPLACE) return true;
    tr_bytes mark = {0};
    bool ok = tr_run_load_blob(run, TR_MARK_BLOB, &mark, err);
    uint64_t steps = tr_cursor_u64(&(tr_cursor){.at = mark.data, .left = mark.length});
    if (!recovery->journal.is_view)
        recovery->journal.synced_steps = mark.length ? steps : UINT64_MAX;
    if (recovery->mode == TR_START_RESUME) recovery->committed_steps = steps;
    tr_bytes_free(&mark);
    return ok;
}

bool tr_recovery_open(tr_recovery *recovery, tr_run *run, tr_error *err)
{
    if (!run) return true;
    const tr_output_settings *settings = &recovery->intake->settings->output;
    recovery->settings = settings;
    tr_journal *journal = &recovery->journal;
    add_journal_path(settings, &recovery->path);
    if (!journal->is_view)
        *journal = (tr_journal){.path = recovery->path.data,
                                .symbols = recovery->intake->symbols,
                                .disk = recovery->intake->world->disk,
                                .segment_bytes = SEGMENT_BYTES,
                                .segment_ns = settings->retain_ns / SEGMENTS_RETAINED};
    if (!tr_bytes_ok(&recovery->path, err) || !load_mark(recovery, run, err) ||
        !(journal->is_view || tr_journal_open(journal, recovery->mode == TR_START_REPLACE, err)))
        return false;
    if (recovery->mode == TR_START_NEW && journal->has_oldest)
        return tr_fail(err,
                       "%s holds the ticks of a run that is not in the database; use --rebuild to "
                       "compute it from them, or --replace to delete them",
                       tr_show_text(journal->path).text);
    bool goes_on = recovery->mode == TR_START_RESUME || recovery->mode == TR_START_REBUILD;
    if (!tr_joined_open(recovery->joined, journal, goes_on, err)) return false;
    if (recovery->mode != TR_START_REBUILD) return true;
    /* A rebuild replaces the stored rows, so it must not start from less than they came from. */
    if (journal->oldest.first_step && !settings->retain_ns)
        return tr_fail(err, "the journal lacks its start, so a rebuild would lose the oldest rows; "
                            "add --retain to accept that");
    return journal->has_oldest || journal->is_view || !tr_run_published(run) ||
           tr_fail(err,
                   "there is no journal to rebuild the run from; use --replace to start again");
}

void tr_recovery_close(tr_recovery *recovery)
{
    tr_rebuild_free(recovery->rebuild);
    tr_workers_free(recovery->scribe);
    tr_journal_close(&recovery->journal);
    tr_bytes_free(&recovery->path);
}

static bool restore(tr_recovery *recovery, tr_cursor in, tr_error *err)
{
    uint64_t version = tr_cursor_u64(&in);
    if (version < 1 || version > CHECKPOINT_VERSION)
        return tr_fail(err, "the run's checkpoint is not one that this version can read");
    recovery->checkpoint.steps = tr_cursor_u64(&in);
    if (!tr_joined_resume(recovery->joined, recovery->checkpoint.steps, err) ||
        !tr_intake_restore(recovery->intake, version, &in, err))
        return false;
    recovery->checkpoint.accepted = recovery->intake->counts.ticks[TR_TICK_ACCEPTED];
    const tr_journal *journal = &recovery->journal;
    return !journal->has_oldest ||
           tr_layout_has_same_fields(&recovery->intake->feed_layout, &journal->oldest.layout) ||
           tr_fail(err, "the journal belongs to another run; move it away, or use --rebuild");
}

bool tr_recovery_load(tr_recovery *recovery, tr_run *run, tr_error *err)
{
    tr_bytes state = {0};
    bool ok = tr_run_load_blob(run, TR_STATE_BLOB, &state, err) &&
              restore(recovery, (tr_cursor){.at = state.data, .left = state.length}, err);
    tr_bytes_free(&state);
    return ok;
}

/* The late ticks of a step that was committed are in the database already. */
static bool store_step(tr_recovery *recovery, const tr_live_step *step, tr_error *err)
{
    return recovery->journal.steps <= recovery->committed_steps ||
           tr_output_add_step(recovery->output, step, err);
}

static bool append_step(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)task, (void)worker;
    tr_recovery *recovery = context;
    return tr_journal_append(&recovery->journal, &recovery->intake->feed_layout,
                             recovery->appending, err);
}

bool tr_recovery_wait_for_journal(tr_recovery *recovery, tr_error *err)
{
    if (!recovery->appending) return true;
    bool ok = tr_workers_finish(recovery->scribe, err);
    recovery->appending = NULL;
    return ok;
}

/* A large step goes into the journal on another thread, while its ticks go into their bars. */
static bool append_and_apply(tr_recovery *recovery, const tr_live_step *step, tr_error *err)
{
    tr_intake *intake = recovery->intake;
    if (step->ticks[TR_TICK_ACCEPTED].count < TICKS_FOR_SCRIBE ||
        intake->device->threads < THREADS_FOR_SCRIBE)
        return tr_journal_append(&recovery->journal, &intake->feed_layout, step, err) &&
               tr_intake_apply(intake, step, err);
    if (!recovery->scribe) {
        if (!(recovery->scribe = tr_workers_new(2, err))) return false;
        tr_workers_make_eager(recovery->scribe);
    }
    recovery->appending = step;
    tr_workers_begin(recovery->scribe, 1, append_step, recovery);
    bool applied = tr_intake_apply(intake, step, err);
    return tr_recovery_wait_for_journal(recovery, err) && applied;
}

bool tr_recovery_apply(tr_recovery *recovery, const tr_live_step *step, tr_error *err)
{
    return append_and_apply(recovery, step, err) && store_step(recovery, step, err);
}

static bool apply_again(void *context, tr_live_step *step, tr_error *err)
{
    tr_recovery *recovery = context;
    if (step->alert_bytes)
        return tr_early_alerts_replay(recovery->intake, recovery->output, step, err);
    return tr_joined_follow(recovery->joined, recovery->journal.steps - 1, err) &&
           tr_watermark_follow(&recovery->intake->watermark, step, err) &&
           tr_intake_take(recovery->intake, step, err) && store_step(recovery, step, err) &&
           tr_progress_report(recovery->progress, 0, -1, err);
}

bool tr_recovery_advance(tr_recovery *recovery, tr_notes *notes, tr_error *err)
{
    tr_journal *journal = &recovery->journal;
    uint64_t first = recovery->has_advanced ? journal->steps : recovery->checkpoint.steps;
    /* Steps that are shared later begin a segment. */
    if (!journal->has_oldest ||
        (recovery->has_advanced && journal->files[journal->file_count - 1].first_step < first))
        return true;
    recovery->has_advanced = true;
    if (recovery->mode == TR_START_RESUME)
        return tr_journal_replay(journal, first, NULL, apply_again, recovery, err);
    return (recovery->rebuild || (recovery->rebuild = tr_rebuild_new(recovery, notes, err))) &&
           tr_rebuild_advance(recovery->rebuild, first, err);
}

static bool end_resuming(tr_recovery *recovery, tr_notes *notes, tr_error *err)
{
    uint64_t first = recovery->checkpoint.steps, accepted = recovery->checkpoint.accepted;
    recovery->intake->world->say(false,
                                 "Resumed the run from its checkpoint and %" PRIu64 " later ticks.",
                                 recovery->intake->counts.ticks[TR_TICK_ACCEPTED] - accepted);

    uint64_t steps = recovery->journal.steps;
    uint64_t lost = recovery->committed_steps > steps ? recovery->committed_steps - steps : 0;
    if (steps < first) {
        recovery->journal.steps = first;
        recovery->journal.latest_ns = recovery->intake->watermark.belief.known.highest_ns;
    }
    return tr_notes_add(notes, "journal_steps_missing", lost, err,
                        "the journal lacks its last %" PRIu64 " steps; the "
                        "run goes on from the last state that it can reach",
                        lost);
}

bool tr_recovery_replay(tr_recovery *recovery, tr_notes *notes, tr_error *err)
{
    tr_journal *journal = &recovery->journal;
    bool ok = tr_recovery_advance(recovery, notes, err) &&
              (recovery->mode != TR_START_RESUME || end_resuming(recovery, notes, err)) &&
              (!recovery->rebuild || tr_rebuild_finish(recovery->rebuild, notes, err)) &&
              tr_joined_follow(recovery->joined, journal->steps, err);
    tr_rebuild_free(recovery->rebuild);
    recovery->rebuild = NULL;
    if (journal->synced_steps == UINT64_MAX) journal->synced_steps = 0;
    return ok &&
           tr_notes_add(notes, "journal_cut", journal->cut_bytes, err,
                        "the journal ended in %" PRIu64 " bytes that a crash left unfinished; no "
                        "stored row came from them",
                        journal->cut_bytes);
}

void tr_recovery_take_journal(tr_recovery *recovery, tr_recovery *from)
{
    tr_journal view = recovery->journal;
    recovery->journal = from->journal;
    recovery->journal.path = recovery->path.data;
    recovery->journal.latest_ns = view.latest_ns;
    from->journal = view;
}

static bool sync_journal(void *journal, tr_run *run, tr_cursor *list, tr_error *err)
{
    (void)run;
    return tr_journal_sync(journal, *list, err);
}

/* The writer's thread syncs the journal first, so every stored row can be computed again. */
bool tr_recovery_mark(tr_recovery *recovery, tr_error *err)
{
    tr_writer *writer = recovery->output->writer;
    tr_bytes list = {0};
    tr_journal_list_unsynced(&recovery->journal, &list);
    recovery->committed_steps = recovery->journal.steps;
    bool ok =
        tr_bytes_ok(&list, err) &&
        tr_writer_add_task(writer, sync_journal, &recovery->journal, list.data, list.length, err) &&
        tr_writer_mark(writer, &recovery->committed_steps, sizeof(uint64_t), err);
    tr_bytes_free(&list);
    return ok;
}

static uint64_t count_ticks(const tr_recovery *recovery)
{
    uint64_t count = 0;
    for (size_t verdict = 0; verdict < TR_TICK_DOUBTED; verdict++)
        count += recovery->intake->counts.ticks[verdict];
    return count;
}

bool tr_checkpoint_is_due(const tr_recovery *recovery, bool bar_closed, int64_t now_ns)
{
    int64_t age_ns = now_ns - recovery->checkpoint.end_ns;
    if (recovery->checkpoint.commit || recovery->checkpoint.steps == recovery->journal.steps ||
        age_ns < CHECKPOINT_DUTY * recovery->checkpoint.cost_ns)
        return false;
    return count_ticks(recovery) - recovery->checkpoint.ticks > MAX_TICKS_PER_CHECKPOINT ||
           age_ns / (bar_closed ? 1 : CHECKPOINT_PATIENCE) >= recovery->settings->checkpoint_ns;
}

bool tr_checkpoint_save(tr_recovery *recovery, tr_error *err)
{
    recovery->checkpoint.steps = recovery->journal.steps;
    recovery->checkpoint.ticks = count_ticks(recovery);
    tr_bytes state = {0};
    /* One allocation of about the right size, not a copy each time that it grows. */
    tr_bytes_extend(&state, recovery->checkpoint.bytes + recovery->checkpoint.bytes / 8);
    tr_bytes_clear(&state);
    tr_bytes_add_u64(&state, CHECKPOINT_VERSION);
    tr_bytes_add_u64(&state, recovery->checkpoint.steps);
    if (!tr_intake_save(recovery->intake, &state, err)) {
        tr_bytes_free(&state);
        return false;
    }
    tr_writer *writer = recovery->output->writer;
    recovery->checkpoint.bytes = state.length;
    recovery->checkpoint.commit = tr_writer_get_status(writer).commits_queued + 1;
    tr_writer_checkpoint(writer, &state);

    const tr_intake *intake = recovery->intake;
    recovery->checkpoint.retained_from_ns = tr_retention_limit(
        &intake->retention, intake->retention_rule, intake->watermark.belief.known.latest_ns);
    if (recovery->settings->retain_ns)
        tr_writer_drop_before(writer, recovery->checkpoint.retained_from_ns);
    return true;
}

void tr_checkpoint_timed(tr_recovery *recovery, int64_t start_ns, int64_t end_ns)
{
    recovery->checkpoint.end_ns = end_ns;
    recovery->checkpoint.cost_ns = end_ns - start_ns;
}

bool tr_checkpoint_confirm(tr_recovery *recovery, tr_error *err)
{
    if (!recovery->checkpoint.commit ||
        tr_writer_get_status(recovery->output->writer).commits_done < recovery->checkpoint.commit)
        return true;
    recovery->checkpoint.commit = 0;
    /* The file of the checkpoint's last step stays, as the next may not be synced yet. */
    return !recovery->settings->retain_ns || !recovery->checkpoint.steps ||
           (tr_journal_prune(&recovery->journal, recovery->checkpoint.steps - 1,
                             recovery->checkpoint.retained_from_ns, err) &&
            tr_joined_prune(recovery->joined, err));
}
