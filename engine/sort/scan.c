/* The prefix sum between the radix sort's counting and its scattering. */
#include "engine/base/memory.h"
#include "engine/device/kernel.h"
#include "engine/sort/sort.h"

enum { MOST_CHUNKS = 2048, SHORTEST_CHUNK = 4096 };

bool tr_prefix_sum(tr_stream *stream, tr_buffer *numbers, size_t count, tr_buffer *chunk_sums,
                   tr_error *err)
{
    if (count == 0) return true;
    tr_kernel sum = {"sort/scan.cl", "sum_chunks", .group = stream->device->gpu_shapes ? 256 : 1};
    tr_kernel scan = {sum.file, "scan_chunks", .group = sum.group};
    size_t chunk = tr_round_up(tr_divide_up(count, MOST_CHUNKS), SHORTEST_CHUNK);
    size_t chunks = tr_divide_up(count, chunk);
    /* Nothing follows the last chunk, so its sum is not needed. */
    return tr_buffer_reserve(stream, chunk_sums, MOST_CHUNKS * sizeof(uint32_t), err) &&
           TR_ENQUEUE(stream, sum, tr_grid_of(sum, chunks - 1, 1), err, TR_BUFFER(numbers),
                      TR_U32(count), TR_U32(chunk), TR_BUFFER(chunk_sums)) &&
           TR_ENQUEUE(stream, scan, tr_grid_of(scan, chunks, 1), err, TR_BUFFER(numbers),
                      TR_U32(count), TR_U32(chunk), TR_BUFFER(chunk_sums));
}
