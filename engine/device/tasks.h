/* Independent kernels that may overlap, between two points of a stream. They share an out-of-order
 * queue where that overlaps work. NVIDIA offers one but runs it in order, so there, and where none
 * is offered, they take turns on several queues. */
#ifndef TR_TASKS_H
#define TR_TASKS_H

#include "engine/device/device.h"

#define TR_TASK_QUEUES 4

/* Start zeroed. */
typedef struct {
    tr_stream queues[TR_TASK_QUEUES];
    size_t queue_count;
    size_t given;
} tr_tasks;

/* The tasks that follow wait for what the stream holds now. */
bool tr_tasks_begin(tr_tasks *tasks, tr_stream *stream, tr_error *err);

/* Where to launch one more. */
tr_stream *tr_tasks_next(tr_tasks *tasks);

/* What the stream gets from now on waits for the tasks. */
bool tr_tasks_end(tr_tasks *tasks, tr_stream *stream, tr_error *err);

void tr_tasks_close(tr_tasks *tasks);

#endif
