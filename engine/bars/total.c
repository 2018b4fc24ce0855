#include "engine/bars/total.h"

#include <stdlib.h>

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

enum {
    FINEST_SCALE = 2 * TR_MAX_SCALE,
    MAX_SHORT_SCALE = 18,
    BINS = 3,
    BIN_BITS = 64,
    LEAST_EXPONENT = -1074,
    OVERFLOW_BIN = 34, /* above that of any finite double */
};

/* Every part has room for 2^46 terms. */
struct tr_wide_total {
    int128 whole;
    int128 fraction; /* in units of 10^-FINEST_SCALE */
    /* A double is cut at fixed multiples of 64 bits, and the pieces add up without carrying. So the
     * highest bins that any term reached hold the same whatever the order. */
    int128 bins[BINS]; /* bins[i] counts units of 2^(64 * (top - i) + LEAST_EXPONENT) */
    int top;
};

static int128 power_of_ten(int exponent)
{
    return (int128)tr_integer_power_of_ten[exponent / 2] *
           tr_integer_power_of_ten[exponent - exponent / 2];
}

static void add_decimal(tr_wide_total *wide, int128 digits, int scale)
{
    int128 unit = power_of_ten(scale);
    int128 whole = digits / unit;
    wide->whole += whole;
    wide->fraction += (digits - whole * unit) * power_of_ten(FINEST_SCALE - scale);
}

static void add_to_bin(tr_wide_total *wide, int bin, int128 units)
{
    if (bin > wide->top) {
        int rise = bin - wide->top;
        for (int i = BINS; i-- > 0;)
            wide->bins[i] = i >= rise ? wide->bins[i - rise] : 0;
        wide->top = bin;
    }
    if (wide->top - bin < BINS) wide->bins[wide->top - bin] += units;
}

static void add_piece(tr_wide_total *wide, int bin, uint64_t piece, bool negative)
{
    if (piece) add_to_bin(wide, bin, negative ? -(int128)piece : piece);
}

static void add_double(tr_wide_total *wide, double number)
{
    if (!isfinite(number)) {
        add_piece(wide, OVERFLOW_BIN, 1, false);
        return;
    }
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    int exponent = (int)(bits >> 52 & 0x7ff);
    uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | (uint64_t)(exponent > 0) << 52;
    int position = exponent - (exponent > 0);
    uint128 shifted = (uint128)mantissa << position % BIN_BITS;
    add_piece(wide, position / BIN_BITS + 1, (uint64_t)(shifted >> BIN_BITS), number < 0);
    add_piece(wide, position / BIN_BITS, (uint64_t)shifted, number < 0);
}

static bool spill(tr_total *total, tr_error *err)
{
    if (total->spilled) return true;
    if (!total->wide) total->wide = malloc(sizeof *total->wide);
    if (!total->wide) return tr_fail_memory(err);
    *total->wide = (tr_wide_total){0};
    total->spilled = true;
    return true;
}

/* Adds at the finer of the two scales, if 64 bits hold that. */
static bool add_short(tr_total *total, int128 digits, int scale)
{
    if (scale > MAX_SHORT_SCALE || digits != (int64_t)digits) return false;
    int finer = scale > total->scale ? scale : total->scale;
    int128 sum = digits * tr_integer_power_of_ten[finer - scale] +
                 (int128)total->digits * tr_integer_power_of_ten[finer - total->scale];
    if (sum != (int64_t)sum) return false;
    total->digits = (int64_t)sum;
    total->scale = (uint8_t)finer;
    return true;
}

static bool add_digits(tr_total *total, int128 digits, int scale, tr_error *err)
{
    if (add_short(total, digits, scale)) return true;
    if (!spill(total, err)) return false;
    add_decimal(total->wide, total->digits, total->scale);
    total->digits = 0;
    if (!add_short(total, digits, scale)) add_decimal(total->wide, digits, scale);
    return true;
}

bool tr_total_add_slowly(tr_total *total, tr_value a, tr_value b, tr_error *err)
{
    if (tr_value_is_decimal(a & b))
        return add_digits(total, (int128)tr_value_digits(a) * tr_value_digits(b),
                          tr_value_scale(a) + tr_value_scale(b), err);
    if (!spill(total, err)) return false;
    add_double(total->wide, tr_value_double(a) * tr_value_double(b));
    return true;
}

bool tr_total_merge_slowly(tr_total *total, const tr_total *more, tr_error *err)
{
    if (!add_digits(total, more->digits, more->scale, err)) return false;
    if (!more->spilled) return true;
    if (!spill(total, err)) return false;
    total->wide->whole += more->wide->whole;
    total->wide->fraction += more->wide->fraction;
    for (int i = 0; i < BINS; i++)
        add_to_bin(total->wide, more->wide->top - i, more->wide->bins[i]);
    return true;
}

/* The one form of a total, however its terms came: the fraction is below 1, with the whole's sign.
 */
static tr_wide_total settle(const tr_total *total)
{
    tr_wide_total wide = total->spilled ? *total->wide : (tr_wide_total){0};
    int128 one = power_of_ten(FINEST_SCALE);
    if (total->digits) add_decimal(&wide, total->digits, total->scale);
    int128 carry = wide.fraction >= one || wide.fraction <= -one ? wide.fraction / one : 0;
    wide.whole += carry;
    wide.fraction -= carry * one;
    int borrow = (wide.whole > 0 && wide.fraction < 0) - (wide.whole < 0 && wide.fraction > 0);
    wide.whole -= borrow;
    wide.fraction += borrow * one;
    return wide;
}

/* About 100 bits of a number, as the sum of two doubles. */
typedef struct {
    double high;
    double low;
} pair;

static pair plus(pair sum, double term)
{
    double high = sum.high + term;
    double taken = high - sum.high;
    double low = (sum.high - (high - taken)) + (term - taken) + sum.low;
    double rounded = high + low;
    return (pair){rounded, low - (rounded - high)};
}

static pair divided(pair a, pair b)
{
    double first = a.high / b.high;
    double rest = fma(-first, b.high, a.high) + (a.low - first * b.low);
    return plus((pair){first, 0}, rest / b.high);
}

/* Adds number * 2^exponent, in pieces that doubles hold exactly. */
static pair plus_integer(pair sum, int128 number, int exponent)
{
    uint128 size = number < 0 ? -(uint128)number : (uint128)number;
    for (; size; size >>= 48, exponent += 48) {
        double piece = (double)(int64_t)(size & ((1ULL << 48) - 1));
        sum = plus(sum, ldexp(number < 0 ? -piece : piece, exponent));
    }
    return sum;
}

static pair approximate(const tr_total *total)
{
    tr_wide_total wide = settle(total);
    pair sum = {0, 0};
    if (wide.fraction) {
        pair half_scale = {tr_power_of_ten[FINEST_SCALE / 2], 0};
        sum = divided(divided(plus_integer(sum, wide.fraction, 0), half_scale), half_scale);
    }
    sum = plus_integer(sum, wide.whole, 0);
    for (int i = 0; i < BINS; i++)
        sum = plus_integer(sum, wide.bins[i], BIN_BITS * (wide.top - i) + LEAST_EXPONENT);
    return sum;
}

tr_value tr_total_value_slowly(const tr_total *total)
{
    return tr_value_from_double(approximate(total).high);
}

tr_value tr_total_ratio(const tr_total *total, const tr_total *divisor, int factor)
{
    /* Such a quotient lies over 2^-95 of itself from a tie, so the pairs would round it the same.
     */
    if (!total->spilled && !divisor->spilled) {
        int scale = total->scale > divisor->scale ? total->scale : divisor->scale;
        double above = (double)total->digits * tr_power_of_ten[scale - total->scale];
        double below = (double)divisor->digits * tr_power_of_ten[scale - divisor->scale] * factor;
        if (fabs(above) < 0x1p53 && fabs(below) < 0x1p40)
            return tr_value_from_double(above / below);
    }
    pair mean = divided(approximate(total), approximate(divisor));
    return tr_value_from_double(divided(mean, (pair){factor, 0}).high);
}

void tr_total_save(const tr_total *total, tr_bytes *out)
{
    tr_bytes_add_u64(out, total->used);
    if (!total->used) return;
    tr_wide_total wide = settle(total);
    tr_bytes_add_u64(out, (uint64_t)wide.top);
    tr_bytes_add(out, &wide.whole, sizeof wide.whole);
    tr_bytes_add(out, &wide.fraction, sizeof wide.fraction);
    tr_bytes_add(out, wide.bins, sizeof wide.bins);
}

static int128 read_part(tr_cursor *in)
{
    int128 part, limit = (int128)1 << 124;
    tr_cursor_read(in, &part, sizeof part);
    in->failed |= part >= limit || part <= -limit;
    return part;
}

bool tr_total_restore(tr_total *total, tr_cursor *in, tr_error *err)
{
    tr_total_clear(total);
    total->used = tr_cursor_u64(in);
    if (!total->used) return true;
    if (!spill(total, err)) return false;
    uint64_t top = tr_cursor_u64(in);
    in->failed |= top > OVERFLOW_BIN;
    total->wide->top = (int)top;
    total->wide->whole = read_part(in);
    total->wide->fraction = read_part(in);
    for (int i = 0; i < BINS; i++)
        total->wide->bins[i] = read_part(in);
    return tr_cursor_ok(in, err);
}

void tr_total_free(tr_total *total)
{
    free(total->wide);
}
