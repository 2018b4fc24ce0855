#include "tools/jobs/live/reorder_buffer.h"

#include "engine/base/memory.h"

#include <stdlib.h>

struct tr_held_key {
    int64_t time_ns;
    size_t row;
};

static int compare_keys(const void *a, const void *b)
{
    const struct tr_held_key *left = a;
    const struct tr_held_key *right = b;
    if (left->time_ns != right->time_ns) return left->time_ns < right->time_ns ? -1 : 1;
    return (left->row > right->row) - (left->row < right->row);
}

/* The first row from `begin` on whose time is at least `time_ns`. */
static size_t search(const tr_batch *rows, size_t begin, size_t end, int64_t time_ns)
{
    while (begin < end) {
        size_t middle = begin + (end - begin) / 2;
        if (rows->time_ns[middle] < time_ns)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

/* Sorts the newcomers and merges them in from the back, so that earlier rows stay put. */
static bool merge_in(tr_held *held, const tr_batch *ticks, tr_error *err)
{
    tr_batch *rows = &held->rows;
    if (!TR_GROW(held->keys, held->key_capacity, ticks->count, err) ||
        !tr_batch_reserve(rows, rows->count + ticks->count, err))
        return false;
    for (size_t row = 0; row < ticks->count; row++)
        held->keys[row] = (struct tr_held_key){ticks->time_ns[row], row};
    qsort(held->keys, ticks->count, sizeof *held->keys, compare_keys);

    size_t end = rows->count;
    for (size_t left = ticks->count; left; left--) {
        struct tr_held_key key = held->keys[left - 1];
        size_t later =
            key.time_ns == INT64_MAX ? end : search(rows, held->released, end, key.time_ns + 1);
        tr_batch_move(rows, later + left, rows, later, end - later);
        tr_batch_move(rows, later + left - 1, ticks, key.row, 1);
        end = later;
    }
    rows->count += ticks->count;
    return true;
}

bool tr_held_add(tr_held *held, const tr_batch *ticks, tr_error *err)
{
    tr_batch *rows = &held->rows;
    rows->field_count = ticks->field_count;
    if (held->released > rows->count / 2) {
        rows->count -= held->released;
        tr_batch_move(rows, 0, rows, held->released, rows->count);
        held->released = 0;
    }
    int64_t previous_ns = rows->count ? rows->time_ns[rows->count - 1] : INT64_MIN;
    for (size_t row = 0; row < ticks->count; row++) {
        if (ticks->time_ns[row] < previous_ns) return merge_in(held, ticks, err);
        previous_ns = ticks->time_ns[row];
    }
    return tr_batch_append(rows, ticks, err);
}

tr_batch tr_held_rows(const tr_held *held)
{
    if (held->rows.count == 0) return (tr_batch){.field_count = held->rows.field_count};
    return tr_batch_slice(&held->rows, held->released, held->rows.count);
}

tr_batch tr_held_release(tr_held *held, int64_t time_ns)
{
    tr_batch released = tr_held_rows(held);
    released.count = search(&released, 0, released.count, time_ns);
    held->released += released.count;
    return released;
}

void tr_held_free(tr_held *held)
{
    tr_batch_free(&held->rows);
    free(held->keys);
    *held = (tr_held){0};
}
