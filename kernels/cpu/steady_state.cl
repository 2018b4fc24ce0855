/* Most steps of a dense block are calm: every lane has a value, and no window starts, ends or is
 * still filling. A branch whose state is all over fields takes those steps in one loop, with
 * nothing to check and no temporaries. engine/codegen/source_steady.c writes that loop. */
#include "kernels/cpu/sums.cl"

/* Shorter blocks do not repay the looking, and one of a single step has no histories. */
#define TR_LEAST_CALM_STEPS 4

static inline bool tr_is_complete(const tr_span *span, uint field)
{
    bool complete = span->first + span->width <= span->block->dense_width &&
                    !tr_field_of(span->block, field)->wide;
    for (uint l = 0; complete && l < span->width; l++)
        complete = TR_OF_SPAN(ulong, field, history_at)[l] != TR_BROKEN_HISTORY;
    return complete;
}

static inline int tr_place_of_span(const tr_span *span, ulong at)
{
    return (int)TR_QUAD_STATE(0)[TR_PLACE_AT * TR_QUAD];
}

/* How many of the next steps leave a window calm. */
static inline uint tr_calm_window(const tr_span *span, ulong at, int n)
{
    int place = tr_place_of_span(span, at);
    if (place == 0 || place == n - 1) return 0;
    TR_EACH_QUAD (0, span->width) {
        __global const double4 *heads = tr_heads_of(span, at, first);
        if (any(heads[TR_PLACE_AT] != place) || any(heads[TR_PLACE_WRAPPED] == 0)) return 0;
    }
    return n - 1 - place;
}

static inline void tr_move_window(const tr_span *span, ulong at, int place)
{
    TR_EACH_QUAD (0, span->width)
        tr_heads_of(span, at, first)[TR_PLACE_AT] = place;
}

/* Makes `calm` 0 unless a shortcut works for every lane. Here it then always will. */
#define TR_TRY_SHORTCUT(calm, name, words, at, ...)                \
    for (uint l = 0; (calm) && l < span->width; l++) {             \
        double head[words];                                        \
        TR_LOAD_HEAD(head, words, tr_words_of_lane(span, at, l));  \
        if (isnan(tr_quick_##name(head, __VA_ARGS__))) (calm) = 0; \
    }

/* One field of a calm step. */
typedef struct {
    __global const int *cells;
    __global const double *units;
    size_t step_cells;
} tr_calm_field;

static inline tr_calm_field tr_calm_field_of(const tr_span *span, uint field, uint step)
{
    size_t step_cells = span->block->lanes;
    tr_calm_field found = {TR_OF_SPAN(int, field, cells_at) + step * step_cells,
                           TR_OF_SPAN(double, field, units_at), step_cells};
    return found;
}

static inline void tr_prefetch_calm(tr_calm_field field, size_t first)
{
    TR_PREFETCH(field.cells + 2 * field.step_cells + first);
}

static inline __global double *tr_calm_column(const tr_span *span, uint index, uint step)
{
    return span->columns + index * span->block->column_stride + step * span->block->dense_width +
           span->first;
}

static inline void tr_store_calm(const double *results, __global double *to, bool streams)
{
    if (streams)
        TR_STREAM(vload4(0, results), (__global double4 *)to);
    else
        vstore4(vload4(0, results), 0, to);
}

/* These two have lane l of the quad from `first`. */
#define TR_CALM_BLOCKS(out, name, words, at_words, slot, ...)                                   \
    {                                                                                           \
        __global double *quad = span->states[first / TR_QUAD] + (at_words)*TR_QUAD;             \
        const tr_place place = {slot, true, false, true, true};                                 \
        TR_WITH_LANE(TR_PLACE_WORDS, words,                                                     \
                     out = tr_finite(tr_at_##name(head, ring, place, (tr_given){__VA_ARGS__}))) \
    }

#define TR_CALM_SHORTCUT(out, name, words, at_words, ...)                           \
    {                                                                               \
        __global double *quad = span->states[first / TR_QUAD] + (at_words)*TR_QUAD; \
        TR_WITH_LANE(0, words, out = tr_finite(tr_quick_##name(head, __VA_ARGS__))) \
    }
