/* Stores the bins of `run --histogram` through the run's writer, along with its results. */
#ifndef TR_DISTRIBUTION_TABLE_H
#define TR_DISTRIBUTION_TABLE_H

#include "engine/histogram/distribution.h"
#include "engine/store/writer.h"

/* Gives the run the view NAME_histogram. */
bool tr_writer_expect_bins(tr_writer *writer, tr_error *err);

/* The last bins that were counted take the place of any from `first_ns` on, since an appended run
 * gives its last time again. Their columns must outlive the writer. */
bool tr_writer_add_bins(tr_writer *writer, const tr_distributions *all, int64_t first_ns,
                        tr_error *err);

#endif
