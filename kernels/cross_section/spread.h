/* The digits of the ranks' radix method. The plain digits of doubles would crowd into a few
 * buckets, so values first become codes that fill 32 bits. A count of the codes' top digit then
 * gives each of its bins as many buckets as it has values. Every step keeps the order. */
#ifndef TR_SPREAD_H
#define TR_SPREAD_H

#include "kernels/sort/keys.h"

#ifdef __OPENCL_VERSION__
#define tr_leading_zeros(number) clz((uint)(number))
#else
#define tr_leading_zeros(number) ((uint32_t)__builtin_clz(number))
#endif

/* The high words of the defined values, as integers of the same order. */
typedef struct {
    int32_t least;
    int32_t most;
    uint32_t below_all; /* one less than the smallest magnitude that is not 0 */
} tr_extent;

TR_INLINE tr_extent tr_empty_extent(void)
{
    tr_extent extent = {0x7fffffff, -0x7fffffff, 0x7fffffff};
    return extent;
}

/* Nothing here takes -0, which must tie with 0. */
TR_INLINE double tr_unsigned_zero(double value)
{
    return value + 0.0;
}

/* A double in 32-bit parts, with masks for its properties, which is what vector units do best. */
typedef struct {
    int32_t size; /* the high word of the magnitude */
    uint32_t low;
    int32_t if_negative;
    int32_t if_undefined;
} tr_parts;

TR_INLINE tr_parts tr_parts_of(double value)
{
    int32_t high = (int32_t)(tr_bits_of(value) >> 32);
    tr_parts parts;
    parts.size = high & 0x7fffffff;
    parts.low = (uint32_t)tr_bits_of(value);
    /* Shifts rather than comparisons, which clang would turn into choices that it cannot vectorise.
     */
    parts.if_negative = high >> 31;
    parts.if_undefined = (0x7ff00000 - parts.size) >> 31;
    return parts;
}

TR_INLINE int32_t tr_min_i32(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

TR_INLINE int32_t tr_max_i32(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

TR_INLINE void tr_widen_extent(tr_extent *extent, double value)
{
    tr_parts parts = tr_parts_of(value);
    int32_t word = parts.size ^ parts.if_negative;
    /* An undefined value takes the word at the far end. */
    extent->least =
        tr_min_i32(extent->least, (word | parts.if_undefined) ^ (parts.if_undefined & ~0x7fffffff));
    extent->most =
        tr_max_i32(extent->most, (word | parts.if_undefined) ^ (parts.if_undefined & 0x7fffffff));
    extent->below_all = tr_min_u32(extent->below_all, (uint32_t)parts.size - 1);
}

typedef struct {
    int32_t gap; /* taken off every magnitude: no value has the exponents below it */
    int32_t base;
    uint32_t shift;
} tr_spread;

TR_INLINE int32_t tr_close_gap(int32_t word, int32_t gap)
{
    return word < 0 ? ~tr_max_i32(~word - gap, 0) : tr_max_i32(word - gap, 0);
}

TR_INLINE tr_spread tr_spread_over(tr_extent extent)
{
    /* One empty exponent stays, so that zeros get a bucket of their own. */
    const int32_t exponent = 1 << 20;
    tr_spread spread;
    spread.gap = tr_max_i32((int32_t)extent.below_all - exponent + 1, 0);
    spread.base = tr_close_gap(extent.least, spread.gap);
    uint32_t range = (uint32_t)tr_close_gap(extent.most, spread.gap) - (uint32_t)spread.base;
    spread.shift = tr_leading_zeros(range | 1);
    return spread;
}

/* Never smaller for a larger value. */
TR_INLINE uint32_t tr_code_of(tr_spread spread, double value)
{
    tr_parts parts = tr_parts_of(value);
    uint32_t high = tr_max_i32(parts.size - spread.gap, 0) ^ parts.if_negative;
    uint32_t low = parts.low ^ parts.if_negative;
    high -= (uint32_t)spread.base;
#if defined TR_GPU_SHAPES && TR_GPU_SHAPES
    return upsample(high, low) << (spread.shift & 31) >> 32; /* one instruction there */
#else
    return high << spread.shift | low >> 1 >> (31 - spread.shift);
#endif
}

/* The bucket of a code whose bin, named by its top `bin_bits`, has `count` buckets from `first`. */
TR_INLINE uint32_t tr_bucket_of(uint32_t code, uint32_t bin_bits, uint32_t first, uint32_t count)
{
    return first + (uint32_t)((uint64_t)(code << bin_bits) * count >> 32);
}

#endif
