/* The steps of a live run, in a folder of segments that are named by their first step. A step is
 * with the kernel once appended, so it survives a kill. Once synced, it survives a power cut. */
#ifndef TR_JOURNAL_H
#define TR_JOURNAL_H

#include "engine/base/queue.h"
#include "feeds/journal/segment.h"

#include <dirent.h>
#include <sys/types.h>

/* The calls that decide what a crash leaves behind. A simulation has its own. */
typedef struct {
    ssize_t (*write)(int file, const void *data, size_t length);
    int (*sync)(int file);
} tr_disk;

/* Leaves a failure's cause in errno. */
bool tr_disk_write_all(const tr_disk *disk, int file, const tr_bytes *bytes);

typedef struct {
    uint64_t first_step;
    int64_t latest_before_ns;
    uint64_t bytes;
} tr_segment_file;

/* Set the first group, which is borrowed, and zero the rest. */
typedef struct {
    const char *path; /* of the folder */
    tr_symbols *symbols;
    tr_disk disk;
    size_t segment_bytes; /* a segment ends once it has this size, */
    int64_t segment_ns;   /* or ticks that span this time; 0 for no such limit */
    /* The steps from this one on may not have been synced. Damage among them is taken for the work
     * of a power cut, and ends the journal. Damage before them is an error. */
    uint64_t synced_steps;

    bool has_oldest; /* there were segments at the opening */
    tr_segment_head oldest;
    /* A caller may move these two on after a replay, past steps that were lost. */
    uint64_t steps;     /* the next step's number; in a replay, that of the one after this */
    int64_t latest_ns;  /* of the ticks that all steps so far accepted */
    uint64_t cut_bytes; /* that were given up as the work of a power cut */

    bool is_view; /* of another, whose folder it borrows */
    DIR *folder;
    tr_segment_file *files; /* oldest first */
    size_t file_count;
    size_t file_capacity;
    int output; /* the last file once we append, else -1 */
    int64_t output_start_ns;
    size_t named_symbols;
    tr_bytes record;
    tr_queue *closer; /* of pruned files; or NULL */
} tr_journal;

/* Makes the folder if need be, and locks it against other writers. `discard` deletes the segments
 * that are there. Close it even after a failure. */
bool tr_journal_open(tr_journal *journal, bool discard, tr_error *err);
void tr_journal_close(tr_journal *journal);

/* Ends the segment in hand, and lets `view` replay all steps so far, on any thread, while the
 * journal goes on. The view starts zeroed, and may be shared with again. Do not prune meanwhile. */
bool tr_journal_share(tr_journal *journal, tr_journal *view, tr_error *err);

uint64_t tr_journal_bytes(const tr_journal *journal);

/* The step is valid during the call, which may change it. */
typedef bool tr_step_fn(void *context, tr_live_step *step, tr_error *err);

/* Gives the steps from number `first` on. Steps that are absent before a later segment are an
 * error, unless `missing` is there to count them. Before appending to an old journal, replay it:
 * that finds the next step's number, and removes an unfinished last record. */
bool tr_journal_replay(tr_journal *journal, uint64_t first, uint64_t *missing, tr_step_fn *on_step,
                       void *context, tr_error *err);

/* During a replay: gives the step in hand and those after it, until `look` returns false or the
 * journal cannot be read any further. It changes nothing. */
bool tr_journal_look_ahead(const tr_journal *journal,
                           bool (*look)(void *context, const tr_live_step *step), void *context,
                           tr_error *err);

/* The layout must be the same over the journal's life. */
bool tr_journal_append(tr_journal *journal, const tr_layout *layout, const tr_live_step *step,
                       tr_error *err);

/* Syncing takes two calls, so that the thread that appends need not wait for the disk. The first
 * lists what has been written since the last time, and any thread may then make the second. */
void tr_journal_list_unsynced(tr_journal *journal, tr_bytes *list);
bool tr_journal_sync(const tr_journal *journal, tr_cursor list, tr_error *err);

/* Deletes the segments that hold only steps before `step` and only ticks before `time_ns`. */
bool tr_journal_prune(tr_journal *journal, uint64_t step, int64_t time_ns, tr_error *err);

#endif
