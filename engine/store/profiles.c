#include "engine/store/profiles.h"

#include "engine/store/result_tables.h"

enum { BINS_IN_A_COMMIT = 1 << 19 };

bool tr_profile_tables_open(tr_profile_tables *tables, tr_error *err)
{
    sqlite3 *db = tr_run_db(tables->run);
    const char *prefix = tr_run_prefix(tables->run);
    tables->bin_count = tables->committed_count = 0;
    if (!tr_sql_begin(db, err) ||
        !tr_run_create_from_schema(tables->run, "profile_summary", "_summary", NULL, err) ||
        !tr_run_create_from_schema(tables->run, "profile", "", NULL, err))
        return false;
    tables->insert_profile = tr_sql_prepare(
        db, err, "INSERT INTO %sprofiles VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)", prefix);
    if (tables->insert_profile)
        tables->insert_bin = tr_sql_prepare(db, err, "INSERT INTO %sbins VALUES (?,?,?,?)", prefix);
    return tr_sql_end(db, tables->insert_bin != NULL, err);
}

static bool add_summary(tr_profile_tables *tables, const tr_price_profile *profile, tr_error *err)
{
    sqlite3_stmt *insert = tables->insert_profile;
    char time[TR_TIME_TEXT_BYTES];
    tr_time_text(tables->calendar, tables->dates_only, profile->time_ns, time);
    sqlite3_bind_int64(insert, 1, tables->bin_count);
    sqlite3_bind_int64(insert, 2, tables->bin_count + (int64_t)profile->bin_count - 1);
    sqlite3_bind_text(insert, 3, tr_symbols_name(tables->symbols, profile->symbol), -1,
                      SQLITE_STATIC);
    sqlite3_bind_text(insert, 4, time, -1, SQLITE_STATIC);
    sqlite3_bind_int64(insert, 5, profile->time_ns);
    for (int column = 0; column < TR_SUMMARY_COLUMNS; column++)
        sqlite3_bind_double(insert, 6 + column, profile->summary[column]);
    return tr_sql_step(insert, err);
}

static bool begin(sqlite3 *db, tr_error *err)
{
    return !sqlite3_get_autocommit(db) || tr_sql_begin(db, err);
}

bool tr_profile_tables_add(tr_profile_tables *tables, const tr_price_profile *profile,
                           tr_error *err)
{
    sqlite3 *db = tr_run_db(tables->run);
    if (!begin(db, err) || !add_summary(tables, profile, err)) return false;
    for (size_t bin = 0; bin < profile->bin_count; bin++) {
        sqlite3_bind_int64(tables->insert_bin, 1, tables->bin_count++);
        for (int column = 0; column < TR_BIN_COLUMNS; column++)
            sqlite3_bind_double(tables->insert_bin, 2 + column, profile->bins[column][bin]);
        if (!tr_sql_step(tables->insert_bin, err)) return false;
    }
    return tables->bin_count - tables->committed_count < BINS_IN_A_COMMIT ||
           tr_profile_tables_commit(tables, err);
}

bool tr_profile_tables_commit(tr_profile_tables *tables, tr_error *err)
{
    sqlite3 *db = tr_run_db(tables->run);
    tables->committed_count = tables->bin_count;
    return sqlite3_get_autocommit(db) || tr_sql_end(db, true, err);
}

bool tr_profile_tables_publish(tr_profile_tables *tables, const tr_run_report *report,
                               tr_error *err)
{
    sqlite3 *db = tr_run_db(tables->run);
    return begin(db, err) &&
           tr_sql_end(db,
                      tr_run_create_from_schema(tables->run, "profile_indexes", NULL, NULL, err) &&
                          tr_run_publish(tables->run, report, err),
                      err);
}

void tr_profile_tables_close(tr_profile_tables *tables)
{
    sqlite3_finalize(tables->insert_profile);
    sqlite3_finalize(tables->insert_bin);
    tables->insert_profile = tables->insert_bin = NULL;
    if (tables->run) tr_sql_roll_back(tr_run_db(tables->run));
}
