/* A sender's socket, and who listens to it. It serves a receiver that connects or one that binds:
 * until one has come, it takes turns at binding and connecting. */
#ifndef TR_OUTLET_H
#define TR_OUTLET_H

#include "feeds/wire/binary.h"
#include "feeds/wire/link.h"

typedef struct {
    uint64_t id;
    uint64_t acknowledged;
    bool ended;
} tr_peer;

/* Start zeroed. */
typedef struct {
    tr_sending_settings asked;
    tr_network network;
    tr_link link;
    bool may_bind;
    bool may_connect;
    bool met;
    int64_t turn_ends_ns;

    size_t subscribers;              /* of any kind */
    tr_peer peers[TR_MAX_RECEIVERS]; /* those that acknowledge */
    size_t peer_count;
    size_t most_peers;
    size_t ended_peers; /* counting those that have left since */
    bool end_sent; /* the owner sets this: an end acknowledged earlier is that of an earlier run */
    bool joined;   /* a peer has come; the owner clears this */
    uint64_t resend; /* the earliest tick asked for, or UINT64_MAX; the owner resets this */
} tr_outlet;

bool tr_outlet_open(tr_outlet *outlet, const tr_settings *settings, tr_notes *warnings,
                    tr_error *err);
/* With `flush`, waits until all that was sent has left. */
void tr_outlet_close(tr_outlet *outlet, bool flush);

/* Waits up to `timeout_ms` for subscriptions and acknowledgements of `stream`, and takes them. */
bool tr_outlet_listen(tr_outlet *outlet, uint64_t stream, int timeout_ms, tr_error *err);

/* Whether all who should listen do. Once one has acknowledged, another kind cannot replace it. */
bool tr_outlet_is_heard(const tr_outlet *outlet);
size_t tr_outlet_peers_needed(const tr_outlet *outlet);

#endif
