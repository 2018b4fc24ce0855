/* Linked into the command in front of the calls that may fail for want of resources. Each run
 * fails the first call whose path is not yet in the file TICKRANK_FAILED_PATHS, and adds it. */
#include "engine/device/device.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A path is the call and its callers so far up, which reaches past the functions that grow arrays.
 */
enum { PATH_FRAMES = 5, MOST_PATHS = 1 << 16, LEAKED_STATUS = 98 };

static uint64_t failed_paths[MOST_PATHS];
static size_t failed_count;
static int record = -1;
static uintptr_t program_base;
static atomic_bool has_failed;
static atomic_long live_objects;

__attribute__((constructor)) static void read_paths(void)
{
    const char *path = getenv("TICKRANK_FAILED_PATHS");
    Dl_info info;
    if (!path || !dladdr(failed_paths, &info)) return;
    program_base = (uintptr_t)info.dli_fbase;
    record = open(path, O_RDWR | O_APPEND);
    ssize_t bytes = read(record, failed_paths, sizeof failed_paths);
    failed_count = bytes < 0 ? 0 : (size_t)bytes / sizeof *failed_paths;
}

/* The driver's own memory is hidden from the leak checker. */
__attribute__((destructor)) static void check_objects(void)
{
    if (live_objects == 0) return;
    fprintf(stderr, "%ld OpenCL objects leaked\n", (long)live_objects);
    _exit(LEAKED_STATUS);
}

static __attribute__((noinline)) bool fails(void)
{
    if (record < 0 || has_failed) return false;
    void *frames[PATH_FRAMES + 1];
    int count = backtrace(frames, PATH_FRAMES + 1);
    uint64_t path = 0;
    for (int i = 0; i < count; i++) {
        uintptr_t offset = (uintptr_t)frames[i] - program_base;
        if (offset < (uintptr_t)1 << 28) path = (path ^ offset) * 0x9e3779b97f4a7c15;
    }
    for (size_t i = 0; i < failed_count; i++)
        if (failed_paths[i] == path) return false;
    if (atomic_exchange(&has_failed, true) || write(record, &path, sizeof path) < 0) return false;
    errno = ENOMEM;
    return true;
}

#define WRAP(type, name, parameters)                         \
    type real_##name parameters __asm__("__real_" #name);    \
    type wrapped_##name parameters __asm__("__wrap_" #name); \
    type wrapped_##name parameters

#define MAY_FAIL(type, failure, name, parameters, ...)         \
    WRAP(type, name, parameters)                               \
    {                                                          \
        return fails() ? (failure) : real_##name(__VA_ARGS__); \
    }

#define CL_MAY_FAIL(...) MAY_FAIL(cl_int, CL_OUT_OF_RESOURCES, __VA_ARGS__)

/* Its last parameter is `status`. */
#define CL_CREATES(type, name, parameters, ...)                          \
    WRAP(type, name, parameters)                                         \
    {                                                                    \
        *status = CL_OUT_OF_HOST_MEMORY;                                 \
        type object = fails() ? NULL : real_##name(__VA_ARGS__, status); \
        live_objects += object != NULL;                                  \
        return object;                                                   \
    }

#define CL_RELEASES(type, name)       \
    WRAP(cl_int, name, (type object)) \
    {                                 \
        live_objects--;               \
        return real_##name(object);   \
    }

#define EVENTS cl_uint count, const cl_event *waits, cl_event *event
typedef cl_command_queue queue;
typedef void *thread_function(void *);
typedef void CL_CALLBACK context_callback(const char *, const void *, size_t, void *);
typedef void CL_CALLBACK build_callback(cl_program, void *);
typedef void CL_CALLBACK buffer_callback(cl_mem, void *);

MAY_FAIL(void *, NULL, malloc, (size_t a), a)
MAY_FAIL(void *, NULL, calloc, (size_t a, size_t b), a, b)
MAY_FAIL(void *, NULL, aligned_alloc, (size_t a, size_t b), a, b)
MAY_FAIL(void *, NULL, realloc, (void *a, size_t b), a, b)
MAY_FAIL(void *, NULL, reallocarray, (void *a, size_t b, size_t c), a, b, c)
MAY_FAIL(char *, NULL, strdup, (const char *a), a)
MAY_FAIL(char *, NULL, strndup, (const char *a, size_t b), a, b)
MAY_FAIL(int, EAGAIN, pthread_create,
         (pthread_t * a, const pthread_attr_t *b, thread_function *c, void *d), a, b, c, d)
MAY_FAIL(FILE *, NULL, fopen, (const char *a, const char *b), a, b)
MAY_FAIL(void *, NULL, opendir, (const char *a), a)
MAY_FAIL(int, -1, scandir, (const char *a, void *b, void *c, void *d), a, b, c, d)
MAY_FAIL(void *, NULL, tsearch, (const void *a, void *b, void *c), a, b, c)
MAY_FAIL(intptr_t, -1, iconv_open, (const char *a, const char *b), a, b)
MAY_FAIL(void *, NULL, dlopen, (const char *a, int b), a, b)
MAY_FAIL(void *, NULL, zmq_socket, (void *a, int b), a, b)

/* SQLite gets no memory for the length of one call, and so fails as it really would. */
static _Thread_local bool is_starved;
static sqlite3_mem_methods sqlite_memory;

static void *sqlite_take(int bytes)
{
    return is_starved ? NULL : sqlite_memory.xMalloc(bytes);
}

static void *sqlite_resize(void *old, int bytes)
{
    return is_starved ? NULL : sqlite_memory.xRealloc(old, bytes);
}

__attribute__((constructor)) static void ration_sqlite(void)
{
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
    sqlite3_mem_methods rationed = sqlite_memory;
    rationed.xMalloc = sqlite_take;
    rationed.xRealloc = sqlite_resize;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &rationed);
    sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0);
}

#define STARVES(type, name, parameters, ...)    \
    WRAP(type, name, parameters)                \
    {                                           \
        is_starved = fails();                   \
        type result = real_##name(__VA_ARGS__); \
        is_starved = false;                     \
        return result;                          \
    }

STARVES(int, sqlite3_open_v2, (const char *a, sqlite3 **b, int c, const char *d), a, b, c, d)
STARVES(int, sqlite3_exec, (sqlite3 * a, const char *b, void *c, void *d, char **e), a, b, c, d, e)
STARVES(int, sqlite3_prepare_v2, (sqlite3 * a, const char *b, int c, void *d, void *e), a, b, c, d,
        e)
STARVES(int, sqlite3_step, (sqlite3_stmt * a), a)
STARVES(const void *, sqlite3_column_text, (sqlite3_stmt * a, int b), a, b)
STARVES(const char *, sqlite3_column_name, (sqlite3_stmt * a, int b), a, b)
STARVES(sqlite3_str *, sqlite3_str_new, (sqlite3 * a), a)
STARVES(void *, sqlite3_malloc, (int a), a)

CL_CREATES(cl_context, clCreateContext,
           (const cl_context_properties *a, cl_uint b, const cl_device_id *c, context_callback *d,
            void *e, cl_int *status),
           a, b, c, d, e)
CL_CREATES(queue, clCreateCommandQueue,
           (cl_context a, cl_device_id b, cl_command_queue_properties c, cl_int *status), a, b, c)
CL_CREATES(cl_mem, clCreateBuffer,
           (cl_context a, cl_mem_flags b, size_t c, void *d, cl_int *status), a, b, c, d)
CL_CREATES(cl_kernel, clCreateKernel, (cl_program a, const char *b, cl_int *status), a, b)
CL_CREATES(cl_program, clCreateProgramWithSource,
           (cl_context a, cl_uint b, const char **c, const size_t *d, cl_int *status), a, b, c, d)
CL_CREATES(cl_program, clCreateProgramWithBinary,
           (cl_context a, cl_uint b, const cl_device_id *c, const size_t *d,
            const unsigned char **e, cl_int *f, cl_int *status),
           a, b, c, d, e, f)

CL_RELEASES(cl_context, clReleaseContext)
CL_RELEASES(queue, clReleaseCommandQueue)
CL_RELEASES(cl_mem, clReleaseMemObject)
CL_RELEASES(cl_kernel, clReleaseKernel)
CL_RELEASES(cl_program, clReleaseProgram)

CL_MAY_FAIL(clFlush, (queue a), a)
CL_MAY_FAIL(clBuildProgram,
            (cl_program a, cl_uint b, const cl_device_id *c, const char *d, build_callback *e,
             void *f),
            a, b, c, d, e, f)
CL_MAY_FAIL(clSetKernelArg, (cl_kernel a, cl_uint b, size_t c, const void *d), a, b, c, d)
CL_MAY_FAIL(clSetMemObjectDestructorCallback, (cl_mem a, buffer_callback *b, void *c), a, b, c)
CL_MAY_FAIL(clEnqueueMarkerWithWaitList, (queue a, EVENTS), a, count, waits, event)
CL_MAY_FAIL(clEnqueueBarrierWithWaitList, (queue a, EVENTS), a, count, waits, event)
CL_MAY_FAIL(clEnqueueCopyBuffer,
            (queue a, cl_mem b, cl_mem c, size_t d, size_t e, size_t f, EVENTS), a, b, c, d, e, f,
            count, waits, event)
CL_MAY_FAIL(clEnqueueFillBuffer,
            (queue a, cl_mem b, const void *c, size_t d, size_t e, size_t f, EVENTS), a, b, c, d, e,
            f, count, waits, event)
CL_MAY_FAIL(clEnqueueNDRangeKernel,
            (queue a, cl_kernel b, cl_uint c, const size_t *d, const size_t *e, const size_t *f,
             EVENTS),
            a, b, c, d, e, f, count, waits, event)

/* Memory lent to a transfer must last until a queue is finished. Looking then finds what would
 * otherwise show only when the driver is slow. */
static _Thread_local const volatile char *lent[1024];
static _Thread_local size_t lent_count;
static _Thread_local volatile char touched;

#define CL_TRANSFERS(name)                                                                  \
    WRAP(cl_int, name, (queue a, cl_mem b, cl_bool c, size_t d, size_t e, char *f, EVENTS)) \
    {                                                                                       \
        if (fails()) return CL_OUT_OF_RESOURCES;                                            \
        if (!c && lent_count < sizeof lent / sizeof *lent) lent[lent_count++] = f;          \
        return real_##name(a, b, c, d, e, f, count, waits, event);                          \
    }

CL_TRANSFERS(clEnqueueReadBuffer)
CL_TRANSFERS(clEnqueueWriteBuffer)

/* A queue that fails has still stopped. */
WRAP(cl_int, clFinish, (queue a))
{
    cl_int status = real_clFinish(a);
    while (lent_count > 0)
        touched = *lent[--lent_count];
    return fails() ? CL_OUT_OF_RESOURCES : status;
}
