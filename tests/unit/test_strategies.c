/* Seeded random formulas reach every execution strategy, and each gives the bits of plain C. */
#include "engine/device/kernel.h"
#include "engine/exec/compute.h"
#include "kernels/portable.h"
#include "tests/unit/markets.h"
#include "tests/unit/random.h"

#include <stdlib.h>

static const tr_layout layout = {.field_count = TEST_FIELDS, .names = {"close", "volume"}};

/* Each program costs seconds of compiling. TICKRANK_TEST_SEEDS asks for more. */
static uint64_t seed_count(void)
{
    const char *asked = getenv("TICKRANK_TEST_SEEDS");
    return asked ? strtoull(asked, NULL, 10) : test_is_small() ? 1 : 3;
}

typedef struct {
    uint64_t random;
    size_t windows; /* Kinds of window are dealt in turn, so that a few seeds meet them all. */
    size_t count;
    tr_bytes text; /* a formula on each line */
} formula_list;

static unsigned between(formula_list *list, unsigned least, unsigned most)
{
    return least + (unsigned)random_below(&list->random, most - least + 1);
}

#define PICK(list, choices) (choices)[between(list, 0, TR_COUNT(choices) - 1)]

static const char *const fields[] = {"close", "volume"};
static const char *const sums[] = {"sma", "sum"};
static const char *const recurrences[] = {"ema", "rsi"};
static const char *const signs[] = {"+", "-", "*", "/"};

static const char *next_window(formula_list *list)
{
    static const char *const windows[] = {"stddev", "ts_max",  "skew",      "wma",   "delay",
                                          "slope",  "product", "ts_argmax", "ts_min"};
    return windows[list->windows++ % TR_COUNT(windows)];
}

static void start_formula(formula_list *list)
{
    tr_bytes_printf(&list->text, "\nf%zu = ", list->count++);
}

static void add_call(formula_list *list, const char *name, const char *input, unsigned least,
                     unsigned most)
{
    tr_bytes_printf(&list->text, "%s(%s, %u)", name, input, between(list, least, most));
}

static void add_sign(formula_list *list)
{
    tr_bytes_printf(&list->text, " %s ", PICK(list, signs));
}

/* A chain of each kind, with few enough instructions to be generated as source. Windows of up to
 * 12 fit a GPU's local memory, and those from 96 on do not. */
static void add_small_plan(formula_list *list, bool long_windows)
{
    start_formula(list);
    add_call(list, PICK(list, sums), "close", 1, 16);
    add_sign(list);
    add_call(list, PICK(list, sums), "close", 17, long_windows ? 200 : 40);
    start_formula(list);
    add_call(list, next_window(list), "close", long_windows ? 96 : 3, long_windows ? 130 : 12);
    start_formula(list);
    add_call(list, "rsi", "close", 2, 2); /* its gains underflow in a long fall */
    if (test_is_small()) return;
    add_sign(list);
    add_call(list, "cov", "close, volume", 3, 20);
    start_formula(list);
    /* A GPU has a table of the inverses up to 64. */
    add_call(list, next_window(list), PICK(list, fields), long_windows ? 64 : 3,
             long_windows ? 65 : 12);
    add_sign(list);
    add_call(list, next_window(list), "close", 3, 12);
    start_formula(list);
    add_call(list, PICK(list, recurrences), "volume", 1, 30);
    tr_bytes_printf(&list->text, " * f0");
}

/* A step of a recursion over this formula and the other, which may be a later one. Products
 * overflow, and the volume is sometimes undefined. */
static void add_loop(formula_list *list, size_t other)
{
    static const char *const forms[][2] = {
        {"", " * 1e30"},  {"sin(", ")"},        {"(", " % 7)"},    {"ema(", ", 3, start=0)"},
        {"atan(", ")"},   {"max(", ", close)"}, {"prev(", ", 1)"}, {"(close > ", " ? 1 : -1)"},
        {"ema(", ", 4)"}, {"cumsum(", " < 0)"}};
    size_t own = list->count;
    const char *const *first = PICK(list, forms), *const *second = PICK(list, forms);
    start_formula(list);
    tr_bytes_printf(&list->text, "coalesce(%sprev(f%zu, close)%s, 2)", first[0], own, first[1]);
    add_sign(list);
    tr_bytes_printf(&list->text, "(%s + coalesce(%sprev(f%zu)%s, 3))", PICK(list, fields),
                    second[0], other, second[1]);
}

/* Too many instructions for that, even among the chains that take tiles. */
static void add_large_plan(formula_list *list)
{
    const char *windows[] = {next_window(list), next_window(list)};
    for (unsigned i = 0; i < 12; i++) {
        start_formula(list);
        add_call(list, PICK(list, windows), PICK(list, fields), 3 + 4 * i, 6 + 4 * i);
        add_sign(list);
        add_call(list, PICK(list, sums), PICK(list, fields), 1 + 4 * i, 4 + 4 * i);
    }
    start_formula(list);
    add_call(list, PICK(list, recurrences), "f0", 2, 30);
    add_sign(list);
    add_call(list, PICK(list, windows), "f1", 3, 30);
    add_loop(list, list->count);
}

/* Leaves each formula's results in `table`, column after column, and gives the strategies. The
 * blocks end with the time that gives them `block_rows`. */
static uint32_t compute(tr_device *device, const tr_graph *graph, const tr_batch *market,
                        size_t block_rows, double *table)
{
    tr_error err;
    uint32_t outputs[16];
    assert_in_range(graph->formula_count, 1, TR_COUNT(outputs));
    for (size_t i = 0; i < graph->formula_count; i++)
        outputs[i] = graph->formulas[i].node;
    tr_compute_options options = {.device = device,
                                  .graph = graph,
                                  .layout = &layout,
                                  .outputs = outputs,
                                  .output_count = graph->formula_count,
                                  .keep = TR_NO_NODE};
    tr_compute *engine = tr_compute_new(&options, &err);
    assert_ok(engine);
    for (size_t begin = 0, end; begin < market->count; begin = end) {
        end = tr_min_size(begin + block_rows, market->count);
        while (end < market->count && market->time_ns[end] == market->time_ns[end - 1])
            end++;
        tr_batch rows = tr_batch_slice(market, begin, end);
        tr_results results = {0};
        assert_ok(tr_compute_load(engine, &rows, &err) && tr_compute_run(engine, &err) &&
                  tr_compute_fetch(engine, &results, &err));
        assert_int_equal(results.count, rows.count);
        for (size_t i = 0; i < results.column_count; i++)
            memcpy(table + i * market->count + begin, results.columns[i],
                   rows.count * sizeof *table);
    }
    uint32_t strategies = 0;
    assert_ok(tr_compute_strategies(engine, &strategies, &err));
    tr_compute_free(engine);
    return strategies;
}

/* Just these strategies must run, in a CPU's shapes or a GPU's. Those of `maybe` may as well. */
typedef struct {
    uint32_t cpu, gpu, maybe;
} expectation;

/* The device's blocks have that share of the market. Frees the formulas and the market. */
static void check(tr_device *device, formula_list *list, tr_batch market, double block_share,
                  expectation expected)
{
    tr_error err;
    tr_settings settings = {
        .formulas.sources = {1, 1, &(struct tr_text){list->text.data, TR_FORMULA_LINE}}};
    tr_graph *graph = tr_graph_compile(&settings, &layout, &err);
    tr_device *scalar = tr_device_open("scalar", &err);
    assert_ok(graph && scalar);
    size_t count = list->count * market.count;
    double *plain = calloc(count + 1, sizeof *plain), *found = calloc(count + 1, sizeof *found);
    assert_true(plain && found);
    assert_true(compute(scalar, graph, &market, market.count, plain) & TR_PLAIN_C);

    tr_device_set_threads(device, 3);
    uint32_t ran =
        compute(device, graph, &market, (size_t)((double)market.count * block_share), found);
    uint32_t wanted = device->gpu_shapes ? expected.gpu : expected.cpu;
    if (!device->context) wanted = TR_PLAIN_C | (expected.cpu & TR_RANK_SERIALLY);
    if (!device->context) expected.maybe |= TR_PLAIN_GROUPS;
    if ((ran ^ wanted) & (wanted | ~expected.maybe))
        fail_msg("strategies %#x ran, and not %#x, for%s", ran, wanted, list->text.data);
    size_t defined = 0;
    for (size_t i = 0; i < count; i++) {
        defined += !isnan(plain[i]);
        if (tr_bits_of(found[i]) != tr_bits_of(plain[i]))
            fail_msg("f%zu, row %zu: %.17g should be %.17g, for%s", i / market.count,
                     i % market.count, found[i], plain[i], list->text.data);
    }
    assert_true(defined > count / 2);
    free(plain);
    free(found);
    tr_device_close(scalar);
    tr_graph_free(graph);
    tr_batch_free(&market);
    tr_bytes_free(&list->text);
}

/* Some symbols only fall for a long while, and most have every volume. */
static tr_batch dense_market(uint64_t seed, size_t symbols, size_t times)
{
    tr_batch market = test_market((test_shape){seed, symbols, times, true, true});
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

enum { GPU_SMALL_PLAN = TR_GPU_BYTECODE | TR_GPU_RECURRENCES | TR_GPU_SUM_TILES };

static void small_plans_on_dense_markets(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(); seed++) {
        formula_list list = {.random = seed, .windows = 3 * seed};
        bool long_windows = seed % 2;
        add_small_plan(&list, long_windows);
        expectation expected = {.cpu = TR_CPU_GENERATED | TR_CPU_LOCKSTEP | TR_CPU_SLIDING_SUMS |
                                       TR_CPU_STEADY_STATE,
                                .gpu = GPU_SMALL_PLAN | TR_GPU_REGULAR |
                                       (long_windows ? TR_GPU_TILES : TR_GPU_LOCAL_TILES)};
        if (test_is_small())
            check(*state, &list, dense_market(seed, 4, 2060), 1, expected);
        else
            check(*state, &list, dense_market(seed, 134, 3000), 0.7, expected);
    }
}

/* These markets also have doubles, wide cells, and symbols that turn from decimals to doubles. */
static void small_plans_on_ragged_markets(void **state)
{
    if (test_is_small()) skip();
    for (uint64_t seed = 0; seed < seed_count(); seed++) {
        formula_list list = {.random = ~seed, .windows = 3 * seed + 1};
        bool long_windows = seed % 2 == 0;
        add_small_plan(&list, long_windows);
        check(*state, &list, test_market((test_shape){seed, 70, 3000, false, false}), 0.7,
              (expectation){TR_CPU_GENERATED,
                            GPU_SMALL_PLAN | (long_windows ? TR_GPU_TILES : TR_GPU_LOCAL_TILES),
                            .maybe = TR_CPU_LOCKSTEP | TR_CPU_SLIDING_SUMS});
    }
}

/* Three blocks, so that windows start in the middle of a lap, from the state that tiles left. */
static void long_windows_over_several_blocks(void **state)
{
    if (!((tr_device *)*state)->gpu_shapes) skip();
    for (uint64_t seed = 0; seed < tr_divide_up(seed_count(), 3); seed++) {
        formula_list list = {.random = seed, .windows = seed};
        start_formula(&list);
        add_call(&list, next_window(&list), "close", 512, 530);
        add_sign(&list);
        add_call(&list, PICK(&list, sums), "close", 1, 250);
        bool dense = test_is_small() || seed % 2;
        test_shape shape = {seed, test_is_small() ? 1 : 19, test_is_small() ? 3300 : 6000, dense,
                            dense};
        check(*state, &list, test_market(shape), 0.334,
              (expectation){.gpu = TR_GPU_LONG_FIRST_TILE | TR_GPU_TILES |
                                   (dense ? TR_GPU_REGULAR : 0)});
    }
}

/* The same programs take both markets, but for a GPU's regular one. */
static void loops_on_dense_and_ragged_markets(void **state)
{
    if (test_is_small()) skip();
    for (uint64_t run = 0; run < 2 * tr_divide_up(seed_count(), 3); run++) {
        formula_list list = {.random = run / 2};
        add_loop(&list, 1);
        add_loop(&list, 0);
        bool dense = run % 2;
        check(*state, &list,
              dense ? dense_market(run, 134, 2400)
                    : test_market((test_shape){run, 70, 2400, false, false}),
              0.9,
              (expectation){TR_CPU_GENERATED | (dense ? TR_CPU_STEADY_STATE : 0),
                            TR_GPU_BYTECODE | TR_GPU_RECURRENCES | (dense ? TR_GPU_REGULAR : 0),
                            0});
    }
}

static void large_plans_on_long_markets(void **state)
{
    if (test_is_small()) skip();
    for (uint64_t seed = 0; seed < seed_count(); seed++) {
        formula_list list = {.random = seed, .windows = 2 * seed};
        add_large_plan(&list);
        bool dense = seed % 2;
        check(*state, &list, test_market((test_shape){seed, 9, 9500, dense, dense}), 0.9,
              (expectation){TR_CPU_BYTECODE | (dense ? TR_CPU_LOCKSTEP : 0),
                            TR_GPU_BYTECODE | TR_GPU_BYTECODE_TILES | TR_GPU_RECURRENCES |
                                (dense ? TR_GPU_REGULAR : 0),
                            .maybe = TR_CPU_LOCKSTEP | TR_GPU_SUM_TILES});
    }
}

/* Even the fields, ranks and facts that the first plan lacks need no new load or program. */
static void a_reused_engine_takes_other_formulas(void **state)
{
    if (test_is_small()) skip();
    tr_error err;
    tr_device *device = *state, *scalar = tr_device_open("scalar", &err);
    tr_batch market = test_market((test_shape){1, 19, 300, false, false});
    double *expected = tr_allocate(market.count * sizeof *expected, &err);
    assert_ok(scalar && expected);
    static const char *const texts[] = {"f = rank(close)", "f = sma(volume, 40) - ema(close, 3)",
                                        "f = wma(rank(stddev(close, 9)), 4) + delay(volume, 3s)"};
    tr_compute *engine = NULL;
    const void *programs = NULL;
    for (size_t i = 0; i < TR_COUNT(texts); i++) {
        tr_settings settings = {
            .formulas.sources = {1, 1, &(struct tr_text){(char *)texts[i], TR_FORMULA_LINE}}};
        tr_graph *graph = tr_graph_compile(&settings, &layout, &err);
        assert_ok(graph);
        compute(scalar, graph, &market, market.count, expected);
        tr_compute_options options = {device,
                                      graph,
                                      &layout,
                                      .outputs = &graph->formulas->node,
                                      .output_count = 1,
                                      .keep = TR_NO_NODE,
                                      .is_reused = true,
                                      .interprets = true};
        assert_ok(engine ? tr_compute_replan(engine, &options, &err)
                         : (engine = tr_compute_new(&options, &err)) &&
                               tr_compute_load(engine, &market, &err));
        tr_results results = {0};
        assert_ok(tr_compute_run(engine, &err) && tr_compute_fetch(engine, &results, &err));
        assert_memory_equal(results.columns ? results.columns[0] : NULL, expected,
                            market.count * sizeof *expected);
        assert_true(i == 0 || device->programs == programs);
        programs = device->programs;
        tr_graph_free(graph);
    }
    tr_compute_free(engine);
    tr_device_close(scalar);
    tr_batch_free(&market);
    free(expected);
}

static void ranks_of_one_time_at_each_width(void **state)
{
    if (test_is_small()) skip();
    static const char *const ties[] = {"average", "min", "max", "ordinal"};
    static const struct {
        size_t symbols;
        uint32_t on_gpu;
    } widths[] = {{500, TR_RANK_IN_GROUP}, {9000, TR_RANK_BY_TREES}, {66000, TR_RANK_BY_SORT}};
    for (uint64_t seed = 0; seed < seed_count() * TR_COUNT(widths); seed++) {
        formula_list list = {.random = seed};
        start_formula(&list);
        tr_bytes_printf(&list.text, "rank(%s * ", PICK(&list, fields));
        add_call(&list, "sma", "close", 2, 2);
        tr_bytes_printf(&list.text, ", ties='%s')", PICK(&list, ties));
        start_formula(&list);
        tr_bytes_printf(&list.text, "close * volume");
        size_t width = seed % TR_COUNT(widths);
        check(*state, &list, test_market((test_shape){seed, widths[width].symbols, 2, true, false}),
              0.5,
              (expectation){TR_ONE_STEP | TR_CPU_GENERATED | TR_RANK_SERIALLY,
                            TR_ONE_STEP | TR_GPU_BYTECODE | widths[width].on_gpu,
                            .maybe = TR_CPU_LOCKSTEP});
    }
}

typedef struct {
    double part, whole;
} fraction;

typedef enum { ORDINARY, NEAR_A_TIE, NEAR_A_POWER, ANY_SIZE, KINDS } fraction_kind;

static fraction draw_fraction(fraction_kind kind, uint64_t *random)
{
    double whole = 1 + tr_random_unit(random), share = 0.5 + tr_random_unit(random) / 2;
    int64_t nudge = (int64_t)random_below(random, 5) - 2;
    if (kind == NEAR_A_POWER) return (fraction){tr_double_of(tr_bits_of(whole / 4) + nudge), whole};
    if (kind == NEAR_A_TIE) {
        /* Over a whole just below 2, a quotient is a hair from a multiple of half its last place.
         */
        whole = 2 - 0x1p-52 * (double)(1 + random_below(random, 64));
        return (fraction){1 + 0x1p-52 * (double)random_below(random, 1 << 12), whole};
    }
    if (kind == ORDINARY) return (fraction){whole * share, whole};
    whole = ldexp(whole, (int)random_below(random, 2098) - 1074);
    return (fraction){ldexp(whole * share, -(int)random_below(random, 1100)), whole};
}

static void fast_divisions_give_the_quotient_or_nothing(void **state)
{
    static const char source[] = "#include \"kernels/operators/division.h\"\n"
                                 "__kernel void divide(__global double *pairs) {\n"
                                 "pairs += 2 * get_global_id(0);\n"
                                 "pairs[0] = tr_fast_fraction(pairs[0], pairs[1]);\n"
                                 "pairs[1] = tr_inverse_of_count(get_global_id(0) + 1);\n}\n";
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
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(tr_bits_of(found[i].whole), tr_bits_of(1 / (double)(i + 1)));
        if (i % KINDS == ORDINARY || !isnan(found[i].part))
            assert_int_equal(tr_bits_of(found[i].part), tr_bits_of(given[i].part / given[i].whole));
    }
    tr_kernel_close(kernel);
    tr_buffer_free(&pairs);
    tr_stream_close(&stream);
    free(given);
    free(found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_plans_on_dense_markets),
        cmocka_unit_test(small_plans_on_ragged_markets),
        cmocka_unit_test(long_windows_over_several_blocks),
        cmocka_unit_test(loops_on_dense_and_ragged_markets),
        cmocka_unit_test(large_plans_on_long_markets),
        cmocka_unit_test(a_reused_engine_takes_other_formulas),
        cmocka_unit_test(ranks_of_one_time_at_each_width),
        cmocka_unit_test(fast_divisions_give_the_quotient_or_nothing),
    };
    return TEST_ON_DEVICES(tests);
}
