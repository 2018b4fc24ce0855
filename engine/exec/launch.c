#include "engine/exec/launch.h"

#include "engine/base/memory.h"
#include "engine/codegen/numbers.h"
#include "engine/device/kernel.h"
#include "kernels/block.h"
#include "kernels/operators/field_sums.h"

enum {
    GROUP_LANES = 64,
    /* Fills a compute unit with one serial chain, whose code then stays in its cache. Sums want
     * wide groups and short tiles, which keep the memory in use at one moment close together. */
    WIDE_GROUP_LANES = 256,
    /* A tile repeats up to two windows of the one before it, and a tile of sums reads one. */
    LEAST_TILE_STEPS = 256,
    WINDOWS_IN_A_TILE = 12,
    LEAST_SUM_TILE_STEPS = 64,
    /* Tiles get shorter than that rather than leave a GPU with fewer work-items than this. */
    BUSY_ITEMS = 1 << 18,
    /* More would leave too few work-groups on a compute unit. */
    MOST_LOCAL_WORDS = 96,
    /* A large plan has chains enough to fill a GPU, so tiles repay compiling only so late. */
    LARGE_PLAN_TILED_STEPS = 8192,
    /* The same for a program of the serial chains. */
    WRITTEN_OUT_STEPS = 2048,
    /* From this length an interpreted first tile would outlast all the others, and the values that
     * a tile of sums reads again have left the cache. */
    LONG_WINDOW = 512,
    /* Keeps the state of a strip in a core's own cache. */
    STRIP_STATE_BYTES = 32 << 10,
    LEAST_STRIP_LANES = 64,
    STRIPS_PER_CORE = 2
};

static const tr_device_info *device_of(const tr_launcher *own)
{
    return &own->block->stream->device->info;
}

/* Sends the plan's constants again after it has been bound to others. */
static bool send_plan(tr_launcher *own, tr_error *err)
{
    const tr_plan *plan = own->block->plan;
    tr_stream *stream = own->block->stream;
    if (own->binding == plan->binding) return true;
    if (!tr_stream_wait(stream, err)) return false;
    tr_bytes *numbers = &own->host_numbers, *bytecode = &own->host_bytecode;
    tr_bytes_clear(numbers);
    tr_bytes_clear(bytecode);
    tr_write_numbers(plan, numbers);
    tr_write_bytecode(plan, bytecode);
    own->binding = plan->binding;
    return tr_bytes_ok(numbers, err) && tr_bytes_ok(bytecode, err) &&
           tr_buffer_upload(stream, &own->numbers, numbers->data, numbers->length, err) &&
           tr_buffer_upload(stream, &own->bytecode, bytecode->data, bytecode->length, err) &&
           tr_buffer_extend(stream, &own->scratch, sizeof(uint32_t), err);
}

static cl_kernel open_kernel(tr_launcher *own, tr_program_kind kind, bool regular, tr_error *err)
{
    cl_kernel *kernel = &own->kernels[kind][regular];
    if (*kernel) return *kernel;
    tr_bytes source = {0};
    tr_write_program(own->block->plan, kind, regular, &source);
    bool ok = tr_bytes_ok(&source, err) &&
              tr_kernel_open(own->block->stream->device, source.data, "run_stage", kernel, err);
    tr_bytes_free(&source);
    return ok ? *kernel : NULL;
}

/* By the kind of program, and by whether it interprets bytecode. */
static const uint32_t strategies[TR_PROGRAM_KINDS][2] = {
    [TR_PROGRAM_CPU] = {TR_CPU_GENERATED, TR_CPU_BYTECODE},
    [TR_PROGRAM_FIRST_TILE] = {0, TR_GPU_BYTECODE},
    [TR_PROGRAM_SERIAL] = {TR_GPU_RECURRENCES},
    [TR_PROGRAM_LONG_FIRST_TILE] = {TR_GPU_LONG_FIRST_TILE},
    [TR_PROGRAM_LATER_TILES] = {TR_GPU_TILES, TR_GPU_BYTECODE_TILES},
    [TR_PROGRAM_LOCAL_TILES] = {TR_GPU_LOCAL_TILES, TR_GPU_BYTECODE_TILES},
    [TR_PROGRAM_SUM_TILES] = {TR_GPU_SUM_TILES}};

static bool launch(tr_launcher *own, tr_stream *stream, tr_program_kind kind, tr_share share,
                   size_t tiles, tr_error *err)
{
    const tr_packer *packer = own->packer;
    bool regular =
        kind > TR_PROGRAM_FIRST_TILE && packer->lanes.dense_width && !packer->has_wide_cells;
    bool interprets = tr_uses_bytecode(own->block->plan, kind);
    own->block->stream->strategies |= strategies[kind][interprets] | (regular ? TR_GPU_REGULAR : 0);

    size_t group = kind == TR_PROGRAM_CPU ? 1 : share.group_lanes;
    tr_grid grid = {tiles * share.lane_groups * share.chain_count * group, group, 0};
    size_t local_words =
        tr_round_up(group, TR_GPU_INTERLEAVE) * tr_max_size(share.scratch_words, 1);
    tr_arg scratch = kind == TR_PROGRAM_LOCAL_TILES ? (tr_arg){local_words * sizeof(double), NULL}
                                                    : TR_BUFFER(&own->scratch);
    return TR_LAUNCH(
        stream, open_kernel(own, kind, regular, err), grid, err, TR_BUFFER(&packer->packed),
        TR_BUFFER(interprets ? &own->bytecode : &own->numbers), TR_BUFFER(&own->block->columns),
        TR_BUFFER(&own->block->state->words), scratch, (tr_arg){sizeof share, &share});
}

static size_t state_before(const tr_plan *plan, size_t chain)
{
    return chain < plan->chain_count ? plan->chains[chain].state_at : plan->state_words;
}

static size_t most_state(const tr_plan *plan, size_t begin, size_t end)
{
    size_t words = 0;
    for (size_t b = begin; b < end; b++)
        words = tr_max_size(words, state_before(plan, b + 1) - state_before(plan, b));
    return words;
}

static size_t longest_window(const tr_plan *plan, size_t begin, size_t end)
{
    size_t window = 0;
    for (size_t b = begin; b < end; b++)
        window = tr_max_size(window, plan->chains[b].window);
    return window;
}

static tr_share share_of(const tr_launcher *own, const tr_stage *stage, size_t group_lanes)
{
    return (tr_share){.state_words = own->block->plan->state_words,
                      .first_chain = (uint32_t)stage->first_chain,
                      .chain_count = (uint32_t)(stage->end_of[TR_CHAIN_SUMS] - stage->first_chain),
                      .group_lanes = (uint32_t)group_lanes,
                      .lane_groups = (uint32_t)tr_divide_up(own->packer->lanes.count, group_lanes)};
}

static bool run_on_cpu(tr_launcher *own, const tr_stage *stage, tr_error *err)
{
    size_t end = stage->end_of[TR_CHAIN_SUMS];
    /* Of a long ring, a step touches only the ends. */
    size_t words = tr_min_size(most_state(own->block->plan, stage->first_chain, end) + 1, 128);
    size_t strips =
        tr_divide_up(STRIPS_PER_CORE * device_of(own)->compute_units, end - stage->first_chain);
    size_t lanes = tr_min_size(STRIP_STATE_BYTES / (words * sizeof(double)),
                               tr_divide_up(own->packer->lanes.count, strips));
    lanes = tr_min_size(tr_round_up(lanes, LEAST_STRIP_LANES), tr_strip_capacity(own->block->plan));
    return launch(own, own->block->stream, TR_PROGRAM_CPU, share_of(own, stage, lanes), 1, err);
}

/* A whole number of the longest window, so that in a first block each tile starts with a lap. */
static size_t window_tile_steps(const tr_plan *plan, const tr_lanes *lanes, size_t begin,
                                size_t end)
{
    size_t window = tr_max_size(longest_window(plan, begin, end), 1);
    size_t steps = tr_min_size(WINDOWS_IN_A_TILE * window, lanes->cells / BUSY_ITEMS);
    steps = tr_round_up(tr_max_size(steps, LEAST_TILE_STEPS), window);
    for (size_t b = begin; b < end; b++)
        steps = tr_max_size(steps, plan->chains[b].reach);
    return tr_uses_bytecode(plan, TR_PROGRAM_LATER_TILES) ? tr_max_size(steps, 2 * window) : steps;
}

/* Sets the lengths of tiles, where the block is long enough for any. */
static void choose_tiles(const tr_launcher *own, const tr_stage *stage, tr_share *share)
{
    const tr_plan *plan = own->block->plan;
    const tr_lanes *lanes = &own->packer->lanes;
    const size_t *end_of = stage->end_of;
    if (plan->interprets || lanes->steps < LEAST_TILE_STEPS ||
        (lanes->steps < LARGE_PLAN_TILED_STEPS && tr_is_large(plan, TR_PROGRAM_FIRST_TILE)))
        return;
    size_t steps = window_tile_steps(plan, lanes, end_of[TR_CHAIN_SERIAL], end_of[TR_CHAIN_SUMS]);
    if (end_of[TR_CHAIN_SERIAL] < end_of[TR_CHAIN_SUMS] && lanes->steps >= 2 * steps)
        share->tile_steps = (uint32_t)steps;

    size_t window = longest_window(plan, end_of[TR_CHAIN_WINDOWS], end_of[TR_CHAIN_SUMS]);
    steps = window < LONG_WINDOW ? tr_min_size(window / 2, lanes->cells / BUSY_ITEMS)
                                 : tr_min_size(window, 2 * lanes->cells / BUSY_ITEMS);
    steps = tr_max_size(LEAST_SUM_TILE_STEPS, steps);
    if (window > 0 && window <= TR_MAX_EXACT_WINDOW && !tr_is_large(plan, TR_PROGRAM_SUM_TILES) &&
        lanes->steps >= 2 * tr_max_size(steps, window))
        share->sum_tile_steps = (uint32_t)steps;
}

static bool launch_task(tr_launcher *own, tr_program_kind kind, tr_share share, size_t tiles,
                        tr_error *err)
{
    return share.chain_count == 0 ||
           launch(own, tr_tasks_next(&own->tasks), kind, share, tiles, err);
}

/* Launches each run of tiles over only the lanes that reach it, to within a factor of two. */
static bool launch_tiles(tr_launcher *own, tr_program_kind kind, tr_share share, size_t steps,
                         tr_error *err)
{
    const tr_lanes *lanes = &own->packer->lanes;
    size_t tile_count = steps && share.chain_count ? tr_divide_up(lanes->steps, steps) : 0;
    while (share.first_tile < tile_count) {
        const uint32_t *start = lanes->starts + share.first_tile * steps;
        size_t width = start[1] - start[0];
        size_t tiles = 1;
        while (share.first_tile + tiles < tile_count &&
               2 * (size_t)(start[tiles * steps + 1] - start[tiles * steps]) > width)
            tiles++;
        share.lane_groups = (uint32_t)tr_divide_up(width, share.group_lanes);
        if (!launch_task(own, kind, share, tiles, err)) return false;
        share.first_tile += (uint32_t)tiles;
    }
    return true;
}

static tr_share narrow_share(tr_share share, size_t begin, size_t end, size_t first_tile)
{
    share.first_chain = (uint32_t)begin;
    share.chain_count = (uint32_t)(end - begin);
    share.first_tile = (uint32_t)first_tile;
    return share;
}

/* Finds room for the state of later tiles, in local memory if it fits there. */
static bool find_room_for_state(tr_launcher *own, tr_share *tiles, tr_program_kind *kind,
                                tr_error *err)
{
    const tr_plan *plan = own->block->plan;
    size_t end = tiles->first_chain + tiles->chain_count;
    size_t local_words = device_of(own)->local_bytes / sizeof(double) /
                         tr_round_up(tiles->group_lanes, TR_GPU_INTERLEAVE);
    tiles->scratch_words = most_state(plan, tiles->first_chain, end);
    *kind = TR_PROGRAM_LOCAL_TILES;
    if (!tiles->tile_steps || tiles->scratch_words < tr_min_size(MOST_LOCAL_WORDS, local_words))
        return true;

    *kind = TR_PROGRAM_LATER_TILES;
    tiles->scratch_from = state_before(plan, tiles->first_chain);
    tiles->scratch_words = state_before(plan, end) - tiles->scratch_from;
    size_t slots = tr_round_up(own->packer->lanes.cells / tiles->tile_steps, TR_GPU_INTERLEAVE);
    return tr_buffer_reserve(own->block->stream, &own->scratch,
                             slots * tiles->scratch_words * sizeof(double), err);
}

static bool writes_out_serial(const tr_launcher *own, const tr_stage *stage)
{
    return stage->first_chain < stage->end_of[TR_CHAIN_SERIAL] &&
           own->packer->lanes.steps >= WRITTEN_OUT_STEPS &&
           !tr_is_large(own->block->plan, TR_PROGRAM_SERIAL);
}

static bool writes_out_first_tiles(const tr_launcher *own, const tr_stage *stage, tr_share share)
{
    const tr_plan *plan = own->block->plan;
    return (share.tile_steps || share.sum_tile_steps) &&
           longest_window(plan, stage->end_of[TR_CHAIN_SERIAL], stage->end_of[TR_CHAIN_SUMS]) >=
               LONG_WINDOW &&
           !tr_is_large(plan, TR_PROGRAM_LONG_FIRST_TILE);
}

/* Serial chains, first tiles, sums and later tiles are separate tasks. */
static bool run_tasks(tr_launcher *own, const tr_stage *stage, tr_share share, tr_error *err)
{
    const size_t *end_of = stage->end_of;
    tr_tasks *tasks = &own->tasks;
    bool all_summed = share.sum_tile_steps && !own->packer->has_doubles;
    tr_share tiles = narrow_share(share, end_of[TR_CHAIN_SERIAL],
                                  end_of[all_summed ? TR_CHAIN_WINDOWS : TR_CHAIN_SUMS], 1);
    tr_share wide =
        share_of(own, stage, tr_min_size(WIDE_GROUP_LANES, device_of(own)->max_group_size));
    wide.sum_tile_steps = share.sum_tile_steps;
    tr_share sums = narrow_share(wide, end_of[TR_CHAIN_WINDOWS], end_of[TR_CHAIN_SUMS], 0);
    size_t serial_end =
        writes_out_serial(own, stage) ? end_of[TR_CHAIN_SERIAL] : stage->first_chain;
    tr_share serial = narrow_share(wide, stage->first_chain, serial_end, 0);
    size_t first_end =
        end_of[writes_out_first_tiles(own, stage, share) ? TR_CHAIN_SERIAL : TR_CHAIN_SUMS];
    tr_share first = narrow_share(share, serial_end, first_end, 0);
    tr_share long_first = narrow_share(share, first_end, end_of[TR_CHAIN_SUMS], 0);
    tr_program_kind kind;
    return find_room_for_state(own, &tiles, &kind, err) &&
           tr_tasks_begin(tasks, own->block->stream, err) &&
           launch_task(own, TR_PROGRAM_SERIAL, serial, 1, err) &&
           launch_task(own, TR_PROGRAM_FIRST_TILE, first, 1, err) &&
           launch_task(own, TR_PROGRAM_LONG_FIRST_TILE, long_first, 1, err) &&
           launch_tiles(own, TR_PROGRAM_SUM_TILES, sums, share.sum_tile_steps, err) &&
           launch_tiles(own, kind, tiles, share.tile_steps, err) &&
           tr_tasks_end(tasks, own->block->stream, err);
}

bool tr_launcher_run(tr_launcher *own, const tr_stage *stage, tr_error *err)
{
    const tr_device *device = own->block->stream->device;
    if (stage->first_chain == stage->end_of[TR_CHAIN_SUMS]) return true;
    if (!send_plan(own, err)) return false;
    if (!device->gpu_shapes) return run_on_cpu(own, stage, err);
    size_t window = longest_window(own->block->plan, stage->end_of[TR_CHAIN_SERIAL],
                                   stage->end_of[TR_CHAIN_WINDOWS]);
    /* Wider groups keep a long first tile to fewer compute units, out of the other tiles' way. */
    size_t lanes = window >= LONG_WINDOW && own->packer->lanes.steps >= 2 * window ? 2 * GROUP_LANES
                                                                                   : GROUP_LANES;
    tr_share share = share_of(own, stage, tr_min_size(lanes, device->info.max_group_size));
    choose_tiles(own, stage, &share);
    if (share.tile_steps || share.sum_tile_steps || writes_out_serial(own, stage))
        return run_tasks(own, stage, share, err);
    return launch(own, own->block->stream, TR_PROGRAM_FIRST_TILE, share, 1, err);
}

void tr_launcher_forget_plan(tr_launcher *own)
{
    for (size_t kind = 0; kind < TR_PROGRAM_KINDS; kind++) {
        tr_kernel_close(own->kernels[kind][false]);
        tr_kernel_close(own->kernels[kind][true]);
    }
    memset((void *)own->kernels, 0, sizeof own->kernels);
    own->binding = 0;
}

void tr_launcher_free(tr_launcher *own)
{
    tr_tasks_close(&own->tasks);
    tr_launcher_forget_plan(own);
    tr_bytes_free(&own->host_numbers);
    tr_bytes_free(&own->host_bytecode);
    tr_buffer_free(&own->numbers);
    tr_buffer_free(&own->bytecode);
    tr_buffer_free(&own->scratch);
}
