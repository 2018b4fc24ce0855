/* Two-phase windows over a field, in tiles whose rings would be in global memory. Those would move
 * several times as many bytes as the prices and results do, so there is no ring.
 *
 * When a lap starts, its suffixes are made from the block, and only a checkpoint is kept for each
 * strip: the head as it was then. Each strip makes its own few suffixes again from that. The
 * operations and their order are a ring's, and so are the bits. */
#include "kernels/gpu/strips.cl"

/* What a strip's steps need, but for the suffixes. */
typedef struct {
    tr_position positions[TR_STRIP];
    double shifts[TR_STRIP];     /* the first value of each step's lap */
    tr_slot slots[TR_STRIP + 1]; /* the values from a window before the first step on */
} tr_laps;

static inline int tr_place_in_lap(const tr_strip *strip, uint step, uint n)
{
    n = max(n, 1U);
    return (step + n - strip->seen_from % n) % n;
}

TR_STRIP_FUNCTION tr_find_laps(const tr_strip *strip, const double *x, int n, tr_laps *laps)
{
    int step = strip->step, at = tr_place_in_lap(strip, step, n);
    double shift = tr_window_value(strip, step - at), leaving[TR_STRIP];
    laps->slots[0] = tr_slot_holding(tr_window_value(strip, step - n), 0);
    tr_window_values(strip, step - n + 1, TR_AHEAD, leaving);
    TR_EACH_STEP (i) {
        bool ends = at == n - 1;
        laps->positions[i] = (tr_position){at, true, at == 0, !ends, true};
        laps->shifts[i] = shift = at == 0 ? x[i] : shift;
        laps->slots[i + 1] = tr_slot_holding(leaving[i], 0);
        at = ends ? 0 : at + 1;
    }
}

/* A head, less its position, is kept in its own place. The checkpoints lie where the ring would. */
#define TR_KEPT(words) ((words)-TR_RING_WORDS)
#define TR_LOAD_KEPT(head, words, from) TR_LOAD_HEAD((head) + TR_RING_WORDS, TR_KEPT(words), from)
#define TR_STORE_KEPT(head, words, to) TR_STORE_HEAD((head) + TR_RING_WORDS, TR_KEPT(words), to)
#define TR_CHECKPOINT(words, index) (strip->state + at + (words) + (index)*TR_KEPT(words))

/* Makes the checkpoints of a lap that starts in this strip, and leaves the first in `back`. The
 * highest slots may be past the ring's end: the first suffix forgets them. */
#define TR_MAKE_CHECKPOINTS(name, words, length, option, last)                    \
    int lap = strip->step + TR_STRIP - 1 - last;                                  \
    tr_given in = {tr_window_value(strip, lap), 0, length, option};               \
    for (int index = ((int)length - last - 3) / TR_STRIP; index >= 0; index--) {  \
        int first = last + 2 + index * TR_STRIP;                                  \
        double values[TR_STRIP];                                                  \
        tr_window_values(strip, lap - (int)length + first, -TR_AHEAD, values);    \
        TR_EACH_STEP_BACK (i)                                                     \
            tr_extend_##name(back, tr_slot_holding(values[i], 0), first + i, in); \
        TR_STORE_KEPT(back, words, TR_CHECKPOINT(words, index));                  \
    }

/* Leaves in `back` the suffix that follows the strip's own, if there is one. */
#define TR_RESUME_SUFFIXES(name, words, n, option)                        \
    int last = tr_place_in_lap(strip, strip->step + TR_STRIP - 1, n);     \
    bool follows = TR_KEPT(words) > 0 && last + 2 < (int)n;               \
    if (follows && last >= TR_STRIP) {                                    \
        TR_LOAD_KEPT(back, words, TR_CHECKPOINT(words, last / TR_STRIP)); \
    } else if (follows) {                                                 \
        TR_MAKE_CHECKPOINTS(name, words, n, option, last)                 \
    }                                                                     \
    if (last + TR_AHEAD + 2 < (int)n)                                     \
    tr_prefetch_words(TR_CHECKPOINT(words, (last + TR_AHEAD) / TR_STRIP), TR_KEPT(words))

/* Steps before seen_from give junk, which the start of the lap forgets. */
#define TR_STRIP_TWO_PHASE(name, words, slot_words, x, y, n, option, ...)                       \
    if (strip->step + TR_STRIP <= strip->seen_from) {                                           \
        tr_strip_fill(strip, out, 0);                                                           \
        return;                                                                                 \
    }                                                                                           \
    double head[words], back[words];                                                            \
    TR_RESUME_SUFFIXES(name, words, n, option);                                                 \
    TR_LOAD_KEPT(head, words, strip->state + at + TR_RING_WORDS);                               \
    tr_laps laps;                                                                               \
    tr_find_laps(strip, x, (int)n, &laps);                                                      \
    TR_EACH_STEP_BACK (i)                                                                       \
        laps.slots[i + 1] = tr_extend_##name(back, laps.slots[i + 1], laps.positions[i].at + 1, \
                                             (tr_given){laps.shifts[i], 0, n, option});         \
    TR_EACH_STEP (i)                                                                            \
        out[i] = tr_finite(tr_join_##name(head, laps.slots + i, laps.positions[i],              \
                                          (tr_given){x[i], 0, n, option}));                     \
    TR_STORE_KEPT(head, words, strip->state + at + TR_RING_WORDS)

/* The window needs only the lap that holds the tile's first step. */
#define TR_START_TWO_PHASE(name, words, slot_words)                  \
    uint start = tr_lap_start(strip, strip->field, n, strip->begin); \
    strip->from = min(strip->from, start);                           \
    return start
