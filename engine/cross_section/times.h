/* The rows of a block as cross-sections see them, and the launches over those. */
#ifndef TR_CROSS_SECTION_TIMES_H
#define TR_CROSS_SECTION_TIMES_H

#include "engine/device/kernel.h"
#include "kernels/cross_section/job.h"

/* Time i has the rows [offsets[i], offsets[i + 1]). */
typedef struct {
    tr_stream *stream;
    uint32_t *offsets;
    size_t offset_capacity;
    tr_buffer device_offsets;
    size_t count;
    size_t row_count;
    size_t longest;
    uint64_t version; /* changes with the offsets, so that what is made from them can be kept */
} tr_times;

#define TR_JOBS(list) ((tr_arg){sizeof(tr_job_list), list})

/* The jobs are all `ranks`, or else all aggregates. */
bool tr_cross_on_cpu(const tr_times *times, tr_buffer *columns, const tr_job_list *list, bool ranks,
                     tr_buffer *scratch, tr_error *err);

/* A GPU's plans and memory. Ranking makes *ranks on first use; start it NULL. */
typedef struct tr_gpu_ranks tr_gpu_ranks;
bool tr_rank_on_gpu(tr_gpu_ranks **ranks, const tr_times *times, tr_buffer *columns,
                    const tr_job_list *list, tr_error *err);
void tr_gpu_ranks_free(tr_gpu_ranks *ranks);

bool tr_aggregate_on_gpu(const tr_times *times, tr_buffer *columns, const tr_job_list *list,
                         tr_error *err);

#endif
