/* Messages handled in order on a thread of their own. The sender fills one buffer while the thread
 * works through another, and waits when its own is full. */
#ifndef TR_QUEUE_H
#define TR_QUEUE_H

#include "engine/base/batch.h"

/* Send from one thread at a time. */
typedef struct tr_queue tr_queue;

/* These run on the thread, until one fails. Any that is not needed may be NULL. */
typedef struct {
    /* `payload` is aligned to 8 bytes. */
    bool (*on_message)(void *context, int kind, void *payload, size_t bytes, tr_error *err);
    /* Gets the rows in other portions than they were sent in, so a time may be split. */
    tr_results_fn *on_results;
    /* Follows the last of the messages taken at one time. */
    bool (*on_idle)(void *context, tr_error *err);
    /* Gets each message that will never be handled. */
    void (*discard)(int kind, void *payload);
    void *context;
} tr_queue_handler;

tr_queue *tr_queue_new(tr_queue_handler handler, tr_error *err);

/* Stops after the message in hand. Accepts NULL. */
void tr_queue_free(tr_queue *queue);

/* Copies the payload. `kind` is not negative. These three report an earlier failure of the handler.
 */
bool tr_queue_send(tr_queue *queue, int kind, const void *payload, size_t bytes, tr_error *err);

/* Sends the first `column_count` columns of the rows where column `keep`, unless it is -1, is
 * defined and not 0. */
bool tr_queue_send_results(tr_queue *queue, const tr_results *results, size_t column_count,
                           int keep, tr_error *err);

/* Returns when all has been handled. */
bool tr_queue_wait(tr_queue *queue, tr_error *err);

typedef struct {
    uint64_t rows_sent;
    size_t backlog; /* messages not yet handled */
    int64_t busy_ns;
    bool failed;
} tr_queue_status;

tr_queue_status tr_queue_get_status(tr_queue *queue);

#endif
