/* What looks suspect in rows: gaps, duplicates, impossible bars and outliers. */
#ifndef TR_SURVEY_H
#define TR_SURVEY_H

#include "engine/base/batch.h"
#include "engine/base/calendar.h"
#include "engine/base/symbols.h"
#include "feeds/input/counted.h"

enum { TR_STEP_SIZES = 64, TR_SURVEY_SYMBOLS = 8 };

/* Start zeroed, with the first three set. */
typedef struct {
    const tr_layout *layout;
    const tr_symbols *symbols;
    const tr_calendar *calendar;

    uint64_t rows;
    uint64_t times; /* different ones */
    size_t symbol_count;
    uint32_t first_symbols[TR_SURVEY_SYMBOLS];
    int64_t first_ns;
    int64_t last_ns;
    uint64_t steps[TR_STEP_SIZES]; /* between times, by their power of two */
    uint64_t closures;             /* nights and weekends, counted as steps of a day */
    uint64_t longest_step_ns;
    int64_t longest_step_end_ns;
    struct tr_symbol_survey *by_symbol;
    size_t capacity;
    tr_counted missing_bars;
    tr_counted duplicates;
    tr_counted high_below_low;
    tr_counted outside_range;
    tr_counted crossed_quotes;
    tr_counted not_positive;
    tr_counted negative_volume;
    tr_counted outliers;
} tr_file_survey;

static inline tr_excerpt tr_survey_time(const tr_file_survey *survey, int64_t time_ns)
{
    return tr_show_time(survey->calendar, survey->layout->dates_only, time_ns);
}

/* Takes rows in time order. */
bool tr_survey_add(tr_file_survey *survey, const tr_batch *rows, tr_error *err);
bool tr_survey_report(const tr_file_survey *survey, tr_notes *notes, tr_error *err);

/* Frees its memory, and leaves it ready to start again. */
void tr_survey_clear(tr_file_survey *survey);

#endif
