/* Time on a live feed: which ticks count, and when bars close. It reads no clock itself. */
#ifndef TR_GATE_H
#define TR_GATE_H

#include "engine/bars/bars.h"
#include "engine/options/settings.h"
#include "feeds/journal/step.h"

/* What has been decided so far. Times are INT64_MIN until they are known. */
typedef struct {
    int64_t closed_ns;      /* an earlier tick is late */
    int64_t latest_ns;      /* of the accepted ticks and the warm-up */
    int64_t latest_wall_ns; /* when a tick of that time last arrived, unless it was recorded */
    int64_t warm_end_ns;    /* an earlier tick is in the warm-up, and one of this time may be */
} tr_gate_times;

typedef struct {
    tr_timing_settings rules;
    const tr_bars *bars;
    tr_gate_times times;
    tr_batch warm_edge; /* the warm-up's ticks at warm_end_ns that the feed has not repeated */
    bool bars_arrive;
    int close_field;
    int volume_field; /* or -1 */
    int64_t quiet_since_ns;
    tr_batch ticks[TR_VERDICTS];
    tr_batch retried;

    /* For the ticks being judged: */
    int64_t wall_ns;
    bool recorded;
    int64_t next_close_ns; /* a tick from this time on closes a bar */
    int64_t jump_ns;
    int64_t horizon_ns; /* a later tick is doubted */
} tr_gate;

/* Close and volume, by which a tick of the feed is matched with one of the warm-up. */
extern const tr_layout tr_edge_layout;

/* Borrows `bars`. */
void tr_gate_init(tr_gate *gate, const tr_timing_settings *rules, const tr_bars *bars);
void tr_gate_free(tr_gate *gate);

/* Call it once, before there are ticks and before a restore. */
void tr_gate_set_layout(tr_gate *gate, const tr_layout *layout);

/* The warm-up's last tick was at `latest_ns`. It covers all before `end_ns`, and `edge` at it. */
bool tr_gate_warm(tr_gate *gate, int64_t latest_ns, int64_t end_ns, const tr_batch *edge,
                  tr_error *err);

/* Keeps the clock from closing a bar before this time, so that peers can connect and catch up. */
void tr_gate_wait_until(tr_gate *gate, int64_t wall_ns);

typedef struct {
    tr_batch ticks; /* may be none */
    int64_t wall_ns;
    bool recorded;
    bool ended;   /* the stream ends after these */
    bool hurried; /* do not wait for late ticks: close all but the latest tick's bar */
} tr_arrival;

/* Fills the step's times and ticks, which borrow from the arrival and, until its next call, from
 * the gate. */
bool tr_gate_judge(tr_gate *gate, const tr_arrival *arrival, tr_live_step *step, tr_error *err);

/* Takes on the decisions of a step from the journal. Accepted ticks that a newer warm-up has are
 * changed to overlap, and the step then borrows from the gate. */
bool tr_gate_follow(tr_gate *gate, tr_live_step *step, tr_error *err);

/* Whether the latest tick was dated about when it arrived, so that the clock applies. */
bool tr_gate_is_live(const tr_gate *gate);

void tr_gate_save(const tr_gate *gate, const tr_symbols *symbols, tr_bytes *out);
bool tr_gate_restore(tr_gate *gate, tr_symbols *symbols, tr_cursor *in, tr_error *err);

#endif
