#include "engine/store/profiles.h"

enum { BINS_IN_A_COMMIT = 1 << 19 };

bool tr_profile_store(tr_tables *tables, const tr_columns *columns, const tr_price_profile *profile,
                      uint64_t first_bin, tr_error *err)
{
    enum { LEADING = 5 };
    uint64_t end = first_bin + profile->bin_count;
    char time[TR_TIME_TEXT_BYTES];
    tr_time_text(columns->calendar, columns->dates_only, profile->time_ns, time);
    tr_sql_value row[LEADING + TR_SUMMARY_COLUMNS] = {
        TR_INTEGER(first_bin), TR_INTEGER(end - 1),
        TR_TEXT(tr_symbols_name(columns->symbols, profile->symbol)), TR_TEXT(time),
        TR_INTEGER(profile->time_ns)};
    for (size_t i = 0; i < TR_SUMMARY_COLUMNS; i++)
        row[LEADING + i] = TR_REAL(profile->summary[i]);
    if (!tr_tables_begin(tables, err) ||
        !tr_tables_insert(tables, "profiles", row, LEADING + TR_SUMMARY_COLUMNS, err))
        return false;

    sqlite3_stmt *insert = tr_tables_inserter(tables, "bins", 1 + TR_BIN_COLUMNS, err);
    if (!insert) return false;
    for (size_t bin = 0; bin < profile->bin_count; bin++) {
        sqlite3_bind_int64(insert, 1, (int64_t)(first_bin + bin));
        for (int column = 0; column < TR_BIN_COLUMNS; column++)
            sqlite3_bind_double(insert, 2 + column, profile->bins[column][bin]);
        if (!tr_sql_step(insert, err)) return false;
    }
    return end / BINS_IN_A_COMMIT == first_bin / BINS_IN_A_COMMIT || tr_tables_commit(tables, err);
}
