/* Fuses terms into branches, orders those in stages, and shares columns between stages. */
#include "engine/base/memory.h"
#include "engine/plan/plan.h"

#include <stdlib.h>

/* Marks a term whose users are in several branches, or that must be in memory anyway. */
#define OWN_BRANCH (TR_NONE - 1)

static bool crosses(const tr_term *term)
{
    return term->kind == TR_TERM_CROSS_SECTION || term->kind == TR_TERM_LOOKBACK;
}

/* Any branch can make one of these for itself. */
static bool is_leaf(const tr_term *term)
{
    return term->kind == TR_TERM_CONSTANT || term->kind == TR_TERM_FIELD ||
           term->kind == TR_TERM_UNIT;
}

/* An operator joins the branch of its users if they are all in one. */
static void form_branches(tr_plan *plan)
{
    tr_term *terms = plan->terms;
    for (size_t i = 0; i < plan->output_count; i++)
        terms[plan->outputs[i]].branch = OWN_BRANCH;
    if (plan->keep != TR_NONE) terms[plan->keep].branch = OWN_BRANCH;

    for (size_t t = plan->term_count; t-- > 0;) {
        tr_term *term = &terms[t];
        if (crosses(term) || term->kind == TR_TERM_FACT) term->branch = TR_NONE;
        if (term->branch == OWN_BRANCH) {
            term->branch = (uint32_t)plan->branch_count;
            plan->branches[plan->branch_count++].root = (uint32_t)t;
        }
        for (size_t i = 0; i < term->input_count; i++) {
            tr_term *input = &terms[term->inputs[i]];
            if (crosses(term))
                input->branch = OWN_BRANCH;
            else if (!is_leaf(input) && input->branch != term->branch)
                input->branch = input->branch == TR_NONE ? term->branch : OWN_BRANCH;
        }
    }
}

static bool reads_column(const tr_term *user, const tr_term *input)
{
    return crosses(user) || (!is_leaf(input) && input->branch != user->branch);
}

/* A moment is a level, the crossings behind it, in the high half, and the branches behind it within
 * that level in the low half. All the crossings of a level share its last stage, and so a launch.
 */
static void find_moments(const tr_plan *plan, uint64_t *moments)
{
    for (size_t t = 0; t < plan->term_count; t++) {
        const tr_term *term = &plan->terms[t];
        for (size_t i = 0; i < term->input_count; i++) {
            const tr_term *input = &plan->terms[term->inputs[i]];
            uint64_t moment = moments[term->inputs[i]];
            if (crosses(input))
                moment = ((moment >> 32) + 1) << 32;
            else if (input->kind != TR_TERM_FACT && !crosses(term) && reads_column(term, input))
                moment++;
            if (moment > moments[t]) moments[t] = moment;
        }
    }
}

static bool find_stages(tr_plan *plan, tr_error *err)
{
    uint64_t *moments = calloc(plan->term_count + 1, sizeof *moments);
    uint32_t *level_ends = calloc(plan->term_count + 2, sizeof *level_ends);
    bool ok = (moments && level_ends) || tr_fail_memory(err);
    if (ok) {
        find_moments(plan, moments);
        for (size_t t = 0; t < plan->term_count; t++) {
            uint32_t *depth = &level_ends[(moments[t] >> 32) + 1];
            if (*depth <= (uint32_t)moments[t]) *depth = (uint32_t)moments[t] + 1;
        }
        for (size_t level = 0; level <= plan->term_count; level++)
            level_ends[level + 1] += level_ends[level];
        plan->stage_count = level_ends[plan->term_count + 1];
        for (size_t t = 0; t < plan->term_count; t++) {
            const uint32_t *level = &level_ends[moments[t] >> 32];
            plan->terms[t].stage =
                crosses(&plan->terms[t]) ? level[1] - 1 : level[0] + (uint32_t)moments[t];
        }
        for (size_t t = 0; t < plan->term_count; t++)
            if (plan->terms[t].branch != TR_NONE)
                plan->terms[t].stage =
                    plan->terms[plan->branches[plan->terms[t].branch].root].stage;
    }
    free(moments);
    free(level_ends);
    return ok;
}

static bool sort_branches(tr_plan *plan, tr_error *err)
{
    tr_branch *sorted = calloc(plan->branch_count + 1, sizeof *sorted);
    plan->stages = calloc(plan->stage_count + 1, sizeof *plan->stages);
    if (!sorted || !plan->stages) {
        free(sorted);
        return tr_fail_memory(err);
    }
    for (size_t b = 0; b < plan->branch_count; b++)
        plan->stages[plan->terms[plan->branches[b].root].stage].end_of[plan->branches[b].kind]++;
    size_t placed = 0;
    for (size_t s = 0; s < plan->stage_count; s++) {
        plan->stages[s].first_branch = placed;
        for (size_t kind = 0; kind <= TR_BRANCH_SUMS; kind++) {
            size_t count = plan->stages[s].end_of[kind];
            plan->stages[s].end_of[kind] = placed;
            placed += count;
        }
    }
    for (size_t b = plan->branch_count; b-- > 0;) {
        const tr_branch *branch = &plan->branches[b];
        size_t place = plan->stages[plan->terms[branch->root].stage].end_of[branch->kind]++;
        sorted[place] = *branch;
        plan->terms[branch->root].branch = (uint32_t)place;
        for (size_t i = 0; i < branch->count; i++) {
            tr_term *term = &plan->terms[branch->instructions[i].term];
            if (!branch->instructions[i].reads_column && !is_leaf(term))
                term->branch = (uint32_t)place;
        }
    }
    free(plan->branches);
    plan->branches = sorted;
    return true;
}

static void give_lasting_column(tr_plan *plan, uint32_t term)
{
    if (plan->terms[term].column == TR_NONE)
        plan->terms[term].column = (uint32_t)plan->column_count++;
}

/* Outputs and facts keep their columns. Any other is free again after the last stage to read it. */
static bool share_columns(tr_plan *plan, tr_error *err)
{
    for (size_t i = 0; i < plan->output_count; i++)
        give_lasting_column(plan, plan->outputs[i]);
    plan->output_columns = plan->column_count;
    if (plan->keep != TR_NONE) give_lasting_column(plan, plan->keep);
    for (uint32_t t = 0; t < plan->term_count; t++)
        if (plan->terms[t].kind == TR_TERM_FACT) give_lasting_column(plan, t);
    size_t lasting = plan->column_count;

    uint32_t *last_use = calloc(2 * plan->term_count + 1, sizeof *last_use);
    if (!last_use) return tr_fail_memory(err);
    uint32_t *busy_until = last_use + plan->term_count;
    for (const tr_term *term = plan->terms; term < plan->terms + plan->term_count; term++)
        for (size_t i = 0; i < term->input_count; i++)
            if (term->stage > last_use[term->inputs[i]]) last_use[term->inputs[i]] = term->stage;

    for (uint32_t stage = 0; stage < plan->stage_count; stage++) {
        size_t column = lasting;
        for (uint32_t t = 0; t < plan->term_count; t++) {
            tr_term *term = &plan->terms[t];
            if (term->stage != stage) continue;
            plan->stages[stage].crosses |= crosses(term);
            bool is_root = term->branch != TR_NONE && plan->branches[term->branch].root == t;
            if (term->column != TR_NONE || !(is_root || crosses(term))) continue;
            while (column < plan->column_count && busy_until[column] >= stage)
                column++;
            plan->column_count = tr_max_size(plan->column_count, column + 1);
            busy_until[column] = last_use[t];
            term->column = (uint32_t)column;
        }
    }
    free(last_use);
    return true;
}

bool tr_plan_schedule(tr_plan *plan, tr_error *err)
{
    plan->branches = calloc(plan->term_count + 1, sizeof *plan->branches);
    if (!plan->branches) return tr_fail_memory(err);
    form_branches(plan);
    for (uint32_t b = 0; b < plan->branch_count; b++)
        if (!tr_plan_write_branch(plan, b, err)) return false;
    return find_stages(plan, err) && sort_branches(plan, err) && share_columns(plan, err);
}
