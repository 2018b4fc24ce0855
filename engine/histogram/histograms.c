/* The device sums weights as 32-bit multiples of their segment's finest decimal place. The few that
 * are no such thing, and the bins of earlier blocks, are added to its runs afterwards. */
#include "engine/histogram/histograms.h"

#include "engine/base/memory.h"
#include "engine/histogram/counter.h"

#include <stdlib.h>

typedef struct {
    double least; /* of the values that wait */
    double most;
    int scale;        /* the finest among their weights */
    size_t first_run; /* these two once they are counted */
    size_t first_bin;
} segment_state;

typedef struct {
    size_t bin; /* among the filled ones */
    size_t odd_count;
} run_state;

typedef struct {
    tr_filled_bin *items;
    size_t count;
    size_t capacity;
} bin_list;

struct tr_histograms {
    tr_stream stream;
    tr_bin_counter counter;
    bool has_weights;

    size_t segment_count;
    tr_binned_segment *segments;
    size_t segment_capacity;
    segment_state *states;
    size_t state_capacity;

    size_t waiting;
    size_t waiting_capacity;
    double *values;
    uint32_t *segment_of;
    tr_value *weights;
    int32_t *units; /* the weights as the device takes them */
    size_t unit_capacity;
    size_t *odd; /* which weights it does not take */
    size_t odd_count;
    size_t odd_capacity;

    bin_list filled;
    bin_list merged;
    run_state *runs;
    size_t run_capacity;
};

tr_histograms *tr_histograms_new(tr_device *device, bool has_weights, tr_error *err)
{
    tr_histograms *histograms = tr_allocate(sizeof *histograms, err);
    if (!histograms) return NULL;
    histograms->counter.stream = &histograms->stream;
    histograms->has_weights = has_weights;
    if (tr_stream_open(&histograms->stream, device, err)) return histograms;
    free(histograms);
    return NULL;
}

void tr_histograms_clear(tr_histograms *histograms)
{
    /* After a failure the device may still be reading the values. */
    tr_stream_drain(&histograms->stream);
    for (size_t i = 0; i < histograms->filled.count; i++)
        tr_total_free(&histograms->filled.items[i].weight);
    histograms->filled.count = histograms->segment_count = histograms->waiting = 0;
}

void tr_histograms_free(tr_histograms *histograms)
{
    if (!histograms) return;
    tr_histograms_clear(histograms);
    tr_counter_free(&histograms->counter);
    tr_stream_close(&histograms->stream);
    void *arrays[] = {histograms->segments,    histograms->states,  histograms->values,
                      histograms->segment_of,  histograms->weights, histograms->units,
                      histograms->odd,         histograms->runs,    histograms->filled.items,
                      histograms->merged.items};
    for (size_t i = 0; i < TR_COUNT(arrays); i++)
        free(arrays[i]);
    free(histograms);
}

static void empty_segment(tr_histograms *histograms, size_t segment)
{
    histograms->segments[segment].count = 0;
    histograms->states[segment] = (segment_state){.least = INFINITY, .most = -INFINITY};
}

bool tr_histograms_add_segment(tr_histograms *histograms, tr_step step, tr_error *err)
{
    size_t segment = histograms->segment_count;
    if (segment == TR_MAX_KEYS) return tr_fail(err, "more than %d histograms at once", TR_MAX_KEYS);
    if (!TR_GROW(histograms->segments, histograms->segment_capacity, segment + 1, err) ||
        !TR_GROW(histograms->states, histograms->state_capacity, segment + 2, err))
        return false;
    histograms->segments[segment].step = step;
    empty_segment(histograms, histograms->segment_count++);
    return true;
}

static bool make_room(tr_histograms *histograms, tr_error *err)
{
    size_t needed = histograms->waiting + 1;
    size_t capacities[] = {histograms->waiting, histograms->waiting, histograms->waiting};
    if (!TR_GROW(histograms->values, capacities[0], needed, err) ||
        !TR_GROW(histograms->segment_of, capacities[1], capacities[0], err) ||
        (histograms->has_weights &&
         !TR_GROW(histograms->weights, capacities[2], capacities[0], err)))
        return false;
    histograms->waiting_capacity = capacities[0];
    return true;
}

bool tr_histograms_add(tr_histograms *histograms, uint32_t segment, double value, tr_value weight,
                       tr_error *err)
{
    if (histograms->waiting == histograms->waiting_capacity && !make_room(histograms, err))
        return false;
    size_t at = histograms->waiting++;
    histograms->values[at] = value;
    histograms->segment_of[at] = segment;
    histograms->segments[segment].count++;
    segment_state *state = &histograms->states[segment];
    state->least = value < state->least ? value : state->least;
    state->most = value > state->most ? value : state->most;
    if (!histograms->has_weights) return true;
    histograms->weights[at] = weight;
    if (tr_value_is_decimal(weight) && tr_value_scale(weight) > state->scale)
        state->scale = tr_value_scale(weight);
    return true;
}

bool tr_histograms_are_due(const tr_histograms *histograms, size_t block)
{
    return histograms->waiting >= tr_max_size(block, histograms->filled.count);
}

static bool convert_weights(tr_histograms *histograms, tr_error *err)
{
    if (!TR_GROW(histograms->units, histograms->unit_capacity, histograms->waiting, err))
        return false;
    histograms->odd_count = 0;
    for (size_t at = 0; at < histograms->waiting; at++) {
        tr_value weight = histograms->weights[at];
        int shift = histograms->states[histograms->segment_of[at]].scale - tr_value_scale(weight);
        if (tr_value_is_decimal(weight) &&
            !__builtin_mul_overflow(tr_value_digits(weight), tr_integer_power_of_ten[shift],
                                    &histograms->units[at]))
            continue;
        if (!TR_GROW(histograms->odd, histograms->odd_capacity, histograms->odd_count + 1, err))
            return false;
        histograms->units[at] = 0;
        histograms->odd[histograms->odd_count++] = at;
    }
    return true;
}

static bool find_runs(tr_histograms *histograms, tr_error *err)
{
    for (size_t i = 0; i < histograms->segment_count; i++) {
        tr_binned_segment *segment = &histograms->segments[i];
        if (segment->count == 0) continue;
        segment->lowest = tr_bin_of(segment->step, histograms->states[i].least);
        segment->highest = tr_bin_of(segment->step, histograms->states[i].most);
    }
    if (histograms->has_weights && !convert_weights(histograms, err)) return false;
    tr_binned_values input = {histograms->waiting,  histograms->values,
                              histograms->units,    histograms->segment_of,
                              histograms->segments, histograms->segment_count};
    if (!tr_counter_load(&histograms->counter, &input, err) ||
        !tr_counter_count(&histograms->counter, err) ||
        !tr_counter_fetch(&histograms->counter, err))
        return false;
    for (size_t i = 0, run = 0, begin = 0; i <= histograms->segment_count; i++) {
        while (histograms->counter.runs.runs[run].begin < begin)
            run++;
        histograms->states[i].first_run = run;
        if (i < histograms->segment_count) begin += histograms->segments[i].count;
    }
    return true;
}

static bool comes_before(const tr_filled_bin *a, const tr_filled_bin *b)
{
    return a->segment != b->segment ? a->segment < b->segment : a->index < b->index;
}

/* Gives each run a bin among the filled ones, and counts it there. */
static bool merge_bins(tr_histograms *histograms, const tr_key_run *runs, size_t run_count,
                       tr_error *err)
{
    bin_list filled = histograms->filled;
    bin_list *merged = &histograms->merged;
    if (!TR_GROW(merged->items, merged->capacity, filled.count + run_count, err) ||
        !TR_GROW(histograms->runs, histograms->run_capacity, run_count, err))
        return false;
    size_t next = 0;
    merged->count = 0;
    for (size_t run = 0, segment = 0; run < run_count; run++) {
        while (histograms->states[segment + 1].first_run <= run)
            segment++;
        int64_t index = histograms->segments[segment].lowest + (int64_t)runs[run].key;
        tr_filled_bin bin = {.segment = segment, .index = index};
        while (next < filled.count && comes_before(&filled.items[next], &bin))
            merged->items[merged->count++] = filled.items[next++];
        if (next < filled.count && !comes_before(&bin, &filled.items[next]))
            bin = filled.items[next++];
        bin.count += runs[run + 1].begin - runs[run].begin;
        histograms->runs[run] = (run_state){.bin = merged->count};
        merged->items[merged->count++] = bin;
    }
    while (next < filled.count)
        merged->items[merged->count++] = filled.items[next++];
    histograms->filled = *merged;
    *merged = filled;
    return true;
}

static size_t run_of_value(const tr_histograms *histograms, const tr_key_run *runs, size_t at)
{
    uint32_t index = histograms->segment_of[at];
    const tr_binned_segment *segment = &histograms->segments[index];
    uint64_t key = tr_bin_of(segment->step, histograms->values[at]) - segment->lowest;
    size_t low = histograms->states[index].first_run;
    for (size_t high = histograms->states[index + 1].first_run; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(runs[middle].key <= key ? &low : &high) = middle;
    }
    return low;
}

static bool add_units(tr_total *total, int64_t units, int scale, tr_error *err)
{
    const int64_t billion = 1000000000;
    return tr_total_add(total, TR_VALUE_ONE, tr_value_from_decimal(units % billion, scale), err) &&
           (units / billion == 0 ||
            tr_total_add(total, tr_value_from_decimal(billion, 0),
                         tr_value_from_decimal(units / billion, scale), err));
}

static bool add_weights(tr_histograms *histograms, const tr_key_run *runs, size_t run_count,
                        tr_error *err)
{
    tr_filled_bin *bins = histograms->filled.items;
    for (size_t i = 0; i < histograms->odd_count; i++) {
        size_t run = run_of_value(histograms, runs, histograms->odd[i]);
        tr_value weight = histograms->weights[histograms->odd[i]];
        histograms->runs[run].odd_count++;
        if (weight != TR_UNDEFINED &&
            !tr_total_add(&bins[histograms->runs[run].bin].weight, TR_VALUE_ONE, weight, err))
            return false;
    }
    for (size_t run = 0; run < run_count; run++) {
        tr_filled_bin *bin = &bins[histograms->runs[run].bin];
        if (runs[run + 1].begin - runs[run].begin > histograms->runs[run].odd_count &&
            !add_units(&bin->weight, runs[run + 1].weight_before - runs[run].weight_before,
                       histograms->states[bin->segment].scale, err))
            return false;
    }
    return true;
}

bool tr_histograms_count(tr_histograms *histograms, tr_error *err)
{
    const tr_run_list *list = &histograms->counter.runs;
    if (histograms->waiting &&
        (!find_runs(histograms, err) || !merge_bins(histograms, list->runs, list->count, err) ||
         (histograms->has_weights && !add_weights(histograms, list->runs, list->count, err))))
        return false;
    histograms->waiting = 0;
    const bin_list *filled = &histograms->filled;
    for (size_t segment = 0, bin = 0; segment < histograms->segment_count; segment++) {
        empty_segment(histograms, segment);
        histograms->states[segment].first_bin = bin;
        while (bin < filled->count && filled->items[bin].segment == segment)
            bin++;
        histograms->states[segment + 1].first_bin = bin;
    }
    return true;
}

tr_histogram tr_histograms_get(const tr_histograms *histograms, size_t segment)
{
    size_t first = histograms->states[segment].first_bin;
    size_t count = histograms->states[segment + 1].first_bin - first;
    return (tr_histogram){count ? histograms->filled.items + first : NULL, count,
                          histograms->segments[segment].step};
}

void tr_histograms_drop(tr_histograms *histograms, size_t segment_count)
{
    bin_list *filled = &histograms->filled;
    size_t kept = 0;
    for (size_t i = 0; i < filled->count; i++) {
        if (filled->items[i].segment < segment_count) {
            tr_total_free(&filled->items[i].weight);
        } else {
            filled->items[kept] = filled->items[i];
            filled->items[kept++].segment -= segment_count;
        }
    }
    filled->count = kept;
    histograms->segment_count -= segment_count;
    for (size_t i = 0; i < histograms->segment_count; i++)
        histograms->segments[i] = histograms->segments[i + segment_count];
}
