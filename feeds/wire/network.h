/* A ZeroMQ context with its keys. With `key`, sockets that bind admit only the `allow` keys; with
 * `server-key`, sockets that connect are that server's clients. */
#ifndef TR_NETWORK_H
#define TR_NETWORK_H

#include "engine/options/settings.h"
#include "feeds/wire/keys.h"

#include <pthread.h>
#include <stdatomic.h>
#include <zmq.h>

/* Start zeroed, and do not move it. */
typedef struct {
    void *context;
    bool has_key;
    bool has_server;
    uint8_t public_key[TR_CURVE_KEY_BYTES];
    uint8_t secret_key[TR_CURVE_KEY_BYTES];
    uint8_t server_key[TR_CURVE_KEY_BYTES];
    tr_bytes allowed;
    bool doorman_runs;
    pthread_t doorman;
    void *door;
    atomic_uint_fast64_t refused; /* connections whose key is not allowed */
} tr_network;

/* Close it even after a failure, and its sockets before it. */
bool tr_network_open(tr_network *network, const tr_access_settings *settings, tr_error *err);
void tr_network_close(tr_network *network);

/* A list of these ends with a name of 0. */
typedef struct {
    int name;
    int value;
} tr_socket_option;

/* A socket that drops a peer whose frame is over the limit. Unless the options say otherwise, it
 * does not linger. */
void *tr_network_socket(tr_network *network, int type, int64_t max_frame_bytes,
                        const tr_socket_option *options, tr_error *err);

/* Give a socket the keys, if there are any: before it binds, and before it connects. */
bool tr_network_make_server(tr_network *network, void *socket, tr_error *err);
bool tr_network_make_client(const tr_network *network, void *socket, tr_error *err);

bool tr_socket_set(void *socket, int option, int value, tr_error *err);

/* Sends one frame, never waiting. */
bool tr_socket_send(void *socket, const void *data, size_t length, bool more);

/* Takes a message without waiting, into its first frame and, if it has more, its last. Gives how
 * many of those two it filled; with 0, errno says why. */
int tr_socket_receive(void *socket, zmq_msg_t frames[2]);

/* Records the cause in errno. */
#define tr_fail_zmq(err, doing) tr_fail(err, "cannot %s: %s", doing, zmq_strerror(zmq_errno()))

/* Differs from call to call and from process to process. */
uint64_t tr_wire_unique_id(void);

#endif
