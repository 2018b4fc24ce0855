/* The watermark is the time before which bars are closed and a tick is late. This moves it, and
 * gives each tick its verdict. It reads no clock itself. */
#ifndef TR_WATERMARK_H
#define TR_WATERMARK_H

#include "engine/bars/bars.h"
#include "feeds/journal/step.h"

typedef struct {
    tr_timing_settings rules;
    const tr_bars *bars;
    /* What has been decided so far, each INT64_MIN until known. Checkpoints hold these bytes. */
    struct {
        int64_t closed_ns;      /* an earlier tick is late */
        int64_t latest_ns;      /* of the accepted ticks and the warm-up */
        int64_t latest_wall_ns; /* when a tick of that time last arrived, unless it was recorded */
        int64_t warm_end_ns;    /* an earlier tick is in the warm-up, and one of this time may be */
    } times;
    tr_batch warm_edge; /* the warm-up's ticks at warm_end_ns that the feed has not repeated */
    bool bars_arrive;
    int close_field;
    int volume_field;       /* or -1 */
    int64_t quiet_since_ns; /* set it ahead to keep the clock from closing a bar */
    tr_batch ticks[TR_VERDICTS];
    tr_batch retried;

    /* For the ticks being judged: */
    int64_t wall_ns;
    bool recorded;
    int64_t next_close_ns; /* a tick from this time on closes a bar */
    int64_t jump_ns;
    int64_t horizon_ns; /* a later tick is doubted */
} tr_watermark;

/* Borrows `bars`. */
tr_watermark tr_watermark_of(const tr_timing_settings *rules, const tr_bars *bars);
void tr_watermark_free(tr_watermark *mark);

/* Call it once, before there are ticks and before a restore. */
void tr_watermark_set_layout(tr_watermark *mark, const tr_layout *layout);

/* Where a warm-up ends, so that ticks which the feed repeats can be left out. */
typedef struct {
    int64_t latest_ns; /* of its last tick */
    int64_t end_ns;    /* it covers all before this, */
    tr_batch edge;     /* and these ticks at this time, in tr_edge_layout */
} tr_warm_end;

/* Close and volume, by which a tick of the feed is matched with one of the warm-up. */
extern const tr_layout tr_edge_layout;

bool tr_watermark_warm(tr_watermark *mark, const tr_warm_end *end, tr_error *err);

typedef struct {
    tr_batch ticks; /* may be none */
    int64_t wall_ns;
    bool recorded;
    bool ended;   /* the stream ends after these */
    bool hurried; /* do not wait for late ticks: close all but the latest tick's bar */
} tr_arrival;

/* Fills the step's times and ticks, which borrow from the arrival and, until its next call, from
 * the watermark. */
bool tr_watermark_judge(tr_watermark *mark, const tr_arrival *arrival, tr_live_step *step,
                        tr_error *err);

/* Takes on the decisions of a step from the journal. Accepted ticks that a newer warm-up has are
 * changed to overlap, and the step then borrows from the watermark. */
bool tr_watermark_follow(tr_watermark *mark, tr_live_step *step, tr_error *err);

/* Whether the latest tick was dated about when it arrived, so that the clock applies. */
bool tr_watermark_is_live(const tr_watermark *mark);

void tr_watermark_save(const tr_watermark *mark, const tr_symbols *symbols, tr_bytes *out);
bool tr_watermark_restore(tr_watermark *mark, tr_symbols *symbols, tr_cursor *in, tr_error *err);

#endif
