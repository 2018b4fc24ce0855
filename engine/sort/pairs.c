#include "engine/sort/pairs.h"

static bool reserve(tr_stream *stream, const tr_pairs *pairs, tr_buffer *keys, tr_buffer *values,
                    tr_error *err)
{
    return tr_buffer_reserve(stream, keys, pairs->count * tr_key_bytes(pairs->type), err) &&
           (!pairs->has_values ||
            tr_buffer_reserve(stream, values, pairs->count * sizeof(uint32_t), err));
}

bool tr_pairs_reserve(tr_stream *stream, tr_pairs *pairs, tr_key_type type, bool has_values,
                      size_t count, tr_error *err)
{
    if (count > TR_MAX_KEYS)
        return tr_fail(err, "cannot sort %zu keys: the limit is %d", count, TR_MAX_KEYS);
    pairs->type = type;
    pairs->has_values = has_values;
    pairs->count = count;
    return reserve(stream, pairs, &pairs->keys, &pairs->values, err);
}

bool tr_pairs_reserve_spare(tr_stream *stream, tr_pairs *pairs, tr_error *err)
{
    return reserve(stream, pairs, &pairs->spare_keys, &pairs->spare_values, err);
}

void tr_pairs_free(tr_pairs *pairs)
{
    tr_buffer_free(&pairs->keys);
    tr_buffer_free(&pairs->values);
    tr_buffer_free(&pairs->spare_keys);
    tr_buffer_free(&pairs->spare_values);
    tr_buffer_free(&pairs->counts);
    tr_buffer_free(&pairs->chunk_sums);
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

static void trade(tr_buffer *a, tr_buffer *b)
{
    tr_buffer held = *a;
    *a = *b;
    *b = held;
}

void tr_pairs_trade(tr_pairs *pairs)
{
    trade(&pairs->keys, &pairs->spare_keys);
    if (pairs->has_values) trade(&pairs->values, &pairs->spare_values);
}
