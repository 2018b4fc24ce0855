#include "feeds/wire/publisher.h"

#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "feeds/json/text.h"

#include <sched.h>
#include <stdlib.h>

enum { MANY_ROWS = 2000 };

bool tr_publisher_open(tr_publisher *publisher, const tr_settings *settings, tr_notes *warnings,
                       tr_error *err)
{
    publisher->settings = &settings->publishing;
    publisher->is_heard = settings->publishing.endpoints.count || settings->board.address;
    return tr_subscribers_open(&publisher->subscribers, settings, warnings, err);
}

void tr_publisher_close(tr_publisher *publisher)
{
    tr_subscribers_close(&publisher->subscribers);
    tr_history_close(&publisher->history);
    tr_messages_close(&publisher->messages);
    free(publisher->arrays);
    tr_bytes_free(&publisher->scratch);
    for (size_t kind = 0; kind < TR_TRADE_TOPICS; kind++)
        tr_bytes_free(&publisher->events[kind].members);
}

bool tr_publisher_start(tr_publisher *publisher, const tr_columns *columns, tr_error *err)
{
    const tr_publishing_settings *settings = publisher->settings;
    bool is_bound = publisher->is_heard;
    for (size_t i = 0; is_bound && i < columns->stored_count; i++)
        if (!strcmp(columns->names[i], "seq") || !strcmp(columns->names[i], "snapshot"))
            return tr_fail_usage(err, "published messages have their own '%s'; rename that column",
                                 columns->names[i]);
    publisher->columns = columns;
    free(publisher->arrays);
    size_t width = columns->stored_count + columns->alert_count;
    publisher->arrays = tr_allocate((width + 1) * sizeof *publisher->arrays, err);
    return publisher->arrays && tr_messages_open(&publisher->messages, columns, settings, err) &&
           tr_history_open(&publisher->history, columns, is_bound ? settings->history_mib << 20 : 0,
                           err);
}

#define SWAP(a, b)                 \
    do {                           \
        __typeof__(a) first = (a); \
        (a) = (b);                 \
        (b) = first;               \
    } while (0)

bool tr_publisher_adopt(tr_publisher *publisher, tr_publisher *other, tr_error *err)
{
    if (!tr_history_continue(&other->history, &publisher->history, err)) return false;
    SWAP(publisher->history, other->history);
    SWAP(publisher->messages, other->messages);
    SWAP(publisher->arrays, other->arrays);
    publisher->columns = other->columns;
    publisher->owes_preview = true;
    return true;
}

/* Sets the topic of the next message, and says whether anyone wants it. */
static bool choose_topic(tr_publisher *publisher, const char *topic)
{
    tr_topic_set(&publisher->subscribers.topic, tr_cell_of(topic));
    return tr_subscribers_want(&publisher->subscribers);
}

static bool hand_on_alert(tr_publisher *publisher, const char *name, const tr_bytes *body,
                          tr_error *err)
{
    tr_bytes *json = &publisher->scratch;
    if (!tr_bytes_ok(body, err)) return false;
    tr_bytes_clear(json);
    tr_json_raw(json, "{\"alert\":");
    tr_json_string(json, name);
    tr_bytes_printf(json, ",%s\n", body->data + 1);
    if (!json->failed) publisher->on_alert(publisher->alert_context, json);
    return tr_bytes_ok(json, err);
}

static bool send_alerts(tr_publisher *publisher, const tr_kept_row *record, tr_error *err)
{
    const tr_columns *columns = publisher->columns;
    for (size_t i = columns->stored_count; i < columns->stored_count + columns->alert_count; i++) {
        if (record->values[i] <= 0) continue;
        tr_topic_write(&publisher->subscribers.topic, "alert", columns->names[i]);
        bool is_wanted = tr_subscribers_want(&publisher->subscribers);
        if (!is_wanted && !publisher->on_alert) continue;
        const tr_bytes *body =
            tr_message_row(&publisher->messages, record, (uint64_t)record->values[i], false);
        if ((is_wanted && !tr_subscribers_send(&publisher->subscribers, body, err)) ||
            (publisher->on_alert && !hand_on_alert(publisher, columns->names[i], body, err)))
            return false;
    }
    return true;
}

static bool send_row(tr_publisher *publisher, uint32_t symbol, tr_error *err)
{
    if (!publisher->subscribers.prefix_count ||
        !tr_subscribers_want_row(&publisher->subscribers, publisher->columns->symbols, symbol))
        return true;
    const tr_kept_row *record = tr_history_latest(&publisher->history, symbol);
    return tr_subscribers_send(&publisher->subscribers,
                               tr_message_row(&publisher->messages, record, record->seq, false),
                               err);
}

static bool take_ticks(tr_publisher *publisher, const tr_results *ticks, bool send, tr_error *err)
{
    for (size_t row = 0; row < ticks->count; row++) {
        const tr_kept_row *record = tr_history_add(&publisher->history, ticks, row);
        if (send &&
            !(send_alerts(publisher, record, err) && send_row(publisher, record->symbol, err)))
            return false;
    }
    return true;
}

static bool send_top(tr_publisher *publisher, const tr_results *rows, uint64_t seq, tr_error *err)
{
    if (!tr_subscribers_send(&publisher->subscribers,
                             tr_message_top(&publisher->messages, rows, seq, false), err))
        return false;
    publisher->top_sent_ns = tr_steady_ns();
    /* ZeroMQ's thread may have been woken on this core, behind the work on all the other rows. */
    if (rows->count >= MANY_ROWS) sched_yield();
    return true;
}

static bool take_cross_section(tr_publisher *publisher, const tr_results *rows, bool send,
                               tr_error *err)
{
    uint64_t seq = tr_history_begin_time(&publisher->history, rows->time_ns[0], rows->count);
    if (send && choose_topic(publisher, "top|") && !send_top(publisher, rows, seq, err))
        return false;
    for (size_t row = 0; row < rows->count; row++) {
        const tr_kept_row *record = tr_history_add(&publisher->history, rows, row);
        if (send && !send_alerts(publisher, record, err)) return false;
    }
    if (send && choose_topic(publisher, TR_BULK_TOPIC) &&
        !tr_subscribers_send_bulk(&publisher->subscribers,
                                  tr_message_bulk(&publisher->messages, rows, seq, false), err))
        return false;
    for (size_t row = 0; send && row < rows->count; row++)
        if (!send_row(publisher, rows->symbol[row], err)) return false;
    return true;
}

static tr_results slice(tr_publisher *publisher, const tr_results *results, size_t begin,
                        size_t end)
{
    size_t width = publisher->columns->stored_count + publisher->columns->alert_count;
    for (size_t column = 0; column < width; column++)
        publisher->arrays[column] = results->columns[column] + begin;
    return (tr_results){end - begin, width, results->time_ns + begin, results->symbol + begin,
                        publisher->arrays};
}

static bool take_results(tr_publisher *publisher, const tr_results *results, bool send,
                         tr_error *err)
{
    const tr_columns *columns = publisher->columns;
    if (!tr_history_reserve(&publisher->history, tr_symbols_count(columns->symbols), err))
        return false;
    if (columns->ticks) return take_ticks(publisher, results, send, err);

    for (size_t begin = 0, end; begin < results->count; begin = end) {
        end = tr_time_end(results->time_ns, results->count, begin);
        tr_results rows = slice(publisher, results, begin, end);
        if (!take_cross_section(publisher, &rows, send, err)) return false;
    }
    return true;
}

bool tr_publisher_take(tr_publisher *publisher, const tr_results *results, bool send, tr_error *err)
{
    if (!send) return take_results(publisher, results, false, err);
    return tr_publisher_serve(publisher, err) && take_results(publisher, results, true, err) &&
           tr_publisher_serve(publisher, err);
}

bool tr_publisher_wants_previews(const tr_publisher *publisher)
{
    return publisher->subscribers.preview_prefixes || publisher->subscribers.overflowed;
}

/* Filled bars may come before the open one, and each of those takes a number. */
bool tr_publisher_preview(tr_publisher *publisher, const tr_results *rows, tr_error *err)
{
    tr_subscribers *subscribers = &publisher->subscribers;
    size_t begin = 0, times = 1;
    for (size_t row = 1; row < rows->count; row++)
        if (rows->time_ns[row] != rows->time_ns[begin]) begin = row, times++;
    tr_results bar = slice(publisher, rows, begin, rows->count);
    uint64_t seq = publisher->history.time_seq + times;
    publisher->previews++;
    if (!tr_publisher_wants_previews(publisher)) return true;
    if (choose_topic(publisher, TR_PREVIEW_TOPICS "top|") &&
        !tr_subscribers_send(subscribers, tr_message_top(&publisher->messages, &bar, seq, false),
                             err))
        return false;
    for (size_t row = 0; row < bar.count; row++) {
        const char *name = tr_symbols_name(publisher->columns->symbols, bar.symbol[row]);
        tr_topic_write(&subscribers->topic, TR_PREVIEW_TOPICS "row", name);
        if (tr_subscribers_want(subscribers) &&
            !tr_subscribers_send(subscribers,
                                 tr_message_preview_row(&publisher->messages, &bar, row, seq), err))
            return false;
    }
    return tr_publisher_serve(publisher, err);
}

bool tr_publisher_take_early_alerts(tr_publisher *publisher, const tr_results *preview, bool send,
                                    tr_error *err)
{
    const tr_columns *columns = publisher->columns;
    for (size_t row = 0; row < preview->count; row++) {
        bool fires = false;
        for (size_t alert = 0; alert < columns->alert_count; alert++)
            fires |= preview->columns[columns->stored_count + alert][row] != 0;
        if (!fires) continue;
        const tr_kept_row *record = tr_history_add_preview(&publisher->history, preview, row, send);
        if (send && !send_alerts(publisher, record, err)) return false;
    }
    return !send || tr_publisher_serve(publisher, err);
}

bool tr_publisher_send(tr_publisher *publisher, tr_trade_topic kind, uint64_t seq, int64_t time_ns,
                       const tr_bytes *members, tr_error *err)
{
    static const char *const topics[] = {"fill|", "order|", "equity|"};
    tr_trade_message *event = &publisher->events[kind];
    *event = (tr_trade_message){topics[kind], seq, time_ns, event->members};
    tr_bytes_clear(&event->members);
    tr_bytes_add(&event->members, members->data, members->length);
    event->members.failed |= members->failed;
    return !choose_topic(publisher, event->topic) ||
           tr_subscribers_send(&publisher->subscribers,
                               tr_message_event(&publisher->messages, seq, time_ns, members, false),
                               err);
}

/* The latest seq of each topic but the rows'. */
static void add_latest(tr_publisher *publisher, tr_bytes *out)
{
    const tr_columns *columns = publisher->columns;
    tr_bytes *topic = &publisher->scratch;
    tr_json_raw(out, ",\"latest\":{\"top|\":");
    tr_json_integer(out, (int64_t)publisher->history.time_seq);
    tr_json_add_count(out, TR_BULK_TOPIC, publisher->history.time_seq);
    for (size_t alert = 0; alert < columns->alert_count; alert++) {
        tr_topic_write(topic, "alert", columns->names[columns->stored_count + alert]);
        tr_json_add_count(out, topic->data, publisher->history.alert_seqs[alert]);
    }
    tr_json_raw(out, "}");
    out->failed |= topic->failed;
}

bool tr_publisher_status(tr_publisher *publisher, int64_t wall_ns, const char *members,
                         const char *warnings, tr_error *err)
{
    if (!tr_publisher_serve(publisher, err)) return false;
    publisher->status_seq++;
    if (!choose_topic(publisher, "status|")) return true;
    tr_bytes *body = tr_message_begin_status(&publisher->messages, publisher->status_seq, wall_ns);
    tr_json_raw(body, members);
    tr_json_add_count(body, "refused_subscribers", publisher->subscribers.network.refused);
    tr_json_add_count(body, "blocks_withheld", publisher->subscribers.bulk_withheld);
    tr_json_add_count(body, "subscribers_dropped", publisher->subscribers.laggards.dropped);
    tr_json_add_count(body, "previews", publisher->previews);
    add_latest(publisher, body);
    tr_bytes_printf(body, ",\"warnings\":[%s]}", warnings);
    return tr_subscribers_send(&publisher->subscribers, body, err) &&
           tr_publisher_serve(publisher, err);
}
