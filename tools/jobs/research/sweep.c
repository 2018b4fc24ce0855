/* A sweep. Each parameter batch is a transaction of its own, so an interruption loses little. */
#include "engine/portfolio/sweep.h"
#include "engine/base/memory.h"
#include "engine/portfolio/ledger_sweep.h"
#include "engine/portfolio/market_benchmark.h"
#include "engine/portfolio/trade_sweep.h"
#include "tools/jobs/research/backtest.h"

#include <stdlib.h>

typedef struct {
    tr_backtest *backtest;
    tr_job *job;
    const tr_market *market;
    tr_strategy *strategy;
    tr_tables *tables;
    tr_timetable timetable;
    tr_market_benchmark benchmark;

    /* One of these runs the sets. */
    tr_sweep matrices;
    tr_trade_sweep trades;
    tr_ledger_sweep ledgers;
    tr_lines *lines;   /* of that one */
    size_t last_count; /* of their last batch */

    tr_replay replay;  /* for the details of the best */
    size_t summed_set; /* whose totals the replay has */

    unsigned char *wanted; /* of each set */
    size_t set_count;      /* of this shard */
    size_t done;
    int64_t reveal_at_ns;
} sweep;

static bool find_first_signal(const sweep *s, size_t *time, tr_error *err)
{
    int64_t start_ns = s->job->settings.study.start_ns;
    *time = tr_market_find(s->market, start_ns);
    if (start_ns != INT64_MIN) return true;
    return (s->lines == &s->matrices.lines ? tr_sweep_find_start : tr_ledger_find_start)(
               s->market, s->strategy, tr_job_progress(s->job), time, err) &&
           tr_backtest_record_start(s->backtest, tr_market_time(s->market, *time), err);
}

static bool store_records(void *context, const tr_records *records, tr_error *err)
{
    sweep *s = context;
    tr_job_stage stage = tr_job_enter(s->job, TR_STAGE_OUTPUT);
    bool ok = tr_backtest_take_records(s->backtest, records, err);
    tr_job_enter(s->job, stage);
    return ok;
}

static tr_lines *choose_lines(sweep *s)
{
    const tr_model *model = &s->strategy->model;
    if (model->kind == TR_BY_ENTRY) return &s->trades.lines;
    return model->fits_matrices && tr_matrices_suit(s->market) ? &s->matrices.lines
                                                               : &s->ledgers.lines;
}

static bool prepare(sweep *s, tr_error *err)
{
    tr_excerpt fingerprint = {0};
    size_t first_signal;
    s->lines = choose_lines(s);
    s->replay = (tr_replay){s->strategy, &s->timetable, tr_job_progress(s->job), store_records,
                            .context = s};
    if (!tr_backtest_check_input(s->backtest, tr_market_time(s->market, s->market->time_count - 1),
                                 err) ||
        (s->job->settings.output.db && /* only what is stored is ever resumed or merged */
         !tr_market_fingerprint(s->market, &s->job->settings, s->backtest->benchmark, &fingerprint,
                                err)) ||
        !tr_backtest_choose_mode(s->job, fingerprint.text, err) ||
        !find_first_signal(s, &first_signal, err) ||
        !tr_timetable_make(&s->timetable, s->market, s->strategy, first_signal, err) ||
        !tr_market_benchmark_start(&s->benchmark, s->strategy, &s->timetable,
                                   s->backtest->benchmark, err))
        return false;
    tr_set_range shard = tr_parameters_shard(&s->strategy->grid, s->job->settings.study.shard);
    size_t only_set = s->job->hooks->only_set;
    if (only_set) shard = (tr_set_range){only_set - 1, only_set};
    s->set_count = shard.end - shard.begin;
    s->wanted = tr_allocate(s->strategy->grid.set_count, err);
    if (!s->wanted) return false;
    memset(s->wanted + shard.begin, 1, s->set_count);
    if (s->lines == &s->trades.lines)
        return tr_trade_sweep_open(&s->trades, s->strategy, &s->timetable, err);
    if (s->lines == &s->ledgers.lines)
        return tr_ledger_sweep_open(&s->ledgers, s->strategy, &s->timetable,
                                    tr_job_progress(s->job), err);
    return tr_timetable_add_matrices(&s->timetable, err) &&
           tr_sweep_open(&s->matrices, s->strategy, &s->timetable, err);
}

static bool reveal_if_due(sweep *s, tr_error *err)
{
    if (tr_steady_ns() < s->reveal_at_ns) return true;
    s->reveal_at_ns = INT64_MAX;
    tr_tables_close(s->tables);
    return tr_run_reveal(s->tables->run, err);
}

/* A file must be in its place for a sweep to resume. But one that is still hidden takes holdings
 * many times as fast, so that of a large market waits to see whether the sweep is short. */
static bool start_run(sweep *s, tr_error *err)
{
    enum { LARGE_MARKET_ROWS = 2000000, SHORT_SECONDS = 2 };
    tr_tables *tables = s->tables;
    bool is_resumable = s->set_count > 1 && s->job->settings.output.db;
    bool waits = s->market->rows.count > LARGE_MARKET_ROWS && s->job->settings.study.holdings;
    s->reveal_at_ns = !is_resumable ? INT64_MAX
                      : waits       ? tr_steady_ns() + SHORT_SECONDS * TR_SECOND_NS
                                    : 0;
    return reveal_if_due(s, err) &&
           tr_run_start(tables->run, s->job->mode, is_resumable, &s->job->settings, err) &&
           tr_tables_begin(tables, err) && tr_backtest_create(tables, s->strategy, err) &&
           tr_backtest_resume(tables, s->strategy, &s->timetable, s->wanted, &s->done, err) &&
           tr_tables_commit(tables, err);
}

static bool report_progress(const sweep *s, tr_error *err)
{
    return tr_progress_report(tr_job_progress(s->job), (uint64_t)s->done * s->market->rows.count,
                              s->set_count ? (double)s->done / (double)s->set_count : 1, err);
}

static bool run_batch(sweep *s, tr_error *err)
{
    if (s->lines == &s->matrices.lines) return tr_sweep_next(&s->matrices, s->wanted, err);
    if (s->lines == &s->trades.lines) return tr_trade_sweep_next(&s->trades, s->wanted, err);
    return tr_ledger_sweep_next(&s->ledgers, s->wanted, err);
}

static bool run_wanted(sweep *s, bool (*store)(sweep *, tr_error *), tr_error *err)
{
    for (;;) {
        tr_job_enter(s->job, TR_STAGE_COMPUTE);
        if (!report_progress(s, err) || !run_batch(s, err)) return false;
        if (s->lines->count == 0) return true;
        tr_job_enter(s->job, TR_STAGE_OUTPUT);
        if (!store(s, err)) return false;
    }
}

static bool store_statistics(sweep *s, tr_error *err)
{
    s->last_count = s->lines->count;
    for (size_t line = 0; line < s->lines->count; line++)
        s->done += s->lines->sets[line] != TR_NO_SET;
    return tr_tables_begin(s->tables, err) &&
           tr_backtest_add_sets(s->tables, s->strategy, s->lines, err) &&
           tr_tables_commit(s->tables, err) && (s->done == s->set_count || reveal_if_due(s, err));
}

static bool store_equity(sweep *s, tr_error *err)
{
    return tr_backtest_add_equity(s->tables, s->lines, s->wanted, err);
}

/* The device still has the last batch. The other sets run again. */
static bool write_equity(sweep *s, tr_error *err)
{
    s->lines->count = s->last_count;
    return store_equity(s, err) && run_wanted(s, store_equity, err);
}

/* A set's folds come in order, so one replay serves them all. */
static bool write_fold_path(sweep *s, tr_detail detail, tr_error *err)
{
    tr_replay *replay = &s->replay;
    if (detail.fold >= s->timetable.fold_count) return tr_backtest_fail_damaged(err);
    bool goes_on =
        replay->ledger && replay->set == detail.set && replay->times.end < s->market->time_count;
    s->summed_set = TR_NO_SET;
    tr_bytes path = {0};
    bool ok = (goes_on || tr_replay_start(replay, detail.set, 0, err)) &&
              tr_walk_path(replay, detail.fold, &path, err) &&
              tr_backtest_add_fold_path(s->tables, detail, s->market->lane_count, &path, err);
    tr_bytes_free(&path);
    return ok;
}

/* Equity is only marked as wanted, since the device gives it for many sets at once. */
static bool write_detail(void *context, tr_detail detail, tr_error *err)
{
    sweep *s = context;
    s->wanted[detail.set] |= detail.kind == TR_DETAIL_EQUITY;
    if (detail.kind == TR_DETAIL_EQUITY) return true;
    if (detail.kind == TR_DETAIL_FOLD_PATH) return write_fold_path(s, detail, err);
    bool is_summary = detail.kind == TR_DETAIL_SUMMARY;
    if (s->summed_set != detail.set &&
        !tr_replay_set(&s->replay, detail.set, is_summary ? 0 : TR_KEEP_DETAILS, err))
        return false;
    s->summed_set = detail.set;
    return !is_summary || tr_backtest_add_best(s->tables, detail.set, &s->timetable.range,
                                               &s->replay.records.totals, err);
}

static bool finish(sweep *s, tr_error *err)
{
    tr_notes *notes = &s->job->summary->notes;
    tr_tables *tables = s->tables;
    memset(s->wanted, 0, s->strategy->grid.set_count);
    return tr_tables_begin(tables, err) &&
           tr_backtest_each_detail(tables, s->strategy, write_detail, s, err) &&
           tr_details_end(&s->backtest->details, true, err) && write_equity(s, err) &&
           tr_market_benchmark_wait(&s->benchmark, err) &&
           tr_backtest_add_bars(tables, s->market, s->benchmark.equity, err) &&
           tr_backtest_add_benchmark(tables, &s->timetable.range, &s->benchmark.totals, err) &&
           tr_strategy_report(s->strategy, notes, err) &&
           tr_joins_report(s->strategy->graph->joins, notes, err) &&
           tr_backtest_conclude(tables, &s->strategy->model, notes, err);
}

/* A resident market has its interpreter at hand, which is done with a small grid before a compiler
 * would be. */
static bool is_interpreted(const tr_study *study)
{
    enum { MOST_STEPS = 1 << 19 };
    return study->job.hooks->market &&
           study->strategy.grid.set_count * study->market.time_count <= MOST_STEPS;
}

bool tr_backtest_sweep(tr_backtest *backtest, tr_error *err)
{
    tr_study *study = &backtest->study;
    tr_job_summary *summary = study->job.summary;
    sweep s = {backtest,         &study->job,       &study->market,
               &study->strategy, &backtest->tables, .summed_set = TR_NO_SET};
    bool ok = tr_study_load(study, err);
    tr_market_engine *engine = study->market.engine = &study->evaluator->rankers->engine;
    engine->interprets = is_interpreted(study);
    backtest->tables.run = study->job.run;
    ok = ok && prepare(&s, err) && start_run(&s, err);
    summary->rows_out = s.set_count;
    summary->sets_resumed = s.done;
    ok = ok && run_wanted(&s, store_statistics, err) && finish(&s, err);
    tr_details_end(&backtest->details, false, err);
    tr_market_engine_forget(engine);
    engine->interprets = true;
    tr_market_benchmark_free(&s.benchmark);
    tr_sweep_free(&s.matrices);
    tr_trade_sweep_free(&s.trades);
    tr_ledger_sweep_free(&s.ledgers);
    tr_replay_free(&s.replay);
    tr_timetable_free(&s.timetable);
    free(s.wanted);
    return ok;
}
