/* Rows to a receiver as numbered batches. Each is kept until every receiver has acknowledged it,
 * and is sent again when one asks. Every call may wait for receivers without limit. */
#ifndef TR_SENDER_H
#define TR_SENDER_H

#include "engine/base/batch.h"
#include "engine/base/notes.h"
#include "engine/base/symbols.h"
#include "engine/options/settings.h"

typedef struct tr_sender tr_sender;

/* Is told once each time that receivers have been missing for a second. */
typedef void tr_waiting_fn(const char *endpoint);

/* Reads the settings for sending and for access. Borrows all three. The caller owns the result. */
tr_sender *tr_sender_new(const tr_settings *settings, const tr_layout *layout,
                         const tr_symbols *symbols, tr_waiting_fn *on_waiting, tr_notes *warnings,
                         tr_error *err);
void tr_sender_free(tr_sender *sender);

/* Sends each row when `speed` makes it due. */
bool tr_sender_send(tr_sender *sender, const tr_batch *rows, tr_error *err);

typedef struct {
    uint64_t ticks;
    uint64_t resent;
    bool acknowledged;  /* false when the other side cannot, as over PUSH */
    int64_t started_ns; /* tr_steady_ns when the first receiver had come */
} tr_sender_counts;

/* Ends the stream, and returns once that is acknowledged. */
bool tr_sender_finish(tr_sender *sender, tr_sender_counts *counts, tr_error *err);

#endif
