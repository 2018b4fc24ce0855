#include "engine/exec/mover.h"

#include "engine/base/memory.h"
#include "engine/device/standby.h"

#include <stdlib.h>

/* To save it and restore it. */
static const double seconds_per_state_byte = 1e-9;

/* A copy of the formulas and of a real block. */
typedef struct {
    tr_compute_options options;
    tr_graph *graph;
    tr_layout layout;
    tr_batch sample, rows;
    size_t block_rows;
    uint32_t outputs[];
} trial;

static void free_trial(void *context)
{
    trial *own = context;
    tr_graph_free(own->graph);
    tr_batch_free(&own->sample);
    tr_batch_free(&own->rows);
    free(own);
}

/* Repeats the sample's whole times, a second apart, so that the device meets the job's shapes. */
static bool fill_block(trial *own, size_t count, tr_error *err)
{
    const tr_batch *sample = &own->sample;
    tr_batch *rows = &own->rows;
    if (!tr_batch_reserve(rows, count + sample->count, err)) return false;
    for (size_t begin = 0, end, time = 0; rows->count < count;
         begin = end % sample->count, time++) {
        end = tr_time_end(sample->time_ns, sample->count, begin);
        tr_batch part = tr_batch_slice(sample, begin, end);
        if (!tr_batch_append(rows, &part, err)) return false;
        for (size_t row = rows->count - part.count; row < rows->count; row++)
            rows->time_ns[row] = (int64_t)time * TR_SECOND_NS;
    }
    return true;
}

/* The first block compiles and allocates, and the second is timed. */
static bool run_trial(void *context, tr_device *device, double *seconds_per_row, tr_error *err)
{
    trial *own = context;
    own->options.device = device;
    tr_compute *compute = tr_compute_new(&own->options, err);
    bool ok =
        compute &&
        fill_block(own, own->block_rows ? own->block_rows : tr_compute_block_rows(compute), err);
    for (int block = 0; ok && block < 2; block++)
        ok = tr_compute_load(compute, &own->rows, err) && tr_compute_run(compute, err) &&
             tr_compute_fetch(compute, &(tr_results){0}, err);
    if (ok) *seconds_per_row = tr_compute_get_pace(compute).seconds_per_row;
    tr_compute_free(compute);
    return ok;
}

static void start_trial(const tr_compute_options *options, const tr_batch *rows, size_t block_rows,
                        tr_forecast forecast)
{
    tr_error ignored;
    size_t bytes = options->output_count * sizeof *options->outputs;
    trial *own = tr_allocate(sizeof *own + bytes, &ignored);
    if (!own) return;
    own->graph = tr_graph_stand_in(options->graph, &ignored);
    own->layout = *options->layout;
    own->layout.dates_only = false;
    own->sample.field_count = own->rows.field_count = rows->field_count;
    own->block_rows = block_rows;
    if (bytes) memcpy(own->outputs, options->outputs, bytes);
    own->options = (tr_compute_options){.graph = own->graph,
                                        .layout = &own->layout,
                                        .outputs = own->outputs,
                                        .output_count = options->output_count,
                                        .keep = options->keep};
    if (own->graph && tr_batch_append(&own->sample, rows, &ignored))
        tr_standby_start(options->device, forecast, (tr_trial){run_trial, free_trial, own});
    else
        free_trial(own);
}

static bool move(tr_compute **compute, tr_device *device, tr_error *err)
{
    tr_compute_options options = *tr_compute_get_options(*compute);
    options.device = device;
    tr_bytes state = {0};
    tr_compute *moved = tr_compute_new(&options, err);
    bool ok = moved && tr_compute_save(*compute, &state, err) && tr_bytes_ok(&state, err) &&
              tr_compute_restore(moved, &(tr_cursor){state.data, state.length, false}, err);
    tr_bytes_free(&state);
    tr_compute_free(ok ? *compute : moved);
    if (ok) *compute = moved;
    return ok;
}

void tr_compute_move_if_it_pays(tr_compute **compute, const tr_batch *rows, size_t block_rows,
                                double rows_left)
{
    const tr_compute_options *options = tr_compute_get_options(*compute);
    tr_device *plain = options->device;
    tr_pace pace = tr_compute_get_pace(*compute);
    /* A first block's time goes mostly on getting memory. */
    if (!plain->standby || pace.blocks < 2) return;
    tr_forecast forecast = {pace.seconds_per_row, rows_left,
                            seconds_per_state_byte * (double)pace.state_bytes};
    if (tr_standby_wants_trial(plain, forecast)) start_trial(options, rows, block_rows, forecast);
    tr_device *device = tr_standby_take(plain, forecast);
    tr_error cause;
    if (device && !move(compute, device, &cause)) tr_standby_refuse(plain, &cause);
}
