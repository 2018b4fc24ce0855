/* The radix sorts. Short segments are each sorted whole; long ones share passes over their tiles.
 */
#include "engine/base/memory.h"
#include "engine/sort/state.h"

/* For a segment that one work-group sorts whole. */
static tr_sort_shape short_shape(const tr_sorts *sorts)
{
    const tr_device *device = sorts->stream->device;
    if (!device->gpu_shapes) return (tr_sort_shape){1, 1 << 16};
    return (tr_sort_shape){256, tr_is_roomy(device) ? 16 : 8};
}

/* Long tiles write long stretches of each digit. These suit keys of either width. */
static tr_sort_shape tile_shape(const tr_sorts *sorts)
{
    return tr_is_roomy(sorts->stream->device) ? (tr_sort_shape){512, 10} : short_shape(sorts);
}

/* A plain sort has no plan to keep to, so 32-bit keys get longer tiles. */
static tr_sort_shape plain_shape(const tr_sorts *sorts, const tr_pairs *pairs)
{
    if (tr_key_bytes(pairs->type) == 8 || !tr_is_roomy(sorts->stream->device))
        return tile_shape(sorts);
    return (tr_sort_shape){512, pairs->has_values ? 16 : 20};
}

static size_t length_of(tr_sort_shape shape)
{
    return shape.group * shape.items;
}

static void sort_on_host(tr_sorts *sorts, tr_pairs *pairs, tr_range range, tr_bit_range bits)
{
    TR_CALL_WITH_FORM(tr_pairs_form(pairs), tr_radix_sort_range, tr_host_arrays(pairs),
                      tr_host_arrays(&sorts->spare), range, bits.begin, bits.end)
}

/* Over the plan's tiles, unless `whole` gives the length of the only segment. */
static bool sort_tiles(tr_sorts *sorts, tr_pairs *pairs, size_t whole, tr_bit_range bits,
                       tr_error *err)
{
    tr_stream *stream = sorts->stream;
    tr_sort_shape shape = whole ? plain_shape(sorts, pairs) : tile_shape(sorts);
    size_t tile_count = whole ? tr_divide_up(whole, length_of(shape)) : sorts->plan.tile_count;
    size_t slots = tile_count * TR_DIGITS;
    int form = tr_pairs_form(pairs);
    cl_kernel count = tr_sorts_kernel(sorts, TR_COUNT_TILES, form, shape, err);
    cl_kernel scatter = count ? tr_sorts_kernel(sorts, TR_SCATTER_TILES, form, shape, err) : NULL;
    if (!scatter || !tr_buffer_reserve(stream, &sorts->counts, slots * sizeof(uint32_t), err))
        return false;

    tr_grid grid = {.items = tile_count * shape.group, .group = shape.group};
    const tr_buffer *tiles = &sorts->plan.device_tiles;
    for (unsigned shift = bits.begin; shift < bits.end; shift += TR_DIGIT_BITS) {
        if (!TR_LAUNCH(stream, count, grid, err, TR_BUFFER(&pairs->keys), TR_BUFFER(tiles),
                       TR_U32(whole), TR_U32(shift), TR_U32(bits.end), TR_BUFFER(&sorts->counts)) ||
            !tr_sorts_scan(sorts, &sorts->counts, slots, err) ||
            !TR_LAUNCH(stream, scatter, grid, err, TR_MOVE_ARGUMENTS(sorts, pairs),
                       TR_BUFFER(tiles), TR_U32(whole), TR_U32(shift), TR_U32(bits.end),
                       TR_BUFFER(&sorts->counts)))
            return false;
        tr_sorts_trade(sorts, pairs);
    }
    return true;
}

bool tr_sorts_radix(tr_sorts *sorts, tr_pairs *pairs, tr_bit_range bits, tr_error *err)
{
    if (pairs->count < 2 || bits.begin == bits.end) return true;
    if (!tr_sorts_reserve_spare(sorts, pairs, err)) return false;
    if (sorts->stream->queue) return sort_tiles(sorts, pairs, pairs->count, bits, err);
    sort_on_host(sorts, pairs, (tr_range){0, pairs->count}, bits);
    return true;
}

static bool add_range(tr_range_list *list, tr_range range, tr_error *err)
{
    if (!TR_GROW(list->host, list->capacity, list->count + 1, err)) return false;
    list->host[list->count++] = range;
    return true;
}

static bool add_tiles(tr_segment_plan *plan, tr_range range, size_t length, tr_error *err)
{
    size_t first = plan->tile_count;
    size_t count = tr_divide_up(range.end - range.begin, length);
    if (!TR_GROW(plan->tiles, plan->tile_capacity, first + count, err)) return false;
    for (size_t begin = range.begin; begin < range.end; begin += length)
        plan->tiles[plan->tile_count++] =
            (tr_tile){begin, tr_min_size(begin + length, range.end), range.begin, first, count};
    return true;
}

static bool add_segment(tr_sorts *sorts, tr_range range, tr_error *err)
{
    size_t length = range.end - range.begin;
    if (length == 0) return true;
    if (sorts->stream->device->gpu_shapes && length <= TR_TINY_SEGMENT)
        return add_range(&sorts->plan.tiny, range, err);
    if (!sorts->stream->queue || length <= length_of(short_shape(sorts)))
        return add_range(&sorts->plan.short_ones, range, err);
    return add_tiles(&sorts->plan, range, length_of(tile_shape(sorts)), err);
}

static bool upload_ranges(tr_stream *stream, tr_range_list *list, tr_error *err)
{
    return tr_buffer_upload(stream, &list->device, list->host, list->count * sizeof(tr_range), err);
}

bool tr_sorts_set_segments(tr_sorts *sorts, const uint32_t *offsets, size_t segment_count,
                           tr_error *err)
{
    tr_segment_plan *plan = &sorts->plan;
    plan->tiny.count = plan->short_ones.count = plan->tile_count = 0;
    for (size_t i = 0; i < segment_count; i++)
        if (!add_segment(sorts, (tr_range){offsets[i], offsets[i + 1]}, err)) return false;
    return !sorts->stream->queue ||
           (upload_ranges(sorts->stream, &plan->tiny, err) &&
            upload_ranges(sorts->stream, &plan->short_ones, err) &&
            tr_buffer_upload(sorts->stream, &plan->device_tiles, plan->tiles,
                             plan->tile_count * sizeof(tr_tile), err));
}

static bool sort_ranges(tr_sorts *sorts, tr_pairs *pairs, const tr_range_list *list,
                        tr_bit_range bits, tr_error *err)
{
    if (list->count == 0) return true;
    bool is_tiny = list == &sorts->plan.tiny;
    tr_sort_shape shape = short_shape(sorts);
    size_t group = is_tiny ? TR_TINY_SEGMENT : shape.group;
    tr_grid grid = {.items = list->count * group, .group = group};
    /* They must end in the buffers where the long segments will. */
    bool moves = sorts->plan.tile_count && tr_divide_up(bits.end - bits.begin, TR_DIGIT_BITS) % 2;
    cl_kernel kernel = tr_sorts_kernel(sorts, is_tiny ? TR_SORT_TINY_RANGES : TR_SORT_RANGES,
                                       tr_pairs_form(pairs), shape, err);
    return kernel &&
           TR_LAUNCH(sorts->stream, kernel, grid, err, TR_MOVE_ARGUMENTS(sorts, pairs),
                     TR_BUFFER(&list->device), TR_U32(bits.begin), TR_U32(bits.end), TR_U32(moves));
}

bool tr_sorts_segmented(tr_sorts *sorts, tr_pairs *pairs, tr_bit_range bits, tr_error *err)
{
    const tr_segment_plan *plan = &sorts->plan;
    if (pairs->count < 2 || bits.begin == bits.end) return true;
    if (!tr_sorts_reserve_spare(sorts, pairs, err)) return false;
    if (sorts->stream->queue)
        return sort_ranges(sorts, pairs, &plan->tiny, bits, err) &&
               sort_ranges(sorts, pairs, &plan->short_ones, bits, err) &&
               (plan->tile_count == 0 || sort_tiles(sorts, pairs, 0, bits, err));
    for (size_t i = 0; i < plan->short_ones.count; i++)
        sort_on_host(sorts, pairs, plan->short_ones.host[i], bits);
    return true;
}
