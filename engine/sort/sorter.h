/* What stands behind the public calls that work on the caller's arrays. */
#ifndef TR_SORTER_H
#define TR_SORTER_H

#include "engine/sort/sort.h"

struct tr_sorter {
    tr_stream stream;
    tr_sorts *sorts;
    tr_pairs pairs;
};

/* Checks that offsets start at 0, never fall and stay within TR_MAX_KEYS. */
bool tr_check_offsets(const uint32_t *offsets, size_t segment_count, tr_error *err);

/* Ends a public call. Waits even after a failure, as the device may be using the caller's arrays.
 */
bool tr_sorter_finish(tr_sorter *sorter, bool ok, tr_error *err);

#endif
