/* A JSON object as cells, one for each key at any depth, or an array as cells in order. */
#include "feeds/file/parse/splitter.h"

#include "engine/base/memory.h"
#include "feeds/json/parser.h"

#include <string.h>

enum { NO_COLUMN = -1, MAX_DEPTH = 32 };

typedef struct {
    tr_splitter *splitter;
    tr_dialect *dialect;
    tr_error *err;
    bool failed;
    bool positional;
    bool has_array; /* inside the record, so far */
    size_t depth;
    size_t values; /* whole values seen in this record */
    int column;    /* of the next value */
    /* Where to look first, as keys mostly keep their order. */
    size_t likely_column;
    size_t likely_at;
} reader;

static bool widen(reader *json, size_t count)
{
    tr_splitter *splitter = json->splitter;
    json->failed = !TR_GROW(splitter->cells, splitter->capacity, count, json->err);
    while (!json->failed && splitter->count < count)
        splitter->cells[splitter->count++] = (tr_cell){splitter->copies.data, 0};
    return !json->failed;
}

static int on_text(void *context, const char *text, size_t length)
{
    reader *json = context;
    tr_splitter *splitter = json->splitter;
    if (json->positional && json->depth == 1) {
        json->column = (int)splitter->count;
        if (splitter->count == TR_MAX_COLUMNS || !widen(json, splitter->count + 1)) return false;
    }
    if (json->column != NO_COLUMN && splitter->cells[json->column].length == 0) {
        char *copy = splitter->copies.data + splitter->copies.length;
        splitter->cells[json->column] = (tr_cell){memcpy(copy, text, length), length};
        splitter->copies.length += length;
    } else if (json->column != NO_COLUMN && json->has_array && json->dialect->learns_keys &&
               !json->positional) {
        json->dialect->listed_keys[json->column / 8] |= (uint8_t)(1 << json->column % 8);
    }
    json->column = NO_COLUMN;
    return json->depth > 0;
}

static int on_null(void *context)
{
    return on_text(context, "", 0);
}

static int on_boolean(void *context, int value)
{
    return on_text(context, value ? "true" : "false", value ? 4 : 5);
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    return on_text(context, (const char *)text, length);
}

static int on_key(void *context, const unsigned char *key, size_t length)
{
    reader *json = context;
    tr_dialect *dialect = json->dialect;
    for (size_t tried = 0; tried < dialect->key_count; tried++) {
        if (json->likely_column == dialect->key_count) json->likely_column = json->likely_at = 0;
        const char *known = dialect->keys.data + json->likely_at;
        size_t known_length = strlen(known);
        json->column = (int)json->likely_column++;
        json->likely_at += known_length + 1;
        if (known_length == length && memcmp(known, key, length) == 0) return true;
    }
    json->column = NO_COLUMN;
    if (!dialect->learns_keys || dialect->key_count == TR_MAX_JSON_KEYS || json->positional ||
        memchr(key, 0, length))
        return true;
    tr_bytes_add(&dialect->keys, key, length);
    tr_bytes_add(&dialect->keys, "", 1);
    json->failed = !tr_bytes_ok(&dialect->keys, json->err);
    json->column = (int)dialect->key_count++;
    return !json->failed && widen(json, dialect->key_count);
}

static int on_object(void *context)
{
    reader *json = context;
    json->column = NO_COLUMN;
    return json->depth++ ? json->depth <= MAX_DEPTH : widen(json, json->dialect->key_count);
}

static int on_array(void *context)
{
    reader *json = context;
    json->column = NO_COLUMN;
    json->positional |= json->depth == 0;
    json->has_array |= json->depth > 0;
    if (json->positional && json->dialect->key_count) return false;
    return ++json->depth <= MAX_DEPTH;
}

static int on_end(void *context)
{
    reader *json = context;
    json->values += --json->depth == 0;
    return json->values <= 1;
}

/* The length of the next item of an array, or of a run of the punctuation between items. */
static size_t item_length(tr_cell text, size_t *lines)
{
    size_t depth = 0;
    bool in_string = false;
    *lines = 0;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.text[i];
        bool opens = c == '{' || c == '[';
        if (depth == 0 && opens && i) return i;
        *lines += c == '\n';
        if (in_string && c == '\\') i++;
        if (c == '"') in_string = !in_string;
        if (in_string) continue;
        if (depth == 0 && c == '\n') return i + 1;
        if (opens) depth++;
        if ((c == '}' || c == ']') && depth && --depth == 0) return i + 1;
    }
    return 0;
}

static bool parse_value(tr_splitter *splitter, tr_dialect *dialect, tr_cell value,
                        tr_record *record, tr_error *err)
{
    static const yajl_callbacks callbacks = {on_null, on_boolean, NULL,      NULL,
                                             on_text, on_string,  on_object, on_key,
                                             on_end,  on_array,   on_end};
    reader json = {splitter, dialect, err, .column = NO_COLUMN};
    tr_json_parser parser = {.callbacks = &callbacks, .context = &json, .open_ended = true};
    if (!tr_json_parse(&parser, value.text, value.length, err)) return false;
    char last = value.text[value.length - 1];
    if (parser.valid && json.values == 1 && !json.depth && (last == '}' || last == ']'))
        return true;
    record->fault = "the row is not valid JSON";
    splitter->count = 0;
    return !json.failed;
}

bool tr_split_json(tr_splitter *splitter, tr_dialect *dialect, tr_cell text, bool final,
                   tr_record *record, tr_error *err)
{
    const char *line_end = dialect->json_array ? NULL : memchr(text.text, '\n', text.length);
    if (line_end) record->length = (size_t)(line_end - text.text) + 1;
    if (dialect->json_array) record->length = item_length(text, &record->lines);
    if (!record->length && final) record->length = text.length;
    tr_cell value = {text.text, record->length};
    while (value.length && strchr(" \t\r\n,", value.text[value.length - 1]))
        value.length--;
    value = tr_trim(value);
    if (value.length == 0 || tr_is_blank(value)) return true;

    size_t copied = splitter->copies.length;
    bool ok = parse_value(splitter, dialect, value, record, err);
    if (ok && record->fault) {
        tr_bytes mended = {0};
        tr_json_add_mended(&mended, value.text, value.length);
        splitter->copies.length = copied;
        record->fault = NULL;
        ok = tr_bytes_ok(&mended, err) &&
             parse_value(splitter, dialect, (tr_cell){mended.data, mended.length}, record, err);
        tr_bytes_free(&mended);
    }
    return ok;
}
