/* Where a value falls in its window's ring. Every operator with a ring starts its head so. */
#ifndef TR_OPERATORS_PLACE_H
#define TR_OPERATORS_PLACE_H

#include "kernels/operators/arithmetic.h"

enum { TR_PLACE_AT, TR_PLACE_WRAPPED, TR_PLACE_WORDS };

/* A symbol's defined values are cut into blocks of n. */
typedef struct {
    int at;
    bool wrapped; /* there is a block before its own */
    bool turns;   /* it starts such a block */
    bool joins;   /* its window reaches into the last block, from slot at + 1 */
    bool full;    /* its window has n values */
} tr_place;

static inline tr_place tr_next_place(TR_HEAD double *head, int n)
{
    int at = (int)head[TR_PLACE_AT];
    bool wrapped = head[TR_PLACE_WRAPPED] != 0;
    bool ends = at == n - 1;
    head[TR_PLACE_AT] = ends ? 0 : at + 1;
    if (ends) head[TR_PLACE_WRAPPED] = 1;
    tr_place place = {at, wrapped, wrapped && at == 0, wrapped && !ends, wrapped || ends};
    return place;
}

/* The arguments of a window: one input or two, its length, and one more constant if it has one. */
typedef struct {
    double x;
    double y;
    double n;
    double option;
} tr_given;

/* A block window is written as two pieces with no loop in them, so that a CPU can run each for
 * four symbols at once:
 *
 *     void tr_turn_NAME(head, ring, int i, tr_given)     makes slot i a suffix, for n - 1 to 1
 *     double tr_at_NAME(head, ring, tr_place, tr_given)  takes the value in and gives the result
 *
 * While it turns, the head's prefix is free to hold the suffix so far. This is the whole step. */
#define TR_BLOCK_STEP(name, ...)                                      \
    tr_given in = {__VA_ARGS__};                                      \
    if (isunordered(in.x, in.y)) return TR_NAN;                       \
    tr_place place = tr_next_place(head, (int)in.n);                  \
    TR_FOR_RING (int i = place.turns ? (int)in.n - 1 : 0; i > 0; i--) \
        tr_turn_##name(head, ring, i, in);                            \
    return tr_at_##name(head, ring, place, in)

#define TR_BLOCK_OPERATOR(name)                                                                \
    static inline double tr_op_##name(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x, \
                                      double n)                                                \
    {                                                                                          \
        TR_BLOCK_STEP(name, x, 0, n, 0);                                                       \
    }

/* Defines both pieces and the step as those of a `family` that takes one more argument. */
#define TR_BLOCK_VARIANT(name, family, variant)                                             \
    static inline void tr_turn_##name(TR_HEAD double *head, TR_GLOBAL tr_word *ring, int i, \
                                      tr_given in)                                          \
    {                                                                                       \
        tr_turn_##family(head, ring, i, in, variant);                                       \
    }                                                                                       \
    static inline double tr_at_##name(TR_HEAD double *head, TR_GLOBAL tr_word *ring,        \
                                      tr_place place, tr_given in)                          \
    {                                                                                       \
        return tr_at_##family(head, ring, place, in, variant);                              \
    }                                                                                       \
    TR_BLOCK_OPERATOR(name)

static inline bool tr_starts_turn(int i, tr_given in)
{
    return i == (int)in.n - 1;
}

#endif
