/* A backtest of one set. Its ledger is a sink of the pipeline, and each block's records are stored
 * as they come, so no bars are kept. */
#include "tools/jobs/research/backtest.h"
#include "tools/jobs/resident/resident.h"

/* The ledger's thread needs a copy of each block, which pays only with a core to spare. */
enum { LEAST_THREADS = 4, ROWS_WORTH_A_THREAD = 1 << 13, PORTION_BYTES = 4 << 20 };

typedef struct {
    tr_backtest *backtest;
    tr_pipeline *pipeline;
    tr_ledger *ledger;
    tr_queue *thread;   /* on which it trades a large block, while the next one is read */
    tr_records records; /* of the last block */
    tr_records stored;  /* of the one before */
    int64_t first_ns;
} stream;

static bool wait_for_ledger(stream *self, tr_error *err)
{
    return !self->thread || tr_queue_wait(self->thread, err);
}

static bool start(void *context, const tr_columns *columns, tr_error *err)
{
    stream *self = context;
    tr_tables *tables = &self->backtest->tables;
    const tr_settings *settings = &self->backtest->study.job.settings;
    unsigned keeps = TR_KEEP_BENCHMARK | TR_KEEP_GROWTH |
                     (settings->study.best ? TR_KEEP_EQUITY : 0) |
                     (settings->study.holdings ? TR_KEEP_DETAILS : 0);
    if (!wait_for_ledger(self, err)) return false;
    tr_records_clear(&self->records);
    tr_ledger_free(self->ledger);
    self->ledger = tr_ledger_new(
        &(tr_ledger_options){settings, self->pipeline->graph, columns, settings->study.start_ns,
                             keeps, self->backtest->benchmark,
                             .has_thread = self->backtest->study.job.device->threads > 1},
        err);
    self->first_ns = INT64_MAX;
    return self->ledger && tr_tables_begin(tables, err) &&
           tr_details_end(&self->backtest->details, true, err) &&
           tr_records_create(tables, settings, err) && tr_records_forget(tables, INT64_MIN, err) &&
           tr_tables_commit(tables, err);
}

static bool trade(void *context, const tr_results *results, tr_error *err)
{
    stream *self = context;
    return tr_ledger_take(self->ledger, results, &self->records, err);
}

static bool start_trading(stream *self, const tr_results *results, tr_error *err)
{
    const tr_job *job = &self->backtest->study.job;
    const tr_resident *held = job->hooks->market;
    if (held && results->count == tr_resident_count_until(held, job->settings.study.end_ns))
        return tr_ledger_take_all(self->ledger, &held->market, results, &self->records, err);
    if (job->device->threads < LEAST_THREADS || results->count < ROWS_WORTH_A_THREAD)
        return trade(self, results, err);
    tr_queue_handler handler = {self, trade, .portion_bytes = PORTION_BYTES};
    if (!self->thread) self->thread = tr_queue_new(handler, err);
    return self->thread &&
           tr_queue_send_results(self->thread, results, results->column_count, -1, err);
}

static bool store(stream *self, tr_records *records, tr_error *err)
{
    tr_tables *tables = &self->backtest->tables;
    tr_job_enter(&self->backtest->study.job, TR_STAGE_OUTPUT);
    bool ok = tr_tables_begin(tables, err) &&
              tr_backtest_take_records(self->backtest, records, err) &&
              tr_tables_commit(tables, err);
    tr_records_clear(records);
    return ok;
}

static bool take_results(void *context, const tr_results *results, tr_error *err)
{
    stream *self = context;
    tr_job *job = &self->backtest->study.job;
    tr_results kept = *results;
    kept.count = tr_count_until(kept.time_ns, kept.count, job->settings.study.end_ns);
    if (kept.count == 0) return true;
    if (self->first_ns == INT64_MAX) self->first_ns = kept.time_ns[0];
    tr_job_enter(job, TR_STAGE_COMPUTE);
    if (!wait_for_ledger(self, err)) return false;
    tr_records emptied = self->stored;
    self->stored = self->records;
    self->records = emptied;
    return start_trading(self, &kept, err) && store(self, &self->stored, err);
}

static bool check_trades(const stream *self, tr_error *err)
{
    tr_study *study = &self->backtest->study;
    const tr_totals *totals = &self->records.totals;
    if (!tr_study_check_bars(study, totals->times, self->first_ns, err) ||
        !tr_backtest_check_input(self->backtest, totals->last_ns, err))
        return false;
    if (!totals->has_signalled)
        return tr_model_fail_undefined(&study->strategy.model, self->pipeline->graph, "",
                                       totals->times, err);
    return totals->has_started || tr_fail_no_trade(tr_study_time_text(study, totals->signal_ns),
                                                   study->job.settings.study.lag, err);
}

static bool conclude(stream *self, tr_error *err)
{
    tr_job *job = &self->backtest->study.job;
    tr_tables *tables = &self->backtest->tables;
    job->summary->rows_out = 1;
    tr_job_enter(job, TR_STAGE_COMPUTE);
    return wait_for_ledger(self, err) && store(self, &self->records, err) &&
           tr_ledger_sum_up(self->ledger, &self->records, err) && check_trades(self, err) &&
           tr_backtest_record_start(self->backtest, self->records.totals.signal_ns, err) &&
           tr_tables_begin(tables, err) && tr_details_end(&self->backtest->details, true, err) &&
           tr_records_conclude(tables, &job->settings, &self->records, &job->summary->notes, err);
}

static bool open_run(stream *self, tr_error *err)
{
    tr_job *job = &self->backtest->study.job;
    if (!tr_job_open_device(job, self->pipeline, err) || !tr_job_open_run(job, err)) return false;
    self->backtest->tables.run = job->run;
    /* It is never resumed, nor merged with another, so its data need no hash. */
    return tr_backtest_choose_mode(job, "single", err) &&
           tr_run_start(job->run, job->mode, false, &job->settings, err);
}

bool tr_backtest_stream(tr_backtest *backtest, tr_error *err)
{
    tr_job *job = &backtest->study.job;
    tr_pipeline_options options = {.settings = &job->settings,
                                   .layout = tr_job_layout(job),
                                   .symbols = job->symbols,
                                   .threads = tr_job_threads(job)};
    stream self = {backtest, .pipeline = tr_pipeline_new(&options, err)};
    if (!self.pipeline) return false;
    bool ok = tr_model_check(&job->settings, self.pipeline->graph, err) && open_run(&self, err);
    tr_runner runner = {.fields = &self.pipeline->input,
                        .pipeline = self.pipeline,
                        .sinks = {{.start = start,
                                   .take_results = take_results,
                                   .context = &self,
                                   .likes_long_blocks = !job->settings.study.holdings}},
                        .columns = &self.pipeline->columns,
                        .bad_rows = job->run};
    ok = ok && tr_job_read(job, runner, err) && conclude(&self, err);
    tr_details_end(&backtest->details, false, err);
    tr_queue_free(self.thread);
    tr_ledger_free(self.ledger);
    tr_records_free(&self.stored);
    tr_records_free(&self.records);
    tr_pipeline_free(self.pipeline);
    return ok;
}
