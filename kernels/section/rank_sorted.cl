/* Ranks cross-sections of any length from their segmented sort, one work-group a tile. */
#include "kernels/group.cl"
#include "kernels/section/tiles.h"

#define TILE_PARAMETERS __global const tr_range *tiles, __global const tr_tiled_section *sections

/* A tile and its cross-section, as places among the sorted pairs. */
typedef struct {
    tr_range tile;
    tr_range section;
    uint to_row;
} packed_tile;

TR_INLINE packed_tile my_tile(TILE_PARAMETERS)
{
    tr_tiled_section section = sections[get_group_id(0)];
    tr_range tile = tiles[get_group_id(0)];
    uint to_row = tiles[section.first_tile].begin - section.packed_begin;
    uint end = tiles[section.first_tile + section.tile_count - 1].end - to_row;
    packed_tile packed = {
        {tile.begin - to_row, tile.end - to_row}, {section.packed_begin, end}, to_row};
    return packed;
}

TR_KERNEL pack_pairs(__global const double *columns, ulong input, TILE_PARAMETERS,
                     __global ulong *keys, __global uint *rows)
{
    packed_tile mine = my_tile(tiles, sections);
    for (uint at = mine.tile.begin + tr_item(); at < mine.tile.end; at += TR_GROUP) {
        keys[at] = tr_wide_order(as_ulong(columns[input + at + mine.to_row]), TR_FORM_FLOATING);
        rows[at] = at + mine.to_row;
    }
}

TR_KERNEL flag_tie_ends(TILE_PARAMETERS, __global const ulong *keys, __global uint *flags)
{
    packed_tile mine = my_tile(tiles, sections);
    for (uint at = mine.tile.begin + tr_item(); at < mine.tile.end; at += TR_GROUP)
        flags[at] = at + 1 < mine.section.end && keys[at + 1] != keys[at];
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
    packed_tile mine = my_tile(tiles, sections);
    for (uint at = mine.tile.begin + tr_item(); at < mine.tile.end; at += TR_GROUP) {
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
}
