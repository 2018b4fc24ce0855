/* Sums of powers of deviations from a window's mean, in the blocks of kernels/operators/blocks.h.
 *
 * Each prefix and suffix has its own mean, updated by Welford's method, and the two are joined by
 * Chan's. Plain sums of powers would lose digits whenever the shift is itself a spike. */
#ifndef TR_OPERATORS_MOMENTS_H
#define TR_OPERATORS_MOMENTS_H

#include "kernels/operators/blocks.h"

typedef struct {
    double mean;
    double squares;
    double cubes;
} tr_moments;

/* Adds the count-th value. */
static inline tr_moments tr_moments_add(tr_moments old, double x, double count)
{
    double gap = x - old.mean;
    double step = gap * (1 / count);
    double square = gap * (gap - step);
    tr_moments added = {old.mean + step, old.squares + square,
                        old.cubes + step * (square * (count - 2) - 3 * old.squares)};
    return added;
}

static inline tr_moments tr_moments_join(tr_moments a, tr_moments b, double b_count, double n)
{
    double a_count = n - b_count;
    double gap = b.mean - a.mean;
    double step = gap * (1 / n);
    double square = gap * step * (a_count * b_count);
    double tilt = square * (a_count - b_count) + 3 * (a_count * b.squares - b_count * a.squares);
    tr_moments joined = {a.mean + step * b_count, a.squares + b.squares + square,
                         a.cubes + b.cubes + step * tilt};
    return joined;
}

enum {
    TR_MOMENTS_SHIFT = TR_PLACE_WORDS,
    TR_MOMENTS_MEAN,
    TR_MOMENTS_SQUARES,
    TR_MOMENTS_CUBES,
    TR_MOMENTS_HEAD_WORDS
};

/* A slot holds as many moments as it has words: 2 or 3. */
static inline void tr_make_suffix_moments(TR_GLOBAL double *ring, double shift, int n, int words)
{
    tr_moments suffix = {0, 0, 0};
    for (int i = n - 1; i > 0; i--) {
        TR_GLOBAL double *slot = ring + words * i;
        suffix = tr_moments_add(suffix, slot[0] - shift, n - i);
        slot[0] = suffix.mean;
        slot[1] = suffix.squares;
        if (words == 3) slot[2] = suffix.cubes;
    }
}

static inline tr_moments tr_window_moments(TR_HEAD double *head, TR_GLOBAL double *ring, double x,
                                           int n, int words)
{
    tr_moments undefined = {TR_NAN, TR_NAN, TR_NAN};
    if (tr_undefined(x)) return undefined;
    tr_place place = tr_next_place(head, n);
    if (place.turns) tr_make_suffix_moments(ring, x, n, words);
    ring[words * place.at] = x;

    tr_moments prefix = {0, 0, 0};
    if (place.at == 0) {
        head[TR_MOMENTS_SHIFT] = x;
    } else {
        tr_moments old = {head[TR_MOMENTS_MEAN], head[TR_MOMENTS_SQUARES], head[TR_MOMENTS_CUBES]};
        prefix = tr_moments_add(old, x - head[TR_MOMENTS_SHIFT], place.at + 1);
    }
    head[TR_MOMENTS_MEAN] = prefix.mean;
    head[TR_MOMENTS_SQUARES] = prefix.squares;
    if (words == 3) head[TR_MOMENTS_CUBES] = prefix.cubes;

    if (!place.full) return undefined;
    if (!place.joins) return prefix;
    TR_GLOBAL double *slot = ring + words * (place.at + 1);
    tr_moments suffix = {slot[0], slot[1], words == 3 ? slot[2] : 0.0};
    return tr_moments_join(suffix, prefix, place.at + 1, n);
}

TR_STEP double tr_op_squares(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n)
{
    return tr_window_moments(head, ring, x, (int)n, 2).squares;
}

/* Adjusted for the size of the sample. */
TR_STEP double tr_op_skew(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n)
{
    tr_moments window = tr_window_moments(head, ring, x, (int)n, 3);
    return window.cubes / window.squares / sqrt(window.squares) * (n * sqrt(n - 1) / (n - 2));
}

typedef struct {
    double x_mean;
    double y_mean;
    double products;
} tr_comoments;

/* With x = y this rounds as tr_moments_add does, so a series' correlation with itself is 1. */
static inline tr_comoments tr_comoments_add(tr_comoments old, double x, double y, double count)
{
    double share = 1 / count;
    double x_gap = x - old.x_mean;
    double y_gap = y - old.y_mean;
    tr_comoments added = {old.x_mean + x_gap * share, old.y_mean + y_gap * share,
                          old.products + x_gap * (y_gap - y_gap * share)};
    return added;
}

enum {
    TR_PRODUCTS_X_SHIFT = TR_PLACE_WORDS,
    TR_PRODUCTS_Y_SHIFT,
    TR_PRODUCTS_X_MEAN,
    TR_PRODUCTS_Y_MEAN,
    TR_PRODUCTS_SUM,
    TR_PRODUCTS_HEAD_WORDS
};

/* A slot has three words: x and y, and later a tr_comoments. */
static inline void tr_make_suffix_comoments(TR_GLOBAL double *ring, double x_shift, double y_shift,
                                            int n)
{
    tr_comoments suffix = {0, 0, 0};
    for (int i = n - 1; i > 0; i--) {
        TR_GLOBAL double *slot = ring + 3 * i;
        suffix = tr_comoments_add(suffix, slot[0] - x_shift, slot[1] - y_shift, n - i);
        slot[0] = suffix.x_mean;
        slot[1] = suffix.y_mean;
        slot[2] = suffix.products;
    }
}

/* The sum of the products of x's and y's deviations. */
TR_STEP double tr_op_products(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double y,
                              double n)
{
    if (isunordered(x, y)) return TR_NAN;
    tr_place place = tr_next_place(head, (int)n);
    if (place.turns) tr_make_suffix_comoments(ring, x, y, (int)n);
    TR_GLOBAL double *slot = ring + 3 * place.at;
    slot[0] = x;
    slot[1] = y;

    double count = place.at + 1;
    tr_comoments prefix = {0, 0, 0};
    if (place.at == 0) {
        head[TR_PRODUCTS_X_SHIFT] = x;
        head[TR_PRODUCTS_Y_SHIFT] = y;
    } else {
        tr_comoments old = {head[TR_PRODUCTS_X_MEAN], head[TR_PRODUCTS_Y_MEAN],
                            head[TR_PRODUCTS_SUM]};
        prefix = tr_comoments_add(old, x - head[TR_PRODUCTS_X_SHIFT], y - head[TR_PRODUCTS_Y_SHIFT],
                                  count);
    }
    head[TR_PRODUCTS_X_MEAN] = prefix.x_mean;
    head[TR_PRODUCTS_Y_MEAN] = prefix.y_mean;
    head[TR_PRODUCTS_SUM] = prefix.products;

    if (!place.full) return TR_NAN;
    if (!place.joins) return prefix.products;
    double y_step = (prefix.y_mean - slot[4]) * (1 / n);
    return slot[5] + prefix.products + (prefix.x_mean - slot[3]) * y_step * ((n - count) * count);
}

#endif
