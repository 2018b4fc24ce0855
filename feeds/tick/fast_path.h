/* Fast paths for the commonest cells, several bytes at a time. Each gives what the general parser
 * would or declines, and may read TR_CELL_PADDING bytes past its cell. */
#ifndef TR_FAST_PATH_H
#define TR_FAST_PATH_H

#include "feeds/tick/times.h"
#include "feeds/tick/words.h"

#define TR_FAST static inline __attribute__((always_inline))
#define TR_EACH_BYTE(byte) (0x0101010101010101ULL * (byte))

TR_FAST uint64_t tr_load(const char *text)
{
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return word;
}

/* Sets the top bit of each byte that is 0, and no other bit. */
TR_FAST uint64_t tr_zero_bytes(uint64_t word)
{
    return ~(((word & TR_EACH_BYTE(0x7f)) + TR_EACH_BYTE(0x7f)) | word | TR_EACH_BYTE(0x7f));
}

/* Text of up to 16 bytes, with zeros after it. */
typedef struct {
    uint64_t low;
    uint64_t high;
} tr_key;

#define TR_KEY_BYTES 16

TR_FAST tr_key tr_key_of(const char *text, size_t length)
{
    static const unsigned char masks[2 * TR_KEY_BYTES] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                          255, 255, 255, 255, 255, 255, 255, 255};
    const char *mask = (const char *)masks + TR_KEY_BYTES - length;
    return (tr_key){tr_load(text) & tr_load(mask), tr_load(text + 8) & tr_load(mask + 8)};
}

TR_FAST bool tr_keys_equal(tr_key a, tr_key b)
{
    return ((a.low ^ b.low) | (a.high ^ b.high)) == 0;
}

/* The values of 1 to 8 characters as digits, the last in the top byte and zeros before them. */
TR_FAST uint64_t tr_load_digits(const char *text, size_t length)
{
    return (tr_load(text) ^ TR_EACH_BYTE('0')) << (64 - 8 * length);
}

/* The same for the first 8 of up to 16, with the first in the low byte and zeros after them. */
TR_FAST uint64_t tr_load_fraction(const char *text, size_t length)
{
    return tr_key_of(text, length).low ^ tr_key_of("0000000000000000", length).low;
}

TR_FAST bool tr_are_digits(uint64_t digits)
{
    return !(((digits + TR_EACH_BYTE(0x76)) | digits) & TR_EACH_BYTE(0x80));
}

TR_FAST uint64_t tr_join_digits(uint64_t digits)
{
    digits = (digits * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    digits = (digits * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    return digits * (10000ULL << 32 | 1) >> 32;
}

/* Up to 8 bytes of digits and at most one point, with no branch on their lengths. */
TR_FAST bool tr_fast_number(tr_cell cell, tr_value *out)
{
    if (cell.length - 1 >= 8) return false;
    uint64_t word = tr_load_digits(cell.text, cell.length);
    uint64_t points = tr_zero_bytes(word ^ TR_EACH_BYTE('.' ^ '0'));
    uint64_t point = points & -points;
    uint64_t through_point = 2 * point - (point != 0);
    uint64_t digits = (word & ~through_point) | (word << 8 & through_point);
    unsigned scale = (unsigned)__builtin_clzll(through_point | 1) / 8 & -(unsigned)(point != 0);
    unsigned zeros = (unsigned)__builtin_clzll(digits | 1) / 8;
    zeros = zeros < scale ? zeros : scale;
    *out = TR_DECIMAL_TAG | (tr_value)(scale - zeros) << 47 | tr_join_digits(digits << 8 * zeros);
    return tr_are_digits(digits) && point >> 63 == 0;
}

/* 1 to 7 digits, a point, and up to 16 more: 96.50000000, or a price saved from a double. */
TR_FAST bool tr_fast_long_number(tr_cell cell, tr_value *out)
{
    uint64_t points = tr_zero_bytes(tr_load(cell.text) ^ TR_EACH_BYTE('.'));
    size_t point = points ? (size_t)__builtin_ctzll(points) / 8 : 0;
    size_t count = cell.length - point - 1;
    if (point == 0 || count > 16 || point + count > 19) return false;
    uint64_t whole = tr_load_digits(cell.text, point);
    uint64_t first = tr_load_fraction(cell.text + point + 1, count);
    uint64_t second = tr_load_fraction(cell.text + point + 9, count > 8 ? count - 8 : 0);
    if (!tr_are_digits(whole) || !tr_are_digits(first) || !tr_are_digits(second)) return false;
    uint64_t last = second ? second : first;
    int scale = last ? 8 - __builtin_clzll(last) / 8 : 0;
    uint64_t digits = tr_join_digits(whole);
    if (second) digits = digits * 100000000 + tr_join_digits(first);
    digits = digits * (uint64_t)tr_integer_power_of_ten[scale] +
             tr_join_digits(last << (64 - 8 * scale) % 64);
    *out = !second && digits < TR_DECIMAL_LIMIT
               ? TR_DECIMAL_TAG | (tr_value)scale << 47 | digits
               : tr_decimal_value(digits, scale + (second ? 8 : 0));
    return true;
}

/* Whole epoch times of 10, 13, 16 or 19 digits. */
TR_FAST bool tr_fast_epoch(tr_cell cell, int unit, int64_t *time_ns)
{
    size_t length = cell.length;
    if (length > 19 || !(1U << length & (1 << 10 | 1 << 13 | 1 << 16 | 1 << 19))) return false;
    if ((unit != TR_UNIT_BY_SIZE && unit != 19 - (int)length) || *cell.text < '1' ||
        *cell.text > '8')
        return false;
    uint64_t last = tr_load_digits(cell.text + length - 8, 8);
    uint64_t first = length > 16 ? tr_load_digits(cell.text, 3) : 0;
    uint64_t middle =
        length > 16 ? tr_load_digits(cell.text + 3, 8) : tr_load_digits(cell.text, length - 8);
    if (!tr_are_digits(first) || !tr_are_digits(middle) || !tr_are_digits(last)) return false;
    uint64_t number = (tr_join_digits(first) * 100000000 + tr_join_digits(middle)) * 100000000 +
                      tr_join_digits(last);
    *time_ns = (int64_t)number * tr_integer_power_of_ten[19 - length];
    return true;
}

/* HH:MM:SS, alone or with a point and 1 to 9 digits. */
TR_FAST bool tr_fast_clock(const char *text, size_t length, int64_t *clock_ns)
{
    const uint64_t colons = 0x0000ff0000ff0000;
    uint64_t digits = tr_load(text) ^ 0x30303a30303a3030; /* "00:00:00" */
    if (length - 8 > 10 || !tr_are_digits(digits) || digits & colons) return false;
    uint64_t pairs = digits * 10 + (digits >> 8);
    uint64_t hour = pairs & 0xff, minute = pairs >> 24 & 0xff, second = pairs >> 48 & 0xff;
    if (hour > 23 || minute > 59 || second > 59) return false;
    *clock_ns = (int64_t)(hour * 3600 + minute * 60 + second) * TR_SECOND_NS;
    if (length == 8) return true;
    size_t count = length - 9;
    if (text[8] != '.' || count == 0) return false;
    uint64_t fraction = tr_load_fraction(text + 9, count);
    unsigned ninth = count == 9 ? (unsigned)(text[17] - '0') : 0;
    *clock_ns += (int64_t)tr_join_digits(fraction) * 10 + ninth;
    return tr_are_digits(fraction) && ninth < 10;
}

#endif
