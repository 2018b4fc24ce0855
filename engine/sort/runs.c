/* Run-length counting: flag the keys that differ from the one before, scan, and list them. */
#include "engine/base/memory.h"
#include "engine/sort/pairs.h"

#include <stdlib.h>

enum { MOST_CHUNKS = 2048, SHORTEST_CHUNK = 8192, GUESSED_RUN_LENGTH = 16 };

static bool list_on_host(tr_run_list *list, const tr_pairs *pairs, tr_error *err)
{
    tr_arrays arrays = {pairs->keys.host, pairs->values.host};
    int form = tr_pairs_form(pairs);
    int64_t weight = 0;
    size_t count = 0;
    for (size_t at = 0; at < pairs->count; at++) {
        uint64_t key = tr_key_at(arrays, at, form);
        if (at == 0 || key != tr_key_at(arrays, at - 1, form)) {
            if (count + 2 > list->capacity && !TR_GROW(list->runs, list->capacity, count + 2, err))
                return false;
            list->runs[count++] = (tr_key_run){key, at, weight};
        }
        if (pairs->has_values) weight += (int32_t)arrays.values[at];
    }
    list->runs[count] = (tr_key_run){0, pairs->count, weight};
    list->count = count;
    return true;
}

static bool list_on_device(tr_stream *stream, tr_run_list *list, tr_pairs *pairs, size_t room,
                           tr_error *err)
{
    tr_kernel sum = {"sort/runs.cl", "sum_runs", .group = stream->device->gpu_shapes ? 256 : 1,
                     .items = 4, .form = tr_pairs_form(pairs)};
    tr_kernel write = sum;
    write.name = "list_runs";
    size_t chunk = tr_round_up(tr_divide_up(pairs->count, MOST_CHUNKS), SHORTEST_CHUNK);
    size_t chunks = tr_divide_up(pairs->count, chunk);
    tr_arg keys = TR_BUFFER(&pairs->keys);
    tr_arg weights = TR_BUFFER(&pairs->values);
    return tr_buffer_reserve(stream, &pairs->chunk_sums, MOST_CHUNKS * sizeof(cl_long2), err) &&
           tr_buffer_reserve(stream, &list->device_count, sizeof list->count, err) &&
           tr_buffer_reserve(stream, &list->device_runs, room * sizeof(tr_key_run), err) &&
           TR_ENQUEUE(stream, sum, tr_grid_of(sum, chunks - 1, 1), err, keys, weights,
                      TR_U32(pairs->count), TR_U32(chunk), TR_BUFFER(&pairs->chunk_sums)) &&
           TR_ENQUEUE(stream, write, tr_grid_of(write, chunks, 1), err, keys, weights,
                      TR_U32(pairs->count), TR_U32(chunk), TR_BUFFER(&pairs->chunk_sums),
                      TR_BUFFER(&list->device_runs),
                      TR_U64(list->device_runs.bytes / sizeof(tr_key_run)),
                      TR_BUFFER(&list->device_count));
}

bool tr_run_list_find(tr_stream *stream, tr_run_list *list, tr_pairs *pairs, tr_error *err)
{
    if (!stream->queue) return list_on_host(list, pairs, err);
    return list_on_device(stream, list, pairs, pairs->count / GUESSED_RUN_LENGTH + 2, err);
}

bool tr_run_list_fetch(tr_stream *stream, tr_run_list *list, tr_pairs *pairs, tr_error *err)
{
    if (!stream->queue) return true;
    if (!tr_buffer_read(stream, &list->device_count, 0, &list->count, sizeof list->count, err) ||
        !tr_stream_wait(stream, err))
        return false;
    size_t listed = (size_t)list->count + 1;
    size_t bytes = listed * sizeof(tr_key_run);
    return (bytes <= list->device_runs.bytes || list_on_device(stream, list, pairs, listed, err)) &&
           TR_GROW(list->runs, list->capacity, listed, err) &&
           tr_buffer_read(stream, &list->device_runs, 0, list->runs, bytes, err) &&
           tr_stream_wait(stream, err);
}

void tr_run_list_free(tr_run_list *list)
{
    free(list->runs);
    tr_buffer_free(&list->device_runs);
    tr_buffer_free(&list->device_count);
}
