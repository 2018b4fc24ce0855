#include "engine/base/rows.h"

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

bool tr_rows_reserve(tr_rows *rows, size_t count, tr_error *err)
{
    if (count <= rows->capacity) return true;
    size_t capacity = tr_max_size(count, rows->capacity + rows->capacity / 2);
    int64_t *time_ns = reallocarray(rows->time_ns, capacity, sizeof *time_ns);
    if (time_ns) rows->time_ns = time_ns;
    uint32_t *symbol = reallocarray(rows->symbol, capacity, sizeof *symbol);
    if (symbol) rows->symbol = symbol;
    tr_value *values = reallocarray(rows->values, capacity, rows->field_count * sizeof *values);
    if (values) rows->values = values;
    if (!time_ns || !symbol || !values) return tr_fail_memory(err);
    rows->capacity = capacity;
    return true;
}

bool tr_rows_append(tr_rows *rows, const tr_rows *more, tr_error *err)
{
    if (more->count == 0) return true;
    if (!tr_rows_reserve(rows, rows->count + more->count, err)) return false;
    memcpy(rows->time_ns + rows->count, more->time_ns, more->count * sizeof *more->time_ns);
    memcpy(rows->symbol + rows->count, more->symbol, more->count * sizeof *more->symbol);
    memcpy(rows->values + rows->count * rows->field_count, more->values,
           more->count * rows->field_count * sizeof *more->values);
    rows->count += more->count;
    return true;
}

bool tr_rows_project(tr_rows *to, const tr_layout *to_layout, const tr_rows *from,
                     const tr_layout *from_layout, tr_error *err)
{
    if (to->field_count != to_layout->field_count) tr_rows_free(to);
    to->field_count = to_layout->field_count;
    if (!tr_rows_reserve(to, from->count, err)) return false;
    to->count = from->count;
    if (to->count == 0) return true;
    memcpy(to->time_ns, from->time_ns, to->count * sizeof *to->time_ns);
    memcpy(to->symbol, from->symbol, to->count * sizeof *to->symbol);
    for (size_t field = 0; field < to->field_count; field++) {
        int source = tr_layout_find(from_layout, to_layout->names[field]);
        for (size_t row = 0; row < to->count; row++)
            to->values[row * to->field_count + field] =
                source < 0 ? TR_UNDEFINED : from->values[row * from->field_count + (size_t)source];
    }
    return true;
}

void tr_rows_free(tr_rows *rows)
{
    free(rows->time_ns);
    free(rows->symbol);
    free(rows->values);
    rows->time_ns = NULL;
    rows->symbol = NULL;
    rows->values = NULL;
    rows->count = rows->capacity = 0;
}
