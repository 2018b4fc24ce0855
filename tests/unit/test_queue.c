/* Results come out of a queue as they went in, whatever their portions. */
#include "engine/base/memory.h"
#include "engine/base/queue.h"
#include "engine/base/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 60000, KEEP = 2 };

/* Row i has the time i, the symbol 3i, and the values i / 4 and -i. */
static int64_t times[ROWS];
static uint32_t symbols[ROWS];
static double quarters[ROWS], negatives[ROWS], keeps[ROWS];

typedef struct {
    bool filters;
    size_t next; /* the row after the last that came */
} receiver;

static void skip_unwanted(receiver *self, size_t end)
{
    while (self->filters && self->next < end && !(fabs(keeps[self->next]) > 0))
        self->next++;
}

static bool take_results(void *context, const tr_results *results, tr_error *err)
{
    receiver *self = context;
    for (size_t i = 0; i < results->count; i++, self->next++) {
        skip_unwanted(self, ROWS);
        size_t row = self->next;
        if (results->column_count != 2 || results->time_ns[i] != (int64_t)row ||
            results->symbol[i] != 3 * row || results->columns[0][i] != (double)row / 4 ||
            results->columns[1][i] != -(double)row)
            return tr_fail(err, "row %zu is wrong", row);
    }
    return true;
}

/* A message says how many rows were sent before it. */
static bool take_mark(void *context, tr_cursor *payload, tr_error *err)
{
    receiver *self = context;
    size_t sent = tr_cursor_u64(payload);
    skip_unwanted(self, sent);
    return self->next == sent || tr_fail(err, "%zu rows of %zu came", self->next, sent);
}

static void send_all(uint64_t seed, size_t most, bool filters)
{
    tr_error err;
    receiver self = {.filters = filters};
    tr_queue *queue = tr_queue_new((tr_queue_handler){&self, .on_results = take_results}, &err);
    assert_non_null(queue);
    bool ok = true;
    for (size_t sent = 0; ok && sent < ROWS;) {
        const double *columns[] = {quarters + sent, negatives + sent, keeps + sent};
        tr_results results = {tr_min_size(ROWS - sent, 1 + tr_random(&seed) % most), 3,
                              times + sent, symbols + sent, columns};
        sent += results.count;
        bool marks = sent == ROWS || tr_random(&seed) % 50 == 0;
        ok = tr_queue_send_results(queue, &results, 2, filters ? KEEP : -1, &err) &&
             (!marks || tr_queue_send(queue, take_mark, &sent, sizeof sent, &err));
    }
    ok = ok && tr_queue_wait(queue, &err);
    tr_queue_free(queue);
    if (!ok) fail_msg("%s", err.message);
}

static void kept_rows_and_messages_come_in_order(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t row = 0; row < ROWS; row++) {
        times[row] = (int64_t)row;
        symbols[row] = (uint32_t)(3 * row);
        quarters[row] = (double)row / 4;
        negatives[row] = -(double)row;
        keeps[row] = (const double[]){0, NAN, 1, -2, 0.5}[tr_random(&seed) % 5];
    }
    for (size_t most = 1; most < ROWS; most *= 6) {
        send_all(most, most, false);
        send_all(most, most, true);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(kept_rows_and_messages_come_in_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
