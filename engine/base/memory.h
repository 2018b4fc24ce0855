/* Allocations, growing arrays, and arithmetic on their sizes. */
#ifndef TR_MEMORY_H
#define TR_MEMORY_H

#include "engine/base/error.h"

#define TR_COUNT(array) (sizeof(array) / sizeof(__typeof__(*(array))))

#define TR_HUGE_PAGE_BYTES ((size_t)2 << 20)

/* A hint for an array that will be filled, if it is large. The two functions below give it. */
void tr_use_huge_pages(void *memory, size_t bytes);

/* calloc, which also reports its failure. */
void *tr_allocate(size_t bytes, tr_error *err);

/* Makes *array_address hold at least `needed` items, keeping the old ones and zeroing the new. */
bool tr_grow(void *array_address, size_t *capacity, size_t needed, size_t item_bytes,
             tr_error *err);

#define TR_GROW(array, capacity, needed, err) \
    tr_grow(&(array), &(capacity), needed, sizeof(__typeof__(*(array))), err)

static inline size_t tr_min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t tr_max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t tr_divide_up(size_t count, size_t unit)
{
    return (count + unit - 1) / unit;
}

static inline size_t tr_round_up(size_t count, size_t unit)
{
    return tr_divide_up(count, unit) * unit;
}

#endif
