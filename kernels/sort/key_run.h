#ifndef TR_KEY_RUN_H
#define TR_KEY_RUN_H

#include "kernels/portable.h"

/* A run of equal keys. It ends where the next begins. */
typedef struct {
    uint64_t key;
    uint64_t begin;
    int64_t weight_before; /* the sum of the earlier values, taken as signed */
} tr_key_run;

#endif
