/* Sums of powers of deviations from a window's mean, in the two phases of
 * kernels/operators/two_phase.h.
 *
 * Each prefix and suffix has its own mean, updated by Welford's method, and the two are joined by
 * Chan's. Plain sums of powers would lose digits whenever the shift is itself a spike. */
#ifndef TR_OPERATORS_MOMENTS_H
#define TR_OPERATORS_MOMENTS_H

#include "kernels/operators/division.h"
#include "kernels/operators/two_phase.h"

typedef struct {
    double mean;
    double squares;
    double cubes;
    double fourths;
} tr_moments;

/* Adds the count-th value. */
static inline tr_moments tr_moments_add(tr_moments old, double x, int count)
{
    double gap = x - old.mean;
    double step = gap * tr_inverse_of_count(count);
    double square = gap * (gap - step);
    double rise = step * (square * ((count - 3.0) * count + 3) + 6 * old.squares) - 4 * old.cubes;
    tr_moments added = {old.mean + step, old.squares + square,
                        old.cubes + step * (square * (count - 2) - 3 * old.squares),
                        old.fourths + step * rise};
    return added;
}

static inline tr_moments tr_moments_join(tr_moments a, tr_moments b, double b_count, double n)
{
    double a_count = n - b_count;
    double gap = b.mean - a.mean;
    double step = gap * (1 / n);
    double square = gap * step * (a_count * b_count);
    double tilt = square * (a_count - b_count) + 3 * (a_count * b.squares - b_count * a.squares);
    double spread = square * (n * n - 3 * a_count * b_count) +
                    6 * (a_count * a_count * b.squares + b_count * b_count * a.squares);
    double rise = step * spread + 4 * (a_count * b.cubes - b_count * a.cubes);
    tr_moments joined = {a.mean + step * b_count, a.squares + b.squares + square,
                         a.cubes + b.cubes + step * tilt, a.fourths + b.fourths + step * rise};
    return joined;
}

enum {
    TR_MOMENTS_SHIFT = TR_RING_WORDS,
    TR_MOMENTS_MEAN,
    TR_MOMENTS_SQUARES,
    TR_MOMENTS_CUBES,
    TR_MOMENTS_HEAD_WORDS
};
enum { TR_KURT_FOURTHS = TR_MOMENTS_HEAD_WORDS, TR_KURT_HEAD_WORDS };

/* Adds the count-th value to the moments that the head holds, of which `words` are kept. */
static inline tr_moments tr_moments_step(TR_HEAD double *head, double x, int count, int words)
{
    bool starts = count == 1;
    tr_moments old = {starts ? 0 : head[TR_MOMENTS_MEAN], starts ? 0 : head[TR_MOMENTS_SQUARES],
                      starts || words < 3 ? 0 : head[TR_MOMENTS_CUBES],
                      starts || words < 4 ? 0 : head[TR_KURT_FOURTHS]};
    tr_moments added = tr_moments_add(old, x, count);
    head[TR_MOMENTS_MEAN] = added.mean;
    head[TR_MOMENTS_SQUARES] = added.squares;
    if (words >= 3) head[TR_MOMENTS_CUBES] = added.cubes;
    if (words == 4) head[TR_KURT_FOURTHS] = added.fourths;
    return added;
}

/* A slot holds as many moments as it has words: 2, 3 or 4. */
static inline tr_slot tr_extend_moments(TR_HEAD double *head, tr_slot value, int i, tr_given in,
                                        int words)
{
    tr_moments suffix = tr_moments_step(head, value.word[0] - in.x, (int)in.n - i, words);
    tr_slot slot = {{suffix.mean, suffix.squares, suffix.cubes, suffix.fourths}};
    return slot;
}

/* The sum of squares with 2 words. With 3 the skew, and with 4 the excess kurtosis, both adjusted
 * for the size of the sample. */
static inline double tr_join_moments(TR_HEAD double *head, const tr_slot *slots,
                                     tr_position position, tr_given in, int words)
{
    double n = in.n;
    if (position.at == 0) head[TR_MOMENTS_SHIFT] = in.x;
    tr_moments window =
        tr_moments_step(head, in.x - head[TR_MOMENTS_SHIFT], position.at + 1, words);
    if (!position.full) return TR_NAN;
    tr_moments suffix = {slots[1].word[0], slots[1].word[1], slots[1].word[2], slots[1].word[3]};
    tr_moments joined = tr_moments_join(suffix, window, position.at + 1, n);
    if (position.joins) window = joined;
    if (words == 2) return window.squares;
    if (words == 3)
        return window.cubes / window.squares / sqrt(window.squares) * (n * sqrt(n - 1) / (n - 2));
    double peak = window.fourths / window.squares / window.squares;
    return (peak * (n * (n + 1)) - 3 * (n - 1)) * ((n - 1) / ((n - 2) * (n - 3)));
}

TR_TWO_PHASE_VARIANT(squares, 2, moments, 2)
TR_TWO_PHASE_VARIANT(skew, 3, moments, 3)
TR_TWO_PHASE_VARIANT(kurt, 4, moments, 4)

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
    TR_PRODUCTS_X_SHIFT = TR_RING_WORDS,
    TR_PRODUCTS_Y_SHIFT,
    TR_PRODUCTS_X_MEAN,
    TR_PRODUCTS_Y_MEAN,
    TR_PRODUCTS_SUM,
    TR_PRODUCTS_HEAD_WORDS
};

static inline tr_comoments tr_comoments_step(TR_HEAD double *head, double x, double y, int count)
{
    bool starts = count == 1;
    tr_comoments old = {starts ? 0 : head[TR_PRODUCTS_X_MEAN],
                        starts ? 0 : head[TR_PRODUCTS_Y_MEAN], starts ? 0 : head[TR_PRODUCTS_SUM]};
    tr_comoments added = tr_comoments_add(old, x, y, count);
    head[TR_PRODUCTS_X_MEAN] = added.x_mean;
    head[TR_PRODUCTS_Y_MEAN] = added.y_mean;
    head[TR_PRODUCTS_SUM] = added.products;
    return added;
}

/* A slot has three words: x and y, and later a tr_comoments. */
static inline tr_slot tr_extend_products(TR_HEAD double *head, tr_slot value, int i, tr_given in)
{
    tr_comoments suffix =
        tr_comoments_step(head, value.word[0] - in.x, value.word[1] - in.y, (int)in.n - i);
    tr_slot slot = {{suffix.x_mean, suffix.y_mean, suffix.products, 0}};
    return slot;
}

/* The sum of the products of x's and y's deviations. */
static inline double tr_join_products(TR_HEAD double *head, const tr_slot *slots,
                                      tr_position position, tr_given in)
{
    if (position.at == 0) {
        head[TR_PRODUCTS_X_SHIFT] = in.x;
        head[TR_PRODUCTS_Y_SHIFT] = in.y;
    }
    tr_comoments prefix = tr_comoments_step(head, in.x - head[TR_PRODUCTS_X_SHIFT],
                                            in.y - head[TR_PRODUCTS_Y_SHIFT], position.at + 1);
    if (!position.full) return TR_NAN;
    if (!position.joins) return prefix.products;
    double count = position.at + 1;
    tr_comoments suffix = {slots[1].word[0], slots[1].word[1], slots[1].word[2]};
    double y_step = (prefix.y_mean - suffix.y_mean) * (1 / in.n);
    return suffix.products + prefix.products +
           (prefix.x_mean - suffix.x_mean) * y_step * ((in.n - count) * count);
}

TR_TWO_PHASE_RING(products, 2, 3)

static inline double tr_op_products(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x,
                                    double y, double n)
{
    TR_TWO_PHASE_STEP(products, x, y, n, 0);
}

#endif
