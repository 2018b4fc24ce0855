/* Follows the table of kernels/bytecode.h. The program defines TR_TEMPORARIES and tr_run_operator.
 */
#include "kernels/bytecode.h"

static inline void tr_follow(tr_span *span, __global const tr_plan_order *order, tr_temporary *t)
{
    double *own = t[order->temporary];
    if (order->action >= TR_ORDER_OPERATOR)
        tr_run_operator(span, order, t);
    else if (order->action == TR_ORDER_LOAD)
        tr_span_load(span, own, order->place);
    else if (order->action == TR_ORDER_STORE)
        tr_span_store(span, own, order->place);
    else if (order->action == TR_ORDER_FIELD)
        tr_span_field(span, own, order->place);
    else
        tr_span_unit(span, own, order->place);
}

static inline void tr_follow_branch(tr_span *span, __global const void *table, uint index)
{
    tr_temporary t[TR_TEMPORARIES] TR_ALIGNED;
    tr_branch_orders branch = ((__global const tr_branch_orders *)table)[index];
    __global const tr_plan_order *order = TR_BLOCK_PART(tr_plan_order, table, branch.orders_at);
    __global const tr_plan_order *first = order + branch.fill_count;
    __global const tr_plan_order *end = order + branch.count;
    for (; order < first; order++)
        tr_span_fill(span, t[order->temporary], order->constants[0]);
#if TR_GPU_SHAPES
    bool may_tile = branch.takes_tiles && (span->share.tile_steps || span->share.sum_tile_steps);
    for (order = first; may_tile && order < end; order++)
        if (order->tiled_head_words) tr_check_field(span, order->place);
    if (!tr_first_pass(span, branch.takes_tiles, branch.only_sums, branch.window, branch.state_at))
        return;
    do {
        for (order = first; span->fresh && order < end; order++)
            if (order->tiled_head_words)
                tr_start_window(span, order->place, order->window, order->state_at,
                                order->tiled_head_words);
        for (uint step = span->from; step < span->end; step += TR_SPAN) {
            tr_step_span(span, step);
            for (order = first; order < end; order++) {
                if (span->fresh)
                    span->seen_from = tr_window_start(span, order->place, order->window);
                tr_follow(span, order, t);
            }
        }
    } while (tr_next_pass(span));
#else
    for (uint step = 0; step < span->steps; step++) {
        tr_step_span(span, step);
        for (order = first; order < end; order++)
            tr_follow(span, order, t);
    }
#endif
}
