/* Comparing words whatever their case, accents and punctuation. */
#ifndef TR_WORDS_H
#define TR_WORDS_H

#include "engine/base/letters.h"

#include <stdbool.h>
#include <stddef.h>

/* Borrowed text. */
typedef struct {
    const char *text;
    size_t length;
} tr_cell;

typedef struct {
    char text[64];
} tr_folded;

/* Keeps letters and digits only, in lower case and without accents. A longer word is cut. */
tr_folded tr_fold(const char *text, size_t length);

/* The place of `word` in a list of words with a space after each, or -1. */
int tr_word_place(const char *list, const char *word);

/* Drops spaces of all kinds and byte-order marks from both ends. */
tr_cell tr_trim(tr_cell cell);

bool tr_has_digit(tr_cell cell);
bool tr_is_utf8(const char *text, size_t length);

#endif
