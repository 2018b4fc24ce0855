/* Ranks with one work-item a stretch of cross-sections. */
#include "kernels/cross_section/rank_serial.h"

__kernel void rank_stretches(__global double *columns, tr_job_batch batch,
                             __global const uint *offsets, __global const uint *stretches,
                             __global ulong *scratch, ulong scratch_words)
{
    tr_batch_job job = batch.jobs[get_global_id(1)];
    uint stretch = get_global_id(0);
    scratch += (get_global_id(1) * get_global_size(0) + stretch) * scratch_words;
    for (uint time = stretches[stretch]; time < stretches[stretch + 1]; time++)
        tr_rank_serially(columns + job.input + offsets[time], columns + job.output + offsets[time],
                         offsets[time + 1] - offsets[time], job.kind, scratch);
}
