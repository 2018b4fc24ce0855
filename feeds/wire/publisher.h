/* Results to ZeroMQ subscribers, with snapshots and a history. docs/wire.md describes the messages.
 * Nothing here waits for a subscriber. Sequence numbers and alerts follow from the results alone,
 * however they are cut into calls and whoever listens, so recovery arrives at the same ones. */
#ifndef TR_PUBLISHER_H
#define TR_PUBLISHER_H

#include "engine/base/columns.h"
#include "engine/base/notes.h"
#include "engine/options/settings.h"

/* Use from one thread at a time. */
typedef struct tr_publisher tr_publisher;

/* Binds each `publish` setting, of which there may be none. Also reads top, by, queue, history, key
 * and allow. Borrows `settings`. Warns as tr_receiver_new does. The caller owns the result. */
tr_publisher *tr_publisher_new(const tr_settings *settings, tr_notes *warnings, tr_error *err);
/* Gives queued messages up to a second to leave. */
void tr_publisher_free(tr_publisher *publisher);

/* Says what the results will be, checks `by`, and forgets earlier results. Call it before all that
 * follows. It borrows `columns` until it is started again. Raw ticks have no top| and no block|. */
bool tr_publisher_start(tr_publisher *publisher, const tr_columns *columns, tr_error *err);

/* For each time sends top|, then alert|NAME|, block| and row|SYMBOL|. `keep` is ignored. Without
 * `send`, as in warming and recovery, subscribers can still fetch these messages. */
bool tr_publisher_take(tr_publisher *publisher, const tr_results *results, bool send,
                       tr_error *err);

/* Answers new subscriptions and fetches, for a short time. Call it when the descriptor, which is -1
 * with no endpoint, turns readable, and while it is busy. Publishing and the status call it too. */
bool tr_publisher_serve(tr_publisher *publisher, tr_error *err);
int tr_publisher_descriptor(const tr_publisher *publisher);
bool tr_publisher_is_busy(const tr_publisher *publisher);

/* Sequence numbers, alert states and each symbol's latest row, by name. Restore after the start. */
void tr_publisher_save(const tr_publisher *publisher, tr_bytes *out);
bool tr_publisher_restore(tr_publisher *publisher, tr_cursor *in, tr_error *err);

/* Sends status|. `members` is JSON with a comma before each, and `warnings` the inside of an array.
 * It adds its own counts and the latest sequence numbers. */
bool tr_publisher_status(tr_publisher *publisher, int64_t wall_ns, const char *members,
                         const char *warnings, tr_error *err);

#endif
