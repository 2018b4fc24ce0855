#include "engine/pipeline/blocks.h"

#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "engine/exec/mover.h"

void tr_blocks_start(tr_blocks *blocks)
{
    blocks->block_rows =
        blocks->asked_rows ? blocks->asked_rows : tr_compute_block_rows(blocks->compute);
    blocks->is_at_once = !tr_compute_stream(blocks->compute)->queue;
}

static bool begin(tr_blocks *blocks, const tr_batch *rows, tr_error *err)
{
    return tr_compute_load(blocks->compute, rows, err) && tr_compute_run(blocks->compute, err);
}

static bool compute(tr_blocks *blocks, const tr_batch *rows, tr_error *err)
{
    return begin(blocks, rows, err) && tr_compute_fetch(blocks->compute, &blocks->fetched, err);
}

static bool compute_on_thread(void *context, tr_cursor *payload, tr_error *err)
{
    (void)payload;
    tr_blocks *blocks = context;
    return compute(blocks, &blocks->running, err);
}

/* An input that has outrun its estimate, as a pipe may, is taken to go as far again. */
static double count_bars_left(const tr_blocks *blocks)
{
    double share = (double)tr_max_size(blocks->input, 1) / (double)blocks->expected_input;
    return fabs((double)blocks->bars_added / share - (double)blocks->bars_computed);
}

static bool give_fetched(tr_blocks *blocks, const tr_batch *rows, tr_error *err)
{
    if (blocks->fetched.count && !blocks->on_results(blocks->context, &blocks->fetched, err))
        return false;
    blocks->bars_computed += rows->count;
    if (!blocks->expected_input || !blocks->is_at_once) return true;
    if (rows->count >= blocks->block_rows / 4)
        tr_compute_move_if_it_pays(&blocks->compute, rows, blocks->asked_rows,
                                   count_bars_left(blocks));
    tr_blocks_start(blocks);
    return true;
}

static bool deliver(tr_blocks *blocks, tr_error *err)
{
    tr_batch rows = blocks->running;
    if (rows.count == 0) return true;
    if (blocks->thread ? !tr_queue_wait(blocks->thread, err)
                       : !tr_compute_fetch(blocks->compute, &blocks->fetched, err))
        return false;
    blocks->running.count = 0;
    return give_fetched(blocks, &rows, err);
}

static bool send(tr_blocks *blocks, tr_error *err)
{
    if (blocks->filling.count == 0) return true;
    if (!deliver(blocks, err)) return false;
    tr_batch block = blocks->filling;
    blocks->filling = blocks->running;
    blocks->running = block;
    if (blocks->has_thread && !blocks->thread && block.count >= blocks->block_rows) {
        blocks->thread = tr_queue_new((tr_queue_handler){.context = blocks}, err);
        if (!blocks->thread) return false;
    }
    if (blocks->thread) return tr_queue_send(blocks->thread, compute_on_thread, NULL, 0, err);
    return begin(blocks, &block, err) && (!blocks->is_at_once || deliver(blocks, err));
}

static bool run_in_place(tr_blocks *blocks, const tr_batch *rows, tr_error *err)
{
    return tr_blocks_flush(blocks, err) && compute(blocks, rows, err) &&
           give_fetched(blocks, rows, err);
}

static bool add_to_block(tr_blocks *blocks, const tr_batch *rows, tr_error *err)
{
    return tr_batch_append(&blocks->filling, rows, err) &&
           (blocks->filling.count < blocks->block_rows || send(blocks, err));
}

/* A block ends with the time that fills it. */
bool tr_blocks_add(tr_blocks *blocks, const tr_batch *rows, bool now, tr_error *err)
{
    blocks->bars_added += rows->count;
    if (now && blocks->filling.count == 0 && blocks->running.count == 0)
        return run_in_place(blocks, rows, err);
    /* Where nothing would overlap the computing, enough rows need no copy. */
    bool in_place =
        blocks->is_at_once && !blocks->has_thread && rows->count >= blocks->block_rows / 4;
    for (size_t first = 0; first < rows->count;) {
        size_t room = blocks->block_rows - (in_place ? 0 : blocks->filling.count);
        size_t end =
            tr_time_end(rows->time_ns, rows->count, tr_min_size(rows->count, first + room) - 1);
        tr_batch part = tr_batch_slice(rows, first, end);
        if (!(in_place ? run_in_place : add_to_block)(blocks, &part, err)) return false;
        first = end;
    }
    return true;
}

bool tr_blocks_flush(tr_blocks *blocks, tr_error *err)
{
    return send(blocks, err) && deliver(blocks, err);
}

void tr_blocks_free(tr_blocks *blocks)
{
    tr_queue_free(blocks->thread);
    tr_compute_free(blocks->compute);
    tr_batch_free(&blocks->filling);
    tr_batch_free(&blocks->running);
    *blocks = (tr_blocks){0};
}
