/* The reader of files judges the table's first rows as text, so that one set of rules gives the
 * columns their roles. Then the values are taken straight from the buffers. A table whose values
 * need that reader too, such as numbers in text or a vendor's scaled prices, goes to it whole. */
#include "feeds/arrow/input.h"

#include "engine/base/memory.h"
#include "feeds/arrow/table.h"
#include "feeds/file/detect/guess.h"
#include "feeds/input/parts.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SAMPLE_ROWS = 128, FEWEST_SAMPLE_ROWS = 8, SAMPLE_CELLS = 1 << 16, BATCH_ROWS = 1 << 14 };

/* After a series' wanted fields come these columns. */
enum { BID_SLOT, ASK_SLOT, QUOTE_SLOTS };

typedef struct {
    tr_arrow_table table;
    tr_input *input;
} source;

/* One reading of the table. */
typedef struct {
    tr_arrow_table *table;
    tr_input *input;
    const tr_format *format;
    const tr_input_reader *reader;
    size_t series_count;
    int close;
    int *columns; /* for each series, that of each field and quote slot */
    uint32_t *series_symbols;
    tr_cell *cells; /* only those of the time are set */
    tr_batch rows;

    const tr_arrow_array *batch;
    int64_t row;
    uint64_t row_number;
    int64_t last_stamp_ns, last_time_ns;
} pass;

static tr_arrow_cell cell_at(const pass *self, int column)
{
    return tr_arrow_find(self->table, self->batch, (size_t)column, self->row);
}

static tr_cell text_at(const pass *self, int column, char room[TR_ARROW_TEXT_BYTES])
{
    return tr_arrow_text(&self->table->columns[column], cell_at(self, column), room);
}

static tr_value number_at(const pass *self, int column)
{
    return column == TR_ABSENT_COLUMN
               ? TR_UNDEFINED
               : tr_arrow_number(&self->table->columns[column], cell_at(self, column));
}

/* Rows in a run mostly share their time, so the last answer is kept. */
static int64_t place_time(pass *self, const tr_arrow_column *column, int64_t stamp_ns)
{
    const tr_calendar *calendar = self->input->calendar;
    if (stamp_ns == self->last_stamp_ns) return self->last_time_ns;
    self->last_stamp_ns = self->last_time_ns = stamp_ns;
    if (self->format->dates_only)
        self->last_time_ns = tr_calendar_day_start(calendar, tr_floor_divide(stamp_ns, TR_DAY_NS));
    else if (!column->has_zone && self->format->time.has_offset)
        self->last_time_ns = tr_time_add(stamp_ns, -self->format->time.offset_ns);
    else if (!column->has_zone && !self->input->reading.is_utc)
        self->last_time_ns = tr_calendar_to_utc(calendar, stamp_ns);
    return self->last_time_ns;
}

static bool read_time(pass *self, int64_t *time_ns, tr_error *why)
{
    const tr_time_rule *rule = &self->format->time;
    const tr_calendar *calendar = self->input->calendar;
    if (rule->column != TR_ABSENT_COLUMN && rule->clock_column == TR_ABSENT_COLUMN) {
        const tr_arrow_column *column = &self->table->columns[rule->column];
        if (column->type.kind == TR_ARROW_TIME &&
            tr_arrow_time(column, cell_at(self, rule->column), time_ns)) {
            *time_ns = place_time(self, column, *time_ns);
            return true;
        }
    }
    char date[TR_ARROW_TEXT_BYTES], clock[TR_ARROW_TEXT_BYTES];
    tr_date_time when;
    if (rule->column != TR_ABSENT_COLUMN)
        self->cells[rule->column] = text_at(self, rule->column, date);
    if (rule->clock_column != TR_ABSENT_COLUMN)
        self->cells[rule->clock_column] = text_at(self, rule->clock_column, clock);
    return tr_format_time(self->format, calendar, self->cells, time_ns, &when, why);
}

static bool check_symbol(tr_cell name, tr_error *why)
{
    if (name.length == 0) return tr_fail(why, "the symbol is empty");
    return (name.length <= TR_MAX_SYMBOL_BYTES && !memchr(name.text, '\0', name.length) &&
            tr_is_utf8(name.text, name.length)) ||
           tr_fail(why, "the symbol '%s' is not UTF-8 text of 1 to %d bytes",
                   tr_show_cell(name).text, TR_MAX_SYMBOL_BYTES);
}

static tr_excerpt table_name(const tr_input *input)
{
    return tr_show_cell(tr_cell_of(input->parts->file->name));
}

static bool reject_row(const pass *self, const tr_error *why, tr_error *err)
{
    tr_input *input = self->input;
    if (!input->reading.skip_bad)
        return tr_fail(err, "%s:%" PRIu64 ": %s (--skip-bad goes on without such rows)",
                       table_name(input).text, self->row_number, why->message);
    tr_count(&input->counts.bad_rows, 1, "%s:%" PRIu64 ": %s", table_name(input).text,
             self->row_number, why->message);
    tr_bad_row row = {input->parts->file->name, self->row_number, why->message, "", 0};
    return self->reader->on_bad_row(self->reader->context, &row, err);
}

static void add_series(pass *self, size_t series, int64_t time_ns)
{
    tr_batch *rows = &self->rows;
    const int *columns = self->columns + series * (rows->field_count + QUOTE_SLOTS);
    const int *quote = columns + rows->field_count;
    tr_value values[TR_MAX_FIELDS];
    for (size_t field = 0; field < rows->field_count; field++)
        values[field] = number_at(self, columns[field]);
    /* Beside a quote above 0, a price of 0 stands for no trade. */
    tr_value *close = &values[self->close];
    if (*close == TR_UNDEFINED ||
        (*close == TR_DECIMAL_TAG && tr_value_double(number_at(self, quote[BID_SLOT])) > 0))
        *close = tr_value_mid(number_at(self, quote[BID_SLOT]), number_at(self, quote[ASK_SLOT]));
    tr_batch_set_row(rows, rows->count, values);
    rows->time_ns[rows->count] = time_ns;
    rows->symbol[rows->count] = self->series_symbols[series];
    if (*close != TR_UNDEFINED)
        rows->count++;
    else if (self->input->counts.no_price.count)
        self->input->counts.no_price.count++;
    else
        tr_count(&self->input->counts.no_price, 1, "%s", table_name(self->input).text);
}

static bool add_row(pass *self, tr_error *err)
{
    tr_error why;
    int64_t time_ns;
    if (!read_time(self, &time_ns, &why)) return reject_row(self, &why, err);
    int column = self->format->role[TR_SYMBOL];
    if (column != TR_ABSENT_COLUMN) {
        char room[TR_ARROW_TEXT_BYTES];
        tr_symbols *symbols = self->input->reading.symbols;
        tr_cell name = tr_trim(text_at(self, column, room));
        if (!tr_symbols_find(symbols, name.text, name.length, self->series_symbols)) {
            if (!check_symbol(name, &why)) return reject_row(self, &why, err);
            if (!tr_symbols_intern(symbols, name.text, name.length, self->series_symbols, err))
                return false;
        }
    }
    for (size_t series = 0; series < self->series_count; series++)
        add_series(self, series, time_ns);
    return true;
}

static bool give_rows(pass *self, tr_error *err)
{
    bool ok = !self->rows.count || self->reader->on_rows(self->reader->context, &self->rows, err);
    self->rows.count = 0;
    return ok;
}

static bool read_batches(pass *self, tr_error *err)
{
    for (size_t i = 0; i < self->table->batch_count; i++) {
        self->batch = &self->table->batches[i];
        for (self->row = 0; self->row < self->batch->length; self->row++, self->row_number++)
            if (!add_row(self, err) || (self->rows.count >= BATCH_ROWS && !give_rows(self, err)))
                return false;
    }
    return give_rows(self, err);
}

static bool place_columns(pass *self, tr_error *err)
{
    const tr_format *format = self->format;
    size_t field_count = self->rows.field_count;
    size_t slots = self->series_count * (field_count + QUOTE_SLOTS);
    self->columns = malloc(slots * sizeof *self->columns);
    self->series_symbols = calloc(self->series_count, sizeof *self->series_symbols);
    self->cells = calloc(format->column_count, sizeof *self->cells);
    if (!self->columns || !self->series_symbols || !self->cells) return tr_fail_memory(err);
    memset(self->columns, TR_ABSENT_COLUMN, slots * sizeof *self->columns);
    for (size_t i = 0; i < format->column_count; i++) {
        const tr_column *column = &format->columns[i];
        int *places = self->columns + column->series * (field_count + QUOTE_SLOTS);
        int field = *column->field ? tr_layout_find(self->reader->layout, column->field) : -1;
        if (field >= 0) places[field] = (int)i;
        if (column->role == TR_BID) places[field_count + BID_SLOT] = (int)i;
        if (column->role == TR_ASK) places[field_count + ASK_SLOT] = (int)i;
    }
    for (size_t i = 0; i < format->series_count; i++)
        if (!tr_symbols_intern(self->input->reading.symbols, format->series[i],
                               strlen(format->series[i]), &self->series_symbols[i], err))
            return false;
    return true;
}

static bool read_source(void *context, const tr_input_reader *reader, tr_error *err)
{
    source *from = context;
    const tr_format *format = &from->input->parts->format;
    pass self = {.table = &from->table,
                 .input = from->input,
                 .format = format,
                 .last_stamp_ns = INT64_MIN,
                 .reader = reader,
                 .series_count = tr_max_size(format->series_count, 1),
                 .close = tr_layout_find(reader->layout, "close"),
                 .rows.field_count = reader->layout->field_count};
    bool ok = place_columns(&self, err) &&
              tr_batch_reserve(&self.rows, BATCH_ROWS + self.series_count, err) &&
              read_batches(&self, err);
    free(self.columns);
    free(self.series_symbols);
    free(self.cells);
    tr_batch_free(&self.rows);
    return ok;
}

static bool report_guess(const void *context, tr_notes *notes, tr_error *err)
{
    const tr_input *input = ((const source *)context)->input;
    const char *guess = input->parts->format.guess;
    return !guess ||
           tr_notes_add(notes, "assumed", 1, err, "%s: %s", table_name(input).text, guess);
}

static void close_source(void *context)
{
    tr_arrow_table_free(&((source *)context)->table);
    free(context);
}

static const tr_source_kind arrow_source = {
    .name = "Arrow table", .read = read_source, .report = report_guess, .close = close_source};

static tr_input *open_text(tr_arrow_table *table, uint64_t most_rows, const tr_settings *settings,
                           tr_symbols *symbols, tr_error *err)
{
    const char *name = settings->reading.inputs.items[0].text;
    tr_scratch text = {0};
    size_t header_bytes;
    if (!tr_arrow_write_csv(table, most_rows, &text, &header_bytes, err)) {
        tr_scratch_close(&text);
        return NULL;
    }
    tr_input *input = tr_input_from_text(name, &text, settings, symbols, err);
    if (!input) return NULL;
    tr_format *format = &input->parts->format;
    format->data_line = 0;
    if (format->has_header && format->data_offset == header_bytes &&
        format->column_count == table->column_count && format->shape != TR_GRID)
        return input;
    tr_input_close(input);
    tr_fail(err, "%s: it needs a column of times, with one in its first row, and named prices",
            tr_show_cell(tr_cell_of(name)).text);
    return NULL;
}

static bool has_plain_values(const tr_arrow_table *table, const tr_input *input)
{
    const tr_format *format = &input->parts->format;
    for (size_t i = 0; i < format->column_count; i++)
        if (*format->columns[i].field && table->columns[i].type.kind > TR_ARROW_DECIMAL)
            return false;
    bool has_traits =
        format->vendor && format->vendor->traits & (TR_CARRIES_QUOTES | TR_TRADES_BY_ACTION);
    return !has_traits && !format->scale && !input->reading.adjusted &&
           format->role[TR_SYMBOL_SUFFIX] == TR_ABSENT_COLUMN;
}

static tr_input *adopt(tr_input *input, source *from)
{
    tr_part *part = input->parts;
    from->input = input;
    part->kind = &arrow_source;
    part->source = from;
    input->bytes = 0;
    input->estimated_rows = from->table.row_count * tr_max_size(part->format.series_count, 1);
    return input;
}

tr_input *tr_arrow_input(tr_arrow_stream *stream, bool has_clock, const tr_settings *settings,
                         tr_symbols *symbols, tr_error *err)
{
    source *from = calloc(1, sizeof *from);
    if (!from) {
        tr_fail_memory(err);
        return NULL;
    }
    tr_arrow_table *table = &from->table;
    tr_input *input = NULL;
    if (tr_arrow_table_read(table, stream, err)) {
        for (size_t i = 0; has_clock && i < table->column_count; i++)
            table->columns[i].dates_only &= table->columns[i].type.unit_ns == TR_DAY_NS;
        size_t rows = tr_max_size(SAMPLE_CELLS / (table->column_count + 1), FEWEST_SAMPLE_ROWS);
        input = open_text(table, tr_min_size(rows, SAMPLE_ROWS), settings, symbols, err);
        if (input && has_plain_values(table, input)) return adopt(input, from);
        /* Later rows may show whether the day or the month comes first. */
        bool needs_all_text = input || strstr(err->message, "--date-order");
        tr_input_close(input);
        input = needs_all_text ? open_text(table, UINT64_MAX, settings, symbols, err) : NULL;
    }
    close_source(from);
    return input;
}
