#include "engine/portfolio/trade_sweep.h"

#include "engine/base/memory.h"
#include "engine/device/kernel.h"
#include "engine/portfolio/market_engine.h"

#include <stdlib.h>

#define KERNEL(called) ((tr_kernel){"portfolio/trades.cl", .name = (called)})

enum { LISTING_GROUP = 32, HOST_CACHE_BYTES = 96 << 20, HOST_CACHE_SLOTS = 32 };

static const tr_market *market_of(const tr_trade_sweep *sweep)
{
    return sweep->lines.timetable->market;
}

/* Sets that have their columns in common run one after another. So the parameters that change no
 * column change fastest, and those that change the candidates slowest. */
static void order_parameters(tr_trade_sweep *sweep)
{
    const tr_strategy *strategy = sweep->strategy;
    uint32_t of_columns = 0;
    for (tr_rule rule = 0; rule < TR_RULE_COUNT; rule++)
        if (tr_graph_rule_varies(strategy->graph, rule))
            of_columns |= tr_strategy_parameters(strategy, rule, rule);
    uint32_t of_candidates = tr_strategy_parameters(strategy, TR_RULE_TARGET, TR_RULE_WHERE);
    size_t count = 0;
    for (uint32_t tier = 0; tier < 3; tier++)
        for (size_t p = strategy->grid.count; p-- > 0;)
            if ((of_columns >> p & 1) + (of_candidates >> p & 1) == tier) sweep->order[count++] = p;
}

static size_t set_at(const tr_trade_sweep *sweep, size_t place)
{
    const tr_parameters *grid = &sweep->strategy->grid;
    size_t steps[TR_MAX_SWEEP_PARAMETERS];
    for (size_t i = 0; i < grid->count; i++) {
        steps[sweep->order[i]] = place % grid->items[sweep->order[i]].count;
        place /= grid->items[sweep->order[i]].count;
    }
    size_t set = 0;
    for (size_t p = 0; p < grid->count; p++)
        set = set * grid->items[p].count + steps[p];
    return set;
}

/* A GPU wants many lines at once. Elsewhere a batch ends within about a second. */
static size_t count_lines(const tr_trade_sweep *sweep, const tr_timetable *timetable)
{
    enum { MOST_LINES = 16384 };
    const tr_device_info *info = &timetable->market->device->info;
    size_t line_bytes = sweep->room * sizeof(tr_position) + timetable->stride * sizeof(double);
    size_t lines =
        info->kind == TR_DEVICE_GPU
            ? tr_min_size(info->memory_bytes / 4, info->max_buffer_bytes) / line_bytes
            : tr_min_size((32 << 20) / line_bytes, (1 << 29) / timetable->market->rows.count);
    return tr_max_size(
        1, tr_min_size(tr_min_size(lines, MOST_LINES), sweep->strategy->grid.set_count));
}

/* Gives the most columns and lists that one set needs, and that the whole grid can. */
static size_t count_slots(const tr_strategy *strategy, size_t *of_grid)
{
    const tr_parameters *grid = &strategy->grid;
    size_t count = 1;
    *of_grid =
        tr_parameters_span(grid, tr_strategy_parameters(strategy, TR_RULE_TARGET, TR_RULE_WHERE));
    for (tr_rule rule = 0; rule < TR_RULE_COUNT; rule++) {
        if (!tr_graph_rule_varies(strategy->graph, rule)) continue;
        *of_grid += tr_parameters_span(grid, tr_strategy_parameters(strategy, rule, rule));
        count++;
    }
    return count;
}

static bool open_cache(tr_trade_sweep *sweep, tr_error *err)
{
    const tr_device_info *info = &market_of(sweep)->device->info;
    size_t column_bytes = market_of(sweep)->rows.count * sizeof(double);
    size_t bytes = info->kind == TR_DEVICE_GPU
                       ? info->memory_bytes / 4
                       : tr_min_size(HOST_CACHE_BYTES, HOST_CACHE_SLOTS * column_bytes);
    size_t of_grid;
    size_t needed = count_slots(sweep->strategy, &of_grid);
    size_t slots =
        tr_min_size(tr_min_size(bytes, info->max_buffer_bytes) / column_bytes, TR_MAX_SHELF_SLOTS);
    sweep->shelf.slot_count = tr_min_size(tr_max_size(slots, needed), of_grid);
    sweep->slots_for_a_set = sweep->shelf.slot_count < of_grid ? needed : 0;
    return tr_buffer_reserve(&sweep->lines.stream, &sweep->device.cache,
                             sweep->shelf.slot_count * column_bytes, err);
}

/* From the last row to the first, a piece at a time, so that the host holds no copy of them all. */
static bool send_bars(tr_trade_sweep *sweep, tr_error *err)
{
    enum { PIECE = 1 << 15 };
    const tr_batch *rows = &market_of(sweep)->rows;
    tr_stream *stream = &sweep->lines.stream;
    tr_ohlc *bars = malloc(PIECE * sizeof *bars);
    uint32_t *first_rows = malloc(sweep->symbols * sizeof *first_rows);
    bool ok = ((bars && first_rows) || tr_fail_memory(err)) &&
              tr_buffer_reserve(stream, &sweep->device.bars, rows->count * sizeof *bars, err);
    if (ok) memset(first_rows, 0xff, sweep->symbols * sizeof *first_rows);
    for (size_t end = rows->count, count; ok && end > 0; end -= count) {
        count = tr_min_size(end, PIECE);
        tr_market_bars(market_of(sweep), TR_ALL_PRICES, end - count, count, bars);
        tr_ohlc_link(bars, end - count, count, first_rows);
        ok = tr_buffer_write(stream, &sweep->device.bars, (end - count) * sizeof *bars, bars,
                             count * sizeof *bars, err) &&
             tr_stream_wait(stream, err);
    }
    free(bars);
    free(first_rows);
    return ok;
}

bool tr_trade_sweep_open(tr_trade_sweep *sweep, tr_strategy *strategy,
                         const tr_timetable *timetable, tr_error *err)
{
    const tr_market *market = timetable->market;
    tr_stream *stream = &sweep->lines.stream;
    sweep->strategy = strategy;
    sweep->symbols = tr_symbols_count(market->symbols);
    /* Positions that wait to leave have no slot, so only the orders have a lower limit. */
    sweep->room = sweep->symbols + (size_t)fmin((double)sweep->symbols, strategy->most_positions);
    sweep->lines.timetable = timetable;
    order_parameters(sweep);
    size_t lines = count_lines(sweep, timetable);
    size_t bars = timetable->bar_count;
    sweep->inputs = tr_allocate(lines * sizeof *sweep->inputs, err);
    return sweep->inputs && tr_lines_open(&sweep->lines, timetable, lines, err) &&
           open_cache(sweep, err) &&
           tr_buffer_reserve(stream, &sweep->device.positions,
                             lines * sweep->room * sizeof(tr_position), err) &&
           tr_buffer_reserve(stream, &sweep->device.taken, lines * sweep->symbols, err) &&
           tr_buffer_zero(stream, &sweep->device.taken, 0, lines * sweep->symbols, err) &&
           tr_buffer_upload(stream, &sweep->device.offsets, market->offsets + timetable->first_time,
                            (bars + 1) * sizeof *market->offsets, err) &&
           tr_buffer_upload(stream, &sweep->device.times, market->times + timetable->first_time,
                            bars * sizeof *market->times, err) &&
           send_bars(sweep, err);
}

void tr_trade_sweep_free(tr_trade_sweep *sweep)
{
    tr_lines_free(&sweep->lines);
    tr_buffer_free(&sweep->device.bars);
    tr_buffer_free(&sweep->device.offsets);
    tr_buffer_free(&sweep->device.times);
    tr_buffer_free(&sweep->device.cache);
    tr_buffer_free(&sweep->device.inputs);
    tr_buffer_free(&sweep->device.positions);
    tr_buffer_free(&sweep->device.taken);
    free(sweep->inputs);
}

/* Queues the columns of the bound set that the cache lacks. */
static bool take_columns(tr_trade_sweep *sweep, tr_trade_line *line, tr_error *err)
{
    const tr_market *market = market_of(sweep);
    const tr_graph *graph = sweep->strategy->graph;
    uint32_t nodes[TR_RULE_COUNT];
    uint64_t starts[TR_RULE_COUNT];
    size_t count = 0, slot, at;
    for (tr_rule rule = 0; rule < TR_RULE_COUNT; rule++) {
        line->columns[rule] = TR_NOT_CACHED;
        if (!tr_graph_rule_varies(graph, rule)) continue;
        nodes[count] = graph->rules[rule];
        bool found =
            tr_shelf_take(&sweep->shelf, sweep->strategy->hashes[nodes[count]], false, &slot);
        line->columns[rule] = starts[count] = slot * market->rows.count;
        count += !found;
    }
    bool ok = count == 0 ||
              tr_market_engine_queue(market->engine, graph, nodes, count, market->time_count, err);
    for (size_t i = 0; ok && i < count; i++) {
        const tr_buffer *columns = tr_compute_column(market->engine->compute, i, &at);
        ok = tr_buffer_copy(tr_compute_stream(market->engine->compute), columns,
                            at * sizeof(double), &sweep->device.cache, starts[i] * sizeof(double),
                            market->rows.count * sizeof(double), err);
    }
    return ok;
}

static bool add_line(tr_trade_sweep *sweep, size_t set, tr_error *err)
{
    const tr_graph *graph = sweep->strategy->graph;
    tr_trade_line *line = &sweep->inputs[sweep->lines.count];
    sweep->lines.sets[sweep->lines.count++] = set;
    if (!tr_strategy_bind(sweep->strategy, set, err) || !take_columns(sweep, line, err))
        return false;
    XXH128_hash_t deciding[TR_RULE_WHERE + 1] = {0};
    for (tr_rule rule = 0; rule < TR_RULE_COUNT; rule++) {
        line->constants[rule] = tr_rule_constant(graph, rule);
        if (rule < TR_COUNT(deciding) && graph->rules[rule] != TR_NO_NODE)
            deciding[rule] = sweep->strategy->hashes[graph->rules[rule]];
    }
    size_t slot;
    line->lists_them =
        !tr_shelf_take(&sweep->shelf, XXH3_128bits(deciding, sizeof deciding), false, &slot);
    line->candidates = slot * market_of(sweep)->rows.count;
    return true;
}

/* As many as leave each of a processor's cores the same number of tasks. */
static size_t count_together(const tr_lines *lines)
{
    const tr_device *device = lines->stream.device;
    size_t cores =
        tr_max_size(tr_lines_on_host(lines) ? device->threads : device->info.compute_units, 1);
    size_t tasks = tr_round_up(tr_divide_up(lines->count, TR_LINES_TOGETHER), cores);
    return device->gpu_shapes ? 1 : tr_divide_up(lines->count, tasks);
}

static tr_trade_market host_market(const tr_trade_sweep *sweep)
{
    return (tr_trade_market){sweep->device.bars.host, sweep->device.offsets.host,
                             sweep->device.times.host, sweep->device.cache.host,
                             (uint32_t)sweep->lines.timetable->bar_count};
}

static bool list_on_host(void *context, size_t line, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    const tr_trade_sweep *sweep = context;
    tr_trade_market market = host_market(sweep);
    for (uint32_t bar = 0; bar < market.bar_count; bar++)
        tr_line_list(market, &sweep->inputs[line], bar);
    return true;
}

static bool trade_on_host(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    const tr_trade_sweep *sweep = context;
    const tr_lines *lines = &sweep->lines;
    tr_trade_desks desks = {sweep->symbols,
                            sweep->room,
                            sweep->device.positions.host,
                            sweep->device.taken.host,
                            lines->timetable->stride,
                            lines->device.growth.host,
                            lines->device.outcomes.host};
    size_t together = count_together(lines);
    size_t first = task * together;
    tr_lines_trade(host_market(sweep), sweep->inputs, first,
                   (uint32_t)tr_min_size(together, lines->count - first),
                   sweep->strategy->model.terms, desks);
    return true;
}

static bool run_on_host(tr_trade_sweep *sweep, tr_error *err)
{
    const tr_lines *lines = &sweep->lines;
    return tr_device_share(lines->stream.device, lines->count, list_on_host, sweep, err) &&
           tr_device_share(lines->stream.device, tr_divide_up(lines->count, count_together(lines)),
                           trade_on_host, sweep, err);
}

/* Launches a kernel of kernels/portfolio/trades.cl, with MARKET_PARAMETERS first. */
#define LAUNCH(sweep, name, grid, err, ...)                                                       \
    TR_ENQUEUE(&(sweep)->lines.stream, KERNEL(name), grid, err, TR_BUFFER(&(sweep)->device.bars), \
               TR_BUFFER(&(sweep)->device.offsets), TR_BUFFER(&(sweep)->device.times),            \
               TR_BUFFER(&(sweep)->device.cache), TR_BUFFER(&(sweep)->device.inputs), __VA_ARGS__)

static bool run_on_device(tr_trade_sweep *sweep, tr_error *err)
{
    tr_lines *lines = &sweep->lines;
    size_t bars = lines->timetable->bar_count;
    size_t together = count_together(lines);
    const tr_terms *terms = &sweep->strategy->model.terms;
    return tr_market_engine_wait(market_of(sweep)->engine, err) &&
           tr_buffer_upload(&lines->stream, &sweep->device.inputs, sweep->inputs,
                            lines->count * sizeof *sweep->inputs, err) &&
           LAUNCH(sweep, "list_candidates", ((tr_grid){bars, LISTING_GROUP, lines->count}), err,
                  TR_U32(bars)) &&
           LAUNCH(sweep, "trade_lines",
                  ((tr_grid){tr_divide_up(lines->count, together), tr_lines_group(lines), 1}), err,
                  TR_U32(bars), TR_U32(lines->count), TR_U32(together),
                  (tr_arg){sizeof *terms, terms}, TR_U64(sweep->symbols), TR_U64(sweep->room),
                  TR_BUFFER(&sweep->device.positions), TR_BUFFER(&sweep->device.taken),
                  TR_U64(lines->timetable->stride), TR_BUFFER(&lines->device.growth),
                  TR_BUFFER(&lines->device.outcomes));
}

bool tr_trade_sweep_next(tr_trade_sweep *sweep, const unsigned char *wanted, tr_error *err)
{
    tr_lines *lines = &sweep->lines;
    lines->count = 0;
    tr_shelf_release(&sweep->shelf);
    while (sweep->next < sweep->strategy->grid.set_count && lines->count < lines->capacity &&
           sweep->shelf.pinned + sweep->slots_for_a_set <= sweep->shelf.slot_count) {
        size_t set = set_at(sweep, sweep->next++);
        if (wanted[set] && !add_line(sweep, set, err)) return false;
    }
    if (lines->count == 0) {
        sweep->next = 0;
        return true;
    }
    return (tr_lines_on_host(lines) ? run_on_host : run_on_device)(sweep, err) &&
           tr_lines_collect(lines, err);
}
