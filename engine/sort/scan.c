/* The prefix sum between the radix sort's counting and its scattering. */
#include "engine/base/memory.h"
#include "engine/sort/state.h"

enum { MOST_CHUNKS = 2048, SHORTEST_CHUNK = 4096 };

static void scan_on_host(uint32_t *numbers, size_t count)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t number = numbers[i];
        numbers[i] = sum;
        sum += number;
    }
}

static bool launch(tr_sorts *sorts, tr_sort_kernel which, size_t chunk_count, size_t chunk,
                   tr_buffer *numbers, size_t count, tr_error *err)
{
    tr_sort_shape shape = {sorts->stream->device->gpu_shapes ? 256 : 1, 4};
    cl_kernel kernel = tr_sorts_kernel(sorts, which, 0, shape, err);
    tr_grid grid = {.items = chunk_count * shape.group, .group = shape.group};
    return kernel && TR_LAUNCH(sorts->stream, kernel, grid, err, TR_BUFFER(numbers), TR_U32(count),
                               TR_U32(chunk), TR_BUFFER(&sorts->chunk_sums));
}

bool tr_sorts_scan(tr_sorts *sorts, tr_buffer *numbers, size_t count, tr_error *err)
{
    if (count == 0) return true;
    if (!sorts->stream->queue) {
        scan_on_host(numbers->host, count);
        return true;
    }
    size_t chunk = tr_round_up(tr_divide_up(count, MOST_CHUNKS), SHORTEST_CHUNK);
    size_t chunk_count = tr_divide_up(count, chunk);
    /* Nothing follows the last chunk, so its sum is not needed. */
    return tr_buffer_reserve(sorts->stream, &sorts->chunk_sums, MOST_CHUNKS * sizeof(uint32_t),
                             err) &&
           launch(sorts, TR_SUM_CHUNKS, chunk_count - 1, chunk, numbers, count, err) &&
           launch(sorts, TR_SCAN_CHUNKS, chunk_count, chunk, numbers, count, err);
}
