/* Streams and the memory that they move. */
#include "engine/base/memory.h"
#include "engine/device/device.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 128 };

/* Kernels stride through large buffers, which on small pages costs a miss at every step. */
static void *allocate_on_host(size_t bytes)
{
    if (bytes < TR_HUGE_PAGE_BYTES) return aligned_alloc(ALIGNMENT, bytes);
    bytes = tr_round_up(bytes, TR_HUGE_PAGE_BYTES);
    void *memory = aligned_alloc(TR_HUGE_PAGE_BYTES, bytes);
    if (memory) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void CL_CALLBACK free_on_host(cl_mem mem, void *memory)
{
    (void)mem;
    free(memory);
}

static bool create_buffer(tr_device *device, tr_buffer *buffer, size_t bytes, tr_error *err)
{
    bool lends = device->info.kind == TR_DEVICE_CPU && bytes >= TR_HUGE_PAGE_BYTES;
    void *memory = lends ? allocate_on_host(bytes) : NULL;
    if (lends && !memory) return tr_fail_memory(err);
    cl_int status;
    cl_mem_flags flags = CL_MEM_READ_WRITE | (lends ? CL_MEM_USE_HOST_PTR : 0);
    buffer->mem = clCreateBuffer(device->context, flags, bytes, memory, &status);
    if (lends && status == CL_SUCCESS)
        status = clSetMemObjectDestructorCallback(buffer->mem, free_on_host, memory);
    if (TR_CL_OK(err, status, "allocate device memory")) return true;
    tr_buffer_free(buffer);
    free(memory);
    return false;
}

bool tr_stream_open(tr_stream *stream, tr_device *device, tr_error *err)
{
    *stream = (tr_stream){.device = device};
    if (!device->context) return true;
    cl_int status;
    stream->queue = clCreateCommandQueue(device->context, device->info.id, 0, &status);
    return TR_CL_OK(err, status, "create a queue");
}

bool tr_stream_wait(tr_stream *stream, tr_error *err)
{
    cl_int status = stream->queue ? clFinish(stream->queue) : CL_SUCCESS;
    return TR_CL_OK(err, status, "finish the device's work");
}

void tr_stream_drain(tr_stream *stream)
{
    if (stream->queue) clFinish(stream->queue);
}

static size_t grown_bytes(const tr_device *device, size_t held, size_t needed)
{
    size_t roomy = tr_min_size(held + held / 2, device->info.max_buffer_bytes) / ALIGNMENT;
    return tr_max_size(roomy * ALIGNMENT, tr_round_up(tr_max_size(needed, 1), ALIGNMENT));
}

static bool allocate(tr_device *device, tr_buffer *buffer, size_t bytes, tr_error *err)
{
    if (bytes > device->info.max_buffer_bytes)
        return tr_fail(err, "this needs a buffer of %zu MiB, and %s allows %zu MiB", bytes >> 20,
                       device->info.name, device->info.max_buffer_bytes >> 20);
    if (device->context) {
        if (!create_buffer(device, buffer, bytes, err)) return false;
    } else {
        buffer->host = allocate_on_host(bytes);
        if (!buffer->host) return tr_fail_memory(err);
    }
    buffer->bytes = bytes;
    return true;
}

bool tr_buffer_reserve(tr_stream *stream, tr_buffer *buffer, size_t bytes, tr_error *err)
{
    if (buffer->bytes && bytes <= buffer->bytes) return true;
    bytes = grown_bytes(stream->device, buffer->bytes, bytes);
    tr_buffer_free(buffer);
    return allocate(stream->device, buffer, bytes, err);
}

bool tr_buffer_extend(tr_stream *stream, tr_buffer *buffer, size_t bytes, tr_error *err)
{
    if (buffer->bytes && bytes <= buffer->bytes) return true;
    tr_buffer grown = {0};
    bool ok =
        allocate(stream->device, &grown, grown_bytes(stream->device, buffer->bytes, bytes), err) &&
        tr_buffer_copy(stream, buffer, 0, &grown, 0, buffer->bytes, err) &&
        tr_buffer_zero(stream, &grown, buffer->bytes, grown.bytes - buffer->bytes, err);
    tr_buffer_free(ok ? buffer : &grown);
    if (ok) *buffer = grown;
    return ok;
}

bool tr_buffer_on_host(tr_stream *stream, tr_buffer *buffer, size_t bytes, tr_error *err)
{
    buffer->bytes = grown_bytes(stream->device, 0, bytes);
    buffer->host = allocate_on_host(buffer->bytes);
    return buffer->host ? tr_buffer_zero(stream, buffer, 0, bytes, err) : tr_fail_memory(err);
}

void tr_buffer_free(tr_buffer *buffer)
{
    if (buffer->mem) clReleaseMemObject(buffer->mem);
    free(buffer->host);
    buffer->mem = NULL;
    buffer->host = NULL;
    buffer->bytes = 0;
}

bool tr_buffer_write(tr_stream *stream, tr_buffer *to, size_t offset, const void *from,
                     size_t bytes, tr_error *err)
{
    if (bytes == 0) return true;
    if (to->host) {
        memcpy((char *)to->host + offset, from, bytes);
        return true;
    }
    cl_int status =
        clEnqueueWriteBuffer(stream->queue, to->mem, CL_FALSE, offset, bytes, from, 0, NULL, NULL);
    return TR_CL_OK(err, status, "write to the device");
}

bool tr_buffer_upload(tr_stream *stream, tr_buffer *to, const void *from, size_t bytes,
                      tr_error *err)
{
    return tr_buffer_reserve(stream, to, bytes, err) &&
           tr_buffer_write(stream, to, 0, from, bytes, err);
}

bool tr_buffer_read(tr_stream *stream, const tr_buffer *from, size_t offset, void *to, size_t bytes,
                    tr_error *err)
{
    if (bytes == 0) return true;
    if (from->host) {
        memcpy(to, (const char *)from->host + offset, bytes);
        return true;
    }
    cl_int status =
        clEnqueueReadBuffer(stream->queue, from->mem, CL_FALSE, offset, bytes, to, 0, NULL, NULL);
    return TR_CL_OK(err, status, "read from the device");
}

bool tr_buffer_copy(tr_stream *stream, const tr_buffer *from, size_t from_offset, tr_buffer *to,
                    size_t to_offset, size_t bytes, tr_error *err)
{
    if (bytes == 0) return true;
    if (to->host)
        return tr_buffer_read(stream, from, from_offset, (char *)to->host + to_offset, bytes, err);
    cl_int status = clEnqueueCopyBuffer(stream->queue, from->mem, to->mem, from_offset, to_offset,
                                        bytes, 0, NULL, NULL);
    return TR_CL_OK(err, status, "copy on the device");
}

typedef struct {
    char *start;
    size_t bytes;
} host_range;

static bool zero_page(void *context, size_t page, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    const host_range *range = context;
    size_t at = page * TR_HUGE_PAGE_BYTES;
    memset(range->start + at, 0, tr_min_size(TR_HUGE_PAGE_BYTES, range->bytes - at));
    return true;
}

bool tr_buffer_zero(tr_stream *stream, tr_buffer *buffer, size_t offset, size_t bytes,
                    tr_error *err)
{
    static const char zeros[8];
    if (bytes == 0) return true;
    if (buffer->host)
        return tr_device_share(stream->device, tr_divide_up(bytes, TR_HUGE_PAGE_BYTES), zero_page,
                               &(host_range){(char *)buffer->host + offset, bytes}, err);
    size_t unit = (offset | bytes) % 8 == 0 ? 8 : (offset | bytes) % 4 == 0 ? 4 : 1;
    cl_int status =
        clEnqueueFillBuffer(stream->queue, buffer->mem, zeros, unit, offset, bytes, 0, NULL, NULL);
    return TR_CL_OK(err, status, "clear device memory");
}

bool tr_pinned_reserve(tr_stream *stream, tr_pinned *pinned, size_t bytes, tr_error *err)
{
    if (pinned->bytes && bytes <= pinned->bytes) return true;
    bytes = grown_bytes(stream->device, pinned->bytes, bytes);
    tr_pinned_free(stream, pinned);
    if (stream->device->info.kind == TR_DEVICE_GPU) {
        cl_int status;
        pinned->mem =
            clCreateBuffer(stream->device->context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &status);
        if (!TR_CL_OK(err, status, "allocate pinned memory")) return false;
        pinned->host =
            clEnqueueMapBuffer(stream->queue, pinned->mem, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               bytes, 0, NULL, NULL, &status);
        if (!TR_CL_OK(err, status, "map pinned memory")) return false;
    } else {
        pinned->host = allocate_on_host(bytes);
        if (!pinned->host) return tr_fail_memory(err);
    }
    pinned->bytes = bytes;
    return true;
}

void tr_pinned_free(tr_stream *stream, tr_pinned *pinned)
{
    if (pinned->mem && pinned->host)
        clEnqueueUnmapMemObject(stream->queue, pinned->mem, pinned->host, 0, NULL, NULL);
    tr_stream_drain(stream);
    if (pinned->mem)
        clReleaseMemObject(pinned->mem);
    else
        free(pinned->host);
    *pinned = (tr_pinned){0};
}
