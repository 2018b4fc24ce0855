/* Completes the ranks of a tile from the trees of the other tiles of its cross-section. */
#include "kernels/cross_section/tiles.h"
#include "kernels/gpu/group.cl"

/* The node below the leaves at which a search ends: TILE plus the nodes passed, but for node 0. */
TR_INLINE uint descend(__local const double *tree, double value, bool passes_ties)
{
    uint node = 1;
    TR_UNROLL
    for (uint width = 1; width < TILE; width *= 2)
        node = 2 * node + (passes_ties ? tree[node] <= value : tree[node] < value);
    return node;
}

/* What the tree's values add to twice the rank of `value`. */
TR_INLINE uint halves_below(__local const double *tree, double value, uint end, uint tie_weight)
{
    uint less = end - TILE + (tree[0] < value);
    if (tree[node_at_place(end - TILE)] != value || tie_weight == 0) return 2 * less;
    uint at_most = descend(tree, value, true) - TILE + (tree[0] <= value);
    return 2 * less + tie_weight * (at_most - less);
}

/* Neighbours search for neighbouring nodes of their own tree, and so mostly take one path. */
TR_KERNEL search_trees(__global double *columns, tr_job_list list, __global const tr_range *tiles,
                       __global const tr_tiled_time *times, __global const double *trees)
{
    __local union {
        double tree[TILE];
        uint halves[TILE];
    } space;
    tr_column_job job = list.jobs[get_group_id(1)];
    uint mine = get_group_id(0);
    tr_tiled_time time = times[mine];
    trees += (ulong)get_group_id(1) * get_num_groups(0) * TILE;

    double values[TR_ITEMS];
    uint halves[TR_ITEMS];
    EACH_HELD (i) {
        values[i] = trees[(ulong)mine * TILE + held_row(i)];
        halves[i] = 0;
    }
    for (uint step = 1; step < time.tile_count; step++) {
        uint other = time.first_tile + (mine - time.first_tile + step) % time.tile_count;
        EACH_HELD (i)
            space.tree[held_row(i)] = trees[(ulong)other * TILE + held_row(i)];
        tr_group_sync();
        bool ties_come_first = job.kind == TR_CROSS_RANK_ORDINAL && other < mine;
        uint tie_weight = ties_come_first ? 2 : tr_tie_weight(job.kind);
        uint ends[TR_ITEMS];
        EACH_HELD (i)
            ends[i] = descend(space.tree, values[i], false);
        EACH_HELD (i)
            halves[i] += halves_below(space.tree, values[i], ends[i], tie_weight);
        tr_group_sync();
    }
    EACH_HELD (i)
        space.halves[held_row(i)] = halves[i];
    tr_group_sync();

    tr_range tile = tiles[mine];
    __global double *outputs = columns + job.output + tile.begin;
    double results[TR_ITEMS];
    EACH_HELD (i)
        results[i] = held_row(i) < tile.end - tile.begin ? outputs[held_row(i)] : TR_NAN;
    EACH_HELD (i) {
        uint2 result = as_uint2(results[i]);
        if (results[i] == results[i])
            outputs[held_row(i)] = 0.5 * (result.y + space.halves[result.x]);
    }
}
