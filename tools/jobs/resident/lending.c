/* What a job borrows from a resident market. */
#include "engine/base/memory.h"
#include "tools/jobs/resident/resident.h"

#include <stdlib.h>
#include <strings.h>

static bool copy_notes(tr_notes *to, const tr_notes *from, tr_error *err)
{
    for (const tr_note *note = from->items; from->count && note < from->items + from->count; note++)
        if (!tr_notes_add(to, note->cause, note->count, err, "%s", note->message)) return false;
    return true;
}

bool tr_resident_report(const tr_resident *self, tr_notes *notes, tr_error *err)
{
    return copy_notes(notes, &self->summary.notes, err) &&
           copy_notes(notes, &self->settings.joins->notes, err) &&
           tr_device_report(self->market.device, notes, err);
}

static void skip(tr_texts *list, const tr_texts *first)
{
    if (first->count) list->items += first->count;
    list->count -= first->count;
}

/* The tables that the job names after the market's. */
static tr_joins *read_own_tables(const tr_resident *self, const tr_job *job, tr_error *err)
{
    const tr_formulas_settings *shared = &self->settings.formulas;
    tr_settings own = job->settings;
    skip(&own.formulas.groups, &shared->groups);
    skip(&own.formulas.joins, &shared->joins);
    skip(&own.formulas.join_delays, &shared->join_delays);
    skip(&own.formulas.join_stales, &shared->join_stales);
    skip(&own.formulas.join_reads, &shared->join_reads);
    return tr_joins_read(&own, err);
}

static bool has_table(const tr_joins *joins, const char *name)
{
    for (size_t i = 0; i < joins->count; i++)
        if (strcasecmp(joins->tables[i].name, name) == 0) return true;
    return false;
}

/* Puts views of the shared tables among the job's, in the order of the settings. A view has only
 * its list of missed symbols to itself. */
static bool add_views(tr_joins *joins, const tr_joins *shared, tr_error *err)
{
    size_t capacity = joins->count, own_groups = 0;
    for (size_t i = 0; i < joins->count; i++)
        own_groups += joins->tables[i].is_grouping;
    if (!TR_GROW(joins->tables, capacity, joins->count + shared->count, err)) return false;
    for (size_t i = 0; i < shared->count; i++) {
        tr_symbols *missed = tr_symbols_new(err);
        if (!missed) return false;
        size_t at = i + (shared->tables[i].is_grouping ? 0 : own_groups);
        tr_joined_table *view = &joins->tables[at];
        memmove(view + 1, view, (joins->count++ - at) * sizeof *view);
        *view = shared->tables[i];
        view->missed = missed;
    }
    return copy_notes(&joins->notes, &shared->notes, err);
}

bool tr_resident_lend(tr_resident *self, tr_job *job, tr_error *err)
{
    const tr_joins *shared = self->settings.joins;
    job->symbols = self->market.symbols;
    job->device = self->market.device;
    job->settings.local_dates = self->settings.local_dates;
    job->summary->rows_read = self->summary.rows_read;
    job->summary->symbol_count = self->summary.symbol_count;
    if (job->settings.study.start_ns > job->settings.study.end_ns)
        return tr_fail_usage(err, "--start is after --end");
    tr_joins *joins = read_own_tables(self, job, err);
    for (size_t i = 0; joins && i < joins->count; i++) {
        if (!has_table(shared, joins->tables[i].name)) continue;
        tr_error_set(err, true, "the market has a table '%s' already", joins->tables[i].name);
        tr_joins_free(joins);
        return false;
    }
    job->settings.joins = joins;
    return joins && add_views(joins, shared, err) &&
           copy_notes(&job->summary->notes, &self->summary.notes, err);
}

void tr_resident_take_back(const tr_resident *self, tr_job *job)
{
    tr_joins *joins = job->settings.joins;
    for (size_t i = 0; joins && i < joins->count; i++)
        if (has_table(self->settings.joins, joins->tables[i].name))
            joins->tables[i] = (tr_joined_table){.missed = joins->tables[i].missed};
}

/* The market's formulas come first in every graph, so their terms keep their numbers. */
bool tr_resident_check_ticks(const tr_resident *self, const tr_graph *graph, tr_error *err)
{
    return graph->ticks.count <= self->tick_terms ||
           tr_fail_at(err, graph->ticks.terms[self->tick_terms].site,
                      "a market keeps bars, not ticks; give this formula when the market is made");
}

bool tr_resident_show(tr_resident *self, tr_study *study, const tr_graph *graph, tr_error *err)
{
    tr_market *view = &study->market;
    size_t count = tr_resident_count_until(self, study->job.settings.study.end_ns);
    if (!tr_graph_check_ticks(graph, &study->job.settings, &self->input, err) ||
        !tr_resident_check_ticks(self, graph, err) ||
        !tr_study_check_bars(study, count, self->market.rows.time_ns[0], err) ||
        !tr_resident_cut(self, count, err))
        return false;
    *view = self->market;
    if (!tr_study_choose_fields(study, graph, &self->market.layout, err)) return false;
    const tr_batch *rows =
        tr_project(&study->projection, &view->layout, &view->rows, &self->market.layout, err);
    if (!rows) return false;
    view->rows = *rows;
    view->close_field = (size_t)tr_layout_find(&view->layout, "close");
    return tr_graph_report(graph, view->symbols, &study->job.summary->notes, err);
}
