/* Past a block's first window, an exact sum needs no ring, for the digits that leave it are in the
 * block. A strip slides such sums in vectors, wherever its lanes are in their rings, and writes the
 * rings once at the end. */
#include "kernels/cpu/strips.cl"

#define TR_OF_STRIP(type, field, table) \
    (TR_BLOCK_PART(type, strip->block, tr_field_of(strip->block, field)->table) + strip->first)

static inline bool tr_can_slide(const tr_strip *strip, uint field, uint window)
{
    bool can = window <= TR_MAX_EXACT_WINDOW && strip->steps >= 2 * window + 2;
    for (uint l = 0; can && l < strip->width; l++)
        can = TR_OF_STRIP(ulong, field, history_at)[l] != TR_BROKEN_HISTORY &&
              TR_OF_STRIP(uint, field, digits_end_at)[l] == TR_ALL_DIGITS;
    return can;
}

static inline __global tr_word *tr_words_of_lane(const tr_strip *strip, ulong at, uint l)
{
    return (__global tr_word *)(TR_QUAD_STATE(l) + l % TR_QUAD);
}

TR_STRIP_FUNCTION tr_start_sums(const tr_strip *strip, double *totals, ulong at)
{
    *strip->strategies |= TR_CPU_SLIDING_SUMS;
    for (uint l = 0; l < strip->width; l++)
        totals[l] = tr_words_of_lane(strip, at, l)[TR_FOLD_PREFIX].value;
}

#define TR_SLIDE(type)                                                                           \
    __global const type *coming = TR_OF_STRIP(type, field, cells_at) + starts[strip->step];      \
    __global const type *leaving = TR_OF_STRIP(type, field, cells_at) + starts[strip->step - n]; \
    TR_EACH_LANE (l, 0, lanes)                                                                   \
        out[l] = tr_slide_exact(totals + l, (double)coming[l] - (double)leaving[l], units[l], n, \
                                averages);

TR_STRIP_FUNCTION tr_strip_sum(const tr_strip *strip, double *out, tr_temporary *sums, uint field,
                               uint n, bool averages)
{
    __global const uint *starts = TR_BLOCK_PART(uint, strip->block, strip->block->starts_at);
    __global const double *units = TR_OF_STRIP(double, field, units_at);
    double *totals = *sums;
    size_t lanes = strip->lanes;
    tr_prefetch_cells(strip, field);
    if (tr_field_of(strip->block, field)->wide) {
        TR_SLIDE(long)
    } else {
        TR_SLIDE(int)
    }
}

/* Lanes no longer than `window`, the chain's longest, never slid. */
TR_STRIP_FUNCTION tr_end_sums(const tr_strip *strip, uint field, uint n, ulong at, uint window)
{
    __global const tr_block_header *block = strip->block;
    __global const uint *starts = TR_BLOCK_PART(uint, block, block->starts_at);
    bool wide = tr_field_of(block, field)->wide;
    for (uint l = 0; l < strip->width; l++) {
        uint length = TR_BLOCK_PART(uint, block, block->lengths_at)[strip->first + l];
        if (length <= window) continue;
        __global tr_word *head = tr_words_of_lane(strip, at, l);
        uint position = (TR_OF_STRIP(ulong, field, history_at)[l] + length) % n;
        double total = 0;
        for (uint step = length - n; step < length; step++) {
            double digits = wide ? TR_OF_STRIP(long, field, cells_at)[starts[step] + l]
                                 : TR_OF_STRIP(int, field, cells_at)[starts[step] + l];
            total += head[TR_EXACT_HEAD_WORDS + position].value = digits;
            position = position + 1 < n ? position + 1 : 0;
        }
        head[TR_RING_AT].value = position;
        head[TR_FOLD_PREFIX].value = total;
    }
}
