#include "feeds/tick/symbol_cache.h"

#include "engine/base/memory.h"

#include <stdlib.h>

enum { FIRST_BITS = 8, SLOTS_A_SYMBOL = 8 };

static void place(tr_symbol_cache *cache, size_t entry)
{
    *tr_symbol_slot(cache, cache->entries[entry].key, cache->entries[entry].length) =
        (uint16_t)entry;
}

static bool resize(tr_symbol_cache *cache, unsigned bits, tr_error *err)
{
    uint16_t *slots = calloc((size_t)1 << bits, sizeof *slots);
    if (!slots) return tr_fail_memory(err);
    free(cache->slots);
    cache->slots = slots;
    cache->bits = bits;
    for (size_t entry = 1; entry <= cache->count; entry++)
        place(cache, entry);
    return true;
}

bool tr_symbol_cache_start(tr_symbol_cache *cache, tr_error *err)
{
    return TR_GROW(cache->entries, cache->capacity, 1, err) && resize(cache, FIRST_BITS, err);
}

void tr_symbol_cache_free(tr_symbol_cache *cache)
{
    free(cache->slots);
    free(cache->entries);
}

bool tr_symbol_cache_add(tr_symbol_cache *cache, tr_cell cell, uint32_t symbol, tr_error *err)
{
    if (cell.length > TR_KEY_BYTES || cache->count == UINT16_MAX) return true;
    bool is_crowded = cache->count * SLOTS_A_SYMBOL >= 1U << cache->bits;
    if (!TR_GROW(cache->entries, cache->capacity, cache->count + 2, err) ||
        (is_crowded && !resize(cache, cache->bits + 1, err)))
        return false;
    cache->entries[++cache->count] =
        (tr_cached_symbol){tr_key_of(cell.text, cell.length), (uint32_t)cell.length, symbol};
    place(cache, cache->count);
    return true;
}
