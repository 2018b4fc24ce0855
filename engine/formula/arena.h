/* Memory for one compilation, freed all at once. */
#ifndef TR_ARENA_H
#define TR_ARENA_H

#include "engine/base/error.h"

/* Start zeroed. */
typedef struct {
    struct tr_arena_block *last;
} tr_arena;

/* Zeroed, and aligned for any type. */
void *tr_arena_take(tr_arena *arena, size_t bytes, tr_error *err);

/* With a NUL after it. */
void *tr_arena_copy(tr_arena *arena, const void *data, size_t bytes, tr_error *err);

void tr_arena_free(tr_arena *arena);

#endif
