#include "engine/base/batch.h"

#include "engine/base/memory.h"

#include <stdlib.h>

int tr_layout_find(const tr_layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->field_count; i++)
        if (strcmp(layout->names[i], name) == 0) return (int)i;
    return -1;
}

bool tr_layout_add(tr_layout *layout, const char *name, tr_error *err)
{
    size_t length = strlen(name);
    if (tr_layout_find(layout, name) >= 0) return true;
    if (length > TR_MAX_NAME_BYTES)
        return tr_fail(err, "the field name '%s' is longer than %d bytes",
                       tr_show(name, length).text, TR_MAX_NAME_BYTES);
    if (layout->field_count == TR_MAX_FIELDS)
        return tr_fail(err, "more than %d numeric fields", TR_MAX_FIELDS);
    memcpy(layout->names[layout->field_count++], name, length + 1);
    return true;
}

bool tr_layout_has_same_fields(const tr_layout *a, const tr_layout *b)
{
    if (a->field_count != b->field_count) return false;
    for (size_t field = 0; field < a->field_count; field++)
        if (strcmp(a->names[field], b->names[field]) != 0) return false;
    return true;
}

void tr_layout_save(const tr_layout *layout, tr_bytes *out)
{
    tr_bytes_add_u64(out, layout->ticks);
    tr_bytes_add_u64(out, layout->dates_only);
    tr_bytes_add_u64(out, layout->field_count);
    for (size_t i = 0; i < layout->field_count; i++)
        tr_bytes_add_sized(out, layout->names[i], strlen(layout->names[i]));
}

bool tr_layout_restore(tr_layout *layout, tr_cursor *in, tr_error *err)
{
    memset(layout, 0, sizeof *layout);
    layout->ticks = tr_cursor_u64(in);
    layout->dates_only = tr_cursor_u64(in);
    for (uint64_t left = tr_cursor_u64(in); left && !in->failed; left--) {
        size_t length = tr_cursor_u64(in);
        if (length > TR_MAX_NAME_BYTES || layout->field_count == TR_MAX_FIELDS)
            in->failed = true;
        else
            tr_cursor_read(in, layout->names[layout->field_count++], length);
    }
    return tr_cursor_ok(in, err);
}

/* Large allocations all begin at one offset in a page, so a row's values would share a cache set.
 * Each array therefore begins a few cache lines further into its allocation. */
static size_t skew(size_t field)
{
    return (field + 1) % 16 * 24;
}

static bool grow_field(tr_batch *batch, size_t field, size_t capacity)
{
    tr_value *old = batch->arrays[field];
    tr_value *grown =
        reallocarray(old ? old - skew(field) : NULL, capacity + skew(field), sizeof *grown);
    if (grown) batch->arrays[field] = grown + skew(field);
    tr_use_huge_pages(grown, capacity * sizeof *grown);
    return grown != NULL;
}

bool tr_batch_reserve(tr_batch *batch, size_t count, tr_error *err)
{
    if (count <= batch->capacity) return true;
    size_t capacity = tr_max_size(count, batch->capacity + batch->capacity / 2);
    int64_t *time_ns = reallocarray(batch->time_ns, capacity, sizeof *time_ns);
    if (time_ns) batch->time_ns = time_ns;
    uint32_t *symbol = reallocarray(batch->symbol, capacity, sizeof *symbol);
    if (symbol) batch->symbol = symbol;
    /* A NULL ends the list. */
    if (!batch->arrays) batch->arrays = calloc(batch->field_count + 1, sizeof *batch->arrays);
    if (!time_ns || !symbol || !batch->arrays) return tr_fail_memory(err);
    tr_use_huge_pages(time_ns, capacity * sizeof *time_ns);
    tr_use_huge_pages(symbol, capacity * sizeof *symbol);
    for (size_t field = 0; field < batch->field_count; field++)
        if (!grow_field(batch, field, capacity)) return tr_fail_memory(err);
    batch->capacity = capacity;
    return true;
}

void tr_batch_free(tr_batch *batch)
{
    for (size_t field = 0; batch->arrays && batch->arrays[field]; field++)
        free(batch->arrays[field] - skew(field));
    free((void *)batch->arrays);
    free(batch->time_ns);
    free(batch->symbol);
    *batch = (tr_batch){.field_count = batch->field_count};
}

void tr_batch_move(const tr_batch *to, size_t to_row, const tr_batch *from, size_t from_row,
                   size_t count)
{
    if (count == 1) tr_batch_copy_row(to, to_row, from, from_row);
    if (count <= 1) return;
    memmove(to->time_ns + to_row, from->time_ns + from_row, count * sizeof *to->time_ns);
    memmove(to->symbol + to_row, from->symbol + from_row, count * sizeof *to->symbol);
    for (size_t field = 0; field < from->field_count; field++)
        memmove(to->arrays[field] + to->first + to_row,
                from->arrays[field] + from->first + from_row, count * sizeof(tr_value));
}

bool tr_batch_append(tr_batch *to, const tr_batch *from, tr_error *err)
{
    if (from->count == 0) return true;
    to->field_count = from->field_count;
    if (!tr_batch_reserve(to, to->count + from->count, err)) return false;
    tr_batch_move(to, to->count, from, 0, from->count);
    to->count += from->count;
    return true;
}

bool tr_batch_gather(tr_batch *to, const tr_batch *from, const uint32_t *rows, size_t count,
                     tr_error *err)
{
    if (count == 0) return true;
    to->field_count = from->field_count;
    if (!tr_batch_reserve(to, to->count + count, err)) return false;
    const tr_batch added = tr_batch_slice(to, to->count, to->count + count);
    tr_gather_words((uint64_t *)added.time_ns, (const uint64_t *)from->time_ns, rows, count);
    for (size_t i = 0; i < count; i++)
        added.symbol[i] = from->symbol[rows[i]];
    for (size_t field = 0; field < from->field_count; field++)
        tr_gather_words(tr_batch_field(&added, field), tr_batch_field(from, field), rows, count);
    to->count += count;
    return true;
}

void tr_batch_drop_undefined(tr_batch *batch, size_t field)
{
    const tr_value *values = tr_batch_field(batch, field);
    size_t kept = 0;
    for (size_t begin = 0, end = 0; begin < batch->count; begin = ++end) {
        while (end < batch->count && values[end] != TR_UNDEFINED)
            end++;
        if (kept != begin) tr_batch_move(batch, kept, batch, begin, end - begin);
        kept += end - begin;
    }
    batch->count = kept;
}

void tr_batch_write_rows(const tr_batch *batch, void *out)
{
    const size_t count = batch->count, width = batch->field_count;
    for (size_t field = 0; field < width; field++) {
        const tr_value *values = tr_batch_field(batch, field);
        for (size_t row = 0; row < count; row++)
            memcpy((char *)out + (row * width + field) * 8, &values[row], 8);
    }
}

void tr_batch_read_rows(const tr_batch *batch, const void *in)
{
    const size_t count = batch->count, width = batch->field_count;
    for (size_t field = 0; field < width; field++) {
        tr_value *values = tr_batch_field(batch, field);
        for (size_t row = 0; row < count; row++)
            memcpy(&values[row], (const char *)in + (row * width + field) * 8, 8);
    }
}

tr_value tr_value_restore(tr_cursor *in)
{
    tr_value value = tr_cursor_u64(in);
    in->failed |= value != tr_value_from_double(tr_value_double(value));
    return value;
}

void tr_batch_restore_row(const tr_batch *batch, size_t row, int close, tr_cursor *in)
{
    for (size_t field = 0; field < batch->field_count; field++)
        tr_batch_field(batch, field)[row] = tr_value_restore(in);
    in->failed |= tr_batch_field(batch, (size_t)close)[row] == TR_UNDEFINED;
}

void tr_batch_save_row(const tr_batch *batch, size_t row, tr_bytes *out)
{
    for (size_t field = 0; field < batch->field_count; field++)
        tr_bytes_add_u64(out, tr_batch_field(batch, field)[row]);
}

static bool have_undefined(tr_projection *projection, size_t count, tr_error *err)
{
    size_t filled = projection->undefined_count;
    if (!TR_GROW(projection->undefined, projection->undefined_count, count, err)) return false;
    while (filled < projection->undefined_count)
        projection->undefined[filled++] = TR_UNDEFINED;
    return true;
}

const tr_batch *tr_project(tr_projection *projection, const tr_layout *to_layout,
                           const tr_batch *from, const tr_layout *from_layout, tr_error *err)
{
    for (size_t field = 0; field < to_layout->field_count; field++) {
        int source = tr_layout_find(from_layout, to_layout->names[field]);
        if (source < 0 && !have_undefined(projection, from->count, err)) return NULL;
        projection->arrays[field] =
            source < 0 ? projection->undefined : tr_batch_field(from, (size_t)source);
    }
    projection->view = (tr_batch){.count = from->count,
                                  .field_count = to_layout->field_count,
                                  .time_ns = from->time_ns,
                                  .symbol = from->symbol,
                                  .arrays = projection->arrays};
    return &projection->view;
}

void tr_projection_free(tr_projection *projection)
{
    free(projection->undefined);
    *projection = (tr_projection){0};
}
