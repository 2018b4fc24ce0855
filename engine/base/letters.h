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

static inline char tr_lower(char c)
{
    return (char)(tr_is_letter(c) ? c | 0x20 : c);
}

/* Moves *text past `c`, if that comes next. */
static inline bool tr_skip(const char **text, char c)
{
    if (**text != c) return false;
    ++*text;
    return true;
}

#endif
