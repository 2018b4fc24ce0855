#include "engine/store/profiles.h"

enum { BINS_IN_A_COMMIT = 1 << 19 };

bool tr_profile_tables_open(tr_profile_tables *tables, tr_error *err)
{
    tables->bin_count = tables->committed_count = 0;
    return tr_tables_begin(&tables->rows, err) &&
           tr_tables_create(tables->rows.run, "schema/profile.sql", NULL, err) &&
           tr_tables_commit(&tables->rows, err);
}

static bool add_summary(tr_profile_tables *tables, const tr_price_profile *profile, tr_error *err)
{
    enum { LEADING = 5 };
    char time[TR_TIME_TEXT_BYTES];
    tr_time_text(tables->calendar, tables->dates_only, profile->time_ns, time);
    tr_sql_value row[LEADING + TR_SUMMARY_COLUMNS] = {
        TR_INTEGER(tables->bin_count), TR_INTEGER(tables->bin_count + profile->bin_count - 1),
        TR_TEXT(tr_symbols_name(tables->symbols, profile->symbol)), TR_TEXT(time),
        TR_INTEGER(profile->time_ns)};
    for (size_t i = 0; i < TR_SUMMARY_COLUMNS; i++)
        row[LEADING + i] = TR_REAL(profile->summary[i]);
    return tr_tables_insert(&tables->rows, "profiles", row, LEADING + TR_SUMMARY_COLUMNS, err);
}

bool tr_profile_tables_add(tr_profile_tables *tables, const tr_price_profile *profile,
                           tr_error *err)
{
    if (!tr_tables_begin(&tables->rows, err) || !add_summary(tables, profile, err)) return false;
    sqlite3_stmt *insert = tr_tables_inserter(&tables->rows, "bins", 1 + TR_BIN_COLUMNS, err);
    if (!insert) return false;
    for (size_t bin = 0; bin < profile->bin_count; bin++) {
        sqlite3_bind_int64(insert, 1, tables->bin_count++);
        for (int column = 0; column < TR_BIN_COLUMNS; column++)
            sqlite3_bind_double(insert, 2 + column, profile->bins[column][bin]);
        if (!tr_sql_step(insert, err)) return false;
    }
    return tables->bin_count - tables->committed_count < BINS_IN_A_COMMIT ||
           tr_profile_tables_commit(tables, err);
}

bool tr_profile_tables_commit(tr_profile_tables *tables, tr_error *err)
{
    tables->committed_count = tables->bin_count;
    return tr_tables_commit(&tables->rows, err);
}

bool tr_profile_tables_publish(tr_profile_tables *tables, const tr_run_report *report,
                               tr_error *err)
{
    return tr_tables_begin(&tables->rows, err) &&
           tr_tables_create(tables->rows.run, "schema/profile_indexes.sql", NULL, err) &&
           tr_run_publish(tables->rows.run, report, err) && tr_tables_commit(&tables->rows, err);
}

void tr_profile_tables_close(tr_profile_tables *tables)
{
    tr_tables_close(&tables->rows);
    if (tables->rows.run) tr_sql_roll_back(tr_run_db(tables->rows.run));
}
