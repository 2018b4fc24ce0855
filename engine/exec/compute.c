/* Takes a block through the stages of a plan. */
#include "engine/base/memory.h"
#include "engine/exec/state.h"

#include <stdlib.h>

/* Columns start on a GPU's memory transaction. */
enum { COLUMN_ALIGNMENT = 16 };

static bool is_scalar(const tr_compute *compute)
{
    return compute->options.device->info.kind == TR_DEVICE_SCALAR;
}

static bool open_parts(tr_compute *compute, tr_error *err)
{
    const tr_plan *plan = &compute->plan;
    compute->slots.field_count = plan->field_count;
    compute->interleave =
        compute->options.device->gpu_shapes ? TR_GPU_INTERLEAVE : TR_CPU_INTERLEAVE;
    if (is_scalar(compute)) compute->interleave = 1;
    compute->jobs = calloc(plan->term_count + 1, sizeof *compute->jobs);
    compute->lookbacks = calloc(plan->term_count + 1, sizeof *compute->lookbacks);
    if (!compute->jobs || !compute->lookbacks) return tr_fail_memory(err);
    if (!tr_stream_open(&compute->stream, compute->options.device, err)) return false;
    for (size_t t = 0; t < plan->term_count; t++) {
        if (plan->terms[t].kind != TR_TERM_CROSS_SECTION) continue;
        compute->sections = tr_cross_sections_new(&compute->stream, err);
        return compute->sections != NULL;
    }
    return true;
}

tr_compute *tr_compute_new(const tr_compute_options *options, tr_error *err)
{
    tr_compute *compute = calloc(1, sizeof *compute);
    if (!compute) {
        (void)tr_fail_memory(err);
        return NULL;
    }
    compute->options = *options;
    if (tr_plan_make(&compute->plan, options->graph, options->layout, options->outputs,
                     options->output_count, options->keep, err) &&
        open_parts(compute, err))
        return compute;
    tr_compute_free(compute);
    return NULL;
}

static void forget_lookbacks(tr_compute *compute)
{
    for (size_t t = 0; compute->lookbacks && t < compute->plan.term_count; t++)
        tr_lookback_free(&compute->lookbacks[t]);
}

void tr_compute_free(tr_compute *compute)
{
    if (!compute) return;
    /* After a failure, queued writes may still be reading the kernels' tables. */
    tr_error ignored;
    tr_stream_wait(&compute->stream, &ignored);
    tr_kernels_free(&compute->kernels);
    tr_block_free(&compute->block, &compute->stream);
    tr_fetcher_free(&compute->fetcher, &compute->stream);
    tr_pinned_free(&compute->stream, &compute->facts);
    tr_pinned_free(&compute->stream, &compute->lookback_values);
    if (compute->sections) tr_cross_sections_free(compute->sections);
    tr_buffer_free(&compute->state);
    tr_buffer_free(&compute->columns);
    tr_stream_close(&compute->stream);
    forget_lookbacks(compute);
    tr_slots_free(&compute->slots);
    tr_plan_free(&compute->plan);
    free(compute->interpreter.fields);
    free(compute->interpreter.temporaries);
    free((void *)compute->interpreter.values);
    free(compute->time_offsets);
    free(compute->lookbacks);
    free(compute->jobs);
    free(compute);
}

/* A GPU wants long blocks, a CPU ones that fit its cache, and all a bound on memory. */
size_t tr_compute_block_rows(const tr_compute *compute)
{
    const tr_plan *plan = &compute->plan;
    size_t words = plan->column_count + plan->output_columns + 4 * plan->field_count +
                   3 * compute->options.layout->field_count + 8;
    size_t rows = ((size_t)192 << 20) / (words * sizeof(double));
    switch (compute->options.device->info.kind) {
    case TR_DEVICE_SCALAR:
        return tr_min_size(rows, 1 << 15);
    case TR_DEVICE_CPU:
        return tr_min_size(rows, 1 << 17);
    default:
        return tr_min_size(rows, 1 << 20);
    }
}

size_t tr_compute_state_bytes(const tr_compute *compute)
{
    return tr_round_up(compute->slots.count, compute->interleave) * compute->plan.state_words *
           sizeof(double);
}

bool tr_compute_reserve_state(tr_compute *compute, tr_error *err)
{
    if (!compute->bound) {
        tr_plan_bind(&compute->plan);
        if (!is_scalar(compute) && !tr_kernels_bind(compute, err)) return false;
        compute->bound = true;
    }
    size_t symbol_bytes = compute->plan.state_words * sizeof(double);
    if (tr_round_up(compute->slots.count, compute->interleave) >
        TR_MAX_STATE_BYTES / (symbol_bytes + 1))
        return tr_fail(
            err,
            "the windows need %zu KiB for each of %zu symbols, and all together may take "
            "%zu GiB: shorten them",
            symbol_bytes >> 10, compute->slots.count, TR_MAX_STATE_BYTES >> 30);
    return tr_buffer_extend(&compute->stream, &compute->state, tr_compute_state_bytes(compute),
                            err);
}

static bool set_times(tr_compute *compute, tr_error *err)
{
    const tr_batch *rows = &compute->rows;
    size_t count = 0;
    for (size_t row = 0; row <= rows->count; row++) {
        if (row > 0 && row < rows->count && rows->time_ns[row] == rows->time_ns[row - 1]) continue;
        if (!TR_GROW(compute->time_offsets, compute->time_capacity, count + 1, err)) return false;
        compute->time_offsets[count++] = (uint32_t)row;
    }
    return tr_cross_sections_set_times(compute->sections, compute->time_offsets, count - 1, err);
}

bool tr_compute_load(tr_compute *compute, const tr_batch *rows, tr_error *err)
{
    if (rows->count > TR_MAX_BLOCK_ROWS)
        return tr_fail(err, "a block may have at most %zu rows", TR_MAX_BLOCK_ROWS);
    if (compute->restarted) {
        if (compute->slots.fits)
            memset(compute->slots.fits, 0, compute->slots.fit_capacity * sizeof(tr_fit));
        compute->blocks_loaded = 0;
        compute->restarted = false;
    }
    compute->blocks_loaded++;
    compute->rows = *rows;
    compute->column_stride = tr_round_up(rows->count, COLUMN_ALIGNMENT);
    tr_stream *stream = &compute->stream;
    size_t bytes = compute->plan.column_count * compute->column_stride * sizeof(double);
    return tr_stream_wait(stream, err) && tr_slots_find(&compute->slots, rows, err) &&
           tr_buffer_reserve(stream, &compute->columns, bytes, err) &&
           (is_scalar(compute)
                ? tr_interpreter_load(compute, err)
                : tr_block_load(&compute->block, stream, &compute->plan, &compute->slots, rows,
                                compute->column_stride, err)) &&
           tr_facts_load(compute, err) && (!compute->sections || set_times(compute, err));
}

static bool run_crossings(tr_compute *compute, size_t stage, tr_error *err)
{
    const tr_plan *plan = &compute->plan;
    size_t count = 0;
    for (uint32_t t = 0; t < plan->term_count; t++) {
        const tr_term *term = &plan->terms[t];
        if (term->stage != stage) continue;
        if (term->kind == TR_TERM_LOOKBACK && !tr_lookback_run(compute, t, err)) return false;
        if (term->kind != TR_TERM_CROSS_SECTION) continue;
        compute->jobs[count++] = (tr_cross_section_job){
            .kind = term->node->cross_section,
            .argument = term->node->constant_count ? tr_term_constant(plan, term, 0) : 0,
            .input = tr_column_at(compute, term->inputs[0]),
            .group = term->input_count > 1 ? tr_column_at(compute, term->inputs[1]) : TR_NO_COLUMN,
            .output = tr_column_at(compute, t)};
    }
    return count == 0 ||
           tr_cross_sections_run(compute->sections, &compute->columns, compute->jobs, count, err);
}

bool tr_compute_run(tr_compute *compute, tr_error *err)
{
    if (compute->restarted && compute->blocks_loaded > 1)
        return tr_fail(err, "only the first block can be run again");
    compute->restarted = false;
    if (!tr_compute_reserve_state(compute, err)) return false;
    for (size_t index = 0; index < compute->plan.stage_count; index++) {
        const tr_stage *stage = &compute->plan.stages[index];
        if (is_scalar(compute))
            tr_interpreter_run(compute, stage);
        else if (!tr_kernels_run(compute, stage, err))
            return false;
        if (stage->crosses && !run_crossings(compute, index, err)) return false;
    }
    cl_int status = compute->stream.queue ? clFlush(compute->stream.queue) : CL_SUCCESS;
    return TR_CL_OK(err, status, "start the device's work");
}

bool tr_compute_rebind(tr_compute *compute, tr_error *err)
{
    forget_lookbacks(compute);
    compute->bound = false;
    compute->restarted = true;
    return tr_buffer_zero(&compute->stream, &compute->state, 0, compute->state.bytes, err);
}

tr_stream *tr_compute_stream(tr_compute *compute)
{
    return &compute->stream;
}

tr_buffer *tr_compute_column(tr_compute *compute, size_t output, size_t *offset)
{
    *offset = tr_column_at(compute, compute->plan.outputs[output]);
    return &compute->columns;
}
