/* The calendar against the C library's own reading of the same zones. */
#include "engine/base/bytes.h"
#include "engine/base/calendar.h"
#include "engine/base/memory.h"
#include "engine/base/random.h"
#include "engine/base/zone.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define HOUR_NS (3600 * TR_SECOND_NS)

static const char *const zones[] = {"America/New_York",  "Europe/Dublin",     "Australia/Lord_Howe",
                                    "Asia/Kolkata",      "Pacific/Apia",      "America/Nuuk",
                                    "America/Sao_Paulo", "Africa/Casablanca", "America/Havana"};

static tr_calendar *calendar_of(const char *zone, const char *day_start)
{
    tr_error err;
    tr_calendar *calendar = tr_calendar_new(zone, day_start, &err);
    if (!calendar) fail_msg("%s", err.message);
    return calendar;
}

static int64_t at(int year, int month, int day, int hour, int minute)
{
    struct tm parts = {
        .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day, .tm_hour = hour};
    return (timegm(&parts) + minute * 60) * TR_SECOND_NS;
}

static void offsets_match_the_c_library(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t zone = 0; zone < TR_COUNT(zones); zone++) {
        tr_calendar *calendar = calendar_of(zones[zone], NULL);
        setenv("TZ", zones[zone], 1);
        tzset();
        for (int i = 0; i < 20000; i++) {
            time_t second = (int64_t)(tr_random(&seed) % 10000000) * 1800 - 9000000000 - i % 2;
            struct tm parts;
            localtime_r(&second, &parts);
            int64_t local_ns = tr_calendar_to_local(calendar, second * TR_SECOND_NS);
            assert_int_equal(local_ns, (second + parts.tm_gmtoff) * TR_SECOND_NS);
            int64_t first_ns = tr_calendar_to_utc(calendar, local_ns);
            assert_true(first_ns <= second * TR_SECOND_NS);
            assert_int_equal(tr_calendar_to_local(calendar, first_ns), local_ns);
        }
        tr_calendar_free(calendar);
    }
}

static void repeated_and_skipped_readings_use_the_old_offset(void **state)
{
    (void)state;
    tr_calendar *calendar = calendar_of("America/New_York", NULL);
    assert_int_equal(tr_calendar_to_utc(calendar, at(2025, 11, 2, 1, 30)), at(2025, 11, 2, 5, 30));
    assert_int_equal(tr_calendar_to_utc(calendar, at(2025, 11, 2, 2, 0)), at(2025, 11, 2, 7, 0));
    assert_int_equal(tr_calendar_to_utc(calendar, at(2025, 3, 9, 2, 30)), at(2025, 3, 9, 7, 30));
    assert_int_equal(tr_calendar_to_utc(calendar, at(2025, 3, 9, 3, 0)), at(2025, 3, 9, 7, 0));
    tr_calendar_free(calendar);
}

static void days_tile_time_through_clock_changes(void **state)
{
    (void)state;
    const char *const starts[] = {NULL, "01:30", "02:30", "17:00", "23:30"};
    for (size_t i = 0; i < TR_COUNT(zones) * TR_COUNT(starts); i++) {
        tr_calendar *calendar =
            calendar_of(zones[i / TR_COUNT(starts)], starts[i % TR_COUNT(starts)]);
        for (int64_t t = at(2011, 1, 1, 0, 0); t < at(2012, 2, 1, 0, 0); t += HOUR_NS / 2) {
            int64_t day = tr_calendar_day(calendar, t);
            assert_true(tr_calendar_day_start(calendar, day) <= t);
            assert_true(t < tr_calendar_day_start(calendar, day + 1));
        }
        int64_t first = tr_calendar_day(calendar, INT64_MIN);
        int64_t last = tr_calendar_day(calendar, INT64_MAX);
        assert_int_equal(tr_calendar_day_start(calendar, first), INT64_MIN);
        assert_int_equal(tr_calendar_day_start(calendar, last + 1), INT64_MAX);
        tr_calendar_free(calendar);
    }
}

static void dates_match_the_c_library(void **state)
{
    (void)state;
    for (int64_t days = -800000; days < 150000; days++) {
        time_t second = days * 86400;
        struct tm parts;
        gmtime_r(&second, &parts);
        int year, month, day;
        tr_date_from_days(days, &year, &month, &day);
        assert_true(year == parts.tm_year + 1900 && month == parts.tm_mon + 1);
        assert_int_equal(day, parts.tm_mday);
        assert_int_equal(tr_days_from_date(year, month, day), days);
    }
}

static void times_are_written_as_sqlite_does(void **state)
{
    (void)state;
    const struct {
        int64_t time_ns;
        bool dates_only;
        const char *text;
    } cases[] = {{0, false, "1970-01-01 00:00:00"},
                 {-1000000, false, "1969-12-31 23:59:59.999"},
                 {1500, false, "1970-01-01 00:00:00.000001500"},
                 {120000, false, "1970-01-01 00:00:00.000120"},
                 {INT64_MIN, false, "1677-09-21 00:12:43.145224192"},
                 {INT64_MAX, false, "2262-04-11 23:47:16.854775807"},
                 {at(2025, 3, 9, 20, 59), true, "2025-03-09"},
                 {at(2025, 3, 9, 21, 0), true, "2025-03-10"}};
    tr_calendar *calendar = calendar_of("America/New_York", "17:00");
    for (size_t i = 0; i < TR_COUNT(cases); i++) {
        char text[TR_TIME_TEXT_BYTES];
        size_t length = tr_time_text(calendar, cases[i].dates_only, cases[i].time_ns, text);
        assert_string_equal(text, cases[i].text);
        assert_int_equal(length, strlen(text));
    }
    tr_calendar_free(calendar);
}

static void offsets_are_zones(void **state)
{
    (void)state;
    const char *const names[] = {"+05:30", "+0530", "UTC+5:30", "-03", "GMT-3", "utc", "Z"};
    const int minutes[] = {330, 330, 330, -180, -180, 0, 0};
    for (size_t i = 0; i < TR_COUNT(names); i++) {
        tr_calendar *calendar = calendar_of(names[i], NULL);
        assert_int_equal(tr_calendar_to_local(calendar, 0), minutes[i] * 60 * TR_SECOND_NS);
        tr_calendar_free(calendar);
    }
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    tr_error err;
    int64_t ns;
    const char *const names[] = {"", "Mars/Base", "America", "../zoneinfo/UTC", "+24:00", "+05:3"};
    for (size_t i = 0; i < TR_COUNT(names); i++) {
        assert_null(tr_calendar_new(names[i], NULL, &err));
        assert_non_null(strstr(err.message, "unknown time zone"));
    }
    const char *const clocks[] = {"", "17", "17:0", "17:60", "24:01", "1:2:30", "5pm", ":30"};
    for (size_t i = 0; i < TR_COUNT(clocks); i++)
        assert_null(tr_calendar_new(NULL, clocks[i], &err));
    const char *const lengths[] = {"", "m", "5", "1.5h", "-1s", "1mo", "99999999999999999999s"};
    for (size_t i = 0; i < TR_COUNT(lengths); i++)
        assert_false(tr_parse_duration(lengths[i], strlen(lengths[i]), &ns));
    assert_true(tr_parse_duration("250ms", 5, &ns));
    assert_int_equal(ns, 250000000);
}

static void a_cut_off_zone_file_is_refused(void **state)
{
    (void)state;
    tr_error err;
    tr_bytes file = {0};
    assert_true(tr_bytes_add_file(&file, "/usr/share/zoneinfo/Europe/London", 1 << 20, &err));
    for (size_t length = 0; length <= file.length; length++) {
        tr_zone zone = {0};
        assert_int_equal(tr_zone_parse(&zone, file.data, length, &err), length == file.length);
        free(zone.spans);
    }
    tr_bytes_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_match_the_c_library),
        cmocka_unit_test(repeated_and_skipped_readings_use_the_old_offset),
        cmocka_unit_test(days_tile_time_through_clock_changes),
        cmocka_unit_test(dates_match_the_c_library),
        cmocka_unit_test(times_are_written_as_sqlite_does),
        cmocka_unit_test(offsets_are_zones),
        cmocka_unit_test(mistakes_are_refused),
        cmocka_unit_test(a_cut_off_zone_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
