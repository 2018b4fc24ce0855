/* A backtest's large tables: its positions, fills and round trips. */
#ifndef TR_STORE_DETAILS_H
#define TR_STORE_DETAILS_H

#include "engine/portfolio/records.h"
#include "engine/store/bulk/bulk.h"

/* The key of each starts with these. */
typedef struct {
    size_t set;
    int64_t time_ns;
    const char *symbol;
} tr_detail_key;

/* Start zeroed, and leave it in place. Use it as engine/store/bulk/bulk.h says. */
typedef struct {
    tr_run *run;
    struct tr_detail_table {
        tr_bulk bulk;
        union tr_detail_cell *cells; /* NULL until the first row */
        size_t count;                /* of the rows that wait in them */
        tr_detail_key last;
    } tables[3];
    tr_bytes trips; /* that wait to be sorted */
} tr_details;

bool tr_details_add(tr_details *details, tr_run *run, const tr_records *records, tr_error *err);

/* SQL must not touch the tables from the first row until this, which leaves them zeroed. Give it
 * false to drop the rows after a failure, which it then passes on. */
bool tr_details_end(tr_details *details, bool ok, tr_error *err);

#endif
