/* The quick ways through dense blocks give the bits of the plain ones. */
#include "engine/base/random.h"
#include "engine/device/kernel.h"
#include "kernels/portable.h"
#include "tests/unit/markets.h"

#include <stdlib.h>

/* Each plan is small enough to be written out. A simulator gets the first alone. */
static const char *const plans[][6] = {
    {"a=rsi(close,2)", "b=stddev(close,5)"},
    {"a=ema(close,9)-ema(close,30)", "b=rsi(close,14)*a", "c=rsi(volume,1)", "d=ema(volume,1)"},
    {"a=ts_max(close,7)/ts_min(close,12)", "b=skew(close,64)", "c=stddev(close,65)",
     "d=delay(close,3)+volume"},
    {"a=cov(close,volume,6)", "b=wma(close,3)+slope(close,8)", "c=ts_argmax(close,5)",
     "d=product(close,4)+ema(close,3)"},
};

/* Some symbols only fall until their gains underflow, and most have every volume. */
static tr_batch calm_market(size_t symbols, size_t times)
{
    tr_batch market = test_market((test_shape){symbols, symbols, times, true, true});
    for (size_t row = 0; row < market.count; row++) {
        size_t time = row / symbols, symbol = row % symbols;
        tr_value *close = tr_batch_field(&market, TEST_CLOSE) + row;
        tr_value *volume = tr_batch_field(&market, TEST_VOLUME) + row;
        if (symbol % 7 == 3 && time > 20 && time % 1500 > 9)
            *close = tr_value_from_decimal(-(int64_t)time, 2);
        if (*volume == TR_UNDEFINED && (symbol < 70 || time > times / 2)) *volume = *close;
    }
    return market;
}

static void dense_blocks_give_the_bits_of_plain_c(void **state)
{
    if (((tr_device *)*state)->info.kind == TR_DEVICE_SCALAR) skip();
    tr_error err;
    tr_device *scalar = tr_device_open("scalar", &err);
    tr_batch market = test_is_small() ? calm_market(4, 2060) : calm_market(134, 4500);
    for (size_t i = 0; i < (test_is_small() ? 1 : TR_COUNT(plans)); i++) {
        test_table expected = test_compute(&market, (test_run){plans[i], .device = scalar});
        for (size_t blocks = 1; blocks <= (test_is_small() ? 1 : 2); blocks++) {
            test_table found =
                test_compute(&market, (test_run){plans[i], .block_rows = market.count / blocks,
                                                 .device = *state});
            assert_int_equal(found.count, market.count);
            for (size_t row = 0; row < found.count; row++)
                assert_same_row(&expected, row, &found, row);
            free(found.cells);
        }
        free(expected.cells);
    }
    tr_batch_free(&market);
    tr_device_close(scalar);
}

typedef struct {
    double part, whole;
} fraction;

typedef enum { ORDINARY, NEAR_A_TIE, NEAR_A_POWER, ANY_SIZE, KINDS } fraction_kind;

static fraction draw_fraction(fraction_kind kind, uint64_t *random)
{
    double whole = 1 + tr_random_unit(random), share = 0.5 + tr_random_unit(random) / 2;
    int64_t nudge = (int64_t)tr_random_below(random, 5) - 2;
    if (kind == NEAR_A_POWER) return (fraction){tr_double_of(tr_bits_of(whole / 4) + nudge), whole};
    if (kind == NEAR_A_TIE) {
        /* Over a whole just below 2, a quotient is a hair from a multiple of half its last place.
         */
        whole = 2 - 0x1p-52 * (double)(1 + tr_random_below(random, 64));
        return (fraction){1 + 0x1p-52 * (double)tr_random_below(random, 1 << 12), whole};
    }
    if (kind == ORDINARY) return (fraction){whole * share, whole};
    whole = ldexp(whole, (int)tr_random_below(random, 2098) - 1074);
    return (fraction){ldexp(whole * share, -(int)tr_random_below(random, 1100)), whole};
}

static void a_fast_fraction_is_the_quotient_or_nothing(void **state)
{
    static const char source[] = "#include \"kernels/operators/division.h\"\n"
                                 "__kernel void divide(__global double *pairs) {\n"
                                 "pairs += 2 * get_global_id(0);\n"
                                 "pairs[0] = tr_fast_fraction(pairs[0], pairs[1]);\n}\n";
    tr_device *device = *state;
    if (!device->gpu_shapes) skip();
    size_t count = test_is_small() ? 256 : 1 << 22, bytes = count * sizeof(fraction);
    fraction *given = malloc(bytes), *found = malloc(bytes);
    uint64_t random = 1;
    for (size_t i = 0; i < count; i++)
        given[i] = draw_fraction(i % KINDS, &random);
    tr_error err;
    tr_stream stream;
    tr_buffer pairs = {0};
    cl_kernel kernel = NULL;
    assert_ok(tr_stream_open(&stream, device, &err) &&
              tr_kernel_open(device, source, "divide", &kernel, &err) &&
              tr_buffer_upload(&stream, &pairs, given, bytes, &err) &&
              TR_LAUNCH(&stream, kernel, ((tr_grid){count, 64, 0}), &err, TR_BUFFER(&pairs)) &&
              tr_buffer_read(&stream, &pairs, 0, found, bytes, &err) &&
              tr_stream_wait(&stream, &err));
    for (size_t i = 0; i < count; i++)
        if (i % KINDS == ORDINARY || !isnan(found[i].part))
            assert_int_equal(tr_bits_of(found[i].part), tr_bits_of(given[i].part / given[i].whole));
    tr_kernel_close(kernel);
    tr_buffer_free(&pairs);
    tr_stream_close(&stream);
    free(given);
    free(found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_blocks_give_the_bits_of_plain_c),
        cmocka_unit_test(a_fast_fraction_is_the_quotient_or_nothing),
    };
    return TEST_ON_DEVICES(tests);
}
