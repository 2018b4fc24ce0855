/* The text of --calendar has a date, an open and a close in each line. With a header the columns
 * may be in any order, and may include a break, as exchange_calendars writes its schedules. */
#include "engine/options/calendar_file.h"

#include "engine/base/letters.h"
#include "engine/base/memory.h"
#include "engine/options/values.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { DATE, OPEN, BREAK_START, BREAK_END, CLOSE, ROLES };
enum { MOST_CELLS = 32, CELL_BYTES = 48, MOST_TITLES = 100 };

static const char *const role_names[ROLES][4] = {[DATE] = {"date", "day", "session", ""},
                                                 [OPEN] = {"open", "market_open", "start"},
                                                 [BREAK_START] = {"break_start"},
                                                 [BREAK_END] = {"break_end"},
                                                 [CLOSE] = {"close", "market_close", "end"}};

typedef struct {
    char text[MOST_CELLS + 1][CELL_BYTES]; /* the last stands for a column that is absent */
    size_t count;
} cells;

typedef struct {
    const tr_calendar *calendar;
    const char *date_order; /* or NULL */
    size_t column[ROLES];
    tr_session *sessions;
    size_t count, capacity;
} reader;

/* Without quotes and outer spaces. Gives the next line. */
static const char *split_line(const char *line, cells *out)
{
    *out = (cells){0};
    do {
        line += strspn(line, " \"");
        size_t length = strcspn(line, ",;\t\r\n"), kept = tr_min_size(length, CELL_BYTES - 1);
        while (kept && strchr(" \"", line[kept - 1]))
            kept--;
        if (out->count < MOST_CELLS) memcpy(out->text[out->count++], line, kept);
        line += length;
    } while (tr_skip(&line, ',') || tr_skip(&line, ';') || tr_skip(&line, '\t'));
    tr_skip(&line, '\r');
    tr_skip(&line, '\n');
    return line;
}

static size_t find_column(const cells *header, const char *const names[4])
{
    for (size_t name = 0; name < 4 && names[name]; name++)
        for (size_t column = 0; column < header->count; column++)
            if (!strcasecmp(header->text[column], names[name])) return column;
    return MOST_CELLS;
}

static bool is_header(const cells *row)
{
    return find_column(row, role_names[DATE]) < MOST_CELLS &&
           find_column(row, role_names[OPEN]) < MOST_CELLS &&
           find_column(row, role_names[CLOSE]) < MOST_CELLS;
}

/* Gives the header's line, from 1, or 0 if there is none. Titles may come before it. */
static size_t read_header(reader *self, const char *text)
{
    for (size_t line = 1; *text && line <= MOST_TITLES + 1; line++) {
        cells row;
        text = split_line(text, &row);
        if (!is_header(&row)) continue;
        for (size_t role = 0; role < ROLES; role++)
            self->column[role] = find_column(&row, role_names[role]);
        return line;
    }
    return 0;
}

/* As in 29-Nov-24 or 29 November 2024. It moves `text` only if that is a month's name. */
static bool scan_month(const char **text, size_t *month)
{
    static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    if (!**text || !strchr("- ", **text)) return false;
    for (*month = 1; *month <= 12; ++*month) {
        if (strncasecmp(*text + 1, names + 3 * (*month - 1), 3) != 0) continue;
        do
            ++*text;
        while (tr_is_letter(**text));
        return tr_skip(text, '-') || tr_skip(text, ' ');
    }
    return false;
}

static bool scan_date(const char **text, const char *order, int64_t *days)
{
    size_t parts[3] = {0}, count = 0;
    do {
        if (!tr_scan_count(text, 0, 99999999, &parts[count++])) return false;
    } while (count < 3 && **text && tr_is_digit((*text)[1]) &&
             (tr_skip(text, '-') || tr_skip(text, '/') || tr_skip(text, '.')));
    size_t year = parts[0], month = parts[1], day = parts[2];
    if (count == 1 && scan_month(text, &month)) {
        day = parts[0];
        if (!tr_scan_count(text, 0, 9999, &year)) return false;
        if (year < 100) year += year < 50 ? 2000 : 1900;
    } else if (count == 1) {
        year = parts[0] / 10000, month = parts[0] / 100 % 100, day = parts[0] % 100;
    } else if (parts[0] <= 31 && order) {
        bool day_first = tr_lower(*order) == 'd';
        year = parts[2], month = parts[day_first], day = parts[!day_first];
    }
    if (year < 1678 || year > 2261 || month < 1 || month > 12 || day < 1 || day > 31) return false;
    *days = tr_days_from_date((int)year, (int)month, (int)day);
    return *days < tr_days_from_date((int)(year + month / 12), (int)(month % 12) + 1, 1);
}

static bool scan_clock(const char **text, int64_t *clock_ns)
{
    size_t length = strspn(*text, "0123456789:");
    if (!tr_parse_clock(*text, length, clock_ns)) return false;
    *text += length;
    tr_skip(text, ' ');
    if (strcasecmp(*text, "am") != 0 && strcasecmp(*text, "pm") != 0) return true;
    *clock_ns = *clock_ns % (TR_DAY_NS / 2) + (tr_lower(**text) == 'p' ? TR_DAY_NS / 2 : 0);
    *text += 2;
    return true;
}

/* A date and a time, which is local unless Z or an offset follows. */
static bool read_instant(const reader *self, const char *text, int64_t *time_ns)
{
    int64_t day, clock_ns, offset_ns = 0;
    if (!scan_date(&text, self->date_order, &day) ||
        !(tr_skip(&text, ' ') || tr_skip(&text, 'T')) || !scan_clock(&text, &clock_ns))
        return false;
    *time_ns = day * TR_DAY_NS + clock_ns;
    if (!*text) *time_ns = tr_calendar_to_utc(self->calendar, *time_ns);
    bool is_west = tr_skip(&text, '-');
    if ((is_west || tr_skip(&text, '+')) && !scan_clock(&text, &offset_ns)) return false;
    *time_ns += is_west ? offset_ns : -offset_ns;
    tr_skip(&text, 'Z');
    return !*text;
}

/* A time of day is on the eve if it would otherwise come after `latest_ns`. */
static bool read_time(const reader *self, const char *text, int64_t day, int64_t latest_ns,
                      int64_t *time_ns, tr_error *err)
{
    const char *rest = text;
    int64_t clock_ns;
    if (!scan_clock(&rest, &clock_ns) || *rest)
        return read_instant(self, text, time_ns) ||
               tr_fail(err, "'%s' is not a time such as 09:30", tr_show_text(text).text);
    *time_ns = tr_calendar_to_utc(self->calendar, day * TR_DAY_NS + clock_ns);
    if (*time_ns > latest_ns)
        *time_ns = tr_calendar_to_utc(self->calendar, (day - 1) * TR_DAY_NS + clock_ns);
    return true;
}

/* A close at midnight ends its date. */
static bool add_session(reader *self, int64_t day, const char *open, const char *close,
                        tr_error *err)
{
    tr_period hours;
    if (!read_time(self, close, day, INT64_MAX, &hours.end_ns, err)) return false;
    if (hours.end_ns == tr_calendar_to_utc(self->calendar, day * TR_DAY_NS))
        hours.end_ns = tr_calendar_to_utc(self->calendar, (day + 1) * TR_DAY_NS);
    if (!read_time(self, open, day, hours.end_ns - 1, &hours.start_ns, err)) return false;
    if (hours.start_ns >= hours.end_ns) return tr_fail(err, "the close is not after the open");
    if (!TR_GROW(self->sessions, self->capacity, self->count + 1, err)) return false;
    self->sessions[self->count++] = (tr_session){hours, day};
    return true;
}

static bool is_blank(const char *cell)
{
    return !*cell || !strcmp(cell, "NaT") || !strcasecmp(cell, "closed");
}

static bool read_row(reader *self, const cells *row, tr_error *err)
{
    const char *cell[ROLES];
    for (size_t role = 0; role < ROLES; role++)
        cell[role] = row->text[self->column[role]];
    const char *rest = cell[DATE];
    int64_t day;
    if (!scan_date(&rest, self->date_order, &day) || !strchr(" T", *rest))
        return tr_fail(err, "'%s' is not a date such as 2024-11-29%s",
                       tr_show_text(cell[DATE]).text,
                       self->date_order || !strpbrk(cell[DATE], "-/.")
                           ? ""
                           : "; for a day or month first, give --date-order");
    if (row->count > 1 && is_blank(cell[OPEN]) && is_blank(cell[CLOSE])) return true;
    if (is_blank(cell[BREAK_START])) return add_session(self, day, cell[OPEN], cell[CLOSE], err);
    return add_session(self, day, cell[OPEN], cell[BREAK_START], err) &&
           add_session(self, day, cell[BREAK_END], cell[CLOSE], err);
}

static bool read_lines(reader *self, const char *path, const char *text, tr_error *err)
{
    if (!strncmp(text, "\xef\xbb\xbf", 3)) text += 3;
    size_t header = read_header(self, text);
    for (size_t line = 1; *text; line++) {
        cells row;
        bool is_empty = strspn(text, " ,;\t") == strcspn(text, "\r\n");
        text = split_line(text, &row);
        bool is_aside = **row.text == '#' || **row.text == '`' || !strcmp(*row.text, "sep=");
        if (line <= header || is_empty || is_aside) continue;
        bool ok = header || self->count || tr_is_digit(**row.text)
                      ? read_row(self, &row, err)
                      : tr_fail(err, "a calendar needs the columns date, open and close");
        if (!ok) return tr_wrap(err, "%s:%zu", tr_show_text(path).text, line);
    }
    return self->count || tr_fail_file(err, path, "the calendar has no trading day");
}

/* The order of day and month, if the text can be read in only one. */
static const char *infer_date_order(reader blank, const char *text)
{
    static const char *const orders[] = {"dmy", "mdy"};
    bool fits[2];
    for (size_t i = 0; i < 2; i++) {
        tr_error ignored;
        reader trial = blank;
        trial.date_order = orders[i];
        fits[i] = read_lines(&trial, "", text, &ignored);
        free(trial.sessions);
    }
    return fits[0] == fits[1] ? NULL : orders[fits[1]];
}

static bool read_sessions(tr_calendar *calendar, const tr_properties *given, tr_error *err)
{
    const char *path = tr_properties_get(given, "calendar");
    const char *text = tr_properties_get(given, "calendar-text");
    if (!text) return !path || tr_fail_usage(err, "give the calendar's lines as calendar-text");
    reader self = {calendar, tr_properties_get(given, "date-order"),
                   .column = {0, 1, MOST_CELLS, MOST_CELLS, 2}};
    if (!self.date_order && strpbrk(text, "/.")) self.date_order = infer_date_order(self, text);
    if (!read_lines(&self, path ? path : "calendar-text", text, err)) {
        free(self.sessions);
        return false;
    }
    tr_calendar_set_sessions(calendar, self.sessions, self.count);
    if (!tr_properties_get(given, "day-start")) tr_calendar_start_days_at_open(calendar);
    return true;
}

/* An unknown day is left to the option's own check. */
static void read_week_start(tr_calendar *calendar, const char *name)
{
    static const char *const days[] = {"mon", "tue", "wed", "thu", "fri", "sat", "sun"};
    for (int day = 0; name && day < (int)TR_COUNT(days); day++)
        if (!strcasecmp(name, days[day])) tr_calendar_set_week_start(calendar, day);
}

tr_calendar *tr_calendar_of(const tr_properties *given, tr_error *err)
{
    tr_calendar *calendar =
        tr_calendar_new(tr_properties_get(given, "tz"), tr_properties_get(given, "day-start"), err);
    if (!calendar) return NULL;
    read_week_start(calendar, tr_properties_get(given, "week-start"));
    if (read_sessions(calendar, given, err)) return calendar;
    tr_calendar_free(calendar);
    return NULL;
}
