/* The peers, built from CUB. Each takes and gives host arrays, and gives the least time in seconds
 * of several runs with the data on the device. They exit on any failure. */
#ifndef BENCH_CUB_H
#define BENCH_CUB_H

#include "kernels/histogram/bins.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { BENCH_RUNS = 7 };

int cub_version(void);

/* The better of the two segmented sorts. It only sorts: making ranks of that is not timed. */
double cub_sort_segments(const double *keys, size_t count, size_t length, double *sorted,
                         uint32_t *rows);

/* In place. Keys are uint32 alone, or doubles with `values`. */
double cub_sort(bool by_merging, void *keys, uint32_t *values, size_t count);

/* Ticks with the index map that gathers them into segments. */
typedef struct {
    size_t count;
    const double *prices;
    const int32_t *sizes;
    const uint32_t *segment_of;
    const uint32_t *places;
    size_t segment_count;
    const uint32_t *offsets;
    const tr_segment_bins *bins;
    int key_bits;
} cub_ticks;

typedef struct {
    int64_t ticks;
    int64_t volume;
} cub_totals;

/* Gather, the better segmented sort over the bits in use, and reduce by key. The outputs have room
 * for `most_runs`. */
double cub_profile(const cub_ticks *ticks, size_t most_runs, uint32_t *keys, cub_totals *totals,
                   uint32_t *run_count);

#ifdef __cplusplus
}
#endif

#endif
