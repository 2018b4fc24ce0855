/* tr_quick_number for a column of cells, four at a time where the processor has AVX2. */
#ifndef TR_NUMBER_COLUMN_H
#define TR_NUMBER_COLUMN_H

#include "engine/base/value.h"
#include "feeds/file/words.h"

#define TR_BATCH_ROWS 64

/* Reads every `stride`-th cell into every `out_stride`-th value, for at most TR_BATCH_ROWS rows.
 * Returns a bit for each that it declined. */
uint64_t tr_quick_numbers(const tr_cell *cells, size_t stride, size_t count, tr_value *out,
                          size_t out_stride);

#endif
