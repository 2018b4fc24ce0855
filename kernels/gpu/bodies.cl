/* The bodies of an operator's function on a GPU. It has `strip`, `at` (where its state is), `out`,
 * and the inputs and constants that the variable arguments name, for step `i`. */
#include "kernels/gpu/strips.cl"

#define TR_STRIP_STATELESS(name, ...) \
    TR_EACH_OF_STRIP (i)              \
    out[i] = tr_finite(tr_op_##name(__VA_ARGS__))

/* Operators skip an undefined input. */
#define TR_IF_PRESENT(i, x) \
    ((i) < strip->count && strip->step + (i) >= strip->seen_from ? (x) : TR_NAN)

#define TR_STRIP_RING(name, words, ...)                                     \
    double head[words];                                                     \
    TR_GLOBAL tr_word *own = strip->state + at;                             \
    TR_LOAD_HEAD(head, words, own);                                         \
    TR_EACH_OF_STRIP (i)                                                    \
        out[i] = tr_finite(tr_op_##name(head, own + (words), __VA_ARGS__)); \
    TR_STORE_HEAD(head, words, own)

#define TR_STRIP_RECURRENCE TR_STRIP_RING

#ifdef TR_BYTECODE
#define TR_STRIP_FAST_PATH(name, words, fast_arguments, ...) TR_STRIP_RING(name, words, __VA_ARGS__)
#else
#define TR_STRIP_FAST_PATH(name, words, fast_arguments, ...)                              \
    {                                                                                     \
        double head[words];                                                               \
        double doubts = 0; /* stays 0 while the results are finite */                     \
        TR_LOAD_HEAD(head, words, strip->state + at);                                     \
        TR_EACH_STEP (i)                                                                  \
            doubts = fma(out[i] = tr_fast_##name fast_arguments, 0.0, doubts);            \
        if (doubts == 0 && strip->count == TR_STRIP && strip->step >= strip->seen_from) { \
            TR_STORE_HEAD(head, words, strip->state + at);                                \
            return;                                                                       \
        }                                                                                 \
    }                                                                                     \
    TR_STRIP_RING(name, words, __VA_ARGS__)
#endif

/* A program whose tiles of windows are written out (TR_WINDOW_TILES) also has TR_START_TWO_PHASE,
 * the body of a function that does as tr_start_window does. */
#ifndef TR_WINDOW_TILES
#define TR_STRIP_TWO_PHASE(name, words, slot_words, x, y, n, option, ...) \
    TR_STRIP_RING(name, words, __VA_ARGS__)
#elif defined TR_FIRST_TILE || defined TR_LOCAL_STATE
#include "kernels/gpu/two_phase.cl"
#else
#define TR_CHECKPOINTS
#include "kernels/gpu/checkpoints.cl"
#endif
