#include "engine/store/archive/layers.h"

#include "engine/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

typedef struct tr_layer layer;

tr_excerpt tr_layer_sql(const char *prefix, int64_t number)
{
    tr_excerpt sql;
    snprintf(sql.text, sizeof sql.text, "%s%s = %lld", prefix,
             number ? "layers WHERE layer" : "blocks WHERE 0", (long long)number);
    return sql;
}

bool tr_layers_find_highest(sqlite3 *db, const char *prefix, int64_t *highest, tr_error *err)
{
    int64_t has_table = *highest = 0;
    return tr_sql_integer(db, &has_table, err,
                          "SELECT 1 FROM sqlite_master WHERE name = '%slayers'", prefix) &&
           (!has_table ||
            tr_sql_integer(db, highest, err, "SELECT max(layer) FROM %slayers", prefix)) &&
           ((uint64_t)*highest < TR_MAX_LAYERS - 1 ||
            tr_store_fail(db, err, "the history is damaged"));
}

static bool unpack_row(const tr_layers *layers, sqlite3_stmt *row, tr_batch *rows, tr_error *err)
{
    const void *data = sqlite3_column_blob(row, 1);
    if (!data && sqlite3_errcode(layers->db) == SQLITE_NOMEM) return tr_fail_memory(err);
    size_t bytes = (size_t)sqlite3_column_bytes(row, 1);
    rows->field_count = layers->layout->field_count;
    if (!data || XXH3_64bits(data, bytes) != (uint64_t)sqlite3_column_int64(row, 0))
        return tr_store_fail(
            layers->db, err,
            "a block of the archive is damaged; import the history again with --replace");
    if (!tr_archive_unpack(data, bytes, layers->layout, layers->symbols, rows, err)) {
        tr_store_name_file(layers->db, err);
        return false;
    }
    return rows->time_ns[0] == sqlite3_column_int64(row, 2) ||
           tr_store_fail(layers->db, err, "the archive's blocks are out of order");
}

static bool refill(tr_layers *layers, int64_t number, tr_error *err)
{
    layer *own = &layers->layers[number];
    if (own->is_done || own->next < own->block.count) return true;
    if (!own->is_begun) own->from_ns = layers->starts.start_ns;
    own->is_begun = true;
    own->next = own->block.count = 0;
    tr_excerpt blocks = tr_layer_sql(layers->prefix, number);
    sqlite3_stmt *select =
        tr_sql_prepare(layers->db, err,
                       "SELECT checksum, data, first_time_ns FROM %s AND first_time_ns >= %lld"
                       " AND first_time_ns < %lld ORDER BY first_time_ns LIMIT 1",
                       blocks.text, (long long)own->from_ns, (long long)layers->starts.end_ns);
    bool ok = true;
    own->is_done = !tr_sql_next(select, &ok, err);
    ok = ok && (own->is_done || unpack_row(layers, select, &own->block, err));
    sqlite3_finalize(select);
    if (!ok || own->is_done) return ok;
    own->from_ns = tr_time_add(own->block.time_ns[own->block.count - 1], 1);
    own->is_done = own->from_ns == INT64_MAX;
    return !layers->removes ||
           tr_sql_run(layers->db, err, "DELETE FROM %s AND first_time_ns = %lld", blocks.text,
                      (long long)own->block.time_ns[0]);
}

static size_t count_until(const tr_batch *rows, int64_t time_ns)
{
    return tr_count_until(rows->time_ns, rows->count, time_ns);
}

/* Moves the first rows of `from` to the end of `to`, which has room. */
static void pass_on(tr_batch *to, tr_batch *from, size_t count)
{
    tr_batch_move(to, to->count, from, 0, count);
    to->count += count;
    *from = tr_batch_slice(from, count, from->count);
}

/* Both start with the same time. Older ticks stay ahead of newer ones, and bars in order. */
static void merge_time(tr_layers *layers, tr_batch *older, tr_batch *newer)
{
    tr_batch *out = &layers->merged;
    size_t old_end = count_until(older, *older->time_ns);
    size_t new_end = count_until(newer, *newer->time_ns), next = 0;
    uint64_t time = ++layers->times_merged;
    for (size_t row = 0; row < new_end; row++)
        layers->seen[newer->symbol[row]] = time;
    for (size_t row = 0; row < old_end; row++) {
        uint32_t symbol = older->symbol[row];
        if (layers->seen[symbol] == time) {
            layers->rows_replaced++;
            continue;
        }
        while (next < new_end && !layers->layout->ticks &&
               layers->rank[newer->symbol[next]] < layers->rank[symbol])
            tr_batch_copy_row(out, out->count++, newer, next++);
        tr_batch_copy_row(out, out->count++, older, row);
    }
    *older = tr_batch_slice(older, old_end, older->count);
    *newer = tr_batch_slice(newer, next, newer->count);
    pass_on(out, newer, new_end - next);
}

static void swap(tr_batch *a, tr_batch *b)
{
    tr_batch was = *a;
    *a = *b;
    *b = was;
}

static bool rank_symbols(tr_layers *layers, tr_error *err)
{
    size_t count = tr_symbols_count(layers->symbols);
    if (count == layers->symbol_count) return true;
    uint32_t *sorted = tr_allocate(count * sizeof *sorted, err);
    bool ok = sorted && TR_GROW(layers->seen, layers->seen_capacity, count, err) &&
              TR_GROW(layers->rank, layers->rank_capacity, count, err);
    for (uint32_t symbol = 0; ok && symbol < count; symbol++)
        sorted[symbol] = symbol;
    if (ok) qsort_r(sorted, count, sizeof *sorted, tr_symbols_compare, layers->symbols);
    for (uint32_t place = 0; ok && place < count; place++)
        layers->rank[sorted[place]] = place;
    if (ok) layers->symbol_count = count;
    free(sorted);
    return ok;
}

/* Puts older rows among `rows`. */
static bool merge(tr_layers *layers, tr_batch older, tr_batch *rows, tr_error *err)
{
    if (!rows->count) return tr_batch_append(rows, &older, err);
    tr_batch *out = &layers->merged, newer = *rows;
    out->count = 0;
    out->field_count = rows->field_count;
    if (!tr_batch_reserve(out, older.count + newer.count, err) || !rank_symbols(layers, err))
        return false;
    while (older.count && newer.count) {
        if (*older.time_ns < *newer.time_ns)
            pass_on(out, &older, count_until(&older, *newer.time_ns - 1));
        else if (*newer.time_ns < *older.time_ns)
            pass_on(out, &newer, count_until(&newer, *older.time_ns - 1));
        else
            merge_time(layers, &older, &newer);
    }
    pass_on(out, &older, older.count);
    pass_on(out, &newer, newer.count);
    swap(out, rows);
    return true;
}

bool tr_layers_next(tr_layers *layers, tr_batch *rows, tr_error *err)
{
    int64_t until_ns = INT64_MAX; /* all rows up to this time are in the blocks at hand */
    for (int64_t number = layers->lowest; number <= layers->highest; number++) {
        const layer *own = &layers->layers[number];
        if (!refill(layers, number, err)) return false;
        if (own->next < own->block.count && own->block.time_ns[own->block.count - 1] < until_ns)
            until_ns = own->block.time_ns[own->block.count - 1];
    }
    rows->count = 0;
    if (layers->lowest == layers->highest) {
        swap(rows, &layers->layers[layers->lowest].block);
        return true;
    }
    for (int64_t number = layers->highest; number >= layers->lowest; number--) {
        layer *own = &layers->layers[number];
        size_t begin = own->next;
        own->next = tr_max_size(begin, count_until(&own->block, until_ns));
        if (begin < own->next &&
            !merge(layers, tr_batch_slice(&own->block, begin, own->next), rows, err))
            return false;
    }
    return true;
}

void tr_layers_free(tr_layers *layers)
{
    for (size_t i = 0; i < TR_MAX_LAYERS; i++)
        tr_batch_free(&layers->layers[i].block);
    tr_batch_free(&layers->merged);
    free(layers->seen);
    free(layers->rank);
    *layers = (tr_layers){0};
}
