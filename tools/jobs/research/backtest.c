/* A backtest from its start to its publication. Each batch of sets is a transaction of its own. */
#include "engine/portfolio/fingerprint.h"
#include "engine/portfolio/start.h"
#include "tools/jobs/research/walk.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const tr_study *study;
    const tr_backtest_plan *plan;
    bool resuming;
    tr_timetable timetable;
    tr_scored_range span;
    tr_windows windows;
    tr_sweep *sweep;
    tr_trace trace;
    unsigned char *wanted; /* of each set */
    size_t share;          /* how many sets this shard has */
    size_t done;
} backtest;

static bool same_setting(const tr_properties *a, const tr_properties *b, const char *name)
{
    const char *in_a = tr_properties_get(a, name);
    const char *in_b = tr_properties_get(b, name);
    return in_a && in_b ? strcmp(in_a, in_b) == 0 : in_a == in_b;
}

static bool check_draft(backtest *b, tr_error *err)
{
    const tr_study *study = b->study;
    tr_excerpt fingerprint;
    if (!tr_fingerprint(study->market, study->settings, &fingerprint, err) ||
        !tr_settings_infer(study->settings, "fingerprint", fingerprint.text, err))
        return false;
    const tr_run_record *draft = tr_run_draft(study->run);
    if (!draft) return true;
    b->resuming = same_setting(&draft->settings, &study->settings->given, "fingerprint") &&
                  same_setting(&draft->settings, &study->settings->given, "shard");
    if (!b->resuming)
        return tr_study_mode(study) == TR_RUN_REPLACE ||
               tr_fail(err,
                       "an interrupted sweep of other data or options has this name; repeat its"
                       " command to finish it, or use --replace or another --name");
    const char *start = tr_properties_get(&draft->settings, "start");
    return !start || tr_settings_infer(study->settings, "start", start, err);
}

/* A start that is found is recorded, which spares a resumed sweep the search. */
static bool find_first_signal(const tr_study *study, size_t *time, tr_error *err)
{
    const tr_market *market = study->market;
    int64_t start_ns = study->settings->study.start_ns;
    if (start_ns != INT64_MIN) {
        *time = tr_market_find(market, start_ns);
        return *time < market->time_count ||
               tr_fail(err, "--start is after the last bar, %s",
                       tr_market_time_text(market, market->time_count - 1).text);
    }
    if (!tr_start_find(study, time, err)) return false;
    char text[TR_TIME_TEXT_BYTES + 1];
    size_t length = tr_time_text(market->calendar, market->layout.dates_only,
                                 tr_market_time(market, *time), text);
    snprintf(text + length, sizeof text - length, "%s", market->layout.dates_only ? "" : "Z");
    return tr_settings_infer(study->settings, "start", text, err);
}

static bool prepare(backtest *b, tr_error *err)
{
    const tr_study *study = b->study;
    const tr_market *market = study->market;
    size_t first_signal;
    if (!check_draft(b, err) || !find_first_signal(study, &first_signal, err) ||
        !tr_timetable_make(&b->timetable, market, b->plan, first_signal, err) ||
        !tr_walk_windows(b->plan, &b->timetable, &b->windows, err) ||
        !tr_trace_open(&b->trace, &b->timetable, err))
        return false;
    b->span = (tr_scored_range){
        tr_market_time(market, b->timetable.first_time),
        tr_market_time(market, market->time_count - 1), b->timetable.bar_count - 1,
        b->plan->periods_per_year ? b->plan->periods_per_year : tr_market_periods_per_year(market)};
    size_t begin, end;
    tr_backtest_plan_share(b->plan, &begin, &end);
    b->share = end - begin;
    b->wanted = calloc(b->plan->grid.set_count, 1);
    if (!b->wanted) return tr_fail_memory(err);
    memset(b->wanted + begin, 1, b->share);
    b->sweep = tr_sweep_new(study->device, market, study->strategy, &b->timetable, err);
    return b->sweep != NULL;
}

static bool skip_set(void *context, sqlite3_stmt *row, tr_error *err)
{
    backtest *b = context;
    size_t set = (size_t)sqlite3_column_int64(row, 0) - 1;
    if (set >= b->plan->grid.set_count || !b->wanted[set])
        return tr_fail(err, "the interrupted sweep is damaged; use another --name or --db");
    b->wanted[set] = 0;
    b->done++;
    return true;
}

static bool start_run(backtest *b, tr_error *err)
{
    tr_run *run = b->study->run;
    if (!tr_run_start(run, b->resuming ? TR_RUN_RESUME_DRAFT : tr_study_mode(b->study),
                      b->share > 1, b->study->settings, err))
        return false;
    sqlite3 *db = tr_run_db(run);
    int64_t folds = 0;
    bool ok = tr_sql_begin(db, err) && tr_record_create(run, b->plan, err) &&
              tr_sql_integer(db, &folds, err, "SELECT count(*) FROM %sfolds", tr_run_prefix(run)) &&
              (folds || tr_walk_create(b->study, &b->timetable, b->windows, err)) &&
              tr_sql_each(db, skip_set, b, err, "SELECT set_id FROM %ssets", tr_run_prefix(run));
    return tr_sql_end(db, ok, err);
}

static bool report_progress(const backtest *b, tr_error *err)
{
    return tr_study_progress(b->study, (uint64_t)b->done * b->study->market->rows.count,
                             b->share ? (double)b->done / (double)b->share : 1, err);
}

static bool run_sets(backtest *b, tr_error *err)
{
    tr_run *run = b->study->run;
    for (size_t tile = 0;;) {
        tr_sweep_results results;
        if (!report_progress(b, err) ||
            !tr_sweep_next(b->sweep, b->wanted, &tile, b->windows, &results, err))
            return false;
        if (results.line_count == 0) return true;
        bool ok = tr_sql_begin(tr_run_db(run), err) &&
                  tr_record_sets(run, &b->plan->grid, &b->span, &results, err) &&
                  tr_walk_offer(run, b->windows, b->span.periods_per_year, &results, err);
        if (!tr_sql_end(tr_run_db(run), ok, err)) return false;
        for (size_t line = 0; line < results.line_count; line++)
            b->done += results.sets[line] != TR_NO_SET;
    }
}

/* `place` is the set's, from 0 for the best. */
static bool record_details(backtest *b, size_t set, size_t place, tr_error *err)
{
    tr_run *run = b->study->run;
    const tr_market *market = b->study->market;
    bool holdings = place < b->plan->holding_sets;
    return report_progress(b, err) &&
           tr_trace_set(&b->trace, b->sweep, set, holdings || place == 0, b->plan->cost_rate,
                        err) &&
           (place > 0 || tr_record_summary(run, "best", TR_INTEGER(set + 1),
                                           TR_INTEGER(tr_count_forced_exits(&b->trace, market)),
                                           &b->span, &b->trace.outcome, err)) &&
           (place >= b->plan->equity_sets || tr_record_equity(run, market, set, &b->trace, err)) &&
           (!holdings || tr_record_positions(run, market, set, &b->trace, err));
}

static bool record_best(backtest *b, tr_error *err)
{
    size_t *sets = NULL;
    size_t count = 0;
    bool ok = tr_record_find_best(b->study->run, b->plan, &sets, &count, err);
    for (size_t place = 0; ok && place < count; place++)
        ok = record_details(b, sets[place], place, err);
    free(sets);
    return ok;
}

static bool note_idle_parameters(const backtest *b, tr_error *err)
{
    const tr_strategy *strategy = b->study->strategy;
    uint32_t used = tr_recipe_parameters(strategy, &strategy->position) |
                    tr_recipe_parameters(strategy, &strategy->share);
    for (size_t i = 0; i < b->plan->grid.parameter_count; i++) {
        const tr_parameter *parameter = &b->plan->grid.parameters[i];
        if (!tr_notes_add(
                b->study->notes, "idle_parameter", parameter->count > 1 && !(used >> i & 1), err,
                "--param %s changes nothing in --%s or --where", parameter->name, b->plan->option))
            return false;
    }
    return true;
}

static bool finish(backtest *b, tr_error *err)
{
    const tr_study *study = b->study;
    tr_run *run = study->run;
    bool ok = tr_trace_benchmark(&b->trace, b->sweep, err) && tr_sql_begin(tr_run_db(run), err) &&
              tr_record_bars(run, study->market, &b->trace, err) &&
              tr_record_summary(run, "benchmark", TR_NULL_CELL, TR_NULL_CELL, &b->span,
                                &b->trace.outcome, err) &&
              record_best(b, err) && tr_walk_trace(study, b->sweep, &b->trace, err) &&
              tr_walk_join(run, b->plan->cost_rate, err) && note_idle_parameters(b, err) &&
              tr_groups_report(study->market->groups, study->notes, err) &&
              tr_record_note_exits(run, study->notes, err) && report_progress(b, err) &&
              tr_study_publish(study, b->share, err);
    return tr_sql_end(tr_run_db(run), ok, err);
}

bool tr_study_backtest(const tr_study *study, size_t *resumed, tr_error *err)
{
    backtest b = {.study = study, .plan = study->strategy->plan};
    bool ok = prepare(&b, err) && start_run(&b, err);
    *resumed = b.done;
    ok = ok && run_sets(&b, err) && finish(&b, err);
    tr_sweep_free(b.sweep);
    tr_trace_free(&b.trace);
    tr_timetable_free(&b.timetable);
    free(b.wanted);
    return ok;
}
