/* The one kernel of a generated program, which has defined run_chain. Chains are neighbours in the
 * grid, so that they find each other's input in the cache. */
__kernel void run_stage(__global const tr_block_header *restrict block,
                        __global const double *restrict numbers, __global double *restrict columns,
                        __global double *restrict state, TR_GLOBAL double *restrict scratch,
                        tr_share share)
{
    tr_strip strip;
    uint group = (uint)get_group_id(0) / share.chain_count;
    uint chain = share.first_chain + (uint)get_group_id(0) % share.chain_count;
#if TR_GPU_SHAPES
    if (tr_start_strip(&strip, block, columns, state, scratch, share, group))
        run_chain(&strip, numbers, chain);
#else
    uint strategies = 0;
    strip.strategies = &strategies;
    tr_start_strip(&strip, block, columns, state, share, group);
    run_chain(&strip, numbers, chain);
    if (strategies) atomic_or((__global uint *)scratch, strategies);
#endif
}
