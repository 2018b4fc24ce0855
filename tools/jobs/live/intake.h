/* From a feed's ticks to results: the watermark judges them, the reorder buffer puts them in order,
 * and the pipeline computes. The same steps always give the same state, which is what a checkpoint
 * saves. */
#ifndef TR_INTAKE_H
#define TR_INTAKE_H

#include "engine/pipeline/pipeline.h"
#include "feeds/wire/publisher.h"
#include "tools/jobs/live/live.h"
#include "tools/jobs/live/watermark.h"

typedef struct tr_intake tr_intake;

/* All is borrowed. */
typedef struct {
    const tr_settings *settings;
    tr_symbols *symbols;
    tr_publisher *publisher; /* is started and saved along with the pipeline */
    tr_say_fn *say;
    tr_results_fn *on_results;
    void *context;
} tr_intake_options;

/* Start or restore it next. The caller owns the result. */
tr_intake *tr_intake_new(const tr_intake_options *options, tr_error *err);
void tr_intake_free(tr_intake *intake);

/* Makes the pipeline. Unless a warm-up or a message has `settled` the layout, it is a guess: start
 * again if the feed's own does not fit. */
bool tr_intake_start(tr_intake *intake, const tr_layout *layout, bool settled, tr_error *err);
bool tr_intake_fits(const tr_intake *intake, const tr_layout *feed_layout);

/* Takes history in time order, and then is told where that ends. */
bool tr_intake_warm(tr_intake *intake, const tr_batch *rows, const tr_layout *layout,
                    tr_error *err);
bool tr_intake_end_warm_up(tr_intake *intake, const tr_warm_end *end, tr_error *err);

/* Gives the layout of all steps to come. */
bool tr_intake_meet_feed(tr_intake *intake, const tr_layout *layout, tr_error *err);

/* As tr_watermark_judge, and hurried too if the reorder buffer is full. Sets *eventful unless
 * applying the step would change nothing. */
bool tr_intake_judge(tr_intake *intake, tr_arrival arrival, tr_live_step *step, bool *eventful,
                     tr_error *err);

/* Applies a step that was judged here, and delivers the results of the bars that it closes. */
bool tr_intake_apply(tr_intake *intake, const tr_live_step *step, tr_error *err);

/* Applies a step from the journal, as tr_watermark_follow takes it. Results may wait. */
bool tr_intake_follow(tr_intake *intake, tr_live_step *step, tr_error *err);

/* Closes the bars that end by this time, and delivers all results that wait. */
bool tr_intake_deliver(tr_intake *intake, int64_t closed_ns, tr_error *err);

/* Over the whole run, across restarts. Checkpoints hold these bytes. */
typedef struct {
    uint64_t ticks[TR_TICK_DOUBTED]; /* by verdict */
    uint64_t rows;
} tr_live_counts;

/* What other parts may read. It is kept up to date, at one address for the intake's life. */
typedef struct {
    tr_intake_options options;
    tr_pipeline *pipeline;
    tr_device *device;
    tr_watermark *watermark;
    const tr_layout *feed_layout; /* NULL until the feed is met */
    tr_bytes streams;             /* the receiver's positions as of the last step */
    tr_live_counts counts;
    int64_t closed_ns;
    size_t waiting;         /* ticks in the reorder buffer */
    uint64_t crowded_steps; /* those that found it full */
} tr_intake_view;

const tr_intake_view *tr_intake_get_view(const tr_intake *intake);

/* The state runs to the end of the bytes. Restoring also starts the intake. */
bool tr_intake_save(tr_intake *intake, tr_bytes *out, tr_error *err);
bool tr_intake_restore(tr_intake *intake, tr_cursor *in, tr_error *err);

#endif
