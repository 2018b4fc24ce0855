/* What the parts of a live run share:
 *
 *   live.c        the loop: receive, judge, journal, apply
 *   start.c       a new, resumed or rebuilt run
 *   warm.c        history before the feed
 *   output.c      where results go, and when they are committed
 *   checkpoint.c  the saved state
 *   status.c      status|, warnings and the summary */
#ifndef TR_LIVE_STATE_H
#define TR_LIVE_STATE_H

#include "feeds/file/csv_output.h"
#include "feeds/input/input.h"
#include "feeds/journal/journal.h"
#include "feeds/wire/publisher.h"
#include "tools/jobs/live/live.h"
#include "tools/jobs/live/reordering.h"
#include "tools/jobs/live/watermark.h"

typedef enum {
    TR_LIVE_STARTING,
    TR_LIVE_WARMING,
    TR_LIVE_RECOVERING,
    TR_LIVE_RUNNING,
    TR_LIVE_STOPPING
} tr_live_phase;

/* Over the whole run, across restarts. */
typedef struct {
    uint64_t ticks[TR_TICK_DOUBTED]; /* by verdict */
    uint64_t rows;
} tr_live_counts;

enum { TR_MAX_SAMPLES = 100, TR_LATENCY_SAMPLES = 1024, TR_LIVE_WARNINGS = 8 };

typedef struct {
    char cause[128];
    char text[256];
    size_t length;
    uint64_t number;
} tr_malformed_sample;

typedef struct {
    tr_run *run; /* with `writer`, or else there is `csv` */
    tr_writer *writer;
    tr_csv_output *csv;
    int64_t waited_ns; /* for room in their queue */

    bool uncommitted;
    int64_t commit_ns;
    uint64_t committed_steps; /* an earlier step's late ticks are stored */

    int64_t checkpoint_ns;
    int64_t checkpoint_cost_ns;
    size_t checkpoint_bytes;
    uint64_t checkpoint_steps;
    uint64_t checkpoint_commit; /* the count of commits once it is stored; 0 after that was seen */
    uint64_t ticks_since_checkpoint;
    int64_t retained_from_ns;

    tr_malformed_sample samples[TR_MAX_SAMPLES];
    size_t sample_count;
    size_t samples_added;
    int64_t sample_ns;
} tr_live_output;

typedef struct {
    int64_t started_ns;
    int64_t status_ns;
    tr_live_counts at_start;
    tr_live_counts at_status;
    tr_feed_status feed_at_status;
    int64_t waited_at_status_ns;
    bool crowded;
    int64_t latencies_ns[TR_LATENCY_SAMPLES];
    uint64_t latency_count;
    int64_t warned_ns[TR_LIVE_WARNINGS];
} tr_live_meter;

typedef struct {
    tr_live_options options;
    tr_settings settings; /* those given, and those that the run had */

    tr_symbols *symbols;
    tr_receiver *receiver;
    tr_publisher *publisher;
    tr_device *device;
    tr_journal *journal; /* NULL without a database */
    tr_groups *groups;
    tr_pipeline *pipeline;
    tr_gate gate;
    tr_flow flow;
    tr_live_output output;
    tr_live_meter meter;

    /* The pipeline is made for `layout`. Until a warm-up or a message settles it, that is a guess.
     */
    tr_layout layout;
    bool settled;
    tr_layout feed_layout; /* that of the journal; no fields before the first good message */

    /* The receiver's positions as of the last step. Its own may be ahead of the journal. */
    tr_bytes streams;

    tr_live_phase phase;
    bool interrupted; /* the start failed because a stop was asked for */
    tr_live_counts counts;
    tr_notes notes;     /* of the start, which the database records too */
    uint64_t malformed; /* since the process began */
    int64_t arrival_ns; /* of the ticks being applied, or 0 */
} tr_live;

/* live.c */
bool tr_live_on_results(void *context, const tr_results *results, tr_error *err);
/* Applies a step that is in the journal. */
bool tr_live_apply(tr_live *live, const tr_live_step *step, tr_error *err);
/* For long work before the loop: keeps status| going, and fails if a stop was asked for. */
bool tr_live_breathe(tr_live *live, tr_error *err);

/* start.c */
bool tr_live_start(tr_live *live, tr_error *err);
/* Takes the layout of the first good message. */
bool tr_live_meet_feed(tr_live *live, tr_error *err);
void tr_live_free_pipeline(tr_live *live);

/* warm.c */
typedef struct {
    tr_input *input;
} tr_warm_up;

bool tr_warm_up_is_asked(const tr_settings *settings);
/* Opens the `warm` inputs, if there are any, and then settles live->layout. Close it in any case.
 */
bool tr_warm_up_open(tr_warm_up *warm_up, tr_live *live, tr_error *err);
bool tr_warm_up_read(tr_warm_up *warm_up, tr_live *live, tr_error *err);
void tr_warm_up_close(tr_warm_up *warm_up);

/* output.c */
bool tr_output_begin(tr_live *live, tr_error *err);
/* Drops what is not committed, and keeps the run open. */
void tr_output_end(tr_live_output *output);
bool tr_output_add(tr_live *live, const tr_results *results, tr_error *err);
bool tr_output_add_rejected(tr_live *live, const tr_live_step *step, tr_error *err);
void tr_output_on_malformed(void *context, const char *cause, const char *text, size_t length);
/* Commits, saves a checkpoint and deletes old files when each is due. Never waits for the file. */
bool tr_output_tend(tr_live *live, bool bar_closed, tr_error *err);
/* Returns when all is stored, with a checkpoint. */
bool tr_output_settle(tr_live *live, tr_error *err);
tr_writer_status tr_output_status(const tr_live_output *output);

/* checkpoint.c */
bool tr_checkpoint_save(tr_live *live, tr_bytes *out, tr_error *err);
/* Reads the layouts and the number of the next step. Make the pipeline, then restore the rest. */
bool tr_checkpoint_open(tr_live *live, tr_cursor *in, uint64_t *steps, tr_error *err);
bool tr_checkpoint_restore(tr_live *live, tr_cursor *in, tr_error *err);
/* Takes the positions of a step or a checkpoint. With no bytes, they stay as they are. */
bool tr_live_restore_streams(tr_live *live, const char *streams, size_t bytes, tr_error *err);

/* status.c */
void tr_live_say(const tr_live *live, bool warning, const char *format, ...) TR_PRINTF(3);
/* Says the notes of the start from index `first` on. */
void tr_live_say_notes(const tr_live *live, size_t first);
/* Sends status| when it is due. */
bool tr_live_beat(tr_live *live, tr_error *err);
/* What this process has left out so far. */
bool tr_live_report(const tr_live *live, tr_notes *notes, tr_error *err);
bool tr_live_summarize(const tr_live *live, tr_error *err);

#endif
