/* Threads that share out a list of tasks. They start with the first list that needs them. */
#ifndef TR_WORKERS_H
#define TR_WORKERS_H

#include "engine/base/error.h"

/* The cores that this process may run on, up to 32. */
size_t tr_usable_cores(void);

/* Any thread may give it a list, but no task. It takes one list at a time. */
typedef struct tr_workers tr_workers;

/* `count` includes the caller's own thread. */
tr_workers *tr_workers_new(size_t count, tr_error *err);

/* Accepts NULL. */
void tr_workers_free(tr_workers *workers);

/* A sleeping thread takes some 50 us to wake. Where that matters more than a core's time, eager
 * ones stay awake a little after each list, and after being roused for one that is about to come.
 * Make them so before the first list. Both accept NULL. */
void tr_workers_make_eager(tr_workers *workers);
void tr_workers_rouse(tr_workers *workers);

/* `worker` is below the count, and no two tasks run at once with the same. */
typedef bool tr_task_fn(void *context, size_t task, size_t worker, tr_error *err);

/* Runs the tasks from 0 to count - 1, and returns when all have ended. After a failure no more are
 * begun. With no workers, or if threads cannot be had, the caller's does it all. */
bool tr_workers_run(tr_workers *workers, size_t count, tr_task_fn *run, void *context,
                    tr_error *err);

/* The same in two calls, between which the caller is free. The second takes what is left. */
void tr_workers_begin(tr_workers *workers, size_t count, tr_task_fn *run, void *context);
bool tr_workers_finish(tr_workers *workers, tr_error *err);

#endif
