/* Building and launching OpenCL kernels. */
#ifndef TR_KERNEL_H
#define TR_KERNEL_H

#include "engine/device/device.h"

/* Makes *kernel from `source` unless it is already set; start it NULL. Lines of the form
 * #include "kernels/..." bring in embedded files, and TR_GPU_SHAPES and TR_NVIDIA are defined as 0
 * or 1. Programs are cached in the device and on disk. A kernel belongs to one thread. */
bool tr_kernel_open(tr_device *device, const char *source, const char *name, cl_kernel *kernel,
                    tr_error *err);

/* Accepts NULL. */
void tr_kernel_close(cl_kernel kernel);

/* A kernel in a file of kernels/, which is compiled with these numbers defined. */
typedef struct {
    const char *file;
    const char *name;
    size_t group; /* TR_GROUP: the work-items of a work-group */
    size_t items; /* TR_ITEMS: the values that each of them holds */
    int form;     /* TR_FORM: a variant, which the file explains */
    /* TR_MOST_REGISTERS: a limit for each work-item on NVIDIA, so that several large work-groups
     * fit a compute unit; or 0 */
    int most_registers;
} tr_kernel;

/* Opens it on first use, and the stream keeps it. NULL on failure. */
cl_kernel tr_stream_kernel(tr_stream *stream, tr_kernel kernel, tr_error *err);

/* Releases the programs that a device has built. */
void tr_programs_free(tr_device *device);

typedef struct {
    size_t bytes;
    const void *value;
} tr_arg;

#define TR_BUFFER(buffer) ((tr_arg){sizeof(cl_mem), &(buffer)->mem})
#define TR_U32(number) ((tr_arg){sizeof(cl_uint), &(cl_uint){(cl_uint)(number)}})
#define TR_U64(number) ((tr_arg){sizeof(cl_ulong), &(cl_ulong){(cl_ulong)(number)}})
#define TR_F64(number) ((tr_arg){sizeof(cl_double), &(cl_double){(number)}})

/* `items` is rounded up to whole groups, so kernels guard their range. Keep `group` the same for a
 * kernel: PoCL compiles it again for each size. `layers` is dimension 1, where 0 means one. */
typedef struct {
    size_t items;
    size_t group;
    size_t layers;
} tr_grid;

/* The values that one work-group holds. */
static inline size_t tr_tile_length(tr_kernel kernel)
{
    return kernel.group * kernel.items;
}

static inline tr_grid tr_grid_of(tr_kernel kernel, size_t groups, size_t layers)
{
    return (tr_grid){groups * kernel.group, kernel.group, layers};
}

/* Queues the kernel; with no items it does nothing. A NULL kernel has failed to open, and `err` is
 * left saying why. */
bool tr_launch(tr_stream *stream, cl_kernel kernel, tr_grid grid, const tr_arg *args, size_t count,
               tr_error *err);

#define TR_LAUNCH(stream, kernel, grid, err, ...)                  \
    tr_launch(stream, kernel, grid, (const tr_arg[]){__VA_ARGS__}, \
              sizeof((const tr_arg[]){__VA_ARGS__}) / sizeof(tr_arg), err)

#define TR_ENQUEUE(stream, kernel, grid, err, ...) \
    TR_LAUNCH(stream, tr_stream_kernel(stream, kernel, err), grid, err, __VA_ARGS__)

#endif
