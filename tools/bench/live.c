/* `tickrank live` beside bare ZeroMQ, over loopback TCP: ingest, memory, and latency.
 * usage: live TICKRANK FOLDER DEVICE [messages|batches|previews|latency]
 * Both take the same messages from the same sender, and answer each bar's closing tick with top|.
 */
#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "engine/base/random.h"
#include "feeds/wire/binary.h"
#include "tools/bench/browsers.h"

#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zmq.h>

enum { SYMBOLS = 10000, LINE_BYTES = 40, MAX_BARS = 1024, PATIENCE_MS = 120000, QUARTERS = 4 };
enum { BODY_BYTES = 2048 };
#define START_NS (1704205800 * TR_SECOND_NS)
#define BURST_NS 250000

static const char *const formulas[] = {"fast=sma(close,5)",       "slow=sma(close,20)",
                                       "trend=sma(close,50)",     "e12=ema(close,12)",
                                       "e26=ema(close,26)",       "line=e12-e26",
                                       "trigger=ema(line,9)",     "strength=rsi(close,14)",
                                       "spread=stddev(close,20)", "z=(close-slow)/spread",
                                       "change=ret(close,10)",    "true_range=atr(14)",
                                       "peak=ts_max(high,20)",    "trough=ts_min(low,20)",
                                       "traded=sma(volume,20)",   "r1=rank(z)",
                                       "r2=rank(strength)",       "r3=rank(-change)",
                                       "r4=rank(volume/traded)",  "r5=rank(-(fast/slow-1))"};

typedef struct {
    const char *name;
    int64_t bar_ms;
    size_t ticks_per_bar;
    size_t warm_bars; /* sent and answered before the clock starts */
    size_t bars;
    bool binary;   /* batches of SYMBOLS ticks, not one CSV line a message */
    bool paced;    /* in real time, not at full speed */
    bool previews; /* every 100 ms and with browsers, beside the same run without */
} workload;

static const workload workloads[] = {{"messages", 1000, 500000, 1, 10, false, false, false},
                                     {"batches", 1000, 1000000, 1, 100, true, false, false},
                                     {"previews", 1000, 1000000, 1, 100, true, false, true},
                                     {"latency", 100, SYMBOLS, 60, 300, false, true, false}};

typedef struct {
    const workload *work;
    char *const *argv; /* NULL for bare ZeroMQ */
    bool previews;
    browsers browsers;
    double inside_us[2]; /* the heartbeat's median and 99th percentile */
    char feed_endpoint[64];
    char top_endpoint[64];
    void *feed;
    void *tops;
    pid_t process;
    pthread_t relay;
    atomic_size_t answered;
    int64_t sent_ns[MAX_BARS]; /* of the tick that closed each bar */
    int64_t answered_ns[MAX_BARS];
    double resident_mib[QUARTERS];
} trial;

static tr_error err;

static void require(bool ok, const char *what)
{
    if (ok) return;
    fprintf(stderr, "live benchmark: cannot %s. %s\n", what, err.message);
    exit(1);
}

static void *open_socket(void *context, int type)
{
    void *socket = zmq_socket(context, type);
    require(socket, "open a socket");
    zmq_setsockopt(socket, ZMQ_LINGER, &(int){0}, sizeof(int));
    zmq_setsockopt(socket, ZMQ_RCVTIMEO, &(int){PATIENCE_MS}, sizeof(int));
    zmq_setsockopt(socket, ZMQ_SNDTIMEO, &(int){PATIENCE_MS}, sizeof(int));
    return socket;
}

static void bind_anywhere(void *socket, char endpoint[64])
{
    require(zmq_bind(socket, "tcp://127.0.0.1:*") == 0, "bind");
    zmq_getsockopt(socket, ZMQ_LAST_ENDPOINT, endpoint, &(size_t){64});
}

static int find_free_port(char endpoint[64])
{
    void *context = zmq_ctx_new();
    void *probe = open_socket(context, ZMQ_PUB);
    bind_anywhere(probe, endpoint);
    zmq_close(probe);
    zmq_ctx_term(context);
    return (int)strtol(strrchr(endpoint, ':') + 1, NULL, 10);
}

static size_t total_bars(const workload *work)
{
    return work->warm_bars + work->bars;
}

static size_t messages_per_bar(const workload *work)
{
    return work->ticks_per_bar / (work->binary ? SYMBOLS : 1);
}

/* Bare ZeroMQ: counts the messages and does not look at them. */
static void *relay(void *argument)
{
    const trial *run = argument;
    void *context = zmq_ctx_new();
    void *in = open_socket(context, ZMQ_PULL);
    void *out = open_socket(context, ZMQ_XPUB);
    zmq_msg_t message;
    zmq_msg_init(&message);
    require(zmq_connect(in, run->feed_endpoint) == 0 && zmq_bind(out, run->top_endpoint) == 0 &&
                zmq_msg_recv(&message, out, 0) >= 0 && zmq_msg_recv(&message, out, 0) >= 0,
            "start the relay");
    zmq_send(out, "status|", 7, ZMQ_SNDMORE);
    zmq_send(out, "running", 7, 0);
    require(zmq_msg_recv(&message, in, 0) >= 0, "relay");
    for (size_t bar = 0; bar < total_bars(run->work); bar++) {
        for (size_t left = messages_per_bar(run->work); left; left--)
            require(zmq_msg_recv(&message, in, 0) >= 0, "relay");
        zmq_send(out, "top|", 4, ZMQ_SNDMORE);
        zmq_send(out, "{}", 2, 0);
    }
    zmq_setsockopt(out, ZMQ_LINGER, &(int){1000}, sizeof(int));
    zmq_msg_close(&message);
    zmq_close(in);
    zmq_close(out);
    zmq_ctx_term(context);
    return NULL;
}

static void start_live(trial *run)
{
    char db[1024];
    char bar[32];
    char http[32];
    snprintf(http, sizeof http, "--http=127.0.0.1:%d", run->browsers.port);
    snprintf(db, sizeof db, "%s/%s.db", run->argv[2], run->work->name);
    snprintf(bar, sizeof bar, "%dms", (int)run->work->bar_ms);
    const char *words[128] = {run->argv[1],
                              "live",
                              "--socket",
                              "pull",
                              "--from",
                              run->feed_endpoint,
                              "--publish",
                              run->top_endpoint,
                              "--device",
                              run->argv[3],
                              "--db",
                              db,
                              "--replace",
                              "--bar",
                              bar,
                              "--late",
                              "0",
                              "--retain",
                              run->work->binary ? "10s" : "1d"};
    size_t count = 0;
    while (words[count])
        count++;
    if (run->previews) words[count++] = "--update=100ms";
    if (run->previews) words[count++] = http;
    for (size_t i = 0; i < TR_COUNT(formulas); i++) {
        words[count++] = "-i";
        words[count++] = formulas[i];
    }
    require(posix_spawn(&run->process, words[0], NULL, NULL, (char **)words, environ) == 0,
            "start tickrank");
}

/* Returns whether it was top|. */
static bool receive(trial *run, char body[BODY_BYTES])
{
    char topic[16];
    require(zmq_recv(run->tops, topic, sizeof topic, 0) >= 0, "hear from the engine");
    int length = zmq_recv(run->tops, body, BODY_BYTES - 1, 0);
    body[length < 0 ? 0 : tr_min_size((size_t)length, BODY_BYTES - 1)] = '\0';
    static const char *const members[] = {"\"top_p50_us\":", "\"top_p99_us\":"};
    for (size_t i = 0; topic[0] == 's' && i < TR_COUNT(members); i++) {
        const char *member = strstr(body, members[i]);
        if (member) run->inside_us[i] = strtod(member + strlen(members[i]), NULL);
    }
    return topic[0] == 't';
}

static double resident_mib(pid_t process)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/statm", (int)process);
    FILE *file = fopen(text, "r");
    require(file && fgets(text, sizeof text, file), "read the engine's memory");
    fclose(file);
    return strtod(text + strcspn(text, " "), NULL) * (double)sysconf(_SC_PAGESIZE) / (1 << 20);
}

static void *collect(void *argument)
{
    trial *run = argument;
    const workload *work = run->work;
    for (size_t bar = 0; bar < total_bars(work); run->answered = ++bar) {
        char body[BODY_BYTES];
        while (!receive(run, body))
            require(!strstr(body, "\"malformed\":") || strstr(body, "\"malformed\":0,"),
                    "be parsed");
        run->answered_ns[bar] = tr_steady_ns();
        if (!run->argv) continue;
        require(strtoull(body + strlen("{\"seq\":"), NULL, 10) == bar + 1 &&
                    strstr(body, "\"symbols\":10000,"),
                "get each bar once, with every symbol");
        if (work->binary && bar >= work->warm_bars)
            run->resident_mib[(bar - work->warm_bars) * QUARTERS / work->bars] =
                resident_mib(run->process);
    }
    return NULL;
}

typedef struct {
    const workload *work;
    uint64_t seed;
    int64_t cents[SYMBOLS];
    tr_symbols *symbols;
    tr_batch rows;
    tr_binary_writer writer;
    tr_bytes batch;
    char *lines; /* made beforehand, so that the sender is not what limits bare ZeroMQ */
} market;

/* One tick of each symbol, from tick number `first` on. */
static void make_ticks(market *source, size_t first)
{
    int64_t spacing_ns = source->work->bar_ms * 1000000LL / (int64_t)source->work->ticks_per_bar;
    tr_batch *rows = &source->rows;
    for (uint32_t symbol = 0; symbol < SYMBOLS; symbol++) {
        uint64_t random = tr_random(&source->seed);
        source->cents[symbol] += (int64_t)(random % 7) - 3;
        rows->time_ns[symbol] = START_NS + (int64_t)(first + symbol) * spacing_ns;
        rows->symbol[symbol] = symbol;
        tr_batch_field(rows, 0)[symbol] = tr_value_from_decimal(source->cents[symbol], 2);
        tr_batch_field(rows, 1)[symbol] = tr_value_from_decimal(1 + (int64_t)(random >> 55), 0);
    }
    rows->count = SYMBOLS;
}

static void make_lines(market *source)
{
    size_t count = total_bars(source->work) * source->work->ticks_per_bar + 1;
    source->lines = malloc(count * LINE_BYTES);
    require(source->lines, "hold the ticks");
    for (size_t tick = 0; tick < count; tick++) {
        size_t row = tick % SYMBOLS;
        if (row == 0) make_ticks(source, tick);
        char *line = source->lines + tick * LINE_BYTES;
        line[0] =
            (char)snprintf(line + 1, LINE_BYTES - 1, "%lld,S%zu,%lld.%02lld,%lld",
                           (long long)source->rows.time_ns[row] / 1000, row,
                           (long long)source->cents[row] / 100, (long long)source->cents[row] % 100,
                           (long long)tr_value_digits(tr_batch_field(&source->rows, 1)[row]));
    }
}

static void open_market(market *source, const workload *work)
{
    *source = (market){.work = work, .symbols = tr_symbols_new(&err), .rows.field_count = 2};
    require(source->symbols && tr_batch_reserve(&source->rows, SYMBOLS, &err), "make a market");
    for (uint32_t i = 0; i < SYMBOLS; i++) {
        char name[16];
        uint32_t symbol;
        size_t length = (size_t)snprintf(name, sizeof name, "S%u", i);
        require(tr_symbols_intern(source->symbols, name, length, &symbol, &err), "name a symbol");
        source->cents[i] = 5000 + (int64_t)(tr_random(&source->seed) % 20000);
    }
    if (!work->binary) make_lines(source);
}

static void close_market(market *source)
{
    tr_symbols_free(source->symbols);
    tr_batch_free(&source->rows);
    tr_binary_writer_free(&source->writer);
    tr_bytes_free(&source->batch);
    free(source->lines);
}

static void send_message(const trial *run, market *source, size_t number)
{
    static const tr_layout layout = {.field_count = 2, .names = {"close", "volume"}, .ticks = true};
    if (source->lines) {
        const char *line = source->lines + number * LINE_BYTES;
        require(zmq_send(run->feed, line + 1, (size_t)line[0], 0) >= 0, "send");
        return;
    }
    make_ticks(source, number * SYMBOLS);
    tr_binary_header header = {.stream = 1, .first = number * SYMBOLS, .oldest = number * SYMBOLS};
    require(tr_binary_write(&source->writer, header, &source->rows, &layout, source->symbols,
                            &source->batch, &err) &&
                zmq_send(run->feed, source->batch.data, source->batch.length, 0) >= 0,
            "send");
}

/* Sends the rest of a bar, and the message that closes it. */
static void send_bar(trial *run, market *source, size_t bar, int64_t start_ns)
{
    const workload *work = run->work;
    size_t count = messages_per_bar(work);
    size_t burst = count * BURST_NS / ((size_t)work->bar_ms * 1000000);
    /* Like replay, it keeps a bounded amount of batches on the way. */
    while (work->binary && run->answered + 2 < bar)
        usleep(200);
    for (size_t i = 1; i <= count; i++) {
        if (start_ns && i % burst == 0) {
            int64_t due_ns = start_ns + (int64_t)(i / burst) * BURST_NS;
            struct timespec due = {due_ns / TR_SECOND_NS, due_ns % TR_SECOND_NS};
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        }
        if (i == count) run->sent_ns[bar] = tr_steady_ns();
        send_message(run, source, bar * count + i);
    }
}

static void send_bars(trial *run, market *source, size_t first, size_t count)
{
    int64_t start_ns = tr_steady_ns(), bar_ns = run->work->bar_ms * TR_MILLISECOND_NS;
    for (size_t i = 0; i < count; i++)
        send_bar(run, source, first + i, run->work->paced ? start_ns + (int64_t)i * bar_ns : 0);
}

static void start_trial(trial *run, void *context)
{
    run->feed = open_socket(context, ZMQ_PUSH);
    /* A paced sender never waits, or it would hide the engine's delays. */
    zmq_setsockopt(run->feed, ZMQ_SNDHWM, &(int){run->work->paced ? 0 : 1000}, sizeof(int));
    bind_anywhere(run->feed, run->feed_endpoint);
    run->browsers.port = find_free_port(run->top_endpoint);
    find_free_port(run->top_endpoint);
    if (run->argv)
        start_live(run);
    else
        require(pthread_create(&run->relay, NULL, relay, run) == 0, "start the relay");
    run->tops = open_socket(context, ZMQ_SUB);
    zmq_setsockopt(run->tops, ZMQ_SUBSCRIBE, "top|", 4);
    zmq_setsockopt(run->tops, ZMQ_SUBSCRIBE, "status|", 7);
    require(zmq_connect(run->tops, run->top_endpoint) == 0, "subscribe");
    for (char body[BODY_BYTES] = ""; !strstr(body, "running");)
        receive(run, body);
    if (run->previews) browsers_open(&run->browsers);
}

/* Returns ticks a second. */
static double measure(trial *run, market *source)
{
    const workload *work = run->work;
    void *context = zmq_ctx_new();
    start_trial(run, context);
    pthread_t collector;
    require(pthread_create(&collector, NULL, collect, run) == 0, "start a thread");
    send_message(run, source, 0);
    send_bars(run, source, 0, work->warm_bars);
    while (run->answered < work->warm_bars)
        usleep(100);
    int64_t start_ns = tr_steady_ns();
    send_bars(run, source, work->warm_bars, work->bars);
    pthread_join(collector, NULL);
    require(!run->previews || browsers_close(&run->browsers), "serve every browser");
    int status = 0;
    if (run->argv)
        require(kill(run->process, SIGTERM) == 0 && waitpid(run->process, &status, 0) > 0 &&
                    status == 0,
                "stop tickrank");
    else
        pthread_join(run->relay, NULL);
    zmq_close(run->feed);
    zmq_close(run->tops);
    zmq_ctx_term(context);
    return (double)(work->bars * work->ticks_per_bar) * 1e9 /
           (double)(run->answered_ns[total_bars(work) - 1] - start_ns);
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double latency_us(const trial *run, size_t percent)
{
    double delays[MAX_BARS];
    size_t first = run->work->warm_bars;
    for (size_t bar = 0; bar < run->work->bars; bar++)
        delays[bar] = (double)(run->answered_ns[first + bar] - run->sent_ns[first + bar]) / 1e3;
    qsort(delays, run->work->bars, sizeof *delays, compare_doubles);
    return delays[tr_divide_up(run->work->bars * percent, 100) - 1];
}

static void compare(const workload *work, char *const *argv, tr_bytes *table)
{
    static market source;
    trial bare = {.work = work, .argv = work->previews ? argv : NULL};
    trial live = {.work = work, .argv = argv, .previews = work->previews};
    open_market(&source, work);
    double bare_rate = measure(&bare, &source) / 1e6;
    double live_rate = measure(&live, &source) / 1e6;
    close_market(&source);

    static const size_t percents[] = {50, 90, 99, 100};
    for (size_t i = 0; work->paced && i < TR_COUNT(percents); i++) {
        double ours = latency_us(&live, percents[i]);
        double floor = latency_us(&bare, percents[i]);
        tr_bytes_printf(table,
                        "| closing tick to top, p%zu of %zu bars at %.2f M ticks/s | %.0f us | "
                        "%.0f us | %.2f |\n",
                        percents[i], work->bars, live_rate, ours, floor, ours / floor);
    }
    if (work->paced)
        tr_bytes_printf(table, "| the same inside the process, p50 and p99 | %.0f, %.0f us | | |\n",
                        live.inside_us[0], live.inside_us[1]);
    if (work->previews) {
        tr_bytes_printf(
            table,
            "| binary batches with --update 100ms and ten browsers, beside live without "
            "| %.2f M ticks/s | %.2f M ticks/s | %.2f |\n",
            live_rate, bare_rate, live_rate / bare_rate);
        return;
    }
    if (!work->paced)
        tr_bytes_printf(table, "| ingest, %s | %.2f M ticks/s | %.2f M ticks/s | %.2f |\n",
                        work->binary ? "binary batches of 10,000" : "one CSV tick a message",
                        live_rate, bare_rate, live_rate / bare_rate);
    if (work->binary)
        tr_bytes_printf(
            table,
            "| resident after 25, 50, 75 and 100 M ticks | %.0f, %.0f, %.0f, %.0f MiB | | |\n",
            live.resident_mib[0], live.resident_mib[1], live.resident_mib[2], live.resident_mib[3]);
}

int main(int argc, char **argv)
{
    require(argc == 4 || argc == 5, "run without TICKRANK FOLDER DEVICE [WORKLOAD]");
    tr_bytes table = {0};
    for (size_t i = 0; i < TR_COUNT(workloads); i++)
        if (argc == 4 || strcmp(argv[4], workloads[i].name) == 0)
            compare(&workloads[i], argv, &table);
    require(table.length && tr_bytes_ok(&table, &err), "find that workload");
    printf(
        "\nLive on device '%s': 10,000 symbols, 20 formulas of which 5 are ranks, with the journal "
        "and every row stored.\n\n| | live | bare ZeroMQ | ratio |\n|---|---|---|---|\n%s",
        argv[3], table.data);
    tr_bytes_free(&table);
    return 0;
}
