/* The sorts of tickrank.h over device memory. They only queue their work on the stream. */
#ifndef TR_SORT_H
#define TR_SORT_H

#include "engine/device/device.h"
#include "kernels/sort/key_run.h"
#include "kernels/sort/radix.h"

/* Keys, the uint32 values that move with them, and the memory that sorting them takes. Start
 * zeroed. A sort may trade the buffers for the spare ones, so what lies beyond `count` is lost. */
typedef struct {
    tr_key_type type;
    bool has_values;
    size_t count;
    tr_buffer keys, values;
    tr_buffer spare_keys, spare_values;
    tr_buffer counts; /* of digits, or co-ranks */
    tr_buffer chunk_sums;
} tr_pairs;

static inline size_t tr_key_bytes(tr_key_type type)
{
    return type >= TR_KEY_U64 ? 8 : 4;
}

/* Makes room for `count` pairs, discarding the old ones. */
bool tr_pairs_reserve(tr_stream *stream, tr_pairs *pairs, tr_key_type type, bool has_values,
                      size_t count, tr_error *err);
void tr_pairs_free(tr_pairs *pairs);

/* Bits [begin, end) of a key's order. */
typedef struct {
    unsigned begin;
    unsigned end;
} tr_bit_range;

bool tr_pairs_radix_sort(tr_stream *stream, tr_pairs *pairs, tr_bit_range bits, tr_error *err);
bool tr_pairs_merge_sort(tr_stream *stream, tr_pairs *pairs, tr_error *err);

/* Merges the sorted runs before and from `split`. */
bool tr_pairs_merge(tr_stream *stream, tr_pairs *pairs, size_t split, tr_error *err);

/* Segments that are each sorted whole, by one work-group. */
typedef struct {
    tr_range *host;
    size_t count, capacity;
    tr_buffer device;
} tr_range_list;

/* Ranges of pairs that are each sorted apart, filed by their length. Start zeroed. */
typedef struct {
    tr_range_list tiny, short_ones;
    tr_tile *tiles; /* of the long ones */
    size_t tile_count, tile_capacity;
    tr_buffer device_tiles;
} tr_segments;

/* Checks that a caller's offsets start at 0, never fall and stay within TR_MAX_KEYS. */
bool tr_check_offsets(const uint32_t *offsets, size_t segment_count, tr_error *err);
/* Segment i is [offsets[i], offsets[i + 1]). Wait for the stream before setting them again. */
bool tr_segments_set(tr_stream *stream, tr_segments *segments, const uint32_t *offsets,
                     size_t count, tr_error *err);
/* Pairs outside every segment are lost. */
bool tr_segments_sort(tr_stream *stream, const tr_segments *segments, tr_pairs *pairs,
                      tr_bit_range bits, tr_error *err);
/* Waits for the stream, which may still be reading them. */
void tr_segments_free(tr_stream *stream, tr_segments *segments);

/* Replaces each of `count` uint32 with the sum of those before it. Needs OpenCL. */
bool tr_prefix_sum(tr_stream *stream, tr_buffer *numbers, size_t count, tr_buffer *chunk_sums,
                   tr_error *err);

/* The runs of equal keys among some pairs. Start zeroed. */
typedef struct {
    tr_key_run *runs; /* once fetched; an empty one follows them */
    uint32_t count;
    size_t capacity;
    tr_buffer device_runs, device_count;
} tr_run_list;

/* Queues the search, among one or more pairs. Fetching, with the same pairs, waits for it. */
bool tr_run_list_find(tr_stream *stream, tr_run_list *list, tr_pairs *pairs, tr_error *err);
bool tr_run_list_fetch(tr_stream *stream, tr_run_list *list, tr_pairs *pairs, tr_error *err);
void tr_run_list_free(tr_run_list *list);

#endif
