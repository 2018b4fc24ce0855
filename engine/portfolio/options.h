/* Numbers and times in the settings of backtests and factor reports. */
#ifndef TR_BACKTEST_OPTIONS_H
#define TR_BACKTEST_OPTIONS_H

#include "engine/base/calendar.h"
#include "engine/base/settings.h"

/* digits * 10^exponent */
typedef struct {
    int64_t digits;
    int exponent;
} tr_scientific;

/* Each reads from *text and moves it past what was read. A number has at most 18 digits. */
bool tr_scan_scientific(const char **text, tr_scientific *out);
bool tr_scan_number(const char **text, double *out);
bool tr_scan_count(const char **text, size_t lowest, size_t highest, size_t *out);

/* NaN if no double holds it. */
double tr_scientific_double(tr_scientific number);

/* Refuses a setting's value, and says what was `wanted`. */
void tr_option_error(const char *name, const char *value, const char *wanted, tr_error *err);
#define tr_option_fail(name, value, wanted, err) \
    (tr_option_error(name, value, wanted, err), tr_failed())

/* These leave *out as it was when the setting is not given. */
bool tr_option_number(const tr_settings *settings, const char *name, double lowest, double highest,
                      double *out, tr_error *err);

/* A date stands for its trading day: its first moment, or with `last` its last. A time of day is
 * local unless it ends in Z. A whole number is a time_ns. */
bool tr_option_time(const tr_settings *settings, const char *name, const tr_calendar *calendar,
                    bool last, int64_t *out, tr_error *err);

#endif
