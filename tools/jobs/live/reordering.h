/* Takes accepted ticks to the pipeline in an order that it can use. Ticks of the open bar go
 * straight in, so that little is left to do when it closes; those of later bars wait. */
#ifndef TR_FLOW_H
#define TR_FLOW_H

#include "engine/pipeline/pipeline.h"
#include "tools/jobs/live/reorder_buffer.h"

typedef struct {
    tr_pipeline *pipeline; /* borrowed */
    int64_t closed_ns;
    int64_t open_end_ns;
    tr_held held;
    tr_projection adapted;
    tr_batch parts[2]; /* of the open bar, and of later ones */
} tr_flow;

void tr_flow_init(tr_flow *flow, tr_pipeline *pipeline);
/* Accepts a zeroed flow. */
void tr_flow_free(tr_flow *flow);

/* Pushes rows that are in time order, ahead of all others. */
bool tr_flow_prime(tr_flow *flow, const tr_batch *rows, const tr_layout *layout, tr_error *err);

/* No row may be earlier than a `closed_ns` given before. Results wait for a full block. */
bool tr_flow_add(tr_flow *flow, const tr_batch *rows, const tr_layout *layout, int64_t closed_ns,
                 tr_error *err);

/* The same, and delivers the results of every closed bar as soon as it can. */
bool tr_flow_deliver(tr_flow *flow, const tr_batch *rows, const tr_layout *layout,
                     int64_t closed_ns, tr_error *err);

size_t tr_flow_held_count(const tr_flow *flow);
/* Whether the waiting ticks have filled the memory that they may use. */
bool tr_flow_is_crowded(const tr_flow *flow);

/* With the pipeline's state, which runs to the end of the bytes. */
bool tr_flow_save(tr_flow *flow, const tr_symbols *symbols, tr_bytes *out, tr_error *err);
bool tr_flow_restore(tr_flow *flow, tr_symbols *symbols, tr_cursor *in, tr_error *err);

#endif
