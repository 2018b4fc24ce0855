#include "engine/base/bytes.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *tr_bytes_extend(tr_bytes *bytes, size_t length)
{
    bytes->failed |= length > SIZE_MAX / 4;
    if (bytes->failed) return NULL;
    size_t end = bytes->length + length;
    if (end >= bytes->capacity) {
        size_t capacity = end + bytes->capacity / 2 + 64;
        char *data = realloc(bytes->data, capacity);
        bytes->failed = !data;
        if (!data) return NULL;
        bytes->data = data;
        bytes->capacity = capacity;
    }
    bytes->data[end] = '\0';
    bytes->length = end;
    return bytes->data + end - length;
}

void tr_bytes_add(tr_bytes *bytes, const void *data, size_t length)
{
    void *room = tr_bytes_extend(bytes, length);
    if (room && length) memcpy(room, data, length);
}

void tr_bytes_printf(tr_bytes *bytes, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *room = tr_bytes_extend(bytes, length);
    if (!room) return;
    va_start(args, format);
    vsnprintf(room, length + 1, format, args);
    va_end(args);
}

void tr_bytes_add_u64(tr_bytes *bytes, uint64_t number)
{
    tr_bytes_add(bytes, &number, sizeof number);
}

void tr_bytes_add_sized(tr_bytes *bytes, const void *data, size_t length)
{
    tr_bytes_add_u64(bytes, length);
    tr_bytes_add(bytes, data, length);
}

void tr_bytes_add_name(tr_bytes *bytes, const char *name)
{
    uint8_t length = (uint8_t)strnlen(name, UINT8_MAX);
    tr_bytes_add(bytes, &length, 1);
    tr_bytes_add(bytes, name, length);
}

bool tr_bytes_ok(const tr_bytes *bytes, tr_error *err)
{
    return !bytes->failed || tr_fail_memory(err);
}

void tr_bytes_clear(tr_bytes *bytes)
{
    bytes->length = 0;
    if (bytes->data) bytes->data[0] = '\0';
}

void tr_bytes_free(tr_bytes *bytes)
{
    free(bytes->data);
    *bytes = (tr_bytes){0};
}

bool tr_bytes_add_file(tr_bytes *bytes, const char *path, size_t limit, tr_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file) return tr_fail_file(err, path, strerror(errno));
    char piece[16384];
    size_t total = 0;
    size_t count;
    do {
        count = fread(piece, 1, sizeof piece, file);
        tr_bytes_add(bytes, piece, count);
        total += count;
    } while (count == sizeof piece && total <= limit);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause) return tr_fail_file(err, path, strerror(cause));
    if (total > limit)
        return tr_fail(err, "%s: the limit is %g MiB", tr_show_text(path).text,
                       (double)limit / (1 << 20));
    return tr_bytes_ok(bytes, err);
}

const void *tr_cursor_take(tr_cursor *cursor, size_t length)
{
    cursor->failed |= length > cursor->left;
    if (cursor->failed) return NULL;
    const char *taken = cursor->at;
    cursor->at += length;
    cursor->left -= length;
    return taken;
}

void tr_cursor_read(tr_cursor *cursor, void *out, size_t length)
{
    if (length == 0) return;
    const void *taken = tr_cursor_take(cursor, length);
    if (taken)
        memcpy(out, taken, length);
    else
        memset(out, 0, length);
}

uint64_t tr_cursor_u64(tr_cursor *cursor)
{
    uint64_t number;
    tr_cursor_read(cursor, &number, sizeof number);
    return number;
}

const char *tr_cursor_sized(tr_cursor *cursor, size_t *length)
{
    *length = tr_cursor_u64(cursor);
    const char *taken = tr_cursor_take(cursor, *length);
    if (!taken) *length = 0;
    return taken;
}

bool tr_cursor_ok(const tr_cursor *cursor, tr_error *err)
{
    return !cursor->failed || tr_fail(err, "the saved state is damaged");
}
