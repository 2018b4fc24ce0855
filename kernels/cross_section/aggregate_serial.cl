/* Aggregates with one work-item a stretch of cross-sections. */
#include "kernels/cross_section/aggregate.h"

__kernel void aggregate_stretches(__global double *columns, tr_job_batch batch,
                                  __global const uint *offsets, __global const uint *stretches)
{
    tr_batch_job job = batch.jobs[get_global_id(1)];
    uint stretch = get_global_id(0);
    for (uint time = stretches[stretch]; time < stretches[stretch + 1]; time++)
        tr_aggregate(columns + job.input + offsets[time], columns + job.output + offsets[time],
                     offsets[time + 1] - offsets[time], job, 0);
}
