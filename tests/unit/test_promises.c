/* Same bits, no look-ahead and no drift, on ragged random markets. */
#include "engine/exec/symbol_state.h"
#include "tests/unit/markets.h"

#include <stdlib.h>

/* 113 bits: a quotient rounded to these and then to a double is rounded correctly. */
#ifdef __SIZEOF_FLOAT128__
typedef __float128 quad;
#else
typedef long double quad;
#endif

/* The first five are checked against the oracle, and the last four cross symbols. Between them
 * they take every kind of chain. */
enum { MEAN, SUM, VOLUME_MEAN, HIGHEST, AVERAGE, RANK = 14, FORMULAS = 18 };
static const char *const formulas[] = {
    "mean=sma(close,13)",
    "total=sum(close,50)",
    "traded=sma(volume,7)",
    "top=ts_max(close,9)",
    "average=ema(close,10)",
    "ratio=sma(close,3)/sma(close,21)-1",
    "spread=stddev(close,20)+delay(close,2)*kurt(volume,5)",
    "nested=wma(sma(ret(close,1),4),5)+corr(close,volume,6)",
    "ago=delay(mean,5h)",
    "bars=cumsum(1)+session_sum(volume)",
    "one=sma(close,1)",
    "level=prev(level,close)+(volume-prev(echo,0))/cumsum(1,reset=prev(level)>0)",
    "echo=valuewhen(level>0,level%7)-delay(prev(level),2)/4",
    "usual=same_time(volume,3)",
    "r=rank(mean)",
    "again=rank(sma(r,3)+zscore(volume))",
    "relative=close-of(close,'000002')",
    "left=residual(close,volume,mean)",
    NULL,
};

/* A simulator gets one formula for each kind of chain. */
static const char *const few_formulas[] = {"a=sma(close,3)", "b=ts_max(close,4)",
                                           "c=ema(a,2)+prev(c,0)/2", NULL};

static size_t shape_count(void)
{
    return test_is_small() ? 2 : 6;
}

/* Each is long enough for tiles. */
static test_shape shape_at(size_t index)
{
    static const test_shape small[] = {{3, 3, 530, false, false}, {2, 2, 520, true, true}};
    static const test_shape full[] = {{1, 70, 1900, false, false}, {2, 67, 1200, true, false},
                                      {3, 18, 2400, true, true},   {4, 1, 9000, true, false},
                                      {5, 23, 900, false, true},   {6, 700, 60, false, false}};
    return test_is_small() ? small[index] : full[index];
}

static void assert_same_tables(const test_table *expected, test_table found)
{
    assert_int_equal(expected->count, found.count);
    for (size_t row = 0; row < found.count; row++)
        assert_same_row(expected, row, &found, row);
    free(found.cells);
}

static void devices_blocks_and_resumes_give_the_same_bits(void **state)
{
    const char *const *all = test_is_small() ? few_formulas : formulas;
    tr_error err;
    tr_device *scalar = tr_device_open("scalar", &err);
    for (size_t i = 0; i < shape_count(); i++) {
        tr_batch market = test_market(shape_at(i));
        test_table expected = test_compute(&market, (test_run){all, .device = scalar});
        assert_int_equal(expected.count, market.count);
        test_run runs[] = {
            {all, .block_rows = market.count, .device = *state},
            {all, .block_rows = market.count * 3 / 4, .device = *state},
            {all, .block_rows = market.count / 23, .device = *state},
            {all, .device = *state, .resuming_device = scalar, .resume_at = market.count * 5 / 6},
            {all, .device = scalar, .resuming_device = *state, .resume_at = market.count / 7},
            {all, .block_rows = 1, .device = *state},
        };
        size_t count = test_is_small() ? 1 : TR_COUNT(runs) - (shape_at(i).times > 100);
        for (size_t run = 0; run < count; run++)
            assert_same_tables(&expected, test_compute(&market, runs[run]));
        free(expected.cells);
        tr_batch_free(&market);
    }
    tr_device_close(scalar);
}

/* A CPU writes columns this long past its cache. */
static void a_huge_block_gives_the_bits_of_small_ones(void **state)
{
    if (test_is_small() || ((tr_device *)*state)->info.kind != TR_DEVICE_CPU ||
        ((tr_device *)*state)->gpu_shapes)
        skip();
    const char *const mean[] = {"a=sma(close,3)", "b=ema(close,3)", NULL};
    tr_batch market = test_market((test_shape){8, 512, 4096, true, true});
    test_table expected =
        test_compute(&market, (test_run){mean, .block_rows = 50000, .device = *state});
    assert_same_tables(&expected, test_compute(&market, (test_run){mean, .block_rows = market.count,
                                                                   .device = *state}));
    free(expected.cells);
    tr_batch_free(&market);
}

static void keep_gives_the_rows_where_it_holds(void **state)
{
    tr_batch market = test_market((test_shape){7, 40, test_is_small() ? 4 : 300, false, false});
    const char *const ranked[] = {"r=rank(volume)", NULL};
    test_table all = test_compute(&market, (test_run){ranked, .device = *state});
    test_table kept = test_compute(&market, (test_run){ranked, "r <= 3", 500, .device = *state});
    size_t found = 0;
    for (size_t row = 0; row < all.count; row++) {
        if (!(test_row(&all, row)[TEST_FIRST_FORMULA] <= 3)) continue;
        assert_true(found < kept.count);
        assert_same_row(&all, row, &kept, found++);
    }
    assert_true(found > 0);
    assert_int_equal(found, kept.count);
    free(all.cells);
    free(kept.cells);
    tr_batch_free(&market);
}

static void later_bars_and_other_symbols_change_nothing(void **state)
{
    if (test_is_small()) skip();
    tr_batch market = test_market(shape_at(0));
    test_table whole = test_compute(&market, (test_run){formulas, .device = *state});
    size_t cut = market.count * 2 / 5;
    while (market.time_ns[cut] == market.time_ns[cut - 1])
        cut++;
    tr_batch early = tr_batch_slice(&market, 0, cut);
    test_table prefix = whole;
    prefix.count = cut;
    assert_same_tables(&prefix, test_compute(&early, (test_run){formulas, .device = *state}));

    size_t count = market.count;
    market.count = 0;
    for (size_t row = 0; row < count; row++) {
        if (market.symbol[row] % 3 == 1) continue;
        tr_batch_move(&market, market.count++, &market, row, 1);
    }
    test_table fewer = test_compute(&market, (test_run){formulas, .device = *state});
    for (size_t row = 0, other = 0; row < whole.count; row++) {
        if ((int)test_row(&whole, row)[1] % 3 == 1) continue;
        assert_memory_equal(test_row(&whole, row), test_row(&fewer, other++),
                            (TEST_FIRST_FORMULA + RANK) * sizeof(double));
    }
    free(fewer.cells);
    free(whole.cells);
    tr_batch_free(&market);
}

/* One symbol's defined values of a field, and how many of the first fit 12 digits together. */
typedef struct {
    size_t count;
    size_t exact_count;
    size_t *rows;
    quad *numbers;     /* as doubles */
    quad *trillionths; /* as exact whole numbers, where they fit */
} series;

static quad size_of(quad number)
{
    return number < 0 ? -number : number;
}

static series series_of(const tr_batch *market, uint32_t symbol, size_t field)
{
    series own = {.rows = calloc(market->count, sizeof(size_t)),
                  .numbers = calloc(market->count, sizeof(quad)),
                  .trillionths = calloc(market->count, sizeof(quad))};
    quad largest = 0;
    int scale = 0;
    for (size_t row = 0; row < market->count; row++) {
        tr_value value = tr_batch_field(market, field)[row];
        if (market->symbol[row] != symbol || value == TR_UNDEFINED) continue;
        if (own.exact_count == own.count && tr_value_is_decimal(value)) {
            quad exact = (quad)tr_value_digits(value) * tr_power_of_ten[12 - tr_value_scale(value)];
            own.trillionths[own.count] = exact;
            if (size_of(exact) > largest) largest = size_of(exact);
            if (tr_value_scale(value) > scale) scale = tr_value_scale(value);
            own.exact_count += largest < (quad)1e12 * tr_power_of_ten[12 - scale];
        }
        own.rows[own.count] = row;
        own.numbers[own.count++] = tr_value_double(value);
    }
    return own;
}

static void free_series(series *own)
{
    free(own->rows);
    free(own->numbers);
    free(own->trillionths);
}

static double result_of(const test_table *table, const series *own, size_t index, size_t formula)
{
    return test_row(table, own->rows[index])[TEST_FIRST_FORMULA + formula];
}

static void check_sums(const test_table *table, const series *own, size_t formula, size_t n,
                       size_t divisor)
{
    for (size_t end = 1; end <= own->count; end++) {
        double found = result_of(table, own, end - 1, formula);
        assert_int_equal(!!isnan(found), end < n);
        if (end < n) continue;
        quad exact = 0, rounded = 0, size = 0;
        for (size_t i = end - n; i < end; i++) {
            exact += own->trillionths[i];
            rounded += own->numbers[i];
            size += size_of(own->numbers[i]);
        }
        if (end <= own->exact_count)
            assert_true(found == (double)(exact / ((quad)1e12 * divisor)));
        else
            assert_true(size_of(found - rounded / divisor) <= 1e-12 * size / divisor);
    }
}

static void check_highest_and_average(const test_table *table, const series *own)
{
    quad average = 0, size = 0;
    for (size_t i = 0; i < own->count; i++) {
        quad rate = i < 10 ? (quad)1 / (i + 1) : (quad)2 / 11;
        average += rate * (own->numbers[i] - average);
        size += rate * (size_of(own->numbers[i]) - size);
        double found = result_of(table, own, i, AVERAGE);
        assert_true(i < 9 ? isnan(found) : size_of(found - average) <= 1e-12 * size);

        quad highest = own->numbers[i];
        for (size_t back = 1; back < 9 && back <= i; back++)
            if (own->numbers[i - back] > highest) highest = own->numbers[i - back];
        found = result_of(table, own, i, HIGHEST);
        assert_true(i < 8 ? isnan(found) : found == highest);
    }
}

static void check_ranks(const test_table *table)
{
    for (size_t first = 0, row = 0; row < table->count; row++) {
        const double *own = test_row(table, row);
        if (own[0] != test_row(table, first)[0]) first = row;
        double key = own[TEST_FIRST_FORMULA + MEAN];
        double rank = 0.5;
        for (size_t i = first; i < table->count && test_row(table, i)[0] == own[0]; i++) {
            double other = test_row(table, i)[TEST_FIRST_FORMULA + MEAN];
            rank += (other < key) + 0.5 * (other == key);
        }
        assert_true(isnan(key) ? isnan(own[TEST_FIRST_FORMULA + RANK])
                               : own[TEST_FIRST_FORMULA + RANK] == rank);
    }
}

static void results_match_exact_arithmetic(void **state)
{
    if (test_is_small()) skip();
    for (size_t i = 0; i < 2; i++) {
        tr_batch market = test_market(shape_at(i));
        test_table table = test_compute(
            &market, (test_run){formulas, .block_rows = market.count, .device = *state});
        assert_int_equal(table.width, TEST_FIRST_FORMULA + FORMULAS);
        for (uint32_t symbol = 0; symbol < shape_at(i).symbols; symbol += 3) {
            series close = series_of(&market, symbol, TEST_CLOSE);
            series volume = series_of(&market, symbol, TEST_VOLUME);
            check_sums(&table, &close, MEAN, 13, 13);
            check_sums(&table, &close, SUM, 50, 1);
            check_sums(&table, &volume, VOLUME_MEAN, 7, 7);
            check_highest_and_average(&table, &close);
            free_series(&close);
            free_series(&volume);
        }
        check_ranks(&table);
        free(table.cells);
        tr_batch_free(&market);
    }
}

/* 8,192 values of twelve digits come nearest to what a double can add up exactly. */
static void the_longest_exact_window_is_exact(void **state)
{
    if (test_is_small()) skip();
    enum { WINDOW = 8192, BARS = 5 * WINDOW };
    const char *const longest[] = {"mean=sma(close,8192)", NULL};
    tr_batch market = test_market((test_shape){0, 1, BARS, true, true});
    for (size_t row = 0; row < BARS; row++)
        tr_batch_field(&market, TEST_CLOSE)[row] =
            tr_value_from_decimal(TR_DECIMAL_LIMIT - 1 - (int64_t)(row * row % 1009), 12);
    test_table table =
        test_compute(&market, (test_run){longest, .block_rows = BARS, .device = *state});
    series close = series_of(&market, 0, TEST_CLOSE);
    quad total = 0;
    for (size_t i = 0; i < BARS; i++) {
        total += close.trillionths[i] - (i < WINDOW ? 0 : close.trillionths[i - WINDOW]);
        if (i + 1 >= WINDOW)
            assert_true(result_of(&table, &close, i, MEAN) ==
                        (double)(total / ((quad)1e12 * WINDOW)));
    }
    free_series(&close);
    free(table.cells);
    tr_batch_free(&market);
}

static uint64_t meaning_of_formula(const tr_graph *graph, const tr_layout *layout)
{
    tr_error err;
    tr_plan plan = {0};
    assert_ok(tr_plan_make(&plan, graph, layout, &graph->formulas->node, 1, TR_NO_NODE, &err));
    uint64_t *meanings = tr_plan_meanings(&plan, layout, &err);
    assert_ok(meanings);
    uint64_t meaning = meanings[plan.outputs[0]];
    free(meanings);
    tr_plan_free(&plan);
    return meaning;
}

/* Format 1 saved the windows over it so. */
static void saved_states_know_pct_rank_as_a_division(void **state)
{
    (void)state;
    tr_error err;
    tr_layout layout = {.field_count = 1, .names = {"close"}};
    char text[] = "f = pct_rank(close)\nr = rank(close)\nn = cs_count(close)";
    tr_settings settings = {.formulas.sources = {1, 1, &(struct tr_text){text, TR_FORMULA_LINE}}};
    tr_graph *graph = tr_graph_compile(&settings, &layout, &err);
    assert_ok(graph);
    tr_node *node = &graph->nodes[graph->formulas->node];
    assert_int_equal(node->cross_section, TR_CROSS_PCT_RANK);
    uint64_t meaning = meaning_of_formula(graph, &layout);
    *node = (tr_node){.kind = TR_NODE_OPERATOR,
                      .op = tr_operator_find("divide"),
                      .input_count = 2,
                      .inputs = {graph->formulas[1].node, graph->formulas[2].node}};
    assert_int_equal(meaning_of_formula(graph, &layout), meaning);
    tr_graph_free(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_blocks_and_resumes_give_the_same_bits),
        cmocka_unit_test(a_huge_block_gives_the_bits_of_small_ones),
        cmocka_unit_test(saved_states_know_pct_rank_as_a_division),
        cmocka_unit_test(keep_gives_the_rows_where_it_holds),
        cmocka_unit_test(later_bars_and_other_symbols_change_nothing),
        cmocka_unit_test(results_match_exact_arithmetic),
        cmocka_unit_test(the_longest_exact_window_is_exact),
    };
    return TEST_ON_DEVICES(tests);
}
