/* Cross-sections: ranks and aggregates over the rows of each time, on any device. */
#ifndef TR_SECTION_H
#define TR_SECTION_H

#include "engine/device/device.h"

/* All leave undefined inputs out. A rank is undefined where its input is. An aggregate is given to
 * every row of its time or group; over no values it is undefined, except that a count is 0. */
typedef enum {
    TR_SECTION_RANK_AVERAGE,
    TR_SECTION_RANK_MIN,
    TR_SECTION_RANK_MAX,
    TR_SECTION_RANK_DENSE,
    TR_SECTION_RANK_ORDINAL, /* ties in the order of the rows */
    TR_SECTION_COUNT,
    TR_SECTION_SUM,
    TR_SECTION_MEAN,   /* of equal values, exactly that value */
    TR_SECTION_STDDEV, /* the argument is ddof; of equal values, exactly 0 */
    TR_SECTION_MIN,
    TR_SECTION_MAX,
    TR_SECTION_QUANTILE /* the argument is in [0, 1]; interpolates linearly */
} tr_section_kind;

#define TR_NO_COLUMN SIZE_MAX

/* Columns are offsets, in doubles, into one buffer. No job's output is any job's input. */
typedef struct {
    tr_section_kind kind;
    double argument;
    size_t input;
    size_t group; /* whole numbers below 2^24, NaN making the row undefined; or TR_NO_COLUMN */
    size_t output;
} tr_section_job;

/* Holds kernels and scratch memory. Its work goes on the borrowed stream. */
typedef struct tr_sections tr_sections;

tr_sections *tr_sections_new(tr_stream *stream, tr_error *err);
void tr_sections_free(tr_sections *sections);

/* Says that time i has rows [offsets[i], offsets[i + 1]), in the order of their symbols' bytes.
 * Copies the offsets. Wait for the stream before calling it again. */
bool tr_sections_set_times(tr_sections *sections, const uint32_t *offsets, size_t time_count,
                           tr_error *err);

/* Queues independent jobs, with no wait where it can. It may be called many times for one block. */
bool tr_sections_run(tr_sections *sections, tr_buffer *columns, const tr_section_job *jobs,
                     size_t job_count, tr_error *err);

#endif
