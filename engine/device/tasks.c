#include "engine/device/tasks.h"

static bool open_queues(tr_tasks *tasks, tr_device *device, tr_error *err)
{
    bool out_of_order = device->info.offers_out_of_order && !device->info.is_nvidia;
    while (tasks->queue_count < (out_of_order ? 1 : TR_TASK_QUEUES)) {
        cl_int status;
        cl_command_queue queue = clCreateCommandQueue(
            device->context, device->info.id,
            out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, &status);
        if (!TR_CL_OK(err, status, "create a queue")) return false;
        tasks->queues[tasks->queue_count++] = (tr_stream){.device = device, .queue = queue};
    }
    return true;
}

/* Makes each of `waiting` wait for what `first` holds. */
static bool order(const tr_stream *first, const tr_stream *waiting, size_t count, tr_error *err)
{
    cl_event done = NULL;
    cl_int status = clEnqueueMarkerWithWaitList(first->queue, 0, NULL, &done);
    if (status == CL_SUCCESS) status = clFlush(first->queue);
    for (size_t i = 0; i < count && status == CL_SUCCESS; i++)
        status = clEnqueueBarrierWithWaitList(waiting[i].queue, 1, &done, NULL);
    if (done) clReleaseEvent(done);
    return TR_CL_OK(err, status, "order the device's queues");
}

bool tr_tasks_begin(tr_tasks *tasks, tr_stream *stream, tr_error *err)
{
    tasks->given = 0;
    return open_queues(tasks, stream->device, err) &&
           order(stream, tasks->queues, tasks->queue_count, err);
}

tr_stream *tr_tasks_next(tr_tasks *tasks)
{
    return &tasks->queues[tasks->given++ % tasks->queue_count];
}

bool tr_tasks_end(tr_tasks *tasks, tr_stream *stream, tr_error *err)
{
    for (size_t i = 0; i < tasks->queue_count && i < tasks->given; i++)
        if (!order(&tasks->queues[i], stream, 1, err)) return false;
    return true;
}

void tr_tasks_close(tr_tasks *tasks)
{
    for (size_t i = 0; i < tasks->queue_count; i++)
        tr_stream_close(&tasks->queues[i]);
    tasks->queue_count = 0;
}
