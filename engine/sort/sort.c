/* The sorts' memory and kernels. */
#include "engine/base/memory.h"
#include "engine/sort/state.h"

#include <stdio.h>
#include <stdlib.h>

bool tr_pairs_reserve(tr_stream *stream, tr_pairs *pairs, tr_key_type type, bool has_values,
                      size_t count, tr_error *err)
{
    if (count > TR_MAX_KEYS)
        return tr_fail(err, "cannot sort %zu keys: the limit is %d", count, TR_MAX_KEYS);
    pairs->type = type;
    pairs->has_values = has_values;
    pairs->count = count;
    return tr_buffer_reserve(stream, &pairs->keys, count * tr_key_bytes(type), err) &&
           (!has_values ||
            tr_buffer_reserve(stream, &pairs->values, count * sizeof(uint32_t), err));
}

void tr_pairs_free(tr_pairs *pairs)
{
    tr_buffer_free(&pairs->keys);
    tr_buffer_free(&pairs->values);
}

int tr_pairs_form(const tr_pairs *pairs)
{
    static const int forms[] = {
        [TR_KEY_U32] = 0,
        [TR_KEY_I32] = TR_FORM_SIGNED,
        [TR_KEY_F32] = TR_FORM_FLOATING,
        [TR_KEY_U64] = TR_FORM_WIDE,
        [TR_KEY_I64] = TR_FORM_WIDE | TR_FORM_SIGNED,
        [TR_KEY_F64] = TR_FORM_WIDE | TR_FORM_FLOATING,
    };
    return forms[pairs->type] | (pairs->has_values ? TR_FORM_VALUES : 0);
}

tr_sorts *tr_sorts_new(tr_stream *stream, tr_error *err)
{
    tr_sorts *sorts = calloc(1, sizeof *sorts);
    if (sorts)
        sorts->stream = stream;
    else
        tr_fail_memory(err);
    return sorts;
}

static void free_ranges(tr_range_list *list)
{
    free(list->host);
    tr_buffer_free(&list->device);
}

void tr_sorts_free(tr_sorts *sorts)
{
    if (!sorts) return;
    tr_error ignored;
    tr_stream_wait(sorts->stream, &ignored); /* it may still be reading the plan */
    for (size_t which = 0; which < TR_SORT_KERNEL_COUNT; which++)
        for (size_t form = 0; form < TR_FORM_COUNT; form++)
            tr_kernel_close(sorts->kernels[which][form]);
    tr_pairs_free(&sorts->spare);
    tr_buffer_free(&sorts->counts);
    tr_buffer_free(&sorts->chunk_sums);
    free_ranges(&sorts->plan.tiny);
    free_ranges(&sorts->plan.short_ones);
    free(sorts->plan.tiles);
    tr_buffer_free(&sorts->plan.device_tiles);
    free(sorts->runs.host);
    tr_buffer_free(&sorts->runs.device);
    tr_buffer_free(&sorts->runs.device_count);
    free(sorts);
}

cl_kernel tr_sorts_kernel(tr_sorts *sorts, tr_sort_kernel which, int form, tr_sort_shape shape,
                          tr_error *err)
{
    static const struct {
        const char *name;
        const char *serial_file;
        const char *group_file;
    } table[] = {
        [TR_COUNT_TILES] = {"count_tiles", "radix_serial", "radix_group"},
        [TR_SCATTER_TILES] = {"scatter_tiles", "radix_serial", "radix_group"},
        [TR_SORT_RANGES] = {"sort_ranges", "radix_serial", "radix_group"},
        [TR_SORT_TINY_RANGES] = {"sort_tiny_ranges", NULL, "radix_group"},
        [TR_SORT_TILES] = {"sort_tiles", "merge_serial", "merge_group"},
        [TR_FIND_CO_RANKS] = {"find_co_ranks", NULL, "merge_group"},
        [TR_MERGE_TILES] = {"merge_tiles", "merge_serial", "merge_group"},
        [TR_SUM_CHUNKS] = {"sum_chunks", "scan", "scan"},
        [TR_SCAN_CHUNKS] = {"scan_chunks", "scan", "scan"},
        [TR_SUM_RUNS] = {"sum_runs", "runs", "runs"},
        [TR_LIST_RUNS] = {"list_runs", "runs", "runs"},
    };
    cl_kernel *kernel = &sorts->kernels[which][form];
    if (*kernel) return *kernel;
    tr_device *device = sorts->stream->device;
    char source[256];
    snprintf(source, sizeof source,
             "#define TR_FORM %d\n#define TR_GROUP %zu\n#define TR_ITEMS %zu\n#define TR_TINY %d\n"
             "#include \"kernels/sort/%s.cl\"\n",
             form, shape.group, shape.items, TR_TINY_SEGMENT,
             device->gpu_shapes ? table[which].group_file : table[which].serial_file);
    return tr_kernel_open(device, source, table[which].name, kernel, err) ? *kernel : NULL;
}

bool tr_sorts_reserve_spare(tr_sorts *sorts, const tr_pairs *pairs, tr_error *err)
{
    return tr_pairs_reserve(sorts->stream, &sorts->spare, pairs->type, pairs->has_values,
                            pairs->count, err);
}

static void trade(tr_buffer *a, tr_buffer *b)
{
    tr_buffer held = *a;
    *a = *b;
    *b = held;
}

void tr_sorts_trade(tr_sorts *sorts, tr_pairs *pairs)
{
    trade(&pairs->keys, &sorts->spare.keys);
    if (pairs->has_values) trade(&pairs->values, &sorts->spare.values);
}
