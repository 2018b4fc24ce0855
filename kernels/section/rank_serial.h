/* Ranks one cross-section in one thread. */
#ifndef TR_RANK_SERIAL_H
#define TR_RANK_SERIAL_H

#include "kernels/section/job.h"
#include "kernels/section/spread.h"
#include "kernels/sort/radix.h"

TR_INLINE uint64_t tr_rank_scratch_words(uint64_t count)
{
    return 3 * count + 16;
}

static inline void tr_rank_serially(TR_GLOBAL const double *values, TR_GLOBAL double *ranks,
                                    uint32_t count, uint32_t kind, TR_GLOBAL uint64_t *scratch)
{
    TR_GLOBAL uint64_t *keys = scratch;
    TR_GLOBAL uint32_t *rows = (TR_GLOBAL uint32_t *)(scratch + 2 * (uint64_t)count);
    tr_arrays home = {keys, rows};
    tr_arrays spare = {keys + count, rows + count};
    tr_range range = {0, 0};
    for (uint32_t row = 0; row < count; row++) {
        ranks[row] = TR_NAN;
        keys[range.end] = tr_wide_order(tr_bits_of(values[row]), TR_FORM_FLOATING);
        rows[range.end] = row;
        range.end += values[row] == values[row];
    }
    tr_radix_sort_range(home, spare, range, 0, 64, TR_FORM_WIDE | TR_FORM_VALUES);
    for (uint32_t begin = 0, end = 0, run = 1; begin < range.end; begin = end, run++) {
        while (end < range.end && keys[end] == keys[begin])
            end++;
        for (uint32_t at = begin; at < end; at++)
            ranks[rows[at]] = kind == TR_SECTION_RANK_DENSE ? run
                              : kind == TR_SECTION_RANK_ORDINAL
                                  ? at + 1
                                  : 0.5 * tr_doubled_rank(kind, begin, end - begin);
    }
}

#endif
