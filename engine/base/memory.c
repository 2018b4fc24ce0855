#include "engine/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Otherwise most of the time to fill a large array goes on its page faults. */
void tr_use_huge_pages(void *memory, size_t bytes)
{
    if (!memory || bytes < 4 * TR_HUGE_PAGE_BYTES) return;
    size_t before = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)memory - before, before + bytes, MADV_HUGEPAGE);
}

void *tr_allocate(size_t bytes, tr_error *err)
{
    void *memory = calloc(1, bytes);
    if (!memory) tr_error_set_memory(err);
    tr_use_huge_pages(memory, bytes);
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
    tr_use_huge_pages(items, grown * item_bytes);
    memset(items + *capacity * item_bytes, 0, (grown - *capacity) * item_bytes);
    memcpy(array_address, &items, sizeof items);
    *capacity = grown;
    return true;
}
