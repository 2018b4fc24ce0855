/* The terms that the host works out for a device: facts and lookbacks. */
#include "engine/exec/state.h"

static void fill_clock(const tr_compute *compute, tr_node_kind kind, double *out)
{
    const tr_calendar *calendar = compute->options.calendar;
    const int64_t *times = compute->rows.time_ns;
    for (size_t row = 0; row < compute->rows.count; row++) {
        if (row > 0 && times[row] == times[row - 1]) {
            out[row] = out[row - 1];
        } else if (kind == TR_NODE_DAY) {
            out[row] = (double)tr_calendar_day(calendar, times[row]);
        } else {
            int64_t clock_ns = tr_calendar_to_local(calendar, times[row]) % TR_DAY_NS;
            out[row] = (double)(clock_ns < 0 ? clock_ns + TR_DAY_NS : clock_ns) / TR_SECOND_NS;
        }
    }
}

static bool fill_fact(const tr_compute *compute, const tr_node *node, double *out, tr_error *err)
{
    const tr_batch *rows = &compute->rows;
    if (compute->rehearsing) {
        memset(out, 0, rows->count * sizeof *out);
    } else if (node->kind == TR_NODE_GROUP) {
        return tr_groups_fill(compute->options.groups, node->index, rows, out, err);
    } else if (node->kind == TR_NODE_IS_SYMBOL) {
        uint32_t symbol = 0;
        bool known =
            tr_symbols_find(compute->options.symbols, node->text, strlen(node->text), &symbol);
        for (size_t row = 0; row < rows->count; row++)
            out[row] = known && rows->symbol[row] == symbol;
    } else {
        fill_clock(compute, node->kind, out);
    }
    return true;
}

bool tr_facts_load(tr_compute *compute, tr_error *err)
{
    const tr_plan *plan = &compute->plan;
    size_t bytes = compute->rows.count * sizeof(double);
    size_t count = 0;
    for (size_t t = 0; t < plan->term_count; t++)
        count += plan->terms[t].kind == TR_TERM_FACT;
    if (count == 0) return true;
    if (!tr_pinned_reserve(&compute->stream, &compute->facts, count * bytes, err)) return false;

    double *out = compute->facts.host;
    for (uint32_t t = 0; t < plan->term_count; t++) {
        if (plan->terms[t].kind != TR_TERM_FACT) continue;
        if (!fill_fact(compute, plan->terms[t].node, out, err) ||
            !tr_buffer_write(&compute->stream, &compute->columns,
                             tr_column_at(compute, t) * sizeof(double), out, bytes, err))
            return false;
        out += compute->rows.count;
    }
    return true;
}

/* Dates are 24 hours apart even where the clocks change. */
static int64_t lookback_time(const tr_compute *compute, size_t row)
{
    int64_t time_ns = compute->rows.time_ns[row];
    if (!compute->options.layout->dates_only) return time_ns;
    int64_t day = tr_calendar_day(compute->options.calendar, time_ns);
    return __builtin_mul_overflow(day, TR_DAY_NS, &time_ns) ? compute->rows.time_ns[row] : time_ns;
}

bool tr_lookback_run(tr_compute *compute, uint32_t term, tr_error *err)
{
    const tr_term *lookback = &compute->plan.terms[term];
    tr_stream *stream = &compute->stream;
    size_t bytes = compute->rows.count * sizeof(double);
    if (!tr_pinned_reserve(stream, &compute->lookback_values, bytes, err)) return false;
    double *values = compute->lookback_values.host;
    size_t input_at = tr_column_at(compute, lookback->inputs[0]) * sizeof(double);
    if (!tr_buffer_read(stream, &compute->columns, input_at, values, bytes, err) ||
        !tr_stream_wait(stream, err))
        return false;

    for (size_t row = 0; row < compute->rows.count; row++)
        if (!isnan(values[row]) &&
            !tr_lookback_step(&compute->lookbacks[term], compute->slots.of_row[row],
                              lookback_time(compute, row), lookback->node->duration_ns,
                              &values[row], err))
            return false;
    return tr_buffer_write(stream, &compute->columns, tr_column_at(compute, term) * sizeof(double),
                           values, bytes, err);
}
