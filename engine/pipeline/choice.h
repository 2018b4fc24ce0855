/* What `--device auto` means. */
#ifndef TR_CHOICE_H
#define TR_CHOICE_H

#include "engine/base/queue.h"
#include "engine/exec/compute.h"

/* Opens the named device. "auto" or NULL is plain C with a standby, as engine/device/standby.h has
 * it. The caller owns the result. */
tr_device *tr_choose_moving_device(const char *name, tr_error *err);

/* The same with no standby. */
tr_device *tr_choose_plain_device(const char *name, tr_error *err);

/* The same for a live feed, where only the delay of each block counts. */
tr_device *tr_choose_live_device(const char *name, bool tick_by_tick, tr_error *err);

/* A GPU that opens on another thread while a study reads. Start zeroed. */
typedef struct {
    tr_queue *thread;
    tr_device *gpu;
} tr_early_device;

/* It does so if the study will take so many rows through its formulas that plain C cannot win. */
void tr_early_device_open(tr_early_device *early, const char *name, double rows);

/* Waits. Gives the GPU, which the caller owns, or NULL if none has opened. */
tr_device *tr_early_device_take(tr_early_device *early);

/* For a study that has read its rows on a device of tr_choose_plain_device, and will take them so
 * many times through the graph. It times a sample there. Gives that same device, or a new one that
 * the caller owns. A sweep of signals or weights `fuses`. */
tr_device *tr_choose_study_device(const char *name, const tr_compute_options *plain,
                                  const tr_batch *rows, uint64_t passes, bool fuses, tr_error *err);

#endif
