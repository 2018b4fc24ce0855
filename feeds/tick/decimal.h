/* Plain decimals, as programs write them: -12.50, .5, 3.844E-5. */
#ifndef TR_DECIMAL_H
#define TR_DECIMAL_H

#include "engine/base/value.h"
#include "feeds/tick/words.h"

/* The longest text of a number. */
#define TR_MAX_NUMBER_BYTES 400

/* digits * 10^exponent, holding the first 19 significant digits. */
typedef struct {
    uint64_t digits;
    int exponent;
    bool negative;
    bool truncated;  /* digits other than 0 were dropped */
    bool scientific; /* written with an exponent */
} tr_decimal;

/* digits / 10^scale, correctly rounded, for a scale from 0 to 18. */
tr_value tr_decimal_value(uint64_t digits, int scale);

/* Both take the whole text or fail, and read nothing beyond it. */
bool tr_scan_decimal(tr_cell cell, tr_decimal *out);

/* Correctly rounded; undefined when too large for a double. */
bool tr_parse_decimal(const char *text, size_t length, tr_value *out);

#endif
