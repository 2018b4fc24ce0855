#include "engine/base/memory.h"
#include "tools/jobs/live/state.h"

#include <poll.h>
#include <stdlib.h>

/* The longest wait for a message, and so the resolution of closing by the clock. */
enum { TURN_MS = 10 };

/* A stop takes in what is on its way, until the feed pauses or for this long. */
#define DRAIN_NS TR_SECOND_NS
#define DRAIN_PAUSE_NS (TR_SECOND_NS / 50)
/* Time for peers to connect and catch up, before the clock may close a bar. */
#define RECONNECT_NS (2 * TR_SECOND_NS)

bool tr_live_on_results(void *context, const tr_results *results, tr_error *err)
{
    tr_live *live = context;
    live->counts.rows += results->count;
    if (live->phase != TR_LIVE_RUNNING) {
        if (!tr_publisher_advance(live->publisher, results, err)) return false;
    } else if (!tr_publisher_publish(live->publisher, results, err)) {
        return false;
    }
    if (live->arrival_ns) {
        tr_live_meter *meter = &live->meter;
        meter->latencies_ns[meter->latency_count++ % TR_LATENCY_SAMPLES] =
            tr_steady_ns() - live->arrival_ns;
    }
    return tr_output_add(live, results, err);
}

bool tr_live_apply(tr_live *live, const tr_live_step *step, tr_error *err)
{
    for (size_t verdict = 0; verdict < TR_TICK_DOUBTED; verdict++) {
        live->counts.ticks[verdict] += step->ticks[verdict].count;
        live->output.ticks_since_checkpoint += step->ticks[verdict].count;
    }
    live->output.uncommitted = true;
    const tr_batch *accepted = &step->ticks[TR_TICK_ACCEPTED];
    bool ok = live->phase == TR_LIVE_RUNNING
                  ? tr_flow_deliver(&live->flow, accepted, &live->feed_layout, step->closed_ns, err)
                  : tr_flow_add(&live->flow, accepted, &live->feed_layout, step->closed_ns, err);
    return ok && tr_output_add_rejected(live, step, err);
}

static bool stop_is_asked(const tr_live *live)
{
    struct pollfd stop = {.fd = live->options.stop, .events = POLLIN};
    return poll(&stop, 1, 0) > 0;
}

bool tr_live_breathe(tr_live *live, tr_error *err)
{
    int64_t before_ns = live->meter.status_ns;
    if (!tr_live_beat(live, err)) return false;
    live->interrupted = live->meter.status_ns != before_ns && stop_is_asked(live);
    return !live->interrupted || tr_fail(err, "stopped");
}

typedef struct {
    bool recorded;
    bool ended;
    int64_t heard_ns;
    int64_t stop_ns; /* when a stop was asked for, or 0 */
} loop;

static bool changes_anything(const tr_live *live, const tr_live_step *step,
                             const tr_received *received)
{
    for (size_t verdict = 0; verdict < TR_TICK_DOUBTED; verdict++)
        if (step->ticks[verdict].count) return true;
    return received->rows.count || received->moved || step->closed_ns != live->flow.closed_ns;
}

/* The journal comes first: a value that has been published can always be computed again. */
static bool take_step(tr_live *live, loop *state, const tr_received *received, bool hurried,
                      tr_error *err)
{
    tr_arrival arrival = {.ticks = received->rows,
                          .wall_ns = tr_wall_ns(),
                          .recorded = state->recorded,
                          .ended = received->ended,
                          .hurried = hurried};
    tr_live_step step = {0};
    if (!tr_gate_judge(&live->gate, &arrival, &step, err)) return false;
    if (!changes_anything(live, &step, received)) return true;
    if (received->moved) {
        tr_bytes_clear(&live->streams);
        tr_receiver_save(live->receiver, &live->streams);
        if (!tr_bytes_ok(&live->streams, err)) return false;
        step.streams = live->streams.data;
        step.stream_bytes = live->streams.length;
    }
    if (live->journal && !tr_journal_append(live->journal, &live->feed_layout, &step, err))
        return false;
    live->arrival_ns = received->rows.count ? received->arrival_ns : 0;
    return tr_live_apply(live, &step, err);
}

static bool turn(tr_live *live, loop *state, tr_error *err)
{
    int wake[] = {tr_publisher_descriptor(live->publisher), live->options.stop};
    tr_received received;
    if (!tr_receiver_receive(live->receiver, wake, state->stop_ns ? 1 : 2, TURN_MS, &received, err))
        return false;
    if (received.rows.count) {
        state->heard_ns = received.arrival_ns;
        state->recorded = received.recorded;
    }
    state->ended = received.ended;

    if (received.layout_fixed && live->feed_layout.field_count == 0 &&
        !tr_live_meet_feed(live, err))
        return false;
    uint64_t rows_before = live->counts.rows;
    bool crowded = tr_flow_is_crowded(&live->flow);
    live->meter.crowded |= crowded;
    if (live->feed_layout.field_count && !take_step(live, state, &received, crowded, err))
        return false;
    tr_receiver_acknowledge(live->receiver);

    if (received.woken && !tr_publisher_serve(live->publisher, err)) return false;
    if (received.woken && !state->stop_ns && stop_is_asked(live))
        state->heard_ns = state->stop_ns = tr_steady_ns();
    return tr_output_tend(live, live->counts.rows != rows_before, err) && tr_live_beat(live, err);
}

static bool is_drained(const loop *state)
{
    if (!state->stop_ns) return false;
    int64_t now_ns = tr_steady_ns();
    return now_ns - state->heard_ns > DRAIN_PAUSE_NS || now_ns - state->stop_ns > DRAIN_NS;
}

/* An open bar is kept for the restart. With no database there is none, so the bar is printed as
 * it stands, though not published. Raw ticks have only been waiting for late ones. */
static bool finish(tr_live *live, loop *state, tr_error *err)
{
    bool raw = tr_bars_layout(tr_pipeline_bars(live->pipeline))->ticks;
    if (raw && live->feed_layout.field_count && live->settings.timing.clock != TR_CLOCK_OFF &&
        !take_step(live, state, &(tr_received){0}, true, err))
        return false;
    live->phase = TR_LIVE_STOPPING;
    live->arrival_ns = 0;
    if (!live->journal &&
        !tr_flow_deliver(&live->flow, &(tr_batch){0}, &live->feed_layout, INT64_MAX, err))
        return false;
    return tr_output_settle(live, err) && tr_live_beat(live, err) && tr_live_summarize(live, err);
}

static bool follow_feed(tr_live *live, tr_error *err)
{
    bool until_end = live->settings.timing.until_end;
    loop state = {0};
    live->phase = TR_LIVE_RUNNING;
    live->meter.started_ns = tr_steady_ns();
    live->meter.at_start = live->meter.at_status = live->counts;
    tr_gate_wait_until(&live->gate, tr_wall_ns() + RECONNECT_NS);
    tr_live_say(live, false, "Waiting for ticks, on %s.", tr_device_name(live->device));
    bool ok = true;
    while (ok && !is_drained(&state) && !(until_end && state.ended))
        ok = turn(live, &state, err);
    return ok && finish(live, &state, err);
}

static void free_live(tr_live *live)
{
    tr_publisher_free(live->publisher);
    tr_receiver_free(live->receiver);
    tr_live_free_pipeline(live);
    tr_run_close(live->output.run);
    tr_journal_close(live->journal);
    tr_device_close(live->device);
    tr_groups_free(live->groups);
    tr_symbols_free(live->symbols);
    tr_bytes_free(&live->streams);
    tr_notes_free(&live->notes);
    tr_settings_free(&live->settings);
    free(live);
}

bool tr_live_run(const tr_live_options *options, tr_error *err)
{
    tr_live *live = calloc(1, sizeof *live);
    if (!live) return tr_fail_memory(err);
    live->options = *options;
    bool ok = tr_live_start(live, err) && follow_feed(live, err);
    if (live->interrupted) tr_live_say(live, false, "Stopped before the feed was read.");
    ok = ok || live->interrupted;
    free_live(live);
    return ok;
}
