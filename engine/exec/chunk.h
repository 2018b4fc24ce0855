/* A few neighbouring cells, which plain C takes through one operator at a time. */
#ifndef TR_CHUNK_H
#define TR_CHUNK_H

#include "engine/exec/spans.h"
#include "engine/formula/loop.h"

#define TR_CHUNK_CELLS 512

typedef double tr_chunk_values[TR_CHUNK_CELLS];

/* A step of a loop, with its arguments found. */
typedef struct {
    tr_operator_rows rows;
    double constants[TR_MAX_STEP_ARGUMENTS];
} tr_chunk_step;

/* One thread's. Start zeroed, with the first four members set. */
typedef struct {
    const tr_spans *spans;
    tr_chunk_values *loop_values; /* for each constant and step of the longest loop, or NULL */
    tr_chunk_step *loop_steps;
    bool has_state; /* some operator of the plan has */

    size_t first, count;
    double *states[TR_CHUNK_CELLS];
    /* From each cell: how many cells go round a whole group, or minus how many do not. */
    int16_t reach[TR_CHUNK_CELLS];
    /* Where a run of cells in which no symbol repeats begins: where it ends. */
    uint16_t run_ends[TR_CHUNK_CELLS];
    bool used_groups;
    bool is_in_order; /* all cells are neighbouring rows, as in a live bar of a whole market */
    bool is_line[TR_CHUNK_CELLS / TR_GROUP_SYMBOLS]; /* so many cells are neighbouring rows */
} tr_chunk;

/* Moves to the cells from `first`. A symbol has `state_words` of the interleaved `words`. */
void tr_chunk_enter(tr_chunk *chunk, size_t first, size_t count, double *words, size_t state_words);

/* Between the chunk's values and a column of the block's rows. */
void tr_chunk_gather(const tr_chunk *chunk, const double *column, double *values);
void tr_chunk_scatter(const tr_chunk *chunk, const double *values, double *column);

/* Applies any operator to the whole chunk. `rows` has its arguments, its state_offset and `out`. */
void tr_chunk_run(tr_chunk *chunk, const tr_operator *op, tr_operator_rows *rows);

#endif
