/* Where bars begin and end, and which hours count: the settings bar and hours. */
#ifndef TR_SCHEDULE_H
#define TR_SCHEDULE_H

#include "engine/base/calendar.h"
#include "engine/base/settings.h"

#define TR_MAX_SESSIONS 8

/* The times [start_ns, end_ns). */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
} tr_period;

static inline bool tr_period_holds(tr_period period, int64_t time_ns)
{
    return time_ns >= period.start_ns && time_ns < period.end_ns;
}

typedef enum { TR_BAR_NONE, TR_BAR_NS, TR_BAR_DAYS, TR_BAR_WEEKS, TR_BAR_MONTHS } tr_bar_unit;

typedef struct {
    const tr_calendar *calendar;
    tr_bar_unit unit;
    int64_t length;       /* in that unit */
    size_t session_count; /* 0 for all hours */
    /* Readings of the wall clock. One that ends before it starts runs through midnight. */
    tr_period sessions[TR_MAX_SESSIONS];
} tr_schedule;

/* Borrows the calendar. */
bool tr_schedule_read(tr_schedule *schedule, const tr_settings *settings,
                      const tr_calendar *calendar, tr_error *err);

/* The bar that holds a time. Without a length that is the time alone. */
tr_period tr_schedule_bar(const tr_schedule *schedule, int64_t time_ns);

/* Whether a time is inside the hours. The answer holds throughout *same. */
bool tr_schedule_inside(const tr_schedule *schedule, int64_t time_ns, tr_period *same);

/* The first bar from `time_ns` on that reaches into the hours. */
tr_period tr_schedule_next(const tr_schedule *schedule, int64_t time_ns);

/* Roughly how many such bars a period holds. */
double tr_schedule_count(const tr_schedule *schedule, tr_period period);

#endif
