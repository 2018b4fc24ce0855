/* Lets one source compile as C11 and as OpenCL C, with the same arithmetic on both sides. */
#ifndef TR_PORTABLE_H
#define TR_PORTABLE_H

#ifdef __OPENCL_VERSION__

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

#ifdef TR_LOCAL_STATE
#define TR_GLOBAL __local
#else
#define TR_GLOBAL __global
#endif
#define TR_CONSTANT __constant
#define tr_bits_of(number) as_ulong(number)
#define tr_double_of(bits) as_double((ulong)(bits))

#else

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define TR_GLOBAL
#define TR_CONSTANT static const

static inline uint64_t tr_bits_of(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static inline double tr_double_of(uint64_t bits)
{
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

#endif

/* The address space of an operator's head. A kernel that steps a private copy defines it empty. */
#ifndef TR_HEAD
#define TR_HEAD TR_GLOBAL
#endif

/* A word of one symbol's state. Devices interleave the states of TR_INTERLEAVE symbols, so that
 * neighbours' words share a vector or a memory transaction. */
typedef struct {
    double value;
#ifdef TR_INTERLEAVE
    double of_neighbours[TR_INTERLEAVE - 1];
#endif
} tr_word;

/* A loop over a ring. In a program of many operators, unrolling these is most of the compiling. */
#ifdef TR_BYTECODE
#define TR_FOR_RING _Pragma("unroll 2") for
#else
#define TR_FOR_RING for
#endif

/* In a map from cells to rows. */
#define TR_NO_ROW 0xffffffffU

#define TR_NAN tr_double_of(0x7ff8000000000000)

static inline double tr_power_of_two(int exponent)
{
    return tr_double_of((uint64_t)(exponent + 1023) << 52);
}

/* Every value between operators is finite, or this one NaN, which means undefined. */
static inline double tr_finite(double number)
{
    return fabs(number) <= 0x1.fffffffffffffp1023 ? number : TR_NAN;
}

#endif
