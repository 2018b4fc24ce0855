/* How far each numbered stream has come. Ticks are taken strictly in order: after a gap, batches
 * are dropped until the sender has gone back to the first missing tick. */
#ifndef TR_STREAMS_H
#define TR_STREAMS_H

#include "feeds/wire/binary.h"

/* Past this many, the one heard longest ago is forgotten. */
#define TR_MAX_STREAMS 256

typedef struct {
    uint64_t id;
    uint64_t next;
    bool ended;
    bool end_heard; /* by this process */
    int64_t heard_ns;
    int64_t asked_ns; /* when `next` was last asked for, or 0 */
    bool must_ask;
    void *ack_to; /* the socket that is owed an acknowledgement, or NULL */
} tr_stream_position;

/* Start zeroed. */
typedef struct {
    tr_stream_position items[TR_MAX_STREAMS];
    size_t count;
    bool moved;   /* the owner clears this */
    bool end_due; /* and this */
    uint64_t duplicates;
    uint64_t gaps;
    uint64_t lost;
} tr_streams;

/* Accounts for a batch and returns how many of its last ticks are the next ones. `socket` is where
 * acknowledgements go, or NULL if there is no way back. */
size_t tr_streams_take(tr_streams *streams, const tr_binary_header *header, void *socket,
                       int64_t now_ns);

/* Whether a stream that has not ended was heard at or after this time. */
bool tr_streams_open_since(const tr_streams *streams, int64_t since_ns);

/* Whether the stream heard last has ended, and was heard after this time. */
bool tr_streams_last_ended(const tr_streams *streams, int64_t after_ns);

void tr_streams_acknowledge(tr_streams *streams, uint64_t receiver);

void tr_streams_save(const tr_streams *streams, tr_bytes *out);
bool tr_streams_restore(tr_streams *streams, tr_cursor *in, int64_t now_ns, tr_error *err);

#endif
