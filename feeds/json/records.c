#include "feeds/json/records.h"

#include "engine/base/letters.h"
#include "feeds/json/parser.h"
#include "feeds/json/text.h"

#include <yajl/yajl_tree.h>

/* What was left out because its columns could not be paired. */
enum { LOST_COLUMNS = 1, LOST_FIELDS = 2 };

typedef struct {
    tr_bytes *out;
    unsigned *lost;
    const tr_key_sense *sense;
    const char *symbol; /* from outside the records, or NULL */
    size_t cells;       /* of the record in hand */
} writer;

static size_t size_of(yajl_val value)
{
    return YAJL_IS_ARRAY(value)    ? value->u.array.len
           : YAJL_IS_OBJECT(value) ? value->u.object.len
                                   : 0;
}

static yajl_val item_of(yajl_val value, size_t i)
{
    if (i >= size_of(value)) return NULL;
    return YAJL_IS_ARRAY(value) ? value->u.array.values[i] : value->u.object.values[i];
}

/* Empty for an array's item. */
static const char *key_of(yajl_val value, size_t i)
{
    return YAJL_IS_OBJECT(value) ? value->u.object.keys[i] : "";
}

static bool is_nested(yajl_val value)
{
    return YAJL_IS_ARRAY(value) || YAJL_IS_OBJECT(value);
}

static const char *text_of(yajl_val value)
{
    return YAJL_IS_STRING(value) ? value->u.string : YAJL_IS_NUMBER(value) ? value->u.number.r : "";
}

/* Plain values, one for each row: an array of them, or an object of them by an index. */
static bool is_column(yajl_val value)
{
    return size_of(value) && !is_nested(item_of(value, 0));
}

static yajl_val find_member(yajl_val object, const char *names)
{
    for (size_t i = 0; i < size_of(object); i++) {
        const char *key = key_of(object, i), *at = *key ? strstr(names, key) : NULL;
        if (at && at > names && at[-1] == ' ' && at[strlen(key)] == ' ') return item_of(object, i);
    }
    return NULL;
}

/* Its own plain value under such a key, or one `depth` objects further in. */
static yajl_val find_plain(yajl_val object, bool (*is_wanted)(const char *key), int depth)
{
    yajl_val found = NULL;
    for (size_t i = 0; YAJL_IS_OBJECT(object) && !found && i < size_of(object); i++) {
        yajl_val value = item_of(object, i);
        if (is_nested(value) ? depth > 0 : is_wanted(key_of(object, i)))
            found = is_nested(value) ? find_plain(value, is_wanted, depth - 1) : value;
    }
    return found;
}

/* `key` is empty in a record that is an array. */
static void add_cell(writer *self, const char *key, const char *text, bool is_string)
{
    if (self->cells++) tr_json_raw(self->out, ",");
    if (*key) tr_json_string(self->out, key);
    if (*key) tr_json_raw(self->out, ":");
    (is_string ? tr_json_string : tr_json_raw)(self->out, text);
}

/* The members of an inner object join the record under both names, as bid.c does. */
static void add_value(writer *self, const char *key, yajl_val value)
{
    tr_bytes path = {0};
    for (size_t i = 0; *key && YAJL_IS_OBJECT(value) && i < size_of(value); i++) {
        tr_bytes_clear(&path);
        tr_bytes_printf(&path, "%s.%s", key, key_of(value, i));
        self->out->failed |= path.failed;
        if (!path.failed) add_value(self, path.data, item_of(value, i));
    }
    tr_bytes_free(&path);
    if (*key && is_nested(value)) return;
    const char *word = YAJL_IS_TRUE(value) ? "true" : YAJL_IS_FALSE(value) ? "false" : "null";
    add_cell(self, key, *text_of(value) ? text_of(value) : word,
             *text_of(value) && YAJL_IS_STRING(value));
}

static void begin_record(writer *self, bool has_keys)
{
    self->cells = 0;
    tr_json_raw(self->out, has_keys ? "{" : "[");
    if (self->symbol && !has_keys) add_cell(self, "", self->symbol, true);
}

static void end_record(writer *self, bool has_keys, bool has_symbol)
{
    if (self->symbol && has_keys && !has_symbol) add_cell(self, "symbol", self->symbol, true);
    tr_json_raw(self->out, has_keys ? "}\n" : "]\n");
}

/* [{...}, ...], [[...], ...], or {"2024-03-12": {...}, ...}. `names` may name an array's cells. */
static void add_rows(writer *self, yajl_val rows, yajl_val names, yajl_val index)
{
    for (size_t i = 0; i < size_of(rows); i++) {
        yajl_val row = item_of(rows, i);
        bool has_keys = names || YAJL_IS_OBJECT(row), has_symbol = false;
        begin_record(self, has_keys);
        if (has_keys && *key_of(rows, i)) add_cell(self, "time", key_of(rows, i), true);
        if (index) add_value(self, "index", item_of(index, i));
        for (size_t cell = 0; cell < size_of(row); cell++) {
            const char *key = names ? text_of(item_of(names, cell)) : key_of(row, cell);
            if (has_keys && !*key) continue;
            has_symbol = has_symbol || (self->symbol && self->sense->is_symbol(key));
            add_value(self, key, item_of(row, cell));
        }
        end_record(self, has_keys, has_symbol);
    }
}

static bool are_rows(const tr_key_sense *sense, yajl_val rows)
{
    yajl_val first = item_of(rows, 0);
    if (YAJL_IS_ARRAY(first))
        return YAJL_IS_ARRAY(rows) && size_of(first) > 1 &&
               sense->holds_time(text_of(item_of(first, 0)));
    return first && find_plain(first, sense->is_price, 1) &&
           (YAJL_IS_ARRAY(rows) ? find_plain(first, sense->is_time, 0) != NULL
                                : sense->holds_time(key_of(rows, 0)));
}

/* Adds a row's cell of each column of that length, at any depth. */
static void add_column_cells(writer *self, yajl_val object, size_t length, size_t row)
{
    for (size_t i = 0; i < size_of(object); i++) {
        yajl_val value = item_of(object, i);
        const char *key = key_of(object, i);
        if (strcmp(key, "meta") == 0) continue;
        if (*key && is_column(value) && size_of(value) == length)
            add_value(self, key, item_of(value, row));
        else if (!is_column(value) || !*key)
            add_column_cells(self, value, length, row);
    }
}

static bool has_field(const tr_key_sense *sense, yajl_val object)
{
    for (size_t i = 0; i < size_of(object); i++)
        if (is_column(item_of(object, i)) && sense->is_field(key_of(object, i))) return true;
    return false;
}

/* Cells are paired by their place, so fields must be as long as the times, and share any index.
 * Values by date beside a table of rows, such as its dividends, are no table themselves. */
static bool are_paired(const tr_key_sense *sense, yajl_val object, yajl_val times)
{
    for (size_t i = 0; i < size_of(object); i++) {
        yajl_val column = item_of(object, i);
        if (YAJL_IS_OBJECT(times) && are_rows(sense, column) && !has_field(sense, object))
            return false;
        if (!is_column(column)) continue;
        bool is_indexed = YAJL_IS_OBJECT(times) && tr_is_digit(*key_of(column, 0));
        if (size_of(column) != size_of(times) &&
            (is_indexed || (YAJL_IS_ARRAY(column) && sense->is_field(key_of(object, i)))))
            return false;
        for (size_t row = 0; is_indexed && row < size_of(times); row++)
            if (strcmp(key_of(column, row), key_of(times, row)) != 0) return false;
    }
    return true;
}

/* In {"t": [...], "c": [...]}, or in {"Close": {"1710201600000": 10, ...}} as pandas writes. */
static yajl_val find_times(const tr_key_sense *sense, yajl_val object)
{
    for (size_t i = 0; YAJL_IS_OBJECT(object) && i < size_of(object); i++) {
        yajl_val value = item_of(object, i);
        if (!is_column(value) || (*key_of(value, 0) && !tr_is_digit(*key_of(value, 0)))) continue;
        if (sense->holds_time(key_of(value, 0)) ||
            (sense->is_time(key_of(object, i)) && *text_of(item_of(value, 0))))
            return value;
    }
    return NULL;
}

static void add_columns(writer *self, yajl_val object, yajl_val times)
{
    bool is_indexed = self->sense->holds_time(key_of(times, 0));
    for (size_t row = 0; row < size_of(times); row++) {
        begin_record(self, true);
        if (is_indexed) add_cell(self, "time", key_of(times, row), true);
        add_column_cells(self, object, size_of(times), row);
        end_record(self, true, false);
    }
}

static yajl_val find_names(yajl_val object)
{
    return find_member(object, " columns fields column_names ");
}

/* The arrays in {"columns": [...], "data": [[...], ...]}. */
static yajl_val find_named_rows(yajl_val object)
{
    yajl_val rows = find_member(object, " data items values ");
    return is_column(find_names(object)) && YAJL_IS_ARRAY(item_of(rows, 0)) ? rows : NULL;
}

static bool has_table(const tr_key_sense *sense, yajl_val value)
{
    if (!is_nested(value)) return false;
    yajl_val times = find_times(sense, value);
    bool found = are_rows(sense, value) || find_named_rows(value) ||
                 (times && are_paired(sense, value, times));
    for (size_t i = 0; !found && i < size_of(value); i++)
        found = has_table(sense, item_of(value, i));
    return found;
}

static void add_tables(writer self, yajl_val value);

/* Tables side by side must not pass for one, so their keys name them, as in A.prices. */
static void add_inner_tables(writer self, yajl_val value)
{
    size_t count = 0;
    for (size_t i = 0; YAJL_IS_OBJECT(value) && count < 2 && i < size_of(value); i++)
        count += has_table(self.sense, item_of(value, i));
    tr_bytes name = {0};
    for (size_t i = 0; i < size_of(value); i++) {
        const char *key = key_of(value, i);
        writer inner = self;
        if (!is_nested(item_of(value, i))) continue;
        if (self.sense->could_be_ticker(key)) {
            inner.symbol = key;
        } else if (count > 1 && !self.sense->holds_time(key)) {
            tr_bytes_clear(&name);
            if (self.symbol) tr_bytes_printf(&name, "%s.", self.symbol);
            tr_bytes_printf(&name, "%s", key);
            self.out->failed |= name.failed;
            inner.symbol = name.data;
        }
        if (!self.out->failed) add_tables(inner, item_of(value, i));
    }
    tr_bytes_free(&name);
}

static void add_tables(writer self, yajl_val value)
{
    if (are_rows(self.sense, value)) {
        add_rows(&self, value, NULL, NULL);
        return;
    }
    yajl_val symbol = find_plain(value, self.sense->is_symbol, 0);
    if (!symbol)
        symbol = find_plain(find_member(value, " meta Meta Data "), self.sense->is_symbol, 0);
    if (*text_of(symbol)) self.symbol = text_of(symbol);
    yajl_val rows = find_named_rows(value), times = find_times(self.sense, value);
    if (rows) {
        add_rows(&self, rows, find_names(value), find_member(value, " index "));
    } else if (times && are_paired(self.sense, value, times)) {
        add_columns(&self, value, times);
    } else {
        if (times) *self.lost |= has_field(self.sense, value) ? LOST_FIELDS : LOST_COLUMNS;
        add_inner_tables(self, value);
    }
}

static yajl_val parse(const char *text, bool *is_short_of_memory)
{
    yajl_val document = yajl_tree_parse(text, NULL, 0);
    if (document) return document;
    tr_bytes mended = {0};
    tr_json_add_mended(&mended, text, strlen(text));
    *is_short_of_memory |= mended.failed;
    if (!mended.failed) document = yajl_tree_parse(mended.data, NULL, 0);
    tr_bytes_free(&mended);
    return document;
}

const char *tr_json_add_records(tr_bytes *out, const char *text, const tr_key_sense *sense)
{
    size_t before = out->length;
    unsigned lost = 0;
    yajl_val document = parse(text, &out->failed);
    bool is_record =
        find_plain(document, sense->is_price, 0) && find_plain(document, sense->is_time, 1);
    if (YAJL_IS_OBJECT(document) && !is_record)
        add_tables((writer){out, &lost, .sense = sense}, document);
    yajl_tree_free(document);
    return lost & LOST_FIELDS || (lost && out->length == before)
               ? "its JSON columns differ in their dates or lengths, so they do not make rows"
               : NULL;
}
