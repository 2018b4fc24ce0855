/* Brings a block's results to the host, after `keep` has filtered them on the device. */
#include "engine/base/memory.h"
#include "engine/device/kernel.h"
#include "engine/exec/state.h"
#include "kernels/keep.h"

#include <stdlib.h>

static const char keep_source[] = "#include \"kernels/keep.cl\"\n";

enum { KEEP_GROUP = 64 };

/* Gives *values the first `count` doubles of a buffer. */
static bool read_doubles(tr_compute *compute, const tr_buffer *buffer, size_t count,
                         const double **values, tr_error *err)
{
    tr_stream *stream = &compute->stream;
    tr_pinned *staged = &compute->fetcher.staged;
    *values = buffer->host;
    if (!stream->queue) return true;
    if (!tr_pinned_reserve(stream, staged, count * sizeof(double), err)) return false;
    *values = staged->host;
    return tr_buffer_read(stream, buffer, 0, staged->host, count * sizeof(double), err) &&
           tr_stream_wait(stream, err);
}

static bool count_kept(tr_compute *compute, tr_keeping keeping, size_t chunks, tr_error *err)
{
    tr_fetcher *own = &compute->fetcher;
    tr_stream *stream = &compute->stream;
    uint32_t *counts = own->staged_counts.host;
    if (!stream->queue) {
        for (size_t chunk = 0; chunk < chunks; chunk++)
            counts[chunk] = tr_count_kept(compute->columns.host, keeping, chunk);
        return true;
    }
    return tr_kernel_open(stream->device, keep_source, "count_kept", &own->count_kept, err) &&
           tr_buffer_reserve(stream, &own->counts, chunks * sizeof *counts, err) &&
           TR_LAUNCH(stream, own->count_kept, ((tr_grid){chunks, KEEP_GROUP, 0}), err,
                     TR_BUFFER(&compute->columns), (tr_arg){sizeof keeping, &keeping},
                     TR_BUFFER(&own->counts)) &&
           tr_buffer_read(stream, &own->counts, 0, counts, chunks * sizeof *counts, err) &&
           tr_stream_wait(stream, err);
}

static bool copy_kept(tr_compute *compute, tr_keeping keeping, size_t chunks, tr_error *err)
{
    tr_fetcher *own = &compute->fetcher;
    tr_stream *stream = &compute->stream;
    const uint32_t *before = own->staged_counts.host;
    if (!stream->queue) {
        for (size_t chunk = 0; chunk < chunks; chunk++)
            tr_copy_kept(compute->columns.host, keeping, chunk,
                         (double *)own->kept.host + before[chunk]);
        return true;
    }
    return tr_kernel_open(stream->device, keep_source, "copy_kept", &own->copy_kept, err) &&
           tr_buffer_write(stream, &own->counts, 0, before, chunks * sizeof *before, err) &&
           TR_LAUNCH(stream, own->copy_kept, ((tr_grid){chunks, KEEP_GROUP, 0}), err,
                     TR_BUFFER(&compute->columns), (tr_arg){sizeof keeping, &keeping},
                     TR_BUFFER(&own->counts), TR_BUFFER(&own->kept));
}

static bool gather_rows(tr_batch *kept, const tr_batch *all, const double *numbers, size_t count,
                        tr_error *err)
{
    kept->field_count = all->field_count;
    if (!tr_batch_reserve(kept, count, err)) return false;
    kept->count = count;
    for (size_t i = 0; i < count; i++) {
        size_t row = (size_t)numbers[i];
        kept->time_ns[i] = all->time_ns[row];
        kept->symbol[i] = all->symbol[row];
    }
    for (size_t field = 0; field < all->field_count; field++) {
        tr_value *to = tr_batch_field(kept, field);
        const tr_value *from = tr_batch_field(all, field);
        for (size_t i = 0; i < count; i++)
            to[i] = from[(size_t)numbers[i]];
    }
    return true;
}

/* Fills kept_rows, and gives *values their columns. */
static bool fetch_kept(tr_compute *compute, const double **values, tr_error *err)
{
    tr_fetcher *own = &compute->fetcher;
    const tr_plan *plan = &compute->plan;
    tr_keeping keeping = {.rows = compute->rows.count,
                          .column_stride = compute->column_stride,
                          .condition = plan->terms[plan->keep].column,
                          .column_count = plan->output_columns};
    size_t chunks = tr_divide_up(keeping.rows, TR_KEEP_CHUNK);
    if (!tr_pinned_reserve(&compute->stream, &own->staged_counts, chunks * sizeof(uint32_t), err) ||
        !count_kept(compute, keeping, chunks, err))
        return false;
    uint32_t *counts = own->staged_counts.host;
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        uint32_t count = counts[chunk];
        counts[chunk] = (uint32_t)keeping.kept;
        keeping.kept += count;
    }
    size_t doubles = (keeping.column_count + 1) * keeping.kept;
    return tr_buffer_reserve(&compute->stream, &own->kept, doubles * sizeof(double), err) &&
           copy_kept(compute, keeping, chunks, err) &&
           read_doubles(compute, &own->kept, doubles, values, err) &&
           gather_rows(&own->kept_rows, &compute->rows, *values + doubles - keeping.kept,
                       keeping.kept, err);
}

/* Fields are in the rows already, so they never visit the device. */
static bool convert_fields(tr_compute *compute, const tr_batch *rows, tr_error *err)
{
    tr_fetcher *own = &compute->fetcher;
    const tr_compute_options *options = &compute->options;
    if (!TR_GROW(own->fields, own->field_capacity, options->field_count * rows->count + 1, err))
        return false;
    for (size_t i = 0; i < options->field_count; i++) {
        double *column = own->fields + i * rows->count;
        const tr_value *values = tr_batch_field(rows, options->fields[i]);
        for (size_t row = 0; row < rows->count; row++)
            column[row] = tr_value_double(values[row]);
        own->columns[i] = column;
    }
    return true;
}

bool tr_compute_fetch(tr_compute *compute, tr_results *results, tr_error *err)
{
    tr_fetcher *own = &compute->fetcher;
    const tr_plan *plan = &compute->plan;
    size_t field_count = compute->options.field_count;
    if (!own->columns)
        own->columns = calloc(field_count + plan->output_count + 1, sizeof(double *));
    if (!own->columns) return tr_fail_memory(err);

    bool filters = plan->keep != TR_NONE;
    const tr_batch *rows = filters ? &own->kept_rows : &compute->rows;
    const double *values = NULL;
    bool ok = filters
                  ? fetch_kept(compute, &values, err) && convert_fields(compute, rows, err)
                  : convert_fields(compute, rows, err) &&
                        read_doubles(compute, &compute->columns,
                                     plan->output_columns * compute->column_stride, &values, err);
    if (!ok) return false;
    size_t stride = filters ? rows->count : compute->column_stride;
    for (size_t i = 0; i < plan->output_count; i++)
        own->columns[field_count + i] = values + plan->terms[plan->outputs[i]].column * stride;
    *results = (tr_results){.count = rows->count,
                            .column_count = field_count + plan->output_count,
                            .time_ns = rows->time_ns,
                            .symbol = rows->symbol,
                            .columns = own->columns};
    return true;
}

void tr_fetcher_free(tr_fetcher *fetcher, tr_stream *stream)
{
    tr_pinned_free(stream, &fetcher->staged_counts);
    tr_pinned_free(stream, &fetcher->staged);
    tr_kernel_close(fetcher->count_kept);
    tr_kernel_close(fetcher->copy_kept);
    tr_buffer_free(&fetcher->counts);
    tr_buffer_free(&fetcher->kept);
    tr_batch_free(&fetcher->kept_rows);
    free((void *)fetcher->columns);
    free(fetcher->fields);
}
