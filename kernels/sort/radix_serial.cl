/* The radix sorts with one work-item a tile or short segment. */
#include "kernels/sort/radix.h"

__kernel void count_tiles(__global tr_key *keys, __global const tr_tile *tiles, uint whole,
                          uint shift, uint end_bit, __global uint *counts)
{
    uint index = get_global_id(0);
    tr_tile tile = tr_tile_at(tiles, index, whole, TR_ITEMS);
    uint mine[TR_DIGITS];
    tr_count_digits((tr_arrays){keys, 0}, tile.begin, tile.end, tr_digit_place_at(shift, end_bit),
                    mine, TR_FORM);
    for (uint digit = 0; digit < TR_DIGITS; digit++)
        counts[tr_count_slot(tile, index, digit)] = mine[digit];
}

__kernel void scatter_tiles(TR_MOVE_PARAMETERS, __global const tr_tile *tiles, uint whole,
                            uint shift, uint end_bit, __global const uint *scanned)
{
    uint index = get_global_id(0);
    tr_tile tile = tr_tile_at(tiles, index, whole, TR_ITEMS);
    uint targets[TR_DIGITS];
    for (uint digit = 0; digit < TR_DIGITS; digit++)
        targets[digit] = tr_digit_target(scanned, tile, index, digit);
    tr_scatter_digits(TR_FROM, TR_TO, tile.begin, tile.end, tr_digit_place_at(shift, end_bit),
                      targets, TR_FORM);
}

/* The result is in `to` if it `moves`, and else in `from`. */
__kernel void sort_ranges(TR_MOVE_PARAMETERS, __global const tr_range *ranges, uint begin_bit,
                          uint end_bit, uint moves)
{
    tr_range range = ranges[get_global_id(0)];
    tr_radix_sort_range(TR_FROM, TR_TO, range, begin_bit, end_bit, TR_FORM);
    if (moves) tr_copy_pairs(TR_FROM, TR_TO, range.begin, range.end, TR_FORM);
}
