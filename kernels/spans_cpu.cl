/* What generated kernels need on a CPU, where a work-item takes a span of up to TR_SPAN lanes
 * through one branch. Each operator does one step of the whole span, in vectors where it can, and
 * the values between operators stay in the nearest cache. */
#include "kernels/block.h"
#include "kernels/operators.h"

#define TR_SPAN_FUNCTION static __attribute__((noinline)) void

/* The padding keeps temporaries out of each other's sets of the cache. */
#define TR_TEMPORARY(name) double name[TR_SPAN + 8] __attribute__((aligned(64)))

#define TR_EACH_LANE(l, begin, end) \
    _Pragma("clang loop vectorize(assume_safety)") for (size_t l = begin; l < (end); l++)

#define TR_EACH_OF_QUAD(l)                                                                \
    _Pragma("clang loop vectorize(assume_safety) vectorize_width(4) interleave_count(1)") \
        _Pragma("clang loop unroll(disable)") for (size_t l = 0; l < TR_QUAD; l++)

typedef struct {
    __global const tr_block_header *block;
    __global double *columns;
    uint first; /* lane */
    uint lanes; /* that have this step, in whole quads */
    uint steps;
    uint step;
    uint cell; /* of the first lane */
    __global double *states[TR_SPAN / TR_QUAD];
    double present[TR_SPAN]; /* 1, or NaN where a lane has ended, which operators skip */
} tr_span;

static inline bool tr_start_span(tr_span *span, TR_STAGE_PARAMETERS, uint group)
{
    span->block = block;
    span->columns = columns;
    span->first = group * share.group_lanes;
    span->lanes = min(share.group_lanes, (uint)block->lanes - span->first);
    __global const uint *lengths = TR_BLOCK_PART(uint, block, block->lengths_at) + span->first;
    span->steps = max(max(lengths[0], lengths[1]), max(lengths[2], lengths[3]));
    for (uint l = 0; l < span->lanes; l += TR_QUAD)
        span->states[l / TR_QUAD] =
            &tr_state_of(state, share.state_words, tr_slot_of(block, span->first + l))->value;
    return true;
}

TR_SPAN_FUNCTION tr_step_span(tr_span *span, uint step)
{
    __global const tr_block_header *block = span->block;
    __global const uint *starts = TR_BLOCK_PART(uint, block, block->starts_at);
    span->step = step;
    span->cell = starts[step] + span->first;
    span->lanes = min(span->lanes, starts[step + 1] - span->cell);
    if (step > 0 && block->dense_width) return;
    __global const uint *lengths = TR_BLOCK_PART(uint, block, block->lengths_at) + span->first;
    size_t lanes = span->lanes;
    TR_EACH_LANE(l, 0, lanes) span->present[l] = step < lengths[l] ? 1 : TR_NAN;
}

TR_SPAN_FUNCTION tr_span_fill(const tr_span *span, double *out, double value)
{
    size_t lanes = span->lanes;
    TR_EACH_LANE(l, 0, lanes) out[l] = value;
}

TR_SPAN_FUNCTION tr_span_field(const tr_span *span, double *out, uint field)
{
    __global const tr_block_header *block = span->block;
    __global const tr_field_header *header = tr_field_of(block, field);
    __global const double *units = TR_BLOCK_PART(double, block, header->units_at) + span->first;
    size_t lanes = span->lanes;
    uint cell = span->cell;
    if (header->wide) {
        __global const long *cells = TR_BLOCK_PART(long, block, header->cells_at) + cell;
        __global const uint *ends = TR_BLOCK_PART(uint, block, header->digits_end_at) + span->first;
        TR_EACH_LANE(l, 0, lanes) out[l] = tr_wide_value(cells[l], units[l], cell + l < ends[l]);
    } else {
        __global const int *cells = TR_BLOCK_PART(int, block, header->cells_at) + cell;
        TR_EACH_LANE(l, 0, lanes) out[l] = tr_narrow_value(cells[l], units[l]);
    }
}

TR_SPAN_FUNCTION tr_span_unit(const tr_span *span, double *out, uint field)
{
    __global const tr_block_header *block = span->block;
    __global const tr_field_header *header = tr_field_of(block, field);
    __global const double *units = TR_BLOCK_PART(double, block, header->units_at) + span->first;
    __global const uint *ends = TR_BLOCK_PART(uint, block, header->digits_end_at) + span->first;
    size_t lanes = span->lanes;
    uint cell = span->cell;
    TR_EACH_LANE(l, 0, lanes) out[l] = cell + (uint)l < ends[l] ? units[l] : 0;
}

/* Copies a step between a temporary and a column of results, in either direction. */
static inline void tr_span_move(const tr_span *span, double *values, uint index, bool stores)
{
    __global const tr_block_header *block = span->block;
    __global double *column = span->columns + index * block->column_stride;
    if (block->dense_width) {
        column += span->step * block->dense_width + span->first;
        size_t lanes = min((ulong)span->lanes, block->dense_width - span->first);
        if (stores) {
            TR_EACH_LANE(l, 0, lanes) column[l] = values[l];
        } else {
            TR_EACH_LANE(l, 0, lanes) values[l] = column[l];
            for (size_t l = lanes; l < span->lanes; l++)
                values[l] = TR_NAN;
        }
        return;
    }
    __global const uint *rows = TR_BLOCK_PART(uint, block, block->rows_at) + span->cell;
    for (size_t l = 0; l < span->lanes; l++) {
        if (!stores)
            values[l] = rows[l] == TR_NO_ROW ? TR_NAN : column[rows[l]];
        else if (rows[l] != TR_NO_ROW)
            column[rows[l]] = values[l];
    }
}

TR_SPAN_FUNCTION tr_span_load(const tr_span *span, double *out, uint column)
{
    tr_span_move(span, out, column, false);
}

TR_SPAN_FUNCTION tr_span_store(const tr_span *span, double *values, uint column)
{
    tr_span_move(span, values, column, true);
}

/* The bodies of an operator's function. It has `span`, `at` (where its state is), `out`, and the
 * inputs and constants that the variable arguments name, for lane `i`. */

#define TR_IF_PRESENT(i, x) ((x)*span->present[i])

#define TR_SPAN_STATELESS(name, ...) \
    size_t lanes = span->lanes;      \
    TR_EACH_LANE(i, 0, lanes) out[i] = tr_finite(tr_op_##name(__VA_ARGS__))

#define TR_EACH_QUAD(first, quad)                                                      \
    __global double *quad;                                                             \
    for (size_t first = 0, lanes = span->lanes;                                        \
         first < lanes && (quad = span->states[first / TR_QUAD] + at * TR_QUAD, true); \
         first += TR_QUAD)

/* Runs `statement` with the lane's `head` and `ring`, leaving the head's first words alone. */
#define TR_WITH_LANE(skipped, words, statement)                                \
    {                                                                          \
        size_t i = first + l;                                                  \
        __global tr_word *own = (__global tr_word *)(quad + l);                \
        __global tr_word *ring = own + (words);                                \
        double head[words];                                                    \
        TR_LOAD_HEAD(head + (skipped), (words) - (skipped), own + (skipped));  \
        statement;                                                             \
        TR_STORE_HEAD(head + (skipped), (words) - (skipped), own + (skipped)); \
    }

#define TR_SPAN_RECURRENCE(name, words, ...) \
    TR_EACH_QUAD(first, quad)                \
    TR_EACH_OF_QUAD(l)                       \
    TR_WITH_LANE(0, words, out[i] = tr_finite(tr_op_##name(head, ring, __VA_ARGS__)))

#define TR_ONE_BY_ONE(name, words, ...)                      \
    _Pragma("nounroll") for (size_t l = 0; l < TR_QUAD; l++) \
        TR_WITH_LANE(0, words, out[i] = tr_finite(tr_op_##name(head, ring, __VA_ARGS__)))

#define TR_SPAN_RING(name, words, ...) \
    TR_EACH_QUAD(first, quad) TR_ONE_BY_ONE(name, words, __VA_ARGS__)

static inline double4 tr_quad_of(const double *values)
{
    return (double4)(values[0], values[1], values[2], values[3]);
}

/* Whether all four lanes have a value, and are at the same place in their rings. */
static inline bool tr_in_step(__global const double *quad, const double *present, const double *x,
                              const double *y)
{
    __global const double4 *head = (__global const double4 *)quad;
    double4 own = tr_quad_of(x) * tr_quad_of(present);
    double4 other = tr_quad_of(y);
    long4 agree = (head[TR_PLACE_AT] == head[TR_PLACE_AT].s0) &
                  (head[TR_PLACE_WRAPPED] == head[TR_PLACE_WRAPPED].s0) & (own == own) &
                  (other == other);
    return (agree.s0 & agree.s1 & agree.s2 & agree.s3) != 0;
}

static inline tr_place tr_next_quad_place(__global double *quad, int n)
{
    __global double4 *heads = (__global double4 *)quad;
    double head[] = {heads[TR_PLACE_AT].s0, heads[TR_PLACE_WRAPPED].s0};
    tr_place place = tr_next_place(head, n);
    heads[TR_PLACE_AT] = head[TR_PLACE_AT];
    heads[TR_PLACE_WRAPPED] = head[TR_PLACE_WRAPPED];
    return place;
}

#define TR_QUAD_IN_BLOCKS(name, words, x, y, n, option)                                \
    tr_place place = tr_next_quad_place(quad, (int)(n));                               \
    for (int slot = place.turns ? (int)(n)-1 : 0; slot > 0; slot--)                    \
        TR_EACH_OF_QUAD(l)                                                             \
    TR_WITH_LANE(TR_PLACE_WORDS, words,                                                \
                 tr_turn_##name(head, ring, slot, (tr_given){x[i], y[i], n, option})); \
    TR_EACH_OF_QUAD(l)                                                                 \
    TR_WITH_LANE(                                                                      \
        TR_PLACE_WORDS, words,                                                         \
        out[i] = tr_finite(tr_at_##name(head, ring, place, (tr_given){x[i], y[i], n, option})))

/* Long rings leave the near caches, and a span has too many for the processor to follow. */
static inline void tr_prefetch_slots(__global const double *quad, int words, int slot_words)
{
#if defined(__x86_64__) || defined(__aarch64__)
    enum { SLOTS_AHEAD = 6, LINE_WORDS = 2 };
    size_t slot = (size_t)(int)quad[TR_PLACE_AT * TR_QUAD] + SLOTS_AHEAD;
    for (int i = 0; i < slot_words; i += LINE_WORDS)
        __builtin_prefetch(quad + (words + slot * slot_words + i) * TR_QUAD, 1);
#endif
}

#define TR_SPAN_BLOCKS(name, words, slot_words, x, y, n, option, ...)                   \
    TR_EACH_QUAD(first, quad)                                                           \
    {                                                                                   \
        tr_prefetch_slots(quad, words, slot_words);                                     \
        if ((n) > 0 && tr_in_step(quad, span->present + first, x + first, y + first)) { \
            TR_QUAD_IN_BLOCKS(name, words, x, y, n, option);                            \
        } else {                                                                        \
            TR_ONE_BY_ONE(name, words, __VA_ARGS__);                                    \
        }                                                                               \
    }

/* `plain` is the window of doubles that an exact one becomes. */
#define TR_SPAN_EXACT(name, plain, averages, x, units, n, ...)                                     \
    TR_EACH_QUAD(first, quad)                                                                      \
    {                                                                                              \
        tr_prefetch_slots(quad, TR_EXACT_HEAD_WORDS, 1);                                           \
        double4 unit = (n) <= TR_MAX_EXACT_WINDOW ? tr_quad_of(units + first) : (double4)0;        \
        long4 settled = unit == ((__global const double4 *)quad)[TR_EXACT_UNIT];                   \
        long4 exact = settled & (unit != 0);                                                       \
        long4 rounded = settled & (unit == 0);                                                     \
        bool in_step = tr_in_step(quad, span->present + first, x + first, x + first);              \
        if (in_step && (exact.s0 & exact.s1 & exact.s2 & exact.s3)) {                              \
            tr_place place = tr_next_quad_place(quad, (int)(n));                                   \
            TR_EACH_OF_QUAD(l)                                                                     \
            TR_WITH_LANE(TR_PLACE_WORDS, TR_EXACT_HEAD_WORDS,                                      \
                         out[i] = tr_at_exact(head, ring, place, (tr_given){x[i], units[i], n, 0}, \
                                              averages));                                          \
        } else if (in_step && (rounded.s0 & rounded.s1 & rounded.s2 & rounded.s3)) {               \
            TR_QUAD_IN_BLOCKS(plain, TR_EXACT_HEAD_WORDS, x, x, n, 0);                             \
        } else {                                                                                   \
            TR_ONE_BY_ONE(name, TR_EXACT_HEAD_WORDS, __VA_ARGS__);                                 \
        }                                                                                          \
    }
