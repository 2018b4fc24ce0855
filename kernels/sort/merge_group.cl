/* The merge sort with one work-group a tile. Local memory holds the keys' orders and where they
 * came from; the pairs themselves move once, at the end. */
#include "kernels/gpu/group.cl"
#include "kernels/sort/merge.h"

#define TILE (TR_GROUP * TR_ITEMS)

/* As tr_co_rank, over local memory. */
TR_INLINE uint local_co_rank(__local const tr_key *orders, tr_runs runs, uint at)
{
    uint low = at - min(at - runs.begin, runs.end - runs.middle);
    uint high = min(at, runs.middle);
    while (low < high) {
        uint left = (low + high) / 2;
        bool goes_on = orders[left] <= orders[runs.middle + (at - left) - 1];
        low = goes_on ? left + 1 : low;
        high = goes_on ? high : left;
    }
    return low;
}

/* This work-item's share of a merge: the orders, and their places in `orders`. What it gives for
 * positions beyond the runs means nothing. */
TR_INLINE void merge_share(__local const tr_key *orders, tr_runs runs, tr_key *merged, uint *places)
{
    uint at = min(tr_item() * TR_ITEMS, runs.end);
    uint left = local_co_rank(orders, runs, at);
    uint right = runs.middle + (at - left);
    tr_key left_order = orders[left];
    tr_key right_order = orders[right];
    TR_UNROLL
    for (uint i = 0; i < TR_ITEMS; i++) {
        bool takes_right = right < runs.end && (left >= runs.middle || right_order < left_order);
        merged[i] = takes_right ? right_order : left_order;
        places[i] = takes_right ? right : left;
        if (takes_right)
            right_order = orders[++right];
        else
            left_order = orders[++left];
    }
}

/* Exchanges only neighbours that are out of order, which keeps it stable. */
TR_INLINE void sort_share(tr_key *mine, uint *origins, int length)
{
    TR_UNROLL
    for (int round = 0; round < TR_ITEMS; round++) {
        TR_UNROLL
        for (int i = round % 2; i + 1 < TR_ITEMS; i += 2) {
            if (i + 1 >= length || mine[i] <= mine[i + 1]) continue;
            tr_key order = mine[i];
            mine[i] = mine[i + 1];
            mine[i + 1] = order;
            uint origin = origins[i];
            origins[i] = origins[i + 1];
            origins[i + 1] = origin;
        }
    }
}

TR_KERNEL sort_tiles(TR_MOVE_PARAMETERS, uint count)
{
    /* A merge looks one share past its runs. */
    __local tr_key orders[TILE + TR_ITEMS + 1];
    __local ushort origins[TILE + TR_ITEMS + 1];
    uint begin = get_group_id(0) * TILE;
    uint length = min((uint)TILE, count - begin);
    uint first = tr_item() * TR_ITEMS;

    TR_UNROLL
    for (uint i = 0, at = tr_item(); i < TR_ITEMS; i++, at += TR_GROUP)
        orders[at] = at < length ? tr_order_at(TR_FROM, begin + at, TR_FORM) : 0;
    tr_group_sync();

    tr_key mine[TR_ITEMS];
    uint my_origins[TR_ITEMS];
    TR_UNROLL
    for (uint i = 0; i < TR_ITEMS; i++) {
        mine[i] = orders[first + i];
        my_origins[i] = first + i;
    }
    sort_share(mine, my_origins, (int)length - (int)first);

    for (uint shares = 1;; shares *= 2) {
        TR_UNROLL
        for (uint i = 0; i < TR_ITEMS; i++) {
            orders[first + i] = mine[i];
            origins[first + i] = my_origins[i];
        }
        tr_group_sync();
        if (shares == TR_GROUP) break;
        uint start = (tr_item() & -(2 * shares)) * TR_ITEMS;
        uint run = shares * TR_ITEMS;
        tr_runs runs = {min(start, length), min(start + run, length), min(start + 2 * run, length)};
        merge_share(orders, runs, mine, my_origins);
        TR_UNROLL
        for (uint i = 0; i < TR_ITEMS; i++)
            my_origins[i] = origins[my_origins[i]];
        tr_group_sync();
    }

    TR_UNROLL
    for (uint i = 0, at = tr_item(); i < TR_ITEMS; i++, at += TR_GROUP)
        if (at < length) tr_move_pair(TR_FROM, begin + origins[at], TR_TO, begin + at, TR_FORM);
}

__kernel void find_co_ranks(__global tr_key *keys, uint count, uint left, uint span,
                            __global uint *co_ranks)
{
    uint tile = get_global_id(0);
    if (tile > (count - 1) / TILE) return;
    tr_runs runs = tr_runs_at(tile * TILE, left, span, count);
    co_ranks[tile] = tr_co_rank((tr_arrays){keys, 0}, runs, tile * TILE, TR_FORM);
}

TR_KERNEL merge_tiles(TR_MOVE_PARAMETERS, uint count, uint left, uint span,
                      __global const uint *co_ranks)
{
    __local tr_key orders[TILE + TR_ITEMS + 1];
    __local ushort origins[TILE];
    uint tile = get_group_id(0);
    uint begin = tile * TILE;
    uint length = min((uint)TILE, count - begin);
    tr_runs runs = tr_runs_at(begin, left, span, count);
    uint left_begin = co_ranks[tile];
    uint left_end = begin + length == runs.end ? runs.middle : co_ranks[tile + 1];
    /* Only runs that were not sorted could need this bound. */
    uint left_length = min(left_end - left_begin, min(length, runs.middle - left_begin));
    uint right_shift = min(runs.middle + (begin - left_begin) - left_length, runs.end - length);

    TR_UNROLL
    for (uint i = 0, at = tr_item(); i < TR_ITEMS; i++, at += TR_GROUP) {
        uint source = at + (at < left_length ? left_begin : right_shift);
        orders[at] = at < length ? tr_order_at(TR_FROM, source, TR_FORM) : 0;
    }
    tr_group_sync();

    tr_key merged[TR_ITEMS];
    uint places[TR_ITEMS];
    merge_share(orders, (tr_runs){0, left_length, length}, merged, places);
    TR_UNROLL
    for (uint i = 0; i < TR_ITEMS; i++)
        origins[tr_item() * TR_ITEMS + i] = places[i];
    tr_group_sync();

    TR_UNROLL
    for (uint i = 0, at = tr_item(); i < TR_ITEMS; i++, at += TR_GROUP) {
        uint source = origins[at] + (origins[at] < left_length ? left_begin : right_shift);
        if (at < length) tr_move_pair(TR_FROM, source, TR_TO, begin + at, TR_FORM);
    }
}
