#include "feeds/input/time_sort.h"

#include "engine/base/memory.h"
#include "feeds/file/io/spool.h"

#include <stdlib.h>

enum { BATCH_ROWS = 1 << 14, MERGE_ROWS = 1 << 18, FEWEST_RUN_ROWS = 64 };

/* On disk, a row is its time, its symbol and its values. */
typedef struct {
    uint64_t offset;
    uint64_t rows_on_disk;
    tr_batch rows; /* read back */
    size_t used;
} run;

struct tr_row_sort {
    tr_device *device;
    tr_device *own_device;
    tr_sorter *sorter;
    size_t most_rows;
    tr_batch rows;
    uint32_t *places;
    size_t place_capacity;
    tr_batch batch;
    tr_bytes packed;
    tr_scratch scratch;
    run *runs;
    size_t run_count;
    size_t run_capacity;
};

bool tr_batch_in_order(const tr_batch *rows, int64_t after)
{
    bool falls = rows->count && rows->time_ns[0] < after;
    for (size_t i = 1; i < rows->count; i++)
        falls |= rows->time_ns[i] < rows->time_ns[i - 1];
    return !falls;
}

static size_t row_bytes(const tr_batch *rows)
{
    return sizeof *rows->time_ns + sizeof *rows->symbol + rows->field_count * sizeof(tr_value);
}

tr_row_sort *tr_row_sort_new(tr_device *device, size_t field_count, size_t bytes, tr_error *err)
{
    /* A row's place, and the sort's two copies of its time and place. */
    const size_t sort_bytes = 4 + 2 * (8 + 4);
    tr_row_sort *sort = calloc(1, sizeof *sort);
    if (!sort) {
        tr_fail_memory(err);
        return NULL;
    }
    sort->device = device;
    sort->rows.field_count = sort->batch.field_count = field_count;
    sort->most_rows = bytes / (row_bytes(&sort->rows) + sort_bytes) + 1;
    return sort;
}

static void forget_runs(tr_row_sort *sort)
{
    while (sort->run_count)
        tr_batch_free(&sort->runs[--sort->run_count].rows);
    tr_scratch_close(&sort->scratch);
}

void tr_row_sort_clear(tr_row_sort *sort)
{
    forget_runs(sort);
    sort->rows.count = 0;
}

void tr_row_sort_free(tr_row_sort *sort)
{
    if (!sort) return;
    forget_runs(sort);
    tr_sorter_free(sort->sorter);
    tr_device_close(sort->own_device);
    tr_batch_free(&sort->rows);
    tr_batch_free(&sort->batch);
    tr_bytes_free(&sort->packed);
    free(sort->places);
    free(sort->runs);
    free(sort);
}

/* Leaves in `places` the rows' numbers in order. The times themselves are sorted in place. */
static bool sort_times(tr_row_sort *sort, tr_error *err)
{
    tr_batch *rows = &sort->rows;
    if (!sort->device && !(sort->device = sort->own_device = tr_device_open("scalar", err)))
        return false;
    if ((!sort->sorter && !(sort->sorter = tr_sorter_new(sort->device, err))) ||
        !TR_GROW(sort->places, sort->place_capacity, rows->count, err))
        return false;
    for (size_t i = 0; i < rows->count; i++)
        sort->places[i] = (uint32_t)i;
    return tr_merge_sort(sort->sorter, TR_KEY_I64, rows->time_ns, sort->places, rows->count, err);
}

/* Gives the rows in memory, sorted, and forgets them. */
static bool give_sorted(tr_row_sort *sort, tr_batch_fn *on_rows, void *context, tr_error *err)
{
    tr_batch *rows = &sort->rows;
    bool in_order = tr_batch_in_order(rows, INT64_MIN);
    if (!in_order && (!sort_times(sort, err) ||
                      !tr_batch_reserve(&sort->batch, tr_min_size(rows->count, BATCH_ROWS), err)))
        return false;
    for (size_t begin = 0; begin < rows->count; begin += BATCH_ROWS) {
        tr_batch slice = tr_batch_slice(rows, begin, tr_min_size(begin + BATCH_ROWS, rows->count));
        if (!in_order) {
            sort->batch.count = 0;
            if (!tr_batch_gather(&sort->batch, rows, sort->places + begin, slice.count, err))
                return false;
            slice = sort->batch;
            slice.time_ns = rows->time_ns + begin;
        }
        if (!on_rows(context, &slice, err)) return false;
    }
    rows->count = 0;
    return true;
}

static bool write_rows(void *context, const tr_batch *rows, tr_error *err)
{
    tr_row_sort *sort = context;
    tr_bytes_clear(&sort->packed);
    char *at = tr_bytes_extend(&sort->packed, rows->count * row_bytes(rows));
    if (!at) return tr_fail_memory(err);
    for (size_t i = 0; i < rows->count; i++) {
        at = mempcpy(at, &rows->time_ns[i], sizeof *rows->time_ns);
        at = mempcpy(at, &rows->symbol[i], sizeof *rows->symbol);
        for (size_t field = 0; field < rows->field_count; field++)
            at = mempcpy(at, tr_batch_field(rows, field) + i, sizeof(tr_value));
    }
    return tr_scratch_add(&sort->scratch, sort->packed.data, sort->packed.length, err);
}

static bool spill(tr_row_sort *sort, tr_error *err)
{
    if (!TR_GROW(sort->runs, sort->run_capacity, sort->run_count + 1, err)) return false;
    sort->runs[sort->run_count++] =
        (run){sort->scratch.length, sort->rows.count, .rows.field_count = sort->rows.field_count};
    return give_sorted(sort, write_rows, sort, err);
}

bool tr_row_sort_add(tr_row_sort *sort, const tr_batch *rows, tr_error *err)
{
    for (size_t begin = 0, end; begin < rows->count; begin = end) {
        if (sort->rows.count == sort->most_rows && !spill(sort, err)) return false;
        end = tr_min_size(rows->count, begin + sort->most_rows - sort->rows.count);
        tr_batch slice = tr_batch_slice(rows, begin, end);
        if (!tr_batch_append(&sort->rows, &slice, err)) return false;
    }
    return true;
}

/* Moves a run's unused rows to the front and reads more, once half of its `share` is used. */
static bool top_up(tr_row_sort *sort, run *from, size_t share, tr_error *err)
{
    tr_batch *rows = &from->rows;
    size_t kept = rows->count - from->used;
    size_t more = tr_min_size(share - kept, from->rows_on_disk);
    if (2 * kept > share || more == 0) return true;
    tr_bytes_clear(&sort->packed);
    char *at = tr_bytes_extend(&sort->packed, more * row_bytes(rows));
    if (!at) return tr_fail_memory(err);
    if (!tr_batch_reserve(rows, share, err) ||
        !tr_scratch_read(&sort->scratch, from->offset, at, sort->packed.length, err))
        return false;
    tr_batch_move(rows, 0, rows, from->used, kept);
    rows->count = kept + more;
    for (size_t i = kept; i < rows->count; i++) {
        memcpy(&rows->time_ns[i], at, sizeof *rows->time_ns);
        memcpy(&rows->symbol[i], at += sizeof *rows->time_ns, sizeof *rows->symbol);
        at += sizeof *rows->symbol;
        for (size_t field = 0; field < rows->field_count; field++, at += sizeof(tr_value))
            memcpy(tr_batch_field(rows, field) + i, at, sizeof(tr_value));
    }
    from->used = 0;
    from->offset += sort->packed.length;
    from->rows_on_disk -= more;
    return true;
}

/* Takes from each run the rows that nothing still on disk can precede. The run whose rows in memory
 * end first sets the bound; rows at the bound in later runs must wait for the rest of its own. */
static bool take_round(tr_row_sort *sort, tr_error *err)
{
    size_t bounding = sort->run_count;
    int64_t bound = INT64_MAX;
    for (size_t i = sort->run_count; i-- > 0;) {
        const tr_batch *rows = &sort->runs[i].rows;
        if (!sort->runs[i].rows_on_disk || rows->time_ns[rows->count - 1] > bound) continue;
        bound = rows->time_ns[rows->count - 1];
        bounding = i;
    }
    for (size_t i = 0; i < sort->run_count; i++) {
        run *from = &sort->runs[i];
        const int64_t *times = from->rows.time_ns;
        size_t end = from->used;
        while (end < from->rows.count &&
               (times[end] < bound || (times[end] == bound && i <= bounding)))
            end++;
        tr_batch slice = tr_batch_slice(&from->rows, from->used, end);
        if (!tr_batch_append(&sort->rows, &slice, err)) return false;
        from->used = end;
    }
    return true;
}

bool tr_row_sort_drain(tr_row_sort *sort, tr_batch_fn *on_rows, void *context, tr_error *err)
{
    if (sort->run_count == 0) return give_sorted(sort, on_rows, context, err);
    if (sort->rows.count && !spill(sort, err)) return false;
    size_t in_memory = tr_min_size(sort->most_rows / 2, MERGE_ROWS);
    size_t share = tr_max_size(in_memory / sort->run_count, FEWEST_RUN_ROWS);
    for (;;) {
        for (size_t i = 0; i < sort->run_count; i++)
            if (!top_up(sort, &sort->runs[i], share, err)) return false;
        if (!take_round(sort, err)) return false;
        if (sort->rows.count == 0) break;
        if (!give_sorted(sort, on_rows, context, err)) return false;
    }
    forget_runs(sort);
    return true;
}
