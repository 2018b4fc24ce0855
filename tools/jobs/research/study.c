#include "tools/jobs/research/study.h"

#include "engine/pipeline/choice.h"
#include "engine/pipeline/pipeline.h"
#include "engine/store/research/backtest.h"
#include "tools/jobs/resident/resident.h"

typedef struct {
    tr_market *market;
    int64_t end_ns;
    tr_layout bars;
    tr_projection projection;
} loader;

/* `offered` gets the layout of the bars. */
static bool open_input(tr_job *job, tr_market *market, tr_layout *offered, tr_error *err)
{
    const tr_settings *settings = &job->settings;
    *market = (tr_market){.calendar = settings->calendar};
    if (!job->hooks->market && !(market->symbols = tr_symbols_new(err))) return false;
    return tr_job_open_input(job, market->symbols, err) &&
           tr_job_bars_layout(job, tr_job_layout(job), offered, err) &&
           (!offered->ticks ||
            tr_fail_usage(err, "raw ticks cannot be compared across symbols; make bars of them"
                               " with --bar, such as --bar 1m"));
}

static bool empty_market(void *context, const tr_columns *columns, tr_error *err)
{
    (void)columns, (void)err;
    ((loader *)context)->market->rows.count = 0;
    return true;
}

static bool take_bars(void *context, const tr_batch *bars, tr_error *err)
{
    loader *self = context;
    tr_market *market = self->market;
    tr_batch kept = *bars;
    kept.count = tr_count_until(kept.time_ns, kept.count, self->end_ns);
    if (kept.count == 0) return true;
    if (market->rows.count + kept.count > TR_MAX_CELLS)
        return tr_fail(err, "there are more than %d bars; use a longer --bar", TR_MAX_CELLS);
    bars = tr_project(&self->projection, &market->layout, &kept, &self->bars, err);
    return bars && tr_batch_append(&market->rows, bars, err);
}

bool tr_study_check_bars(const tr_study *study, size_t count, int64_t first_ns, tr_error *err)
{
    const tr_study_settings *settings = &study->job.settings.study;
    if (count == 0)
        return tr_fail(err, "the input has no %s",
                       settings->end_ns == INT64_MAX ? "bars" : "bar until --end");
    /* A year, or an epoch time in a coarser unit. */
    bool is_far_too_early = settings->start_ns > 0 && settings->start_ns < first_ns / 100;
    return tr_notes_add(&study->job.summary->notes, "early_start", is_far_too_early, err,
                        "--start is long before the first bar: a bare number counts nanoseconds "
                        "since 1970, so write a date such as 2015-01-01");
}

static bool needs_prices(const tr_study *study)
{
    return study->strategy.model.at_open || study->job.settings.study.charts.count;
}

bool tr_study_choose_fields(tr_study *study, const tr_graph *graph, const tr_layout *bars,
                            tr_error *err)
{
    tr_layout *chosen = &study->market.layout;
    *chosen = *bars;
    bool ok = study->fields || tr_layout_narrow(bars, graph, false, chosen, err);
    for (size_t i = 0; ok && needs_prices(study) && i < TR_PRICE_COUNT; i++)
        if (tr_layout_find(bars, tr_price_names[i]) >= 0)
            ok = tr_layout_add(chosen, tr_price_names[i], err);
    return ok;
}

bool tr_study_read_market(tr_study *study, const tr_graph *graph, tr_error *err)
{
    tr_job *job = &study->job;
    tr_market *market = &study->market;
    const tr_settings *settings = &job->settings;
    const tr_layout *offered = tr_input_layout(job->input);
    loader self = {.market = market, .end_ns = settings->study.end_ns};
    tr_layout wanted = study->fields ? *study->fields : *offered;
    tr_tick_program ticks;
    if (!tr_tick_program_compile(&ticks, graph, settings, market->symbols, offered, err))
        return false;
    tr_bar_rule rule = tr_bar_rule_of(&settings->bars, market->symbols, settings->calendar);
    rule.ticks = tr_tick_program_formulas(&ticks);
    /* A field of a bar may be made from several of the input's. */
    bool with_stored = needs_prices(study) || settings->bars.length.unit != TR_BAR_NONE;
    bool ok = (study->fields || tr_layout_narrow(offered, graph, with_stored, &wanted, err)) &&
              tr_bar_rule_layout(&rule, &wanted, &self.bars, err) &&
              tr_study_choose_fields(study, graph, &self.bars, err);
    market->rows.field_count = market->layout.field_count;
    tr_sink sink = {.start = empty_market, .take_rows = take_bars, .context = &self};
    tr_runner runner = {
        .fields = &wanted, .bar_rule = &rule, .sinks = {sink}, .bad_rows = job->run};
    ok = ok && tr_job_read(job, runner, err);
    tr_projection_free(&self.projection);
    size_t count = market->rows.count;
    if (!ok || !tr_study_check_bars(study, count, count ? market->rows.time_ns[0] : 0, err))
        return false;
    tr_job_enter(job, TR_STAGE_COMPUTE);
    if (!tr_market_index(market, err)) return false;
    job->summary->symbol_count = market->lane_count;
    return true;
}

bool tr_study_open(tr_study *study, const tr_settings *settings, tr_error *err)
{
    tr_job *job = &study->job;
    tr_resident *resident = job->hooks->market;
    study->own_evaluator = tr_evaluator_of(&study->market, settings->command != TR_FOR_FACTOR);
    study->evaluator = resident ? &resident->evaluator : &study->own_evaluator;
    if (!tr_job_begin(job, settings, NULL, err)) return false;
    if (job->hooks->is_brief && !job->hooks->gives_positions) job->settings.study.holdings = 0;
    return (settings->command != TR_FOR_BACKTEST ||
            (tr_strategy_open(&study->strategy, &job->settings, err) &&
             tr_backtest_check_names(&study->strategy, err))) &&
           open_input(job, &study->market, &study->offered, err);
}

static tr_device *choose_device(tr_study *study, const tr_graph *graph, uint64_t passes,
                                tr_error *err)
{
    const tr_settings *settings = &study->job.settings;
    tr_compute_options plain = tr_market_options(&study->market, graph, NULL, 0);
    bool fuses = passes > 1 && (settings->study.signal || settings->study.weight);
    plain.device = study->job.device;
    return tr_choose_study_device(settings->device.name, &plain, &study->market.rows, passes, fuses,
                                  err);
}

static bool read_onto_device(tr_study *study, const tr_graph *graph, uint64_t passes, tr_error *err)
{
    tr_job *job = &study->job;
    tr_early_device early = {0};
    /* Rows that are still to become bars say little of the work. */
    if (!job->settings.bars.length.unit)
        tr_early_device_open(&early, job->settings.device.name,
                             (double)tr_input_estimated_rows(job->input) * (double)passes);
    bool ok = tr_study_read_market(study, graph, err);
    tr_job_stage stage = tr_job_enter(job, TR_STAGE_DEVICE);
    tr_device *device = tr_early_device_take(&early);
    if (ok && !device) ok = (device = choose_device(study, graph, passes, err));
    tr_job_enter(job, stage);
    if (device && device != job->device) {
        tr_job_close_device(job);
        tr_job_use_device(job, device);
    }
    study->market.device = job->device;
    return ok;
}

bool tr_study_read(tr_study *study, const tr_graph *graph, uint64_t passes, tr_error *err)
{
    tr_job *job = &study->job;
    if (job->hooks->market)
        return tr_job_open_run(job, err) && tr_resident_show(job->hooks->market, study, graph, err);
    tr_job_enter(job, TR_STAGE_DEVICE);
    return tr_job_use_device(job, tr_choose_plain_device(job->settings.device.name, err)) &&
           tr_job_open_run(job, err) && read_onto_device(study, graph, passes, err) &&
           tr_graph_report(graph, job->symbols, &job->summary->notes, err);
}

bool tr_study_load(tr_study *study, tr_error *err)
{
    tr_strategy *strategy = &study->strategy;
    tr_set_range sets = tr_parameters_shard(&strategy->grid, study->job.settings.study.shard);
    return tr_strategy_compile(strategy, &study->offered, err) &&
           tr_strategy_bind(strategy, 0, err) &&
           tr_study_read(study, strategy->graph, sets.end - sets.begin, err);
}

bool tr_study_end(tr_study *study, bool ok, tr_error *err)
{
    /* A misspelt symbol leaves a formula undefined, and the error alone would not say why. */
    const tr_notes *notes = &study->job.summary->notes;
    for (size_t i = 0; !ok && i < notes->count; i++)
        if (strcmp(notes->items[i].cause, "unknown_symbols") == 0)
            tr_error_prepend(err, "%s", notes->items[i].message);
    tr_evaluator_free(&study->own_evaluator);
    ok = tr_job_end(&study->job, ok && tr_job_publish(&study->job, err), err);
    tr_strategy_free(&study->strategy);
    tr_projection_free(&study->projection);
    if (!study->job.hooks->market) tr_market_clear(&study->market);
    return ok;
}
