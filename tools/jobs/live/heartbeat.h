/* How a live run is doing: status| once a second with its warnings, and a summary at the end. */
#ifndef TR_HEARTBEAT_H
#define TR_HEARTBEAT_H

#include "engine/store/writer.h"
#include "feeds/wire/receiver.h"
#include "tools/jobs/live/intake.h"

typedef enum {
    TR_LIVE_WARMING,
    TR_LIVE_RECOVERING,
    TR_LIVE_RUNNING,
    TR_LIVE_STOPPING
} tr_live_phase;

typedef struct tr_heartbeat tr_heartbeat;

/* All is borrowed. */
typedef struct {
    const tr_receiver *receiver;
    const tr_intake_view *intake;
    const tr_symbols *symbols;
    tr_publisher *publisher;
    tr_say_fn *say;
} tr_heartbeat_options;

/* The caller owns the result, and frees it with free(). */
tr_heartbeat *tr_heartbeat_new(const tr_heartbeat_options *options, tr_error *err);

/* The feed is read from now on. What came before is not counted as this process's. */
void tr_heartbeat_start(tr_heartbeat *beat, int64_t now_ns);

/* Takes the time from the arrival of a bar's closing tick until the bar was published. */
void tr_heartbeat_add_latency(tr_heartbeat *beat, int64_t latency_ns);

/* What the output and the journal have to tell. */
typedef struct {
    bool is_database;
    tr_writer_status writer;
    int64_t waited_ns; /* in all, handing rows to the output */
    uint64_t journal_bytes;
    uint64_t wal_bytes;
} tr_storage_status;

bool tr_heartbeat_is_due(const tr_heartbeat *beat, int64_t now_ns);
bool tr_heartbeat_send(tr_heartbeat *beat, tr_live_phase phase, const tr_storage_status *storage,
                       int64_t now_ns, int64_t wall_ns, tr_error *err);

/* Adds what this process has left out so far. */
bool tr_heartbeat_report(const tr_heartbeat *beat, tr_notes *notes, tr_error *err);
bool tr_heartbeat_summarize(const tr_heartbeat *beat, int64_t now_ns, tr_error *err);

#endif
