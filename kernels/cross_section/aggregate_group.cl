/* Aggregates with one work-group a cross-section. */
#include "kernels/gpu/group.cl"

#include "kernels/cross_section/aggregate.h"

TR_KERNEL aggregate_times(__global double *columns, tr_job_list list, __global const uint *offsets)
{
    __local long scratch[TR_GROUP_SCRATCH];
    tr_column_job job = list.jobs[get_group_id(1)];
    uint begin = offsets[get_group_id(0)];
    tr_aggregate(columns + job.input + begin, columns + job.output + begin,
                 offsets[get_group_id(0) + 1] - begin, job, scratch);
}
