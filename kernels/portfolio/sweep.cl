/* The kernels of a sweep that are the same for every formula. */
#include "kernels/portfolio/performance.h"
#include "kernels/portfolio/portfolio.h"

/* An item takes one cell of several symbols, whose rows are neighbours. Offsets count doubles. */
__kernel void fill_matrix(__global const double *restrict columns, ulong x, ulong y, ulong z,
                          __global const uint *restrict rows, ulong stride, ulong cells, uint kind,
                          double top, double bottom, __global double *restrict matrices,
                          ulong start)
{
    if (get_global_id(0) >= stride) return;
    tr_sides sides = {top, bottom};
    ulong cell = get_global_id(1) * TR_FILL_SYMBOLS * stride + get_global_id(0);
    TR_UNROLL
    for (int i = 0; i < TR_FILL_SYMBOLS; i++, cell += stride)
        if (cell < cells)
            matrices[start + cell] =
                tr_matrix_cell(kind, sides, columns + x, columns + y, columns + z, rows[cell]);
}

__kernel void settle(__global double *restrict levels, __global const double *restrict traded,
                     __global const uchar *restrict rebalances, ulong stride, uint bar_count,
                     double cost_rate, uint line_count, __global tr_outcome *restrict outcomes)
{
    ulong line = get_global_id(0);
    if (line >= line_count) return;
    outcomes[line] =
        tr_settle(levels + line * stride, traded + line * stride, rebalances, bar_count, cost_rate);
}

/* A layer for each fold. */
__kernel void measure_folds(__global const double *growth, ulong stride, uint length, uint step,
                            uint line_count, __global double *ratios)
{
    ulong line = get_global_id(0);
    uint fold = get_global_id(1);
    if (line >= line_count) return;
    ratios[line * get_global_size(1) + fold] =
        tr_training_ratio(growth + line * stride, fold, length, step);
}
