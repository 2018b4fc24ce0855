/* Aggregates with one work-group a cross-section. */
#include "kernels/gpu/group.cl"

#include "kernels/cross_section/aggregate.h"

TR_KERNEL aggregate_times(__global double *columns, tr_job_list list, __global const uint *offsets)
{
    __local long scratch[TR_GROUP_SCRATCH];
    tr_column_job job = list.jobs[get_group_id(1)];
    uint begin = offsets[get_group_id(0)];
    uint count = offsets[get_group_id(0) + 1] - begin;
    if (job.kind == TR_CROSS_PCT_RANK)
        tr_divide_by_count(columns + job.output + begin, count, scratch);
    else
        tr_aggregate(columns + job.input + begin, columns + job.output + begin, count, job,
                     scratch);
}
