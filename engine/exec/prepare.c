/* Makes a driver do its compiling before real rows wait for it. */
#include "engine/base/memory.h"
#include "engine/exec/state.h"

/* Cross-sections of these sizes take different kernels. */
static const size_t rehearsed_symbols[] = {8, 300, 3000, 12000};

static bool make_rows(tr_batch *rows, size_t count, tr_error *err)
{
    if (!tr_batch_reserve(rows, count, err)) return false;
    rows->count = count;
    for (size_t row = 0; row < count; row++) {
        rows->time_ns[row] = 0;
        rows->symbol[row] = (uint32_t)row;
        for (size_t field = 0; field < rows->field_count; field++)
            tr_batch_field(rows, field)[row] = tr_value_from_decimal((int64_t)row + 1, 0);
    }
    return true;
}

bool tr_compute_prepare(tr_compute *compute, tr_error *err)
{
    if (compute->options.device->info.kind == TR_DEVICE_SCALAR) return true;
    tr_batch rows = {.field_count = compute->options.layout->field_count};
    tr_results results;
    bool ok = true;
    compute->rehearsing = true;
    for (size_t i = 0; ok && i < TR_COUNT(rehearsed_symbols); i++) {
        if (i > 0 && rehearsed_symbols[i] * compute->plan.state_words > ((size_t)32 << 20)) break;
        ok = make_rows(&rows, rehearsed_symbols[i], err) && tr_compute_load(compute, &rows, err) &&
             tr_compute_run(compute, err) && tr_compute_fetch(compute, &results, err);
    }
    compute->rehearsing = false;
    tr_batch_free(&rows);
    tr_slots_free(&compute->slots);
    compute->slots = (tr_slots){.field_count = compute->plan.field_count};
    compute->blocks_loaded = 0;
    ok = ok && tr_compute_rebind(compute, err);
    compute->restarted = false;
    return ok;
}
