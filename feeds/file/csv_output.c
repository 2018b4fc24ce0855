#include "feeds/file/csv_output.h"

#include "engine/base/memory.h"
#include "engine/base/number_text.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WRITE_BYTES = 1 << 16,
    HELD_IN_MEMORY_BYTES = 4 << 20,
    SPAN_CELLS = 1 << 14, /* what a worker formats at once */
    PORTION_BYTES_A_THREAD = 256 << 10,
};

typedef struct tr_symbol_cell {
    size_t start;
    size_t length; /* 0 until the symbol is met */
} cell;

void tr_csv_add_cell(tr_bytes *out, const char *text, bool is_terminal)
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

static bool meet_symbol(tr_csv_output *output, uint32_t symbol, tr_error *err)
{
    if (symbol < output->symbol_capacity && output->symbol_cells[symbol].length) return true;
    if (!TR_GROW(output->symbol_cells, output->symbol_capacity, (size_t)symbol + 1, err))
        return false;
    tr_bytes *text = &output->symbol_text;
    size_t start = text->length;
    tr_csv_add_cell(text, tr_symbols_name(output->columns.symbols, symbol), output->is_terminal);
    output->symbol_cells[symbol] = (cell){start, text->length - start};
    return tr_bytes_ok(text, err);
}

typedef struct {
    int64_t time_ns;
    size_t length; /* 0 until there is a time */
    char text[2 * TR_TIME_TEXT_BYTES];
} time_cells;

static void set_time(time_cells *cells, const tr_columns *columns, int64_t time_ns)
{
    char *at = cells->text;
    at += tr_time_text(columns->calendar, columns->dates_only, time_ns, at);
    *at++ = ',';
    at += tr_integer_text(time_ns, at);
    *at++ = ',';
    cells->time_ns = time_ns;
    cells->length = (size_t)(at - cells->text);
}

static bool add_row(const tr_csv_output *output, size_t row, time_cells *time, tr_bytes *text)
{
    const tr_results *results = output->results;
    const cell symbol = output->symbol_cells[results->symbol[row]];
    if (!time->length || results->time_ns[row] != time->time_ns)
        set_time(time, &output->columns, results->time_ns[row]);
    const size_t column_count = results->column_count;
    const double *const *columns = results->columns;
    char *at = tr_bytes_extend(text, time->length + symbol.length +
                                         column_count * (TR_NUMBER_TEXT_BYTES + 1) + 1);
    if (!at) return false;
    at = mempcpy(at, time->text, time->length);
    at = mempcpy(at, output->symbol_text.data + symbol.start, symbol.length);
    for (size_t i = 0; i < column_count; i++) {
        *at++ = ',';
        if (!isnan(columns[i][row])) at += tr_number_text(columns[i][row], at);
    }
    *at++ = '\n';
    text->length = (size_t)(at - text->data);
    return true;
}

static bool format_span(void *context, size_t span, size_t worker, tr_error *err)
{
    (void)worker;
    const tr_csv_output *output = context;
    size_t count = output->results->count, end = count * (span + 1) / output->span_count;
    tr_bytes text = output->spans[span]; /* a copy, as its neighbours are other cores' */
    time_cells time = {0};
    tr_bytes_clear(&text);
    for (size_t row = count * span / output->span_count; row < end; row++)
        if (!add_row(output, row, &time, &text)) break;
    output->spans[span] = text;
    return tr_bytes_ok(&text, err);
}

static bool print(const tr_csv_output *output, const tr_bytes *text, tr_error *err)
{
    if (!tr_bytes_ok(text, err)) return false;
    return (fwrite(text->data, 1, text->length, output->file) == text->length &&
            fflush(output->file) == 0) ||
           tr_fail(err, "cannot write the results: %s", strerror(errno));
}

static bool pass_on(tr_csv_output *output, tr_bytes *text, tr_error *err)
{
    bool ok = output->holds_back ? tr_bytes_ok(text, err) &&
                                       tr_scratch_add(&output->held, text->data, text->length, err)
                                 : print(output, text, err);
    tr_bytes_clear(text);
    return ok;
}

/* Short spans are gathered first. */
static bool add_span(tr_csv_output *output, tr_bytes *span, tr_error *err)
{
    bool is_in_memory = output->holds_back && !output->held.is_open;
    if (output->text.length + span->length >= (is_in_memory ? HELD_IN_MEMORY_BYTES : WRITE_BYTES))
        return pass_on(output, &output->text, err) && pass_on(output, span, err);
    if (span->length) tr_bytes_add(&output->text, span->data, span->length);
    return true;
}

static bool add_rows(void *context, const tr_results *results, tr_error *err)
{
    tr_csv_output *output = context;
    for (size_t row = 0; row < results->count; row++)
        if (!meet_symbol(output, results->symbol[row], err)) return false;
    output->results = results;
    output->span_count = tr_divide_up(results->count * (results->column_count + 1), SPAN_CELLS);
    if (!TR_GROW(output->spans, output->span_capacity, output->span_count, err) ||
        !tr_workers_run(output->workers, output->span_count, format_span, output, err))
        return false;
    for (size_t i = 0; i < output->span_count; i++)
        if (!add_span(output, &output->spans[i], err)) return false;
    return true;
}

static bool show_rows(void *context, tr_error *err)
{
    tr_csv_output *output = context;
    return output->holds_back || pass_on(output, &output->text, err);
}

static bool print_held(tr_csv_output *output, tr_error *err)
{
    tr_bytes piece = {0};
    bool ok = true;
    for (uint64_t at = 0; ok && at < output->held.length; at += piece.length) {
        size_t length = tr_min_size(4 * (size_t)WRITE_BYTES, output->held.length - at);
        tr_bytes_clear(&piece);
        char *room = tr_bytes_extend(&piece, length);
        ok = (!room || tr_scratch_read(&output->held, at, room, length, err)) &&
             print(output, &piece, err);
    }
    tr_bytes_free(&piece);
    tr_scratch_close(&output->held);
    return ok;
}

bool tr_csv_output_start(void *context, const tr_columns *columns, tr_error *err)
{
    tr_csv_output *output = context;
    tr_csv_output_close(output);
    output->columns = *columns;
    output->is_terminal = isatty(fileno(output->file));
    tr_bytes_printf(&output->text, "time,time_ns,symbol");
    for (size_t i = 0; i < columns->stored_count; i++) {
        tr_bytes_add(&output->text, ",", 1);
        tr_csv_add_cell(&output->text, columns->names[i], output->is_terminal);
    }
    tr_bytes_add(&output->text, "\n", 1);
    if (!(output->workers = tr_workers_new(output->threads, err))) return false;
    output->queue =
        tr_queue_new((tr_queue_handler){output, add_rows, .on_idle = show_rows,
                                        .portion_bytes = output->threads * PORTION_BYTES_A_THREAD},
                     err);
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
    bool ok = print_held(output, err) && print(output, &output->text, err);
    tr_bytes_clear(&output->text);
    return ok;
}

void tr_csv_output_close(void *context)
{
    tr_csv_output *output = context;
    tr_queue_free(output->queue);
    tr_bytes_free(&output->text);
    tr_bytes_free(&output->symbol_text);
    free(output->symbol_cells);
    tr_workers_free(output->workers);
    for (size_t i = 0; i < output->span_capacity; i++)
        tr_bytes_free(&output->spans[i]);
    free(output->spans);
    tr_scratch_close(&output->held);
    *output = (tr_csv_output){output->file, output->threads, output->holds_back,
                              .busy_ns = output->busy_ns};
}
