/* Launches a stage's generated kernels, in shapes that fit the device and the block. */
#include "engine/base/memory.h"
#include "engine/compute/source.h"
#include "engine/compute/state.h"
#include "engine/device/kernel.h"
#include "kernels/operators/field_sums.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    GROUP_LANES = 64,
    /* A tile repeats up to two windows of the one before it, and a tile of sums reads one. */
    LEAST_TILE_STEPS = 256,
    WINDOWS_IN_A_TILE = 6,
    LEAST_SUM_TILE_STEPS = 128,
    /* Keeps the state of a span in a core's own cache. */
    SPAN_STATE_BYTES = 256 << 10,
    LEAST_SPAN_LANES = 16,
    SPANS_PER_CORE = 2
};

bool tr_kernels_bind(tr_compute *compute, tr_error *err)
{
    tr_kernels *own = &compute->kernels;
    const tr_plan *plan = &compute->plan;
    size_t count = tr_setting_count(plan);
    if (!own->of_stage) {
        own->of_stage = calloc(2 * plan->stage_count + 1, sizeof(cl_kernel));
        own->setting_values = calloc(count + 1, sizeof *own->setting_values);
        if (!own->of_stage || !own->setting_values) return tr_fail_memory(err);
        if (compute->options.device->gpu_shapes)
            tr_write_lane_kernels(plan, &own->source);
        else
            tr_write_span_kernel(plan, &own->source);
    }
    if (!tr_bytes_ok(&own->source, err) || !tr_stream_wait(&compute->stream, err)) return false;
    tr_fill_settings(plan, own->setting_values);
    return tr_buffer_reserve(&compute->stream, &own->scratch, 0, err) &&
           tr_buffer_upload(&compute->stream, &own->settings, own->setting_values,
                            count * sizeof(double), err);
}

static bool launch(tr_compute *compute, tr_stream *stream, cl_kernel kernel, tr_share share,
                   size_t tiles, tr_error *err)
{
    size_t group = compute->options.device->gpu_shapes ? share.group_lanes : 1;
    tr_grid grid = {tiles * share.lane_groups * share.branch_count * group, group, 0};
    return TR_LAUNCH(stream, kernel, grid, err, TR_BUFFER(&compute->block.buffer),
                     TR_BUFFER(&compute->kernels.settings), TR_BUFFER(&compute->columns),
                     TR_BUFFER(&compute->state), TR_BUFFER(&compute->kernels.scratch),
                     (tr_arg){sizeof share, &share});
}

static size_t state_before(const tr_plan *plan, size_t branch)
{
    return branch < plan->branch_count ? plan->branches[branch].state_at : plan->state_words;
}

static tr_share share_of(const tr_compute *compute, size_t begin, size_t end, size_t group_lanes)
{
    const tr_block *block = &compute->block;
    return (tr_share){.state_words = compute->plan.state_words,
                      .first_branch = (uint32_t)begin,
                      .branch_count = (uint32_t)(end - begin),
                      .group_lanes = (uint32_t)group_lanes,
                      .lane_groups = (uint32_t)tr_divide_up(block->lanes.count, group_lanes),
                      .plain = block->lanes.dense_width && !block->has_wide_cells};
}

static bool run_spans(tr_compute *compute, const tr_stage *stage, tr_error *err)
{
    const tr_plan *plan = &compute->plan;
    tr_device *device = compute->options.device;
    size_t end = stage->end_of[TR_BRANCH_SUMS];
    size_t words = 1;
    for (size_t b = stage->first_branch; b < end; b++)
        words = tr_max_size(words, state_before(plan, b + 1) - state_before(plan, b));
    /* Of a long ring, a step touches only the ends. */
    words = tr_min_size(words, 128);
    size_t spans =
        tr_divide_up(SPANS_PER_CORE * device->info.compute_units, end - stage->first_branch);
    size_t lanes = tr_min_size(SPAN_STATE_BYTES / (words * sizeof(double)),
                               tr_divide_up(compute->block.lanes.count, spans));
    lanes = tr_min_size(tr_round_up(lanes, LEAST_SPAN_LANES), tr_span_capacity(plan));

    cl_kernel *kernel = compute->kernels.of_stage;
    return tr_kernel_open(device, compute->kernels.source.data, "spans", kernel, err) &&
           launch(compute, &compute->stream, *kernel,
                  share_of(compute, stage->first_branch, end, lanes), 1, err);
}

static bool open_kernel(tr_compute *compute, const char *prefix, size_t stage, cl_kernel *kernel,
                        tr_error *err)
{
    if (*kernel) return true;
    char name[32];
    snprintf(name, sizeof name, "%s_%zu", prefix, stage);
    return tr_kernel_open(compute->options.device, compute->kernels.source.data, name, kernel, err);
}

static size_t longest_window(const tr_plan *plan, size_t begin, size_t end)
{
    size_t window = 0;
    for (size_t b = begin; b < end; b++)
        window = tr_max_size(window, plan->branches[b].window);
    return window;
}

/* Sets the lengths of tiles, where the block is long enough for any. */
static void choose_tiles(const tr_compute *compute, const tr_stage *stage, tr_share *share)
{
    const tr_plan *plan = &compute->plan;
    const size_t *end_of = stage->end_of;
    size_t longest = longest_window(plan, end_of[TR_BRANCH_SERIAL], end_of[TR_BRANCH_SUMS]);
    size_t steps = tr_max_size(LEAST_TILE_STEPS, WINDOWS_IN_A_TILE * longest);
    if (end_of[TR_BRANCH_SERIAL] < end_of[TR_BRANCH_SUMS] &&
        compute->block.lanes.steps >= 2 * steps)
        share->tile_steps = (uint32_t)steps;

    longest = longest_window(plan, end_of[TR_BRANCH_WINDOWS], end_of[TR_BRANCH_SUMS]);
    steps = tr_max_size(LEAST_SUM_TILE_STEPS, 2 * longest);
    if (longest > 0 && longest <= TR_MAX_EXACT_WINDOW && compute->block.lanes.steps >= 2 * steps)
        share->sum_tile_steps = (uint32_t)steps;
}

/* Launches each run of tiles over only the lanes that reach it, to within a factor of two. */
static bool launch_tiles(tr_compute *compute, cl_kernel kernel, tr_share share, size_t steps,
                         tr_error *err)
{
    const tr_lanes *lanes = &compute->block.lanes;
    size_t tile_count = tr_divide_up(lanes->steps, steps);
    while (share.branch_count && share.first_tile < tile_count) {
        const uint32_t *start = lanes->starts + share.first_tile * steps;
        size_t width = start[1] - start[0];
        size_t tiles = 1;
        while (share.first_tile + tiles < tile_count &&
               2 * (size_t)(start[tiles * steps + 1] - start[tiles * steps]) > width)
            tiles++;
        share.lane_groups = (uint32_t)tr_divide_up(width, share.group_lanes);
        if (!launch(compute, tr_tasks_next(&compute->kernels.tasks), kernel, share, tiles, err))
            return false;
        share.first_tile += (uint32_t)tiles;
    }
    return true;
}

static tr_share narrow_share(tr_share share, size_t begin, size_t end, size_t first_tile)
{
    share.first_branch = (uint32_t)begin;
    share.branch_count = (uint32_t)(end - begin);
    share.first_tile = (uint32_t)first_tile;
    return share;
}

/* First tiles, later tiles and sums are separate tasks. */
static bool run_tiled(tr_compute *compute, size_t index, tr_share share, tr_error *err)
{
    const size_t *end_of = compute->plan.stages[index].end_of;
    tr_kernels *own = &compute->kernels;
    cl_kernel *kernels = own->of_stage + 2 * index;
    bool all_summed = share.sum_tile_steps && !compute->block.has_doubles;
    size_t tiled_end = end_of[all_summed ? TR_BRANCH_WINDOWS : TR_BRANCH_SUMS];
    share.scratch_from = state_before(&compute->plan, end_of[TR_BRANCH_SERIAL]);
    share.scratch_words = state_before(&compute->plan, tiled_end) - share.scratch_from;
    size_t slots = share.tile_steps ? compute->block.lanes.cells / share.tile_steps : 0;
    size_t scratch_bytes =
        tr_round_up(slots, TR_GPU_INTERLEAVE) * share.scratch_words * sizeof(double);

    tr_share tiles = narrow_share(share, end_of[TR_BRANCH_SERIAL], tiled_end, 1);
    tr_share sums = narrow_share(share, end_of[TR_BRANCH_WINDOWS], end_of[TR_BRANCH_SUMS], 0);
    return tr_buffer_reserve(&compute->stream, &own->scratch, scratch_bytes, err) &&
           (!share.sum_tile_steps || open_kernel(compute, "sums", index, &kernels[1], err)) &&
           tr_tasks_begin(&own->tasks, &compute->stream, err) &&
           launch(compute, tr_tasks_next(&own->tasks), kernels[0], share, 1, err) &&
           (!share.sum_tile_steps ||
            launch_tiles(compute, kernels[1], sums, share.sum_tile_steps, err)) &&
           (!share.tile_steps || launch_tiles(compute, kernels[0], tiles, share.tile_steps, err)) &&
           tr_tasks_end(&own->tasks, &compute->stream, err);
}

bool tr_kernels_run(tr_compute *compute, size_t index, tr_error *err)
{
    const tr_stage *stage = &compute->plan.stages[index];
    const tr_device *device = compute->options.device;
    if (stage->first_branch == stage->end_of[TR_BRANCH_SUMS]) return true;
    if (!device->gpu_shapes) return run_spans(compute, stage, err);

    cl_kernel *kernel = &compute->kernels.of_stage[2 * index];
    if (!open_kernel(compute, "stage", index, kernel, err)) return false;
    tr_share share = share_of(compute, stage->first_branch, stage->end_of[TR_BRANCH_SUMS],
                              tr_min_size(GROUP_LANES, device->info.max_group_size));
    choose_tiles(compute, stage, &share);
    if (share.tile_steps || share.sum_tile_steps) return run_tiled(compute, index, share, err);
    return launch(compute, &compute->stream, *kernel, share, 1, err);
}

void tr_kernels_free(tr_compute *compute)
{
    tr_kernels *own = &compute->kernels;
    tr_tasks_close(&own->tasks);
    for (size_t i = 0; own->of_stage && i < 2 * compute->plan.stage_count; i++)
        tr_kernel_close(own->of_stage[i]);
    free(own->of_stage);
    free(own->setting_values);
    tr_bytes_free(&own->source);
    tr_buffer_free(&own->scratch);
    tr_buffer_free(&own->settings);
}
