#include "engine/pipeline/pipeline.h"

#include "engine/base/memory.h"
#include "engine/pipeline/blocks.h"
#include "engine/pipeline/choice.h"
#include "engine/pipeline/outputs.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    STATE_VERSION = 1,
    GUESSED_TICKS_IN_A_BAR = 8,
    THREADS_WITH_ONE_FOR_BLOCKS = 3, /* parsing and bars keep two cores busy */
};

struct tr_pipeline {
    tr_pipeline_options options;
    tr_graph *graph;
    tr_layout input;
    tr_outputs outputs;

    tr_bars *bars;
    tr_blocks blocks;
    bool closing; /* bars that come now need not wait for others */
    int64_t last_time_ns;
};

static bool take_bars(void *context, const tr_batch *rows, tr_error *err)
{
    tr_pipeline *pipeline = context;
    return tr_blocks_add(&pipeline->blocks, rows, pipeline->closing, err);
}

static bool open_bars(tr_pipeline *pipeline, const tr_layout *input, tr_error *err)
{
    bool with_vwap = !pipeline->graph || tr_graph_reads(pipeline->graph, "vwap");
    tr_bars *bars =
        tr_bars_new(&pipeline->options.settings->bars, with_vwap, input, pipeline->options.symbols,
                    pipeline->options.settings->calendar, take_bars, pipeline, err);
    if (!bars) return false;
    tr_bars_free(pipeline->bars);
    pipeline->bars = bars;
    return true;
}

/* Formulas are compiled against all that the input offers. Then the rest is dropped. */
static bool compile(tr_pipeline *pipeline, tr_error *err)
{
    const tr_settings *settings = pipeline->options.settings;
    if (!open_bars(pipeline, pipeline->options.layout, err)) return false;
    pipeline->graph = tr_graph_compile(settings, tr_bars_layout(pipeline->bars), err);
    return pipeline->graph &&
           tr_layout_narrow(pipeline->options.layout, pipeline->graph, &pipeline->input, err) &&
           open_bars(pipeline, &pipeline->input, err) &&
           tr_outputs_find(&pipeline->outputs, pipeline->graph, tr_bars_layout(pipeline->bars),
                           &pipeline->options, err);
}

tr_pipeline *tr_pipeline_new(const tr_pipeline_options *options, tr_error *err)
{
    tr_pipeline *pipeline = tr_allocate(sizeof *pipeline, err);
    if (!pipeline) return NULL;
    pipeline->options = *options;
    pipeline->last_time_ns = INT64_MIN;
    if (compile(pipeline, err)) return pipeline;
    tr_pipeline_free(pipeline);
    return NULL;
}

void tr_pipeline_free(tr_pipeline *pipeline)
{
    if (!pipeline) return;
    tr_blocks_free(&pipeline->blocks);
    tr_bars_free(pipeline->bars);
    tr_outputs_free(&pipeline->outputs);
    tr_graph_free(pipeline->graph);
    free(pipeline);
}

const tr_layout *tr_pipeline_input(const tr_pipeline *pipeline)
{
    return &pipeline->input;
}

const tr_columns *tr_pipeline_columns(const tr_pipeline *pipeline)
{
    return &pipeline->outputs.columns;
}

const tr_graph *tr_pipeline_graph(const tr_pipeline *pipeline)
{
    return pipeline->graph;
}

const tr_bars *tr_pipeline_bars(const tr_pipeline *pipeline)
{
    return pipeline->bars;
}

tr_device *tr_pipeline_open_device(const tr_pipeline *pipeline, const char *name, uint64_t rows,
                                   tr_error *err)
{
    if (rows == 0) return tr_choose_live_device(name, tr_bars_layout(pipeline->bars)->ticks, err);
    bool merges = pipeline->options.settings->bars.length.unit != TR_BAR_NONE;
    return tr_choose_device(name, pipeline->graph, merges ? rows / GUESSED_TICKS_IN_A_BAR : rows,
                            err);
}

static tr_compute *open_compute(const tr_pipeline *pipeline, tr_device *device, tr_error *err)
{
    const tr_outputs *outputs = &pipeline->outputs;
    tr_compute_options options = {.device = device,
                                  .graph = pipeline->graph,
                                  .layout = tr_bars_layout(pipeline->bars),
                                  .symbols = pipeline->options.symbols,
                                  .calendar = pipeline->options.settings->calendar,
                                  .groups = pipeline->options.groups,
                                  .fields = outputs->fields,
                                  .field_count = outputs->field_count,
                                  .outputs = outputs->nodes,
                                  .output_count = outputs->node_count,
                                  .keep = pipeline->options.keep_as_column ? TR_NO_NODE
                                                                           : pipeline->graph->keep};
    return tr_compute_new(&options, err);
}

void tr_pipeline_deliver_to(tr_pipeline *pipeline, tr_results_fn *on_results, void *context)
{
    pipeline->options.on_results = on_results;
    pipeline->options.context = context;
}

bool tr_pipeline_start(tr_pipeline *pipeline, tr_device *device, tr_error *err)
{
    bool again = pipeline->blocks.compute != NULL;
    tr_blocks_free(&pipeline->blocks);
    pipeline->last_time_ns = INT64_MIN;
    if (again && !open_bars(pipeline, &pipeline->input, err)) return false;
    tr_compute *compute = open_compute(pipeline, device, err);
    if (!compute) return false;
    size_t field_count = tr_bars_layout(pipeline->bars)->field_count;
    pipeline->blocks =
        (tr_blocks){.compute = compute,
                    .block_rows = pipeline->options.settings->device.block_rows
                                      ? pipeline->options.settings->device.block_rows
                                      : tr_compute_block_rows(compute),
                    .is_at_once = device->info.kind == TR_DEVICE_SCALAR,
                    .has_thread = pipeline->options.threads >= THREADS_WITH_ONE_FOR_BLOCKS,
                    .on_results = pipeline->options.on_results,
                    .context = pipeline->options.context,
                    .filling.field_count = field_count,
                    .running.field_count = field_count};
    return true;
}

void tr_pipeline_stop(tr_pipeline *pipeline)
{
    tr_blocks_free(&pipeline->blocks);
}

bool tr_pipeline_prepare(tr_pipeline *pipeline, tr_error *err)
{
    return tr_compute_prepare(pipeline->blocks.compute, err);
}

bool tr_pipeline_push(tr_pipeline *pipeline, const tr_batch *rows, tr_error *err)
{
    int64_t last = pipeline->last_time_ns;
    for (size_t row = 0; row < rows->count; row++)
        last = rows->time_ns[row] > last ? rows->time_ns[row] : last;
    pipeline->last_time_ns = last;
    return tr_bars_push(pipeline->bars, rows, err);
}

bool tr_pipeline_merge(tr_pipeline *pipeline, const tr_partial_bars *partial, tr_error *err)
{
    if (partial->last_ns > pipeline->last_time_ns) pipeline->last_time_ns = partial->last_ns;
    return tr_bars_merge(pipeline->bars, partial, err);
}

bool tr_pipeline_close(tr_pipeline *pipeline, int64_t time_ns, tr_error *err)
{
    pipeline->closing = true;
    bool ok = tr_bars_close(pipeline->bars, time_ns, err);
    pipeline->closing = false;
    return ok && tr_blocks_flush(&pipeline->blocks, err);
}

/* The state is a version, the last time, the bars' part, the formulas' part, and a checksum. */
bool tr_pipeline_save(tr_pipeline *pipeline, tr_bytes *out, tr_error *err)
{
    if (!tr_blocks_flush(&pipeline->blocks, err)) return false;
    size_t start = out->length;
    tr_bytes_add_u64(out, STATE_VERSION);
    tr_bytes_add_u64(out, (uint64_t)pipeline->last_time_ns);
    tr_bars_save(pipeline->bars, out);
    if (!tr_compute_save(pipeline->blocks.compute, out, err)) return false;
    tr_bytes_add_u64(out, XXH3_64bits(out->data + start, out->length - start));
    return tr_bytes_ok(out, err);
}

bool tr_pipeline_restore(tr_pipeline *pipeline, const void *state, size_t bytes, tr_error *err)
{
    uint64_t checksum = 0;
    tr_cursor in = {state, bytes, bytes < sizeof checksum};
    if (!in.failed) {
        in.left -= sizeof checksum;
        memcpy(&checksum, in.at + in.left, sizeof checksum);
        in.failed = checksum != XXH3_64bits(in.at, in.left);
    }
    if (!tr_cursor_ok(&in, err)) return false;
    if (tr_cursor_u64(&in) != STATE_VERSION)
        return tr_fail(err, "the saved state is from a newer version of tickrank");
    pipeline->last_time_ns = (int64_t)tr_cursor_u64(&in);
    return tr_bars_restore(pipeline->bars, pipeline->options.symbols, &in, err) &&
           tr_compute_restore(pipeline->blocks.compute, &in, err);
}

int64_t tr_pipeline_last_time(const tr_pipeline *pipeline)
{
    return pipeline->last_time_ns;
}

bool tr_pipeline_report(const tr_pipeline *pipeline, tr_notes *notes, tr_error *err)
{
    return tr_bars_report(pipeline->bars, notes, err) &&
           tr_groups_report(pipeline->options.groups, notes, err) &&
           tr_graph_report(pipeline->graph, pipeline->options.symbols, notes, err);
}
