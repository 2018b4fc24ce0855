/* A check that the public sorts and histograms share. */
#ifndef TR_SORTER_H
#define TR_SORTER_H

#include "engine/base/error.h"

/* Checks that offsets start at 0, never fall and stay within TR_MAX_KEYS. */
bool tr_check_offsets(const uint32_t *offsets, size_t segment_count, tr_error *err);

#endif
