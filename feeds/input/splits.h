/* Back-adjusting rows for a list of splits. */
#ifndef TR_SPLITS_H
#define TR_SPLITS_H

#include "engine/bars/partial_bars.h"
#include "engine/base/notes.h"
#include "feeds/input/options.h"

typedef struct tr_splits tr_splits;

/* Reads and hashes the file, of dates, symbols and ratios. Borrows the reading's symbols. If
 * the rows are daily bars, only a split's date counts. */
tr_splits *tr_splits_load(const char *path, const tr_reading *reading, bool are_daily,
                          uint64_t *hash, tr_error *err);

/* For daily bars that stay at midnight in this offset, or in a smaller one. */
void tr_splits_move_to_midnight(tr_splits *splits, int64_t offset_ns);

void tr_splits_free(tr_splits *splits);

/* Lends adjusted rows until the next call. Any raw_close is set to the close as traded. */
const tr_batch *tr_splits_apply(tr_splits *splits, const tr_layout *layout, const tr_batch *rows,
                                tr_error *err);

/* One thread's memory of which symbols are listed. Start zeroed, and free `range_of`. */
typedef struct {
    uint32_t *range_of; /* by the input's symbol */
    size_t known, capacity;
} tr_split_finder;

/* The same in place, on any thread, for rows of partial bars. Those must then be met. */
bool tr_splits_adjust(const tr_splits *splits, tr_split_finder *finder, const tr_layout *layout,
                      const tr_batch *rows, tr_error *err);
bool tr_splits_meet(tr_splits *splits, const tr_partial_bars *partial, tr_error *err);

/* Adds the lines passed over or left out, and the listed symbols that no row had. */
bool tr_splits_report(const tr_splits *splits, tr_notes *notes, tr_error *err);

#endif
