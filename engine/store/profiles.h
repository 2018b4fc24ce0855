/* The rows of schema/profile.sql. */
#ifndef TR_PROFILE_TABLES_H
#define TR_PROFILE_TABLES_H

#include "engine/base/columns.h"
#include "engine/histogram/profiler.h"
#include "engine/store/tables.h"

/* Adds a profile to a draft that holds `first_bin` bins. It begins a transaction unless one is
 * open, and commits now and then. */
bool tr_profile_store(tr_tables *tables, const tr_columns *columns, const tr_price_profile *profile,
                      uint64_t first_bin, tr_error *err);

#endif
