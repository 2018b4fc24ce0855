/* Reads the inputs into a market, keeping the fields that a strategy uses. */
#ifndef TR_LOADER_H
#define TR_LOADER_H

#include "engine/bars/bars.h"
#include "engine/portfolio/study.h"
#include "tools/jobs/research/research.h"

/* Start zeroed. */
typedef struct {
    tr_study *study;
    tr_market *market;
    tr_input *input;
    tr_bars *bars;
    tr_layout wanted; /* of the input */
    tr_projection projection;
    int64_t end_ns;
} tr_loader;

/* Opens the market and the input, and compiles the study's strategy for the bars on offer. Borrows
 * its arguments. Free the loader after a failure too, and before the market. */
bool tr_loader_open(tr_loader *loader, tr_study *study, tr_market *market,
                    const tr_backtest_plan *plan, const tr_research_hooks *hooks, tr_error *err);
void tr_loader_free(tr_loader *loader);

/* Fills the market, and adds to the study's notes and settings. The study needs its device and
 * its run by now. */
bool tr_loader_read(tr_loader *loader, tr_error *err);

#endif
