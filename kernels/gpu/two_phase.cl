/* Two-phase windows over a field, with a ring, in the tiles that are written out. A strip first
 * takes all its slots from the ring, so that its steps then have no branch and overlap. */
#include "kernels/gpu/strips.cl"

#ifdef TR_FIRST_TILE
#define TR_IS_FIRST_TILE true
#else
#define TR_IS_FIRST_TILE false
#endif

/* Whether the window takes every step of the strip. A later tile's state is not kept, so there
 * steps before seen_from and after the end may give junk. */
static inline bool tr_takes_all(const tr_strip *strip, const double *x)
{
    bool takes = strip->count == TR_STRIP && strip->step >= strip->seen_from;
    TR_EACH_STEP (i)
        takes &= !tr_undefined(x[i]);
    return takes || !TR_IS_FIRST_TILE;
}

static inline double tr_pick(const double *x, int index)
{
    double picked = x[0];
    TR_EACH_STEP (i)
        picked = (int)i <= index ? x[i] : picked;
    return picked;
}

/* Swaps the strip's values from `first` to their lap's end for their slots and the next ones. The
 * lap starts at `lap`, which counts from the strip's first step too. */
TR_STRIP_FUNCTION tr_swap_slots(TR_GLOBAL tr_word *ring, int words, int n, int lap, int first,
                                const double *x, tr_slot (*slots)[2])
{
    TR_GLOBAL tr_word *own = ring - words * (long)lap;
    if (TR_AHEAD + TR_STRIP < lap + n) tr_prefetch_words(own + words * TR_AHEAD, words * TR_STRIP);
    TR_EACH_STEP (i) {
        if ((int)i >= first && (int)i < lap + n) slots[i][0] = tr_load_slot(own + words * i, 1);
        if ((int)i >= first && (int)i + 1 < lap + n)
            slots[i][1] = tr_load_slot(own + words * (i + 1), words);
    }
    TR_EACH_STEP (i)
        if ((int)i >= first && (int)i < lap + n) own[words * i].value = x[i];
}

/* The first is apart, so that the loop need not ask whether it starts. */
#define TR_MAKE_SUFFIXES(name, words, slot_words, ring, in)                                     \
    double back[words];                                                                         \
    tr_suffix_##name(back, ring, (int)in.n - 1, in);                                            \
    _Pragma("unroll 4") for (int count = 2; count < (int)in.n; count++)                         \
    {                                                                                           \
        tr_prefetch_words(ring + (slot_words) * (long)max((int)in.n - count - 2 * TR_AHEAD, 0), \
                          1);                                                                   \
        tr_suffix_##name(back, ring, (int)in.n - count, in);                                    \
    }

#define TR_STRIP_TWO_PHASE(name, words, slot_words, x, y, n, option, ...)                      \
    if (n == 0) { /* a delay */                                                                \
        TR_EACH_STEP (i)                                                                       \
            out[i] = x[i];                                                                     \
    } else if (tr_takes_all(strip, x)) {                                                       \
        TR_GLOBAL tr_word *ring = strip->state + at + (words);                                 \
        double head[words];                                                                    \
        TR_LOAD_HEAD(head, words, strip->state + at);                                          \
        int first = TR_IS_FIRST_TILE ? 0 : max((int)(strip->seen_from - strip->step), 0);      \
        int place = (int)head[TR_RING_AT] - first;                                             \
        bool wrapped = !TR_IS_FIRST_TILE || head[TR_RING_WRAPPED] != 0;                        \
        tr_slot slots[TR_STRIP][2];                                                            \
        for (int lap = -place; first < TR_STRIP; first = lap += (int)n) {                      \
            if (lap == first && (wrapped || first > 0) && n > 1) {                             \
                tr_given in = {tr_pick(x, first), 0, n, option};                               \
                TR_MAKE_SUFFIXES(name, words, slot_words, ring, in)                            \
            }                                                                                  \
            tr_swap_slots(ring, slot_words, (int)n, lap, first, x, slots);                     \
        }                                                                                      \
        TR_EACH_STEP (i) {                                                                     \
            bool ends = place == (int)n - 1;                                                   \
            tr_position position = {place, wrapped, false, wrapped && !ends, wrapped || ends}; \
            out[i] = tr_finite(                                                                \
                tr_join_##name(head, slots[i], position, (tr_given){x[i], 0, n, option}));     \
            place = ends ? 0 : place + 1;                                                      \
            wrapped |= ends;                                                                   \
        }                                                                                      \
        head[TR_RING_AT] = max(place, 0);                                                      \
        head[TR_RING_WRAPPED] = wrapped;                                                       \
        TR_STORE_HEAD(head, words, strip->state + at);                                         \
    } else {                                                                                   \
        TR_STRIP_RING(name, words, __VA_ARGS__);                                               \
    }

/* The first tile's last pass only leaves the state, which is the suffixes that are still to be
 * used and the last lap's values. It takes those straight from the block. */
#define TR_START_TWO_PHASE(name, words, slot_words)                                                \
    if (!TR_IS_FIRST_TILE || !strip->fresh || n == 0)                                              \
        return tr_start_window(strip, strip->field, n, at, words);                                 \
    TR_GLOBAL tr_word *ring = strip->state + at + (words);                                         \
    int lap = tr_lap_start(strip, strip->field, n, strip->end - 1), held = strip->end - lap;       \
    tr_given in = {tr_window_value(strip, lap), 0, n, option};                                     \
    double head[words] = {[TR_RING_AT] = held % n, [TR_RING_WRAPPED] = 1}, values[TR_STRIP];       \
    for (int first = n - TR_STRIP; first + TR_STRIP > held; first -= TR_STRIP) {                   \
        tr_window_values(strip, lap - n + first, -TR_AHEAD, values);                               \
        TR_EACH_STEP_BACK (i) {                                                                    \
            tr_slot suffix = tr_extend_##name(head, tr_slot_holding(values[i], 0), first + i, in); \
            if (first + i >= held)                                                                 \
                tr_store_slot(ring + (slot_words) * (long)(first + i), slot_words, suffix);        \
        }                                                                                          \
    }                                                                                              \
    tr_slot unused[2] = {0};                                                                       \
    for (int first = 0; first < held; first += TR_STRIP) {                                         \
        tr_window_values(strip, lap + first, TR_AHEAD, values);                                    \
        TR_EACH_STEP (i) {                                                                         \
            if (first + (int)i >= held) break;                                                     \
            in.x = values[i];                                                                      \
            ring[(slot_words) * (long)(first + i)].value = in.x;                                   \
            tr_join_##name(head, unused, (tr_position){first + i}, in);                            \
        }                                                                                          \
    }                                                                                              \
    TR_STORE_HEAD(head, words, strip->state + at);                                                 \
    return strip->end
