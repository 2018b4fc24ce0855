/* Cross-sections: ranks and aggregates over the rows of each time, on any device. */
#ifndef TR_CROSS_SECTION_H
#define TR_CROSS_SECTION_H

#include "engine/device/device.h"
#include "kernels/cross_section/job.h"

#define TR_NO_COLUMN SIZE_MAX

/* Columns are offsets, in doubles, into one buffer. No job's output is any job's input. */
typedef struct {
    tr_cross_section_kind kind;
    double argument;
    size_t input;
    size_t group; /* whole numbers below 2^24, NaN making the row undefined; or TR_NO_COLUMN */
    size_t output;
} tr_cross_section_job;

/* Holds plans and scratch memory. Its work goes on the borrowed stream. */
typedef struct tr_cross_sections tr_cross_sections;

tr_cross_sections *tr_cross_sections_new(tr_stream *stream, tr_error *err);
void tr_cross_sections_free(tr_cross_sections *own);

/* Says that time i has rows [offsets[i], offsets[i + 1]), in the order of their symbols' bytes.
 * The offsets start at 0 and are copied. Wait for the stream before calling it again. */
bool tr_cross_sections_set_times(tr_cross_sections *own, const uint32_t *offsets, size_t time_count,
                                 tr_error *err);

/* Queues independent jobs, with no wait where it can. It may be called many times for one block. */
bool tr_cross_sections_run(tr_cross_sections *own, tr_buffer *columns,
                           const tr_cross_section_job *jobs, size_t job_count, tr_error *err);

#endif
