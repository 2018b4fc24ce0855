/* What the benchmarks of the sorts share. All exit on a failure. */
#ifndef BENCH_SORTS_H
#define BENCH_SORTS_H

#include "engine/base/clock.h"
#include "engine/base/random.h"
#include "engine/device/device.h"
#include "tools/bench/sorts/cub.h"

#include <stdio.h>
#include <stdlib.h>

static inline void require(bool holds, const char *complaint)
{
    if (holds) return;
    fprintf(stderr, "%s\n", complaint);
    exit(1);
}

static inline void *allocate(size_t count, size_t bytes)
{
    void *memory = calloc(count, bytes);
    require(memory, "out of memory");
    return memory;
}

/* Every index has a generator of its own, so that threads can share the making of data. */
static inline uint64_t seed_at(size_t index)
{
    uint64_t seed = index;
    return tr_random(&seed);
}

/* Student's t with 2 degrees of freedom, in percent. */
static inline double heavy_tailed_return(uint64_t *seed)
{
    double unit = tr_random_unit(seed) + 0x1p-54;
    return 0.01 * (2 * unit - 1) / sqrt(2 * unit * (1 - unit) + 0x1p-60);
}

/* Waits for the stream, and keeps the lesser of `best` and the seconds since the start. */
static inline double keep_best(tr_stream *stream, int64_t start_ns, double best)
{
    tr_error err;
    require(tr_stream_wait(stream, &err), err.message);
    return fmin(best, (double)(tr_steady_ns() - start_ns) * 1e-9);
}

static inline void print_row(const char *work, size_t count, double ours, double peer)
{
    printf("| %s | %zu | %.3f | %.1f | %.3f | %.2fx |\n", work, count, ours * 1e3,
           (double)count / ours * 1e-9, peer * 1e3, peer / ours);
    fflush(stdout);
}

/* The best seconds for `job_count` jobs that each rank `count` of the values. */
double time_ranks(tr_stream *stream, const double *values, size_t count, size_t symbols,
                  size_t job_count, double *ranks);

void bench_ranks(tr_stream *stream, size_t count);
void bench_live_ranks(tr_stream *stream);
void bench_sorts(tr_stream *stream, size_t count);
void bench_profiles(tr_stream *stream, size_t count);

#endif
