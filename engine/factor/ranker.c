#include "engine/factor/ranker.h"

#include "engine/base/memory.h"
#include "engine/device/kernel.h"

#include <stdlib.h>

static uint32_t append(tr_graph *graph, tr_node node)
{
    graph->nodes[graph->node_count] = node;
    return (uint32_t)graph->node_count++;
}

bool tr_outputs_rank(tr_outputs outputs, tr_error *err)
{
    tr_graph *graph = outputs.graph;
    if (!TR_GROW(graph->nodes, graph->node_capacity, graph->node_count + 2 * outputs.count + 1,
                 err))
        return false;
    uint32_t null = append(graph, (tr_node){.kind = TR_NODE_CONSTANT, .value = TR_NAN});
    for (uint32_t *at = outputs.nodes; at < outputs.nodes + outputs.count; at++) {
        if (graph->where != TR_NO_NODE)
            *at = append(graph, (tr_node){.kind = TR_NODE_OPERATOR,
                                          .op = tr_operator_find("if"),
                                          .input_count = 3,
                                          .inputs = {graph->where, *at, null}});
        const tr_node *score = &graph->nodes[*at];
        if (score->kind != TR_NODE_CROSS_SECTION || score->cross_section != TR_CROSS_RANK_AVERAGE ||
            score->input_count > 1)
            *at = append(graph, (tr_node){.kind = TR_NODE_CROSS_SECTION,
                                          .cross_section = TR_CROSS_RANK_AVERAGE,
                                          .input_count = 1,
                                          .inputs = {*at}});
    }
    return true;
}

void tr_outputs_free(tr_outputs outputs)
{
    tr_graph_free(outputs.graph);
    free(outputs.nodes);
}

void tr_ranker_release(tr_ranker *own)
{
    tr_market_engine_forget(&own->engine);
    if (own->engine.compute) tr_pinned_free(tr_compute_stream(own->engine.compute), &own->fetched);
    tr_market_engine_release(&own->engine);
    tr_buffer_free(&own->tables);
    tr_buffer_free(&own->ics);
    *own = (tr_ranker){.engine = own->engine};
}

static size_t time_count(const tr_ranker *own)
{
    return own->times.end - own->times.first;
}

static tr_rank_ic *series_of(const tr_ranker *own, size_t output)
{
    return (tr_rank_ic *)own->fetched.host + output * time_count(own);
}

typedef struct {
    tr_ranker *own;
    tr_ic_sources sources;
    size_t parts;
} batch;

static bool correlate_part(void *context, size_t part, size_t worker, tr_error *err)
{
    (void)err;
    const batch *work = context;
    const tr_ranker *own = work->own;
    const tr_rank_space *space = &work->sources.spaces[worker];
    const uint32_t *offsets = work->sources.market->offsets + own->times.first;
    size_t end = time_count(own) * (part + 1) / work->parts;
    for (size_t output = 0; output < own->count; output++) {
        size_t start;
        const double *ranks = tr_compute_column(own->engine.compute, output, &start)->host;
        for (size_t i = time_count(own) * part / work->parts; i < end; i++) {
            size_t row = offsets[i], count = offsets[i + 1] - row;
            tr_double_ranks(ranks + start + row, count, space->x);
            series_of(own, output)[i] =
                tr_spearman(space->x, work->sources.forward->ranks + row, count, space);
        }
    }
    return true;
}

/* It waits, since other streams will read it. */
static bool send_once(tr_stream *stream, tr_buffer *to, const uint32_t *from, size_t count,
                      tr_error *err)
{
    if (to->bytes || (tr_buffer_upload(stream, to, from, count * sizeof *from, err) &&
                      tr_stream_wait(stream, err)))
        return true;
    tr_buffer_free(to);
    return false;
}

static size_t ic_bytes(const tr_ranker *own)
{
    return own->count * time_count(own) * sizeof(tr_rank_ic);
}

static bool launch(tr_ranker *own, tr_ic_sources sources, size_t first, tr_error *err)
{
    tr_stream *stream = tr_compute_stream(own->engine.compute);
    tr_kernel kernel = {"factor/rank_ic.cl", "rank_ic",
                        .group = stream->device->gpu_shapes ? 64 : 1};
    tr_ic_list list = {.first_output = first, .first_time = own->times.first};
    size_t count = tr_min_size(own->count - first, TR_IC_LIST_OUTPUTS), start;
    const tr_buffer *columns = tr_compute_column(own->engine.compute, first, &start);
    for (size_t i = 0; i < count; list.starts[i++] = start)
        tr_compute_column(own->engine.compute, first + i, &start);
    size_t table_bytes = 2 * count * sources.market->offsets[own->times.end] * sizeof(uint32_t);
    return tr_buffer_reserve(stream, &own->tables, table_bytes, err) &&
           TR_ENQUEUE(stream, kernel, tr_grid_of(kernel, time_count(own), count), err,
                      TR_BUFFER(columns), (tr_arg){sizeof list, &list},
                      TR_BUFFER(&sources.forward->device_ranks), TR_BUFFER(sources.offsets),
                      TR_BUFFER(&own->tables), TR_BUFFER(&own->ics));
}

/* It queues no transfer behind the kernels, where that might hold up those of other streams. */
static bool correlate_on_device(tr_ranker *own, tr_ic_sources sources, tr_error *err)
{
    tr_stream *stream = tr_compute_stream(own->engine.compute);
    const tr_market *market = sources.market;
    tr_forward *forward = sources.forward;
    bool ok = send_once(stream, &forward->device_ranks, forward->ranks, market->rows.count, err) &&
              send_once(stream, sources.offsets, market->offsets, market->time_count + 1, err) &&
              tr_buffer_reserve(stream, &own->ics, ic_bytes(own), err);
    for (size_t first = 0; ok && first < own->count; first += TR_IC_LIST_OUTPUTS)
        ok = launch(own, sources, first, err);
    cl_int status = clFlush(stream->queue);
    return ok && TR_CL_OK(err, status, "start the device's work");
}

bool tr_ranker_correlate(tr_ranker *own, tr_ic_sources sources, size_t count, tr_time_range times,
                         tr_ic_taker taker, tr_error *err)
{
    tr_device *device = sources.market->device;
    tr_stream *stream = tr_compute_stream(own->engine.compute);
    own->count = count;
    own->times = times;
    own->taker = taker;
    if (!tr_pinned_reserve(stream, &own->fetched, ic_bytes(own), err) ||
        !tr_market_engine_run(&own->engine, (tr_time_range){0, times.end}, err))
        return false;
    batch work = {own, sources,
                  .parts =
                      tr_device_task_count(device, count * sources.market->offsets[times.end])};
    return stream->queue ? correlate_on_device(own, sources, err)
                         : tr_device_share(device, work.parts, correlate_part, &work, err);
}

static bool hand_over(void *context, size_t output, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    const tr_ranker *own = context;
    own->taker.take(own->taker.context, own->taker.first + output, series_of(own, output),
                    time_count(own));
    return true;
}

bool tr_ranker_hand_over(tr_ranker *own, tr_device *device, tr_error *err)
{
    if (own->count == 0) return true;
    tr_stream *stream = tr_compute_stream(own->engine.compute);
    bool ok = (!stream->queue ||
               tr_buffer_read(stream, &own->ics, 0, own->fetched.host, ic_bytes(own), err)) &&
              tr_stream_wait(stream, err) &&
              tr_device_share(device, own->count, hand_over, own, err);
    own->count = 0;
    return ok;
}
