/* A stable sort of rows by time in bounded memory: sorted runs go to disk and are merged. */
#ifndef TR_TIME_SORT_H
#define TR_TIME_SORT_H

#include "engine/base/batch.h"

typedef struct tr_time_sort tr_time_sort;

/* Borrows the device; NULL sorts in plain C. It uses about `bytes` of memory. */
tr_time_sort *tr_time_sort_new(tr_device *device, size_t field_count, size_t bytes, tr_error *err);
void tr_time_sort_free(tr_time_sort *sort);

bool tr_time_sort_add(tr_time_sort *sort, const tr_batch *rows, tr_error *err);

void tr_time_sort_clear(tr_time_sort *sort);

/* Gives all the rows, which leaves it empty. */
bool tr_time_sort_drain(tr_time_sort *sort, tr_batch_fn *on_rows, void *context, tr_error *err);

/* Whether no time is before `after` or before the one ahead of it. */
bool tr_batch_in_order(const tr_batch *rows, int64_t after);

#endif
