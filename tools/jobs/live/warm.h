/* The history that `warm` names. It is read before the feed, so that windows are full by then. */
#ifndef TR_WARM_H
#define TR_WARM_H

#include "engine/base/progress.h"
#include "engine/store/writer.h"
#include "feeds/input/input.h"
#include "tools/jobs/live/intake.h"

bool tr_warm_up_is_asked(const tr_settings *settings);

/* Changes `layout`, which is that of text messages, to suit the history too. */
bool tr_warm_up_layout(const tr_settings *settings, const tr_layout *history, tr_layout *layout,
                       tr_error *err);

/* Reads all of the history into an intake that was started with that layout. Adds what it left out
 * to `notes`, and gives bad rows to the writer, which may be NULL. */
bool tr_warm_up_read(tr_input *input, tr_intake *intake, tr_writer *writer, tr_progress progress,
                     tr_notes *notes, tr_error *err);

#endif
