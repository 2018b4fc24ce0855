/* What generated kernels need on a GPU, where a work-item takes one lane through one branch, a span
 * of TR_SPAN steps at a time, so that a span's loads are all in flight together.
 *
 * A branch of finite windows over fields is also cut into tiles of time. Tile 0 has the symbol's
 * real state. Any other starts from nothing, a window or two early, at a boundary of the window's
 * blocks, and so gives the same bits. Tile 0 then does likewise at the end, to leave the state.
 * First tiles (TR_FIRST_TILE), tiles of sums (TR_SUM_TILES) and later tiles are separate programs.
 */
#include "kernels/block.h"
#include "kernels/operators.h"

#ifdef TR_FOLLOWS_ORDERS
#define TR_SPAN_FUNCTION static __attribute__((noinline)) void
#else
#define TR_SPAN_FUNCTION static inline __attribute__((always_inline)) void
#endif

typedef double tr_temporary[TR_SPAN];
#define TR_ALIGNED

/* Unrolled, temporaries are registers. */
#if TR_NVIDIA
#define TR_UNROLL _Pragma("unroll")
#else
#define TR_UNROLL
#endif
#define TR_EACH_STEP(i) TR_UNROLL for (uint i = 0; i < TR_SPAN; i++)
#ifdef TR_FOLLOWS_ORDERS
#define TR_EACH_OF_SPAN(i) _Pragma("nounroll") for (uint i = 0, count = span->count; i < count; i++)
#else
#define TR_EACH_OF_SPAN TR_EACH_STEP
#endif

/* Tiles are built apart for plain blocks, which are dense and have 32-bit cells. */
#ifdef TR_PLAIN_BLOCK
#define TR_IS_PLAIN true
#else
#define TR_IS_PLAIN false
#endif
#define TR_IS_DENSE(span) (TR_IS_PLAIN || (span)->dense_width != 0)
#define TR_IS_WIDE(view) (!TR_IS_PLAIN && (view).wide)

/* A field, as one lane has it. */
typedef struct {
    __global const void *cells;
    double unit;
    double inverse;
    uint digits_end;
    bool wide;
} tr_view;

typedef struct {
    __global const tr_block_header *block;
    __global double *columns;
    TR_GLOBAL double *scratch;
    tr_share share;
    TR_GLOBAL tr_word *state;
    /* These are copied from the block, or the compiler would load them again after every store. */
    uint lanes;
    uint dense_width;
    ulong column_stride;
#if TR_FIELDS
    tr_view views[TR_FIELDS];
#endif
    uint lane;
    uint length;
    uint tile;
    bool broken;  /* a field under the branch's windows rules out tiles */
    bool inexact; /* or tiles of exact sums */
    /* A pass runs steps [from, end), and stores results from `begin` on. */
    uint from;
    uint begin;
    uint end;
    bool fresh; /* it starts from no state */
    bool is_last;
    uint step;
    uint count;
    uint seen_from; /* the next operator skips earlier steps */
} tr_span;

#define TR_OF_LANE(type, field, table) \
    TR_BLOCK_PART(type, span->block, tr_field_of(span->block, field)->table)[span->lane]

static inline tr_view tr_load_view(const tr_span *span, uint field)
{
    __global const tr_field_header *header = tr_field_of(span->block, field);
    double unit = TR_OF_LANE(double, field, units_at);
    tr_view view = {TR_BLOCK_PART(char, span->block, header->cells_at), unit, 1 / unit,
                    TR_OF_LANE(uint, field, digits_end_at), header->wide != 0};
    return view;
}

#if TR_FIELDS
#define tr_view_of(span, field) ((span)->views[field])
#define tr_open_field(span, field) ((span)->views[field] = tr_load_view(span, field))
#else
#define tr_view_of tr_load_view
#endif

/* Branches are neighbours in the grid, so that they find each other's input in the cache. */
static inline bool tr_start_span(tr_span *span, TR_STAGE_PARAMETERS, uint group)
{
    *span = (tr_span){.block = block,
                      .columns = columns,
                      .scratch = scratch,
                      .share = share,
                      .lanes = block->lanes,
                      .dense_width = block->dense_width,
                      .column_stride = block->column_stride,
                      .lane = group % share.lane_groups * share.group_lanes + get_local_id(0),
                      .tile = share.first_tile + group / share.lane_groups};
    if (span->lane >= span->lanes) return false;
    span->length = TR_BLOCK_PART(uint, block, block->lengths_at)[span->lane];
#ifdef TR_FIRST_TILE
    span->state = tr_state_of(state, share.state_words, tr_slot_of(block, span->lane));
#endif
    return span->length > 0;
}

TR_SPAN_FUNCTION tr_check_field(tr_span *span, uint field)
{
    span->broken |= TR_OF_LANE(ulong, field, history_at) == TR_BROKEN_HISTORY;
    span->inexact |= TR_OF_LANE(uint, field, digits_end_at) != TR_ALL_DIGITS;
}

/* Says whether this work-item has anything to do. `window` is the branch's longest. */
static inline bool tr_first_pass(tr_span *span, bool takes_tiles, bool only_sums, uint window,
                                 ulong state_at)
{
    tr_share share = span->share;
    uint steps = share.tile_steps;
    bool tiled = takes_tiles && steps && !span->broken && span->length >= 2 * steps;
    bool summed = only_sums && share.sum_tile_steps && !span->broken && !span->inexact &&
                  span->length >= 2 * max(share.sum_tile_steps, window);
#if defined TR_FIRST_TILE
    span->end = summed ? window : (tiled ? steps : span->length);
    span->is_last = window == 0 || !(tiled || summed);
    return true;
#elif defined TR_SUM_TILES
    span->from = span->begin = max(window, span->tile * share.sum_tile_steps);
    span->end = min(span->length, (span->tile + 1) * share.sum_tile_steps);
    span->is_last = true;
    return summed && span->begin < span->end;
#else
    span->from = span->begin = span->tile * steps;
    span->end = min(span->length, span->begin + steps);
    span->fresh = span->is_last = true;
    if (!tiled || summed || span->begin >= span->end) return false;
#ifdef TR_LOCAL_STATE
    span->state = tr_state_of(span->scratch, share.scratch_words, get_local_id(0)) - state_at;
#else
    /* The tile before this one has at least `steps` cells for each lane of this one. */
    __global const uint *starts = TR_BLOCK_PART(uint, span->block, span->block->starts_at);
    uint slot = starts[span->begin - steps] / steps + span->lane;
    span->state = tr_state_of(span->scratch, share.scratch_words, slot) - share.scratch_from;
#endif
    return true;
#endif
}

static inline bool tr_next_pass(tr_span *span)
{
    if (span->is_last) return false;
    span->from = span->begin = span->end = span->length;
    span->fresh = span->is_last = true;
    return true;
}

/* The step of a fresh pass from which a window must see its input. */
static inline uint tr_window_start(const tr_span *span, uint field, uint n)
{
    uint latest = span->begin - n;
    return n == 0 ? 0 : latest - (TR_OF_LANE(ulong, field, history_at) + latest) % n;
}

/* Gives that step, having cleared the window and moved the pass's start back to it. */
static inline uint tr_start_window(tr_span *span, uint field, uint n, ulong at, uint head_words)
{
    if (!span->fresh || n == 0) return 0;
    for (uint word = 0; word < head_words; word++)
        span->state[at + word].value = 0;
    uint start = tr_window_start(span, field, n);
    span->from = min(span->from, start);
    return start;
}

static inline void tr_step_span(tr_span *span, uint step)
{
    span->step = step;
    span->count = min((uint)TR_SPAN, span->end - step);
}

/* Where `count` steps lie. Every load is safe with no branch: the rest repeat the last, or run on
 * into the TR_SPARE_STEPS after a plain block. */
static inline void tr_find_cells(const tr_span *span, uint step, uint count, uint *cells)
{
    __global const uint *starts = TR_BLOCK_PART(uint, span->block, span->block->starts_at);
    if (TR_IS_DENSE(span)) {
        TR_EACH_STEP (i)
            cells[i] = (step + (TR_IS_PLAIN ? i : min(i, count - 1))) * span->lanes + span->lane;
    } else {
        TR_EACH_STEP (i)
            cells[i] = starts[step + min(i, count - 1)] + span->lane;
    }
}

/* With `all_safe`, those past the span's count repeat the last. */
static inline void tr_find_rows(const tr_span *span, bool all_safe, uint *rows)
{
    __global const tr_block_header *block = span->block;
    if (TR_IS_DENSE(span)) {
        TR_EACH_STEP (i)
            rows[i] = (span->step + (all_safe ? min(i, span->count - 1) : i)) * span->dense_width +
                      span->lane;
    } else {
        tr_find_cells(span, span->step, span->count, rows);
        TR_EACH_STEP (i)
            rows[i] = TR_BLOCK_PART(uint, block, block->rows_at)[rows[i]];
    }
}

#define TR_CELLS(type, view) ((__global const type *)(view).cells)

/* Rounds as whole / divisor does. The divisor's odd part is below 2^41, which keeps the quotient
 * 2^-43 ulp or more from a rounding boundary, and the corrected one is within 2^-51 ulp of it. */
static inline double tr_divide_whole(double whole, double divisor, double inverse)
{
    double guess = whole * inverse;
    return fma(fma(-guess, divisor, whole), inverse, guess);
}

/* Too few serial work-items run at once to hide the wait for main memory. Each asks for one step
 * of a later span, and gets its neighbours' cells with it. */
static inline void tr_prefetch_cells(const tr_span *span, __global const int *cells)
{
#if TR_NVIDIA && defined TR_PREFETCHES && defined TR_PLAIN_BLOCK
    uint step = min(span->step + 2 * TR_SPAN + span->lane % TR_SPAN, span->end - 1);
    asm volatile("prefetch.global.L1 [%0];" ::"l"(cells + (step * span->lanes + span->lane)));
#endif
}

TR_SPAN_FUNCTION tr_span_field(const tr_span *span, double *out, uint field)
{
    uint at[TR_SPAN];
    tr_find_cells(span, span->step, span->count, at);
    tr_view view = tr_view_of(span, field);
    if (TR_IS_WIDE(view)) {
        long cells[TR_SPAN];
        TR_EACH_STEP (i)
            cells[i] = TR_CELLS(long, view)[at[i]];
        TR_EACH_STEP (i)
            out[i] = at[i] < view.digits_end && cells[i] != TR_WIDE_UNDEFINED
                         ? tr_divide_whole(cells[i], view.unit, view.inverse)
                         : as_double(cells[i]);
    } else {
        int cells[TR_SPAN];
        tr_prefetch_cells(span, TR_CELLS(int, view));
        TR_EACH_STEP (i)
            cells[i] = TR_CELLS(int, view)[at[i]];
        TR_EACH_STEP (i)
            out[i] = cells[i] == TR_NARROW_UNDEFINED
                         ? TR_NAN
                         : tr_divide_whole(cells[i], view.unit, view.inverse);
    }
}

TR_SPAN_FUNCTION tr_span_unit(const tr_span *span, double *out, uint field)
{
    uint at[TR_SPAN];
    tr_find_cells(span, span->step, span->count, at);
    tr_view view = tr_view_of(span, field);
    TR_EACH_STEP (i)
        out[i] = at[i] < view.digits_end ? view.unit : 0;
}

TR_SPAN_FUNCTION tr_span_fill(const tr_span *span, double *out, double value)
{
    TR_EACH_STEP (i)
        out[i] = value;
}

TR_SPAN_FUNCTION tr_span_load(const tr_span *span, double *out, uint index)
{
    __global const double *column = span->columns + index * span->column_stride;
    uint rows[TR_SPAN];
    double values[TR_SPAN];
    tr_find_rows(span, true, rows);
    TR_EACH_STEP (i)
        values[i] = column[rows[i]];
    TR_EACH_STEP (i)
        out[i] = values[i];
}

/* A result is not read again soon, and must not push inputs and rings out of the cache. */
static inline void tr_store_result(__global double *to, double value)
{
#if TR_NVIDIA
    asm volatile("st.global.cs.f64 [%0], %1;" ::"l"(to), "d"(value));
#else
    *to = value;
#endif
}

TR_SPAN_FUNCTION tr_span_store(const tr_span *span, const double *values, uint index)
{
    __global double *column = span->columns + index * span->column_stride;
    uint rows[TR_SPAN];
    tr_find_rows(span, false, rows);
    if (span->count == TR_SPAN && span->step >= span->begin) {
        TR_EACH_STEP (i)
            tr_store_result(column + rows[i], values[i]);
    } else {
        TR_EACH_STEP (i)
            if (i < span->count && span->step + i >= span->begin) column[rows[i]] = values[i];
    }
}

/* The bodies of an operator's function. It has `span`, `at` (where its state is), `out`, and the
 * inputs and constants that the variable arguments name, for step `i`. */

#define TR_SPAN_STATELESS(name, ...) \
    TR_EACH_OF_SPAN (i)              \
    out[i] = tr_finite(tr_op_##name(__VA_ARGS__))

/* Operators skip an undefined input. */
#define TR_IF_PRESENT(i, x) \
    ((i) < span->count && span->step + (i) >= span->seen_from ? (x) : TR_NAN)

#define TR_SPAN_RING(name, words, ...)                                      \
    double head[words];                                                     \
    TR_GLOBAL tr_word *own = span->state + at;                              \
    TR_LOAD_HEAD(head, words, own);                                         \
    TR_EACH_OF_SPAN (i)                                                     \
        out[i] = tr_finite(tr_op_##name(head, own + (words), __VA_ARGS__)); \
    TR_STORE_HEAD(head, words, own)

#define TR_SPAN_RECURRENCE TR_SPAN_RING

#ifdef TR_FOLLOWS_ORDERS
#define TR_SPAN_SHORTCUT(name, words, quick_arguments, ...) TR_SPAN_RING(name, words, __VA_ARGS__)
#else
#define TR_SPAN_SHORTCUT(name, words, quick_arguments, ...)                           \
    {                                                                                 \
        double head[words];                                                           \
        double doubts = 0; /* stays 0 while the results are finite */                 \
        TR_LOAD_HEAD(head, words, span->state + at);                                  \
        TR_EACH_STEP (i)                                                              \
            doubts = fma(out[i] = tr_quick_##name quick_arguments, 0.0, doubts);      \
        if (doubts == 0 && span->count == TR_SPAN && span->step >= span->seen_from) { \
            TR_STORE_HEAD(head, words, span->state + at);                             \
            return;                                                                   \
        }                                                                             \
    }                                                                                 \
    TR_SPAN_RING(name, words, __VA_ARGS__)
#endif

#define TR_SPAN_BLOCKS(name, words, slot_words, x, y, n, option, ...) \
    TR_SPAN_RING(name, words, __VA_ARGS__)
#define TR_SPAN_EXACT(name, plain, averages, x, units, n, ...) \
    TR_SPAN_RING(name, TR_EXACT_HEAD_WORDS, __VA_ARGS__)

/* An exact sum inside a block needs no ring, for the digits that leave it are in the block. */
static inline void tr_read_digits(const tr_span *span, uint field, uint step, uint count, long *out)
{
    uint at[TR_SPAN];
    tr_find_cells(span, step, count, at);
    tr_view view = tr_view_of(span, field);
    if (TR_IS_WIDE(view)) {
        TR_EACH_STEP (i)
            out[i] = TR_CELLS(long, view)[at[i]];
    } else {
        TR_EACH_STEP (i)
            out[i] = TR_CELLS(int, view)[at[i]];
    }
}

static inline long tr_start_sum(const tr_span *span, uint field, uint n)
{
    long total = 0;
    for (uint left = n; left > 0; left -= min(left, (uint)TR_SPAN)) {
        long digits[TR_SPAN];
        tr_read_digits(span, field, span->begin - left, left, digits);
        TR_EACH_STEP (i)
            total += i < left ? digits[i] : 0;
    }
    return total;
}

TR_SPAN_FUNCTION tr_span_sum(const tr_span *span, double *out, long *total, uint field, uint n,
                             bool averages)
{
    long coming[TR_SPAN];
    long leaving[TR_SPAN];
    tr_read_digits(span, field, span->step, span->count, coming);
    tr_read_digits(span, field, span->step - n, span->count, leaving);
    double divisor = tr_view_of(span, field).unit * (averages ? n : 1);
    double inverse = 1 / divisor;
    TR_EACH_STEP (i)
        out[i] = tr_divide_whole(*total += coming[i] - leaving[i], divisor, inverse);
}
