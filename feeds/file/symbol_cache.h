/* One thread's memory of the short cells that it has turned into symbols. */
#ifndef TR_SYMBOL_CACHE_H
#define TR_SYMBOL_CACHE_H

#include "engine/base/error.h"
#include "feeds/file/quick.h"

typedef struct {
    tr_key key;
    uint32_t length; /* 0 in a free slot */
    uint32_t symbol;
} tr_cached_symbol;

/* Open addressing, sparse so that nearly every search ends at its first slot. Free `slots`. */
typedef struct {
    tr_cached_symbol *slots;
    unsigned bits;
    size_t count;
} tr_symbol_cache;

bool tr_symbol_cache_start(tr_symbol_cache *cache, tr_error *err);

/* Keeps nothing of a long cell, or once the cache is full. */
bool tr_symbol_cache_add(tr_symbol_cache *cache, tr_cell cell, uint32_t symbol, tr_error *err);

/* The key's slot, or the free one where it belongs. */
TR_QUICK tr_cached_symbol *tr_symbol_slot(const tr_symbol_cache *cache, tr_key key, size_t length)
{
    uint64_t hash = (key.low + key.high * 0xc2b2ae3d27d4eb4f) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9;
    for (size_t at = hash >> (64 - cache->bits);; at = (at + 1) & ((1U << cache->bits) - 1)) {
        tr_cached_symbol *slot = &cache->slots[at];
        if ((tr_keys_equal(slot->key, key) && slot->length == length) || !slot->length) return slot;
    }
}

TR_QUICK bool tr_symbol_cache_find(const tr_symbol_cache *cache, tr_cell cell, uint32_t *symbol)
{
    if (cell.length > TR_KEY_BYTES) return false;
    const tr_cached_symbol *slot =
        tr_symbol_slot(cache, tr_key_of(cell.text, cell.length), cell.length);
    *symbol = slot->symbol;
    return slot->length;
}

#endif
