#include "feeds/file/symbol_cache.h"

#include <stdlib.h>

enum { FIRST_BITS = 7, MOST_BITS = 17, SLOTS_A_SYMBOL = 8 };

static bool resize(tr_symbol_cache *cache, unsigned bits, tr_error *err)
{
    tr_symbol_cache wider = {calloc((size_t)1 << bits, sizeof *wider.slots), bits, cache->count};
    if (!wider.slots) return tr_fail_memory(err);
    for (size_t i = 0; cache->count && i < (size_t)1 << cache->bits; i++) {
        const tr_cached_symbol *slot = &cache->slots[i];
        if (slot->length) *tr_symbol_slot(&wider, slot->key, slot->length) = *slot;
    }
    free(cache->slots);
    *cache = wider;
    return true;
}

bool tr_symbol_cache_start(tr_symbol_cache *cache, tr_error *err)
{
    return resize(cache, FIRST_BITS, err);
}

bool tr_symbol_cache_add(tr_symbol_cache *cache, tr_cell cell, uint32_t symbol, tr_error *err)
{
    if (cell.length > TR_KEY_BYTES || cache->count == 1 << (MOST_BITS - 1)) return true;
    if (cache->count * SLOTS_A_SYMBOL >= 1U << cache->bits && cache->bits < MOST_BITS &&
        !resize(cache, cache->bits + 1, err))
        return false;
    tr_key key = tr_key_of(cell.text, cell.length);
    *tr_symbol_slot(cache, key, cell.length) =
        (tr_cached_symbol){key, (uint32_t)cell.length, symbol};
    cache->count++;
    return true;
}
