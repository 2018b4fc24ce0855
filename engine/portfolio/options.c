#include "engine/portfolio/options.h"

#include "engine/base/letters.h"
#include "engine/base/value.h"

#include <stdio.h>

static bool skip(const char **text, char c)
{
    if (**text != c) return false;
    ++*text;
    return true;
}

bool tr_scan_count(const char **text, size_t lowest, size_t highest, size_t *out)
{
    size_t count = 0;
    if (!tr_is_digit(**text)) return false;
    for (; tr_is_digit(**text); ++*text)
        if (__builtin_mul_overflow(count, 10, &count) ||
            __builtin_add_overflow(count, **text - '0', &count))
            return false;
    if (count < lowest || count > highest) return false;
    *out = count;
    return true;
}

static int scan_sign(const char **text)
{
    if (skip(text, '-')) return -1;
    skip(text, '+');
    return 1;
}

bool tr_scan_scientific(const char **text, tr_scientific *out)
{
    enum { MAX_EXPONENT = 400 };
    tr_scientific number = {0};
    int sign = scan_sign(text);
    bool any = false;
    for (bool fraction = false; tr_is_digit(**text) || (!fraction && **text == '.'); ++*text) {
        if (**text == '.') {
            fraction = true;
            continue;
        }
        if (number.digits >= tr_integer_power_of_ten[17] || number.exponent < -MAX_EXPONENT)
            return false;
        number.digits = number.digits * 10 + (**text - '0');
        number.exponent -= fraction;
        any = true;
    }
    if (skip(text, 'e') || skip(text, 'E')) {
        int exponent_sign = scan_sign(text);
        size_t exponent;
        if (!tr_scan_count(text, 0, MAX_EXPONENT, &exponent)) return false;
        number.exponent += exponent_sign * (int)exponent;
    }
    number.digits *= sign;
    *out = number;
    return any;
}

double tr_scientific_double(tr_scientific number)
{
    return tr_value_double(tr_value_from_scientific(number.digits, number.exponent));
}

bool tr_scan_number(const char **text, double *out)
{
    tr_scientific number;
    if (!tr_scan_scientific(text, &number)) return false;
    *out = tr_scientific_double(number);
    return !isnan(*out);
}

void tr_option_error(const char *name, const char *value, const char *wanted, tr_error *err)
{
    tr_fail_usage(err, "--%s needs %s, not '%s'", name, wanted, tr_show(value, strlen(value)).text);
}

bool tr_option_number(const tr_settings *settings, const char *name, double lowest, double highest,
                      double *out, tr_error *err)
{
    const char *value = tr_settings_get(settings, name);
    const char *at = value;
    if (!value || (tr_scan_number(&at, out) && !*at && *out >= lowest && *out <= highest))
        return true;
    char wanted[80];
    snprintf(wanted, sizeof wanted, "a number from %g to %g", lowest, highest);
    return tr_option_fail(name, value, wanted, err);
}

static bool scan_date(const char **text, int64_t *days)
{
    size_t year, month, day;
    if (!tr_scan_count(text, 1678, 2261, &year) || !skip(text, '-') ||
        !tr_scan_count(text, 1, 12, &month) || !skip(text, '-') ||
        !tr_scan_count(text, 1, 31, &day))
        return false;
    *days = tr_days_from_date((int)year, (int)month, (int)day);
    int real_year, real_month, real_day;
    tr_date_from_days(*days, &real_year, &real_month, &real_day);
    return real_day == (int)day;
}

static bool scan_clock(const char **text, int64_t *clock_ns)
{
    size_t length = strspn(*text, "0123456789:");
    if (!tr_parse_clock(*text, length, clock_ns)) return false;
    *text += length;
    if (skip(text, '.'))
        for (int64_t unit = TR_SECOND_NS / 10; unit && tr_is_digit(**text); unit /= 10)
            *clock_ns += (*(*text)++ - '0') * unit;
    return true;
}

static bool parse_time(const char *text, const tr_calendar *calendar, bool last, int64_t *out)
{
    const char *at = text;
    size_t time_ns;
    if (tr_scan_count(&at, 0, INT64_MAX, &time_ns) && !*at) {
        *out = (int64_t)time_ns;
        return true;
    }
    int64_t day, clock_ns;
    if (!scan_date(&text, &day)) return false;
    if (!*text) {
        *out = tr_calendar_day_start(calendar, day + last) - last;
        return true;
    }
    if ((!skip(&text, ' ') && !skip(&text, 'T')) || !scan_clock(&text, &clock_ns)) return false;
    *out = day * TR_DAY_NS + clock_ns;
    if (!skip(&text, 'Z')) *out = tr_calendar_to_utc(calendar, *out);
    return !*text;
}

bool tr_option_time(const tr_settings *settings, const char *name, const tr_calendar *calendar,
                    bool last, int64_t *out, tr_error *err)
{
    const char *value = tr_settings_get(settings, name);
    return !value || parse_time(value, calendar, last, out) ||
           tr_option_fail(name, value, "a time such as 2024-01-31 or '2024-01-31 09:30'", err);
}
