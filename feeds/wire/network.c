#include "feeds/wire/network.h"

#include "engine/base/clock.h"
#include "engine/base/random.h"
#include "feeds/wire/keys.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { MAX_ENDPOINT_BYTES = 400, BIND_RETRY_MS = 20 };

struct tr_network {
    void *context;
    bool has_key;
    bool has_server;
    tr_key_pair key;
    uint8_t server_key[TR_CURVE_KEY_BYTES];
    tr_bytes allowed;
    bool doorman_runs;
    pthread_t doorman;
    void *door;
    atomic_uint_fast64_t refused;
    unsigned monitor_count;
};

static bool read_keys(tr_network *network, const tr_access_settings *settings, tr_error *err)
{
    const char *key = settings->key, *server = settings->server_key;
    if (key && !settings->allowed.count && !server)
        return tr_fail_usage(err, "--key needs --allow (to serve) or --server-key (to connect)");

    network->has_key = key;
    network->has_server = server;
    if (key && !tr_keys_read_pair(key, &network->key, err)) return false;
    if (server && !tr_keys_read_public(server, network->server_key, err)) return false;
    for (size_t i = 0; i < settings->allowed.count; i++)
        if (!tr_keys_read_allowed(settings->allowed.items[i].text, &network->allowed, err))
            return false;
    return true;
}

tr_network *tr_network_new(const tr_access_settings *settings, tr_error *err)
{
    tr_network *network = calloc(1, sizeof *network);
    if (!network) {
        tr_fail_memory(err);
        return NULL;
    }
    if (read_keys(network, settings, err)) {
        network->context = zmq_ctx_new();
        if (network->context) return network;
        tr_fail_zmq(err, "start ZeroMQ");
    }
    tr_network_free(network);
    return NULL;
}

void tr_network_free(tr_network *network)
{
    if (!network) return;
    while (network->context && zmq_ctx_term(network->context) != 0 && errno == EINTR)
        continue;
    if (network->doorman_runs) pthread_join(network->doorman, NULL);
    tr_bytes_free(&network->allowed);
    explicit_bzero(&network->key, sizeof network->key);
    free(network);
}

static bool set_bytes(void *socket, int option, const void *value, size_t length, tr_error *err)
{
    return zmq_setsockopt(socket, option, value, length) == 0 ||
           tr_fail_zmq(err, "set a socket's option");
}

bool tr_socket_set(void *socket, int option, int value, tr_error *err)
{
    return set_bytes(socket, option, &value, sizeof value, err);
}

bool tr_socket_send(void *socket, const void *data, size_t length, bool more)
{
    while (zmq_send(socket, data, length, ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0)) < 0)
        if (errno != EINTR) return false;
    return true;
}

void *tr_network_socket(tr_network *network, int type, int64_t max_frame_bytes, tr_error *err)
{
    void *socket = zmq_socket(network->context, type);
    if (!socket) {
        tr_fail_zmq(err, "make a socket");
        return NULL;
    }
    /* Keep-alives find a peer that vanished. ZeroMQ's own heartbeats can abort the process. */
    if (tr_socket_set(socket, ZMQ_LINGER, 0, err) &&
        tr_socket_set(socket, ZMQ_TCP_KEEPALIVE, 1, err) &&
        tr_socket_set(socket, ZMQ_TCP_KEEPALIVE_IDLE, 30, err) &&
        tr_socket_set(socket, ZMQ_TCP_KEEPALIVE_INTVL, 5, err) &&
        set_bytes(socket, ZMQ_MAXMSGSIZE, &max_frame_bytes, sizeof max_frame_bytes, err))
        return socket;
    zmq_close(socket);
    return NULL;
}

static bool is_allowed(const tr_network *network, const void *key)
{
    for (size_t at = 0; at < network->allowed.length; at += TR_CURVE_KEY_BYTES)
        if (memcmp(network->allowed.data + at, key, TR_CURVE_KEY_BYTES) == 0) return true;
    return false;
}

/* Answers one request of the authentication protocol, ZAP (ZeroMQ RFC 27). */
static bool answer_door(tr_network *network)
{
    enum { REQUEST_ID = 1, CLIENT_KEY = 6 };
    char id[64];
    int id_length = 0;
    bool admit = false;
    for (int frame = 0, more = 1; more; frame++) {
        char data[sizeof id];
        int length;
        while ((length = zmq_recv(network->door, data, sizeof data, 0)) < 0)
            if (errno != EINTR) return false;
        if (frame == REQUEST_ID && length <= (int)sizeof id)
            memcpy(id, data, (size_t)(id_length = length));
        if (frame == CLIENT_KEY) admit = length == TR_CURVE_KEY_BYTES && is_allowed(network, data);
        if (zmq_getsockopt(network->door, ZMQ_RCVMORE, &more, &(size_t){sizeof more})) return false;
    }
    network->refused += !admit;
    return tr_socket_send(network->door, "1.0", 3, true) &&
           tr_socket_send(network->door, id, (size_t)id_length, true) &&
           tr_socket_send(network->door, admit ? "200" : "400", 3, true) &&
           tr_socket_send(network->door, "", 0, true) &&
           tr_socket_send(network->door, "", 0, true) &&
           tr_socket_send(network->door, "", 0, false);
}

static void *keep_door(void *context)
{
    tr_network *network = context;
    while (answer_door(network))
        continue;
    /* With no handler ZeroMQ admits everyone, so the socket stays until the context ends. */
    while (zmq_poll(&(zmq_pollitem_t){.socket = network->door}, 1, 100) >= 0 || errno != ETERM)
        continue;
    zmq_close(network->door);
    return NULL;
}

static bool start_doorman(tr_network *network, tr_error *err)
{
    network->door = tr_network_socket(network, ZMQ_REP, -1, err);
    if (!network->door) return false;
    if (zmq_bind(network->door, "inproc://zeromq.zap.01") == 0) {
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        errno = pthread_create(&network->doorman, NULL, keep_door, network);
        network->doorman_runs = errno == 0;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    if (network->doorman_runs) return true;
    tr_fail_zmq(err, "start checking keys");
    zmq_close(network->door);
    return false;
}

bool tr_network_guard(tr_network *network, void *socket, tr_error *err)
{
    if (!network->has_key) return true;
    if (!network->allowed.length)
        return tr_fail_usage(err, "binding with --key needs --allow, to say who is admitted");
    return (network->doorman_runs || start_doorman(network, err)) &&
           tr_socket_set(socket, ZMQ_CURVE_SERVER, 1, err) &&
           set_bytes(socket, ZMQ_CURVE_SECRETKEY, network->key.secret_key, TR_CURVE_KEY_BYTES,
                     err) &&
           set_bytes(socket, ZMQ_ZAP_DOMAIN, "tickrank", strlen("tickrank"), err);
}

uint64_t tr_network_refused(const tr_network *network)
{
    return network->refused;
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
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0) return false;
    bool stale =
        connect(probe, (struct sockaddr *)&address, sizeof address) != 0 && errno != EAGAIN;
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

bool tr_network_bind(void *socket, const char *endpoint, int patience_ms, tr_notes *warnings,
                     tr_error *err)
{
    if (!prepare_endpoint(socket, endpoint, err)) return false;
    tr_excerpt shown = tr_show(endpoint, strlen(endpoint));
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

bool tr_network_connect(tr_network *network, void *socket, const char *endpoint, tr_error *err)
{
    if (!prepare_endpoint(socket, endpoint, err)) return false;
    if (network->has_server &&
        !(set_bytes(socket, ZMQ_CURVE_SERVERKEY, network->server_key, TR_CURVE_KEY_BYTES, err) &&
          set_bytes(socket, ZMQ_CURVE_PUBLICKEY, network->key.public_key, TR_CURVE_KEY_BYTES,
                    err) &&
          set_bytes(socket, ZMQ_CURVE_SECRETKEY, network->key.secret_key, TR_CURVE_KEY_BYTES, err)))
        return false;
    return zmq_connect(socket, endpoint) == 0 ||
           tr_fail(err, "cannot connect to %s: %s", tr_show(endpoint, strlen(endpoint)).text,
                   zmq_strerror(errno));
}

void *tr_network_monitor(tr_network *network, void *socket, tr_error *err)
{
    char address[40];
    snprintf(address, sizeof address, "inproc://monitor-%u", network->monitor_count++);
    void *monitor = tr_network_socket(network, ZMQ_PAIR, -1, err);
    if (!monitor) return NULL;
    /* A full monitor would block ZeroMQ's own thread. */
    if (zmq_setsockopt(monitor, ZMQ_RCVHWM, &(int){0}, sizeof(int)) == 0 &&
        zmq_socket_monitor(socket, address, ZMQ_EVENT_ALL) == 0 &&
        zmq_connect(monitor, address) == 0)
        return monitor;
    tr_fail_zmq(err, "monitor a socket");
    tr_monitor_close(monitor, NULL);
    return NULL;
}

int tr_monitor_next(void *monitor)
{
    uint16_t event;
    if (zmq_recv(monitor, &event, sizeof event, ZMQ_DONTWAIT) < 0) return 0;
    while (zmq_recv(monitor, NULL, 0, ZMQ_DONTWAIT) < 0 && errno == EINTR)
        continue;
    return event;
}

void tr_monitor_close(void *monitor, void *socket)
{
    if (socket) {
        zmq_socket_monitor(socket, NULL, 0);
        zmq_close(socket);
    }
    if (monitor) zmq_close(monitor);
}

uint64_t tr_wire_unique_id(void)
{
    uint64_t id;
    if (getrandom(&id, sizeof id, 0) == sizeof id) return id;
    id = (uint64_t)tr_wall_ns() ^ (uint64_t)getpid() << 40;
    return tr_random(&id);
}
