/* Runs a graph on a device, block after block, carrying each symbol's state. */
#ifndef TR_COMPUTE_H
#define TR_COMPUTE_H

#include "engine/device/device.h"
#include "engine/formula/clock.h"
#include "engine/join/longer_bars.h"

typedef struct tr_compute tr_compute;

/* All is borrowed for the engine's life. */
typedef struct {
    tr_device *device;
    const tr_graph *graph;
    const tr_layout *layout;
    tr_symbols *symbols;
    const tr_calendar *calendar;
    tr_bar_length bar;    /* of the rows, if they are not the graph's own bars */
    const size_t *fields; /* of the layout, that are the first columns of the results */
    size_t field_count;
    const uint32_t *outputs; /* the nodes that become the other columns */
    size_t output_count;
    uint32_t keep;  /* only rows where this node is true leave the device; or TR_NO_NODE */
    bool is_reused; /* for tr_compute_replan; every field is loaded */
    /* Formulas run as bytecode in one program that has every operator. Only a loop of prev, or a
     * very long formula, needs another program. */
    bool interprets;
} tr_compute_options;

tr_compute *tr_compute_new(const tr_compute_options *options, tr_error *err);
void tr_compute_free(tr_compute *compute);

const tr_compute_options *tr_compute_get_options(const tr_compute *compute);

typedef struct {
    uint64_t blocks;
    double seconds_per_row; /* that its caller spent on the last one; 0 if that was very short */
    size_t state_bytes;
} tr_pace;

/* After a fetch. */
tr_pace tr_compute_get_pace(const tr_compute *compute);

/* Builds the kernels of a new engine by running made-up rows, so that real ones need not wait. */
bool tr_compute_prepare(tr_compute *compute, tr_error *err);

/* How many rows make a good block. Any number works, and gives the same bits. */
size_t tr_compute_block_rows(const tr_compute *compute);

/* For a run that must not end at a limit. This is how many symbols' windows surely fit. */
size_t tr_compute_most_symbols(tr_compute *compute);
/* From now on, a value that a delay by a duration or same_time has no room for is dropped and
 * counted, and the results that needed it are undefined. */
void tr_compute_survive_limits(tr_compute *compute);
uint64_t tr_compute_values_dropped(const tr_compute *compute);

/* One block is these three steps. `rows` are whole times as tr_bars emits them, at least one row,
 * and stay borrowed until the fetch or the next load. Running only queues the work. */
bool tr_compute_load(tr_compute *compute, const tr_batch *rows, tr_error *err);
bool tr_compute_run(tr_compute *compute, tr_error *err);
/* Fetch once. The results are borrowed until the next load. */
bool tr_compute_fetch(tr_compute *compute, tr_results *results, tr_error *err);

/* The three steps for bars that are not final. The state stays as it was, but no later block may
 * have an earlier time than the first of them. */
bool tr_compute_preview(tr_compute *compute, const tr_batch *rows, tr_results *results,
                        tr_error *err);

/* For work that goes on from a run without fetching: its stream, and where an output lies, in
 * doubles, until the next load. */
tr_stream *tr_compute_stream(tr_compute *compute);
tr_buffer *tr_compute_column(tr_compute *compute, size_t output, size_t *offset);

/* After tr_graph_bind: takes up the new constants and forgets all state, but keeps the kernels. A
 * loaded block stays too, and may be run again if it was the first. */
bool tr_compute_rebind(tr_compute *compute, tr_error *err);

/* The same in an engine that `is_reused`, for options with other formulas, no `keep`, and perhaps
 * another `interprets`. Its memory stays, and the old graph may have been freed. */
bool tr_compute_replan(tr_compute *compute, const tr_compute_options *options, tr_error *err);

/* The set of tr_execution_strategy that has run so far. It waits for the device. */
bool tr_compute_strategies(tr_compute *compute, uint32_t *strategies, tr_error *err);

/* Gives bars that are coarser than the rows to each on() that they suit, before the first load, as
 * tr_longer_bars_add_history takes them. Sets *is_used if there is one. */
bool tr_compute_add_history(tr_compute *compute, const tr_past_rows *history, bool *is_used,
                            tr_error *err);

/* Fills in a hash of what each output means. */
bool tr_compute_meanings(const tr_compute *compute, uint64_t *meanings, tr_error *err);

/* State is the same on every device. Restore into a new engine of the same formulas. */
bool tr_compute_save(tr_compute *compute, tr_bytes *out, tr_error *err);
bool tr_compute_restore(tr_compute *compute, tr_cursor *in, tr_error *err);

#endif
