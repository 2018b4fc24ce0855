/* Classes of ASCII characters, whatever the locale. */
#ifndef TR_LETTERS_H
#define TR_LETTERS_H

#include <stdbool.h>

static inline bool tr_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool tr_is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

#endif
