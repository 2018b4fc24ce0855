/* Reads an archive, which is the run of an import, a block at a time. */
#ifndef TR_ARCHIVE_READER_H
#define TR_ARCHIVE_READER_H

#include "engine/store/archive/block.h"
#include "engine/store/store.h"

/* Start zeroed. Use from one thread at a time. */
typedef struct {
    const char *path;
    sqlite3 *db;
    tr_run_record record;
    sqlite3_stmt *select;
    int64_t last_ns;
} tr_archive_reader;

/* Borrows `path`. Finds the import of that name, or with NULL the file's only one. Until the last
 * block is read, an import made meanwhile does not show. Close it after a failure too. */
bool tr_archive_open(tr_archive_reader *reader, const char *path, const char *name, tr_error *err);
void tr_archive_close(tr_archive_reader *reader);

bool tr_archive_count(const tr_archive_reader *reader, int64_t *rows, tr_error *err);

/* Call it before the first block, and to start again. */
bool tr_archive_rewind(tr_archive_reader *reader, tr_error *err);

/* Replaces `rows` with the next block's, or with none at the end. */
bool tr_archive_next(tr_archive_reader *reader, const tr_layout *layout, tr_symbols *symbols,
                     tr_batch *rows, tr_error *err);

/* An import's saved state is its layout. */
bool tr_archive_layout(sqlite3 *db, int64_t run, tr_layout *layout, tr_error *err);

/* Checks and unpacks a query's row that begins with a block's checksum and data. */
bool tr_archive_unpack_row(sqlite3_stmt *row, const tr_layout *layout, tr_symbols *symbols,
                           tr_batch *rows, tr_error *err);

#endif
