#include "tools/board/metrics.h"

#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "feeds/json/text.h"

typedef struct {
    const char *member; /* of the heartbeat */
    const char *name;   /* a counter's ends in _total */
    double per_unit;    /* how many of the member's units make one of the metric's */
    const char *help;
} metric;

static const metric of_run[] = {
    {"messages", "messages_total", 1, "Messages received."},
    {"ticks", "ticks_total", 1, "Ticks received."},
    {"accepted", "accepted_ticks_total", 1, "Ticks used, across restarts."},
    {"late", "late_ticks_total", 1, "Ticks whose bar had closed, across restarts."},
    {"ahead", "ahead_ticks_total", 1, "Ticks dated far ahead, across restarts."},
    {"overlap", "overlap_ticks_total", 1, "Ticks that the warm-up covers, across restarts."},
    {"malformed", "malformed_total", 1, "Lines, objects and messages that gave no tick."},
    {"over_limit", "over_limit_ticks_total", 1, "Ticks of symbols past --max-symbols."},
    {"stamped", "stamped_ticks_total", 1, "Ticks that had no time."},
    {"duplicates", "duplicate_ticks_total", 1, "Numbered ticks that came again."},
    {"gaps", "gaps_total", 1, "Gaps that a sender was asked to fill."},
    {"lost", "lost_ticks_total", 1, "Numbered ticks that never came."},
    {"refused", "refused_feeds_total", 1, "Connections of feeds that failed."},
    {"refused_subscribers", "refused_subscribers_total", 1, "Subscribers with a wrong key."},
    {"blocks_withheld", "withheld_blocks_total", 1, "Blocks sent to nobody for want of memory."},
    {"subscribers_dropped", "dropped_subscribers_total", 1, "Subscribers that fell far behind."},
    {"previews", "previews_total", 1, "Previews of the forming bar."},
    {"alerts_undelivered", "undelivered_alerts_total", 1, "Alerts that --on-alert did not take."},
    {"rows", "rows_total", 1, "Rows computed, across restarts."},
    {"symbols", "symbols", 1, "Symbols seen."},
    {"doubted", "doubted_ticks", 1, "Ticks dated far ahead and not yet judged."},
    {"waiting", "waiting_ticks", 1, "Ticks that wait for the open bar to close."},
    {"latency_p50_us", "latency_p50_seconds", 1e6, "From a closing tick to its published bar."},
    {"latency_p99_us", "latency_p99_seconds", 1e6, "The same at the 99th percentile."},
    {"latency_max_us", "latency_max_seconds", 1e6, "The longest of the last 1,024."},
    {"top_p50_us", "top_p50_seconds", 1e6, "From a closing tick to its published leaders."},
    {"top_p99_us", "top_p99_seconds", 1e6, "The same at the 99th percentile."},
    {"top_max_us", "top_max_seconds", 1e6, "The longest of the last 1,024."},
    {"store_backlog", "store_backlog_batches", 1, "Batches of rows that wait for the database."},
    {"store_wait_ms", "store_wait_seconds_total", 1e3, "Time spent handing rows to the database."},
    {"journal_bytes", "journal_bytes", 1, "The size of the journal."},
    {"wal_bytes", "wal_bytes", 1, "The size of the database's write-ahead log."},
    {"warnings", "warnings", 1, "How many things are wrong now."},
};

static const metric of_feed[] = {
    {"lag_ms", "feed_lag_seconds", 1e3, "How old the feed's latest tick was when it arrived."},
    {"silent_ms", "feed_silent_seconds", 1e3, "The time since its latest tick, or the start."},
    {"ticks", "feed_ticks_total", 1, "Ticks received from the feed."},
    {"connections", "feed_connections", 1, "Peers connected now."},
};

static void describe(const char *name, const char *help, tr_bytes *out)
{
    tr_bytes_printf(out, "# HELP tickrank_%s %s\n# TYPE tickrank_%s %s\n", name, help, name,
                    strstr(name, "_total") ? "counter" : "gauge");
}

static void add_label(const char *name, yajl_val object, tr_bytes *labels)
{
    yajl_val text = tr_member(object, name, yajl_t_string);
    tr_bytes_printf(labels, ",%s=\"", name);
    for (const char *at = text ? text->u.string : ""; *at; at++) {
        if (strchr("\\\"\n", *at)) tr_json_raw(labels, "\\");
        tr_bytes_add(labels, *at == '\n' ? "n" : at, 1);
    }
    tr_json_raw(labels, "\"");
}

static void add_sample(const char *name, const tr_bytes *labels, double value, tr_bytes *out)
{
    tr_bytes_printf(out, "tickrank_%s", name);
    if (labels && labels->data) tr_bytes_printf(out, "{%s}", labels->data);
    tr_json_raw(out, " ");
    tr_json_number(out, value);
    tr_json_raw(out, "\n");
    out->failed |= labels && labels->failed;
}

/* A list counts as its length. */
static void add_member(const metric *row, yajl_val object, const tr_bytes *labels, tr_bytes *out)
{
    yajl_val value = tr_member(object, row->member, yajl_t_any);
    if (YAJL_IS_NUMBER(value))
        add_sample(row->name, labels, value->u.number.d / row->per_unit, out);
    if (YAJL_IS_ARRAY(value)) add_sample(row->name, labels, (double)value->u.array.len, out);
}

void tr_metrics_write(yajl_val status, int64_t age_ns, tr_bytes *out)
{
    tr_bytes labels = {0};
    tr_json_raw(&labels, "version=\"" TR_VERSION "\"");
    add_label("device", status, &labels);
    add_label("state", status, &labels);
    describe("info", "The version, the device and the state.", out);
    add_sample("info", &labels, 1, out);
    describe("heartbeat_age_seconds", "The age of these figures.", out);
    if (status) add_sample("heartbeat_age_seconds", NULL, (double)age_ns / TR_SECOND_NS, out);
    for (const metric *row = of_run; row < of_run + TR_COUNT(of_run); row++) {
        describe(row->name, row->help, out);
        add_member(row, status, NULL, out);
    }
    yajl_val feeds = tr_member(status, "feeds", yajl_t_array);
    for (const metric *row = of_feed; feeds && row < of_feed + TR_COUNT(of_feed); row++) {
        describe(row->name, row->help, out);
        for (size_t i = 0; i < feeds->u.array.len; i++) {
            tr_bytes_clear(&labels);
            tr_bytes_printf(&labels, "feed=\"%zu\"", i + 1);
            add_label("endpoint", feeds->u.array.values[i], &labels);
            add_member(row, feeds->u.array.values[i], &labels, out);
        }
    }
    tr_bytes_free(&labels);
}
