#include "engine/bars/digest.h"

#include "engine/base/memory.h"

#include <stdlib.h>

/* Merging a part costs about as much as adding this many ticks. */
enum { TICKS_A_PART = 2, STRIDE_ROWS = 1024 };

static int64_t end_of_run(const tr_schedule *schedule, int64_t time_ns)
{
    tr_period hours;
    tr_schedule_inside(schedule, time_ns, &hours);
    int64_t end_ns = tr_schedule_bar(schedule, time_ns).end_ns;
    if (hours.end_ns < end_ns) end_ns = hours.end_ns;
    return (uint64_t)end_ns - (uint64_t)time_ns > TR_PART_SPAN_NS ? time_ns + TR_PART_SPAN_NS
                                                                  : end_ns;
}

/* Gives the first rows' parts, as far as they are before the end. Returns how many that is. */
static size_t find_parts(tr_digest *digest, const tr_rows *rows, int64_t end_ns,
                         uint32_t first_part, uint32_t *parts)
{
    uint32_t *latest_part = digest->latest_part, *symbols = digest->symbols;
    uint32_t part_count = (uint32_t)digest->part_count;
    size_t row = 0;
    for (size_t count = rows->count; row < count && rows->time_ns[row] < end_ns; row++) {
        uint32_t symbol = symbols[part_count] = rows->symbol[row];
        uint32_t is_new = latest_part[symbol] <= first_part;
        part_count += is_new;
        latest_part[symbol] ^= (latest_part[symbol] ^ part_count) & -is_new;
        parts[row] = latest_part[symbol] - 1;
    }
    digest->part_count = part_count;
    return row;
}

/* Takes the run that starts at run->end_row, and moves that to its end. */
static bool add_run(tr_digest *digest, const tr_schedule *schedule, const tr_rows *rows,
                    tr_digest_run *run, tr_error *err)
{
    int64_t end_ns = end_of_run(schedule, rows->time_ns[run->end_row]);
    uint32_t first_part = (uint32_t)run->end_part;
    uint32_t parts[STRIDE_ROWS];
    for (size_t taken = STRIDE_ROWS; taken == STRIDE_ROWS; run->end_row += taken) {
        tr_rows stride =
            tr_rows_slice(rows, run->end_row, tr_min_size(run->end_row + STRIDE_ROWS, rows->count));
        if (!TR_GROW(digest->symbols, digest->symbol_capacity, digest->part_count + STRIDE_ROWS,
                     err))
            return false;
        stride.count = taken = find_parts(digest, &stride, end_ns, first_part, parts);
        stride.symbol = parts;
        if (!tr_candles_reserve(digest->parts, digest->part_count, err) ||
            !tr_candles_add(digest->parts, &stride, err))
            return false;
    }
    run->end_part = digest->part_count;
    return true;
}

static bool start(tr_digest *digest, const tr_digest_rule *rule, const tr_layout *layout,
                  size_t symbol_count, tr_error *err)
{
    tr_layout unused;
    if (!digest->parts) digest->parts = tr_candles_new(layout, rule->with_vwap, &unused, err);
    if (!digest->parts || !TR_GROW(digest->latest_part, digest->latest_capacity, symbol_count, err))
        return false;
    memset(digest->latest_part, 0, symbol_count * sizeof *digest->latest_part);
    tr_candles_empty(digest->parts);
    digest->run_count = digest->part_count = 0;
    return true;
}

static size_t count_symbols(const tr_rows *rows)
{
    uint32_t any = 0;
    for (size_t row = 0; row < rows->count; row++)
        any |= rows->symbol[row];
    return (size_t)any + 1;
}

bool tr_digest_make(tr_digest *digest, const tr_digest_rule *rule, const tr_layout *layout,
                    tr_rows *rows, tr_error *err)
{
    size_t symbol_count = count_symbols(rows);
    rows->digest = NULL;
    if (symbol_count > rows->count || !tr_rows_in_order(rows, INT64_MIN) ||
        rows->time_ns[rows->count - 1] == INT64_MAX)
        return true;
    if (!start(digest, rule, layout, symbol_count, err)) return false;
    for (tr_digest_run run = {0}; run.end_row < rows->count;) {
        if (!add_run(digest, &rule->schedule, rows, &run, err) ||
            !TR_GROW(digest->runs, digest->run_capacity, digest->run_count + 1, err))
            return false;
        if (run.end_part > rows->count / TICKS_A_PART) return true;
        digest->runs[digest->run_count++] = run;
    }
    rows->digest = digest;
    return true;
}

void tr_digest_free(tr_digest *digest)
{
    tr_candles_free(digest->parts);
    free(digest->runs);
    free(digest->symbols);
    free(digest->latest_part);
}
