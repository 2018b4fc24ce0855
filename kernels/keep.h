/* Picks out the rows where a column is true, a chunk of rows at a time. */
#ifndef TR_KERNELS_KEEP_H
#define TR_KERNELS_KEEP_H

#include "kernels/operators/arithmetic.h"

#define TR_KEEP_CHUNK 64

typedef struct {
    uint64_t rows;
    uint64_t column_stride;
    uint64_t condition;    /* its column */
    uint64_t column_count; /* the first so many are copied */
    uint64_t kept;         /* in all */
} tr_keeping;

static inline uint32_t tr_count_kept(TR_GLOBAL const double *columns, tr_keeping keeping,
                                     uint64_t chunk)
{
    TR_GLOBAL const double *condition = columns + keeping.condition * keeping.column_stride;
    uint64_t first = chunk * TR_KEEP_CHUNK;
    uint32_t count = 0;
    for (uint64_t row = first; row < first + TR_KEEP_CHUNK && row < keeping.rows; row++)
        count += tr_true(condition[row]);
    return count;
}

/* `out` has columns of `kept` values: the copied ones, then the rows' numbers. */
static inline void tr_copy_kept(TR_GLOBAL const double *columns, tr_keeping keeping, uint64_t chunk,
                                TR_GLOBAL double *out)
{
    TR_GLOBAL const double *condition = columns + keeping.condition * keeping.column_stride;
    uint64_t first = chunk * TR_KEEP_CHUNK;
    for (uint64_t row = first; row < first + TR_KEEP_CHUNK && row < keeping.rows; row++) {
        if (!tr_true(condition[row])) continue;
        for (uint64_t column = 0; column < keeping.column_count; column++)
            out[column * keeping.kept] = columns[column * keeping.column_stride + row];
        out[keeping.column_count * keeping.kept] = (double)row;
        out++;
    }
}

#endif
