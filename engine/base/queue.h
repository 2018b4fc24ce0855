/* Messages handled in order on a thread of their own. The sender fills one buffer while the thread
 * works through another, and waits when its own is full. */
#ifndef TR_QUEUE_H
#define TR_QUEUE_H

#include "engine/base/batch.h"

/* Send from one thread at a time. */
typedef struct tr_queue tr_queue;

/* The payload of TR_QUEUE_ROWS is an array of these, each tr_queued_row_bytes long. */
typedef struct {
    int64_t time_ns;
    uint64_t symbol;
    double values[];
} tr_queued_row;

/* TR_QUEUE_IDLE has no payload, and follows the last of the messages taken at one time. */
enum { TR_QUEUE_ROWS, TR_QUEUE_IDLE, TR_QUEUE_FIRST_OWN_KIND };

static inline size_t tr_queued_row_bytes(size_t column_count)
{
    return sizeof(tr_queued_row) + column_count * sizeof(double);
}

typedef struct {
    /* `payload` is aligned to 8 bytes. After a failure no more messages are handled. */
    bool (*handle)(void *context, int kind, void *payload, size_t bytes, tr_error *err);
    /* Gets each message that will never be handled. May be NULL. */
    void (*discard)(int kind, void *payload);
    void *context;
} tr_queue_handler;

tr_queue *tr_queue_new(tr_queue_handler handler, tr_error *err);

/* Stops after the message in hand. Accepts NULL. */
void tr_queue_free(tr_queue *queue);

/* Copies the payload. These three report an earlier failure of the handler. */
bool tr_queue_send(tr_queue *queue, int kind, const void *payload, size_t bytes, tr_error *err);

/* Sends the first `column_count` columns of the rows where column `keep`, unless it is -1, is
 * defined and not 0. */
bool tr_queue_send_rows(tr_queue *queue, const tr_results *results, size_t column_count, int keep,
                        tr_error *err);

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
