/* Merging by co-rank search: any part of a merge's output can be made without the rest. */
#ifndef TR_MERGE_H
#define TR_MERGE_H

#include "kernels/sort/keys.h"

/* Two sorted runs, [begin, middle) and [middle, end). */
typedef struct {
    uint32_t begin;
    uint32_t middle;
    uint32_t end;
} tr_runs;

/* The runs around `at`, where every `span` of `count` keys has a left run of `left`. */
TR_INLINE tr_runs tr_runs_at(uint32_t at, uint32_t left, uint32_t span, uint32_t count)
{
    uint32_t begin = at / span * span;
    uint32_t length = tr_min_u32(span, count - begin);
    tr_runs runs = {begin, begin + tr_min_u32(left, length), begin + length};
    return runs;
}

/* Where the left run has got to when the merge is about to write position `at`. */
TR_INLINE uint32_t tr_co_rank(tr_arrays from, tr_runs runs, uint32_t at, int form)
{
    uint32_t low = at - tr_min_u32(at - runs.begin, runs.end - runs.middle);
    uint32_t high = tr_min_u32(at, runs.middle);
    while (low < high) {
        uint32_t left = low + (high - low) / 2;
        uint32_t right = runs.middle + (at - left) - 1;
        if (tr_order_at(from, left, form) <= tr_order_at(from, right, form))
            low = left + 1;
        else
            high = left;
    }
    return low;
}

/* Writes positions [at, stop) of the merge. */
TR_INLINE void tr_merge_part(tr_arrays from, tr_arrays to, tr_runs runs, uint32_t at, uint32_t stop,
                             int form)
{
    if (runs.begin == runs.middle || runs.middle == runs.end ||
        tr_order_at(from, runs.middle - 1, form) <= tr_order_at(from, runs.middle, form)) {
        tr_copy_pairs(from, to, at, stop, form);
        return;
    }
    uint32_t left = tr_co_rank(from, runs, at, form);
    uint32_t right = runs.middle + (at - left);
    for (; at < stop && left < runs.middle && right < runs.end; at++) {
        uint32_t takes_right = tr_order_at(from, right, form) < tr_order_at(from, left, form);
        tr_move_pair(from, takes_right ? right : left, to, at, form);
        right += takes_right;
        left += 1 - takes_right;
    }
    for (uint32_t rest = left < runs.middle ? left : right; at < stop; at++)
        tr_move_pair(from, rest++, to, at, form);
}

/* A tile fits the cache, and takes an even number of merges from its first runs. */
enum { TR_FIRST_RUN = 16, TR_SERIAL_MERGE_TILE = TR_FIRST_RUN << 8 };

/* Sorts the tile at `begin` in place. */
TR_INLINE void tr_merge_sort_tile(tr_arrays from, tr_arrays spare, uint32_t begin, uint32_t count,
                                  int form)
{
    uint32_t end = tr_min_u32(begin + TR_SERIAL_MERGE_TILE, count);
    for (uint32_t at = begin; at < end; at += TR_FIRST_RUN)
        tr_insertion_sort(from, at, tr_min_u32(at + TR_FIRST_RUN, end), ~(uint64_t)0, form);
    for (uint32_t left = TR_FIRST_RUN; left < TR_SERIAL_MERGE_TILE; left *= 2) {
        for (uint32_t at = begin; at < end; at += 2 * left) {
            tr_runs runs = {at, tr_min_u32(at + left, end), tr_min_u32(at + 2 * left, end)};
            tr_merge_part(from, spare, runs, at, runs.end, form);
        }
        tr_arrays merged = spare;
        spare = from;
        from = merged;
    }
}

TR_INLINE void tr_merge_tile(tr_arrays from, tr_arrays to, uint32_t begin, uint32_t left,
                             uint32_t span, uint32_t count, int form)
{
    tr_merge_part(from, to, tr_runs_at(begin, left, span, count), begin,
                  tr_min_u32(begin + TR_SERIAL_MERGE_TILE, count), form);
}

#endif
