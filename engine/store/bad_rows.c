#include "engine/store/bad_rows.h"

#include "engine/store/tables.h"

#include <string.h>

/* A bad row may be any bytes, and clients fail on text that is not UTF-8. */
static bool bind_readable(sqlite3_stmt *insert, int place, const char *text, size_t length)
{
    char readable[TR_BAD_ROW_BYTES + 8];
    size_t used = 0;
    for (size_t i = 0, step; i < length && used < TR_BAD_ROW_BYTES; i += step ? step : 1) {
        step = text[i] == '\t' ? 1 : tr_printable_length(text + i, length - i);
        if (step)
            memcpy(readable + used, text + i, step);
        else
            sqlite3_snprintf(5, readable + used, "\\x%02x", (unsigned char)text[i]);
        used += step ? step : 4;
    }
    return sqlite3_bind_text(insert, place, readable, (int)used, SQLITE_TRANSIENT) == SQLITE_OK;
}

bool tr_bad_rows_add(tr_bad_rows *rows, sqlite3 *db, const tr_bad_row *row, tr_error *err)
{
    if (!rows->insert &&
        tr_sql_run(db, err,
                   "CREATE TEMP TABLE IF NOT EXISTS _tickrank_skipped (source, line, cause, text);"
                   "DELETE FROM _tickrank_skipped"))
        rows->insert = tr_sql_prepare(db, err, "INSERT INTO _tickrank_skipped VALUES (?,?,?,?)");
    if (!rows->insert) return false;
    sqlite3_bind_int64(rows->insert, 2, (int64_t)row->line);
    bool is_bound = bind_readable(rows->insert, 1, row->file, strlen(row->file)) &&
                    bind_readable(rows->insert, 3, row->cause, strlen(row->cause)) &&
                    bind_readable(rows->insert, 4, row->text, row->text_length);
    return is_bound ? tr_sql_step(rows->insert, err) : tr_fail_memory(err);
}

bool tr_bad_rows_store(tr_bad_rows *rows, tr_run *run, int64_t pass, tr_error *err)
{
    bool ok =
        tr_tables_create(run, "schema/bad_rows.sql", NULL, err) &&
        (!rows->insert || tr_sql_run(tr_run_db(run), err,
                                     "INSERT INTO %sbad_rows SELECT %lld, * FROM _tickrank_skipped",
                                     tr_run_prefix(run), (long long)pass));
    tr_bad_rows_clear(rows);
    return ok;
}

void tr_bad_rows_clear(tr_bad_rows *rows)
{
    sqlite3_finalize(rows->insert);
    rows->insert = NULL;
}
