#include "engine/profile/runs.h"

#include "engine/base/memory.h"
#include "engine/device/kernel.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_CHUNKS = 2048, SHORTEST_CHUNK = 8192, ITEMS = 4 };
enum { GATHER_KEYS, SUM_RUNS, LIST_RUNS, KERNELS };

struct tr_runs_counter {
    tr_stream *stream;
    tr_sorts *sorts;
    tr_pairs pairs; /* keys and weights */
    tr_binned_values input;
    unsigned key_bits;

    uint32_t *offsets;
    size_t offset_capacity;
    uint32_t *places; /* of the values, once gathered */
    size_t place_capacity;
    tr_segment_bins *bins;
    size_t bin_capacity;
    tr_bin_run *runs;
    size_t run_capacity;
    uint32_t run_count;

    struct {
        tr_buffer values, weights, segment_of, places, bins, sums, runs, run_count;
    } device;
    cl_kernel kernels[2][2][KERNELS]; /* by wide keys, then weights */
};

tr_runs_counter *tr_runs_new(tr_stream *stream, tr_error *err)
{
    tr_runs_counter *counter = calloc(1, sizeof *counter);
    if (!counter) {
        tr_fail_memory(err);
        return NULL;
    }
    counter->stream = stream;
    counter->sorts = tr_sorts_new(stream, err);
    if (counter->sorts) return counter;
    free(counter);
    return NULL;
}

void tr_runs_free(tr_runs_counter *counter)
{
    if (!counter) return;
    tr_sorts_free(counter->sorts); /* waits for the stream */
    tr_pairs_free(&counter->pairs);
    free(counter->offsets);
    free(counter->places);
    free(counter->bins);
    free(counter->runs);
    tr_buffer *buffers[] = {&counter->device.values,     &counter->device.weights,
                            &counter->device.segment_of, &counter->device.places,
                            &counter->device.bins,       &counter->device.sums,
                            &counter->device.runs,       &counter->device.run_count};
    for (size_t i = 0; i < TR_COUNT(buffers); i++)
        tr_buffer_free(buffers[i]);
    for (size_t form = 0; form < 4; form++)
        for (size_t i = 0; i < KERNELS; i++)
            tr_kernel_close(counter->kernels[form / 2][form % 2][i]);
    free(counter);
}

static bool has_wide_keys(const tr_runs_counter *counter)
{
    return counter->key_bits > 31;
}

static uint64_t segment_mark(const tr_runs_counter *counter)
{
    return (uint64_t)1 << (has_wide_keys(counter) ? 63 : 31);
}

/* Gives the most runs that there can be. */
static size_t measure_segments(tr_runs_counter *counter)
{
    uint64_t spans = 0;
    size_t most_runs = 0;
    for (size_t i = 0; i < counter->input.segment_count; i++) {
        const tr_binned_segment *segment = &counter->input.segments[i];
        uint64_t span = segment->count ? segment->highest - segment->lowest : 0;
        spans |= span;
        most_runs += tr_min_size(segment->count, span + 1);
    }
    counter->key_bits = spans ? 64 - __builtin_clzll(spans) : 0;
    return most_runs;
}

static void plan_places(tr_runs_counter *counter)
{
    const tr_binned_values *input = &counter->input;
    /* Each segment's end moves up from its start as its values are placed. */
    uint32_t *ends = counter->offsets + 1;
    uint64_t mark = 0;
    for (size_t i = 0, start = 0; i < input->segment_count; start += input->segments[i++].count) {
        const tr_binned_segment *segment = &input->segments[i];
        if (segment->count) mark ^= segment_mark(counter);
        counter->bins[i] = (tr_segment_bins){segment->step, mark - (uint64_t)segment->lowest};
        ends[i] = start;
    }
    for (size_t at = 0; at < input->count; at++)
        counter->places[at] = ends[input->segment_of[at]]++;
}

static bool upload(tr_runs_counter *counter, size_t most_runs, tr_error *err)
{
    tr_stream *stream = counter->stream;
    const tr_binned_values *input = &counter->input;
    size_t word_bytes = input->count * sizeof(uint32_t);
    return tr_buffer_upload(stream, &counter->device.values, input->values,
                            input->count * sizeof(double), err) &&
           (!input->weights ||
            tr_buffer_upload(stream, &counter->device.weights, input->weights, word_bytes, err)) &&
           tr_buffer_upload(stream, &counter->device.segment_of, input->segment_of, word_bytes,
                            err) &&
           tr_buffer_upload(stream, &counter->device.places, counter->places, word_bytes, err) &&
           tr_buffer_upload(stream, &counter->device.bins, counter->bins,
                            input->segment_count * sizeof *counter->bins, err) &&
           tr_buffer_reserve(stream, &counter->device.sums, MOST_CHUNKS * sizeof(cl_long2), err) &&
           tr_buffer_reserve(stream, &counter->device.runs, (most_runs + 1) * sizeof(tr_bin_run),
                             err) &&
           tr_buffer_reserve(stream, &counter->device.run_count, sizeof(uint32_t), err);
}

bool tr_runs_load(tr_runs_counter *counter, const tr_binned_values *input, tr_error *err)
{
    counter->input = *input;
    size_t most_runs = measure_segments(counter);
    if (!tr_pairs_reserve(counter->stream, &counter->pairs,
                          has_wide_keys(counter) ? TR_KEY_U64 : TR_KEY_U32, input->weights != NULL,
                          input->count, err) ||
        !TR_GROW(counter->offsets, counter->offset_capacity, input->segment_count + 1, err) ||
        !TR_GROW(counter->bins, counter->bin_capacity, input->segment_count, err) ||
        !TR_GROW(counter->places, counter->place_capacity, input->count, err))
        return false;
    plan_places(counter);
    if (!tr_sorts_set_segments(counter->sorts, counter->offsets, input->segment_count, err))
        return false;
    return counter->stream->queue
               ? upload(counter, most_runs, err)
               : TR_GROW(counter->runs, counter->run_capacity, most_runs + 1, err);
}

static int key_form(const tr_runs_counter *counter)
{
    return (has_wide_keys(counter) ? TR_FORM_WIDE : 0) |
           (counter->pairs.has_values ? TR_FORM_VALUES : 0);
}

static bool sort_segments(tr_runs_counter *counter, tr_error *err)
{
    return tr_sorts_segmented(counter->sorts, &counter->pairs, (tr_bit_range){0, counter->key_bits},
                              err);
}

static bool count_on_host(tr_runs_counter *counter, tr_error *err)
{
    const tr_binned_values *input = &counter->input;
    int form = key_form(counter);
    tr_arrays pairs = {counter->pairs.keys.host, counter->pairs.values.host};
    for (size_t at = 0; at < input->count; at++) {
        uint32_t place = counter->places[at];
        tr_segment_bins bins = counter->bins[input->segment_of[at]];
        tr_set_key(pairs, place, tr_bin_key(bins, input->values[at]), form);
        if (input->weights) pairs.values[place] = (uint32_t)input->weights[at];
    }
    if (!sort_segments(counter, err)) return false;

    pairs = (tr_arrays){counter->pairs.keys.host, counter->pairs.values.host};
    int64_t weight = 0;
    counter->run_count = 0;
    for (size_t at = 0; at < input->count; at++) {
        uint64_t key = tr_key_at(pairs, at, form);
        if (at == 0 || key != tr_key_at(pairs, at - 1, form))
            counter->runs[counter->run_count++] = (tr_bin_run){key, at, weight};
        if (input->weights) weight += (int32_t)pairs.values[at];
    }
    counter->runs[counter->run_count] = (tr_bin_run){0, input->count, weight};
    return true;
}

static bool open_kernels(tr_runs_counter *counter, size_t group, cl_kernel *kernels, tr_error *err)
{
    static const char *const names[] = {"gather_keys", "sum_runs", "list_runs"};
    char source[128];
    snprintf(source, sizeof source,
             "#define TR_FORM %d\n#define TR_GROUP %zu\n#define TR_ITEMS %d\n"
             "#include \"kernels/profile/runs.cl\"\n",
             key_form(counter), group, ITEMS);
    for (size_t i = 0; i < KERNELS; i++)
        if (!tr_kernel_open(counter->stream->device, source, names[i], &kernels[i], err))
            return false;
    return true;
}

bool tr_runs_count(tr_runs_counter *counter, tr_error *err)
{
    tr_stream *stream = counter->stream;
    if (!stream->queue) return count_on_host(counter, err);
    tr_pairs *pairs = &counter->pairs;
    cl_kernel *kernels = counter->kernels[has_wide_keys(counter)][pairs->has_values];
    size_t group = stream->device->gpu_shapes ? 256 : 1;
    size_t chunk = tr_round_up(tr_divide_up(pairs->count, MOST_CHUNKS), SHORTEST_CHUNK);
    size_t chunk_count = tr_divide_up(pairs->count, chunk);
    tr_grid values = {.items = pairs->count, .group = 256};
    tr_grid chunks = {.items = chunk_count * group, .group = group};
    tr_grid all_but_last = {.items = chunks.items - group, .group = group};
    return open_kernels(counter, group, kernels, err) &&
           TR_LAUNCH(stream, kernels[GATHER_KEYS], values, err, TR_BUFFER(&counter->device.values),
                     TR_BUFFER(&counter->device.weights), TR_BUFFER(&counter->device.segment_of),
                     TR_BUFFER(&counter->device.places), TR_U32(pairs->count),
                     TR_BUFFER(&counter->device.bins), TR_BUFFER(&pairs->keys),
                     TR_BUFFER(&pairs->values)) &&
           sort_segments(counter, err) &&
           TR_LAUNCH(stream, kernels[SUM_RUNS], all_but_last, err, TR_BUFFER(&pairs->keys),
                     TR_BUFFER(&pairs->values), TR_U32(pairs->count), TR_U32(chunk),
                     TR_BUFFER(&counter->device.sums)) &&
           TR_LAUNCH(stream, kernels[LIST_RUNS], chunks, err, TR_BUFFER(&pairs->keys),
                     TR_BUFFER(&pairs->values), TR_U32(pairs->count), TR_U32(chunk),
                     TR_BUFFER(&counter->device.sums), TR_BUFFER(&counter->device.runs),
                     TR_BUFFER(&counter->device.run_count));
}

static bool read_runs(tr_runs_counter *counter, tr_error *err)
{
    tr_stream *stream = counter->stream;
    if (!tr_buffer_read(stream, &counter->device.run_count, 0, &counter->run_count,
                        sizeof counter->run_count, err) ||
        !tr_stream_wait(stream, err))
        return false;
    size_t listed = (size_t)counter->run_count + 1;
    return TR_GROW(counter->runs, counter->run_capacity, listed, err) &&
           tr_buffer_read(stream, &counter->device.runs, 0, counter->runs,
                          listed * sizeof *counter->runs, err) &&
           tr_stream_wait(stream, err);
}

bool tr_runs_fetch(tr_runs_counter *counter, const tr_bin_run **runs, size_t *count, tr_error *err)
{
    if (counter->stream->queue && !read_runs(counter, err)) return false;
    for (size_t i = 0; i < counter->run_count; i++)
        counter->runs[i].key &= ~segment_mark(counter);
    *runs = counter->runs;
    *count = counter->run_count;
    return true;
}
