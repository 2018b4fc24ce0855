/* The ranks and aggregates over the symbols of one time. */
#ifndef TR_CROSS_SECTION_KIND_H
#define TR_CROSS_SECTION_KIND_H

/* All leave undefined inputs out. A rank is undefined where its input is. An aggregate is given to
 * every row of its time or group; over no values it is undefined, except that a count is 0. */
typedef enum {
    TR_CROSS_RANK_AVERAGE,
    TR_CROSS_RANK_MIN,
    TR_CROSS_RANK_MAX,
    TR_CROSS_RANK_DENSE,
    TR_CROSS_RANK_ORDINAL, /* ties in the order of the rows */
    TR_CROSS_COUNT,
    TR_CROSS_SUM,
    TR_CROSS_MEAN,   /* of equal values, exactly that value */
    TR_CROSS_STDDEV, /* the argument is ddof; of equal values, exactly 0 */
    TR_CROSS_MIN,
    TR_CROSS_MAX,
    TR_CROSS_QUANTILE, /* the argument is in [0, 1]; interpolates linearly */
    TR_CROSS_PCT_RANK  /* the average rank over the count, in one column instead of three */
} tr_cross_section_kind;

#endif
