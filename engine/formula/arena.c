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
        struct tr_arena_block *block =
            tr_allocate(sizeof *block + capacity * sizeof(max_align_t), err);
        if (!block) return NULL;
        block->earlier = arena->last;
        block->units_left = capacity;
        arena->last = block;
    }
    arena->last->units_left -= units;
    return arena->last->units + arena->last->units_left;
}

void *tr_arena_copy(tr_arena *arena, const void *data, size_t bytes, tr_error *err)
{
    void *copy = tr_arena_take(arena, bytes + 1, err);
    return copy ? memcpy(copy, data, bytes) : NULL;
}

void tr_arena_free(tr_arena *arena)
{
    while (arena->last) {
        struct tr_arena_block *block = arena->last;
        arena->last = block->earlier;
        free(block);
    }
}
