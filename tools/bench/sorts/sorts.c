#include "engine/sort/sort.h"
#include "tools/bench/sorts/bench.h"

static void make_pairs(void *keys, uint32_t *values, size_t count)
{
#pragma omp parallel for
    for (size_t at = 0; at < count; at++) {
        uint64_t seed = seed_at(at);
        if (values) {
            ((double *)keys)[at] = heavy_tailed_return(&seed);
            values[at] = at;
        } else {
            ((uint32_t *)keys)[at] = (uint32_t)seed;
        }
    }
}

/* In place. Keys are uint32 alone, or doubles with `values`. */
static double time_sort(tr_stream *stream, bool by_merging, void *keys, uint32_t *values,
                        size_t count)
{
    tr_error err;
    tr_pairs given = {0};
    tr_pairs pairs = {0};
    tr_key_type type = values ? TR_KEY_F64 : TR_KEY_U32;
    size_t key_bytes = count * tr_key_bytes(type);
    size_t value_bytes = values ? count * sizeof *values : 0;
    require(tr_buffer_upload(stream, &given.keys, keys, key_bytes, &err) &&
                tr_buffer_upload(stream, &given.values, values, value_bytes, &err) &&
                tr_pairs_reserve(stream, &pairs, type, values, count, &err),
            err.message);
    double best = INFINITY;
    for (int run = 0; run < BENCH_RUNS; run++) {
        require(tr_buffer_copy(stream, &given.keys, 0, &pairs.keys, 0, key_bytes, &err) &&
                    tr_buffer_copy(stream, &given.values, 0, &pairs.values, 0, value_bytes, &err) &&
                    tr_stream_wait(stream, &err),
                err.message);
        int64_t start_ns = tr_steady_ns();
        tr_bit_range bits = {0, 8 * tr_key_bytes(type)};
        require(by_merging ? tr_pairs_merge_sort(stream, &pairs, &err)
                           : tr_pairs_radix_sort(stream, &pairs, bits, &err),
                err.message);
        best = keep_best(stream, start_ns, best);
    }
    require(tr_buffer_read(stream, &pairs.keys, 0, keys, key_bytes, &err) &&
                tr_buffer_read(stream, &pairs.values, 0, values, value_bytes, &err) &&
                tr_stream_wait(stream, &err),
            err.message);
    tr_pairs_free(&given);
    tr_pairs_free(&pairs);
    return best;
}

static void compare(tr_stream *stream, const char *work, bool by_merging, bool has_values,
                    size_t count)
{
    /* The values lie after the keys. */
    size_t words = has_values ? 3 * count : count;
    uint32_t *ours = allocate(words, sizeof *ours);
    uint32_t *theirs = allocate(words, sizeof *theirs);
    uint32_t *our_values = has_values ? ours + 2 * count : NULL;
    uint32_t *their_values = has_values ? theirs + 2 * count : NULL;
    make_pairs(ours, our_values, count);
    make_pairs(theirs, their_values, count);
    double seconds = time_sort(stream, by_merging, ours, our_values, count);
    double peer = cub_sort(by_merging, theirs, their_values, count);
    require(memcmp(ours, theirs, words * sizeof *ours) == 0, "the sorts differ");
    print_row(work, count, seconds, peer);
    free(ours);
    free(theirs);
}

void bench_sorts(tr_stream *stream, size_t count)
{
    compare(stream, "radix sort, u32 keys", false, false, count);
    compare(stream, "radix sort, double and u32 pairs", false, true, count);
    compare(stream, "merge sort, u32 keys", true, false, count);
    compare(stream, "merge sort, double and u32 pairs", true, true, count);
}
