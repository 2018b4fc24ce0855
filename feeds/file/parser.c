/* The loop over records. It takes the shortcuts of quick.h, and leaves the rest to row.c. */
#include "engine/base/memory.h"
#include "feeds/file/row.h"

#include <stdlib.h>

enum { SPARE_ROWS = 1024 };

tr_parser *tr_parser_new(const tr_reading *reading, const tr_layout *wanted, tr_error *err)
{
    tr_parser *parser = calloc(1, sizeof *parser);
    if (!parser || !tr_symbol_cache_start(&parser->symbols, err)) {
        free(parser);
        tr_fail_memory(err);
        return NULL;
    }
    parser->reading = reading;
    parser->wanted = wanted;
    for (size_t field = 0; field < wanted->field_count; field++) {
        parser->roles[field] = strcmp(wanted->names[field], "raw_close") ? TR_NO_ROLE : TR_PRICE;
        for (int role = 0; role < TR_FIELD_ROLES; role++)
            if (strcmp(wanted->names[field], tr_role_names[role]) == 0)
                parser->roles[field] = (tr_role)role;
    }
    return parser;
}

void tr_parser_free(tr_parser *parser)
{
    if (!parser) return;
    tr_splitter_free(&parser->splitter);
    free(parser->symbols.slots);
    free(parser->columns);
    free(parser->series_symbols);
    free(parser);
}

void tr_parsed_free(tr_parsed *parsed)
{
    tr_rows_free(&parsed->rows);
    free(parsed->odd);
}

bool tr_needs_one_parser(const tr_format *format)
{
    return format->dialect.json_array ||
           (format->vendor && format->vendor->traits & TR_CARRIES_QUOTES);
}

TR_QUICK bool quick_time(const tr_parser *parser, const tr_format *format, const tr_cell *cells,
                         int64_t *time_ns)
{
    const tr_time_rule *rule = &format->time;
    const tr_day_memo *memo = &parser->day;
    if (!memo->is_known)
        return rule->form == TR_TIME_EPOCH &&
               tr_quick_epoch(cells[rule->column], rule->unit, time_ns);
    tr_cell date = cells[rule->column];
    if (date.length < memo->date_length ||
        !tr_keys_equal(tr_key_of(date.text, memo->date_length), memo->date))
        return false;
    tr_cell clock = {date.text + memo->date_length, date.length - memo->date_length};
    if (format->dates_only || rule->clock_column != TR_NO_COLUMN) {
        *time_ns = memo->midnight_ns;
        if (clock.length || format->dates_only) return clock.length == 0;
        clock = cells[rule->clock_column];
    }
    size_t length = clock.length - memo->zone_length;
    int64_t clock_ns;
    if (!tr_quick_clock(clock.text, length, &clock_ns) ||
        !tr_keys_equal(tr_key_of(clock.text + length, memo->zone_length), memo->zone))
        return false;
    *time_ns = memo->midnight_ns + clock_ns;
    if (memo->is_local) *time_ns = tr_calendar_to_utc(parser->reading->calendar, *time_ns);
    return true;
}

TR_QUICK bool read_time(tr_parser *parser, const tr_format *format, const tr_cell *cells,
                        size_t record, int64_t *time_ns, tr_fault *fault)
{
    if (quick_time(parser, format, cells, time_ns)) return true;
    *time_ns = (int64_t)record;
    return format->time.form == TR_TIME_ROW || tr_row_time(parser, cells, time_ns, fault);
}

TR_QUICK bool read_symbol(tr_parser *parser, const tr_format *format, const tr_cell *cells,
                          size_t series, uint32_t *symbol, tr_fault *fault)
{
    int column = format->role[TR_SYMBOL];
    if (column != TR_NO_COLUMN)
        return (format->role[TR_SYMBOL_SUFFIX] == TR_NO_COLUMN &&
                tr_symbol_cache_find(&parser->symbols, cells[column], symbol)) ||
               tr_row_symbol(parser, cells, symbol, fault);
    *symbol = parser->series_symbols[series];
    return true;
}

/* Any record. The rows have room for it. */
static bool add_record(tr_parser *parser, const tr_cell *cells, tr_parsed *out, tr_fault *fault)
{
    const tr_format *format = parser->format;
    tr_rows *rows = &out->rows;
    size_t series_count = tr_max_size(format->series_count, 1);
    size_t row = rows->count;
    int64_t time_ns;
    if (!read_time(parser, format, cells, out->records, &time_ns, fault)) return false;
    for (size_t series = 0; series < series_count; series++) {
        bool has_price;
        if (!tr_row_values(parser, cells, series, rows->values + row * rows->field_count,
                           &has_price, fault) ||
            !read_symbol(parser, format, cells, series, &rows->symbol[row], fault))
            return false;
        rows->time_ns[row] = time_ns;
        row += has_price;
    }
    out->no_price += rows->count + series_count - row;
    rows->count = row;
    return true;
}

TR_QUICK bool read_plain_values(const tr_parser *parser, const tr_cell *cells, size_t field_count,
                                tr_value *values, tr_fault *fault)
{
    for (size_t field = 0; field < field_count; field++) {
        int column = parser->columns[field];
        if (column == TR_NO_COLUMN)
            values[field] = TR_UNDEFINED;
        else if (!tr_quick_number(cells[column], &values[field]) &&
                 !tr_parse_decimal(cells[column].text, cells[column].length, &values[field]) &&
                 !tr_row_number(parser, cells, column, &values[field], fault))
            return false;
    }
    return true;
}

/* Takes ordinary lines from the start of the text, while there are rows to spare. */
TR_QUICK const char *take_lines(tr_parser *parser, const char *at, const char *end, bool has_quotes,
                                bool is_plain, tr_parsed *out, tr_fault *fault)
{
    const tr_format *format = parser->format;
    const char delimiter = format->dialect.delimiter;
    const size_t width = format->column_count;
    const size_t series_count = tr_max_size(format->series_count, 1);
    const int close = tr_layout_find(parser->wanted, "close");
    const tr_rows rows = out->rows;
    tr_cell *cells = parser->splitter.cells;
    size_t row = rows.count;
    size_t record = out->records;
    for (; at < end && row + series_count <= rows.capacity; record++) {
        size_t count, quotes = 0;
        const char *feed =
            tr_quick_split(at, delimiter, has_quotes, cells, width + 2, &count, &quotes);
        if (!feed || feed >= end || feed - at >= TR_MAX_LINE_BYTES) break;
        if (quotes && !tr_quick_unquote(cells, count, quotes)) break;
        if (count != width && (count < width || !tr_row_check_cells(format, cells, count, fault)))
            break;
        if (is_plain) {
            tr_value *values = rows.values + row * rows.field_count;
            if (!read_time(parser, format, cells, record, &rows.time_ns[row], fault) ||
                !read_plain_values(parser, cells, rows.field_count, values, fault) ||
                values[close] == TR_UNDEFINED ||
                !read_symbol(parser, format, cells, 0, &rows.symbol[row], fault))
                break;
            row++;
        } else {
            if (format->shape == TR_GRID && tr_is_blank((tr_cell){at, (size_t)(feed - at)})) break;
            out->records = record;
            if (!add_record(parser, cells, out, fault)) break;
            row = out->rows.count;
        }
        at = feed + 1;
    }
    out->rows.count = row;
    out->records = record;
    return at;
}

static const char *take_ordinary_lines(tr_parser *parser, const char *at, const char *end,
                                       bool has_quotes, tr_parsed *out, tr_fault *fault)
{
    char delimiter = parser->format->dialect.delimiter;
    size_t records = out->records;
    if (delimiter == '\0' || delimiter == ' ') return at;
    if (!parser->is_plain)
        at = take_lines(parser, at, end, has_quotes, false, out, fault);
    else if (has_quotes)
        at = take_lines(parser, at, end, true, true, out, fault);
    else
        at = take_lines(parser, at, end, false, true, out, fault);
    out->lines += out->records - records;
    return at;
}

static bool add_cut_record(tr_parser *parser, const tr_record *record, tr_parsed *out,
                           tr_fault *fault)
{
    tr_splitter *splitter = &parser->splitter;
    const tr_format *format = parser->format;
    if (record->fault) return tr_fail(&fault->why, "%s", record->fault);
    if (!tr_row_check_cells(format, splitter->cells, splitter->count, fault)) return false;
    for (size_t i = splitter->count; i < format->column_count; i++)
        splitter->cells[i] = (tr_cell){splitter->copies.data, 0};
    return add_record(parser, splitter->cells, out, fault);
}

static bool take_record(tr_parser *parser, tr_cell line, const tr_record *record, tr_parsed *out,
                        tr_fault *fault)
{
    const tr_splitter *splitter = &parser->splitter;
    if (tr_is_blank(line)) return true;
    if (add_cut_record(parser, record, out, fault)) {
        out->records++;
        return true;
    }
    if (fault->is_fatal) return false;
    if (tr_is_comment(line) || tr_row_is_header(parser->format, splitter->cells, splitter->count)) {
        out->comments++;
        return true;
    }
    if (!TR_GROW(out->odd, out->odd_capacity, out->odd_count + 1, &fault->why)) return false;
    bool is_prose = parser->format->dialect.delimiter &&
                    tr_row_is_prose(parser->format, splitter->cells, splitter->count);
    out->odd[out->odd_count++] =
        (tr_odd_line){(uint32_t)out->length, (uint32_t)line.length, (uint32_t)out->lines,
                      (uint32_t)out->records, is_prose};
    out->records += !is_prose;
    return true;
}

static bool parse_records(tr_parser *parser, tr_cell text, bool final, tr_parsed *out,
                          tr_fault *fault)
{
    const char *end = text.text + text.length;
    size_t series_count = tr_max_size(parser->format->series_count, 1);
    bool has_quotes = memchr(text.text, '"', text.length);
    while (out->length < text.length) {
        const char *at =
            take_ordinary_lines(parser, text.text + out->length, end, has_quotes, out, fault);
        out->length = (size_t)(at - text.text);
        if (fault->is_fatal) return false;
        if (at == end) break;
        if (out->rows.count + series_count > out->rows.capacity) {
            if (!tr_rows_reserve(&out->rows, out->rows.count + series_count + SPARE_ROWS,
                                 &fault->why))
                return false;
            continue;
        }
        tr_record record;
        tr_cell rest = {at, (size_t)(end - at)};
        if (!tr_split(&parser->splitter, &parser->dialect, rest, final, &record, &fault->why))
            return false;
        if ((record.length ? record.length : rest.length) > TR_MAX_LINE_BYTES)
            return tr_fail(&fault->why, TR_LONG_LINE);
        if (!record.length) break;
        if (!take_record(parser, (tr_cell){at, record.length}, &record, out, fault)) return false;
        out->length += record.length;
        out->lines += record.lines;
    }
    return true;
}

bool tr_parse(tr_parser *parser, const tr_format *format, tr_cell text, bool final, tr_parsed *out,
              tr_error *err)
{
    tr_fault fault;
    fault.is_fatal = false;
    *out = (tr_parsed){out->rows, .odd = out->odd, .odd_capacity = out->odd_capacity};
    out->rows.count = 0;
    out->rows.field_count = parser->wanted->field_count;
    if (!tr_parser_bind(parser, format, err) ||
        !tr_splitter_start(&parser->splitter, text.length, err))
        return false;
    if (parse_records(parser, text, final, out, &fault)) return true;
    *err = fault.why;
    return false;
}

void tr_parser_explain(tr_parser *parser, const tr_format *format, const char *text,
                       const tr_odd_line *odd, tr_error *why)
{
    tr_fault fault = {.why.message = "the row is malformed"};
    tr_parsed scratch = {.rows.field_count = parser->wanted->field_count};
    tr_cell line = {text + odd->offset, odd->length};
    tr_record record;
    tr_value last_quote[2] = {parser->last_quote[0], parser->last_quote[1]};
    if (tr_parser_bind(parser, format, &fault.why) &&
        tr_rows_reserve(&scratch.rows, format->series_count + 1, &fault.why) &&
        tr_splitter_start(&parser->splitter, line.length, &fault.why) &&
        tr_split(&parser->splitter, &parser->dialect, line, true, &record, &fault.why))
        add_cut_record(parser, &record, &scratch, &fault);
    memcpy(parser->last_quote, last_quote, sizeof last_quote);
    tr_parsed_free(&scratch);
    *why = fault.why;
}
