#include "engine/factor/evaluator.h"

#include "engine/base/memory.h"
#include "engine/plan/plan.h"

#include <stdlib.h>

/* For the columns of one batch of formulas, unless the device is a GPU. */
#define HOST_COLUMN_BYTES ((size_t)768 << 20)

tr_evaluator tr_evaluator_of(const tr_market *market, bool is_reused)
{
    tr_evaluator own = {market, .is_reused = is_reused};
    for (size_t i = 0; i < TR_RANKERS; i++)
        own.rankers[i].engine = (tr_market_engine){market, is_reused, .interprets = is_reused};
    return own;
}

void tr_evaluator_release(tr_evaluator *own)
{
    for (size_t i = 0; i < TR_RANKERS; i++)
        tr_ranker_release(&own->rankers[i]);
}

void tr_evaluator_free(tr_evaluator *own)
{
    tr_evaluator_release(own);
    for (size_t i = 0; i < TR_MAX_HORIZONS; i++)
        tr_forward_free(&own->forwards[i]);
    free(own->spaces);
    tr_buffer_free(&own->offsets);
}

static bool make_spaces(tr_evaluator *own, tr_error *err)
{
    const tr_market *market = own->market;
    for (size_t time = 0; time < market->time_count; time++)
        own->longest = tr_max_size(own->longest, market->offsets[time + 1] - market->offsets[time]);
    if (own->longest > TR_MAX_RANKED)
        return tr_fail(err, "a time may have at most %d symbols", TR_MAX_RANKED);
    return (own->spaces = tr_rank_spaces_new(market->device->threads, own->longest, err));
}

bool tr_evaluator_look_ahead(tr_evaluator *own, size_t lag, const tr_horizons *horizons,
                             int64_t start_ns, tr_time_range *times, tr_error *err)
{
    const tr_market *market = own->market;
    size_t first = tr_market_find(market, start_ns);
    size_t reach = lag + horizons->bars[horizons->count - 1];
    if (first + reach >= market->time_count)
        return tr_fail(err, "looking %zu bars ahead needs more times than the %zu that there are",
                       reach, market->time_count - first);
    *times = (tr_time_range){first, market->time_count - reach};

    tr_forward wanted[TR_MAX_HORIZONS] = {0};
    for (size_t i = 0; i < horizons->count; i++)
        wanted[i] = (tr_forward){.lag = lag, .horizon = horizons->bars[i]};
    for (tr_forward *old = own->forwards; old < own->forwards + TR_MAX_HORIZONS; old++) {
        size_t i = 0;
        while (i < horizons->count && (old->lag != lag || old->horizon != wanted[i].horizon))
            i++;
        if (i < horizons->count)
            wanted[i] = *old;
        else
            tr_forward_free(old);
    }
    memcpy(own->forwards, wanted, sizeof wanted);
    return (own->spaces || make_spaces(own, err)) &&
           tr_forwards_fill(own->forwards, horizons->count, market, own->spaces, err);
}

static bool has_own_memory(const tr_device *device)
{
    return device->info.kind == TR_DEVICE_GPU && !device->info.is_integrated;
}

/* Whether the outputs' columns leave room to spare over the first times. */
static bool check_fit(const tr_market *market, tr_outputs outputs, size_t end_time, bool *fits,
                      tr_error *err)
{
    const tr_device_info *info = &market->device->info;
    size_t room =
        has_own_memory(market->device) ? info->memory_bytes / 2 / TR_RANKERS : HOST_COLUMN_BYTES;
    tr_plan plan = {0};
    bool ok = tr_plan_make(&plan, outputs.graph, &market->layout, outputs.nodes, outputs.count,
                           TR_NO_NODE, err);
    *fits = plan.column_count * market->offsets[end_time] * sizeof(double) <=
            tr_min_size(room, info->max_buffer_bytes);
    tr_plan_free(&plan);
    return ok;
}

bool tr_evaluator_scan(tr_evaluator *own, tr_outputs outputs, size_t end_time, size_t block_rows,
                       tr_block_fn *take, void *context, tr_error *err)
{
    const tr_market *market = own->market;
    const uint32_t *offsets = market->offsets;
    tr_market_engine *engine = &own->rankers->engine;
    /* More outputs than this would take longer to fetch whole than the bars take to load. */
    bool whole = own->is_reused && !block_rows && outputs.count <= 4;
    if ((whole && !check_fit(market, outputs, market->time_count, &whole, err)) ||
        !tr_market_engine_take_up(engine, outputs.graph, outputs.nodes, outputs.count, err))
        return false;
    if (!block_rows) block_rows = tr_compute_block_rows(engine->compute);
    for (tr_time_range block = {0}; block.first < end_time; block.first = block.end) {
        block.end = whole ? market->time_count : block.first + 1;
        while (block.end < end_time && offsets[block.end + 1] - offsets[block.first] <= block_rows)
            block.end++;
        tr_results results;
        if (!tr_market_engine_run(engine, block, err) ||
            !tr_compute_fetch(engine->compute, &results, err) ||
            !take(context, block, &results, err))
            return false;
    }
    return true;
}

static bool start_batch(tr_evaluator *own, tr_outputs ranks, tr_time_range times, tr_ic_taker taker,
                        tr_error *err)
{
    const tr_market *market = own->market;
    tr_ranker *ranker = &own->rankers[own->next_ranker];
    if (market->device->gpu_shapes) own->next_ranker = (own->next_ranker + 1) % TR_RANKERS;
    tr_ic_sources sources = {market, own->forwards, &own->offsets, own->spaces};
    return tr_ranker_hand_over(ranker, market->device, err) &&
           tr_market_engine_take_up(&ranker->engine, ranks.graph, ranks.nodes, ranks.count, err) &&
           tr_ranker_correlate(ranker, sources, ranks.count, times, taker, err);
}

bool tr_evaluator_correlate(tr_evaluator *own, tr_outputs ranks, tr_time_range times,
                            tr_ic_taker taker, tr_progress progress, tr_error *err)
{
    for (size_t done = 0, batches = 1; done < ranks.count;) {
        tr_outputs some = {ranks.graph, ranks.nodes + done,
                           tr_divide_up(ranks.count - done, batches)};
        bool fits;
        if (!check_fit(own->market, some, times.end, &fits, err)) return false;
        if (!fits && some.count > 1) {
            batches += 1 + batches / 4;
            continue;
        }
        done += some.count;
        if (!start_batch(own, some, times, taker, err) ||
            !tr_progress_report(progress, done, -1, err))
            return false;
        taker.first += some.count;
        batches--;
    }
    return true;
}

bool tr_evaluator_wait(tr_evaluator *own, const void *context, tr_error *err)
{
    for (tr_ranker *ranker = own->rankers; ranker < own->rankers + TR_RANKERS; ranker++)
        if (ranker->taker.context == context &&
            !tr_ranker_hand_over(ranker, own->market->device, err))
            return false;
    return true;
}
