/* The sorts of tickrank.h over device memory. They only queue their work. */
#ifndef TR_SORT_H
#define TR_SORT_H

#include "engine/device/device.h"
#include "kernels/sort/key_run.h"

/* Keys and the uint32 values that move with them. Start zeroed. A sort may trade these buffers for
 * its scratch ones, so what lies beyond `count` is lost. */
typedef struct {
    tr_key_type type;
    bool has_values;
    size_t count;
    tr_buffer keys;
    tr_buffer values;
} tr_pairs;

static inline size_t tr_key_bytes(tr_key_type type)
{
    return type >= TR_KEY_U64 ? 8 : 4;
}

/* Makes room for `count` pairs, discarding the old ones. */
bool tr_pairs_reserve(tr_stream *stream, tr_pairs *pairs, tr_key_type type, bool has_values,
                      size_t count, tr_error *err);
void tr_pairs_free(tr_pairs *pairs);

/* Whether it takes the largest work-groups that the sorts and ranks use, and their local memory. */
static inline bool tr_is_roomy(const tr_device *device)
{
    return device->gpu_shapes && device->info.local_bytes >= 48 << 10 &&
           device->info.max_group_size >= 512;
}

/* Holds kernels and scratch memory. Its work goes on the borrowed stream. */
typedef struct tr_sorts tr_sorts;

tr_sorts *tr_sorts_new(tr_stream *stream, tr_error *err);
void tr_sorts_free(tr_sorts *sorts);

/* Bits [begin, end) of a key's order. */
typedef struct {
    unsigned begin;
    unsigned end;
} tr_bit_range;

bool tr_sorts_radix(tr_sorts *sorts, tr_pairs *pairs, tr_bit_range bits, tr_error *err);

/* Says that segment i is [offsets[i], offsets[i + 1]), for the segmented sorts that follow. Copies
 * the offsets. Wait for the stream before calling it again. */
bool tr_sorts_set_segments(tr_sorts *sorts, const uint32_t *offsets, size_t segment_count,
                           tr_error *err);

/* Pairs outside every segment are lost. */
bool tr_sorts_segmented(tr_sorts *sorts, tr_pairs *pairs, tr_bit_range bits, tr_error *err);

bool tr_sorts_merge_sort(tr_sorts *sorts, tr_pairs *pairs, tr_error *err);

/* Merges the sorted runs before and from `split`. */
bool tr_sorts_merge(tr_sorts *sorts, tr_pairs *pairs, size_t split, tr_error *err);

/* Replaces each of `count` uint32 with the sum of those before it. */
bool tr_sorts_scan(tr_sorts *sorts, tr_buffer *numbers, size_t count, tr_error *err);

/* Finds the runs of equal keys among one or more pairs. */
bool tr_sorts_find_runs(tr_sorts *sorts, const tr_pairs *pairs, tr_error *err);

/* Call it next, with the same pairs. It waits for the runs, which are followed by an empty one and
 * are borrowed until the next search. */
bool tr_sorts_fetch_runs(tr_sorts *sorts, const tr_pairs *pairs, tr_key_run **runs, size_t *count,
                         tr_error *err);

#endif
