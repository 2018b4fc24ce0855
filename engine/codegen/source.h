/* Writes a plan as OpenCL C. Only operators' names and numbers reach the text, never a user's. */
#ifndef TR_COMPUTE_SOURCE_H
#define TR_COMPUTE_SOURCE_H

#include "engine/plan/plan.h"

/* How many symbols' states a device interleaves. */
#define TR_GPU_INTERLEAVE 32
#define TR_CPU_INTERLEAVE 4

/* A CPU runs the first, and a GPU the others, as kernels/gpu/spans.cl explains. */
typedef enum {
    TR_PROGRAM_CPU,
    TR_PROGRAM_FIRST_TILE,
    TR_PROGRAM_SERIAL, /* first tiles again, written out, of the branches that have no others */
    TR_PROGRAM_LATER_TILES,
    TR_PROGRAM_LOCAL_TILES, /* later tiles whose state fits local memory */
    TR_PROGRAM_SUM_TILES,
    TR_PROGRAM_KINDS
} tr_program_kind;

/* Its one kernel is `spans`. A program for plain blocks runs no others. */
void tr_write_program(const tr_plan *plan, tr_program_kind kind, bool plain_blocks, tr_bytes *out);

/* The part of that for a branch that is written out. */
void tr_write_branch(const tr_plan *plan, tr_program_kind kind, const tr_branch *branch,
                     tr_bytes *out);

/* The function calm_N of a branch that has one. It takes the calm steps from *next on. */
bool tr_has_calm_steps(const tr_plan *plan, const tr_branch *branch);
void tr_write_calm_steps(const tr_plan *plan, const tr_branch *branch, tr_bytes *out);

/* Whether the program's `settings` are the table of kernels/bytecode.h. */
bool tr_follows_orders(const tr_plan *plan, tr_program_kind kind);

/* Whether its branches, written out, would compile too slowly. */
bool tr_is_large(const tr_plan *plan, tr_program_kind kind);

/* The most lanes that a CPU's spans may have. */
size_t tr_span_capacity(const tr_plan *plan);

#endif
