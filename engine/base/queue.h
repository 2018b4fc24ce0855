/* Messages handled in order on a thread of their own. The sender fills one buffer while the thread
 * works through another, and waits when its own is full. */
#ifndef TR_QUEUE_H
#define TR_QUEUE_H

#include "engine/base/batch.h"

/* Send from one thread at a time. */
typedef struct tr_queue tr_queue;

/* Both run on the thread, with the handler's context, until one fails. A payload is aligned to 8.
 */
typedef bool tr_message_fn(void *context, tr_cursor *payload, tr_error *err);
typedef bool tr_queue_hook(void *context, tr_error *err);

/* Any member that is not needed may be left out. */
typedef struct {
    void *context;
    /* Gets the rows in other portions than they were sent in, but splits no time that came whole.
     */
    tr_results_fn *on_results;
    tr_queue_hook *before_each; /* message, or portion of results */
    tr_queue_hook *on_idle;     /* follows the last of those taken at one time */
    size_t portion_bytes;       /* about the most results to handle at once */
    size_t reserve_bytes;       /* may wait besides, so that the sender rides out a stall */
} tr_queue_handler;

tr_queue *tr_queue_new(tr_queue_handler handler, tr_error *err);

/* Stops after the message in hand. Accepts NULL. */
void tr_queue_free(tr_queue *queue);

/* Has `take` called with a copy of the payload. These three report an earlier failure there. */
bool tr_queue_send(tr_queue *queue, tr_message_fn *take, const void *payload, size_t bytes,
                   tr_error *err);

/* Sends the first `column_count` columns of the rows that tr_count_kept counts. */
bool tr_queue_send_results(tr_queue *queue, const tr_results *results, size_t column_count,
                           int keep, tr_error *err);

/* Returns when all has been handled. */
bool tr_queue_wait(tr_queue *queue, tr_error *err);

typedef struct {
    size_t backlog;  /* messages not yet handled */
    int64_t busy_ns; /* the thread's time at work */
    bool failed;     /* the next call that can fail gives the cause */
} tr_queue_status;

tr_queue_status tr_queue_get_status(tr_queue *queue);

#endif
