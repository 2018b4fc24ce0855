/* Finds the start of a sweep that has no matrices. The sets take turns to move a time forward until
 * they are defined at it. They compute ever longer beginnings of the data, as in start.c. */
#include "engine/base/memory.h"
#include "engine/portfolio/sweep.h"

#include <stdlib.h>

enum { FIRST_TIMES = 128, RULES = TR_RULE_WHERE + 1 };

typedef struct {
    const tr_market *market;
    tr_strategy *strategy;
    bool reads[RULES];
    uint32_t outputs[RULES];
    size_t output_count;
    size_t times; /* that it computes */
    double *values;
    size_t capacity;
} search;

/* Moves *time on to one at which the bound set is defined, or else to `end`. */
static bool look(search *s, size_t *time, size_t end, tr_error *err)
{
    const uint32_t *offsets = s->market->offsets;
    size_t first = offsets[*time];
    size_t count = offsets[end] - first;
    double constants[RULES];
    tr_tape tape = {0};
    if (!TR_GROW(s->values, s->capacity, RULES * count, err)) return false;
    for (size_t rule = 0, output = 0; rule < RULES; rule++) {
        constants[rule] = tr_rule_constant(s->strategy->graph, rule);
        tape.rules[rule] = (tr_series){&constants[rule], 0};
        if (!s->reads[rule]) continue;
        double *values = s->values + rule * count;
        if (!tr_market_engine_fetch(s->market->engine, output++, first, count, values, err))
            return false;
        tape.rules[rule] = (tr_series){values, TR_NO_ROW};
    }
    for (; *time < end; ++*time) {
        tape.begin = offsets[*time] - (uint32_t)first;
        tape.end = offsets[*time + 1] - (uint32_t)first;
        if (tr_model_is_defined(&s->strategy->model, &tape)) break;
    }
    return true;
}

static bool compute(search *s, tr_error *err)
{
    return tr_market_engine_queue(s->market->engine, s->strategy->graph, s->outputs,
                                  s->output_count, s->times, err);
}

/* The same, as far as the market's end. */
static bool advance(search *s, size_t set, size_t *time, tr_error *err)
{
    if (!tr_strategy_bind(s->strategy, set, err) || !compute(s, err)) return false;
    for (size_t span = 1; *time < s->market->time_count; span *= 2) {
        if (*time == s->times) {
            s->times = tr_min_size(2 * s->times, s->market->time_count);
            if (!compute(s, err)) return false;
        }
        size_t end = tr_min_size(*time + span, s->times);
        if (!look(s, time, end, err)) return false;
        if (*time < end) break;
    }
    return true;
}

/* Of the sets that differ only in other parameters than these, the last stands for all. */
static bool stands_for_others(const tr_parameters *grid, uint32_t parameters, size_t set)
{
    for (size_t p = grid->count; p-- > 0; set /= grid->items[p].count)
        if (!(parameters >> p & 1) && (set + 1) % grid->items[p].count) return false;
    return true;
}

bool tr_ledger_find_start(const tr_market *market, tr_strategy *strategy, tr_progress progress,
                          size_t *time, tr_error *err)
{
    search s = {market, strategy, .times = tr_min_size(FIRST_TIMES, market->time_count)};
    tr_rule first = strategy->model.kind == TR_BY_ENTRY ? TR_RULE_ENTRY : TR_RULE_TARGET;
    for (tr_rule rule = first; rule <= TR_RULE_WHERE; rule++)
        if ((s.reads[rule] = tr_graph_rule_varies(strategy->graph, rule)))
            s.outputs[s.output_count++] = strategy->graph->rules[rule];
    uint32_t parameters = tr_strategy_parameters(strategy, first, TR_RULE_WHERE);
    size_t count = strategy->grid.set_count;
    bool ok = true;
    *time = 0;
    for (size_t set = count - 1, agreed = 0; ok && agreed < count;
         set = (set + count - 1) % count) {
        size_t before = *time;
        if (stands_for_others(&strategy->grid, parameters, set))
            ok = tr_progress_report(progress, market->rows.count, -1, err) &&
                 advance(&s, set, time, err);
        agreed = *time == before ? agreed + 1 : 1;
        if (ok && *time == market->time_count)
            ok = tr_strategy_fail_undefined(strategy, before == 0 ? set : TR_NO_SET, *time, err);
    }
    free(s.values);
    return ok;
}
