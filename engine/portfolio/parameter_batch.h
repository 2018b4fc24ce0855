/* A batch is the tiles of one launch: their sets, their panels and their constants, on the device.
 */
#ifndef TR_TILES_H
#define TR_TILES_H

#include "engine/portfolio/matrix_cache.h"
#include "kernels/portfolio/portfolio.h"

#define TR_NO_SET SIZE_MAX

/* Start zeroed. Each member of each tile is a line. */
typedef struct {
    tr_stream stream;
    tr_strategy *strategy;
    tr_tiling tiling;
    tr_panels *panels;
    size_t line_capacity;
    size_t line_count;
    size_t *sets; /* of each line; TR_NO_SET where it only fills its tile */
    uint64_t *starts;
    double *constants;
    tr_buffer device_starts;
    tr_buffer device_constants;
} tr_tiles;

/* Borrows its arguments. Free the batch after a failure too. */
bool tr_tiles_open(tr_tiles *batch, tr_device *device, const tr_market *market,
                   tr_strategy *strategy, const tr_timetable *timetable, tr_error *err);
void tr_tiles_free(tr_tiles *batch);

/* Replaces the batch with as many tiles from *tile on as fit, and moves *tile past them. `wanted`
 * has a byte for each set, or is NULL for all. No lines means that no wanted set is left. Wait for
 * the stream before the next call. */
bool tr_tiles_next(tr_tiles *batch, const unsigned char *wanted, size_t *tile, tr_error *err);

/* Replaces the batch with one set, as line 0. */
bool tr_tiles_single(tr_tiles *batch, size_t set, tr_error *err);

static inline size_t tr_tiles_count(const tr_tiles *batch)
{
    return batch->line_count / tr_tiling_members(&batch->tiling);
}

#endif
