#include "feeds/wire/link.h"

#include "engine/base/clock.h"

#define GIVEN_UP_NS (TR_SECOND_NS / 2)

bool tr_link_open(tr_link *link, tr_network *network, int type, int64_t max_frame_bytes,
                  tr_error *err)
{
    link->socket = tr_network_socket(network, type, max_frame_bytes, err);
    if (link->socket) link->monitor = tr_network_monitor(network, link->socket, err);
    return link->monitor;
}

void tr_link_close(tr_link *link)
{
    tr_monitor_close(link->monitor, link->socket);
    *link = (tr_link){.refused = link->refused};
}

bool tr_link_connect(tr_link *link, tr_network *network, const char *endpoint, tr_error *err)
{
    link->connected_to = endpoint;
    return tr_network_connect(network, link->socket, endpoint, err);
}

static void note(tr_link *link, int event)
{
    switch (event) {
    case ZMQ_EVENT_HANDSHAKE_SUCCEEDED:
        link->connections++;
        break;
    case ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL:
    case ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL:
    case ZMQ_EVENT_HANDSHAKE_FAILED_AUTH:
        /* One failure may be told twice before its connection ends. */
        link->refused += !link->failing;
        link->failing = true;
        break;
    case ZMQ_EVENT_DISCONNECTED:
        link->dropped_was_admitted = !link->failing;
        link->connections -= !link->failing && link->connections;
        link->failing = false;
        link->dropped_ns = tr_steady_ns();
        break;
    case ZMQ_EVENT_CONNECT_RETRIED:
    case ZMQ_EVENT_CONNECTED:
        link->dropped_ns = 0;
        break;
    default:
        break;
    }
}

bool tr_link_tend(tr_link *link, tr_error *err)
{
    for (int event; (event = tr_monitor_next(link->monitor));)
        note(link, event);
    if (!link->connected_to || !link->dropped_ns || tr_steady_ns() - link->dropped_ns < GIVEN_UP_NS)
        return true;
    link->refused += link->dropped_was_admitted;
    link->dropped_ns = 0;
    zmq_disconnect(link->socket, link->connected_to);
    return zmq_connect(link->socket, link->connected_to) == 0 || tr_fail_zmq(err, "connect again");
}
