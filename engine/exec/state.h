/* What the files behind compute.h share. */
#ifndef TR_COMPUTE_STATE_H
#define TR_COMPUTE_STATE_H

#include "engine/codegen/source.h"
#include "engine/cross_section/cross_section.h"
#include "engine/device/tasks.h"
#include "engine/exec/block.h"
#include "engine/exec/compute.h"
#include "engine/exec/lookback.h"

/* The windows of all symbols together. */
#define TR_MAX_STATE_BYTES ((size_t)16 << 30)

/* The generated kernels, and what only they use. */
typedef struct {
    cl_kernel of_program[TR_PROGRAM_KINDS][2]; /* the second is for plain blocks */
    tr_tasks tasks;
    tr_buffer scratch;
    tr_buffer numbers;
    double *setting_values;
    tr_buffer orders;
    tr_bytes order_table;
} tr_kernels;

/* The memory of the scalar device's interpreter. */
typedef struct {
    double *fields; /* two columns for each: its values and its units */
    size_t field_capacity;
    double *temporaries;
    size_t temporary_capacity;
    const double **values; /* where each temporary's are: in its own memory, or in a column */
    size_t value_capacity;
} tr_interpreter;

/* What brings results back. */
typedef struct {
    cl_kernel count_kept;
    cl_kernel copy_kept;
    tr_buffer counts;
    tr_buffer kept;
    tr_pinned staged_counts;
    tr_pinned staged;
    const double **columns;
    double *fields;
    size_t field_capacity;
    tr_batch kept_rows;
} tr_fetcher;

struct tr_compute {
    tr_compute_options options;
    tr_plan plan;
    tr_stream stream;
    tr_cross_sections *sections;
    tr_cross_section_job *jobs;
    size_t interleave; /* symbols whose states lie word by word together */
    bool bound;
    bool rehearsing; /* the rows are made up, and their symbols have no names */

    tr_slots slots;
    tr_buffer state;
    tr_lookback *lookbacks; /* by term */
    uint64_t blocks_loaded;
    bool restarted; /* the fits are still those of the block that was loaded before a rebind */

    tr_batch rows;
    size_t column_stride;
    tr_buffer columns;
    tr_block block;
    uint32_t *time_offsets;
    size_t time_capacity;
    tr_pinned facts;
    tr_pinned lookback_values;

    tr_kernels kernels;
    tr_interpreter interpreter;
    tr_fetcher fetcher;
};

/* In doubles. */
static inline size_t tr_column_at(const tr_compute *compute, uint32_t term)
{
    return compute->plan.terms[term].column * compute->column_stride;
}

/* Binds the plan if need be, and makes room for the state of every slot. */
bool tr_compute_reserve_state(tr_compute *compute, tr_error *err);
size_t tr_compute_state_bytes(const tr_compute *compute);

/* host_terms.c */
bool tr_facts_load(tr_compute *compute, tr_error *err);
bool tr_lookback_run(tr_compute *compute, uint32_t term, tr_error *err);

/* launch.c */
bool tr_kernels_bind(tr_compute *compute, tr_error *err);
bool tr_kernels_run(tr_compute *compute, const tr_stage *stage, tr_error *err);
void tr_kernels_free(tr_kernels *kernels);

/* scalar.c */
bool tr_interpreter_load(tr_compute *compute, tr_error *err);
void tr_interpreter_run(tr_compute *compute, const tr_stage *stage);

/* fetch.c */
void tr_fetcher_free(tr_fetcher *fetcher, tr_stream *stream);

#endif
