#include "tools/jobs/live/watermark.h"

#include "feeds/journal/segment.h"

#define MINUTE_NS (60 * TR_SECOND_NS)

/* A shorter pause is jitter, not a quiet feed. */
#define QUIET_NS (TR_SECOND_NS / 10)
/* A live feed may trail our clock this far, as delayed quotes do, or lead it by a day, as brokers'
 * local times do. */
#define MAX_LIVE_LAG_NS (30 * MINUTE_NS)
#define LIVE_JUMP_NS (10 * MINUTE_NS)
#define REPLAY_JUMP_NS (7 * TR_DAY_NS)

/* Beyond these, a bar's bounds might not fit in 64 bits. */
#define EARLIEST_NS (INT64_MIN / 2)
#define LATEST_NS (INT64_MAX / 4 * 3)

/* How many doubted ticks in a row show that time has really jumped. */
enum { WITNESSES = 2, WITNESSES_AGAINST_THE_CLOCK = 100 };

const tr_layout tr_edge_layout = {.field_count = 2, .names = {"close", "volume"}};

void tr_gate_init(tr_gate *gate, const tr_timing_settings *rules, const tr_bars *bars)
{
    *gate = (tr_gate){.rules = *rules,
                      .bars = bars,
                      .times = {INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN},
                      .warm_edge.field_count = tr_edge_layout.field_count};
}

void tr_gate_set_layout(tr_gate *gate, const tr_layout *layout)
{
    gate->bars_arrive = !layout->ticks;
    gate->close_field = tr_layout_find(layout, "close");
    gate->volume_field = tr_layout_find(layout, "volume");
    gate->retried.field_count = layout->field_count;
    for (size_t verdict = 0; verdict < TR_VERDICTS; verdict++)
        gate->ticks[verdict].field_count = layout->field_count;
}

void tr_gate_free(tr_gate *gate)
{
    tr_batch_free(&gate->warm_edge);
    tr_batch_free(&gate->retried);
    for (size_t verdict = 0; verdict < TR_VERDICTS; verdict++)
        tr_batch_free(&gate->ticks[verdict]);
}

typedef struct {
    int64_t start_ns;
    int64_t end_ns;
} span;

static span bar_at(const tr_gate *gate, int64_t time_ns)
{
    span bar = {INT64_MIN, INT64_MIN};
    if (time_ns != INT64_MIN) tr_bars_bounds(gate->bars, time_ns, &bar.start_ns, &bar.end_ns);
    return bar;
}

/* What closes as one. Bars that arrive must be put in order even inside a longer bar. */
static span unit_at(const tr_gate *gate, int64_t time_ns)
{
    return gate->bars_arrive ? (span){time_ns, tr_time_add(time_ns, 1)} : bar_at(gate, time_ns);
}

static int64_t later_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static void close_up_to(tr_gate *gate, int64_t time_ns)
{
    gate->times.closed_ns = later_of(gate->times.closed_ns, time_ns);
    gate->next_close_ns =
        tr_time_add(unit_at(gate, gate->times.closed_ns).end_ns, gate->rules.late_ns);
}

bool tr_gate_warm(tr_gate *gate, int64_t latest_ns, int64_t end_ns, const tr_batch *edge,
                  tr_error *err)
{
    gate->times.latest_ns = latest_ns;
    gate->times.warm_end_ns = end_ns;
    close_up_to(gate, bar_at(gate, latest_ns).start_ns);
    return tr_batch_append(&gate->warm_edge, edge, err);
}

void tr_gate_wait_until(tr_gate *gate, int64_t wall_ns)
{
    gate->quiet_since_ns = wall_ns;
}

static bool is_current(int64_t time_ns, int64_t wall_ns)
{
    return time_ns >= tr_time_add(wall_ns, -MAX_LIVE_LAG_NS) &&
           time_ns <= tr_time_add(wall_ns, TR_DAY_NS);
}

bool tr_gate_is_live(const tr_gate *gate)
{
    if (gate->times.latest_wall_ns == INT64_MIN || gate->rules.clock == TR_CLOCK_OFF) return false;
    return gate->rules.clock == TR_CLOCK_ON ||
           is_current(gate->times.latest_ns, gate->times.latest_wall_ns);
}

static bool ignores_clock(const tr_gate *gate)
{
    return gate->rules.clock == TR_CLOCK_OFF ||
           (gate->rules.clock == TR_CLOCK_AUTO && gate->recorded);
}

/* The feed's time, carried forward by our clock. That cancels a steady lag or lead. */
static int64_t feed_time(const tr_gate *gate)
{
    if (!tr_gate_is_live(gate)) return gate->times.latest_ns;
    int64_t waited_ns = tr_time_add(gate->wall_ns, -gate->times.latest_wall_ns);
    return tr_time_add(gate->times.latest_ns, later_of(waited_ns, 0));
}

/* Believes the ticks that are at most a jump later than `time_ns`. */
static void believe(tr_gate *gate, int64_t time_ns)
{
    span bar = bar_at(gate, time_ns);
    int64_t two_bars_ns = 2 * (bar.end_ns - bar.start_ns);
    int64_t usual_ns = tr_gate_is_live(gate) ? LIVE_JUMP_NS : REPLAY_JUMP_NS;
    gate->jump_ns =
        gate->rules.max_jump_ns ? gate->rules.max_jump_ns : later_of(usual_ns, two_bars_ns);
    gate->horizon_ns = tr_time_add(time_ns, gate->jump_ns);
}

static inline void see_accepted(tr_gate *gate, int64_t time_ns)
{
    if (time_ns < gate->times.latest_ns) return;
    gate->times.latest_ns = time_ns;
    gate->times.latest_wall_ns = ignores_clock(gate) ? INT64_MIN : gate->wall_ns;
    if (time_ns >= gate->next_close_ns)
        close_up_to(gate, unit_at(gate, tr_time_add(time_ns, -gate->rules.late_ns)).start_ns);
}

/* The horizon follows the ticks. It is moved only when one reaches it. */
static inline bool is_within_horizon(tr_gate *gate, int64_t time_ns)
{
    if (time_ns <= gate->horizon_ns) return true;
    if (gate->times.latest_ns == INT64_MIN) return false;
    gate->horizon_ns =
        later_of(gate->horizon_ns, tr_time_add(gate->times.latest_ns, gate->jump_ns));
    return time_ns <= gate->horizon_ns;
}

/* Whether the warm-up has this tick. Each of its last ticks matches once, as ticks can repeat. */
static bool take_overlap(tr_gate *gate, const tr_batch *tick)
{
    if (tick->time_ns[0] != gate->times.warm_end_ns)
        return tick->time_ns[0] < gate->times.warm_end_ns;
    tr_batch *edge = &gate->warm_edge;
    tr_value close = *tr_batch_field(tick, (size_t)gate->close_field);
    tr_value volume =
        gate->volume_field < 0 ? TR_UNDEFINED : *tr_batch_field(tick, (size_t)gate->volume_field);
    for (size_t row = 0; row < edge->count; row++) {
        const tr_value known[] = {tr_batch_field(edge, 0)[row], tr_batch_field(edge, 1)[row]};
        if (edge->symbol[row] != tick->symbol[0] || known[0] != close ||
            (known[1] != volume && known[1] != TR_UNDEFINED && volume != TR_UNDEFINED))
            continue;
        tr_batch_move(edge, row, edge, --edge->count, 1);
        return true;
    }
    return false;
}

static bool reject_doubted(tr_gate *gate, tr_error *err)
{
    if (!tr_batch_append(&gate->ticks[TR_TICK_AHEAD], &gate->ticks[TR_TICK_DOUBTED], err))
        return false;
    gate->ticks[TR_TICK_DOUBTED].count = 0;
    return true;
}

static bool judge_tick(tr_gate *gate, const tr_batch *ticks, size_t row, tr_error *err)
{
    tr_batch tick = tr_batch_slice(ticks, row, row + 1);
    int64_t time_ns = ticks->time_ns[row];
    tr_verdict verdict = time_ns < EARLIEST_NS               ? TR_TICK_LATE
                         : time_ns > LATEST_NS               ? TR_TICK_AHEAD
                         : take_overlap(gate, &tick)         ? TR_TICK_OVERLAP
                         : time_ns < gate->times.closed_ns   ? TR_TICK_LATE
                         : !is_within_horizon(gate, time_ns) ? TR_TICK_DOUBTED
                                                             : TR_TICK_ACCEPTED;
    if (verdict == TR_TICK_ACCEPTED) {
        /* The feed goes on at its old time, so the jump was false. */
        if (!reject_doubted(gate, err)) return false;
        see_accepted(gate, time_ns);
    }
    return tr_batch_append(&gate->ticks[verdict], &tick, err);
}

static int64_t earliest_doubted(const tr_gate *gate)
{
    const tr_batch *doubted = &gate->ticks[TR_TICK_DOUBTED];
    int64_t earliest_ns = INT64_MAX;
    for (size_t row = 0; row < doubted->count; row++)
        if (doubted->time_ns[row] < earliest_ns) earliest_ns = doubted->time_ns[row];
    return earliest_ns;
}

/* Time has jumped to the earliest doubted tick. Others may still be too far ahead of that. */
static bool retry_doubted(tr_gate *gate, tr_error *err)
{
    believe(gate, earliest_doubted(gate));
    tr_batch retried = gate->ticks[TR_TICK_DOUBTED];
    gate->ticks[TR_TICK_DOUBTED] = gate->retried;
    gate->ticks[TR_TICK_DOUBTED].count = 0;
    gate->retried = retried;
    for (size_t row = 0; row < retried.count; row++)
        if (!judge_tick(gate, &retried, row, err)) return false;
    return true;
}

/* Whether the doubted ticks would take the feed from the past into the future. */
static bool doubted_leave_today(const tr_gate *gate)
{
    int64_t tomorrow_ns = tr_time_add(gate->wall_ns, TR_DAY_NS);
    return gate->times.latest_ns <= tomorrow_ns && earliest_doubted(gate) > tomorrow_ns;
}

static bool doubted_are_confirmed(const tr_gate *gate)
{
    size_t count = gate->ticks[TR_TICK_DOUBTED].count;
    if (count == 0) return false;
    if (gate->times.latest_ns == INT64_MIN)
        return count >= WITNESSES || is_current(earliest_doubted(gate), gate->wall_ns);
    bool against_the_clock = tr_gate_is_live(gate) || doubted_leave_today(gate);
    return count >= (against_the_clock ? WITNESSES_AGAINST_THE_CLOCK : WITNESSES);
}

/* Takes the ticks from `row` on that are neither late nor doubted and close nothing. Returns where
 * they end. */
static size_t accept_uneventful(tr_gate *gate, const tr_batch *ticks, size_t row, int64_t from_ns)
{
    int64_t until_ns =
        gate->next_close_ns < gate->horizon_ns ? gate->next_close_ns : gate->horizon_ns;
    if (until_ns > LATEST_NS) until_ns = LATEST_NS;
    int64_t latest_ns = INT64_MIN;
    for (; row < ticks->count && ticks->time_ns[row] >= from_ns && ticks->time_ns[row] < until_ns;
         row++)
        latest_ns = later_of(latest_ns, ticks->time_ns[row]);
    if (latest_ns != INT64_MIN) see_accepted(gate, latest_ns);
    return row;
}

/* Returns how many of the first ticks are plainly good, which is nearly always all. */
static size_t accept_plain(tr_gate *gate, const tr_batch *ticks)
{
    if (gate->ticks[TR_TICK_DOUBTED].count) return 0;
    int64_t first_ns = later_of(EARLIEST_NS, tr_time_add(gate->times.warm_end_ns, 1));
    for (size_t row = 0;; row++) {
        int64_t from_ns = later_of(first_ns, gate->times.closed_ns);
        row = accept_uneventful(gate, ticks, row, from_ns);
        if (row == ticks->count) return row;
        int64_t time_ns = ticks->time_ns[row];
        if (time_ns < from_ns || time_ns > LATEST_NS || !is_within_horizon(gate, time_ns))
            return row;
        see_accepted(gate, time_ns);
    }
}

static bool judge_rest(tr_gate *gate, const tr_batch *ticks, size_t plain, tr_error *err)
{
    tr_batch accepted = *ticks;
    accepted.count = plain;
    if (!tr_batch_append(&gate->ticks[TR_TICK_ACCEPTED], &accepted, err)) return false;
    for (size_t row = plain; row < ticks->count; row++)
        if (!judge_tick(gate, ticks, row, err) ||
            (doubted_are_confirmed(gate) && !retry_doubted(gate, err)))
            return false;
    return true;
}

/* What closes all that has arrived. Raw ticks leave their time open, as more may share it. */
static int64_t end_of_ticks(const tr_gate *gate)
{
    if (tr_bars_layout(gate->bars)->ticks) return gate->times.latest_ns;
    return bar_at(gate, gate->times.latest_ns).end_ns;
}

static bool end_stream(tr_gate *gate, tr_error *err)
{
    while (gate->ticks[TR_TICK_DOUBTED].count && !doubted_leave_today(gate))
        if (!retry_doubted(gate, err)) return false;
    close_up_to(gate, end_of_ticks(gate));
    return reject_doubted(gate, err);
}

static bool pass_time(tr_gate *gate, tr_error *err)
{
    int64_t quiet_ns = gate->wall_ns - gate->quiet_since_ns;
    if (quiet_ns < QUIET_NS) return true;
    /* A lone first tick has nothing to be ahead of. */
    if (gate->times.latest_ns == INT64_MIN)
        return !gate->ticks[TR_TICK_DOUBTED].count || doubted_leave_today(gate) ||
               retry_doubted(gate, err);

    if (tr_bars_layout(gate->bars)->ticks) {
        if (quiet_ns >= gate->rules.late_ns && !ignores_clock(gate))
            close_up_to(gate, end_of_ticks(gate));
    } else if (tr_gate_is_live(gate)) {
        int64_t due_ns = bar_at(gate, tr_time_add(feed_time(gate), -gate->rules.late_ns)).start_ns;
        int64_t end_ns = end_of_ticks(gate);
        close_up_to(gate, due_ns < end_ns ? due_ns : end_ns);
    }
    return true;
}

bool tr_gate_judge(tr_gate *gate, const tr_arrival *arrival, tr_live_step *step, tr_error *err)
{
    const tr_batch *ticks = &arrival->ticks;
    gate->wall_ns = arrival->wall_ns;
    gate->recorded = arrival->recorded;
    for (size_t verdict = 0; verdict < TR_TICK_DOUBTED; verdict++)
        gate->ticks[verdict].count = 0;
    close_up_to(gate, gate->times.closed_ns);
    believe(gate, feed_time(gate));

    size_t plain = accept_plain(gate, ticks);
    bool all_plain = plain > 0 && plain == ticks->count;
    if (!all_plain && !judge_rest(gate, ticks, plain, err)) return false;
    if (ticks->count > gate->ticks[TR_TICK_LATE].count)
        gate->quiet_since_ns = gate->wall_ns;
    else if (!pass_time(gate, err))
        return false;
    if (arrival->hurried) close_up_to(gate, unit_at(gate, gate->times.latest_ns).start_ns);
    if (arrival->ended && !end_stream(gate, err)) return false;

    step->wall_ns = gate->wall_ns;
    step->recorded = gate->recorded;
    step->closed_ns = gate->times.closed_ns;
    memcpy(step->ticks, gate->ticks, sizeof step->ticks);
    if (all_plain) step->ticks[TR_TICK_ACCEPTED] = *ticks;
    return true;
}

static bool drop_new_overlap(tr_gate *gate, tr_live_step *step, tr_error *err)
{
    const tr_batch *ticks = &step->ticks[TR_TICK_ACCEPTED];
    size_t row = 0;
    while (row < ticks->count && ticks->time_ns[row] > gate->times.warm_end_ns)
        row++;
    if (row == ticks->count) return true;

    tr_batch *accepted = &gate->ticks[TR_TICK_ACCEPTED];
    tr_batch *overlap = &gate->ticks[TR_TICK_OVERLAP];
    accepted->count = overlap->count = 0;
    if (!tr_batch_append(overlap, &step->ticks[TR_TICK_OVERLAP], err)) return false;
    for (row = 0; row < ticks->count; row++) {
        tr_batch tick = tr_batch_slice(ticks, row, row + 1);
        if (!tr_batch_append(take_overlap(gate, &tick) ? overlap : accepted, &tick, err))
            return false;
    }
    step->ticks[TR_TICK_ACCEPTED] = *accepted;
    step->ticks[TR_TICK_OVERLAP] = *overlap;
    return true;
}

bool tr_gate_follow(tr_gate *gate, tr_live_step *step, tr_error *err)
{
    const tr_batch *overlap = &step->ticks[TR_TICK_OVERLAP];
    for (size_t row = 0; row < overlap->count; row++) {
        tr_batch tick = tr_batch_slice(overlap, row, row + 1);
        take_overlap(gate, &tick);
    }
    if (!drop_new_overlap(gate, step, err)) return false;

    const tr_batch *accepted = &step->ticks[TR_TICK_ACCEPTED];
    gate->wall_ns = step->wall_ns;
    gate->recorded = step->recorded;
    gate->times.closed_ns = later_of(gate->times.closed_ns, step->closed_ns);
    gate->next_close_ns = INT64_MAX;
    for (size_t row = 0; row < accepted->count; row++)
        see_accepted(gate, accepted->time_ns[row]);
    gate->ticks[TR_TICK_DOUBTED].count = 0;
    return tr_batch_append(&gate->ticks[TR_TICK_DOUBTED], &step->ticks[TR_TICK_DOUBTED], err);
}

void tr_gate_save(const tr_gate *gate, const tr_symbols *symbols, tr_bytes *out)
{
    tr_bytes_add(out, &gate->times, sizeof gate->times);
    tr_segment_save_rows(out, &gate->warm_edge, symbols);
    tr_segment_save_rows(out, &gate->ticks[TR_TICK_DOUBTED], symbols);
}

bool tr_gate_restore(tr_gate *gate, tr_symbols *symbols, tr_cursor *in, tr_error *err)
{
    tr_cursor_read(in, &gate->times, sizeof gate->times);
    return tr_segment_restore_rows(in, &gate->warm_edge, symbols, err) &&
           tr_segment_restore_rows(in, &gate->ticks[TR_TICK_DOUBTED], symbols, err);
}
