/* Times a sweep whose bars are already on the device, for sweep_torch.py.
 *
 * usage: sweep DEVICE FILE SYMBOLS FIRST_SIGNAL [SETTING VALUE]...
 *
 * FILE holds int32 prices in cents, time after time. The first line printed has the seconds of the
 * set-up, of the best sweep, and of its portfolios alone. A line for each set follows. */
#include "engine/portfolio/sweep.h"
#include "engine/base/clock.h"

#include <stdio.h>
#include <stdlib.h>

enum { REPEATS = 5 };

typedef struct {
    tr_settings settings;
    tr_market market;
    tr_market_engine engine;
    tr_strategy strategy;
    tr_timetable timetable;
    tr_sweep sweep;
    tr_outcome *outcomes;
} bench;

static bool fill_market(tr_market *market, const tr_bytes *file, size_t symbols, tr_error *err)
{
    for (size_t i = 0; i < symbols; i++) {
        char name[24];
        uint32_t symbol;
        if (!tr_symbols_intern(market->symbols, name, (size_t)sprintf(name, "%08zu", i), &symbol,
                               err))
            return false;
    }
    tr_batch *rows = &market->rows;
    rows->field_count = 1;
    size_t count = file->length / sizeof(int32_t);
    if (!tr_layout_add(&market->layout, "close", err) || !tr_batch_reserve(rows, count, err))
        return false;
    const int32_t *cents = (const void *)file->data;
    for (; rows->count < count; rows->count++) {
        rows->time_ns[rows->count] = (int64_t)(rows->count / symbols);
        rows->symbol[rows->count] = (uint32_t)(rows->count % symbols);
        tr_batch_field(rows, 0)[rows->count] = tr_value_from_decimal(cents[rows->count], 2);
    }
    return tr_market_index(market, err);
}

static bool read_arguments(bench *b, char **arguments, tr_error *err)
{
    if (!tr_settings_of(&b->settings, TR_FOR_BACKTEST, (const char *const *)arguments + 4, err))
        return false;
    size_t symbols = strtoul(arguments[2], NULL, 10);
    if (symbols == 0) return tr_fail(err, "SYMBOLS must be above 0");
    b->market = (tr_market){tr_symbols_new(err), .calendar = b->settings.calendar};
    tr_bytes file = {0};
    bool ok = b->market.symbols && tr_bytes_add_file(&file, arguments[1], (size_t)1 << 32, err) &&
              fill_market(&b->market, &file, symbols, err) &&
              tr_strategy_open(&b->strategy, &b->settings, err) &&
              tr_strategy_compile(&b->strategy, &b->market.layout, err);
    tr_bytes_free(&file);
    if (!ok) return false;
    b->outcomes = calloc(b->strategy.grid.set_count, sizeof *b->outcomes);
    if (!b->outcomes) return tr_fail_memory(err);
    b->engine = (tr_market_engine){&b->market, .is_reused = true};
    b->market.engine = &b->engine;
    b->market.device = tr_device_open(arguments[0], err);
    return b->market.device != NULL;
}

static bool run_sets(bench *b, tr_error *err)
{
    tr_sweep *sweep = &b->sweep;
    do {
        if (!tr_sweep_next(sweep, NULL, err)) return false;
        for (size_t line = 0; line < sweep->lines.count; line++)
            if (sweep->lines.sets[line] != TR_NO_SET)
                b->outcomes[sweep->lines.sets[line]] = sweep->lines.outcomes[line];
    } while (sweep->lines.count > 0);
    return true;
}

static bool start_afresh(bench *b, size_t first_signal, tr_error *err)
{
    tr_sweep_free(&b->sweep);
    tr_market_engine_release(&b->engine);
    tr_timetable_free(&b->timetable);
    return tr_timetable_make(&b->timetable, &b->market, &b->strategy, first_signal, err) &&
           tr_timetable_add_matrices(&b->timetable, err) &&
           tr_sweep_open(&b->sweep, &b->strategy, &b->timetable, err) && run_sets(b, err);
}

static double seconds_since(int64_t start_ns)
{
    return (double)(tr_steady_ns() - start_ns) / TR_SECOND_NS;
}

static bool time_sets(bench *b, bool with_matrices, double *best, tr_error *err)
{
    *best = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        if (with_matrices) tr_shelf_forget(&b->sweep.cache.shelf);
        int64_t start_ns = tr_steady_ns();
        if (!run_sets(b, err)) return false;
        *best = fmin(*best, seconds_since(start_ns));
    }
    return true;
}

static bool measure(bench *b, size_t first_signal, tr_error *err)
{
    /* The first start builds the kernels. */
    if (!start_afresh(b, first_signal, err)) return false;
    int64_t start_ns = tr_steady_ns();
    if (!start_afresh(b, first_signal, err)) return false;
    double from_host = seconds_since(start_ns);
    double portfolios, whole;
    if (!time_sets(b, false, &portfolios, err) || !time_sets(b, true, &whole, err)) return false;
    printf("%.6f %.6f %.6f\n", from_host - whole, whole, portfolios);
    for (const tr_outcome *o = b->outcomes; o < b->outcomes + b->strategy.grid.set_count; o++)
        printf("%.17g %.17g %.17g %.17g %.17g %.17g\n", o->performance.equity, o->performance.mean,
               o->performance.deviation, o->performance.downside, o->performance.drawdown,
               o->turnover);
    return true;
}

int main(int argc, char **argv)
{
    bench b = {0};
    tr_error err = {0};
    bool ok = (argc >= 5 || tr_fail(&err, "usage: sweep DEVICE FILE SYMBOLS FIRST_SIGNAL ...")) &&
              read_arguments(&b, argv + 1, &err) && measure(&b, strtoul(argv[4], NULL, 10), &err);
    if (!ok) fprintf(stderr, "sweep: %s\n", err.message);
    tr_sweep_free(&b.sweep);
    tr_market_engine_release(&b.engine);
    tr_timetable_free(&b.timetable);
    tr_strategy_free(&b.strategy);
    tr_market_clear(&b.market);
    tr_device_close(b.market.device);
    tr_settings_free(&b.settings);
    free(b.outcomes);
    return !ok;
}
