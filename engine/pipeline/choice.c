#include "engine/pipeline/choice.h"

#include "engine/base/memory.h"
#include "engine/device/standby.h"

#include <math.h>
#include <stdlib.h>

/* A GPU takes about a second to open, compile for and close. A study spends several times as long
 * on ranking and trading as on its formulas, so it pays from this many seconds of those. */
static const double worth_a_gpu_s = 0.25;
/* OpenCL on a CPU compiles for longer, and gains only where it fuses a formula with its trading. */
static const double worth_a_cpu_s = 1.0;

/* No formula is quicker in plain C, on all cores. */
static const double least_s_per_row = 0.25e-9;

/* Each of the two blocks that are timed is at most this part of the work. */
enum { WORK_PER_SAMPLE = 64 };

static bool is_auto(const char *name)
{
    return !name || strcmp(name, "auto") == 0;
}

tr_device *tr_choose_moving_device(const char *name, tr_error *err)
{
    return is_auto(name) ? tr_device_open_auto(err) : tr_device_open(name, err);
}

tr_device *tr_choose_plain_device(const char *name, tr_error *err)
{
    return tr_device_open(is_auto(name) ? "scalar" : name, err);
}

tr_device *tr_choose_live_device(const char *name, bool tick_by_tick, tr_error *err)
{
    if (tick_by_tick || !is_auto(name)) return tr_choose_plain_device(name, err);
    return tr_device_open_best(1U << TR_DEVICE_SCALAR | 1U << TR_DEVICE_GPU, err);
}

/* The usual choice follows a failure, and tells of it. */
static bool open_gpu(void *context, tr_cursor *payload, tr_error *err)
{
    (void)payload;
    return (((tr_early_device *)context)->gpu = tr_device_open("gpu", err));
}

void tr_early_device_open(tr_early_device *early, const char *name, double rows)
{
    tr_error ignored;
    if (!is_auto(name) || rows * least_s_per_row <= worth_a_gpu_s) return;
    early->thread = tr_queue_new((tr_queue_handler){.context = early}, &ignored);
    if (early->thread) tr_queue_send(early->thread, open_gpu, "", 0, &ignored);
}

tr_device *tr_early_device_take(tr_early_device *early)
{
    if (early->thread) tr_queue_wait(early->thread, &(tr_error){0});
    tr_queue_free(early->thread);
    return early->gpu;
}

/* Seconds for a row of the second block, since the first's time goes mostly on getting memory. */
static double time_blocks(tr_compute *compute, const tr_batch *rows, size_t most_rows)
{
    tr_error ignored;
    size_t count = tr_min_size(most_rows, tr_compute_block_rows(compute));
    for (size_t block = 0, end = 0; block < 2 && end < rows->count; block++) {
        size_t begin = end;
        end = tr_time_end(rows->time_ns, rows->count,
                          tr_min_size(begin + tr_max_size(count, 1), rows->count) - 1);
        tr_batch part = tr_batch_slice(rows, begin, end);
        if (!tr_compute_load(compute, &part, &ignored) || !tr_compute_run(compute, &ignored) ||
            !tr_compute_fetch(compute, &(tr_results){0}, &ignored))
            return 0;
    }
    return tr_compute_get_pace(compute).seconds_per_row;
}

/* A stand-in leaves no trace in the study's warnings. Whatever fails here, the study will report.
 */
static double time_formulas(tr_compute_options options, const tr_batch *rows, size_t most_rows)
{
    tr_error ignored;
    const tr_graph *graph = options.graph;
    tr_graph *stand_in = tr_graph_stand_in(graph, &ignored);
    uint32_t *nodes = calloc(graph->formula_count + TR_RULE_COUNT, sizeof *nodes);
    options.graph = stand_in;
    options.outputs = nodes;
    options.output_count = nodes ? tr_varying_rules(graph, nodes) : 0;
    for (size_t i = 0; nodes && i < graph->formula_count; i++)
        nodes[options.output_count++] = graph->formulas[i].node;
    tr_compute *compute =
        stand_in && options.output_count ? tr_compute_new(&options, &ignored) : NULL;
    double seconds_per_row = compute ? time_blocks(compute, rows, most_rows) : 0;
    tr_compute_free(compute);
    tr_graph_free(stand_in);
    free(nodes);
    return seconds_per_row;
}

tr_device *tr_choose_study_device(const char *name, const tr_compute_options *plain,
                                  const tr_batch *rows, uint64_t passes, bool fuses, tr_error *err)
{
    if (!is_auto(name)) return plain->device;
    const char *asked = getenv("TICKRANK_AUTO");
    bool always_moves = asked && strcmp(asked, "move") == 0;
    double work = (double)rows->count * (double)passes;
    size_t sample = (size_t)fmin(work / WORK_PER_SAMPLE, (double)rows->count / 2);
    double seconds = time_formulas(*plain, rows, sample) * work;
    if (seconds <= worth_a_gpu_s && !always_moves) return plain->device;
    bool takes_cpu = always_moves || (fuses && seconds > worth_a_cpu_s);
    return tr_device_open_best(
        1U << TR_DEVICE_SCALAR | (unsigned)takes_cpu << TR_DEVICE_CPU | 1U << TR_DEVICE_GPU, err);
}
