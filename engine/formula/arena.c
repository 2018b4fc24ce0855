#include "engine/formula/arena.h"

#include "engine/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_UNITS = 1024 };

struct tr_arena_block {
    struct tr_arena_block *earlier;
    size_t units_left;
    max_align_t units[];
};

void *tr_arena_take(tr_arena *arena, size_t bytes, tr_error *err)
{
    size_t units = tr_divide_up(bytes, sizeof(max_align_t));
    if (!arena->last || arena->last->units_left < units) {
        size_t capacity = tr_max_size(units, BLOCK_UNITS);
        struct tr_arena_block *block = calloc(1, sizeof *block + capacity * sizeof(max_align_t));
        if (!block) {
            tr_fail_memory(err);
            return NULL;
        }
        block->earlier = arena->last;
        block->units_left = capacity;
        arena->last = block;
    }
    arena->last->units_left -= units;
    return arena->last->units + arena->last->units_left;
}

char *tr_arena_text(tr_arena *arena, const char *text, size_t length, tr_error *err)
{
    char *copy = tr_arena_take(arena, length + 1, err);
    if (copy) memcpy(copy, text, length);
    return copy;
}

void tr_arena_free(tr_arena *arena)
{
    while (arena->last) {
        struct tr_arena_block *block = arena->last;
        arena->last = block->earlier;
        free(block);
    }
}
