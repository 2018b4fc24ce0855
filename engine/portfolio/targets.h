/* From each symbol's latest value of --score, --signal or --weight to its target weight. Values
 * wait here for --lag. */
#ifndef TR_TARGETS_H
#define TR_TARGETS_H

#include "engine/base/symbols.h"
#include "engine/portfolio/model.h"

/* Times are numbered from 1, so that 0 is never. */
typedef struct {
    uint32_t symbol;
    uint32_t is_inside; /* the universe */
    uint64_t time;
    int64_t time_ns;
    double value;
} tr_signal;

/* The signals that wait, oldest first. Start zeroed. */
typedef struct {
    tr_signal *items;
    size_t first, end, capacity;
} tr_signal_queue;

bool tr_signals_add(tr_signal_queue *queue, const tr_tape *tape, uint64_t time, tr_error *err);

/* Takes out those that are `lag` times old. They are borrowed until more are added. */
const tr_signal *tr_signals_take(tr_signal_queue *queue, uint64_t time, size_t lag, size_t *count);

void tr_signals_save(const tr_signal_queue *queue, const tr_symbols *symbols, tr_bytes *out);
bool tr_signals_restore(tr_signal_queue *queue, tr_symbols *symbols, tr_cursor *in, tr_error *err);

/* Turns the values of the universe's symbols into their weights, with the bits that a sweep's
 * matrices have. `scratch` has as much room. */
void tr_weigh(tr_strategy_kind kind, const tr_study_settings *study, double *values, size_t count,
              double *scratch);

#endif
