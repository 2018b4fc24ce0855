/* Symbol names and their numbers. Numbers follow arrival, so no result may depend on them. */
#ifndef TR_SYMBOLS_H
#define TR_SYMBOLS_H

#include "engine/base/bytes.h"

#define TR_MAX_SYMBOL_BYTES 255
#define TR_MAX_SYMBOLS (1U << 24)

/* Threads may share one. Finding a known symbol takes no lock. */
typedef struct tr_symbols tr_symbols;

tr_symbols *tr_symbols_new(tr_error *err);
void tr_symbols_free(tr_symbols *symbols);

/* Finds or adds a name. Refuses one that is empty, too long, or holds a NUL. */
bool tr_symbols_intern(tr_symbols *symbols, const char *name, size_t length, uint32_t *symbol,
                       tr_error *err);
bool tr_symbols_find(const tr_symbols *symbols, const char *name, size_t length, uint32_t *symbol);

/* Symbols are numbered from 0 up to this. */
size_t tr_symbols_count(const tr_symbols *symbols);

/* Borrowed until the table is freed; ends with a NUL. */
const char *tr_symbols_name(const tr_symbols *symbols, uint32_t symbol);

/* Orders two symbols' numbers by the bytes of their names. It suits qsort_r. */
int tr_symbols_compare(const void *a, const void *b, void *symbols);

/* Stored forms have a symbol's name, since its number differs from run to run. */
void tr_symbol_save(const tr_symbols *symbols, uint32_t symbol, tr_bytes *out);
bool tr_symbol_restore(tr_symbols *symbols, uint32_t *symbol, tr_cursor *in, tr_error *err);

#endif
