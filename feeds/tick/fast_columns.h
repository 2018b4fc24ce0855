/* Fast paths for a column of cells, with AVX2 where the processor has it. Each returns a bit for
 * each row that it declined. */
#ifndef TR_FAST_COLUMNS_H
#define TR_FAST_COLUMNS_H

#include "feeds/tick/cells.h"

#if defined(__x86_64__) && defined(__SSE2__)
#include <immintrin.h>

#define TR_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

static inline bool tr_has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}
#endif

/* As tr_fast_number. */
uint64_t tr_fast_numbers(tr_cell_column cells, size_t count, tr_value *out);

/* Where the digits are that change from one time to the next: MM:SS, or an epoch time's last four
 * digits of seconds, and then any fraction. */
typedef struct {
    size_t at;
    bool is_clock;
    size_t fraction_at; /* from `at` */
    size_t fraction_digits;
} tr_time_digits;

/* Reads the times that differ from the first, which is out[0], only in those digits. */
uint64_t tr_fast_near_times(tr_cell_column cells, size_t count, const tr_time_digits *digits,
                            int64_t *out);

#endif
