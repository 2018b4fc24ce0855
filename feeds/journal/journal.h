/* The steps of a live run, in a folder of segments that are named by their first step. A step is
 * with the kernel once appended, so it survives a kill; nothing here waits for the disk. */
#ifndef TR_JOURNAL_H
#define TR_JOURNAL_H

#include "feeds/journal/segment.h"

#include <dirent.h>

typedef struct {
    uint64_t first_step;
    int64_t latest_before_ns;
    uint64_t bytes;
} tr_segment_file;

/* Set the first four, which are borrowed, and zero the rest. */
typedef struct {
    const char *path; /* of the folder */
    tr_symbols *symbols;
    size_t segment_bytes; /* a segment ends once it has this size, */
    int64_t segment_ns;   /* or ticks that span this time; 0 for no such limit */

    bool has_oldest; /* there were segments at the opening */
    tr_segment_head oldest;
    /* A caller may move these two on after a replay, past steps that were lost. */
    uint64_t steps;    /* the next step's number; in a replay, that of the one after this */
    int64_t latest_ns; /* of the ticks that all steps so far accepted */

    DIR *folder;
    tr_segment_file *files; /* oldest first */
    size_t file_count;
    size_t file_capacity;
    int output; /* the last file once we append, else -1 */
    int64_t output_start_ns;
    size_t named_symbols;
    tr_bytes record;
} tr_journal;

/* Makes the folder if need be, and locks it against other writers. `discard` deletes the segments
 * that are there. Close it even after a failure. */
bool tr_journal_open(tr_journal *journal, bool discard, tr_error *err);
void tr_journal_close(tr_journal *journal);

uint64_t tr_journal_bytes(const tr_journal *journal);

/* The step is valid during the call, which may change it. */
typedef bool tr_step_fn(void *context, tr_live_step *step, tr_error *err);

/* Gives the steps from number `first` on. Steps that are absent before a later segment are an
 * error, unless `missing` is there to count them. Before appending to an old journal, replay it:
 * that finds the next step's number, and removes an unfinished last record. */
bool tr_journal_replay(tr_journal *journal, uint64_t first, uint64_t *missing, tr_step_fn *on_step,
                       void *context, tr_error *err);

/* The layout must be the same over the journal's life. */
bool tr_journal_append(tr_journal *journal, const tr_layout *layout, const tr_live_step *step,
                       tr_error *err);

/* Deletes the segments that hold only steps before `step` and only ticks before `time_ns`. */
bool tr_journal_prune(tr_journal *journal, uint64_t step, int64_t time_ns, tr_error *err);

#endif
