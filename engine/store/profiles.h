/* Stores profiles as the views NAME and NAME_summary, which schema/profile.sql describes. */
#ifndef TR_PROFILE_TABLES_H
#define TR_PROFILE_TABLES_H

#include "engine/histogram/profiler.h"
#include "engine/store/tables.h"

/* Start with the run and the next three members set and the others zeroed. */
typedef struct {
    tr_tables rows;
    const tr_symbols *symbols;
    const tr_calendar *calendar;
    bool dates_only;

    int64_t bin_count;
    int64_t committed_count;
} tr_profile_tables;

/* The run must just have been started as a draft, which is committed as it grows. */
bool tr_profile_tables_open(tr_profile_tables *tables, tr_error *err);
bool tr_profile_tables_add(tr_profile_tables *tables, const tr_price_profile *profile,
                           tr_error *err);
bool tr_profile_tables_commit(tr_profile_tables *tables, tr_error *err);
bool tr_profile_tables_publish(tr_profile_tables *tables, const tr_run_report *report,
                               tr_error *err);

/* Rolls back what is not committed. They may then be opened again. */
void tr_profile_tables_close(tr_profile_tables *tables);

#endif
