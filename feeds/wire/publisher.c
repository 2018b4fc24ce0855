#include "engine/base/memory.h"
#include "feeds/wire/publisher_state.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MAX_UPSTREAM_FRAME_BYTES = 4096,
    MAX_QUEUED_BLOCK_BYTES = 256 << 20,
    LINGER_MS = 1000,
    BIND_PATIENCE_MS = 500,
};

static bool add_to_descriptor(tr_publisher *publisher, int descriptor, tr_error *err)
{
    struct epoll_event event = {.events = EPOLLIN};
    return epoll_ctl(publisher->descriptor, EPOLL_CTL_ADD, descriptor, &event) == 0 ||
           tr_fail_zmq(err, "watch for subscribers");
}

static bool open_socket(tr_publisher *publisher, tr_notes *warnings, tr_error *err)
{
    const tr_publishing_settings *asked = &publisher->settings->publishing;
    publisher->network = tr_network_new(&publisher->settings->access, err);
    if (!publisher->network) return false;
    void *socket = tr_network_socket(publisher->network, ZMQ_XPUB, MAX_UPSTREAM_FRAME_BYTES, err);
    publisher->socket = socket;
    if (!socket || !tr_socket_set(socket, ZMQ_SNDHWM, (int)asked->queue, err) ||
        !tr_socket_set(socket, ZMQ_XPUB_VERBOSE, 1, err) ||
        !tr_socket_set(socket, ZMQ_LINGER, LINGER_MS, err) ||
        !tr_network_guard(publisher->network, socket, err))
        return false;
    for (size_t i = 0; i < asked->endpoints.count; i++)
        if (!tr_network_bind(socket, asked->endpoints.items[i].text, BIND_PATIENCE_MS, warnings,
                             err))
            return false;
    int descriptor = -1;
    zmq_getsockopt(socket, ZMQ_FD, &descriptor, &(size_t){sizeof descriptor});
    return add_to_descriptor(publisher, descriptor, err);
}

static bool open_publisher(tr_publisher *publisher, tr_notes *warnings, tr_error *err)
{

    publisher->descriptor = epoll_create1(EPOLL_CLOEXEC);
    publisher->unfinished = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (publisher->descriptor < 0 || publisher->unfinished < 0)
        return tr_fail_zmq(err, "watch for subscribers");
    return add_to_descriptor(publisher, publisher->unfinished, err) &&
           (!publisher->settings->publishing.endpoints.count ||
            open_socket(publisher, warnings, err));
}

tr_publisher *tr_publisher_new(const tr_settings *settings, tr_notes *warnings, tr_error *err)
{
    tr_publisher *publisher = calloc(1, sizeof *publisher);
    if (!publisher) {
        tr_fail_memory(err);
        return NULL;
    }
    publisher->settings = settings;
    publisher->top = settings->publishing.top;
    publisher->history_mib = settings->publishing.history_mib;
    if (open_publisher(publisher, warnings, err)) return publisher;
    tr_publisher_free(publisher);
    return NULL;
}

void tr_publisher_free(tr_publisher *publisher)
{
    if (!publisher) return;
    if (publisher->descriptor >= 0) close(publisher->descriptor);
    if (publisher->unfinished >= 0) close(publisher->unfinished);
    if (publisher->socket) zmq_close(publisher->socket);
    tr_network_free(publisher->network);
    tr_subscriptions_free(&publisher->subscriptions);
    tr_history_close(&publisher->history);
    tr_messages_close(&publisher->messages);
    tr_bytes_free(&publisher->requests);
    tr_bytes_free(&publisher->topic);
    tr_bytes_free(&publisher->body);
    free(publisher->interest);
    free(publisher->columns);
    free(publisher);
}

int tr_publisher_descriptor(const tr_publisher *publisher)
{
    return publisher->descriptor;
}

bool tr_publisher_start(tr_publisher *publisher, const tr_publisher_schema *schema, tr_error *err)
{
    const tr_columns *columns = schema->columns;
    publisher->started = false;
    for (size_t i = 0; publisher->socket && i < columns->stored_count; i++)
        if (!strcmp(columns->names[i], "seq") || !strcmp(columns->names[i], "snapshot"))
            return tr_fail_usage(err, "published messages have their own '%s'; rename that column",
                                 columns->names[i]);
    free(publisher->columns);
    publisher->columns = calloc(columns->count + 1, sizeof *publisher->columns);
    if (!publisher->columns) return tr_fail_memory(err);
    if (publisher->interest) memset(publisher->interest, 0, publisher->interest_capacity);
    publisher->started =
        tr_messages_open(&publisher->messages, schema, publisher->settings->publishing.by,
                         publisher->top, err) &&
        tr_history_open(&publisher->history, columns,
                        publisher->socket ? publisher->history_mib << 20 : 0, err);
    return publisher->started;
}

static bool send_topic(tr_publisher *publisher, tr_error *err)
{
    return tr_bytes_ok(&publisher->topic, err) && tr_bytes_ok(&publisher->body, err) &&
           (tr_socket_send(publisher->socket, publisher->topic.data, publisher->topic.length,
                           true) ||
            tr_fail_zmq(err, "publish"));
}

bool tr_publisher_send(tr_publisher *publisher, tr_error *err)
{
    return send_topic(publisher, err) && (tr_socket_send(publisher->socket, publisher->body.data,
                                                         publisher->body.length, false) ||
                                          tr_fail_zmq(err, "publish"));
}

/* The queue's limit counts messages, and a block may be megabytes, so their bytes are counted. */
typedef struct {
    tr_bytes body;
    atomic_size_t *queued_bytes;
} queued_block;

static void release_block(void *data, void *context)
{
    (void)data;
    queued_block *block = context;
    *block->queued_bytes -= block->body.length;
    tr_bytes_free(&block->body);
    free(block);
}

bool tr_publisher_has_room_for_block(const tr_publisher *publisher)
{
    return publisher->queued_block_bytes < MAX_QUEUED_BLOCK_BYTES;
}

bool tr_publisher_send_block(tr_publisher *publisher, tr_error *err)
{
    if (!tr_publisher_has_room_for_block(publisher)) {
        publisher->blocks_withheld++;
        return true;
    }
    if (!send_topic(publisher, err)) return false;
    queued_block *block = malloc(sizeof *block);
    if (!block) return tr_fail_memory(err);
    *block = (queued_block){publisher->body, &publisher->queued_block_bytes};
    publisher->body = (tr_bytes){0};
    publisher->queued_block_bytes += block->body.length;
    zmq_msg_t message;
    if (zmq_msg_init_data(&message, block->body.data, block->body.length, release_block, block)) {
        release_block(NULL, block);
        return tr_fail_memory(err);
    }
    while (zmq_msg_send(&message, publisher->socket, ZMQ_DONTWAIT) < 0) {
        if (errno == EINTR) continue;
        tr_fail_zmq(err, "publish");
        zmq_msg_close(&message);
        return false;
    }
    return true;
}

static bool topic_is_wanted(const tr_publisher *publisher)
{
    return publisher->topic.failed || /* so that sending reports it */
           tr_subscriptions_match(&publisher->subscriptions, publisher->topic.data,
                                  publisher->topic.length);
}

static bool choose_topic(tr_publisher *publisher, const char *topic)
{
    tr_bytes_clear(&publisher->topic);
    tr_bytes_add(&publisher->topic, topic, strlen(topic));
    return topic_is_wanted(publisher);
}

static bool send_alerts(tr_publisher *publisher, const tr_held_row *record, tr_error *err)
{
    const tr_columns *columns = publisher->messages.schema.columns;
    for (size_t i = columns->stored_count; i < columns->stored_count + columns->alert_count; i++) {
        if (record->values[i] <= 0) continue;
        tr_topic_write(&publisher->topic, "alert", columns->names[i]);
        if (!topic_is_wanted(publisher)) continue;
        tr_message_row(&publisher->messages, record, (uint64_t)record->values[i], false,
                       &publisher->body);
        if (!tr_publisher_send(publisher, err)) return false;
    }
    return true;
}

static bool send_row(tr_publisher *publisher, uint32_t symbol, tr_error *err)
{
    uint8_t *interest = &publisher->interest[symbol];
    if (*interest == TR_INTEREST_NONE) return true;
    tr_topic_write(&publisher->topic, "row",
                   tr_symbols_name(publisher->messages.schema.symbols, symbol));
    if (*interest == TR_INTEREST_UNKNOWN)
        *interest = topic_is_wanted(publisher) ? TR_INTEREST_SOME : TR_INTEREST_NONE;
    if (*interest == TR_INTEREST_NONE) return true;
    const tr_held_row *record = tr_history_latest(&publisher->history, symbol);
    tr_message_row(&publisher->messages, record, record->seq, false, &publisher->body);
    return tr_publisher_send(publisher, err);
}

static bool take_ticks(tr_publisher *publisher, const tr_results *ticks, bool send, tr_error *err)
{
    for (size_t row = 0; row < ticks->count; row++) {
        const tr_held_row *record = tr_history_add(&publisher->history, ticks, row);
        if (send &&
            !(send_alerts(publisher, record, err) && send_row(publisher, record->symbol, err)))
            return false;
    }
    return true;
}

static bool take_section(tr_publisher *publisher, const tr_results *section, bool send,
                         tr_error *err)
{
    uint64_t seq = publisher->history.section_seq + 1;
    if (send && choose_topic(publisher, "top|")) {
        tr_message_top(&publisher->messages, section, seq, false, &publisher->body);
        if (!tr_publisher_send(publisher, err)) return false;
    }
    tr_history_begin_section(&publisher->history, section->time_ns[0], section->count);
    for (size_t row = 0; row < section->count; row++) {
        const tr_held_row *record = tr_history_add(&publisher->history, section, row);
        if (send && !send_alerts(publisher, record, err)) return false;
    }
    if (send && choose_topic(publisher, "block|")) {
        tr_message_block(&publisher->messages, section, seq, false, &publisher->body);
        if (!tr_publisher_send_block(publisher, err)) return false;
    }
    for (size_t row = 0; send && row < section->count; row++)
        if (!send_row(publisher, section->symbol[row], err)) return false;
    return true;
}

static bool take_results(tr_publisher *publisher, const tr_results *results, bool send,
                         tr_error *err)
{
    const tr_publisher_schema *schema = &publisher->messages.schema;
    size_t symbol_count = tr_symbols_count(schema->symbols);
    if (!tr_history_reserve(&publisher->history, symbol_count, err) ||
        !TR_GROW(publisher->interest, publisher->interest_capacity, symbol_count, err))
        return false;
    if (schema->layout->ticks) return take_ticks(publisher, results, send, err);

    size_t width = schema->columns->stored_count + schema->columns->alert_count;
    for (size_t begin = 0, end = 0; begin < results->count; begin = end) {
        while (end < results->count && results->time_ns[end] == results->time_ns[begin])
            end++;
        for (size_t column = 0; column < width; column++)
            publisher->columns[column] = results->columns[column] + begin;
        tr_results section = {end - begin, width, results->time_ns + begin, results->symbol + begin,
                              publisher->columns};
        if (!take_section(publisher, &section, send, err)) return false;
    }
    return true;
}

bool tr_publisher_publish(tr_publisher *publisher, const tr_results *results, tr_error *err)
{
    return tr_publisher_serve(publisher, err) &&
           take_results(publisher, results, publisher->subscriptions.count > 0, err) &&
           tr_publisher_serve(publisher, err);
}

bool tr_publisher_advance(tr_publisher *publisher, const tr_results *results, tr_error *err)
{
    return take_results(publisher, results, false, err);
}

void tr_publisher_save(const tr_publisher *publisher, tr_bytes *out)
{
    tr_history_save(&publisher->history, publisher->messages.schema.symbols, out);
}

bool tr_publisher_restore(tr_publisher *publisher, tr_cursor *in, tr_error *err)
{
    return tr_history_restore(&publisher->history, publisher->messages.schema.symbols, in, err);
}

bool tr_publisher_status(tr_publisher *publisher, const tr_status *status, tr_error *err)
{
    if (!tr_publisher_serve(publisher, err)) return false;
    publisher->status_seq++;
    if (!publisher->socket || !choose_topic(publisher, "status|")) return true;
    tr_publisher_counts counts = {.seq = publisher->status_seq,
                                  .refused_subscribers = tr_network_refused(publisher->network),
                                  .blocks_withheld = publisher->blocks_withheld,
                                  .history = &publisher->history,
                                  .columns = publisher->started ? publisher->messages.schema.columns
                                                                : NULL};
    tr_message_status(status, &counts, &publisher->body);
    return tr_publisher_send(publisher, err) && tr_publisher_serve(publisher, err);
}
