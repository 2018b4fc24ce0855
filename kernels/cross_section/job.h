/* The jobs of one launch, which travel as a kernel argument. */
#ifndef TR_CROSS_SECTION_JOB_H
#define TR_CROSS_SECTION_JOB_H

#include "kernels/cross_section/kind.h"
#include "kernels/sort/keys.h"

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
    return kind == TR_CROSS_RANK_AVERAGE ? 1 : kind == TR_CROSS_RANK_MAX ? 2 : 0;
}

/* Twice the rank of a value that has `less` below it and `equal` equal to it, itself included. */
TR_INLINE uint32_t tr_doubled_rank(uint32_t kind, uint32_t less, uint32_t equal)
{
    return 2 * less + 2 + tr_tie_weight(kind) * (equal - 1);
}

#endif
