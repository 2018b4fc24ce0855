/* The sink that makes a market in memory. */
#ifndef TR_LOADER_H
#define TR_LOADER_H

#include "engine/portfolio/market.h"
#include "tools/jobs/job.h"

/* Opens the market and the job's input. `offered` gets the layout of the bars, for compiling
 * formulas. Free the market after the job's end, also after a failure. */
bool tr_loader_open(tr_job *job, tr_market *market, tr_layout *offered, tr_error *err);

/* Fills the market with the close and the fields that the graph reads. */
bool tr_loader_read(tr_job *job, tr_market *market, const tr_graph *graph, tr_error *err);

#endif
