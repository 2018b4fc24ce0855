#include "feeds/wire/decoder.h"

#include "engine/base/clock.h"
#include "engine/base/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_SAMPLE_BYTES = 1024 };

static bool find_cell(tr_decoder *decoder, tr_cell role, size_t *cell, tr_error *err)
{
    static const char *const usual[] = {"time", "symbol", "price", "size"};
    char name[TR_MAX_NAME_BYTES + 1] = {0};
    memcpy(name, role.text, role.length);
    for (*cell = 0; *cell < TR_COUNT(usual); ++*cell)
        if (strcmp(name, usual[*cell]) == 0) return true;
    if (!tr_layout_add(&decoder->text_layout, name, err)) return false;
    *cell = TR_CELL_PRICE + (size_t)tr_layout_find(&decoder->text_layout, name);
    return *cell < TR_MESSAGE_CELLS || tr_fail_usage(err, "more than %d roles", TR_MESSAGE_CELLS);
}

static bool choose_column(tr_decoder *decoder, tr_cell pair, tr_error *err)
{
    tr_cell role, key;
    size_t cell;
    if (!tr_cut_at(pair, '=', &role, &key) || !role.length || role.length > TR_MAX_NAME_BYTES ||
        !key.length || key.length > TR_MAX_PATH_BYTES)
        return tr_fail_usage(err, "--columns takes ROLE=KEY, as in price=data.p, not '%s'",
                             tr_show_cell(pair).text);
    if (!find_cell(decoder, role, &cell, err)) return false;
    unsigned long position = tr_leading_digits(key) == key.length ? strtoul(key.text, NULL, 10) : 0;
    if (position >= 1 && position <= TR_MAX_POSITION) {
        decoder->positions[cell] = position;
        decoder->has_positions = true;
    }
    return tr_message_keys_choose(decoder->keys, cell, key, err);
}

static void describe_text(tr_decoder *decoder)
{
    tr_format *format = &decoder->format;
    *format = (tr_format){
        .columns = decoder->columns,
        .column_count = TR_CELL_PRICE + decoder->text_layout.field_count,
        .time = {.column = TR_CELL_TIME, .clock_column = TR_ABSENT_COLUMN, .trusts_rounded = true},
        .decimal = TR_MARK_POINT};
    memset(format->role, TR_ABSENT_COLUMN, sizeof format->role);
    format->role[TR_SYMBOL] = TR_CELL_SYMBOL;
    for (size_t cell = 0; cell < format->column_count; cell++) {
        if (!decoder->has_positions && cell <= TR_CELL_SIZE) decoder->positions[cell] = cell + 1;
        decoder->cells_at[decoder->positions[cell]] |= 1ULL << cell;
        decoder->last_position = tr_max_size(decoder->last_position, decoder->positions[cell]);
        if (cell < TR_CELL_PRICE) continue;
        tr_column *column = &decoder->columns[cell];
        column->header = decoder->text_layout.names[cell - TR_CELL_PRICE];
        column->role = tr_role_of_field(column->header);
        memcpy(column->field, column->header, sizeof column->field);
        if (column->role != TR_NO_ROLE) format->role[column->role] = (int)cell;
    }
    decoder->text_layout.ticks = format->role[TR_OPEN] == TR_ABSENT_COLUMN;
}

static void use_layout(tr_decoder *decoder, const tr_layout *layout)
{
    if (layout != &decoder->layout) decoder->layout = *layout;
    decoder->is_reader_started = false;
    tr_batch_free(&decoder->rows);
    decoder->rows.field_count = layout->field_count;
}

bool tr_decoder_open(tr_decoder *decoder, const tr_receiver_options *options, tr_error *err)
{
    const tr_settings *settings = options->settings;
    const tr_feed_vendor *vendor = tr_feed_vendor_named(settings->feed.format, err);
    if (!vendor || !(decoder->keys = tr_message_keys_new(vendor, err))) return false;
    decoder->options = *options;
    decoder->syntax = vendor->syntax;
    decoder->text_layout = (tr_layout){4, .names = {"close", "volume", "bid", "ask"}};
    for (const char *list = settings->feed.columns; list && *list;)
        if (!choose_column(decoder, tr_next_item(&list), err)) return false;
    describe_text(decoder);
    use_layout(decoder, &decoder->text_layout);
    tr_tick_options reading = {options->symbols, settings->calendar,
                               .max_feed_symbols = settings->feed.max_symbols};
    return (decoder->reader = tr_tick_reader_new(&reading, &decoder->layout, err));
}

void tr_decoder_close(tr_decoder *decoder)
{
    tr_message_keys_free(decoder->keys);
    tr_tick_reader_free(decoder->reader);
    tr_batch_free(&decoder->rows);
    tr_bytes_free(&decoder->scratch);
    tr_bytes_free(&decoder->cells);
}

void tr_decoder_fix_layout(tr_decoder *decoder, const tr_layout *layout)
{
    use_layout(decoder, layout);
    decoder->layout_fixed = true;
}

bool tr_decoder_reject(tr_decoder *decoder, uint64_t count, const char *cause, tr_cell text)
{
    decoder->counts.malformed += count;
    snprintf(decoder->counts.last_malformed, sizeof decoder->counts.last_malformed, "%s: %s", cause,
             tr_show_cell(text).text);
    if (decoder->options.on_malformed)
        decoder->options.on_malformed(decoder->options.context, cause, text.text,
                                      tr_min_size(text.length, MAX_SAMPLE_BYTES));
    return true;
}

/* The causes are few and fixed, so that they can be counted. The text shows the rest. */
bool tr_decoder_reject_fault(tr_decoder *decoder, tr_fault_kind kind, tr_cell text)
{
    static const char *const causes[TR_FATAL] = {
        [TR_BAD_TIME] = "the time cannot be read",
        [TR_BAD_PRICE] = "the price is not a number",
        [TR_BAD_FIELD] = "a field is not a number",
        [TR_NO_PRICE] = "there is no price",
        [TR_BAD_SYMBOL] = "the symbol is missing, over 255 bytes or holds a NUL",
        [TR_TOO_MANY_SYMBOLS] = "a new symbol past --max-symbols"};
    decoder->counts.over_limit += kind == TR_TOO_MANY_SYMBOLS;
    return tr_decoder_reject(decoder, 1, causes[kind], text);
}

bool tr_decoder_add(tr_decoder *decoder, tr_message *message, tr_cell source, tr_error *err)
{
    tr_format *format = &decoder->format;
    if (decoder->layout.ticks != decoder->text_layout.ticks)
        return tr_decoder_reject(decoder, 1,
                                 decoder->layout.ticks ? "a bar, and this run takes ticks"
                                                       : "a tick, and this run takes bars",
                                 source);
    if (!decoder->is_reader_started && !tr_tick_reader_start(decoder->reader, format, err))
        return false;
    decoder->is_reader_started = true;

    bool is_stamped = !message->cells[TR_CELL_TIME].text;
    format->time.form = is_stamped            ? TR_TIME_ROW
                        : message->time_is_ns ? TR_TIME_EPOCH
                                              : TR_TIME_ANY;
    format->time.unit = message->time_is_ns ? 0 : TR_UNIT_BY_SIZE;
    if (!message->cells[TR_CELL_SYMBOL].text) message->cells[TR_CELL_SYMBOL] = tr_empty_cell();
    tr_cells row = {1, format->column_count, message->cells,
                    .first_time_ns = is_stamped ? tr_wall_ns() : 0};
    tr_tick_counts unused = {0};
    tr_fault fault;
    if (tr_read_ticks(decoder->reader, &row, &decoder->rows, &unused, &fault)) {
        decoder->layout_fixed = true;
        decoder->counts.stamped += is_stamped;
        return true;
    }
    if (fault.kind != TR_FATAL) return tr_decoder_reject_fault(decoder, fault.kind, source);
    *err = fault.why;
    return false;
}
