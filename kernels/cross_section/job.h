/* The jobs of one launch, which travel as a kernel argument. */
#ifndef TR_SECTION_JOB_H
#define TR_SECTION_JOB_H

#include "kernels/sort/keys.h"

/* All leave undefined inputs out. A rank is undefined where its input is. An aggregate is given to
 * every row of its time or group; over no values it is undefined, except that a count is 0. */
typedef enum {
    TR_SECTION_RANK_AVERAGE,
    TR_SECTION_RANK_MIN,
    TR_SECTION_RANK_MAX,
    TR_SECTION_RANK_DENSE,
    TR_SECTION_RANK_ORDINAL, /* ties in the order of the rows */
    TR_SECTION_COUNT,
    TR_SECTION_SUM,
    TR_SECTION_MEAN,   /* of equal values, exactly that value */
    TR_SECTION_STDDEV, /* the argument is ddof; of equal values, exactly 0 */
    TR_SECTION_MIN,
    TR_SECTION_MAX,
    TR_SECTION_QUANTILE /* the argument is in [0, 1]; interpolates linearly */
} tr_section_kind;

enum { TR_BATCH_JOBS = 16 };

typedef struct {
    uint64_t input;
    uint64_t output;
    uint64_t kind;
    double argument;
} tr_batch_job;

typedef struct {
    tr_batch_job jobs[TR_BATCH_JOBS];
} tr_job_batch;

/* How many half ranks each other value of a tie adds. */
TR_INLINE uint32_t tr_tie_weight(uint32_t kind)
{
    return kind == TR_SECTION_RANK_AVERAGE ? 1 : kind == TR_SECTION_RANK_MAX ? 2 : 0;
}

/* Twice the rank of a value that has `less` below it and `equal` equal to it, itself included. */
TR_INLINE uint32_t tr_doubled_rank(uint32_t kind, uint32_t less, uint32_t equal)
{
    return 2 * less + 2 + tr_tie_weight(kind) * (equal - 1);
}

#endif
