/* A search evolves its islands, or takes them from its shards, and then reaches its verdict. */
#include "engine/store/research/search.h"
#include "engine/store/research/shard.h"
#include "tools/jobs/research/backtest.h"

#include <inttypes.h>

/* A draft keeps its islands in this blob, and a finished shard in its state. */
static const char draft_blob[] = "islands";

/* Saving takes at most a tenth of the time. */
enum { LEAST_SAVE_GAP_NS = 250000000, WORK_PER_SAVE = 10 };

typedef struct {
    tr_job *job;
    tr_search search;
    tr_tables tables;
    tr_excerpt fingerprint;
} search_job;

static bool save(search_job *own, const char *blob, tr_error *err)
{
    tr_bytes state = {0};
    tr_search_save(&own->search, &state);
    bool ok =
        tr_bytes_ok(&state, err) && tr_tables_begin(&own->tables, err) &&
        tr_run_save_blob(own->job->run, blob, state.length ? state.data : "", state.length, err);
    tr_bytes_free(&state);
    return ok;
}

static bool resume(search_job *own, tr_error *err)
{
    tr_bytes state = {0};
    bool ok = tr_run_load_blob(own->job->run, draft_blob, &state, err) &&
              (!state.length ||
               tr_search_restore(&own->search, own->job->settings.study.shard, &state, err));
    if (ok) own->job->summary->sets_resumed = tr_search_tried(&own->search).tried;
    tr_bytes_free(&state);
    return ok;
}

static bool evolve(search_job *own, tr_error *err)
{
    tr_job *job = own->job;
    if (job->mode == TR_RUN_RESUME_DRAFT && !resume(own, err)) return false;
    int64_t due_ns = 0;
    for (tr_search_count count;
         count = tr_search_tried(&own->search), count.tried < count.budget;) {
        tr_job_enter(job, TR_STAGE_COMPUTE);
        if (!tr_search_step(&own->search, tr_job_progress(job), err)) return false;
        int64_t now_ns = tr_steady_ns();
        if (!job->settings.output.db || now_ns < due_ns) continue;
        tr_job_enter(job, TR_STAGE_OUTPUT);
        if (!save(own, draft_blob, err) || !tr_tables_commit(&own->tables, err)) return false;
        due_ns = now_ns + LEAST_SAVE_GAP_NS + WORK_PER_SAVE * (tr_steady_ns() - now_ns);
    }
    tr_evaluator_release(own->search.evaluator);
    return true;
}

static bool take_shard(search_job *own, const char *path, tr_shard shard, tr_error *err)
{
    tr_shard_file file = {0};
    tr_bytes state = {0};
    bool ok = tr_shard_open(&file, path, own->job->settings.output.name, NULL, err) &&
              (!strcmp(file.settings.study.fingerprint, own->fingerprint.text) ||
               tr_fail_file(err, path, "the input that it searched has changed since")) &&
              tr_store_load_state(file.db, file.record.id, &state, err) &&
              (tr_search_restore(&own->search, shard, &state, err) || tr_wrap_file(err, path));
    tr_bytes_free(&state);
    tr_shard_close(&file);
    return ok;
}

static bool take_shards(search_job *own, tr_error *err)
{
    const tr_texts *parts = &own->job->settings.search.parts;
    for (size_t i = 0; i < parts->count; i++)
        if (!take_shard(own, parts->items[i].text, (tr_shard){i + 1, parts->count}, err))
            return false;
    return true;
}

static bool store_ic(void *context, size_t time, size_t score, size_t horizon,
                     const tr_factor_time *measures, tr_error *err)
{
    (void)horizon;
    search_job *own = context;
    return tr_search_add_ic(&own->tables, &own->search, time, score, measures->ic, err);
}

static bool warn(const search_job *own, tr_error *err)
{
    const tr_search *search = &own->search;
    const tr_settings *settings = search->settings;
    tr_notes *notes = &own->job->summary->notes;
    uint64_t tried = tr_search_tried(search).tried;
    size_t times = search->holdout.end - search->holdout.first;
    size_t enough = 4 * (tr_newey_west_lags(settings->search.horizon) + 1);
    bool is_whole = settings->study.shard.count == 1;
    return tr_joins_report(settings->joins, notes, err) &&
           tr_notes_add(
               notes, "idle_shard", search->first_island == search->end_island, err,
               "this shard has nothing to do: give at least as many --islands as shards") &&
           tr_notes_add(notes, "few_formulas", is_whole && tried < settings->search.budget, err,
                        "the search ran out of new formulas after %" PRIu64, tried) &&
           tr_notes_add(notes, "short_holdout", times < enough, err,
                        "with only %zu held-out times, hardly anything can pass; this horizon "
                        "wants %zu or more",
                        times, enough);
}

/* The share of the search that is done stays whole meanwhile. */
static bool report_verdict(void *context, uint64_t rows, double done, tr_error *err)
{
    (void)rows, (void)done;
    const search_job *own = context;
    uint64_t all = tr_search_tried(&own->search).tried * own->search.evaluator->market->rows.count;
    return tr_progress_report(tr_job_progress(own->job), all, 1, err);
}

static bool conclude(search_job *own, tr_error *err)
{
    tr_job *job = own->job;
    tr_verdict verdict = {{report_verdict, own}, store_ic, .context = own};
    job->summary->rows_out = tr_search_tried(&own->search).tried;
    tr_job_enter(job, TR_STAGE_COMPUTE);
    return (tr_properties_get(&job->settings.given, "shard")
                ? save(own, TR_STATE_BLOB, err)
                : tr_tables_begin(&own->tables, err)) &&
           tr_run_save_blob(job->run, draft_blob, "", 0, err) &&
           tr_search_create(&own->tables, &own->search, err) &&
           (job->settings.study.shard.count > 1 || tr_verdict_reach(&verdict, &own->search, err)) &&
           tr_search_add_finalists(&own->tables, &own->search, &verdict, err) && warn(own, err);
}

static bool run_search(search_job *own, tr_evaluator *evaluator, tr_error *err)
{
    tr_job *job = own->job;
    tr_settings *settings = &job->settings;
    bool merges = settings->search.parts.count;
    own->tables.run = job->run;
    /* Only what is stored is ever resumed or merged. */
    bool ok = tr_search_split(&own->search, evaluator, err) &&
              (!(settings->output.db || merges) ||
               (tr_market_fingerprint(evaluator->market, settings, NULL, &own->fingerprint, err) &&
                tr_backtest_choose_mode(job, own->fingerprint.text, err)));
    bool is_resumable = settings->output.db && !merges;
    return ok && (!merges || take_shards(own, err)) &&
           (!is_resumable || tr_run_reveal(job->run, err)) &&
           tr_run_start(job->run, job->mode, is_resumable, settings, err) &&
           (merges || evolve(own, err)) && conclude(own, err);
}

bool tr_job_search(const tr_settings *settings, const tr_job_hooks *hooks, tr_job_summary *summary,
                   tr_error *err)
{
    tr_study study = {.job = {"search", hooks, summary}};
    search_job own = {&study.job, .search = {&study.job.settings, &study.offered}};
    tr_graph *words =
        tr_study_open(&study, settings, err) ? tr_search_open(&own.search, err) : NULL;
    /* That graph is about as much work as this many candidates. */
    uint64_t passes = settings->search.parts.count ? 1 : settings->search.budget / 50 + 1;
    bool ok = words && tr_study_read(&study, words, passes / settings->study.shard.count, err) &&
              run_search(&own, study.evaluator, err);
    tr_tables_close(&own.tables);
    tr_graph_free(words);
    tr_search_free(&own.search);
    return tr_study_end(&study, ok, err);
}
