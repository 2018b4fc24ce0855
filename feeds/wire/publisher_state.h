/* What publisher.c shares with requests.c, which answers subscribers. */
#ifndef TR_PUBLISHER_STATE_H
#define TR_PUBLISHER_STATE_H

#include "feeds/wire/messages.h"
#include "feeds/wire/network.h"
#include "feeds/wire/subscriptions.h"

#include <stdatomic.h>

typedef enum { TR_INTEREST_UNKNOWN, TR_INTEREST_NONE, TR_INTEREST_SOME } tr_interest;

struct tr_publisher {
    const tr_settings *settings;
    size_t top;
    size_t history_mib;
    tr_network *network; /* NULL with no endpoint, as is the socket */
    void *socket;
    int descriptor; /* readable when the socket is, or `unfinished` */
    int unfinished; /* an eventfd, set while requests wait */
    bool is_unfinished;
    bool started;

    tr_subscriptions subscriptions;
    uint8_t *interest; /* in each symbol's rows, as tr_interest */
    size_t interest_capacity;
    tr_bytes requests; /* sized prefixes that wait for a snapshot or a fetch */
    size_t answered_bytes;

    tr_history history;
    tr_messages messages;
    const double **columns; /* of the time being published */
    tr_bytes topic;
    tr_bytes body;
    uint64_t status_seq;
    uint64_t blocks_withheld;
    atomic_size_t queued_block_bytes;
};

/* Sends `topic` and `body`. */
bool tr_publisher_send(tr_publisher *publisher, tr_error *err);

/* The same for a block, unless slow subscribers hold too many already. */
bool tr_publisher_send_block(tr_publisher *publisher, tr_error *err);
bool tr_publisher_has_room_for_block(const tr_publisher *publisher);

#endif
