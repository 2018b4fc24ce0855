/* Logarithms and powers. Each vendor rounds its own differently, so we bring ours. */
#ifndef TR_OPERATORS_POWERS_H
#define TR_OPERATORS_POWERS_H

#include "kernels/operators/arithmetic.h"

/* The high part has 32 bits, so that its product with any exponent is exact. */
#define TR_LN2_HIGH 0x1.62e42feep-1
#define TR_LN2_LOW 0x1.a39ef35793c76p-33

/* A number held to about twice the precision of a double, as high + low. */
typedef struct {
    double high;
    double low;
} tr_wide;

static inline tr_wide tr_exact_sum(double a, double b)
{
    double sum = a + b;
    double from_b = sum - a;
    tr_wide exact = {sum, (a - (sum - from_b)) + (b - from_b)};
    return exact;
}

static inline double tr_upper_half(double x)
{
    double spread = x * (0x1p27 + 1);
    return spread - (spread - x);
}

/* Dekker's method, since not every host has a fused multiply-add. */
static inline tr_wide tr_exact_product(double a, double b)
{
    double a_high = tr_upper_half(a);
    double b_high = tr_upper_half(b);
    double a_low = a - a_high;
    double b_low = b - b_high;
    double product = a * b;
    double error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
    tr_wide exact = {product, error};
    return exact;
}

/* atanh(s) / s - 1 from z = s * s, by its series, for |s| < 0.172. */
static inline double tr_atanh_tail(double z)
{
    double tail = 1.0 / 19 + z * (1.0 / 21 + z * (1.0 / 23 + z * (1.0 / 25)));
    tail = 1.0 / 11 + z * (1.0 / 13 + z * (1.0 / 15 + z * (1.0 / 17 + z * tail)));
    return z * (1.0 / 3 + z * (1.0 / 5 + z * (1.0 / 7 + z * (1.0 / 9 + z * tail))));
}

/* For x > 0. With x = 2^k m and m near 1, log x = k log 2 + 2 atanh((m - 1) / (m + 1)). */
static inline tr_wide tr_wide_log(double x)
{
    bool subnormal = x < 0x1p-1022;
    uint64_t bits = tr_bits_of(subnormal ? x * 0x1p54 : x);
    double k = (int)(bits >> 52) - (subnormal ? 1023 + 54 : 1023);
    double m = tr_double_of((bits & 0x000fffffffffffff) | 0x3ff0000000000000);
    if (m > 1.4142135623730951) {
        m *= 0.5;
        k += 1;
    }

    tr_wide divisor = tr_exact_sum(m, 1);
    double inverse = 1 / divisor.high;
    double s = (m - 1) * inverse;
    tr_wide check = tr_exact_product(s, divisor.high);
    double s_low = (m - 1 - check.high - check.low - s * divisor.low) * inverse;

    double z = s * s;
    tr_wide lead = tr_exact_sum(k * TR_LN2_HIGH, 2 * s);
    double rest = 2 * (s * tr_atanh_tail(z) + s_low * (1 + z));
    return tr_exact_sum(lead.high, lead.low + k * TR_LN2_LOW + rest);
}

/* (exp(r) - 1 - r) / r^2, by its series, for |r| < 0.35. */
static inline double tr_exp_tail(double r)
{
    double tail = 1.0 / 39916800 + r * (1.0 / 479001600 + r * (1.0 / 6227020800));
    tail = 1.0 / 40320 + r * (1.0 / 362880 + r * (1.0 / 3628800 + r * tail));
    tail = 1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * tail));
    return 1.0 / 2 + r * (1.0 / 6 + r * (1.0 / 24 + r * tail));
}

/* exp(high + low), for a `low` near 0. With high = k log 2 + r, that is 2^k exp(r). */
static inline double tr_wide_exp(double high, double low)
{
    if (high < -746) return 0;
    if (!(high < 710)) return TR_NAN;
    double k = floor(high * 1.4426950408889634 + 0.5);
    tr_wide r = tr_exact_sum(high - k * TR_LN2_HIGH, low - k * TR_LN2_LOW);
    double near_one = 1 + (r.high + (r.high * r.high * tr_exp_tail(r.high) + r.low));
    /* In two steps, because 2^k itself may be too large or too small for a normal double. */
    int first_part = (int)k / 2;
    return near_one * tr_power_of_two(first_part) * tr_power_of_two((int)k - first_part);
}

static inline double tr_op_log(double x)
{
    return x > 0 ? tr_wide_log(x).high : TR_NAN;
}

static inline double tr_op_exp(double x)
{
    return tr_wide_exp(x, 0);
}

/* By squaring, which is exact whenever a double holds the result. */
static inline double tr_whole_power(double x, int exponent)
{
    double result = 1;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1) result *= x;
        x *= x;
    }
    return result;
}

static inline double tr_op_power(double x, double y)
{
    if (isunordered(x, y)) return TR_NAN;
    bool whole = y == floor(y);
    if (whole && fabs(y) <= 32) {
        double power = tr_whole_power(x, (int)fabs(y));
        return y < 0 ? 1 / power : power;
    }
    if (y == 0.5) return sqrt(x);
    if (x == 0) return y > 0 ? 0.0 : TR_NAN;
    if (x < 0 && !whole) return TR_NAN;

    double sign = x < 0 && y / 2 != floor(y / 2) ? -1.0 : 1.0;
    /* Past this bound every result is already 0, 1 or too large; within it nothing overflows. */
    y = tr_larger(-0x1p100, tr_smaller(y, 0x1p100));
    tr_wide logarithm = tr_wide_log(fabs(x));
    tr_wide product = tr_exact_product(y, logarithm.high);
    return sign * tr_wide_exp(product.high, product.low + y * logarithm.low);
}

#endif
