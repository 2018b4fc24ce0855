/* The steps of a live run, in a folder of segments that are named by their first step. A step is
 * with the kernel once appended, so it survives a kill; nothing here waits for the disk. */
#ifndef TR_JOURNAL_H
#define TR_JOURNAL_H

#include "feeds/journal/segment.h"

typedef struct tr_journal tr_journal;

typedef struct {
    const char *folder;
    tr_symbols *symbols;  /* borrowed */
    size_t segment_bytes; /* a segment ends once it has this size, */
    int64_t segment_ns;   /* or ticks that span this time; 0 for no such limit */
    bool discard;         /* delete the segments that are there */
} tr_journal_options;

/* Makes the folder if need be, and locks it against other writers. */
tr_journal *tr_journal_open(const tr_journal_options *options, tr_error *err);
void tr_journal_close(tr_journal *journal);

/* That of the oldest segment that was there at the opening, or NULL. */
const tr_segment_head *tr_journal_oldest(const tr_journal *journal);

/* The number that the next step will get; while replaying, that of the step after this one. */
uint64_t tr_journal_steps(const tr_journal *journal);
uint64_t tr_journal_bytes(const tr_journal *journal);

/* The step is valid during the call, which may change it. */
typedef bool tr_step_fn(void *context, tr_live_step *step, tr_error *err);

/* Gives the steps from number `first` on. Steps that are absent before a later segment are an
 * error, unless `missing` is there to count them. Before appending to an old journal, replay it:
 * that finds the next step's number, and removes an unfinished last record. */
bool tr_journal_replay(tr_journal *journal, uint64_t first, uint64_t *missing, tr_step_fn *on_step,
                       void *context, tr_error *err);

/* After a replay that ended before `step`: numbers the next step so. The steps that were lost
 * accepted ticks up to `latest_ns`. */
void tr_journal_skip_to(tr_journal *journal, uint64_t step, int64_t latest_ns);

/* The layout must be the same over the journal's life. */
bool tr_journal_append(tr_journal *journal, const tr_layout *layout, const tr_live_step *step,
                       tr_error *err);

/* Deletes the segments that hold only steps before `step` and only ticks before `time_ns`. */
bool tr_journal_prune(tr_journal *journal, uint64_t step, int64_t time_ns, tr_error *err);

#endif
