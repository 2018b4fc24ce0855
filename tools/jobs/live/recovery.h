/* What lets a stored run go on: a journal of all its steps, and checkpoints of the intake's state
 * in the database. A restart loads the last checkpoint and applies the steps after it. */
#ifndef TR_RECOVERY_H
#define TR_RECOVERY_H

#include "engine/base/progress.h"
#include "feeds/journal/journal.h"
#include "tools/jobs/live/joined.h"
#include "tools/jobs/live/output.h"

typedef enum { TR_START_NEW, TR_START_REPLACE, TR_START_RESUME, TR_START_REBUILD } tr_start_mode;

/* Set the first four, which are borrowed, and zero the rest. Without a database the journal stays
 * empty, so there is nothing to replay and no checkpoint is due. */
typedef struct {
    tr_intake *intake;
    tr_output *output;
    tr_joined *joined;
    tr_progress progress; /* of a replay */

    tr_start_mode mode;
    const tr_output_settings *settings;
    tr_bytes path;
    tr_journal journal;
    tr_workers *scribe;            /* or NULL */
    const tr_live_step *appending; /* the step that the scribe has, or NULL */
    uint64_t committed_steps;
    bool has_advanced;
    struct tr_rebuild *rebuild; /* while one is under way */
    struct {
        uint64_t steps; /* and so the number of the first step after it */
        uint64_t ticks;
        uint64_t accepted; /* of those, in one that was loaded */
        size_t bytes;
        int64_t end_ns;
        int64_t cost_ns;
        int64_t retained_from_ns;
        uint64_t commit; /* the count of commits once it is stored; 0 after that was seen */
    } checkpoint;
} tr_recovery;

/* Chooses how to start, and fills `settings` with those given and those that the stored run keeps.
 * `run` is NULL without a database. Free the settings after a failure too. */
bool tr_recovery_choose(tr_recovery *recovery, const tr_run *run, const tr_settings *given,
                        tr_settings *settings, tr_error *err);

/* Opens the journal and checks that it suits the mode; TR_START_REPLACE empties it. It may be a
 * view already. */
bool tr_recovery_open(tr_recovery *recovery, tr_run *run, tr_error *err);
void tr_recovery_close(tr_recovery *recovery);

/* To resume: restores the intake from the checkpoint of a run that is started. */
bool tr_recovery_load(tr_recovery *recovery, tr_run *run, tr_error *err);

/* Applies the steps after the checkpoint, or in a rebuild all of them. With a view, it may be
 * called again for those that have been shared since. */
bool tr_recovery_advance(tr_recovery *recovery, tr_notes *notes, tr_error *err);

/* The same for the last time. Adds a note if the journal has lost steps. */
bool tr_recovery_replay(tr_recovery *recovery, tr_notes *notes, tr_error *err);

/* Once its view is replayed to the end, takes the journal itself from the one who has written it.
 */
void tr_recovery_take_journal(tr_recovery *recovery, tr_recovery *from);

/* Adds a new step to the journal, and applies it. Whoever gets its results must first wait for the
 * journal, so that a value that has been published can always be computed again. */
bool tr_recovery_apply(tr_recovery *recovery, const tr_live_step *step, tr_error *err);
bool tr_recovery_wait_for_journal(tr_recovery *recovery, tr_error *err);

/* Has the next commit sync the journal, and record how far it has come. */
bool tr_recovery_mark(tr_recovery *recovery, tr_error *err);

bool tr_checkpoint_is_due(const tr_recovery *recovery, bool bar_closed, int64_t now_ns);

/* Has the next commit store a checkpoint, and delete the rows that `retain` lets go. Then say when
 * this began and ended, since slow checkpoints are made less often. */
bool tr_checkpoint_save(tr_recovery *recovery, tr_error *err);
void tr_checkpoint_timed(tr_recovery *recovery, int64_t start_ns, int64_t end_ns);

/* Once that commit is in the file, deletes the journal's files that `retain` lets go. No checkpoint
 * is due until this has seen it there. */
bool tr_checkpoint_confirm(tr_recovery *recovery, tr_error *err);

#endif
