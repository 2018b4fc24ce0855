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

typedef struct {
    tr_intake *intake; /* started with that layout */
    tr_writer *writer; /* takes bad rows; may be NULL */
    tr_say_fn *say;
    tr_progress progress;
} tr_warm_up_target;

/* Reads all of the history into the intake, and adds what it left out to `notes`. */
bool tr_warm_up_read(tr_input *input, const tr_warm_up_target *target, tr_notes *notes,
                     tr_error *err);

#endif
