#include "engine/base/zone.h"

#include "engine/base/bytes.h"
#include "engine/base/calendar.h"
#include "engine/base/letters.h"
#include "engine/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { HOUR = 3600, DAY = 86400, FIRST_YEAR = 1677, LAST_YEAR = 2262, MAX_FILE_BYTES = 1 << 18 };

#define LAST_SECOND (INT64_MAX / TR_SECOND_NS)

/* Changes must come in order; one at the time of the last replaces it. */
static bool add_change(tr_zone *zone, int64_t second, int64_t offset, tr_error *err)
{
    if (offset <= -TR_MAX_OFFSET_SECONDS || offset >= TR_MAX_OFFSET_SECONDS)
        return tr_fail(err, "an offset is out of range");
    if (second > LAST_SECOND) return true;
    tr_zone_span span = {second < -LAST_SECOND ? INT64_MIN : second * TR_SECOND_NS,
                         offset * TR_SECOND_NS};
    if (zone->count && zone->spans[zone->count - 1].start_ns > span.start_ns)
        return tr_fail(err, "its changes are out of order");
    if (zone->count && zone->spans[zone->count - 1].start_ns == span.start_ns) zone->count--;
    if (zone->count && zone->spans[zone->count - 1].offset_ns == span.offset_ns) return true;
    if (!TR_GROW(zone->spans, zone->capacity, zone->count + 1, err)) return false;
    zone->spans[zone->count++] = span;
    return true;
}

static bool take_number(const char **text, int most_digits, int least, int most, int *number)
{
    if (!tr_is_digit(**text)) return false;
    for (*number = 0; most_digits-- && tr_is_digit(**text); ++*text)
        *number = *number * 10 + (**text - '0');
    return *number >= least && *number <= most;
}

/* [+-]h[:mm[:ss]] */
static bool take_seconds(const char **text, int *total)
{
    int hours, minutes = 0, seconds = 0;
    bool negative = !tr_skip(text, '+') && tr_skip(text, '-');
    if (!take_number(text, 3, 0, 167, &hours)) return false;
    if (tr_skip(text, ':') && !take_number(text, 2, 0, 59, &minutes)) return false;
    if (tr_skip(text, ':') && !take_number(text, 2, 0, 59, &seconds)) return false;
    *total = (hours * HOUR + minutes * 60 + seconds) * (negative ? -1 : 1);
    return true;
}

/* EST or <+0530> */
static bool skip_abbreviation(const char **text)
{
    const char *start = *text;
    if (tr_skip(text, '<')) {
        *text += strcspn(*text, ">");
        return tr_skip(text, '>');
    }
    while (tr_is_letter(**text))
        ++*text;
    return *text > start;
}

/* When the clock changes each year. */
typedef struct {
    enum { WEEK_OF_MONTH, DAY_WITHOUT_LEAP, DAY_FROM_ZERO } form;
    int month, week, day, second;
} yearly_change;

/* ,(Mm.w.d | Jn | n)[/time] */
static bool take_yearly_change(const char **text, yearly_change *change)
{
    bool ok = tr_skip(text, ',');
    if (tr_skip(text, 'M')) {
        change->form = WEEK_OF_MONTH;
        ok = ok && take_number(text, 2, 1, 12, &change->month) && tr_skip(text, '.') &&
             take_number(text, 1, 1, 5, &change->week) && tr_skip(text, '.') &&
             take_number(text, 1, 0, 6, &change->day);
    } else {
        change->form = tr_skip(text, 'J') ? DAY_WITHOUT_LEAP : DAY_FROM_ZERO;
        ok = ok && take_number(text, 3, change->form == DAY_WITHOUT_LEAP, 365, &change->day);
    }
    change->second = 2 * HOUR;
    return ok && (!tr_skip(text, '/') || take_seconds(text, &change->second));
}

static int64_t day_of_change(const yearly_change *change, int year)
{
    if (change->form == DAY_FROM_ZERO) return tr_days_from_date(year, 1, 1) + change->day;
    if (change->form == DAY_WITHOUT_LEAP)
        return change->day < 60 ? tr_days_from_date(year, 1, 1) + change->day - 1
                                : tr_days_from_date(year, 3, 1) + change->day - 60;
    int64_t first = tr_days_from_date(year, change->month, 1);
    int64_t next = tr_days_from_date(year + change->month / 12, change->month % 12 + 1, 1);
    int64_t weekday = (first % 7 + 11) % 7; /* 1970-01-01 was a Thursday */
    int64_t day = first + (change->day - weekday + 7) % 7 + (change->week - 1) * 7;
    return day < next ? day : day - 7;
}

/* Spells out a POSIX rule such as EST5EDT,M3.2.0,M11.1.0 for all years after `after`. */
static bool add_rule(tr_zone *zone, const char *rule, int64_t after, tr_error *err)
{
    int west[2] = {0}; /* of standard time, then of summer time */
    yearly_change leaving[2] = {0};
    if (!*rule) return true;
    bool ok = skip_abbreviation(&rule) && take_seconds(&rule, &west[0]);
    if (ok && !*rule) return true;
    west[1] = west[0] - HOUR;
    ok = ok && skip_abbreviation(&rule) && (*rule == ',' || take_seconds(&rule, &west[1])) &&
         take_yearly_change(&rule, &leaving[0]) && take_yearly_change(&rule, &leaving[1]);
    if (!ok || *rule) return tr_fail(err, "its rule for future years is malformed");

    for (int year = FIRST_YEAR; year <= LAST_YEAR; year++) {
        int64_t at[2];
        for (int i = 0; i < 2; i++)
            at[i] = day_of_change(&leaving[i], year) * DAY + leaving[i].second + west[i];
        for (int step = 0; step < 2; step++) {
            int i = at[0] <= at[1] ? step : !step;
            if (at[i] > after && !add_change(zone, at[i], -west[!i], err)) return false;
        }
    }
    return true;
}

static int64_t signed_big_endian(const unsigned char *bytes, size_t length)
{
    uint64_t number = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < length; i++)
        number = number << 8 | bytes[i];
    return (int64_t)number;
}

typedef struct {
    bool has_next;
    size_t time_bytes, change_count, type_count, leap_count;
    const unsigned char *times, *type_of_change, *types;
} data_block;

enum { HEADER_BYTES = 44, TYPE_BYTES = 6 };

static bool take_block(tr_cursor *in, size_t time_bytes, data_block *block)
{
    enum { UT_FLAGS, STANDARD_FLAGS, LEAPS, CHANGES, TYPES, LETTERS, COUNTS };
    const unsigned char *header = tr_cursor_take(in, HEADER_BYTES);
    if (!header || memcmp(header, "TZif", 4) != 0) return false;
    size_t count[COUNTS];
    for (size_t i = 0; i < COUNTS; i++)
        count[i] = (uint32_t)signed_big_endian(header + 20 + 4 * i, 4);
    *block = (data_block){.has_next = header[4] >= '2',
                          .time_bytes = time_bytes,
                          .change_count = count[CHANGES],
                          .type_count = count[TYPES],
                          .leap_count = count[LEAPS]};
    block->times = tr_cursor_take(in, count[CHANGES] * time_bytes);
    block->type_of_change = tr_cursor_take(in, count[CHANGES]);
    block->types = tr_cursor_take(in, count[TYPES] * TYPE_BYTES);
    tr_cursor_take(in, count[LETTERS] + count[LEAPS] * (time_bytes + 4) + count[STANDARD_FLAGS] +
                           count[UT_FLAGS]);
    return !in->failed && count[TYPES] > 0;
}

bool tr_zone_parse(tr_zone *zone, const char *data, size_t length, tr_error *err)
{
    tr_cursor in = {.at = data, .left = length};
    data_block block;
    if (!take_block(&in, 4, &block) || (block.has_next && !take_block(&in, 8, &block)))
        return tr_fail(err, "this is not a whole TZif file");
    if (block.leap_count) return tr_fail(err, "it counts leap seconds, which epoch times do not");

    int64_t second = INT64_MIN;
    if (!add_change(zone, second, signed_big_endian(block.types, 4), err)) return false;
    for (size_t i = 0; i < block.change_count; i++) {
        size_t type = block.type_of_change[i];
        if (type >= block.type_count) return tr_fail(err, "a change has no offset");
        second = signed_big_endian(block.times + i * block.time_bytes, block.time_bytes);
        if (!add_change(zone, second, signed_big_endian(block.types + type * TYPE_BYTES, 4), err))
            return false;
    }
    if (!block.has_next) return true;

    char rule[128] = {0};
    if (in.left < 2 || in.left > sizeof rule || in.at[0] != '\n' || in.at[in.left - 1] != '\n')
        return tr_fail(err, "its rule for future years is missing");
    memcpy(rule, in.at + 1, in.left - 2);
    return add_rule(zone, rule, second, err);
}

/* Z, UTC, or [UTC|GMT](+|-)h[h][[:]mm], east of Greenwich being positive as in ISO 8601. */
static bool parse_offset(const char *text, int *offset)
{
    *offset = 0;
    if (strcmp(text, "Z") == 0) return true;
    if (strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0) {
        text += 3;
        if (!*text) return true;
    }
    int hours, minutes = 0;
    bool west = *text == '-';
    if (!tr_skip(&text, west ? '-' : '+') || !take_number(&text, 2, 0, 23, &hours)) return false;
    if (*text) {
        tr_skip(&text, ':');
        if (strlen(text) != 2 || !take_number(&text, 2, 0, 59, &minutes)) return false;
    }
    *offset = (hours * HOUR + minutes * 60) * (west ? -1 : 1);
    return !*text;
}

/* With no dots, a name cannot leave the folder of zones. */
static bool is_zone_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!tr_is_letter(*at) && !tr_is_digit(*at) && !strchr("/_+-", *at)) return false;
    return tr_is_letter(name[0]) && strlen(name) < 128;
}

bool tr_zone_load(tr_zone *zone, const char *name, tr_error *err)
{
    int offset;
    if (parse_offset(name, &offset)) return add_change(zone, INT64_MIN, offset, err);

    const char *folder = getenv("TZDIR");
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo", name);
    struct stat status;
    if (!is_zone_name(name) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return tr_fail_usage(
            err,
            "unknown time zone '%s'; give an offset such as +05:30, or a name such as "
            "America/New_York (names need the tzdata package)",
            tr_show_text(name).text);
    tr_bytes file = {0};
    bool ok = (tr_bytes_add_file(&file, path, MAX_FILE_BYTES, err) &&
               tr_zone_parse(zone, file.data, file.length, err)) ||
              tr_wrap(err, "cannot use the time zone '%s'", name);
    tr_bytes_free(&file);
    return ok;
}
