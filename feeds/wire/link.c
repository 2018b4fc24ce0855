#include "feeds/wire/link.h"

#include "engine/base/clock.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { MAX_ENDPOINT_BYTES = 400, BIND_RETRY_MS = 20 };

#define GIVEN_UP_NS (TR_SECOND_NS / 2)

bool tr_link_open(tr_link *link, tr_network *network, const tr_link_kind *kind, tr_error *err)
{
    /* A full monitor would stall ZeroMQ's own thread. */
    static const tr_socket_option unbounded[] = {{ZMQ_RCVHWM, 0}, {0}};
    link->network = network;
    link->is_plain = kind->is_plain;
    link->socket =
        tr_network_socket(network, kind->type, kind->max_frame_bytes, kind->options, err);
    if (!link->socket || kind->is_untended) return link->socket;
    link->monitor = tr_network_socket(network, ZMQ_PAIR, -1, unbounded, err);
    char address[40];
    snprintf(address, sizeof address, "inproc://monitor-%" PRIx64, tr_wire_unique_id());
    return link->monitor && ((zmq_socket_monitor(link->socket, address, ZMQ_EVENT_ALL) == 0 &&
                              zmq_connect(link->monitor, address) == 0) ||
                             tr_fail_zmq(err, "monitor a socket"));
}

void tr_link_close(tr_link *link)
{
    if (link->monitor) zmq_socket_monitor(link->socket, NULL, 0);
    if (link->socket) zmq_close(link->socket);
    if (link->monitor) zmq_close(link->monitor);
    *link = (tr_link){.refused = link->refused};
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Whether only this machine can reach a socket bound there. */
static bool is_local(const char *endpoint)
{
    if (!starts_with(endpoint, "tcp://")) return starts_with(endpoint, "ipc://");
    const char *start = endpoint + strlen("tcp://");
    const char *port = strrchr(start, ':');
    char host[64];
    if (!port || port - start >= (long)sizeof host) return false;
    snprintf(host, sizeof host, "%.*s", (int)(port - start), start);
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1) return ntohl(address.s_addr) >> 24 == 127;
    return !strcmp(host, "localhost") || !strcmp(host, "lo") || !strcmp(host, "[::1]");
}

/* ZeroMQ reads port 70000 as 4464, and 55x5 as 55. */
static bool has_port(const char *endpoint)
{
    const char *port = strrchr(endpoint, ':') + 1;
    size_t digits = strspn(port, "0123456789");
    long number = strtol(port, NULL, 10);
    return !port[digits] && number >= 1 && number <= 65535;
}

static bool prepare_endpoint(void *socket, const char *endpoint, tr_error *err)
{
    size_t length = strlen(endpoint);
    bool tcp = starts_with(endpoint, "tcp://");
    if (length > MAX_ENDPOINT_BYTES ||
        !(tcp ? has_port(endpoint) : starts_with(endpoint, "ipc://")))
        return tr_fail_usage(err, "'%s' is not an endpoint such as tcp://127.0.0.1:5555 or %s",
                             tr_show(endpoint, length).text, "ipc://FILE");
    return tr_socket_set(socket, ZMQ_IPV6, tcp && strchr(endpoint, '['), err);
}

/* ZeroMQ would delete whatever is at the path, be it another's socket or a user's file. */
static bool ipc_path_is_free(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct stat file;
    if (strlen(path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return false;
    }
    if (lstat(path, &file) != 0) return true;
    if (!S_ISSOCK(file.st_mode)) {
        errno = EEXIST;
        return false;
    }
    memcpy(address.sun_path, path, strlen(path) + 1);
    /* A probe of another type is turned away before a listener can see it as a failed peer. */
    int probe = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0) return false;
    bool stale = connect(probe, (struct sockaddr *)&address, sizeof address) != 0 &&
                 errno != EPROTOTYPE && errno != EAGAIN;
    close(probe);
    errno = EADDRINUSE;
    return stale;
}

static bool bind_once(void *socket, const char *endpoint)
{
    char numeric[MAX_ENDPOINT_BYTES + 1];
    if (starts_with(endpoint, "ipc://") && !ipc_path_is_free(endpoint + strlen("ipc://")))
        return false;
    if (starts_with(endpoint, "tcp://localhost:")) {
        snprintf(numeric, sizeof numeric, "tcp://127.0.0.1%s", strrchr(endpoint, ':'));
        endpoint = numeric;
    }
    return zmq_bind(socket, endpoint) == 0;
}

bool tr_link_bind(tr_link *link, const char *endpoint, int patience_ms, tr_notes *warnings,
                  tr_error *err)
{
    void *socket = link->socket;
    if ((!link->is_plain && !tr_network_make_server(link->network, socket, err)) ||
        !prepare_endpoint(socket, endpoint, err))
        return false;
    tr_excerpt shown = tr_show_text(endpoint);
    for (; !bind_once(socket, endpoint); patience_ms -= BIND_RETRY_MS) {
        if (errno != EADDRINUSE || patience_ms <= 0)
            return tr_fail(err, "cannot bind %s: %s", shown.text, zmq_strerror(errno));
        usleep(BIND_RETRY_MS * 1000);
    }
    int guarded = 0;
    zmq_getsockopt(socket, ZMQ_CURVE_SERVER, &guarded, &(size_t){sizeof guarded});
    return tr_notes_add(warnings, "open_endpoint", !guarded && !is_local(endpoint), err,
                        "%s is open to other machines, unencrypted and with no check of who "
                        "connects; bind 127.0.0.1, or use --key and --allow",
                        shown.text);
}

bool tr_link_connect(tr_link *link, const char *endpoint, tr_error *err)
{
    link->connected_to = endpoint;
    return prepare_endpoint(link->socket, endpoint, err) &&
           tr_network_make_client(link->network, link->socket, err) &&
           (zmq_connect(link->socket, endpoint) == 0 ||
            tr_fail(err, "cannot connect to %s: %s", tr_show_text(endpoint).text,
                    zmq_strerror(errno)));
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
    for (uint16_t event; zmq_recv(link->monitor, &event, sizeof event, ZMQ_DONTWAIT) >= 0;) {
        note(link, event);
        /* A second frame names the endpoint. */
        while (zmq_recv(link->monitor, NULL, 0, ZMQ_DONTWAIT) < 0 && errno == EINTR)
            continue;
    }
    if (!link->connected_to || !link->dropped_ns || tr_steady_ns() - link->dropped_ns < GIVEN_UP_NS)
        return true;
    link->refused += link->dropped_was_admitted;
    link->dropped_ns = 0;
    zmq_disconnect(link->socket, link->connected_to);
    return zmq_connect(link->socket, link->connected_to) == 0 || tr_fail_zmq(err, "connect again");
}
