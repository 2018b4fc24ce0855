/* A factor's rows in the tables of schema/factor.sql. All of it goes inside a transaction. */
#ifndef TR_FACTOR_TABLES_H
#define TR_FACTOR_TABLES_H

#include "engine/portfolio/factor.h"
#include "engine/store/tables.h"

bool tr_factor_create(tr_tables *tables, const tr_samples *samples, tr_error *err);

/* Both are of the samples' present horizon. */
bool tr_factor_add_time(tr_tables *tables, const tr_samples *samples, const tr_factor_time *time,
                        tr_error *err);
bool tr_factor_add_totals(tr_tables *tables, const tr_samples *samples,
                          const tr_factor_totals *totals, tr_error *err);

#endif
