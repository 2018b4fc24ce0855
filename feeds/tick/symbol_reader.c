#include "feeds/tick/symbol_reader.h"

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

static bool remember(tr_symbol_cache *cache, tr_cell cell, uint32_t symbol, tr_error *err)
{
    if (cache->count == UINT16_MAX) return true;
    bool is_crowded = cache->count * SLOTS_A_SYMBOL >= 1U << cache->bits;
    if (!TR_GROW(cache->entries, cache->capacity, cache->count + 2, err) ||
        (is_crowded && !resize(cache, cache->bits + 1, err)))
        return false;
    cache->entries[++cache->count] =
        (tr_cached_symbol){tr_key_of(cell.text, cell.length), (uint32_t)cell.length, symbol};
    place(cache, cache->count);
    return true;
}

/* A spreadsheet keeps leading zeros by writing ="000001". */
static tr_cell symbol_text(tr_cell cell)
{
    cell = tr_trim(cell);
    if (cell.length > 3 && memcmp(cell.text, "=\"", 2) == 0 && cell.text[cell.length - 1] == '"' &&
        tr_leading_digits((tr_cell){cell.text + 2, cell.length - 2}) == cell.length - 3)
        return (tr_cell){cell.text + 2, cell.length - 3};
    return cell;
}

static bool look_up(const tr_symbol_reader *reader, tr_cell name, tr_cell suffix, uint32_t *symbol,
                    tr_fault *fault)
{
    char joined[TR_MAX_SYMBOL_BYTES];
    if (name.length == 0) return tr_refuse(fault, TR_BAD_SYMBOL, "the symbol is empty");
    if (name.length + suffix.length + (suffix.length > 0) > TR_MAX_SYMBOL_BYTES)
        return tr_refuse(fault, TR_BAD_SYMBOL, "the symbol is longer than %d bytes",
                         TR_MAX_SYMBOL_BYTES);
    if (suffix.length) {
        char *dot = mempcpy(joined, name.text, name.length);
        *dot = '.';
        memcpy(dot + 1, suffix.text, suffix.length);
        name = (tr_cell){joined, name.length + 1 + suffix.length};
    }
    if (memchr(name.text, '\0', name.length))
        return tr_refuse(fault, TR_BAD_SYMBOL, "the symbol holds a NUL byte");
    if (!reader->limit && !tr_is_utf8(name.text, name.length))
        return tr_refuse(fault, TR_BAD_SYMBOL,
                         "the symbol '%s' is not UTF-8: name the file's --encoding",
                         tr_show_cell(name).text);
    if (reader->limit && tr_symbols_count(reader->symbols) >= reader->limit)
        return tr_symbols_find(reader->symbols, name.text, name.length, symbol) ||
               tr_refuse(fault, TR_TOO_MANY_SYMBOLS, "a new symbol past --max-symbols");
    return tr_symbols_intern(reader->symbols, name.text, name.length, symbol, &fault->why) ||
           tr_fault_is(fault, TR_FATAL);
}

bool tr_read_symbol(tr_symbol_reader *reader, tr_cell name, tr_cell suffix, uint32_t *symbol,
                    tr_fault *fault)
{
    /* The cache reads a whole key, whatever the name's length. */
    char padded[TR_KEY_BYTES] = {0};
    bool is_short = name.length <= TR_KEY_BYTES && suffix.length == 0;
    if (is_short) name.text = memcpy(padded, name.text, name.length);
    if (is_short && tr_symbol_cache_find(&reader->cache, name, symbol)) return true;
    return look_up(reader, symbol_text(name), symbol_text(suffix), symbol, fault) &&
           (!is_short || remember(&reader->cache, name, *symbol, &fault->why) ||
            tr_fault_is(fault, TR_FATAL));
}
