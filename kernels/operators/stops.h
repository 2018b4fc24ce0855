/* Trailing stops, which follow a trend until the price crosses them and then change sides.
 *
 * The side is 1 in a rise and -1 in a fall. Prices times the side make a fall look like a rise, so
 * each rule is written once. */
#ifndef TR_OPERATORS_STOPS_H
#define TR_OPERATORS_STOPS_H

#include "kernels/operators/arithmetic.h"

enum {
    TR_SAR_SEEN,
    TR_SAR_HIGH, /* of the last bar */
    TR_SAR_LOW,
    TR_SAR_SIDE,    /* 0 until the second bar */
    TR_SAR_STOP,    /* times the side */
    TR_SAR_EXTREME, /* times the side */
    TR_SAR_RATE,
    TR_SAR_HEAD_WORDS
};

static inline double tr_leading_edge(double side, double high, double low)
{
    return side > 0 ? high : -low;
}

static inline double tr_trailing_edge(double side, double high, double low)
{
    return side > 0 ? low : -high;
}

/* On the second bar. The trend is a fall if the low fell by more than the high rose. */
static inline void tr_sar_start(TR_HEAD double *head, double high, double low, double rate)
{
    double fall = head[TR_SAR_LOW] - low;
    double side = fall > 0 && fall > high - head[TR_SAR_HIGH] ? -1.0 : 1.0;
    head[TR_SAR_SIDE] = side;
    head[TR_SAR_STOP] = tr_trailing_edge(side, head[TR_SAR_HIGH], head[TR_SAR_LOW]);
    head[TR_SAR_EXTREME] = tr_leading_edge(side, high, low);
    head[TR_SAR_RATE] = rate;
    head[TR_SAR_HIGH] = high;
    head[TR_SAR_LOW] = low;
}

/* Wilder's parabolic stop and reverse. */
static inline double tr_op_sar(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double high,
                               double low, double step, double limit)
{
    (void)ring;
    if (isunordered(high, low)) return TR_NAN;
    bool first = head[TR_SAR_SEEN] == 0;
    step = tr_smaller(step, limit);
    if (!first && head[TR_SAR_SIDE] == 0) tr_sar_start(head, high, low, step);
    double two_bar_high = tr_larger(head[TR_SAR_HIGH], high);
    double two_bar_low = tr_smaller(head[TR_SAR_LOW], low);
    head[TR_SAR_SEEN] = 1;
    head[TR_SAR_HIGH] = high;
    head[TR_SAR_LOW] = low;
    if (first) return TR_NAN;

    double side = head[TR_SAR_SIDE];
    double stop = head[TR_SAR_STOP];
    bool reverses = tr_trailing_edge(side, high, low) <= stop;
    if (reverses) side = -side;
    double edge = tr_leading_edge(side, high, low);
    double ceiling = tr_trailing_edge(side, two_bar_high, two_bar_low);
    if (reverses) {
        stop = tr_smaller(-head[TR_SAR_EXTREME], ceiling);
        head[TR_SAR_SIDE] = side;
        head[TR_SAR_EXTREME] = edge;
        head[TR_SAR_RATE] = step;
    } else if (edge > head[TR_SAR_EXTREME]) {
        head[TR_SAR_EXTREME] = edge;
        head[TR_SAR_RATE] = tr_smaller(head[TR_SAR_RATE] + step, limit);
    }
    double next = stop + head[TR_SAR_RATE] * (head[TR_SAR_EXTREME] - stop);
    head[TR_SAR_STOP] = tr_smaller(next, ceiling);
    return side * stop;
}

enum { TR_TREND_SIDE, TR_TREND_LOWER, TR_TREND_UPPER, TR_TREND_CLOSE, TR_TREND_HEAD_WORDS };

/* Each band only tightens, until the price has closed beyond it. Gives the band behind the trend,
 * or the side itself. */
static inline double tr_op_supertrend(TR_HEAD double *head, TR_GLOBAL tr_word *ring, double close,
                                      double lower, double upper, double gives_side)
{
    (void)ring;
    if (tr_undefined(close) || isunordered(lower, upper)) return TR_NAN;
    double side = head[TR_TREND_SIDE];
    if (side == 0) {
        side = 1;
    } else {
        double last_close = head[TR_TREND_CLOSE];
        if (last_close >= head[TR_TREND_LOWER]) lower = tr_larger(lower, head[TR_TREND_LOWER]);
        if (last_close <= head[TR_TREND_UPPER]) upper = tr_smaller(upper, head[TR_TREND_UPPER]);
        if (side > 0 ? close < lower : close > upper) side = -side;
    }
    head[TR_TREND_SIDE] = side;
    head[TR_TREND_LOWER] = lower;
    head[TR_TREND_UPPER] = upper;
    head[TR_TREND_CLOSE] = close;
    if (gives_side != 0) return side;
    return side > 0 ? lower : upper;
}

#endif
