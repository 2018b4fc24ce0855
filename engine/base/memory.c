#include "engine/base/memory.h"

#include <stdlib.h>
#include <string.h>

void *tr_allocate(size_t bytes, tr_error *err)
{
    void *memory = calloc(1, bytes);
    if (!memory) tr_error_set_memory(err);
    return memory;
}

bool tr_grow(void *array_address, size_t *capacity, size_t needed, size_t item_bytes, tr_error *err)
{
    if (needed <= *capacity) return true;
    size_t grown = tr_max_size(needed, *capacity + *capacity / 2);
    char *items;
    memcpy(&items, array_address, sizeof items);
    items = reallocarray(items, grown, item_bytes);
    if (!items) return tr_fail_memory(err);
    memset(items + *capacity * item_bytes, 0, (grown - *capacity) * item_bytes);
    memcpy(array_address, &items, sizeof items);
    *capacity = grown;
    return true;
}
