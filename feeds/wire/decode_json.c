/* JSON ticks: an object, several in a row, or an array of them. A value is known by its path, such
 * as data.p or data.0, and numbers keep their text. */
#include "engine/base/memory.h"
#include "feeds/json/parser.h"
#include "feeds/wire/decoder.h"

#include <stdio.h>
#include <strings.h>

enum { MAX_DEPTH = 32, NAMED = 0, UNSEEN = 255 };

/* The usual keys, in any case. Of those for one role, the earliest here wins. */
#define KEY(role, name)                        \
    {                                          \
        name, sizeof(name) - 1, TR_ROLE_##role \
    }
static const struct {
    const char *name;
    size_t length;
    size_t role;
} usual_keys[] = {
    KEY(TIME, "time_ns"),  KEY(TIME, "time"),     KEY(TIME, "timestamp"), KEY(TIME, "ts"),
    KEY(TIME, "datetime"), KEY(TIME, "date"),     KEY(TIME, "t"),         KEY(SYMBOL, "symbol"),
    KEY(SYMBOL, "ticker"), KEY(SYMBOL, "sym"),    KEY(SYMBOL, "code"),    KEY(SYMBOL, "name"),
    KEY(SYMBOL, "s"),      KEY(PRICE, "price"),   KEY(PRICE, "ltp"),      KEY(PRICE, "last"),
    KEY(PRICE, "close"),   KEY(PRICE, "p"),       KEY(SIZE, "size"),      KEY(SIZE, "amount"),
    KEY(SIZE, "qty"),      KEY(SIZE, "quantity"), KEY(SIZE, "volume"),    KEY(SIZE, "q"),
    KEY(BID, "bid"),       KEY(ASK, "ask"),
};

typedef struct {
    size_t path_length;
    long next_index; /* of an array; -1 in an object */
} level;

typedef struct {
    tr_decoder *decoder;
    tr_error *err;
    bool failed;
    tr_json_parser parser;
    tr_cell topic;
    tr_cell body;
    size_t objects;

    bool in_list;
    size_t depth; /* inside the tick's object */
    level levels[MAX_DEPTH + 1];
    char path[TR_MAX_PATH_BYTES + 1];
    size_t path_length; /* past the limit when the path does not fit */

    tr_text_tick tick;
    uint8_t ranks[TR_MAX_ROLES]; /* NAMED, UNSEEN, or 1 + a place among the usual keys */
    tr_cell timeframe;           /* these two are MQL5-JSON-API's */
    tr_cell data[3];

    char *spare; /* for the tick's strings */
} reader;

static void set_last_step(reader *json, const char *step, size_t length)
{
    size_t start = json->levels[json->depth].path_length + (json->depth > 1);
    json->path_length = start + length;
    if (json->path_length > TR_MAX_PATH_BYTES) return;
    if (json->depth > 1) json->path[start - 1] = '.';
    memcpy(json->path + start, step, length);
    json->path[json->path_length] = '\0';
}

static void step_in_array(reader *json)
{
    char index[24];
    long *next = &json->levels[json->depth].next_index;
    if (*next >= 0) set_last_step(json, index, (size_t)sprintf(index, "%ld", (*next)++));
}

static void take_value(reader *json, tr_cell value)
{
    const tr_decoder *decoder = json->decoder;
    const char *path = json->path;
    for (size_t role = 0; role < decoder->role_count; role++) {
        if (!decoder->keys[role][0] || strcmp(decoder->keys[role], path) != 0) continue;
        json->tick.cells[role] = value;
        json->ranks[role] = NAMED;
    }
    for (size_t i = 0; json->depth == 1 && i < TR_COUNT(usual_keys); i++) {
        size_t role = usual_keys[i].role;
        if (usual_keys[i].length != json->path_length || usual_keys[i].name[0] != (*path | 0x20) ||
            decoder->keys[role][0] || json->ranks[role] <= i + 1 ||
            strcasecmp(usual_keys[i].name, path) != 0)
            continue;
        json->tick.cells[role] = value;
        json->ranks[role] = (uint8_t)(i + 1);
    }
    if (strcmp(path, "timeframe") == 0) json->timeframe = value;
    if (json->path_length == 6 && !memcmp(path, "data.", 5) && path[5] >= '0' && path[5] <= '2')
        json->data[path[5] - '0'] = value;
}

static int on_text(void *context, const char *text, size_t length)
{
    reader *json = context;
    if (!json->depth) return false;
    step_in_array(json);
    if (json->path_length > TR_MAX_PATH_BYTES || !text) return true;
    take_value(json, (tr_cell){memcpy(json->spare, text, length), length});
    json->spare += length;
    return true;
}

static int on_null(void *context)
{
    return on_text(context, NULL, 0);
}

static int on_boolean(void *context, int truth)
{
    return on_text(context, truth ? "1" : "0", 1);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    return on_text(context, (const char *)text, length);
}

static int on_key(void *context, const unsigned char *key, size_t length)
{
    set_last_step(context, (const char *)key, length);
    return true;
}

static void begin_tick(reader *json)
{
    size_t count = json->decoder->role_count;
    memset(json->tick.cells, 0, count * sizeof *json->tick.cells);
    memset(json->ranks, UNSEEN, count);
    memset(json->data, 0, sizeof json->data);
    json->timeframe = (tr_cell){0};
    json->path_length = 0;
    json->tick.source.text = json->body.text + yajl_get_bytes_consumed(json->parser.handle) - 1;
}

static bool came_from(const reader *json, size_t role, const char *key)
{
    size_t rank = json->ranks[role];
    if (rank == UNSEEN) return false;
    return !strcmp(rank == NAMED ? json->decoder->keys[role] : usual_keys[rank - 1].name, key);
}

static bool finish_tick(reader *json)
{
    tr_decoder *decoder = json->decoder;
    tr_text_tick *tick = &json->tick;
    tr_cell *cells = tick->cells;
    const char *end = json->body.text + yajl_get_bytes_consumed(json->parser.handle);
    tick->source.length = (size_t)(end - tick->source.text);
    tick->time_is_ns = came_from(json, TR_ROLE_TIME, "time_ns");
    json->objects++;
    if (decoder->format == TR_FEED_MQL5 ||
        (json->timeframe.text && json->data[0].text && !cells[TR_ROLE_PRICE].text)) {
        if (json->timeframe.length != 4 || memcmp(json->timeframe.text, "TICK", 4) != 0)
            return tr_decoder_reject(decoder, 1, "the timeframe is not TICK", tick->source);
        cells[TR_ROLE_TIME] = json->data[0];
        cells[TR_ROLE_BID] = json->data[1];
        cells[TR_ROLE_ASK] = json->data[2];
    }
    /* Beside OpenAlgo's last traded price, `volume` is the whole day's. */
    if (came_from(json, TR_ROLE_PRICE, "ltp") && came_from(json, TR_ROLE_SIZE, "volume") &&
        json->ranks[TR_ROLE_SIZE] != NAMED)
        cells[TR_ROLE_SIZE] = (tr_cell){0};
    if (!cells[TR_ROLE_SYMBOL].text && !decoder->keys[TR_ROLE_SYMBOL][0])
        cells[TR_ROLE_SYMBOL] = json->topic;
    if (!cells[TR_ROLE_TIME].text && decoder->keys[TR_ROLE_TIME][0])
        return tr_decoder_reject(decoder, 1, "there is no time", tick->source);
    return tr_decoder_add(decoder, tick, json->err);
}

static int descend(reader *json, long first_index)
{
    if (json->depth == MAX_DEPTH) return false;
    if (json->depth) step_in_array(json);
    json->levels[++json->depth] = (level){json->path_length, first_index};
    return true;
}

static int on_object(void *context)
{
    reader *json = context;
    if (!json->depth) begin_tick(json);
    return descend(json, -1);
}

static int on_array(void *context)
{
    reader *json = context;
    if (json->depth) return descend(json, 0);
    json->in_list = !json->in_list;
    return json->in_list;
}

static int on_end(void *context)
{
    reader *json = context;
    if (!json->depth)
        json->in_list = false;
    else if (--json->depth == 0)
        json->failed = !finish_tick(json);
    return !json->failed;
}

bool tr_decode_json(tr_decoder *decoder, tr_cell topic, tr_cell body, tr_error *err)
{
    static const yajl_callbacks callbacks = {on_null, on_boolean, NULL,      NULL,
                                             on_text, on_string,  on_object, on_key,
                                             on_end,  on_array,   on_end};
    tr_bytes_clear(&decoder->cells);
    reader json = {.decoder = decoder,
                   .err = err,
                   .topic = topic,
                   .body = body,
                   .spare = tr_bytes_extend(&decoder->cells, body.length)};
    json.parser = (tr_json_parser){.callbacks = &callbacks, .context = &json, .any_bytes = true};
    if (!json.spare) return tr_fail_memory(err);
    if (!tr_json_parse(&json.parser, body.text, body.length, err) || json.failed) return false;
    bool whole = json.parser.valid && !json.depth && !json.in_list;
    if (!whole) return tr_decoder_reject(decoder, 1, "not valid JSON objects", body);
    return json.objects || tr_decoder_reject(decoder, 1, "the message is empty", body);
}
