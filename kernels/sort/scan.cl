/* An exclusive prefix sum in two launches, over one chunk a work-group. A chunk is whole quads. */
#include "kernels/gpu/group.cl"

TR_INLINE uint4 quad_at(__global const uint *numbers, uint at, uint end)
{
    if (at + 4 <= end) return *(__global const uint4 *)(numbers + at);
    return (uint4)(at < end ? numbers[at] : 0, at + 1 < end ? numbers[at + 1] : 0,
                   at + 2 < end ? numbers[at + 2] : 0, 0);
}

TR_INLINE uint group_sum(__global const uint *numbers, uint begin, uint end, __local uint *scratch)
{
    uint4 sums = 0;
    for (uint at = begin + 4 * tr_item(); at < end; at += 4 * TR_GROUP)
        sums += quad_at(numbers, at, end);
    uint total;
    tr_group_scan(sums.x + sums.y + sums.z + sums.w, &total, scratch);
    return total;
}

TR_KERNEL sum_chunks(__global const uint *numbers, uint count, uint chunk, __global uint *sums)
{
    __local uint scratch[TR_GROUP_SCRATCH];
    uint begin = get_group_id(0) * chunk;
    uint sum = group_sum(numbers, begin, min(begin + chunk, count), scratch);
    if (tr_item() == 0) sums[get_group_id(0)] = sum;
}

TR_KERNEL scan_chunks(__global uint *numbers, uint count, uint chunk, __global const uint *sums)
{
    __local uint scratch[TR_GROUP_SCRATCH];
    uint begin = get_group_id(0) * chunk;
    uint end = min(begin + chunk, count);
    uint carried = group_sum(sums, 0, get_group_id(0), scratch);
    for (uint row = begin; row < end; row += 4 * TR_GROUP) {
        uint at = row + 4 * tr_item();
        uint4 quad = quad_at(numbers, at, end);
        uint4 within = (uint4)(0, quad.x, quad.x + quad.y, quad.x + quad.y + quad.z);
        uint total;
        tr_group_sync();
        within += carried + tr_group_scan(within.w + quad.w, &total, scratch);
        carried += total;
        if (at + 4 <= end) {
            *(__global uint4 *)(numbers + at) = within;
        } else {
            if (at < end) numbers[at] = within.x;
            if (at + 1 < end) numbers[at + 1] = within.y;
            if (at + 2 < end) numbers[at + 2] = within.z;
        }
    }
}
