/* Joins the shards of a sweep. The best sets of the whole are among the best of their shards, so
 * the shards hold every row that one run would have stored. */
#include "engine/base/memory.h"
#include "engine/store/result_tables.h"
#include "tools/jobs/research/walk.h"

#include <stdlib.h>

typedef struct {
    const tr_study *study;
    const char *name;
    tr_settings settings; /* of the first shard */
    tr_backtest_plan plan;
    const char **paths; /* of each shard */
    size_t *best;
    size_t best_count;

    /* The shard that is open. */
    size_t shard;
    sqlite3 *db;
    tr_run_record record;
    tr_settings own;
    sqlite3_stmt *insert;
} merger;

static tr_excerpt show(const char *text)
{
    return tr_show(text, strlen(text));
}

static void close_shard(merger *m)
{
    tr_properties_free(&m->record.settings);
    tr_settings_free(&m->own);
    tr_store_close(m->db);
    m->db = NULL;
}

static bool open_shard(merger *m, const char *path, tr_error *err)
{
    close_shard(m);
    m->db = tr_store_open_to_read(path, err);
    if (!m->db || !tr_sql_run(m->db, err, "BEGIN") ||
        !tr_store_find(m->db, m->name, false, &m->record, err))
        return false;
    const char *fingerprint = tr_properties_get(&m->record.settings, "fingerprint");
    if (!m->record.id || strcmp(m->record.kind, "backtest") != 0 || !fingerprint)
        return tr_fail(err, "%s: it has no finished backtest named '%s'", show(path).text,
                       show(m->name).text);
    const char *wanted = m->settings.study.fingerprint;
    if (wanted && strcmp(wanted, fingerprint) != 0)
        return tr_fail(err,
                       "%s: its data, options or version of tickrank differ from the first shard's",
                       show(path).text);
    return tr_settings_parse(&m->own, TR_FOR_BACKTEST, &m->record.settings, err) ||
           tr_wrap(err, "%s", show(path).text);
}

static bool adopt_settings(merger *m, tr_error *err)
{
    m->settings = m->own;
    m->own = (tr_settings){0};
    if (!tr_backtest_plan_parse(&m->plan, &m->settings, err)) return false;
    m->paths = calloc(m->plan.shard_count, sizeof *m->paths);
    return m->paths || tr_fail_memory(err);
}

static bool place_shard(merger *m, const char *path, tr_error *err)
{
    if (!open_shard(m, path, err)) return false;
    size_t shard = m->own.study.shard.number, count = m->own.study.shard.count;
    if (!m->paths && !adopt_settings(m, err)) return tr_wrap(err, "%s", show(path).text);
    if (count != m->plan.shard_count)
        return tr_fail(err, "%s: it is one of %zu shards, and the first is one of %zu",
                       show(path).text, count, m->plan.shard_count);
    if (m->paths[shard - 1])
        return tr_fail(err, "%s and %s are both shard %zu/%zu", show(m->paths[shard - 1]).text,
                       show(path).text, shard, count);
    m->paths[shard - 1] = path;
    return true;
}

static bool place_shards(merger *m, tr_error *err)
{
    const tr_texts *paths = &m->study->settings->reading.inputs;
    for (size_t i = 0; i < paths->count; i++)
        if (!place_shard(m, paths->items[i].text, err)) return false;
    if (!m->paths) return tr_fail_usage(err, "there are no shards to merge");
    for (size_t i = 0; i < m->plan.shard_count; i++)
        if (!m->paths[i])
            return tr_fail(err, "shard %zu/%zu is missing", i + 1, m->plan.shard_count);
    return true;
}

static bool copy_options(tr_properties *to, const tr_properties *from, bool of_output,
                         tr_error *err)
{
    for (const tr_property *pair = from->items; pair < from->items + from->count; pair++)
        if (tr_option_find(TR_FOR_BACKTEST, pair->name)->is_of_output == of_output &&
            !tr_properties_add(to, pair->name, pair->value, err))
            return false;
    return true;
}

/* The merged run has the settings that one run would have had. */
static bool start_run(merger *m, tr_error *err)
{
    tr_settings merged = m->settings;
    merged.given = (tr_properties){0};
    bool ok = copy_options(&merged.given, &m->settings.given, false, err) &&
              copy_options(&merged.given, &m->study->settings->given, true, err) &&
              tr_run_start(m->study->run, tr_study_mode(m->study), false, &merged, err);
    tr_properties_free(&merged.given);
    return ok;
}

/* Passes a row of the shard to the prepared statement. */
static bool pass_row(void *context, sqlite3_stmt *row, tr_error *err)
{
    merger *m = context;
    for (int i = 0; i < sqlite3_column_count(row); i++)
        if (sqlite3_bind_value(m->insert, i + 1, sqlite3_column_value(row, i)) != SQLITE_OK)
            return tr_sql_fail(sqlite3_db_handle(m->insert), err);
    return tr_sql_step(m->insert, err);
}

/* Copies the rows of a table for which `test`, with `number` for any ?1, holds. */
static bool copy(merger *m, const char *table, const char *test, int64_t number, tr_error *err)
{
    sqlite3_stmt *rows =
        tr_sql_prepare(m->db, err, "SELECT * FROM %s%s WHERE %s", m->record.prefix, table, test);
    if (!rows) return false;
    if (sqlite3_bind_parameter_count(rows)) sqlite3_bind_int64(rows, 1, number);
    m->insert = tr_tables_insert(m->study->run, table, (size_t)sqlite3_column_count(rows), err);
    bool ok = m->insert != NULL;
    int status = SQLITE_DONE;
    while (ok && (status = sqlite3_step(rows)) == SQLITE_ROW)
        ok = pass_row(m, rows, err);
    ok = ok && (status == SQLITE_DONE || tr_sql_fail(m->db, err));
    sqlite3_finalize(rows);
    sqlite3_finalize(m->insert);
    return ok;
}

/* Every shard has read the same input. */
static bool copy_bad_rows(merger *m, tr_error *err)
{
    return !m->own.reading.skip_bad ||
           (tr_run_create_from_schema(m->study->run, "bad_rows", "_bad_rows", NULL, err) &&
            copy(m, "bad_rows", "TRUE", 0, err));
}

static bool copy_sets(merger *m, tr_error *err)
{
    if (m->shard == 0 &&
        !(copy(m, "bars", "TRUE", 0, err) && copy(m, "folds", "TRUE", 0, err) &&
          copy(m, "summary", "portfolio = 'benchmark'", 0, err) && copy_bad_rows(m, err)))
        return false;
    if (!copy(m, "sets", "TRUE", 0, err)) return false;
    m->insert = tr_walk_prepare_offer(m->study->run, err);
    bool ok = m->insert && tr_sql_each(m->db, pass_row, m, err,
                                       "SELECT fold, set_id, train_sharpe FROM %sfolds"
                                       " WHERE set_id NOT NULL",
                                       m->record.prefix);
    sqlite3_finalize(m->insert);
    return ok;
}

static bool copy_fold(void *context, sqlite3_stmt *row, tr_error *err)
{
    return copy(context, "fold_paths", "fold = ?1", sqlite3_column_int64(row, 0), err);
}

static bool copy_details(merger *m, tr_error *err)
{
    size_t begin, end;
    m->plan.shard = m->shard + 1;
    tr_backtest_plan_share(&m->plan, &begin, &end);
    for (size_t place = 0; place < m->best_count; place++) {
        if (m->best[place] < begin || m->best[place] >= end) continue;
        int64_t id = (int64_t)m->best[place] + 1;
        if ((place == 0 && !copy(m, "summary", "set_id = ?1", id, err)) ||
            (place < m->plan.equity_sets && !copy(m, "equity", "set_id = ?1", id, err)) ||
            (place < m->plan.holding_sets && !copy(m, "positions", "set_id = ?1", id, err)))
            return false;
    }
    return tr_sql_each(tr_run_db(m->study->run), copy_fold, m, err,
                       "SELECT fold FROM %sfolds WHERE set_id > %lld AND set_id <= %lld",
                       tr_run_prefix(m->study->run), (long long)begin, (long long)end);
}

static bool for_each_shard(merger *m, bool (*step)(merger *, tr_error *), tr_error *err)
{
    for (m->shard = 0; m->shard < m->plan.shard_count; m->shard++)
        if (!tr_study_progress(m->study, 0, -1, err) || !open_shard(m, m->paths[m->shard], err) ||
            !step(m, err))
            return false;
    return true;
}

static bool check_whole(const merger *m, tr_error *err)
{
    int64_t count = 0;
    tr_run *run = m->study->run;
    return tr_sql_integer(tr_run_db(run), &count, err, "SELECT count(*) FROM %ssets",
                          tr_run_prefix(run)) &&
           ((size_t)count == m->plan.grid.set_count ||
            tr_fail(err, "the shards hold %zu of the grid's %zu sets", (size_t)count,
                    m->plan.grid.set_count));
}

static bool write_run(merger *m, tr_error *err)
{
    tr_run *run = m->study->run;
    bool ok = tr_sql_begin(tr_run_db(run), err) && tr_record_create(run, &m->plan, err) &&
              for_each_shard(m, copy_sets, err) && check_whole(m, err) &&
              tr_record_find_best(run, &m->plan, &m->best, &m->best_count, err) &&
              for_each_shard(m, copy_details, err) && tr_walk_join(run, m->plan.cost_rate, err) &&
              tr_record_note_exits(run, m->study->notes, err) &&
              tr_study_publish(m->study, m->plan.grid.set_count, err);
    return tr_sql_end(tr_run_db(run), ok, err);
}

bool tr_study_merge(const tr_study *study, const char *name, tr_error *err)
{
    merger m = {.study = study, .name = name};
    bool ok = place_shards(&m, err) && start_run(&m, err) && write_run(&m, err);
    close_shard(&m);
    tr_backtest_plan_free(&m.plan);
    tr_settings_free(&m.settings);
    free(m.paths);
    free(m.best);
    return ok;
}
