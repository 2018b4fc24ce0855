/* The three sorts against the C library's. */
#include "engine/base/random.h"
#include "tests/unit/devices.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum { RANDOM_BITS, FEW_VALUES, EXTREMES, ALL_EQUAL, RISING, FALLING, PATTERNS } pattern;

/* Keys in 64-bit cells, whatever their width. */
typedef struct {
    tr_key_type type;
    uint64_t mask; /* of the bits that count; all of them unless the keys are unsigned */
    size_t count;
    uint64_t *keys;
    uint32_t *order; /* the rows, as the C library sorts them */
    void *sorted_keys;
    uint32_t *sorted_values;
} sample;

static unsigned key_bits(tr_key_type type)
{
    return type >= TR_KEY_U64 ? 64 : 32;
}

static uint64_t extreme_key(tr_key_type type, uint64_t choice)
{
    static const uint64_t narrow[] = {0,          1,          0x7f7fffff, 0x7f800000, 0x7fc00000,
                                      0x7fffffff, 0x80000000, 0x80000001, 0xff800000, 0xffffffff};
    static const uint64_t wide[] = {0,
                                    1,
                                    0x7fefffffffffffff,
                                    0x7ff0000000000000,
                                    0x7ff8000000000000,
                                    0x7fffffffffffffff,
                                    0x8000000000000000,
                                    0x8000000000000001,
                                    0xfff0000000000000,
                                    0xffffffffffffffff};
    return (key_bits(type) == 64 ? wide : narrow)[choice % TR_COUNT(wide)];
}

static uint64_t make_key(const sample *keys, pattern kind, size_t row, uint64_t *seed)
{
    switch (kind) {
    case RANDOM_BITS:
        return tr_random(seed) >> (64 - key_bits(keys->type));
    case FEW_VALUES:
        return tr_random(seed) % 7 * 0x01010101;
    case EXTREMES:
        return extreme_key(keys->type, tr_random(seed));
    case RISING:
        return row / 3;
    case FALLING:
        return (keys->count - row) / 2;
    default:
        return 42;
    }
}

static double floating_key(tr_key_type type, uint64_t key)
{
    float narrow;
    double wide;
    memcpy(&narrow, &key, sizeof narrow);
    memcpy(&wide, &key, sizeof wide);
    return type == TR_KEY_F32 ? narrow : wide;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_keys(const sample *keys, uint64_t a, uint64_t b)
{
    if (keys->type == TR_KEY_I32) return COMPARE((int32_t)a, (int32_t)b);
    if (keys->type == TR_KEY_I64) return COMPARE((int64_t)a, (int64_t)b);
    if (keys->type == TR_KEY_U32 || keys->type == TR_KEY_U64)
        return COMPARE(a & keys->mask, b & keys->mask);
    double x = floating_key(keys->type, a);
    double y = floating_key(keys->type, b);
    return isnan(x) || isnan(y) ? COMPARE(isnan(x) != 0, isnan(y) != 0) : COMPARE(x, y);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const sample *keys = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int by_key = compare_keys(keys, keys->keys[a], keys->keys[b]);
    return by_key ? by_key : COMPARE(a, b);
}

static sample sample_new(tr_key_type type, pattern kind, size_t count)
{
    sample keys = {type,
                   UINT64_MAX,
                   count,
                   test_malloc(count * 8 + 1),
                   test_malloc(count * 4 + 1),
                   test_malloc(count * 8 + 1),
                   test_malloc(count * 4 + 1)};
    uint64_t seed = count * PATTERNS + kind;
    for (size_t row = 0; row < count; row++) {
        keys.keys[row] = make_key(&keys, kind, row, &seed);
        keys.order[row] = row;
    }
    return keys;
}

/* Lays the rows out for a sort, in the order that they now have. */
static void lay_out(sample *keys)
{
    size_t bytes = key_bits(keys->type) / 8;
    for (size_t i = 0; i < keys->count; i++) {
        memcpy((char *)keys->sorted_keys + i * bytes, &keys->keys[keys->order[i]], bytes);
        keys->sorted_values[i] = keys->order[i];
    }
}

static void order_range(sample *keys, size_t begin, size_t end)
{
    qsort_r(keys->order + begin, end - begin, sizeof *keys->order, compare_rows, keys);
}

static void check_and_free(sample *keys, bool has_values)
{
    size_t bytes = key_bits(keys->type) / 8;
    for (size_t i = 0; i < keys->count; i++) {
        uint32_t row = keys->order[i];
        if (memcmp((char *)keys->sorted_keys + i * bytes, &keys->keys[row], bytes) != 0 ||
            (has_values && keys->sorted_values[i] != row))
            fail_msg("type %d, %zu keys: position %zu is wrong", keys->type, keys->count, i);
    }
    test_free(keys->keys);
    test_free(keys->order);
    test_free(keys->sorted_keys);
    test_free(keys->sorted_values);
}

typedef void sort_check(tr_sorter *sorter, sample *keys, uint32_t *values);

static void check_radix_sort(tr_sorter *sorter, sample *keys, uint32_t *values)
{
    tr_error err;
    lay_out(keys);
    assert_ok(tr_radix_sort(sorter, keys->type, keys->sorted_keys, values, keys->count, 0,
                            key_bits(keys->type), &err));
    order_range(keys, 0, keys->count);
}

static void check_merge_sort(tr_sorter *sorter, sample *keys, uint32_t *values)
{
    tr_error err;
    lay_out(keys);
    assert_ok(tr_merge_sort(sorter, keys->type, keys->sorted_keys, values, keys->count, &err));
    order_range(keys, 0, keys->count);
}

static void check_merge(tr_sorter *sorter, sample *keys, uint32_t *values)
{
    tr_error err;
    size_t count = keys->count;
    size_t splits[] = {count / 2, count / 7, count - (count > 0), count > 0, count};
    size_t split = splits[count % TR_COUNT(splits)];
    order_range(keys, 0, split);
    order_range(keys, split, count);
    lay_out(keys);
    assert_ok(tr_merge(sorter, keys->type, keys->sorted_keys, values, split, count, &err));
    order_range(keys, 0, count);
}

static void check_one_segment(tr_sorter *sorter, sample *keys, uint32_t *values)
{
    tr_error err;
    uint32_t offsets[] = {0, keys->count};
    lay_out(keys);
    assert_ok(tr_segmented_sort(sorter, keys->type, keys->sorted_keys, values, offsets, 1, 0,
                                key_bits(keys->type), &err));
    order_range(keys, 0, keys->count);
}

static tr_sorter *open_sorter(void **state)
{
    tr_error err;
    tr_sorter *sorter = tr_sorter_new(*state, &err);
    assert_ok(sorter);
    return sorter;
}

static void check_case(tr_sorter *sorter, sort_check *check, tr_key_type type, bool has_values,
                       pattern kind, size_t count)
{
    sample keys = sample_new(type, kind, count);
    check(sorter, &keys, has_values ? keys.sorted_values : NULL);
    check_and_free(&keys, has_values);
}

static void check_lengths(tr_sorter *sorter, sort_check *check, tr_key_type type, bool has_values)
{
    static const size_t few[] = {0, 1, 37, 518, 4097};
    for (size_t i = 0; i < TR_COUNT(few); i++)
        check_case(sorter, check, type, has_values, i % 2 ? EXTREMES : RANDOM_BITS, few[i]);
    if (test_is_small()) return;
    for (pattern kind = 0; kind < PATTERNS; kind++)
        check_case(sorter, check, type, has_values, kind, 9001 + kind);
    for (size_t power = 1, turn = type; power <= 17; power += power < 13 ? 1 : 4)
        for (size_t count = (1 << power) - 1; count <= (1u << power) + 1; count++)
            check_case(sorter, check, type, has_values, turn++ % PATTERNS, count);
}

/* A CPU driver takes seconds to build each form of the work-group kernels, so there they are tried
 * in a narrow and a wide form. Everywhere else, all forms are. */
static void check_forms(void **state, sort_check *check)
{
    const tr_device *device = *state;
    bool builds_slowly = device->info.kind == TR_DEVICE_CPU || test_is_small();
    tr_sorter *sorter = open_sorter(state);
    check_lengths(sorter, check, TR_KEY_U32, false);
    check_lengths(sorter, check, TR_KEY_F64, true);
    for (tr_key_type type = TR_KEY_U32; type <= TR_KEY_F64 && !builds_slowly; type++)
        check_lengths(sorter, check, type, type != TR_KEY_F64);
    tr_sorter_free(sorter);
}

static void radix_sort_matches_qsort(void **state)
{
    check_forms(state, check_radix_sort);
}

static void merge_sort_matches_qsort(void **state)
{
    check_forms(state, check_merge_sort);
}

static void merge_matches_qsort(void **state)
{
    check_forms(state, check_merge);
}

static void one_segment_matches_qsort(void **state)
{
    check_forms(state, check_one_segment);
}

static void check_segments(tr_sorter *sorter, tr_key_type type, unsigned begin, unsigned end)
{
    static const uint32_t lengths[] = {0, 1, 5, 0, 0, 128, 129, 2, 48, 49, 4099, 518, 0, 1, 70001};
    uint32_t offsets[1000] = {0};
    size_t segment_count = test_is_small() ? TR_COUNT(lengths) - 1 : TR_COUNT(offsets) - 1;
    for (size_t i = 0; i < segment_count; i++)
        offsets[i + 1] =
            offsets[i] + (i < 2 * TR_COUNT(lengths) ? lengths[i % TR_COUNT(lengths)] : i * i % 11);
    tr_error err;
    bool has_values = type == TR_KEY_F64;
    sample keys = sample_new(type, RANDOM_BITS, offsets[segment_count]);
    if (end < 64) keys.mask = ((uint64_t)1 << end) - ((uint64_t)1 << begin);
    lay_out(&keys);
    assert_ok(tr_segmented_sort(sorter, type, keys.sorted_keys,
                                has_values ? keys.sorted_values : NULL, offsets, segment_count,
                                begin, end, &err));
    for (size_t i = 0; i < segment_count; i++)
        order_range(&keys, offsets[i], offsets[i + 1]);
    check_and_free(&keys, has_values);
}

static void segments_of_every_size_sort_together(void **state)
{
    tr_sorter *sorter = open_sorter(state);
    check_segments(sorter, TR_KEY_F64, 0, 64);
    check_segments(sorter, TR_KEY_U32, 3, 22); /* an odd number of passes */
    check_segments(sorter, TR_KEY_U32, 30, 32);
    check_segments(sorter, TR_KEY_U32, 9, 9);
    tr_sorter_free(sorter);
}

static void bits_outside_the_range_are_ignored(void **state)
{
    tr_error err;
    tr_sorter *sorter = open_sorter(state);
    sample keys = sample_new(TR_KEY_U32, RANDOM_BITS, 5003);
    keys.mask = 0x7ff << 5;
    lay_out(&keys);
    assert_ok(tr_radix_sort(sorter, TR_KEY_U32, keys.sorted_keys, NULL, keys.count, 5, 16, &err));
    order_range(&keys, 0, keys.count);
    check_and_free(&keys, false);
    tr_sorter_free(sorter);
}

static void merging_unsorted_runs_stays_in_bounds(void **state)
{
    tr_error err;
    tr_sorter *sorter = open_sorter(state);
    sample keys = sample_new(TR_KEY_U32, RANDOM_BITS, 20000);
    lay_out(&keys);
    assert_ok(tr_merge(sorter, TR_KEY_U32, keys.sorted_keys, NULL, 9000, keys.count, &err));
    check_merge_sort(sorter, &keys, NULL);
    check_and_free(&keys, false);
    tr_sorter_free(sorter);
}

static void wrong_requests_are_refused(void **state)
{
    tr_error err;
    tr_sorter *sorter = open_sorter(state);
    uint32_t keys[] = {3, 2, 1};
    assert_false(tr_radix_sort(sorter, TR_KEY_U32, keys, NULL, 3, 0, 33, &err));
    assert_string_equal(err.message, "bits [0, 33) are not a range of a 32-bit key");
    assert_false(
        tr_segmented_sort(sorter, TR_KEY_U32, keys, NULL, (uint32_t[]){0, 3, 2}, 2, 0, 32, &err));
    assert_string_equal(err.message, "segment 1 ends before it begins");
    assert_false(tr_merge(sorter, TR_KEY_U32, keys, NULL, 4, 3, &err));
    assert_string_equal(err.message, "the split 4 is beyond 3 keys");
    assert_false(tr_merge_sort(sorter, (tr_key_type)6, keys, NULL, 3, &err));
    assert_string_equal(err.message, "unknown key type 6");
    assert_false(tr_merge_sort(sorter, TR_KEY_U32, keys, NULL, (size_t)TR_MAX_KEYS + 1, &err));
    assert_string_equal(err.message, "cannot sort 2147483648 keys: the limit is 2147483647");
    assert_int_equal(keys[0], 3);
    tr_sorter_free(sorter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(radix_sort_matches_qsort),
        cmocka_unit_test(merge_sort_matches_qsort),
        cmocka_unit_test(merge_matches_qsort),
        cmocka_unit_test(one_segment_matches_qsort),
        cmocka_unit_test(segments_of_every_size_sort_together),
        cmocka_unit_test(bits_outside_the_range_are_ignored),
        cmocka_unit_test(merging_unsorted_runs_stays_in_bounds),
        cmocka_unit_test(wrong_requests_are_refused),
    };
    return TEST_ON_DEVICES(tests);
}
