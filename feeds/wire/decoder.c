#include "feeds/wire/decoder.h"

#include "engine/base/memory.h"
#include "feeds/tick/times.h"
#include "feeds/wire/network.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_SAMPLE_BYTES = 1024, MAX_POSITION = 1000 };

static int find_name(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0) return i;
    return -1;
}

static bool read_format(tr_decoder *decoder, const char *name, tr_error *err)
{
    static const char *const formats[] = {"auto", "csv",  "json",     "cryptofeed",
                                          "dwx",  "mql5", "openalgo", NULL};
    if (!name) return true;
    int place = find_name(formats, name);
    if (place < 0)
        return tr_fail_usage(err,
                             "a feed's --format is auto, csv, json, cryptofeed, dwx, mql5 or "
                             "openalgo, not '%s'",
                             tr_show(name, strlen(name)).text);
    decoder->format = (tr_feed_format)place;
    return true;
}

static bool find_role(tr_decoder *decoder, const char *name, size_t *role, tr_error *err)
{
    static const char *const roles[] = {"time", "symbol", "price", "size", NULL};
    int known = find_name(roles, name);
    if (known < 0 && !tr_layout_add(&decoder->text_layout, name, err)) return false;
    *role =
        (size_t)(known < 0 ? TR_ROLE_PRICE + tr_layout_find(&decoder->text_layout, name) : known);
    return *role < TR_MAX_ROLES || tr_fail_usage(err, "more than %d roles", TR_MAX_ROLES);
}

static bool read_column(tr_decoder *decoder, tr_cell pair, tr_error *err)
{
    const char *equals = memchr(pair.text, '=', pair.length);
    tr_cell name = tr_trim((tr_cell){pair.text, equals ? (size_t)(equals - pair.text) : 0});
    tr_cell key = {0};
    if (equals)
        key = tr_trim((tr_cell){equals + 1, (size_t)(pair.text + pair.length - equals - 1)});
    if (!name.length || name.length > TR_MAX_NAME_BYTES || !key.length ||
        key.length > TR_MAX_PATH_BYTES)
        return tr_fail_usage(err, "--columns takes ROLE=KEY, as in price=data.p, not '%s'",
                             tr_show(pair.text, pair.length).text);
    char role_name[TR_MAX_NAME_BYTES + 1] = {0};
    memcpy(role_name, name.text, name.length);
    size_t role;
    if (!find_role(decoder, role_name, &role, err)) return false;
    snprintf(decoder->keys[role], sizeof *decoder->keys, "%.*s", (int)key.length, key.text);
    char *end;
    unsigned long position = strtoul(decoder->keys[role], &end, 10);
    if (!*end && position >= 1 && position <= MAX_POSITION) {
        decoder->positions[role] = position;
        decoder->has_positions = true;
    }
    return true;
}

static bool read_columns(tr_decoder *decoder, const char *columns, tr_error *err)
{
    static const tr_layout usual = {4, {"close", "volume", "bid", "ask"}, .ticks = true};
    decoder->text_layout = usual;
    while (columns && *columns) {
        size_t length = strcspn(columns, ",");
        if (!read_column(decoder, (tr_cell){columns, length}, err)) return false;
        columns += length + (columns[length] == ',');
    }
    decoder->text_layout.ticks = tr_layout_find(&decoder->text_layout, "open") < 0;
    decoder->role_count = TR_ROLE_PRICE + decoder->text_layout.field_count;
    for (size_t role = 0; role < decoder->role_count; role++) {
        if (!decoder->has_positions && role <= TR_ROLE_SIZE) decoder->positions[role] = role + 1;
        decoder->last_position = tr_max_size(decoder->last_position, decoder->positions[role]);
    }
    return true;
}

bool tr_decoder_open(tr_decoder *decoder, const tr_receiver_options *options, tr_error *err)
{
    const tr_settings *settings = options->settings;
    decoder->options = *options;
    decoder->max_symbols = settings->feed.max_symbols;
    if (!tr_symbol_cache_start(&decoder->known, err) ||

        !read_format(decoder, settings->feed.format, err) ||
        !read_columns(decoder, settings->feed.columns, err))
        return false;
    decoder->layout = decoder->text_layout;
    decoder->calendar = settings->calendar;
    return true;
}

void tr_decoder_close(tr_decoder *decoder)
{

    tr_symbol_cache_free(&decoder->known);
    tr_batch_free(&decoder->rows);
    tr_bytes_free(&decoder->scratch);
    tr_bytes_free(&decoder->cells);
}

void tr_decoder_fix_layout(tr_decoder *decoder, const tr_layout *layout)
{
    if (layout != &decoder->layout) decoder->layout = *layout;
    decoder->layout_fixed = true;
    tr_batch_free(&decoder->rows);
    decoder->rows.field_count = layout->field_count;
    for (size_t role = TR_ROLE_PRICE; role < decoder->role_count; role++)
        decoder->fields[role] =
            tr_layout_find(layout, decoder->text_layout.names[role - TR_ROLE_PRICE]);
}

bool tr_decoder_reject(tr_decoder *decoder, uint64_t count, const char *cause, tr_cell text)
{
    decoder->counts.malformed += count;
    snprintf(decoder->counts.last_malformed, sizeof decoder->counts.last_malformed, "%s: %s", cause,
             tr_show(text.text, text.length).text);
    if (decoder->options.on_malformed)
        decoder->options.on_malformed(decoder->options.context, cause, text.text,
                                      tr_min_size(text.length, MAX_SAMPLE_BYTES));
    return true;
}

static bool look_up_symbol(tr_decoder *decoder, tr_cell name, uint32_t *symbol, tr_error *err)
{
    tr_symbols *symbols = decoder->options.symbols;
    if (name.length) name = tr_trim(name);
    if (!name.length || name.length > TR_MAX_SYMBOL_BYTES || memchr(name.text, 0, name.length))
        *symbol = TR_SYMBOL_INVALID;
    else if (tr_symbols_count(symbols) < decoder->max_symbols)
        return tr_symbols_intern(symbols, name.text, name.length, symbol, err);
    else if (!tr_symbols_find(symbols, name.text, name.length, symbol))
        *symbol = TR_SYMBOL_OVER_LIMIT;
    return true;
}

static bool is_cached(const tr_decoder *decoder, tr_cell name, tr_cell within, uint32_t *symbol)
{
    if (!name.length || name.length > TR_KEY_BYTES) return false;
    /* The cache reads a whole key, whatever the name's length. */
    char padded[TR_KEY_BYTES] = {0};
    size_t offset = (uintptr_t)name.text - (uintptr_t)within.text;
    if (offset > within.length || within.length - offset < TR_KEY_BYTES)
        name.text = memcpy(padded, name.text, name.length);
    return tr_symbol_cache_find(&decoder->known, name, symbol);
}

bool tr_decoder_symbol(tr_decoder *decoder, tr_cell name, tr_cell within, uint32_t *symbol,
                       tr_error *err)
{
    if (is_cached(decoder, name, within, symbol)) return true;
    if (!look_up_symbol(decoder, name, symbol, err)) return false;
    if (*symbol >= TR_SYMBOL_OVER_LIMIT || name.length > TR_KEY_BYTES) return true;
    char padded[TR_KEY_BYTES] = {0};
    name.text = memcpy(padded, name.text, name.length);
    return tr_symbol_cache_add(&decoder->known, name, *symbol, err);
}

bool tr_decoder_reject_symbol(tr_decoder *decoder, uint32_t symbol, tr_cell text)
{
    decoder->counts.over_limit += symbol == TR_SYMBOL_OVER_LIMIT;
    return tr_decoder_reject(decoder, 1,
                             symbol == TR_SYMBOL_OVER_LIMIT
                                 ? "a new symbol past --max-symbols"
                                 : "the symbol is missing, over 255 bytes or holds a NUL",
                             text);
}

static bool read_number(tr_cell cell, tr_value *value)
{
    *value = TR_UNDEFINED;
    if (!cell.length || tr_parse_decimal(cell.text, cell.length, value)) return true;
    cell = tr_trim(cell);
    if (!cell.length || tr_parse_decimal(cell.text, cell.length, value)) return true;
    *value = TR_UNDEFINED;
    return tr_word_place("null nan none na inf infinity ", tr_fold(cell.text, cell.length).text) >=
           0;
}

static bool read_time(const tr_decoder *decoder, const tr_text_tick *tick, int64_t *time_ns)
{
    tr_cell cell = tick->cells[TR_ROLE_TIME];
    tr_decimal number;
    if (!cell.text) {
        *time_ns = tr_wall_ns();
        return true;
    }
    if (tick->time_is_ns)
        return tr_scan_decimal(cell.text, cell.length, &number) &&
               tr_epoch_time(&number, 0, time_ns);
    if (tr_parse_time(cell.text, cell.length, decoder->calendar, time_ns)) return true;
    cell = tr_trim(cell);
    return tr_parse_time(cell.text, cell.length, decoder->calendar, time_ns);
}

/* Gives why the cells make no row, or NULL. */
static const char *read_cells(const tr_decoder *decoder, const tr_text_tick *tick, int64_t *time_ns,
                              tr_value *values)
{
    values[TR_ROLE_PRICE] = values[TR_ROLE_BID] = values[TR_ROLE_ASK] = TR_UNDEFINED;
    for (size_t role = TR_ROLE_PRICE; role < decoder->role_count; role++)
        if (!read_number(tick->cells[role], &values[role]))
            return role == TR_ROLE_PRICE ? "the price is not a number" : "a field is not a number";
    if (values[TR_ROLE_PRICE] == TR_UNDEFINED)
        values[TR_ROLE_PRICE] = tr_value_mid(values[TR_ROLE_BID], values[TR_ROLE_ASK]);
    if (values[TR_ROLE_PRICE] == TR_UNDEFINED) return "there is no price";
    if (!read_time(decoder, tick, time_ns)) return "the time cannot be read";
    if (decoder->layout.ticks != decoder->text_layout.ticks)
        return decoder->layout.ticks ? "a bar, and this run takes ticks"
                                     : "a tick, and this run takes bars";
    return NULL;
}

bool tr_decoder_add(tr_decoder *decoder, const tr_text_tick *tick, tr_error *err)
{
    tr_value values[TR_MAX_ROLES];
    int64_t time_ns;
    uint32_t symbol;
    /* Looked for first, so that its cache misses pass while the numbers are read. */
    tr_cell name = tick->cells[TR_ROLE_SYMBOL];
    bool known = is_cached(decoder, name, tick->source, &symbol);
    size_t role_count = decoder->role_count;
    const char *fault = read_cells(decoder, tick, &time_ns, values);
    if (fault) return tr_decoder_reject(decoder, 1, fault, tick->source);
    if (!known && !tr_decoder_symbol(decoder, name, tick->source, &symbol, err)) return false;
    if (symbol >= TR_SYMBOL_OVER_LIMIT)
        return tr_decoder_reject_symbol(decoder, symbol, tick->source);

    if (!decoder->layout_fixed) tr_decoder_fix_layout(decoder, &decoder->text_layout);
    tr_batch *rows = &decoder->rows;
    if (rows->count == rows->capacity && !tr_batch_reserve(rows, rows->count + 256, err))
        return false;
    tr_value row[TR_MAX_FIELDS];
    for (size_t field = 0; field < rows->field_count; field++)
        row[field] = TR_UNDEFINED;
    for (size_t role = TR_ROLE_PRICE; role < role_count; role++)
        if (decoder->fields[role] >= 0) row[decoder->fields[role]] = values[role];
    tr_batch_set_row(rows, rows->count, row);
    rows->time_ns[rows->count] = time_ns;
    rows->symbol[rows->count++] = symbol;
    decoder->counts.stamped += !tick->cells[TR_ROLE_TIME].text;
    return true;
}
