/* Writes a plan as OpenCL C. Only operators' names and numbers reach the text, never a user's. */
#ifndef TR_SOURCE_H
#define TR_SOURCE_H

#include "engine/compute/plan.h"

/* How many symbols' states a device interleaves. */
#define TR_GPU_INTERLEAVE 32
#define TR_CPU_INTERLEAVE 4

/* For kernels/lanes.cl: a kernel stage_N for each stage with branches, and sums_N if it has sums.
 */
void tr_write_lane_kernels(const tr_plan *plan, tr_bytes *out);

/* For kernels/spans.cl: the one kernel `spans`. */
void tr_write_span_kernel(const tr_plan *plan, tr_bytes *out);

/* The most lanes that the kernel's spans may have. */
size_t tr_span_capacity(const tr_plan *plan);

/* A plan that varies reads numbers from the kernels' `settings`, so that it is compiled once. */
size_t tr_setting_count(const tr_plan *plan);
void tr_fill_settings(const tr_plan *plan, double *settings);

/* An expression, valid to the end of the statement that makes it. */
typedef struct {
    char text[48];
} tr_code;

tr_code tr_code_of_constant(const tr_plan *plan, const tr_node *node);
tr_code tr_code_of_argument(const tr_plan *plan, const tr_term *term, size_t index);
tr_code tr_code_of_state_at(const tr_plan *plan, const tr_term *term);
tr_code tr_code_of_window(const tr_plan *plan, const tr_branch *branch);

/* Adds ", constant" for each of an operator's constants. */
void tr_write_constants(const tr_plan *plan, const tr_term *term, tr_bytes *out);

#endif
