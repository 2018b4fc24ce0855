#include "feeds/file/io/documents.h"

#include "engine/base/memory.h"
#include "feeds/json/records.h"
#include "feeds/tick/names.h"
#include "feeds/tick/times.h"

enum { MOST_DOCUMENT_MIB = 64, MOST_DEPTH = 32, PIECES_TRIED = 8 };

static bool names(const char *key, tr_role role)
{
    return tr_rank_name(tr_cell_of(key)).of[role] >= 0;
}

static bool is_time(const char *key)
{
    /* In a table's header, `data` is a date. */
    return names(key, TR_TIME) || (names(key, TR_DATE) && strcmp(key, "data") != 0) ||
           strcmp(key, "ticks") == 0;
}

static bool is_price(const char *key)
{
    return names(key, TR_CLOSE) || names(key, TR_PRICE) || names(key, TR_BID);
}

static bool is_field(const char *key)
{
    return is_price(key) || names(key, TR_OPEN) || names(key, TR_HIGH) || names(key, TR_LOW) ||
           names(key, TR_ASK) || names(key, TR_VOLUME);
}

/* Other names of symbols, such as `code` and `name`, mean other things in an API's answer. */
static bool is_symbol(const char *key)
{
    return tr_is_listed("symbol 2symbol ticker sym instrument instrumentname instid pair tscode ",
                        tr_cell_of(key));
}

static bool could_be_ticker(const char *key)
{
    return *key >= 'A' && *key <= 'Z' && !strpbrk(key, "abcdefghijklmnopqrstuvwxyz ");
}

static bool holds_time(const char *text)
{
    tr_decimal number;
    tr_date_time when;
    if (tr_scan_decimal(tr_cell_of(text), &number))
        return tr_epoch_unit(&number) != TR_UNIT_BY_SIZE;
    return tr_scan_date_time(tr_cell_of(text), &when) && when.has_date;
}

static const tr_key_sense sense = {is_time,   is_price,        is_field,
                                   is_symbol, could_be_ticker, holds_time};

/* As a comment or a code fence does. */
static bool starts_aside(char c)
{
    return c == '#' || c == '/' || c == '`';
}

/* Finds where a piece of text ends. An item of an array ends with its closing brace. Any other
 * piece is a line, or if that line ends by opening a brace or an array, runs to the line that
 * closes it. An aside is always a line. Start zeroed, with the first set. */
typedef struct {
    bool is_item;
    size_t depth, deepest;
    char last_mark;
    bool in_string, is_escaped, is_spread, has_ended;
} piece;

/* Takes the next text, and says how much of it is the piece's. */
static size_t follow(piece *self, const char *text, size_t length)
{
    size_t at = 0;
    for (; !self->has_ended && at < length; at++) {
        char c = text[at];
        if (c == '\n') {
            self->is_spread |= self->last_mark == (self->depth == 1 ? '{' : '[');
            self->has_ended = !self->depth || !(self->is_spread || self->is_item);
        } else if (self->in_string) {
            self->in_string = self->is_escaped || c != '"';
            self->is_escaped = !self->is_escaped && c == '\\';
        } else if (c > ' ' && (self->depth || !starts_aside(self->last_mark))) {
            self->last_mark = c;
            self->in_string = c == '"';
            self->depth += (size_t)(c == '{' || c == '[') - (self->depth && (c == '}' || c == ']'));
            self->deepest = tr_max_size(self->deepest, self->depth);
            self->has_ended = self->is_item && c == '}' && !self->depth;
        }
    }
    return at;
}

/* Of what comes before an array's next item, with any byte-order mark. */
static size_t gap_length(const char *text, size_t length)
{
    size_t at = 0;
    while (at < length && text[at] && strchr("[], \t\r\n\xef\xbb\xbf", text[at]))
        at++;
    return at;
}

static const char *skip_blanks(const char *text)
{
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0) text += 3;
    return text + strspn(text, " \t\r\n");
}

static const char *skip_asides(const char *text)
{
    while (starts_aside(*(text = skip_blanks(text))))
        text = strchrnul(text, '\n');
    return text;
}

/* The text ends with a NUL. Says whether it had any. */
static bool add_records(tr_bytes *out, const piece *found, const char *text, const char **fault)
{
    size_t before = out->length;
    if (found->deepest > 1 && found->deepest <= MOST_DEPTH)
        *fault = tr_json_add_records(out, skip_blanks(text), &sense);
    return out->length > before;
}

tr_documents tr_find_documents(const tr_bytes *head, bool is_whole, const char **fault)
{
    const char *at = head->data, *end = at + head->length;
    tr_bytes text = {0}, records = {0};
    bool has_one = false;
    at = skip_asides(at);
    bool is_array = at < end && *at == '[' && *skip_asides(at + 1) == '{';
    for (size_t tried = 0; !has_one && !*fault && tried < PIECES_TRIED && at < end; tried++) {
        at = skip_asides(is_array ? at + gap_length(at, (size_t)(end - at)) : at);
        if (at >= end || *at != '{') break;
        piece found = {.is_item = is_array};
        size_t length = follow(&found, at, (size_t)(end - at));
        tr_bytes_clear(&text);
        tr_bytes_add(&text, at, length);
        bool is_long = !found.has_ended && !is_whole && found.deepest > 1;
        has_one = (!tried && (is_long || (found.is_spread && !is_array))) ||
                  (!text.failed && add_records(&records, &found, text.data, fault));
        at += length;
    }
    tr_bytes_free(&text);
    tr_bytes_free(&records);
    return !has_one ? TR_NO_DOCUMENTS : is_array ? TR_DOCUMENT_ARRAY : TR_DOCUMENT_LINES;
}

typedef struct {
    tr_filter filter;
    bool is_array;
    tr_bytes text, lines;
    size_t given; /* of the lines */
} unwrapper;

/* At the end of the input, it leaves the text empty. */
static bool read_piece(unwrapper *self, piece *found, tr_error *err)
{
    tr_filter *in = self->filter.below;
    tr_bytes_clear(&self->text);
    while (!found->has_ended) {
        if (!in->left && !tr_filter_refill(in, TR_FILTER_BUFFER_BYTES, err)) return false;
        if (!in->left) break;
        size_t gap = self->is_array && !self->text.length ? gap_length(in->at, in->left) : 0;
        size_t length = gap ? gap : follow(found, in->at, in->left);
        if (!gap) tr_bytes_add(&self->text, in->at, length);
        in->at += length;
        in->left -= length;
        if (!tr_bytes_ok(&self->text, err)) return false;
        if (self->text.length > (size_t)MOST_DOCUMENT_MIB << 20)
            return tr_fail(err, "a JSON object is longer than the limit of %d MiB",
                           MOST_DOCUMENT_MIB);
    }
    return true;
}

/* What has no records becomes one line, for the reader of rows to take or refuse. */
static bool pull(tr_filter *filter, char *out, size_t length, size_t *got, tr_error *err)
{
    unwrapper *self = (unwrapper *)filter;
    tr_bytes *text = &self->text, *lines = &self->lines;
    if (self->given == lines->length) {
        piece found = {.is_item = self->is_array};
        const char *fault = NULL;
        tr_bytes_clear(lines);
        self->given = 0;
        if (!read_piece(self, &found, err)) return false;
        if (text->length && !add_records(lines, &found, text->data, &fault)) {
            for (size_t i = 0; i + 1 < text->length; i++)
                if (text->data[i] == '\n' || text->data[i] == '\r') text->data[i] = ' ';
            tr_bytes_add(lines, text->data, text->length);
            if (self->is_array) tr_bytes_add(lines, "\n", 1);
        }
        if (fault) return tr_fail(err, "%s", fault);
        if (!tr_bytes_ok(lines, err)) return false;
    }
    *got = tr_min_size(length, lines->length - self->given);
    if (*got) memcpy(out, lines->data + self->given, *got);
    self->given += *got;
    return true;
}

static void release(tr_filter *filter)
{
    tr_bytes_free(&((unwrapper *)filter)->text);
    tr_bytes_free(&((unwrapper *)filter)->lines);
}

bool tr_filter_push_documents(tr_filter **top, tr_documents form, tr_error *err)
{
    unwrapper *self = tr_filter_push(top, sizeof *self, pull, release, err);
    if (self) self->is_array = form == TR_DOCUMENT_ARRAY;
    return self;
}
