/* A plan as a table, for kernels that have each operator once and follow the table. Compilers take
 * far too long over a large plan written out, and this way one program serves many plans.
 *
 * The table starts with a tr_branch_orders for each branch, and the orders follow. */
#ifndef TR_KERNELS_ORDERS_H
#define TR_KERNELS_ORDERS_H

#include "kernels/portable.h"

#define TR_ORDER_ARGUMENTS 8

/* The program's operators are numbered from the last of these. */
enum {
    TR_ORDER_FILL,
    TR_ORDER_FIELD,
    TR_ORDER_UNIT,
    TR_ORDER_LOAD,
    TR_ORDER_STORE,
    TR_ORDER_OPERATOR
};

typedef struct {
    uint32_t action;
    uint32_t temporary;
    uint32_t place; /* a column, a field, or the field under a tiled window */
    uint32_t window;
    uint32_t tiled_head_words; /* 0 unless it is a window in a branch that takes tiles */
    uint32_t inputs[TR_ORDER_ARGUMENTS + 1];
    uint64_t state_at;
    double constants[TR_ORDER_ARGUMENTS];
} tr_plan_order;

typedef struct {
    uint64_t orders_at; /* in bytes */
    uint64_t state_at;
    uint32_t count;
    uint32_t fill_count; /* the first so many are done once */
    uint32_t window;
    uint32_t takes_tiles;
    uint64_t only_sums;
} tr_branch_orders;

#endif
