/* Times the product's own kernels on data that is already on a device. timer.py calls these. A
 * failure prints its cause and exits. */
#ifndef TR_BENCH_TIMER_H
#define TR_BENCH_TIMER_H

#include "engine/tickrank.h"

typedef struct bench_market bench_market;
typedef struct bench_job bench_job;

#pragma GCC visibility push(default)

tr_device *bench_device(const char *name);

/* Bytes a second, read and written together, of the device's own copy. */
double bench_copy_bandwidth(tr_device *device, size_t bytes);

/* Each field is `bars` rows of `symbols` doubles. */
bench_market *bench_market_new(size_t symbols, size_t bars, size_t field_count,
                               const char *const *names, const double *const *fields);
void bench_market_free(bench_market *market);

/* Loads the market as one block. `settings` are names and values in turn. */
bench_job *bench_job_new(tr_device *device, bench_market *market, const char *const *settings,
                         size_t count);
void bench_job_free(bench_job *job);

/* The seconds of one run from empty state. */
double bench_job_run(bench_job *job);

/* Copies a formula's last `rows` results. */
void bench_job_read(bench_job *job, size_t formula, size_t rows, double *out);

#pragma GCC visibility pop

#endif
