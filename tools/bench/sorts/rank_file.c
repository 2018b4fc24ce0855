/* rank_file DEVICE SYMBOLS VALUES RANKS: ranks a file of doubles, and prints the best seconds. */
#include "engine/base/bytes.h"
#include "tools/bench/sorts/bench.h"

int main(int count, char **arguments)
{
    require(count == 5, "usage: rank_file DEVICE SYMBOLS VALUES RANKS");
    tr_error err;
    tr_stream stream;
    tr_bytes file = {0};
    tr_device *device = tr_device_open(arguments[1], &err);
    require(device && tr_stream_open(&stream, device, &err) &&
                tr_bytes_add_file(&file, arguments[3], 1 << 30, &err),
            err.message);
    double *values = (double *)file.data;
    size_t symbols = strtoul(arguments[2], NULL, 10);
    printf("%g\n", time_ranks(&stream, values, file.length / sizeof *values, symbols, 1, values));
    FILE *out = fopen(arguments[4], "wb");
    require(out && fwrite(values, file.length, 1, out) == 1 && fclose(out) == 0,
            "cannot write the ranks");
    tr_bytes_free(&file);
    tr_stream_close(&stream);
    tr_device_close(device);
    return 0;
}
