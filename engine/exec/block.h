/* A block: the rows that are computed at once, and their columns in device memory. */
#ifndef TR_BLOCK_H
#define TR_BLOCK_H

#include "engine/device/device.h"
#include "engine/plan/plan.h"

typedef struct {
    tr_stream *stream;
    const tr_plan *plan;
    tr_batch rows; /* a view */
    size_t column_stride;
    tr_buffer columns; /* of doubles */
} tr_block;

/* Where a term's column starts, in doubles. */
static inline size_t tr_column_at(const tr_block *block, uint32_t term)
{
    return block->plan->terms[term].column * block->column_stride;
}

#endif
