/* Takes a block through the stages of a plan. */
#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "engine/cross_section/cross_section.h"
#include "engine/exec/backend.h"
#include "engine/exec/host_terms.h"
#include "engine/exec/preview.h"

#include <stdlib.h>

/* Keeps cells, of which a row may cost four, below 2^31. */
#define MAX_BLOCK_ROWS ((size_t)1 << 29)

/* What a block may take on the host. Plain C on many threads is bound by memory, and gains from
 * more. */
#define HOST_BLOCK_BYTES ((size_t)384 << 20)
#define THREAD_BLOCK_BYTES ((size_t)64 << 20)

/* Columns start on a GPU's memory transaction, an odd number of which apart they fall in different
 * sets of a cache. */
enum { COLUMN_ALIGNMENT = 16 };

enum { LEAST_TIMED_ROWS = 256, CONVERSION_NS = 10 };

struct tr_compute {
    tr_compute_options options;
    tr_plan plan;
    tr_stream stream;
    tr_block block;
    tr_symbol_state state;
    tr_backend *backend;
    tr_host_terms host;
    tr_preview preview;

    tr_cross_sections *cross_sections; /* NULL if the plan has none */
    tr_cross_section_job *jobs;
    uint32_t *time_offsets;
    size_t job_capacity, time_capacity;

    bool bound;
    bool restarted;   /* the fits are still those of the block that was loaded before a rebind */
    bool has_columns; /* for this plan, with their facts */
    uint64_t blocks_loaded;
    int64_t block_ns; /* in the calls for the last block */
    uint64_t values_dropped;

    /* What the results borrow. */
    tr_batch kept_rows;
    const double **columns;
    double *fields;
    size_t column_capacity, field_capacity;
};

static bool open_plan(tr_compute *compute, tr_error *err)
{
    const tr_compute_options *options = &compute->options;
    tr_plan *plan = &compute->plan;
    *plan = (tr_plan){.is_reused = options->is_reused, .interprets = options->interprets};
    if (!tr_plan_make(plan, options->graph, options->layout, options->outputs,
                      options->output_count, options->keep, err) ||
        !tr_symbol_state_meet_plan(&compute->state, err) ||
        !compute->backend->meet_plan(compute->backend, err) ||
        !TR_GROW(compute->jobs, compute->job_capacity, plan->term_count, err) ||
        !TR_GROW(compute->columns, compute->column_capacity,
                 options->field_count + plan->output_count + 1, err) ||
        !tr_clocks_open(&compute->host.clocks, options, plan, &compute->block, err))
        return false;
    bool crosses = false;
    for (size_t t = 0; t < plan->term_count; t++)
        crosses |= plan->terms[t].kind == TR_TERM_CROSS_SECTION;
    return !crosses || compute->cross_sections ||
           (compute->cross_sections = tr_cross_sections_new(&compute->stream, err));
}

static bool open_parts(tr_compute *compute, tr_error *err)
{
    tr_stream *stream = &compute->stream;
    if (!tr_stream_open(stream, compute->options.device, err)) return false;
    compute->host.options = &compute->options;
    compute->block = (tr_block){.stream = stream, .plan = &compute->plan, .state = &compute->state};
    compute->backend = (stream->queue ? tr_opencl_new : tr_plain_c_new)(&compute->block, err);
    if (!compute->backend) return false;
    compute->state = (tr_symbol_state){.stream = stream,
                                       .plan = &compute->plan,
                                       .layout = compute->options.layout,
                                       .symbols = compute->options.symbols,
                                       .interleave = compute->backend->interleave};
    return open_plan(compute, err);
}

tr_compute *tr_compute_new(const tr_compute_options *options, tr_error *err)
{
    tr_compute *compute = tr_allocate(sizeof *compute, err);
    if (!compute) return NULL;
    compute->options = *options;
    if (open_parts(compute, err)) return compute;
    tr_compute_free(compute);
    return NULL;
}

void tr_compute_free(tr_compute *compute)
{
    if (!compute) return;
    tr_stream_drain(&compute->stream);
    if (compute->backend) compute->backend->free(compute->backend);
    tr_preview_free(&compute->preview);
    tr_cross_sections_free(compute->cross_sections);
    tr_host_terms_free(&compute->host, &compute->stream);
    tr_symbol_state_free(&compute->state);
    tr_buffer_free(&compute->block.columns);
    tr_stream_close(&compute->stream);
    tr_plan_free(&compute->plan);
    tr_batch_free(&compute->kept_rows);
    free((void *)compute->columns);
    free(compute->fields);
    free(compute->time_offsets);
    free(compute->jobs);
    free(compute);
}

const tr_compute_options *tr_compute_get_options(const tr_compute *compute)
{
    return &compute->options;
}

tr_pace tr_compute_get_pace(const tr_compute *compute)
{
    double seconds = (double)compute->block_ns / TR_SECOND_NS;
    return (tr_pace){compute->blocks_loaded, seconds / (double)compute->block.rows.count,
                     tr_symbol_state_bytes(&compute->state)};
}

size_t tr_compute_block_rows(const tr_compute *compute)
{
    const tr_plan *plan = &compute->plan;
    const tr_device_info *device = &compute->options.device->info;
    size_t rows = compute->backend->most_rows;
    /* A GPU holds the columns itself, and where there is a `keep` few rows come back. */
    size_t host_words = 4 * plan->field_count + 3 * compute->options.layout->field_count + 8;
    if (device->kind == TR_DEVICE_GPU && !device->is_integrated) {
        size_t bytes = tr_min_size(device->memory_bytes / 8, device->max_buffer_bytes / 2);
        rows = tr_min_size(rows, bytes / ((plan->column_count + 1) * sizeof(double)));
        host_words += plan->output_columns / (plan->keep == TR_NONE ? 1 : 4);
    } else {
        host_words += plan->column_count + (compute->stream.queue ? plan->output_columns : 0);
    }
    size_t threads = compute->stream.queue ? 1 : compute->options.device->threads;
    size_t host_bytes = tr_max_size(HOST_BLOCK_BYTES, threads * THREAD_BLOCK_BYTES);
    return tr_max_size(tr_min_size(rows, host_bytes / (host_words * sizeof(double))), 1);
}

static bool set_times(tr_compute *compute, const tr_batch *rows, tr_error *err)
{
    size_t count = 0;
    for (size_t row = 0; row < rows->count; count++) {
        if (!TR_GROW(compute->time_offsets, compute->time_capacity, count + 2, err)) return false;
        row = tr_time_end(rows->time_ns, rows->count, row);
        compute->time_offsets[count + 1] = (uint32_t)row;
    }
    return tr_cross_sections_set_times(compute->cross_sections, compute->time_offsets, count, err);
}

static bool prepare_columns(tr_compute *compute, tr_error *err)
{
    tr_block *block = &compute->block;
    size_t bytes = compute->plan.column_count * block->column_stride * sizeof(double);
    compute->has_columns = true;
    return tr_buffer_reserve(block->stream, &block->columns, bytes, err) &&
           tr_facts_load(&compute->host, block, err) &&
           (!compute->cross_sections || set_times(compute, &block->rows, err));
}

static bool load_rows(tr_compute *compute, const tr_batch *rows, tr_error *err)
{
    if (rows->count > MAX_BLOCK_ROWS)
        return tr_fail(err, "a block may have at most %zu rows", MAX_BLOCK_ROWS);
    if (compute->restarted) {
        tr_slots_clear_fits(&compute->state.slots);
        compute->blocks_loaded = 0;
        compute->restarted = false;
    }
    compute->blocks_loaded++;
    tr_block *block = &compute->block;
    block->rows = *rows;
    block->column_stride = tr_round_up(rows->count, COLUMN_ALIGNMENT) | COLUMN_ALIGNMENT;
    return tr_stream_wait(block->stream, err) && tr_slots_find(&compute->state.slots, rows, err) &&
           compute->backend->load(compute->backend, err) && prepare_columns(compute, err);
}

/* Runs the lookbacks and cross-sections that end a stage. */
static bool end_stage(tr_compute *compute, size_t stage, tr_error *err)
{
    const tr_plan *plan = &compute->plan;
    tr_block *block = &compute->block;
    size_t count = 0;
    for (uint32_t t = 0; t < plan->term_count; t++) {
        const tr_term *term = &plan->terms[t];
        if (term->stage != stage) continue;
        if (term->kind == TR_TERM_LOOKBACK && !tr_lookback_run(&compute->host, block, t, err))
            return false;
        if (term->kind == TR_TERM_SAME_TIME &&
            !tr_same_time_run(block, t, &compute->host.lookback_values, err))
            return false;
        if (term->kind != TR_TERM_CROSS_SECTION) continue;
        compute->jobs[count++] = (tr_cross_section_job){
            .kind = term->node->cross_section,
            .argument = term->node->constant_count ? tr_term_constant(plan, term, 0) : 0,
            .input = tr_column_at(block, term->inputs[0]),
            .group = term->input_count > 1 ? tr_column_at(block, term->inputs[1]) : TR_NO_COLUMN,
            .output = tr_column_at(block, t)};
    }
    return count == 0 || tr_cross_sections_run(compute->cross_sections, &block->columns,
                                               compute->jobs, count, err);
}

static void bind_plan(tr_compute *compute)
{
    if (!compute->bound) tr_plan_bind(&compute->plan);
    compute->bound = true;
}

size_t tr_compute_most_symbols(tr_compute *compute)
{
    bind_plan(compute);
    return tr_min_size(tr_symbol_state_most_slots(&compute->state),
                       tr_clocks_most_symbols(&compute->host.clocks));
}

void tr_compute_survive_limits(tr_compute *compute)
{
    tr_symbol_state *state = &compute->state;
    for (size_t t = 0; t < compute->plan.term_count; t++)
        state->lookbacks[t].dropped = state->same_times[t].dropped = &compute->values_dropped;
    tr_clocks_survive_limits(&compute->host.clocks);
}

uint64_t tr_compute_values_dropped(const tr_compute *compute)
{
    return compute->values_dropped + tr_clocks_values_dropped(&compute->host.clocks);
}

static bool run_stages(tr_compute *compute, tr_error *err)
{
    if (compute->restarted && compute->blocks_loaded > 1)
        return tr_fail(err, "only the first block can be run again");
    if (!compute->has_columns && !prepare_columns(compute, err)) return false;
    if (compute->restarted && !tr_clocks_rerun(&compute->host.clocks, err)) return false;
    compute->restarted = false;
    bind_plan(compute);
    if (!tr_symbol_state_reserve(&compute->state, err)) return false;
    for (size_t index = 0; index < compute->plan.stage_count; index++) {
        const tr_stage *stage = &compute->plan.stages[index];
        if (!compute->backend->run(compute->backend, stage, err) ||
            (stage->crosses && !end_stage(compute, index, err)))
            return false;
    }
    cl_int status = compute->stream.queue ? clFlush(compute->stream.queue) : CL_SUCCESS;
    return TR_CL_OK(err, status, "start the device's work");
}

typedef struct {
    const tr_compute *compute;
    const tr_batch *rows;
    size_t tasks;
} conversion;

static bool convert_rows(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    const conversion *work = context;
    const tr_compute_options *options = &work->compute->options;
    size_t count = work->rows->count, end = count * (task + 1) / work->tasks;
    for (size_t i = 0; i < options->field_count; i++) {
        double *column = work->compute->fields + i * count;
        const tr_value *values = tr_batch_field(work->rows, options->fields[i]);
        for (size_t row = count * task / work->tasks; row < end; row++)
            column[row] = tr_value_double(values[row]);
    }
    return true;
}

/* Fields are in the rows already, so they never visit the device. */
static bool convert_fields(tr_compute *compute, const tr_batch *rows, tr_error *err)
{
    const tr_compute_options *options = &compute->options;
    size_t values = options->field_count * rows->count;
    if (!TR_GROW(compute->fields, compute->field_capacity, values + 1, err)) return false;
    for (size_t i = 0; i < options->field_count; i++)
        compute->columns[i] = compute->fields + i * rows->count;
    conversion work = {compute, rows,
                       tr_device_task_count(options->device, values * CONVERSION_NS)};
    return tr_device_share(options->device, work.tasks, convert_rows, &work, err);
}

static bool fetch_results(tr_compute *compute, tr_results *results, tr_error *err)
{
    const tr_plan *plan = &compute->plan;
    tr_backend *backend = compute->backend;
    const tr_batch *all = &compute->block.rows;
    const tr_batch *rows = plan->keep == TR_NONE ? all : &compute->kept_rows;
    tr_fetched fetched;
    compute->kept_rows.count = 0;
    /* With no `keep`, the host converts the fields while the device is still at work. */
    bool ok = rows == all
                  ? convert_fields(compute, rows, err) && backend->fetch(backend, &fetched, err)
                  : backend->fetch(backend, &fetched, err) &&
                        tr_batch_gather(&compute->kept_rows, all, fetched.kept, fetched.kept_count,
                                        err) &&
                        convert_fields(compute, rows, err);
    if (!ok) return false;
    size_t field_count = compute->options.field_count;
    for (size_t i = 0; i < plan->output_count; i++)
        compute->columns[field_count + i] =
            fetched.values + plan->terms[plan->outputs[i]].column * fetched.stride;
    *results = (tr_results){.count = rows->count,
                            .column_count = field_count + plan->output_count,
                            .time_ns = rows->time_ns,
                            .symbol = rows->symbol,
                            .columns = compute->columns};
    return true;
}

/* Reading the clock would slow a block of a few ticks. */
static int64_t now_ns(const tr_batch *rows)
{
    return rows->count < LEAST_TIMED_ROWS ? 0 : tr_steady_ns();
}

static bool count_time(tr_compute *compute, int64_t since_ns, bool ok)
{
    compute->block_ns += now_ns(&compute->block.rows) - since_ns;
    return ok;
}

bool tr_compute_load(tr_compute *compute, const tr_batch *rows, tr_error *err)
{
    int64_t since_ns = now_ns(rows);
    compute->block_ns = 0;
    return count_time(compute, since_ns, load_rows(compute, rows, err));
}

bool tr_compute_run(tr_compute *compute, tr_error *err)
{
    int64_t since_ns = now_ns(&compute->block.rows);
    return count_time(compute, since_ns, run_stages(compute, err));
}

bool tr_compute_fetch(tr_compute *compute, tr_results *results, tr_error *err)
{
    int64_t since_ns = now_ns(&compute->block.rows);
    return count_time(compute, since_ns, fetch_results(compute, results, err));
}

bool tr_compute_preview(tr_compute *compute, const tr_batch *rows, tr_results *results,
                        tr_error *err)
{
    bind_plan(compute);
    return tr_preview_run(&compute->preview, compute, &compute->block, rows, results, err);
}

bool tr_compute_rebind(tr_compute *compute, tr_error *err)
{
    compute->bound = false;
    compute->restarted = true;
    tr_clocks_rebind(&compute->host.clocks);
    return tr_symbol_state_clear(&compute->state, err);
}

bool tr_compute_replan(tr_compute *compute, const tr_compute_options *options, tr_error *err)
{
    if (!tr_stream_wait(&compute->stream, err) || !tr_compute_rebind(compute, err)) return false;
    tr_clocks_free(&compute->host.clocks);
    tr_symbol_state_leave_plan(&compute->state);
    tr_plan_free(&compute->plan);
    compute->options = *options;
    compute->has_columns = false;
    return open_plan(compute, err);
}

static bool rehearse(tr_compute *compute, tr_batch *rows, size_t symbols, tr_error *err)
{
    if (!tr_batch_reserve(rows, symbols, err)) return false;
    rows->count = symbols;
    for (size_t row = 0; row < symbols; row++) {
        rows->time_ns[row] = 0;
        rows->symbol[row] = (uint32_t)row;
        for (size_t field = 0; field < rows->field_count; field++)
            tr_batch_field(rows, field)[row] = tr_value_from_decimal((int64_t)row + 1, 0);
    }
    tr_results results;
    return tr_compute_load(compute, rows, err) && tr_compute_run(compute, err) &&
           tr_compute_fetch(compute, &results, err);
}

bool tr_compute_prepare(tr_compute *compute, tr_error *err)
{
    /* Cross-sections of these sizes take different kernels. */
    static const size_t symbols[] = {8, 300, 3000, 12000};
    if (!compute->stream.queue) return true;
    tr_batch rows = {.field_count = compute->options.layout->field_count};
    bool ok = true;
    compute->host.made_up = true;
    for (size_t i = 0; ok && i < TR_COUNT(symbols); i++)
        if (i == 0 || symbols[i] * compute->plan.state_words <= (size_t)32 << 20)
            ok = rehearse(compute, &rows, symbols[i], err);
    compute->host.made_up = false;
    compute->blocks_loaded = 0;
    tr_batch_free(&rows);
    tr_slots_free(&compute->state.slots);
    return ok && tr_symbol_state_clear(&compute->state, err) &&
           tr_clocks_prepare(&compute->host.clocks, err);
}

bool tr_compute_save(tr_compute *compute, tr_bytes *out, tr_error *err)
{
    bind_plan(compute);
    return tr_symbol_state_save(&compute->state, out, err) &&
           tr_clocks_save(&compute->host.clocks, out, err);
}

bool tr_compute_restore(tr_compute *compute, tr_cursor *in, tr_error *err)
{
    bind_plan(compute);
    return tr_symbol_state_restore(&compute->state, in, err) &&
           tr_clocks_restore(&compute->host.clocks, in, err);
}

bool tr_compute_add_history(tr_compute *compute, const tr_past_rows *history, bool *is_used,
                            tr_error *err)
{
    return tr_clocks_add_history(&compute->host.clocks, history, is_used, err);
}

bool tr_compute_meanings(const tr_compute *compute, uint64_t *meanings, tr_error *err)
{
    uint64_t *all = tr_plan_meanings(&compute->plan, compute->options.layout, err);
    if (!all) return false;
    for (size_t i = 0; i < compute->plan.output_count; i++)
        meanings[i] = all[compute->plan.outputs[i]];
    free(all);
    return true;
}

bool tr_compute_strategies(tr_compute *compute, uint32_t *strategies, tr_error *err)
{
    if (compute->backend->report && !compute->backend->report(compute->backend, err)) return false;
    *strategies = compute->stream.strategies;
    return true;
}

tr_stream *tr_compute_stream(tr_compute *compute)
{
    return &compute->stream;
}

tr_buffer *tr_compute_column(tr_compute *compute, size_t output, size_t *offset)
{
    *offset = tr_column_at(&compute->block, compute->plan.outputs[output]);
    return &compute->block.columns;
}
