/* Run-length counting in two launches, over one chunk of keys a work-group. */
#include "kernels/gpu/group.cl"
#include "kernels/sort/key_run.h"

#define HAS_WEIGHTS (TR_FORM & TR_FORM_VALUES)
#define ROW (TR_GROUP * TR_ITEMS)

TR_INLINE bool begins_run(__global const tr_key *keys, uint at)
{
    return at == 0 || keys[at] != keys[at - 1];
}

/* A chunk's sums are its runs and its weight. */
TR_KERNEL sum_runs(__global const tr_key *keys, __global const int *weights, uint count, uint chunk,
                   __global long2 *sums)
{
    __local long scratch[TR_GROUP_SCRATCH];
    uint begin = get_group_id(0) * chunk;
    uint end = min(begin + chunk, count);
    uint runs = 0;
    long weight = 0;
    for (uint at = begin + tr_item(); at < end; at += TR_GROUP) {
        runs += begins_run(keys, at);
        if (HAS_WEIGHTS) weight += weights[at];
    }
    long2 sum = (long2)(tr_group_fold(runs, TR_FOLD_SUM, scratch),
                        tr_group_fold(weight, TR_FOLD_SUM, scratch));
    if (tr_item() == 0) sums[get_group_id(0)] = sum;
}

TR_INLINE long2 sum_earlier_chunks(__global const long2 *sums, __local long *scratch)
{
    long2 sum = 0;
    for (uint chunk = tr_item(); chunk < get_group_id(0); chunk += TR_GROUP)
        sum += sums[chunk];
    return (long2)(tr_group_fold(sum.x, TR_FOLD_SUM, scratch),
                   tr_group_fold(sum.y, TR_FOLD_SUM, scratch));
}

/* Scans a row's runs and weights as one number, with the runs in its low bits. */
#define RUN_BITS 16

/* The last run is followed by an empty one, and `run_count` leaves that out. Runs beyond `room` are
 * only counted. */
TR_KERNEL list_runs(__global const tr_key *keys, __global const int *weights, uint count,
                    uint chunk, __global const long2 *sums, __global tr_key_run *runs, ulong room,
                    __global uint *run_count)
{
    __local long scratch[TR_GROUP_SCRATCH];
    uint begin = get_group_id(0) * chunk;
    uint end = min(begin + chunk, count);
    long2 carried = sum_earlier_chunks(sums, scratch);
    for (uint row = begin; row < end; row += ROW) {
        uint first = row + tr_item() * TR_ITEMS;
        long terms[TR_ITEMS];
        long sum = 0;
        TR_UNROLL
        for (uint i = 0, at = first; i < TR_ITEMS; i++, at++) {
            long weight = HAS_WEIGHTS && at < end ? weights[at] : 0;
            terms[i] = weight * (1 << RUN_BITS) + (at < end && begins_run(keys, at));
            sum += terms[i];
        }
        long total;
        tr_group_sync();
        long before = tr_group_wide_scan(sum, &total, scratch);
        TR_UNROLL
        for (uint i = 0, at = first; i < TR_ITEMS; before += terms[i++], at++) {
            ulong run = carried.x + (before & ((1 << RUN_BITS) - 1));
            if (terms[i] & 1 && run < room)
                runs[run] = (tr_key_run){keys[at], at, carried.y + (before >> RUN_BITS)};
        }
        carried += (long2)(total & ((1 << RUN_BITS) - 1), total >> RUN_BITS);
    }
    if (end < count || tr_item() > 0) return;
    if (carried.x < room) runs[carried.x] = (tr_key_run){0, count, carried.y};
    *run_count = carried.x;
}
