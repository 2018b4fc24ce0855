/* Writes a bound plan as the bytecode of kernels/bytecode.h. */
#ifndef TR_BYTECODE_H
#define TR_BYTECODE_H

#include "engine/plan/plan.h"

void tr_write_bytecode(const tr_plan *plan, tr_bytes *out);

/* The opcode of one of the plan's operators. */
uint32_t tr_opcode_of(const tr_plan *plan, const tr_operator *op);

#endif
