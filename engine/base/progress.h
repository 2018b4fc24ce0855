/* How a long job tells its caller how far it has come. */
#ifndef TR_PROGRESS_H
#define TR_PROGRESS_H

#include "engine/base/error.h"

typedef struct {
    /* `done` is the share of the present stage, or negative when that is unknown. Failing stops the
     * job. May be NULL. */
    bool (*report)(void *context, uint64_t rows, double done, tr_error *err);
    void *context;
} tr_progress;

static inline bool tr_progress_report(tr_progress progress, uint64_t rows, double done,
                                      tr_error *err)
{
    return !progress.report || progress.report(progress.context, rows, done, err);
}

#endif
