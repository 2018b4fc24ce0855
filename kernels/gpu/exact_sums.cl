/* Exact sums on a GPU: with a ring, and inside a block without one. */
#include "kernels/gpu/bodies.cl"

/* An exact sum inside a block needs no ring, for the digits that leave it are in the block. */
static inline void tr_read_digits(const tr_strip *strip, tr_view view, uint step, uint count,
                                  long *out)
{
    uint at[TR_STRIP];
    tr_find_cells(strip, step, count, at);
    if (TR_IS_WIDE(view)) {
        TR_EACH_STEP (i)
            out[i] = TR_CELLS(long, view)[at[i]];
    } else {
        TR_EACH_STEP (i)
            out[i] = TR_CELLS(int, view)[at[i]];
    }
}

static inline long tr_sum_before(const tr_strip *strip, tr_view view, uint n, uint step)
{
    long total = 0;
    for (uint left = n; left > 0; left -= min(left, (uint)TR_STRIP)) {
        long digits[TR_STRIP];
        tr_read_digits(strip, view, step - left, left, digits);
        TR_EACH_STEP (i)
            total += i < left ? digits[i] : 0;
    }
    return total;
}

TR_STRIP_FUNCTION tr_slide_strip(const tr_strip *strip, double *out, double *total, tr_view view,
                                 uint n, bool averages)
{
    long coming[TR_STRIP];
    long leaving[TR_STRIP];
    tr_read_digits(strip, view, strip->step, strip->count, coming);
    tr_read_digits(strip, view, strip->step - n, strip->count, leaving);
    TR_EACH_STEP (i)
        out[i] = tr_slide_exact(total, coming[i] - leaving[i], view.unit, n, averages);
}

#define tr_strip_sum(strip, out, total, field, ...) \
    tr_slide_strip(strip, out, total, tr_view_of(strip, field), __VA_ARGS__)

static inline bool tr_is_exact(const tr_strip *strip, uint n)
{
    return n <= TR_MAX_EXACT_WINDOW && strip->view.digits_end == TR_ALL_DIGITS;
}

/* Leaves the state that the block's last value would. */
TR_STRIP_FUNCTION tr_end_exact(const tr_strip *strip, TR_GLOBAL tr_word *own, uint n)
{
    tr_view view = strip->view;
    uint at = strip->end - tr_lap_start(strip, strip->field, n, strip->end);
    double head[TR_EXACT_HEAD_WORDS] = {
        [TR_RING_AT] = at, [TR_RING_WRAPPED] = 1, [TR_EXACT_UNIT] = view.unit};
    for (uint step = strip->end - n; step < strip->end; step += TR_STRIP) {
        long digits[TR_STRIP];
        tr_prefetch_cells(strip, TR_CELLS(int, view), step + TR_AHEAD);
        tr_read_digits(strip, view, step, strip->end - step, digits);
        TR_EACH_STEP (i) {
            if (step + i >= strip->end) break;
            own[TR_EXACT_HEAD_WORDS + at].value = digits[i];
            head[TR_FOLD_PREFIX] += digits[i];
            at = at + 1 < n ? at + 1 : 0;
        }
    }
    TR_STORE_HEAD(head, TR_EXACT_HEAD_WORDS, own);
}

/* Does as tr_start_window does. */
TR_INLINED uint tr_start_exact(tr_strip *strip, uint n, ulong at)
{
#if defined TR_FIRST_TILE
    if (strip->fresh && tr_is_exact(strip, n)) {
        tr_end_exact(strip, strip->state + at, n);
        return strip->end;
    }
#elif defined TR_CHECKPOINTS
    if (tr_is_exact(strip, n)) return strip->begin;
#endif
    return tr_start_window(strip, strip->field, n, at, TR_EXACT_HEAD_WORDS);
}

#if defined TR_BYTECODE || (defined TR_FIRST_TILE && defined TR_WINDOW_TILES)
/* The usual strip of an exact sum, whose loads from the ring are all in flight together. Gives
 * false if a value is undefined or changes the unit. */
static inline bool tr_strip_exactly(const tr_strip *strip, TR_GLOBAL tr_word *own, double *out,
                                    const double *x, const double *units, double n, bool averages)
{
    if (strip->count < TR_STRIP || strip->step < strip->seen_from || n < TR_STRIP) return false;
    double head[TR_FOLD_HEAD_WORDS], unit = own[TR_EXACT_UNIT].value;
    TR_LOAD_HEAD(head, TR_FOLD_HEAD_WORDS, own);
    bool is_usual = unit != 0;
    TR_EACH_STEP (i)
        is_usual &= !tr_undefined(x[i]) & (units[i] == unit);
    if (!is_usual) return false;
    TR_GLOBAL tr_word *ring = own + TR_EXACT_HEAD_WORDS;
    double oldest[TR_STRIP];
    int at = (int)head[TR_RING_AT];
    if (at + TR_AHEAD + TR_STRIP <= n) tr_prefetch_words(ring + at + TR_AHEAD, TR_STRIP);
    TR_EACH_STEP (i)
        oldest[i] = ring[at + (int)i - (at + (int)i < (int)n ? 0 : (int)n)].value;
    TR_EACH_STEP (i)
        out[i] = tr_replace_exact(head, ring, tr_next_position(head, (int)n),
                                  (tr_given){x[i], unit, n, 0}, oldest[i], averages);
    TR_STORE_HEAD(head, TR_FOLD_HEAD_WORDS, own);
    return true;
}
#elif defined TR_CHECKPOINTS
/* Beside windows that have no ring, an exact sum has none either. Its head keeps the total. */
TR_INLINED bool tr_strip_exactly(const tr_strip *strip, TR_GLOBAL tr_word *own, double *out,
                                 const double *x, const double *units, double n, bool averages)
{
    if (!tr_is_exact(strip, n)) return false;
    if (strip->step + TR_STRIP <= strip->begin) {
        tr_strip_fill(strip, out, 0);
        return true;
    }
    double total = strip->step > strip->begin ? own[TR_FOLD_PREFIX].value
                                              : tr_sum_before(strip, strip->view, n, strip->step);
    tr_slide_strip(strip, out, &total, strip->view, n, averages);
    own[TR_FOLD_PREFIX].value = total;
    return true;
}
#else
#define tr_strip_exactly(strip, own, out, x, units, n, averages) false
#endif

#define TR_STRIP_EXACT(name, plain, averages, x, units, n, ...)                         \
    if (tr_strip_exactly(strip, strip->state + at, out, x, units, n, averages)) return; \
    TR_STRIP_RING(name, TR_EXACT_HEAD_WORDS, __VA_ARGS__)
