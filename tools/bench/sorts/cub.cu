#include "tools/bench/sorts/cub.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cub/cub.cuh>
#include <numeric>
#include <thrust/iterator/transform_iterator.h>
#include <vector>

namespace
{

void check(cudaError_t status)
{
    if (status == cudaSuccess) return;
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    exit(1);
}

template <typename T> struct device_array {
    T *at;
    size_t count;

    explicit device_array(size_t length, const void *from = nullptr) : count(length)
    {
        check(cudaMalloc(&at, std::max<size_t>(count, 1) * sizeof(T)));
        if (from) copy_from(from);
    }
    device_array(const device_array &) = delete;
    ~device_array()
    {
        cudaFree(at);
    }
    void copy_from(const void *from)
    {
        check(cudaMemcpy(at, from, count * sizeof(T), cudaMemcpyDefault));
    }
    void copy_to(void *to) const
    {
        check(cudaMemcpy(to, at, count * sizeof(T), cudaMemcpyDefault));
    }
};

/* `call` takes scratch memory and its size, as CUB's calls do. `reset` is not timed. */
template <typename Call, typename Reset> double best_seconds(Call call, Reset reset)
{
    size_t bytes = 0;
    check(call(nullptr, bytes));
    device_array<char> scratch(bytes);
    double best = INFINITY;
    for (int run = 0; run < BENCH_RUNS; run++) {
        reset();
        check(cudaDeviceSynchronize());
        auto start = std::chrono::steady_clock::now();
        check(call(scratch.at, bytes));
        check(cudaDeviceSynchronize());
        std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        best = std::min(best, taken.count());
    }
    return best;
}

template <typename Call> double best_seconds(Call call)
{
    return best_seconds(call, [] {});
}

double sort_words(bool by_merging, void *host_keys, int count)
{
    device_array<uint32_t> keys(count, host_keys), sorted(count);
    double seconds = best_seconds([&](void *scratch, size_t &bytes) {
        return by_merging
                   ? cub::DeviceMergeSort::StableSortKeysCopy(scratch, bytes, keys.at, sorted.at,
                                                              count, std::less<>())
                   : cub::DeviceRadixSort::SortKeys(scratch, bytes, keys.at, sorted.at, count);
    });
    sorted.copy_to(host_keys);
    return seconds;
}

double sort_pairs(bool by_merging, void *host_keys, uint32_t *host_values, int count)
{
    device_array<double> keys(count, host_keys), sorted_keys(count);
    device_array<uint32_t> values(count, host_values), sorted_values(count);
    double seconds = best_seconds(
        [&](void *scratch, size_t &bytes) {
            return by_merging
                       ? cub::DeviceMergeSort::StableSortPairs(
                             scratch, bytes, sorted_keys.at, sorted_values.at, count, std::less<>())
                       : cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.at, sorted_keys.at,
                                                         values.at, sorted_values.at, count);
        },
        [&] {
            sorted_keys.copy_from(keys.at);
            sorted_values.copy_from(values.at);
        });
    sorted_keys.copy_to(host_keys);
    sorted_values.copy_to(host_values);
    return seconds;
}

__global__ void gather_keys(const double *prices, const int *sizes, const uint32_t *segment_of,
                            const uint32_t *places, uint32_t count, const tr_segment_bins *bins,
                            uint32_t *keys, int *gathered_sizes)
{
    uint32_t at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= count) return;
    tr_segment_bins mine = bins[segment_of[at]];
    double nearest = rint(prices[at] * mine.step.inverse);
    int64_t bin = (int64_t)nearest - (prices[at] < nearest * mine.step.times / mine.step.over);
    uint32_t place = places[at];
    keys[place] = bin + mine.to_key;
    gathered_sizes[place] = sizes[at];
}

struct one_tick {
    __host__ __device__ cub_totals operator()(int size) const
    {
        return {1, size};
    }
};

struct add_totals {
    __host__ __device__ cub_totals operator()(cub_totals a, cub_totals b) const
    {
        return {a.ticks + b.ticks, a.volume + b.volume};
    }
};

} // namespace

int cub_version(void)
{
    return CUB_VERSION;
}

double cub_sort_segments(const double *host_keys, size_t count, size_t length, double *host_sorted,
                         uint32_t *host_rows)
{
    int segments = count / length;
    std::vector<int> starts(segments + 1);
    for (int i = 0; i <= segments; i++)
        starts[i] = i * length;
    std::iota(host_rows, host_rows + count, 0);
    device_array<int> offsets(starts.size(), starts.data());
    device_array<double> keys(count, host_keys), sorted(count);
    device_array<uint32_t> rows(count, host_rows), sorted_rows(count);
    double general = best_seconds([&](void *scratch, size_t &bytes) {
        return cub::DeviceSegmentedSort::SortPairs(scratch, bytes, keys.at, sorted.at, rows.at,
                                                   sorted_rows.at, count, segments, offsets.at,
                                                   offsets.at + 1);
    });
    double radix = best_seconds([&](void *scratch, size_t &bytes) {
        return cub::DeviceSegmentedRadixSort::SortPairs(scratch, bytes, keys.at, sorted.at, rows.at,
                                                        sorted_rows.at, count, segments, offsets.at,
                                                        offsets.at + 1);
    });
    sorted.copy_to(host_sorted);
    sorted_rows.copy_to(host_rows);
    return std::min(general, radix);
}

double cub_sort(bool by_merging, void *keys, uint32_t *values, size_t count)
{
    return values ? sort_pairs(by_merging, keys, values, count)
                  : sort_words(by_merging, keys, count);
}

double cub_profile(const cub_ticks *ticks, size_t most_runs, uint32_t *host_keys,
                   cub_totals *host_totals, uint32_t *host_run_count)
{
    int count = ticks->count, segments = ticks->segment_count;
    device_array<double> prices(count, ticks->prices);
    device_array<int> sizes(count, ticks->sizes), offsets(segments + 1, ticks->offsets);
    device_array<uint32_t> segment_of(count, ticks->segment_of), places(count, ticks->places);
    device_array<tr_segment_bins> bins(segments, ticks->bins);
    device_array<uint32_t> keys(count), spare_keys(count), run_keys(most_runs), run_count(1);
    device_array<int> gathered(count), spare_gathered(count);
    device_array<cub_totals> totals(most_runs);

    auto pipeline = [&](bool by_radix, void *scratch, size_t &bytes) {
        if (scratch)
            gather_keys<<<(count + 255) / 256, 256>>>(prices.at, sizes.at, segment_of.at, places.at,
                                                      count, bins.at, keys.at, gathered.at);
        cub::DoubleBuffer<uint32_t> both_keys(keys.at, spare_keys.at);
        cub::DoubleBuffer<int> both_sizes(gathered.at, spare_gathered.at);
        size_t sort_bytes = bytes;
        check(by_radix ? cub::DeviceSegmentedRadixSort::SortPairs(
                             scratch, sort_bytes, both_keys, both_sizes, count, segments,
                             offsets.at, offsets.at + 1, 0, ticks->key_bits)
                       : cub::DeviceSegmentedSort::SortPairs(scratch, sort_bytes, both_keys,
                                                             both_sizes, count, segments,
                                                             offsets.at, offsets.at + 1));
        cudaError_t status = cub::DeviceReduce::ReduceByKey(
            scratch, bytes, both_keys.Current(), run_keys.at,
            thrust::make_transform_iterator(both_sizes.Current(), one_tick()), totals.at,
            run_count.at, add_totals(), count);
        bytes = std::max(bytes, sort_bytes);
        return status;
    };
    double best = INFINITY;
    for (bool by_radix : {false, true})
        best = std::min(best, best_seconds([&](void *scratch, size_t &bytes) {
                            return pipeline(by_radix, scratch, bytes);
                        }));
    run_keys.copy_to(host_keys);
    totals.copy_to(host_totals);
    run_count.copy_to(host_run_count);
    return best;
}
