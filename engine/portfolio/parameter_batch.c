#include "engine/portfolio/parameter_batch.h"

#include "engine/base/memory.h"

#include <stdlib.h>

/* A batch fills the device, yet ends within about a second, when its results are saved. */
static size_t count_lines(const tr_device *device, const tr_timetable *timetable, size_t members)
{
    enum { MOST_LINES = 4096 };
    bool gpu = device->info.kind == TR_DEVICE_GPU;
    size_t by_work = (gpu ? 1UL << 36 : 1UL << 30) / timetable->cells;
    size_t by_memory = (gpu ? 1UL << 25 : 1UL << 22) / timetable->stride;
    size_t lines = tr_min_size(tr_min_size(by_work, by_memory), MOST_LINES);
    return tr_max_size(lines / members, 1) * members;
}

bool tr_parameter_batch_open(tr_parameter_batch *batch, tr_strategy *strategy,
                             const tr_timetable *timetable, tr_error *err)
{
    tr_device *device = timetable->market->device;
    tr_fusion *fusion = &batch->fusion;
    batch->strategy = strategy;
    *fusion = tr_fusion_choose(strategy, device, tr_matrix_cache_limit(timetable));
    size_t members = tr_fusion_members(fusion);
    size_t lines = tr_min_size(count_lines(device, timetable, members),
                               tr_fusion_bundle_count(fusion) * members);
    batch->line_capacity = lines;
    batch->sets = calloc(lines, sizeof *batch->sets);
    batch->starts =
        calloc(lines / members * tr_fusion_bundle_matrices(fusion), sizeof *batch->starts);
    batch->constants = calloc(lines * fusion->constant_count + 1, sizeof *batch->constants);
    if (!batch->sets || !batch->starts || !batch->constants) return tr_fail_memory(err);
    return tr_stream_open(&batch->stream, device, err) &&
           tr_matrix_cache_open(&batch->cache, &batch->stream, timetable, fusion, err);
}

void tr_parameter_batch_free(tr_parameter_batch *batch)
{
    tr_stream_close(&batch->stream);
    tr_matrix_cache_free(&batch->cache);
    tr_buffer_free(&batch->device_starts);
    tr_buffer_free(&batch->device_constants);
    free(batch->sets);
    free(batch->starts);
    free(batch->constants);
}

static bool add_line(tr_parameter_batch *batch, size_t set, size_t member, tr_error *err)
{
    const tr_fusion *fusion = &batch->fusion;
    uint64_t *starts =
        batch->starts + tr_parameter_batch_bundles(batch) * tr_fusion_bundle_matrices(fusion);
    size_t line = batch->line_count++;
    if (!tr_strategy_bind(batch->strategy, set, err)) return false;
    for (size_t i = 0; i < fusion->constant_count; i++)
        batch->constants[line * fusion->constant_count + i] =
            batch->strategy->graph.nodes[fusion->constants[i]].value;
    for (size_t i = 0; i < fusion->spec_count; i++) {
        uint32_t parameters = tr_matrix_spec_parameters(batch->strategy, &fusion->specs[i]);
        bool is_first = (member & tr_fusion_mask(fusion, parameters)) == member;
        if (is_first && !tr_matrix_cache_take(&batch->cache, i,
                                              &starts[tr_fusion_matrix(fusion, i, member)], err))
            return false;
    }
    return true;
}

static bool add_bundle(tr_parameter_batch *batch, const size_t *sets, const unsigned char *wanted,
                       tr_error *err)
{
    size_t members = tr_fusion_members(&batch->fusion);
    bool any = false;
    for (size_t member = 0; member < members; member++) {
        bool counts = !wanted || wanted[sets[member]];
        for (size_t earlier = 0; earlier < member; earlier++)
            counts &= sets[earlier] != sets[member];
        batch->sets[batch->line_count + member] = counts ? sets[member] : TR_NO_SET;
        any |= counts;
    }
    for (size_t member = 0; any && member < members; member++)
        if (!add_line(batch, sets[member], member, err)) return false;
    return true;
}

static void clear(tr_parameter_batch *batch)
{
    batch->line_count = 0;
    tr_matrix_cache_release(&batch->cache);
}

static bool send(tr_parameter_batch *batch, tr_error *err)
{
    size_t lines = batch->line_count;
    return tr_buffer_upload(&batch->stream, &batch->device_starts, batch->starts,
                            tr_parameter_batch_bundles(batch) *
                                tr_fusion_bundle_matrices(&batch->fusion) * sizeof *batch->starts,
                            err) &&
           tr_buffer_upload(&batch->stream, &batch->device_constants, batch->constants,
                            lines * batch->fusion.constant_count * sizeof *batch->constants, err) &&
           tr_matrix_cache_wait(&batch->cache, err);
}

bool tr_parameter_batch_next(tr_parameter_batch *batch, const unsigned char *wanted, tr_error *err)
{
    clear(batch);
    size_t bundle_count = tr_fusion_bundle_count(&batch->fusion);
    while (batch->next_bundle < bundle_count && batch->line_count < batch->line_capacity &&
           (batch->line_count == 0 || tr_matrix_cache_has_room(&batch->cache))) {
        size_t sets[TR_MAX_BUNDLE_SETS];
        if (tr_fusion_sets(&batch->fusion, batch->next_bundle++, sets) &&
            !add_bundle(batch, sets, wanted, err))
            return false;
    }
    if (batch->line_count > 0) return send(batch, err);
    batch->next_bundle = 0;
    return true;
}

bool tr_parameter_batch_single(tr_parameter_batch *batch, size_t set, tr_error *err)
{
    clear(batch);
    size_t sets[TR_MAX_BUNDLE_SETS];
    for (size_t member = 0; member < TR_MAX_BUNDLE_SETS; member++)
        sets[member] = set;
    return add_bundle(batch, sets, NULL, err) && send(batch, err);
}
