/* An import is written as a new top layer, which then sinks into the one below for as long as that
 * rewrites at most twice its own rows. So each row is rewritten a logarithmic number of times. */
#include "engine/store/archive/writer.h"

#include "engine/base/memory.h"
#include "engine/store/tables.h"

#include <xxhash.h>

enum {
    BLOCK_VALUES = 1 << 17,
    CHEAP_ROWS = 1 << 17, /* so few rows of the base are always worth rewriting */
};

/* Enough rows of each symbol that its name is a small part of the block. */
static size_t block_rows(const tr_archive_writer *writer)
{
    size_t rows = BLOCK_VALUES / writer->layout->field_count;
    return tr_min_size(tr_max_size(rows, 32 * tr_symbols_count(writer->symbols)), 16 * rows);
}

static bool write_block(tr_archive_writer *writer, tr_error *err)
{
    tr_batch *rows = &writer->pending;
    tr_bytes *block = &writer->block;
    if (!rows->count) return true;
    tr_bytes_clear(block);
    if (!tr_archive_pack(rows, writer->layout, writer->symbols, block, err)) return false;
    sqlite3_stmt *insert =
        tr_sql_prepare(tr_run_db(writer->run), err,
                       writer->layer ? "INSERT INTO %slayers VALUES (%lld,?,?,?,?,?)"
                                     : "INSERT INTO %sblocks VALUES (?,?,?,?,?)",
                       tr_run_prefix(writer->run), (long long)writer->layer);
    bool ok = TR_PUT(insert, err, TR_INTEGER(rows->time_ns[0]),
                     TR_INTEGER(rows->time_ns[rows->count - 1]), TR_INTEGER(rows->count),
                     TR_INTEGER(XXH3_64bits(block->data, block->length)), TR_BLOB(block));
    sqlite3_finalize(insert);
    rows->count = 0;
    return ok;
}

/* A block ends with the time that fills it. */
static bool add_rows(tr_archive_writer *writer, const tr_batch *rows, tr_error *err)
{
    for (size_t begin = 0, end; begin < rows->count; begin = end) {
        size_t full = block_rows(writer);
        end = tr_min_size(rows->count, begin + full - writer->pending.count);
        end = tr_time_end(rows->time_ns, rows->count, end - 1);
        tr_batch some = tr_batch_slice(rows, begin, end);
        if (!tr_batch_append(&writer->pending, &some, err) ||
            (writer->pending.count >= full && !write_block(writer, err)))
            return false;
    }
    return true;
}

bool tr_archive_start(tr_archive_writer *writer, tr_error *err)
{
    sqlite3 *db = tr_run_db(writer->run);
    const char *prefix = tr_run_prefix(writer->run);
    int64_t has_rows = 0;
    bool ok = tr_tables_create(writer->run, "schema/archive.sql", NULL, err) &&
              tr_sql_integer(db, &has_rows, err, "SELECT 1 FROM %sblocks LIMIT 1", prefix) &&
              tr_layers_find_highest(db, prefix, &writer->layer, err);
    writer->layer += has_rows;
    return ok;
}

bool tr_archive_put(tr_archive_writer *writer, const tr_batch *rows, tr_error *err)
{
    writer->rows_given += rows->count;
    return add_rows(writer, rows, err);
}

/* What sinking the top layer would take. */
typedef struct {
    int64_t rows, rows_below;
    tr_period starts; /* of the blocks of both layers that it rewrites */
} sinking;

static bool take_extent(void *context, sqlite3_stmt *row, tr_error *err)
{
    (void)err;
    *(sinking *)context = (sinking){
        sqlite3_column_int64(row, 0),
        .starts = {sqlite3_column_int64(row, 1), tr_time_add(sqlite3_column_int64(row, 2), 1)}};
    return true;
}

/* Also takes the block below that the first row falls in, or a small one just before it. */
static bool measure(const tr_archive_writer *writer, sinking *plan, tr_error *err)
{
    sqlite3 *db = tr_run_db(writer->run);
    const char *prefix = tr_run_prefix(writer->run);
    tr_excerpt below = tr_layer_sql(prefix, writer->layer - 1);
    if (!tr_sql_each(db, take_extent, plan, err,
                     "SELECT sum(row_count), min(first_time_ns), max(last_time_ns) FROM %s",
                     tr_layer_sql(prefix, writer->layer).text))
        return false;
    long long first_ns = plan->starts.start_ns;
    return tr_sql_integer(db, &plan->starts.start_ns, err,
                          "SELECT first_time_ns FROM %s AND first_time_ns = (SELECT"
                          " max(first_time_ns) FROM %s AND first_time_ns <= %lld)"
                          " AND (last_time_ns >= %lld OR row_count < %lld)",
                          below.text, below.text, first_ns, first_ns,
                          (long long)block_rows(writer) / 2) &&
           tr_sql_integer(db, &plan->rows_below, err,
                          "SELECT sum(row_count) FROM %s AND first_time_ns >= %lld"
                          " AND first_time_ns < %lld AND last_time_ns >= %lld",
                          below.text, (long long)plan->starts.start_ns,
                          (long long)plan->starts.end_ns, first_ns);
}

static bool sink(tr_archive_writer *writer, tr_period starts, tr_error *err)
{
    writer->layer--;
    tr_layers both = {tr_run_db(writer->run),
                      tr_run_prefix(writer->run),
                      writer->layer,
                      writer->layer + 1,
                      starts,
                      .removes = true,
                      .layout = writer->layout,
                      .symbols = writer->symbols};
    tr_batch rows = {0};
    bool ok;
    do
        ok = tr_layers_next(&both, &rows, err) && add_rows(writer, &rows, err);
    while (ok && rows.count);
    writer->rows_replaced += both.rows_replaced;
    tr_batch_free(&rows);
    tr_layers_free(&both);
    return ok && write_block(writer, err);
}

bool tr_archive_finish(tr_archive_writer *writer, tr_error *err)
{
    if (!writer->rows_given) return true;
    bool had_layers = writer->layer > 1;
    if (!write_block(writer, err)) return false;
    while (writer->layer) {
        sinking plan = {0};
        if (!measure(writer, &plan, err)) return false;
        if (plan.rows_below > 2 * plan.rows && (writer->layer > 1 || plan.rows_below > CHEAP_ROWS))
            break;
        if (!sink(writer, plan.starts, err)) return false;
    }
    if (had_layers || writer->layer) writer->rows_replaced = UINT64_MAX;
    return true;
}

void tr_archive_writer_free(tr_archive_writer *writer)
{
    tr_batch_free(&writer->pending);
    tr_bytes_free(&writer->block);
    *writer = (tr_archive_writer){0};
}
