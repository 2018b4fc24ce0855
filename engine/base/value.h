/* A number as read: a short decimal held as a scaled integer, or else a double. */
#ifndef TR_VALUE_H
#define TR_VALUE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* With 12 digits, a sum of 8,192 values is still exact in a double. */
#define TR_DECIMAL_LIMIT 1000000000000LL
#define TR_MAX_SCALE 12

/* The bits of a finite double, TR_UNDEFINED, or a decimal packed into a NaN: 13 ones, 4 bits of
 * scale, 47 bits of signed digits. A number has one form only, so equal numbers have equal bits:
 * a decimal where a double is the nearest to one, with no trailing zeros in its fraction. */
typedef uint64_t tr_value;

#define TR_UNDEFINED ((tr_value)0x7ff8000000000000)
#define TR_DECIMAL_TAG ((tr_value)0xfff8000000000000)

/* Exact powers of ten. */
extern const double tr_power_of_ten[23];
extern const int64_t tr_integer_power_of_ten[19];

static inline bool tr_value_is_decimal(tr_value value)
{
    return value >= TR_DECIMAL_TAG;
}

/* Of a decimal, whose number is digits / 10^scale. */
static inline int64_t tr_value_digits(tr_value value)
{
    return (int64_t)(value << 17) >> 17;
}

static inline int tr_value_scale(tr_value value)
{
    return (int)(value >> 47) & 15;
}

/* Correctly rounded; NaN when undefined. */
static inline double tr_value_double(tr_value value)
{
    if (tr_value_is_decimal(value))
        return (double)tr_value_digits(value) / tr_power_of_ten[tr_value_scale(value)];
    double number;
    memcpy(&number, &value, sizeof number);
    return number;
}

/* Undefined unless `number` is finite. */
tr_value tr_value_from_double(double number);

/* digits * 10^exponent, for any digits and exponent; undefined if no double holds it. */
tr_value tr_value_from_scientific(int64_t digits, int exponent);

/* digits / 10^scale, for scale >= 0. Fast for short decimals. */
static inline tr_value tr_value_from_decimal(int64_t digits, int scale)
{
    while (scale > 0 && digits % 10 == 0) {
        digits /= 10;
        scale--;
    }
    if (scale > TR_MAX_SCALE || digits >= TR_DECIMAL_LIMIT || digits <= -TR_DECIMAL_LIMIT)
        return tr_value_from_scientific(digits, -scale);
    return TR_DECIMAL_TAG | (tr_value)scale * (1ULL << 47) |
           ((tr_value)digits & (((tr_value)1 << 47) - 1));
}

/* Half-way between a bid and an ask, exactly where both are decimals; undefined if either is. */
tr_value tr_value_mid(tr_value bid, tr_value ask);

#endif
