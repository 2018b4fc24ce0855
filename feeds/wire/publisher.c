#include "feeds/wire/publisher.h"

#include "engine/base/memory.h"
#include "feeds/json/text.h"
#include "feeds/wire/requests.h"

#include <stdlib.h>

/* Requests that would take longer wait for the next call. */
#define SERVING_NS (TR_MILLISECOND_NS / 2)

struct tr_publisher {
    const tr_publishing_settings *settings;
    tr_columns columns;
    tr_subscribers *subscribers; /* NULL with no endpoint */
    tr_history history;
    tr_messages *messages;
    const double **arrays; /* of the time being published */
    tr_bytes topic;
    uint64_t status_seq;
};

tr_publisher *tr_publisher_new(const tr_settings *settings, tr_notes *warnings, tr_error *err)
{
    tr_publisher *publisher = tr_allocate(sizeof *publisher, err);
    if (!publisher) return NULL;
    publisher->settings = &settings->publishing;
    if (!settings->publishing.endpoints.count) return publisher;
    publisher->subscribers = tr_subscribers_new(settings, warnings, err);
    if (publisher->subscribers) return publisher;
    free(publisher);
    return NULL;
}

void tr_publisher_free(tr_publisher *publisher)
{
    if (!publisher) return;
    tr_subscribers_free(publisher->subscribers);
    tr_history_close(&publisher->history);
    tr_messages_free(publisher->messages);
    tr_bytes_free(&publisher->topic);
    free(publisher->arrays);
    free(publisher);
}

bool tr_publisher_start(tr_publisher *publisher, const tr_columns *columns, tr_error *err)
{
    for (size_t i = 0; publisher->subscribers && i < columns->stored_count; i++)
        if (!strcmp(columns->names[i], "seq") || !strcmp(columns->names[i], "snapshot"))
            return tr_fail_usage(err, "published messages have their own '%s'; rename that column",
                                 columns->names[i]);
    publisher->columns = *columns;
    free(publisher->arrays);
    tr_messages_free(publisher->messages);
    size_t width = columns->stored_count + columns->alert_count;
    publisher->arrays = tr_allocate((width + 1) * sizeof *publisher->arrays, err);
    publisher->messages = tr_messages_new(&publisher->columns, publisher->settings, err);
    return publisher->arrays && publisher->messages &&
           tr_history_open(&publisher->history, columns,
                           publisher->subscribers ? publisher->settings->history_mib << 20 : 0,
                           err);
}

static tr_subscribers_status audience(const tr_publisher *publisher)
{
    return publisher->subscribers ? tr_subscribers_get_status(publisher->subscribers)
                                  : (tr_subscribers_status){.descriptor = -1};
}

int tr_publisher_descriptor(const tr_publisher *publisher)
{
    return audience(publisher).descriptor;
}

bool tr_publisher_is_busy(const tr_publisher *publisher)
{
    return audience(publisher).busy;
}

bool tr_publisher_serve(tr_publisher *publisher, tr_error *err)
{
    tr_subscribers *subscribers = publisher->subscribers;
    if (!subscribers) return true;
    int64_t deadline_ns = tr_steady_ns() + SERVING_NS;
    /* Listening comes last: sending can use up the socket's signal that something has come. */
    for (bool in_time = true;; in_time = tr_steady_ns() < deadline_ns) {
        tr_cell request;
        if (!tr_subscribers_listen(subscribers, publisher->columns.symbols, err)) return false;
        if (!in_time || !tr_subscribers_next_request(subscribers, &request)) return true;
        if (!tr_request_answer(request, &publisher->history, publisher->messages, subscribers, err))
            return false;
    }
}

/* Sets the topic of the next message, and says whether anyone wants it. */
static bool choose_topic(tr_publisher *publisher, const char *topic)
{
    tr_bytes_clear(&publisher->topic);
    tr_bytes_add(&publisher->topic, topic, strlen(topic));
    return tr_subscribers_want(publisher->subscribers, &publisher->topic);
}

static bool send_body(tr_publisher *publisher, const tr_bytes *body, tr_error *err)
{
    return tr_subscribers_send(publisher->subscribers, &publisher->topic, body, err);
}

static bool send_alerts(tr_publisher *publisher, const tr_kept_row *record, tr_error *err)
{
    const tr_columns *columns = &publisher->columns;
    for (size_t i = columns->stored_count; i < columns->stored_count + columns->alert_count; i++) {
        if (record->values[i] <= 0) continue;
        tr_topic_write(&publisher->topic, "alert", columns->names[i]);
        uint64_t seq = (uint64_t)record->values[i];
        if (tr_subscribers_want(publisher->subscribers, &publisher->topic) &&
            !send_body(publisher, tr_message_row(publisher->messages, record, seq, false), err))
            return false;
    }
    return true;
}

static bool send_row(tr_publisher *publisher, uint32_t symbol, tr_error *err)
{
    if (!tr_subscribers_want_row(publisher->subscribers, publisher->columns.symbols, symbol,
                                 &publisher->topic))
        return true;
    const tr_kept_row *record = tr_history_latest(&publisher->history, symbol);
    return send_body(publisher, tr_message_row(publisher->messages, record, record->seq, false),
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

static bool take_cross_section(tr_publisher *publisher, const tr_results *rows, bool send,
                               tr_error *err)
{
    uint64_t seq = tr_history_begin_time(&publisher->history, rows->time_ns[0], rows->count);
    if (send && choose_topic(publisher, "top|") &&
        !send_body(publisher, tr_message_top(publisher->messages, rows, seq, false), err))
        return false;
    for (size_t row = 0; row < rows->count; row++) {
        const tr_kept_row *record = tr_history_add(&publisher->history, rows, row);
        if (send && !send_alerts(publisher, record, err)) return false;
    }
    if (send && choose_topic(publisher, TR_BULK_TOPIC) &&
        !tr_subscribers_send_bulk(publisher->subscribers, &publisher->topic,
                                  tr_message_bulk(publisher->messages, rows, seq, false), err))
        return false;
    for (size_t row = 0; send && row < rows->count; row++)
        if (!send_row(publisher, rows->symbol[row], err)) return false;
    return true;
}

static bool take_results(tr_publisher *publisher, const tr_results *results, bool send,
                         tr_error *err)
{
    const tr_columns *columns = &publisher->columns;
    if (!tr_history_reserve(&publisher->history, tr_symbols_count(columns->symbols), err))
        return false;
    if (columns->ticks) return take_ticks(publisher, results, send, err);

    size_t width = columns->stored_count + columns->alert_count;
    for (size_t begin = 0, end = 0; begin < results->count; begin = end) {
        while (end < results->count && results->time_ns[end] == results->time_ns[begin])
            end++;
        for (size_t column = 0; column < width; column++)
            publisher->arrays[column] = results->columns[column] + begin;
        tr_results rows = {end - begin, width, results->time_ns + begin, results->symbol + begin,
                           publisher->arrays};
        if (!take_cross_section(publisher, &rows, send, err)) return false;
    }
    return true;
}

bool tr_publisher_take(tr_publisher *publisher, const tr_results *results, bool send, tr_error *err)
{
    if (!send) return take_results(publisher, results, false, err);
    return tr_publisher_serve(publisher, err) &&
           take_results(publisher, results, audience(publisher).any, err) &&
           tr_publisher_serve(publisher, err);
}

void tr_publisher_save(const tr_publisher *publisher, tr_bytes *out)
{
    tr_history_save(&publisher->history, out);
}

bool tr_publisher_restore(tr_publisher *publisher, tr_cursor *in, tr_error *err)
{
    return tr_history_restore(&publisher->history, in, err);
}

/* The latest seq of each topic but the rows'. */
static void add_latest(const tr_publisher *publisher, tr_bytes *out)
{
    const tr_columns *columns = &publisher->columns;
    tr_bytes topic = {0};
    tr_json_raw(out, ",\"latest\":{\"top|\":");
    tr_json_integer(out, (int64_t)publisher->history.time_seq);
    tr_json_add_count(out, TR_BULK_TOPIC, publisher->history.time_seq);
    for (size_t alert = 0; alert < columns->alert_count; alert++) {
        tr_topic_write(&topic, "alert", columns->names[columns->stored_count + alert]);
        tr_json_add_count(out, topic.data, publisher->history.alert_seqs[alert]);
    }
    tr_json_raw(out, "}");
    out->failed |= topic.failed;
    tr_bytes_free(&topic);
}

bool tr_publisher_status(tr_publisher *publisher, int64_t wall_ns, const char *members,
                         const char *warnings, tr_error *err)
{
    if (!tr_publisher_serve(publisher, err)) return false;
    publisher->status_seq++;
    if (!publisher->subscribers || !choose_topic(publisher, "status|")) return true;
    tr_bytes *body = tr_message_begin_status(publisher->messages, publisher->status_seq, wall_ns);
    tr_json_raw(body, members);
    tr_json_add_count(body, "refused_subscribers", audience(publisher).refused);
    tr_json_add_count(body, "blocks_withheld", audience(publisher).bulk_withheld);
    add_latest(publisher, body);
    tr_bytes_printf(body, ",\"warnings\":[%s]}", warnings);
    return send_body(publisher, body, err) && tr_publisher_serve(publisher, err);
}
