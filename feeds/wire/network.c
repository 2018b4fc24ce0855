#include "feeds/wire/network.h"

#include "engine/base/clock.h"
#include "engine/base/random.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

bool tr_network_open(tr_network *network, const tr_access_settings *settings, tr_error *err)
{
    const char *key = settings->key, *server = settings->server_key;
    if (key && !settings->allowed.count && !server)
        return tr_fail_usage(err, "--key needs --allow (to serve) or --server-key (to connect)");

    network->has_key = key;
    network->has_server = server;
    if (key && !tr_keys_read(key, network->public_key, network->secret_key, err)) return false;
    if (server && !tr_keys_read(server, network->server_key, NULL, err)) return false;
    for (size_t i = 0; i < settings->allowed.count; i++)
        if (!tr_keys_read_allowed(settings->allowed.items[i].text, &network->allowed, err))
            return false;
    network->context = zmq_ctx_new();
    return network->context || tr_fail_zmq(err, "start ZeroMQ");
}

void tr_network_close(tr_network *network)
{
    while (network->context && zmq_ctx_term(network->context) != 0 && errno == EINTR)
        continue;
    if (network->doorman_runs) pthread_join(network->doorman, NULL);
    tr_bytes_free(&network->allowed);
    explicit_bzero(network, sizeof *network);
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

int tr_socket_receive(void *socket, zmq_msg_t frames[2])
{
    for (int last = 0;; last = 1) {
        while (zmq_msg_recv(&frames[last], socket, ZMQ_DONTWAIT) < 0)
            if (errno != EINTR) return 0;
        if (!zmq_msg_more(&frames[last])) return last + 1;
    }
}

static bool set_all(void *socket, const tr_socket_option *options, tr_error *err)
{
    for (; options && options->name; options++)
        if (!tr_socket_set(socket, options->name, options->value, err)) return false;
    return true;
}

void *tr_network_socket(tr_network *network, int type, int64_t max_frame_bytes,
                        const tr_socket_option *options, tr_error *err)
{
    /* Keep-alives find a peer that vanished. ZeroMQ's own heartbeats can abort the process. */
    static const tr_socket_option usual[] = {{ZMQ_LINGER, 0},
                                             {ZMQ_TCP_KEEPALIVE, 1},
                                             {ZMQ_TCP_KEEPALIVE_IDLE, 30},
                                             {ZMQ_TCP_KEEPALIVE_INTVL, 5},
                                             {0}};
    void *socket = zmq_socket(network->context, type);
    if (!socket) {
        tr_fail_zmq(err, "make a socket");
        return NULL;
    }
    if (set_all(socket, usual, err) && set_all(socket, options, err) &&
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
    network->door = tr_network_socket(network, ZMQ_REP, -1, NULL, err);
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

bool tr_network_make_server(tr_network *network, void *socket, tr_error *err)
{
    if (!network->has_key) return true;
    if (!network->allowed.length)
        return tr_fail_usage(err, "binding with --key needs --allow, to say who is admitted");
    return (network->doorman_runs || start_doorman(network, err)) &&
           tr_socket_set(socket, ZMQ_CURVE_SERVER, 1, err) &&
           set_bytes(socket, ZMQ_CURVE_SECRETKEY, network->secret_key, TR_CURVE_KEY_BYTES, err) &&
           set_bytes(socket, ZMQ_ZAP_DOMAIN, "tickrank", strlen("tickrank"), err);
}

bool tr_network_make_client(const tr_network *network, void *socket, tr_error *err)
{
    return !network->has_server ||
           (set_bytes(socket, ZMQ_CURVE_SERVERKEY, network->server_key, TR_CURVE_KEY_BYTES, err) &&
            set_bytes(socket, ZMQ_CURVE_PUBLICKEY, network->public_key, TR_CURVE_KEY_BYTES, err) &&
            set_bytes(socket, ZMQ_CURVE_SECRETKEY, network->secret_key, TR_CURVE_KEY_BYTES, err));
}

uint64_t tr_wire_unique_id(void)
{
    uint64_t id;
    if (getrandom(&id, sizeof id, 0) == sizeof id) return id;
    id = (uint64_t)tr_wall_ns() ^ (uint64_t)getpid() << 40;
    return tr_random(&id);
}
