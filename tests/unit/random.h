/* Seeded choices for property tests. */
#ifndef TR_TEST_RANDOM_H
#define TR_TEST_RANDOM_H

#include "engine/base/random.h"

/* From 0 up to `bound`, which is far below 2^64. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return tr_random(state) % bound;
}

#endif
