#include "tools/jobs/live/heartbeat.h"

#include "engine/base/memory.h"
#include "feeds/json/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#define WARN_EVERY_NS TR_MINUTE_NS
/* Before this, a feed that is silent may only be connecting. */
#define CONNECTING_NS (5 * TR_SECOND_NS)

enum { LATENCY_SAMPLES = 1024 };

typedef enum {
    WAL,
    BEHIND,
    CROWDED,
    UNFILLED,
    NO_ROOM,
    DROPPED,
    LATE,
    AHEAD,
    MALFORMED,
    MISSING_KEY,
    LOST,
    SILENT,
    UNDELIVERED,
    NOT_RELOADED,
    KINDS
} warning_kind;

/* What is known at one heartbeat. Rates and warnings come from comparing two. */
typedef struct {
    int64_t time_ns;
    tr_live_counts counts;
    uint64_t crowded_steps;
    uint64_t unfilled_gaps;
    uint64_t without_room;
    uint64_t values_dropped;
    tr_feed_status feed;
    tr_writer_status writer;
    uint64_t wal_bytes;
    int64_t waited_ns;
    tr_undelivered undelivered;
} reading;

typedef struct {
    int64_t latest_ns[LATENCY_SAMPLES];
    uint64_t count;
} delays;

struct tr_heartbeat {
    const void *feed;
    tr_alert_command *command;
    const tr_intake *intake;
    const tr_output *output;
    const tr_journal *journal;
    int64_t started_ns; /* or 0 */
    tr_live_counts at_start;
    reading before;
    reading now;
    delays to_bar, to_top; /* from a closing tick */
    int64_t waited_ns;     /* for the output, in all */
    int64_t warned_ns[KINDS];
    char reload_failure[400]; /* its first line, or empty */
};

tr_heartbeat *tr_heartbeat_new(const void *feed, tr_alert_command *command, tr_error *err)
{
    tr_heartbeat *beat = tr_allocate(sizeof *beat, err);
    if (beat) *beat = (tr_heartbeat){feed, .command = command};
    return beat;
}

/* A rebuild may count the past anew, and that is no growth. */
static void shift(tr_live_counts *counts, const tr_live_counts *from, const tr_live_counts *to)
{
    counts->rows += to->rows - from->rows;
    for (size_t verdict = 0; verdict < TR_COUNT(counts->ticks); verdict++)
        counts->ticks[verdict] += to->ticks[verdict] - from->ticks[verdict];
}

void tr_heartbeat_watch(tr_heartbeat *beat, const tr_intake *intake, const tr_output *output,
                        const tr_journal *journal)
{
    if (beat->intake) {
        shift(&beat->at_start, &beat->intake->counts, &intake->counts);
        shift(&beat->now.counts, &beat->intake->counts, &intake->counts);
    }
    beat->now.crowded_steps = beat->now.unfilled_gaps = 0;
    beat->now.without_room = beat->now.values_dropped = 0;
    beat->intake = intake;
    beat->output = output;
    beat->journal = journal;
}

void tr_heartbeat_start(tr_heartbeat *beat, int64_t now_ns)
{
    beat->started_ns = now_ns;
    beat->at_start = beat->now.counts = beat->intake->counts;
}

static void add_delay(delays *list, int64_t delay_ns)
{
    list->latest_ns[list->count++ % LATENCY_SAMPLES] = delay_ns;
}

void tr_heartbeat_time_bar(tr_heartbeat *beat, int64_t arrival_ns, int64_t published_ns,
                           int64_t taken_ns)
{
    int64_t top_ns = beat->intake->publisher->top_sent_ns;
    if (arrival_ns) add_delay(&beat->to_bar, published_ns - arrival_ns);
    if (arrival_ns && top_ns > arrival_ns) add_delay(&beat->to_top, top_ns - arrival_ns);
    beat->waited_ns += taken_ns - published_ns;
}

void tr_heartbeat_note_reload(tr_heartbeat *beat, const tr_error *failure)
{
    const char *cause = failure ? failure->message : "";
    snprintf(beat->reload_failure, sizeof beat->reload_failure, "%.*s", (int)strcspn(cause, "\n"),
             cause);
    beat->warned_ns[NOT_RELOADED] = beat->now.time_ns; /* the reload has just said so */
}

/* Goes in every status| while it holds, and to the terminal once a minute. */
TR_PRINTF(4)
static void warn(tr_heartbeat *beat, tr_bytes *list, warning_kind kind, const char *format, ...)
{
    char text[640];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (list->length) tr_json_raw(list, ",");
    tr_json_string(list, text);
    if (beat->warned_ns[kind] && beat->now.time_ns - beat->warned_ns[kind] < WARN_EVERY_NS) return;
    beat->warned_ns[kind] = beat->now.time_ns;
    beat->intake->world->say(true, "%s", text);
}

static size_t count_doubted(const tr_heartbeat *beat)
{
    return beat->intake->watermark.ticks[TR_TICK_DOUBTED].count;
}

/* How much a count has grown since the heartbeat before. */
#define GROWTH(beat, count) ((beat)->now.count - (beat)->before.count)

static void warn_of_limits(tr_heartbeat *beat, tr_bytes *list)
{
    if (GROWTH(beat, crowded_steps))
        warn(beat, list, CROWDED,
             "too many ticks wait for late ones, so bars close early; shorten --late");
    if (GROWTH(beat, unfilled_gaps))
        warn(beat, list, UNFILLED,
             "a gap would pass the limit on filled bars, and is left empty; see --stale and "
             "--hours");
    if (GROWTH(beat, without_room))
        warn(beat, list, NO_ROOM,
             "the windows have room for %zu symbols, and the ticks of others are left out; shorten "
             "them",
             beat->intake->most_symbols);
    if (GROWTH(beat, values_dropped))
        warn(beat, list, DROPPED,
             "a look back by time holds all the values that it may, so some results are undefined");
}

static void add_warnings(tr_heartbeat *beat, tr_bytes *list)
{
    const tr_feed_status *feed = &beat->now.feed;
    uint64_t late = GROWTH(beat, counts.ticks[TR_TICK_LATE]);
    uint64_t ahead = GROWTH(beat, counts.ticks[TR_TICK_AHEAD]) + count_doubted(beat);
    if (beat->now.writer.wal_held)
        warn(beat, list, WAL,
             "a reader holds a transaction open, so the WAL has grown to %" PRIu64 " MiB",
             beat->now.wal_bytes >> 20);
    if (GROWTH(beat, waited_ns) > GROWTH(beat, time_ns) / 2)
        warn(beat, list, BEHIND, "%s is behind and holds back the feed; --keep stores fewer rows",
             beat->output->writer ? "the database" : "the output");
    if (GROWTH(beat, undelivered.count))
        warn(beat, list, UNDELIVERED, "--on-alert fails (%" PRIu64 " in a second): %s",
             GROWTH(beat, undelivered.count), beat->now.undelivered.cause);
    if (*beat->reload_failure)
        warn(beat, list, NOT_RELOADED, "the last reload failed: %s", beat->reload_failure);
    warn_of_limits(beat, list);
    if (late)
        warn(beat, list, LATE,
             "ticks came after their bar had closed (%" PRIu64
             " in a second); see --late, and --rebuild to take them in",
             late);
    if (ahead)
        warn(beat, list, AHEAD, "ticks are dated far ahead (%" PRIu64 "); see --max-jump", ahead);
    if (GROWTH(beat, feed.malformed))
        warn(beat, list, MALFORMED,
             "messages are malformed (%" PRIu64 " in a second); the last: %s",
             GROWTH(beat, feed.malformed), feed->last_malformed);
    if (*feed->missing_key.text)
        warn(beat, list, MISSING_KEY, "--columns names '%s', which no message has had",
             feed->missing_key.text);
    if (GROWTH(beat, feed.lost))
        warn(beat, list, LOST, "numbered ticks are lost for good (%" PRIu64 ")",
             GROWTH(beat, feed.lost));
    if (feed->silence && !feed->ended && beat->now.time_ns - beat->started_ns > CONNECTING_NS)
        warn(beat, list, SILENT, "the feed is silent: %s", feed->silence);
}

static void add_endpoints(const tr_feed_status *feed, int64_t now_ns, tr_bytes *out)
{
    tr_json_raw(out, ",\"feeds\":[");
    for (size_t i = 0; i < feed->endpoint_count; i++) {
        const tr_endpoint_status *one = &feed->endpoints[i];
        tr_json_raw(out, i ? ",{\"endpoint\":" : "{\"endpoint\":");
        tr_json_string(out, one->name);
        tr_json_add_count(out, "connections", one->connections);
        tr_json_add_count(out, "ticks", one->ticks);
        tr_json_add_number(out, "lag_ms", one->ticks ? round(one->lag_ns / 1e3) / 1e3 : NAN);
        tr_json_add_number(out, "silent_ms", round((double)(now_ns - one->heard_ns) / 1e6));
        tr_json_raw(out, "}");
    }
    tr_json_raw(out, "]");
}

static void add_feed(const tr_feed_status *feed, tr_bytes *out)
{
    tr_json_add_string(out, "silence", feed->silence);
    tr_json_add_count(out, "connections", feed->connections);
    tr_json_add_count(out, "refused", feed->refused);
    tr_json_add_count(out, "messages", feed->messages);
    tr_json_add_count(out, "ticks", feed->ticks);
    tr_json_add_count(out, "malformed", feed->malformed);
    tr_json_add_count(out, "over_limit", feed->over_limit);
    tr_json_add_count(out, "stamped", feed->stamped);
    tr_json_add_count(out, "duplicates", feed->duplicates);
    tr_json_add_count(out, "gaps", feed->gaps);
    tr_json_add_count(out, "lost", feed->lost);
    tr_json_add_string(out, "last_malformed", *feed->last_malformed ? feed->last_malformed : NULL);
}

static int compare_durations(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void add_percentiles(const char *name, delays list, tr_bytes *out)
{
    static const struct {
        const char *name;
        size_t percent;
    } members[] = {{"p50", 50}, {"p99", 99}, {"max", 100}};
    size_t count = tr_min_size(list.count, LATENCY_SAMPLES);
    qsort(list.latest_ns, count, sizeof *list.latest_ns, compare_durations);
    for (size_t i = 0; i < TR_COUNT(members); i++) {
        size_t place = tr_divide_up(count * members[i].percent, 100);
        tr_bytes_printf(out, ",\"%s_%s_us\":", name, members[i].name);
        tr_json_number(out, count ? round((double)list.latest_ns[place - 1] / 1e3) : NAN);
    }
}

static void add_speeds(const tr_heartbeat *beat, tr_bytes *out)
{
    double seconds = (double)(GROWTH(beat, time_ns) + 1) / TR_SECOND_NS;
    tr_json_add_number(out, "ticks_per_second", round((double)GROWTH(beat, feed.ticks) / seconds));
    tr_json_add_number(out, "rows_per_second", round((double)GROWTH(beat, counts.rows) / seconds));
    add_percentiles("latency", beat->to_bar, out);
}

static void add_run(const tr_heartbeat *beat, tr_live_phase phase, tr_bytes *out)
{
    static const char *const phases[] = {"warming", "recovering", "running", "stopping"};
    static const char *const verdicts[] = {"accepted", "late", "ahead", "overlap"};
    const tr_intake *intake = beat->intake;
    bool has_closed = intake->closed_ns != INT64_MIN && intake->closed_ns != INT64_MAX;
    tr_excerpt closed = tr_show_time(intake->settings->calendar, false, intake->closed_ns);

    tr_json_add_string(out, "state", phases[phase]);
    tr_json_add_string(out, "device", tr_device_name(intake->device));
    tr_json_add_string(out, "closing",
                       tr_belief_is_live(&intake->watermark.belief) ? "clock" : "ticks");
    tr_json_add_string(out, "closed", has_closed ? closed.text : NULL);
    add_speeds(beat, out);
    for (size_t verdict = 0; verdict < TR_COUNT(verdicts); verdict++)
        tr_json_add_count(out, verdicts[verdict], intake->counts.ticks[verdict]);
    tr_json_add_count(out, "doubted", count_doubted(beat));
    tr_json_add_count(out, "waiting", tr_reorder_waiting(&intake->buffer).count);
    tr_json_add_count(out, "symbols", tr_symbols_count(intake->symbols));
    tr_json_add_count(out, "rows", intake->counts.rows);
    tr_json_add_count(out, "store_backlog", beat->now.writer.queue.backlog);
    tr_json_add_count(out, "store_wait_ms", (uint64_t)(beat->waited_ns / TR_MILLISECOND_NS));
    tr_json_add_count(out, "journal_bytes", tr_journal_bytes(beat->journal));
    tr_json_add_count(out, "wal_bytes", beat->now.wal_bytes);
    tr_json_add_count(out, "alerts_undelivered", beat->now.undelivered.count);
    tr_json_raw(out, beat->output->is_paused ? ",\"reloading\":true" : ",\"reloading\":false");
    add_percentiles("top", beat->to_top, out);
}

bool tr_heartbeat_is_due(const tr_heartbeat *beat, int64_t now_ns)
{
    return !beat->now.time_ns || now_ns - beat->now.time_ns >= TR_SECOND_NS;
}

bool tr_heartbeat_send(tr_heartbeat *beat, tr_live_phase phase, int64_t now_ns, int64_t wall_ns,
                       tr_error *err)
{
    const tr_intake *intake = beat->intake;
    beat->before = beat->now;
    beat->now = (reading){now_ns,
                          intake->counts,
                          intake->crowded_steps,
                          tr_bars_gaps_skipped(intake->pipeline->bars),
                          intake->without_room,
                          tr_compute_values_dropped(intake->pipeline->blocks.compute),
                          intake->world->feed.status(beat->feed),
                          .waited_ns = beat->waited_ns,
                          .undelivered = tr_alert_command_undelivered(beat->command)};
    if (beat->output->writer) {
        beat->now.writer = tr_writer_get_status(beat->output->writer);
        beat->now.wal_bytes = tr_run_wal_bytes(beat->output->run);
    }
    tr_bytes members = {0};
    tr_bytes warnings = {0};
    add_feed(&beat->now.feed, &members);
    add_endpoints(&beat->now.feed, now_ns, &members);
    add_run(beat, phase, &members);
    if (phase == TR_LIVE_RUNNING) add_warnings(beat, &warnings);
    bool ok = tr_bytes_ok(&members, err) && tr_bytes_ok(&warnings, err) &&
              tr_publisher_status(intake->publisher, wall_ns, members.data,
                                  warnings.length ? warnings.data : "", err);
    tr_bytes_free(&members);
    tr_bytes_free(&warnings);
    return ok;
}

static uint64_t own_ticks(const tr_heartbeat *beat, tr_verdict verdict)
{
    if (!beat->started_ns) return 0;
    return beat->intake->counts.ticks[verdict] - beat->at_start.ticks[verdict];
}

bool tr_heartbeat_report(const tr_heartbeat *beat, tr_notes *notes, tr_error *err)
{
    uint64_t late = own_ticks(beat, TR_TICK_LATE);
    uint64_t ahead = own_ticks(beat, TR_TICK_AHEAD);
    uint64_t overlap = own_ticks(beat, TR_TICK_OVERLAP);
    uint64_t doubted = count_doubted(beat);
    uint64_t without_room = beat->intake->without_room;
    uint64_t dropped = tr_compute_values_dropped(beat->intake->pipeline->blocks.compute);
    tr_undelivered undelivered = tr_alert_command_undelivered(beat->command);
    return tr_notes_add(notes, "alerts_undelivered", undelivered.count, err,
                        "alerts that --on-alert did not deliver: %" PRIu64 "; for the last, %s",
                        undelivered.count, undelivered.cause) &&
           tr_notes_add(notes, "late_ticks", late, err,
                        "late ticks, whose bar had closed, left out: %" PRIu64, late) &&
           tr_notes_add(notes, "ticks_ahead", ahead, err,
                        "ticks dated far ahead, left out: %" PRIu64, ahead) &&
           tr_notes_add(notes, "doubted_ticks", doubted, err,
                        "ticks dated far ahead, and not yet borne out by others: %" PRIu64,
                        doubted) &&
           tr_notes_add(notes, "overlap", overlap, err,
                        "ticks that the warm-up input covers, left out: %" PRIu64, overlap) &&
           tr_notes_add(notes, "ticks_without_room", without_room, err,
                        "ticks of symbols past the limit on windows, left out: %" PRIu64,
                        without_room) &&
           tr_notes_add(notes, "values_dropped", dropped, err,
                        "values past the limit on a look back by time, not held: %" PRIu64,
                        dropped) &&
           beat->intake->world->feed.report(beat->feed, notes, err) &&
           tr_pipeline_report(beat->intake->pipeline, notes, err);
}

void tr_heartbeat_summarize(const tr_heartbeat *beat, int64_t now_ns)
{
    const tr_intake *intake = beat->intake;
    intake->world->say(
        false, "Accepted %" PRIu64 " ticks and computed %" PRIu64 " rows in %.1f s, on %s.",
        own_ticks(beat, TR_TICK_ACCEPTED), intake->counts.rows - beat->at_start.rows,
        (double)(now_ns - beat->started_ns) / TR_SECOND_NS, tr_device_name(intake->device));
}
