/* The jobs of one launch, which travel as a kernel argument. */
#ifndef TR_CROSS_SECTION_JOB_H
#define TR_CROSS_SECTION_JOB_H

#include "kernels/cross_section/kind.h"
#include "kernels/sort/keys.h"

enum { TR_LIST_JOBS = 16 };

/* Columns are offsets, in doubles. */
typedef struct {
    uint64_t input;
    uint64_t output;
    uint64_t kind;
    double argument;
} tr_column_job;

typedef struct {
    tr_column_job jobs[TR_LIST_JOBS];
    uint64_t count;
} tr_job_list;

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

/* Needs no conversion: under this exponent the lowest bit is worth a half. */
TR_INLINE double tr_half_of(uint32_t number)
{
    return tr_double_of(tr_bits_of(0x1p51) | number) - 0x1p51;
}

#endif
