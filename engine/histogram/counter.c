#include "engine/histogram/counter.h"

#include "engine/base/memory.h"
#include "engine/device/kernel.h"

#include <stdlib.h>

void tr_counter_free(tr_bin_counter *counter)
{
    tr_segments_free(counter->stream, &counter->segments); /* waits for the stream */
    tr_run_list_free(&counter->runs);
    tr_pairs_free(&counter->pairs);
    free(counter->offsets);
    free(counter->targets);
    free(counter->bins);
    tr_buffer_free(&counter->device.values);
    tr_buffer_free(&counter->device.weights);
    tr_buffer_free(&counter->device.segment_of);
    tr_buffer_free(&counter->device.targets);
    tr_buffer_free(&counter->device.bins);
}

static bool has_wide_keys(const tr_bin_counter *counter)
{
    return counter->key_bits > 31;
}

static uint64_t segment_mark(const tr_bin_counter *counter)
{
    return (uint64_t)1 << (has_wide_keys(counter) ? 63 : 31);
}

static unsigned bits_in_use(const tr_binned_values *input)
{
    uint64_t spans = 0;
    for (size_t i = 0; i < input->segment_count; i++)
        if (input->segments[i].count)
            spans |= input->segments[i].highest - input->segments[i].lowest;
    return spans ? 64 - __builtin_clzll(spans) : 0;
}

static void assign_targets(tr_bin_counter *counter)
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
        counter->targets[at] = ends[input->segment_of[at]]++;
}

static bool upload(tr_bin_counter *counter, tr_error *err)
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
           tr_buffer_upload(stream, &counter->device.targets, counter->targets, word_bytes, err) &&
           tr_buffer_upload(stream, &counter->device.bins, counter->bins,
                            input->segment_count * sizeof *counter->bins, err);
}

bool tr_counter_load(tr_bin_counter *counter, const tr_binned_values *input, tr_error *err)
{
    counter->input = *input;
    counter->key_bits = bits_in_use(input);
    if (!tr_pairs_reserve(counter->stream, &counter->pairs,
                          has_wide_keys(counter) ? TR_KEY_U64 : TR_KEY_U32, input->weights != NULL,
                          input->count, err) ||
        !TR_GROW(counter->offsets, counter->offset_capacity, input->segment_count + 1, err) ||
        !TR_GROW(counter->bins, counter->bin_capacity, input->segment_count, err) ||
        !TR_GROW(counter->targets, counter->target_capacity, input->count, err))
        return false;
    assign_targets(counter);
    return tr_segments_set(counter->stream, &counter->segments, counter->offsets,
                           input->segment_count, err) &&
           (!counter->stream->queue || upload(counter, err));
}

static int key_form(const tr_bin_counter *counter)
{
    return (has_wide_keys(counter) ? TR_FORM_WIDE : 0) |
           (counter->pairs.has_values ? TR_FORM_VALUES : 0);
}

static void gather_on_host(tr_bin_counter *counter)
{
    const tr_binned_values *input = &counter->input;
    int form = key_form(counter);
    tr_arrays pairs = {counter->pairs.keys.host, counter->pairs.values.host};
    for (size_t at = 0; at < input->count; at++) {
        uint32_t target = counter->targets[at];
        tr_segment_bins bins = counter->bins[input->segment_of[at]];
        tr_set_key(pairs, target, tr_bin_key(bins, input->values[at]), form);
        if (input->weights) pairs.values[target] = (uint32_t)input->weights[at];
    }
}

static bool gather_on_device(tr_bin_counter *counter, tr_error *err)
{
    tr_pairs *pairs = &counter->pairs;
    tr_kernel kernel = {"histogram/gather.cl", "gather_keys", .form = key_form(counter)};
    tr_grid grid = {.items = pairs->count, .group = 256};
    return TR_ENQUEUE(counter->stream, kernel, grid, err, TR_BUFFER(&counter->device.values),
                      TR_BUFFER(&counter->device.weights), TR_BUFFER(&counter->device.segment_of),
                      TR_BUFFER(&counter->device.targets), TR_U32(pairs->count),
                      TR_BUFFER(&counter->device.bins), TR_BUFFER(&pairs->keys),
                      TR_BUFFER(&pairs->values));
}

bool tr_counter_count(tr_bin_counter *counter, tr_error *err)
{
    if (!counter->stream->queue)
        gather_on_host(counter);
    else if (!gather_on_device(counter, err))
        return false;
    tr_bit_range bits = {0, counter->key_bits};
    return tr_segments_sort(counter->stream, &counter->segments, &counter->pairs, bits, err) &&
           tr_run_list_find(counter->stream, &counter->runs, &counter->pairs, err);
}

bool tr_counter_fetch(tr_bin_counter *counter, tr_error *err)
{
    if (!tr_run_list_fetch(counter->stream, &counter->runs, &counter->pairs, err)) return false;
    for (size_t i = 0; i < counter->runs.count; i++)
        counter->runs.runs[i].key &= ~segment_mark(counter);
    return true;
}
