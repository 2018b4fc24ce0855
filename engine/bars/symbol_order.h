/* Puts symbols in the order of their bytes, from ranks that are renewed as new symbols appear. */
#ifndef TR_SYMBOL_ORDER_H
#define TR_SYMBOL_ORDER_H

#include "engine/base/symbols.h"

/* Start zeroed, with `symbols` set. */
typedef struct {
    const tr_symbols *symbols;
    size_t ranked; /* symbols below this number have a rank */
    size_t debt;   /* work spent on comparing names since the ranks were made */
    uint32_t *rank;
    uint32_t *by_rank;
    uint64_t *marks;        /* a bit for each rank; all clear between calls */
    uint64_t *marked_words; /* a bit for each word of marks */
} tr_symbol_order;

/* Whether the ranks show that a list is in order and has no symbol twice. */
bool tr_symbol_order_holds(const tr_symbol_order *order, const uint32_t *list, size_t count);

/* Sorts distinct symbols, in time that follows their count. */
bool tr_symbol_order_sort(tr_symbol_order *order, uint32_t *list, size_t count, tr_error *err);

void tr_symbol_order_free(tr_symbol_order *order);

#endif
