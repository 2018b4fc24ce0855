#include "feeds/file/csv_output.h"

#include "engine/base/memory.h"
#include "engine/base/number_text.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { WRITE_BYTES = 1 << 16 };

typedef struct tr_symbol_cell {
    size_t start;
    size_t length; /* 0 until the symbol is met */
} cell;

/* A spreadsheet would run a cell that starts like a formula, so that gets an apostrophe. */
static void add_cell(tr_bytes *out, const char *text, bool is_terminal)
{
    size_t length = strlen(text);
    bool quoted = strpbrk(text, ",;\"\t\r\n") != NULL;
    if (quoted) tr_bytes_add(out, "\"", 1);
    if (length && strchr("=+-@\t\r", text[0])) tr_bytes_add(out, "'", 1);
    for (size_t i = 0, step; i < length; i += step ? step : 1) {
        step = is_terminal ? tr_printable_length(text + i, length - i) : 1;
        if (text[i] == '"') tr_bytes_add(out, "\"", 1);
        if (step)
            tr_bytes_add(out, text + i, step);
        else
            tr_bytes_printf(out, "\\x%02x", (unsigned char)text[i]);
    }
    if (quoted) tr_bytes_add(out, "\"", 1);
}

static const cell *symbol_cell(tr_csv_output *output, uint32_t symbol, tr_error *err)
{
    if (symbol < output->symbol_capacity && output->symbol_cells[symbol].length)
        return &output->symbol_cells[symbol];
    if (!TR_GROW(output->symbol_cells, output->symbol_capacity, (size_t)symbol + 1, err))
        return NULL;
    tr_bytes *text = &output->symbol_text;
    size_t start = text->length;
    add_cell(text, tr_symbols_name(output->columns.symbols, symbol), output->is_terminal);
    output->symbol_cells[symbol] = (cell){start, text->length - start};
    return tr_bytes_ok(text, err) ? &output->symbol_cells[symbol] : NULL;
}

static void set_time(tr_csv_output *output, int64_t time_ns)
{
    const tr_columns *columns = &output->columns;
    char *at = output->time_cells;
    at += tr_time_text(columns->calendar, columns->dates_only, time_ns, at);
    *at++ = ',';
    at += tr_integer_text(time_ns, at);
    *at++ = ',';
    output->time_ns = time_ns;
    output->time_length = (size_t)(at - output->time_cells);
}

static bool add_row(tr_csv_output *output, const tr_results *results, size_t row, tr_error *err)
{
    const cell *symbol = symbol_cell(output, results->symbol[row], err);
    if (!symbol) return false;
    if (!output->time_length || results->time_ns[row] != output->time_ns)
        set_time(output, results->time_ns[row]);
    const size_t column_count = results->column_count;
    const double *const *columns = results->columns;
    char *at = tr_bytes_extend(&output->text, output->time_length + symbol->length +
                                                  column_count * (TR_NUMBER_TEXT_BYTES + 1) + 1);
    if (!at) return tr_fail_memory(err);
    at = mempcpy(at, output->time_cells, output->time_length);
    at = mempcpy(at, output->symbol_text.data + symbol->start, symbol->length);
    for (size_t i = 0; i < column_count; i++) {
        *at++ = ',';
        if (!isnan(columns[i][row])) at += tr_number_text(columns[i][row], at);
    }
    *at++ = '\n';
    output->text.length = (size_t)(at - output->text.data);
    return true;
}

static bool write_text(void *context, tr_error *err)
{
    tr_csv_output *output = context;
    tr_bytes *text = &output->text;
    if (!tr_bytes_ok(text, err)) return false;
    if (fwrite(text->data, 1, text->length, output->file) != text->length || fflush(output->file))
        return tr_fail(err, "cannot write the results: %s", strerror(errno));
    tr_bytes_clear(text);
    return true;
}

static bool add_rows(void *context, const tr_results *results, tr_error *err)
{
    tr_csv_output *output = context;
    for (size_t row = 0; row < results->count; row++)
        if (!add_row(output, results, row, err) ||
            (output->text.length >= WRITE_BYTES && !write_text(output, err)))
            return false;
    return true;
}

bool tr_csv_output_start(void *context, const tr_columns *columns, tr_error *err)
{
    tr_csv_output *output = context;
    output->columns = *columns;
    output->is_terminal = isatty(fileno(output->file));
    tr_bytes_printf(&output->text, "time,time_ns,symbol");
    for (size_t i = 0; i < columns->stored_count; i++) {
        tr_bytes_add(&output->text, ",", 1);
        add_cell(&output->text, columns->names[i], output->is_terminal);
    }
    tr_bytes_add(&output->text, "\n", 1);
    output->queue = tr_queue_new((tr_queue_handler){output, add_rows, .on_idle = write_text}, err);
    return output->queue != NULL;
}

bool tr_csv_output_add(void *context, const tr_results *results, tr_error *err)
{
    const tr_csv_output *output = context;
    return tr_queue_send_results(output->queue, results, output->columns.stored_count,
                                 output->columns.keep, err);
}

bool tr_csv_output_wait(void *context, tr_error *err)
{
    tr_csv_output *output = context;
    if (!tr_queue_wait(output->queue, err)) return false;
    output->busy_ns = tr_queue_get_status(output->queue).busy_ns;
    /* With no rows so far, the header is still to write. */
    return write_text(output, err);
}

void tr_csv_output_close(void *context)
{
    tr_csv_output *output = context;
    tr_queue_free(output->queue);
    tr_bytes_free(&output->text);
    tr_bytes_free(&output->symbol_text);
    free(output->symbol_cells);
    *output = (tr_csv_output){output->file, .busy_ns = output->busy_ns};
}
