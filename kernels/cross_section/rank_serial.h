/* Ranks one cross-section in one thread. Values become evenly spread 31-bit keys, one counting pass
 * lays those out by their top bits, and each key then corrects its place by comparing itself with a
 * few neighbours, which takes no branch. Only a bucket that is crowded or holds equal keys is
 * looked at closely, by the LSD radix sort if need be. */
#ifndef TR_RANK_SERIAL_H
#define TR_RANK_SERIAL_H

#include "kernels/cross_section/aggregate.h"
#include "kernels/sort/radix.h"

enum {
    TR_FEW_VALUES = 32, /* are all compared with each other */
    TR_REACH = 7,       /* neighbours on each side */
    TR_MARGIN = 32,     /* around the keys, for those comparisons */
    TR_MOST_BIN_BITS = 9
};

typedef TR_GLOBAL uint32_t *restrict tr_words;
typedef TR_GLOBAL const double *restrict tr_doubles;

/* C compilers make vectors of the comparisons by themselves, and OpenCL's do not. */
#ifdef __OPENCL_VERSION__
typedef int16 tr_key_vector;
#define TR_LANES 16
#define TR_LANE_NUMBERS (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define tr_load_lanes(from) vload16(0, from)
#define tr_store_lanes(lanes, to) vstore16(as_uint16(lanes), 0, to)
#define tr_mask(comparison) (comparison)
#define tr_any_lane(lanes) any(lanes)
#define TR_UNROLL_BY_4 _Pragma("unroll 4")
#define TR_UNROLL_ALL _Pragma("unroll")
#else
typedef int32_t tr_key_vector;
#define TR_LANES 1
#define TR_LANE_NUMBERS 0
#define tr_load_lanes(from) (*(from))
#define tr_store_lanes(lanes, to) (*(to) = (lanes))
#define tr_mask(comparison) (-(comparison))
#define tr_any_lane(lanes) (lanes)
#define TR_UNROLL_BY_4 _Pragma("GCC unroll 4")
#define TR_UNROLL_ALL
#endif

/* A place is a position in the order of the buckets. */
typedef struct {
    TR_GLOBAL const double *values;
    uint32_t count;
    uint32_t kind;
    uint32_t shift;              /* from a key to its bucket */
    TR_GLOBAL uint32_t *places;  /* by row; first its code, then its key */
    TR_GLOBAL uint32_t *ends;    /* by bucket; undefined values have the last */
    TR_GLOBAL uint32_t *keys;    /* by place */
    TR_GLOBAL uint32_t *doubled; /* by place: twice the rank, or 0 for none */
    TR_GLOBAL uint32_t *rows;    /* by place */
    TR_GLOBAL uint64_t *sorting;
} tr_ranking;

#define TR_UNDEFINED_KEY 0x80000000u

/* The arrays are staggered, as a power of two apart they would share the cache's sets. */
TR_INLINE uint64_t tr_rank_array_words(uint64_t count)
{
    return (count / 16 + 7) * 16;
}

TR_INLINE uint64_t tr_rank_scratch_words(uint64_t count)
{
    return 6 * tr_rank_array_words(count);
}

TR_INLINE uint32_t tr_bits_for(uint32_t count)
{
    return 32 - tr_leading_zeros(count - 1);
}

TR_INLINE void tr_code_values(tr_doubles values, uint32_t count, tr_words codes)
{
    tr_extent extent = tr_empty_extent();
    for (uint32_t row = 0; row < count; row++)
        tr_widen_extent(&extent, tr_unsigned_zero(values[row]));
    tr_spread spread = tr_spread_over(extent);
    /* Halving leaves room for a bin of undefined values. */
    for (uint32_t row = 0; row < count; row++) {
        double value = tr_unsigned_zero(values[row]);
        codes[row] =
            tr_parts_of(value).if_undefined ? TR_UNDEFINED_KEY : tr_code_of(spread, value) / 2;
    }
}

/* A key is the high word of `code * slope + offset`. */
typedef struct {
    uint64_t slope;
    uint64_t offset;
} tr_bin_line;

/* Gives each bin a share of the keys in step with its share of a sample of the codes. */
TR_INLINE void tr_fit_lines(tr_words codes, uint32_t count, uint32_t bin_bits, tr_bin_line *lines)
{
    uint32_t bins = 1u << bin_bits;
    uint32_t shares[(1 << TR_MOST_BIN_BITS) + 1];
    for (uint32_t bin = 0; bin <= bins; bin++)
        shares[bin] = 1;
    uint32_t samples = 0;
    for (uint32_t row = 0, step = count >> 3 >> bin_bits | 1; row < count; row += step, samples++)
        shares[codes[row] >> (31 - bin_bits)] += 2;
    uint64_t unit = ((uint64_t)1 << (32 + bin_bits)) / (bins + 1 + 2 * samples - shares[bins]);
    uint64_t start = 0;
    for (uint64_t bin = 0; bin < bins; bin++) {
        lines[bin].slope = shares[bin] * unit;
        lines[bin].offset = start - (bin << (31 - bin_bits)) * lines[bin].slope;
        start += lines[bin].slope << (31 - bin_bits);
    }
    lines[bins].slope = 0;
    lines[bins].offset = (uint64_t)TR_UNDEFINED_KEY << 32;
}

/* Turns the codes into keys, and leaves each bucket's start in `starts`. */
TR_INLINE void tr_count_keys(tr_words codes, uint32_t count, uint32_t shift, tr_words starts)
{
    uint32_t bin_bits = tr_min_u32((tr_bits_for(count) + 3) / 2, TR_MOST_BIN_BITS);
    tr_bin_line lines[(1 << TR_MOST_BIN_BITS) + 1];
    tr_fit_lines(codes, count, bin_bits, lines);
    uint32_t buckets = (TR_UNDEFINED_KEY >> shift) + 1;
    for (uint32_t bucket = 0; bucket < buckets; bucket++)
        starts[bucket] = 0;
    TR_UNROLL_BY_4
    for (uint32_t row = 0; row < count; row++) {
        tr_bin_line line = lines[codes[row] >> (31 - bin_bits)];
        uint32_t key = (uint32_t)((codes[row] * line.slope + line.offset) >> 32);
        codes[row] = key;
        starts[key >> shift]++;
    }
    uint32_t next = 0;
    TR_UNROLL_BY_4
    for (uint32_t bucket = 0; bucket < buckets; bucket++) {
        uint32_t held = starts[bucket];
        starts[bucket] = next;
        next += held;
    }
}

/* Turns the keys into places, and the buckets' starts into their ends. */
TR_INLINE void tr_place_keys(tr_words places, uint32_t count, uint32_t shift, tr_words ends,
                             tr_words keys)
{
    TR_UNROLL_BY_4
    for (uint32_t row = 0; row < count; row++) {
        uint32_t key = places[row];
        uint32_t place = ends[key >> shift]++;
        keys[place] = key;
        places[row] = place;
    }
}

/* Gives whether any rank is in doubt, and makes one of its bucket's doubled ranks odd if so. */
TR_INLINE bool tr_compare_neighbours(TR_GLOBAL int32_t *restrict keys, uint32_t defined,
                                     uint32_t shift, tr_words doubled)
{
    /* Keys outside the defined ones must count as neither out of order nor alike. */
    for (int32_t step = 1; step <= TR_MARGIN; step++) {
        keys[-step] = -1;
        keys[(int64_t)defined - 1 + step] = 0x7fffffff;
    }
    tr_key_vector doubts = 0;
    for (int64_t place = 0; place < defined; place += TR_LANES) {
        TR_GLOBAL const int32_t *at = keys + place;
        tr_key_vector key = tr_load_lanes(at);
        tr_key_vector places = (int32_t)place + TR_LANE_NUMBERS;
        tr_key_vector doubt = tr_mask((key ^ tr_load_lanes(at - TR_REACH - 1)) >> (int)shift == 0);
        /* Masks are only ever added: Oclgrind miscalculates vectors that negate or join them. */
        tr_key_vector rank = places + 1 + TR_REACH;
        TR_UNROLL_ALL
        for (int32_t step = 1; step <= TR_REACH; step++) {
            tr_key_vector earlier = tr_load_lanes(at - step);
            rank += tr_mask(tr_load_lanes(at + step) >= key) + tr_mask(earlier > key);
            doubt += tr_mask(earlier == key);
        }
        doubt >>= 31;
        tr_store_lanes(rank * 2 + doubt, doubled + place);
        doubts |= doubt & tr_mask(places < (int32_t)defined);
    }
    return tr_any_lane(doubts);
}

TR_INLINE uint32_t tr_doubled_at(uint32_t kind, uint32_t begin, uint32_t end, uint32_t at)
{
    return kind == TR_CROSS_RANK_ORDINAL ? 2 * at + 2 : tr_doubled_rank(kind, begin, end - begin);
}

TR_INLINE void tr_sort_bucket(tr_ranking ranking, tr_range bucket)
{
    uint64_t length = tr_rank_array_words(ranking.count);
    TR_GLOBAL uint64_t *orders = ranking.sorting;
    TR_GLOBAL uint32_t *places = (TR_GLOBAL uint32_t *)(orders + 2 * length);
    tr_arrays home = {orders, places};
    tr_arrays spare = {orders + length, places + length};
    uint32_t count = bucket.end - bucket.begin;
    for (uint32_t at = 0; at < count; at++) {
        places[at] = bucket.begin + at;
        orders[at] =
            tr_wide_order(tr_bits_of(ranking.values[ranking.rows[places[at]]]), TR_FORM_FLOATING);
    }
    tr_range all = {0, count};
    tr_radix_sort_range(home, spare, all, 0, 64, TR_FORM_WIDE | TR_FORM_VALUES);
    for (uint32_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && orders[end] == orders[begin])
            end++;
        for (uint32_t at = begin; at < end; at++)
            ranking.doubled[places[at]] = tr_doubled_at(ranking.kind, bucket.begin + begin,
                                                        bucket.begin + end, bucket.begin + at);
    }
}

TR_INLINE void tr_settle_bucket(tr_ranking ranking, tr_range bucket)
{
    double first = ranking.values[ranking.rows[bucket.begin]];
    uint32_t place = bucket.begin;
    for (; place < bucket.end && ranking.values[ranking.rows[place]] == first; place++)
        ranking.doubled[place] = tr_doubled_at(ranking.kind, bucket.begin, bucket.end, place);
    if (place < bucket.end) tr_sort_bucket(ranking, bucket);
}

/* The first place from this one whose rank is in doubt, or one that is not defined. */
TR_INLINE uint32_t tr_next_doubt(tr_words doubled, uint32_t place, uint32_t defined)
{
    for (; place + 16 <= defined; place += 16) {
        uint32_t any = 0;
        for (uint64_t i = 0; i < 16; i++)
            any |= doubled[place + i];
        if (any % 2) break;
    }
    while (place < defined && doubled[place] % 2 == 0)
        place++;
    return place;
}

TR_INLINE void tr_settle_doubts(tr_ranking ranking, uint32_t defined)
{
    TR_UNROLL_BY_4
    for (uint32_t row = 0; row < ranking.count; row++)
        ranking.rows[ranking.places[row]] = row;
    for (uint32_t place = 0; (place = tr_next_doubt(ranking.doubled, place, defined)) < defined;) {
        uint32_t index = ranking.keys[place] >> ranking.shift;
        tr_range bucket = {index ? ranking.ends[index - 1] : 0, ranking.ends[index]};
        tr_settle_bucket(ranking, bucket);
        place = bucket.end;
    }
}

TR_INLINE void tr_rank_many(tr_ranking ranking)
{
    tr_code_values(ranking.values, ranking.count, ranking.places);
    tr_count_keys(ranking.places, ranking.count, ranking.shift, ranking.ends);
    uint32_t defined = ranking.ends[TR_UNDEFINED_KEY >> ranking.shift];
    tr_place_keys(ranking.places, ranking.count, ranking.shift, ranking.ends, ranking.keys);
    if (tr_compare_neighbours((TR_GLOBAL int32_t *)ranking.keys, defined, ranking.shift,
                              ranking.doubled))
        tr_settle_doubts(ranking, defined);
    for (uint32_t place = defined; place < ranking.count; place++)
        ranking.doubled[place] = 0;
}

TR_INLINE void tr_rank_few(tr_doubles values, uint32_t count, uint32_t kind, tr_words places,
                           tr_words doubled)
{
    double padded[TR_FEW_VALUES];
    int64_t halves[TR_FEW_VALUES];
    for (uint32_t row = 0; row < TR_FEW_VALUES; row++) {
        padded[row] = row < count ? values[row] : 0;
        halves[row] = 0;
    }
    int64_t weight = tr_tie_weight(kind);
    for (uint32_t other = 0; other < count; other++)
        for (uint32_t row = 0; row < TR_FEW_VALUES; row++)
            halves[row] +=
                (padded[other] < padded[row] ? 2 : 0) + (padded[other] == padded[row] ? weight : 0);
    for (uint32_t row = 0; kind == TR_CROSS_RANK_ORDINAL && row < count; row++)
        for (uint32_t other = 0; other < row; other++)
            halves[row] += values[other] == values[row] ? 2 : 0;
    for (uint32_t row = 0; row < count; row++) {
        places[row] = row;
        doubled[row] = values[row] == values[row] ? (uint32_t)(halves[row] + 2 - weight) : 0;
    }
}

/* Renumbers lowest ranks without their gaps. */
TR_INLINE void tr_make_dense(tr_words doubled, uint32_t count, tr_words dense)
{
    for (uint32_t rank = 0; rank <= count; rank++)
        dense[rank] = 0;
    for (uint32_t place = 0; place < count; place++)
        dense[doubled[place] / 2] = doubled[place] ? 2 : 0;
    for (uint32_t rank = 1; rank <= count; rank++)
        dense[rank] += dense[rank - 1];
    for (uint32_t place = 0; place < count; place++)
        doubled[place] = dense[doubled[place] / 2];
}

TR_INLINE void tr_write_ranks(tr_words places, tr_words doubled, uint32_t count,
                              TR_GLOBAL double *restrict ranks)
{
    TR_UNROLL_BY_4
    for (uint32_t row = 0; row < count; row++)
        places[row] = doubled[places[row]];
    for (uint32_t row = 0; row < count; row++) {
        double rank = tr_half_of(places[row]);
        ranks[row] = tr_double_of(tr_bits_of(rank) | (places[row] ? 0 : tr_bits_of(TR_NAN)));
    }
}

TR_INLINE void tr_rank_serially(TR_GLOBAL const double *values, TR_GLOBAL double *ranks,
                                uint32_t count, uint32_t kind, TR_GLOBAL uint64_t *scratch)
{
    uint64_t length = tr_rank_array_words(count);
    TR_GLOBAL uint32_t *words = (TR_GLOBAL uint32_t *)scratch;
    tr_ranking ranking = {.values = values,
                          .count = count,
                          .kind = kind == TR_CROSS_PCT_RANK ? TR_CROSS_RANK_AVERAGE : kind,
                          .places = words,
                          .keys = words + length + TR_MARGIN,
                          .doubled = words + 2 * length,
                          .rows = words + 3 * length,
                          .ends = words + 4 * length, /* up to two buckets a value */
                          .sorting = scratch + 3 * length};
    if (count <= TR_FEW_VALUES) {
        tr_rank_few(values, count, ranking.kind, ranking.places, ranking.doubled);
    } else {
        ranking.shift = 31 - tr_bits_for(count);
        tr_rank_many(ranking);
    }
    if (kind == TR_CROSS_RANK_DENSE) tr_make_dense(ranking.doubled, count, ranking.rows);
    tr_write_ranks(ranking.places, ranking.doubled, count, ranks);
    if (kind == TR_CROSS_PCT_RANK) tr_divide_by_count(ranks, count, 0);
}

#endif
