/* A socket at one endpoint, which knows its peers' comings and goings. */
#ifndef TR_LINK_H
#define TR_LINK_H

#include "feeds/wire/network.h"

/* Start zeroed. */
typedef struct {
    void *socket;
    void *monitor;
    const char *connected_to; /* NULL if it binds */
    size_t connections;
    bool failing; /* a handshake has failed, and the end of its connection comes next */
    bool dropped_was_admitted;
    uint64_t refused;
    int64_t dropped_ns; /* when a connection ended with no retry following so far, or 0 */
} tr_link;

/* Leaves the socket for the caller to set up, and then to bind or connect. */
bool tr_link_open(tr_link *link, tr_network *network, int type, int64_t max_frame_bytes,
                  tr_error *err);
void tr_link_close(tr_link *link);

/* Borrows the endpoint. */
bool tr_link_connect(tr_link *link, tr_network *network, const char *endpoint, tr_error *err);

/* Brings the counts up to date, and connects again where ZeroMQ has given up, as it does after a
 * wrong key, a wrong kind of socket or an oversized frame. Call it a few times a second. */
bool tr_link_tend(tr_link *link, tr_error *err);

#endif
