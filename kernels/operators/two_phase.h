/* Windows that cost the same at any length, and never subtract, so that a value that has left a
 * window leaves no error in it.
 *
 * A lap is one trip round the ring: n values. A window is a suffix of the last lap joined to a
 * prefix of this one. The head holds the prefix. Slot i of the ring holds this lap's i-th value
 * once that has come, and until then the last lap's suffix from i on.
 *
 * Suffixes are made when the next lap's first value comes. That value is in every window that
 * uses them, so sums can be taken relative to it: that keeps their digits, and makes those of a
 * flat window exactly 0. */
#ifndef TR_OPERATORS_TWO_PHASE_H
#define TR_OPERATORS_TWO_PHASE_H

#include "kernels/operators/ring_position.h"

/* A fold's slot has one word. */
enum { TR_FOLD_PREFIX = TR_RING_WORDS, TR_FOLD_HEAD_WORDS };

typedef enum { TR_FOLD_SUM, TR_FOLD_PRODUCT, TR_FOLD_HIGHEST, TR_FOLD_LOWEST } tr_fold;

static inline double tr_fold_pair(double earlier, double later, tr_fold fold)
{
    if (fold == TR_FOLD_SUM) return earlier + later;
    if (fold == TR_FOLD_PRODUCT) return earlier * later;
    return fold == TR_FOLD_HIGHEST ? tr_larger(earlier, later) : tr_smaller(earlier, later);
}

static inline tr_slot tr_extend_fold(TR_HEAD double *head, tr_slot value, int i, tr_given in,
                                     tr_fold fold)
{
    double x = value.word[0];
    double suffix = tr_starts_suffix(i, in) ? x : tr_fold_pair(x, head[TR_FOLD_PREFIX], fold);
    head[TR_FOLD_PREFIX] = suffix;
    return tr_slot_holding(suffix, 0);
}

static inline double tr_join_fold(TR_HEAD double *head, const tr_slot *slots, tr_position position,
                                  tr_given in, tr_fold fold)
{
    double prefix = position.at ? tr_fold_pair(head[TR_FOLD_PREFIX], in.x, fold) : in.x;
    head[TR_FOLD_PREFIX] = prefix;
    if (position.joins) return tr_fold_pair(slots[1].word[0], prefix, fold);
    return position.full ? prefix : TR_NAN;
}

TR_TWO_PHASE_VARIANT(sum, 1, fold, TR_FOLD_SUM)
TR_TWO_PHASE_VARIANT(product, 1, fold, TR_FOLD_PRODUCT)
TR_TWO_PHASE_VARIANT(highest, 1, fold, TR_FOLD_HIGHEST)
TR_TWO_PHASE_VARIANT(lowest, 1, fold, TR_FOLD_LOWEST)

/* REPEATS counts how many times in a row the LAST value came. */
enum { TR_MEAN_LAST = TR_FOLD_HEAD_WORDS, TR_MEAN_REPEATS, TR_MEAN_HEAD_WORDS };

static inline tr_slot tr_extend_mean(TR_HEAD double *head, tr_slot value, int i, tr_given in)
{
    return tr_extend_sum(head, value, i, in);
}

/* Of equal values it is exactly that value. */
static inline double tr_join_mean(TR_HEAD double *head, const tr_slot *slots, tr_position position,
                                  tr_given in)
{
    double repeats = in.x == head[TR_MEAN_LAST] ? head[TR_MEAN_REPEATS] + 1 : 1;
    head[TR_MEAN_REPEATS] = repeats;
    head[TR_MEAN_LAST] = in.x;
    double mean = tr_join_sum(head, slots, position, in) / in.n;
    return repeats >= in.n ? in.x : mean;
}

TR_TWO_PHASE_OPERATOR(mean, 1)

/* A peak's slot holds a value and its position. The option says whether the latest of ties wins. */
enum { TR_PEAK_VALUE = TR_RING_WORDS, TR_PEAK_AT, TR_PEAK_HEAD_WORDS };

static inline bool tr_later_wins(double earlier, double later, tr_given in)
{
    return in.option != 0 ? later >= earlier : later > earlier;
}

static inline tr_slot tr_extend_peak_age(TR_HEAD double *head, tr_slot value, int i, tr_given in)
{
    bool keeps = !tr_starts_suffix(i, in) && tr_later_wins(value.word[0], head[TR_PEAK_VALUE], in);
    head[TR_PEAK_VALUE] = keeps ? head[TR_PEAK_VALUE] : value.word[0];
    head[TR_PEAK_AT] = keeps ? head[TR_PEAK_AT] : i;
    return tr_slot_holding(head[TR_PEAK_VALUE], head[TR_PEAK_AT]);
}

/* How many values ago the window's largest came. */
static inline double tr_join_peak_age(TR_HEAD double *head, const tr_slot *slots,
                                      tr_position position, tr_given in)
{
    bool leads = position.at == 0 || tr_later_wins(head[TR_PEAK_VALUE], in.x, in);
    head[TR_PEAK_VALUE] = leads ? in.x : head[TR_PEAK_VALUE];
    head[TR_PEAK_AT] = leads ? position.at : head[TR_PEAK_AT];
    double age = position.at - head[TR_PEAK_AT];
    if (!position.joins) return position.full ? age : TR_NAN;
    double older_age = position.at + in.n - slots[1].word[1];
    return tr_later_wins(slots[1].word[0], head[TR_PEAK_VALUE], in) ? age : older_age;
}

TR_TWO_PHASE_RING(peak_age, 1, 2)

static inline double tr_op_peak_age(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double x,
                                    double n, double latest_of_ties)
{
    TR_TWO_PHASE_STEP(peak_age, x, 0, n, latest_of_ties);
}

/* A ramp sums the window's values less the shift, with weights that rise by 1 from the oldest. Its
 * slot has one word. Centred weights give the slope of the least-squares line, and cancel the
 * shift; weights from 1 give the weighted mean. */
enum { TR_RAMP_SHIFT = TR_RING_WORDS, TR_RAMP_PLAIN, TR_RAMP_WEIGHTED, TR_RAMP_HEAD_WORDS };

static inline double tr_first_weight(tr_given in, bool centred)
{
    return centred ? (1 - in.n) / 2 : 1;
}

static inline tr_slot tr_extend_ramp(TR_HEAD double *head, tr_slot value, int i, tr_given in,
                                     bool centred)
{
    bool starts = tr_starts_suffix(i, in);
    double later = starts ? 0 : head[TR_RAMP_PLAIN];
    double weighted = starts ? 0 : head[TR_RAMP_WEIGHTED] + later; /* with weights from 0 */
    double plain = later + (value.word[0] - in.x);
    head[TR_RAMP_PLAIN] = plain;
    head[TR_RAMP_WEIGHTED] = weighted;
    return tr_slot_holding(weighted + tr_first_weight(in, centred) * plain, 0);
}

static inline double tr_join_ramp(TR_HEAD double *head, const tr_slot *slots, tr_position position,
                                  tr_given in, bool centred)
{
    double n = in.n;
    double shift = position.at ? head[TR_RAMP_SHIFT] : in.x;
    double plain = position.at ? head[TR_RAMP_PLAIN] + (in.x - shift) : 0;
    double weighted = position.at ? head[TR_RAMP_WEIGHTED] + position.at * (in.x - shift) : 0;
    head[TR_RAMP_SHIFT] = shift;
    head[TR_RAMP_PLAIN] = plain;
    head[TR_RAMP_WEIGHTED] = weighted;
    if (!position.full) return TR_NAN;

    double ramp = weighted + (tr_first_weight(in, centred) + (n - 1 - position.at)) * plain;
    if (position.joins) ramp = slots[1].word[0] + ramp;
    return centred ? ramp / (n * (n * n - 1) / 12) : shift + ramp / (n * (n + 1) / 2);
}

TR_TWO_PHASE_VARIANT(weighted_mean, 1, ramp, false)
TR_TWO_PHASE_VARIANT(slope, 1, ramp, true)

#endif
