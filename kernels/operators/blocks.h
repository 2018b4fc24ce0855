/* Windows that cost the same at any length, and never subtract.
 *
 * As in kernels/window_sum.h, values are cut into blocks of n, and a window is a suffix of the last
 * block joined to a prefix of this one. The head holds the prefix. Slot i of the ring holds this
 * block's i-th value once that has come, and until then the last block's suffix from i on.
 *
 * Suffixes are made when the next block's first value comes. That value is in every window that
 * uses them, so sums can be taken relative to it: that keeps their digits, and makes those of a
 * flat window exactly 0. */
#ifndef TR_OPERATORS_BLOCKS_H
#define TR_OPERATORS_BLOCKS_H

#include "kernels/operators/arithmetic.h"
#include "kernels/window_sum.h"

/* The first words of every head that tr_next_place steps. */
enum { TR_PLACE_AT, TR_PLACE_WRAPPED, TR_PLACE_WORDS };

/* Where a new value falls in its block. */
typedef struct {
    int at;
    bool turns; /* it starts a block, and there is one before it */
    bool joins; /* its window reaches into the last block, from slot at + 1 */
    bool full;  /* its window has n values */
} tr_place;

static inline tr_place tr_next_place(TR_HEAD double *head, int n)
{
    int at = (int)head[TR_PLACE_AT];
    bool wrapped = head[TR_PLACE_WRAPPED] != 0;
    bool ends = at == n - 1;
    head[TR_PLACE_AT] = ends ? 0 : at + 1;
    if (ends) head[TR_PLACE_WRAPPED] = 1;
    tr_place place = {at, wrapped && at == 0, wrapped && !ends, wrapped || ends};
    return place;
}

TR_STEP double tr_op_sum(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n)
{
    return tr_undefined(x) ? TR_NAN : tr_window_sum(head, ring, x, (int)n);
}

TR_STEP double tr_op_mean(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n)
{
    return tr_undefined(x) ? TR_NAN : tr_window_mean(head, ring, x, (int)n);
}

enum { TR_FOLD_PREFIX = TR_PLACE_WORDS, TR_FOLD_HEAD_WORDS };

static inline double tr_fold_pair(double earlier, double later, bool multiplies)
{
    return multiplies ? earlier * later : tr_larger(earlier, later);
}

/* The window's product, or else its largest value. A slot has one word. */
static inline double tr_window_fold(TR_HEAD double *head, TR_GLOBAL double *ring, double x, int n,
                                    bool multiplies)
{
    if (tr_undefined(x)) return TR_NAN;
    tr_place place = tr_next_place(head, n);
    if (place.turns) {
        double suffix = ring[n - 1];
        for (int i = n - 2; i > 0; i--)
            ring[i] = suffix = tr_fold_pair(ring[i], suffix, multiplies);
    }
    ring[place.at] = x;
    double prefix = place.at ? tr_fold_pair(head[TR_FOLD_PREFIX], x, multiplies) : x;
    head[TR_FOLD_PREFIX] = prefix;
    if (place.joins) return tr_fold_pair(ring[place.at + 1], prefix, multiplies);
    return place.full ? prefix : TR_NAN;
}

TR_STEP double tr_op_product(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n)
{
    return tr_window_fold(head, ring, x, (int)n, true);
}

TR_STEP double tr_op_highest(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n)
{
    return tr_window_fold(head, ring, x, (int)n, false);
}

enum { TR_PEAK_VALUE = TR_PLACE_WORDS, TR_PEAK_AT, TR_PEAK_HEAD_WORDS };

static inline bool tr_later_wins(double earlier, double later, double latest_of_ties)
{
    return latest_of_ties != 0 ? later >= earlier : later > earlier;
}

/* How many values ago the window's largest came. A slot holds a value and its place. */
TR_STEP double tr_op_peak_age(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n,
                              double latest_of_ties)
{
    if (tr_undefined(x)) return TR_NAN;
    tr_place place = tr_next_place(head, (int)n);
    if (place.turns) {
        for (int i = (int)n - 2; i > 0; i--) {
            if (!tr_later_wins(ring[2 * i], ring[2 * i + 2], latest_of_ties)) continue;
            ring[2 * i] = ring[2 * i + 2];
            ring[2 * i + 1] = ring[2 * i + 3];
        }
    }
    TR_GLOBAL double *slot = ring + 2 * place.at;
    slot[0] = x;
    slot[1] = place.at;
    if (place.at == 0 || tr_later_wins(head[TR_PEAK_VALUE], x, latest_of_ties)) {
        head[TR_PEAK_VALUE] = x;
        head[TR_PEAK_AT] = place.at;
    }
    if (place.joins && !tr_later_wins(slot[2], head[TR_PEAK_VALUE], latest_of_ties))
        return place.at + n - slot[3];
    return place.full ? place.at - head[TR_PEAK_AT] : TR_NAN;
}

enum { TR_RAMP_SHIFT = TR_PLACE_WORDS, TR_RAMP_PLAIN, TR_RAMP_WEIGHTED, TR_RAMP_HEAD_WORDS };

/* The sum of the window's values less the shift, with weights from first_weight for the oldest
 * up by 1 each. A slot has one word. */
static inline double tr_window_ramp(TR_HEAD double *head, TR_GLOBAL double *ring, double x, int n,
                                    double first_weight)
{
    if (tr_undefined(x)) return TR_NAN;
    tr_place place = tr_next_place(head, n);
    if (place.turns) {
        double plain = 0;
        double ramp = 0; /* with weights from 0 */
        for (int i = n - 1; i > 0; i--) {
            ramp += plain;
            plain += ring[i] - x;
            ring[i] = ramp + first_weight * plain;
        }
    }
    if (place.at == 0) {
        head[TR_RAMP_SHIFT] = x;
        head[TR_RAMP_PLAIN] = 0;
        head[TR_RAMP_WEIGHTED] = 0;
    }
    ring[place.at] = x;
    double shifted = x - head[TR_RAMP_SHIFT];
    head[TR_RAMP_PLAIN] += shifted;
    head[TR_RAMP_WEIGHTED] += place.at * shifted;

    double prefix_weight = first_weight + (n - 1 - place.at);
    double prefix = head[TR_RAMP_WEIGHTED] + prefix_weight * head[TR_RAMP_PLAIN];
    if (place.joins) return ring[place.at + 1] + prefix;
    return place.full ? prefix : TR_NAN;
}

TR_STEP double tr_op_weighted_mean(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n)
{
    double ramp = tr_window_ramp(head, ring, x, (int)n, 1);
    return head[TR_RAMP_SHIFT] + ramp / (n * (n + 1) / 2);
}

/* Of the least-squares line. The weights are centred, so the shift cancels. */
TR_STEP double tr_op_slope(TR_HEAD double *head, TR_GLOBAL double *ring, double x, double n)
{
    return tr_window_ramp(head, ring, x, (int)n, (1 - n) / 2) / (n * (n * n - 1) / 12);
}

#endif
