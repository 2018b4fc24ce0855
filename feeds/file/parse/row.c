#include "feeds/file/parse/row.h"

#include "engine/base/memory.h"
#include "feeds/file/detect/guess.h"

/* Databento writes the largest int64 for "no price". */
#define NO_SCALED_PRICE 9.2e18

static void place_column(tr_parser *parser, size_t index)
{
    const tr_column *column = &parser->format->columns[index];
    size_t field_count = parser->wanted->field_count;
    int *places = parser->columns + column->series * (field_count + TR_HELPER_SLOTS);
    int *helpers = places + field_count;
    int field = tr_layout_find(parser->wanted, column->field);
    if (field >= 0) places[field] = (int)index;
    if (column->role == TR_CLOSE) helpers[TR_SLOT_CLOSE] = (int)index;
    if (column->role == TR_BID) helpers[TR_SLOT_BID] = (int)index;
    if (column->role == TR_ASK) helpers[TR_SLOT_ASK] = (int)index;
    if (column->role == TR_ADJUSTED && parser->reading->adjusted)
        helpers[TR_SLOT_ADJUSTED] = (int)index;
}

bool tr_parser_bind(tr_parser *parser, const tr_format *format, tr_error *err)
{
    if (parser->format == format) return true;
    size_t series_count = tr_max_size(format->series_count, 1);
    size_t places = series_count * (parser->wanted->field_count + TR_HELPER_SLOTS);
    parser->format = NULL;
    if (!TR_GROW(parser->columns, parser->column_capacity, places, err) ||
        !TR_GROW(parser->series_symbols, parser->series_capacity, series_count, err) ||
        !TR_GROW(parser->splitter.cells, parser->splitter.capacity,
                 TR_BATCH_CELLS + format->column_count + 2 + 64, err))
        return false;
    for (size_t i = 0; i < format->series_count; i++)
        if (!tr_symbols_intern(parser->reading->symbols, format->series[i],
                               strlen(format->series[i]), &parser->series_symbols[i], err))
            return false;
    parser->format = format;
    parser->dialect = format->dialect;
    parser->day.is_known = false;
    parser->last_quote[0] = parser->last_quote[1] = TR_UNDEFINED;
    memset(parser->columns, TR_ABSENT_COLUMN, places * sizeof *parser->columns);
    for (size_t i = 0; i < format->column_count; i++)
        if (*format->columns[i].field) place_column(parser, i);
    const tr_reading *reading = parser->reading;
    parser->is_plain = series_count == 1 && format->decimal == TR_MARK_POINT && !format->scale &&
                       format->role[TR_BID] < 0 && format->role[TR_ACTION] < 0 &&
                       format->role[TR_SYMBOL_SUFFIX] < 0 && !reading->adjusted &&
                       !reading->of_splits && tr_layout_find(parser->wanted, "raw_close") < 0 &&
                       parser->close_field >= 0 && format->shape != TR_GRID;
    return true;
}

bool tr_row_check_cells(const tr_format *format, const tr_cell *cells, size_t count,
                        tr_fault *fault)
{
    size_t filled = count;
    while (filled > format->most_cells && tr_trim(cells[filled - 1]).length == 0)
        filled--;
    if (count >= format->fewest_cells && filled <= format->most_cells) return true;
    bool is_short = count < format->fewest_cells;
    return tr_fail(&fault->why, "the row has %zu field%s, not %zu%s", filled,
                   filled == 1 ? "" : "s", is_short ? format->fewest_cells : format->most_cells,
                   !is_short && format->dialect.delimiter == ','
                       ? " (a comma inside a field needs quotes)"
                       : "");
}

static void remember_day(tr_parser *parser, const tr_cell *cells, const tr_date_time *when,
                         int64_t time_ns)
{
    const tr_time_rule *rule = &parser->format->time;
    tr_day_memo *memo = &parser->day;
    bool is_dated = rule->form == TR_TIME_TEXT || rule->form == TR_TIME_COMPACT;
    if (!is_dated || when->has_clock == parser->format->dates_only || when->half_day) return;
    tr_cell date = cells[rule->column];
    tr_cell zone = {date.text, 0};
    *memo = (tr_day_memo){.has_no_clock = parser->format->dates_only, .midnight_ns = time_ns};
    if (!parser->format->dates_only) {
        tr_cell clock = rule->clock_column >= 0 ? cells[rule->clock_column] : date;
        if (clock.length < when->clock_at + 8 || tr_trim(clock).text != clock.text) return;
        if (rule->clock_column < 0) date.length = when->clock_at;
        const char *at = clock.text + when->clock_at;
        zone = (tr_cell){at + 8, clock.length - when->clock_at - 8};
        for (bool in_fraction = *zone.text == '.'; zone.length && in_fraction;) {
            zone = (tr_cell){zone.text + 1, zone.length - 1};
            in_fraction = tr_is_digit(*zone.text);
        }
        int64_t clock_ns;
        if (!tr_fast_clock(at, (size_t)(zone.text - at), &clock_ns) || clock_ns != when->clock_ns ||
            (zone.length && !tr_is_letter(*zone.text) && !strchr("+- ", *zone.text)))
            return;
        memo->is_local = !when->has_offset && !parser->reading->is_utc;
        memo->midnight_ns = when->day * TR_DAY_NS - when->offset_ns;
    }
    if (date.length > TR_KEY_BYTES || zone.length > TR_KEY_BYTES) return;
    memo->date_length = date.length;
    memo->zone_length = zone.length;
    memo->date = tr_key_of(date.text, date.length);
    memo->zone = tr_key_of(zone.text, zone.length);
    memo->is_known = true;
}

bool tr_row_time(tr_parser *parser, const tr_cell *cells, int64_t *time_ns, tr_fault *fault)
{
    tr_date_time when;
    if (!tr_format_time(parser->format, parser->reading->calendar, cells, time_ns, &when,
                        &fault->why))
        return false;
    remember_day(parser, cells, &when, *time_ns);
    return true;
}

/* A spreadsheet keeps leading zeros by writing ="000001". */
static tr_cell symbol_text(tr_cell cell)
{
    cell = tr_trim(cell);
    if (cell.length > 3 && memcmp(cell.text, "=\"", 2) == 0 && cell.text[cell.length - 1] == '"' &&
        strspn(cell.text + 2, "0123456789") == cell.length - 3)
        return (tr_cell){cell.text + 2, cell.length - 3};
    return cell;
}

bool tr_row_symbol(tr_parser *parser, const tr_cell *cells, uint32_t *symbol, tr_fault *fault)
{
    const int *role = parser->format->role;
    tr_cell name = symbol_text(cells[role[TR_SYMBOL]]);
    tr_cell suffix =
        role[TR_SYMBOL_SUFFIX] < 0 ? (tr_cell){0} : symbol_text(cells[role[TR_SYMBOL_SUFFIX]]);
    char joined[TR_MAX_SYMBOL_BYTES];
    if (name.length == 0) return tr_fail(&fault->why, "the symbol is empty");
    if (name.length + suffix.length + (suffix.length > 0) > TR_MAX_SYMBOL_BYTES)
        return tr_fail(&fault->why, "the symbol is longer than %d bytes", TR_MAX_SYMBOL_BYTES);
    if (suffix.length) {
        char *dot = mempcpy(joined, name.text, name.length);
        *dot = '.';
        memcpy(dot + 1, suffix.text, suffix.length);
        name = (tr_cell){joined, name.length + 1 + suffix.length};
    }
    if (memchr(name.text, '\0', name.length))
        return tr_fail(&fault->why, "the symbol holds a NUL byte");
    if (!tr_is_utf8(name.text, name.length))
        return tr_fail(&fault->why, "the symbol '%s' is not UTF-8: name the file's --encoding",
                       tr_show_cell(name).text);
    fault->is_fatal =
        !tr_symbols_intern(parser->reading->symbols, name.text, name.length, symbol, &fault->why) ||
        (role[TR_SYMBOL_SUFFIX] < 0 &&
         !tr_symbol_cache_add(&parser->symbols, cells[role[TR_SYMBOL]], *symbol, &fault->why));
    return !fault->is_fatal;
}

bool tr_row_number(const tr_parser *parser, const tr_cell *cells, int column, tr_value *out,
                   tr_fault *fault)
{
    const tr_column *about = &parser->format->columns[column];
    bool decimal_comma = parser->format->decimal == TR_MARK_COMMA;
    bool is_ratio = parser->reading->of_splits;
    if ((is_ratio ? tr_parse_ratio : tr_parse_number)(cells[column], decimal_comma, out))
        return true;
    bool fits_other_mark = !is_ratio && tr_parse_number(cells[column], !decimal_comma, out);
    return tr_fail(&fault->why, "'%s' in column %d (%s) is not a %s%s",
                   tr_show_cell(tr_trim(cells[column])).text, column + 1,
                   tr_show_cell(tr_cell_of(*about->header ? about->header : about->field)).text,
                   is_ratio ? "ratio above 0, such as 4, 0.1 or 3:2" : "number",
                   !fits_other_mark ? ""
                   : decimal_comma  ? " with a decimal comma, as the others are (see --decimal)"
                                    : " with a decimal point, as the others are (see --decimal)");
}

static tr_value scale_down(tr_value value, int scale)
{
    if (tr_value_is_decimal(value))
        return tr_value_from_decimal(tr_value_digits(value), tr_value_scale(value) + scale);
    double number = tr_value_double(value);
    return fabs(number) < NO_SCALED_PRICE ? tr_value_from_double(number / tr_power_of_ten[scale])
                                          : TR_UNDEFINED;
}

static bool read_slot(const tr_parser *parser, const tr_cell *cells, int column, tr_value *out,
                      tr_fault *fault)
{
    const tr_format *format = parser->format;
    *out = TR_UNDEFINED;
    if (column == TR_ABSENT_COLUMN) return true;
    bool is_fast = format->decimal == TR_MARK_POINT && !parser->reading->of_splits &&
                   (tr_fast_number(cells[column], out) || tr_fast_long_number(cells[column], out));
    if (!is_fast && !tr_row_number(parser, cells, column, out, fault)) return false;
    tr_role role = format->columns[column].role;
    if (format->scale && role < TR_FIELD_ROLES && role != TR_VOLUME)
        *out = scale_down(*out, format->scale);
    return true;
}

static void carry_quote(tr_parser *parser, tr_value *quote)
{
    for (size_t side = 0; side < 2; side++) {
        if (quote[side] != TR_UNDEFINED && tr_value_double(quote[side]) != 0)
            parser->last_quote[side] = quote[side];
        quote[side] = parser->last_quote[side];
    }
}

static bool is_trade(const tr_format *format, const tr_cell *cells)
{
    if (format->role[TR_ACTION] == TR_ABSENT_COLUMN) return true;
    tr_cell action = tr_trim(cells[format->role[TR_ACTION]]);
    return action.length == 1 && *action.text == 'T';
}

static tr_value adjust(tr_value price, const tr_value *helpers)
{
    if (price == helpers[TR_SLOT_CLOSE]) return helpers[TR_SLOT_ADJUSTED];
    return tr_value_from_double(tr_value_double(price) *
                                tr_value_double(helpers[TR_SLOT_ADJUSTED]) /
                                tr_value_double(helpers[TR_SLOT_CLOSE]));
}

/* Sets the wanted fields of one series, and says whether it has a price. */
static bool read_values(tr_parser *parser, const tr_cell *cells, size_t series, tr_value *values,
                        bool *has_price, tr_fault *fault)
{
    const tr_format *format = parser->format;
    size_t field_count = parser->wanted->field_count;
    const int *columns = parser->columns + series * (field_count + TR_HELPER_SLOTS);
    tr_value helpers[TR_HELPER_SLOTS];
    for (size_t slot = 0; slot < TR_HELPER_SLOTS; slot++)
        if (!read_slot(parser, cells, columns[field_count + slot], &helpers[slot], fault))
            return false;
    if (format->vendor && format->vendor->traits & TR_CARRIES_QUOTES)
        carry_quote(parser, &helpers[TR_SLOT_BID]);
    bool traded = is_trade(format, cells);
    tr_value *close = &helpers[TR_SLOT_CLOSE];
    /* Beside a quote above 0, a price of 0 stands for no trade. */
    if (!traded || *close == TR_UNDEFINED ||
        (*close == TR_DECIMAL_TAG && tr_value_double(helpers[TR_SLOT_BID]) > 0))
        *close = tr_value_mid(helpers[TR_SLOT_BID], helpers[TR_SLOT_ASK]);
    bool adjusts = parser->reading->adjusted && format->role[TR_ADJUSTED] != format->role[TR_CLOSE];
    *has_price = *close != TR_UNDEFINED && (!adjusts || helpers[TR_SLOT_ADJUSTED] != TR_UNDEFINED);

    for (size_t field = 0; field < field_count; field++) {
        tr_role role = parser->roles[field];
        tr_value *value = &values[field];
        if (role == TR_CLOSE || role == TR_PRICE)
            *value = *close;
        else if (role == TR_BID || role == TR_ASK)
            *value = helpers[TR_SLOT_BID + role - TR_BID];
        else if (!read_slot(parser, cells,
                            role != TR_VOLUME || traded ? columns[field] : TR_ABSENT_COLUMN, value,
                            fault))
            return false;
        if (adjusts && role < TR_FIELD_ROLES && role != TR_VOLUME) *value = adjust(*value, helpers);
    }
    return true;
}

bool tr_row_add(tr_parser *parser, const tr_cell *cells, int64_t time_ns, tr_parsed *out,
                tr_fault *fault)
{
    const int *role = parser->format->role;
    tr_batch *rows = &out->rows;
    size_t series_count = tr_max_size(parser->format->series_count, 1);
    size_t row = rows->count;
    for (size_t series = 0; series < series_count; series++) {
        bool has_price;
        tr_value values[TR_MAX_FIELDS];
        if (!read_values(parser, cells, series, values, &has_price, fault)) return false;
        tr_batch_set_row(rows, row, values);
        rows->time_ns[row] = time_ns;
        rows->symbol[row] = parser->series_symbols[series];
        bool is_known =
            role[TR_SYMBOL] == TR_ABSENT_COLUMN ||
            (role[TR_SYMBOL_SUFFIX] == TR_ABSENT_COLUMN &&
             tr_symbol_cache_find(&parser->symbols, cells[role[TR_SYMBOL]], &rows->symbol[row]));
        if (!is_known && !tr_row_symbol(parser, cells, &rows->symbol[row], fault)) return false;
        row += has_price;
    }
    out->no_price += rows->count + series_count - row;
    rows->count = row;
    return true;
}

bool tr_row_is_header(const tr_format *format, const tr_cell *cells, size_t count)
{
    if (!format->has_header || count < format->fewest_cells) return false;
    for (size_t i = 0; i < tr_min_size(count, format->column_count); i++) {
        tr_cell cell = tr_trim(cells[i]);
        const char *header = format->columns[i].header;
        if (cell.length != strlen(header) || memcmp(cell.text, header, cell.length) != 0)
            return false;
    }
    return true;
}

bool tr_row_is_prose(const tr_format *format, const tr_cell *cells, size_t count)
{
    size_t numbers = 0;
    /* A label longer than any ticker's marks a row of totals, even if its dates were added up. */
    if (count && cells->length > 4 && tr_names_total(*cells)) return true;
    bool is_total = false;
    for (size_t i = 0; i < count; i++) {
        tr_cell cell = tr_trim(cells[i]);
        tr_cell_kind kind = tr_kind_of(cell);
        bool holds_time = (int)i == format->time.column || (int)i == format->time.clock_column;
        if (holds_time && cell.length && (tr_is_digit(*cell.text) || kind == TR_DATE_TIME) &&
            !memmem(cell.text, cell.length, " row", 4))
            return false;
        if (i == 0 && tr_is_value(kind)) return false;
        numbers += tr_is_number(kind);
        is_total |= tr_names_total(cell);
    }
    if (count == 0) return false;
    bool is_sentence = count < format->fewest_cells ||
                       (format->time.column == 0 && memchr(cells->text, ' ', cells->length));
    return is_total || numbers == 0 || (numbers == 1 && is_sentence);
}
