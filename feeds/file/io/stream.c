#include "feeds/file/io/stream.h"

#include "engine/base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_PULL_BYTES = 16 };

typedef struct {
    tr_stream stream;
    const tr_file *file;
    uint64_t end; /* once a read has met it */
} file_stream;

void *tr_stream_push(tr_stream **top, size_t bytes, tr_pull_fn *pull, tr_release_fn *release,
                     tr_error *err)
{
    tr_stream *stream = calloc(1, bytes);
    if (!stream) {
        tr_fail_memory(err);
        return NULL;
    }
    *stream = (tr_stream){pull, release, .below = *top};
    return *top = stream;
}

static bool pull_file(tr_stream *stream, char *out, size_t length, size_t *got, tr_error *err)
{
    file_stream *self = (file_stream *)stream;
    *got = 0;
    if (stream->pulled == self->end) return true;
    if (!tr_file_read(self->file, stream->pulled, out, length, got, err)) return false;
    if (*got < length) self->end = stream->pulled + *got;
    return true;
}

bool tr_stream_push_file(tr_stream **top, const tr_file *file, uint64_t offset, tr_error *err)
{
    file_stream *self = tr_stream_push(top, sizeof *self, pull_file, NULL, err);
    if (self) *self = (file_stream){{.pull = pull_file, .pulled = offset}, file, UINT64_MAX};
    return self;
}

void tr_stream_free(tr_stream *top)
{
    for (tr_stream *below; top; top = below) {
        below = top->below;
        if (top->release) top->release(top);
        free(top->buffer);
        free(top);
    }
}

bool tr_stream_refill(tr_stream *stream, size_t length, tr_error *err)
{
    if (!stream->buffer && !(stream->buffer = malloc(TR_STREAM_BUFFER_BYTES)))
        return tr_fail_memory(err);
    if (stream->left) memmove(stream->buffer, stream->at, stream->left);
    stream->at = stream->buffer;
    size_t got;
    if (!stream->pull(stream, stream->at + stream->left, length - stream->left, &got, err))
        return false;
    stream->pulled += got;
    stream->left += got;
    return true;
}

bool tr_stream_read(tr_stream *stream, char *out, size_t length, size_t *got, tr_error *err)
{
    size_t step = 1;
    for (*got = 0; *got < length && step; *got += step) {
        size_t room = length - *got;
        if (!stream->left && room < LEAST_PULL_BYTES &&
            !tr_stream_refill(stream, LEAST_PULL_BYTES, err))
            return false;
        if (stream->left || room < LEAST_PULL_BYTES) {
            step = tr_min_size(stream->left, room);
            memcpy(out + *got, stream->at, step);
            stream->at += step;
            stream->left -= step;
        } else {
            if (!stream->pull(stream, out + *got, room, &step, err)) return false;
            stream->pulled += step;
        }
    }
    return true;
}
