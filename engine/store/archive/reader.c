#include "engine/store/archive/reader.h"

#include <xxhash.h>

static bool take_record(void *context, sqlite3_stmt *row, tr_error *err)
{
    tr_archive_reader *reader = context;
    const char *name = tr_sql_text(row, 0, err);
    return name && tr_store_find(reader->db, name, false, &reader->record, err);
}

bool tr_archive_open(tr_archive_reader *reader, const char *path, const char *name, tr_error *err)
{
    reader->path = path;
    sqlite3 *db = reader->db = tr_store_open_to_read(path, err);
    return db && tr_sql_run(db, err, "BEGIN") &&
           tr_sql_each(db, take_record, reader, err,
                       "SELECT min(name) FROM tickrank_runs WHERE kind = 'import'"
                       " AND status = 'published' AND name = coalesce(%Q, name)"
                       " HAVING count(*) = 1",
                       name) &&
           (reader->record.id || tr_store_fail(db, err, "cannot find an imported history"));
}

void tr_archive_close(tr_archive_reader *reader)
{
    sqlite3_finalize(reader->select);
    sqlite3_close_v2(reader->db);
    tr_properties_free(&reader->record.settings);
}

bool tr_archive_count(const tr_archive_reader *reader, int64_t *rows, tr_error *err)
{
    return tr_sql_integer(reader->db, rows, err, "SELECT sum(row_count) FROM %sblocks",
                          reader->record.prefix);
}

bool tr_archive_rewind(tr_archive_reader *reader, tr_error *err)
{
    reader->last_ns = INT64_MIN;
    sqlite3_finalize(reader->select);
    reader->select = tr_sql_prepare(reader->db, err,
                                    "SELECT checksum, data FROM %sblocks ORDER BY first_time_ns",
                                    reader->record.prefix);
    return reader->select != NULL;
}

bool tr_archive_next(tr_archive_reader *reader, const tr_layout *layout, tr_symbols *symbols,
                     tr_batch *rows, tr_error *err)
{
    sqlite3 *db = reader->db;
    rows->count = 0;
    int status = sqlite3_step(reader->select);
    if (status == SQLITE_DONE) return sqlite3_get_autocommit(db) || tr_sql_run(db, err, "COMMIT");
    if (status != SQLITE_ROW) return tr_sql_fail(db, err);
    if (!tr_archive_unpack_row(reader->select, layout, symbols, rows, err))
        return tr_wrap_file(err, reader->path);
    if (rows->time_ns[0] < reader->last_ns)
        return tr_store_fail(db, err, "the archive's blocks are out of order");
    reader->last_ns = rows->time_ns[rows->count - 1];
    return true;
}

bool tr_archive_layout(sqlite3 *db, int64_t run, tr_layout *layout, tr_error *err)
{
    tr_bytes saved = {0};
    bool ok = tr_store_load_state(db, run, &saved, err) &&
              tr_layout_restore(layout, &(tr_cursor){saved.data, saved.length, false}, err) &&
              (tr_layout_find(layout, "close") >= 0 || tr_fail(err, "the history is damaged"));
    tr_bytes_free(&saved);
    return ok;
}

bool tr_archive_unpack_row(sqlite3_stmt *row, const tr_layout *layout, tr_symbols *symbols,
                           tr_batch *rows, tr_error *err)
{
    const void *data = sqlite3_column_blob(row, 1);
    if (!data && sqlite3_errcode(sqlite3_db_handle(row)) == SQLITE_NOMEM)
        return tr_fail_memory(err);
    size_t bytes = (size_t)sqlite3_column_bytes(row, 1);
    if (!data || XXH3_64bits(data, bytes) != (uint64_t)sqlite3_column_int64(row, 0))
        return tr_fail(
            err, "a block of the archive is damaged; import the history again with --replace");
    rows->field_count = layout->field_count;
    return tr_archive_unpack(data, bytes, layout, symbols, rows, err);
}
