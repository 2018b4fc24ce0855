/* Skipped rows wait in a temporary table, which takes no lock on the file and little memory. */
#include "engine/store/internal.h"
#include "engine/store/result_tables.h"

#include <string.h>

tr_readable tr_make_readable(const char *text, size_t length)
{
    tr_readable readable;
    size_t used = 0;
    for (size_t i = 0, step; i < length && used < TR_READABLE_BYTES; i += step ? step : 1) {
        step = text[i] == '\t' ? 1 : tr_printable_length(text + i, length - i);
        if (step)
            memcpy(readable.text + used, text + i, step);
        else
            sqlite3_snprintf(5, readable.text + used, "\\x%02x", (unsigned char)text[i]);
        used += step ? step : 4;
    }
    readable.text[used] = '\0';
    return readable;
}

bool tr_run_expect_bad_rows(tr_run *run, const tr_settings *settings, tr_error *err)
{
    if (!settings->reading.skip_bad) return true;
    if (!tr_sql_run(run->db, err,
                    "CREATE TEMP TABLE IF NOT EXISTS _tickrank_skipped (source, line, cause, text);"
                    "DELETE FROM _tickrank_skipped"))
        return false;
    sqlite3_finalize(run->hold_bad_row);
    run->hold_bad_row =
        tr_sql_prepare(run->db, err, "INSERT INTO _tickrank_skipped VALUES (?,?,?,?)");
    return run->hold_bad_row != NULL;
}

bool tr_run_add_bad_row(tr_run *run, const tr_bad_row *row, tr_error *err)
{
    tr_readable source = tr_make_readable(row->file, strlen(row->file));
    tr_readable cause = tr_make_readable(row->cause, strlen(row->cause));
    tr_readable text = tr_make_readable(row->text, row->text_length);
    sqlite3_bind_text(run->hold_bad_row, 1, source.text, -1, SQLITE_STATIC);
    sqlite3_bind_int64(run->hold_bad_row, 2, (int64_t)row->line);
    sqlite3_bind_text(run->hold_bad_row, 3, cause.text, -1, SQLITE_STATIC);
    sqlite3_bind_text(run->hold_bad_row, 4, text.text, -1, SQLITE_STATIC);
    return tr_sql_step(run->hold_bad_row, err);
}

bool tr_run_store_bad_rows(tr_run *run, tr_error *err)
{
    return !run->hold_bad_row ||
           (tr_run_create_from_schema(run, "bad_rows", "_bad_rows", NULL, err) &&
            tr_sql_run(run->db, err,
                       "INSERT INTO %sbad_rows SELECT %lld, * FROM _tickrank_skipped;"
                       "DELETE FROM _tickrank_skipped",
                       run->current.prefix, (long long)run->pass));
}
