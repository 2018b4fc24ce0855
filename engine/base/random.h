/* A seeded generator (SplitMix64) that gives the same numbers on every machine. */
#ifndef TR_RANDOM_H
#define TR_RANDOM_H

#include <stdint.h>

static inline uint64_t tr_random(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

/* In [0, 1). */
static inline double tr_random_unit(uint64_t *state)
{
    return (double)(tr_random(state) >> 11) * 0x1p-53;
}

#endif
