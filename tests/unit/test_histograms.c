/* The public histograms against whole-number arithmetic on cents. */
#include "engine/base/random.h"
#include "tests/unit/devices.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SEGMENTS = 16 };

typedef struct {
    int64_t bin;
    int64_t thousandths;
} tick;

typedef struct {
    size_t segment_count;
    uint32_t offsets[MOST_SEGMENTS + 1];
    tick *ticks;
    double *values;
    double *weights;
} sample;

/* Prices lie within `spread` cents of zero, in bins of 5. One weight in 50 is beyond 32 bits. */
static sample make_sample(const uint32_t *lengths, size_t segment_count, int64_t spread)
{
    sample made = {.segment_count = segment_count};
    for (size_t i = 0; i < segment_count; i++)
        made.offsets[i + 1] = made.offsets[i] + lengths[i];
    size_t count = made.offsets[segment_count];
    made.ticks = test_calloc(count, sizeof *made.ticks);
    made.values = test_calloc(count, sizeof *made.values);
    made.weights = test_calloc(count, sizeof *made.weights);
    uint64_t seed = count;
    for (size_t at = 0; at < count; at++) {
        int64_t cents = (int64_t)(tr_random(&seed) % (2 * spread + 1)) - spread;
        int64_t thousandths = (int64_t)(tr_random(&seed) % (at % 50 ? 100000 : 100000000000)) - 500;
        made.ticks[at] = (tick){cents / 5 - (cents % 5 < 0), thousandths};
        made.values[at] = (double)cents / 100;
        made.weights[at] = (double)thousandths / 1000;
    }
    return made;
}

static int compare_ticks(const void *left, const void *right)
{
    const tick *a = left;
    const tick *b = right;
    return (a->bin > b->bin) - (a->bin < b->bin);
}

static void check_sparse(tr_binner *binner, sample given, bool has_weights)
{
    tr_error err;
    size_t count = given.offsets[given.segment_count];
    uint32_t bin_offsets[MOST_SEGMENTS + 1];
    double *edges = test_calloc(count, sizeof *edges);
    uint32_t *counts = test_calloc(count, sizeof *counts);
    double *sums = test_calloc(count, sizeof *sums);
    assert_ok(tr_sparse_histograms(binner, given.values, has_weights ? given.weights : NULL,
                                   given.offsets, given.segment_count, bin_offsets, edges, counts,
                                   sums, &err));
    for (size_t segment = 0, bin = 0; segment < given.segment_count; segment++) {
        tick *at = given.ticks + given.offsets[segment];
        tick *end = given.ticks + given.offsets[segment + 1];
        qsort(at, end - at, sizeof *at, compare_ticks);
        assert_int_equal(bin_offsets[segment], bin);
        for (const tick *first = at; first < end; first = at, bin++) {
            int64_t thousandths = 0;
            for (; at < end && at->bin == first->bin; at++)
                thousandths += has_weights ? at->thousandths : 0;
            assert_true(edges[bin] == (double)(first->bin * 5) / 100);
            assert_int_equal(counts[bin], at - first);
            assert_true(sums[bin] == (double)thousandths / 1000);
        }
        assert_int_equal(bin_offsets[segment + 1], bin);
    }
    void *arrays[] = {edges, counts, sums, given.ticks, given.values, given.weights};
    for (size_t i = 0; i < TR_COUNT(arrays); i++)
        test_free(arrays[i]);
}

static tr_binner *open_binner(void **state, double step)
{
    tr_error err;
    tr_binner *binner = tr_binner_new(*state, step, &err);
    assert_ok(binner);
    return binner;
}

static void sparse_histograms_match_whole_numbers(void **state)
{
    uint32_t lengths[] = {0, 1, 1, 0, 0, 1, 100, 518, 0, test_is_small() ? 8200 : 70000, 3, 0};
    tr_binner *binner = open_binner(state, 0.05);
    /* With no spread every segment has the same one bin, and a run must still end with it. */
    check_sparse(binner, make_sample(lengths, TR_COUNT(lengths), 0), true);
    check_sparse(binner, make_sample(lengths, TR_COUNT(lengths), 3000), true);
    check_sparse(binner, make_sample((uint32_t[]){200, 300}, 2, 3000), false);
    tr_binner_free(binner);
}

static void bins_may_be_further_apart_than_32_bits(void **state)
{
    tr_binner *binner = open_binner(state, 0.05);
    check_sparse(binner, make_sample((uint32_t[]){200, 300}, 2, 99999999999999), true);
    tr_binner_free(binner);
}

static void edges_are_exact_and_what_is_not_finite_is_left_out(void **state)
{
    tr_error err;
    tr_binner *binner = open_binner(state, 0.1);
    double values[] = {0.3, nextafter(0.3, 0), 0.1 + 0.2, -0.0, -1e-300, NAN, INFINITY, 0.5, 0.29};
    double weights[] = {0.1, 1e-20, 0.2, NAN, 1, 1, 1, 1, 3e-20};
    uint32_t counts[2][6];
    double sums[2][6];
    assert_ok(tr_dense_histograms(binner, values, weights, (uint32_t[]){0, 0, TR_COUNT(values)}, 2,
                                  -0.1, 6, counts[0], sums[0], &err));
    uint32_t expected_counts[2][6] = {{0}, {1, 1, 0, 2, 2, 0}};
    double expected_sums[2][6] = {{0}, {1, 0, 0, 1e-20 + 3e-20, 0.3, 0}};
    assert_memory_equal(counts, expected_counts, sizeof counts);
    assert_memory_equal(sums, expected_sums, sizeof sums);
    tr_binner_free(binner);
}

static void wrong_requests_are_refused(void **state)
{
    tr_error err;
    assert_null(tr_binner_new(*state, 1.0 / 3, &err));
    assert_string_equal(err.message,
                        "a step must be above 0, with at most 12 digits and 12 decimals");
    tr_binner *binner = open_binner(state, 0.1);
    uint32_t offsets[] = {0, 2};
    double values[] = {1, 1e14};
    assert_false(tr_dense_histograms(binner, values, NULL, offsets, 1, 0.25, 4, NULL, NULL, &err));
    assert_string_equal(err.message, "the range must begin at a multiple of the step");
    assert_false(tr_sparse_histograms(binner, values, NULL, offsets, 1, (uint32_t[2]){0},
                                      (double[2]){0}, NULL, NULL, &err));
    assert_string_equal(err.message,
                        "value 1 is too large for the step: its bin needs over 15 digits");
    tr_binner_free(binner);
}

static void assert_area(const double *weights, size_t count, double share, const size_t *expected)
{
    size_t found[3];
    assert_true(tr_value_area(weights, count, share, &found[0], &found[1], &found[2]));
    assert_memory_equal(found, expected, sizeof found);
}

static void the_value_area_grows_towards_the_heavier_side(void **state)
{
    (void)state;
    assert_area((double[]){5, 10, 20, 40, 15, 6, 4}, 7, 0.7, (size_t[]){3, 2, 4});
    assert_area((double[]){5, 10, 20, 40, 15, 6, 4}, 7, 0.8, (size_t[]){3, 1, 4});
    assert_area((double[]){0.1, 0.7, 0.2}, 3, 0.7, (size_t[]){1, 1, 1});
    assert_area((double[]){1, 1, 1, 1, 1, 1}, 6, 0.7, (size_t[]){2, 0, 4});
    assert_area((double[]){9, 0, 1}, 3, 1, (size_t[]){0, 0, 2});
    size_t unused;
    assert_false(tr_value_area((double[]){0, 0}, 2, 0.7, &unused, &unused, &unused));
    assert_false(tr_value_area((double[]){2, -1}, 2, 0.7, &unused, &unused, &unused));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sparse_histograms_match_whole_numbers),
        cmocka_unit_test(bins_may_be_further_apart_than_32_bits),
        cmocka_unit_test(edges_are_exact_and_what_is_not_finite_is_left_out),
        cmocka_unit_test(wrong_requests_are_refused),
        cmocka_unit_test(the_value_area_grows_towards_the_heavier_side),
    };
    return TEST_ON_DEVICES(tests);
}
