#include "tools/jobs/research/loader.h"

#include "engine/pipeline/columns.h"
#include "feeds/input/side_tables.h"

static bool take_bars(void *context, const tr_batch *bars, tr_error *err)
{
    tr_loader *loader = context;
    tr_market *market = loader->market;
    tr_batch kept = *bars;
    while (kept.count > 0 && kept.time_ns[kept.count - 1] > loader->end_ns)
        kept.count--;
    if (kept.count == 0) return true;
    if (market->rows.count + kept.count > TR_MAX_CELLS)
        return tr_fail(err, "there are more than %d bars; use a longer --bar", TR_MAX_CELLS);
    const tr_layout *layout = tr_bars_layout(loader->bars);
    bars = tr_project(&loader->projection, &market->layout, &kept, layout, err);
    return bars && tr_batch_append(&market->rows, bars, err);
}

static bool start_bars(tr_loader *loader, const tr_layout *layout, tr_error *err)
{
    tr_bars_free(loader->bars);
    loader->bars = tr_bars_new(&loader->settings->bars, true, layout, loader->market->symbols,
                               loader->market->calendar, take_bars, loader, err);
    return loader->bars != NULL;
}

static bool restart(void *context, tr_error *err)
{
    tr_loader *loader = context;
    loader->rows_read = loader->market->rows.count = 0;
    tr_run_forget_bad_rows(loader->run);
    return start_bars(loader, &loader->wanted, err);
}

static bool take_bad_row(void *context, const tr_bad_row *row, tr_error *err)
{
    const tr_loader *loader = context;
    return tr_run_add_bad_row(loader->run, row, err);
}

static bool count_read(tr_loader *loader, size_t rows, tr_error *err)
{

    loader->rows_read += rows;
    return tr_progress_report(loader->progress, loader->rows_read, tr_input_progress(loader->input),
                              err);
}

static bool take_rows(void *context, const tr_batch *rows, tr_error *err)
{
    tr_loader *loader = context;
    return tr_bars_push(loader->bars, rows, err) && count_read(loader, rows->count, err);
}

static bool take_partial_bars(void *context, const tr_partial_bars *partial, tr_error *err)
{
    tr_loader *loader = context;
    return tr_bars_merge(loader->bars, partial, err) &&
           count_read(loader, partial->tick_count, err);
}

/* The close and the fields that the formulas read, in their order. */
static bool narrow(const tr_layout *from, const tr_graph *graph, tr_layout *to, tr_error *err)
{
    *to = (tr_layout){.ticks = from->ticks, .dates_only = from->dates_only};
    for (size_t i = 0; i < from->field_count; i++) {
        bool used = strcmp(from->names[i], "close") == 0 || tr_graph_reads(graph, from->names[i]);
        if (used && !tr_layout_add(to, from->names[i], err)) return false;
    }
    return true;
}

/* A field of a bar may be made from several of the input's. */
static bool choose_fields(tr_loader *loader, tr_error *err)
{
    const tr_graph *graph = &loader->strategy->graph;
    const tr_layout *offered = tr_input_layout(loader->input);
    tr_market *market = loader->market;
    bool ok = loader->settings->bars.length.unit != TR_BAR_NONE
                  ? tr_layout_narrow(offered, graph, &loader->wanted, err)
                  : narrow(offered, graph, &loader->wanted, err);
    ok = ok && start_bars(loader, &loader->wanted, err) &&
         narrow(tr_bars_layout(loader->bars), graph, &market->layout, err);
    market->rows.field_count = market->layout.field_count;
    return ok;
}

bool tr_loader_open(tr_loader *loader, tr_settings *settings, tr_market *market,
                    tr_strategy *strategy, const tr_research_hooks *hooks, tr_error *err)
{

    loader->settings = settings;
    loader->strategy = strategy;
    loader->progress = (tr_progress){hooks->on_progress, hooks->context};
    loader->market = market;
    loader->end_ns = settings->study.end_ns;
    if (!tr_market_open(market, settings, err)) return false;
    market->groups = tr_groups_read(settings, market->symbols, err);
    if (!market->groups) return false;
    if (settings->study.start_ns > loader->end_ns)
        return tr_fail_usage(err, "--start is after --end");
    loader->input = hooks->open_input
                        ? hooks->open_input(hooks->context, settings, market->symbols, err)
                        : tr_input_open(settings, market->symbols, err);
    if (!loader->input || !start_bars(loader, tr_input_layout(loader->input), err)) return false;
    if (tr_bars_layout(loader->bars)->ticks)
        return tr_fail_usage(err, "raw ticks cannot be compared across symbols; make bars of them"
                                  " with --bar, such as --bar 1m");
    return tr_strategy_compile(strategy, tr_bars_layout(loader->bars), err) &&
           choose_fields(loader, err);
}

void tr_loader_free(tr_loader *loader)
{
    tr_bars_free(loader->bars);
    if (loader->input) tr_input_close(loader->input);
    tr_projection_free(&loader->projection);
    *loader = (tr_loader){0};
}

bool tr_loader_read(tr_loader *loader, tr_run *run, tr_notes *notes, tr_error *err)
{
    loader->run = run;
    tr_input_reader reader = {.layout = &loader->wanted,
                              .device = loader->market->device,
                              .on_rows = take_rows,
                              .on_restart = restart,
                              .on_bad_row = take_bad_row,
                              .context = loader,
                              .on_partial_bars = take_partial_bars,
                              .bar_rule = tr_bars_rule(loader->bars)};
    if (!tr_input_read(loader->input, &reader, err) || !tr_bars_close(loader->bars, INT64_MAX, err))
        return false;
    if (loader->market->rows.count == 0 && loader->end_ns != INT64_MAX)
        return tr_fail(err, "the input has no bar until --end");
    return tr_input_report(loader->input, notes, err) && tr_bars_report(loader->bars, notes, err) &&
           tr_input_describe(loader->input, loader->settings, err) &&
           tr_market_index(loader->market, err);
}
