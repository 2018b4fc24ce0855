/* The public sorts: check the request, copy in, sort, copy out. */
#include "engine/base/memory.h"
#include "engine/sort/sort.h"

#include <stdlib.h>

struct tr_sorter {
    tr_stream stream;
    tr_pairs pairs;
    tr_segments segments;
};

tr_sorter *tr_sorter_new(tr_device *device, tr_error *err)
{
    tr_sorter *sorter = tr_allocate(sizeof *sorter, err);
    if (sorter && tr_stream_open(&sorter->stream, device, err)) return sorter;
    free(sorter);
    return NULL;
}

void tr_sorter_free(tr_sorter *sorter)
{
    if (!sorter) return;
    tr_segments_free(&sorter->stream, &sorter->segments);
    tr_pairs_free(&sorter->pairs);
    tr_stream_close(&sorter->stream);
    free(sorter);
}

bool tr_check_offsets(const uint32_t *offsets, size_t segment_count, tr_error *err)
{
    if (!offsets || offsets[0] != 0) return tr_fail_usage(err, "the offsets must start at 0");
    for (size_t i = 0; i < segment_count; i++)
        if (offsets[i + 1] < offsets[i])
            return tr_fail_usage(err, "segment %zu ends before it begins", i);
    return offsets[segment_count] <= TR_MAX_KEYS ||
           tr_fail_usage(err, "the segments hold more than %d keys", TR_MAX_KEYS);
}

static bool check_bits(tr_key_type type, unsigned begin_bit, unsigned end_bit, tr_error *err)
{
    size_t width = 8 * tr_key_bytes(type);
    return (begin_bit <= end_bit && end_bit <= width) ||
           tr_fail_usage(err, "bits [%u, %u) are not a range of a %zu-bit key", begin_bit, end_bit,
                         width);
}

static bool copy_in(tr_sorter *sorter, tr_key_type type, const void *keys, const uint32_t *values,
                    size_t count, tr_error *err)
{
    if ((unsigned)type > TR_KEY_F64) return tr_fail_usage(err, "unknown key type %d", (int)type);
    if (count && !keys) return tr_fail_usage(err, "the keys are NULL");
    tr_stream *stream = &sorter->stream;
    tr_pairs *pairs = &sorter->pairs;
    return tr_pairs_reserve(stream, pairs, type, values != NULL, count, err) &&
           tr_buffer_write(stream, &pairs->keys, 0, keys, count * tr_key_bytes(type), err) &&
           (!values ||
            tr_buffer_write(stream, &pairs->values, 0, values, count * sizeof *values, err));
}

/* Ends a call. It waits even after a failure, as the device may be using the caller's arrays. */
static bool copy_out(tr_sorter *sorter, bool ok, void *keys, uint32_t *values, tr_error *err)
{
    tr_stream *stream = &sorter->stream;
    const tr_pairs *pairs = &sorter->pairs;
    size_t count = pairs->count;
    ok =
        ok &&
        tr_buffer_read(stream, &pairs->keys, 0, keys, count * tr_key_bytes(pairs->type), err) &&
        (!values || tr_buffer_read(stream, &pairs->values, 0, values, count * sizeof *values, err));
    if (!ok) tr_stream_drain(stream);
    return ok && tr_stream_wait(stream, err);
}

bool tr_radix_sort(tr_sorter *sorter, tr_key_type type, void *keys, uint32_t *values, size_t count,
                   unsigned begin_bit, unsigned end_bit, tr_error *err)
{
    bool ok = check_bits(type, begin_bit, end_bit, err) &&
              copy_in(sorter, type, keys, values, count, err) &&
              tr_pairs_radix_sort(&sorter->stream, &sorter->pairs,
                                  (tr_bit_range){begin_bit, end_bit}, err);
    return copy_out(sorter, ok, keys, values, err);
}

bool tr_segmented_sort(tr_sorter *sorter, tr_key_type type, void *keys, uint32_t *values,
                       const uint32_t *offsets, size_t segment_count, unsigned begin_bit,
                       unsigned end_bit, tr_error *err)
{
    tr_bit_range bits = {begin_bit, end_bit};
    bool ok = check_bits(type, begin_bit, end_bit, err) &&
              tr_check_offsets(offsets, segment_count, err) &&
              copy_in(sorter, type, keys, values, offsets[segment_count], err) &&
              tr_segments_set(&sorter->stream, &sorter->segments, offsets, segment_count, err) &&
              tr_segments_sort(&sorter->stream, &sorter->segments, &sorter->pairs, bits, err);
    return copy_out(sorter, ok, keys, values, err);
}

bool tr_merge_sort(tr_sorter *sorter, tr_key_type type, void *keys, uint32_t *values, size_t count,
                   tr_error *err)
{
    bool ok = copy_in(sorter, type, keys, values, count, err) &&
              tr_pairs_merge_sort(&sorter->stream, &sorter->pairs, err);
    return copy_out(sorter, ok, keys, values, err);
}

bool tr_merge(tr_sorter *sorter, tr_key_type type, void *keys, uint32_t *values, size_t split,
              size_t count, tr_error *err)
{
    if (split > count) return tr_fail_usage(err, "the split %zu is beyond %zu keys", split, count);
    bool ok = copy_in(sorter, type, keys, values, count, err) &&
              tr_pairs_merge(&sorter->stream, &sorter->pairs, split, err);
    return copy_out(sorter, ok, keys, values, err);
}
