#include "tools/jobs/live/reorder_buffer.h"

#include "engine/base/clock.h"
#include "engine/base/memory.h"

#include <stdlib.h>

static int compare_rows(const void *a, const void *b, void *times)
{
    const int64_t *time_ns = times;
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    if (time_ns[left] != time_ns[right]) return time_ns[left] < time_ns[right] ? -1 : 1;
    return (left > right) - (left < right);
}

size_t tr_first_row_from(const tr_batch *rows, size_t begin, size_t end, int64_t time_ns)
{
    if (begin == end) return begin;
    return begin + tr_count_before(rows->time_ns + begin, end - begin, time_ns);
}

/* Gathers the ticks before `time_ns` as they came, and then the others sorted. */
static bool rearrange(tr_reorder_buffer *buffer, const tr_batch *ticks, int64_t time_ns,
                      tr_error *err)
{
    if (!TR_GROW(buffer->order, buffer->order_capacity, ticks->count, err)) return false;
    uint32_t *order = buffer->order;
    size_t earlier = 0;
    size_t later = ticks->count;
    for (uint32_t row = 0; row < ticks->count; row++)
        order[ticks->time_ns[row] < time_ns ? earlier++ : --later] = row;
    qsort_r(order + later, ticks->count - later, sizeof *order, compare_rows, ticks->time_ns);
    buffer->added.count = 0;
    return tr_batch_gather(&buffer->added, ticks, order, ticks->count, err);
}

/* Merges sorted ticks in from the back, so that earlier rows stay put. */
static bool merge(tr_reorder_buffer *buffer, const tr_batch *ticks, tr_error *err)
{
    tr_batch *rows = &buffer->rows;
    rows->field_count = ticks->field_count;
    if (buffer->released > rows->count / 2) {
        rows->count -= buffer->released;
        tr_batch_move(rows, 0, rows, buffer->released, rows->count);
        buffer->released = 0;
    }
    if (!tr_batch_reserve(rows, rows->count + ticks->count, err)) return false;
    for (size_t end = rows->count, left = ticks->count, begin; left; left = begin) {
        /* The rows after the last tick move up, and the ticks after the other rows go between. */
        size_t stay =
            buffer->released + tr_count_until(rows->time_ns + buffer->released,
                                              end - buffer->released, ticks->time_ns[left - 1]);
        begin = stay > buffer->released ? tr_first_row_from(ticks, 0, left, rows->time_ns[stay - 1])
                                        : 0;
        tr_batch_move(rows, stay + left, rows, stay, end - stay);
        tr_batch_move(rows, stay + begin, ticks, begin, left - begin);
        end = stay;
    }
    rows->count += ticks->count;
    return true;
}

bool tr_reorder_add(tr_reorder_buffer *buffer, const tr_batch *ticks, int64_t time_ns,
                    tr_batch *earlier, tr_error *err)
{
    size_t row = 0;
    while (row < ticks->count && ticks->time_ns[row] < time_ns)
        row++;
    *earlier = *ticks;
    if (row == ticks->count) return true;
    while (row + 1 < ticks->count && ticks->time_ns[row] <= ticks->time_ns[row + 1])
        row++;
    if (row + 1 < ticks->count) {
        if (!rearrange(buffer, ticks, time_ns, err)) return false;
        ticks = &buffer->added;
    }
    *earlier = tr_batch_slice(ticks, 0, tr_first_row_from(ticks, 0, ticks->count, time_ns));
    tr_batch later = tr_batch_slice(ticks, earlier->count, ticks->count);
    return merge(buffer, &later, err);
}

tr_batch tr_reorder_waiting(const tr_reorder_buffer *buffer)
{
    if (buffer->rows.count == 0) return (tr_batch){.field_count = buffer->rows.field_count};
    return tr_batch_slice(&buffer->rows, buffer->released, buffer->rows.count);
}

tr_batch tr_reorder_release(tr_reorder_buffer *buffer, int64_t time_ns)
{
    tr_batch released = tr_reorder_waiting(buffer);
    released.count = tr_first_row_from(&released, 0, released.count, time_ns);
    buffer->released += released.count;
    return released;
}

void tr_reorder_free(tr_reorder_buffer *buffer)
{
    tr_batch_free(&buffer->rows);
    tr_batch_free(&buffer->added);
    free(buffer->order);
    *buffer = (tr_reorder_buffer){0};
}
