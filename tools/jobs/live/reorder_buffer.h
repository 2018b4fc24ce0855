/* Ticks that wait, stably sorted by time, until no earlier one can come. */
#ifndef TR_HELD_H
#define TR_HELD_H

#include "engine/base/batch.h"

/* Start zeroed. */
typedef struct {
    tr_batch rows;
    size_t released; /* rows before this have left */
    struct tr_held_key *keys;
    size_t key_capacity;
} tr_held;

/* Costs a copy when the ticks are in order, and else follows how far they are out of it. */
bool tr_held_add(tr_held *held, const tr_batch *ticks, tr_error *err);

/* Removes the ticks before `time_ns`. The result is valid until the next addition. */
tr_batch tr_held_release(tr_held *held, int64_t time_ns);

/* Valid until the next addition. */
tr_batch tr_held_rows(const tr_held *held);

void tr_held_free(tr_held *held);

#endif
