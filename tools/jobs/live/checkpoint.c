#include "tools/jobs/live/state.h"

#define CHECKPOINT_VERSION 1

bool tr_checkpoint_save(tr_live *live, tr_bytes *out, tr_error *err)
{
    tr_bytes_add_u64(out, CHECKPOINT_VERSION);
    tr_bytes_add_u64(out, tr_journal_steps(live->journal));
    tr_bytes_add_u64(out, live->settled);
    tr_layout_save(&live->layout, out);
    tr_layout_save(&live->feed_layout, out);

    tr_bytes_add(out, &live->counts, sizeof live->counts);
    tr_bytes_add_sized(out, live->streams.data, live->streams.length);
    tr_gate_save(&live->gate, live->symbols, out);
    tr_publisher_save(live->publisher, out);
    return tr_flow_save(&live->flow, live->symbols, out, err);
}

bool tr_checkpoint_open(tr_live *live, tr_cursor *in, uint64_t *steps, tr_error *err)
{
    if (tr_cursor_u64(in) != CHECKPOINT_VERSION)
        return tr_fail(err, "the run's checkpoint is not one that this version can read");
    *steps = tr_cursor_u64(in);
    live->settled = tr_cursor_u64(in);
    return tr_layout_restore(&live->layout, in, err) &&
           tr_layout_restore(&live->feed_layout, in, err);
}

bool tr_live_restore_streams(tr_live *live, const char *streams, size_t bytes, tr_error *err)
{
    if (bytes == 0) return true;
    tr_bytes_clear(&live->streams);
    tr_bytes_add(&live->streams, streams, bytes);
    return tr_bytes_ok(&live->streams, err) &&
           tr_receiver_restore(live->receiver, &(tr_cursor){.at = streams, .left = bytes}, err);
}

bool tr_checkpoint_restore(tr_live *live, tr_cursor *in, tr_error *err)
{
    tr_cursor_read(in, &live->counts, sizeof live->counts);
    size_t stream_bytes;
    const char *streams = tr_cursor_sized(in, &stream_bytes);
    return tr_cursor_ok(in, err) && tr_live_restore_streams(live, streams, stream_bytes, err) &&
           tr_gate_restore(&live->gate, live->symbols, in, err) &&
           tr_publisher_restore(live->publisher, in, err) &&
           tr_flow_restore(&live->flow, live->symbols, in, err);
}
