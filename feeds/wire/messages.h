/* The bodies of published messages. */
#ifndef TR_MESSAGES_H
#define TR_MESSAGES_H

#include "feeds/wire/history.h"
#include "feeds/wire/publisher.h"

typedef struct tr_messages tr_messages;

/* Takes `top`, and checks `by`. The caller owns the result. */
tr_messages *tr_messages_new(const tr_columns *columns, const tr_publishing_settings *settings,
                             tr_error *err);
void tr_messages_free(tr_messages *messages);

/* Each gives a body that is borrowed until the next call, and which may have failed. That of a row
 * serves row| and alert|; the other two take a cross-section. */
tr_bytes *tr_message_row(tr_messages *messages, const tr_kept_row *record, uint64_t seq,
                         bool snapshot);
tr_bytes *tr_message_top(tr_messages *messages, const tr_results *rows, uint64_t seq,
                         bool snapshot);
tr_bytes *tr_message_bulk(tr_messages *messages, const tr_results *rows, uint64_t seq,
                          bool snapshot);

/* Only the start of status|, to which the caller adds members and the closing brace. */
tr_bytes *tr_message_begin_status(tr_messages *messages, uint64_t seq, int64_t wall_ns);

#endif
