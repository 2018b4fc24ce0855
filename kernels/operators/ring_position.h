/* Where a value falls in its window's ring. Every operator with a ring starts its head so. */
#ifndef TR_OPERATORS_RING_POSITION_H
#define TR_OPERATORS_RING_POSITION_H

#include "kernels/operators/arithmetic.h"

enum { TR_RING_AT, TR_RING_WRAPPED, TR_RING_WORDS };

/* A symbol's defined values are cut into laps of n. */
typedef struct {
    int at;
    bool wrapped;    /* there is a lap before its own */
    bool starts_lap; /* it starts such a lap */
    bool joins;      /* its window reaches into the last lap, from slot at + 1 */
    bool full;       /* its window has n values */
} tr_position;

/* For state from outside, since operators index their rings with it. */
static inline bool tr_is_position(double at, double n)
{
    return at == 0 || (at > 0 && at < n);
}

static inline tr_position tr_next_position(TR_HEAD double *head, int n)
{
    int at = (int)head[TR_RING_AT];
    bool wrapped = head[TR_RING_WRAPPED] != 0;
    bool ends = at == n - 1;
    head[TR_RING_AT] = ends ? 0 : at + 1;
    if (ends) head[TR_RING_WRAPPED] = 1;
    tr_position position = {at, wrapped, wrapped && at == 0, wrapped && !ends, wrapped || ends};
    return position;
}

/* The arguments of a window: one input or two, its length, and one more constant if it has one. */
typedef struct {
    double x;
    double y;
    double n;
    double option;
} tr_given;

/* A copy of one slot of a ring, which has from one to four of these words. */
typedef struct {
    double word[4];
} tr_slot;

static inline tr_slot tr_slot_holding(double x, double y)
{
    tr_slot slot = {{x, y, 0, 0}};
    return slot;
}

static inline tr_slot tr_load_slot(TR_GLOBAL const tr_word *from, int words)
{
    tr_slot slot = {{from[0].value, words > 1 ? from[1].value : 0.0,
                     words > 2 ? from[2].value : 0.0, words > 3 ? from[3].value : 0.0}};
    return slot;
}

static inline void tr_store_slot(TR_GLOBAL tr_word *to, int words, tr_slot slot)
{
    to[0].value = slot.word[0];
    if (words > 1) to[1].value = slot.word[1];
    if (words > 2) to[2].value = slot.word[2];
    if (words > 3) to[3].value = slot.word[3];
}

/* A two-phase window is written as two functions with no loop and no ring in them, so that a CPU
 * can run each for several symbols at once, and a GPU can keep slots where it likes:
 *
 *     tr_slot tr_extend_NAME(head, tr_slot value, int i, tr_given)
 *         makes slot i's value a suffix, for i from n - 1 to 1
 *     double tr_join_NAME(head, const tr_slot *slots, tr_position, tr_given)
 *         takes a value in and gives the result, from the position's old slot and the next
 *
 * While suffixes are built, the head's prefix is free to hold the one so far. This defines the
 * same two over a ring. */
#define TR_TWO_PHASE_RING(name, inputs, words)                                                \
    static inline void tr_suffix_##name(TR_HEAD double *head, TR_GLOBAL tr_word *ring, int i, \
                                        tr_given in)                                          \
    {                                                                                         \
        TR_GLOBAL tr_word *own = ring + (words) * (int64_t)i;                                 \
        tr_store_slot(own, words, tr_extend_##name(head, tr_load_slot(own, inputs), i, in));  \
    }                                                                                         \
    static inline double tr_at_##name(TR_HEAD double *head, TR_GLOBAL tr_word *ring,          \
                                      tr_position position, tr_given in)                      \
    {                                                                                         \
        TR_GLOBAL tr_word *own = ring + (words) * (int64_t)position.at;                       \
        tr_slot slots[] = {tr_load_slot(own, inputs),                                         \
                           tr_load_slot(own + (position.joins ? (words) : 0), words)};        \
        tr_store_slot(own, inputs, tr_slot_holding(in.x, in.y));                              \
        return tr_join_##name(head, slots, position, in);                                     \
    }

/* One step over a ring. */
#define TR_TWO_PHASE_STEP(name, ...)                                          \
    tr_given in = {__VA_ARGS__};                                              \
    if (isunordered(in.x, in.y)) return TR_NAN;                               \
    tr_position position = tr_next_position(head, (int)in.n);                 \
    TR_FOR_RING (int i = position.starts_lap ? (int)in.n - 1 : 0; i > 0; i--) \
        tr_suffix_##name(head, ring, i, in);                                  \
    return tr_at_##name(head, ring, position, in)

#define TR_TWO_PHASE_OPERATOR(name, words)                                                     \
    TR_TWO_PHASE_RING(name, 1, words)                                                          \
    static inline double tr_op_##name(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x, \
                                      double n)                                                \
    {                                                                                          \
        TR_TWO_PHASE_STEP(name, x, 0, n, 0);                                                   \
    }

/* Defines both phases and the step as those of a `family` that takes one more argument. */
#define TR_TWO_PHASE_VARIANT(name, words, family, variant)                             \
    static inline tr_slot tr_extend_##name(TR_HEAD double *head, tr_slot value, int i, \
                                           tr_given in)                                \
    {                                                                                  \
        return tr_extend_##family(head, value, i, in, variant);                        \
    }                                                                                  \
    static inline double tr_join_##name(TR_HEAD double *head, const tr_slot *slots,    \
                                        tr_position position, tr_given in)             \
    {                                                                                  \
        return tr_join_##family(head, slots, position, in, variant);                   \
    }                                                                                  \
    TR_TWO_PHASE_OPERATOR(name, words)

static inline bool tr_starts_suffix(int i, tr_given in)
{
    return i == (int)in.n - 1;
}

#endif
