#include "engine/base/symbols.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint32_t symbol;
    uint32_t length;
    char name[];
} entry;

/* Open addressing, at most half full. An outgrown table stays, since a reader may be inside it. */
typedef struct table {
    struct table *outgrown;
    size_t mask;
    entry **by_number;
    _Atomic(entry *) slots[];
} table;

struct tr_symbols {
    pthread_mutex_t adding;
    _Atomic(table *) table;
    atomic_size_t count;
};

static inline size_t hash_name(const char *name, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)name[i]) * 0x100000001b3;
    return (hash * 0x9e3779b97f4a7c15) >> 32;
}

static void place(table *into, entry *item)
{
    size_t slot = hash_name(item->name, item->length) & into->mask;
    while (into->slots[slot])
        slot = (slot + 1) & into->mask;
    into->slots[slot] = item;
}

static table *table_new(size_t slots, table *outgrown, size_t count)
{
    table *made =
        calloc(1, sizeof *made + slots * sizeof *made->slots + slots / 2 * sizeof(void *));
    if (!made) return NULL;
    made->outgrown = outgrown;
    made->mask = slots - 1;
    made->by_number = (entry **)(made->slots + slots);
    for (size_t i = 0; i < count; i++) {
        made->by_number[i] = outgrown->by_number[i];
        place(made, made->by_number[i]);
    }
    return made;
}

tr_symbols *tr_symbols_new(tr_error *err)
{
    tr_symbols *symbols = calloc(1, sizeof *symbols);
    table *first = table_new(1024, NULL, 0);
    if (!symbols || !first) {
        free(symbols);
        free(first);
        tr_fail_memory(err);
        return NULL;
    }
    pthread_mutex_init(&symbols->adding, NULL);
    symbols->table = first;
    return symbols;
}

void tr_symbols_free(tr_symbols *symbols)
{
    if (!symbols) return;
    table *current = symbols->table;
    for (size_t i = 0; i < symbols->count; i++)
        free(current->by_number[i]);
    while (current) {
        table *outgrown = current->outgrown;
        free(current);
        current = outgrown;
    }
    pthread_mutex_destroy(&symbols->adding);
    free(symbols);
}

/* Names are short, so a loop beats the call of memcmp. */
static inline bool has_name(const entry *item, const char *name, size_t length)
{
    if (item->length != length) return false;
    int difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= item->name[i] ^ name[i];
    return difference == 0;
}

bool tr_symbols_find(const tr_symbols *symbols, const char *name, size_t length, uint32_t *symbol)
{
    const table *current = symbols->table;
    for (size_t slot = hash_name(name, length);; slot++) {
        const entry *item = current->slots[slot & current->mask];
        if (!item) return false;
        if (has_name(item, name, length)) {
            *symbol = item->symbol;
            return true;
        }
    }
}

static bool add(tr_symbols *symbols, const char *name, size_t length, uint32_t *symbol,
                tr_error *err)
{
    table *current = symbols->table;
    size_t count = symbols->count;
    if (count == TR_MAX_SYMBOLS) return tr_fail(err, "more than %u symbols", TR_MAX_SYMBOLS);
    if (count * 2 > current->mask) {
        current = table_new((current->mask + 1) * 2, current, count);
        if (!current) return tr_fail_memory(err);
        symbols->table = current;
    }
    entry *item = calloc(1, sizeof *item + length + 1);
    if (!item) return tr_fail_memory(err);
    *symbol = item->symbol = (uint32_t)count;
    item->length = (uint32_t)length;
    memcpy(item->name, name, length);
    /* Counted before it can be found, so that every number a thread holds is below the count. */
    current->by_number[count] = item;
    symbols->count = count + 1;
    place(current, item);
    return true;
}

bool tr_symbols_intern(tr_symbols *symbols, const char *name, size_t length, uint32_t *symbol,
                       tr_error *err)
{
    if (tr_symbols_find(symbols, name, length, symbol)) return true;
    if (length == 0) return tr_fail(err, "the symbol is empty");
    if (length > TR_MAX_SYMBOL_BYTES)
        return tr_fail(err, "the symbol is longer than %d bytes", TR_MAX_SYMBOL_BYTES);
    if (memchr(name, 0, length)) return tr_fail(err, "the symbol holds a NUL byte");

    pthread_mutex_lock(&symbols->adding);
    bool ok =
        tr_symbols_find(symbols, name, length, symbol) || add(symbols, name, length, symbol, err);
    pthread_mutex_unlock(&symbols->adding);
    return ok;
}

size_t tr_symbols_count(const tr_symbols *symbols)
{
    return symbols->count;
}

const char *tr_symbols_name(const tr_symbols *symbols, uint32_t symbol)
{
    const table *current = symbols->table;
    return current->by_number[symbol]->name;
}

int tr_symbols_compare(const void *a, const void *b, void *symbols)
{
    return strcmp(tr_symbols_name(symbols, *(const uint32_t *)a),
                  tr_symbols_name(symbols, *(const uint32_t *)b));
}

void tr_symbol_save(const tr_symbols *symbols, uint32_t symbol, tr_bytes *out)
{
    const char *name = tr_symbols_name(symbols, symbol);
    tr_bytes_add_sized(out, name, strlen(name));
}

bool tr_symbol_restore(tr_symbols *symbols, uint32_t *symbol, tr_cursor *in, tr_error *err)
{
    size_t length;
    const char *name = tr_cursor_sized(in, &length);
    return tr_cursor_ok(in, err) && tr_symbols_intern(symbols, name, length, symbol, err);
}
