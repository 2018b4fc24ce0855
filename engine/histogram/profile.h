/* A price profile, and how it is made from a histogram of prices. */
#ifndef TR_PROFILE_H
#define TR_PROFILE_H

#include "engine/histogram/histograms.h"
#include "engine/options/settings.h"

enum { TR_BIN_PRICE, TR_BIN_TICKS, TR_BIN_VOLUME, TR_BIN_COLUMNS };

enum {
    TR_SUMMARY_TICKS,
    TR_SUMMARY_VOLUME,
    TR_SUMMARY_LOW,
    TR_SUMMARY_HIGH,
    TR_SUMMARY_POINT_OF_CONTROL,
    TR_SUMMARY_VALUE_AREA_LOW,
    TR_SUMMARY_VALUE_AREA_HIGH,
    TR_SUMMARY_STEP,
    TR_SUMMARY_COLUMNS
};

/* Of one symbol in one period. Prices are the lower edges of bins, and NaN is undefined. */
typedef struct {
    int64_t time_ns;
    uint32_t symbol;
    double summary[TR_SUMMARY_COLUMNS];
    size_t bin_count;
    const double *bins[TR_BIN_COLUMNS];
} tr_price_profile;

/* Start zeroed. */
typedef struct {
    tr_step step;
    double low; /* prices in [low, high) count */
    double high;
    size_t dense_count; /* the bins from `low` to `high`; 0 for only those that hold ticks */
    double value_share;
    bool has_volume;
    double *numbers; /* the last profile's bins */
    size_t capacity;
} tr_profile_maker;

bool tr_profile_maker_open(tr_profile_maker *maker, const tr_profile_settings *settings,
                           bool has_volume, tr_error *err);
void tr_profile_maker_free(tr_profile_maker *maker);

/* Fills in the summary and the bins, which are borrowed until the next call. */
bool tr_profile_make(tr_profile_maker *maker, tr_histogram prices, tr_price_profile *profile,
                     tr_error *err);

#endif
