/* Times the ranks, sorts and profiles beside CUB, and checks that the answers agree.
 * An argument N divides every size by 2^N. */
#include "tools/bench/sorts/bench.h"

int main(int count, char **arguments)
{
    long shrink = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    require(shrink >= 0 && shrink <= 6, "the argument must be from 0 to 6");
    tr_error err;
    tr_stream stream;
    tr_device *device = tr_device_open("gpu", &err);
    require(device && tr_stream_open(&stream, device, &err), err.message);
    printf("\nSorts on %s beside CUB %d.%d.%d: data on the device, best of %d runs.\n\n"
           "| work | values | ms | G/s | CUB ms | ratio |\n|---|--:|--:|--:|--:|--:|\n",
           tr_device_name(device), cub_version() / 100000, cub_version() / 100 % 1000,
           cub_version() % 100, BENCH_RUNS);
    bench_ranks(&stream, (size_t)1 << (28 - shrink));
    bench_sorts(&stream, (size_t)1 << (26 - shrink));
    bench_profiles(&stream, (size_t)1 << (26 - shrink));
    bench_live_ranks(&stream);
    tr_stream_close(&stream);
    tr_device_close(device);
    return 0;
}
