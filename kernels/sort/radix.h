/* The LSD radix sort. A long segment is cut into tiles, and each pass counts the tiles' digits,
 * scans the counts and scatters the tiles. A plain sort is one such segment. */
#ifndef TR_RADIX_H
#define TR_RADIX_H

#include "kernels/sort/keys.h"

#define TR_DIGIT_BITS 8
#define TR_DIGITS 256

typedef struct {
    uint32_t begin;
    uint32_t end;
} tr_range;

typedef struct {
    uint32_t begin;
    uint32_t end;
    uint32_t segment_begin;
    uint32_t first_tile; /* of its segment */
    uint32_t tile_count; /* of its segment */
} tr_tile;

/* A digit is `order >> shift & mask`. */
typedef struct {
    uint32_t shift;
    uint32_t mask;
} tr_digit_place;

TR_INLINE tr_digit_place tr_digit_place_at(uint32_t shift, uint32_t end_bit)
{
    tr_digit_place place = {shift, (1u << tr_min_u32(TR_DIGIT_BITS, end_bit - shift)) - 1};
    return place;
}

TR_INLINE uint32_t tr_digit_of(uint64_t key, tr_digit_place place, int form)
{
    uint32_t high_bits = form & TR_FORM_WIDE ? (uint32_t)(tr_wide_order(key, form) >> place.shift)
                                             : tr_narrow_order((uint32_t)key, form) >> place.shift;
    return high_bits & place.mask;
}

/* For begin_bit < end_bit. */
TR_INLINE uint64_t tr_bit_mask(uint32_t begin_bit, uint32_t end_bit)
{
    return ~(uint64_t)0 >> (64 - (end_bit - begin_bit)) << begin_bit;
}

/* The tiles are listed, unless `whole` gives the length of the only segment. */
TR_INLINE tr_tile tr_tile_at(TR_GLOBAL const tr_tile *tiles, uint32_t index, uint32_t whole,
                             uint32_t tile_length)
{
    if (!whole) return tiles[index];
    uint32_t begin = index * tile_length;
    tr_tile tile = {begin, tr_min_u32(begin + tile_length, whole), 0, 0,
                    (whole - 1) / tile_length + 1};
    return tile;
}

/* Counts lie by segment, then digit, then tile: the order of the output. */
TR_INLINE uint32_t tr_count_slot(tr_tile tile, uint32_t index, uint32_t digit)
{
    return tile.first_tile * TR_DIGITS + digit * tile.tile_count + (index - tile.first_tile);
}

/* Where the tile's first key with that digit goes. */
TR_INLINE uint32_t tr_digit_target(TR_GLOBAL const uint32_t *scanned, tr_tile tile, uint32_t index,
                                   uint32_t digit)
{
    return tile.segment_begin + scanned[tr_count_slot(tile, index, digit)] -
           scanned[tile.first_tile * TR_DIGITS];
}

TR_INLINE void tr_count_digits(tr_arrays from, uint32_t begin, uint32_t end, tr_digit_place place,
                               uint32_t *counts, int form)
{
    for (uint32_t digit = 0; digit < TR_DIGITS; digit++)
        counts[digit] = 0;
    for (uint32_t at = begin; at < end; at++)
        counts[tr_digit_of(tr_key_at(from, at, form), place, form)]++;
}

TR_INLINE void tr_scatter_digits(tr_arrays from, tr_arrays to, uint32_t begin, uint32_t end,
                                 tr_digit_place place, uint32_t *targets, int form)
{
    for (uint32_t at = begin; at < end; at++) {
        uint32_t digit = tr_digit_of(tr_key_at(from, at, form), place, form);
        tr_move_pair(from, at, to, targets[digit]++, form);
    }
}

/* Segments this short are sorted by insertion in one thread, and by counting on a GPU. */
enum { TR_INSERTION_LIMIT = 48, TR_TINY_SEGMENT = 128 };

/* Sorts one segment in place, skipping the digits that all its keys share. */
TR_INLINE void tr_radix_sort_range(tr_arrays home, tr_arrays spare, tr_range range,
                                   uint32_t begin_bit, uint32_t end_bit, int form)
{
    if (range.end - range.begin <= TR_INSERTION_LIMIT) {
        tr_insertion_sort(home, range.begin, range.end, tr_bit_mask(begin_bit, end_bit), form);
        return;
    }
    uint64_t first = tr_order_at(home, range.begin, form);
    uint64_t varying = 0;
    for (uint32_t at = range.begin; at < range.end; at++)
        varying |= tr_order_at(home, at, form) ^ first;

    tr_arrays from = home;
    for (uint32_t shift = begin_bit; shift < end_bit; shift += TR_DIGIT_BITS) {
        tr_digit_place place = tr_digit_place_at(shift, end_bit);
        if (!(varying >> shift & place.mask)) continue;
        uint32_t targets[TR_DIGITS];
        tr_count_digits(from, range.begin, range.end, place, targets, form);
        for (uint32_t digit = 0, next = range.begin; digit <= place.mask; digit++) {
            uint32_t count = targets[digit];
            targets[digit] = next;
            next += count;
        }
        tr_arrays to = from.keys == home.keys ? spare : home;
        tr_scatter_digits(from, to, range.begin, range.end, place, targets, form);
        from = to;
    }
    if (from.keys != home.keys) tr_copy_pairs(from, home, range.begin, range.end, form);
}

#endif
