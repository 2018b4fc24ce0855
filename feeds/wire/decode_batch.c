#include "feeds/wire/decoder.h"

enum { NAMES_AHEAD = 16 };

/* The parts of a batch, borrowed and not aligned. */
typedef struct {
    tr_cursor names;
    const uint8_t *scales;
    const char *times;
    const char *indexes;
    const char *values;
    bool repeats_symbols; /* of the last batch */
} batch_parts;

typedef struct {
    const char *name; /* after its length */
    uint32_t symbol;
    tr_fault_kind fault; /* why a tick of it would give no row */
} listed_symbol;

bool tr_decode_header(tr_decoder *decoder, tr_cell body, tr_binary_header *header)
{
    const char *fault = NULL;
    tr_cursor in = {body.text, body.length, false};
    tr_cursor_read(&in, header, sizeof *header);
    if (in.failed)
        fault = "the batch is cut short";
    else if (header->version != TR_WIRE_VERSION)
        fault = "the batch is of a version that this tickrank does not read";
    else if (header->oldest > header->first || header->first > INT64_MAX ||
             header->tick_count > body.length)
        fault = "the batch's header is damaged";
    if (fault) tr_decoder_reject(decoder, 1, fault, body);
    return !fault;
}

static inline tr_cell take_name(tr_cursor *names)
{
    size_t bytes = names->left ? 1 + (size_t)(uint8_t)names->at[0] : 1;
    if (bytes > names->left) {
        names->failed = true;
        return (tr_cell){"", 0};
    }
    names->at += bytes;
    names->left -= bytes;
    return (tr_cell){names->at - bytes + 1, bytes - 1};
}

/* A feed of a whole market often lists the same symbols each time. */
static bool repeats_symbols(const tr_decoder *decoder, tr_cursor names, size_t count)
{
    return count && count * sizeof(listed_symbol) == decoder->listed.length &&
           names.left == decoder->names.length &&
           !memcmp(names.at, decoder->names.data, names.left);
}

static bool split(const tr_decoder *decoder, const tr_binary_header *header, tr_cell body,
                  batch_parts *parts)
{
    size_t count = header->tick_count;
    if (header->field_count > TR_MAX_FIELDS) return false;
    tr_cursor in = {body.text + sizeof *header, body.length - sizeof *header, false};
    parts->names = (tr_cursor){tr_cursor_take(&in, header->name_bytes), header->name_bytes, false};
    parts->scales = tr_cursor_take(&in, header->field_count);
    parts->times = tr_cursor_take(&in, count * sizeof(int64_t));
    parts->indexes = tr_cursor_take(&in, count * sizeof(uint32_t));
    parts->values = tr_cursor_take(&in, count * header->field_count * sizeof(int64_t));
    if (in.failed || in.left) return false;
    tr_cursor names = parts->names;
    for (size_t i = 0; i < header->field_count; i++)
        take_name(&names);
    parts->repeats_symbols = !names.failed && repeats_symbols(decoder, names, header->symbol_count);
    if (parts->repeats_symbols) return true;
    for (size_t i = 0; i < header->symbol_count && !names.failed; i++)
        take_name(&names);
    return !names.failed && !names.left;
}

/* Gives why the batch's fields do not serve, or NULL. */
static const char *read_layout(const tr_decoder *decoder, const tr_binary_header *header,
                               batch_parts *parts, tr_layout *layout)
{
    layout->ticks = !(header->flags & TR_BINARY_BARS);
    layout->dates_only = header->flags & TR_BINARY_DATES;
    for (layout->field_count = 0; layout->field_count < header->field_count;
         layout->field_count++) {
        tr_cell name = take_name(&parts->names);
        char *copy = layout->names[layout->field_count];
        if (!name.length || name.length > TR_MAX_NAME_BYTES || memchr(name.text, 0, name.length))
            return "a field's name is empty, too long or holds a NUL";
        memset(copy, 0, sizeof *layout->names);
        memcpy(copy, name.text, name.length);
        if (tr_layout_find(layout, copy) >= 0) return "the batch has a field twice";
    }
    if (tr_layout_find(layout, "close") < 0) return "the batch has no field named close";
    if (decoder->layout_fixed && decoder->layout.ticks != layout->ticks)
        return layout->ticks ? "ticks, and this run takes bars" : "bars, and this run takes ticks";
    return NULL;
}

/* One price in ten ends in a zero, which no branch can predict. */
static inline tr_value read_decimal(int64_t digits, int scale)
{
    int64_t tenth = digits / 10, ends_in_zero = scale > 0 && tenth * 10 == digits;
    return tr_value_from_decimal(digits + ((tenth - digits) & -ends_in_zero),
                                 scale - (int)ends_in_zero);
}

static inline void read_decimals(const char *column, int scale, size_t count, tr_value *out)
{
    for (size_t row = 0; row < count; row++) {
        int64_t digits;
        memcpy(&digits, column + row * sizeof digits, sizeof digits);
        out[row] = digits == INT64_MIN ? TR_UNDEFINED : read_decimal(digits, scale);
    }
}

static void read_field(const char *column, int scale, size_t count, tr_value *out)
{
    if (column && scale == 0) {
        read_decimals(column, 0, count, out); /* whole numbers compile to a loop of their own */
    } else if (column && scale != TR_BINARY_DOUBLES) {
        read_decimals(column, scale, count, out);
    } else {
        for (size_t row = 0; row < count; row++) {
            double number = NAN;
            if (column) memcpy(&number, column + row * sizeof number, sizeof number);
            out[row] = tr_value_from_double(number);
        }
    }
}

/* Puts the ticks from `skip` on after the decoder's rows, with the batch's own symbol indexes. */
static void copy_ticks(tr_decoder *decoder, const batch_parts *parts, const tr_layout *layout,
                       size_t total, size_t skip)
{
    tr_batch *rows = &decoder->rows;
    size_t count = total - skip;
    memcpy(rows->time_ns + rows->count, parts->times + skip * 8, count * 8);
    memcpy(rows->symbol + rows->count, parts->indexes + skip * 4, count * 4);
    for (size_t field = 0; field < rows->field_count; field++) {
        int source = tr_layout_find(layout, decoder->layout.names[field]);
        read_field(source < 0 ? NULL : parts->values + ((size_t)source * total + skip) * 8,
                   source < 0 ? 0 : parts->scales[source], count,
                   tr_batch_field(rows, field) + rows->count);
    }
}

/* Makes rows of the copied ticks that have a symbol and a price. */
static void keep_ticks(tr_decoder *decoder, const listed_symbol *list, size_t list_length,
                       size_t count, tr_cell body)
{
    tr_batch *rows = &decoder->rows;
    const tr_value *close = tr_batch_field(rows, (size_t)tr_layout_find(&decoder->layout, "close"));
    size_t kept = rows->count;
    for (size_t row = kept, end = kept + count; row < end; row++) {
        const listed_symbol *listed =
            rows->symbol[row] < list_length ? &list[rows->symbol[row]] : NULL;
        if (!listed) {
            tr_decoder_reject(decoder, 1, "a symbol's index is beyond the batch's names", body);
        } else if (listed->fault != TR_NO_PRICE || close[row] == TR_UNDEFINED) {
            tr_decoder_reject_fault(decoder, listed->fault,
                                    (tr_cell){listed->name, (uint8_t)listed->name[-1]});
        } else {
            if (kept != row) tr_batch_copy_row(rows, kept, rows, row);
            rows->symbol[kept++] = listed->symbol;
        }
    }
    rows->count = kept;
}

/* A name's slot is fetched from memory some names before it is needed. The cache reads a whole
 * key's bytes, which the last names are not followed by. */
static bool find_symbols(tr_decoder *decoder, tr_cursor names, listed_symbol *list, size_t count,
                         tr_error *err)
{
    tr_symbol_reader *symbols = tr_tick_reader_symbols(decoder->reader);
    const tr_symbol_cache *cache = &symbols->cache;
    for (size_t i = 0; i < count + NAMES_AHEAD; i++) {
        if (i < count) {
            tr_cell name = take_name(&names);
            list[i].name = name.text;
            if (name.length <= TR_KEY_BYTES && names.left >= TR_KEY_BYTES)
                __builtin_prefetch(
                    &cache->slots[tr_symbol_home(cache, tr_key_of(name.text, name.length))]);
        }
        if (i < NAMES_AHEAD) continue;
        listed_symbol *listed = &list[i - NAMES_AHEAD];
        tr_cell name = {listed->name, (uint8_t)listed->name[-1]};
        bool whole_key = name.length && names.at - name.text >= TR_KEY_BYTES;
        tr_fault fault;
        listed->fault = TR_NO_PRICE;
        if ((whole_key && tr_symbol_cache_find(cache, name, &listed->symbol)) ||
            tr_read_symbol(symbols, name, tr_empty_cell(), &listed->symbol, &fault))
            continue;
        listed->fault = fault.kind;
        if (fault.kind != TR_FATAL) continue;
        *err = fault.why;
        return false;
    }
    return true;
}

/* The list points into a copy of the names, so that it outlasts the message. */
static bool list_symbols(tr_decoder *decoder, tr_cursor names, size_t count, tr_error *err)
{
    tr_bytes_clear(&decoder->names);
    tr_bytes_clear(&decoder->listed);
    tr_bytes_add(&decoder->names, names.at, names.left);
    names.at = decoder->names.data;
    listed_symbol *list = tr_bytes_extend(&decoder->listed, count * sizeof *list);
    bool ok = tr_bytes_ok(&decoder->names, err) && tr_bytes_ok(&decoder->listed, err) &&
              find_symbols(decoder, names, list, count, err);
    if (!ok) tr_bytes_clear(&decoder->listed);
    return ok;
}

bool tr_decode_batch(tr_decoder *decoder, const tr_binary_header *header, tr_cell body,
                     size_t fresh, tr_error *err)
{
    batch_parts parts;
    tr_layout layout;
    if (!split(decoder, header, body, &parts))
        return tr_decoder_reject(decoder, fresh, "the batch's parts do not fit its length", body);
    const char *fault = read_layout(decoder, header, &parts, &layout);
    if (fault) return tr_decoder_reject(decoder, fresh, fault, body);
    if (!decoder->layout_fixed) {
        size_t used = layout.field_count * sizeof *layout.names;
        memset((char *)layout.names + used, 0, sizeof layout.names - used);
        tr_decoder_fix_layout(decoder, &layout);
    }

    if (!parts.repeats_symbols && !list_symbols(decoder, parts.names, header->symbol_count, err))
        return false;
    if (!tr_batch_reserve(&decoder->rows, decoder->rows.count + fresh, err)) return false;
    copy_ticks(decoder, &parts, &layout, header->tick_count, header->tick_count - fresh);
    keep_ticks(decoder, (const listed_symbol *)decoder->listed.data, header->symbol_count, fresh,
               body);
    return true;
}
