/* Turns cells into symbols' numbers. */
#ifndef TR_SYMBOL_READER_H
#define TR_SYMBOL_READER_H

#include "engine/base/symbols.h"
#include "feeds/tick/cells.h"
#include "feeds/tick/symbol_cache.h"

/* Set the first two, and start the cache. Callers may look there first. */
typedef struct {
    tr_symbols *symbols;
    size_t limit; /* on a live feed's symbols, which need not be UTF-8; or 0 */
    tr_symbol_cache cache;
} tr_symbol_reader;

/* The cells need no padding. A suffix that is not empty is joined to the name by a dot. */
bool tr_read_symbol(tr_symbol_reader *reader, tr_cell name, tr_cell suffix, uint32_t *symbol,
                    tr_fault *fault);

#endif
