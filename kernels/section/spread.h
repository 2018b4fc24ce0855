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
    int32_t smallest; /* magnitude, of those that are not zero */
} tr_extent;

TR_INLINE tr_extent tr_empty_extent(void)
{
    tr_extent extent = {0x7fffffff, -0x7fffffff, 0x7fffffff};
    return extent;
}

TR_INLINE tr_extent tr_widen_extent(tr_extent extent, double value)
{
    uint64_t bits = tr_bits_of(value);
    int32_t size = (int32_t)(bits >> 32) & 0x7fffffff;
    int32_t word = (int64_t)bits < 0 ? -size : size;
    int32_t low = value == value ? word : 0x7fffffff;
    int32_t high = value == value ? word : -0x7fffffff;
    int32_t small = value != 0 ? size : 0x7fffffff;
    extent.least = low < extent.least ? low : extent.least;
    extent.most = high > extent.most ? high : extent.most;
    extent.smallest = small < extent.smallest ? small : extent.smallest;
    return extent;
}

typedef struct {
    int32_t gap; /* taken off every magnitude: no value has the exponents below it */
    int32_t base;
    uint32_t shift;
} tr_spread;

TR_INLINE int32_t tr_close_gap(int32_t word, int32_t gap)
{
    return word > gap ? word - gap : word < -gap ? word + gap : 0;
}

/* For an extent that is not empty. */
TR_INLINE tr_spread tr_spread_over(tr_extent extent)
{
    /* One empty exponent stays, so that zeros get a bucket of their own. */
    const int32_t exponent = 1 << 20;
    tr_spread spread;
    spread.gap = extent.smallest > exponent ? extent.smallest - exponent : 0;
    spread.base = tr_close_gap(extent.least, spread.gap) - 1;
    uint32_t range = (uint32_t)tr_close_gap(extent.most, spread.gap) - (uint32_t)spread.base;
    spread.shift = tr_leading_zeros(range);
    return spread;
}

/* Never smaller for a larger value. */
TR_INLINE uint32_t tr_code_of(tr_spread spread, double value)
{
    uint64_t bits = tr_bits_of(value);
    uint64_t size = value != 0 ? (bits & 0x7fffffffffffffff) - ((uint64_t)spread.gap << 32) : 0;
    uint64_t key = (int64_t)bits < 0 ? 0 - size : size;
    return (uint32_t)((key - ((uint64_t)(uint32_t)spread.base << 32)) << spread.shift >> 32);
}

/* The bucket of a code whose bin, named by its top `bin_bits`, has `count` buckets from `first`. */
TR_INLINE uint32_t tr_bucket_of(uint32_t code, uint32_t bin_bits, uint32_t first, uint32_t count)
{
    return first + (uint32_t)((uint64_t)(code << bin_bits) * count >> 32);
}

#endif
