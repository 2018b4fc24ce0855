/* What the files of the cross-sections share. */
#ifndef TR_SECTION_STATE_H
#define TR_SECTION_STATE_H

#include "engine/device/kernel.h"
#include "engine/section/section.h"
#include "engine/sort/sort.h"

/* Jobs that one kernel can do. */
typedef struct {
    tr_batch batch;
    size_t count;
} tr_job_list;

/* For the scalar device and CPUs: a work-item takes a stretch of whole times. */
typedef struct {
    uint32_t *starts;
    size_t count;
    size_t capacity;
    tr_buffer device_starts;
    tr_buffer device_offsets;
    tr_buffer scratch;
    cl_kernel rank;
    cl_kernel aggregate;
} tr_stretches;

typedef struct tr_grouping tr_grouping;

struct tr_sections {
    tr_stream *stream;
    uint32_t *offsets;
    size_t offset_capacity;
    size_t time_count;
    size_t row_count;
    size_t longest;
    bool is_planned;  /* for these offsets */
    uint64_t version; /* of the offsets */
    tr_stretches stretches;
    tr_grouping *grouping;
};

bool tr_stretches_plan(tr_sections *sections, tr_error *err);
bool tr_stretches_rank(tr_sections *sections, tr_buffer *columns, const tr_job_list *jobs,
                       tr_error *err);
bool tr_stretches_aggregate(tr_sections *sections, tr_buffer *columns, const tr_job_list *jobs,
                            tr_error *err);
void tr_stretches_free(tr_stretches *stretches);

/* Does those of the jobs that have a group. */
bool tr_grouping_run(tr_sections *sections, tr_buffer *columns, const tr_section_job *jobs,
                     size_t job_count, tr_error *err);
void tr_grouping_free(tr_grouping *grouping);

#define TR_BATCH(jobs) ((tr_arg){sizeof(tr_batch), &(jobs)->batch})

#endif
