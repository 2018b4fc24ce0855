/* Interprets the bytecode of kernels/bytecode.h. The program defines TR_TEMPORARIES and
 * tr_run_operator.
 */
#include "kernels/bytecode.h"

static inline void tr_interpret(tr_strip *strip, __global const tr_bytecode *code, tr_temporary *t)
{
    double *own = t[code->temporary];
    if (code->opcode >= TR_OPCODE_OPERATOR)
        tr_run_operator(strip, code, t);
    else if (code->opcode == TR_OPCODE_LOAD)
        tr_strip_load(strip, own, code->operand);
    else if (code->opcode == TR_OPCODE_STORE)
        tr_strip_store(strip, own, code->operand);
    else if (code->opcode == TR_OPCODE_FIELD)
        tr_strip_field(strip, own, code->operand);
    else
        tr_strip_unit(strip, own, code->operand);
}

static inline void tr_interpret_chain(tr_strip *strip, __global const void *table, uint index)
{
    tr_temporary t[TR_TEMPORARIES] TR_ALIGNED;
    tr_chain_header chain = ((__global const tr_chain_header *)table)[index];
    __global const tr_bytecode *code = TR_BLOCK_PART(tr_bytecode, table, chain.code_at);
    __global const tr_bytecode *first = code + chain.fill_count;
    __global const tr_bytecode *end = code + chain.count;
    for (; code < first; code++)
        tr_strip_fill(strip, t[code->temporary], code->constants[0]);
#if TR_GPU_SHAPES
    bool may_tile = chain.takes_tiles && (strip->share.tile_steps || strip->share.sum_tile_steps);
    for (code = first; may_tile && code < end; code++)
        if (code->tiled_head_words) tr_check_field(strip, code->operand);
    if (!tr_first_pass(strip, chain.takes_tiles, chain.only_sums, chain.window, chain.state_at))
        return;
    do {
        for (code = first; strip->fresh && code < end; code++)
            if (code->tiled_head_words)
                tr_start_window(strip, code->operand, code->window, code->state_at,
                                code->tiled_head_words);
        for (uint step = strip->from; step < strip->end; step += TR_STRIP) {
            tr_step_strip(strip, step);
            for (code = first; code < end; code++) {
                if (strip->fresh)
                    strip->seen_from = tr_window_start(strip, code->operand, code->window);
                tr_interpret(strip, code, t);
            }
        }
    } while (tr_next_pass(strip));
#else
    for (uint step = 0; step < strip->steps; step++) {
        tr_step_strip(strip, step);
        for (code = first; code < end; code++)
            tr_interpret(strip, code, t);
    }
#endif
}
