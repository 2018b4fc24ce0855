/* Comparing words whatever their case, accents and punctuation. */
#ifndef TR_WORDS_H
#define TR_WORDS_H

#include "engine/base/error.h"
#include "engine/base/letters.h"

#include <string.h>

/* Borrowed text. */
typedef struct {
    const char *text;
    size_t length;
} tr_cell;

static inline tr_cell tr_cell_of(const char *text)
{
    return (tr_cell){text, strlen(text)};
}

static inline bool tr_cells_equal(tr_cell a, tr_cell b)
{
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

static inline tr_excerpt tr_show_cell(tr_cell cell)
{
    return tr_show(cell.text, cell.length);
}

typedef struct {
    char text[64];
} tr_folded;

/* Keeps letters and digits only, in lower case and without accents. A longer word is cut. */
tr_folded tr_fold(tr_cell cell);

/* The offset of `word` in a list of words with a space after each, or -1. */
int tr_word_place(const char *list, const char *word);

/* Whether such a list has the cell, once that is folded. */
bool tr_is_listed(const char *list, tr_cell cell);

/* Takes the next item of a list with commas, trimmed. After the last, *list is NULL. */
tr_cell tr_next_item(const char **list);

/* Cuts a cell in two trimmed parts at the first `mark`, if it has one. */
bool tr_cut_at(tr_cell cell, char mark, tr_cell *before, tr_cell *after);

/* Drops spaces of all kinds and byte-order marks from both ends. */
tr_cell tr_trim(tr_cell cell);

bool tr_has_digit(tr_cell cell);
size_t tr_leading_digits(tr_cell cell);
bool tr_is_utf8(const char *text, size_t length);

#endif
