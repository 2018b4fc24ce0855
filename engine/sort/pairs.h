/* How a pass of any sort moves pairs, from their buffers to the spare ones. */
#ifndef TR_PAIRS_H
#define TR_PAIRS_H

#include "engine/device/kernel.h"
#include "engine/sort/sort.h"

/* The TR_FORM of kernels/sort/keys.h. */
int tr_pairs_form(const tr_pairs *pairs);

bool tr_pairs_reserve_spare(tr_stream *stream, tr_pairs *pairs, tr_error *err);

/* Call when a pass has moved the pairs to the spare buffers. */
void tr_pairs_trade(tr_pairs *pairs);

/* The arguments for TR_MOVE_PARAMETERS. */
#define TR_MOVE_ARGUMENTS(pairs)                                                             \
    TR_BUFFER(&(pairs)->keys), TR_BUFFER(&(pairs)->values), TR_BUFFER(&(pairs)->spare_keys), \
        TR_BUFFER(&(pairs)->spare_values)

/* The same on the scalar device, as two tr_arrays. */
#define TR_HOST_ARRAYS(pairs)                                          \
    (tr_arrays){(pairs)->keys.host, (pairs)->values.host}, (tr_arrays) \
    {                                                                  \
        (pairs)->spare_keys.host, (pairs)->spare_values.host           \
    }

#define TR_FORM_CASES(form, function, ...)              \
    case form:                                          \
        function(__VA_ARGS__, form);                    \
        break;                                          \
    case (form) | TR_FORM_VALUES:                       \
        function(__VA_ARGS__, (form) | TR_FORM_VALUES); \
        break

/* Calls an inline function with `form` as a constant last argument. */
#define TR_CALL_WITH_FORM(form, function, ...)                                 \
    switch (form) {                                                            \
        TR_FORM_CASES(0, function, __VA_ARGS__);                               \
        TR_FORM_CASES(TR_FORM_SIGNED, function, __VA_ARGS__);                  \
        TR_FORM_CASES(TR_FORM_FLOATING, function, __VA_ARGS__);                \
        TR_FORM_CASES(TR_FORM_WIDE, function, __VA_ARGS__);                    \
        TR_FORM_CASES(TR_FORM_WIDE | TR_FORM_SIGNED, function, __VA_ARGS__);   \
        TR_FORM_CASES(TR_FORM_WIDE | TR_FORM_FLOATING, function, __VA_ARGS__); \
    }

#endif
