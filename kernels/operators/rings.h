/* Windows that keep their last n values as they came. All but the delay read the whole window for
 * each result, in the ring's order. */
#ifndef TR_OPERATORS_RINGS_H
#define TR_OPERATORS_RINGS_H

#include "kernels/operators/angles.h"
#include "kernels/operators/powers.h"
#include "kernels/operators/ring_position.h"

static inline tr_slot tr_extend_delay(TR_HEAD const double *head, tr_slot value, int i, tr_given in)
{
    (void)head, (void)i, (void)in;
    return value;
}

static inline double tr_join_delay(TR_HEAD const double *head, const tr_slot *slots,
                                   tr_position position, tr_given in)
{
    (void)head, (void)in;
    return position.wrapped ? slots[0].word[0] : TR_NAN;
}

TR_TWO_PHASE_RING(delay, 1, 1)

/* n may be 0. */
static inline double tr_op_delay(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x, double n)
{
    if (tr_undefined(x) || n == 0) return x;
    tr_given in = {x, 0, n, 0};
    return tr_at_delay(head, ring, tr_next_position(head, (int)n), in);
}

/* Stores a defined x, and says whether there is then a result to give. */
static inline bool tr_ring_push(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x, int n)
{
    if (tr_undefined(x)) return false;
    tr_position position = tr_next_position(head, n);
    ring[position.at].value = x;
    return position.full;
}

/* The newest value's rank in its window, from 1, with ties averaged. */
static inline double tr_op_newest_rank(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x,
                                       double n)
{
    if (!tr_ring_push(head, ring, x, (int)n)) return TR_NAN;
    int halves = 1;
    TR_FOR_RING (int i = 0; i < (int)n; i++)
        halves += (ring[i].value < x) + (ring[i].value <= x);
    return halves * 0.5;
}

/* How many values of the window are below its newest. */
static inline double tr_op_count_below(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x,
                                       double n)
{
    if (!tr_ring_push(head, ring, x, (int)n)) return TR_NAN;
    int count = 0;
    TR_FOR_RING (int i = 0; i < (int)n; i++)
        count += ring[i].value < x;
    return count;
}

/* The sum of the last `length` values, or of as many as the ring has. A `wave` of 1 weights them by
 * one turn of a cosine, from the newest back, and one of 2 by a sine. */
static inline double tr_op_recent_sum(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x,
                                      double length, double n, double wave)
{
    if (tr_undefined(x)) return TR_NAN;
    tr_position position = tr_next_position(head, (int)n);
    ring[position.at].value = x;
    if (!(length >= 1)) return TR_NAN;

    double angle = wave == 0 ? 0.0 : 0x1.921fb54442d18p+2 / length;
    double cosine = tr_op_cos(angle), sine = tr_op_sin(angle);
    double weight = wave == 2 ? 0.0 : 1.0, ahead = 1 - weight, total = 0;
    int count = (int)tr_smaller(length, position.full ? n : position.at + 1.0);
    TR_FOR_RING (int i = 0; i < count; i++) {
        total += weight * ring[position.at - i + (i > position.at ? (int)n : 0)].value;
        double turned = weight * cosine + ahead * sine;
        ahead = ahead * cosine - weight * sine;
        weight = turned;
    }
    return total;
}

/* The mean distance of the window's values from `centre`. */
static inline double tr_op_mean_distance(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x,
                                         double centre, double n)
{
    if (!tr_ring_push(head, ring, x, (int)n)) return TR_NAN;
    double total = 0;
    TR_FOR_RING (int i = 0; i < (int)n; i++)
        total += fabs(ring[i].value - centre);
    return total / n;
}

/* Replaces sorted[hole].value with x, moving the values between so that all `count` stay in order.
 */
static inline void tr_sorted_replace(TR_GLOBAL tr_word *sorted, int count, int hole, double x)
{
    for (; hole > 0 && sorted[hole - 1].value > x; hole--)
        sorted[hole].value = sorted[hole - 1].value;
    for (; hole + 1 < count && sorted[hole + 1].value < x; hole++)
        sorted[hole].value = sorted[hole + 1].value;
    sorted[hole].value = x;
}

static inline int tr_sorted_find(TR_GLOBAL const tr_word *sorted, int count, double x)
{
    int low = 0;
    for (int high = count - 1; low < high;) {
        int middle = (low + high) / 2;
        if (sorted[middle].value < x)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Interpolates linearly. The ring holds n values as they came, then the same in order. */
static inline double tr_op_quantile(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x,
                                    double n, double fraction)
{
    if (tr_undefined(x)) return TR_NAN;
    TR_GLOBAL tr_word *sorted = ring + (int)n;
    tr_position position = tr_next_position(head, (int)n);
    int hole =
        position.wrapped ? tr_sorted_find(sorted, (int)n, ring[position.at].value) : position.at;
    tr_sorted_replace(sorted, position.wrapped ? (int)n : position.at + 1, hole, x);
    ring[position.at].value = x;
    if (!position.full) return TR_NAN;

    double index = fraction * (n - 1);
    int below = (int)index;
    if (below == index) return sorted[below].value;
    return sorted[below].value + (index - below) * (sorted[below + 1].value - sorted[below].value);
}

enum { TR_BELL_TOTAL = TR_RING_WORDS, TR_BELL_HEAD_WORDS };

/* The mean under a bell curve, whose `peak` and `width` count values from the oldest. The ring
 * holds n values, then their weights, of which the warm-up makes one a step. */
static inline double tr_op_bell_mean(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x,
                                     double n, double peak, double width)
{
    if (tr_undefined(x)) return TR_NAN;
    TR_GLOBAL tr_word *weights = ring + (int)n;
    tr_position position = tr_next_position(head, (int)n);
    ring[position.at].value = x;
    if (!position.wrapped) {
        double distance = (position.at - peak) / width;
        weights[position.at].value = tr_op_exp(-0.5 * distance * distance);
        head[TR_BELL_TOTAL] += weights[position.at].value;
    }
    if (!position.full) return TR_NAN;

    int oldest = position.at + 1;
    double total = 0;
    TR_FOR_RING (int i = 0; i < oldest; i++)
        total += weights[(int)n - oldest + i].value * (ring[i].value - x);
    TR_FOR_RING (int i = oldest; i < (int)n; i++)
        total += weights[i - oldest].value * (ring[i].value - x);
    return x + total / head[TR_BELL_TOTAL];
}

#endif
