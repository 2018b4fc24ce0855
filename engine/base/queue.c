#include "engine/base/queue.h"

#include "engine/base/clock.h"
#include "engine/base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* With room for several large portions, a block's results are sent without waiting. */
enum { FULL_BYTES = 4 << 20, FULL_PORTIONS = 8, RESULTS_BYTES = 256 << 10 };

typedef struct {
    size_t bytes;        /* of the payload, which follows and is padded to 8 */
    tr_message_fn *take; /* NULL for results */
} header;

/* The payload of results. The arrays follow: the times, each column, then the symbols. */
typedef struct {
    size_t count, capacity, column_count;
    double *columns[]; /* set just before the handler gets them, since the buffer may move */
} queued_results;

static int64_t *times_of(queued_results *queued)
{
    return (int64_t *)(queued->columns + queued->column_count);
}

static double *column_of(queued_results *queued, size_t column)
{
    return (double *)times_of(queued) + (column + 1) * queued->capacity;
}

static uint32_t *symbols_of(queued_results *queued)
{
    return (uint32_t *)column_of(queued, queued->column_count);
}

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

static bool handle(const tr_queue_handler *handler, header *message, tr_error *err)
{
    if (handler->before_each && !handler->before_each(handler->context, err)) return false;
    if (message->take)
        return message->take(handler->context,
                             &(tr_cursor){(char *)(message + 1), message->bytes, false}, err);
    queued_results *queued = (queued_results *)(message + 1);
    for (size_t i = 0; i < queued->column_count; i++)
        queued->columns[i] = column_of(queued, i);
    tr_results results = {queued->count, queued->column_count, times_of(queued), symbols_of(queued),
                          (const double *const *)queued->columns};
    return handler->on_results(handler->context, &results, err);
}

static bool handle_all(tr_queue *queue, tr_error *err)
{
    const tr_queue_handler *handler = &queue->handler;
    for (size_t at = 0; at < queue->working.length && !queue->stopping;) {
        header *message = (header *)(queue->working.data + at);
        if (!handle(handler, message, err)) return false;
        at += sizeof *message + tr_round_up(message->bytes, 8);
    }
    /* What a stall took of the reserve is given back. */
    if (handler->reserve_bytes &&
        queue->working.capacity > 4 * FULL_BYTES + 8 * queue->working.length)
        tr_bytes_free(&queue->working);
    tr_bytes_clear(&queue->working);
    return queue->stopping || !handler->on_idle || handler->on_idle(handler->context, err);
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
        if (!ok && !queue->status.failed) queue->error = err;
        queue->status.failed |= !ok;
        queue->status.busy_ns += tr_steady_ns() - start_ns;
        queue->status.backlog -= count;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

tr_queue *tr_queue_new(tr_queue_handler handler, tr_error *err)
{
    tr_queue *queue = tr_allocate(sizeof *queue, err);
    if (!queue) return NULL;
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

static void lock_when_free(tr_queue *queue)
{
    size_t full_bytes = tr_max_size(FULL_BYTES, FULL_PORTIONS * queue->handler.portion_bytes);
    full_bytes += queue->handler.reserve_bytes;
    pthread_mutex_lock(&queue->lock);
    while (queue->filling.length >= full_bytes && !queue->status.failed)
        pthread_cond_wait(&queue->changed, &queue->lock);
}

/* Gives room for the payload, or NULL once the queue has failed. */
static void *add_message(tr_queue *queue, tr_message_fn *take, size_t bytes)
{
    if (queue->status.failed) return NULL;
    size_t start = queue->filling.length;
    header *message = tr_bytes_extend(&queue->filling, sizeof *message + tr_round_up(bytes, 8));
    if (!message) {
        queue->status.failed = true;
        tr_error_set_memory(&queue->error);
        return NULL;
    }
    *message = (header){bytes, take};
    queue->last_header = start;
    queue->filling_count++;
    queue->status.backlog++;
    return message + 1;
}

bool tr_queue_send(tr_queue *queue, tr_message_fn *take, const void *payload, size_t bytes,
                   tr_error *err)
{
    lock_when_free(queue);
    void *room = add_message(queue, take, bytes);
    if (room && bytes) memcpy(room, payload, bytes);
    return unlock_and_report(queue, err);
}

static size_t row_bytes(size_t column_count)
{
    return sizeof(int64_t) + column_count * sizeof(double) + sizeof(uint32_t);
}

/* Rows join those of the last message, and each new one has twice its room, so that ticks sent one
 * by one are still written many at a time. */
static queued_results *room_for_results(tr_queue *queue, size_t count, size_t column_count,
                                        size_t portion_rows)
{
    size_t capacity = count;
    header *last =
        queue->filling_count ? (header *)(queue->filling.data + queue->last_header) : NULL;
    if (last && !last->take) {
        queued_results *before = (queued_results *)(last + 1);
        if (before->count + count <= before->capacity) return before;
        capacity = tr_max_size(count, tr_min_size(2 * before->capacity, portion_rows));
    }
    queued_results *added = add_message(queue, NULL,
                                        sizeof *added + column_count * sizeof(double *) +
                                            capacity * row_bytes(column_count));
    if (added) *added = (queued_results){0, capacity, column_count};
    return added;
}

static void copy_results(queued_results *to, const tr_results *from, size_t begin, size_t count)
{
    memcpy(times_of(to) + to->count, from->time_ns + begin, count * sizeof *from->time_ns);
    memcpy(symbols_of(to) + to->count, from->symbol + begin, count * sizeof *from->symbol);
    for (size_t i = 0; i < to->column_count; i++)
        memcpy(column_of(to, i) + to->count, from->columns[i] + begin, count * sizeof(double));
    to->count += count;
}

/* Copies the next `count` kept rows from row `next` on. */
static void copy_kept(queued_results *to, const tr_results *from, const double *keep, size_t next,
                      size_t count)
{
    for (size_t length; count; count -= length, next += length) {
        while (keep && !tr_is_kept(keep[next]))
            next++;
        length = keep ? 1 : count;
        while (length < count && tr_is_kept(keep[next + length]))
            length++;
        copy_results(to, from, next, length);
    }
}

bool tr_queue_send_results(tr_queue *queue, const tr_results *results, size_t column_count,
                           int keep, tr_error *err)
{
    const double *kept = keep < 0 ? NULL : results->columns[keep];
    size_t bytes = tr_max_size(queue->handler.portion_bytes, RESULTS_BYTES);
    size_t portion_rows = tr_divide_up(bytes, row_bytes(column_count));
    tr_results sent = *results; /* up to the end of the portion in hand */
    for (size_t begin = 0; begin < results->count; begin = sent.count) {
        size_t last = tr_min_size(begin + portion_rows, results->count) - 1;
        sent.count = tr_time_end(results->time_ns, results->count, last);
        size_t count = tr_count_kept(&sent, keep, begin);
        if (!count) continue;
        lock_when_free(queue);
        queued_results *room = room_for_results(queue, count, column_count, portion_rows);
        if (room) copy_kept(room, results, kept, begin, count);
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
