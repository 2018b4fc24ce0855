/* Each step reads one column of all the rows, so that the processor overlaps their work. A step
 * that fails at a row lowers the count, and later steps see only the rows before it. */
#include "feeds/tick/reader.h"

#include "engine/base/memory.h"
#include "feeds/tick/fast_columns.h"

#include <assert.h>
#include <stdlib.h>

/* The rule needs these, whether or not they are wanted. */
static const tr_role rule_roles[] = {TR_CLOSE, TR_BID, TR_ASK, TR_ADJUSTED};

enum { MOST_SLOTS = TR_MAX_FIELDS + TR_COUNT(rule_roles), UNWANTED = -1 };

/* A number that is read for each tick. */
typedef struct {
    tr_role role;
    int field; /* of the wanted ones, or UNWANTED */
} slot;

/* A typed column as text. Short cells are copied to pad them, and long ones need no padding. */
typedef struct {
    tr_cell cells[TR_CELL_ROWS];
    char room[TR_CELL_ROWS + 1][TR_TYPED_TEXT_BYTES]; /* the last is only padding */
} printed_column;

struct tr_tick_reader {
    tr_tick_options options;
    const tr_layout *wanted;
    tr_symbol_reader symbols;
    printed_column printed[2];

    /* For the table in hand. */
    const tr_format *format;
    tr_time_reader times;
    tr_quote last_quote;
    bool adjusts;
    bool has_plain_numbers;
    slot slots[MOST_SLOTS];
    size_t slot_count;
    int *columns; /* for each slot, that of each series */
    size_t column_capacity;
    uint32_t *series_symbols;
    size_t series_capacity;
    tr_value *unwanted; /* room for the values of such slots */
    size_t unwanted_capacity;
};

tr_tick_reader *tr_tick_reader_new(const tr_tick_options *options, const tr_layout *wanted,
                                   tr_error *err)
{
    tr_tick_reader *reader = tr_allocate(sizeof *reader, err);
    if (!reader || !tr_symbol_cache_start(&reader->symbols.cache, err)) {
        tr_tick_reader_free(reader);
        return NULL;
    }
    reader->options = *options;
    reader->wanted = wanted;
    reader->symbols.symbols = options->symbols;
    reader->symbols.limit = options->max_feed_symbols;
    return reader;
}

void tr_tick_reader_free(tr_tick_reader *reader)
{
    if (!reader) return;
    tr_symbol_cache_free(&reader->symbols.cache);
    free(reader->columns);
    free(reader->series_symbols);
    free(reader->unwanted);
    free(reader);
}

tr_symbol_reader *tr_tick_reader_symbols(tr_tick_reader *reader)
{
    return &reader->symbols;
}

static void choose_slots(tr_tick_reader *reader)
{
    const tr_layout *wanted = reader->wanted;
    bool has_quotes = reader->format->role[TR_BID] >= 0 || tr_layout_find(wanted, "bid") >= 0;
    for (size_t field = 0; field < wanted->field_count; field++)
        reader->slots[field] = (slot){tr_role_of_field(wanted->names[field]), (int)field};
    reader->slot_count = wanted->field_count;
    for (size_t i = 0; i < TR_COUNT(rule_roles); i++) {
        tr_role role = rule_roles[i];
        bool is_needed = role == TR_CLOSE || (role == TR_ADJUSTED ? reader->adjusts : has_quotes);
        if (is_needed && tr_layout_find(wanted, tr_role_names[role]) < 0)
            reader->slots[reader->slot_count++] = (slot){role, UNWANTED};
    }
}

static void place_column(tr_tick_reader *reader, size_t index)
{
    const tr_column *column = &reader->format->columns[index];
    int place = tr_layout_find(reader->wanted, column->field);
    for (size_t i = reader->wanted->field_count; i < reader->slot_count; i++)
        if (reader->slots[i].role == column->role) place = (int)i;
    if (place < 0) return;
    /* A feed may bring its own raw_close. */
    if (reader->slots[place].role == TR_PRICE) reader->slots[place].role = TR_NO_ROLE;
    reader->columns[(size_t)place * tr_series_count(reader->format) + column->series] = (int)index;
}

bool tr_tick_reader_start(tr_tick_reader *reader, const tr_format *format, tr_error *err)
{
    const tr_tick_options *options = &reader->options;
    size_t series_count = tr_series_count(format);
    reader->format = format;
    reader->times = (tr_time_reader){format, options->calendar, .is_utc = options->is_utc};
    reader->last_quote = (tr_quote){TR_UNDEFINED, TR_UNDEFINED};
    reader->adjusts = options->adjusted && format->role[TR_ADJUSTED] != format->role[TR_CLOSE];
    reader->has_plain_numbers =
        format->decimal == TR_MARK_POINT && !options->of_splits && !options->labels;
    choose_slots(reader);
    size_t places = reader->slot_count * series_count;
    if (!TR_GROW(reader->columns, reader->column_capacity, places, err) ||
        !TR_GROW(reader->series_symbols, reader->series_capacity, series_count, err))
        return false;
    memset(reader->columns, TR_ABSENT_COLUMN, places * sizeof *reader->columns);
    for (size_t i = 0; i < format->column_count; i++)
        if (*format->columns[i].field) place_column(reader, i);
    for (size_t i = 0; i < format->series_count; i++)
        if (!tr_symbols_intern(options->symbols, format->series[i], strlen(format->series[i]),
                               &reader->series_symbols[i], err))
            return false;
    return true;
}

static tr_cell_column print_column(const tr_cells *cells, size_t column, printed_column *out)
{
    for (size_t row = 0; row < cells->count; row++) {
        tr_cell *cell = &out->cells[row];
        cells->table->kind->text(cells->table, column, row, out->room[row], cell);
        if (cell->length <= sizeof *out->room)
            cell->text = memmove(out->room[row], cell->text, cell->length);
    }
    return (tr_cell_column){out->cells, 1};
}

/* An absent column is empty. */
static inline tr_cell_column text_of(const tr_cells *cells, int column, printed_column *room)
{
    static const char padding[TR_CELL_PADDING];
    static const tr_cell empty = {padding, 0};
    if (column == TR_ABSENT_COLUMN) return (tr_cell_column){&empty, 0};
    return cells->table ? print_column(cells, (size_t)column, room)
                        : (tr_cell_column){cells->text + column, cells->width};
}

static void stop_at(tr_cells *cells, size_t row, tr_fault *fault, tr_fault_kind kind)
{
    if (row < cells->count) fault->kind = kind;
    cells->count = row;
}

static void read_times(tr_tick_reader *reader, tr_cells *cells, int64_t *out, tr_fault *fault)
{
    const tr_time_rule *rule = &reader->format->time;
    tr_typed_table *table = cells->table;
    bool has_zone;
    if (rule->form == TR_TIME_ROW) {
        for (size_t row = 0; row < cells->count; row++)
            out[row] = cells->first_time_ns + (int64_t)row;
    } else if (table && table->kind->timestamps && rule->column >= 0 && rule->clock_column < 0 &&
               table->kind->timestamps(table, (size_t)rule->column, cells->count, out, &has_zone)) {
        tr_place_timestamps(&reader->times, has_zone, cells->count, out);
    } else {
        size_t count = tr_read_times(&reader->times, text_of(cells, rule->column, reader->printed),
                                     text_of(cells, rule->clock_column, reader->printed + 1),
                                     cells->count, out, &fault->why);
        stop_at(cells, count, fault, TR_BAD_TIME);
    }
}

static bool read_label(tr_symbols *labels, tr_cell text, tr_value *out, tr_fault *fault)
{
    uint32_t label;
    *out = tr_value_from_decimal(-1, 0);
    if (!text.length) return true;
    if (!tr_symbols_intern(labels, text.text, text.length, &label, &fault->why))
        return tr_fault_is(fault, fault->why.memory ? TR_FATAL : TR_BAD_FIELD);
    *out = tr_value_from_decimal(label, 0);
    return true;
}

static bool read_any_number(const tr_tick_reader *reader, tr_cell cell, int column, tr_value *out,
                            tr_fault *fault)
{
    const tr_column *about = &reader->format->columns[column];
    bool decimal_comma = reader->format->decimal == TR_MARK_COMMA;
    bool is_ratio = reader->options.of_splits;
    if (reader->has_plain_numbers &&
        (tr_fast_long_number(cell, out) || tr_parse_decimal(cell.text, cell.length, out)))
        return true;
    if (reader->options.labels)
        return read_label(reader->options.labels, tr_trim(cell), out, fault);
    if ((is_ratio ? tr_parse_ratio : tr_parse_number)(cell, decimal_comma, out)) return true;
    if (about->role == TR_NO_ROLE && tr_parse_boolean(cell, out)) return true;
    bool fits_other_mark = !is_ratio && tr_parse_number(cell, !decimal_comma, out);
    return tr_refuse(fault, about->role == TR_CLOSE ? TR_BAD_PRICE : TR_BAD_FIELD,
                     "'%s' in column %d (%s) is not a %s%s", tr_show_cell(tr_trim(cell)).text,
                     column + 1, tr_show_text(*about->header ? about->header : about->field).text,
                     is_ratio ? "ratio above 0, such as 4, 0.1 or 3:2" : "number",
                     !fits_other_mark ? ""
                     : decimal_comma  ? " with a decimal comma, as the others are (see --decimal)"
                                      : " with a decimal point, as the others are (see --decimal)");
}

TR_FAST bool read_number(const tr_tick_reader *reader, tr_cell cell, int column, tr_value *out,
                         tr_fault *fault)
{
    if (reader->has_plain_numbers) {
        *out = TR_UNDEFINED;
        if (!cell.length || tr_fast_number(cell, out)) return true;
    }
    return read_any_number(reader, cell, column, out, fault);
}

static void read_column(tr_tick_reader *reader, tr_cells *cells, int column, tr_value *out,
                        tr_fault *fault)
{
    tr_typed_table *table = cells->table;
    if (column == TR_ABSENT_COLUMN) {
        for (size_t row = 0; row < cells->count; row++)
            out[row] = TR_UNDEFINED;
        return;
    }
    uint64_t unread = table ? table->kind->numbers(table, (size_t)column, cells->count, out)
                            : tr_first_bits(cells->count);
    if (!unread) return;
    tr_cell_column text = text_of(cells, column, reader->printed);
    if (!table && reader->has_plain_numbers) unread = tr_fast_numbers(text, cells->count, out);
    for (; unread; unread &= unread - 1) {
        size_t row = (size_t)__builtin_ctzll(unread);
        if (read_number(reader, tr_cell_at(text, row), column, &out[row], fault)) continue;
        cells->count = row;
        return;
    }
}

/* Wide text comes a few rows at a time, so its columns are too short for their fast path. */
static void read_across(const tr_tick_reader *reader, tr_cells *cells, const int *columns,
                        tr_value *out, tr_fault *fault)
{
    size_t series_count = tr_series_count(reader->format);
    for (size_t row = 0; row < cells->count; row++) {
        const tr_cell *text = cells->text + row * cells->width;
        for (const int *column = columns; column < columns + series_count; column++, out++) {
            *out = TR_UNDEFINED;
            if (*column < 0 || read_number(reader, text[*column], *column, out, fault)) continue;
            cells->count = row;
            return;
        }
    }
}

/* A row's ticks lie together, one for each series. */
static inline void read_slot(tr_tick_reader *reader, tr_cells *cells, const int *columns,
                             tr_value *out, tr_fault *fault)
{
    size_t series_count = tr_series_count(reader->format);
    if (!cells->table && cells->count * series_count == 1) {
        *out = TR_UNDEFINED;
        cells->count =
            *columns < 0 || read_number(reader, cells->text[*columns], *columns, out, fault);
        return;
    }
    if (!cells->table && series_count > 1) {
        read_across(reader, cells, columns, out, fault);
        return;
    }
    for (size_t series = 0; series < series_count; series++) {
        tr_value values[TR_CELL_ROWS];
        read_column(reader, cells, columns[series], series_count == 1 ? out : values, fault);
        for (size_t row = 0; series_count > 1 && row < cells->count; row++)
            out[row * series_count + series] = values[row];
    }
}

static void read_values(tr_tick_reader *reader, tr_cells *cells, const tr_batch *out,
                        tr_tick_values *values, tr_fault *fault)
{
    size_t series_count = tr_series_count(reader->format);
    tr_value *room = reader->unwanted;
    for (size_t i = 0; i < reader->slot_count; i++) {
        slot each = reader->slots[i];
        tr_value *column =
            each.field == UNWANTED ? room : tr_batch_field(out, (size_t)each.field) + out->count;
        if (each.field == UNWANTED) room += cells->count * series_count;
        if (each.role <= TR_ADJUSTED) values->of[each.role] = column;
        read_slot(reader, cells, reader->columns + i * series_count, column, fault);
    }
    values->count = cells->count * series_count;
    int action = reader->format->role[TR_ACTION];
    if (action == TR_ABSENT_COLUMN) return;
    tr_cell_column actions = text_of(cells, action, reader->printed);
    for (size_t row = 0; row < cells->count; row++)
        values->no_trade |=
            (uint64_t)!tr_cells_equal(tr_trim(tr_cell_at(actions, row)), tr_cell_of("T")) << row;
}

/* Each entry of a dictionary is looked up once, and keeps its symbol's number plus one. */
static bool read_dictionary(tr_tick_reader *reader, tr_cells *cells, size_t column, uint32_t *out,
                            tr_fault *fault)
{
    tr_typed_table *table = cells->table;
    uint32_t *entries[TR_CELL_ROWS];
    if (!table->kind->entries || !table->kind->entries(table, column, cells->count, entries))
        return false;
    for (size_t row = 0; row < cells->count; row++) {
        tr_cell name;
        out[row] = *entries[row] - 1;
        if (*entries[row]) continue;
        table->kind->text(table, column, row, *reader->printed->room, &name);
        if (tr_read_symbol(&reader->symbols, name, (tr_cell){"", 0}, &out[row], fault))
            *entries[row] = out[row] + 1;
        else
            cells->count = row;
    }
    return true;
}

/* The first row from `row` on that the cache lacks. Not inlined, it keeps all in registers. */
static __attribute__((noinline)) size_t find_symbols(const tr_symbol_cache *shared,
                                                     tr_cell_column names, size_t row, size_t count,
                                                     uint32_t *out)
{
    const tr_symbol_cache cache = *shared;
    while (row < count && tr_symbol_cache_find(&cache, tr_cell_at(names, row), &out[row]))
        row++;
    return row;
}

static void read_symbols(tr_tick_reader *reader, tr_cells *cells, uint32_t *out, tr_fault *fault)
{
    const tr_format *format = reader->format;
    int column = format->role[TR_SYMBOL], suffix = format->role[TR_SYMBOL_SUFFIX];
    if (column == TR_ABSENT_COLUMN) {
        for (size_t row = 0; row < cells->count; row++)
            for (size_t series = 0; series < format->series_count; series++)
                *out++ = reader->series_symbols[series];
        return;
    }
    if (cells->table && suffix < 0 && read_dictionary(reader, cells, (size_t)column, out, fault))
        return;
    tr_cell_column names = text_of(cells, column, reader->printed);
    tr_cell_column suffixes = text_of(cells, suffix, reader->printed + 1);
    for (size_t row = 0; row < cells->count; row++) {
        if (suffix < 0) row = find_symbols(&reader->symbols.cache, names, row, cells->count, out);
        if (row < cells->count && !tr_read_symbol(&reader->symbols, tr_cell_at(names, row),
                                                  tr_cell_at(suffixes, row), &out[row], fault))
            cells->count = row;
    }
}

static size_t first_without_price(const tr_value *close, size_t count)
{
#pragma GCC unroll 8
    for (size_t row = 0; row < count; row++)
        if (close[row] == TR_UNDEFINED) return row;
    return count;
}

/* Takes the rows that have a price into the batch's count. */
static void keep_ticks(const tr_tick_reader *reader, const tr_tick_values *values, tr_batch *out,
                       tr_tick_counts *counts)
{
    const tr_value *close = values->of[TR_CLOSE];
    size_t first = out->count;
    out->count += reader->options.max_feed_symbols ? values->count
                                                   : first_without_price(close, values->count);
    for (size_t row = out->count - first; row < values->count; row++)
        if (close[row] != TR_UNDEFINED) tr_batch_copy_row(out, out->count++, out, first + row);
    counts->no_price += first + values->count - out->count;
    if (!reader->format->time.is_local || reader->options.is_utc) return;
    for (size_t row = first; row < out->count; row++)
        if (tr_calendar_recurs(reader->options.calendar, out->time_ns[row]) &&
            counts->repeated_hour++ == 0)
            counts->first_repeated_ns = out->time_ns[row];
}

static bool make_room(tr_tick_reader *reader, size_t ticks, tr_batch *out, tr_error *err)
{
    size_t unwanted = ticks * (reader->slot_count - reader->wanted->field_count);
    return (out->count + ticks <= out->capacity ||
            tr_batch_reserve(out, out->count + ticks, err)) &&
           (unwanted <= reader->unwanted_capacity ||
            TR_GROW(reader->unwanted, reader->unwanted_capacity, unwanted, err));
}

bool tr_read_ticks(tr_tick_reader *reader, tr_cells *cells, tr_batch *out, tr_tick_counts *counts,
                   tr_fault *fault)
{
    size_t asked = cells->count, series_count = tr_series_count(reader->format);
    if (asked == 0) return true;
    if (!make_room(reader, asked * series_count, out, &fault->why)) {
        stop_at(cells, 0, fault, TR_FATAL);
        return false;
    }
    int64_t *times = out->time_ns + out->count;
    read_times(reader, cells, times, fault);
    for (size_t row = cells->count; series_count > 1 && row-- > 0;)
        for (size_t series = series_count; series-- > 0;)
            times[row * series_count + series] = times[row];

    tr_tick_values values = {0};
    read_values(reader, cells, out, &values, fault);
    assert(values.of[TR_CLOSE]);
    tr_choose_prices(&values, reader->format, reader->last_quote);
    if (reader->options.max_feed_symbols)
        stop_at(cells, first_without_price(values.of[TR_CLOSE], values.count), fault, TR_NO_PRICE);
    read_symbols(reader, cells, out->symbol + out->count, fault);

    values.count = cells->count * series_count;
    if (values.count && values.of[TR_BID])
        reader->last_quote =
            (tr_quote){values.of[TR_BID][values.count - 1], values.of[TR_ASK][values.count - 1]};
    tr_adjust_prices(&values, reader->adjusts);
    keep_ticks(reader, &values, out, counts);
    return cells->count == asked;
}
