/* Sums of products whose results do not depend on the order of the terms.
 * Products of decimals add up exactly. Other products are rounded to doubles, and then add up
 * exactly but for what lies more than 128 bits below the largest. */
#ifndef TR_TOTAL_H
#define TR_TOTAL_H

#include "engine/base/bytes.h"
#include "engine/base/value.h"

#define TR_VALUE_ONE (TR_DECIMAL_TAG | 1)

typedef struct tr_wide_total tr_wide_total;

/* Start zeroed. The total is digits / 10^scale, plus `wide` if it has spilled. */
typedef struct {
    int64_t digits;
    tr_wide_total *wide;
    uint8_t scale;
    bool spilled;
    bool used;
} tr_total;

bool tr_total_add_slowly(tr_total *total, tr_value a, tr_value b, tr_error *err);

/* Adds a * b, both defined. */
static inline bool tr_total_add(tr_total *total, tr_value a, tr_value b, tr_error *err)
{
    unsigned shift = (unsigned)(total->scale - tr_value_scale(a) - tr_value_scale(b));
    int64_t digits;
    total->used = true;
    if (!tr_value_is_decimal(a & b) || shift > total->scale ||
        __builtin_mul_overflow(tr_value_digits(a), tr_value_digits(b), &digits) ||
        __builtin_mul_overflow(digits, tr_integer_power_of_ten[shift], &digits) ||
        __builtin_add_overflow(digits, total->digits, &digits))
        return tr_total_add_slowly(total, a, b, err);
    total->digits = digits;
    return true;
}

bool tr_total_merge_slowly(tr_total *total, const tr_total *more, tr_error *err);

/* Adds all the terms of another. */
static inline bool tr_total_merge(tr_total *total, const tr_total *more, tr_error *err)
{
    if (!more->used) return true;
    int64_t digits;
    total->used = true;
    if (more->spilled || more->scale != total->scale ||
        __builtin_add_overflow(more->digits, total->digits, &digits))
        return tr_total_merge_slowly(total, more, err);
    total->digits = digits;
    return true;
}

tr_value tr_total_value_slowly(const tr_total *total);

/* Undefined with no terms, or beyond the doubles. */
static inline tr_value tr_total_value(const tr_total *total)
{
    if (!total->used) return TR_UNDEFINED;
    if (total->spilled || total->scale > TR_MAX_SCALE || total->digits >= TR_DECIMAL_LIMIT ||
        total->digits <= -TR_DECIMAL_LIMIT)
        return tr_total_value_slowly(total);
    return tr_value_from_decimal(total->digits, total->scale);
}

/* total / (factor * divisor), rounded once; undefined where that divides by zero. */
tr_value tr_total_ratio(const tr_total *total, const tr_total *divisor, int factor);

/* Keeps the scale, which the next terms are likely to need, unless it proved too fine. */
static inline void tr_total_clear(tr_total *total)
{
    if (total->spilled) total->scale = 0;
    total->digits = 0;
    total->spilled = total->used = false;
}

void tr_total_save(const tr_total *total, tr_bytes *out);
bool tr_total_restore(tr_total *total, tr_cursor *in, tr_error *err);
void tr_total_free(tr_total *total);

#endif
