#include "feeds/wire/outlet.h"

#include "engine/base/clock.h"
#include "engine/base/memory.h"

#include <errno.h>
#include <stdlib.h>

enum { QUEUE = 256, MAX_UPSTREAM_FRAME_BYTES = 4096 };

/* Longer than ZeroMQ waits to connect again, and shorter than a receiver waits to bind. */
#define TURN_NS (TR_SECOND_NS / 2)

static bool take_turn(tr_outlet *outlet, bool binds, tr_notes *warnings, tr_error *err)
{
    static const tr_link_kind push = {ZMQ_PUSH, MAX_UPSTREAM_FRAME_BYTES,
                                      .options = {{ZMQ_SNDHWM, QUEUE}, {ZMQ_IMMEDIATE, 1}}};
    static const tr_link_kind pub = {
        ZMQ_XPUB, MAX_UPSTREAM_FRAME_BYTES,
        .options = {
            {ZMQ_SNDHWM, QUEUE}, {ZMQ_IMMEDIATE, 1}, {ZMQ_XPUB_NODROP, 1}, {ZMQ_XPUB_VERBOSER, 1}}};
    tr_link_close(&outlet->link);
    outlet->turn_ends_ns = tr_steady_ns() + TURN_NS;
    if (!tr_link_open(&outlet->link, &outlet->network, outlet->asked.pushes ? &push : &pub, err))
        return false;
    if (binds) {
        if (tr_link_bind(&outlet->link, outlet->asked.endpoint, 0, warnings, err)) return true;
        bool is_anothers = errno == EADDRINUSE || errno == EADDRNOTAVAIL || errno == ENODEV;
        if (err->usage || !is_anothers || !outlet->may_connect) return false;
        outlet->may_bind = false;
    }
    return tr_link_connect(&outlet->link, outlet->asked.endpoint, err);
}

bool tr_outlet_open(tr_outlet *outlet, const tr_settings *settings, tr_notes *warnings,
                    tr_error *err)
{
    outlet->asked = settings->sending;
    outlet->resend = UINT64_MAX;
    if (outlet->asked.pushes && outlet->asked.subscribers > 1)
        return tr_fail_usage(err, "--subscribers needs --socket pub");
    outlet->may_bind = !settings->access.server_key;
    outlet->may_connect =
        !outlet->may_bind || !(settings->access.key || strstr(outlet->asked.endpoint, "//*") ||
                               strstr(outlet->asked.endpoint, "//0.0.0.0:"));
    return tr_network_open(&outlet->network, &settings->access, err) &&
           take_turn(outlet, outlet->may_bind, warnings, err);
}

void tr_outlet_close(tr_outlet *outlet, bool flush)
{
    if (flush) zmq_setsockopt(outlet->link.socket, ZMQ_LINGER, &(int){-1}, sizeof(int));
    tr_link_close(&outlet->link);
    tr_network_close(&outlet->network);
}

static tr_peer *find_peer(tr_outlet *outlet, uint64_t id)
{
    for (size_t i = 0; i < outlet->peer_count; i++)
        if (outlet->peers[i].id == id) return &outlet->peers[i];
    return NULL;
}

static void note_subscription(tr_outlet *outlet, bool subscribes, const char *topic, size_t length)
{
    if (length == 0 && (subscribes || outlet->subscribers))
        outlet->subscribers += subscribes ? 1 : (size_t)-1;
    if (strncmp(topic, TR_RECEIVER_TOPIC, strlen(TR_RECEIVER_TOPIC)) != 0) return;
    uint64_t id = strtoull(topic + strlen(TR_RECEIVER_TOPIC), NULL, 16);
    tr_peer *peer = find_peer(outlet, id);
    if (peer && !subscribes) *peer = outlet->peers[--outlet->peer_count];
    if (!peer && subscribes && outlet->peer_count < TR_MAX_RECEIVERS)
        outlet->peers[outlet->peer_count++] = (tr_peer){.id = id};
    outlet->joined |= subscribes;
    outlet->most_peers = tr_max_size(outlet->most_peers, outlet->peer_count);
}

static void note_ack(tr_outlet *outlet, uint64_t stream, const char *data)
{
    tr_ack ack;
    memcpy(&ack, data, sizeof ack);
    if (ack.version != TR_WIRE_VERSION || ack.stream != stream) return;
    if (ack.flags & TR_ACK_RESEND && ack.next < outlet->resend) outlet->resend = ack.next;
    tr_peer *peer = find_peer(outlet, ack.receiver);
    if (!peer) return;
    peer->acknowledged = ack.next;
    if (peer->ended || !(ack.flags & TR_ACK_ENDED) || !outlet->end_sent) return;
    peer->ended = true;
    outlet->ended_peers++;
}

static bool read_upstream(tr_outlet *outlet, uint64_t stream, tr_error *err)
{
    for (;;) {
        char data[64] = {0};
        int length = zmq_recv(outlet->link.socket, data, sizeof data - 1, ZMQ_DONTWAIT);
        if (length < 0) return errno == EAGAIN || errno == EINTR || tr_fail_zmq(err, "receive");
        if (length > 0 && (data[0] == 0 || data[0] == 1))
            note_subscription(outlet, data[0], data + 1, (size_t)length - 1);
        else if (length >= (int)sizeof(tr_ack) && !memcmp(data, TR_ACK_MAGIC, TR_MAGIC_BYTES))
            note_ack(outlet, stream, data);
    }
}

bool tr_outlet_listen(tr_outlet *outlet, uint64_t stream, int timeout_ms, tr_error *err)
{
    tr_link *link = &outlet->link;
    if (timeout_ms)
        zmq_poll(&(zmq_pollitem_t){.socket = link->socket, .events = ZMQ_POLLIN}, 1, timeout_ms);
    if (!outlet->asked.pushes && !read_upstream(outlet, stream, err)) return false;
    if (!timeout_ms) return true;
    if (!tr_link_tend(link, err)) return false;
    outlet->met |= link->connections || outlet->subscribers;
    if (outlet->met || !outlet->may_bind || !outlet->may_connect ||
        tr_steady_ns() < outlet->turn_ends_ns)
        return true;
    tr_notes repeated = {0};
    bool ok = take_turn(outlet, link->connected_to, &repeated, err);
    tr_notes_free(&repeated);
    return ok;
}

bool tr_outlet_is_heard(const tr_outlet *outlet)
{
    if (outlet->asked.pushes) return outlet->link.connections;
    return outlet->subscribers + outlet->ended_peers >= outlet->asked.subscribers &&
           outlet->peer_count + outlet->ended_peers >= tr_outlet_peers_needed(outlet);
}

size_t tr_outlet_peers_needed(const tr_outlet *outlet)
{
    return tr_min_size(outlet->asked.subscribers, outlet->most_peers);
}
