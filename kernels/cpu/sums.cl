/* Past a block's first window, an exact sum needs no ring, for the digits that leave it are in the
 * block. A span slides such sums in vectors, wherever its lanes are in their rings, and writes the
 * rings once at the end. */
#include "kernels/cpu/spans.cl"

#define TR_OF_SPAN(type, field, table) \
    (TR_BLOCK_PART(type, span->block, tr_field_of(span->block, field)->table) + span->first)

static inline bool tr_can_slide(const tr_span *span, uint field, uint window)
{
    bool can = window <= TR_MAX_EXACT_WINDOW && span->steps >= 2 * window + 2;
    for (uint l = 0; can && l < span->width; l++)
        can = TR_OF_SPAN(ulong, field, history_at)[l] != TR_BROKEN_HISTORY &&
              TR_OF_SPAN(uint, field, digits_end_at)[l] == TR_ALL_DIGITS;
    return can;
}

static inline __global tr_word *tr_words_of_lane(const tr_span *span, ulong at, uint l)
{
    return (__global tr_word *)(TR_QUAD_STATE(l) + l % TR_QUAD);
}

TR_SPAN_FUNCTION tr_start_sums(const tr_span *span, double *totals, ulong at)
{
    for (uint l = 0; l < span->width; l++)
        totals[l] = tr_words_of_lane(span, at, l)[TR_FOLD_PREFIX].value;
}

#define TR_SLIDE(type)                                                                         \
    __global const type *coming = TR_OF_SPAN(type, field, cells_at) + starts[span->step];      \
    __global const type *leaving = TR_OF_SPAN(type, field, cells_at) + starts[span->step - n]; \
    TR_EACH_LANE (l, 0, lanes) {                                                               \
        totals[l] += (double)coming[l] - (double)leaving[l];                                   \
        out[l] = totals[l] / (units[l] * count);                                               \
    }

TR_SPAN_FUNCTION tr_span_sum(const tr_span *span, double *out, tr_temporary *sums, uint field,
                             uint n, bool averages)
{
    __global const uint *starts = TR_BLOCK_PART(uint, span->block, span->block->starts_at);
    __global const double *units = TR_OF_SPAN(double, field, units_at);
    double *totals = *sums;
    double count = averages ? n : 1;
    size_t lanes = span->lanes;
    tr_prefetch_cells(span, field);
    if (tr_field_of(span->block, field)->wide) {
        TR_SLIDE(long)
    } else {
        TR_SLIDE(int)
    }
}

/* Lanes no longer than `window`, the branch's longest, never slid. */
TR_SPAN_FUNCTION tr_end_sums(const tr_span *span, uint field, uint n, ulong at, uint window)
{
    __global const tr_block_header *block = span->block;
    __global const uint *starts = TR_BLOCK_PART(uint, block, block->starts_at);
    bool wide = tr_field_of(block, field)->wide;
    for (uint l = 0; l < span->width; l++) {
        uint length = TR_BLOCK_PART(uint, block, block->lengths_at)[span->first + l];
        if (length <= window) continue;
        __global tr_word *head = tr_words_of_lane(span, at, l);
        uint place = (TR_OF_SPAN(ulong, field, history_at)[l] + length) % n;
        double total = 0;
        for (uint step = length - n; step < length; step++) {
            double digits = wide ? TR_OF_SPAN(long, field, cells_at)[starts[step] + l]
                                 : TR_OF_SPAN(int, field, cells_at)[starts[step] + l];
            total += head[TR_EXACT_HEAD_WORDS + place].value = digits;
            place = place + 1 < n ? place + 1 : 0;
        }
        head[TR_PLACE_AT].value = place;
        head[TR_FOLD_PREFIX].value = total;
    }
}
