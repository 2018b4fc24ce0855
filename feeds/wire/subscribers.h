/* A publisher's socket: what its subscribers want, and what they have asked for. Nothing here waits
 * for one of them. */
#ifndef TR_SUBSCRIBERS_H
#define TR_SUBSCRIBERS_H

#include "engine/base/notes.h"
#include "engine/options/settings.h"
#include "feeds/wire/topics.h"

typedef struct tr_subscribers tr_subscribers;

/* Binds each `publish` setting. The caller owns the result. */
tr_subscribers *tr_subscribers_new(const tr_settings *settings, tr_notes *warnings, tr_error *err);
void tr_subscribers_free(tr_subscribers *subscribers);

typedef struct {
    int descriptor; /* turns readable when there is something to hear */
    bool any;       /* someone subscribes to something */
    bool busy;      /* there is more to hear, or requests wait */
    bool has_room_for_bulk;
    uint64_t bulk_withheld;
    uint64_t refused;
} tr_subscribers_status;

tr_subscribers_status tr_subscribers_get_status(const tr_subscribers *subscribers);

/* Takes in new subscriptions, each of which is also a request. */
bool tr_subscribers_listen(tr_subscribers *subscribers, const tr_symbols *symbols, tr_error *err);

/* Takes the oldest request, if there is one. It is valid until the next listening. */
bool tr_subscribers_next_request(tr_subscribers *subscribers, tr_cell *request);

bool tr_subscribers_want(const tr_subscribers *subscribers, const tr_bytes *topic);

/* The same for a symbol's row| topic, which it writes if so. The symbol must have been known at
 * the last listening. */
bool tr_subscribers_want_row(tr_subscribers *subscribers, const tr_symbols *symbols,
                             uint32_t symbol, tr_bytes *topic);

bool tr_subscribers_send(tr_subscribers *subscribers, const tr_bytes *topic, const tr_bytes *body,
                         tr_error *err);

/* The same with no copy: it may take over `body` and leave it zeroed. The message is withheld if
 * slow subscribers have too many such bytes queued. */
bool tr_subscribers_send_bulk(tr_subscribers *subscribers, const tr_bytes *topic, tr_bytes *body,
                              tr_error *err);

#endif
