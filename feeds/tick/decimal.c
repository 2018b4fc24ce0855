#include "feeds/tick/decimal.h"

#include <stdio.h>
#include <stdlib.h>

#define EXACT_IN_A_DOUBLE (1ULL << 53)
#define ROOM_FOR_A_DIGIT 1000000000000000000ULL

static const char *scan_digits(const char *at, const char *end, bool fraction, tr_decimal *out)
{
    uint64_t digits = out->digits;
    const char *begin = at;
    for (; at < end && tr_is_digit(*at) && digits < ROOM_FOR_A_DIGIT; at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    out->digits = digits;
    if (fraction) out->exponent -= (int)(at - begin);
    for (; at < end && tr_is_digit(*at); at++) {
        out->truncated |= *at != '0';
        out->exponent += !fraction;
    }
    return at;
}

static bool scan_exponent(const char *at, const char *end, tr_decimal *out)
{
    if (*at != 'e' && *at != 'E') return false;
    bool negative = ++at < end && *at == '-';
    if (at < end && (*at == '-' || *at == '+')) at++;
    if (at == end) return false;
    int exponent = 0;
    for (; at < end; at++) {
        if (!tr_is_digit(*at)) return false;
        if (exponent < 10000) exponent = exponent * 10 + (*at - '0');
    }
    out->exponent += negative ? -exponent : exponent;
    out->scientific = true;
    return true;
}

bool tr_scan_decimal(tr_cell cell, tr_decimal *out)
{
    if (cell.length == 0 || cell.length > TR_MAX_NUMBER_BYTES) return false;
    const char *text = cell.text, *end = text + cell.length;
    *out = (tr_decimal){.negative = *text == '-'};
    const char *begin = text + (*text == '-' || *text == '+');
    const char *at = scan_digits(begin, end, false, out);
    bool has_point = at < end && *at == '.';
    if (has_point) at = scan_digits(at + 1, end, true, out);
    if (at - begin == has_point) return false;
    return at == end || scan_exponent(at, end, out);
}

/* digits / 10^scale for digits beyond 2^53, as prices saved from doubles have. The quotient keeps
 * 62 bits or more and a sticky bit, so converting it rounds once. */
static double divide_exactly(uint64_t digits, int scale)
{
    __extension__ typedef unsigned __int128 wide;
    uint64_t divisor = (uint64_t)tr_integer_power_of_ten[scale];
    int digits_shift = __builtin_clzll(digits);
    int divisor_shift = __builtin_clzll(divisor);
    wide dividend = (wide)(digits << digits_shift) << 62;
    divisor <<= divisor_shift;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    quotient |= (wide)quotient * divisor != dividend;
    uint64_t power_bits = (uint64_t)(1023 + divisor_shift - digits_shift - 62) << 52;
    return (double)(int64_t)quotient * tr_value_double(power_bits);
}

/* Rewrites the number with no point, which strtod would read by the process's locale. */
static double round_with_all_digits(const char *text, size_t length, const tr_decimal *number)
{
    char plain[TR_MAX_NUMBER_BYTES + 16];
    size_t count = 0;
    for (size_t i = 0; i < length && (text[i] | 0x20) != 'e'; i++)
        if (tr_is_digit(text[i]) && (count || text[i] != '0')) plain[count++] = text[i];
    int dropped = count > 19 ? (int)count - 19 : 0;
    snprintf(plain + count, sizeof plain - count, "e%d", number->exponent - dropped);
    return strtod(plain, NULL);
}

tr_value tr_decimal_value(uint64_t digits, int scale)
{
    return digits <= EXACT_IN_A_DOUBLE ? tr_value_from_decimal((int64_t)digits, scale)
                                       : tr_value_from_double(divide_exactly(digits, scale));
}

bool tr_parse_decimal(const char *text, size_t length, tr_value *out)
{
    tr_decimal number;
    if (!tr_scan_decimal((tr_cell){text, length}, &number)) return false;
    int scale = -number.exponent;
    if (number.digits <= EXACT_IN_A_DOUBLE) {
        int64_t digits = number.negative ? -(int64_t)number.digits : (int64_t)number.digits;
        *out = scale >= 0 ? tr_value_from_decimal(digits, scale)
                          : tr_value_from_scientific(digits, number.exponent);
        return true;
    }
    double size = !number.truncated && scale >= 0 && scale <= 18
                      ? divide_exactly(number.digits, scale)
                      : round_with_all_digits(text, length, &number);
    *out = tr_value_from_double(number.negative ? -size : size);
    return true;
}
