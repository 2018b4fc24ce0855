/* What `tickrank import` does: inputs into a history of packed blocks, which is itself an input. */
#ifndef TR_IMPORT_H
#define TR_IMPORT_H

#include "tools/jobs/run/job.h"

typedef struct {
    uint64_t rows_read;
    uint64_t rows_stored;
    uint64_t rows_replaced; /* of those stored before */
    tr_notes notes;         /* the caller frees them, also after a failure */
} tr_import_summary;

/* Of the hooks, only on_progress applies. A failure leaves the history as it was. */
bool tr_import(const tr_settings *settings, const tr_job_hooks *hooks, tr_import_summary *summary,
               tr_error *err);

#endif
