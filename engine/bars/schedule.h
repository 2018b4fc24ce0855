/* Where bars begin and end, and which hours count: the settings bar and hours. */
#ifndef TR_SCHEDULE_H
#define TR_SCHEDULE_H

#include "engine/base/calendar.h"
#include "engine/options/settings.h"

typedef struct {
    const tr_calendar *calendar;
    tr_bar_unit unit;
    int64_t length; /* in that unit */
    tr_hours hours;
} tr_schedule;

static inline tr_schedule tr_schedule_of(tr_bar_length length, tr_hours hours,
                                         const tr_calendar *calendar)
{
    return (tr_schedule){calendar, length.unit, length.count, hours};
}

/* Refuses a schedule that needs times of day, where the input has only dates. */
bool tr_schedule_check(const tr_schedule *schedule, bool dates_only, tr_error *err);

/* The bar that holds a time. Without a length that is the time alone. */
tr_period tr_schedule_bar(const tr_schedule *schedule, int64_t time_ns);

/* Whether a time is inside the hours. The answer holds throughout *same. */
bool tr_schedule_inside(const tr_schedule *schedule, int64_t time_ns, tr_period *same);

/* The first bar from `time_ns` on that reaches into the hours. */
tr_period tr_schedule_next(const tr_schedule *schedule, int64_t time_ns);

/* Roughly how many such bars a period holds. */
double tr_schedule_count(const tr_schedule *schedule, tr_period period);

#endif
