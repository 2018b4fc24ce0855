#include "engine/store/research/shard.h"

bool tr_shard_open(tr_shard_file *shard, const char *path, const char *name, tr_error *err)
{
    tr_shard_close(shard);
    tr_run_record *record = &shard->record;
    shard->db = tr_store_open_to_read(path, err);
    if (!shard->db || !tr_sql_run(shard->db, err, "BEGIN") ||
        !tr_store_find(shard->db, name, false, record, err))
        return false;
    return (record->id && strcmp(record->kind, "backtest") == 0 &&
            tr_properties_get(&record->settings, "fingerprint")) ||
           tr_fail(err, "%s: it has no finished backtest named '%s'",
                   tr_show(path, strlen(path)).text, tr_show(name, strlen(name)).text);
}

void tr_shard_close(tr_shard_file *shard)
{
    tr_properties_free(&shard->record.settings);
    tr_store_close(shard->db);
    shard->db = NULL;
}

typedef struct {
    tr_tables *to;
    const char *table;
    sqlite3_stmt *statement; /* that takes each row; at first NULL, to insert it in the table */
    size_t count;
} copier;

static bool copy_row(void *context, sqlite3_stmt *row, tr_error *err)
{
    copier *c = context;
    int columns = sqlite3_column_count(row);
    if (!c->statement) c->statement = tr_tables_inserter(c->to, c->table, (size_t)columns, err);
    if (!c->statement) return false;
    for (int i = 0; i < columns; i++)
        if (sqlite3_bind_value(c->statement, i + 1, sqlite3_column_value(row, i)) != SQLITE_OK)
            return tr_sql_fail(tr_run_db(c->to->run), err);
    c->count++;
    return tr_sql_step(c->statement, err);
}

static bool copy(const tr_shard_file *shard, tr_tables *to, const char *table, const char *test,
                 tr_error *err)
{
    return tr_sql_each(shard->db, copy_row, &(copier){.to = to, .table = table}, err,
                       "SELECT * FROM %s%s WHERE %s", shard->record.prefix, table, test);
}

bool tr_shard_copy_common(const tr_shard_file *shard, tr_tables *to, bool has_bad_rows,
                          tr_error *err)
{
    return copy(shard, to, "bars", "TRUE", err) && copy(shard, to, "folds", "TRUE", err) &&
           copy(shard, to, "summary", "portfolio = 'benchmark'", err) &&
           (!has_bad_rows || (tr_tables_create(to->run, "schema/bad_rows.sql", NULL, err) &&
                              copy(shard, to, "bad_rows", "TRUE", err)));
}

bool tr_shard_copy_sets(const tr_shard_file *shard, tr_tables *to, size_t *count, tr_error *err)
{
    const char *prefix = shard->record.prefix;
    copier sets = {.to = to, .table = "sets"};
    copier picks = {.to = to, .statement = tr_backtest_offer(to, err)};
    bool ok =
        picks.statement &&
        tr_sql_each(shard->db, copy_row, &sets, err, "SELECT * FROM %ssets", prefix) &&
        tr_sql_each(shard->db, copy_row, &picks, err,
                    "SELECT fold, set_id, train_sharpe FROM %sfolds WHERE set_id NOT NULL", prefix);
    *count += sets.count;
    return ok;
}

bool tr_shard_copy_detail(const tr_shard_file *shard, tr_tables *to, tr_detail detail,
                          tr_error *err)
{
    static const char *const tables[] = {[TR_DETAIL_SUMMARY] = "summary",
                                         [TR_DETAIL_POSITIONS] = "positions",
                                         [TR_DETAIL_FOLD_PATH] = "fold_paths",
                                         [TR_DETAIL_EQUITY] = "equity"};
    bool by_fold = detail.kind == TR_DETAIL_FOLD_PATH;
    char test[32];
    sqlite3_snprintf(sizeof test, test, "%s = %lld", by_fold ? "fold" : "set_id",
                     (long long)(by_fold ? detail.fold : detail.set) + 1);
    return copy(shard, to, tables[detail.kind], test, err);
}
