/* One turn of the live loop: what arrived, and what was decided about it. The journal keeps steps,
 * and recovery applies them again, so it repeats every decision without asking the clock. */
#ifndef TR_LIVE_STEP_H
#define TR_LIVE_STEP_H

#include "engine/base/batch.h"

typedef enum {
    TR_TICK_ACCEPTED,
    TR_TICK_LATE,    /* its bar had closed */
    TR_TICK_AHEAD,   /* dated far ahead of the ticks around it */
    TR_TICK_OVERLAP, /* the warm-up input already had it */
    TR_TICK_DOUBTED, /* dated far ahead; the next ticks will tell. Listed in each step until then */
    TR_VERDICTS
} tr_verdict;

/* Borrows all that it points to. */
typedef struct {
    int64_t wall_ns;
    int64_t closed_ns; /* after these ticks, the bars that end at or before this are closed */
    bool recorded;     /* the sender replays old data, whatever its dates */
    tr_batch ticks[TR_VERDICTS]; /* each in the order of arrival */
    const char *streams;         /* how far the receiver got in each numbered stream */
    size_t stream_bytes;
} tr_live_step;

#endif
