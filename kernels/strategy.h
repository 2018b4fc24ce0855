/* The ways in which a block can be computed. All give the same bits, so only tests ask which ran.
 * docs/architecture.md says when each is chosen. */
#ifndef TR_KERNELS_STRATEGY_H
#define TR_KERNELS_STRATEGY_H

/* Each is one bit, so that a number holds a set of them. */
typedef enum {
    TR_PLAIN_C = 1 << 0,
    TR_ONE_STEP = 1 << 1,

    TR_CPU_GENERATED = 1 << 2,
    TR_CPU_BYTECODE = 1 << 3,
    TR_CPU_LOCKSTEP = 1 << 4,
    TR_CPU_SLIDING_SUMS = 1 << 5,
    TR_CPU_STEADY_STATE = 1 << 6,

    TR_GPU_BYTECODE = 1 << 7,
    TR_GPU_RECURRENCES = 1 << 8,
    TR_GPU_TILES = 1 << 9,
    TR_GPU_LOCAL_TILES = 1 << 10,
    TR_GPU_SUM_TILES = 1 << 11,
    TR_GPU_BYTECODE_TILES = 1 << 12,
    TR_GPU_REGULAR = 1 << 13,

    TR_RANK_SERIALLY = 1 << 14,
    TR_RANK_IN_GROUP = 1 << 15,
    TR_RANK_BY_TREES = 1 << 16,
    TR_RANK_BY_SORT = 1 << 17,

    TR_PLAIN_GROUPS = 1 << 18,
    TR_GPU_LONG_FIRST_TILE = 1 << 19
} tr_execution_strategy;

#endif
