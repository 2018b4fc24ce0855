#include "engine/portfolio/model.h"

#include "engine/base/memory.h"

enum { DEFAULT_POSITIONS = 10 };

static bool check_entries(const tr_settings *settings, tr_error *err)
{
    const tr_study_settings *study = &settings->study;
    if (study->signal || study->weight)
        return tr_fail_usage(err, "give --entry or --%s, not both",
                             study->signal ? "signal" : "weight");
    if (study->top != 0 || study->bottom != 0)
        return tr_fail_usage(err, "with entries, --max-positions says how many symbols are held");
    if (study->exit && !study->entry)
        return tr_fail_usage(err, "--exit needs --entry; --short-exit ends a short position");
    if (study->short_exit && !study->short_entry)
        return tr_fail_usage(err, "--short-exit needs --short-entry");
    return (study->every.bars == 1 && study->lag == 1 && study->at != TR_AT_CLOSE &&
            study->gaps != TR_GAPS_SELL) ||
           tr_fail_usage(err, "entries always fill at the symbol's next open, which --every, --lag,"
                              " --at and --gaps cannot change");
}

static bool check_targets(const tr_settings *settings, const tr_model *model, tr_error *err)
{
    const tr_study_settings *study = &settings->study;
    for (tr_rule rule = TR_RULE_EXIT; rule < TR_RULE_COST; rule++)
        if (model->terms.given >> rule & 1)
            return tr_fail_usage(err, "%s needs --entry or --short-entry",
                                 tr_rule_text_of(settings, rule).flag);
    if (!!study->score + !!study->signal + !!study->weight != 1)
        return tr_fail_usage(err, "give one of --score, --signal and --weight, or --entry");
    const char *top = settings->command == TR_FOR_LIVE ? "--buy-top" : "--top";
    bool has_sides = study->top != 0 || study->bottom != 0;
    if (study->score && !has_sides)
        return tr_fail_usage(err, "--score needs %s N or --bottom N, with N above 0", top);
    if (!study->score && has_sides)
        return tr_fail_usage(err, "%s and --bottom go with --score, not %s", top, model->option);
    if (model->at_open && study->lag == 0)
        return tr_fail_usage(err, "--at open needs a --lag of at least 1, since a bar opens before"
                                  " the close that gives its signal");
    if (model->at_open && study->gaps == TR_GAPS_SELL)
        return tr_fail_usage(err, "with --at open, orders wait for a bar; leave out --gaps sell");
    return model->holds || !tr_properties_get(&settings->given, "max-gap") ||
           tr_fail_usage(err, "--max-gap needs --gaps hold, --at open or --entry");
}

/* A distance may end in %, so people expect the same of these. */
static bool check_fraction(const char *flag, const char *text, tr_error *err)
{
    return !text || !*text || text[strlen(text) - 1] != '%' ||
           tr_fail_usage(err, "%s takes a fraction, such as 0.01 for 1%%", flag);
}

bool tr_model_read(tr_model *model, const tr_settings *settings, tr_error *err)
{
    const tr_study_settings *study = &settings->study;
    bool enters = study->entry || study->short_entry;
    tr_rule main = !enters ? TR_RULE_TARGET : study->entry ? TR_RULE_ENTRY : TR_RULE_SHORT_ENTRY;
    *model = (tr_model){.kind = study->score    ? TR_BY_SCORE
                                : study->signal ? TR_BY_SIGNAL
                                                : TR_BY_WEIGHT,
                        .option = tr_rule_text_of(settings, main).flag,
                        .terms = {.cost_rate = study->cost_bps / 10000,
                                  .borrow_rate = study->borrow_bps / 10000,
                                  .max_gap_ns = study->max_gap_ns},
                        .at_open = enters || study->at == TR_AT_OPEN};
    if (enters) model->kind = TR_BY_ENTRY;
    model->holds = model->at_open || study->gaps == TR_GAPS_HOLD;
    model->bars_to_start = study->lag - model->at_open;
    model->fits_matrices = !model->holds && !study->cost && study->borrow_bps == 0;
    for (tr_rule rule = 0; rule < TR_RULE_COUNT; rule++) {
        tr_rule_text text = tr_rule_text_of(settings, rule);
        model->terms.given |= (uint32_t)(text.text != NULL) << rule;
        model->terms.shares |= (uint32_t)text.is_share << rule;
    }
    return check_fraction("--size", study->size, err) &&
           check_fraction("--cost", study->cost, err) &&
           (enters ? check_entries(settings, err) : check_targets(settings, model, err));
}

double tr_rule_constant(const tr_graph *graph, tr_rule rule)
{
    if (graph->rules[rule] != TR_NO_NODE) return tr_finite(graph->nodes[graph->rules[rule]].value);
    if (rule == TR_RULE_MAX_POSITIONS) return DEFAULT_POSITIONS;
    return rule == TR_RULE_WHERE ? 1 : rule == TR_RULE_COST ? 0 : TR_NAN;
}

bool tr_model_check(const tr_settings *settings, const tr_graph *graph, tr_error *err)
{
    static const char distance[] = "a distance of 0 or more, such as 5% or 2*atr(14)";
    static const char count[] = "a whole number from 1 up, or a parameter";
    static const struct {
        tr_rule rule;
        const char *demand;
        double least, most;
    } limits[] = {{TR_RULE_STOP, distance, 0, INFINITY},
                  {TR_RULE_TAKE, distance, 0, INFINITY},
                  {TR_RULE_TRAIL, distance, 0, INFINITY},
                  {TR_RULE_MAX_BARS, count, 1, INFINITY},
                  {TR_RULE_MAX_POSITIONS, count, 1, INFINITY},
                  {TR_RULE_SIZE, "a fraction of equity above 0, such as 0.1", 0x1p-1074, INFINITY},
                  {TR_RULE_COST, "a fraction from 0 to 1, such as 0.001", 0, 1}};
    for (size_t i = 0; i < TR_COUNT(limits); i++) {
        tr_rule rule = limits[i].rule;
        if (graph->rules[rule] == TR_NO_NODE) continue;
        double value = tr_rule_constant(graph, rule);
        bool counts = limits[i].demand == count;
        bool fits = value >= limits[i].least && value <= limits[i].most &&
                    (!counts || value == floor(value));
        if (tr_graph_rule_varies(graph, rule) ? counts : !fits)
            return tr_fail_usage(err, "%s needs %s", tr_rule_text_of(settings, rule).flag,
                                 limits[i].demand);
    }
    return true;
}

bool tr_model_fail_undefined(const tr_model *model, const tr_graph *graph, const char *with,
                             size_t times, tr_error *err)
{
    return tr_fail(err, "%s is never defined%s%s%s; the input has %zu time%s", model->option,
                   graph->where == TR_NO_NODE ? "" : " where --where holds", *with ? " with " : "",
                   with, times, times == 1 ? "" : "s");
}

bool tr_fail_no_trade(tr_excerpt first_signal, size_t lag, tr_error *err)
{
    return tr_fail(err, "with signals from %s and --lag %zu, the input ends before any trade",
                   first_signal.text, lag);
}

bool tr_model_is_defined(const tr_model *model, const tr_tape *tape)
{
    for (uint32_t row = tape->begin; row < tape->end; row++) {
        double signal = model->kind == TR_BY_ENTRY
                            ? tr_op_coalesce(tr_rule_at(tape, TR_RULE_ENTRY, row),
                                             tr_rule_at(tape, TR_RULE_SHORT_ENTRY, row))
                            : tr_rule_at(tape, TR_RULE_TARGET, row);
        if (!isnan(signal) && tr_true(tr_rule_at(tape, TR_RULE_WHERE, row))) return true;
    }
    return false;
}
