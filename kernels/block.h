/* A block as a device sees it: one buffer that starts with a tr_block_header.
 *
 * Each symbol has a slot for life, and four neighbouring slots are a quad. A block gives a lane to
 * each slot of the quads that have bars in it, longest quad first. Step k holds the k-th bar of
 * every lane, an int4 for each quad that is long enough, so cost follows rows. */
#ifndef TR_KERNELS_BLOCK_H
#define TR_KERNELS_BLOCK_H

#include "kernels/portable.h"

#define TR_QUAD 4
#define TR_ALL_DIGITS 0xffffffffU

/* A dense block longer than this has room for so many more steps of 32 bits, for loads to overrun.
 */
#define TR_SPARE_STEPS 16

/* What a cell holds where a value is undefined or a lane has ended. */
#define TR_NARROW_UNDEFINED (-0x7fffffff - 1)
#define TR_WIDE_UNDEFINED 0x7ff8000000000000L

/* A lane's history where a field is undefined, or turns to doubles, within the block. */
#define TR_BROKEN_HISTORY 0xffffffffffffffffUL

/* Names that end in _at are offsets into the block, in bytes. */
typedef struct {
    uint64_t wide;          /* cells have 64 bits, not 32 */
    uint64_t cells_at;      /* digits, or from the lane's digits_end on the bits of doubles */
    uint64_t units_at;      /* a double for each lane: a value is its digits / unit */
    uint64_t digits_end_at; /* a cell's index for each lane, or TR_ALL_DIGITS */
    uint64_t history_at;    /* a uint64 for each lane: its defined values before this block */
} tr_field_header;

/* A tr_field_header for each field follows. */
typedef struct {
    uint64_t lanes;
    uint64_t dense_width;   /* if not 0, the row of a lane at step k is k * dense_width + lane */
    uint64_t column_stride; /* the doubles from one column of results to the next */
    uint64_t quads_at;      /* a uint32 for each four lanes: their first slot */
    uint64_t lengths_at;    /* a uint32 for each lane */
    uint64_t starts_at;     /* a uint32 for each step, and one more: its first cell */
    uint64_t rows_at;       /* a uint32 for each cell, unless dense: its row, or TR_NO_ROW */
} tr_block_header;

/* Which part of a stage one launch does. */
typedef struct {
    uint64_t state_words;   /* of one symbol */
    uint64_t scratch_from;  /* the words of state that tiles keep in scratch memory... */
    uint64_t scratch_words; /* ...and how many */
    uint32_t first_chain;
    uint32_t chain_count;
    uint32_t group_lanes; /* the lanes of a work-group, or of a strip */
    uint32_t lane_groups;
    uint32_t first_tile;
    uint32_t tile_steps;     /* 0 for no tiles */
    uint32_t sum_tile_steps; /* the same for chains of exact sums */
    uint32_t padding;
} tr_share;

#ifdef __OPENCL_VERSION__

#define TR_BLOCK_PART(type, block, at) \
    ((__global const type *)((__global const char *)(block) + (at)))

static inline __global const tr_field_header *tr_field_of(__global const tr_block_header *block,
                                                          uint field)
{
    return (__global const tr_field_header *)(block + 1) + field;
}

static inline uint tr_slot_of(__global const tr_block_header *block, uint lane)
{
    return TR_BLOCK_PART(uint, block, block->quads_at)[lane / TR_QUAD] + lane % TR_QUAD;
}

static inline TR_GLOBAL tr_word *tr_state_of(TR_GLOBAL double *states, ulong words, uint slot)
{
    return (TR_GLOBAL tr_word *)(states + slot / TR_INTERLEAVE * words * TR_INTERLEAVE +
                                 slot % TR_INTERLEAVE);
}

static inline double tr_narrow_value(int cell, double unit)
{
    return (cell == TR_NARROW_UNDEFINED ? TR_NAN : cell) / unit;
}

static inline double tr_wide_value(long cell, double unit, bool has_digits)
{
    return has_digits && cell != TR_WIDE_UNDEFINED ? cell / unit : as_double(cell);
}

/* Operators step a private copy of their head, which the compiler keeps in registers. */
#define TR_LOAD_HEAD(head, words, from) \
    _Pragma("unroll") for (int word = 0; word < (words); word++)(head)[word] = (from)[word].value
#define TR_STORE_HEAD(head, words, to) \
    _Pragma("unroll") for (int word = 0; word < (words); word++)(to)[word].value = (head)[word]

#endif

#endif
