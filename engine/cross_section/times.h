/* The rows of a block as cross-sections see them. */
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

#endif
