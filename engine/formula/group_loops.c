/* The scalar device's loops over a group of symbols, whose interleaved states step in vectors. A
 * row's `lane` is its symbol's place in the group, and a step is one row of each. */
#include "engine/base/processor.h"
#include "engine/formula/operator_list.h"

#define LANES TR_GROUP_SYMBOLS
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* The loop must reach the vectoriser whole. */
#ifdef __clang__
#define EACH_LANE(lane) for (size_t lane = 0; (lane) < LANES; (lane)++)
#else
#define EACH_LANE(lane) \
    _Pragma("GCC ivdep") _Pragma("GCC unroll 1") for (size_t lane = 0; lane < LANES; lane++)
#endif

#define EACH_STEP(step, rows) \
    for (size_t step = (rows)->first, end = (rows)->count; (step) < end; (step) += LANES)

/* Runs `statement` for each lane, with its `head` from word `skipped` on, its `own` state, and its
 * row `i` of the step. */
#define IN_VECTORS(state, step, skipped, words, statement)    \
    EACH_LANE(lane)                                           \
    {                                                         \
        size_t i = (step) + lane;                             \
        tr_word *own = (tr_word *)((double *)(state) + lane); \
        double head[words];                                   \
        tr_load_head(head, own, skipped, words);              \
        statement;                                            \
        tr_store_head(head, own, skipped, words);             \
    }

/* Exported functions cannot be cloned for each processor in every compiler. */
#define GROUP_LOOP(name, ...)                                                    \
    TR_FOR_EACH_PROCESSOR static                                                 \
        __attribute__((flatten)) bool group_##name(const tr_operator_rows *rows) \
    {                                                                            \
        tr_word *state = tr_state_of_row(rows, rows->first);                     \
        __VA_ARGS__;                                                             \
        return true;                                                             \
    }                                                                            \
    bool tr_run_group_##name(const tr_operator_rows *rows)                       \
    {                                                                            \
        return group_##name(rows);                                               \
    }

#define RECURRENCE_LOOP(name, inputs, constant_count, words, slot_words)                 \
    GROUP_LOOP(name, TAKE_ARGUMENTS(rows, inputs, constant_count); EACH_STEP(step, rows) \
                   IN_VECTORS(state, step, 0, words,                                     \
                              out[i] = tr_finite(tr_op_##name(                           \
                                  head, NULL, INPUTS_##inputs CONSTANTS_##constant_count))))

FAST_PATH_OPERATORS(RECURRENCE_LOOP)
RECURRENCES(RECURRENCE_LOOP)

/* Half a group's words, in the widest vector that most processors have. */
#define HALF (LANES / 2)
typedef double half_doubles __attribute__((vector_size(HALF * 8), aligned(8), may_alias));
typedef int64_t half_masks __attribute__((vector_size(HALF * 8)));
#define HALF_AT(address, which) (((const half_doubles *)(address))[which])

ALWAYS_INLINE bool is_clear(const half_masks *masks)
{
    return ((*masks)[0] | (*masks)[1] | (*masks)[2] | (*masks)[3]) == 0;
}

ALWAYS_INLINE bool are_all(const double *values, size_t count, double value)
{
    half_masks differ = {0};
    for (size_t i = 0; i < count / HALF; i++)
        differ |= HALF_AT(values, i) != value;
    return is_clear(&differ);
}

ALWAYS_INLINE bool are_defined(const tr_operator_rows *rows, const double *values)
{
    half_masks undefined = {0};
    EACH_STEP(step, rows)
    undefined |=
        (half_masks)(HALF_AT(values + step, 0) * 0) | (half_masks)(HALF_AT(values + step, 1) * 0);
    undefined &= INT64_MAX; /* any other value has left only its sign */
    return is_clear(&undefined);
}

/* Windows step together if all are full, are at one position in their rings, and stay so. */
ALWAYS_INLINE bool in_lockstep(const tr_operator_rows *rows, const tr_word *state, const double *x,
                               const double *y)
{
    return rows->constants[0] >= 2 &&
           are_all(&state[TR_RING_AT].value, LANES, state[TR_RING_AT].value) &&
           are_all(&state[TR_RING_WRAPPED].value, LANES, 1) && are_defined(rows, x) &&
           (y == x || are_defined(rows, y));
}

ALWAYS_INLINE void set_positions(tr_word *state, int at)
{
    EACH_LANE(lane)
    ((double *)&state[TR_RING_AT])[lane] = at;
}

/* The next operators' states follow this one's. Asked for a word at each step, they come from
 * memory while this one computes. */
ALWAYS_INLINE void prefetch_later_state(const tr_operator_rows *rows, const tr_word *end,
                                        size_t step)
{
    __builtin_prefetch((const double *)end + (step - rows->first));
}

#define GIVEN ((tr_given){x[i], y[i], n, option})
#define MAKE_SUFFIX(name, words, ring_at, slot)   \
    IN_VECTORS(state, step, TR_RING_WORDS, words, \
               tr_suffix_##name(head, own + (ring_at), slot, GIVEN))
#define TAKE_VALUE(name, words, ring_at, ...)     \
    IN_VECTORS(state, step, TR_RING_WORDS, words, \
               out[i] = tr_finite(                \
                   tr_at_##name(head, own + (ring_at), (tr_position){__VA_ARGS__}, GIVEN)))

/* Each kind of position has a loop of its own, from which the operator's branches drop out. */
#define STEP_TWO_PHASES(name, words, ring_at, slot_words)                                        \
    int at = (int)state[TR_RING_AT].value, last = (int)n - 1;                                    \
    EACH_STEP(step, rows)                                                                        \
    {                                                                                            \
        prefetch_later_state(rows, state + (ring_at) + (slot_words) * (size_t)(last + 1), step); \
        if (at <= 0) {                                                                           \
            MAKE_SUFFIX(name, words, ring_at, last)                                              \
            for (int slot = last - 1; slot > 0; slot--)                                          \
                MAKE_SUFFIX(name, words, ring_at, slot)                                          \
            TAKE_VALUE(name, words, ring_at, 0, true, true, true, true)                          \
        } else if (at < last) {                                                                  \
            TAKE_VALUE(name, words, ring_at, at, true, false, true, true)                        \
        } else {                                                                                 \
            TAKE_VALUE(name, words, ring_at, at, true, false, false, true)                       \
        }                                                                                        \
        at = at < last ? at + 1 : 0;                                                             \
    }                                                                                            \
    set_positions(state, at)

#define TAKE_WINDOW(rows, input_count, constant_count)                         \
    const double *x = (rows)->inputs[0], *y = (rows)->inputs[(input_count)-1]; \
    const double n = (rows)->constants[0];                                     \
    const double option = (constant_count) > 1 ? (rows)->constants[1] : 0;     \
    double *out = (rows)->out

#define TWO_PHASE_LOOP(name, inputs, constant_count, words, slot_words) \
    GROUP_LOOP(name, TAKE_WINDOW(rows, inputs, constant_count);         \
               if (!in_lockstep(rows, state, x, y)) return false;       \
               STEP_TWO_PHASES(name, words, words, slot_words))

TWO_PHASE_OPERATORS(TWO_PHASE_LOOP)

ALWAYS_INLINE bool step_exact(const tr_operator_rows *rows, tr_word *state, bool averages)
{
    TAKE_WINDOW(rows, 2, 1);
    const double *units = &state[TR_EXACT_UNIT].value;
    half_masks unusual = (HALF_AT(units, 0) == 0) | (HALF_AT(units, 1) == 0);
    EACH_STEP(step, rows)
    unusual |=
        (HALF_AT(y + step, 0) != HALF_AT(units, 0)) | (HALF_AT(y + step, 1) != HALF_AT(units, 1));
    if (!is_clear(&unusual)) return false;
    int at = (int)state[TR_RING_AT].value;
    EACH_STEP(step, rows)
    {
        tr_position position = {.at = at, .wrapped = true, .full = true};
        IN_VECTORS(state, step, TR_RING_WORDS, TR_FOLD_HEAD_WORDS,
                   out[i] = tr_at_exact(head, own + TR_EXACT_HEAD_WORDS, position, GIVEN, averages))
        at = at + 1 < (int)n ? at + 1 : 0;
    }
    set_positions(state, at);
    return true;
}

/* Whether every lane's sum has become one of doubles, as it then stays. */
ALWAYS_INLINE bool adds_doubles(const tr_operator_rows *rows, const tr_word *state)
{
    return are_all(&state[TR_EXACT_UNIT].value, LANES, 0) &&
           (rows->constants[0] > TR_MAX_EXACT_WINDOW ||
            are_all(rows->inputs[1] + rows->first, rows->count - rows->first, 0));
}

#define EXACT_LOOP(name, plain, words, averages)                                                 \
    GROUP_LOOP(name, TAKE_WINDOW(rows, 1, 1); if (!in_lockstep(rows, state, x, y)) return false; \
               if (!adds_doubles(rows, state)) return step_exact(rows, state, averages);         \
               STEP_TWO_PHASES(plain, words, TR_EXACT_HEAD_WORDS, 1))

EXACT_LOOP(field_sum, sum, TR_FOLD_HEAD_WORDS, false)
EXACT_LOOP(field_mean, mean, TR_MEAN_HEAD_WORDS, true)

/* Stores a step's values, each at its own position. A lane with no result to give gets NaN in
 * `results`, and the others 0. */
ALWAYS_INLINE void push_apart(tr_word *state, const double *x, int n, double *results)
{
    IN_VECTORS(state, 0, 0, TR_RING_WORDS,
               results[i] = tr_ring_push(head, own + TR_RING_WORDS, x[i], n) ? 0 : TR_NAN);
}

/* Counts the ring's values below each of x, or with `ranks` gives its rank among them. */
ALWAYS_INLINE
void count_in_ring(const tr_word *ring, int n, const double *x, bool ranks, double *out)
{
    /* Under this exponent the lowest bit is worth 1, or a half. */
    double base = ranks ? 0x1p51 : 0x1p52;
    half_masks start = (half_masks){0} + (int64_t)(tr_bits_of(base) + ranks);
    half_masks low = start, high = start;
    half_doubles low_x = HALF_AT(x, 0), high_x = HALF_AT(x, 1);
#pragma GCC unroll 2
    for (const tr_word *slot = ring; slot < ring + n; slot++) {
        low -= HALF_AT(slot, 0) < low_x;
        high -= HALF_AT(slot, 1) < high_x;
        if (!ranks) continue;
        low -= HALF_AT(slot, 0) <= low_x;
        high -= HALF_AT(slot, 1) <= high_x;
    }
    ((half_doubles *)out)[0] = (half_doubles)low - base;
    ((half_doubles *)out)[1] = (half_doubles)high - base;
}

/* A count does not depend on the ring's order, so these lanes need not be in lockstep. */
ALWAYS_INLINE void step_counts(const tr_operator_rows *rows, tr_word *state, bool ranks)
{
    int n = (int)rows->constants[0], at = (int)state[TR_RING_AT].value;
    const double *x = rows->inputs[0];
    double *out = rows->out;
    tr_word *ring = state + TR_RING_WORDS;
    if (in_lockstep(rows, state, x, x)) {
        EACH_STEP(step, rows)
        {
            prefetch_later_state(rows, ring + n, step);
            ((half_doubles *)(ring + at))[0] = HALF_AT(x + step, 0);
            ((half_doubles *)(ring + at))[1] = HALF_AT(x + step, 1);
            at = at + 1 < n ? at + 1 : 0;
            count_in_ring(ring, n, x + step, ranks, out + step);
        }
        set_positions(state, at);
        return;
    }
    EACH_STEP(step, rows)
    {
        double results[LANES];
        push_apart(state, x + step, n, results);
        half_masks defined = (HALF_AT(results, 0) == 0) | (HALF_AT(results, 1) == 0);
        count_in_ring(ring, is_clear(&defined) ? 0 : n, x + step, ranks, out + step);
        EACH_LANE(lane)
        out[step + lane] += results[lane];
    }
}

GROUP_LOOP(newest_rank, step_counts(rows, state, true))
GROUP_LOOP(count_below, step_counts(rows, state, false))
