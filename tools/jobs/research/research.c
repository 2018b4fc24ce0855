#include "tools/jobs/research/research.h"

#include "engine/pipeline/choice.h"
#include "engine/store/research/backtest.h"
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
    tr_run *run;
    tr_progress progress;
    tr_study_counts counts;
} job;

static bool open_job(job *j, const tr_settings *settings, const tr_research_hooks *hooks,
                     tr_research_summary *summary, tr_error *err)
{
    *summary = (tr_research_summary){0};

    j->hooks = hooks;
    j->summary = summary;
    j->name = settings->output.name;
    j->progress = (tr_progress){hooks->on_progress, hooks->context};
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
    j->run = tr_run_open(path ? path : j->temporary.data, j->name, kind, err);
    return j->run && (!tr_run_published(j->run) || tr_study_mode(&j->settings) == TR_RUN_REPLACE ||
                      tr_run_start(j->run, TR_RUN_NEW, false, &j->settings, err));
}

static bool open_device(job *j, tr_error *err)
{
    const char *name = j->settings.device.name;
    tr_set_range sets = tr_grid_shard(&j->strategy.grid, j->settings.study.shard);
    uint64_t rows = tr_input_estimated_rows(j->loader.input);
    j->market.device =
        tr_choose_device(name, &j->strategy.graph, rows * (sets.end - sets.begin), err);
    if (!j->market.device) return false;
    snprintf(j->summary->device, sizeof j->summary->device, "%s", tr_device_name(j->market.device));
    return true;
}

/* A mistake in the request leaves no file behind. */
static bool load(job *j, const char *kind, tr_error *err)
{
    if (!tr_strategy_open(&j->strategy, &j->settings, err) ||
        !tr_backtest_check_names(&j->strategy.grid, err) ||
        !tr_loader_open(&j->loader, &j->settings, &j->market, &j->strategy, j->hooks, err) ||
        !open_device(j, err) || !open_run(j, kind, err) ||
        !tr_loader_read(&j->loader, j->run, &j->summary->notes, err))
        return false;
    j->summary->rows_read = j->loader.rows_read;
    tr_loader_free(&j->loader);
    j->summary->symbol_count = j->market.lane_count;
    return true;
}

static bool close_job(job *j, bool ok, tr_error *err)
{
    const tr_research_hooks *hooks = j->hooks;
    tr_run_report report = {j->market.device ? j->summary->device : NULL, j->summary->rows_read,
                            j->counts.rows, &j->summary->notes, NULL};
    ok = ok && tr_sql_end(tr_run_db(j->run), tr_run_publish(j->run, &report, err), err) &&
         (!hooks->on_stored || hooks->on_stored(hooks->context, tr_run_db(j->run), j->name, err));
    tr_run_close(j->run);
    if (j->temporary.data) unlink(j->temporary.data);
    tr_bytes_free(&j->temporary);
    tr_loader_free(&j->loader);
    tr_strategy_free(&j->strategy);
    tr_market_free(&j->market);
    tr_device_close(j->market.device);
    tr_settings_free(&j->settings);
    return ok;
}

bool tr_research_backtest(const tr_settings *settings, const tr_research_hooks *hooks,
                          tr_research_summary *summary, tr_error *err)
{
    job j = {0};
    bool ok = open_job(&j, settings, hooks, summary, err) && load(&j, "backtest", err) &&
              tr_backtest_write(j.run, &j.settings, &j.market, &j.strategy, j.progress,
                                &summary->notes, &j.counts, err);
    summary->set_count = j.counts.rows;
    summary->sets_resumed = j.counts.resumed;
    return close_job(&j, ok, err);
}

bool tr_research_factor(const tr_settings *settings, const tr_research_hooks *hooks,
                        tr_research_summary *summary, tr_error *err)
{
    job j = {0};
    bool ok = open_job(&j, settings, hooks, summary, err) && load(&j, "factor", err) &&
              tr_factor_write(j.run, &j.settings, &j.market, &j.strategy, j.progress,
                              &summary->notes, &j.counts, err);
    return close_job(&j, ok, err);
}

bool tr_research_merge(const tr_settings *settings, const tr_research_hooks *hooks,
                       tr_research_summary *summary, tr_error *err)
{
    job j = {0};
    bool ok = open_job(&j, settings, hooks, summary, err) && open_run(&j, "backtest", err) &&
              tr_merge_write(j.run, &j.settings, j.progress, &summary->notes, &j.counts, err);
    summary->set_count = j.counts.rows;
    return close_job(&j, ok, err);
}
