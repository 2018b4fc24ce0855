/* What generated kernels need on a GPU, where a work-item takes one lane through one branch.
 *
 * A branch of finite windows over fields is also cut into tiles of time. Tile 0 has the symbol's
 * real state. Any other starts from nothing, a window or two early, at a boundary of the window's
 * blocks, and so gives the same bits. Tile 0 then does likewise at the end, to leave the state. */
#include "kernels/block.h"
#include "kernels/operators.h"

typedef struct {
    __global const uint *starts;
    __global const uint *rows;
    uint index;
    uint length;
    uint tile;
    uint branch;
    uint dense_width; /* 0 if the block is ragged */
    uint dense_cells; /* of a step */
    bool plain;
} tr_lane;

/* Branches are neighbours in the grid, so that they find each other's input in the cache. */
static inline tr_lane tr_my_lane(__global const tr_block_header *block, tr_share share)
{
    uint group = get_group_id(0) / share.branch_count;
    tr_lane lane = {
        .starts = TR_BLOCK_PART(uint, block, block->starts_at),
        .rows = TR_BLOCK_PART(uint, block, block->rows_at),
        .index = group % share.lane_groups * share.group_lanes + get_local_id(0),
        .tile = share.first_tile + group / share.lane_groups,
        .branch = share.first_branch + get_group_id(0) % share.branch_count,
        .dense_width = block->dense_width,
        .dense_cells = block->lanes,
    };
    if (lane.index < block->lanes)
        lane.length = TR_BLOCK_PART(uint, block, block->lengths_at)[lane.index];
    return lane;
}

static inline uint tr_cell_at(tr_lane lane, uint step)
{
    bool dense = lane.plain || lane.dense_width;
    return (dense ? step * lane.dense_cells : lane.starts[step]) + lane.index;
}

static inline uint tr_row_at(tr_lane lane, uint step)
{
    bool dense = lane.plain || lane.dense_width;
    return dense ? step * lane.dense_width + lane.index : lane.rows[tr_cell_at(lane, step)];
}

/* One lane of a field. */
typedef struct {
    __global const char *cells;
    ulong history;
    double unit;
    double inverse_unit;
    uint digits_end;
    bool wide;
} tr_reader;

static inline tr_reader tr_reader_of(__global const tr_block_header *block, uint field,
                                     tr_lane lane)
{
    __global const tr_field_header *header = tr_field_of(block, field);
    double unit = TR_BLOCK_PART(double, block, header->units_at)[lane.index];
    return (tr_reader){
        .cells = TR_BLOCK_PART(char, block, header->cells_at),
        .history = TR_BLOCK_PART(ulong, block, header->history_at)[lane.index],
        .unit = unit,
        .inverse_unit = 1 / unit,
        .digits_end = TR_BLOCK_PART(uint, block, header->digits_end_at)[lane.index],
        .wide = !lane.plain && header->wide,
    };
}

static inline long tr_read_cell(tr_reader reader, tr_lane lane, uint step)
{
    uint cell = tr_cell_at(lane, step);
    if (reader.wide) return ((__global const long *)reader.cells)[cell];
    return ((__global const int *)reader.cells)[cell];
}

/* Rounds as whole / divisor does. The divisor's odd part is below 2^41, which keeps the quotient
 * 2^-43 ulp or more from a rounding boundary, and the corrected one is within 2^-51 ulp of it. */
static inline double tr_divide_whole(double whole, double divisor, double inverse)
{
    double guess = whole * inverse;
    return fma(fma(-guess, divisor, whole), inverse, guess);
}

static inline double tr_read_unit(tr_reader reader, tr_lane lane, uint step)
{
    return tr_cell_at(lane, step) < reader.digits_end ? reader.unit : 0;
}

static inline double tr_cell_value(long cell, tr_reader reader, tr_lane lane, uint step)
{
    if (tr_cell_at(lane, step) >= reader.digits_end) return as_double(cell);
    if (cell == (reader.wide ? TR_WIDE_UNDEFINED : TR_NARROW_UNDEFINED)) return TR_NAN;
    return tr_divide_whole(cell, reader.unit, reader.inverse_unit);
}

/* A lone work-item would otherwise wait for main memory at every step. */
#define TR_PREFETCH_STEPS 12

static inline void tr_prefetch(__global const void *address)
{
#if TR_NVIDIA
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

static inline void tr_prefetch_cell(tr_reader reader, tr_lane lane, uint step)
{
    tr_prefetch(reader.cells + (ulong)tr_cell_at(lane, step) * (reader.wide ? 8 : 4));
}

/* A run of a branch over steps [from, end) that stores results from `begin` on. */
typedef struct {
    __global tr_word *state;
    uint from;
    uint begin;
    uint end;
    bool fresh;       /* it starts from no state */
    bool keeps_state; /* `state` is the symbol's own */
    bool is_last;
} tr_pass;

static inline bool tr_takes_tiles(tr_lane lane, uint tile_steps, bool unbroken)
{
    return tile_steps && unbroken && lane.length >= 2 * tile_steps;
}

/* `summed_from` is where the kernel of exact sums takes over this lane, or 0. */
static inline tr_pass tr_first_pass(TR_STAGE_PARAMETERS, tr_lane lane, bool tiled, uint summed_from)
{
    uint steps = share.tile_steps;
    if (lane.tile == 0)
        return (tr_pass){
            .state = tr_state_of(state, share.state_words, tr_slot_of(block, lane.index)),
            .end = summed_from ? summed_from : (tiled ? steps : lane.length),
            .keeps_state = true,
            .is_last = !tiled && !summed_from,
        };
    uint begin = lane.tile * steps;
    if (!tiled || summed_from || begin >= lane.length) return (tr_pass){.end = 0};
    /* The tile before this one has at least `steps` cells for each lane of this one. */
    uint slot = lane.starts[begin - steps] / steps + lane.index;
    return (tr_pass){
        .state = tr_state_of(scratch, share.scratch_words, slot) - share.scratch_from,
        .from = begin,
        .begin = begin,
        .end = min(begin + steps, lane.length),
        .fresh = true,
        .is_last = true,
    };
}

static inline bool tr_next_pass(tr_pass *pass, tr_lane lane)
{
    if (pass->is_last) return false;
    pass->from = pass->begin = pass->end = lane.length;
    pass->fresh = pass->is_last = true;
    return true;
}

/* The step from which a window must see its input. It moves the pass's start back to it. */
static inline uint tr_start_window(tr_pass *pass, tr_reader reader, uint n)
{
    if (!pass->fresh || n == 0) return 0;
    uint start = pass->begin - n;
    start -= (reader.history + start) % n;
    pass->from = min(pass->from, start);
    return start;
}

#define TR_START_PASS_HEAD(head, words, pass, at) \
    double head[words] = {0};                     \
    if (!(pass).fresh) TR_LOAD_HEAD(head, words, (pass).state + (at))

#define TR_END_PASS_HEAD(head, words, pass, at) \
    if ((pass).keeps_state) TR_STORE_HEAD(head, words, (pass).state + (at))

#define TR_READ_AHEAD(cell, next, reader)                           \
    long cell = next;                                               \
    next = tr_read_cell(reader, lane, min(step + 1, pass.end - 1)); \
    tr_prefetch_cell(reader, lane, soon)

#if TR_NVIDIA
#define TR_UNROLL_SUMS _Pragma("unroll 8")
#else
#define TR_UNROLL_SUMS
#endif

/* An exact sum inside a block needs no ring, for the digits that leave it are in the block. */
typedef struct {
    long total;
    double divisor;
    double inverse;
} tr_sum;

static inline tr_sum tr_start_sum(tr_reader reader, tr_lane lane, uint begin, uint n, bool averages)
{
    tr_sum sum = {0, averages ? n * reader.unit : reader.unit, 0};
    sum.inverse = 1 / sum.divisor;
    TR_UNROLL_SUMS
    for (uint step = begin - n; step < begin; step++)
        sum.total += tr_read_cell(reader, lane, step);
    return sum;
}

static inline double tr_slide_sum(tr_sum *sum, tr_reader reader, tr_lane lane, uint step, uint n)
{
    sum->total += tr_read_cell(reader, lane, step) - tr_read_cell(reader, lane, step - n);
    return tr_divide_whole(sum->total, sum->divisor, sum->inverse);
}
