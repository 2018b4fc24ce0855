/* Reads the inputs into a market, keeping the fields that a strategy uses. */
#ifndef TR_LOADER_H
#define TR_LOADER_H

#include "engine/bars/bars.h"
#include "tools/jobs/research/research.h"
#include "tools/jobs/research/studies.h"

/* Start zeroed. */
typedef struct {
    tr_settings *settings;
    tr_strategy *strategy;
    tr_run *run;
    tr_progress progress;
    uint64_t rows_read;
    tr_market *market;
    tr_input *input;
    tr_bars *bars;
    tr_layout wanted; /* of the input */
    tr_projection projection;
    int64_t end_ns;
} tr_loader;

/* Opens the market and the input, and compiles the strategy for the bars on offer. Borrows
 * its arguments. Free the loader after a failure too, and before the market. */
bool tr_loader_open(tr_loader *loader, tr_settings *settings, tr_market *market,
                    tr_strategy *strategy, const tr_research_hooks *hooks, tr_error *err);
void tr_loader_free(tr_loader *loader);

/* Fills the market, which needs its device by now, and adds to the notes and the settings. */
bool tr_loader_read(tr_loader *loader, tr_run *run, tr_notes *notes, tr_error *err);

#endif
