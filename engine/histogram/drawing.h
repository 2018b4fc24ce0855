/* Makes a symbol's profile from its cells. */
#ifndef TR_DRAWING_H
#define TR_DRAWING_H

#include "engine/histogram/histograms.h"
#include "engine/histogram/profile.h"

/* What the settings step, range and value-area ask for. */
typedef struct {
    tr_step step;
    double low; /* prices in [low, high) count */
    double high;
    size_t dense_count; /* the bins from `low` to `high`; 0 for only those that hold ticks */
    double value_share;
    bool has_volume;
} tr_profile_style;

bool tr_profile_style_read(tr_profile_style *style, const tr_profile_settings *settings,
                           tr_error *err);

/* Memory for a profile's bins. Start zeroed. */
typedef struct {
    double *numbers;
    size_t capacity;
} tr_drawing;

/* Fills in the summary and the bins, which are borrowed from the drawing. */
bool tr_draw_profile(tr_drawing *drawing, const tr_profile_style *style, const tr_filled_bin *cells,
                     size_t count, tr_price_profile *profile, tr_error *err);

#endif
