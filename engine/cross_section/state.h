/* What the files of the cross-sections share. */
#ifndef TR_CROSS_SECTION_STATE_H
#define TR_CROSS_SECTION_STATE_H

#include "engine/cross_section/cross_section.h"
#include "engine/device/kernel.h"
#include "engine/sort/sort.h"
#include "kernels/cross_section/tiles.h"

/* Jobs that one kernel can do. */
typedef struct {
    tr_job_batch batch;
    size_t count;
} tr_job_list;

/* For the scalar device and CPUs: a work-item takes a stretch of whole times. */
typedef struct {
    uint32_t *starts;
    size_t count;
    size_t capacity;
    tr_buffer device_starts;
    uint64_t version; /* of the offsets that they were made for */
    tr_buffer scratch;
    cl_kernel rank;
    cl_kernel aggregate;
} tr_stretches;

/* Times fall into classes by their length. The last class is the tiles of the longest times. */
enum { TR_TILED = 5, TR_SIZE_CLASSES };

typedef struct {
    size_t first; /* of its ranges */
    size_t count;
    cl_kernel rank[2]; /* the second is for the usual jobs alone */
} tr_size_class;

/* For GPUs. */
typedef struct {
    tr_size_class classes[TR_SIZE_CLASSES];
    tr_range *ranges; /* the tiles come first */
    size_t range_capacity;
    tr_tiled_time *tiled; /* for each tile */
    size_t tiled_capacity;
    uint32_t *packed_offsets; /* of the times that have tiles, among themselves */
    size_t packed_capacity;
    size_t tiled_count;
    tr_buffer device_ranges;
    tr_buffer device_tiled;
    uint64_t ranges_version;

    tr_buffer trees;
    cl_kernel search;

    tr_sorts *sorts;
    uint64_t sorts_version;
    tr_pairs pairs;
    tr_buffer flags;
    unsigned extra_bits; /* that are sorted, below the keys' high half */
    uint32_t needs_more_bits;
    tr_buffer device_needs_more_bits;
    cl_kernel pack;
    cl_kernel flag;
    cl_kernel rank_sorted;

    cl_kernel aggregate[2]; /* for short and for long times */
} tr_teams;

typedef struct tr_grouping tr_grouping;

struct tr_cross_sections {
    tr_stream *stream;
    uint32_t *offsets;
    size_t offset_capacity;
    size_t time_count;
    size_t row_count;
    size_t longest;
    uint64_t version; /* of the offsets; what follows from them is made when first needed */
    tr_buffer device_offsets;
    uint64_t device_version;
    tr_teams teams;
    tr_stretches stretches;
    tr_grouping *grouping;
};

bool tr_cross_sections_upload_offsets(tr_cross_sections *sections, tr_error *err);

bool tr_teams_rank(tr_cross_sections *sections, tr_buffer *columns, const tr_job_list *jobs,
                   tr_error *err);
bool tr_teams_aggregate(tr_cross_sections *sections, tr_buffer *columns, const tr_job_list *jobs,
                        tr_error *err);
void tr_teams_free(tr_teams *teams);

bool tr_stretches_rank(tr_cross_sections *sections, tr_buffer *columns, const tr_job_list *jobs,
                       tr_error *err);
bool tr_stretches_aggregate(tr_cross_sections *sections, tr_buffer *columns,
                            const tr_job_list *jobs, tr_error *err);
void tr_stretches_free(tr_stretches *stretches);

/* Does those of the jobs that have a group. */
bool tr_grouping_run(tr_cross_sections *sections, tr_buffer *columns,
                     const tr_cross_section_job *jobs, size_t job_count, tr_error *err);
void tr_grouping_free(tr_grouping *grouping);

#define TR_BATCH(jobs) ((tr_arg){sizeof(tr_job_batch), &(jobs)->batch})

#endif
