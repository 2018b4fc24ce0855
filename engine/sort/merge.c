/* The merge sort: sort tiles, then merge runs of doubling length, a tile of output at a time. */
#include "kernels/sort/merge.h"
#include "engine/base/memory.h"
#include "engine/sort/state.h"

static tr_sort_shape merge_shape(const tr_sorts *sorts, const tr_pairs *pairs)
{
    if (!sorts->stream->device->gpu_shapes) return (tr_sort_shape){1, TR_SERIAL_MERGE_TILE};
    /* An odd share keeps work-items in different banks of local memory. */
    bool is_wide = tr_key_bytes(pairs->type) == 8;
    if (!tr_is_roomy(sorts->stream->device)) return (tr_sort_shape){256, is_wide ? 11 : 15};
    return is_wide ? (tr_sort_shape){512, 7} : (tr_sort_shape){256, 23};
}

static tr_grid tile_grid(tr_sort_shape shape, size_t count)
{
    size_t tile_count = tr_divide_up(count, shape.group * shape.items);
    return (tr_grid){.items = tile_count * shape.group, .group = shape.group};
}

TR_INLINE void sort_tiles_on_host(tr_arrays from, tr_arrays spare, uint32_t count, int form)
{
    for (uint32_t begin = 0; begin < count; begin += TR_SERIAL_MERGE_TILE)
        tr_merge_sort_tile(from, spare, begin, count, form);
}

static bool sort_tiles(tr_sorts *sorts, tr_pairs *pairs, tr_error *err)
{
    int form = tr_pairs_form(pairs);
    if (!sorts->stream->queue) {
        TR_CALL_WITH_FORM(form, sort_tiles_on_host, tr_host_arrays(pairs),
                          tr_host_arrays(&sorts->spare), pairs->count)
        return true;
    }
    tr_sort_shape shape = merge_shape(sorts, pairs);
    cl_kernel kernel = tr_sorts_kernel(sorts, TR_SORT_TILES, form, shape, err);
    if (!kernel || !TR_LAUNCH(sorts->stream, kernel, tile_grid(shape, pairs->count), err,
                              TR_MOVE_ARGUMENTS(sorts, pairs), TR_U32(pairs->count)))
        return false;
    if (sorts->stream->device->gpu_shapes) tr_sorts_trade(sorts, pairs);
    return true;
}

TR_INLINE void merge_on_host(tr_arrays from, tr_arrays to, uint32_t count, uint32_t left,
                             uint32_t span, int form)
{
    for (uint32_t begin = 0; begin < count; begin += span) {
        tr_runs runs = tr_runs_at(begin, left, span, count);
        tr_merge_stretch(from, to, runs, begin, runs.end, form);
    }
}

static bool find_co_ranks(tr_sorts *sorts, tr_pairs *pairs, size_t left, size_t span, tr_error *err)
{
    tr_sort_shape shape = merge_shape(sorts, pairs);
    tr_grid grid = {.items = tr_divide_up(pairs->count, shape.group * shape.items), .group = 64};
    cl_kernel kernel = tr_sorts_kernel(sorts, TR_FIND_CO_RANKS, tr_pairs_form(pairs), shape, err);
    return kernel &&
           tr_buffer_reserve(sorts->stream, &sorts->counts, grid.items * sizeof(uint32_t), err) &&
           TR_LAUNCH(sorts->stream, kernel, grid, err, TR_BUFFER(&pairs->keys),
                     TR_U32(pairs->count), TR_U32(left), TR_U32(span), TR_BUFFER(&sorts->counts));
}

static bool merge_on_device(tr_sorts *sorts, tr_pairs *pairs, size_t left, size_t span,
                            tr_error *err)
{
    if (sorts->stream->device->gpu_shapes && !find_co_ranks(sorts, pairs, left, span, err))
        return false;
    tr_sort_shape shape = merge_shape(sorts, pairs);
    cl_kernel kernel = tr_sorts_kernel(sorts, TR_MERGE_TILES, tr_pairs_form(pairs), shape, err);
    return kernel && TR_LAUNCH(sorts->stream, kernel, tile_grid(shape, pairs->count), err,
                               TR_MOVE_ARGUMENTS(sorts, pairs), TR_U32(pairs->count), TR_U32(left),
                               TR_U32(span), TR_BUFFER(&sorts->counts));
}

/* In every `span` keys, merges the first `left` with the rest. */
static bool merge_runs(tr_sorts *sorts, tr_pairs *pairs, size_t left, size_t span, tr_error *err)
{
    if (!sorts->stream->queue) {
        TR_CALL_WITH_FORM(tr_pairs_form(pairs), merge_on_host, tr_host_arrays(pairs),
                          tr_host_arrays(&sorts->spare), pairs->count, left, span)
    } else if (!merge_on_device(sorts, pairs, left, span, err)) {
        return false;
    }
    tr_sorts_trade(sorts, pairs);
    return true;
}

bool tr_sorts_merge_sort(tr_sorts *sorts, tr_pairs *pairs, tr_error *err)
{
    if (pairs->count < 2) return true;
    if (!tr_sorts_reserve_spare(sorts, pairs, err) || !sort_tiles(sorts, pairs, err)) return false;
    tr_sort_shape shape = merge_shape(sorts, pairs);
    for (size_t left = shape.group * shape.items; left < pairs->count; left *= 2)
        if (!merge_runs(sorts, pairs, left, tr_min_size(2 * left, pairs->count), err)) return false;
    return true;
}

bool tr_sorts_merge(tr_sorts *sorts, tr_pairs *pairs, size_t split, tr_error *err)
{
    if (split == 0 || split >= pairs->count) return true;
    return tr_sorts_reserve_spare(sorts, pairs, err) &&
           merge_runs(sorts, pairs, split, pairs->count, err);
}
