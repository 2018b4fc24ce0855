/* Both sides start from ticks in order of arrival and an index map, on the device. */
#include "engine/histogram/counter.h"
#include "engine/histogram/step.h"
#include "tools/bench/sorts/bench.h"

enum { SYMBOLS = 4096 };

typedef struct {
    size_t count;
    double *prices;
    int32_t *sizes;
    uint32_t *segment_of;
    size_t segment_count;
    tr_binned_segment *segments;
} market;

/* Prices walk by cents. With a `skew` above 1, a few symbols have most of the ticks. */
static market make_market(size_t count, size_t periods, double skew)
{
    market made = {count,
                   allocate(count, sizeof(double)),
                   allocate(count, sizeof(int32_t)),
                   allocate(count, sizeof(uint32_t)),
                   periods * SYMBOLS,
                   allocate(periods * SYMBOLS, sizeof(tr_binned_segment))};
#pragma omp parallel for
    for (size_t at = 0; at < count; at++) {
        uint64_t seed = seed_at(at);
        size_t symbol = (size_t)(SYMBOLS * pow(tr_random_unit(&seed), skew));
        made.segment_of[at] = at * periods / count * SYMBOLS + symbol;
        made.sizes[at] = (int32_t)(1 + tr_random(&seed) % 1000);
    }
    tr_error err;
    tr_step step;
    require(tr_step_of(0.01, &step, &err), err.message);
    int64_t moves[SYMBOLS] = {0};
    uint64_t seed = 1;
    for (size_t at = 0; at < count; at++) {
        int64_t *move = &moves[made.segment_of[at] % SYMBOLS];
        *move += (int64_t)(tr_random(&seed) % 3) - 1;
        int64_t cents = 50000 + *move;
        made.prices[at] = (double)cents / 100;
        tr_binned_segment *segment = &made.segments[made.segment_of[at]];
        if (segment->count++ == 0) *segment = (tr_binned_segment){step, cents, cents, 1};
        if (cents < segment->lowest) segment->lowest = cents;
        if (cents > segment->highest) segment->highest = cents;
    }
    return made;
}

static double time_peer(const market *ticks, const tr_key_run *runs, size_t run_count)
{
    uint32_t *offsets = allocate(ticks->segment_count + 1, sizeof *offsets);
    uint32_t *places = allocate(ticks->count, sizeof *places);
    tr_segment_bins *bins = allocate(ticks->segment_count, sizeof *bins);
    uint64_t mark = 0;
    int bits = 0;
    for (size_t i = 0, start = 0; i < ticks->segment_count; start += ticks->segments[i++].count) {
        const tr_binned_segment *segment = &ticks->segments[i];
        mark ^= segment->count ? 1U << 31 : 0;
        bins[i] = (tr_segment_bins){segment->step, mark - segment->lowest};
        offsets[i + 1] = start;
        while ((segment->highest - segment->lowest) >> bits)
            bits++;
    }
    for (size_t at = 0; at < ticks->count; at++)
        places[at] = offsets[ticks->segment_of[at] + 1]++;

    cub_ticks input = {ticks->count,      ticks->prices, ticks->sizes,
                       ticks->segment_of, places,        ticks->segment_count,
                       offsets,           bins,          bits};
    uint32_t *keys = allocate(ticks->count, sizeof *keys);
    cub_totals *totals = allocate(ticks->count, sizeof *totals);
    uint32_t their_count;
    double seconds = cub_profile(&input, ticks->count, keys, totals, &their_count);
    require(their_count == run_count, "the profiles differ in length");
    for (size_t i = 0; i < run_count; i++)
        require((keys[i] & ~(1U << 31)) == runs[i].key &&
                    (uint64_t)totals[i].ticks == runs[i + 1].begin - runs[i].begin &&
                    totals[i].volume == runs[i + 1].weight_before - runs[i].weight_before,
                "the profiles differ");
    free(offsets);
    free(places);
    free(bins);
    free(keys);
    free(totals);
    return seconds;
}

static double time_counter(tr_stream *stream, tr_bin_counter *counter, const market *ticks)
{
    tr_error err;
    tr_binned_values input = {ticks->count,      ticks->prices,   ticks->sizes,
                              ticks->segment_of, ticks->segments, ticks->segment_count};
    require(tr_counter_load(counter, &input, &err), err.message);
    double best = INFINITY;
    for (int run = 0; run < BENCH_RUNS; run++) {
        int64_t start_ns = tr_steady_ns();
        require(tr_counter_count(counter, &err), err.message);
        best = keep_best(stream, start_ns, best);
    }
    return best;
}

static void compare(tr_stream *stream, const char *work, market ticks)
{
    tr_error err;
    tr_bin_counter *counter = &(tr_bin_counter){.stream = stream};
    double ours = time_counter(stream, counter, &ticks);
    require(tr_counter_fetch(counter, &err), err.message);
    print_row(work, ticks.count, ours, time_peer(&ticks, counter->runs.runs, counter->runs.count));
    tr_counter_free(counter);
    free(ticks.prices);
    free(ticks.sizes);
    free(ticks.segment_of);
    free(ticks.segments);
}

void bench_profiles(tr_stream *stream, size_t count)
{
    compare(stream, "`profile`, 4,096 symbols, one period", make_market(count, 1, 1));
    compare(stream, "`profile`, 4,096 symbols, 16 periods", make_market(count, 16, 1));
    compare(stream, "`profile`, 4,096 uneven symbols, 4 periods", make_market(count, 4, 4));
}
