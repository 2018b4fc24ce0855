/* Cross-sections on a CPU. Work-item i takes the times that begin in the i-th `share` of the rows.
 * It ranks them if TR_FORM is 1, and else aggregates them. */
#include "kernels/cross_section/aggregate.h"
#include "kernels/cross_section/rank_serial.h"

TR_INLINE uint first_time_from(__global const uint *offsets, uint time_count, ulong row)
{
    uint low = 0;
    for (uint high = time_count; low < high;) {
        uint middle = low + (high - low) / 2;
        if (offsets[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

__kernel void cross_times(__global double *columns, tr_job_list list, __global const uint *offsets,
                          uint time_count, ulong share, __global ulong *scratch,
                          ulong scratch_words)
{
    tr_column_job job = list.jobs[get_global_id(1)];
    ulong item = get_global_id(0);
    scratch += (get_global_id(1) * get_global_size(0) + item) * scratch_words;
    uint end = first_time_from(offsets, time_count, (item + 1) * share);
    for (uint time = first_time_from(offsets, time_count, item * share); time < end; time++) {
        __global double *first = columns + offsets[time];
        uint count = offsets[time + 1] - offsets[time];
        if (TR_FORM)
            tr_rank_serially(first + job.input, first + job.output, count, job.kind, scratch);
        else
            tr_aggregate(first + job.input, first + job.output, count, job, 0);
    }
}
