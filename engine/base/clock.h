#ifndef TR_CLOCK_H
#define TR_CLOCK_H

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define TR_MILLISECOND_NS 1000000LL
#define TR_SECOND_NS 1000000000LL
#define TR_MINUTE_NS (60 * TR_SECOND_NS)
#define TR_DAY_NS (86400 * TR_SECOND_NS)

static inline int64_t tr_later_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t tr_earlier_of(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* How many of these ordered times are not after that one. It costs the logarithm of the answer. */
static inline size_t tr_count_until(const int64_t *times, size_t count, int64_t time_ns)
{
    size_t low = 0, high = 0;
    for (; high < count && times[high] <= time_ns; high = 2 * high + 1)
        low = high + 1;
    for (high = high < count ? high : count; low < high;) {
        size_t middle = (low + high) / 2;
        if (times[middle] <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline size_t tr_count_before(const int64_t *times, size_t count, int64_t time_ns)
{
    return time_ns == INT64_MIN ? 0 : tr_count_until(times, count, time_ns - 1);
}

/* The place after the last of these ordered times that equals times[at]. */
static inline size_t tr_time_end(const int64_t *times, size_t count, size_t at)
{
    return at + tr_count_until(times + at, count - at, times[at]);
}

static inline int64_t tr_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * TR_SECOND_NS + now.tv_nsec;
}

/* For intervals: never steps back. */
static inline int64_t tr_steady_ns(void)
{
    return tr_clock_ns(CLOCK_MONOTONIC);
}

static inline int64_t tr_wall_ns(void)
{
    return tr_clock_ns(CLOCK_REALTIME);
}

#endif
