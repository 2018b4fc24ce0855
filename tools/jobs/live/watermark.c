#include "tools/jobs/live/watermark.h"

#include "feeds/journal/segment.h"

/* A shorter pause is jitter, not a quiet feed. */
#define QUIET_NS (TR_SECOND_NS / 10)
/* A live feed may trail our clock this far, as delayed quotes do, or lead it by a day, as brokers'
 * local times do. */
#define MAX_LIVE_LAG_NS (30 * TR_MINUTE_NS)
#define LIVE_JUMP_NS (10 * TR_MINUTE_NS)
#define REPLAY_JUMP_NS (7 * TR_DAY_NS)

/* Beyond these, a bar's bounds might not fit in 64 bits. */
#define EARLIEST_NS (INT64_MIN / 2)
#define LATEST_NS (INT64_MAX / 4 * 3)

/* How many doubted ticks in a row show that time has really jumped. */
enum { WITNESSES = 2, WITNESSES_AGAINST_THE_CLOCK = 100 };

const tr_layout tr_edge_layout = {.field_count = 2, .names = {"close", "volume"}};

tr_watermark tr_watermark_of(const tr_timing_settings *rules, const tr_bars *bars)
{
    return (tr_watermark){.rules = *rules,
                          .bars = bars,
                          .times = {INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN},
                          .warm_edge.field_count = tr_edge_layout.field_count};
}

void tr_watermark_set_layout(tr_watermark *mark, const tr_layout *layout)
{
    mark->bars_arrive = !layout->ticks;
    mark->close_field = tr_layout_find(layout, "close");
    mark->volume_field = tr_layout_find(layout, "volume");
    mark->ticks[TR_TICK_DOUBTED].field_count = layout->field_count;
}

void tr_watermark_free(tr_watermark *mark)
{
    tr_batch_free(&mark->warm_edge);
    tr_batch_free(&mark->retried);
    for (size_t verdict = 0; verdict < TR_VERDICTS; verdict++)
        tr_batch_free(&mark->ticks[verdict]);
}

static tr_period bar_at(const tr_watermark *mark, int64_t time_ns)
{
    return time_ns == INT64_MIN ? (tr_period){time_ns, time_ns}
                                : tr_bars_bounds(mark->bars, time_ns);
}

/* What closes as one. Bars that arrive must be put in order even inside a longer bar. */
static tr_period unit_at(const tr_watermark *mark, int64_t time_ns)
{
    return mark->bars_arrive ? (tr_period){time_ns, tr_time_add(time_ns, 1)}
                             : bar_at(mark, time_ns);
}

static int64_t later_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static void close_up_to(tr_watermark *mark, int64_t time_ns)
{
    mark->times.closed_ns = later_of(mark->times.closed_ns, time_ns);
    mark->next_close_ns =
        tr_time_add(unit_at(mark, mark->times.closed_ns).end_ns, mark->rules.late_ns);
}

bool tr_watermark_warm(tr_watermark *mark, const tr_warm_end *end, tr_error *err)
{
    mark->times.latest_ns = end->latest_ns;
    mark->times.warm_end_ns = end->end_ns;
    close_up_to(mark, bar_at(mark, end->latest_ns).start_ns);
    mark->warm_edge.count = 0;
    return tr_batch_append(&mark->warm_edge, &end->edge, err);
}

static bool is_current(int64_t time_ns, int64_t wall_ns)
{
    return time_ns >= tr_time_add(wall_ns, -MAX_LIVE_LAG_NS) &&
           time_ns <= tr_time_add(wall_ns, TR_DAY_NS);
}

bool tr_watermark_is_live(const tr_watermark *mark)
{
    if (mark->times.latest_wall_ns == INT64_MIN || mark->rules.clock == TR_CLOCK_OFF) return false;
    return mark->rules.clock == TR_CLOCK_ON ||
           is_current(mark->times.latest_ns, mark->times.latest_wall_ns);
}

static bool ignores_clock(const tr_watermark *mark)
{
    return mark->rules.clock == TR_CLOCK_OFF ||
           (mark->rules.clock == TR_CLOCK_AUTO && mark->recorded);
}

/* The feed's time, carried forward by our clock. That cancels a steady lag or lead. */
static int64_t feed_time(const tr_watermark *mark)
{
    if (!tr_watermark_is_live(mark)) return mark->times.latest_ns;
    int64_t waited_ns = tr_time_add(mark->wall_ns, -mark->times.latest_wall_ns);
    return tr_time_add(mark->times.latest_ns, later_of(waited_ns, 0));
}

/* Believes the ticks that are at most a jump later than `time_ns`. */
static void believe(tr_watermark *mark, int64_t time_ns)
{
    tr_period bar = bar_at(mark, time_ns);
    int64_t two_bars_ns = 2 * (bar.end_ns - bar.start_ns);
    int64_t usual_ns = tr_watermark_is_live(mark) ? LIVE_JUMP_NS : REPLAY_JUMP_NS;
    mark->jump_ns =
        mark->rules.max_jump_ns ? mark->rules.max_jump_ns : later_of(usual_ns, two_bars_ns);
    mark->horizon_ns = tr_time_add(time_ns, mark->jump_ns);
}

static inline void see_accepted(tr_watermark *mark, int64_t time_ns)
{
    if (time_ns < mark->times.latest_ns) return;
    mark->times.latest_ns = time_ns;
    mark->times.latest_wall_ns = ignores_clock(mark) ? INT64_MIN : mark->wall_ns;
    if (time_ns >= mark->next_close_ns)
        close_up_to(mark, unit_at(mark, tr_time_add(time_ns, -mark->rules.late_ns)).start_ns);
}

/* The horizon follows the ticks. It is moved only when one reaches it. */
static inline bool is_within_horizon(tr_watermark *mark, int64_t time_ns)
{
    if (time_ns <= mark->horizon_ns) return true;
    if (mark->times.latest_ns == INT64_MIN) return false;
    mark->horizon_ns =
        later_of(mark->horizon_ns, tr_time_add(mark->times.latest_ns, mark->jump_ns));
    return time_ns <= mark->horizon_ns;
}

/* Whether the warm-up has this tick. Each of its last ticks matches once, as ticks can repeat. */
static bool take_overlap(tr_watermark *mark, const tr_batch *tick)
{
    if (tick->time_ns[0] != mark->times.warm_end_ns)
        return tick->time_ns[0] < mark->times.warm_end_ns;
    tr_batch *edge = &mark->warm_edge;
    tr_value close = *tr_batch_field(tick, (size_t)mark->close_field);
    tr_value volume =
        mark->volume_field < 0 ? TR_UNDEFINED : *tr_batch_field(tick, (size_t)mark->volume_field);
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

static bool reject_doubted(tr_watermark *mark, tr_error *err)
{
    if (!tr_batch_append(&mark->ticks[TR_TICK_AHEAD], &mark->ticks[TR_TICK_DOUBTED], err))
        return false;
    mark->ticks[TR_TICK_DOUBTED].count = 0;
    return true;
}

static bool judge_tick(tr_watermark *mark, const tr_batch *ticks, size_t row, tr_error *err)
{
    tr_batch tick = tr_batch_slice(ticks, row, row + 1);
    int64_t time_ns = ticks->time_ns[row];
    tr_verdict verdict = time_ns < EARLIEST_NS               ? TR_TICK_LATE
                         : time_ns > LATEST_NS               ? TR_TICK_AHEAD
                         : take_overlap(mark, &tick)         ? TR_TICK_OVERLAP
                         : time_ns < mark->times.closed_ns   ? TR_TICK_LATE
                         : !is_within_horizon(mark, time_ns) ? TR_TICK_DOUBTED
                                                             : TR_TICK_ACCEPTED;
    if (verdict == TR_TICK_ACCEPTED) {
        /* The feed goes on at its old time, so the jump was false. */
        if (!reject_doubted(mark, err)) return false;
        see_accepted(mark, time_ns);
    }
    return tr_batch_append(&mark->ticks[verdict], &tick, err);
}

static int64_t earliest_doubted(const tr_watermark *mark)
{
    const tr_batch *doubted = &mark->ticks[TR_TICK_DOUBTED];
    int64_t earliest_ns = INT64_MAX;
    for (size_t row = 0; row < doubted->count; row++)
        if (doubted->time_ns[row] < earliest_ns) earliest_ns = doubted->time_ns[row];
    return earliest_ns;
}

/* Time has jumped to the earliest doubted tick. Others may still be too far ahead of that. */
static bool retry_doubted(tr_watermark *mark, tr_error *err)
{
    believe(mark, earliest_doubted(mark));
    tr_batch retried = mark->ticks[TR_TICK_DOUBTED];
    mark->ticks[TR_TICK_DOUBTED] = mark->retried;
    mark->ticks[TR_TICK_DOUBTED].count = 0;
    mark->retried = retried;
    for (size_t row = 0; row < retried.count; row++)
        if (!judge_tick(mark, &retried, row, err)) return false;
    return true;
}

/* Whether the doubted ticks would take the feed from the past into the future. */
static bool doubted_leave_today(const tr_watermark *mark)
{
    int64_t tomorrow_ns = tr_time_add(mark->wall_ns, TR_DAY_NS);
    return mark->times.latest_ns <= tomorrow_ns && earliest_doubted(mark) > tomorrow_ns;
}

static bool doubted_are_confirmed(const tr_watermark *mark)
{
    size_t count = mark->ticks[TR_TICK_DOUBTED].count;
    if (count == 0) return false;
    if (mark->times.latest_ns == INT64_MIN)
        return count >= WITNESSES || is_current(earliest_doubted(mark), mark->wall_ns);
    bool against_the_clock = tr_watermark_is_live(mark) || doubted_leave_today(mark);
    return count >= (against_the_clock ? WITNESSES_AGAINST_THE_CLOCK : WITNESSES);
}

/* Takes the ticks from `row` on that are neither late nor doubted and close nothing. Returns where
 * they end. */
static size_t accept_uneventful(tr_watermark *mark, const tr_batch *ticks, size_t row,
                                int64_t from_ns)
{
    int64_t until_ns =
        mark->next_close_ns < mark->horizon_ns ? mark->next_close_ns : mark->horizon_ns;
    if (until_ns > LATEST_NS) until_ns = LATEST_NS;
    int64_t latest_ns = INT64_MIN;
    for (; row < ticks->count && ticks->time_ns[row] >= from_ns && ticks->time_ns[row] < until_ns;
         row++)
        latest_ns = later_of(latest_ns, ticks->time_ns[row]);
    if (latest_ns != INT64_MIN) see_accepted(mark, latest_ns);
    return row;
}

/* Returns how many of the first ticks are plainly good, which is nearly always all. */
static size_t accept_plain(tr_watermark *mark, const tr_batch *ticks)
{
    if (mark->ticks[TR_TICK_DOUBTED].count) return 0;
    int64_t first_ns = later_of(EARLIEST_NS, tr_time_add(mark->times.warm_end_ns, 1));
    for (size_t row = 0;; row++) {
        int64_t from_ns = later_of(first_ns, mark->times.closed_ns);
        row = accept_uneventful(mark, ticks, row, from_ns);
        if (row == ticks->count) return row;
        int64_t time_ns = ticks->time_ns[row];
        if (time_ns < from_ns || time_ns > LATEST_NS || !is_within_horizon(mark, time_ns))
            return row;
        see_accepted(mark, time_ns);
    }
}

static bool judge_rest(tr_watermark *mark, const tr_batch *ticks, size_t plain, tr_error *err)
{
    tr_batch accepted = *ticks;
    accepted.count = plain;
    if (!tr_batch_append(&mark->ticks[TR_TICK_ACCEPTED], &accepted, err)) return false;
    for (size_t row = plain; row < ticks->count; row++)
        if (!judge_tick(mark, ticks, row, err) ||
            (doubted_are_confirmed(mark) && !retry_doubted(mark, err)))
            return false;
    return true;
}

/* What closes all that has arrived. Raw ticks leave their time open, as more may share it. */
static int64_t end_of_ticks(const tr_watermark *mark)
{
    if (tr_bars_layout(mark->bars)->ticks) return mark->times.latest_ns;
    return bar_at(mark, mark->times.latest_ns).end_ns;
}

static bool end_stream(tr_watermark *mark, tr_error *err)
{
    while (mark->ticks[TR_TICK_DOUBTED].count && !doubted_leave_today(mark))
        if (!retry_doubted(mark, err)) return false;
    close_up_to(mark, end_of_ticks(mark));
    return reject_doubted(mark, err);
}

static bool pass_time(tr_watermark *mark, tr_error *err)
{
    int64_t quiet_ns = mark->wall_ns - mark->quiet_since_ns;
    if (quiet_ns < QUIET_NS) return true;
    /* A lone first tick has nothing to be ahead of. */
    if (mark->times.latest_ns == INT64_MIN)
        return !mark->ticks[TR_TICK_DOUBTED].count || doubted_leave_today(mark) ||
               retry_doubted(mark, err);

    if (tr_bars_layout(mark->bars)->ticks) {
        if (quiet_ns >= mark->rules.late_ns && !ignores_clock(mark))
            close_up_to(mark, end_of_ticks(mark));
    } else if (tr_watermark_is_live(mark)) {
        int64_t due_ns = bar_at(mark, tr_time_add(feed_time(mark), -mark->rules.late_ns)).start_ns;
        int64_t end_ns = end_of_ticks(mark);
        close_up_to(mark, due_ns < end_ns ? due_ns : end_ns);
    }
    return true;
}

bool tr_watermark_judge(tr_watermark *mark, const tr_arrival *arrival, tr_live_step *step,
                        tr_error *err)
{
    const tr_batch *ticks = &arrival->ticks;
    mark->wall_ns = arrival->wall_ns;
    mark->recorded = arrival->recorded;
    for (size_t verdict = 0; verdict < TR_TICK_DOUBTED; verdict++)
        mark->ticks[verdict].count = 0;
    close_up_to(mark, mark->times.closed_ns);
    believe(mark, feed_time(mark));

    size_t plain = accept_plain(mark, ticks);
    bool all_plain = plain > 0 && plain == ticks->count;
    if (!all_plain && !judge_rest(mark, ticks, plain, err)) return false;
    if (ticks->count > mark->ticks[TR_TICK_LATE].count)
        mark->quiet_since_ns = mark->wall_ns;
    else if (!pass_time(mark, err))
        return false;
    if (arrival->hurried) close_up_to(mark, unit_at(mark, mark->times.latest_ns).start_ns);
    if (arrival->ended && !end_stream(mark, err)) return false;

    step->wall_ns = mark->wall_ns;
    step->recorded = mark->recorded;
    step->closed_ns = mark->times.closed_ns;
    memcpy(step->ticks, mark->ticks, sizeof step->ticks);
    if (all_plain) step->ticks[TR_TICK_ACCEPTED] = *ticks;
    return true;
}

static bool drop_new_overlap(tr_watermark *mark, tr_live_step *step, tr_error *err)
{
    const tr_batch *ticks = &step->ticks[TR_TICK_ACCEPTED];
    size_t row = 0;
    while (row < ticks->count && ticks->time_ns[row] > mark->times.warm_end_ns)
        row++;
    if (row == ticks->count) return true;

    tr_batch *accepted = &mark->ticks[TR_TICK_ACCEPTED];
    tr_batch *overlap = &mark->ticks[TR_TICK_OVERLAP];
    accepted->count = overlap->count = 0;
    if (!tr_batch_append(overlap, &step->ticks[TR_TICK_OVERLAP], err)) return false;
    for (row = 0; row < ticks->count; row++) {
        tr_batch tick = tr_batch_slice(ticks, row, row + 1);
        if (!tr_batch_append(take_overlap(mark, &tick) ? overlap : accepted, &tick, err))
            return false;
    }
    step->ticks[TR_TICK_ACCEPTED] = *accepted;
    step->ticks[TR_TICK_OVERLAP] = *overlap;
    return true;
}

bool tr_watermark_follow(tr_watermark *mark, tr_live_step *step, tr_error *err)
{
    const tr_batch *overlap = &step->ticks[TR_TICK_OVERLAP];
    for (size_t row = 0; row < overlap->count; row++) {
        tr_batch tick = tr_batch_slice(overlap, row, row + 1);
        take_overlap(mark, &tick);
    }
    if (!drop_new_overlap(mark, step, err)) return false;

    const tr_batch *accepted = &step->ticks[TR_TICK_ACCEPTED];
    mark->wall_ns = step->wall_ns;
    mark->recorded = step->recorded;
    mark->times.closed_ns = later_of(mark->times.closed_ns, step->closed_ns);
    mark->next_close_ns = INT64_MAX;
    for (size_t row = 0; row < accepted->count; row++)
        see_accepted(mark, accepted->time_ns[row]);
    mark->ticks[TR_TICK_DOUBTED].count = 0;
    return tr_batch_append(&mark->ticks[TR_TICK_DOUBTED], &step->ticks[TR_TICK_DOUBTED], err);
}

void tr_watermark_save(const tr_watermark *mark, const tr_symbols *symbols, tr_bytes *out)
{
    tr_bytes_add(out, &mark->times, sizeof mark->times);
    tr_segment_save_rows(out, &mark->warm_edge, symbols);
    tr_segment_save_rows(out, &mark->ticks[TR_TICK_DOUBTED], symbols);
}

bool tr_watermark_restore(tr_watermark *mark, tr_symbols *symbols, tr_cursor *in, tr_error *err)
{
    tr_cursor_read(in, &mark->times, sizeof mark->times);
    return tr_segment_restore_rows(in, &mark->warm_edge, symbols, err) &&
           tr_segment_restore_rows(in, &mark->ticks[TR_TICK_DOUBTED], symbols, err);
}
