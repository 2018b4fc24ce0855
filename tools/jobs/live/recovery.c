#include "tools/jobs/live/recovery.h"

#include "engine/base/memory.h"
#include "feeds/tick/words.h"
#include "tools/jobs/resume.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum {
    CHECKPOINT_VERSION = 1,
    SEGMENT_BYTES = 64 << 20,
    SEGMENTS_RETAINED = 8,
    /* Bounds the work of a recovery, and the journal that --retain has to leave. */
    MAX_TICKS_PER_CHECKPOINT = 16000000,
    /* Checkpoints take at most this part of the loop's time. */
    CHECKPOINT_DUTY = 20,
    /* A checkpoint waits for a bar to close, when it delays nothing, for so many intervals. */
    CHECKPOINT_PATIENCE = 6
};

struct tr_recovery {
    tr_start_mode mode;
    const tr_output_settings *settings;
    tr_intake *intake;
    const tr_intake_view *view;
    tr_output *output;
    tr_progress progress; /* of a replay */
    tr_journal *journal;
    uint64_t committed_steps;

    struct {
        uint64_t steps; /* and so the number of the first step after it */
        uint64_t ticks;
        size_t bytes;
        int64_t end_ns;
        int64_t cost_ns;
        int64_t retained_from_ns;
        uint64_t commit; /* the count of commits once it is stored; 0 after that was seen */
    } checkpoint;
};

bool tr_recovery_choose(const tr_run *run, const tr_settings *given, tr_start_mode *mode,
                        tr_settings *settings, tr_error *err)
{
    const tr_run_record *old = run ? tr_run_published(run) : NULL;
    *mode = given->output.replace   ? TR_START_REPLACE
            : given->output.rebuild ? TR_START_REBUILD
            : old                   ? TR_START_RESUME
                                    : TR_START_NEW;
    if (!old || *mode == TR_START_REPLACE)
        return tr_settings_parse(settings, given->command, &given->given, err);
    if (strcmp(old->kind, "live") != 0)
        return tr_fail(err,
                       "'%s' was made by 'tickrank %s'; use another --name, with --warm for its "
                       "input, or --replace",
                       tr_show_text(given->output.name).text, old->kind);

    bool is_new = *mode == TR_START_REBUILD && given->formulas.sources.count;
    return tr_settings_resume(
        settings, given, &old->settings, is_new ? TR_STICKY : TR_INHERITED,
        "use --rebuild, with all the formulas, to compute the run again from its journal", err);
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

static bool suits_mode(const tr_recovery *recovery, const tr_run *run, const tr_bytes *path,
                       tr_error *err)
{
    const tr_segment_head *oldest = tr_journal_oldest(recovery->journal);
    if (recovery->mode == TR_START_NEW && oldest)
        return tr_fail(err,
                       "%s holds the ticks of a run that is not in the database; use --rebuild to "
                       "compute it from them, or --replace to delete them",
                       tr_show(path->data, path->length).text);
    if (recovery->mode != TR_START_REBUILD) return true;
    /* A rebuild replaces the stored rows, so it must not start from less than they came from. */
    if (oldest && oldest->first_step && !recovery->settings->retain_ns)
        return tr_fail(err, "the journal lacks its start, so a rebuild would lose the oldest rows; "
                            "add --retain to accept that");
    return oldest || !tr_run_published(run) ||
           tr_fail(err,
                   "there is no journal to rebuild the run from; use --replace to start again");
}

tr_recovery *tr_recovery_open(tr_start_mode mode, const tr_run *run, tr_intake *intake,
                              tr_output *output, tr_error *err)
{
    const tr_intake_view *view = tr_intake_get_view(intake);
    const tr_output_settings *settings = &view->options.settings->output;
    tr_recovery *recovery = tr_allocate(sizeof *recovery, err);
    if (!recovery) return NULL;
    *recovery = (tr_recovery){mode, settings, intake, view, .output = output};
    tr_bytes path = {0};
    add_journal_path(settings, &path);
    tr_journal_options journal = {.folder = path.data,
                                  .symbols = view->options.symbols,
                                  .segment_bytes = SEGMENT_BYTES,
                                  .segment_ns = settings->retain_ns / SEGMENTS_RETAINED,
                                  .discard = mode == TR_START_REPLACE};
    if (tr_bytes_ok(&path, err)) recovery->journal = tr_journal_open(&journal, err);
    bool ok = recovery->journal && suits_mode(recovery, run, &path, err);
    tr_bytes_free(&path);
    if (ok) return recovery;
    tr_recovery_close(recovery);
    return NULL;
}

void tr_recovery_close(tr_recovery *recovery)
{
    if (recovery) tr_journal_close(recovery->journal);
    free(recovery);
}

const tr_journal *tr_recovery_journal(const tr_recovery *recovery)
{
    return recovery->journal;
}

static bool restore(tr_recovery *recovery, tr_cursor in, tr_error *err)
{
    if (tr_cursor_u64(&in) != CHECKPOINT_VERSION)
        return tr_fail(err, "the run's checkpoint is not one that this version can read");
    recovery->checkpoint.steps = tr_cursor_u64(&in);
    if (!tr_intake_restore(recovery->intake, &in, err)) return false;
    const tr_segment_head *oldest = tr_journal_oldest(recovery->journal);
    const tr_layout *layout = recovery->view->feed_layout;
    return !oldest || (layout && tr_layout_has_same_fields(layout, &oldest->layout)) ||
           tr_fail(err, "the journal belongs to another run; move it away, or use --rebuild");
}

bool tr_recovery_load(tr_recovery *recovery, tr_run *run, tr_error *err)
{
    tr_bytes state = {0};
    tr_bytes mark = {0};
    bool ok = tr_run_load_blob(run, TR_STATE_BLOB, &state, err) &&
              tr_run_load_blob(run, TR_MARK_BLOB, &mark, err) &&
              restore(recovery, (tr_cursor){.at = state.data, .left = state.length}, err);
    recovery->committed_steps = tr_cursor_u64(&(tr_cursor){.at = mark.data, .left = mark.length});
    tr_bytes_free(&state);
    tr_bytes_free(&mark);
    return ok;
}

static int64_t latest_time(const tr_recovery *recovery)
{
    return tr_watermark_get_status(recovery->view->watermark).latest_ns;
}

/* The late ticks of a step that was committed are in the database already. */
static bool store_step(tr_recovery *recovery, const tr_live_step *step, tr_error *err)
{
    return tr_journal_steps(recovery->journal) <= recovery->committed_steps ||
           tr_output_add_step(recovery->output, step, err);
}

bool tr_recovery_apply(tr_recovery *recovery, const tr_live_step *step, tr_error *err)
{
    return tr_journal_append(recovery->journal, recovery->view->feed_layout, step, err) &&
           tr_intake_apply(recovery->intake, step, err) && store_step(recovery, step, err);
}

static bool apply_again(void *context, tr_live_step *step, tr_error *err)
{
    tr_recovery *recovery = context;
    return tr_intake_follow(recovery->intake, step, err) && store_step(recovery, step, err) &&
           tr_progress_report(recovery->progress, 0, -1, err);
}

/* Where --retain has deleted segments, the first bar lacks their ticks, and is left out. */
static bool skip_partial_bar(tr_recovery *recovery, int64_t deleted_ns, tr_error *err)
{
    if (deleted_ns == INT64_MIN || deleted_ns < latest_time(recovery)) return true;
    int64_t start_ns;
    tr_warm_end end = {.latest_ns = deleted_ns};
    tr_bars_bounds(recovery->view->pipeline->bars, deleted_ns, &start_ns, &end.end_ns);
    return tr_watermark_warm(recovery->view->watermark, &end, err);
}

static bool rebuild(tr_recovery *recovery, tr_notes *notes, tr_error *err)
{
    const tr_segment_head *oldest = tr_journal_oldest(recovery->journal);
    uint64_t missing = 0;
    if (!oldest) return true;
    if (!tr_intake_meet_feed(recovery->intake, &oldest->layout, err) ||
        !skip_partial_bar(recovery, oldest->latest_ns, err) ||
        !tr_journal_replay(recovery->journal, 0, &missing, apply_again, recovery, err))
        return false;
    recovery->view->options.say(false, "Rebuilt the run from %" PRIu64 " ticks of its journal.",
                                recovery->view->counts.ticks[TR_TICK_ACCEPTED]);
    return tr_notes_add(notes, "journal_steps_missing", missing, err,
                        "the journal no longer has %" PRIu64 " of its steps, so values that "
                        "depended on their ticks have changed",
                        missing);
}

bool tr_recovery_replay(tr_recovery *recovery, tr_progress progress, tr_notes *notes, tr_error *err)
{
    recovery->progress = progress;
    if (recovery->mode != TR_START_RESUME) return rebuild(recovery, notes, err);
    uint64_t first = recovery->checkpoint.steps;
    uint64_t accepted = recovery->view->counts.ticks[TR_TICK_ACCEPTED];
    if (!tr_journal_replay(recovery->journal, first, NULL, apply_again, recovery, err))
        return false;
    recovery->view->options.say(false,
                                "Resumed the run from its checkpoint and %" PRIu64 " later ticks.",
                                recovery->view->counts.ticks[TR_TICK_ACCEPTED] - accepted);

    uint64_t steps = tr_journal_steps(recovery->journal);
    uint64_t lost = recovery->committed_steps > steps ? recovery->committed_steps - steps : 0;
    if (steps < first) tr_journal_skip_to(recovery->journal, first, latest_time(recovery));
    return tr_notes_add(notes, "journal_steps_missing", lost, err,
                        "the journal lacks its last %" PRIu64 " steps, as after a power cut; the "
                        "run goes on from the last state that it can reach",
                        lost);
}

bool tr_recovery_mark(tr_recovery *recovery, tr_error *err)
{
    recovery->committed_steps = tr_journal_steps(recovery->journal);
    return tr_writer_mark(tr_output_writer(recovery->output), &recovery->committed_steps,
                          sizeof(uint64_t), err);
}

static uint64_t count_ticks(const tr_recovery *recovery)
{
    uint64_t count = 0;
    for (size_t verdict = 0; verdict < TR_TICK_DOUBTED; verdict++)
        count += recovery->view->counts.ticks[verdict];
    return count;
}

bool tr_checkpoint_is_due(const tr_recovery *recovery, bool bar_closed, int64_t now_ns)
{
    int64_t age_ns = now_ns - recovery->checkpoint.end_ns;
    if (recovery->checkpoint.commit ||
        recovery->checkpoint.steps == tr_journal_steps(recovery->journal) ||
        age_ns < CHECKPOINT_DUTY * recovery->checkpoint.cost_ns)
        return false;
    return count_ticks(recovery) - recovery->checkpoint.ticks > MAX_TICKS_PER_CHECKPOINT ||
           age_ns / (bar_closed ? 1 : CHECKPOINT_PATIENCE) >= recovery->settings->checkpoint_ns;
}

bool tr_checkpoint_save(tr_recovery *recovery, tr_error *err)
{
    recovery->checkpoint.steps = tr_journal_steps(recovery->journal);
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
    tr_writer *writer = tr_output_writer(recovery->output);
    recovery->checkpoint.bytes = state.length;
    recovery->checkpoint.commit = tr_writer_get_status(writer).commits_queued + 1;
    tr_writer_checkpoint(writer, &state);

    int64_t retain_ns = recovery->settings->retain_ns;
    recovery->checkpoint.retained_from_ns = tr_time_add(latest_time(recovery), -retain_ns);
    if (retain_ns) tr_writer_drop_before(writer, recovery->checkpoint.retained_from_ns);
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
        tr_writer_get_status(tr_output_writer(recovery->output)).commits_done <
            recovery->checkpoint.commit)
        return true;
    recovery->checkpoint.commit = 0;
    return !recovery->settings->retain_ns ||
           tr_journal_prune(recovery->journal, recovery->checkpoint.steps,
                            recovery->checkpoint.retained_from_ns, err);
}
