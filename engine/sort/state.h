/* What the files of the sorts share. */
#ifndef TR_SORT_STATE_H
#define TR_SORT_STATE_H

#include "engine/device/kernel.h"
#include "engine/sort/sort.h"
#include "kernels/sort/radix.h"

enum { TR_FORM_COUNT = 16 };

typedef enum {
    TR_COUNT_TILES,
    TR_SCATTER_TILES,
    TR_SORT_RANGES,
    TR_SORT_TINY_RANGES,
    TR_SORT_TILES,
    TR_FIND_CO_RANKS,
    TR_MERGE_TILES,
    TR_SUM_CHUNKS,
    TR_SCAN_CHUNKS,
    TR_SUM_RUNS,
    TR_LIST_RUNS,
    TR_SORT_KERNEL_COUNT
} tr_sort_kernel;

/* A work-group of `group` work-items, each with `items` keys, makes a tile. */
typedef struct {
    size_t group;
    size_t items;
} tr_sort_shape;

/* Short segments of one size class. */
typedef struct {
    tr_range *host;
    size_t count;
    size_t capacity;
    tr_buffer device;
} tr_range_list;

typedef struct {
    tr_range_list tiny;
    tr_range_list short_ones;
    tr_tile *tiles; /* of the long ones */
    size_t tile_count;
    size_t tile_capacity;
    tr_buffer device_tiles;
} tr_segment_plan;

typedef struct {
    tr_key_run *host;
    size_t capacity;
    uint32_t count;
    tr_buffer device;
    tr_buffer device_count;
} tr_run_list;

struct tr_sorts {
    tr_stream *stream;
    tr_pairs spare;
    tr_buffer counts; /* of digits, or co-ranks */
    tr_buffer chunk_sums;
    tr_segment_plan plan;
    tr_run_list runs;
    cl_kernel kernels[TR_SORT_KERNEL_COUNT][TR_FORM_COUNT];
};

/* On a GPU, segments up to this length are sorted by counting. */
enum { TR_TINY_SEGMENT = 128 };

int tr_pairs_form(const tr_pairs *pairs);

/* Borrowed, and built on first use. */
cl_kernel tr_sorts_kernel(tr_sorts *sorts, tr_sort_kernel which, int form, tr_sort_shape shape,
                          tr_error *err);

/* Makes the spare pairs as large as `pairs`. */
bool tr_sorts_reserve_spare(tr_sorts *sorts, const tr_pairs *pairs, tr_error *err);

/* Call when a pass has moved the pairs to the spare ones. */
void tr_sorts_trade(tr_sorts *sorts, tr_pairs *pairs);

/* The arguments for TR_MOVE_PARAMETERS. */
#define TR_MOVE_ARGUMENTS(sorts, pairs)                                                      \
    TR_BUFFER(&(pairs)->keys), TR_BUFFER(&(pairs)->values), TR_BUFFER(&(sorts)->spare.keys), \
        TR_BUFFER(&(sorts)->spare.values)

/* On the scalar device. */
static inline tr_arrays tr_host_arrays(const tr_pairs *pairs)
{
    return (tr_arrays){pairs->keys.host, pairs->values.host};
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
