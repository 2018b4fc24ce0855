#include "engine/store/archive/writer.h"

#include "engine/base/memory.h"
#include "engine/store/tables.h"

#include <stdlib.h>
#include <xxhash.h>

enum { BLOCK_VALUES = 1 << 17 };

/* Enough rows of each symbol that its name is a small part of the block. */
static size_t block_rows(const tr_archive_writer *writer)
{
    size_t rows = BLOCK_VALUES / writer->layout->field_count;
    return tr_min_size(tr_max_size(rows, 32 * tr_symbols_count(writer->symbols)), 16 * rows);
}

static bool write_block(tr_archive_writer *writer, tr_error *err)
{
    tr_batch *rows = &writer->merged;
    tr_bytes *block = &writer->block;
    if (!rows->count) return true;
    tr_bytes_clear(block);
    if (!tr_archive_pack(rows, writer->layout, writer->symbols, block, err)) return false;
    sqlite3_stmt *insert =
        tr_sql_prepare(tr_run_db(writer->run), err, "INSERT INTO %sblocks VALUES (?,?,?,?,?)",
                       tr_run_prefix(writer->run));
    bool ok = TR_PUT(insert, err, TR_INTEGER(rows->time_ns[0]),
                     TR_INTEGER(rows->time_ns[rows->count - 1]), TR_INTEGER(rows->count),
                     TR_INTEGER(XXH3_64bits(block->data, block->length)), TR_BLOB(block));
    sqlite3_finalize(insert);
    rows->count = 0;
    return ok;
}

static bool copy_rows(tr_archive_writer *writer, const tr_batch *from, size_t begin, size_t end,
                      tr_error *err)
{
    tr_batch slice = tr_batch_slice(from, begin, end);
    return tr_batch_append(&writer->merged, &slice, err);
}

static size_t end_of_time(const tr_batch *rows, size_t begin, int64_t time_ns)
{
    while (begin < rows->count && rows->time_ns[begin] == time_ns)
        begin++;
    return begin;
}

static bool write_if_full(tr_archive_writer *writer, tr_error *err)
{
    return writer->merged.count < block_rows(writer) || write_block(writer, err);
}

/* Takes the rows from *next to before `end_ns`. A block ends with the time that fills it. */
static bool pass_on(tr_archive_writer *writer, const tr_batch *rows, size_t *next, int64_t end_ns,
                    tr_error *err)
{
    while (*next < rows->count && rows->time_ns[*next] < end_ns) {
        size_t begin = *next, last = begin;
        size_t full = tr_min_size(rows->count, begin + block_rows(writer) - writer->merged.count);
        while (last + 1 < full && rows->time_ns[last + 1] < end_ns)
            last++;
        *next = end_of_time(rows, last, rows->time_ns[last]);
        if (!copy_rows(writer, rows, begin, *next, err) || !write_if_full(writer, err))
            return false;
    }
    return true;
}

static bool pass_old(tr_archive_writer *writer, int64_t end_ns, tr_error *err)
{
    return pass_on(writer, &writer->old, &writer->old_next, end_ns, err);
}

static bool take_block(void *context, sqlite3_stmt *row, tr_error *err)
{
    tr_archive_writer *writer = context;
    return tr_archive_unpack_row(row, writer->layout, writer->symbols, &writer->old, err);
}

/* Takes out the block that a time falls in, or a small one just before it. */
static bool place(tr_archive_writer *writer, int64_t time_ns, tr_error *err)
{
    sqlite3 *db = tr_run_db(writer->run);
    const char *prefix = tr_run_prefix(writer->run);
    if (!pass_old(writer, INT64_MAX, err)) return false;
    writer->old.count = writer->old_next = 0;
    if (!tr_sql_each(db, take_block, writer, err,
                     "SELECT checksum, data FROM %sblocks WHERE first_time_ns = (SELECT"
                     " max(first_time_ns) FROM %sblocks WHERE first_time_ns <= %lld)"
                     " AND (last_time_ns >= %lld OR row_count < %lld)",
                     prefix, prefix, (long long)time_ns, (long long)time_ns,
                     (long long)block_rows(writer) / 2))
        return false;
    bool follows = writer->old.count && writer->old.time_ns[0] == writer->until_ns;
    if (!follows && !write_block(writer, err)) return false;
    writer->placed = true;
    writer->until_ns = INT64_MAX;
    return (!writer->old.count ||
            tr_sql_run(db, err, "DELETE FROM %sblocks WHERE first_time_ns = %lld", prefix,
                       (long long)writer->old.time_ns[0])) &&
           tr_sql_integer(db, &writer->until_ns, err,
                          "SELECT min(first_time_ns) FROM %sblocks WHERE first_time_ns > %lld",
                          prefix, (long long)time_ns);
}

/* Stored ticks stay ahead of new ones of their time. */
static bool comes_before(const tr_archive_writer *writer, uint32_t new_symbol, uint32_t old_symbol)
{
    return !writer->layout->ticks &&
           tr_symbols_compare(&new_symbol, &old_symbol, writer->symbols) < 0;
}

/* Merges the new rows of one time with the old ones of it. */
static bool merge_time(tr_archive_writer *writer, const tr_batch *given, tr_error *err)
{
    if (!TR_GROW(writer->seen, writer->seen_capacity, tr_symbols_count(writer->symbols), err))
        return false;
    writer->times_merged++;
    for (size_t i = 0; i < given->count; i++)
        writer->seen[given->symbol[i]] = writer->times_merged;

    size_t old_end = end_of_time(&writer->old, writer->old_next, given->time_ns[0]);
    size_t next = 0;
    for (; writer->old_next < old_end; writer->old_next++) {
        uint32_t symbol = writer->old.symbol[writer->old_next];
        if (writer->seen[symbol] == writer->times_merged) {
            writer->rows_replaced++;
            continue;
        }
        size_t begin = next;
        while (next < given->count && comes_before(writer, given->symbol[next], symbol))
            next++;
        if (!copy_rows(writer, given, begin, next, err) ||
            !copy_rows(writer, &writer->old, writer->old_next, writer->old_next + 1, err))
            return false;
    }
    return copy_rows(writer, given, next, given->count, err) && write_if_full(writer, err);
}

bool tr_archive_put(tr_archive_writer *writer, const tr_batch *rows, tr_error *err)
{
    writer->rows_given += rows->count;
    for (size_t next = 0; next < rows->count;) {
        int64_t time_ns = rows->time_ns[next];
        if (((!writer->placed || time_ns >= writer->until_ns) && !place(writer, time_ns, err)) ||
            !pass_old(writer, time_ns, err))
            return false;
        const tr_batch *old = &writer->old;
        int64_t old_ns =
            writer->old_next < old->count ? old->time_ns[writer->old_next] : writer->until_ns;
        if (time_ns < old_ns) {
            if (!pass_on(writer, rows, &next, old_ns, err)) return false;
            continue;
        }
        tr_batch time = tr_batch_slice(rows, next, end_of_time(rows, next, time_ns));
        if (!merge_time(writer, &time, err)) return false;
        next += time.count;
    }
    return true;
}

bool tr_archive_finish(tr_archive_writer *writer, tr_error *err)
{
    return pass_old(writer, INT64_MAX, err) && write_block(writer, err);
}

void tr_archive_writer_free(tr_archive_writer *writer)
{
    tr_batch_free(&writer->old);
    tr_batch_free(&writer->merged);
    free(writer->seen);
    tr_bytes_free(&writer->block);
    *writer = (tr_archive_writer){0};
}
