/* A market belongs to the call that made it, and other calls borrow it. */
#include "tools/jobs/resident/resident.h"
#include "tools/python/glue/call.h"

bool py_market_read(py_call *call)
{
    tr_job_hooks hooks = {.on_progress = py_watch, .context = call};
    tr_resident *market = call->own_market = tr_resident_new(&call->given, &hooks, &call->err);
    if (!market) return false;
    snprintf(call->device, sizeof call->device, "%s", tr_device_name(market->market.device));
    tr_notes notes = {0};
    return py_keep_notes(call, &notes, tr_resident_report(market, &notes, &call->err));
}

void py_market_size(const py_call *call, size_t size[3])
{
    const tr_resident *market = call->own_market;
    size[0] = market->bar_count;
    size[1] = market->market.time_count;
    size[2] = market->market.lane_count;
}

void py_market_use(py_call *call, const py_call *owner, bool is_brief, bool gives_positions,
                   size_t only_set)
{
    call->market = owner->own_market;
    call->is_brief = is_brief;
    call->gives_positions = gives_positions;
    call->only_set = only_set;
}
