#include "feeds/file/io/filter.h"

#include "engine/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_PULL_BYTES = 16 };

typedef struct {
    tr_filter filter;
    const tr_file *file;
    uint64_t end; /* once a read has met it */
} file_filter;

void *tr_filter_push(tr_filter **top, size_t bytes, tr_pull_fn *pull, tr_release_fn *release,
                     tr_error *err)
{
    tr_filter *filter = tr_allocate(bytes, err);
    if (!filter) return NULL;
    *filter = (tr_filter){pull, release, .below = *top};
    return *top = filter;
}

static bool pull_file(tr_filter *filter, char *out, size_t length, size_t *got, tr_error *err)
{
    file_filter *self = (file_filter *)filter;
    *got = 0;
    if (filter->pulled == self->end) return true;
    if (!tr_file_read(self->file, filter->pulled, out, length, got, err)) return false;
    if (*got < length) self->end = filter->pulled + *got;
    return true;
}

bool tr_filter_push_file(tr_filter **top, const tr_file *file, uint64_t offset, tr_error *err)
{
    file_filter *self = tr_filter_push(top, sizeof *self, pull_file, NULL, err);
    if (self) *self = (file_filter){{.pull = pull_file, .pulled = offset}, file, UINT64_MAX};
    return self;
}

void tr_filter_free(tr_filter *top)
{
    for (tr_filter *below; top; top = below) {
        below = top->below;
        if (top->release) top->release(top);
        free(top->buffer);
        free(top);
    }
}

bool tr_filter_refill(tr_filter *filter, size_t length, tr_error *err)
{
    if (!filter->buffer && !(filter->buffer = malloc(TR_FILTER_BUFFER_BYTES)))
        return tr_fail_memory(err);
    if (filter->left) memmove(filter->buffer, filter->at, filter->left);
    filter->at = filter->buffer;
    size_t got;
    if (!filter->pull(filter, filter->at + filter->left, length - filter->left, &got, err))
        return false;
    filter->pulled += got;
    filter->left += got;
    return true;
}

bool tr_filter_read(tr_filter *filter, char *out, size_t length, size_t *got, tr_error *err)
{
    size_t step = 1;
    for (*got = 0; *got < length && step; *got += step) {
        size_t room = length - *got;
        if (!filter->left && room < LEAST_PULL_BYTES &&
            !tr_filter_refill(filter, LEAST_PULL_BYTES, err))
            return false;
        if (filter->left || room < LEAST_PULL_BYTES) {
            step = tr_min_size(filter->left, room);
            memcpy(out + *got, filter->at, step);
            filter->at += step;
            filter->left -= step;
        } else {
            if (!filter->pull(filter, out + *got, room, &step, err)) return false;
            filter->pulled += step;
        }
    }
    return true;
}
