/* Ticks boiled down to a part of a bar for each symbol. Many threads make digests, each of its own
 * ticks, and the one that builds the bars then merges a part where it would have added every tick.
 */
#ifndef TR_DIGEST_H
#define TR_DIGEST_H

#include "engine/bars/candles.h"
#include "engine/bars/schedule.h"

/* The ticks of a part are less than this far apart. */
#define TR_PART_SPAN_NS (3600 * TR_SECOND_NS)

/* How the bars are made. A schedule with no unit asks for no digests. */
typedef struct {
    tr_schedule schedule;
    bool with_vwap;
} tr_digest_rule;

/* Neighbouring rows of one bar, all inside its hours or all outside. */
typedef struct {
    size_t end_row;
    size_t end_part;
} tr_digest_run;

/* Start zeroed. A run has a part for each of its symbols, in the order of their first ticks. */
struct tr_digest {
    tr_digest_run *runs;
    size_t run_count;
    uint32_t *symbols; /* by part */
    size_t part_count;
    tr_candles *parts;

    uint32_t *latest_part; /* by symbol: its number + 1, or 0 */
    size_t run_capacity, symbol_capacity, latest_capacity;
};

/* Replaces what it holds, and points rows->digest at it. It leaves that NULL for rows that are out
 * of order or would shrink too little. Give one digest the same rule and layout each time. */
bool tr_digest_make(tr_digest *digest, const tr_digest_rule *rule, const tr_layout *layout,
                    tr_rows *rows, tr_error *err);
void tr_digest_free(tr_digest *digest);

#endif
