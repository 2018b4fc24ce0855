/* `run --histogram`: how a column's values are spread over the symbols at each time. */
#ifndef TR_DISTRIBUTION_H
#define TR_DISTRIBUTION_H

#include "engine/pipeline/pipeline.h"
#include "engine/store/writer.h"

/* Use from one thread at a time. */
typedef struct tr_distributions tr_distributions;

/* Checks the `histogram` settings (NAME or NAME:STEP). The pipeline must give `keep` and `where` as
 * columns, and is borrowed. */
tr_distributions *tr_distributions_new(const tr_settings *settings, const tr_pipeline *pipeline,
                                       tr_error *err);

/* Free the writer first. Accepts NULL. */
void tr_distributions_free(tr_distributions *distributions);

/* Borrows both; the device must stay the same. The view NAME_histogram is then stored by the writer
 * along with the results. */
bool tr_distributions_start(tr_distributions *distributions, tr_device *device, tr_writer *writer,
                            tr_error *err);

bool tr_distributions_add(tr_distributions *distributions, const tr_results *results,
                          tr_error *err);

bool tr_distributions_report(const tr_distributions *distributions, tr_notes *notes, tr_error *err);

#endif
