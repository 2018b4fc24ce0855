/* The host's threads that work for a device. */
#include "engine/base/memory.h"
#include "engine/device/device.h"

enum {
    LEAST_TASK_NS = 50000, /* about what it takes to wake a thread */
    TASKS_PER_THREAD = 4   /* so that one slow thread holds up little */
};

void tr_device_set_threads(tr_device *device, size_t count)
{
    device->threads = count ? count : tr_usable_cores();
    tr_workers_free(device->workers);
    device->workers = device->threads > 1 ? tr_workers_new(device->threads, &(tr_error){0}) : NULL;
}

size_t tr_device_task_count(const tr_device *device, size_t nanoseconds)
{
    size_t most = device->threads > 1 ? TASKS_PER_THREAD * device->threads : 1;
    return tr_max_size(tr_min_size(nanoseconds / LEAST_TASK_NS, most), 1);
}

bool tr_device_share(tr_device *device, size_t count, tr_task_fn *run, void *context, tr_error *err)
{
    return tr_workers_run(device->workers, count, run, context, err);
}
