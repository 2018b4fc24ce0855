/* Windows that keep their last n values as they came. All but the delay read the whole window for
 * each result, in the ring's order. */
#ifndef TR_OPERATORS_RINGS_H
#define TR_OPERATORS_RINGS_H

#include "kernels/operators/blocks.h"
#include "kernels/operators/powers.h"

/* n may be 0. */
static inline double tr_op_delay(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n)
{
    if (tr_undefined(x) || n == 0) return x;
    bool wrapped = head[TR_PLACE_WRAPPED] != 0;
    int at = tr_next_place(head, (int)n).at;
    double oldest = ring[at];
    ring[at] = x;
    return wrapped ? oldest : TR_NAN;
}

/* Stores a defined x, and says whether there is then a result to give. */
static inline bool tr_ring_push(TR_HEAD double *head, TR_GLOBAL double *ring, double x, int n)
{
    if (tr_undefined(x)) return false;
    tr_place place = tr_next_place(head, n);
    ring[place.at] = x;
    return place.full;
}

/* The newest value's rank in its window, from 1, with ties averaged. */
TR_STEP double tr_op_newest_rank(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n)
{
    if (!tr_ring_push(head, ring, x, (int)n)) return TR_NAN;
    int halves = 1;
    for (int i = 0; i < (int)n; i++)
        halves += (ring[i] < x) + (ring[i] <= x);
    return halves * 0.5;
}

/* The mean distance of the window's values from `centre`. */
TR_STEP double tr_op_mean_distance(TR_HEAD double *head, TR_GLOBAL double *ring, double x,
                                   double centre, double n)
{
    if (!tr_ring_push(head, ring, x, (int)n)) return TR_NAN;
    double total = 0;
    for (int i = 0; i < (int)n; i++)
        total += fabs(ring[i] - centre);
    return total / n;
}

/* Replaces sorted[hole] with x, moving the values between so that all `count` stay in order. */
static inline void tr_sorted_replace(TR_GLOBAL double *sorted, int count, int hole, double x)
{
    for (; hole > 0 && sorted[hole - 1] > x; hole--)
        sorted[hole] = sorted[hole - 1];
    for (; hole + 1 < count && sorted[hole + 1] < x; hole++)
        sorted[hole] = sorted[hole + 1];
    sorted[hole] = x;
}

static inline int tr_sorted_find(TR_GLOBAL const double *sorted, int count, double x)
{
    int low = 0;
    for (int high = count - 1; low < high;) {
        int middle = (low + high) / 2;
        if (sorted[middle] < x)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Interpolates linearly. The ring holds n values as they came, then the same in order. */
TR_STEP double tr_op_quantile(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n,
                              double fraction)
{
    if (tr_undefined(x)) return TR_NAN;
    TR_GLOBAL double *sorted = ring + (int)n;
    bool wrapped = head[TR_PLACE_WRAPPED] != 0;
    tr_place place = tr_next_place(head, (int)n);
    int hole = wrapped ? tr_sorted_find(sorted, (int)n, ring[place.at]) : place.at;
    tr_sorted_replace(sorted, wrapped ? (int)n : place.at + 1, hole, x);
    ring[place.at] = x;
    if (!place.full) return TR_NAN;

    double position = fraction * (n - 1);
    int below = (int)position;
    if (below == position) return sorted[below];
    return sorted[below] + (position - below) * (sorted[below + 1] - sorted[below]);
}

enum { TR_BELL_TOTAL = TR_PLACE_WORDS, TR_BELL_HEAD_WORDS };

/* The mean under a bell curve, whose `peak` and `width` count values from the oldest. The ring
 * holds n values, then their weights, of which the warm-up makes one a step. */
TR_STEP double tr_op_bell_mean(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n,
                               double peak, double width)
{
    if (tr_undefined(x)) return TR_NAN;
    TR_GLOBAL double *weights = ring + (int)n;
    bool wrapped = head[TR_PLACE_WRAPPED] != 0;
    tr_place place = tr_next_place(head, (int)n);
    ring[place.at] = x;
    if (!wrapped) {
        double distance = (place.at - peak) / width;
        weights[place.at] = tr_op_exp(-0.5 * distance * distance);
        head[TR_BELL_TOTAL] += weights[place.at];
    }
    if (!place.full) return TR_NAN;

    int oldest = place.at + 1;
    double total = 0;
    for (int i = 0; i < oldest; i++)
        total += weights[(int)n - oldest + i] * (ring[i] - x);
    for (int i = oldest; i < (int)n; i++)
        total += weights[i - oldest] * (ring[i] - x);
    return x + total / head[TR_BELL_TOTAL];
}

#endif
