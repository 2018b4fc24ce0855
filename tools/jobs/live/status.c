#include "engine/base/memory.h"
#include "tools/jobs/live/state.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#define WARN_EVERY_NS (60 * TR_SECOND_NS)

void tr_live_say(const tr_live *live, bool warning, const char *format, ...)
{
    char text[sizeof(tr_error) + 128];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    live->options.on_message(live->options.context, warning, text);
}

void tr_live_say_notes(const tr_live *live, size_t first)
{
    for (size_t i = first; i < live->notes.count; i++)
        tr_live_say(live, true, "%s", live->notes.items[i].message);
}

typedef enum {
    WAL,
    BEHIND,
    CROWDED,
    LATE,
    AHEAD,
    MALFORMED,
    LOST,
    SILENT,
    WARNING_KINDS
} warning_kind;
_Static_assert((int)WARNING_KINDS == (int)TR_LIVE_WARNINGS, "each kind has a time in the meter");

/* What is known at one heartbeat. */
typedef struct {
    tr_live *live;
    int64_t now_ns;
    double seconds; /* since the last one */
    tr_feed_status feed;
    tr_writer_status writer;
    uint64_t wal_bytes;
    char texts[WARNING_KINDS][640];
    const char *warnings[WARNING_KINDS];
    size_t warning_count;
} heartbeat;

/* Goes in every status| while it holds, and to the terminal once a minute. */
TR_PRINTF(3) static void warn(heartbeat *beat, warning_kind kind, const char *format, ...)
{
    char *text = beat->texts[kind];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof beat->texts[kind], format, args);
    va_end(args);
    beat->warnings[beat->warning_count++] = text;
    int64_t *warned_ns = &beat->live->meter.warned_ns[kind];
    if (*warned_ns && beat->now_ns - *warned_ns < WARN_EVERY_NS) return;
    *warned_ns = beat->now_ns;
    tr_live_say(beat->live, true, "%s", text);
}

static uint64_t new_ticks(const tr_live *live, tr_verdict verdict)
{
    return live->counts.ticks[verdict] - live->meter.at_status.ticks[verdict];
}

static void find_warnings(heartbeat *beat)
{
    const tr_live *live = beat->live;
    const tr_live_meter *meter = &live->meter;
    const tr_feed_status *feed = &beat->feed;
    const tr_feed_status *before = &meter->feed_at_status;
    if (beat->writer.wal_held)
        warn(beat, WAL,
             "a reader holds a transaction open, so the WAL has grown to %" PRIu64 " MiB",
             beat->wal_bytes >> 20);
    double waited = (double)(live->output.waited_ns - meter->waited_at_status_ns) / TR_SECOND_NS;
    if (waited > beat->seconds / 2)
        warn(beat, BEHIND, "%s is behind and holds back the feed; --keep stores fewer rows",
             live->journal ? "the database" : "the output");
    if (meter->crowded)
        warn(beat, CROWDED,
             "too many ticks wait for late ones, so bars close early; shorten --late");
    if (new_ticks(live, TR_TICK_LATE))
        warn(beat, LATE,
             "ticks came after their bar had closed (%" PRIu64 " in a second); see --late",
             new_ticks(live, TR_TICK_LATE));
    uint64_t ahead = new_ticks(live, TR_TICK_AHEAD) + live->gate.ticks[TR_TICK_DOUBTED].count;
    if (ahead) warn(beat, AHEAD, "ticks are dated far ahead (%" PRIu64 "); see --max-jump", ahead);
    if (feed->malformed > before->malformed)
        warn(beat, MALFORMED, "messages are malformed (%" PRIu64 " in a second); the last: %s",
             feed->malformed - before->malformed, feed->last_malformed);
    if (feed->lost > before->lost)
        warn(beat, LOST, "numbered ticks are lost for good (%" PRIu64 ")",
             feed->lost - before->lost);
    if (feed->silence && strcmp(feed->silence, "ended") != 0 &&
        beat->now_ns - meter->started_ns > 5 * TR_SECOND_NS)
        warn(beat, SILENT, "the feed is silent: %s", feed->silence);
}

static int compare_durations(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static double percentile_us(const int64_t *sorted_ns, size_t count, size_t percent)
{
    return count ? round((double)sorted_ns[tr_divide_up(count * percent, 100) - 1] / 1e3) : NAN;
}

static tr_status_item number_item(const char *name, uint64_t number)
{
    return (tr_status_item){.name = name, .number = (double)number};
}

static bool send_status(const heartbeat *beat, tr_error *err)
{
    static const char *const phases[] = {"starting", "warming", "recovering", "running",
                                         "stopping"};
    const tr_live *live = beat->live;
    const tr_live_meter *meter = &live->meter;
    const tr_live_counts *counts = &live->counts;
    int64_t latencies_ns[TR_LATENCY_SAMPLES];
    size_t samples = tr_min_size(meter->latency_count, TR_LATENCY_SAMPLES);
    memcpy(latencies_ns, meter->latencies_ns, samples * sizeof *latencies_ns);
    qsort(latencies_ns, samples, sizeof *latencies_ns, compare_durations);
    char closed[TR_TIME_TEXT_BYTES];
    bool has_closed = live->flow.closed_ns != INT64_MIN && live->flow.closed_ns != INT64_MAX;
    if (has_closed)
        tr_time_text(tr_pipeline_calendar(live->pipeline), false, live->flow.closed_ns, closed);

    const tr_status_item items[] = {
        {"state", NAN, phases[live->phase]},
        {"device", NAN, tr_device_name(live->device)},
        {"closing", NAN, tr_gate_is_live(&live->gate) ? "clock" : "ticks"},
        {"closed", NAN, has_closed ? closed : NULL},
        {"ticks_per_second",
         round((double)(beat->feed.ticks - meter->feed_at_status.ticks) / beat->seconds), NULL},
        {"rows_per_second", round((double)(counts->rows - meter->at_status.rows) / beat->seconds),
         NULL},
        {"latency_p50_us", percentile_us(latencies_ns, samples, 50), NULL},
        {"latency_p99_us", percentile_us(latencies_ns, samples, 99), NULL},
        {"latency_max_us", percentile_us(latencies_ns, samples, 100), NULL},
        number_item("accepted", counts->ticks[TR_TICK_ACCEPTED]),
        number_item("late", counts->ticks[TR_TICK_LATE]),
        number_item("ahead", counts->ticks[TR_TICK_AHEAD]),
        number_item("overlap", counts->ticks[TR_TICK_OVERLAP]),
        number_item("doubted", live->gate.ticks[TR_TICK_DOUBTED].count),
        number_item("waiting", tr_flow_held_count(&live->flow)),
        number_item("symbols", tr_symbols_count(live->symbols)),
        number_item("rows", counts->rows),
        number_item("store_backlog", beat->writer.backlog),
        number_item("store_wait_ms", (uint64_t)live->output.waited_ns / 1000000),
        number_item("journal_bytes", live->journal ? tr_journal_bytes(live->journal) : 0),
        number_item("wal_bytes", beat->wal_bytes),
    };
    tr_status status = {.feed = beat->feed,
                        .items = items,
                        .item_count = TR_COUNT(items),
                        .warnings = beat->warnings,
                        .warning_count = beat->warning_count};
    return tr_publisher_status(live->publisher, &status, err);
}

bool tr_live_beat(tr_live *live, tr_error *err)
{
    tr_live_meter *meter = &live->meter;
    int64_t now_ns = tr_steady_ns();
    bool last = live->phase == TR_LIVE_STOPPING;
    if (!last && meter->status_ns && now_ns - meter->status_ns < TR_SECOND_NS) return true;
    heartbeat beat = {.live = live,
                      .now_ns = now_ns,
                      .seconds = (double)(now_ns - meter->status_ns + 1) / TR_SECOND_NS,
                      .writer = tr_output_status(&live->output),
                      .wal_bytes = live->output.run ? tr_run_wal_bytes(live->output.run) : 0};
    tr_receiver_status(live->receiver, &beat.feed);
    if (live->phase == TR_LIVE_RUNNING) find_warnings(&beat);
    bool ok = send_status(&beat, err);
    meter->status_ns = now_ns;
    meter->at_status = live->counts;
    meter->feed_at_status = beat.feed;
    meter->waited_at_status_ns = live->output.waited_ns;
    meter->crowded = false;
    return ok;
}

static uint64_t own_ticks(const tr_live *live, tr_verdict verdict)
{
    if (!live->meter.started_ns) return 0;
    return live->counts.ticks[verdict] - live->meter.at_start.ticks[verdict];
}

static bool report_feed(const tr_live *live, tr_notes *notes, tr_error *err)
{
    uint64_t late = own_ticks(live, TR_TICK_LATE);
    uint64_t ahead = own_ticks(live, TR_TICK_AHEAD);
    uint64_t overlap = own_ticks(live, TR_TICK_OVERLAP);
    uint64_t doubted = live->gate.ticks[TR_TICK_DOUBTED].count;
    return tr_notes_add(notes, "late_ticks", late, err,
                        "late ticks, whose bar had closed, left out: %" PRIu64, late) &&
           tr_notes_add(notes, "ticks_ahead", ahead, err,
                        "ticks dated far ahead, left out: %" PRIu64, ahead) &&
           tr_notes_add(notes, "doubted_ticks", doubted, err,
                        "ticks dated far ahead, and not yet borne out by others: %" PRIu64,
                        doubted) &&
           tr_notes_add(notes, "overlap", overlap, err,
                        "ticks that the warm-up input covers, left out: %" PRIu64, overlap) &&
           tr_receiver_report(live->receiver, notes, err) &&
           tr_pipeline_report(live->pipeline, notes, err);
}

bool tr_live_report(const tr_live *live, tr_notes *notes, tr_error *err)
{
    for (size_t i = 0; i < live->notes.count; i++) {
        const tr_note *note = &live->notes.items[i];
        if (!tr_notes_add(notes, note->cause, note->count, err, "%s", note->message)) return false;
    }
    return report_feed(live, notes, err);
}

bool tr_live_summarize(const tr_live *live, tr_error *err)
{
    tr_notes notes = {0};
    bool ok = report_feed(live, &notes, err);
    for (size_t i = 0; i < notes.count; i++)
        tr_live_say(live, true, "%s", notes.items[i].message);
    tr_notes_free(&notes);
    tr_live_say(live, false,
                "Accepted %" PRIu64 " ticks and computed %" PRIu64 " rows in %.1f s, on %s.",
                own_ticks(live, TR_TICK_ACCEPTED), live->counts.rows - live->meter.at_start.rows,
                (double)(tr_steady_ns() - live->meter.started_ns) / TR_SECOND_NS,
                tr_device_name(live->device));
    return ok;
}
