/* What tr_trade_strip computes, in a GPU's shape. A work-group takes the same few bars of several
 * tiles, with a team for each tile and an item for each bar. It brings the panels of a few symbols
 * into local memory at a time, each once however many tiles share it, and asks for the next symbols
 * before it works on these. */

#define ROWS_PER_TEAM (TR_STAGE_ROWS / TR_GROUP_TILES)

/* A row of the stage is a team's cells of one panel and symbol. A symbol's first is the change. */
typedef struct {
    double cells[TR_STAGE_ROWS * TR_TEAM_ITEMS + 1];
    __global const double *sources[TR_STAGE_ROWS];
    uchar firsts[TR_STAGE_ROWS]; /* for each panel of each tile, the first that is the same */
} tr_stage;

typedef struct {
    uint team;
    uint item;
    uint width; /* rows for a symbol */
    uint depth; /* symbols in the stage */
    uint places[TR_TILE_PANELS];
    double coming[ROWS_PER_TEAM];
} tr_stage_view;

static inline uint row_of(__local const tr_stage *stage, uint panel)
{
    uint row = 1;
    for (uint i = 0; i < panel; i++)
        row += stage->firsts[i] == i;
    return row;
}

/* `starts` are those of the group's `count` panels. */
TR_MEMBER_FUNCTION void lay_out_stage(__local tr_stage *stage, tr_stage_view *view,
                                      __global const double *panels, __global const ulong *starts,
                                      uint count, __global const double *change, ulong stride)
{
    uint own = get_local_id(0);
    uint first = 0;
    while (own < count && starts[first] != starts[own])
        first++;
    if (own < count) stage->firsts[own] = first;
    if (own == 0) stage->cells[TR_STAGE_ROWS * TR_TEAM_ITEMS] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    view->width = row_of(stage, count);
    view->depth = TR_STAGE_ROWS / view->width;
    if (own < view->depth) stage->sources[own * view->width] = change + own * stride;
    if (own < count && first == own)
        for (uint k = 0, row = row_of(stage, own); k < view->depth; k++, row += view->width)
            stage->sources[row] = panels + starts[own] + k * stride;
    uint base = min(view->team * TR_TILE_PANELS, count - TR_TILE_PANELS);
    TR_UNROLL
    for (int i = 0; i < TR_TILE_PANELS; i++)
        view->places[i] = row_of(stage, stage->firsts[base + i]) * TR_TEAM_ITEMS;
    barrier(CLK_LOCAL_MEM_FENCE);
}

TR_MEMBER_FUNCTION void ask_for(__local const tr_stage *stage, tr_stage_view *view, ulong cell,
                                uint symbols)
{
    TR_UNROLL
    for (int i = 0; i < ROWS_PER_TEAM; i++) {
        uint row = view->team + i * TR_GROUP_TILES;
        view->coming[i] = row < symbols * view->width ? stage->sources[row][cell] : 0;
    }
}

TR_MEMBER_FUNCTION void put_on_stage(__local tr_stage *stage, const tr_stage_view *view)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    TR_UNROLL
    for (int i = 0; i < ROWS_PER_TEAM; i++)
        stage->cells[get_local_id(0) + i * TR_GROUP_TILES * TR_TEAM_ITEMS] = view->coming[i];
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Adds every symbol's gains to the sums, or given the levels, its trades. */
TR_MEMBER_FUNCTION void add_symbols(__local tr_stage *stage, tr_stage_view *view, ulong cell,
                                    ulong stride, uint symbol_count, bool works,
                                    const double *constants, bool trading, const double *levels,
                                    double *sums)
{
    ask_for(stage, view, cell, min(view->depth, symbol_count));
    for (uint left = symbol_count; left > 0;) {
        uint staged = min(view->depth, left);
        left -= staged;
        cell += staged * stride;
        put_on_stage(stage, view);
        ask_for(stage, view, cell, min(view->depth, left));
        __local const double *at = stage->cells + view->item;
        for (uint k = works ? staged : 0; k > 0; k--, at += view->width * TR_TEAM_ITEMS) {
            double held[TR_TILE_PANELS], wanted[TR_TILE_PANELS];
            TR_UNROLL
            for (int i = 0; i < TR_TILE_PANELS; i++) {
                held[i] = at[view->places[i]];
                wanted[i] = at[view->places[i] + 1];
            }
            TR_UNROLL
            for (int m = 0; m < TR_TILE_SETS; m++)
                sums[m] =
                    trading ? sums[m] + tr_member_trade(held, wanted, constants, m, *at, levels[m])
                            : tr_member_add(held, constants, m, *at, sums[m]);
        }
    }
}

/* A team's last item only brings the cells that follow the last bar's. */
__kernel __attribute__((reqd_work_group_size(TR_GROUP_TILES * TR_TEAM_ITEMS, 1, 1))) void
trade(TILE_PARAMETERS, uint tile_count, uint bar_count, __global const double *restrict change,
      __global double *restrict level, __global double *restrict traded)
{
    __local tr_stage stage;
    tr_stage_view view = {get_local_id(0) / TR_TEAM_ITEMS, get_local_id(0) % TR_TEAM_ITEMS};
    uint groups = (tile_count + TR_GROUP_TILES - 1) / TR_GROUP_TILES;
    uint first_tile = (uint)get_group_id(0) % groups * TR_GROUP_TILES;
    uint tiles = min((uint)TR_GROUP_TILES, tile_count - first_tile);
    uint bar = min((uint)get_group_id(0) / groups * (TR_TEAM_ITEMS - 1) + view.item, bar_count);
    bool works = view.team < tiles;
    ulong index = first_tile + min(view.team, tiles - 1);
    tr_portfolio_tile tile;
    tr_tile_open(&tile, panels, starts, constants, index);
    lay_out_stage(&stage, &view, panels, starts + first_tile * TR_TILE_PANELS,
                  tiles * TR_TILE_PANELS, change, stride);

    uint symbols = cells / stride;
    double levels[TR_TILE_SETS] = {0};
    double trades[TR_TILE_SETS] = {0};
    add_symbols(&stage, &view, bar, stride, symbols, works, tile.constants, false, trades, levels);
    TR_UNROLL
    for (int m = 0; m < TR_TILE_SETS; m++)
        levels[m] += 1;
    add_symbols(&stage, &view, bar, stride, symbols, works, tile.constants, true, levels, trades);
    if (!works || bar == bar_count || view.item == TR_TEAM_ITEMS - 1) return;
    TR_UNROLL
    for (int m = 0; m < TR_TILE_SETS; m++) {
        level[(index * TR_TILE_SETS + m) * stride + bar] = levels[m];
        traded[(index * TR_TILE_SETS + m) * stride + bar] = trades[m];
    }
}
