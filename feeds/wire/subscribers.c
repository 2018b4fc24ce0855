#include "feeds/wire/subscribers.h"

#include "engine/base/memory.h"
#include "feeds/wire/link.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_UPSTREAM_FRAME_BYTES = 4096,
    MAX_HEARD_AT_ONCE = 4096,
    MAX_REQUEST_BYTES = 8 << 20,
    MAX_QUEUED_BULK_BYTES = 256 << 20,
    LINGER_MS = 1000,
    BIND_PATIENCE_MS = 500,
};

enum { INTEREST_UNKNOWN, INTEREST_NONE, INTEREST_SOME };

struct tr_subscribers {
    tr_network *network;
    tr_link link;
    int descriptor;
    bool more_to_hear;
    tr_subscriptions subscriptions;
    uint8_t *interest; /* in each symbol's rows */
    size_t interest_capacity;
    tr_bytes requests; /* sized prefixes */
    size_t taken_bytes;
    uint64_t bulk_withheld;
    atomic_size_t queued_bulk_bytes;
};

tr_subscribers *tr_subscribers_new(const tr_settings *settings, tr_notes *warnings, tr_error *err)
{
    const tr_publishing_settings *asked = &settings->publishing;
    const tr_link_kind kind = {.type = ZMQ_XPUB,
                               .max_frame_bytes = MAX_UPSTREAM_FRAME_BYTES,
                               .is_untended = true,
                               .options = {{ZMQ_SNDHWM, (int)asked->queue},
                                           {ZMQ_XPUB_VERBOSE, 1},
                                           {ZMQ_LINGER, LINGER_MS}}};
    tr_subscribers *subscribers = tr_allocate(sizeof *subscribers, err);
    if (!subscribers) return NULL;
    tr_link *link = &subscribers->link;
    subscribers->network = tr_network_new(&settings->access, err);
    bool ok = subscribers->network && tr_link_open(link, subscribers->network, &kind, err);
    for (size_t i = 0; ok && i < asked->endpoints.count; i++)
        ok = tr_link_bind(link, asked->endpoints.items[i].text, BIND_PATIENCE_MS, warnings, err);
    if (ok && (zmq_getsockopt(link->socket, ZMQ_FD, &subscribers->descriptor,
                              &(size_t){sizeof(int)}) == 0 ||
               tr_fail_zmq(err, "watch for subscribers")))
        return subscribers;
    tr_subscribers_free(subscribers);
    return NULL;
}

void tr_subscribers_free(tr_subscribers *subscribers)
{
    if (!subscribers) return;
    tr_link_close(&subscribers->link);
    tr_network_free(subscribers->network);
    tr_subscriptions_free(&subscribers->subscriptions);
    tr_bytes_free(&subscribers->requests);
    free(subscribers->interest);
    free(subscribers);
}

tr_subscribers_status tr_subscribers_get_status(const tr_subscribers *subscribers)
{
    return (tr_subscribers_status){.descriptor = subscribers->descriptor,
                                   .any = subscribers->subscriptions.count > 0,
                                   .busy = subscribers->more_to_hear ||
                                           subscribers->taken_bytes < subscribers->requests.length,
                                   .has_room_for_bulk =
                                       subscribers->queued_bulk_bytes < MAX_QUEUED_BULK_BYTES,
                                   .bulk_withheld = subscribers->bulk_withheld,
                                   .refused = tr_network_refused(subscribers->network)};
}

static bool hear(tr_subscribers *subscribers, bool subscribes, tr_cell prefix,
                 const tr_symbols *symbols, tr_error *err)
{
    if (!subscribes) tr_subscriptions_remove(&subscribers->subscriptions, prefix);
    if (subscribes && !tr_topic_begins(prefix, "fetch|") &&
        !tr_subscriptions_add(&subscribers->subscriptions, prefix, err))
        return false;
    tr_symbol_range changed = tr_prefix_symbols(prefix, symbols);
    if (subscribers->subscriptions.overflowed) changed = (tr_symbol_range){0, SIZE_MAX};
    changed.end = tr_min_size(changed.end, subscribers->interest_capacity);
    if (changed.begin < changed.end)
        memset(subscribers->interest + changed.begin, INTEREST_UNKNOWN,
               changed.end - changed.begin);
    if (subscribes && subscribers->requests.length < MAX_REQUEST_BYTES)
        tr_bytes_add_sized(&subscribers->requests, prefix.text, prefix.length);
    return tr_bytes_ok(&subscribers->requests, err);
}

bool tr_subscribers_listen(tr_subscribers *subscribers, const tr_symbols *symbols, tr_error *err)
{
    if (!TR_GROW(subscribers->interest, subscribers->interest_capacity, tr_symbols_count(symbols),
                 err))
        return false;
    if (subscribers->taken_bytes == subscribers->requests.length)
        subscribers->taken_bytes = subscribers->requests.length = 0;
    char data[1 + TR_MAX_TOPIC_BYTES];
    for (int heard = 0; heard < MAX_HEARD_AT_ONCE; heard++) {
        int length = zmq_recv(subscribers->link.socket, data, sizeof data, ZMQ_DONTWAIT);
        subscribers->more_to_hear = length >= 0 || errno == EINTR;
        if (!subscribers->more_to_hear)
            return errno == EAGAIN || tr_fail_zmq(err, "read subscriptions");
        if (length >= 1 && length <= (int)sizeof data && (data[0] == 0 || data[0] == 1) &&
            !hear(subscribers, data[0], (tr_cell){data + 1, (size_t)length - 1}, symbols, err))
            return false;
    }
    return true;
}

bool tr_subscribers_next_request(tr_subscribers *subscribers, tr_cell *request)
{
    const tr_bytes *requests = &subscribers->requests;
    if (subscribers->taken_bytes == requests->length) return false;
    tr_cursor waiting = {.at = requests->data + subscribers->taken_bytes,
                         .left = requests->length - subscribers->taken_bytes};
    request->text = tr_cursor_sized(&waiting, &request->length);
    subscribers->taken_bytes = requests->length - waiting.left;
    return true;
}

bool tr_subscribers_want(const tr_subscribers *subscribers, const tr_bytes *topic)
{
    return topic->failed || /* so that sending reports it */
           tr_subscriptions_match(&subscribers->subscriptions,
                                  (tr_cell){topic->data, topic->length});
}

bool tr_subscribers_want_row(tr_subscribers *subscribers, const tr_symbols *symbols,
                             uint32_t symbol, tr_bytes *topic)
{
    uint8_t *interest = &subscribers->interest[symbol];
    if (*interest == INTEREST_NONE) return false;
    tr_topic_write(topic, "row", tr_symbols_name(symbols, symbol));
    if (*interest == INTEREST_UNKNOWN)
        *interest = tr_subscribers_want(subscribers, topic) ? INTEREST_SOME : INTEREST_NONE;
    return *interest == INTEREST_SOME;
}

static bool send_topic(void *socket, const tr_bytes *topic, const tr_bytes *body, tr_error *err)
{
    return tr_bytes_ok(topic, err) && tr_bytes_ok(body, err) &&
           (tr_socket_send(socket, topic->data, topic->length, true) ||
            tr_fail_zmq(err, "publish"));
}

bool tr_subscribers_send(tr_subscribers *subscribers, const tr_bytes *topic, const tr_bytes *body,
                         tr_error *err)
{
    void *socket = subscribers->link.socket;
    return send_topic(socket, topic, body, err) &&
           (tr_socket_send(socket, body->data, body->length, false) || tr_fail_zmq(err, "publish"));
}

/* The queue's limit counts messages, and these may be megabytes, so their bytes are counted. */
typedef struct {
    tr_bytes body;
    atomic_size_t *queued_bytes;
} queued_bulk;

static void release_bulk(void *data, void *context)
{
    (void)data;
    queued_bulk *bulk = context;
    *bulk->queued_bytes -= bulk->body.length;
    tr_bytes_free(&bulk->body);
    free(bulk);
}

bool tr_subscribers_send_bulk(tr_subscribers *subscribers, const tr_bytes *topic, tr_bytes *body,
                              tr_error *err)
{
    if (!tr_subscribers_get_status(subscribers).has_room_for_bulk) {
        subscribers->bulk_withheld++;
        return true;
    }
    if (!send_topic(subscribers->link.socket, topic, body, err)) return false;
    queued_bulk *bulk = tr_allocate(sizeof *bulk, err);
    if (!bulk) return false;
    *bulk = (queued_bulk){*body, &subscribers->queued_bulk_bytes};
    *body = (tr_bytes){0};
    subscribers->queued_bulk_bytes += bulk->body.length;
    zmq_msg_t message;
    if (zmq_msg_init_data(&message, bulk->body.data, bulk->body.length, release_bulk, bulk)) {
        release_bulk(NULL, bulk);
        return tr_fail_memory(err);
    }
    while (zmq_msg_send(&message, subscribers->link.socket, ZMQ_DONTWAIT) < 0) {
        if (errno == EINTR) continue;
        tr_fail_zmq(err, "publish");
        zmq_msg_close(&message);
        return false;
    }
    return true;
}
