/* Numbers and times against the C library, and the shortcuts against the general parsers. */
#include "engine/base/memory.h"
#include "feeds/tick/fast_columns.h"
#include "feeds/tick/fast_path.h"
#include "feeds/tick/numbers.h"
#include "tests/unit/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { TRIALS = 200000 };

static tr_cell cell_of(const char *text)
{
    return (tr_cell){text, strlen(text)};
}

static void decimals_round_as_strtod_does(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        char text[64] = "";
        size_t length = 0;
        size_t digits = 1 + random_below(&random, 24);
        size_t point = random_below(&random, digits + 2);
        if (trial % 5 == 0) text[length++] = '-';
        for (size_t i = 0; i < digits; i++) {
            if (i == point) text[length++] = '.';
            text[length++] =
                (char)('0' + (random_below(&random, 4) ? random_below(&random, 10) : 0));
        }
        text[length] = '\0';
        if (trial % 7 == 0) sprintf(text + length, "e%d", (int)random_below(&random, 700) - 350);
        tr_value value;
        assert_true(tr_parse_decimal(text, strlen(text), &value));
        if (value != tr_value_from_double(strtod(text, NULL))) fail_msg("%s", text);
        tr_value fast;
        if (tr_fast_long_number(cell_of(text), &fast) && fast != value) fail_msg("%s", text);
    }
}

static void ties_between_doubles_go_to_the_even_one(void **state)
{
    (void)state;
    static const char *const texts[] = {"9007199254740993", "9007199254740995",
                                        "4503599627370496.5", "4503599627370497.5",
                                        "9007199254740993.00000000000000000001"};
    for (size_t i = 0; i < TR_COUNT(texts); i++) {
        tr_value value;
        assert_true(tr_parse_decimal(texts[i], strlen(texts[i]), &value));
        assert_int_equal(value, tr_value_from_double(strtod(texts[i], NULL)));
    }
}

static void fast_numbers_agree_or_decline(void **state)
{
    (void)state;
    enum { COUNT = 7 }; /* four at once, and three alone */
    static const char alphabet[] = "0000123456789....-e ,/:\x1e\xb9";
    uint64_t random = 2;
    size_t taken = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        char text[48];
        tr_cell cells[COUNT];
        tr_value fast[COUNT], general;
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = alphabet[random_below(&random, trial % 2 ? 15 : sizeof alphabet - 1)];
        for (size_t i = 0; i < COUNT; i++)
            cells[i] = (tr_cell){text + i, random_below(&random, i % 2 ? 12 : 22)};
        uint64_t declined = tr_fast_numbers((tr_cell_column){cells, 1}, COUNT, fast);
        for (size_t i = 0; i < COUNT; i++) {
            assert_int_equal(declined >> i & 1, !tr_fast_number(cells[i], &general));
            if (declined >> i & 1 && !tr_fast_long_number(cells[i], &fast[i])) continue;
            taken++;
            if (!tr_parse_decimal(cells[i].text, cells[i].length, &general) || fast[i] != general)
                fail_msg("%.*s", (int)cells[i].length, cells[i].text);
        }
    }
    assert_true(taken > TRIALS);
}

static void dressed_numbers_need_whole_groups(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        tr_cell_kind kind;
        double number;
    } cases[] = {
        {"$1,204.50", TR_POINT, 1204.5},
        {"-$3", TR_WHOLE, -3},
        {"$-3", TR_WHOLE, -3},
        {"3.5-", TR_POINT, -3.5},
        {"1.3K", TR_POINT, 1300},
        {"2,5B", TR_COMMA, 2.5e9},
        {"1.300.000", TR_COMMA, 1.3e6},
        {"0,125", TR_COMMA, 0.125},
        {"1234.567", TR_POINT, 1234.567},
        {"1.204", TR_POINT_UNSURE, 1.204},
        {"1,204", TR_COMMA_UNSURE, 1204},
        {"1 204", TR_WHOLE, 1204},
        {"1,20,4", TR_WORDS, 0},
        {"1 2", TR_WORDS, 0},
        {"1,2.3", TR_WORDS, 0},
        {"--3", TR_WORDS, 0},
        {"(3", TR_WORDS, 0},
        {"0x10", TR_WORDS, 0},
        {"1e", TR_WORDS, 0},
        {"1m", TR_WORDS, 0},
        {"N/A", TR_EMPTY, 0},
        {"14.03.2024", TR_DATE_TIME, 0},
    };
    for (size_t i = 0; i < TR_COUNT(cases); i++) {
        tr_value value;
        tr_cell cell = cell_of(cases[i].text);
        if (tr_kind_of(cell) != cases[i].kind) fail_msg("the kind of %s", cell.text);
        if (!tr_is_number(cases[i].kind)) continue;
        assert_true(tr_parse_number(cell, cases[i].kind == TR_COMMA, &value));
        assert_int_equal(value, tr_value_from_double(cases[i].number));
    }
}

static void times_read_back_what_strftime_writes(void **state)
{
    static const char *const forms[] = {"%Y-%m-%dT%H:%M:%SZ",      "%Y/%m/%d %H:%M:%S",
                                        "%Y.%m.%d %H:%M:%S UTC",   "%Y%m%dT%H%M%S",
                                        "%Y%m%d-%H:%M:%S",         "%d-%b-%Y %H:%M:%S",
                                        "%B %-d, %Y %-I:%M:%S %p", "%a, %d %b %Y %H:%M:%S GMT",
                                        "%d%b%Y_%H.%M.%S",         "%Y年%-m月%-d日 %H:%M:%S"};
    uint64_t random = 3;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        time_t seconds = (time_t)random_below(&random, 12000000000) - 6000000000;
        struct tm parts;
        char text[64];
        int64_t time_ns;
        size_t length =
            strftime(text, sizeof text, forms[trial % TR_COUNT(forms)], gmtime_r(&seconds, &parts));
        if (!tr_parse_time(text, length, *state, &time_ns) || time_ns != seconds * TR_SECOND_NS)
            fail_msg("%s", text);
    }
}

static void offsets_and_fractions_are_exact(void **state)
{
    static const char *const same[] = {"2024-03-14T14:30:00.123456789Z",
                                       "2024-03-14 20:00:00,123456789+05:30",
                                       "2024-03-14T09:30:00.1234567899-0500",
                                       "2024-03-14 10:30:00.123456789 EDT",
                                       "2024-03-15T00:30:00.123456789+10",
                                       "2024-03-14T15:30:00.123456789+01:00[Europe/Paris]",
                                       "20240314 143000123456789",
                                       "1710426600.123456789",
                                       "1710426600123.456789",
                                       "1.710426600123456789e18"};
    static const char *const wrong[] = {"2023-02-29",
                                        "2024-13-01",
                                        "2024-03-14 25:00",
                                        "2024-03-14 14:60",
                                        "2024-03-14 13:00 PM",
                                        "2024-03-14 14:30 CST",
                                        "2024-03-14T",
                                        "03/04/2024",
                                        "2300-01-01",
                                        "17104266001",
                                        "9999999999999999999",
                                        "14:30",
                                        ""};
    int64_t time_ns;
    for (size_t i = 0; i < TR_COUNT(same); i++)
        if (!tr_parse_time(same[i], strlen(same[i]), *state, &time_ns) ||
            time_ns != 1710426600123456789)
            fail_msg("%s", same[i]);
    for (size_t i = 0; i < TR_COUNT(wrong); i++)
        if (tr_parse_time(wrong[i], strlen(wrong[i]), *state, &time_ns)) fail_msg("%s", wrong[i]);
}

static void fast_times_agree_or_decline(void **state)
{
    uint64_t random = 4;
    size_t epochs = 0, clocks = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        char text[40];
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = (char)('0' + random_below(&random, i < 8 ? 6 : 10));
        if (trial % 2) text[2] = text[5] = ':';
        if (trial % 2) text[8] = '.';
        if (trial % 3 == 0) text[random_below(&random, 20)] = (char)random_below(&random, 256);
        size_t length = random_below(&random, 22);
        int64_t fast, general;
        tr_date_time when;
        if (tr_fast_epoch((tr_cell){text, length}, TR_UNIT_BY_SIZE, &fast)) {
            epochs++;
            assert_true(tr_parse_time(text, length, *state, &general) && fast == general);
        }
        if (tr_fast_clock(text, length, &fast)) {
            clocks++;
            assert_true(tr_scan_date_time((tr_cell){text, length}, &when) && fast == when.clock_ns);
        }
    }
    assert_true(epochs > 1000 && clocks > 1000);
}

static int make_calendar(void **state)
{
    tr_error err;
    return !(*state = tr_calendar_new(NULL, NULL, &err));
}

static int free_calendar(void **state)
{
    tr_calendar_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_round_as_strtod_does),
        cmocka_unit_test(ties_between_doubles_go_to_the_even_one),
        cmocka_unit_test(fast_numbers_agree_or_decline),
        cmocka_unit_test(dressed_numbers_need_whole_groups),
        cmocka_unit_test(times_read_back_what_strftime_writes),
        cmocka_unit_test(offsets_and_fractions_are_exact),
        cmocka_unit_test(fast_times_agree_or_decline),
    };
    return cmocka_run_group_tests(tests, make_calendar, free_calendar);
}
