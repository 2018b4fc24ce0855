/* Ranks cross-sections of any length from their segmented sort, one work-item a value. Few values
 * are in hand at once, which lets the cache gather the scattered writes of their ranks. */
#include "kernels/group.cl"
#include "kernels/section/tiles.h"

#define TILE_PARAMETERS __global const tr_range *tiles, __global const tr_tiled_section *sections

/* A work-item's place and its cross-section among the sorted pairs. */
typedef struct {
    bool is_real;
    uint at;
    tr_range section;
    uint to_row;
} packed_place;

TR_INLINE packed_place my_place(TILE_PARAMETERS)
{
    uint index = get_group_id(0) / TR_ITEMS;
    tr_tiled_section section = sections[index];
    tr_range tile = tiles[index];
    uint row = tile.begin + held_row(get_group_id(0) % TR_ITEMS);
    uint to_row = tiles[section.first_tile].begin - section.packed_begin;
    uint end = tiles[section.first_tile + section.tile_count - 1].end - to_row;
    packed_place place = {row < tile.end, row - to_row, {section.packed_begin, end}, to_row};
    return place;
}

TR_KERNEL pack_pairs(__global const double *columns, ulong input, TILE_PARAMETERS,
                     __global ulong *keys, __global uint *rows)
{
    packed_place mine = my_place(tiles, sections);
    if (!mine.is_real) return;
    uint row = mine.at + mine.to_row;
    keys[mine.at] = tr_wide_order(as_ulong(columns[input + row]), TR_FORM_FLOATING);
    rows[mine.at] = row;
}

TR_KERNEL flag_tie_ends(TILE_PARAMETERS, __global const ulong *keys, __global uint *flags)
{
    packed_place mine = my_place(tiles, sections);
    if (mine.is_real)
        flags[mine.at] = mine.at + 1 < mine.section.end && keys[mine.at + 1] != keys[mine.at];
}

/* How many of the next `room` keys in the direction of `step` tie with this one. */
TR_INLINE uint tie_reach(__global const ulong *key, long step, uint room)
{
    uint reach = 0;
    uint leap = 1;
    for (; leap <= room - reach && key[(reach + leap) * step] == *key; leap *= 2)
        reach += leap;
    while ((leap /= 2) > 0)
        if (leap <= room - reach && key[(reach + leap) * step] == *key) reach += leap;
    return reach;
}

/* `ties_before` is the scan of the flags, which only dense ranks need. */
TR_KERNEL rank_sorted(__global double *columns, ulong output, uint kind, TILE_PARAMETERS,
                      __global const ulong *keys, __global const uint *rows,
                      __global const uint *ties_before)
{
    packed_place mine = my_place(tiles, sections);
    if (!mine.is_real) return;
    uint at = mine.at;
    uint place = at - mine.section.begin;
    double rank = place + 1;
    if (keys[at] == ~0ul) {
        rank = TR_NAN;
    } else if (kind == TR_SECTION_RANK_DENSE) {
        rank = ties_before[at] - ties_before[mine.section.begin] + 1;
    } else if (kind != TR_SECTION_RANK_ORDINAL) {
        uint before = tie_reach(keys + at, -1, place);
        uint after = tie_reach(keys + at, 1, mine.section.end - at - 1);
        rank = 0.5 * tr_doubled_rank(kind, place - before, before + 1 + after);
    }
    columns[output + rows[at]] = rank;
}
