/* Seeded ragged markets, and what a pipeline makes of them. */
#ifndef TR_TEST_MARKETS_H
#define TR_TEST_MARKETS_H

#include "engine/pipeline/pipeline.h"
#include "tests/unit/devices.h"

enum { TEST_CLOSE, TEST_VOLUME, TEST_FIELDS };

typedef struct {
    uint64_t seed;
    size_t symbols;
    size_t times;
    bool dense; /* every symbol has a bar at every time */
    bool tame;  /* every value fits 32 bits */
} test_shape;

/* Bars in time order, whose symbols are numbered by their names' order. Symbols take turns to have
 * cents, decimals that grow, values beyond 32 bits, doubles, a change to doubles, spikes, flat
 * stretches and undefined volumes. The caller frees the rows. */
tr_batch test_market(test_shape shape);

typedef struct {
    const char *const *formulas; /* NAME=EXPR; ends with NULL */
    const char *keep;
    size_t block_rows; /* 0 for the default */
    tr_device *device;
    /* If given, the rows from `resume_at` on go to a new pipeline on it, through saved state. */
    tr_device *resuming_device;
    size_t resume_at;
} test_run;

/* Rows of results: time, symbol's number, close, volume, then the formulas. */
enum { TEST_FIRST_FORMULA = 4 };
typedef struct {
    size_t count;
    size_t width;
    double *cells;
    size_t capacity;
} test_table;

/* The caller frees the cells. */
test_table test_compute(const tr_batch *market, test_run run);

static inline const double *test_row(const test_table *table, size_t row)
{
    return table->cells + row * table->width;
}

void assert_same_row(const test_table *a, size_t a_row, const test_table *b, size_t b_row);

#endif
