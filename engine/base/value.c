#include "engine/base/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const double tr_power_of_ten[23] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

const int64_t tr_integer_power_of_ten[19] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
};

tr_value tr_value_from_double(double number)
{
    if (!isfinite(number)) return TR_UNDEFINED;
    double size = fabs(number);
    if (size < (double)TR_DECIMAL_LIMIT) {
        int scale = TR_MAX_SCALE;
        while (scale > 0 && size >= tr_power_of_ten[TR_MAX_SCALE + 1 - scale] / 10)
            scale--;
        int64_t digits = (int64_t)(size * tr_power_of_ten[scale] + 0.5);
        if (digits < TR_DECIMAL_LIMIT && (double)digits / tr_power_of_ten[scale] == size)
            return tr_value_from_decimal(number < 0 ? -digits : digits, scale);
    }
    tr_value bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

tr_value tr_value_from_scientific(int64_t digits, int exponent)
{
    /* Both operands are exact here, so the one operation rounds correctly. */
    if (digits >= -(1LL << 53) && digits <= 1LL << 53 && exponent >= -22 && exponent <= 22)
        return tr_value_from_double(exponent < 0 ? (double)digits / tr_power_of_ten[-exponent]
                                                 : (double)digits * tr_power_of_ten[exponent]);
    char text[48];
    snprintf(text, sizeof text, "%" PRId64 "e%d", digits, exponent);
    return tr_value_from_double(strtod(text, NULL));
}

static bool digits_at_scale(tr_value value, int scale, int64_t *digits)
{
    return !__builtin_mul_overflow(tr_value_digits(value),
                                   tr_integer_power_of_ten[scale - tr_value_scale(value)], digits);
}

tr_value tr_value_mid(tr_value bid, tr_value ask)
{
    /* Beside a bid above 0, an ask of 0 stands for no offer. */
    if (tr_value_double(ask) == 0 && tr_value_double(bid) > 0) return TR_UNDEFINED;
    if (tr_value_is_decimal(bid) && tr_value_is_decimal(ask)) {
        int scale = tr_value_scale(tr_value_scale(bid) > tr_value_scale(ask) ? bid : ask);
        int64_t low, high, sum;
        if (digits_at_scale(bid, scale, &low) && digits_at_scale(ask, scale, &high) &&
            !__builtin_add_overflow(low, high, &sum) && !__builtin_mul_overflow(sum, 5, &sum))
            return tr_value_from_decimal(sum, scale + 1);
    }
    return tr_value_from_double(tr_value_double(bid) / 2 + tr_value_double(ask) / 2);
}
