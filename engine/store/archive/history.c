#include "engine/store/archive/history.h"

#include "engine/base/memory.h"

#include <stdlib.h>
#include <xxhash.h>

enum { BLOCK_VALUES = 1 << 17 };

bool tr_history_layout(sqlite3 *db, int64_t run, tr_layout *layout, tr_error *err)
{
    tr_bytes saved = {0};
    bool ok = tr_store_load_state(db, run, &saved, err) &&
              tr_layout_restore(layout, &(tr_cursor){saved.data, saved.length, false}, err) &&
              (tr_layout_find(layout, "close") >= 0 || tr_fail(err, "the history is damaged"));
    tr_bytes_free(&saved);
    return ok;
}

bool tr_history_unpack(sqlite3_stmt *row, const tr_layout *layout, tr_symbols *symbols,
                       tr_batch *rows, tr_error *err)
{
    const void *data = sqlite3_column_blob(row, 1);
    if (!data && sqlite3_errcode(sqlite3_db_handle(row)) == SQLITE_NOMEM)
        return tr_fail_memory(err);
    size_t bytes = (size_t)sqlite3_column_bytes(row, 1);
    if (!data || XXH3_64bits(data, bytes) != (uint64_t)sqlite3_column_int64(row, 0))
        return tr_fail(err, "a packed block is damaged; import the history again with --replace");
    rows->field_count = layout->field_count;
    return tr_archive_unpack(data, bytes, layout, symbols, rows, err);
}

/* Enough rows of each symbol that its name is a small part of the block. */
static size_t block_rows(const tr_history_merge *merge)
{
    size_t rows = BLOCK_VALUES / merge->layout->field_count;
    return tr_min_size(tr_max_size(rows, 32 * tr_symbols_count(merge->symbols)), 16 * rows);
}

static bool write_block(tr_history_merge *merge, tr_error *err)
{
    tr_batch *rows = &merge->merged;
    tr_bytes *block = &merge->block;
    if (!rows->count) return true;
    tr_bytes_clear(block);
    if (!tr_archive_pack(rows, merge->layout, merge->symbols, block, err)) return false;
    sqlite3_stmt *insert =
        tr_sql_prepare(tr_run_db(merge->run), err, "INSERT INTO %sblocks VALUES (?,?,?,?,?)",
                       tr_run_prefix(merge->run));
    if (!insert) return false;
    sqlite3_bind_int64(insert, 1, rows->time_ns[0]);
    sqlite3_bind_int64(insert, 2, rows->time_ns[rows->count - 1]);
    sqlite3_bind_int64(insert, 3, (int64_t)rows->count);
    sqlite3_bind_int64(insert, 4, (int64_t)XXH3_64bits(block->data, block->length));
    sqlite3_bind_blob64(insert, 5, block->data, block->length, SQLITE_STATIC);
    bool ok = tr_sql_step(insert, err);
    sqlite3_finalize(insert);
    rows->count = 0;
    return ok;
}

static bool copy_rows(tr_history_merge *merge, const tr_batch *from, size_t begin, size_t end,
                      tr_error *err)
{
    tr_batch slice = tr_batch_slice(from, begin, end);
    return tr_batch_append(&merge->merged, &slice, err);
}

static size_t end_of_time(const tr_batch *rows, size_t begin, int64_t time_ns)
{
    while (begin < rows->count && rows->time_ns[begin] == time_ns)
        begin++;
    return begin;
}

static bool write_if_full(tr_history_merge *merge, tr_error *err)
{
    return merge->merged.count < block_rows(merge) || write_block(merge, err);
}

/* Passes on the old rows before a time, or with NULL all of them. */
static bool pass_old(tr_history_merge *merge, const int64_t *before_ns, tr_error *err)
{
    const tr_batch *old = &merge->old;
    while (merge->old_next < old->count &&
           (!before_ns || old->time_ns[merge->old_next] < *before_ns)) {
        size_t begin = merge->old_next;
        merge->old_next = end_of_time(old, begin, old->time_ns[begin]);
        if (!copy_rows(merge, old, begin, merge->old_next, err) || !write_if_full(merge, err))
            return false;
    }
    return true;
}

static bool take_block(void *context, sqlite3_stmt *row, tr_error *err)
{
    tr_history_merge *merge = context;
    return tr_history_unpack(row, merge->layout, merge->symbols, &merge->old, err);
}

/* Takes out the block that a time falls in, or a small one just before it. */
static bool place(tr_history_merge *merge, int64_t time_ns, tr_error *err)
{
    sqlite3 *db = tr_run_db(merge->run);
    const char *prefix = tr_run_prefix(merge->run);
    if (!pass_old(merge, NULL, err)) return false;
    merge->old.count = merge->old_next = 0;
    if (!tr_sql_each(db, take_block, merge, err,
                     "SELECT checksum, data FROM %sblocks WHERE first_time_ns = (SELECT"
                     " max(first_time_ns) FROM %sblocks WHERE first_time_ns <= %lld)"
                     " AND (last_time_ns >= %lld OR row_count < %lld)",
                     prefix, prefix, (long long)time_ns, (long long)time_ns,
                     (long long)block_rows(merge) / 2))
        return false;
    bool follows = merge->old.count && merge->old.time_ns[0] == merge->until_ns + 1;
    if (!follows && !write_block(merge, err)) return false;
    merge->placed = true;
    merge->until_ns = INT64_MAX;
    return (!merge->old.count ||
            tr_sql_run(db, err, "DELETE FROM %sblocks WHERE first_time_ns = %lld", prefix,
                       (long long)merge->old.time_ns[0])) &&
           tr_sql_integer(db, &merge->until_ns, err,
                          "SELECT min(first_time_ns) - 1 FROM %sblocks WHERE first_time_ns > %lld",
                          prefix, (long long)time_ns);
}

/* Stored ticks stay ahead of new ones of their time. */
static bool comes_before(const tr_history_merge *merge, uint32_t new_symbol, uint32_t old_symbol)
{
    return !merge->layout->ticks && strcmp(tr_symbols_name(merge->symbols, new_symbol),
                                           tr_symbols_name(merge->symbols, old_symbol)) < 0;
}

static bool merge_time(tr_history_merge *merge, const tr_batch *given, tr_error *err)
{
    int64_t time_ns = given->time_ns[0];
    if (((!merge->placed || time_ns > merge->until_ns) && !place(merge, time_ns, err)) ||
        !pass_old(merge, &time_ns, err) ||
        !TR_GROW(merge->seen, merge->seen_capacity, tr_symbols_count(merge->symbols), err))
        return false;
    merge->rows_given += given->count;
    size_t old_end = end_of_time(&merge->old, merge->old_next, time_ns);
    for (size_t i = 0; merge->old_next < old_end && i < given->count; i++)
        merge->seen[given->symbol[i]] = merge->rows_given;

    size_t next = 0;
    for (; merge->old_next < old_end; merge->old_next++) {
        uint32_t symbol = merge->old.symbol[merge->old_next];
        if (merge->seen[symbol] == merge->rows_given) {
            merge->rows_replaced++;
            continue;
        }
        size_t begin = next;
        while (next < given->count && comes_before(merge, given->symbol[next], symbol))
            next++;
        if (!copy_rows(merge, given, begin, next, err) ||
            !copy_rows(merge, &merge->old, merge->old_next, merge->old_next + 1, err))
            return false;
    }
    return copy_rows(merge, given, next, given->count, err) && write_if_full(merge, err);
}

bool tr_history_put(tr_history_merge *merge, const tr_batch *rows, tr_error *err)
{
    for (size_t begin = 0, end; begin < rows->count; begin = end) {
        end = end_of_time(rows, begin, rows->time_ns[begin]);
        tr_batch time = tr_batch_slice(rows, begin, end);
        if (!merge_time(merge, &time, err)) return false;
    }
    return true;
}

bool tr_history_finish(tr_history_merge *merge, tr_error *err)
{
    return pass_old(merge, NULL, err) && write_block(merge, err);
}

void tr_history_free(tr_history_merge *merge)
{
    tr_batch_free(&merge->old);
    tr_batch_free(&merge->merged);
    free(merge->seen);
    tr_bytes_free(&merge->block);
    *merge = (tr_history_merge){0};
}
