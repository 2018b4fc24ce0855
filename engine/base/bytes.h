/* Building and reading text and saved state. Failures stick, so callers check once at the end. */
#ifndef TR_BYTES_H
#define TR_BYTES_H

#include "engine/base/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "saved state is little-endian");

/* Start zeroed. Once anything is added, `data` is followed by a NUL. */
typedef struct {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
} tr_bytes;

/* Adds `length` unset bytes and returns them, or NULL when memory is short. */
void *tr_bytes_extend(tr_bytes *bytes, size_t length);
void tr_bytes_add(tr_bytes *bytes, const void *data, size_t length);
void tr_bytes_printf(tr_bytes *bytes, const char *format, ...) TR_PRINTF(2);
void tr_bytes_add_u64(tr_bytes *bytes, uint64_t number);
/* A length, then the bytes. */
void tr_bytes_add_sized(tr_bytes *bytes, const void *data, size_t length);
/* The same for a name, whose length takes one byte. */
void tr_bytes_add_name(tr_bytes *bytes, const char *name);
bool tr_bytes_ok(const tr_bytes *bytes, tr_error *err);
/* Empties it and keeps its memory. */
void tr_bytes_clear(tr_bytes *bytes);
void tr_bytes_free(tr_bytes *bytes);

/* Adds a whole file of at most `limit` bytes. */
bool tr_bytes_add_file(tr_bytes *bytes, const char *path, size_t limit, tr_error *err);

/* Reads borrowed bytes. Reading past the end gives zeros or NULL and sets `failed`. */
typedef struct {
    const char *at;
    size_t left;
    bool failed;
} tr_cursor;

/* Borrowed, and not aligned. */
const void *tr_cursor_take(tr_cursor *cursor, size_t length);
void tr_cursor_read(tr_cursor *cursor, void *out, size_t length);
uint64_t tr_cursor_u64(tr_cursor *cursor);
const char *tr_cursor_sized(tr_cursor *cursor, size_t *length);
bool tr_cursor_ok(const tr_cursor *cursor, tr_error *err);

#endif
