/* Computes the matrices of a fusion's specs, and keeps those that were used last. */
#ifndef TR_MATRIX_CACHE_H
#define TR_MATRIX_CACHE_H

#include "engine/portfolio/fusion.h"
#include "engine/portfolio/timetable.h"

#define TR_MAX_CACHED_MATRICES 1024

#define TR_SWEEP_KERNEL(called) ((tr_kernel){"portfolio/sweep.cl", .name = (called)})

/* Start zeroed. */
typedef struct {
    tr_buffer buffer; /* holds all the matrices */
    const tr_timetable *timetable;
    const tr_fusion *fusion;
    tr_compute *engines[TR_MAX_MATRIX_SPECS];
    tr_buffer rows;
    size_t slot_count;
    size_t spare_needed; /* slots that one more bundle may need */
    size_t pinned;       /* slots that were taken in this round */
    size_t pinned_for_ever;
    uint64_t round;
    struct tr_matrix_slot {
        XXH128_hash_t hash;
        uint64_t round; /* in which it was last taken; 0 while it is empty */
    } slots[TR_MAX_CACHED_MATRICES];
} tr_matrix_cache;

/* The most matrices that the device should be asked to hold. */
size_t tr_matrix_cache_limit(const tr_timetable *timetable);

/* Borrows its arguments. Free the cache after a failure too. */
bool tr_matrix_cache_open(tr_matrix_cache *cache, tr_stream *stream, const tr_timetable *timetable,
                          const tr_fusion *fusion, tr_error *err);
void tr_matrix_cache_free(tr_matrix_cache *cache);

/* Queues the spec's matrix under the strategy's bound set, unless it is there, and pins it until
 * the release. *start is its offset in the buffer, in doubles. */
bool tr_matrix_cache_take(tr_matrix_cache *cache, size_t spec, uint64_t *start, tr_error *err);

/* Whether the matrices of one more bundle can be pinned. */
bool tr_matrix_cache_has_room(const tr_matrix_cache *cache);

/* Returns when all that were taken are computed. */
bool tr_matrix_cache_wait(tr_matrix_cache *cache, tr_error *err);

/* Unpins them, so that others may replace them. No work that reads them may be under way. */
void tr_matrix_cache_release(tr_matrix_cache *cache);

/* Empties the cache of the matrices that depend on a parameter, but keeps the loaded bars. */
void tr_matrix_cache_forget(tr_matrix_cache *cache);

#endif
