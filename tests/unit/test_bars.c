/* Bars against tables worked out from the rules, and against a plain reckoning in integers. */
#include "engine/bars/bars.h"
#include "engine/base/memory.h"
#include "engine/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define MINUTE_NS (60 * TR_SECOND_NS)
#define TICKS "close volume"
#define BARS "open high low close volume"

/* A tr_bars whose output is kept as lines of text. */
typedef struct {
    tr_settings settings;
    tr_layout input;
    tr_symbols *symbols;

    tr_bars *bars;
    tr_bytes text;
    int64_t last_ns;
    tr_error err;
} rig;

static bool write_rows(void *context, const tr_batch *rows, tr_error *err)
{
    rig *r = context;
    assert_true(rows->count > 0 && rows->time_ns[0] > r->last_ns);
    r->last_ns = rows->time_ns[rows->count - 1];
    for (size_t i = 0; i < rows->count; i++) {
        char time[TR_TIME_TEXT_BYTES];
        tr_time_text(r->settings.calendar, false, rows->time_ns[i], time);
        tr_bytes_printf(&r->text, "%.5s %s", time + 11,
                        tr_symbols_name(r->symbols, rows->symbol[i]));
        for (size_t field = 0; field < rows->field_count; field++)
            tr_bytes_printf(&r->text, " %.17g", tr_value_double(tr_batch_field(rows, field)[i]));
        tr_bytes_add(&r->text, "\n", 1);
    }
    return tr_bytes_ok(&r->text, err);
}

/* `settings` is "name=value ..."; the input holds ticks unless it has an open. */
static rig *try_rig(const char *settings, const char *fields)
{
    rig *r = calloc(1, sizeof *r);
    if (!r) abort();
    char name[32], value[64];
    bool with_vwap = !strstr(settings, "no-vwap");
    tr_properties given = {0};
    for (int used; sscanf(settings, " %31[^=]=%63s%n", name, value, &used) == 2; settings += used)
        if (strcmp(name, "no-vwap") != 0)
            assert_true(tr_properties_add(&given, name, value, &r->err));
    for (int used; sscanf(fields, "%31s%n", name, &used) == 1; fields += used)
        assert_true(tr_layout_add(&r->input, name, &r->err));
    r->input.ticks = tr_layout_find(&r->input, "open") < 0;
    r->last_ns = INT64_MIN;
    r->symbols = tr_symbols_new(&r->err);
    if (tr_settings_parse(&r->settings, TR_FOR_RUN, &given, &r->err))
        r->bars = tr_bars_new(&r->settings.bars, with_vwap, &r->input, r->symbols,
                              r->settings.calendar, write_rows, r, &r->err);
    tr_properties_free(&given);
    tr_bytes_add(&r->text, "", 0);
    return r;
}

static void free_rig(rig *r)
{
    tr_bars_free(r->bars);

    tr_symbols_free(r->symbols);
    tr_settings_free(&r->settings);
    tr_bytes_free(&r->text);
    free(r);
}

static int64_t utc(const char *text)
{
    struct tm parts = {0};
    assert_non_null(strptime(text, "%Y-%m-%d %H:%M", &parts));
    return timegm(&parts) * TR_SECOND_NS;
}

static void add_row(rig *r, tr_batch *rows, int64_t time_ns, const char *name,
                    const tr_value *values)
{
    rows->field_count = r->input.field_count;
    assert_true(tr_batch_reserve(rows, rows->count + 1, &r->err));
    assert_true(
        tr_symbols_intern(r->symbols, name, strlen(name), rows->symbol + rows->count, &r->err));
    rows->time_ns[rows->count] = time_ns;
    for (size_t field = 0; field < rows->field_count; field++)
        tr_batch_field(rows, field)[rows->count] = values[field];
    rows->count++;
}

/* Pushes "MINUTE SYMBOL VALUE...;" rows, with minutes counted from 1970. */
static bool push(rig *r, const char *text)
{
    tr_batch rows = {0};
    for (char *at; *text; text = at + 1) {
        int64_t time_ns = (int64_t)(strtod(text, &at) * (double)MINUTE_NS);
        char name[] = {at[1], '\0'};
        tr_value values[TR_MAX_FIELDS];
        at += 2;
        for (size_t i = 0; i < r->input.field_count; i++)
            values[i] = tr_value_from_double(strtod(at, &at));
        add_row(r, &rows, time_ns, name, values);
    }
    bool ok = tr_bars_push(r->bars, &rows, &r->err);
    tr_batch_free(&rows);
    return ok;
}

static void finish(rig *r)
{
    assert_true(tr_bars_close(r->bars, INT64_MAX, &r->err));
}

/* Replaces a rig with one that goes on from its saved state. */
static rig *resume(rig *r, const char *settings, const char *fields)
{
    tr_bytes saved = {0};
    tr_bars_save(r->bars, &saved);
    rig *next = try_rig(settings, fields);
    tr_cursor in = {saved.data, saved.length, false};
    assert_true(tr_bars_restore(next->bars, next->symbols, &in, &next->err) && in.left == 0);
    tr_bytes_add(&next->text, r->text.data, r->text.length);
    tr_bytes_free(&saved);
    free_rig(r);
    return next;
}

static void expect(const char *settings, const char *fields, const char *rows, const char *bars)
{
    rig *r = try_rig(settings, fields);
    assert_true(r->bars && push(r, rows));
    finish(r);
    assert_string_equal(r->text.data, bars);
    free_rig(r);
}

static void bounds_follow_the_calendar(void **state)
{
    (void)state;
    static const char *const table[][4] = {
        {"bar=5m", "1969-12-31 23:58", "1969-12-31 23:55", "1970-01-01 00:00"},
        {"bar=7m", "2024-05-06 23:59", "2024-05-06 23:55", "2024-05-07 00:00"},
        {"bar=1h tz=Asia/Kolkata", "2024-05-06 04:10", "2024-05-06 03:30", "2024-05-06 04:30"},
        {"bar=4h day-start=17:00", "2024-05-06 00:30", "2024-05-05 21:00", "2024-05-06 01:00"},
        {"bar=1h tz=America/New_York", "2024-11-03 06:30", "2024-11-03 06:00", "2024-11-03 07:00"},
        {"bar=24h tz=America/New_York", "2024-11-03 12:00", "2024-11-03 04:00", "2024-11-04 05:00"},
        {"bar=1d tz=America/New_York day-start=17:00", "2025-03-09 12:00", "2025-03-08 22:00",
         "2025-03-09 21:00"},
        {"bar=1w", "2024-05-05 23:59", "2024-04-29 00:00", "2024-05-06 00:00"},
        {"bar=1w day-start=17:00", "2024-05-05 23:59", "2024-05-05 17:00", "2024-05-12 17:00"},
        {"bar=1mo tz=Europe/Berlin", "2024-02-29 23:30", "2024-02-29 23:00", "2024-03-31 22:00"},
        {"bar=3mo", "1968-12-31 12:00", "1968-10-01 00:00", "1969-01-01 00:00"},
    };
    for (size_t i = 0; i < TR_COUNT(table); i++) {
        rig *r = try_rig(table[i][0], TICKS);
        tr_period bar = tr_bars_bounds(r->bars, utc(table[i][1]));
        assert_int_equal(bar.start_ns, utc(table[i][2]));
        assert_int_equal(bar.end_ns, utc(table[i][3]));
        free_rig(r);
    }
}

static void ticks_make_bars(void **state)
{
    (void)state;
    expect("bar=1m", "close volume bid",
           "0.5 B 4 1 3;0.25 B 2 3 1;0.25 B 6 nan 2;0.5 B 8 4 nan;0.75 A 1 0 nan;3 A 5 nan 7;",
           "00:00 A 1 1 1 1 0 nan nan\n00:00 B 2 8 2 8 8 5.25 3\n00:03 A 5 5 5 5 nan nan 7\n");
    expect("bar=1m no-vwap=1", TICKS, "0 A -1 1e308;0 A -2 1e308;", "00:00 A -1 -1 -2 -2 nan\n");
}

static void finer_bars_merge_after_their_duplicates_go(void **state)
{
    (void)state;
    const char *rows = "0 A 9 99 1 9 50;0 B 1 1 1 1 1;0 A 3 5 1 3 1;1 A 4 9 4 8 3;2 A 2 2 2 2 2;";
    expect("bar=2m", BARS, rows, "00:00 A 3 9 1 8 4 6\n00:00 B 1 1 1 1 1 1\n00:02 A 2 2 2 2 2 2\n");
    expect("", BARS, rows,
           "00:00 A 3 5 1 3 1\n00:00 B 1 1 1 1 1\n00:01 A 4 9 4 8 3\n00:02 A 2 2 2 2 2\n");
    expect("bar=2m", "open close volume vwap", "0 A 1 4 1 2;1 A 9 5 3 6;", "00:00 A 1 9 1 5 4 5\n");
}

static void raw_ticks_keep_their_order(void **state)
{
    (void)state;
    expect("hours=00:01-00:03", "close", "0 A 1;1 B 2;1 A 3;1 B 4;2 A 5;3 A 6;",
           "00:01 B 2\n00:01 A 3\n00:01 B 4\n00:02 A 5\n");
}

static void fill_carries_closes_while_fresh_and_inside_the_hours(void **state)
{
    (void)state;
    expect("bar=1m fill=previous stale=2", TICKS, "0 B 1 1;0 B 3 1;1 A 7 2;9 B 4 1;",
           "00:00 B 1 3 1 3 2 2\n00:01 A 7 7 7 7 2 7\n00:01 B 3 3 3 3 0 nan\n"
           "00:02 A 7 7 7 7 0 nan\n00:02 B 3 3 3 3 0 nan\n00:03 A 7 7 7 7 0 nan\n"
           "00:09 B 4 4 4 4 1 4\n");
    expect("bar=1h fill=previous hours=23:30-01:00,05:00-05:01", "close", "0 A 1;60 A 9;1441 A 2;",
           "00:00 A 1 1 1 1\n05:00 A 1 1 1 1\n23:00 A 1 1 1 1\n00:00 A 2 2 2 2\n");
    expect("fill=previous", "open close", "0 A 1 2;5 B 3 4;",
           "00:00 A 1 2\n00:05 A 2 2\n00:05 B 3 4\n");
}

static void hours_follow_the_wall_clock(void **state)
{
    (void)state;
    rig *r = try_rig("tz=America/New_York hours=03:15-03:45", "close");
    tr_batch rows = {0};
    for (int64_t at = utc("2025-03-08 00:00"); at < utc("2025-03-10 00:00"); at += 15 * MINUTE_NS)
        add_row(r, &rows, at, "A", &(tr_value){tr_value_from_double(1)});
    assert_true(tr_bars_push(r->bars, &rows, &r->err));
    finish(r);
    assert_string_equal(r->text.data, "08:15 A 1\n08:30 A 1\n07:15 A 1\n07:30 A 1\n");
    tr_notes notes = {0};
    assert_true(tr_bars_report(r->bars, &notes, &r->err) && notes.count == 1);
    assert_int_equal(notes.items[0].count, 2 * 96 - 4);
    tr_notes_free(&notes);
    tr_batch_free(&rows);
    free_rig(r);
}

static void a_bar_closes_at_its_end(void **state)
{
    (void)state;
    rig *r = try_rig("bar=1m", "close");
    assert_true(push(r, "0 A 1;") && tr_bars_close(r->bars, MINUTE_NS - 1, &r->err));
    assert_string_equal(r->text.data, "");
    assert_true(tr_bars_close(r->bars, MINUTE_NS, &r->err));
    assert_string_equal(r->text.data, "00:00 A 1 1 1 1\n");
    assert_false(push(r, "0.5 A 1;"));
    free_rig(r);
}

static void a_time_of_raw_ticks_stays_open_after_an_early_close_and_a_restore(void **state)
{
    (void)state;
    rig *r = try_rig("", "close");
    assert_true(push(r, "1 A 1;") && tr_bars_close(r->bars, MINUTE_NS, &r->err));
    r = resume(r, "", "close");
    assert_true(push(r, "1 B 2;"));
    finish(r);
    assert_string_equal(r->text.data, "00:01 A 1\n00:01 B 2\n");
    free_rig(r);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const table[][4] = {
        {"bar=0m", TICKS, "", "above 0"},
        {"bar=mo", TICKS, "", "above 0"},
        {"bar=5", TICKS, "", "as in 5m"},
        {"bar=36h", TICKS, "", "whole days"},
        {"bar=99999999999999999999mo", TICKS, "", "at most"},
        {"hours=9-16", TICKS, "", "09:30-16:00"},
        {"hours=09:00-09:00", TICKS, "", "09:30-16:00"},
        {"fill=previous", TICKS, "", "needs --bar"},
        {"bar=1m fill=zero", TICKS, "", "needs previous"},
        {"bar=1m stale=3", TICKS, "", "needs --fill"},
        {"bar=1m fill=previous stale=-1", TICKS, "", "--stale needs a whole number"},
        {"", "close", "1 A 1;2 A 1;0 B 1;", "time order, but B at 1970-01-01 00:00:00"},
        {"bar=5m", "open close", "1 A 1 1;0 A 1 1;", "time order"},
        {"bar=1ms fill=previous", "close", "0 A 1;28000000 A 1;", "would invent"},
        {"bar=1ms fill=previous hours=09:00-10:00", "close", "540 A 1;144540 A 1;", "would invent"},
    };
    for (size_t i = 0; i < TR_COUNT(table); i++) {
        rig *r = try_rig(table[i][0], table[i][1]);
        assert_false(r->bars && push(r, table[i][2]));
        if (!strstr(r->err.message, table[i][3])) fail_msg("%s: %s", table[i][0], r->err.message);
        assert_int_equal(r->err.usage, !r->bars);
        free_rig(r);
    }
}

typedef struct {
    int64_t time_ns;
    int symbol;
    int64_t cents, tenths;
} tick;

enum { TICK_COUNT = 6000, SYMBOLS = 300 };

/* Times never repeat, and the symbols appear little by little in no order. */
static void make_ticks(tick *ticks, uint64_t *seed)
{
    int64_t time_ns = 0;
    for (size_t i = 0; i < TICK_COUNT; i++) {
        time_ns +=
            1 + (int64_t)(tr_random(seed) % (i % 500 < 10 ? 3 * MINUTE_NS : TR_SECOND_NS / 4));
        uint64_t listed = tr_random(seed) % 2 ? 3 : 1 + i * SYMBOLS / TICK_COUNT;
        ticks[i] = (tick){time_ns, (int)(tr_random(seed) % listed * 77 % SYMBOLS),
                          (int64_t)(tr_random(seed) % 20000) - 2000,
                          1 + (int64_t)(tr_random(seed) % 5000)};
    }
}

static void shuffle_within_minutes(tick *ticks, uint64_t *seed)
{
    for (size_t i = 0, first = 0; i < TICK_COUNT; i++) {
        if (ticks[i].time_ns / MINUTE_NS != ticks[first].time_ns / MINUTE_NS) first = i;
        size_t other = first + tr_random(seed) % (i - first + 1);
        tick moved = ticks[i];
        ticks[i] = ticks[other];
        ticks[other] = moved;
    }
}

/* Odd symbols get long prices and sizes of every magnitude when `wild`. */
static void push_ticks(rig *r, const tick *ticks, size_t count, bool wild)
{
    tr_batch rows = {0};
    for (const tick *t = ticks; t < ticks + count; t++) {
        char name[16];
        snprintf(name, sizeof name, "%03d", t->symbol);
        tr_value values[TR_MAX_FIELDS] = {0};
        for (size_t i = 0; i < r->input.field_count; i++)
            values[i] = tr_value_from_decimal(t->cents, 2);
        values[1] = tr_value_from_decimal(t->tenths, 1);
        if (wild) {
            values[0] = tr_value_from_scientific(t->cents * 5555557, -(int)(t->tenths % 13));
            values[1] = tr_value_from_scientific(t->tenths * 99999989, -(int)(t->cents & 7));
        }
        if (wild && t->symbol % 2 && t->tenths % 2)
            values[1] =
                tr_value_from_double(ldexp((double)t->cents / 3, (int)(t->tenths % 400) - 300));
        add_row(r, &rows, t->time_ns, name, values);
    }
    assert_true(tr_bars_push(r->bars, &rows, &r->err));
    tr_batch_free(&rows);
}

static void reckon_bar(const tick *ticks, size_t count, int symbol, tr_bytes *text)
{
    int64_t open = 0, high = INT64_MIN, low = INT64_MAX, close = 0, volume = 0, turnover = 0;
    for (const tick *t = ticks; t < ticks + count; t++) {
        if (t->symbol != symbol) continue;
        if (!volume) open = t->cents;
        if (t->cents > high) high = t->cents;
        if (t->cents < low) low = t->cents;
        close = t->cents;
        volume += t->tenths;
        turnover += t->cents * t->tenths;
    }
    int minute = (int)(ticks->time_ns / MINUTE_NS);
    if (volume)
        tr_bytes_printf(text, "%02d:%02d %03d %.17g %.17g %.17g %.17g %.17g %.17g\n", minute / 60,
                        minute % 60, symbol, (double)open / 100, (double)high / 100,
                        (double)low / 100, (double)close / 100, (double)volume / 10,
                        (double)turnover / (double)(volume * 100));
}

/* Pushes in pieces of random size, and resumes after some of them. */
static rig *run_in_pieces(const char *settings, const char *fields, const tick *ticks, bool wild,
                          uint64_t *seed)
{
    rig *r = try_rig(settings, fields);
    for (size_t done = 0, count; done < TICK_COUNT; done += count) {
        count = tr_min_size(TICK_COUNT - done, 1 + tr_random(seed) % 200);
        push_ticks(r, ticks + done, count, wild);
        if (tr_random(seed) % 3 == 0) r = resume(r, settings, fields);
    }
    finish(r);
    return r;
}

static void bars_equal_exact_arithmetic(void **state)
{
    (void)state;
    static tick ticks[TICK_COUNT];
    for (uint64_t round = 1; round <= 5; round++) {
        uint64_t seed = round;
        tr_bytes text = {0};
        make_ticks(ticks, &seed);
        for (size_t first = 0, end = 0; first < TICK_COUNT; first = end) {
            while (end < TICK_COUNT &&
                   ticks[end].time_ns / MINUTE_NS == ticks[first].time_ns / MINUTE_NS)
                end++;
            for (int symbol = 0; symbol < SYMBOLS; symbol++)
                reckon_bar(ticks + first, end - first, symbol, &text);
        }
        shuffle_within_minutes(ticks, &seed);
        rig *r = run_in_pieces("bar=1m", TICKS, ticks, false, &seed);
        assert_string_equal(r->text.data, text.data);
        tr_bytes_free(&text);
        free_rig(r);
    }
}

static const char *const modes[][2] = {
    {"bar=1m", "close volume bid"},
    {"bar=1m fill=previous stale=3 hours=00:05-01:00", TICKS},
    {"", TICKS},
    {"bar=5m fill=previous", "close volume open"},
    {"", "close volume open"},
    {"fill=previous stale=1", "close volume open"},
};
enum { SHUFFLED_MODES = 2 };

static void order_pieces_and_saving_change_no_bit(void **state)
{
    (void)state;
    static tick ticks[TICK_COUNT];
    uint64_t seed = 9;
    for (size_t mode = 0; mode < TR_COUNT(modes); mode++) {
        make_ticks(ticks, &seed);
        for (size_t i = 0; mode >= SHUFFLED_MODES && i < TICK_COUNT; i++)
            ticks[i].time_ns -= ticks[i].time_ns % (TR_SECOND_NS / 2);
        rig *whole = try_rig(modes[mode][0], modes[mode][1]);
        push_ticks(whole, ticks, TICK_COUNT, true);
        finish(whole);
        if (mode < SHUFFLED_MODES) shuffle_within_minutes(ticks, &seed);
        rig *pieces = run_in_pieces(modes[mode][0], modes[mode][1], ticks, true, &seed);
        assert_true(whole->text.length > TICK_COUNT);
        assert_string_equal(pieces->text.data, whole->text.data);
        free_rig(whole);
        free_rig(pieces);
    }
}

static bool restores(size_t mode, const char *saved, size_t length)
{
    rig *r = try_rig(modes[mode][0], modes[mode][1]);
    bool ok = tr_bars_restore(r->bars, r->symbols, &(tr_cursor){saved, length, false}, &r->err);
    if (ok) finish(r);
    free_rig(r);
    return ok;
}

static void damaged_state_is_refused_or_harmless(void **state)
{
    (void)state;
    const tick ticks[] = {{5 * MINUTE_NS, 1, 5, 7}, {11 * MINUTE_NS, 2, 6, 9}};
    for (size_t mode = 0; mode < TR_COUNT(modes); mode++) {
        rig *r = try_rig(modes[mode][0], modes[mode][1]);
        push_ticks(r, ticks, TR_COUNT(ticks), true);
        tr_bytes saved = {0};
        tr_bars_save(r->bars, &saved);
        assert_true(restores(mode, saved.data, saved.length));
        assert_false(restores((mode + 2) % TR_COUNT(modes), saved.data, saved.length));
        for (size_t at = 0; at < saved.length; at++) {
            assert_false(restores(mode, saved.data, at));
            saved.data[at] = (char)~saved.data[at];
            restores(mode, saved.data, saved.length);
            saved.data[at] = (char)~saved.data[at];
        }
        tr_bytes_free(&saved);
        free_rig(r);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_follow_the_calendar),
        cmocka_unit_test(ticks_make_bars),
        cmocka_unit_test(finer_bars_merge_after_their_duplicates_go),
        cmocka_unit_test(raw_ticks_keep_their_order),
        cmocka_unit_test(fill_carries_closes_while_fresh_and_inside_the_hours),
        cmocka_unit_test(hours_follow_the_wall_clock),
        cmocka_unit_test(a_bar_closes_at_its_end),
        cmocka_unit_test(a_time_of_raw_ticks_stays_open_after_an_early_close_and_a_restore),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(bars_equal_exact_arithmetic),
        cmocka_unit_test(order_pieces_and_saving_change_no_bit),
        cmocka_unit_test(damaged_state_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
