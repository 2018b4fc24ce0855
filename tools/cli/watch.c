#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "feeds/json/text.h"
#include "feeds/wire/link.h"
#include "feeds/wire/topics.h"
#include "tools/cli/board.h"
#include "tools/cli/command.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_FRAME_BYTES = 1 << 28, QUEUE = 100000, POLL_MS = 50, MAX_TOPICS = 1000000 };

#define FRAME_NS (TR_SECOND_NS / 5)
/* How long a new board waits for the rows of its sparklines. */
#define FETCH_NS (TR_SECOND_NS / 25)

typedef struct {
    tr_network network;
    tr_link link;
    bool draws;
    size_t left; /* messages until it ends */
    int64_t start_ns;

    tr_bytes topic;
    tr_bytes body;
    tr_bytes line;
    tr_symbols *topics;
    double *seqs; /* each topic's latest */
    size_t seq_capacity;

    cli_board board;
    cli_screen screen;
    tr_bytes fetches; /* the subscriptions that are open, each with its NUL */
    int64_t fetched_ns;
    int64_t drawn_ns;
} watcher;

static volatile sig_atomic_t stopping;

static void stop(int signal_number)
{
    (void)signal_number;
    stopping = 1;
}

static bool subscribe(watcher *w, int option, const char *topic, tr_error *err)
{
    return zmq_setsockopt(w->link.socket, option, topic, strlen(topic)) == 0 || errno == EINTR ||
           tr_fail_zmq(err, "subscribe");
}

static bool connect_to(watcher *w, const tr_settings *settings, tr_error *err)
{
    const tr_link_kind kind = {
        ZMQ_SUB, MAX_FRAME_BYTES,
        .options = {{ZMQ_SNDHWM, 0}, {ZMQ_RCVHWM, w->draws ? QUEUE / 100 : QUEUE}}};
    if (!(w->topics = tr_symbols_new(err)) ||
        !tr_network_open(&w->network, &settings->access, err) ||
        !tr_link_open(&w->link, &w->network, &kind, err))
        return false;
    const tr_texts *topics = &settings->watch.topics;
    for (size_t i = 0; i < topics->count; i++)
        if (!subscribe(w, ZMQ_SUBSCRIBE, topics->items[i].text, err)) return false;
    static const char *const usual[] = {"top|", "alert|", "status|"};
    for (size_t i = 0; !topics->count && i < TR_COUNT(usual); i++)
        if (!subscribe(w, ZMQ_SUBSCRIBE, usual[i], err)) return false;
    return tr_link_connect(&w->link, w->board.endpoint, err);
}

/* Takes the first and the last frame of a message, if one is there. */
static bool receive(watcher *w)
{
    zmq_msg_t frames[2];
    tr_bytes *parts[] = {&w->topic, &w->body};
    zmq_msg_init(&frames[0]);
    zmq_msg_init(&frames[1]);
    int count = tr_socket_receive(w->link.socket, frames);
    for (int i = 0; i < 2; i++) {
        tr_bytes_clear(parts[i]);
        tr_bytes_add(parts[i], zmq_msg_data(&frames[i]), zmq_msg_size(&frames[i]));
        zmq_msg_close(&frames[i]);
    }
    return count;
}

/* A JSON object on one line, with nothing in it that a terminal would obey; or NULL. */
static yajl_val parse_body(const tr_bytes *body)
{
    size_t depth = 0;
    bool quoted = false;
    if (body->length < 3 || body->data[0] != '{') return NULL;
    for (size_t at = 0, length, escaped = 0; at < body->length; at += length) {
        char letter = body->data[at];
        if (!(length = tr_printable_length(body->data + at, body->length - at))) return NULL;
        quoted ^= letter == '"' && !escaped;
        escaped = letter == '\\' && !escaped;
        if (quoted) continue;
        depth += (size_t)((letter == '{' || letter == '[') - (letter == '}' || letter == ']'));
        if (depth > 16 || letter == '/') return NULL; /* yajl recurses, and allows comments */
    }
    return yajl_tree_parse(body->data, NULL, 0);
}

/* Sets *fresh unless this is a snapshot of what was seen, and tells of missed messages. */
static bool follow_seq(watcher *w, yajl_val message, bool *fresh, tr_error *err)
{
    const char *topic = w->topic.data;
    size_t length = strlen(topic);
    uint32_t index;
    *fresh = true;
    if (!length || length > TR_MAX_SYMBOL_BYTES || w->seq_capacity > MAX_TOPICS ||
        tr_topic_begins(tr_cell_of(topic), "fetch|"))
        return true;
    if (!tr_symbols_intern(w->topics, topic, length, &index, err) ||
        !TR_GROW(w->seqs, w->seq_capacity, index + 1, err))
        return false;
    double seq = cli_member_number(message, "seq");
    double before = w->seqs[index];
    *fresh = seq > before || !cli_member(message, "snapshot");
    if (*fresh) w->seqs[index] = seq;
    if (!w->draws && before > 0 && seq > before + 1)
        fprintf(stderr, "warning: missed %s %.0f to %.0f\n", tr_show_text(topic).text, before + 1,
                seq - 1);
    return true;
}

static bool print_line(watcher *w, tr_error *err)
{
    tr_bytes_clear(&w->line);
    tr_json_raw(&w->line, "{\"topic\":");
    tr_json_string(&w->line, w->topic.data);
    tr_bytes_printf(&w->line, ",%s\n", w->body.data + 1);
    if (!tr_bytes_ok(&w->line, err)) return false;
    fputs(w->line.data, stdout);
    w->left--;
    return true;
}

static bool take_message(watcher *w, tr_error *err)
{
    if (!tr_bytes_ok(&w->topic, err) || !tr_bytes_ok(&w->body, err)) return false;
    yajl_val message = parse_body(&w->body);
    bool fresh = false;
    bool ok =
        !YAJL_IS_OBJECT(message) || !message->u.object.len || follow_seq(w, message, &fresh, err);
    if (!message && !w->draws && strstr(w->topic.data, TR_BULK_TOPIC) == NULL)
        fprintf(stderr, "warning: a message on '%s' is not a JSON object\n",
                tr_show(w->topic.data, w->topic.length).text);
    if (ok && fresh && w->draws) return cli_board_take(&w->board, w->topic.data, message, err);
    yajl_tree_free(message);
    return ok && (!fresh || print_line(w, err));
}

/* Asks for the latest rows of the symbols that are on the screen and were not on every board. */
static bool fetch_trails(watcher *w, tr_error *err)
{
    for (size_t at = 0; at < w->fetches.length; at += strlen(w->fetches.data + at) + 1)
        if (!subscribe(w, ZMQ_UNSUBSCRIBE, w->fetches.data + at, err)) return false;
    tr_bytes_clear(&w->fetches);
    yajl_val *rows;
    size_t count = tr_min_size(cli_board_rows(&w->board, &rows), (size_t)w->screen.lines);
    for (size_t i = 0; i < count; i++) {
        cli_trail *trail = cli_board_trail(&w->board, rows[i]);
        if (!trail || !trail->has_gap) continue;
        trail->has_gap = false;
        size_t start = w->fetches.length;
        tr_topic_write(&w->line, "row", cli_member_text(rows[i], "symbol"));
        if (!tr_bytes_ok(&w->line, err)) return false;
        tr_bytes_printf(&w->fetches, "fetch|last|%d|%s%c", CLI_TRAIL_LENGTH, w->line.data, '\0');
        if (!tr_bytes_ok(&w->fetches, err) ||
            !subscribe(w, ZMQ_SUBSCRIBE, w->fetches.data + start, err))
            return false;
    }
    return true;
}

static bool draw(watcher *w, tr_error *err)
{
    int64_t now_ns = tr_steady_ns();
    if (now_ns - w->drawn_ns < FRAME_NS) return true;
    if (w->fetched_ns <= w->drawn_ns) {
        w->fetched_ns = now_ns;
        return fetch_trails(w, err);
    }
    if (now_ns - w->fetched_ns < FETCH_NS) return true;
    w->drawn_ns = now_ns;
    cli_screen_begin(&w->screen);
    cli_board_draw(&w->board, &w->screen);
    return cli_screen_show(&w->screen, err);
}

static bool check_connection(watcher *w, tr_error *err)
{
    if (!tr_link_tend(&w->link, err)) return false;
    const char *trouble = w->link.connections ? NULL
                          : w->link.refused ? "refused: check the endpoint, --key and --server-key"
                                            : "not connected";
    if (!w->draws && tr_steady_ns() - w->start_ns < TR_SECOND_NS) return true;
    if (!w->draws && trouble && trouble != w->board.trouble)
        fprintf(stderr, "%s: %s\n", tr_show_text(w->board.endpoint).text, trouble);
    w->board.trouble = trouble;
    return true;
}

static bool watch_messages(watcher *w, tr_error *err)
{
    while (!stopping && w->left) {
        zmq_pollitem_t items[] = {{.socket = w->link.socket, .events = ZMQ_POLLIN},
                                  {.fd = STDIN_FILENO, .events = ZMQ_POLLIN}};
        zmq_poll(items, 1 + w->screen.reads_keys, POLL_MS);
        char key;
        if (items[1].revents && (read(STDIN_FILENO, &key, 1) <= 0 || (key | 0x20) == 'q')) break;
        for (int turn = 0; turn < 1000 && w->left && receive(w); turn++)
            if (!take_message(w, err)) return false;
        if (!check_connection(w, err) || (w->draws && !draw(w, err))) return false;
        if (fflush(stdout) != 0)
            return tr_fail(err, "cannot write to standard output: %s", strerror(errno));
    }
    return true;
}

static bool wants_board(const tr_settings *settings)
{
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0) &&
           !settings->watch.json && !settings->watch.topics.count &&
           settings->watch.count == UINT64_MAX;
}

static bool watch(tr_settings *settings, tr_error *err)
{
    if (settings->reading.inputs.count > 1) return tr_fail_usage(err, "watch takes one endpoint");
    watcher w = {.draws = wants_board(settings),
                 .left = settings->watch.count,
                 .start_ns = tr_steady_ns(),
                 .board.endpoint = settings->reading.inputs.items[0].text};
    bool ok = connect_to(&w, settings, err);
    if (ok) {
        const struct sigaction action = {.sa_handler = stop, .sa_flags = SA_RESTART};
        sigaction(SIGINT, &action, NULL);
        sigaction(SIGTERM, &action, NULL);
        sigaction(SIGQUIT, &action, NULL);
        if (w.draws) cli_screen_enter(&w.screen);
        ok = watch_messages(&w, err);
        if (w.draws) cli_screen_leave(&w.screen);
    }
    tr_link_close(&w.link);
    tr_network_close(&w.network);
    cli_board_free(&w.board);
    tr_symbols_free(w.topics);
    free(w.seqs);
    tr_bytes_free(&w.topic);
    tr_bytes_free(&w.body);
    tr_bytes_free(&w.line);
    tr_bytes_free(&w.fetches);
    return ok;
}

const cli_command cli_watch_command = {
    .name = "watch",
    .options = TR_FOR_WATCH,
    .operands = "ENDPOINT",
    .summary = "Show what 'live' publishes: a leaderboard, or JSON lines in a pipe.",
    .example = "tickrank watch tcp://127.0.0.1:5556",
    .run = watch,
};
