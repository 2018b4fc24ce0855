/* Finding and opening devices. */
#include "engine/device/device.h"

#include "engine/base/memory.h"
#include "engine/device/kernel.h"
#include "engine/device/self_test.h"
#include "engine/device/standby.h"
#include "engine/options/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char tr_device_advice[] =
    "For the CPU, install PoCL (Debian and Ubuntu: apt install pocl-opencl-icd), which must be "
    "able to write to ~/.cache or POCL_CACHE_DIR. For a GPU, install its maker's OpenCL driver "
    "(nvidia-opencl-icd, rocm-opencl-icd or intel-opencl-icd). "
    "--device scalar needs no driver.";

static const char *status_name(cl_int status)
{
#define NAME(code) \
    case code:     \
        return #code
    switch (status) {
        NAME(CL_DEVICE_NOT_AVAILABLE);
        NAME(CL_COMPILER_NOT_AVAILABLE);
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAME(CL_OUT_OF_RESOURCES);
        NAME(CL_OUT_OF_HOST_MEMORY);
        NAME(CL_BUILD_PROGRAM_FAILURE);
        NAME(CL_MAP_FAILURE);
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAME(CL_INVALID_VALUE);
        NAME(CL_INVALID_COMMAND_QUEUE);
        NAME(CL_INVALID_MEM_OBJECT);
        NAME(CL_INVALID_BINARY);
        NAME(CL_INVALID_KERNEL_NAME);
        NAME(CL_INVALID_KERNEL);
        NAME(CL_INVALID_ARG_INDEX);
        NAME(CL_INVALID_ARG_SIZE);
        NAME(CL_INVALID_KERNEL_ARGS);
        NAME(CL_INVALID_WORK_GROUP_SIZE);
        NAME(CL_INVALID_BUFFER_SIZE);
    default:
        return "OpenCL error";
    }
#undef NAME
}

bool tr_cl_fail(tr_error *err, cl_int status, const char *action)
{
    return tr_fail(err, "cannot %s: %s (%d)", action, status_name(status), status);
}

/* Zero where the driver does not answer. The host is little-endian, so narrow answers fit. */
static size_t device_number(cl_device_id id, cl_device_info what)
{
    cl_ulong number = 0;
    return clGetDeviceInfo(id, what, sizeof number, &number, NULL) == CL_SUCCESS ? number : 0;
}

static tr_device_info describe(cl_platform_id platform, cl_device_id id)
{
    char name[1024] = "";
    char maker[1024] = "";
    char version[1024] = "";
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof maker - 1, maker, NULL);
    clGetDeviceInfo(id, CL_DRIVER_VERSION, sizeof version - 1, version, NULL);

    bool is_cpu = device_number(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
    tr_device_info info = {
        .kind = is_cpu ? TR_DEVICE_CPU : TR_DEVICE_GPU,
        .id = id,
        .has_doubles = device_number(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
        .is_nvidia = strstr(maker, "NVIDIA") != NULL,
        .is_integrated = !is_cpu && device_number(id, CL_DEVICE_HOST_UNIFIED_MEMORY),
        .is_intel_cpu = is_cpu && strstr(maker, "Intel") != NULL,
        .is_pocl = strstr(maker, "Portable Computing Language") != NULL,
        .offers_out_of_order =
            device_number(id, CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        .compute_units = device_number(id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .max_group_size = device_number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .local_bytes = device_number(id, CL_DEVICE_LOCAL_MEM_SIZE),
        .max_buffer_bytes = device_number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .memory_bytes = device_number(id, CL_DEVICE_GLOBAL_MEM_SIZE),
    };
    snprintf(info.name, sizeof info.name, "%s (%.140s)", is_cpu ? "cpu" : "gpu", name);
    snprintf(info.driver, sizeof info.driver, "%.80s %.70s", maker, version);
    return info;
}

static size_t list_devices(tr_device_info out[TR_MAX_DEVICES])
{
    enum { MAX_PLATFORMS = 16 };
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    size_t count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS) return 0;
    for (size_t p = 0; p < tr_min_size(platform_count, MAX_PLATFORMS); p++) {
        cl_device_id ids[TR_MAX_DEVICES];
        cl_uint found = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, TR_MAX_DEVICES, ids, &found)) continue;
        for (size_t i = 0; i < found && count < TR_MAX_DEVICES; i++)
            out[count++] = describe(platforms[p], ids[i]);
    }
    return count;
}

/* Drivers start at the first listing, and crash if a second thread lists meanwhile. Their state
 * belongs to the whole process, so this lock does too. */
static pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;

size_t tr_device_list(tr_device_info out[TR_MAX_DEVICES])
{
    pthread_mutex_lock(&driver_lock);
    size_t count = list_devices(out);
    pthread_mutex_unlock(&driver_lock);
    return count;
}

static tr_device *open_described(const tr_device_info *info, tr_error *err)
{
    tr_device *device = tr_allocate(sizeof *device, err);
    if (!device) return NULL;
    device->info = *info;
    device->threads = 1;
    pthread_mutex_init(&device->building, NULL);
    if (info->kind == TR_DEVICE_SCALAR) return device;

    const char *shapes = getenv("TICKRANK_SHAPES");
    device->gpu_shapes = shapes ? strcmp(shapes, "gpu") == 0 : info->kind == TR_DEVICE_GPU;
    cl_int status;
    device->context = clCreateContext(NULL, 1, &info->id, NULL, NULL, &status);
    if (TR_CL_OK(err, status, "open it") && tr_device_self_test(device, err)) return device;
    tr_error_prepend(err, "%s is unusable", info->name);
    tr_device_close(device);
    return NULL;
}

static tr_device *open_by_index(const char *name, tr_error *err)
{
    size_t index;
    const char *end = name;
    tr_device_info all[TR_MAX_DEVICES];
    if (!tr_scan_count(&end, 0, SIZE_MAX, &index) || *end)
        tr_fail_usage(err, "unknown device '%s': use auto, gpu, cpu, scalar or an index",
                      tr_show_text(name).text);
    else if (index >= tr_device_list(all))
        tr_fail(err, "there is no device %s: `tickrank devices` lists them", name);
    else if (!all[index].has_doubles)
        tr_fail(err, "%s is unusable: it has no doubles", all[index].name);
    else
        return open_described(&all[index], err);
    return NULL;
}

bool tr_device_is_better(const tr_device_info *a, const tr_device_info *b)
{
    if (a->kind != b->kind) return a->kind > b->kind;
    /* Makers count units differently, so an integrated GPU may claim more than a fast one has. */
    if (a->is_integrated != b->is_integrated) return b->is_integrated;
    return a->compute_units > b->compute_units;
}

/* Takes the best device of these kinds out of the list, by leaving it no doubles. */
static const tr_device_info *take_best(tr_device_info *all, size_t count, unsigned kinds,
                                       tr_device_info *taken)
{
    tr_device_info *best = NULL;
    for (tr_device_info *info = all; info < all + count; info++)
        if (info->has_doubles && kinds & 1U << info->kind &&
            (!best || tr_device_is_better(info, best)))
            best = info;
    if (!best) return NULL;
    *taken = *best;
    best->has_doubles = false;
    return taken;
}

tr_device *tr_device_open_best(unsigned kinds, tr_error *err)
{
    tr_device_info all[TR_MAX_DEVICES + 1], next;
    size_t count = kinds == 1U << TR_DEVICE_SCALAR ? 0 : tr_device_list(all);
    all[count++] = (tr_device_info){.kind = TR_DEVICE_SCALAR,
                                    .name = "scalar (plain C)",
                                    .has_doubles = true,
                                    .compute_units = 1,
                                    .max_buffer_bytes = SIZE_MAX / 2};
    tr_error first = {0};
    while (take_best(all, count, kinds, &next)) {
        tr_device *device = open_described(&next, err);
        if (device)
            snprintf(device->passed_over, sizeof device->passed_over, "%.320s", first.message);
        if (device || err->memory) return device;
        if (!*first.message) first = *err;
    }
    if (*first.message)
        tr_fail(err, "%s. --device scalar needs no driver", first.message);
    else
        tr_fail(err, "OpenCL has no %s device with doubles. %s",
                kinds & 1U << TR_DEVICE_GPU ? "gpu" : "cpu", tr_device_advice);
    return NULL;
}

tr_device *tr_device_open(const char *name, tr_error *err)
{
    static const char *const kinds[] = {"scalar", "cpu", "gpu"};
    for (unsigned kind = 0; kind < TR_COUNT(kinds); kind++)
        if (strcmp(name, kinds[kind]) == 0) return tr_device_open_best(1U << kind, err);
    return open_by_index(name, err);
}

bool tr_device_report(const tr_device *device, tr_notes *notes, tr_error *err)
{
    return !device || tr_notes_add(notes, "device_passed_over", *device->passed_over != '\0', err,
                                   "%s; using %s", device->passed_over, tr_device_name(device));
}

const char *tr_device_name(const tr_device *device)
{
    return (device->successor ? device->successor : device)->info.name;
}

void tr_device_close(tr_device *device)
{
    if (!device) return;
    tr_standby_free(device->standby);
    tr_device_close(device->successor);
    tr_programs_free(device);
    if (device->context) clReleaseContext(device->context);
    tr_workers_free(device->workers);
    pthread_mutex_destroy(&device->building);
    free(device);
}
