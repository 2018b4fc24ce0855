/* What subscribers ask for. All asking is subscribing, so that a plain SUB socket is enough: a
 * topic brings its latest message, and fetch|FIRST|LAST|TOPIC or fetch|last|COUNT|TOPIC brings
 * earlier ones. */
#include "engine/base/memory.h"
#include "feeds/wire/publisher_state.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/eventfd.h>

enum { MAX_FETCHED = 1000, MAX_WAITING_BYTES = 8 << 20, MAX_HEARD_AT_ONCE = 4096 };

/* Requests that would take longer wait for the next call. */
#define SERVING_NS (TR_SECOND_NS / 2000)

typedef struct {
    const char *text;
    size_t length;
} slice;

static bool begins(slice whole, const char *start)
{
    return whole.length >= strlen(start) && memcmp(whole.text, start, strlen(start)) == 0;
}

static bool selects(slice prefix, const char *topic)
{
    return prefix.length <= strlen(topic) && memcmp(prefix.text, topic, prefix.length) == 0;
}

static bool equals(slice text, const char *topic)
{
    return text.length == strlen(topic) && selects(text, topic);
}

static bool names_one_symbol(slice prefix)
{
    return begins(prefix, "row|") && memchr(prefix.text + 4, '|', prefix.length - 4);
}

static void set_topic(tr_publisher *publisher, slice topic)
{
    tr_bytes_clear(&publisher->topic);
    tr_bytes_add(&publisher->topic, topic.text, topic.length);
}

static void reconsider_rows(tr_publisher *publisher, slice prefix)
{
    uint32_t symbol;
    if (!publisher->interest || !publisher->started) return;
    if (!names_one_symbol(prefix) || publisher->subscriptions.overflowed) {
        if (selects(prefix, "row|") || begins(prefix, "row|"))
            memset(publisher->interest, TR_INTEREST_UNKNOWN, publisher->interest_capacity);
    } else if (tr_topic_symbol(prefix.text, prefix.length, publisher->messages.schema.symbols,
                               &symbol) &&
               symbol < publisher->interest_capacity) {
        publisher->interest[symbol] = TR_INTEREST_UNKNOWN;
    }
}

static bool hear(tr_publisher *publisher, bool subscribes, slice prefix, tr_error *err)
{
    bool fetches = begins(prefix, "fetch|");
    if (!subscribes) tr_subscriptions_remove(&publisher->subscriptions, prefix.text, prefix.length);
    if (subscribes && !fetches &&
        !tr_subscriptions_add(&publisher->subscriptions, prefix.text, prefix.length, err))
        return false;
    reconsider_rows(publisher, prefix);
    if (subscribes && publisher->requests.length < MAX_WAITING_BYTES)
        tr_bytes_add_sized(&publisher->requests, prefix.text, prefix.length);
    return tr_bytes_ok(&publisher->requests, err);
}

/* Sets *more if it stopped before the socket was empty. */
static bool listen_to_subscribers(tr_publisher *publisher, bool *more, tr_error *err)
{
    char data[1 + TR_MAX_TOPIC_BYTES];
    *more = false;
    for (int heard = 0; heard < MAX_HEARD_AT_ONCE; heard++) {
        int length = zmq_recv(publisher->socket, data, sizeof data, ZMQ_DONTWAIT);
        if (length < 0 && errno == EAGAIN) return true;
        if (length < 0 && errno != EINTR) return tr_fail_zmq(err, "read subscriptions");
        if (length >= 1 && length <= (int)sizeof data && (data[0] == 0 || data[0] == 1) &&
            !hear(publisher, data[0], (slice){data + 1, (size_t)length - 1}, err))
            return false;
    }
    *more = true;
    return true;
}

/* Sends under the topic that is set, and sets *held. */
static bool send_section(tr_publisher *publisher, bool as_block, uint64_t seq, bool snapshot,
                         bool *held, tr_error *err)
{
    tr_results section;
    if (!tr_history_section(&publisher->history, seq, publisher->messages.schema.symbols, &section,
                            err))
        return false;
    *held = section.count > 0;
    if (!*held) return true;
    if (as_block) {
        tr_message_block(&publisher->messages, &section, seq, snapshot, &publisher->body);
        return tr_publisher_send_block(publisher, err);
    }
    tr_message_top(&publisher->messages, &section, seq, snapshot, &publisher->body);
    return tr_publisher_send(publisher, err);
}

static bool send_latest_row(tr_publisher *publisher, size_t symbol, slice prefix, tr_error *err)
{
    const tr_held_row *record = tr_history_latest(&publisher->history, symbol);
    if (!record) return true;
    tr_topic_write(&publisher->topic, "row",
                   tr_symbols_name(publisher->messages.schema.symbols, record->symbol));
    if (!tr_bytes_ok(&publisher->topic, err)) return false;
    if (!selects(prefix, publisher->topic.data)) return true;
    tr_message_row(&publisher->messages, record, record->seq, true, &publisher->body);
    return tr_publisher_send(publisher, err);
}

static bool send_snapshot(tr_publisher *publisher, slice prefix, tr_error *err)
{
    static const char *const section_topics[] = {"top|", "block|"};
    for (size_t i = 0; i < TR_COUNT(section_topics); i++) {
        if (!selects(prefix, section_topics[i])) continue;
        bool held;
        set_topic(publisher, (slice){section_topics[i], strlen(section_topics[i])});
        if (!send_section(publisher, i == 1, publisher->history.section_seq, true, &held, err))
            return false;
    }
    uint32_t only;
    if (names_one_symbol(prefix))
        return !tr_topic_symbol(prefix.text, prefix.length, publisher->messages.schema.symbols,
                                &only) ||
               send_latest_row(publisher, only, prefix, err);
    if (!selects(prefix, "row|") && !begins(prefix, "row|")) return true;
    for (size_t symbol = 0; symbol < publisher->history.symbol_capacity; symbol++)
        if (!send_latest_row(publisher, symbol, prefix, err)) return false;
    return true;
}

typedef struct {
    slice topic;
    uint64_t first; /* moves past what is lost or sent */
    uint64_t last;
    uint64_t lost;
    bool counts_back; /* `last` is a number of messages, until the latest one is known */
} fetch;

static bool take_number(slice *rest, uint64_t *number)
{
    size_t at = 0;
    for (*number = 0;
         at < rest->length && at < 18 && rest->text[at] >= '0' && rest->text[at] <= '9'; at++)
        *number = *number * 10 + (uint64_t)(rest->text[at] - '0');
    if (at == 0 || at == rest->length || rest->text[at] != '|') return false;
    *rest = (slice){rest->text + at + 1, rest->length - at - 1};
    return true;
}

static void count_back(fetch *asked, uint64_t latest)
{
    if (!asked->counts_back) return;
    asked->first = asked->last < latest ? latest - asked->last + 1 : 1;
    asked->last = latest;
}

/* Narrows a fetch to what exists and is held, and to what one answer may carry. */
static void narrow(fetch *asked, uint64_t oldest, uint64_t latest)
{
    if (asked->last > latest) asked->last = latest;
    if (oldest > asked->last + 1) oldest = asked->last + 1;
    if (asked->first < oldest) {
        asked->lost = oldest - asked->first;
        asked->first = oldest;
    }
    if (asked->last >= asked->first + MAX_FETCHED) asked->last = asked->first + MAX_FETCHED - 1;
}

static bool fetch_sections(tr_publisher *publisher, fetch *asked, bool as_block, tr_error *err)
{
    count_back(asked, publisher->history.section_seq);
    narrow(asked, tr_history_oldest_section(&publisher->history), publisher->history.section_seq);
    int64_t deadline_ns = tr_steady_ns() + 10 * SERVING_NS;
    while (asked->first <= asked->last &&
           (!as_block || tr_publisher_has_room_for_block(publisher))) {
        bool held;
        if (!send_section(publisher, as_block, asked->first++, false, &held, err)) return false;
        asked->lost += !held;
        if (tr_steady_ns() > deadline_ns) break;
    }
    return true;
}

static bool send_record(tr_publisher *publisher, fetch *asked, const tr_held_row *record,
                        tr_error *err)
{
    tr_message_row(&publisher->messages, record, asked->first++, false, &publisher->body);
    return tr_publisher_send(publisher, err);
}

static bool fetch_rows(tr_publisher *publisher, fetch *asked, const tr_held_row *latest,
                       tr_error *err)
{
    /* Rows link backwards, so the earliest wanted ones are the last to be met. */
    const tr_held_row *met[MAX_FETCHED];
    uint64_t oldest = latest->seq;
    count_back(asked, latest->seq);
    for (const tr_held_row *record = latest; record && record->seq >= asked->first;
         record = tr_history_row(&publisher->history, record->before)) {
        oldest = record->seq;
        met[oldest % MAX_FETCHED] = record;
    }
    narrow(asked, oldest, latest->seq);
    while (asked->first <= asked->last)
        if (!send_record(publisher, asked, met[asked->first % MAX_FETCHED], err)) return false;
    return true;
}

static bool fetch_alerts(tr_publisher *publisher, fetch *asked, size_t alert, tr_error *err)
{
    const tr_history *history = &publisher->history;
    size_t column = history->stored_count + alert;
    uint64_t oldest = history->alert_seqs[alert] + 1;
    uint64_t number = history->row_count;
    count_back(asked, history->alert_seqs[alert]);
    for (const tr_held_row *record;
         oldest > asked->first && (record = tr_history_row(history, number)); number--)
        if (record->values[column] > 0) oldest = (uint64_t)record->values[column];
    narrow(asked, oldest, history->alert_seqs[alert]);
    for (const tr_held_row *record;
         asked->first <= asked->last && (record = tr_history_row(history, ++number));)
        if (record->values[column] > 0 && !send_record(publisher, asked, record, err)) return false;
    return true;
}

/* A topic that has had no message has nothing to send. */
static bool send_fetched(tr_publisher *publisher, fetch *asked, tr_error *err)
{
    const tr_publisher_schema *schema = &publisher->messages.schema;
    for (size_t alert = 0; alert < schema->columns->alert_count; alert++) {
        tr_topic_write(&publisher->body, "alert",
                       schema->columns->names[schema->columns->stored_count + alert]);
        if (!tr_bytes_ok(&publisher->body, err)) return false;
        if (equals(asked->topic, publisher->body.data))
            return fetch_alerts(publisher, asked, alert, err);
    }
    if (equals(asked->topic, "top|") || equals(asked->topic, "block|"))
        return fetch_sections(publisher, asked, equals(asked->topic, "block|"), err);
    uint32_t symbol;
    if (!tr_topic_symbol(asked->topic.text, asked->topic.length, schema->symbols, &symbol))
        return true;
    const tr_held_row *latest = tr_history_latest(&publisher->history, symbol);
    return !latest || fetch_rows(publisher, asked, latest, err);
}

static bool answer_fetch(tr_publisher *publisher, slice request, tr_error *err)
{
    fetch asked = {.counts_back = begins(request, "fetch|last|")};
    size_t skipped = strlen(asked.counts_back ? "fetch|last|" : "fetch|");
    asked.topic = (slice){request.text + skipped, request.length - skipped};
    if (!(asked.counts_back || take_number(&asked.topic, &asked.first)) ||
        !take_number(&asked.topic, &asked.last))
        return true;
    if (asked.first == 0) asked.first = 1;
    set_topic(publisher, request);
    if (!send_fetched(publisher, &asked, err)) return false;
    tr_bytes_printf(&publisher->topic, "end|");
    tr_bytes_clear(&publisher->body);
    tr_bytes_printf(&publisher->body, "{\"lost\":%" PRIu64 ",\"next\":%" PRIu64 "}", asked.lost,
                    asked.first);
    return tr_publisher_send(publisher, err);
}

static bool answer_next(tr_publisher *publisher, tr_error *err)
{
    tr_bytes *requests = &publisher->requests;
    tr_cursor waiting = {requests->data + publisher->answered_bytes,
                         requests->length - publisher->answered_bytes, false};
    slice request;
    request.text = tr_cursor_sized(&waiting, &request.length);
    publisher->answered_bytes = requests->length - waiting.left;
    bool ok = begins(request, "fetch|") ? answer_fetch(publisher, request, err)
                                        : send_snapshot(publisher, request, err);
    if (!waiting.left) {
        tr_bytes_clear(requests);
        publisher->answered_bytes = 0;
    }
    return ok;
}

bool tr_publisher_serve(tr_publisher *publisher, tr_error *err)
{
    if (!publisher->socket) return true;
    int64_t deadline_ns = tr_steady_ns() + SERVING_NS;
    bool more;
    /* Listening comes last: sending can use up the socket's signal that something has come. */
    for (bool in_time = true;; in_time = tr_steady_ns() < deadline_ns) {
        if (!listen_to_subscribers(publisher, &more, err)) return false;
        bool waiting = publisher->started && publisher->requests.length;
        more |= waiting;
        if (!waiting || !in_time) break;
        if (!answer_next(publisher, err)) return false;
    }
    eventfd_t count;
    if (more && !publisher->is_unfinished) eventfd_write(publisher->unfinished, 1);
    if (!more && publisher->is_unfinished) eventfd_read(publisher->unfinished, &count);
    publisher->is_unfinished = more;
    return true;
}
