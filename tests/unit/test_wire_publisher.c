/* A large market behind subscribers that read slowly, or not at all. */
#include "feeds/wire/publisher.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zmq.h>

#include <cmocka.h>

/* Each bulk message has 4 MB. */
enum { SYMBOLS = 5000, COLUMNS = 100, BARS = 80, BARS_LATE = 8 };

static tr_error err;

static void *subscribe(void *context, const char *endpoint, const char *const *topics)
{
    void *socket = zmq_socket(context, ZMQ_SUB);
    assert_int_equal(zmq_setsockopt(socket, ZMQ_RCVHWM, &(int){1}, sizeof(int)), 0);
    assert_int_equal(zmq_setsockopt(socket, ZMQ_RCVTIMEO, &(int){60000}, sizeof(int)), 0);
    assert_int_equal(zmq_setsockopt(socket, ZMQ_RCVBUF, &(int){1 << 17}, sizeof(int)), 0);
    assert_int_equal(zmq_connect(socket, endpoint), 0);
    /* After connecting, so that they keep their order: a status then shows that all are known. */
    for (; *topics; topics++)
        assert_int_equal(zmq_setsockopt(socket, ZMQ_SUBSCRIBE, *topics, strlen(*topics)), 0);
    assert_int_equal(zmq_setsockopt(socket, ZMQ_SUBSCRIBE, "status|", strlen("status|")), 0);
    return socket;
}

/* The start of the next body on that topic. */
static const char *next_body(void *socket, const char *topic)
{
    static char body[1024];
    for (char heard[16] = ""; strcmp(heard, topic) != 0;) {
        memset(heard, 0, sizeof heard);
        memset(body, 0, sizeof body);
        assert_true(zmq_recv(socket, heard, sizeof heard - 1, 0) > 0);
        assert_true(zmq_recv(socket, body, sizeof body - 1, 0) > 0);
    }
    return body;
}

static void wait_until_heard(tr_publisher *publisher, void *socket)
{
    do
        assert_true(tr_publisher_status(publisher, 0, "", "", &err));
    while (zmq_poll(&(zmq_pollitem_t){.socket = socket, .events = ZMQ_POLLIN}, 1, 20) == 0);
}

static void expect_bar(void *socket, int bar)
{
    char start[32];
    size_t length = (size_t)snprintf(start, sizeof start, "{\"seq\":%d,", bar);
    assert_memory_equal(next_body(socket, "top|"), start, length);
    assert_int_equal(next_body(socket, "block|")[8], bar); /* its seq */
}

/* The busy reader stays so far behind that its socket is full at every block. */
static void publish_bars(tr_publisher *publisher, tr_symbols *symbols, void *busy, void *slow)
{
    static int64_t time_ns[SYMBOLS];
    static uint32_t symbol[SYMBOLS];
    static const double values[SYMBOLS];
    const double *columns[COLUMNS];
    char text[32];
    for (size_t column = 0; column < COLUMNS; column++)
        columns[column] = values;
    for (int bar = 1; bar <= BARS; bar++) {
        for (int row = 0; row < SYMBOLS; row++) {
            size_t length = (size_t)snprintf(text, sizeof text, "%04d", row);
            assert_true(tr_symbols_intern(symbols, text, length, &symbol[row], &err));
            time_ns[row] = bar;
        }
        tr_results results = {SYMBOLS, COLUMNS, time_ns, symbol, columns};
        assert_true(tr_publisher_take(publisher, &results, true, &err));
        if (bar > BARS_LATE) expect_bar(busy, bar - BARS_LATE);
        if (slow && bar % 20 == 0) next_body(slow, "block|");
    }
    for (int bar = BARS - BARS_LATE + 1; bar <= BARS; bar++)
        expect_bar(busy, bar);
}

static void drop_one_and_keep_the_other(const char *endpoint, bool reads_slowly)
{
    tr_settings settings;
    assert_true(tr_settings_of(&settings, TR_FOR_LIVE,
                               (const char *[]){"publish", endpoint, "history", "0", NULL}, &err));
    const char *names[COLUMNS];
    for (size_t column = 0; column < COLUMNS; column++)
        names[column] = "x";
    tr_columns columns = tr_columns_of(names, COLUMNS, tr_symbols_new(&err), NULL);
    columns.last_rank = 0;
    tr_publisher *publisher = &(tr_publisher){0};
    assert_true(tr_publisher_open(publisher, &settings, &(tr_notes){0}, &err));
    assert_true(tr_publisher_start(publisher, &columns, &err));

    void *context = zmq_ctx_new();
    void *laggard = subscribe(context, endpoint, (const char *[]){"block|", NULL});
    void *busy = subscribe(context, endpoint, (const char *[]){"top|", "block|", "row|000", NULL});
    wait_until_heard(publisher, laggard);
    wait_until_heard(publisher, busy);
    publish_bars(publisher, columns.symbols, busy, reads_slowly ? laggard : NULL);
    assert_true(tr_publisher_status(publisher, 0, "", "", &err));
    assert_non_null(
        strstr(next_body(busy, "status|"), "\"blocks_withheld\":0,\"subscribers_dropped\":1,"));

    zmq_close(laggard);
    zmq_close(busy);
    zmq_ctx_term(context);
    tr_publisher_close(publisher);
    tr_settings_free(&settings);
    tr_symbols_free(columns.symbols);
}

static void a_stalled_subscriber_is_dropped_and_a_busy_one_gets_every_block(void **state)
{
    (void)state;
    char folder[] = "/tmp/tickrank-bulk-XXXXXX";
    char endpoint[64];
    assert_non_null(mkdtemp(folder));
    snprintf(endpoint, sizeof endpoint, "ipc://%s/out", folder);
    drop_one_and_keep_the_other(endpoint, false);
    unlink(endpoint + strlen("ipc://"));
    rmdir(folder);
}

static void over_tcp_so_is_one_that_reads_too_slowly(void **state)
{
    (void)state;
    char endpoint[64];
    void *context = zmq_ctx_new(), *probe = zmq_socket(context, ZMQ_PUB);
    assert_int_equal(zmq_bind(probe, "tcp://127.0.0.1:*"), 0);
    zmq_getsockopt(probe, ZMQ_LAST_ENDPOINT, endpoint, &(size_t){sizeof endpoint});
    zmq_close(probe);
    zmq_ctx_term(context);
    drop_one_and_keep_the_other(endpoint, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_subscriber_is_dropped_and_a_busy_one_gets_every_block),
        cmocka_unit_test(over_tcp_so_is_one_that_reads_too_slowly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
