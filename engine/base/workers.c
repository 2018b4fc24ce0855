#include "engine/base/workers.h"

#include "engine/base/clock.h"
#include "engine/base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

/* An eager thread that runs out of work stays awake for this long, and yields its core to any other
 * thread meanwhile. */
enum { AWAKE_NS = 300000, PAUSES_PER_YIELD = 256 };

struct tr_workers {
    pthread_mutex_t turn; /* held for a whole list */
    pthread_mutex_t lock; /* for sleeping and waking */
    pthread_cond_t is_roused, is_done;
    size_t count;
    int64_t awake_ns;
    size_t started;         /* threads */
    atomic_size_t numbered; /* those that have taken their number */
    atomic_size_t sleeping;
    _Atomic int64_t awake_until_ns;
    atomic_bool stopping;

    /* The list in hand. It cannot change while a thread holds one of its tasks. */
    tr_task_fn *run;
    void *context;
    size_t length;
    atomic_size_t untaken, unfinished;
    tr_error failure;
    atomic_bool failed;

    pthread_t threads[];
};

size_t tr_usable_cores(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores)) return 1;
    return tr_min_size((size_t)CPU_COUNT(&cores), 32);
}

/* The lock keeps the call from falling between a sleeper's last look and its sleep. */
static void wake(tr_workers *workers, pthread_cond_t *condition, bool all)
{
    pthread_mutex_lock(&workers->lock);
    pthread_mutex_unlock(&workers->lock);
    (all ? pthread_cond_broadcast : pthread_cond_signal)(condition);
}

static void take_tasks(tr_workers *workers, size_t worker)
{
    for (size_t left = workers->untaken; left;) {
        if (!atomic_compare_exchange_weak(&workers->untaken, &left, left - 1)) continue;
        tr_error err;
        if (!workers->failed &&
            !workers->run(workers->context, workers->length - left, worker, &err) &&
            !atomic_exchange(&workers->failed, true))
            workers->failure = err;
        workers->awake_until_ns = tr_steady_ns() + workers->awake_ns;
        if (--workers->unfinished == 0 && worker) wake(workers, &workers->is_done, false);
        left = workers->untaken;
    }
}

static bool may_sleep(const tr_workers *workers)
{
    return !workers->untaken && !workers->stopping && tr_steady_ns() > workers->awake_until_ns;
}

/* Waking a thread costs the waker too, so the caller of eager ones wakes one, and that the rest. */
static void sleep_until_roused(tr_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->sleeping++;
    while (may_sleep(workers))
        pthread_cond_wait(&workers->is_roused, &workers->lock);
    workers->sleeping--;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_broadcast(&workers->is_roused);
}

/* Leaves the core's circuits to its other hardware thread. */
static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void stay_awake(const tr_workers *workers)
{
    for (int i = 0; i < PAUSES_PER_YIELD; i++) {
        if (workers->untaken) return;
        relax();
    }
    sched_yield();
}

static void *work(void *context)
{
    tr_workers *workers = context;
    for (size_t worker = ++workers->numbered; !workers->stopping;) {
        take_tasks(workers, worker);
        if (may_sleep(workers))
            sleep_until_roused(workers);
        else
            stay_awake(workers);
    }
    return NULL;
}

tr_workers *tr_workers_new(size_t count, tr_error *err)
{
    tr_workers *workers = tr_allocate(sizeof *workers + count * sizeof(pthread_t), err);
    if (!workers) return NULL;
    workers->count = tr_max_size(count, 1);
    pthread_mutex_init(&workers->turn, NULL);
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->is_roused, NULL);
    pthread_cond_init(&workers->is_done, NULL);
    return workers;
}

void tr_workers_free(tr_workers *workers)
{
    if (!workers) return;
    workers->stopping = true;
    wake(workers, &workers->is_roused, true);
    for (size_t i = 0; i < workers->started; i++)
        pthread_join(workers->threads[i], NULL);
    pthread_cond_destroy(&workers->is_roused);
    pthread_cond_destroy(&workers->is_done);
    pthread_mutex_destroy(&workers->turn);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}

void tr_workers_make_eager(tr_workers *workers)
{
    if (workers) workers->awake_ns = AWAKE_NS;
}

void tr_workers_rouse(tr_workers *workers)
{
    if (!workers) return;
    workers->awake_until_ns = tr_steady_ns() + workers->awake_ns;
    if (workers->sleeping) wake(workers, &workers->is_roused, !workers->awake_ns);
}

/* `threads` does not count the caller's. */
static void begin(tr_workers *workers, size_t count, size_t threads, tr_task_fn *run, void *context)
{
    pthread_mutex_lock(&workers->turn);
    while (workers->started < tr_min_size(workers->count - 1, threads) &&
           pthread_create(&workers->threads[workers->started], NULL, work, workers) == 0)
        workers->started++;
    workers->run = run;
    workers->context = context;
    workers->failed = false;
    workers->unfinished = workers->length = count;
    workers->untaken = count;
    tr_workers_rouse(workers);
}

void tr_workers_begin(tr_workers *workers, size_t count, tr_task_fn *run, void *context)
{
    begin(workers, count, count, run, context);
}

bool tr_workers_finish(tr_workers *workers, tr_error *err)
{
    take_tasks(workers, 0);
    while (workers->unfinished && !may_sleep(workers))
        relax();
    pthread_mutex_lock(&workers->lock);
    while (workers->unfinished)
        pthread_cond_wait(&workers->is_done, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
    bool ok = !workers->failed;
    if (!ok) *err = workers->failure;
    pthread_mutex_unlock(&workers->turn);
    return ok;
}

bool tr_workers_run(tr_workers *workers, size_t count, tr_task_fn *run, void *context,
                    tr_error *err)
{
    if (workers && workers->count > 1 && count > 1) {
        begin(workers, count, count - 1, run, context);
        return tr_workers_finish(workers, err);
    }
    bool ok = true;
    for (size_t task = 0; ok && task < count; task++)
        ok = run(context, task, 0, err);
    return ok;
}
