/* A GPU divides in software, with a branch that keeps it from overlapping one division with the
 * next. These have no branch there, and round as `/` does. */
#ifndef TR_OPERATORS_DIVISION_H
#define TR_OPERATORS_DIVISION_H

#include "kernels/portable.h"

#if defined TR_GPU_SHAPES && TR_GPU_SHAPES

static inline double tr_rough_inverse(double x)
{
#if TR_NVIDIA
    double inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(x));
    return inverse;
#else
    return 1 / (float)x;
#endif
}

/* For a whole number below 2^53, and a divisor whose odd part is below 2^41. That keeps the
 * quotient 2^-43 ulp or more from a rounding boundary, and the corrected one is within 2^-51 ulp of
 * it. */
static inline double tr_divide_whole(double whole, double divisor, double inverse)
{
    double guess = whole * inverse;
    return fma(fma(-guess, divisor, whole), inverse, guess);
}

/* part / whole for 0 <= part <= whole, or else NaN. A quotient counts only if its remainder proves
 * it nearer than half the gap to the double below, so nothing rests on how rough the inverse is. */
static inline double tr_fast_fraction(double part, double whole)
{
    double inverse = tr_rough_inverse(whole);
    double error = fma(-whole, inverse, 1.0);
    inverse = fma(inverse, fma(error, error, error), inverse);
    double guess = part * inverse;
    double share = fabs(fma(fma(-whole, guess, part), inverse, guess));
    double half_gap = as_double(((as_long(share) - 1) & -(1L << 52)) - (53L << 52));
    return fabs(fma(-whole, share, part)) < whole * half_gap ? share : TR_NAN;
}

/* 1 / count, for a count from 1 to 2^31. That is 2^-32 ulp or more from a rounding boundary, and
 * the two corrections come nearer than that from any inverse with 15 good bits. */
static inline double tr_inverse_of_count(int count)
{
    double whole = count, inverse = tr_rough_inverse(whole);
    double error = fma(-whole, inverse, 1.0);
    inverse = fma(inverse, fma(error, error, error), inverse);
    return fma(fma(-whole, inverse, 1.0), inverse, inverse);
}

#else

static inline double tr_divide_whole(double whole, double divisor, double inverse)
{
    (void)inverse;
    return whole / divisor;
}

static inline double tr_fast_fraction(double part, double whole)
{
    return part / whole;
}

static inline double tr_inverse_of_count(int count)
{
    return 1.0 / count;
}

#endif

#endif
