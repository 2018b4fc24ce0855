/* The parameter sets of one launch, in whole bundles, with their matrices and constants on the
 * device. */
#ifndef TR_PARAMETER_BATCH_H
#define TR_PARAMETER_BATCH_H

#include "engine/portfolio/matrix_cache.h"

#define TR_NO_SET SIZE_MAX

/* Start zeroed. Each member of each bundle has a line of the results. */
typedef struct {
    tr_stream stream;
    tr_strategy *strategy;
    tr_fusion fusion;
    tr_matrix_cache cache;
    size_t next_bundle;
    size_t line_capacity;
    size_t line_count;
    size_t *sets; /* of each line; TR_NO_SET where it only fills its bundle */
    uint64_t *starts;
    double *constants;
    tr_buffer device_starts;
    tr_buffer device_constants;
} tr_parameter_batch;

/* Borrows its arguments. Free the batch after a failure too. */
bool tr_parameter_batch_open(tr_parameter_batch *batch, tr_strategy *strategy,
                             const tr_timetable *timetable, tr_error *err);
void tr_parameter_batch_free(tr_parameter_batch *batch);

/* Replaces the batch with as many of the next bundles as fit.
 * `wanted` has a byte for each set, or is NULL for all. No lines means that no wanted set is left,
 * and the next call starts again. Wait for the stream before the next call. */
bool tr_parameter_batch_next(tr_parameter_batch *batch, const unsigned char *wanted, tr_error *err);

/* Replaces the batch with one set, as line 0. */
bool tr_parameter_batch_single(tr_parameter_batch *batch, size_t set, tr_error *err);

static inline size_t tr_parameter_batch_bundles(const tr_parameter_batch *batch)
{
    return batch->line_count >> batch->fusion.bit_count;
}

#endif
