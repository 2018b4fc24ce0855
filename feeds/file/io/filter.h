/* A stack of filters, each of which unpacks or decodes the bytes of the one below it. */
#ifndef TR_FILTER_H
#define TR_FILTER_H

#include "feeds/file/io/files.h"

#define TR_FILTER_BUFFER_BYTES (64 << 10)
#define TR_HEAD_BYTES (16 << 10) /* the first read, which mostly shows all that detection needs */

typedef struct tr_filter tr_filter;

/* Gives some bytes, or none at the end. `length` has room for any character. */
typedef bool tr_pull_fn(tr_filter *self, char *out, size_t length, size_t *got, tr_error *err);
typedef void tr_release_fn(tr_filter *self);

/* The first member of each kind of filter. */
struct tr_filter {
    tr_pull_fn *pull;
    tr_release_fn *release; /* may be NULL */
    tr_filter *below;
    uint64_t pulled;
    char *at; /* `left` bytes, pulled and not yet used */
    size_t left;
    char *buffer;
};

/* Puts a zeroed filter of this size on *top, which owns it. NULL when memory is short. */
void *tr_filter_push(tr_filter **top, size_t bytes, tr_pull_fn *pull, tr_release_fn *release,
                     tr_error *err);

/* The bottom of a stack, which borrows the file. Its `pulled` is the next offset to read. */
bool tr_filter_push_file(tr_filter **top, const tr_file *file, uint64_t offset, tr_error *err);

/* Frees the whole stack. Accepts NULL. */
void tr_filter_free(tr_filter *top);

/* Pulls once, so that up to `length` bytes are left. That is at most the buffer's size. */
bool tr_filter_refill(tr_filter *filter, size_t length, tr_error *err);

/* Fills `out` unless the bytes end first. */
bool tr_filter_read(tr_filter *filter, char *out, size_t length, size_t *got, tr_error *err);

#endif
