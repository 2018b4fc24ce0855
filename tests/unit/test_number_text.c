/* tr_number_text against the C library's correctly rounded printf and strtod. */
#include "engine/base/memory.h"
#include "engine/base/number_text.h"
#include "engine/base/random.h"

#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static int significant_digits(const char *text)
{
    int count = 0;
    int zeros = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text == '0' && count) zeros++;
        if (*text < '1' || *text > '9') continue;
        count += zeros + 1;
        zeros = 0;
    }
    return count;
}

static void check(double number)
{
    char text[TR_NUMBER_TEXT_BYTES];
    size_t length = tr_number_text(number, text);
    assert_int_equal(length, strlen(text));
    if (strtod(text, NULL) != number) fail_msg("%a came out as %s", number, text);

    char peer[40];
    int digits = significant_digits(text);
    snprintf(peer, sizeof peer, "%.*e", digits - 2, number);
    if (digits > 1 && strtod(peer, NULL) == number) fail_msg("%s is shorter than %s", peer, text);
    snprintf(peer, sizeof peer, "%.*e", digits - 1, number);
    if (strtod(peer, NULL) == number && strtold(peer, NULL) != strtold(text, NULL))
        fail_msg("%s is nearer than %s", peer, text);
}

static void spellings(void **state)
{
    (void)state;
    static const struct {
        double number;
        const char *text;
    } cases[] = {{0, "0"},
                 {-0.0, "-0"},
                 {100, "100"},
                 {-1.5, "-1.5"},
                 {0.1 + 0.2, "0.30000000000000004"},
                 {0.0001, "0.0001"},
                 {0.00001234, "1.234e-05"},
                 {123456789.12345679, "123456789.12345679"},
                 {9007199254740992, "9007199254740992"},
                 {1e16, "1e+16"},
                 {1e23, "1e+23"},
                 {5e-324, "5e-324"},
                 {-DBL_MAX, "-1.7976931348623157e+308"}};
    for (size_t i = 0; i < TR_COUNT(cases); i++) {
        char text[TR_NUMBER_TEXT_BYTES];
        tr_number_text(cases[i].number, text);
        assert_string_equal(text, cases[i].text);
    }
}

static void powers_of_two_and_their_neighbours(void **state)
{
    (void)state;
    for (int power = -1073; power <= 1023; power++) {
        double number = ldexp(1, power);
        check(number);
        check(nextafter(number, 0));
        check(nextafter(number, INFINITY));
    }
}

static void random_numbers(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 30000; i++) {
        uint64_t bits = tr_random(&seed);
        double number;
        memcpy(&number, &bits, sizeof number);
        if (isfinite(number)) check(number);
        check(ldexp(1 + tr_random_unit(&seed), i % 110 - 50));
        check((double)(bits % 10000000 + 1) / pow(10, i % 12));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(spellings),
                                       cmocka_unit_test(powers_of_two_and_their_neighbours),
                                       cmocka_unit_test(random_numbers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
