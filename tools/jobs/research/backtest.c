/* Each parameter batch is a transaction of its own, so an interrupted sweep loses little. */
#include "engine/store/research/backtest.h"
#include "tools/jobs/research/study.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    tr_job *job;
    const tr_market *market;
    tr_strategy *strategy;
    tr_tables tables;
    tr_timetable timetable;
    tr_sweep sweep;
    tr_trace trace;
    size_t traced_set;
    unsigned char *wanted; /* of each set */
    size_t set_count;      /* of this shard */
    size_t done;
} backtest;

static bool same_setting(const tr_properties *a, const tr_properties *b, const char *name)
{
    const char *in_a = tr_properties_get(a, name);
    const char *in_b = tr_properties_get(b, name);
    return in_a && in_b ? strcmp(in_a, in_b) == 0 : in_a == in_b;
}

/* Resumes an interrupted sweep of the same data and settings. */
static bool choose_mode(backtest *b, tr_error *err)
{
    tr_settings *settings = &b->job->settings;
    tr_excerpt fingerprint;
    if (!tr_market_fingerprint(b->market, settings, &fingerprint, err) ||
        !tr_settings_infer(settings, "fingerprint", fingerprint.text, err))
        return false;
    const tr_run_record *draft = tr_run_draft(b->tables.run);
    if (!draft) return true;
    if (!same_setting(&draft->settings, &settings->given, "fingerprint") ||
        !same_setting(&draft->settings, &settings->given, "shard"))
        return b->job->mode == TR_RUN_REPLACE ||
               tr_fail(err,
                       "an interrupted sweep of other data or options has this name; repeat its"
                       " command to finish it, or use --replace or another --name");
    b->job->mode = TR_RUN_RESUME_DRAFT;
    const char *start = tr_properties_get(&draft->settings, "start");
    return !start || tr_settings_infer(settings, "start", start, err);
}

/* A start that is found is recorded, which spares a resumed sweep the search. */
static bool find_first_signal(const backtest *b, size_t *time, tr_error *err)
{
    const tr_market *market = b->market;
    if (b->job->settings.study.start_ns != INT64_MIN) {
        *time = tr_market_find(market, b->job->settings.study.start_ns);
        return *time < market->time_count ||
               tr_fail(err, "--start is after the last bar, %s",
                       tr_market_time_text(market, market->time_count - 1).text);
    }
    if (!tr_sweep_find_start(market, b->strategy, tr_job_progress(b->job), time, err)) return false;
    char text[sizeof(tr_excerpt) + 1];
    snprintf(text, sizeof text, "%s%s", tr_market_time_text(market, *time).text,
             market->layout.dates_only ? "" : "Z");
    return tr_settings_infer(&b->job->settings, "start", text, err);
}

static bool prepare(backtest *b, tr_error *err)
{
    size_t first_signal;
    if (!choose_mode(b, err) || !find_first_signal(b, &first_signal, err) ||
        !tr_timetable_make(&b->timetable, b->market, &b->job->settings.study, first_signal, err) ||
        !tr_trace_open(&b->trace, &b->timetable, err))
        return false;
    tr_set_range shard = tr_parameters_shard(&b->strategy->grid, b->job->settings.study.shard);
    b->set_count = shard.end - shard.begin;
    b->wanted = calloc(b->strategy->grid.set_count, 1);
    if (!b->wanted) return tr_fail_memory(err);
    memset(b->wanted + shard.begin, 1, b->set_count);
    return tr_sweep_open(&b->sweep, b->strategy, &b->timetable, err);
}

static bool start_run(backtest *b, tr_error *err)
{
    tr_tables *tables = &b->tables;
    return tr_run_start(tables->run, b->job->mode, b->set_count > 1, &b->job->settings, err) &&
           tr_tables_begin(tables, err) && tr_backtest_create(tables, b->strategy, err) &&
           tr_backtest_resume(tables, &b->sweep, b->wanted, &b->done, err) &&
           tr_tables_commit(tables, err);
}

static bool report_progress(const backtest *b, tr_error *err)
{
    return tr_progress_report(tr_job_progress(b->job), (uint64_t)b->done * b->market->rows.count,
                              b->set_count ? (double)b->done / (double)b->set_count : 1, err);
}

static bool run_sets(backtest *b, tr_error *err)
{
    for (;;) {
        tr_job_enter(b->job, TR_STAGE_COMPUTE);
        if (!report_progress(b, err) || !tr_sweep_load_next(&b->sweep, b->wanted, err) ||
            !tr_sweep_run(&b->sweep, err))
            return false;
        if (b->sweep.line_count == 0) return true;
        tr_job_enter(b->job, TR_STAGE_OUTPUT);
        if (!tr_tables_begin(&b->tables, err) ||
            !tr_backtest_add_sets(&b->tables, &b->sweep, err) || !tr_tables_commit(&b->tables, err))
            return false;
        for (size_t line = 0; line < b->sweep.line_count; line++)
            b->done += b->sweep.sets[line] != TR_NO_SET;
    }
}

/* A set's details come together, and the first needs the weights if any does. */
static bool write_detail(void *context, tr_detail detail, tr_error *err)
{
    backtest *b = context;
    tr_job_enter(b->job, TR_STAGE_COMPUTE);
    if (detail.set != b->traced_set &&
        !(report_progress(b, err) &&
          tr_trace_set(&b->trace, &b->sweep, detail.set, detail.kind != TR_DETAIL_EQUITY, err)))
        return false;
    b->traced_set = detail.set;
    tr_job_enter(b->job, TR_STAGE_OUTPUT);
    return tr_backtest_add_detail(&b->tables, detail, &b->trace, err);
}

static bool finish(backtest *b, tr_error *err)
{
    tr_notes *notes = &b->job->summary->notes;
    tr_tables *tables = &b->tables;
    return tr_trace_benchmark(&b->trace, &b->sweep, err) && tr_tables_begin(tables, err) &&
           tr_backtest_add_benchmark(tables, &b->trace, err) &&
           tr_backtest_each_detail(tables, b->strategy, write_detail, b, err) &&
           tr_strategy_report(b->strategy, notes, err) &&
           tr_groups_report(b->market->groups, notes, err) &&
           tr_backtest_conclude(tables, b->strategy->cost_rate, notes, err) &&
           report_progress(b, err);
}

bool tr_job_backtest(const tr_settings *settings, const tr_job_hooks *hooks,
                     tr_job_summary *summary, tr_error *err)
{
    tr_study study = {.job = {"backtest", hooks, summary}};
    bool ok = tr_study_begin(&study, settings, err);
    backtest b = {&study.job, &study.market, &study.strategy, .tables.run = study.job.run,
                  .traced_set = TR_NO_SET};
    ok = ok && prepare(&b, err) && start_run(&b, err);
    summary->rows_out = b.set_count;
    summary->sets_resumed = b.done;
    ok = ok && run_sets(&b, err) && finish(&b, err);
    tr_tables_close(&b.tables);
    tr_sweep_free(&b.sweep);
    tr_trace_free(&b.trace);
    tr_timetable_free(&b.timetable);
    free(b.wanted);
    return tr_study_end(&study, ok, err);
}
