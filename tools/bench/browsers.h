/* Clients that ask a live run's board for what its page does, as often as the page does. Each
 * charts a symbol of its own, and every other one shows all the rows. */
#ifndef TR_BENCH_BROWSERS_H
#define TR_BENCH_BROWSERS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { BROWSERS = 10 };

/* Start zeroed, with the board's port on loopback. */
typedef struct {
    int port;
    pthread_t threads[BROWSERS];
    size_t started;
    atomic_size_t numbered;
    atomic_size_t served; /* those that have had a preview, and a block if they show all */
    atomic_bool stopping;
} browsers;

void browsers_open(browsers *all);

/* Says whether each was served to the end. */
bool browsers_close(browsers *all);

#endif
