#include "engine/base/queue.h"

#include "engine/base/clock.h"
#include "engine/base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { FULL_BYTES = 4 << 20, ROWS_MESSAGE_BYTES = 256 << 10 };

typedef struct {
    size_t bytes; /* of the payload, which follows and is padded to 8 */
    int64_t kind;
} header;

struct tr_queue {
    tr_queue_handler handler;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    tr_bytes filling;
    size_t filling_count;
    size_t last_header; /* its offset in `filling` */
    tr_bytes working;   /* the thread's */
    tr_queue_status status;
    tr_error error;
    atomic_bool stopping;
};

static size_t message_bytes(const header *message)
{
    return sizeof *message + tr_round_up(message->bytes, 8);
}

static void discard_from(tr_queue *queue, tr_bytes *messages, size_t at)
{
    while (queue->handler.discard && at < messages->length) {
        header *message = (header *)(messages->data + at);
        queue->handler.discard((int)message->kind, message + 1);
        at += message_bytes(message);
    }
    tr_bytes_clear(messages);
}

static bool handle_all(tr_queue *queue, tr_error *err)
{
    const tr_queue_handler *handler = &queue->handler;
    bool ok = true;
    size_t at = 0;
    while (ok && at < queue->working.length && !queue->stopping) {
        header *message = (header *)(queue->working.data + at);
        ok =
            handler->handle(handler->context, (int)message->kind, message + 1, message->bytes, err);
        at += message_bytes(message);
    }
    discard_from(queue, &queue->working, at);
    return ok &&
           (queue->stopping || handler->handle(handler->context, TR_QUEUE_IDLE, NULL, 0, err));
}

static void fail_locked(tr_queue *queue, const tr_error *cause)
{
    if (!queue->status.failed) queue->error = *cause;
    queue->status.failed = true;
}

static void *work(void *context)
{
    tr_queue *queue = context;
    pthread_mutex_lock(&queue->lock);
    while (!queue->stopping && !queue->status.failed) {
        size_t count = queue->filling_count;
        if (!count) {
            pthread_cond_wait(&queue->changed, &queue->lock);
            continue;
        }
        tr_bytes emptied = queue->working;
        queue->working = queue->filling;
        queue->filling = emptied;
        queue->filling_count = 0;
        pthread_cond_broadcast(&queue->changed);
        pthread_mutex_unlock(&queue->lock);

        tr_error err;
        int64_t start_ns = tr_steady_ns();
        bool ok = handle_all(queue, &err);

        pthread_mutex_lock(&queue->lock);
        if (!ok) fail_locked(queue, &err);
        queue->status.busy_ns += tr_steady_ns() - start_ns;
        queue->status.backlog -= count;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

tr_queue *tr_queue_new(tr_queue_handler handler, tr_error *err)
{
    tr_queue *queue = malloc(sizeof *queue);
    if (!queue) {
        tr_error_set_memory(err);
        return NULL;
    }
    *queue = (tr_queue){
        .handler = handler, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    int cause = pthread_create(&queue->thread, NULL, work, queue);
    if (!cause) return queue;
    tr_error_set(err, false, "cannot start a thread: %s", strerror(cause));
    free(queue);
    return NULL;
}

void tr_queue_free(tr_queue *queue)
{
    if (!queue) return;
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
    discard_from(queue, &queue->filling, 0);
    tr_bytes_free(&queue->filling);
    tr_bytes_free(&queue->working);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

static bool unlock_and_report(tr_queue *queue, tr_error *err)
{
    bool failed = queue->status.failed;
    if (failed) *err = queue->error;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    return !failed;
}

/* Takes the lock, and gives room for a payload, or NULL once the queue has failed. Rows join those
 * of the message before them, so that ticks sent one by one are still written many at a time. */
static void *lock_and_extend(tr_queue *queue, int kind, size_t bytes)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->filling.length >= FULL_BYTES && !queue->status.failed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    if (queue->status.failed) return NULL;
    tr_bytes *filling = &queue->filling;
    header *last = queue->filling_count ? (header *)(filling->data + queue->last_header) : NULL;
    bool joins = kind == TR_QUEUE_ROWS && last && last->kind == kind &&
                 last->bytes + bytes <= ROWS_MESSAGE_BYTES;
    size_t start = filling->length;
    char *room = tr_bytes_extend(filling, (joins ? 0 : sizeof(header)) + tr_round_up(bytes, 8));
    if (!room) {
        fail_locked(queue, &(tr_error){.message = "out of memory", .memory = true});
        return NULL;
    }
    if (joins) {
        ((header *)(filling->data + queue->last_header))->bytes += bytes;
        return room;
    }
    *(header *)room = (header){bytes, kind};
    queue->last_header = start;
    queue->filling_count++;
    queue->status.backlog++;
    return room + sizeof(header);
}

bool tr_queue_send(tr_queue *queue, int kind, const void *payload, size_t bytes, tr_error *err)
{
    void *room = lock_and_extend(queue, kind, bytes);
    if (room && bytes) memcpy(room, payload, bytes);
    return unlock_and_report(queue, err);
}

static bool is_kept(const tr_results *results, int keep, size_t row)
{
    return keep < 0 || (results->columns[keep][row] != 0 && !isnan(results->columns[keep][row]));
}

static void copy_rows(char *to, const tr_results *results, size_t begin, size_t end,
                      size_t column_count, int keep)
{
    for (size_t i = begin; i < end; i++) {
        if (!is_kept(results, keep, i)) continue;
        tr_queued_row *row = (tr_queued_row *)to;
        row->time_ns = results->time_ns[i];
        row->symbol = results->symbol[i];
        for (size_t column = 0; column < column_count; column++)
            row->values[column] = results->columns[column][i];
        to += tr_queued_row_bytes(column_count);
    }
}

bool tr_queue_send_rows(tr_queue *queue, const tr_results *results, size_t column_count, int keep,
                        tr_error *err)
{
    size_t row_bytes = tr_queued_row_bytes(column_count);
    size_t step = tr_max_size(ROWS_MESSAGE_BYTES / row_bytes, 1);
    for (size_t begin = 0, end; begin < results->count; begin = end) {
        end = tr_min_size(begin + step, results->count);
        size_t kept = 0;
        for (size_t i = begin; i < end; i++)
            kept += is_kept(results, keep, i);
        if (!kept) continue;
        char *room = lock_and_extend(queue, TR_QUEUE_ROWS, kept * row_bytes);
        if (room) copy_rows(room, results, begin, end, column_count, keep);
        queue->status.rows_sent += kept;
        if (!unlock_and_report(queue, err)) return false;
    }
    return true;
}

bool tr_queue_wait(tr_queue *queue, tr_error *err)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->status.backlog && !queue->status.failed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    return unlock_and_report(queue, err);
}

tr_queue_status tr_queue_get_status(tr_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    tr_queue_status status = queue->status;
    pthread_mutex_unlock(&queue->lock);
    return status;
}
