#include "engine/base/memory.h"
#include "tools/bench/sorts/bench.h"

typedef enum { RETURNS, TIES, ALL_EQUAL, OUTLIER, CLUSTERS, LADDER } pattern;

static double make_value(pattern kind, size_t row, size_t symbol)
{
    uint64_t seed = seed_at(row);
    uint64_t bits = tr_random(&seed);
    switch (kind) {
    case RETURNS:
        return heavy_tailed_return(&seed);
    case TIES:
        return round(heavy_tailed_return(&seed) * 3000) / 3000;
    case ALL_EQUAL:
        return 1;
    case OUTLIER:
        return symbol == 7 ? -1e300 : 1 + 1e-9 * tr_random_unit(&seed);
    case CLUSTERS:
        return tr_double_of((0x100 + bits % 128 * 11) << 52 | bits >> 44);
    default:
        /* Made against the ranks: each round of splitting takes only one value from the crowd. */
        return tr_double_of(symbol < 63 ? (uint64_t)1 << symbol : bits >> 60);
    }
}

static double *make_values(pattern kind, size_t count, size_t symbols)
{
    double *values = allocate(count, sizeof *values);
#pragma omp parallel for
    for (size_t row = 0; row < count; row++)
        values[row] = make_value(kind, row, row % symbols);
    return values;
}

static bool ranks_agree(const double *ranks, const double *sorted, const uint32_t *rows,
                        size_t symbols)
{
    for (size_t begin = 0, end = 0; begin < symbols; begin = end) {
        while (end < symbols && sorted[end] == sorted[begin])
            end++;
        for (size_t at = begin; at < end; at++)
            if (ranks[rows[at]] != (double)(begin + 1 + end) / 2) return false;
    }
    return true;
}

static void compare(tr_stream *stream, const char *name, pattern kind, size_t count, size_t symbols,
                    size_t job_count)
{
    double *values = make_values(kind, count, symbols);
    double *ranks = allocate(count, sizeof *ranks);
    uint32_t *rows = allocate(count, sizeof *rows);
    double ours = time_ranks(stream, values, count / job_count, symbols, job_count, ranks);
    double peer = cub_sort_segments(values, count, symbols, values, rows);
#pragma omp parallel for
    for (size_t begin = 0; begin < count; begin += symbols)
        require(ranks_agree(ranks, values + begin, rows + begin, symbols), "the ranks differ");
    char work[128];
    snprintf(work, sizeof work, "%s, %zu symbols", name, symbols);
    print_row(work, count, ours, peer);
    free(values);
    free(ranks);
    free(rows);
}

void bench_ranks(tr_stream *stream, size_t count)
{
    static const size_t symbols[] = {512, 4096, 16384, 1 << 20};
    static const char *const names[] = {[TIES] = "`rank`, many ties",
                                        [ALL_EQUAL] = "`rank`, all equal",
                                        [OUTLIER] = "`rank`, one outlier",
                                        [CLUSTERS] = "`rank`, tight clusters",
                                        [LADDER] = "`rank`, nested clusters"};
    for (size_t i = 0; i < TR_COUNT(symbols); i++)
        compare(stream, "`rank`, heavy-tailed returns", RETURNS, count, symbols[i], 1);
    for (pattern kind = TIES; kind <= LADDER; kind++)
        compare(stream, names[kind], kind, count / 4, 4096, 1);
    compare(stream, names[CLUSTERS], CLUSTERS, count, 1 << 20, 1);
}

void bench_live_ranks(tr_stream *stream)
{
    compare(stream, "five ranks of one time", RETURNS, 50000, 10000, 5);
}
