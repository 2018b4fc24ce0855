/* Which fields a graph's results need, and what their columns are. */
#ifndef TR_OUTPUTS_H
#define TR_OUTPUTS_H

#include "engine/pipeline/pipeline.h"

#define TR_STORED_FIELDS 5

typedef struct {
    tr_columns columns;
    size_t fields[TR_STORED_FIELDS]; /* of the bars' layout; they come first */
    size_t field_count;
    uint32_t *nodes; /* for the other columns */
    size_t node_count;
} tr_outputs;

/* Start zeroed. Borrows the graph's names. */
bool tr_outputs_find(tr_outputs *outputs, const tr_graph *graph, const tr_layout *bars,
                     const tr_pipeline_options *options, tr_error *err);
void tr_outputs_free(tr_outputs *outputs);

bool tr_graph_reads(const tr_graph *graph, const char *field);

/* The offered fields that are stored, or that the graph reads. */
bool tr_layout_narrow(const tr_layout *offered, const tr_graph *graph, tr_layout *used,
                      tr_error *err);

#endif
