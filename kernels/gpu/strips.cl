/* What generated kernels need on a GPU, where a work-item takes one lane through one chain, a strip
 * of TR_STRIP steps at a time, so that a strip's loads are all in flight together.
 *
 * A chain of finite windows over fields is also cut into tiles of time, which run at once. Tile 0
 * has the symbol's real state. Any other starts from nothing, up to two windows early, where a lap
 * of the window begins, and so gives the same bits. Tile 0 then makes a last pass at the block's
 * end, to leave the state there. First tiles (TR_FIRST_TILE), tiles of sums (TR_SUM_TILES) and
 * later tiles are separate programs. */
#include "kernels/block.h"
#include "kernels/operators.h"

#define TR_INLINED static inline __attribute__((always_inline))
#ifdef TR_BYTECODE
#define TR_STRIP_FUNCTION static __attribute__((noinline)) void
#else
#define TR_STRIP_FUNCTION TR_INLINED void
#endif

typedef double tr_temporary[TR_STRIP];
#define TR_ALIGNED

/* Unrolled, temporaries are registers. */
#if TR_NVIDIA
#define TR_UNROLL _Pragma("unroll")
#else
#define TR_UNROLL
#endif
#define TR_EACH_STEP(i) TR_UNROLL for (uint i = 0; i < TR_STRIP; i++)
#define TR_EACH_STEP_BACK(i) TR_UNROLL for (int i = TR_STRIP - 1; i >= 0; i--)
#ifdef TR_BYTECODE
#define TR_EACH_OF_STRIP(i) \
    _Pragma("nounroll") for (uint i = 0, count = strip->count; i < count; i++)
#else
#define TR_EACH_OF_STRIP TR_EACH_STEP
#endif

/* Tiles are built apart for regular blocks, which are dense and have 32-bit cells. */
#ifdef TR_REGULAR_BLOCK
#define TR_IS_REGULAR true
#else
#define TR_IS_REGULAR false
#endif
#define TR_IS_DENSE(strip) (TR_IS_REGULAR || (strip)->dense_width != 0)
#define TR_IS_WIDE(view) (!TR_IS_REGULAR && (view).wide)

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
    bool broken;  /* a field under the chain's windows rules out tiles */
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
    /* The field under that operator, in a chain that is written out. */
    uint field;
    tr_view view;
} tr_strip;

#define TR_OF_LANE(type, field, table) \
    TR_BLOCK_PART(type, strip->block, tr_field_of(strip->block, field)->table)[strip->lane]

static inline tr_view tr_load_view(const tr_strip *strip, uint field)
{
    __global const tr_field_header *header = tr_field_of(strip->block, field);
    double unit = TR_OF_LANE(double, field, units_at);
    tr_view view = {TR_BLOCK_PART(char, strip->block, header->cells_at), unit, 1 / unit,
                    TR_OF_LANE(uint, field, digits_end_at), header->wide != 0};
    return view;
}

#if TR_FIELDS
#define tr_view_of(strip, field) ((strip)->views[field])
#define tr_open_field(strip, field) ((strip)->views[field] = tr_load_view(strip, field))
#define tr_enter_window(strip, under) \
    ((strip)->field = (under), (strip)->view = (strip)->views[under])
#else
#define tr_view_of tr_load_view
#endif

static inline bool tr_start_strip(tr_strip *strip, __global const tr_block_header *block,
                                  __global double *columns, __global double *state,
                                  TR_GLOBAL double *scratch, tr_share share, uint group)
{
    *strip = (tr_strip){.block = block,
                        .columns = columns,
                        .scratch = scratch,
                        .share = share,
                        .lanes = block->lanes,
                        .dense_width = block->dense_width,
                        .column_stride = block->column_stride,
                        .lane = group % share.lane_groups * share.group_lanes + get_local_id(0),
                        .tile = share.first_tile + group / share.lane_groups};
    if (strip->lane >= strip->lanes) return false;
    strip->length = TR_BLOCK_PART(uint, block, block->lengths_at)[strip->lane];
#ifdef TR_FIRST_TILE
    strip->state = tr_state_of(state, share.state_words, tr_slot_of(block, strip->lane));
#endif
    return strip->length > 0;
}

TR_STRIP_FUNCTION tr_check_field(tr_strip *strip, uint field)
{
    strip->broken |= TR_OF_LANE(ulong, field, history_at) == TR_BROKEN_HISTORY;
    strip->inexact |= TR_OF_LANE(uint, field, digits_end_at) != TR_ALL_DIGITS;
}

/* Says whether this work-item has anything to do. `window` is the chain's longest. */
static inline bool tr_first_pass(tr_strip *strip, bool takes_tiles, bool only_sums, uint window,
                                 ulong state_at)
{
    tr_share share = strip->share;
    uint steps = share.tile_steps;
    bool tiled = takes_tiles && steps && !strip->broken && strip->length >= 2 * steps;
    bool summed = only_sums && share.sum_tile_steps && !strip->broken && !strip->inexact &&
                  strip->length >= 2 * max(share.sum_tile_steps, window);
    /* So that the values which leave any strip of a later tile are all in the block. */
    uint first_steps = max(steps, window + TR_SPARE_STEPS);
#if defined TR_FIRST_TILE
    strip->end = summed ? window : (tiled ? first_steps : strip->length);
    strip->is_last = window == 0 || !(tiled || summed);
    return true;
#elif defined TR_SUM_TILES
    strip->from = strip->begin = max(window, strip->tile * share.sum_tile_steps);
    strip->end = min(strip->length, (strip->tile + 1) * share.sum_tile_steps);
    strip->is_last = true;
    return summed && strip->begin < strip->end;
#else
    strip->from = strip->begin = max(strip->tile * steps, first_steps);
    strip->end = min(strip->length, (strip->tile + 1) * steps);
    strip->fresh = strip->is_last = true;
    if (!tiled || summed || strip->begin >= strip->end) return false;
#ifdef TR_LOCAL_STATE
    strip->state = tr_state_of(strip->scratch, share.scratch_words, get_local_id(0)) - state_at;
#else
    /* The tile before this one has at least `steps` cells for each lane of this one. */
    __global const uint *starts = TR_BLOCK_PART(uint, strip->block, strip->block->starts_at);
    uint slot = starts[(strip->tile - 1) * steps] / steps + strip->lane;
    strip->state = tr_state_of(strip->scratch, share.scratch_words, slot) - share.scratch_from;
#endif
    return true;
#endif
}

static inline bool tr_next_pass(tr_strip *strip)
{
    if (strip->is_last) return false;
    strip->from = strip->begin = strip->end = strip->length;
    strip->fresh = strip->is_last = true;
    return true;
}

/* Where the lap that holds a step begins. */
static inline uint tr_lap_start(const tr_strip *strip, uint field, uint n, uint step)
{
    return n == 0 ? step : step - (TR_OF_LANE(ulong, field, history_at) + step) % n;
}

/* The step of a fresh pass from which a window must see its input. */
static inline uint tr_window_start(const tr_strip *strip, uint field, uint n)
{
    return n == 0 ? 0 : tr_lap_start(strip, field, n, strip->begin - n);
}

/* Gives that step, having cleared the window and moved the pass's start back to it. */
static inline uint tr_start_window(tr_strip *strip, uint field, uint n, ulong at, uint head_words)
{
    if (!strip->fresh || n == 0) return 0;
    for (uint word = 0; word < head_words; word++)
        strip->state[at + word].value = 0;
    uint start = tr_window_start(strip, field, n);
    strip->from = min(strip->from, start);
    return start;
}

static inline void tr_step_strip(tr_strip *strip, uint step)
{
    strip->step = step;
    strip->count = min((uint)TR_STRIP, strip->end - step);
}

/* Where `count` steps lie. Every load is safe with no branch: the rest repeat the last, or run on
 * into the TR_SPARE_STEPS after a regular block. */
static inline void tr_find_cells(const tr_strip *strip, uint step, uint count, uint *cells)
{
    __global const uint *starts = TR_BLOCK_PART(uint, strip->block, strip->block->starts_at);
    if (TR_IS_DENSE(strip)) {
        TR_EACH_STEP (i)
            cells[i] =
                (step + (TR_IS_REGULAR ? i : min(i, count - 1))) * strip->lanes + strip->lane;
    } else {
        TR_EACH_STEP (i)
            cells[i] = starts[step + min(i, count - 1)] + strip->lane;
    }
}

/* With `all_safe`, those past the strip's count repeat the last. */
static inline void tr_find_rows(const tr_strip *strip, bool all_safe, uint *rows)
{
    __global const tr_block_header *block = strip->block;
    if (TR_IS_DENSE(strip)) {
        TR_EACH_STEP (i)
            rows[i] =
                (strip->step + (all_safe ? min(i, strip->count - 1) : i)) * strip->dense_width +
                strip->lane;
    } else {
        tr_find_cells(strip, strip->step, strip->count, rows);
        TR_EACH_STEP (i)
            rows[i] = TR_BLOCK_PART(uint, block, block->rows_at)[rows[i]];
    }
}

#define TR_CELLS(type, view) ((__global const type *)(view).cells)

/* Where too few work-items run at once to hide the wait for main memory (TR_PREFETCHES), they ask
 * for what they will need so many steps later. */
#define TR_AHEAD (2 * TR_STRIP)

static inline void tr_prefetch_words(TR_GLOBAL const tr_word *words, int count)
{
#if TR_NVIDIA && defined TR_PREFETCHES && !defined TR_LOCAL_STATE
    TR_UNROLL
    for (int i = 0; i < count; i++)
        asm volatile("prefetch.global.L1 [%0];" ::"l"(words + i));
#endif
}

/* Each asks for one step of the strip, and gets its neighbours' cells with it. */
static inline void tr_prefetch_cells(const tr_strip *strip, __global const int *cells, int step)
{
#if TR_NVIDIA && defined TR_PREFETCHES && defined TR_REGULAR_BLOCK
    uint own = min(step + strip->lane % TR_STRIP, strip->end - 1);
    asm volatile("prefetch.global.L1 [%0];" ::"l"(cells + (own * strip->lanes + strip->lane)));
#endif
}

TR_INLINED void tr_read_field(const tr_strip *strip, tr_view view, uint step, int ahead,
                              double *out)
{
    uint at[TR_STRIP];
    tr_find_cells(strip, step, strip->end - step, at);
    if (TR_IS_WIDE(view)) {
        long cells[TR_STRIP];
        TR_EACH_STEP (i)
            cells[i] = TR_CELLS(long, view)[at[i]];
        TR_EACH_STEP (i)
            out[i] = at[i] < view.digits_end && cells[i] != TR_WIDE_UNDEFINED
                         ? tr_divide_whole(cells[i], view.unit, view.inverse)
                         : as_double(cells[i]);
    } else {
        int cells[TR_STRIP];
        if (ahead) tr_prefetch_cells(strip, TR_CELLS(int, view), step + ahead);
        TR_EACH_STEP (i)
            cells[i] = TR_CELLS(int, view)[at[i]];
        TR_EACH_STEP (i)
            out[i] = cells[i] == TR_NARROW_UNDEFINED
                         ? TR_NAN
                         : tr_divide_whole(cells[i], view.unit, view.inverse);
    }
}

TR_STRIP_FUNCTION tr_strip_field(const tr_strip *strip, double *out, uint field)
{
    tr_read_field(strip, tr_view_of(strip, field), strip->step, TR_AHEAD, out);
}

/* A tiled window's input, from any step. A strip that starts outside the block is junk. */
TR_STRIP_FUNCTION tr_window_values(const tr_strip *strip, int step, int ahead, double *out)
{
    tr_read_field(strip, strip->view, clamp(step, 0, (int)strip->end - 1), ahead, out);
}

TR_INLINED double tr_window_value(const tr_strip *strip, int step)
{
    double values[TR_STRIP];
    tr_window_values(strip, step, 0, values);
    return values[0];
}

TR_STRIP_FUNCTION tr_strip_unit(const tr_strip *strip, double *out, uint field)
{
    uint at[TR_STRIP];
    tr_find_cells(strip, strip->step, strip->count, at);
    tr_view view = tr_view_of(strip, field);
    TR_EACH_STEP (i)
        out[i] = at[i] < view.digits_end ? view.unit : 0;
}

TR_STRIP_FUNCTION tr_strip_fill(const tr_strip *strip, double *out, double value)
{
    TR_EACH_STEP (i)
        out[i] = value;
}

TR_STRIP_FUNCTION tr_strip_load(const tr_strip *strip, double *out, uint index)
{
    __global const double *column = strip->columns + index * strip->column_stride;
    uint rows[TR_STRIP];
    double values[TR_STRIP];
    tr_find_rows(strip, true, rows);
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

TR_STRIP_FUNCTION tr_strip_store(const tr_strip *strip, const double *values, uint index)
{
    __global double *column = strip->columns + index * strip->column_stride;
    uint rows[TR_STRIP];
    tr_find_rows(strip, false, rows);
    if (strip->count == TR_STRIP && strip->step >= strip->begin) {
        TR_EACH_STEP (i)
            tr_store_result(column + rows[i], values[i]);
    } else {
        TR_EACH_STEP (i)
            if (i < strip->count && strip->step + i >= strip->begin) column[rows[i]] = values[i];
    }
}
