/* Writes a plan as OpenCL C. Only operators' names and numbers reach the text, never a user's. */
#ifndef TR_CODEGEN_SOURCE_H
#define TR_CODEGEN_SOURCE_H

#include "engine/plan/plan.h"

/* How many symbols' states a device interleaves. */
#define TR_GPU_INTERLEAVE 32
#define TR_CPU_INTERLEAVE 4

/* A CPU runs the first, and a GPU the others, as kernels/gpu/strips.cl explains. */
typedef enum {
    TR_PROGRAM_CPU,
    TR_PROGRAM_FIRST_TILE,
    TR_PROGRAM_SERIAL,          /* chains that cannot be cut into tiles, written out */
    TR_PROGRAM_LONG_FIRST_TILE, /* the first tiles of the others, written out for long windows */
    TR_PROGRAM_LATER_TILES,
    TR_PROGRAM_LOCAL_TILES, /* later tiles whose state fits local memory */
    TR_PROGRAM_SUM_TILES,
    TR_PROGRAM_KINDS
} tr_program_kind;

/* Its kernel is that of kernels/stage.cl. A `regular` program runs only on blocks that are dense
 * and have 32-bit cells. */
void tr_write_program(const tr_plan *plan, tr_program_kind kind, bool regular, tr_bytes *out);

/* The part of that for a chain that is written out. */
void tr_write_chain(const tr_plan *plan, tr_program_kind kind, const tr_chain *chain,
                    tr_bytes *out);

/* The functions tr_op_NAME and tr_fast_NAME of an operator that is a loop. */
void tr_write_loop(const tr_operator *op, tr_bytes *out);

/* The function steady_N of a chain that has one. It takes the steady steps that follow *last, and
 * moves that on. */
bool tr_has_steady_steps(const tr_plan *plan, const tr_chain *chain);
void tr_write_steady_steps(const tr_plan *plan, const tr_chain *chain, tr_bytes *out);

/* Whether the program's `numbers` are the bytecode of kernels/bytecode.h. */
bool tr_uses_bytecode(const tr_plan *plan, tr_program_kind kind);

/* Whether its chains, written out, would compile too slowly. */
bool tr_is_large(const tr_plan *plan, tr_program_kind kind);

/* The most lanes that a CPU's strips may have. */
size_t tr_strip_capacity(const tr_plan *plan);

#endif
