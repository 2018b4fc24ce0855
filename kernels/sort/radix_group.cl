/* The radix sorts with one work-group a tile or short segment. No group waits for another. */
#include "kernels/gpu/group.cl"
#include "kernels/sort/radix.h"

#define TILE (TR_GROUP * TR_ITEMS)
#define HAS_VALUES (TR_FORM & TR_FORM_VALUES)

/* Local memory serves each step in turn. */
typedef union {
    uint counts[TR_WARPS][TR_DIGITS];
    tr_key keys[TILE];
    uint values[TILE];
} workspace;

/* Each warp holds a part of the tile in rows of 32, and each work-item one key of `rows` rows.
 */
TR_INLINE uint first_held(uint rows)
{
    return tr_item() / TR_WARP * TR_WARP * rows + tr_item() % TR_WARP;
}

/* Gives each key its place in the tile's stable order by digit, and work-item d the place where
 * digit d starts. Keys beyond `length` stay last. */
TR_INLINE uint place_keys(const tr_key *keys, uint *places, uint rows, uint length,
                          tr_digit_place place, __local workspace *space, __local uint *scratch)
{
    __local uint *counts = space->counts[tr_item() / TR_WARP];
    uint lane = tr_item() % TR_WARP;
    TR_UNROLL
    for (uint digit = 0; digit < TR_DIGITS; digit += TR_WARP)
        counts[digit + lane] = 0;

    TR_UNROLL
    for (uint i = 0; i < TR_ITEMS; i++) {
        if (i == rows) break;
        bool is_real = first_held(rows) + i * TR_WARP < length;
        uint digit = is_real ? tr_digit_of(keys[i], place, TR_FORM) : TR_DIGITS - 1;
        uint peers = tr_warp_match(digit, scratch);
        uint before = counts[digit] + popcount(peers & ((1u << lane) - 1));
        tr_warp_sync();
        if (peers >> lane == 1) counts[digit] = before + 1;
        places[i] = before * TR_DIGITS + digit;
    }
    tr_group_sync();

    uint total = 0;
    TR_UNROLL
    for (uint warp = 0; warp < TR_WARPS; warp++)
        total += tr_item() < TR_DIGITS ? space->counts[warp][tr_item()] : 0;
    uint start = tr_group_scan(total, &total, scratch);
    if (tr_item() < TR_DIGITS) {
        TR_UNROLL
        for (uint warp = 0, next = start; warp < TR_WARPS; warp++) {
            uint count = space->counts[warp][tr_item()];
            space->counts[warp][tr_item()] = next;
            next += count;
        }
    }
    tr_group_sync();

    TR_UNROLL
    for (uint i = 0; i < TR_ITEMS; i++)
        if (i < rows) places[i] = places[i] / TR_DIGITS + counts[places[i] % TR_DIGITS];
    tr_group_sync();
    return start;
}

TR_KERNEL count_tiles(__global const tr_key *restrict keys, __global const tr_tile *tiles,
                      uint whole, uint shift, uint end_bit, __global uint *counts)
{
    __local uint mine[TR_DIGITS];
    uint index = get_group_id(0);
    tr_tile tile = tr_tile_at(tiles, index, whole, TILE);
    tr_digit_place place = tr_digit_place_at(shift, end_bit);
    uint length = tile.end - tile.begin;
    keys += tile.begin + tr_item();

    tr_key held[TR_ITEMS];
    TR_UNROLL
    for (uint i = 0; i < TR_ITEMS; i++)
        held[i] = tr_item() + i * TR_GROUP < length ? keys[i * TR_GROUP] : 0;
    if (tr_item() < TR_DIGITS) mine[tr_item()] = 0;
    tr_group_sync();
    TR_UNROLL
    for (uint i = 0; i < TR_ITEMS; i++)
        if (tr_item() + i * TR_GROUP < length)
            atomic_inc(&mine[tr_digit_of(held[i], place, TR_FORM)]);
    tr_group_sync();
    if (tr_item() < TR_DIGITS) counts[tr_count_slot(tile, index, tr_item())] = mine[tr_item()];
}

/* Orders the tile in local memory first, so that neighbours write neighbouring addresses. */
TR_KERNEL scatter_tiles(TR_MOVE_PARAMETERS, __global const tr_tile *tiles, uint whole, uint shift,
                        uint end_bit, __global const uint *scanned)
{
    __local workspace space;
    __local uint scratch[TR_GROUP_SCRATCH];
    __local uint leaps[TR_DIGITS]; /* from a place in the tile to one in the output */
    uint index = get_group_id(0);
    tr_tile tile = tr_tile_at(tiles, index, whole, TILE);
    tr_digit_place place = tr_digit_place_at(shift, end_bit);
    uint length = tile.end - tile.begin;
    uint first = first_held(TR_ITEMS);

    tr_key keys[TR_ITEMS];
    __global const tr_key *my_keys = from_keys + tile.begin + first;
    TR_UNROLL
    for (uint i = 0; i < TR_ITEMS; i++)
        keys[i] = first + i * TR_WARP < length ? my_keys[i * TR_WARP] : 0;
    uint target = tr_item() < TR_DIGITS ? tr_digit_target(scanned, tile, index, tr_item()) : 0;

    uint places[TR_ITEMS];
    uint start = place_keys(keys, places, TR_ITEMS, length, place, &space, scratch);
    if (tr_item() < TR_DIGITS) leaps[tr_item()] = target - start;
    TR_UNROLL
    for (uint i = 0; i < TR_ITEMS; i++)
        space.keys[places[i]] = keys[i];
#if HAS_VALUES
    uint values[TR_ITEMS];
    __global const uint *my_values = from_values + tile.begin + first;
    TR_UNROLL
    for (uint i = 0; i < TR_ITEMS; i++)
        values[i] = first + i * TR_WARP < length ? my_values[i * TR_WARP] : 0;
#endif
    tr_group_sync();

    uint targets[TR_ITEMS];
    TR_UNROLL
    for (uint i = 0, at = tr_item(); i < TR_ITEMS; i++, at += TR_GROUP) {
        tr_key key = space.keys[at];
        targets[i] = at + leaps[tr_digit_of(key, place, TR_FORM)];
        if (at < length) to_keys[targets[i]] = key;
    }
#if HAS_VALUES
    tr_group_sync();
    TR_UNROLL
    for (uint i = 0; i < TR_ITEMS; i++)
        space.values[places[i]] = values[i];
    tr_group_sync();
    TR_UNROLL
    for (uint i = 0, at = tr_item(); i < TR_ITEMS; i++, at += TR_GROUP)
        if (at < length) to_values[targets[i]] = space.values[at];
#endif
}

/* Moves what each work-item holds to its place, by way of `through`. */
#define EXCHANGE(held, through)                               \
    TR_UNROLL                                                 \
    for (uint i = 0; i < TR_ITEMS; i++)                       \
        if (i < rows) through[places[i]] = held[i];           \
    tr_group_sync();                                          \
    TR_UNROLL                                                 \
    for (uint i = 0; i < TR_ITEMS; i++)                       \
        if (i < rows) held[i] = through[first + i * TR_WARP]; \
    tr_group_sync()

/* Makes every pass over a segment of at most one tile without leaving the group. The result is in
 * `to` if it `moves`, and else in `from`. */
TR_KERNEL sort_ranges(TR_MOVE_PARAMETERS, __global const tr_range *ranges, uint begin_bit,
                      uint end_bit, uint moves)
{
    __local workspace space;
    __local uint scratch[TR_GROUP_SCRATCH];
    tr_range range = ranges[get_group_id(0)];
    uint length = range.end - range.begin;
    uint rows = (length + TR_GROUP - 1) / TR_GROUP;
    uint first = first_held(rows);

    tr_key keys[TR_ITEMS];
    uint values[TR_ITEMS];
    TR_UNROLL
    for (uint i = 0, at = first; i < TR_ITEMS; i++, at += TR_WARP) {
        bool is_real = i < rows && at < length;
        keys[i] = is_real ? from_keys[range.begin + at] : 0;
        values[i] = is_real && HAS_VALUES ? from_values[range.begin + at] : 0;
    }

    for (uint shift = begin_bit; shift < end_bit; shift += TR_DIGIT_BITS) {
        uint places[TR_ITEMS];
        place_keys(keys, places, rows, length, tr_digit_place_at(shift, end_bit), &space, scratch);
        EXCHANGE(keys, space.keys);
#if HAS_VALUES
        EXCHANGE(values, space.values);
#endif
    }

    TR_UNROLL
    for (uint i = 0, at = first; i < TR_ITEMS; i++, at += TR_WARP) {
        if (i >= rows || at >= length) continue;
        (moves ? to_keys : from_keys)[range.begin + at] = keys[i];
        if (HAS_VALUES) (moves ? to_values : from_values)[range.begin + at] = values[i];
    }
}

/* The same for at most TR_TINY_SEGMENT keys, where counting the keys before each is less work. */
__kernel void sort_tiny_ranges(TR_MOVE_PARAMETERS, __global const tr_range *ranges, uint begin_bit,
                               uint end_bit, uint moves)
{
    __local tr_key orders[TR_TINY_SEGMENT];
    tr_range range = ranges[get_group_id(0)];
    uint length = range.end - range.begin;
    bool is_real = tr_item() < length;
    tr_key key = is_real ? from_keys[range.begin + tr_item()] : 0;
    uint value = is_real && HAS_VALUES ? from_values[range.begin + tr_item()] : 0;
    tr_key order = tr_key_order(key, TR_FORM) & tr_bit_mask(begin_bit, end_bit);
    orders[tr_item()] = order;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (!is_real) return;

    uint at = range.begin;
    for (uint other = 0; other < length; other++)
        at += other < tr_item() ? orders[other] <= order : orders[other] < order;
    (moves ? to_keys : from_keys)[at] = key;
    if (HAS_VALUES) (moves ? to_values : from_values)[at] = value;
}
