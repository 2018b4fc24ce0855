/* Times each kind of window at 20 and at 2,000 values, on data that is already on the device.
 * Usage: windows DEVICE... */
#include "engine/base/memory.h"
#include "engine/base/random.h"
#include "engine/exec/compute.h"

#include <stdio.h>

enum { SYMBOLS = 512, BARS = 4000, SHORT = 20, LONG = 2000, PASSES = 8 };

/* The window follows each. `y` has 17 digits, so its sums are those of doubles. */
static const struct {
    const char *call;
    bool reads_window; /* for each value, so that its cost grows with it */
} cases[] = {
    {"sma(close,", false},       {"sma(y,", false},        {"ema(close,", false},
    {"wma(close,", false},       {"rsi(close,", false},    {"delay(close,", false},
    {"stddev(close,", false},    {"skew(close,", false},   {"ts_max(close,", false},
    {"ts_argmax(close,", false}, {"slope(close,", false},  {"corr(close,y,", false},
    {"median(close,", true},     {"ts_rank(close,", true}, {"alma(close,", true},
};

static const tr_layout layout = {2, {"close", "y"}, false, false};

typedef struct {
    tr_symbols *symbols;
    tr_calendar *calendar;
    tr_batch rows;
} market;

static bool make_market(market *m, tr_error *err)
{
    m->symbols = tr_symbols_new(err);
    m->calendar = tr_calendar_new(NULL, NULL, err);
    if (!m->symbols || !m->calendar) return false;
    m->rows.field_count = layout.field_count;
    if (!tr_batch_reserve(&m->rows, SYMBOLS * BARS, err)) return false;
    m->rows.count = SYMBOLS * BARS;

    uint64_t seed = 1;
    for (size_t i = 0; i < SYMBOLS; i++) {
        char name[8];
        uint32_t symbol;
        if (!tr_symbols_intern(m->symbols, name, (size_t)snprintf(name, sizeof name, "%04zu", i),
                               &symbol, err))
            return false;
        int64_t cents = 10000;
        for (size_t row = i; row < m->rows.count; row += SYMBOLS) {
            cents += (int64_t)(tr_random(&seed) % 21) - 10;
            m->rows.time_ns[row] = (int64_t)(row / SYMBOLS);
            m->rows.symbol[row] = symbol;
            tr_batch_field(&m->rows, 0)[row] = tr_value_from_decimal(cents, 2);
            tr_batch_field(&m->rows, 1)[row] = tr_value_from_double(1 + tr_random_unit(&seed));
        }
    }
    return true;
}

/* Feeds the market once more, later in time, in blocks of the size that a run would use. Each
 * block keeps its best time: a pass is a whole number of windows, so it does the same work. */
static bool time_pass(tr_compute *compute, market *m, double best_ns[BARS], tr_error *err)
{
    size_t block = tr_round_up(tr_compute_block_rows(compute), SYMBOLS);
    tr_stream *stream = tr_compute_stream(compute);
    for (size_t row = 0; row < m->rows.count; row++)
        m->rows.time_ns[row] += BARS;
    for (size_t begin = 0; begin < m->rows.count; begin += block) {
        tr_batch rows = tr_batch_slice(&m->rows, begin, tr_min_size(begin + block, m->rows.count));
        if (!tr_compute_load(compute, &rows, err) || !tr_stream_wait(stream, err)) return false;
        int64_t start = tr_steady_ns();
        if (!tr_compute_run(compute, err) || !tr_stream_wait(stream, err)) return false;
        best_ns[begin / block] = fmin(best_ns[begin / block], (double)(tr_steady_ns() - start));
    }
    return true;
}

/* The first pass fills the window and builds the kernels, and does not count. */
static bool time_graph(const tr_compute_options *options, market *m, int passes, double *value_ns,
                       tr_error *err)
{
    tr_compute *compute = tr_compute_new(options, err);
    bool ok = compute != NULL;
    double best_ns[BARS] = {0};
    ok = ok && time_pass(compute, m, best_ns, err);
    for (size_t i = 0; i < BARS; i++)
        best_ns[i] = INFINITY;
    for (int pass = 0; ok && pass < passes; pass++)
        ok = time_pass(compute, m, best_ns, err);
    *value_ns = 0;
    for (size_t i = 0; i < BARS && isfinite(best_ns[i]); i++)
        *value_ns += best_ns[i] / (double)m->rows.count;
    tr_compute_free(compute);
    return ok;
}

static bool time_case(tr_device *device, market *m, size_t index, int window, double *value_ns,
                      tr_error *err)
{
    char formula[64];
    snprintf(formula, sizeof formula, "a=%s%d)", cases[index].call, window);
    tr_settings settings = {
        .formulas.sources = {1, 1, &(struct tr_text){formula, TR_FORMULA_LINE}}};
    tr_graph *graph = tr_graph_compile(&settings, &layout, err);
    if (!graph) return false;
    tr_compute_options options = {.device = device,
                                  .graph = graph,
                                  .layout = &layout,
                                  .symbols = m->symbols,
                                  .calendar = m->calendar,
                                  .outputs = &graph->formulas[0].node,
                                  .output_count = 1,
                                  .keep = TR_NO_NODE};
    bool ok = time_graph(&options, m, cases[index].reads_window ? 1 : PASSES, value_ns, err);
    tr_graph_free(graph);
    return ok;
}

static bool print_table(const char *name, market *m, tr_error *err)
{
    tr_device *device = tr_device_open(name, err);
    if (!device) return false;
    printf(
        "\n%s, %d symbols: nanoseconds a value\n\n| formula | n = %d | n = %d | ratio | steps |\n"
        "|---|---|---|---|---|\n",
        device->info.name, SYMBOLS, SHORT, LONG);
    bool ok = true;
    for (size_t i = 0; ok && i < TR_COUNT(cases); i++) {
        double short_ns;
        double long_ns;
        ok = time_case(device, m, i, SHORT, &short_ns, err) &&
             time_case(device, m, i, LONG, &long_ns, err);
        if (ok)
            printf("| `%sn)` | %.3g | %.3g | %.2f | %s |\n", cases[i].call, short_ns, long_ns,
                   long_ns / short_ns, cases[i].reads_window ? "up to n" : "constant");
        fflush(stdout);
    }
    tr_device_close(device);
    return ok;
}

int main(int count, char **arguments)
{
    tr_error err;
    market m = {0};
    bool ok = make_market(&m, &err);
    for (int i = 1; ok && i < count; i++)
        ok = print_table(arguments[i], &m, &err);
    if (!ok) fprintf(stderr, "%s\n", err.message);
    tr_batch_free(&m.rows);
    tr_calendar_free(m.calendar);
    tr_symbols_free(m.symbols);
    return !ok;
}
