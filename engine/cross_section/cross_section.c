/* Sorts the jobs into launches. */
#include "engine/base/memory.h"
#include "engine/cross_section/state.h"

#include <stdlib.h>

tr_cross_sections *tr_cross_sections_new(tr_stream *stream, tr_error *err)
{
    tr_cross_sections *sections = calloc(1, sizeof *sections);
    if (sections)
        sections->stream = stream;
    else
        tr_fail_memory(err);
    return sections;
}

void tr_cross_sections_free(tr_cross_sections *sections)
{
    if (!sections) return;
    tr_error ignored;
    tr_stream_wait(sections->stream, &ignored); /* it may still be reading the plans */
    tr_grouping_free(sections->grouping);
    tr_stretches_free(&sections->stretches);
    tr_teams_free(&sections->teams);
    tr_buffer_free(&sections->device_offsets);
    free(sections->offsets);
    free(sections);
}

bool tr_cross_sections_set_times(tr_cross_sections *sections, const uint32_t *offsets,
                                 size_t time_count, tr_error *err)
{
    size_t bytes = (time_count + 1) * sizeof *offsets;
    /* Live blocks and dense files repeat one shape, whose plans can stay. */
    if (sections->offsets && time_count == sections->time_count &&
        memcmp(offsets, sections->offsets, bytes) == 0)
        return true;
    if (offsets[time_count] > TR_MAX_KEYS)
        return tr_fail(err, "cannot compare %u rows at once: the limit is %d", offsets[time_count],
                       TR_MAX_KEYS);
    if (!TR_GROW(sections->offsets, sections->offset_capacity, time_count + 1, err)) return false;
    memcpy(sections->offsets, offsets, bytes);
    sections->time_count = time_count;
    sections->row_count = offsets[time_count];
    sections->longest = 0;
    for (size_t time = 0; time < time_count; time++)
        sections->longest = tr_max_size(sections->longest, offsets[time + 1] - offsets[time]);
    sections->version++;
    return true;
}

bool tr_cross_sections_upload_offsets(tr_cross_sections *sections, tr_error *err)
{
    if (sections->device_version != sections->version &&
        !tr_buffer_upload(sections->stream, &sections->device_offsets, sections->offsets,
                          (sections->time_count + 1) * sizeof(uint32_t), err))
        return false;
    sections->device_version = sections->version;
    return true;
}

/* Ranks come first, because a quantile is picked by them. */
typedef enum { RANKS, AGGREGATES, STAGES } stage;

/* Whether the job has work in the stage, and of what kind. */
static bool works_in(stage now, tr_cross_section_kind *kind)
{
    if (now == RANKS && *kind == TR_CROSS_QUANTILE) *kind = TR_CROSS_RANK_MIN;
    return (now == AGGREGATES) == (*kind >= TR_CROSS_COUNT);
}

static bool launch(tr_cross_sections *sections, tr_buffer *columns, stage now,
                   const tr_job_list *list, tr_error *err)
{
    if (list->count == 0) return true;
    if (sections->stream->device->gpu_shapes)
        return now == RANKS ? tr_teams_rank(sections, columns, list, err)
                            : tr_teams_aggregate(sections, columns, list, err);
    return now == RANKS ? tr_stretches_rank(sections, columns, list, err)
                        : tr_stretches_aggregate(sections, columns, list, err);
}

static bool run_stage(tr_cross_sections *sections, tr_buffer *columns, stage now,
                      const tr_cross_section_job *jobs, size_t job_count, tr_error *err)
{
    tr_job_list list = {0};
    for (const tr_cross_section_job *job = jobs; job < jobs + job_count; job++) {
        tr_cross_section_kind kind = job->kind;
        if (job->group != TR_NO_COLUMN || !works_in(now, &kind)) continue;
        list.batch.jobs[list.count++] =
            (tr_batch_job){job->input, job->output, kind, job->argument};
        if (list.count < TR_BATCH_JOBS) continue;
        if (!launch(sections, columns, now, &list, err)) return false;
        list.count = 0;
    }
    return launch(sections, columns, now, &list, err);
}

bool tr_cross_sections_run(tr_cross_sections *sections, tr_buffer *columns,
                           const tr_cross_section_job *jobs, size_t job_count, tr_error *err)
{
    if (sections->row_count == 0 || job_count == 0) return true;
    for (stage now = 0; now < STAGES; now++)
        if (!run_stage(sections, columns, now, jobs, job_count, err)) return false;
    return tr_grouping_run(sections, columns, jobs, job_count, err);
}
