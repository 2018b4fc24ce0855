#include "feeds/wire/messages.h"

#include "engine/base/memory.h"
#include "feeds/json/text.h"
#include "feeds/wire/binary.h"

#include <inttypes.h>
#include <stdlib.h>

static int find_column(const tr_columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->stored_count; i++)
        if (strcmp(columns->names[i], name) == 0) return (int)i;
    return -1;
}

bool tr_messages_open(tr_messages *messages, const tr_publisher_schema *schema, const char *by,
                      size_t top, tr_error *err)
{
    tr_messages_close(messages);
    const tr_columns *columns = schema->columns;
    messages->schema = *schema;
    messages->top = top;
    messages->by = by ? find_column(columns, by) : columns->last_rank;
    if (by && messages->by < 0)
        return tr_fail_usage(err, "--by names '%s', which is not a stored column",
                             tr_show(by, strlen(by)).text);
    if (by && schema->layout->ticks)
        return tr_fail_usage(err, "--by compares symbols at one time, so it needs --bar");
    messages->leaders = calloc(top, sizeof *messages->leaders);
    messages->key_ends = calloc(columns->stored_count + 1, sizeof *messages->key_ends);
    if (!messages->leaders || !messages->key_ends) return tr_fail_memory(err);
    for (size_t i = 0; i < columns->stored_count; i++) {
        tr_json_raw(&messages->keys, ",");
        tr_json_string(&messages->keys, columns->names[i]);
        tr_json_raw(&messages->keys, ":");
        messages->key_ends[i + 1] = messages->keys.length;
    }
    return tr_bytes_ok(&messages->keys, err);
}

void tr_messages_close(tr_messages *messages)
{
    free(messages->leaders);
    free(messages->key_ends);
    tr_bytes_free(&messages->keys);
    tr_bytes_free(&messages->time);
    *messages = (tr_messages){0};
}

void tr_topic_write(tr_bytes *out, const char *kind, const char *name)
{
    tr_bytes_clear(out);
    tr_bytes_add(out, kind, strlen(kind));
    tr_bytes_add(out, "|", 1);
    for (;; name++) {
        size_t plain = strcspn(name, "%|");
        tr_bytes_add(out, name, plain);
        name += plain;
        if (!*name) break;
        tr_bytes_add(out, *name == '%' ? "%25" : "%7C", 3);
    }
    tr_bytes_add(out, "|", 1);
}

bool tr_topic_symbol(const char *topic, size_t length, const tr_symbols *symbols, uint32_t *symbol)
{
    char name[TR_MAX_SYMBOL_BYTES];
    size_t name_length = 0;
    if (length < sizeof "row||" || memcmp(topic, "row|", 4) != 0 || topic[length - 1] != '|')
        return false;
    for (size_t at = 4; at < length - 1; at++) {
        char letter = topic[at];
        if (letter == '|' || name_length == sizeof name) return false;
        if (letter == '%') {
            if (length - at < 4) return false;
            if (memcmp(topic + at, "%7C", 3) == 0)
                letter = '|';
            else if (memcmp(topic + at, "%25", 3) != 0)
                return false;
            at += 2;
        }
        name[name_length++] = letter;
    }
    return tr_symbols_find(symbols, name, name_length, symbol);
}

static void add_time(tr_bytes *out, const tr_calendar *calendar, bool dates_only, int64_t time_ns)
{
    char text[TR_TIME_TEXT_BYTES];
    tr_json_raw(out, ",\"time\":\"");
    tr_bytes_add(out, text, tr_time_text(calendar, dates_only, time_ns, text));
    tr_json_raw(out, "\",\"time_ns\":\"");
    tr_json_integer(out, time_ns);
    tr_json_raw(out, "\"");
}

static void begin(tr_messages *messages, uint64_t seq, int64_t time_ns, bool snapshot,
                  tr_bytes *out)
{
    if (!messages->time.length || messages->time_ns != time_ns) {
        messages->time_ns = time_ns;
        tr_bytes_clear(&messages->time);
        add_time(&messages->time, messages->schema.calendar, messages->schema.layout->dates_only,
                 time_ns);
    }
    tr_bytes_clear(out);
    out->failed |= messages->time.failed;
    tr_json_raw(out, "{\"seq\":");
    tr_json_integer(out, (int64_t)seq);
    if (snapshot) tr_json_raw(out, ",\"snapshot\":true");
    tr_bytes_add(out, messages->time.data, messages->time.length);
}

static void add_value(const tr_messages *messages, size_t column, double value, tr_bytes *out)
{
    const size_t *ends = messages->key_ends + column;
    tr_bytes_add(out, messages->keys.data + ends[0], ends[1] - ends[0]);
    tr_json_number(out, value);
}

void tr_message_row(tr_messages *messages, const tr_held_row *record, uint64_t seq, bool snapshot,
                    tr_bytes *out)
{
    begin(messages, seq, record->time_ns, snapshot, out);
    tr_json_raw(out, ",\"symbol\":");
    tr_json_string(out, tr_symbols_name(messages->schema.symbols, record->symbol));
    for (size_t column = 0; column < messages->schema.columns->stored_count; column++)
        add_value(messages, column, record->values[column], out);
    tr_json_raw(out, "}");
}

/* Rows are in the order of their symbols, which so breaks ties. */
static bool trails(const double *keys, uint32_t row, uint32_t other)
{
    return keys[row] > keys[other] || (keys[row] == keys[other] && row > other);
}

/* Puts `row` into a heap that has the worst row on top, at or below `place`. */
static void sift(const double *keys, uint32_t *heap, size_t count, size_t place, uint32_t row)
{
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        if (child + 1 < count && trails(keys, heap[child + 1], heap[child])) child++;
        if (!trails(keys, heap[child], row)) break;
        heap[place] = heap[child];
    }
    heap[place] = row;
}

/* Finds the leaders, best first. Most rows cost one comparison with the worst leader so far. */
static size_t select_leaders(const tr_messages *messages, const tr_results *section)
{
    uint32_t *heap = messages->leaders;
    const double *keys = messages->by < 0 ? NULL : section->columns[messages->by];
    size_t count = 0;
    uint32_t row = 0;
    for (; row < section->count && count < messages->top; row++)
        if (!keys || !isnan(keys[row])) heap[count++] = row;
    if (!keys || !count) return count;
    for (size_t place = count / 2; place-- > 0;)
        sift(keys, heap, count, place, heap[place]);
    for (double worst = keys[heap[0]]; row < section->count; row++) {
        if (!(keys[row] < worst)) continue;
        sift(keys, heap, count, 0, row);
        worst = keys[heap[0]];
    }
    for (size_t last = count - 1; last > 0; last--) {
        uint32_t moved = heap[last];
        heap[last] = heap[0];
        sift(keys, heap, last, 0, moved);
    }
    return count;
}

void tr_message_top(tr_messages *messages, const tr_results *section, uint64_t seq, bool snapshot,
                    tr_bytes *out)
{
    const tr_columns *columns = messages->schema.columns;
    size_t count = select_leaders(messages, section);
    begin(messages, seq, section->time_ns[0], snapshot, out);
    tr_json_raw(out, ",\"by\":");
    tr_json_string(out, messages->by < 0 ? NULL : columns->names[messages->by]);
    tr_json_raw(out, ",\"symbols\":");
    tr_json_integer(out, (int64_t)section->count);
    tr_json_raw(out, ",\"rows\":[");
    for (size_t i = 0; i < count; i++) {
        uint32_t row = messages->leaders[i];
        tr_json_raw(out, i ? ",{\"symbol\":" : "{\"symbol\":");
        tr_json_string(out, tr_symbols_name(messages->schema.symbols, section->symbol[row]));
        for (size_t column = 0; column < columns->stored_count; column++)
            add_value(messages, column, section->columns[column][row], out);
        tr_json_raw(out, "}");
    }
    tr_json_raw(out, "]}");
}

typedef struct {
    char magic[TR_MAGIC_BYTES];
    uint16_t version;
    uint16_t flags; /* 1 for a snapshot */
    uint64_t seq;
    int64_t time_ns;
    uint32_t row_count;
    uint32_t column_count;
} block_header;

void tr_message_block(const tr_messages *messages, const tr_results *section, uint64_t seq,
                      bool snapshot, tr_bytes *out)
{
    const tr_columns *columns = messages->schema.columns;
    block_header header = {.version = TR_WIRE_VERSION,
                           .flags = snapshot,
                           .seq = seq,
                           .time_ns = section->time_ns[0],
                           .row_count = (uint32_t)section->count,
                           .column_count = (uint32_t)columns->stored_count};
    memcpy(header.magic, TR_BLOCK_MAGIC, TR_MAGIC_BYTES);
    size_t column_bytes = section->count * sizeof(double);
    tr_bytes_clear(out);
    tr_bytes_add(out, &header, sizeof header);
    char *values = tr_bytes_extend(out, columns->stored_count * column_bytes);
    for (size_t column = 0; values && column < columns->stored_count; column++)
        memcpy(values + column * column_bytes, section->columns[column], column_bytes);
    for (size_t column = 0; column < columns->stored_count; column++)
        tr_wire_add_name(out, columns->names[column]);
    for (size_t row = 0; row < section->count; row++)
        tr_wire_add_name(out, tr_symbols_name(messages->schema.symbols, section->symbol[row]));
}

static void add_count(tr_bytes *out, const char *name, uint64_t count)
{
    tr_bytes_printf(out, ",\"%s\":%" PRIu64, name, count);
}

static void add_feed(const tr_feed_status *feed, tr_bytes *out)
{
    tr_json_raw(out, ",\"silence\":");
    tr_json_string(out, feed->silence);
    add_count(out, "connections", feed->connections);
    add_count(out, "refused", feed->refused);
    add_count(out, "messages", feed->messages);
    add_count(out, "ticks", feed->ticks);
    add_count(out, "malformed", feed->malformed);
    add_count(out, "over_limit", feed->over_limit);
    add_count(out, "stamped", feed->stamped);
    add_count(out, "duplicates", feed->duplicates);
    add_count(out, "gaps", feed->gaps);
    add_count(out, "lost", feed->lost);
    tr_json_raw(out, ",\"last_malformed\":");
    tr_json_string(out, feed->last_malformed[0] ? feed->last_malformed : NULL);
}

static void add_latest(const tr_publisher_counts *counts, tr_bytes *out)
{
    tr_bytes topic = {0};
    tr_bytes_printf(out, ",\"latest\":{\"top|\":%" PRIu64, counts->history->section_seq);
    add_count(out, "block|", counts->history->section_seq);
    for (size_t alert = 0; counts->columns && alert < counts->columns->alert_count; alert++) {
        tr_topic_write(&topic, "alert",
                       counts->columns->names[counts->columns->stored_count + alert]);
        tr_json_raw(out, ",");
        tr_json_string(out, topic.data);
        tr_bytes_printf(out, ":%" PRIu64, counts->history->alert_seqs[alert]);
    }
    tr_json_raw(out, "}");
    out->failed |= topic.failed;
    tr_bytes_free(&topic);
}

void tr_message_status(const tr_status *status, const tr_publisher_counts *counts, tr_bytes *out)
{
    tr_bytes_clear(out);
    tr_bytes_printf(out, "{\"seq\":%" PRIu64, counts->seq);
    add_time(out, NULL, false, tr_wall_ns() / 1000000 * 1000000);
    add_feed(&status->feed, out);
    for (const tr_status_item *item = status->items;
         item && item < status->items + status->item_count; item++) {
        tr_json_raw(out, ",");
        tr_json_string(out, item->name);
        tr_json_raw(out, ":");
        if (item->text)
            tr_json_string(out, item->text);
        else
            tr_json_number(out, item->number);
    }
    add_count(out, "refused_subscribers", counts->refused_subscribers);
    add_count(out, "blocks_withheld", counts->blocks_withheld);
    add_latest(counts, out);
    tr_json_raw(out, ",\"warnings\":[");
    for (size_t i = 0; i < status->warning_count; i++) {
        if (i) tr_json_raw(out, ",");
        tr_json_string(out, status->warnings[i]);
    }
    tr_json_raw(out, "]}");
}
