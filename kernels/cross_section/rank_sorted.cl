/* Ranks cross-sections of any length from their segmented sort, one work-item a value. Few values
 * are in hand at once, which lets the cache gather the scattered writes of their ranks. */
#include "kernels/cross_section/tiles.h"
#include "kernels/gpu/group.cl"

#define MOST_COMPARED 32
#define TILE_PARAMETERS __global const tr_range *tiles, __global const tr_tiled_time *times

/* A work-item's place and its cross-section among the sorted pairs. */
typedef struct {
    bool is_real;
    uint at;
    tr_range time;
    uint to_row;
} packed_place;

TR_INLINE packed_place my_place(TILE_PARAMETERS)
{
    uint index = get_group_id(0) / TR_ITEMS;
    tr_tiled_time time = times[index];
    tr_range tile = tiles[index];
    uint row = tile.begin + held_row(get_group_id(0) % TR_ITEMS);
    uint to_row = tiles[time.first_tile].begin - time.packed_begin;
    uint end = tiles[time.first_tile + time.tile_count - 1].end - to_row;
    packed_place place = {row < tile.end, row - to_row, {time.packed_begin, end}, to_row};
    return place;
}

TR_KERNEL pack_pairs(__global const double *columns, ulong input, TILE_PARAMETERS,
                     __global ulong *keys, __global uint *rows)
{
    packed_place mine = my_place(tiles, times);
    if (!mine.is_real) return;
    uint row = mine.at + mine.to_row;
    keys[mine.at] = tr_wide_order(as_ulong(columns[input + row]), TR_FORM_FLOATING);
    rows[mine.at] = row;
}

TR_KERNEL flag_tie_ends(TILE_PARAMETERS, __global const ulong *keys, __global uint *flags)
{
    packed_place mine = my_place(tiles, times);
    if (mine.is_real)
        flags[mine.at] = mine.at + 1 < mine.time.end && keys[mine.at + 1] != keys[mine.at];
}

/* How many of the next `room` keys in the direction of `step` share this one's sorted bits. */
TR_INLINE uint reach_of(__global const ulong *key, long step, uint room, uint unsorted_bits)
{
    uint reach = 0;
    uint leap = 1;
    for (; leap <= room - reach && (key[(reach + leap) * step] ^ *key) >> unsorted_bits == 0;
         leap *= 2)
        reach += leap;
    while ((leap /= 2) > 0)
        if (leap <= room - reach && (key[(reach + leap) * step] ^ *key) >> unsorted_bits == 0)
            reach += leap;
    return reach;
}

/* Keys that share their sorted bits are compared if they are few, and must otherwise be ties. */
TR_INLINE uint doubled_rank(__global const ulong *keys, uint place, uint count, uint kind,
                            uint unsorted_bits, __global uint *needs_more_bits)
{
    uint begin = place - reach_of(keys + place, -1, place, unsorted_bits);
    uint end = place + 1 + reach_of(keys + place, 1, count - place - 1, unsorted_bits);
    bool is_ordinal = kind == TR_CROSS_RANK_ORDINAL;
    if (end - begin > MOST_COMPARED) {
        if (keys[place] != keys[begin]) *needs_more_bits = 1;
        return tr_doubled_rank(kind, is_ordinal ? place : begin, end - begin);
    }
    uint less = begin;
    uint equal = 0;
    for (uint other = begin; other < end; other++) {
        bool ties = keys[other] == keys[place];
        less += keys[other] < keys[place] || (ties && is_ordinal && other < place);
        equal += ties;
    }
    return tr_doubled_rank(kind, less, equal);
}

/* Dense ranks need every bit sorted, and `ties_before`, the scan of the flags. */
TR_KERNEL rank_sorted(__global double *columns, ulong output, uint kind, TILE_PARAMETERS,
                      __global const ulong *keys, __global const uint *rows,
                      __global const uint *ties_before, uint unsorted_bits,
                      __global uint *needs_more_bits)
{
    packed_place mine = my_place(tiles, times);
    if (!mine.is_real) return;
    uint begin = mine.time.begin;
    double rank;
    if (keys[mine.at] == ~0ul)
        rank = TR_NAN;
    else if (kind == TR_CROSS_RANK_DENSE)
        rank = ties_before[mine.at] - ties_before[begin] + 1;
    else
        rank = 0.5 * doubled_rank(keys + begin, mine.at - begin, mine.time.end - begin, kind,
                                  unsorted_bits, needs_more_bits);
    columns[output + rows[mine.at]] = rank;
}
