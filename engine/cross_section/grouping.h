/* Cross-sections within groups, such as sectors. The segmented sort brings each time's groups
 * together, and each group is then a cross-section of its own. */
#ifndef TR_GROUPING_H
#define TR_GROUPING_H

#include "engine/cross_section/cross_section.h"
#include "engine/cross_section/times.h"
#include "engine/sort/sort.h"

/* Start zeroed. */
typedef struct {
    uint64_t version;     /* of the times... */
    tr_segments segments; /* ...that these are */
    tr_pairs pairs;       /* groups and rows */
    tr_run_list runs;
    uint32_t *offsets; /* of the groups */
    size_t offset_capacity;
    tr_cross_sections *groups;
    tr_buffer gathered; /* a job's input, then its output */
} tr_grouping;

/* Does those of the jobs that have a group. */
bool tr_grouping_run(tr_grouping *grouping, const tr_times *times, tr_buffer *columns,
                     const tr_cross_section_job *jobs, size_t job_count, tr_error *err);
void tr_grouping_free(tr_stream *stream, tr_grouping *grouping);

#endif
