/* The sum of the last n doubles, without subtracting, so that a value that has left the window
 * leaves no error in it. Values are cut into blocks of n; a window is a suffix of the last block
 * and a prefix of this one. The ring holds this block's values, then the last block's suffixes. */
#ifndef TR_WINDOW_SUM_H
#define TR_WINDOW_SUM_H

#include "kernels/portable.h"

enum {
    TR_SUM_POSITION,
    TR_SUM_FULL,
    TR_SUM_PREFIX,
    TR_SUM_LAST,
    TR_SUM_REPEATS, /* how many times in a row the last value came */
    TR_SUM_HEAD_WORDS
};

static inline void tr_make_suffix_sums(TR_GLOBAL double *ring, int from, int n)
{
    double suffix = ring[n - 1];
    for (int i = n - 2; i >= from; i--)
        ring[i] = suffix = ring[i] + suffix;
}

/* Undefined until the window is full. `x` must be defined. The ring has n words. */
static inline double tr_window_sum(TR_HEAD double *head, TR_GLOBAL double *ring, double x, int n)
{
    int position = (int)head[TR_SUM_POSITION];
    double prefix = position ? head[TR_SUM_PREFIX] + x : x;
    head[TR_SUM_PREFIX] = prefix;
    head[TR_SUM_REPEATS] = x == head[TR_SUM_LAST] ? head[TR_SUM_REPEATS] + 1 : 1;
    head[TR_SUM_LAST] = x;
    ring[position] = x;
    if (++position < n) {
        head[TR_SUM_POSITION] = position;
        return head[TR_SUM_FULL] != 0 ? ring[position] + prefix : TR_NAN;
    }
    head[TR_SUM_POSITION] = 0;
    head[TR_SUM_FULL] = 1;
    tr_make_suffix_sums(ring, 0, n);
    return prefix;
}

/* The same for the mean, which of equal values is exactly that value. */
static inline double tr_window_mean(TR_HEAD double *head, TR_GLOBAL double *ring, double x, int n)
{
    double mean = tr_window_sum(head, ring, x, n) / n;
    return head[TR_SUM_REPEATS] >= n ? x : mean;
}

#endif
