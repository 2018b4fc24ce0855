#include "tools/jobs/research/research.h"

#include "engine/pipeline/choice.h"
#include "engine/store/research/record.h"
#include "tools/jobs/research/loader.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const tr_research_hooks *hooks;
    tr_research_summary *summary;
    const char *name;
    tr_bytes temporary; /* the database's path, if no setting names one */
    tr_settings settings;
    tr_market market;
    tr_strategy strategy;
    tr_loader loader;
    tr_study study;
} job;

static bool open_job(job *j, const tr_settings *settings, const tr_research_hooks *hooks,
                     tr_research_summary *summary, tr_error *err)
{
    *summary = (tr_research_summary){0};

    j->hooks = hooks;
    j->summary = summary;
    j->name = settings->output.name;
    j->study = (tr_study){.settings = &j->settings,
                          .market = &j->market,
                          .strategy = &j->strategy,
                          .notes = &summary->notes,
                          .on_progress = hooks->on_progress,
                          .context = hooks->context};
    return tr_settings_parse(&j->settings, settings->command, &settings->given, err);
}

static bool make_temporary(job *j, tr_error *err)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder) folder = "/tmp";
    tr_bytes_printf(&j->temporary, "%s/tickrank-XXXXXX", folder);
    bool ok = tr_bytes_ok(&j->temporary, err);
    int file = ok ? mkstemp(j->temporary.data) : -1;
    if (file >= 0) return close(file) == 0 || tr_fail(err, "%s", strerror(errno));
    if (ok)
        tr_fail(err, "%s: cannot make a temporary file: %s; give --db",
                tr_show(folder, strlen(folder)).text, strerror(errno));
    tr_bytes_free(&j->temporary);
    return false;
}

/* A name that is taken is refused now, not after the work. */
static bool open_run(job *j, const char *kind, tr_error *err)
{
    const char *path = j->settings.output.db;
    if (!path && !make_temporary(j, err)) return false;
    j->study.run = tr_run_open(path ? path : j->temporary.data, j->name, kind, err);
    return j->study.run &&
           (!tr_run_published(j->study.run) || tr_study_mode(&j->study) == TR_RUN_REPLACE ||
            tr_run_start(j->study.run, TR_RUN_NEW, false, &j->settings, err));
}

static bool open_device(job *j, const tr_backtest_plan *plan, tr_error *err)
{
    const char *name = j->settings.device.name;
    size_t begin, end;
    tr_backtest_plan_share(plan, &begin, &end);
    uint64_t rows = tr_input_estimated_rows(j->loader.input);
    j->study.device = tr_choose_device(name, &j->strategy.graph, rows * (end - begin), err);
    if (!j->study.device) return false;
    snprintf(j->summary->device, sizeof j->summary->device, "%s", tr_device_name(j->study.device));
    return true;
}

/* A mistake in the request leaves no file behind. */
static bool load(job *j, const char *kind, const tr_backtest_plan *plan, tr_error *err)
{
    if (!tr_loader_open(&j->loader, &j->study, &j->market, plan, j->hooks, err) ||
        !open_device(j, plan, err) || !open_run(j, kind, err) || !tr_loader_read(&j->loader, err))
        return false;
    tr_loader_free(&j->loader);
    j->summary->rows_read = j->study.rows_read;
    j->summary->symbol_count = j->market.lane_count;
    return true;
}

static bool close_job(job *j, bool ok, tr_error *err)
{
    const tr_research_hooks *hooks = j->hooks;
    ok = ok && (!hooks->on_stored ||
                hooks->on_stored(hooks->context, tr_run_db(j->study.run), j->name, err));
    tr_run_close(j->study.run);
    if (j->temporary.data) unlink(j->temporary.data);
    tr_bytes_free(&j->temporary);
    tr_loader_free(&j->loader);
    tr_strategy_free(&j->strategy);
    tr_market_free(&j->market);
    tr_device_close(j->study.device);
    tr_settings_free(&j->settings);
    return ok;
}

static bool count_sets(const job *j, tr_error *err)
{
    int64_t count = 0;
    bool ok = tr_sql_integer(tr_run_db(j->study.run), &count, err, "SELECT count(*) FROM \"%w\"",
                             j->name);
    j->summary->set_count = (size_t)count;
    return ok;
}

bool tr_research_backtest(const tr_settings *settings, const tr_research_hooks *hooks,
                          tr_research_summary *summary, tr_error *err)
{
    job j = {0};
    tr_backtest_plan plan = {0};
    bool ok = open_job(&j, settings, hooks, summary, err) &&
              tr_backtest_plan_parse(&plan, settings, err) &&
              tr_record_check_names(&plan.grid, err) && load(&j, "backtest", &plan, err) &&
              tr_study_backtest(&j.study, &summary->sets_resumed, err) && count_sets(&j, err);
    ok = close_job(&j, ok, err);
    tr_backtest_plan_free(&plan);
    return ok;
}

bool tr_research_factor(const tr_settings *settings, const tr_research_hooks *hooks,
                        tr_research_summary *summary, tr_error *err)
{
    job j = {0};
    tr_factor_plan plan = tr_factor_plan_of(&settings->study);
    bool ok = open_job(&j, settings, hooks, summary, err) && load(&j, "factor", &plan.score, err) &&
              tr_study_factor(&j.study, &plan, err);
    return close_job(&j, ok, err);
}

bool tr_research_merge(const tr_settings *settings, const tr_research_hooks *hooks,
                       tr_research_summary *summary, tr_error *err)
{
    job j = {0};
    bool ok = open_job(&j, settings, hooks, summary, err) && open_run(&j, "backtest", err) &&
              tr_study_merge(&j.study, j.name, err) && count_sets(&j, err);
    return close_job(&j, ok, err);
}
