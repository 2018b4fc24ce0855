#include "engine/portfolio/market_engine.h"

#include "engine/base/memory.h"
#include "engine/portfolio/lines.h"

void tr_market_engine_release(tr_market_engine *own)
{
    tr_compute_free(own->compute);
    *own = (tr_market_engine){own->market, own->is_reused, .interprets = own->interprets};
}

bool tr_market_engine_take_up(tr_market_engine *own, const tr_graph *graph, const uint32_t *nodes,
                              size_t count, tr_error *err)
{
    tr_compute_options options = tr_market_options(own->market, graph, nodes, count);
    options.is_reused = own->is_reused;
    options.interprets = own->interprets;
    own->queued_count = 0;
    if (own->compute && own->is_reused) {
        if (tr_compute_replan(own->compute, &options, err)) return true;
        tr_market_engine_release(own);
        return false;
    }
    tr_compute_free(own->compute);
    own->loaded_times = 0;
    return (own->compute = tr_compute_new(&options, err));
}

bool tr_market_engine_run(tr_market_engine *own, tr_time_range times, tr_error *err)
{
    const tr_market *market = own->market;
    if (times.first > 0 || times.end != own->loaded_times) {
        tr_batch rows =
            tr_batch_slice(&market->rows, market->offsets[times.first], market->offsets[times.end]);
        own->loaded_times = 0;
        if (!tr_compute_load(own->compute, &rows, err)) return false;
        if (times.first == 0) own->loaded_times = times.end;
    }
    return tr_compute_run(own->compute, err);
}

bool tr_market_engine_queue(tr_market_engine *own, const tr_graph *graph, const uint32_t *nodes,
                            size_t count, size_t times, tr_error *err)
{
    size_t bytes = count * sizeof *nodes;
    bool is_same = count && count == own->queued_count && memcmp(nodes, own->queued, bytes) == 0;
    memcpy(own->queued, nodes, bytes);
    if (!(is_same ? tr_compute_rebind(own->compute, err)
                  : tr_market_engine_take_up(own, graph, own->queued, count, err)))
        return false;
    own->queued_count = count;
    return tr_market_engine_run(own, (tr_time_range){0, tr_max_size(times, own->loaded_times)},
                                err);
}

void tr_market_engine_forget(tr_market_engine *own)
{
    if (own->compute) tr_stream_drain(tr_compute_stream(own->compute));
    own->queued_count = 0;
}

bool tr_market_engine_wait(tr_market_engine *own, tr_error *err)
{
    return !own->compute || tr_stream_wait(tr_compute_stream(own->compute), err);
}

bool tr_market_engine_fetch(tr_market_engine *own, size_t output, size_t first_row, size_t count,
                            double *values, tr_error *err)
{
    size_t at;
    const tr_buffer *columns = tr_compute_column(own->compute, output, &at);
    return tr_fetch(tr_compute_stream(own->compute), columns, (at + first_row) * sizeof *values,
                    values, count * sizeof *values, err);
}
