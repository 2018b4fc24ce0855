/* The life of a run: claimed, drafted, published, continued. */
#include "engine/base/memory.h"
#include "engine/store/catalog.h"
#include "engine/store/claim.h"
#include "engine/store/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tr_run {
    sqlite3 *db;
    const char *wal_path; /* the connection's */
    tr_claim claim;
    tr_run_record published;
    tr_run_record draft;
    tr_run_record current; /* the run being written; it has settings until they are recorded */
    int64_t pass;
    int64_t started_ns;
    sqlite3_stmt *hold_bad_row; /* NULL while none waits */
    bool views_changed;
    bool needs_bad_rows_view; /* even with no rows, so that a query of it never fails */
};

static bool check_name(const char *name, tr_error *err)
{
    size_t length = strlen(name);
    if (length == 0 || length > TR_MAX_RUN_NAME_BYTES)
        return tr_fail_usage(err, "--name needs 1 to %d bytes", TR_MAX_RUN_NAME_BYTES);
    for (size_t i = 0, step; i < length; i += step) {
        step = tr_printable_length(name + i, length - i);
        if (!step)
            return tr_fail_usage(err, "--name '%s' is not printable UTF-8",
                                 tr_show(name, length).text);
    }
    if (!sqlite3_strnicmp(name, "sqlite_", 7) || !sqlite3_strnicmp(name, "tickrank_", 9) ||
        !sqlite3_strnicmp(name, "_tickrank_", 10))
        return tr_fail_usage(err, "--name '%s' is reserved: it starts with sqlite_ or tickrank_",
                             name);
    return true;
}

tr_run *tr_run_open(const char *path, const char *name, const char *kind, tr_error *err)
{
    if (!check_name(name, err)) return NULL;
    tr_run *run = tr_allocate(sizeof *run, err);
    if (!run) return NULL;
    snprintf(run->current.name, sizeof run->current.name, "%s", name);
    snprintf(run->current.kind, sizeof run->current.kind, "%s", kind);
    run->started_ns = tr_wall_ns();
    run->db = tr_store_open(path, err);
    if (run->db && tr_claim_try(&run->claim, run->db, name, err) &&
        (run->claim.path ||
         tr_store_fail(run->db, err, "'%s' is locked: another process is writing it", name)) &&
        tr_store_find(run->db, name, false, &run->published, err) &&
        tr_store_find(run->db, name, true, &run->draft, err)) {
        run->wal_path = sqlite3_filename_wal(sqlite3_db_filename(run->db, "main"));
        return run;
    }
    tr_run_close(run);
    return NULL;
}

/* Drops the runs of a name whose status passes the test. The name must be claimed. */
static bool drop_named(sqlite3 *db, const char *name, const char *test, tr_error *err)
{
    for (;;) {
        int64_t id = 0;
        if (!tr_sql_integer(db, &id, err,
                            "SELECT id FROM tickrank_runs WHERE name = %Q AND status %s", name,
                            test))
            return false;
        if (!id) return true;
        if (!tr_catalog_drop(db, id, err)) return false;
    }
}

/* If this fails, the next writer of the file sweeps the draft away. */
static void drop_own_draft(tr_run *run)
{
    tr_error ignored;
    int64_t drafts = 0;
    if (tr_sql_integer(run->db, &drafts, &ignored,
                       "SELECT count(*) FROM tickrank_runs WHERE id = %lld AND status = 'draft'",
                       (long long)run->current.id) &&
        drafts && tr_sql_begin(run->db, &ignored))
        tr_sql_end(run->db, tr_catalog_drop(run->db, run->current.id, &ignored), &ignored);
}

void tr_run_close(tr_run *run)
{
    if (!run) return;
    if (run->current.id) {
        tr_sql_roll_back(run->db);
        drop_own_draft(run);
    }
    tr_run_forget_bad_rows(run);
    sqlite3_close_v2(run->db);
    tr_claim_release(&run->claim);
    tr_properties_free(&run->published.settings);
    tr_properties_free(&run->draft.settings);
    tr_properties_free(&run->current.settings);
    free(run);
}

const tr_run_record *tr_run_published(const tr_run *run)
{
    return run->published.id ? &run->published : NULL;
}

const tr_run_record *tr_run_draft(const tr_run *run)
{
    return run->draft.id ? &run->draft : NULL;
}

/* Frees the space of drafts whose writers were killed. */
static bool sweep_drafts(tr_run *run, tr_error *err)
{
    tr_properties drafts = {0};
    bool ok = tr_sql_each(run->db, tr_sql_take_pair, &drafts, err,
                          "SELECT name, kind FROM tickrank_runs WHERE status = 'draft'"
                          " AND name <> %Q",
                          run->current.name);
    for (size_t i = 0; ok && i < drafts.count; i++) {
        tr_claim claim = {0};
        ok = tr_claim_try(&claim, run->db, drafts.items[i].name, err) &&
             (!claim.path || drop_named(run->db, drafts.items[i].name, "= 'draft'", err));
        tr_claim_release(&claim);
    }
    tr_properties_free(&drafts);
    return ok;
}

static bool record_pass(tr_run *run, tr_run_report report, tr_error *err)
{
    if (!report.settings && run->current.settings.count) report.settings = &run->current.settings;
    tr_pass pass = {run->current.id, run->pass, run->started_ns};
    if (!tr_catalog_record(run->db, pass, &report, err)) return false;
    tr_properties_free(&run->current.settings);
    return true;
}

static bool start_draft(tr_run *run, bool resumable, tr_error *err)
{
    if (!drop_named(run->db, run->current.name, "<> 'published'", err) ||
        !tr_sql_run(run->db, err,
                    "INSERT INTO tickrank_runs (name, kind, status) VALUES (%Q,%Q,%Q)",
                    run->current.name, run->current.kind, resumable ? "resumable" : "draft"))
        return false;
    tr_catalog_number(&run->current, sqlite3_last_insert_rowid(run->db));
    run->pass = 1;
    /* Whoever resumes it needs its settings. */
    return !resumable || record_pass(run, (tr_run_report){0}, err);
}

static bool start_pass(tr_run *run, const tr_run_record *record, tr_error *err)
{
    if (!record->id)
        return tr_store_fail(run->db, err, "it has no run named '%s'", run->current.name);
    tr_catalog_number(&run->current, record->id);
    run->pass = 1;
    return drop_named(run->db, run->current.name, "= 'draft'", err) &&
           tr_sql_integer(run->db, &run->pass, err,
                          "SELECT max(pass) + 1 FROM tickrank_passes WHERE run = %lld",
                          (long long)record->id);
}

bool tr_run_check_mode(const tr_run *run, tr_run_mode mode, tr_error *err)
{
    bool could_append = !strcmp(run->published.kind, "run") && !strcmp(run->current.kind, "run");
    return mode != TR_RUN_NEW || !run->published.id ||
           tr_store_fail(run->db, err,
                         "a run named '%s' already exists; use --replace%s or another --name",
                         run->current.name, could_append ? ", --append" : "");
}

bool tr_run_start(tr_run *run, tr_run_mode mode, bool resumable, const tr_settings *settings,
                  tr_error *err)
{
    if (!tr_run_check_mode(run, mode, err)) return false;
    tr_sql_roll_back(run->db);
    tr_properties_free(&run->current.settings);
    bool ok = tr_properties_add_all(&run->current.settings, &settings->given, err) &&
              tr_sql_begin(run->db, err) && sweep_drafts(run, err);
    if (mode == TR_RUN_NEW || mode == TR_RUN_REPLACE)
        ok = ok && start_draft(run, resumable, err);
    else
        ok = ok && start_pass(run, mode == TR_RUN_CONTINUE ? &run->published : &run->draft, err);
    run->needs_bad_rows_view = settings->reading.skip_bad || !strcmp(run->current.kind, "live");
    run->current.is_draft = mode != TR_RUN_CONTINUE;
    run->views_changed = run->current.is_draft;
    if (tr_sql_end(run->db, ok, err)) return true;
    run->current.id = 0;
    return false;
}

sqlite3 *tr_run_db(const tr_run *run)
{
    return run->db;
}

const char *tr_run_prefix(const tr_run *run)
{
    return run->current.prefix;
}

const tr_run_record *tr_run_current(const tr_run *run)
{
    return &run->current;
}

/* A bad row may be any bytes, and clients fail on text that is not UTF-8. */
static bool bind_readable(sqlite3_stmt *insert, int place, const char *text, size_t length)
{
    char readable[TR_BAD_ROW_BYTES + 8];
    size_t used = 0;
    for (size_t i = 0, step; i < length && used < TR_BAD_ROW_BYTES; i += step ? step : 1) {
        step = text[i] == '\t' ? 1 : tr_printable_length(text + i, length - i);
        if (step)
            memcpy(readable + used, text + i, step);
        else
            sqlite3_snprintf(5, readable + used, "\\x%02x", (unsigned char)text[i]);
        used += step ? step : 4;
    }
    return sqlite3_bind_text(insert, place, readable, (int)used, SQLITE_TRANSIENT) == SQLITE_OK;
}

/* They wait in a temporary table, which takes no lock on the file and little memory. */
bool tr_run_add_bad_row(tr_run *run, const tr_bad_row *row, tr_error *err)
{
    if (!run->hold_bad_row &&
        tr_sql_run(run->db, err,
                   "CREATE TEMP TABLE IF NOT EXISTS _tickrank_skipped (source, line, cause, text);"
                   "DELETE FROM _tickrank_skipped"))
        run->hold_bad_row =
            tr_sql_prepare(run->db, err, "INSERT INTO _tickrank_skipped VALUES (?,?,?,?)");
    sqlite3_stmt *insert = run->hold_bad_row;
    if (!insert) return false;
    sqlite3_bind_int64(insert, 2, (int64_t)row->line);
    bool is_bound = bind_readable(insert, 1, row->file, strlen(row->file)) &&
                    bind_readable(insert, 3, row->cause, strlen(row->cause)) &&
                    bind_readable(insert, 4, row->text, row->text_length);
    return is_bound ? tr_sql_step(insert, err) : tr_fail_memory(err);
}

void tr_run_forget_bad_rows(tr_run *run)
{
    sqlite3_finalize(run->hold_bad_row);
    run->hold_bad_row = NULL;
}

static bool store_bad_rows(tr_run *run, tr_error *err)
{
    if (!run->needs_bad_rows_view && !run->hold_bad_row) return true;
    bool ok =
        tr_tables_create(run, "schema/bad_rows.sql", NULL, err) &&
        (!run->hold_bad_row ||
         tr_sql_run(run->db, err, "INSERT INTO %sbad_rows SELECT %lld, * FROM _tickrank_skipped",
                    run->current.prefix, (long long)run->pass));
    tr_run_forget_bad_rows(run);
    return ok;
}

/* The name may be held by a view of this run, or of the one that it will replace. */
static bool check_view_name(tr_run *run, const char *suffix, tr_error *err)
{
    int64_t taken = 0;
    return tr_sql_integer(run->db, &taken, err,
                          "SELECT count(*) FROM sqlite_master WHERE name = '%q%q' COLLATE NOCASE"
                          " AND type <> 'trigger' AND NOT (type = 'view' AND EXISTS (SELECT 1"
                          " FROM tickrank_runs JOIN _tickrank_views ON run = id WHERE name = %Q"
                          " AND status = 'published' AND suffix = %Q"
                          " AND instr(sql, '_tickrank_' || id || '_')))",
                          run->current.name, suffix, run->current.name, suffix) &&
           (!taken ||
            tr_store_fail(run->db, err, "another table or view is named '%s%s'; use another --name",
                          run->current.name, suffix));
}

bool tr_run_add_view(tr_run *run, const char *suffix, const char *select, tr_error *err)
{
    run->views_changed = true;
    /* The comment marks the view as this run's, whatever it reads. */
    return check_view_name(run, suffix, err) &&
           tr_sql_run(run->db, err, "REPLACE INTO _tickrank_views VALUES (%lld, %Q, '/* %q */ %q')",
                      (long long)run->current.id, suffix, run->current.prefix, select);
}

static bool create_views(tr_run *run, tr_error *err)
{
    tr_properties views = {0};
    bool ok = tr_sql_each(run->db, tr_sql_take_pair, &views, err,
                          "SELECT suffix, query FROM _tickrank_views WHERE run = %lld",
                          (long long)run->current.id);
    for (size_t i = 0; ok && i < views.count; i++) {
        const char *suffix = views.items[i].name;
        ok = check_view_name(run, suffix, err) &&
             tr_sql_run(run->db, err, "DROP VIEW IF EXISTS \"%w%w\"; CREATE VIEW \"%w%w\" AS %s",
                        run->current.name, suffix, run->current.name, suffix, views.items[i].value);
    }
    tr_properties_free(&views);
    return ok;
}

bool tr_run_publish(tr_run *run, const tr_run_report *report, tr_error *err)
{
    if (!store_bad_rows(run, err)) return false;
    if (run->current.is_draft &&
        !(drop_named(run->db, run->current.name, "= 'published'", err) &&
          tr_sql_run(run->db, err, "UPDATE tickrank_runs SET status = 'published' WHERE id = %lld",
                     (long long)run->current.id)))
        return false;
    run->current.is_draft = false;
    if (run->views_changed && !create_views(run, err)) return false;
    run->views_changed = run->needs_bad_rows_view = false;
    return record_pass(run, *report, err);
}

uint64_t tr_run_wal_bytes(const tr_run *run)
{
    return tr_store_wal_bytes(run->wal_path);
}
