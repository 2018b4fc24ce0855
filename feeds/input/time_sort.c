#include "feeds/input/time_sort.h"

#include "engine/base/memory.h"
#include "feeds/file/io/spool.h"

#include <stdlib.h>

enum { BATCH_ROWS = 1 << 14, MERGE_ROWS = 1 << 18, FEWEST_RUN_ROWS = 64, SHORT_RUN_ROWS = 8 };

/* On disk, a run is a series of batches of BATCH_ROWS, each with one array after another. */
typedef struct {
    uint64_t offset;
    size_t length, read; /* in rows */
    tr_batch rows;       /* read back */
    size_t used;
} run;

struct tr_time_sort {
    tr_device *device;
    tr_device *own_device;
    tr_sorter *sorter;
    size_t most_rows;
    tr_batch rows;
    uint32_t *places;
    size_t place_capacity;
    tr_batch batch;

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

/* A batch's times, symbols and fields, as its arrays 0, 1, 2 and so on. */
enum { TIMES, SYMBOLS, FIELDS };

static size_t width_of(size_t array)
{
    return array == SYMBOLS ? sizeof(uint32_t) : sizeof(tr_value);
}

static void *array_of(const tr_batch *rows, size_t array)
{
    if (array >= FIELDS) return tr_batch_field(rows, array - FIELDS);
    return array == TIMES ? (void *)rows->time_ns : (void *)rows->symbol;
}

tr_time_sort *tr_time_sort_new(tr_device *device, size_t field_count, size_t bytes, tr_error *err)
{
    /* A row's place, and the sort's two copies of its time and place. */
    const size_t sort_bytes = 4 + 2 * (8 + 4);
    tr_time_sort *sort = tr_allocate(sizeof *sort, err);
    if (!sort) return NULL;
    sort->device = device;
    sort->rows.field_count = sort->batch.field_count = field_count;
    sort->most_rows = bytes / (tr_tick_bytes(field_count) + sort_bytes) + 1;
    return sort;
}

static void forget_runs(tr_time_sort *sort)
{
    while (sort->run_count)
        tr_batch_free(&sort->runs[--sort->run_count].rows);
    tr_scratch_close(&sort->scratch);
}

void tr_time_sort_clear(tr_time_sort *sort)
{
    forget_runs(sort);
    sort->rows.count = 0;
}

void tr_time_sort_free(tr_time_sort *sort)
{
    if (!sort) return;
    forget_runs(sort);
    tr_sorter_free(sort->sorter);
    tr_device_close(sort->own_device);
    tr_batch_free(&sort->rows);
    tr_batch_free(&sort->batch);
    free(sort->places);
    free(sort->runs);
    free(sort);
}

/* Leaves in `places` the rows' numbers in order. The times themselves are sorted in place. */
static bool sort_times(tr_time_sort *sort, tr_error *err)
{
    tr_batch *rows = &sort->rows;
    if (!sort->device && !(sort->device = sort->own_device = tr_device_open("scalar", err)))
        return false;
    if ((!sort->sorter && !(sort->sorter = tr_sorter_new(sort->device, err))) ||
        !TR_GROW(sort->places, sort->place_capacity, rows->count, err))
        return false;
    size_t falls = 0;
    uint64_t varying = 0;
    for (size_t i = 0; i < rows->count; i++) {
        sort->places[i] = (uint32_t)i;
        falls += i && rows->time_ns[i] < rows->time_ns[i - 1];
        varying |= (uint64_t)(rows->time_ns[i] ^ rows->time_ns[0]);
    }
    /* Merging is quick for long rising runs, as in a file that has one symbol after another. */
    if (falls <= rows->count / SHORT_RUN_ROWS)
        return tr_merge_sort(sort->sorter, TR_KEY_I64, rows->time_ns, sort->places, rows->count,
                             err);
    return tr_radix_sort(sort->sorter, TR_KEY_I64, rows->time_ns, sort->places, rows->count,
                         (unsigned)__builtin_ctzll(varying),
                         64 - (unsigned)__builtin_clzll(varying), err);
}

/* The times are in order already. */
static tr_batch gather(const tr_time_sort *sort, size_t begin, size_t count)
{
    const uint32_t *places = sort->places + begin;
    tr_batch sorted = tr_batch_slice(&sort->batch, 0, count);
    sorted.time_ns = sort->rows.time_ns + begin;
    for (size_t i = 0; i < count; i++)
        sorted.symbol[i] = sort->rows.symbol[places[i]];
    for (size_t field = 0; field < sorted.field_count; field++)
        tr_gather_words(tr_batch_field(&sorted, field), tr_batch_field(&sort->rows, field), places,
                        count);
    return sorted;
}

/* Gives the rows in memory, sorted, and forgets them. */
static bool give_sorted(tr_time_sort *sort, tr_batch_fn *on_rows, void *context, tr_error *err)
{
    tr_batch *rows = &sort->rows;
    bool in_order = tr_batch_in_order(rows, INT64_MIN);
    if (!in_order && (!sort_times(sort, err) ||
                      !tr_batch_reserve(&sort->batch, tr_min_size(rows->count, BATCH_ROWS), err)))
        return false;
    for (size_t begin = 0; begin < rows->count; begin += BATCH_ROWS) {
        size_t count = tr_min_size(BATCH_ROWS, rows->count - begin);
        tr_batch slice =
            in_order ? tr_batch_slice(rows, begin, begin + count) : gather(sort, begin, count);
        if (!on_rows(context, &slice, err)) return false;
    }
    rows->count = 0;
    return true;
}

static bool write_rows(void *context, const tr_batch *rows, tr_error *err)
{
    tr_time_sort *sort = context;
    for (size_t array = 0; array < FIELDS + rows->field_count; array++)
        if (!tr_scratch_add(&sort->scratch, array_of(rows, array), rows->count * width_of(array),
                            err))
            return false;
    return true;
}

static bool spill(tr_time_sort *sort, tr_error *err)
{
    if (!TR_GROW(sort->runs, sort->run_capacity, sort->run_count + 1, err)) return false;
    sort->runs[sort->run_count++] =
        (run){sort->scratch.length, sort->rows.count, .rows.field_count = sort->rows.field_count};
    return give_sorted(sort, write_rows, sort, err);
}

bool tr_time_sort_add(tr_time_sort *sort, const tr_batch *rows, tr_error *err)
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
static bool top_up(tr_time_sort *sort, run *from, size_t share, tr_error *err)
{
    tr_batch *rows = &from->rows;
    size_t kept = rows->count - from->used;
    if (2 * kept > share || from->read == from->length) return true;
    size_t skipped = from->read % BATCH_ROWS, batch_start = from->read - skipped;
    size_t batch_rows = tr_min_size(BATCH_ROWS, from->length - batch_start);
    size_t more = tr_min_size(share - kept, batch_rows - skipped);
    if (!tr_batch_reserve(rows, share, err)) return false;
    tr_batch_move(rows, 0, rows, from->used, kept);
    rows->count = kept + more;
    from->used = 0;
    from->read += more;
    const tr_batch added = tr_batch_slice(rows, kept, rows->count);
    uint64_t offset = from->offset + batch_start * tr_tick_bytes(rows->field_count);
    for (size_t array = 0; array < FIELDS + rows->field_count; array++) {
        size_t width = width_of(array);
        if (!tr_scratch_read(&sort->scratch, offset + skipped * width, array_of(&added, array),
                             more * width, err))
            return false;
        offset += batch_rows * width;
    }
    return true;
}

/* Takes from each run the rows that nothing still on disk can precede. The run whose rows in memory
 * end first sets the bound; rows at the bound in later runs must wait for the rest of its own. */
static bool take_round(tr_time_sort *sort, tr_error *err)
{
    size_t bounding = sort->run_count;
    int64_t bound = INT64_MAX;
    for (size_t i = sort->run_count; i-- > 0;) {
        const tr_batch *rows = &sort->runs[i].rows;
        if (sort->runs[i].read == sort->runs[i].length || rows->time_ns[rows->count - 1] > bound)
            continue;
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

bool tr_time_sort_drain(tr_time_sort *sort, tr_batch_fn *on_rows, void *context, tr_error *err)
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
