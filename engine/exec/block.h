/* Packs rows into the interleaved block of kernels/block.h, and sends it to a device. */
#ifndef TR_BLOCK_H
#define TR_BLOCK_H

#include "engine/device/device.h"
#include "engine/exec/slots.h"
#include "engine/plan/plan.h"
#include "kernels/block.h"

/* Keeps cells, of which a row may cost four, below 2^31. */
#define TR_MAX_BLOCK_ROWS ((size_t)1 << 29)

/* Which lane and cell each row has. Start zeroed. */
typedef struct {
    size_t count;
    size_t steps;
    size_t cells;
    size_t dense_width;
    uint32_t *quads;   /* first slots */
    uint32_t *lengths; /* by lane */
    uint32_t *starts;  /* by step, and one more */
    uint32_t *lane_of_row;
    uint32_t *cell_of_row;
    uint32_t *by_slot; /* all 0 between blocks */
    uint64_t *order;
    size_t quad_capacity, length_capacity, start_capacity, lane_capacity, cell_capacity;
    size_t slot_capacity, order_capacity;
} tr_lanes;

/* For the rows that tr_slots_find was last given. */
bool tr_lanes_arrange(tr_lanes *lanes, const tr_slots *slots, size_t row_count, tr_error *err);
void tr_lanes_free(tr_lanes *lanes);

/* Start zeroed. */
typedef struct {
    tr_lanes lanes;
    bool has_wide_cells;
    bool has_doubles;
    bool was_wide[TR_MAX_FIELDS]; /* in the last block, so its cells get room to be so again */
    tr_pinned staged;
    tr_buffer buffer;
} tr_block;

/* Advances the fits. The stream must be idle. */
bool tr_block_load(tr_block *block, tr_stream *stream, const tr_plan *plan, tr_slots *slots,
                   const tr_batch *rows, size_t column_stride, tr_error *err);
void tr_block_free(tr_block *block, tr_stream *stream);

#endif
