/* Computes the panels of a tiling's recipes, and keeps those that were used last. */
#ifndef TR_PANELS_H
#define TR_PANELS_H

#include "engine/portfolio/tiling.h"
#include "engine/portfolio/timetable.h"

typedef struct tr_panels tr_panels;

/* The most panels that the device should be asked to hold. */
size_t tr_panels_limit(const tr_device *device, const tr_timetable *timetable);

/* Borrows its arguments. */
tr_panels *tr_panels_new(tr_stream *stream, const tr_market *market, const tr_timetable *timetable,
                         const tr_tiling *tiling, tr_error *err);
void tr_panels_free(tr_panels *panels);

/* Holds all the panels. */
tr_buffer *tr_panels_buffer(tr_panels *panels);

/* Queues the recipe's panel under the strategy's bound set, unless it is there, and holds it until
 * the release. *start is its place in the buffer, in doubles. */
bool tr_panels_take(tr_panels *panels, size_t recipe, uint64_t *start, tr_error *err);

/* Whether the panels of one more tile can be held. */
bool tr_panels_have_room(const tr_panels *panels);

/* Returns when all that were taken are computed. */
bool tr_panels_wait(tr_panels *panels, tr_error *err);

/* Lets those that were taken make way for others. No work that reads them may be under way. */
void tr_panels_release(tr_panels *panels);

/* Empties the cache of the panels that depend on a parameter, but keeps the loaded bars. */
void tr_panels_forget(tr_panels *panels);

#endif
