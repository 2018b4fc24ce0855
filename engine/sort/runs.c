/* Run-length counting: flag the keys that differ from the one before, scan, and list them. */
#include "engine/base/memory.h"
#include "engine/sort/state.h"

enum { MOST_CHUNKS = 2048, SHORTEST_CHUNK = 8192, GUESSED_RUN_LENGTH = 16 };

static bool list_on_host(tr_run_list *list, const tr_pairs *pairs, tr_error *err)
{
    tr_arrays arrays = tr_host_arrays(pairs);
    int form = tr_pairs_form(pairs);
    int64_t weight = 0;
    size_t count = 0;
    for (size_t at = 0; at < pairs->count; at++) {
        uint64_t key = tr_key_at(arrays, at, form);
        if (at == 0 || key != tr_key_at(arrays, at - 1, form)) {
            if (count + 2 > list->capacity && !TR_GROW(list->host, list->capacity, count + 2, err))
                return false;
            list->host[count++] = (tr_key_run){key, at, weight};
        }
        if (pairs->has_values) weight += (int32_t)arrays.values[at];
    }
    list->host[count] = (tr_key_run){0, pairs->count, weight};
    list->count = count;
    return true;
}

static bool list_on_device(tr_sorts *sorts, const tr_pairs *pairs, size_t room, tr_error *err)
{
    tr_stream *stream = sorts->stream;
    tr_run_list *list = &sorts->runs;
    tr_sort_shape shape = {stream->device->gpu_shapes ? 256 : 1, 4};
    size_t chunk = tr_round_up(tr_divide_up(pairs->count, MOST_CHUNKS), SHORTEST_CHUNK);
    tr_grid all = {.items = tr_divide_up(pairs->count, chunk) * shape.group, .group = shape.group};
    tr_grid all_but_last = {.items = all.items - shape.group, .group = shape.group};
    int form = tr_pairs_form(pairs);
    cl_kernel sum = tr_sorts_kernel(sorts, TR_SUM_RUNS, form, shape, err);
    cl_kernel write = sum ? tr_sorts_kernel(sorts, TR_LIST_RUNS, form, shape, err) : NULL;
    if (!write ||
        !tr_buffer_reserve(stream, &sorts->chunk_sums, MOST_CHUNKS * sizeof(cl_long2), err) ||
        !tr_buffer_reserve(stream, &list->device_count, sizeof list->count, err) ||
        !tr_buffer_reserve(stream, &list->device, room * sizeof(tr_key_run), err))
        return false;
    tr_arg keys = TR_BUFFER(&pairs->keys);
    tr_arg weights = TR_BUFFER(&pairs->values);
    return TR_LAUNCH(stream, sum, all_but_last, err, keys, weights, TR_U32(pairs->count),
                     TR_U32(chunk), TR_BUFFER(&sorts->chunk_sums)) &&
           TR_LAUNCH(stream, write, all, err, keys, weights, TR_U32(pairs->count), TR_U32(chunk),
                     TR_BUFFER(&sorts->chunk_sums), TR_BUFFER(&list->device),
                     TR_U64(list->device.bytes / sizeof(tr_key_run)),
                     TR_BUFFER(&list->device_count));
}

bool tr_sorts_find_runs(tr_sorts *sorts, const tr_pairs *pairs, tr_error *err)
{
    return sorts->stream->queue
               ? list_on_device(sorts, pairs, pairs->count / GUESSED_RUN_LENGTH + 2, err)
               : list_on_host(&sorts->runs, pairs, err);
}

static bool read_runs(tr_sorts *sorts, const tr_pairs *pairs, tr_error *err)
{
    tr_stream *stream = sorts->stream;
    tr_run_list *list = &sorts->runs;
    if (!tr_buffer_read(stream, &list->device_count, 0, &list->count, sizeof list->count, err) ||
        !tr_stream_wait(stream, err))
        return false;
    size_t listed = (size_t)list->count + 1;
    size_t bytes = listed * sizeof(tr_key_run);
    return (bytes <= list->device.bytes || list_on_device(sorts, pairs, listed, err)) &&
           TR_GROW(list->host, list->capacity, listed, err) &&
           tr_buffer_read(stream, &list->device, 0, list->host, bytes, err) &&
           tr_stream_wait(stream, err);
}

bool tr_sorts_fetch_runs(tr_sorts *sorts, const tr_pairs *pairs, tr_key_run **runs, size_t *count,
                         tr_error *err)
{
    if (sorts->stream->queue && !read_runs(sorts, pairs, err)) return false;
    *runs = sorts->runs.host;
    *count = sorts->runs.count;
    return true;
}
