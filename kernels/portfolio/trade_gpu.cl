/* What tr_trade_strip computes, in a GPU's shape. A work-group takes the same few bars of several
 * bundles, with a warp for each bundle and a work-item for each bar. It stages the matrices of a
 * few symbols at a time in local memory, each once however many bundles share it, and prefetches
 * the next symbols while it works on these. */

#define ROWS_PER_WARP (TR_STAGING_ROWS / TR_GROUP_BUNDLES)

/* A row is a warp's cells of one matrix and symbol. A symbol's first row is its price change. */
typedef struct {
    double cells[TR_STAGING_ROWS * TR_WARP_ITEMS + 1];
    __global const double *sources[TR_STAGING_ROWS];
    uchar firsts[TR_STAGING_ROWS]; /* for each matrix of each bundle, the first that is the same */
} tr_staging;

typedef struct {
    uint warp;
    uint item;
    uint width; /* rows for a symbol */
    uint depth; /* symbols that are staged at once */
    uint offsets[TR_BUNDLE_MATRICES];
    double coming[ROWS_PER_WARP];
} tr_staging_view;

static inline uint row_of(__local const tr_staging *staging, uint matrix)
{
    uint row = 1;
    for (uint i = 0; i < matrix; i++)
        row += staging->firsts[i] == i;
    return row;
}

/* `starts` are those of the group's `count` matrices. */
TR_MEMBER_FUNCTION void lay_out_staging(__local tr_staging *staging, tr_staging_view *view,
                                        __global const double *matrices,
                                        __global const ulong *starts, uint count,
                                        __global const double *change, ulong stride)
{
    uint own = get_local_id(0);
    uint first = 0;
    while (own < count && starts[first] != starts[own])
        first++;
    if (own < count) staging->firsts[own] = first;
    if (own == 0) staging->cells[TR_STAGING_ROWS * TR_WARP_ITEMS] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    view->width = row_of(staging, count);
    view->depth = TR_STAGING_ROWS / view->width;
    if (own < view->depth) staging->sources[own * view->width] = change + own * stride;
    if (own < count && first == own)
        for (uint k = 0, row = row_of(staging, own); k < view->depth; k++, row += view->width)
            staging->sources[row] = matrices + starts[own] + k * stride;
    uint base = min(view->warp * TR_BUNDLE_MATRICES, count - TR_BUNDLE_MATRICES);
    TR_UNROLL
    for (int i = 0; i < TR_BUNDLE_MATRICES; i++)
        view->offsets[i] = row_of(staging, staging->firsts[base + i]) * TR_WARP_ITEMS;
    barrier(CLK_LOCAL_MEM_FENCE);
}

TR_MEMBER_FUNCTION void prefetch_rows(__local const tr_staging *staging, tr_staging_view *view,
                                      ulong cell, uint symbols)
{
    TR_UNROLL
    for (int i = 0; i < ROWS_PER_WARP; i++) {
        uint row = view->warp + i * TR_GROUP_BUNDLES;
        view->coming[i] = row < symbols * view->width ? staging->sources[row][cell] : 0;
    }
}

TR_MEMBER_FUNCTION void store_rows(__local tr_staging *staging, const tr_staging_view *view)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    TR_UNROLL
    for (int i = 0; i < ROWS_PER_WARP; i++)
        staging->cells[get_local_id(0) + i * TR_GROUP_BUNDLES * TR_WARP_ITEMS] = view->coming[i];
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Adds every symbol's gains to the sums, or given the levels, its trades. */
TR_MEMBER_FUNCTION void add_symbols(__local tr_staging *staging, tr_staging_view *view, ulong cell,
                                    ulong stride, uint symbol_count, bool works,
                                    const double *constants, bool trading, const double *levels,
                                    double *sums)
{
    prefetch_rows(staging, view, cell, min(view->depth, symbol_count));
    for (uint left = symbol_count; left > 0;) {
        uint staged = min(view->depth, left);
        left -= staged;
        cell += staged * stride;
        store_rows(staging, view);
        prefetch_rows(staging, view, cell, min(view->depth, left));
        __local const double *at = staging->cells + view->item;
        for (uint k = works ? staged : 0; k > 0; k--, at += view->width * TR_WARP_ITEMS) {
            double held[TR_BUNDLE_MATRICES], wanted[TR_BUNDLE_MATRICES];
            TR_UNROLL
            for (int i = 0; i < TR_BUNDLE_MATRICES; i++) {
                held[i] = at[view->offsets[i]];
                wanted[i] = at[view->offsets[i] + 1];
            }
            TR_UNROLL
            for (int m = 0; m < TR_BUNDLE_SETS; m++)
                sums[m] =
                    trading ? sums[m] + tr_member_trade(held, wanted, constants, m, *at, levels[m])
                            : tr_member_add(held, constants, m, *at, sums[m]);
        }
    }
}

/* A warp's last item only brings the cells that follow the last bar's. */
__kernel __attribute__((reqd_work_group_size(TR_GROUP_BUNDLES * TR_WARP_ITEMS, 1, 1))) void
trade(BUNDLE_PARAMETERS, uint bundle_count, uint bar_count, __global const double *restrict change,
      __global double *restrict level, __global double *restrict traded)
{
    __local tr_staging staging;
    tr_staging_view view = {get_local_id(0) / TR_WARP_ITEMS, get_local_id(0) % TR_WARP_ITEMS};
    uint groups = (bundle_count + TR_GROUP_BUNDLES - 1) / TR_GROUP_BUNDLES;
    uint first_bundle = (uint)get_group_id(0) % groups * TR_GROUP_BUNDLES;
    uint bundles = min((uint)TR_GROUP_BUNDLES, bundle_count - first_bundle);
    uint bar = min((uint)get_group_id(0) / groups * (TR_WARP_ITEMS - 1) + view.item, bar_count);
    bool works = view.warp < bundles;
    ulong index = first_bundle + min(view.warp, bundles - 1);
    tr_bundle bundle;
    tr_bundle_open(&bundle, matrices, starts, constants, index);
    lay_out_staging(&staging, &view, matrices, starts + first_bundle * TR_BUNDLE_MATRICES,
                    bundles * TR_BUNDLE_MATRICES, change, stride);

    uint symbols = cells / stride;
    double levels[TR_BUNDLE_SETS] = {0};
    double trades[TR_BUNDLE_SETS] = {0};
    add_symbols(&staging, &view, bar, stride, symbols, works, bundle.constants, false, trades,
                levels);
    TR_UNROLL
    for (int m = 0; m < TR_BUNDLE_SETS; m++)
        levels[m] += 1;
    add_symbols(&staging, &view, bar, stride, symbols, works, bundle.constants, true, levels,
                trades);
    if (!works || bar == bar_count || view.item == TR_WARP_ITEMS - 1) return;
    TR_UNROLL
    for (int m = 0; m < TR_BUNDLE_SETS; m++) {
        level[(index * TR_BUNDLE_SETS + m) * stride + bar] = levels[m];
        traded[(index * TR_BUNDLE_SETS + m) * stride + bar] = trades[m];
    }
}
