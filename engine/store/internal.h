/* What the store's own files share. */
#ifndef TR_STORE_INTERNAL_H
#define TR_STORE_INTERNAL_H

#include "engine/base/clock.h"
#include "engine/store/store.h"

enum { TR_APPLICATION_ID = 0x5469526b /* "TiRk" */, TR_FORMAT_VERSION = 1, TR_PAGE_BYTES = 16384 };

uint64_t tr_store_wal_bytes(const char *wal_path);

/* A lock on one name in a database, which ends with its process. Start zeroed. */
typedef struct {
    char *path; /* of the lock's file; NULL unless it is held */
    int file;
} tr_claim;

/* Succeeds, with nothing held, if another writer has the name. */
bool tr_claim_try(tr_claim *claim, sqlite3 *db, const char *name, tr_error *err);
void tr_claim_release(tr_claim *claim);

struct tr_run {
    sqlite3 *db;
    const char *wal_path; /* the connection's */
    char name[TR_MAX_RUN_NAME_BYTES + 1];
    tr_claim claim;
    tr_run_record published;
    tr_run_record draft;
    tr_run_record current; /* the run being written, with the settings of this pass */
    int64_t pass;
    int64_t started_ns;
    sqlite3_stmt *hold_bad_row; /* NULL unless they are expected */
    bool is_draft;              /* no view shows what it commits */
    bool views_changed;
    bool settings_recorded;
    bool skips_bad_rows;
};

void tr_store_prefix(int64_t run, char prefix[32]);

/* A tr_sql_row_fn that adds a row's first two values to a tr_properties. */
bool tr_store_take_pair(void *settings, sqlite3_stmt *row, tr_error *err);

/* Inside a transaction. Drops a run with all that it owns. */
bool tr_store_drop_run(sqlite3 *db, int64_t run, tr_error *err);

/* Inside a transaction. Writes this pass into the catalog. */
bool tr_run_record_pass(tr_run *run, const tr_run_report *report, tr_error *err);

/* A bad row may be any bytes, and clients fail on text that is not UTF-8. Long texts are cut. */
enum { TR_READABLE_BYTES = 1024 };
typedef struct {
    char text[TR_READABLE_BYTES + 8];
} tr_readable;
tr_readable tr_make_readable(const char *text, size_t length);

/* Inside a transaction. Moves the rows of tr_run_add_bad_row into the run. */
bool tr_run_store_bad_rows(tr_run *run, tr_error *err);

/* Checksummed blobs by name. Loading one that is not there adds nothing. */
bool tr_run_save_blob(tr_run *run, const char *name, const void *data, size_t bytes, tr_error *err);
bool tr_store_load_blob(sqlite3 *db, int64_t run, const char *name, tr_bytes *out, bool *found,
                        tr_error *err);

#endif
