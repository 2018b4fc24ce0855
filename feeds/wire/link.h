/* One ZeroMQ socket, from its options to its endpoints, and the comings and goings of its peers. */
#ifndef TR_LINK_H
#define TR_LINK_H

#include "engine/base/notes.h"
#include "feeds/wire/network.h"

typedef struct {
    int type;                /* such as ZMQ_PULL */
    int64_t max_frame_bytes; /* a peer that sends more is dropped */
    bool is_plain;           /* it binds with no keys, even if the network has them */
    bool is_untended;        /* it keeps no counts, and so needs no tr_link_tend */
    tr_socket_option options[5];
} tr_link_kind;

/* Start zeroed. */
typedef struct {
    void *socket;
    size_t connections;
    uint64_t refused;
    const char *connected_to; /* NULL if it binds */

    tr_network *network;
    bool is_plain;
    void *monitor;
    bool failing; /* a handshake has failed, and the end of its connection comes next */
    bool dropped_was_admitted;
    int64_t dropped_ns; /* when a connection ended with no retry following so far, or 0 */
} tr_link;

/* Borrows the network. Bind or connect next, and close it even after a failure. */
bool tr_link_open(tr_link *link, tr_network *network, const tr_link_kind *kind, tr_error *err);
void tr_link_close(tr_link *link);

/* Waits up to `patience_ms` for an address that is in use, and leaves a failure's cause in errno.
 * Adds a warning if other machines can reach the endpoint without a key. */
bool tr_link_bind(tr_link *link, const char *endpoint, int patience_ms, tr_notes *warnings,
                  tr_error *err);
/* Borrows the endpoint. */
bool tr_link_connect(tr_link *link, const char *endpoint, tr_error *err);

/* Brings the counts up to date, and connects again where ZeroMQ has given up, as it does after a
 * wrong key, a wrong kind of socket or an oversized frame. Call it a few times a second. */
bool tr_link_tend(tr_link *link, tr_error *err);

#endif
