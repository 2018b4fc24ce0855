/* Computes the matrices of a fusion's specs, and keeps those that were used last. */
#ifndef TR_MATRIX_CACHE_H
#define TR_MATRIX_CACHE_H

#include "engine/portfolio/fusion.h"
#include "engine/portfolio/lines.h"
#include "engine/portfolio/shelf.h"

/* Start zeroed. */
typedef struct {
    tr_buffer buffer; /* holds all the matrices */
    const tr_timetable *timetable;
    const tr_fusion *fusion;
    tr_buffer rows;
    tr_shelf shelf;
    size_t spare_needed; /* slots that one more bundle may need */
} tr_matrix_cache;

/* The most matrices that the device should be asked to hold. */
size_t tr_matrix_cache_limit(const tr_timetable *timetable);

/* Borrows its arguments. Free the cache after a failure too. */
bool tr_matrix_cache_open(tr_matrix_cache *cache, tr_stream *stream, const tr_timetable *timetable,
                          const tr_fusion *fusion, tr_error *err);
void tr_matrix_cache_free(tr_matrix_cache *cache);

/* Queues the matrix of the fusion's spec on the market's engine, under the strategy's bound set,
 * unless it is there, and pins it until the shelf's release. *start is its offset in the buffer, in
 * doubles. */
bool tr_matrix_cache_take(tr_matrix_cache *cache, size_t index, uint64_t *start, tr_error *err);

/* Whether the matrices of one more bundle can be pinned. */
bool tr_matrix_cache_has_room(const tr_matrix_cache *cache);

#endif
