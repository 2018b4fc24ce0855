#include "feeds/input/side_tables.h"
#include "tools/jobs/live/state.h"
#include "tools/jobs/resume.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

enum { SEGMENT_BYTES = 64 << 20, SEGMENTS_RETAINED = 8 };

typedef enum { START_NEW, START_REPLACE, START_RESUME, START_REBUILD } start_mode;

static bool open_run(tr_live *live, const tr_settings *settings, tr_error *err)
{
    tr_run_close(live->output.run);
    live->output.run = tr_run_open(settings->output.db, settings->output.name, "live", err);
    return live->output.run;
}

static bool choose_start(tr_live *live, start_mode *mode, tr_error *err)
{
    const tr_settings *given = live->options.settings;
    if (!given->feed.endpoints.count)
        return tr_fail_usage(err, "name the feed with --from or --listen");
    if (given->output.db && !open_run(live, given, err)) return false;
    const tr_run_record *old = live->output.run ? tr_run_published(live->output.run) : NULL;
    *mode = given->output.replace   ? START_REPLACE
            : given->output.rebuild ? START_REBUILD
            : old                   ? START_RESUME
                                    : START_NEW;
    if (!old || *mode == START_REPLACE)
        return tr_settings_parse(&live->settings, given->command, &given->given, err);
    if (strcmp(old->kind, "live") != 0)
        return tr_fail(err,
                       "'%s' was made by 'tickrank %s'; use another --name, with --warm for its "
                       "input, or --replace",
                       tr_show(given->output.name, strlen(given->output.name)).text, old->kind);

    bool is_new = *mode == START_REBUILD && given->formulas.sources.count;
    return tr_settings_resume(
        &live->settings, given, &old->settings, is_new ? TR_STICKY : TR_INHERITED,
        "use --rebuild, with all the formulas, to compute the run again from its journal", err);
}

/* FILE.journal, or FILE.NAME.journal. Like SQLite, it takes a name in any case. */
static void add_journal_path(const tr_settings *settings, tr_bytes *path)
{
    const char *chosen = settings->output.journal;
    const char *name = settings->output.name;
    tr_bytes_printf(path, "%s", chosen ? chosen : settings->output.db);
    if (chosen) return;
    if (strcasecmp(name, TR_DEFAULT_RUN_NAME) != 0) {
        tr_bytes_add(path, ".", 1);
        for (const unsigned char *at = (const unsigned char *)name; *at; at++)
            if (isalnum(*at) || *at == '_' || *at == '-')
                tr_bytes_printf(path, "%c", tolower(*at));
            else
                tr_bytes_printf(path, "%%%02x", *at);
    }
    tr_bytes_printf(path, ".journal");
}

static bool open_journal(tr_live *live, start_mode mode, tr_error *err)
{
    if (!live->output.run) return true;
    tr_bytes path = {0};
    add_journal_path(&live->settings, &path);
    tr_journal_options options = {.folder = path.data,
                                  .symbols = live->symbols,
                                  .segment_bytes = SEGMENT_BYTES,
                                  .segment_ns = live->settings.output.retain_ns / SEGMENTS_RETAINED,
                                  .discard = mode == START_REPLACE};
    if (tr_bytes_ok(&path, err)) live->journal = tr_journal_open(&options, err);
    bool ok = live->journal;
    if (ok && mode == START_NEW && tr_journal_oldest(live->journal))
        ok = tr_fail(err,
                     "%s holds the ticks of a run that is not in the database; use --rebuild to "
                     "compute it from them, or --replace to delete them",
                     tr_show(path.data, path.length).text);
    tr_bytes_free(&path);
    return ok;
}

static bool open_sockets(tr_live *live, tr_error *err)
{
    tr_receiver_options options = {.settings = &live->settings,
                                   .symbols = live->symbols,
                                   .on_malformed = tr_output_on_malformed,
                                   .context = live};
    live->receiver = tr_receiver_new(&options, &live->notes, err);
    if (live->receiver) live->publisher = tr_publisher_new(&live->settings, &live->notes, err);
    if (!live->publisher) return false;
    live->layout = *tr_receiver_layout(live->receiver);
    tr_live_say_notes(live, 0);
    return true;
}

static bool compile(tr_live *live, tr_error *err)
{
    tr_groups_free(live->groups);
    live->groups = tr_groups_read(&live->settings, live->symbols, err);
    if (!live->groups) return false;
    tr_pipeline_options options = {.settings = &live->settings,
                                   .layout = &live->layout,
                                   .symbols = live->symbols,
                                   .groups = live->groups,
                                   .keep_as_column = true,
                                   .on_results = tr_live_on_results,
                                   .context = live};
    live->pipeline = tr_pipeline_new(&options, err);
    return live->pipeline;
}

/* Formulas that do not work on ticks may be meant for the bars that `replay` can send. */
static bool compile_for_bars(tr_live *live, tr_error *err)
{

    if (!err->usage || live->settled || strcmp(live->settings.feed.format, "auto") != 0)
        return false;
    tr_error ignored;
    live->layout.ticks = false;
    if (!tr_layout_add(&live->layout, "open", &ignored) ||
        !tr_layout_add(&live->layout, "high", &ignored) ||
        !tr_layout_add(&live->layout, "low", &ignored) ||
        !tr_layout_add(&live->layout, "vwap", &ignored) || !compile(live, &ignored))
        return false;
    tr_live_say(live, true, "this needs a feed of bars, and will stop if ticks come: %s",
                err->message);
    return true;
}

static bool make_pipeline(tr_live *live, tr_error *err)
{
    if (!compile(live, err) && !compile_for_bars(live, err)) return false;
    tr_pipeline *pipeline = live->pipeline;
    tr_publisher_schema schema = {.columns = tr_pipeline_columns(pipeline),
                                  .layout = tr_bars_layout(tr_pipeline_bars(pipeline)),
                                  .calendar = tr_pipeline_calendar(pipeline),
                                  .symbols = live->symbols};
    if (!tr_publisher_start(live->publisher, &schema, err)) return false;
    tr_gate_init(&live->gate, &live->settings.timing, tr_pipeline_bars(pipeline));
    tr_flow_init(&live->flow, pipeline);
    if (!live->device)
        live->device = tr_pipeline_open_device(pipeline, live->settings.device.name, 0, err);
    return live->device && tr_pipeline_start(pipeline, live->device, err) &&
           tr_pipeline_prepare(pipeline, err);
}

void tr_live_free_pipeline(tr_live *live)
{
    tr_output_end(&live->output);
    tr_gate_free(&live->gate);
    tr_flow_free(&live->flow);
    tr_pipeline_free(live->pipeline);
    live->pipeline = NULL;
}

static bool use_feed_layout(tr_live *live, const tr_layout *layout, tr_error *err)
{
    if (layout->ticks && !live->layout.ticks)
        return tr_fail(err, "the feed sends ticks, but the warm-up input holds bars; use --bar");
    if (!layout->ticks && live->layout.ticks &&
        (!live->settings.bars.length.unit ||
         (tr_layout_find(layout, "high") >= 0 && tr_layout_find(&live->layout, "high") < 0)))
        return tr_fail(err, "the feed sends bars, but the warm-up input holds ticks");
    if (layout != &live->feed_layout) live->feed_layout = *layout;
    tr_gate_set_layout(&live->gate, layout);
    return true;
}

static bool start_draft(tr_live *live, tr_run_mode mode, tr_error *err)
{
    return (!live->output.run ||
            tr_run_start(live->output.run, mode, false, &live->settings, err)) &&
           tr_output_begin(live, err);
}

static bool on_step(void *context, tr_live_step *step, tr_error *err)
{
    tr_live *live = context;
    return tr_live_restore_streams(live, step->streams, step->stream_bytes, err) &&
           tr_gate_follow(&live->gate, step, err) && tr_live_apply(live, step, err) &&
           tr_live_breathe(live, err);
}

static bool replay(tr_live *live, uint64_t first, uint64_t *missing, tr_error *err)
{
    live->phase = TR_LIVE_RECOVERING;
    return tr_journal_replay(live->journal, first, missing, on_step, live, err) &&
           tr_pipeline_close(live->pipeline, live->flow.closed_ns, err) &&
           (live->feed_layout.field_count == 0 ||
            tr_receiver_fix_layout(live->receiver, &live->feed_layout, err));
}

/* Where --retain has deleted segments, the first bar lacks their ticks, and is left out. */
static bool skip_partial_bar(tr_live *live, int64_t deleted_ns, tr_error *err)
{
    if (deleted_ns == INT64_MIN || deleted_ns < live->gate.times.latest_ns) return true;
    int64_t start_ns;
    int64_t end_ns;
    tr_bars_bounds(tr_pipeline_bars(live->pipeline), deleted_ns, &start_ns, &end_ns);
    live->gate.warm_edge.count = 0;
    return tr_gate_warm(&live->gate, deleted_ns, end_ns, &(tr_batch){0}, err);
}

static bool rebuild(tr_live *live, const tr_segment_head *oldest, tr_error *err)
{
    uint64_t missing = 0;
    if (!use_feed_layout(live, &oldest->layout, err) ||
        !skip_partial_bar(live, oldest->latest_ns, err) || !replay(live, 0, &missing, err))
        return false;
    tr_live_say(live, false, "Rebuilt the run from %" PRIu64 " ticks of its journal.",
                live->counts.ticks[TR_TICK_ACCEPTED]);
    return tr_notes_add(&live->notes, "journal_steps_missing", missing, err,
                        "the journal no longer has %" PRIu64 " of its steps, so values that "
                        "depended on their ticks have changed",
                        missing);
}

/* A rebuild replaces the stored rows, so it must not start from less than they came from. */
static bool check_rebuild(tr_live *live, const tr_segment_head *oldest, tr_error *err)
{
    if (oldest && (oldest->first_step == 0 || live->settings.output.retain_ns)) return true;
    if (oldest)
        return tr_fail(err, "the journal lacks its start, so a rebuild would lose the oldest rows; "
                            "add --retain to accept that");
    return !tr_run_published(live->output.run) ||
           tr_fail(err,
                   "there is no journal to rebuild the run from; use --replace to start again");
}

static bool start_afresh(tr_live *live, start_mode mode, tr_error *err)
{
    const tr_segment_head *oldest = live->journal ? tr_journal_oldest(live->journal) : NULL;
    if (mode == START_REBUILD && !check_rebuild(live, oldest, err)) return false;
    if (oldest && !tr_warm_up_is_asked(&live->settings)) {
        live->layout = oldest->layout;
        live->settled = true;
    }
    tr_warm_up warm_up;
    bool ok = tr_warm_up_open(&warm_up, live, err) && make_pipeline(live, err) &&
              start_draft(live, mode == START_NEW ? TR_RUN_NEW : TR_RUN_REPLACE, err) &&
              tr_warm_up_read(&warm_up, live, err);
    tr_warm_up_close(&warm_up);
    /* The old journal goes last, when little can fail any more. */
    return ok && (mode != START_REPLACE || open_journal(live, mode, err)) &&
           (!oldest || rebuild(live, oldest, err));
}

static bool load_checkpoint(tr_live *live, uint64_t *steps, tr_error *err)
{
    tr_run *run = live->output.run;
    tr_bytes state = {0};
    tr_bytes mark = {0};
    bool ok = tr_run_start(run, TR_RUN_CONTINUE, false, &live->settings, err) &&
              tr_run_load_state(run, &state, err) && tr_run_load_mark(run, &mark, err);
    live->output.committed_steps =
        tr_cursor_u64(&(tr_cursor){.at = mark.data, .left = mark.length});
    tr_cursor in = {.at = state.data, .left = state.length};
    ok = ok && tr_checkpoint_open(live, &in, steps, err) && make_pipeline(live, err) &&
         (live->feed_layout.field_count == 0 || use_feed_layout(live, &live->feed_layout, err)) &&
         tr_checkpoint_restore(live, &in, err);
    tr_bytes_free(&state);
    tr_bytes_free(&mark);
    return ok;
}

static bool resume(tr_live *live, tr_error *err)
{
    uint64_t first;
    if (!load_checkpoint(live, &first, err)) return false;
    const tr_segment_head *oldest = tr_journal_oldest(live->journal);
    if (oldest &&
        memcmp(oldest->layout.names, live->feed_layout.names, sizeof oldest->layout.names) != 0)
        return tr_fail(err, "the journal belongs to another run; move it away, or use --rebuild");
    uint64_t accepted = live->counts.ticks[TR_TICK_ACCEPTED];
    if (!tr_output_begin(live, err) || !replay(live, first, NULL, err)) return false;
    tr_live_say(live, false, "Resumed the run from its checkpoint and %" PRIu64 " later ticks.",
                live->counts.ticks[TR_TICK_ACCEPTED] - accepted);

    uint64_t steps = tr_journal_steps(live->journal);
    uint64_t lost = live->output.committed_steps > steps ? live->output.committed_steps - steps : 0;
    if (steps < first) tr_journal_skip_to(live->journal, first, live->gate.times.latest_ns);
    return tr_notes_add(&live->notes, "journal_steps_missing", lost, err,
                        "the journal lacks its last %" PRIu64 " steps, as after a power cut; the "
                        "run goes on from the last state that it can reach",
                        lost);
}

bool tr_live_start(tr_live *live, tr_error *err)
{
    start_mode mode;
    live->symbols = tr_symbols_new(err);
    if (!live->symbols || !choose_start(live, &mode, err) || !open_sockets(live, err) ||
        (mode != START_REPLACE && !open_journal(live, mode, err)))
        return false;
    size_t notes_said = live->notes.count;
    if (!(mode == START_RESUME ? resume(live, err) : start_afresh(live, mode, err))) return false;
    tr_live_say_notes(live, notes_said);
    return tr_output_settle(live, err);
}

/* The layout is in a stored checkpoint before the journal has a step that needs it. */
bool tr_live_meet_feed(tr_live *live, tr_error *err)
{
    const tr_layout *layout = tr_receiver_layout(live->receiver);
    bool guessed_wrong =
        !live->settled &&
        (layout->ticks != live->layout.ticks || layout->dates_only != live->layout.dates_only ||
         memcmp(layout->names, live->layout.names, sizeof layout->names) != 0);
    live->settled = true;
    if (guessed_wrong) {
        tr_live_free_pipeline(live);
        live->layout = *layout;
        if (!make_pipeline(live, err) ||
            (live->output.run && !open_run(live, &live->settings, err)) ||
            !start_draft(live, TR_RUN_REPLACE, err))
            return false;
    }
    return use_feed_layout(live, layout, err) && tr_output_settle(live, err);
}
