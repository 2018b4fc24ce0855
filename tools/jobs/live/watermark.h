/* The watermark is the time before which bars are closed and a tick is late. This moves it, and
 * gives each tick its verdict. It reads no clock itself. */
#ifndef TR_WATERMARK_H
#define TR_WATERMARK_H

#include "engine/bars/bars.h"
#include "feeds/journal/step.h"

typedef struct tr_watermark tr_watermark;

/* Borrows `bars`. The caller owns the result. */
tr_watermark *tr_watermark_new(const tr_timing_settings *rules, const tr_bars *bars, tr_error *err);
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

/* Keeps the clock from closing a bar before this time, so that peers can connect and catch up. */
void tr_watermark_wait_until(tr_watermark *mark, int64_t wall_ns);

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

/* Times are INT64_MIN until they are known. */
typedef struct {
    int64_t closed_ns;
    int64_t latest_ns; /* of the accepted ticks and the warm-up */
    size_t doubted;
    bool is_live; /* the latest tick was dated about when it arrived, so the clock applies */
} tr_watermark_status;

tr_watermark_status tr_watermark_get_status(const tr_watermark *mark);

void tr_watermark_save(const tr_watermark *mark, const tr_symbols *symbols, tr_bytes *out);
bool tr_watermark_restore(tr_watermark *mark, tr_symbols *symbols, tr_cursor *in, tr_error *err);

#endif
