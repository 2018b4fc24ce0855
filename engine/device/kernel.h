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

/* Queues the kernel; with no items it does nothing. */
bool tr_launch(tr_stream *stream, cl_kernel kernel, tr_grid grid, const tr_arg *args, size_t count,
               tr_error *err);

#define TR_LAUNCH(stream, kernel, grid, err, ...)                  \
    tr_launch(stream, kernel, grid, (const tr_arg[]){__VA_ARGS__}, \
              sizeof((const tr_arg[]){__VA_ARGS__}) / sizeof(tr_arg), err)

#endif
