#include "feeds/wire/messages.h"

#include "feeds/json/text.h"
#include "feeds/wire/binary.h"

#include <stdlib.h>

bool tr_messages_open(tr_messages *messages, const tr_columns *columns,
                      const tr_publishing_settings *settings, tr_error *err)
{
    const char *by = settings->by;
    tr_messages_close(messages);
    *messages = (tr_messages){.columns = columns, .top = settings->top};
    messages->by = by ? tr_columns_find(columns, by, strlen(by)) : columns->last_rank;
    if (by && messages->by < 0)
        return tr_fail_usage(err, "--by names '%s', which is not a stored column",
                             tr_show_text(by).text);
    if (by && columns->ticks)
        return tr_fail_usage(err, "--by compares symbols at one time, so it needs --bar");
    messages->leaders = calloc(messages->top, sizeof *messages->leaders);
    messages->key_ends = calloc(columns->stored_count + 1, sizeof *messages->key_ends);
    if (!messages->leaders || !messages->key_ends) return tr_fail_memory(err);
    for (size_t i = 0; i < columns->stored_count; i++) {
        tr_json_add_key(&messages->keys, columns->names[i]);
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
    tr_bytes_free(&messages->body);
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

static tr_bytes *begin(tr_messages *messages, uint64_t seq, bool snapshot)
{
    tr_bytes *out = &messages->body;
    tr_bytes_clear(out);
    tr_json_raw(out, "{\"seq\":");
    tr_json_integer(out, (int64_t)seq);
    if (snapshot) tr_json_raw(out, ",\"snapshot\":true");
    return out;
}

tr_bytes *tr_message_begin_status(tr_messages *messages, uint64_t seq, int64_t wall_ns)
{
    tr_bytes *out = begin(messages, seq, false);
    add_time(out, NULL, false, wall_ns - wall_ns % TR_MILLISECOND_NS);
    return out;
}

tr_bytes *tr_message_event(tr_messages *messages, uint64_t seq, int64_t time_ns,
                           const tr_bytes *members, bool snapshot)
{
    tr_bytes *out = begin(messages, seq, snapshot);
    add_time(out, messages->columns->calendar, messages->columns->dates_only, time_ns);
    tr_bytes_add(out, members->data, members->length);
    tr_json_raw(out, "}");
    out->failed |= members->failed;
    return out;
}

static void add_rows_time(tr_messages *messages, int64_t time_ns, tr_bytes *out)
{
    if (!messages->time.length || messages->time_ns != time_ns) {
        messages->time_ns = time_ns;
        tr_bytes_clear(&messages->time);
        add_time(&messages->time, messages->columns->calendar, messages->columns->dates_only,
                 time_ns);
    }
    out->failed |= messages->time.failed;
    tr_bytes_add(out, messages->time.data, messages->time.length);
}

static void add_value(const tr_messages *messages, size_t column, double value, tr_bytes *out)
{
    const size_t *ends = messages->key_ends + column;
    tr_bytes_add(out, messages->keys.data + ends[0], ends[1] - ends[0]);
    tr_json_number(out, value);
}

tr_bytes *tr_message_row(tr_messages *messages, const tr_kept_row *record, uint64_t seq,
                         bool snapshot)
{
    tr_bytes *out = begin(messages, seq, snapshot);
    if (!record->seq) tr_json_raw(out, ",\"preview\":true");
    add_rows_time(messages, record->time_ns, out);
    tr_json_raw(out, ",\"symbol\":");
    tr_json_string(out, tr_symbols_name(messages->columns->symbols, record->symbol));
    for (size_t column = 0; column < messages->columns->stored_count; column++)
        add_value(messages, column, record->values[column], out);
    tr_json_raw(out, "}");
    return out;
}

static void end_with_row(const tr_messages *messages, const tr_results *rows, size_t row,
                         tr_bytes *out)
{
    const tr_columns *columns = messages->columns;
    tr_json_raw(out, "\"symbol\":");
    tr_json_string(out, tr_symbols_name(columns->symbols, rows->symbol[row]));
    for (size_t column = 0; column < columns->stored_count; column++)
        add_value(messages, column, rows->columns[column][row], out);
    tr_json_raw(out, "}");
}

tr_bytes *tr_message_preview_row(tr_messages *messages, const tr_results *rows, size_t row,
                                 uint64_t seq)
{
    tr_bytes *out = begin(messages, seq, false);
    add_rows_time(messages, rows->time_ns[row], out);
    tr_json_raw(out, ",");
    end_with_row(messages, rows, row, out);
    return out;
}

/* Rows are in the order of their symbols, which so breaks ties. */
static bool trails(const double *keys, uint32_t row, uint32_t other)
{
    return keys[row] > keys[other] || (keys[row] == keys[other] && row > other);
}

/* Puts `row` into a heap that has the worst row on top, at or below `node`. */
static void sift(const double *keys, uint32_t *heap, size_t count, size_t node, uint32_t row)
{
    for (size_t child; (child = 2 * node + 1) < count; node = child) {
        if (child + 1 < count && trails(keys, heap[child + 1], heap[child])) child++;
        if (!trails(keys, heap[child], row)) break;
        heap[node] = heap[child];
    }
    heap[node] = row;
}

/* Finds the leaders, best first. Most rows cost one comparison with the worst leader so far. */
static size_t select_leaders(const tr_messages *messages, const tr_results *rows)
{
    uint32_t *heap = messages->leaders;
    const double *keys = messages->by < 0 ? NULL : rows->columns[messages->by];
    size_t count = 0;
    uint32_t row = 0;
    for (; row < rows->count && count < messages->top; row++)
        if (!keys || !isnan(keys[row])) heap[count++] = row;
    if (!keys || !count) return count;
    for (size_t node = count / 2; node-- > 0;)
        sift(keys, heap, count, node, heap[node]);
    for (double worst = keys[heap[0]]; row < rows->count; row++) {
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

tr_bytes *tr_message_top(tr_messages *messages, const tr_results *rows, uint64_t seq, bool snapshot)
{
    const tr_columns *columns = messages->columns;
    size_t count = select_leaders(messages, rows);
    /* Each value is in a line of its own, in memory or in the cache of the core that made it. */
    for (size_t i = 0; i < count; i++)
        for (size_t column = 0; column < columns->stored_count; column++)
            __builtin_prefetch(&rows->columns[column][messages->leaders[i]]);
    tr_bytes *out = begin(messages, seq, snapshot);
    add_rows_time(messages, rows->time_ns[0], out);
    tr_json_add_string(out, "by", messages->by < 0 ? NULL : columns->names[messages->by]);
    tr_json_add_count(out, "symbols", rows->count);
    tr_json_raw(out, ",\"rows\":[");
    for (size_t i = 0; i < count; i++) {
        tr_json_raw(out, i ? ",{" : "{");
        end_with_row(messages, rows, messages->leaders[i], out);
    }
    tr_json_raw(out, "]}");
    return out;
}

typedef struct {
    char magic[TR_MAGIC_BYTES];
    uint16_t version;
    uint16_t flags; /* 1 for a snapshot */
    uint64_t seq;
    int64_t time_ns;
    uint32_t row_count;
    uint32_t column_count;
} bulk_header;

tr_bytes *tr_message_bulk(tr_messages *messages, const tr_results *rows, uint64_t seq,
                          bool snapshot)
{
    const tr_columns *columns = messages->columns;
    bulk_header header = {.magic = TR_MAGIC_ARRAY(TR_BULK_MAGIC),
                          .version = TR_WIRE_VERSION,
                          .flags = snapshot,
                          .seq = seq,
                          .time_ns = rows->time_ns[0],
                          .row_count = (uint32_t)rows->count,
                          .column_count = (uint32_t)columns->stored_count};
    size_t column_bytes = rows->count * sizeof(double);
    tr_bytes *out = &messages->body;
    tr_bytes_clear(out);
    tr_bytes_add(out, &header, sizeof header);
    char *values = tr_bytes_extend(out, columns->stored_count * column_bytes);
    for (size_t column = 0; values && column < columns->stored_count; column++)
        memcpy(values + column * column_bytes, rows->columns[column], column_bytes);
    for (size_t column = 0; column < columns->stored_count; column++)
        tr_bytes_add_name(out, columns->names[column]);
    for (size_t row = 0; row < rows->count; row++)
        tr_bytes_add_name(out, tr_symbols_name(columns->symbols, rows->symbol[row]));
    return out;
}
