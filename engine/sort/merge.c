/* The merge sort: sort tiles, then merge runs of doubling length, a tile of output at a time. */
#include "kernels/sort/merge.h"
#include "engine/base/memory.h"
#include "engine/sort/pairs.h"

static tr_kernel kernel_of(const tr_device *device, const tr_pairs *pairs, const char *name)
{
    int form = tr_pairs_form(pairs);
    if (!device->gpu_shapes)
        return (tr_kernel){"sort/merge_serial.cl", name, 1, TR_SERIAL_MERGE_TILE, .form = form};
    /* An odd share keeps work-items in different banks of local memory. */
    bool is_wide = tr_key_bytes(pairs->type) == 8;
    tr_kernel kernel = {"sort/merge_group.cl", name, 256, is_wide ? 11 : 15, .form = form};
    if (tr_is_roomy(device)) {
        kernel.group = is_wide ? 512 : 256;
        kernel.items = is_wide ? 7 : 23;
    }
    return kernel;
}

TR_INLINE void sort_tiles_on_host(tr_arrays from, tr_arrays spare, uint32_t count, int form)
{
    for (uint32_t begin = 0; begin < count; begin += TR_SERIAL_MERGE_TILE)
        tr_merge_sort_tile(from, spare, begin, count, form);
}

static bool sort_tiles(tr_stream *stream, tr_pairs *pairs, tr_kernel sort, tr_error *err)
{
    if (!stream->queue) {
        TR_CALL_WITH_FORM(sort.form, sort_tiles_on_host, TR_HOST_ARRAYS(pairs), pairs->count)
        return true;
    }
    tr_grid grid = tr_grid_of(sort, tr_divide_up(pairs->count, tr_tile_length(sort)), 1);
    if (!TR_ENQUEUE(stream, sort, grid, err, TR_MOVE_ARGUMENTS(pairs), TR_U32(pairs->count)))
        return false;
    if (stream->device->gpu_shapes) tr_pairs_trade(pairs);
    return true;
}

TR_INLINE void merge_on_host(tr_arrays from, tr_arrays to, uint32_t count, uint32_t left,
                             uint32_t span, int form)
{
    for (uint32_t begin = 0; begin < count; begin += span) {
        tr_runs runs = tr_runs_at(begin, left, span, count);
        tr_merge_part(from, to, runs, begin, runs.end, form);
    }
}

static bool merge_on_device(tr_stream *stream, tr_pairs *pairs, size_t left, size_t span,
                            tr_error *err)
{
    tr_kernel search = kernel_of(stream->device, pairs, "find_co_ranks");
    tr_kernel merge = kernel_of(stream->device, pairs, "merge_tiles");
    size_t tiles = tr_divide_up(pairs->count, tr_tile_length(merge));
    if (stream->device->gpu_shapes &&
        (!tr_buffer_reserve(stream, &pairs->counts, tiles * sizeof(uint32_t), err) ||
         !TR_ENQUEUE(stream, search, ((tr_grid){tiles, 64, 1}), err, TR_BUFFER(&pairs->keys),
                     TR_U32(pairs->count), TR_U32(left), TR_U32(span), TR_BUFFER(&pairs->counts))))
        return false;
    return TR_ENQUEUE(stream, merge, tr_grid_of(merge, tiles, 1), err, TR_MOVE_ARGUMENTS(pairs),
                      TR_U32(pairs->count), TR_U32(left), TR_U32(span), TR_BUFFER(&pairs->counts));
}

/* In every `span` keys, merges the first `left` with the rest. */
static bool merge_runs(tr_stream *stream, tr_pairs *pairs, size_t left, size_t span, tr_error *err)
{
    if (!stream->queue) {
        TR_CALL_WITH_FORM(tr_pairs_form(pairs), merge_on_host, TR_HOST_ARRAYS(pairs), pairs->count,
                          left, span)
    } else if (!merge_on_device(stream, pairs, left, span, err)) {
        return false;
    }
    tr_pairs_trade(pairs);
    return true;
}

bool tr_pairs_merge_sort(tr_stream *stream, tr_pairs *pairs, tr_error *err)
{
    if (pairs->count < 2) return true;
    tr_kernel sort = kernel_of(stream->device, pairs, "sort_tiles");
    if (!tr_pairs_reserve_spare(stream, pairs, err) || !sort_tiles(stream, pairs, sort, err))
        return false;
    for (size_t left = tr_tile_length(sort); left < pairs->count; left *= 2)
        if (!merge_runs(stream, pairs, left, tr_min_size(2 * left, pairs->count), err))
            return false;
    return true;
}

bool tr_pairs_merge(tr_stream *stream, tr_pairs *pairs, size_t split, tr_error *err)
{
    if (split == 0 || split >= pairs->count) return true;
    return tr_pairs_reserve_spare(stream, pairs, err) &&
           merge_runs(stream, pairs, split, pairs->count, err);
}
