/* Ranks and aggregates against the C library's sort and sums in 113 bits. */
#include "engine/base/random.h"
#include "engine/cross_section/cross_section.h"
#include "tests/unit/devices.h"

#include <float.h>
#include <stdlib.h>

#ifdef __SIZEOF_FLOAT128__
typedef __float128 wide;
#else
typedef long double wide;
#endif

typedef enum {
    RETURNS,
    CENTS,
    FEW_VALUES,
    ALL_EQUAL,
    ALL_UNDEFINED,
    OUTLIER,
    CLUSTERS,
    LADDER,
    EXTREMES,
    RANDOM_BITS,
    PATTERNS
} pattern;

static double heavy_tailed(uint64_t *seed)
{
    return 0.01 * tan(3.14 * (tr_random_unit(seed) - 0.5));
}

static double make_value(pattern kind, size_t row, uint64_t *seed)
{
    static const double extremes[] = {0.0,      -0.0,    DBL_TRUE_MIN, -DBL_TRUE_MIN, DBL_MIN,
                                      -DBL_MAX, DBL_MAX, NAN,          1.0,           -1.0};
    uint64_t bits = tr_random(seed);
    switch (kind) {
    case RETURNS:
        return bits % 50 == 0 ? NAN : bits % 50 < 4 ? 0 : heavy_tailed(seed);
    case CENTS:
        return round(heavy_tailed(seed) * 1e4) / 100;
    case FEW_VALUES:
        return (double)(bits % 3) - 1;
    case ALL_EQUAL:
        return 0.1;
    case OUTLIER:
        return row == 3 ? -1e300 : 1e15 + (double)(bits % 100000);
    case CLUSTERS:
        return tr_double_of((0x3f0 + bits % 5 * 7) << 52 | bits >> 53);
    case LADDER: /* every digit splits off only a few */
        return tr_double_of(bits % 3 ? 0x1000 + (bits >> 60) : (uint64_t)1 << (bits >> 8) % 63);
    case EXTREMES:
        return extremes[bits % TR_COUNT(extremes)];
    case RANDOM_BITS:
        return tr_finite(tr_double_of(bits));
    default:
        return NAN;
    }
}

/* The columns are the values, their groups, and each job's output. */
typedef struct {
    uint32_t offsets[256];
    size_t time_count;
    size_t rows;
    tr_cross_section_job jobs[32];
    size_t job_count;
    double *columns;
} test_market;

static void add_time(test_market *market, size_t length)
{
    market->rows += length;
    market->offsets[++market->time_count] = market->rows;
}

static void add_job(test_market *market, tr_cross_section_kind kind, double argument, bool grouped)
{
    size_t output = (2 + market->job_count) * market->rows;
    market->jobs[market->job_count++] =
        (tr_cross_section_job){kind, argument, 0, grouped ? market->rows : TR_NO_COLUMN, output};
}

/* Time i has pattern `first + i`. */
static void fill(test_market *market, size_t first)
{
    static const double groups[] = {0, 1, 1, 1, 2, 256, 65536, 16777215, NAN};
    uint64_t seed = market->rows + first;
    market->columns = calloc((2 + market->job_count) * market->rows + 1, sizeof(double));
    assert_non_null(market->columns);
    for (size_t time = 0; time < market->time_count; time++)
        for (size_t row = market->offsets[time]; row < market->offsets[time + 1]; row++) {
            market->columns[row] =
                make_value((first + time) % PATTERNS, row - market->offsets[time], &seed);
            market->columns[market->rows + row] = groups[tr_random(&seed) % TR_COUNT(groups)];
        }
}

static void compute(tr_device *device, test_market *market)
{
    tr_error err;
    tr_stream stream;
    tr_buffer columns = {0};
    size_t bytes = (2 + market->job_count) * market->rows * sizeof(double);
    assert_ok(tr_stream_open(&stream, device, &err));
    tr_cross_sections *sections = tr_cross_sections_new(&stream, &err);
    assert_ok(sections);
    assert_ok(tr_buffer_upload(&stream, &columns, market->columns, bytes, &err));
    /* A block of another shape comes first, and must leave nothing behind. */
    for (size_t times = tr_min_size(market->time_count, 1);; times = market->time_count) {
        assert_ok(tr_cross_sections_set_times(sections, market->offsets, times, &err));
        assert_ok(tr_cross_sections_run(sections, &columns, market->jobs, market->job_count, &err));
        assert_ok(tr_stream_wait(&stream, &err));
        if (times == market->time_count) break;
    }
    assert_ok(tr_buffer_read(&stream, &columns, 0, market->columns, bytes, &err));
    assert_ok(tr_stream_wait(&stream, &err));
    tr_cross_sections_free(sections);
    tr_buffer_free(&columns);
    tr_stream_close(&stream);
}

typedef struct {
    double group;
    double value;
    size_t row;
} entry;

/* Undefined numbers come last. */
static int compare_numbers(double a, double b)
{
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    int order = compare_numbers(a->group, b->group);
    if (order == 0) order = compare_numbers(a->value, b->value);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

static void check_value(const tr_cross_section_job *job, size_t row, double found, double expected,
                        double tolerance)
{
    if (isfinite(expected) ? fabs(found - expected) <= tolerance
                           : tr_bits_of(found) == tr_bits_of(TR_NAN))
        return;
    fail_msg("kind %d, row %zu: %.17g should be %.17g", job->kind, row, found, expected);
}

static void check_ranks(const tr_cross_section_job *job, const double *ranks, const entry *sorted,
                        size_t defined, size_t count)
{
    for (size_t begin = 0, end = 0, run = 1; begin < defined; begin = end, run++) {
        while (end < defined && sorted[end].value == sorted[begin].value)
            end++;
        for (size_t at = begin; at < end; at++) {
            size_t doubled[] = {begin + 1 + end, 2 * begin + 2, 2 * end, 2 * run, 2 * at + 2};
            size_t row = sorted[at].row;
            double expected = job->kind == TR_CROSS_PCT_RANK
                                  ? (double)doubled[0] / 2 / (double)defined
                                  : (double)doubled[job->kind] / 2;
            check_value(job, row, ranks[row], expected, 0);
        }
    }
    for (size_t at = defined; at < count; at++)
        check_value(job, sorted[at].row, ranks[sorted[at].row], NAN, 0);
}

static double expected_aggregate(const tr_cross_section_job *job, const entry *sorted, size_t count)
{
    if (job->kind == TR_CROSS_COUNT) return (double)count;
    if (count == 0) return NAN;
    if (job->kind == TR_CROSS_MIN) return sorted[0].value;
    if (job->kind == TR_CROSS_MAX) return sorted[count - 1].value;
    if (job->kind == TR_CROSS_QUANTILE) {
        double place = job->argument * (double)(count - 1);
        wide low = sorted[(size_t)floor(place)].value;
        return (double)(low + (sorted[(size_t)ceil(place)].value - low) * (place - floor(place)));
    }
    wide sum = 0;
    for (size_t at = 0; at < count; at++)
        sum += sorted[at].value;
    wide mean = sum / count;
    if (job->kind != TR_CROSS_STDDEV) return (double)(job->kind == TR_CROSS_SUM ? sum : mean);
    wide squares = 0;
    for (size_t at = 0; at < count; at++)
        squares += (sorted[at].value - mean) * (sorted[at].value - mean);
    return (double)sqrtl((long double)(squares / ((double)count - job->argument)));
}

static void check_aggregate(const tr_cross_section_job *job, const double *results,
                            const entry *sorted, size_t defined, size_t count)
{
    double expected = expected_aggregate(job, sorted, defined);
    double tolerance = 0;
    if (defined && sorted[0].value != sorted[defined - 1].value) {
        double largest = fmax(-sorted[0].value, sorted[defined - 1].value);
        tolerance = 1e-15 * fabs(expected) + 1e-20 * largest + DBL_TRUE_MIN;
        if (job->kind == TR_CROSS_QUANTILE) tolerance += 1e-15 * largest;
    }
    for (size_t at = 0; at < count; at++)
        check_value(job, sorted[at].row, results[sorted[at].row], expected, tolerance);
}

static void check_group(const test_market *market, bool grouped, const entry *sorted, size_t count)
{
    size_t defined = 0;
    while (defined < count && !isnan(sorted[defined].value))
        defined++;
    for (const tr_cross_section_job *job = market->jobs; job < market->jobs + market->job_count;
         job++) {
        const double *results = market->columns + job->output;
        if (grouped != (job->group != TR_NO_COLUMN)) continue;
        if (isnan(sorted[0].group))
            check_ranks(job, results, sorted, 0, count);
        else if (job->kind < TR_CROSS_COUNT || job->kind == TR_CROSS_PCT_RANK)
            check_ranks(job, results, sorted, defined, count);
        else
            check_aggregate(job, results, sorted, defined, count);
    }
}

static void check(const test_market *market, bool grouped)
{
    entry *entries = calloc(market->rows + 1, sizeof *entries);
    assert_non_null(entries);
    for (size_t row = 0; row < market->rows; row++)
        entries[row] =
            (entry){grouped ? market->columns[market->rows + row] : 0, market->columns[row], row};
    for (size_t time = 0; time < market->time_count; time++) {
        size_t last = market->offsets[time + 1];
        size_t begin = market->offsets[time];
        qsort(entries + begin, last - begin, sizeof *entries, compare_entries);
        for (size_t end = begin; begin < last; begin = end) {
            while (end < last && compare_numbers(entries[end].group, entries[begin].group) == 0)
                end++;
            check_group(market, grouped, entries + begin, end - begin);
        }
    }
    free(entries);
}

/* Each length comes in every pattern, or under a simulator in a few. */
static void add_times(test_market *market, const size_t *lengths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t copy = 0; copy < (test_is_small() ? 3 : PATTERNS); copy++)
            add_time(market, lengths[i]);
}

static void add_jobs(test_market *market, tr_cross_section_kind first, tr_cross_section_kind last,
                     bool grouped)
{
    for (tr_cross_section_kind kind = first; kind <= last; kind++)
        add_job(market, kind, kind == TR_CROSS_QUANTILE ? 0.3 : 1, grouped);
}

static void run_and_check(tr_device *device, test_market *market, size_t first_pattern,
                          bool grouped)
{
    fill(market, first_pattern);
    compute(device, market);
    check(market, grouped);
    free(market->columns);
}

static void ranks_match_a_sort(void **state)
{
    static const size_t lengths[] = {0,   1,    2,    31,   33,   127,  129,  511,  512,
                                     518, 1025, 2049, 4095, 4096, 4097, 8192, 10000};
    static const size_t few[] = {518, 0, 300, 1, 33};
    test_market market = {0};
    if (test_is_small())
        add_times(&market, few, TR_COUNT(few));
    else
        add_times(&market, lengths, TR_COUNT(lengths));
    add_jobs(&market, TR_CROSS_RANK_AVERAGE, TR_CROSS_RANK_ORDINAL, false);
    run_and_check(*state, &market, RETURNS, false);
}

static void ranks_match_at_every_short_length(void **state)
{
    for (size_t first = 0; first < (test_is_small() ? 1 : PATTERNS); first++) {
        test_market market = {0};
        for (size_t length = 0; length < (test_is_small() ? 10 : 250); length++)
            add_time(&market, length);
        add_jobs(&market, TR_CROSS_RANK_AVERAGE, TR_CROSS_RANK_ORDINAL, false);
        run_and_check(*state, &market, first, false);
    }
}

/* Each pattern runs alone, since one that needs every bit sorted would decide for the others. */
static void long_times_rank_beside_short_ones(void **state)
{
    for (size_t kind = 0; kind < (test_is_small() ? 1 : PATTERNS); kind++) {
        test_market market = {0};
        add_time(&market, 5);
        add_time(&market, test_is_small() ? 4100 : 70001);
        add_time(&market, kind == ALL_EQUAL ? 5000 : 100);
        add_job(&market, TR_CROSS_RANK_AVERAGE, 0, false);
        add_jobs(&market, TR_CROSS_RANK_DENSE, TR_CROSS_RANK_ORDINAL, false);
        run_and_check(*state, &market, kind + PATTERNS - 1, false);
    }
}

static void aggregates_match_wide_arithmetic(void **state)
{
    static const size_t lengths[] = {0, 1, 2, 7, 300, 9000};
    test_market market = {0};
    add_times(&market, lengths, TR_COUNT(lengths) - test_is_small());
    add_jobs(&market, TR_CROSS_COUNT, TR_CROSS_PCT_RANK, false);
    add_job(&market, TR_CROSS_STDDEV, 0, false);
    /* More than one launch holds. */
    for (int tenths = 0; tenths <= 10; tenths += test_is_small() ? 10 : 1)
        add_job(&market, TR_CROSS_QUANTILE, tenths / 10.0, false);
    run_and_check(*state, &market, RETURNS, false);
}

static void groups_are_cross_sections_of_their_own(void **state)
{
    static const size_t lengths[] = {0, 1, 20, 150, 5000};
    test_market market = {0};
    add_times(&market, lengths, TR_COUNT(lengths) - test_is_small());
    add_jobs(&market, TR_CROSS_RANK_AVERAGE, TR_CROSS_PCT_RANK, true);
    run_and_check(*state, &market, RETURNS, true);
}

static void aggregates_have_the_same_bits_in_any_order_on_any_device(void **state)
{
    test_market forward = {0};
    add_times(&forward, (size_t[]){3, 300}, 2);
    add_jobs(&forward, TR_CROSS_COUNT, TR_CROSS_QUANTILE, false);
    test_market backward = forward;
    fill(&forward, RETURNS);
    fill(&backward, RETURNS);
    for (size_t time = 0; time < forward.time_count; time++)
        for (size_t row = forward.offsets[time], end = forward.offsets[time + 1];
             row < forward.offsets[time + 1]; row++)
            backward.columns[--end] = forward.columns[row];

    tr_error err;
    tr_device *scalar = tr_device_open("scalar", &err);
    assert_ok(scalar);
    compute(scalar, &forward);
    compute(*state, &backward);
    assert_memory_equal(forward.columns + 2 * forward.rows, backward.columns + 2 * forward.rows,
                        forward.job_count * forward.rows * sizeof(double));
    tr_device_close(scalar);
    free(forward.columns);
    free(backward.columns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_match_a_sort),
        cmocka_unit_test(ranks_match_at_every_short_length),
        cmocka_unit_test(long_times_rank_beside_short_ones),
        cmocka_unit_test(aggregates_match_wide_arithmetic),
        cmocka_unit_test(groups_are_cross_sections_of_their_own),
        cmocka_unit_test(aggregates_have_the_same_bits_in_any_order_on_any_device),
    };
    return TEST_ON_DEVICES(tests);
}
