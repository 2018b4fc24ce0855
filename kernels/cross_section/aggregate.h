/* Aggregates of one cross-section, by one thread or by a work-group. Terms are summed as integers,
 * so that no order of summation, and no sharing of the work, changes a bit. */
#ifndef TR_AGGREGATE_H
#define TR_AGGREGATE_H

#include "kernels/cross_section/job.h"
#include "kernels/cross_section/spread.h"

/* A crew is whoever works on the cross-section; its folds combine the members' numbers. */
#if defined(TR_GROUP) && TR_GROUP > 1
typedef __local int64_t *tr_crew;
#define TR_EACH_ROW(row, count) for (uint32_t row = tr_item(); row < (count); row += TR_GROUP)
#define tr_crew_sum(crew, number) tr_group_fold(number, TR_FOLD_SUM, crew)
#define tr_crew_max(crew, number) tr_group_fold(number, TR_FOLD_MAX, crew)
#else
typedef int tr_crew;
#define TR_EACH_ROW(row, count) for (uint32_t row = 0; (row) < (count); (row)++)
#define tr_crew_sum(crew, number) ((void)(crew), (number))
#define tr_crew_max(crew, number) ((void)(crew), (number))
#endif

#define TR_NO_ORDER (-0x7fffffffffffffff)

/* An integer with the order of the double; -0 becomes 0. */
TR_INLINE int64_t tr_signed_order(double value)
{
    int64_t size = (int64_t)(tr_bits_of(value) & 0x7fffffffffffffff);
    return value < 0 ? -size : size;
}

TR_INLINE double tr_from_signed_order(int64_t order)
{
    return order < 0 ? -tr_double_of((uint64_t)-order) : tr_double_of((uint64_t)order);
}

TR_INLINE int64_t tr_max_if(bool wanted, int64_t order, int64_t most)
{
    int64_t offered = wanted ? order : TR_NO_ORDER;
    return offered > most ? offered : most;
}

typedef struct {
    int64_t count;
    double least;
    double most;
} tr_survey;

TR_INLINE tr_survey tr_survey_values(TR_GLOBAL const double *values, uint32_t count, tr_crew crew)
{
    int64_t defined = 0;
    int64_t most = TR_NO_ORDER;
    int64_t most_negated = TR_NO_ORDER;
    TR_EACH_ROW (row, count) {
        double value = values[row];
        defined += value == value;
        most = tr_max_if(value == value, tr_signed_order(value), most);
        most_negated = tr_max_if(value == value, -tr_signed_order(value), most_negated);
    }
    tr_survey survey;
    survey.count = tr_crew_sum(crew, defined);
    survey.least = tr_from_signed_order(-tr_crew_max(crew, most_negated));
    survey.most = tr_from_signed_order(tr_crew_max(crew, most));
    return survey;
}

/* Dividing by this power of two brings both numbers below 4. */
TR_INLINE int32_t tr_common_exponent(double least, double most)
{
    int32_t exponent = (int32_t)(tr_bits_of(-least > most ? least : most) >> 52 & 0x7ff) - 1023;
    return exponent < -1022 ? -1022 : exponent > 1022 ? 1022 : exponent;
}

/* A sum of terms below 16, in fixed point: `high` counts 2^-bits and `low` 2^-2bits. Up to 8,191
 * terms keep 90 bits after the point, and 16 million keep 68. */
typedef struct {
    int64_t high;
    int64_t low;
    int32_t bits;
} tr_fixed_sum;

TR_INLINE tr_fixed_sum tr_fixed_sum_for(int64_t term_count)
{
    int32_t bits = 26 + (int32_t)tr_leading_zeros((uint32_t)term_count);
    tr_fixed_sum sum = {0, 0, bits < 45 ? bits : 45};
    return sum;
}

TR_INLINE tr_fixed_sum tr_fixed_add(tr_fixed_sum sum, double term)
{
    /* Adding this rounds to a whole number, and leaves it in the low bits. */
    const double rounder = 0x1.8p52;
    double unit = tr_power_of_two(sum.bits);
    double high = term * unit + rounder;
    double low = (term * unit - (high - rounder)) * unit + rounder;
    sum.high += (int64_t)(tr_bits_of(high) - tr_bits_of(rounder));
    sum.low += (int64_t)(tr_bits_of(low) - tr_bits_of(rounder));
    return sum;
}

TR_INLINE double tr_fixed_total(tr_fixed_sum sum, tr_crew crew)
{
    int64_t low = tr_crew_sum(crew, sum.low);
    int64_t high = tr_crew_sum(crew, sum.high);
    /* Two parts that doubles hold exactly, so that the total is rounded once. */
    int64_t whole = (int64_t)1 << sum.bits;
    high += low / whole;
    int64_t rest = high % 128 * whole + low % whole;
    double step = tr_power_of_two(-sum.bits);
    return ((double)(high - high % 128) + (double)rest * step) * step;
}

TR_INLINE double tr_scaled_sum(TR_GLOBAL const double *values, uint32_t count, tr_survey survey,
                               double scale, tr_crew crew)
{
    tr_fixed_sum sum = tr_fixed_sum_for(survey.count);
    TR_EACH_ROW (row, count)
        sum = tr_fixed_add(sum, values[row] == values[row] ? values[row] * scale : 0);
    return tr_fixed_total(sum, crew);
}

/* Of the values times `scale`. The sum of the deviations corrects for the rounding of `mean`. */
TR_INLINE double tr_scaled_deviation(TR_GLOBAL const double *values, uint32_t count,
                                     tr_survey survey, double scale, double mean, double ddof,
                                     tr_crew crew)
{
    int32_t exponent = tr_common_exponent(survey.least * scale - mean, survey.most * scale - mean);
    double zoom = tr_power_of_two(-exponent);
    tr_fixed_sum deviations = tr_fixed_sum_for(survey.count);
    tr_fixed_sum squares = deviations;
    TR_EACH_ROW (row, count) {
        double deviation = values[row] == values[row] ? (values[row] * scale - mean) * zoom : 0;
        deviations = tr_fixed_add(deviations, deviation);
        squares = tr_fixed_add(squares, deviation * deviation);
    }
    double error = tr_fixed_total(deviations, crew);
    double spread = tr_fixed_total(squares, crew) - error * error / (double)survey.count;
    double freedom = (double)survey.count - ddof;
    return freedom > 0 ? sqrt((spread > 0 ? spread : 0) / freedom) * tr_power_of_two(exponent)
                       : TR_NAN;
}

TR_INLINE double tr_clamp(double number, double least, double most)
{
    return number < least ? least : number > most ? most : number;
}

TR_INLINE double tr_moment(TR_GLOBAL const double *values, uint32_t count, tr_survey survey,
                           tr_column_job job, tr_crew crew)
{
    int32_t exponent = tr_common_exponent(survey.least, survey.most);
    double scale = tr_power_of_two(-exponent);
    double sum = tr_scaled_sum(values, count, survey, scale, crew);
    double mean = tr_clamp(sum / (double)survey.count, survey.least * scale, survey.most * scale);
    double result = job.kind == TR_CROSS_SUM ? sum : mean;
    if (job.kind == TR_CROSS_STDDEV)
        result = tr_scaled_deviation(values, count, survey, scale, mean, job.argument, crew);
    return result * tr_power_of_two(exponent);
}

/* The k-th value is the largest whose lowest rank is at most k. */
TR_INLINE double tr_quantile(TR_GLOBAL const double *values, TR_GLOBAL const double *lowest_ranks,
                             uint32_t count, tr_survey survey, double fraction, tr_crew crew)
{
    double place = fraction * (double)(survey.count - 1);
    double before = (double)(int64_t)place;
    int64_t lower = TR_NO_ORDER;
    int64_t upper = TR_NO_ORDER;
    TR_EACH_ROW (row, count) {
        lower = tr_max_if(lowest_ranks[row] <= before + 1, tr_signed_order(values[row]), lower);
        upper = tr_max_if(lowest_ranks[row] <= before + 2, tr_signed_order(values[row]), upper);
    }
    double low = tr_from_signed_order(tr_crew_max(crew, lower));
    double high = tr_from_signed_order(tr_crew_max(crew, upper));
    double weight = place - before;
    /* The second form is for neighbours whose difference overflows. */
    double between = high - low <= 0x1.fffffffffffffp1023 ? low + (high - low) * weight
                                                          : low * (1 - weight) + high * weight;
    return tr_clamp(between, low, high);
}

TR_INLINE int64_t tr_count_values(TR_GLOBAL const double *values, uint32_t count, tr_crew crew)
{
    int64_t defined = 0;
    TR_EACH_ROW (row, count)
        defined += values[row] == values[row];
    return tr_crew_sum(crew, defined);
}

TR_INLINE void tr_divide_by_count(TR_GLOBAL double *ranks, uint32_t count, tr_crew crew)
{
    double defined = (double)tr_count_values(ranks, count, crew);
    TR_EACH_ROW (row, count)
        ranks[row] = tr_finite(ranks[row] / defined);
}

/* For a quantile, `results` must hold the values' lowest ranks. */
TR_INLINE void tr_aggregate(TR_GLOBAL const double *values, TR_GLOBAL double *results,
                            uint32_t count, tr_column_job job, tr_crew crew)
{
    tr_survey survey = {0, 0, 0};
    if (job.kind == TR_CROSS_COUNT)
        survey.count = tr_count_values(values, count, crew);
    else
        survey = tr_survey_values(values, count, crew);
    double result;
    if (job.kind == TR_CROSS_COUNT)
        result = (double)survey.count;
    else if (survey.count == 0)
        result = TR_NAN;
    else if (job.kind == TR_CROSS_MIN)
        result = survey.least;
    else if (job.kind == TR_CROSS_MAX)
        result = survey.most;
    else if (job.kind == TR_CROSS_QUANTILE)
        result = tr_quantile(values, results, count, survey, job.argument, crew);
    else
        result = tr_moment(values, count, survey, job, crew);
    result = tr_finite(result);
    TR_EACH_ROW (row, count)
        results[row] = result;
}

#endif
