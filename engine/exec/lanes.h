/* Gives each row of a block its lane and cell, as kernels/block.h explains them. */
#ifndef TR_LANES_H
#define TR_LANES_H

#include "engine/exec/slots.h"

/* Start zeroed. */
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

#endif
