/* Cross-sections in a GPU's shapes, where a work-group does a time, or a tile of a long one. */
#ifndef TR_CROSS_SECTION_GPU_H
#define TR_CROSS_SECTION_GPU_H

#include "engine/cross_section/times.h"

/* The plans and memory for ranking some times. */
typedef struct tr_gpu_ranks tr_gpu_ranks;

/* Makes *ranks on first use; start it NULL. */
bool tr_rank_on_gpu(tr_gpu_ranks **ranks, const tr_times *times, tr_buffer *columns,
                    const tr_job_list *list, tr_error *err);
void tr_gpu_ranks_free(tr_gpu_ranks *ranks);

bool tr_aggregate_on_gpu(const tr_times *times, tr_buffer *columns, const tr_job_list *list,
                         tr_error *err);

#endif
