/* The fast path: ordinary lines are cut in batches, and read a column at a time so that the
 * processor overlaps the work of many rows. A line that fails here is left for parser.c. */
#include "engine/base/memory.h"
#include "feeds/file/number_column.h"
#include "feeds/file/row.h"

typedef struct {
    size_t count; /* a step that fails at a row drops it and those after it */
    size_t width;
    tr_cell *cells;
    const char *starts[TR_BATCH_ROWS + 1];
} batch;

TR_QUICK void cut_lines(const tr_format *format, const char *end, bool has_quotes, batch *lines,
                        tr_fault *fault)
{
    const char delimiter = format->dialect.delimiter;
    const size_t width = lines->width, most = lines->count;
    const char *at = lines->starts[0];
    tr_cell *cells = lines->cells;
    size_t row = 0;
    for (; row < most && at < end; cells += width) {
        size_t count, quotes = 0;
        const char *feed =
            tr_quick_split(at, delimiter, has_quotes, cells, width + 2, &count, &quotes);
        if (!feed || feed >= end || feed - at >= TR_MAX_LINE_BYTES) break;
        if (quotes && !tr_quick_unquote(cells, count, quotes)) break;
        if (count != width && (count < width || !tr_row_check_cells(format, cells, count, fault)))
            break;
        lines->starts[++row] = at = feed + 1;
    }
    lines->count = row;
}

/* A date like the last, and the clock that follows it in its cell or has `clock_cell`. */
TR_QUICK bool read_same_day(const tr_day_memo *memo, tr_cell date, const tr_cell *clock_cell,
                            int64_t *time_ns)
{
    if (date.length < memo->date_length ||
        !tr_keys_equal(tr_key_of(date.text, memo->date_length), memo->date))
        return false;
    tr_cell clock = {date.text + memo->date_length, date.length - memo->date_length};
    *time_ns = memo->midnight_ns;
    if (memo->has_no_clock) return clock.length == 0;
    if (clock_cell && clock.length) return false;
    if (clock_cell) clock = *clock_cell;
    size_t length = clock.length - memo->zone_length;
    int64_t clock_ns;
    if (!tr_quick_clock(clock.text, length, &clock_ns)) return false;
    *time_ns += clock_ns;
    return tr_keys_equal(tr_key_of(clock.text + length, memo->zone_length), memo->zone);
}

/* Both return the first row from `row` on that they decline. */
static size_t read_epochs(const tr_time_rule *rule, const batch *lines, size_t row, int64_t *times)
{
    const size_t width = lines->width, count = lines->count;
    const tr_cell *cells = lines->cells + rule->column;
    const int unit = rule->unit;
    while (row < count && tr_quick_epoch(cells[row * width], unit, &times[row]))
        row++;
    return row;
}

static size_t read_same_days(const tr_parser *parser, const batch *lines, size_t first,
                             int64_t *times)
{
    const tr_time_rule rule = parser->format->time;
    const tr_day_memo memo = parser->day;
    const size_t width = lines->width, count = lines->count;
    size_t row = first;
    for (const tr_cell *cells = lines->cells + row * width; row < count; row++, cells += width) {
        int64_t time_ns;
        if (!read_same_day(&memo, cells[rule.column],
                           rule.clock_column < 0 ? NULL : &cells[rule.clock_column], &time_ns))
            break;
        times[row] = time_ns;
    }
    for (size_t i = first; memo.is_local && i < row; i++)
        times[i] = tr_calendar_to_utc(parser->reading->calendar, times[i]);
    return row;
}

static void read_times(tr_parser *parser, batch *lines, int64_t *times, tr_fault *fault)
{
    const tr_time_rule *rule = &parser->format->time;
    for (size_t row = 0; row < lines->count; row++) {
        if (parser->day.is_known)
            row = read_same_days(parser, lines, row, times);
        else if (rule->form == TR_TIME_EPOCH)
            row = read_epochs(rule, lines, row, times);
        if (row < lines->count &&
            !tr_row_time(parser, lines->cells + row * lines->width, &times[row], fault))
            lines->count = row;
    }
}

static void read_numbers(const tr_parser *parser, batch *lines, int column, tr_value *values,
                         size_t stride, tr_fault *fault)
{
    if (column == TR_NO_COLUMN) {
        for (size_t row = 0; row < lines->count; row++)
            values[row * stride] = TR_UNDEFINED;
        return;
    }
    uint64_t declined =
        tr_quick_numbers(lines->cells + column, lines->width, lines->count, values, stride);
    for (; declined; declined &= declined - 1) {
        size_t row = (size_t)__builtin_ctzll(declined);
        const tr_cell *cells = lines->cells + row * lines->width;
        if (tr_parse_decimal(cells[column].text, cells[column].length, &values[row * stride]) ||
            tr_row_number(parser, cells, column, &values[row * stride], fault))
            continue;
        lines->count = row;
        return;
    }
}

static size_t find_symbols(const tr_parser *parser, const batch *lines, size_t row,
                           uint32_t *symbols)
{
    const tr_symbol_cache cache = parser->symbols;
    const size_t width = lines->width, count = lines->count;
    const tr_cell *cells = lines->cells + parser->format->role[TR_SYMBOL];
    while (row < count && tr_symbol_cache_find(&cache, cells[row * width], &symbols[row]))
        row++;
    return row;
}

static void read_symbols(tr_parser *parser, batch *lines, uint32_t *symbols, tr_fault *fault)
{
    for (size_t row = 0; row < lines->count; row++) {
        if (parser->format->role[TR_SYMBOL] == TR_NO_COLUMN)
            symbols[row] = parser->series_symbols[0];
        else if ((row = find_symbols(parser, lines, row, symbols)) < lines->count &&
                 !tr_row_symbol(parser, lines->cells + row * lines->width, &symbols[row], fault))
            lines->count = row;
    }
}

/* Returns how many are left. */
static size_t drop_priceless(const tr_rows *rows, size_t close)
{
    size_t field_count = rows->field_count;
    size_t kept = 0;
    while (kept < rows->count && rows->values[kept * field_count + close] != TR_UNDEFINED)
        kept++;
    for (size_t row = kept; row < rows->count; row++) {
        if (rows->values[row * field_count + close] == TR_UNDEFINED) continue;
        rows->time_ns[kept] = rows->time_ns[row];
        rows->symbol[kept] = rows->symbol[row];
        memcpy(rows->values + kept++ * field_count, rows->values + row * field_count,
               field_count * sizeof *rows->values);
    }
    return kept;
}

static void read_columns(tr_parser *parser, batch *lines, tr_parsed *out, tr_fault *fault)
{
    tr_rows rows = tr_rows_slice(&out->rows, out->rows.count, out->rows.count);
    read_times(parser, lines, rows.time_ns, fault);
    for (size_t field = 0; field < rows.field_count; field++)
        read_numbers(parser, lines, parser->columns[field], rows.values + field, rows.field_count,
                     fault);
    read_symbols(parser, lines, rows.symbol, fault);
    rows.count = lines->count;
    size_t kept = drop_priceless(&rows, (size_t)parser->close_field);
    out->rows.count += kept;
    out->no_price += lines->count - kept;
    out->records += lines->count;
}

/* For records whose fields depend on each other, or that make many rows. */
static void read_rows(tr_parser *parser, batch *lines, tr_parsed *out, tr_fault *fault)
{
    int64_t times[TR_BATCH_ROWS];
    bool is_grid = parser->format->shape == TR_GRID;
    if (!is_grid) read_times(parser, lines, times, fault);
    for (size_t row = 0; row < lines->count; row++) {
        tr_cell line = {lines->starts[row], (size_t)(lines->starts[row + 1] - lines->starts[row])};
        if ((is_grid && tr_is_blank(line)) ||
            !tr_row_add(parser, lines->cells + row * lines->width,
                        is_grid ? (int64_t)out->records : times[row], out, fault))
            lines->count = row;
        else
            out->records++;
    }
}

bool tr_take_batches(tr_parser *parser, tr_cell text, bool has_quotes, tr_parsed *out,
                     tr_fault *fault)
{
    const tr_format *format = parser->format;
    size_t series_count = tr_max_size(format->series_count, 1);
    size_t most = tr_min_size(tr_divide_up(TR_BATCH_CELLS, format->column_count), TR_BATCH_ROWS);
    batch lines;
    lines.width = format->column_count;
    lines.cells = parser->splitter.cells;
    /* Batches start small, so that little is cut in vain where many lines fail. */
    for (size_t size = 1;; size = tr_min_size(4 * size, most)) {
        if (!tr_rows_reserve(&out->rows, out->rows.count + most * series_count, &fault->why))
            return false;
        lines.count = size;
        lines.starts[0] = text.text + out->length;
        if (has_quotes)
            cut_lines(format, text.text + text.length, true, &lines, fault);
        else
            cut_lines(format, text.text + text.length, false, &lines, fault);
        (parser->is_plain ? read_columns : read_rows)(parser, &lines, out, fault);
        out->length = (size_t)(lines.starts[lines.count] - text.text);
        out->lines += lines.count;
        if (lines.count < size) return !fault->is_fatal;
    }
}
