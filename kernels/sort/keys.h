/* Keys of every type as unsigned numbers of the same order. `form` is a constant wherever speed
 * matters, so each sort is written once and compiled for each type. */
#ifndef TR_KEYS_H
#define TR_KEYS_H

#include "kernels/portable.h"

#define TR_FORM_SIGNED 1
#define TR_FORM_FLOATING 2
#define TR_FORM_WIDE 4
#define TR_FORM_VALUES 8

/* PoCL crashes on a function that is left as a call and uses a kernel's local memory. */
#define TR_INLINE static inline __attribute__((always_inline))

typedef struct {
    TR_GLOBAL void *keys;
    TR_GLOBAL uint32_t *values;
} tr_arrays;

TR_INLINE uint32_t tr_narrow_order(uint32_t key, int form)
{
    const uint32_t sign = 0x80000000;
    if (!(form & TR_FORM_FLOATING)) return form & TR_FORM_SIGNED ? key ^ sign : key;
    uint32_t size = key & ~sign;
    uint32_t order = key & sign ? sign - size : sign + size;
    return size > 0x7f800000 ? ~(uint32_t)0 : order;
}

TR_INLINE uint64_t tr_wide_order(uint64_t key, int form)
{
    const uint64_t sign = (uint64_t)1 << 63;
    if (!(form & TR_FORM_FLOATING)) return form & TR_FORM_SIGNED ? key ^ sign : key;
    uint64_t size = key & ~sign;
    uint64_t order = key & sign ? sign - size : sign + size;
    return size > 0x7ff0000000000000 ? ~(uint64_t)0 : order;
}

TR_INLINE uint64_t tr_key_order(uint64_t key, int form)
{
    return form & TR_FORM_WIDE ? tr_wide_order(key, form) : tr_narrow_order((uint32_t)key, form);
}

TR_INLINE uint64_t tr_key_at(tr_arrays arrays, uint32_t at, int form)
{
    return form & TR_FORM_WIDE ? ((TR_GLOBAL uint64_t *)arrays.keys)[at]
                               : ((TR_GLOBAL uint32_t *)arrays.keys)[at];
}

TR_INLINE uint64_t tr_order_at(tr_arrays arrays, uint32_t at, int form)
{
    return tr_key_order(tr_key_at(arrays, at, form), form);
}

TR_INLINE void tr_set_key(tr_arrays arrays, uint32_t at, uint64_t key, int form)
{
    if (form & TR_FORM_WIDE)
        ((TR_GLOBAL uint64_t *)arrays.keys)[at] = key;
    else
        ((TR_GLOBAL uint32_t *)arrays.keys)[at] = (uint32_t)key;
}

TR_INLINE void tr_move_pair(tr_arrays from, uint32_t from_at, tr_arrays to, uint32_t to_at,
                            int form)
{
    tr_set_key(to, to_at, tr_key_at(from, from_at, form), form);
    if (form & TR_FORM_VALUES) to.values[to_at] = from.values[from_at];
}

TR_INLINE void tr_copy_pairs(tr_arrays from, tr_arrays to, uint32_t begin, uint32_t end, int form)
{
    for (uint32_t at = begin; at < end; at++)
        tr_move_pair(from, at, to, at, form);
}

TR_INLINE uint32_t tr_min_u32(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* Sorts a short range in place by the bits of its order that are in `mask`. */
TR_INLINE void tr_insertion_sort(tr_arrays arrays, uint32_t begin, uint32_t end, uint64_t mask,
                                 int form)
{
    for (uint32_t next = begin + 1; next < end; next++) {
        uint64_t key = tr_key_at(arrays, next, form);
        uint64_t order = tr_key_order(key, form) & mask;
        uint32_t value = form & TR_FORM_VALUES ? arrays.values[next] : 0;
        uint32_t at = next;
        for (; at > begin && (tr_order_at(arrays, at - 1, form) & mask) > order; at--)
            tr_move_pair(arrays, at - 1, arrays, at, form);
        tr_set_key(arrays, at, key, form);
        if (form & TR_FORM_VALUES) arrays.values[at] = value;
    }
}

#ifdef TR_FORM
/* The parameters of a kernel that moves pairs, and the same as tr_arrays. */
#if TR_FORM & TR_FORM_WIDE
typedef uint64_t tr_key;
#else
typedef uint32_t tr_key;
#endif
#define TR_MOVE_PARAMETERS                                                          \
    TR_GLOBAL tr_key *restrict from_keys, TR_GLOBAL uint32_t *restrict from_values, \
        TR_GLOBAL tr_key *restrict to_keys, TR_GLOBAL uint32_t *restrict to_values
#define TR_FROM ((tr_arrays){from_keys, from_values})
#define TR_TO ((tr_arrays){to_keys, to_values})
#endif

#endif
