/* A ZeroMQ context with its keys. With `key`, sockets that bind admit only the `allow` keys; with
 * `server-key`, sockets that connect are that server's clients. */
#ifndef TR_NETWORK_H
#define TR_NETWORK_H

#include "engine/base/notes.h"
#include "engine/options/settings.h"

#include <zmq.h>

typedef struct tr_network tr_network;

/* The caller owns the result, and closes its sockets before freeing it. */
tr_network *tr_network_new(const tr_access_settings *settings, tr_error *err);
void tr_network_free(tr_network *network);

/* A socket that does not linger, and drops a peer that sends a frame over the limit. */
void *tr_network_socket(tr_network *network, int type, int64_t max_frame_bytes, tr_error *err);

/* Makes it a CURVE server if there is a key. Call it before binding. */
bool tr_network_guard(tr_network *network, void *socket, tr_error *err);

/* Waits up to `patience_ms` for an address that is in use. Adds a warning if the socket is not
 * guarded and other machines can reach the endpoint. */
bool tr_network_bind(void *socket, const char *endpoint, int patience_ms, tr_notes *warnings,
                     tr_error *err);
bool tr_network_connect(tr_network *network, void *socket, const char *endpoint, tr_error *err);

/* A socket that reports the events of another, which must not be bound or connected yet. */
void *tr_network_monitor(tr_network *network, void *socket, tr_error *err);
/* The next ZMQ_EVENT_*, or 0. */
int tr_monitor_next(void *monitor);
/* Closes both. Either may be NULL. */
void tr_monitor_close(void *monitor, void *socket);

/* Connections refused because their key is not allowed. */
uint64_t tr_network_refused(const tr_network *network);

bool tr_socket_set(void *socket, int option, int value, tr_error *err);

/* Sends one frame, never waiting. */
bool tr_socket_send(void *socket, const void *data, size_t length, bool more);

/* Records the cause in errno. */
#define tr_fail_zmq(err, doing) tr_fail(err, "cannot %s: %s", doing, zmq_strerror(zmq_errno()))

/* Differs from call to call and from process to process. */
uint64_t tr_wire_unique_id(void);

#endif
