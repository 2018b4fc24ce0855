/* Disconnects subscribers that have fallen far behind on block| messages. ZeroMQ limits a queue by
 * its count of messages, and these may be megabytes, so one stalled reader could fill the memory.
 * It does not say whose queue is long, so that is bounded from what each one's socket shows. */
#ifndef TR_LAGGARDS_H
#define TR_LAGGARDS_H

#include "engine/base/error.h"

/* One is dropped that is surely behind by the first, or, as a last resort, may be by the second. */
#define TR_MAX_BEHIND_BYTES ((size_t)256 << 20)
#define TR_MAX_SUSPECTED_BYTES (3 * TR_MAX_BEHIND_BYTES)

/* Start zeroed, and free `readers`. */
typedef struct {
    struct tr_block_reader {
        uint64_t inode; /* of its socket, since ZeroMQ may close and reuse the descriptor; or 0 */
        size_t least_behind, most_behind; /* in bytes */
        uint64_t mark;                    /* changes when it reads */
    } * readers;                          /* by descriptor */
    size_t capacity;
    uint64_t checks;
    uint64_t dropped;
} tr_laggards;

/* The peer on this descriptor of ZeroMQ's, which may be -1, has subscribed to the blocks. */
bool tr_laggards_watch(tr_laggards *laggards, int descriptor, tr_error *err);

/* A block of this size is about to be sent, after those that are still queued for anyone. */
void tr_laggards_check(tr_laggards *laggards, size_t bytes, size_t queued_bytes);

#endif
