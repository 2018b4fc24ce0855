/* Gives sinks what a pipeline would, from the bars that are on the device already. */
#include "engine/base/memory.h"
#include "tools/jobs/resident/resident.h"

#include <stdlib.h>

/* A sink gets about so many rows at once, which its own copies keep in the cache. */
enum { PIECE_ROWS = 1 << 16, CONVERSION_NS = 3 };

typedef struct {
    tr_resident *resident;
    const tr_runner *runner;
    const tr_sink *sinks_end;
    size_t piece_rows;
    tr_time_range times; /* that are given */
    const double *fields[TR_STORED_FIELDS];
    const double **columns; /* of the piece in hand, with any `keep` last */
    bool filters;

    /* Its rows that are kept. */
    uint32_t *places;
    tr_batch kept;
    double *values;
    size_t place_capacity, value_capacity;
} pass;

typedef struct {
    const tr_value *from;
    double *to;
    size_t count, tasks;
} conversion;

static bool convert(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    const conversion *work = context;
    size_t end = work->count * (task + 1) / work->tasks;
    for (size_t row = work->count * task / work->tasks; row < end; row++)
        work->to[row] = tr_value_double(work->from[row]);
    return true;
}

static const double *numbers_of(tr_resident *self, const char *name, tr_error *err)
{
    const tr_market *market = &self->market;
    size_t field = (size_t)tr_layout_find(&market->layout, name);
    if (self->numbers[field]) return self->numbers[field];
    conversion work = {tr_batch_field(&market->rows, field),
                       tr_allocate(self->bar_count * sizeof(double), err), self->bar_count,
                       tr_device_task_count(market->device, self->bar_count * CONVERSION_NS)};
    if (work.to && tr_device_share(market->device, work.tasks, convert, &work, err))
        return self->numbers[field] = work.to;
    free(work.to);
    return NULL;
}

static bool filter(pass *self, tr_results *piece, tr_error *err)
{
    const double *keep = self->columns[piece->column_count];
    if (!TR_GROW(self->places, self->place_capacity, piece->count, err)) return false;
    size_t count = 0;
    for (uint32_t row = 0; row < piece->count; row++) {
        self->places[count] = row;
        count += tr_is_kept(keep[row]);
    }
    piece->count = count;
    if (count == 0) return true;
    if (!TR_GROW(self->values, self->value_capacity, count * piece->column_count, err) ||
        !tr_batch_reserve(&self->kept, count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        self->kept.time_ns[i] = piece->time_ns[self->places[i]];
        self->kept.symbol[i] = piece->symbol[self->places[i]];
    }
    for (size_t column = 0; column < piece->column_count; column++) {
        double *values = self->values + column * count;
        for (size_t i = 0; i < count; i++)
            values[i] = self->columns[column][self->places[i]];
        self->columns[column] = values;
    }
    piece->time_ns = self->kept.time_ns;
    piece->symbol = self->kept.symbol;
    return true;
}

/* The block's rows [begin, end), of which the first is the market's row `first`. */
static bool give_piece(pass *self, const tr_results *block, size_t first, size_t begin, size_t end,
                       tr_error *err)
{
    const tr_runner *runner = self->runner;
    size_t field_count = runner->pipeline->field_count;
    for (size_t i = 0; i < field_count; i++)
        self->columns[i] = self->fields[i] + first + begin;
    for (size_t i = 0; i < block->column_count; i++)
        self->columns[field_count + i] = block->columns[i] + begin;
    tr_results piece = {end - begin, field_count + runner->pipeline->node_count,
                        block->time_ns + begin, block->symbol + begin, self->columns};
    if (self->filters && !filter(self, &piece, err)) return false;
    runner->summary->rows_out += tr_count_kept(&piece, runner->columns->keep, 0);
    for (const tr_sink *sink = runner->sinks; piece.count && sink < self->sinks_end; sink++)
        if (sink->take_results && !sink->take_results(sink->context, &piece, err)) return false;
    return tr_progress_report(runner->progress, first + end,
                              (double)(first + end) / (double)self->resident->bar_count, err);
}

static bool take_block(void *context, tr_time_range block, const tr_results *results, tr_error *err)
{
    pass *self = context;
    const uint32_t *offsets = self->resident->market.offsets;
    size_t first = offsets[block.first], last = tr_min_size(block.end, self->times.end);
    for (size_t time = tr_max_size(block.first, self->times.first), end; time < last; time = end) {
        end = tr_min_size(tr_market_reach(&self->resident->market, time, self->piece_rows), last);
        if (!give_piece(self, results, first, offsets[time] - first, offsets[end] - first, err))
            return false;
    }
    return true;
}

/* A backtest also takes the bars before its start. */
static bool find_times(pass *self, const tr_settings *settings, tr_error *err)
{
    tr_resident *resident = self->resident;
    const tr_market *market = &resident->market;
    size_t count = tr_resident_count_until(resident, settings->study.end_ns);
    if (tr_max_size(count, 1) > market->rows.count &&
        !tr_resident_cut(resident, resident->bar_count, err))
        return false;
    if (settings->command == TR_FOR_RUN)
        self->times.first = tr_market_find(market, settings->study.start_ns);
    self->times.end = count ? tr_market_find(market, market->rows.time_ns[count - 1]) + 1 : 0;
    return tr_notes_add(&self->runner->summary->notes, "empty_input",
                        self->times.first >= self->times.end, err,
                        "the input has no rows within --symbols, --start and --end");
}

static bool scan(pass *self, tr_error *err)
{
    const tr_pipeline *pipeline = self->runner->pipeline;
    size_t count = pipeline->node_count;
    self->filters = pipeline->graph->keep != TR_NO_NODE && !pipeline->options.keep_as_column;
    self->columns =
        (const double **)tr_allocate((TR_STORED_FIELDS + count + 1) * sizeof(void *), err);
    tr_outputs outputs = {pipeline->graph, tr_allocate((count + 1) * sizeof(uint32_t), err),
                          count + self->filters};
    bool ok = self->columns && outputs.nodes && find_times(self, pipeline->options.settings, err);
    for (size_t i = 0; ok && i < pipeline->field_count; i++)
        ok = (self->fields[i] = numbers_of(self->resident, pipeline->names[i], err));
    for (size_t i = 0; ok && i <= count; i++)
        outputs.nodes[i] = i < count ? pipeline->nodes[i] : pipeline->graph->keep;
    ok = ok &&
         tr_evaluator_scan(&self->resident->evaluator, outputs, self->times.end,
                           pipeline->options.settings->device.block_rows, take_block, self, err);
    free(outputs.nodes);
    return ok;
}

bool tr_resident_compute(tr_resident *resident, const tr_runner *runner, tr_error *err)
{
    pass self = {resident, runner, runner->sinks + TR_MAX_SINKS, .piece_rows = PIECE_ROWS};
    bool ok = tr_resident_check_ticks(resident, runner->pipeline->graph, err);
    for (const tr_sink *sink = runner->sinks; ok && sink < self.sinks_end; sink++) {
        if (sink->likes_long_blocks) self.piece_rows = SIZE_MAX;
        ok = !sink->start || sink->start(sink->context, runner->columns, err);
    }
    ok = ok && scan(&self, err) &&
         tr_pipeline_report(runner->pipeline, &runner->summary->notes, err);
    for (const tr_sink *sink = runner->sinks; ok && sink < self.sinks_end; sink++)
        ok = !sink->finish || sink->finish(sink->context, err);
    for (const tr_sink *sink = runner->sinks; sink < self.sinks_end; sink++)
        if (sink->close) sink->close(sink->context);
    free((void *)self.columns);
    free(self.places);
    free(self.values);
    tr_batch_free(&self.kept);
    return ok;
}
