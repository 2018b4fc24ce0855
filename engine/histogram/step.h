/* The widths of bins. */
#ifndef TR_STEP_H
#define TR_STEP_H

#include "engine/base/error.h"
#include "kernels/histogram/bins.h"

/* The width must be a positive decimal of at most 12 digits and 12 decimals. */
bool tr_step_of(double width, tr_step *step, tr_error *err);

/* The least of 1, 2 and 5 times a power of ten that is no less than a `parts`-th of the range and
 * has the range within its limit. */
tr_step tr_step_across(double least, double most, int parts);

/* Whether a bin begins at the value. */
bool tr_step_has_edge(tr_step step, double value);

#endif
