#include "feeds/wire/requests.h"

#include <inttypes.h>

enum { MAX_FETCHED = 1000 };

/* A fetch of cross-sections ends early after this long, and says where to go on. */
#define FETCHING_NS (5 * TR_MILLISECOND_NS)

typedef struct {
    tr_history *history;
    tr_messages *messages;
    const tr_columns *columns;
    tr_subscribers *subscribers;
    tr_bytes topic; /* under which it is sent */
    tr_bytes scratch;
} answer;

static bool send_row(answer *reply, const tr_kept_row *record, uint64_t seq, bool snapshot,
                     tr_error *err)
{
    return tr_subscribers_send(reply->subscribers, &reply->topic,
                               tr_message_row(reply->messages, record, seq, snapshot), err);
}

/* Adds one to *lost if the time is no longer kept. */
static bool send_cross_section(answer *reply, bool bulk, uint64_t seq, bool snapshot,
                               uint64_t *lost, tr_error *err)
{
    tr_results rows;
    if (!tr_history_cross_section(reply->history, seq, &rows, err)) return false;
    *lost += rows.count == 0;
    if (rows.count == 0) return true;
    if (bulk)
        return tr_subscribers_send_bulk(reply->subscribers, &reply->topic,
                                        tr_message_bulk(reply->messages, &rows, seq, snapshot),
                                        err);
    return tr_subscribers_send(reply->subscribers, &reply->topic,
                               tr_message_top(reply->messages, &rows, seq, snapshot), err);
}

static bool send_snapshot(answer *reply, tr_cell prefix, tr_error *err)
{
    for (int bulk = 0; bulk < 2; bulk++) {
        const char *topic = bulk ? TR_BULK_TOPIC : "top|";
        if (!tr_prefix_selects(prefix, topic)) continue;
        tr_bytes_clear(&reply->topic);
        tr_bytes_add(&reply->topic, topic, strlen(topic));
        if (!send_cross_section(reply, bulk, reply->history->time_seq, true, &(uint64_t){0}, err))
            return false;
    }
    tr_symbol_range range = tr_prefix_symbols(prefix, reply->columns->symbols);
    for (size_t symbol = range.begin; symbol < range.end; symbol++) {
        const tr_kept_row *record = tr_history_latest(reply->history, symbol);
        if (!record) continue;
        tr_topic_write(&reply->topic, "row",
                       tr_symbols_name(reply->columns->symbols, record->symbol));
        if (!tr_bytes_ok(&reply->topic, err) || (tr_prefix_selects(prefix, reply->topic.data) &&
                                                 !send_row(reply, record, record->seq, true, err)))
            return false;
    }
    return true;
}

typedef struct {
    tr_cell topic;
    uint64_t first; /* moves past what is lost or sent */
    uint64_t last;
    uint64_t lost;
    bool counts_back; /* `last` is a number of messages, until the latest one is known */
} fetch;

static bool take_number(tr_cell *rest, uint64_t *number)
{
    size_t at = 0;
    for (*number = 0;
         at < rest->length && at < 18 && rest->text[at] >= '0' && rest->text[at] <= '9'; at++)
        *number = *number * 10 + (uint64_t)(rest->text[at] - '0');
    if (at == 0 || at == rest->length || rest->text[at] != '|') return false;
    *rest = (tr_cell){rest->text + at + 1, rest->length - at - 1};
    return true;
}

static void count_back(fetch *asked, uint64_t latest)
{
    if (!asked->counts_back) return;
    asked->first = asked->last < latest ? latest - asked->last + 1 : 1;
    asked->last = latest;
}

/* Narrows a fetch to what exists and is kept, and to what one answer may carry. */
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

static bool fetch_cross_sections(answer *reply, fetch *asked, bool bulk, tr_error *err)
{
    count_back(asked, reply->history->time_seq);
    narrow(asked, tr_history_oldest_time(reply->history), reply->history->time_seq);
    int64_t deadline_ns = tr_steady_ns() + FETCHING_NS;
    while (asked->first <= asked->last &&
           (!bulk || tr_subscribers_get_status(reply->subscribers).has_room_for_bulk)) {
        if (!send_cross_section(reply, bulk, asked->first++, false, &asked->lost, err))
            return false;
        if (tr_steady_ns() > deadline_ns) break;
    }
    return true;
}

static bool fetch_rows(answer *reply, fetch *asked, const tr_kept_row *latest, tr_error *err)
{
    /* Rows link backwards, so the earliest wanted ones are the last to be met. */
    const tr_kept_row *met[MAX_FETCHED];
    uint64_t oldest = latest->seq;
    count_back(asked, latest->seq);
    for (const tr_kept_row *record = latest; record && record->seq >= asked->first;
         record = tr_history_row(reply->history, record->before)) {
        oldest = record->seq;
        met[oldest % MAX_FETCHED] = record;
    }
    narrow(asked, oldest, latest->seq);
    for (; asked->first <= asked->last; asked->first++)
        if (!send_row(reply, met[asked->first % MAX_FETCHED], asked->first, false, err))
            return false;
    return true;
}

static bool fetch_alerts(answer *reply, fetch *asked, size_t alert, tr_error *err)
{
    const tr_history *history = reply->history;
    size_t column = history->columns->stored_count + alert;
    uint64_t oldest = history->alert_seqs[alert] + 1;
    uint64_t number = history->row_count;
    count_back(asked, history->alert_seqs[alert]);
    for (const tr_kept_row *record;
         oldest > asked->first && (record = tr_history_row(history, number)); number--)
        if (record->values[column] > 0) oldest = (uint64_t)record->values[column];
    narrow(asked, oldest, history->alert_seqs[alert]);
    for (const tr_kept_row *record;
         asked->first <= asked->last && (record = tr_history_row(history, ++number));)
        if (record->values[column] > 0 && !send_row(reply, record, asked->first++, false, err))
            return false;
    return true;
}

/* A topic that has had no message has nothing to send. */
static bool send_fetched(answer *reply, fetch *asked, tr_error *err)
{
    const tr_columns *columns = reply->columns;
    for (size_t alert = 0; alert < columns->alert_count; alert++) {
        tr_topic_write(&reply->scratch, "alert", columns->names[columns->stored_count + alert]);
        if (!tr_bytes_ok(&reply->scratch, err)) return false;
        if (tr_cells_equal(asked->topic, tr_cell_of(reply->scratch.data)))
            return fetch_alerts(reply, asked, alert, err);
    }
    bool bulk = tr_cells_equal(asked->topic, tr_cell_of(TR_BULK_TOPIC));
    if (bulk || tr_cells_equal(asked->topic, tr_cell_of("top|")))
        return fetch_cross_sections(reply, asked, bulk, err);
    uint32_t symbol;
    if (!tr_topic_symbol(asked->topic, columns->symbols, &symbol)) return true;
    const tr_kept_row *latest = tr_history_latest(reply->history, symbol);
    return !latest || fetch_rows(reply, asked, latest, err);
}

static bool answer_fetch(answer *reply, tr_cell request, tr_error *err)
{
    fetch asked = {.counts_back = tr_topic_begins(request, "fetch|last|")};
    size_t skipped = strlen(asked.counts_back ? "fetch|last|" : "fetch|");
    asked.topic = (tr_cell){request.text + skipped, request.length - skipped};
    if (!(asked.counts_back || take_number(&asked.topic, &asked.first)) ||
        !take_number(&asked.topic, &asked.last))
        return true;
    if (asked.first == 0) asked.first = 1;
    tr_bytes_add(&reply->topic, request.text, request.length);
    if (!send_fetched(reply, &asked, err)) return false;
    tr_bytes_printf(&reply->topic, "end|");
    tr_bytes_clear(&reply->scratch);
    tr_bytes_printf(&reply->scratch, "{\"lost\":%" PRIu64 ",\"next\":%" PRIu64 "}", asked.lost,
                    asked.first);
    return tr_subscribers_send(reply->subscribers, &reply->topic, &reply->scratch, err);
}

bool tr_request_answer(tr_cell request, tr_history *history, tr_messages *messages,
                       tr_subscribers *subscribers, tr_error *err)
{
    answer reply = {history, messages, history->columns, subscribers, {0}, {0}};
    bool ok = tr_topic_begins(request, "fetch|") ? answer_fetch(&reply, request, err)
                                                 : send_snapshot(&reply, request, err);
    tr_bytes_free(&reply.topic);
    tr_bytes_free(&reply.scratch);
    return ok;
}
