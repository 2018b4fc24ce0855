/* Turns cells into symbols' numbers. Each thread keeps a cache of the short cells it has seen. */
#ifndef TR_SYMBOL_READER_H
#define TR_SYMBOL_READER_H

#include "engine/base/symbols.h"
#include "feeds/tick/cells.h"
#include "feeds/tick/fast_path.h"

typedef struct {
    tr_key key;
    uint32_t length;
    uint32_t symbol;
} tr_cached_symbol;

/* Open addressing. The slots are sparse, so that nearly every search ends at the first, and the
 * entries are dense, so that a market's symbols stay in the nearest caches. */
typedef struct {
    uint16_t *slots; /* each is an entry's place, or 0 */
    unsigned bits;
    tr_cached_symbol *entries; /* from 1 */
    size_t count;
    size_t capacity;
} tr_symbol_cache;

/* Free the cache also after a failure. */
bool tr_symbol_cache_start(tr_symbol_cache *cache, tr_error *err);
void tr_symbol_cache_free(tr_symbol_cache *cache);

TR_FAST size_t tr_symbol_home(const tr_symbol_cache *cache, tr_key key)
{
    return (key.low + key.high * 0xc2b2ae3d27d4eb4f) * 0x9e3779b97f4a7c15 >> (64 - cache->bits);
}

/* The key's slot, or the free one where it belongs. */
TR_FAST uint16_t *tr_symbol_slot(const tr_symbol_cache *cache, tr_key key, size_t length)
{
    for (size_t at = tr_symbol_home(cache, key);; at = (at + 1) & ((1U << cache->bits) - 1)) {
        uint16_t *slot = &cache->slots[at];
        const tr_cached_symbol *entry = &cache->entries[*slot];
        if (!*slot || (tr_keys_equal(entry->key, key) && entry->length == length)) return slot;
    }
}

TR_FAST bool tr_symbol_cache_find(const tr_symbol_cache *cache, tr_cell cell, uint32_t *symbol)
{
    if (cell.length > TR_KEY_BYTES) return false;
    size_t place = *tr_symbol_slot(cache, tr_key_of(cell.text, cell.length), cell.length);
    *symbol = cache->entries[place].symbol;
    return place;
}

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
