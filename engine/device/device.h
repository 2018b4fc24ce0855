/* Devices, their memory and their queues. Memory calls work on the scalar device too. */
#ifndef TR_DEVICE_H
#define TR_DEVICE_H

#include "engine/base/notes.h"
#include "engine/base/workers.h"
#include "kernels/strategy.h"

#include <CL/cl.h>
#include <pthread.h>

typedef enum { TR_DEVICE_SCALAR, TR_DEVICE_CPU, TR_DEVICE_GPU } tr_device_kind;

typedef struct {
    tr_device_kind kind;
    bool has_doubles;
    bool is_nvidia;
    bool is_pocl;
    bool is_intel_cpu;
    bool is_integrated; /* a GPU that shares the host's memory */
    bool offers_out_of_order;
    char name[160];
    char driver[160];
    cl_device_id id;
    size_t compute_units;
    size_t max_group_size;
    size_t local_bytes;
    size_t max_buffer_bytes;
    size_t memory_bytes;
} tr_device_info;

#define TR_PASSED_OVER_BYTES 336

struct tr_device {
    tr_device_info info;
    /* Many small work-items rather than few long ones. TICKRANK_SHAPES=gpu or cpu overrides it, so
     * that a machine with no GPU can test those shapes. */
    bool gpu_shapes;
    cl_context context;
    pthread_mutex_t building;
    struct tr_built_program *programs;
    char passed_over[TR_PASSED_OVER_BYTES]; /* why a better device is not used, or empty */
    size_t threads;
    tr_workers *workers;        /* or NULL */
    struct tr_standby *standby; /* or NULL */
    tr_device *successor;       /* that the work has moved to, or NULL */
};

/* Lets the host's part of its work, which on the scalar device is all of it, use so many threads,
 * or with 0 one for each core. Call it before any work. Until then it has only the caller's. */
void tr_device_set_threads(tr_device *device, size_t count);

/* Into how many tasks to cut work that would take one thread about so long. */
size_t tr_device_task_count(const tr_device *device, size_t nanoseconds);

/* tr_workers_run with its threads. Any thread may call it, but no task. */
bool tr_device_share(tr_device *device, size_t count, tr_task_fn *run, void *context,
                     tr_error *err);

/* Whether it takes the largest work-groups that the sorts and ranks use, and their local memory. */
static inline bool tr_is_roomy(const tr_device *device)
{
    return device->gpu_shapes && device->info.local_bytes >= 48 << 10 &&
           device->info.max_group_size >= 512;
}

#define TR_MAX_DEVICES 64

/* Lists the OpenCL devices, in the order that indexes name them. No driver gives none. */
size_t tr_device_list(tr_device_info out[TR_MAX_DEVICES]);

/* A GPU comes before a CPU, and a discrete one before an integrated one. */
bool tr_device_is_better(const tr_device_info *a, const tr_device_info *b);

/* Opens the best device that works, of those whose kind has its bit in `kinds`. */
tr_device *tr_device_open_best(unsigned kinds, tr_error *err);

/* Adds a note if a better one was passed over. Accepts NULL. */
bool tr_device_report(const tr_device *device, tr_notes *notes, tr_error *err);

/* What to install when OpenCL has no usable device. */
extern const char tr_device_advice[];

/* Records a failing status by name. */
bool tr_cl_fail(tr_error *err, cl_int status, const char *action);
#define TR_CL_OK(err, status, action) \
    ((status) == CL_SUCCESS || (tr_cl_fail(err, status, action), tr_failed()))

/* Work that runs in order. Use from one thread at a time. */
typedef struct {
    tr_device *device;
    cl_command_queue queue;         /* NULL on the scalar device */
    struct tr_kept_kernel *kernels; /* that TR_ENQUEUE has opened */
    uint32_t strategies;            /* that its work has used */
} tr_stream;

bool tr_stream_open(tr_stream *stream, tr_device *device, tr_error *err);
/* Returns when all its work is done. */
bool tr_stream_wait(tr_stream *stream, tr_error *err);
/* The same before freeing what the work may be using, when a failure no longer matters. */
void tr_stream_drain(tr_stream *stream);
/* Waits first. Accepts a zeroed stream. */
void tr_stream_close(tr_stream *stream);

/* Device memory: `mem` under OpenCL, `host` on the scalar device. Start zeroed. */
typedef struct {
    cl_mem mem;
    void *host;
    size_t bytes;
} tr_buffer;

/* Makes it hold at least `bytes`. Growing discards its contents. */
bool tr_buffer_reserve(tr_stream *stream, tr_buffer *buffer, size_t bytes, tr_error *err);
/* The same, but keeps its contents and zeroes the rest. */
bool tr_buffer_extend(tr_stream *stream, tr_buffer *buffer, size_t bytes, tr_error *err);
/* Gives an empty one zeroed memory of the host, whatever the device. */
bool tr_buffer_on_host(tr_stream *stream, tr_buffer *buffer, size_t bytes, tr_error *err);
void tr_buffer_free(tr_buffer *buffer);

/* These only queue the work: leave the host's side alone until tr_stream_wait. Offsets are bytes.
 */
bool tr_buffer_write(tr_stream *stream, tr_buffer *to, size_t offset, const void *from,
                     size_t bytes, tr_error *err);
bool tr_buffer_read(tr_stream *stream, const tr_buffer *from, size_t offset, void *to, size_t bytes,
                    tr_error *err);
bool tr_buffer_copy(tr_stream *stream, const tr_buffer *from, size_t from_offset, tr_buffer *to,
                    size_t to_offset, size_t bytes, tr_error *err);
/* Reserves, then writes from the start. */
bool tr_buffer_upload(tr_stream *stream, tr_buffer *to, const void *from, size_t bytes,
                      tr_error *err);
bool tr_buffer_zero(tr_stream *stream, tr_buffer *buffer, size_t offset, size_t bytes,
                    tr_error *err);

/* Host memory that the device transfers at full speed: pinned on a GPU. Start zeroed. */
typedef struct {
    void *host;
    size_t bytes;
    cl_mem mem;
} tr_pinned;

/* Makes it hold at least `bytes`. Growing waits for the stream and discards the contents. */
bool tr_pinned_reserve(tr_stream *stream, tr_pinned *pinned, size_t bytes, tr_error *err);
void tr_pinned_free(tr_stream *stream, tr_pinned *pinned);

#endif
