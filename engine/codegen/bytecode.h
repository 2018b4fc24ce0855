/* Writes a bound plan as the table of kernels/bytecode.h. */
#ifndef TR_ORDERS_H
#define TR_ORDERS_H

#include "engine/plan/plan.h"

void tr_write_orders(const tr_plan *plan, tr_bytes *out);

/* The action of one of the plan's operators. */
uint32_t tr_action_of(const tr_plan *plan, const tr_operator *op);

#endif
