/* The fast path: ordinary lines are cut in batches, and read a column at a time so that the
 * processor overlaps the work of many rows. A line that fails here is left for parser.c. */
#include "engine/base/memory.h"
#include "feeds/file/parse/row.h"
#include "feeds/tick/fast_columns.h"

#define HOUR_NS (3600 * TR_SECOND_NS)

typedef struct {
    size_t count; /* a step that fails at a row drops it and those after it */
    size_t width;
    tr_cell *cells;
    const char *starts[TR_BATCH_ROWS + 1];
} batch;

TR_FAST void cut_lines(const tr_format *format, const char *end, bool has_quotes, tr_find_fn *find,
                       batch *lines, tr_fault *fault)
{
    const char delimiter = format->dialect.delimiter;
    const size_t width = lines->width, most = lines->count;
    const char *at = lines->starts[0];
    tr_cell *cells = lines->cells;
    size_t row = 0;
    for (; row < most && at < end; cells += width) {
        size_t count, quotes = 0;
        const char *feed =
            tr_fast_split(at, delimiter, has_quotes, find, cells, width + 2, &count, &quotes);
        if (!feed || feed >= end || feed - at >= TR_MAX_LINE_BYTES) break;
        if (quotes && !tr_fast_unquote(cells, count, quotes)) break;
        if (count != width && (count < width || !tr_row_check_cells(format, cells, count, fault)))
            break;
        lines->starts[++row] = at = feed + 1;
    }
    lines->count = row;
}

#ifdef TR_AVX2
static inline TR_AVX2 uint64_t find_with_avx2(const char *text, char wanted)
{
    __m256i low =
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)text), _mm256_set1_epi8(wanted));
    __m256i high =
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(text + 32)), _mm256_set1_epi8(wanted));
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high)
                                                     << 32;
}

static TR_AVX2 void cut_with_avx2(const tr_format *format, const char *end, bool has_quotes,
                                  batch *lines, tr_fault *fault)
{
    if (has_quotes)
        cut_lines(format, end, true, find_with_avx2, lines, fault);
    else
        cut_lines(format, end, false, find_with_avx2, lines, fault);
}
#endif

static void cut_batch(const tr_format *format, const char *end, bool has_quotes, batch *lines,
                      tr_fault *fault)
{
#ifdef TR_AVX2
    if (tr_has_avx2()) {
        cut_with_avx2(format, end, has_quotes, lines, fault);
        return;
    }
#endif
    cut_lines(format, end, has_quotes, tr_find_bytes, lines, fault);
}

/* A date like the last, and the clock that follows it in its cell or has `clock_cell`. */
TR_FAST bool read_same_day(const tr_day_memo *memo, tr_cell date, const tr_cell *clock_cell,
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
    if (!tr_fast_clock(clock.text, length, &clock_ns)) return false;
    *time_ns += clock_ns;
    return tr_keys_equal(tr_key_of(clock.text + length, memo->zone_length), memo->zone);
}

static bool read_time(tr_parser *parser, const tr_cell *cells, int64_t *time_ns, tr_fault *fault)
{
    const tr_time_rule *rule = &parser->format->time;
    const tr_cell *clock =
        rule->clock_column == TR_ABSENT_COLUMN ? NULL : &cells[rule->clock_column];
    if (parser->day.is_known && read_same_day(&parser->day, cells[rule->column], clock, time_ns)) {
        if (parser->day.is_local)
            *time_ns = tr_calendar_to_utc(parser->reading->calendar, *time_ns);
        return true;
    }
    return (rule->form == TR_TIME_EPOCH &&
            tr_fast_epoch(cells[rule->column], rule->unit, time_ns)) ||
           tr_row_time(parser, cells, time_ns, fault);
}

/* Of an epoch time in seconds or less, with ten digits of seconds. */
static bool find_epoch_digits(tr_cell cell, int64_t time_ns, tr_time_digits *digits)
{
    enum { SECONDS_DIGITS = 10 };
    bool has_point = cell.text[SECONDS_DIGITS] == '.' && cell.length > SECONDS_DIGITS;
    *digits = (tr_time_digits){SECONDS_DIGITS - 4, false, 4 + has_point,
                               cell.length - SECONDS_DIGITS - has_point};
    int64_t seconds_ns;
    for (size_t i = 0; i < digits->fraction_digits && i < 9; i++)
        if (!tr_is_digit(cell.text[SECONDS_DIGITS + has_point + i])) return false;
    return digits->fraction_digits <= 9 &&
           tr_fast_epoch((tr_cell){cell.text, SECONDS_DIGITS}, TR_UNIT_BY_SIZE, &seconds_ns) &&
           time_ns >= seconds_ns && time_ns - seconds_ns < TR_SECOND_NS;
}

static bool find_clock_digits(const tr_parser *parser, tr_cell cell, int64_t time_ns,
                              tr_time_digits *digits)
{
    const tr_day_memo *memo = &parser->day;
    int64_t local_ns;
    if (!memo->is_known || memo->has_no_clock || !read_same_day(memo, cell, NULL, &local_ns))
        return false;
    size_t clock_length = cell.length - memo->date_length - memo->zone_length;
    *digits = (tr_time_digits){memo->date_length + strlen("HH:"), true, strlen("MM:SS."),
                               clock_length > 8 ? clock_length - 9 : 0};
    /* The zone's offset must hold for the whole hour. */
    int64_t hour_ns = local_ns - (local_ns - memo->midnight_ns) % HOUR_NS;
    const tr_calendar *calendar = parser->reading->calendar;
    return !memo->is_local ||
           (tr_calendar_to_utc(calendar, hour_ns) - hour_ns == time_ns - local_ns &&
            tr_calendar_to_utc(calendar, hour_ns + HOUR_NS - 1) - (hour_ns + HOUR_NS - 1) ==
                time_ns - local_ns);
}

static void read_times(tr_parser *parser, batch *lines, int64_t *times, tr_fault *fault)
{
    const tr_time_rule *rule = &parser->format->time;
    if (lines->count == 0 || !read_time(parser, lines->cells, times, fault)) {
        lines->count = 0;
        return;
    }
    uint64_t unread = tr_first_bits(lines->count) & ~1ULL;
    if (unread && rule->column != TR_ABSENT_COLUMN && rule->clock_column == TR_ABSENT_COLUMN) {
        const tr_cell *cells = lines->cells + rule->column;
        tr_time_digits digits;
        if (rule->form == TR_TIME_EPOCH ? find_epoch_digits(*cells, *times, &digits)
                                        : find_clock_digits(parser, *cells, *times, &digits))
            unread = tr_fast_near_times(cells, lines->width, lines->count, &digits, times);
    }
    for (; unread; unread &= unread - 1) {
        size_t row = (size_t)__builtin_ctzll(unread);
        if (read_time(parser, lines->cells + row * lines->width, &times[row], fault)) continue;
        lines->count = row;
        return;
    }
}

static void read_numbers(const tr_parser *parser, batch *lines, int column, tr_value *values,
                         tr_fault *fault)
{
    if (column == TR_ABSENT_COLUMN) {
        for (size_t row = 0; row < lines->count; row++)
            values[row] = TR_UNDEFINED;
        return;
    }
    uint64_t declined = tr_fast_numbers(lines->cells + column, lines->width, lines->count, values);
    for (; declined; declined &= declined - 1) {
        size_t row = (size_t)__builtin_ctzll(declined);
        const tr_cell *cells = lines->cells + row * lines->width;
        if (tr_fast_long_number(cells[column], &values[row]) ||
            tr_parse_decimal(cells[column].text, cells[column].length, &values[row]) ||
            tr_row_number(parser, cells, column, &values[row], fault))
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
        if (parser->format->role[TR_SYMBOL] == TR_ABSENT_COLUMN)
            symbols[row] = parser->series_symbols[0];
        else if ((row = find_symbols(parser, lines, row, symbols)) < lines->count &&
                 !tr_row_symbol(parser, lines->cells + row * lines->width, &symbols[row], fault))
            lines->count = row;
    }
}

static void read_columns(tr_parser *parser, batch *lines, tr_parsed *out, tr_fault *fault)
{
    tr_batch rows = tr_batch_slice(&out->rows, out->rows.count, out->rows.count);
    read_times(parser, lines, rows.time_ns, fault);
    for (size_t field = 0; field < rows.field_count; field++)
        read_numbers(parser, lines, parser->columns[field], tr_batch_field(&rows, field), fault);
    read_symbols(parser, lines, rows.symbol, fault);
    rows.count = lines->count;
    tr_batch_drop_undefined(&rows, (size_t)parser->close_field);
    out->rows.count += rows.count;
    out->no_price += lines->count - rows.count;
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
    batch lines = {.width = format->column_count, .cells = parser->splitter.cells};
    /* Batches start small, so that little is cut in vain where many lines fail. */
    for (size_t size = 1;; size = tr_min_size(4 * size, most)) {
        if (!tr_batch_reserve(&out->rows, out->rows.count + most * series_count, &fault->why))
            return false;
        lines.count = size;
        lines.starts[0] = text.text + out->length;
        cut_batch(format, text.text + text.length, has_quotes, &lines, fault);
        (parser->is_plain ? read_columns : read_rows)(parser, &lines, out, fault);
        out->length = (size_t)(lines.starts[lines.count] - text.text);
        out->lines += lines.count;
        if (lines.count < size) return !fault->is_fatal;
    }
}
