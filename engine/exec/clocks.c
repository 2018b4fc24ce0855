#include "engine/exec/clocks.h"

#include "engine/base/memory.h"
#include "engine/join/group_numbers.h"

#include <stdlib.h>
#include <xxhash.h>

typedef struct tr_clock {
    const tr_compute_options *options;
    tr_block *block;
    const tr_node *node; /* of its first term, which tells the clock */
    size_t width;
    uint32_t *terms;
    uint64_t meaning; /* of all its terms */
    bool varies, is_rebound;
    uint32_t *inputs;   /* of the terms' nodes */
    tr_compute *engine; /* of those; NULL for a table's own columns */
    tr_as_of as_of;
    tr_pinned answers;
    tr_row_ends dates; /* of the block's rows, where those are local midnights */

    tr_longer_bars longer;

    uint64_t version; /* of the joins whose table is on offer, plus 1 */
    const double **columns;
    tr_symbol_match match;
    tr_group_numbers groups;

    struct tr_clock *next;
} other_clock;

static tr_joined_table *table_of(const other_clock *clock)
{
    return &clock->options->graph->joins->tables[clock->node->index];
}

static const tr_node *node_at(const other_clock *clock, size_t column)
{
    return clock->block->plan->terms[clock->terms[column]].node;
}

static bool share_clock(const tr_node *a, const tr_node *b)
{
    return (a->kind == TR_NODE_ON) == (b->kind == TR_NODE_ON) && a->index == b->index &&
           a->duration_ns == b->duration_ns;
}

static bool add_term(tr_clocks *clocks, const tr_compute_options *options, tr_block *block,
                     uint32_t term, tr_error *err)
{
    const tr_node *node = block->plan->terms[term].node;
    other_clock **link = &clocks->first;
    while (*link && !share_clock((*link)->node, node))
        link = &(*link)->next;
    other_clock *clock = *link;
    if (!clock) {
        size_t most = block->plan->term_count - term;
        if (!(clock = *link = tr_allocate(sizeof *clock, err))) return false;
        *clock = (other_clock){options,
                               block,
                               node,
                               .terms = calloc(most, sizeof(uint32_t)),
                               .inputs = calloc(most, sizeof(uint32_t)),
                               .columns = (const double **)calloc(most, sizeof(double *))};
        if (!clock->terms || !clock->inputs || !clock->columns) return tr_fail_memory(err);
    }
    clock->terms[clock->width] = term;
    clock->inputs[clock->width++] = node->inputs[0];
    clock->varies |= node->varies;
    return true;
}

static bool open_engine(other_clock *clock, const tr_layout *layout, tr_symbols *symbols,
                        tr_bar_length bar, tr_error *err)
{
    tr_compute_options options = {.device = clock->options->device,
                                  .graph = clock->options->graph,
                                  .layout = layout,
                                  .bar = bar,
                                  .symbols = symbols,
                                  .calendar = clock->options->calendar,
                                  .outputs = clock->inputs,
                                  .output_count = clock->width,
                                  .keep = TR_NO_NODE};
    tr_compute_free(clock->engine);
    return (clock->engine = tr_compute_new(&options, err));
}

static bool open_bars(other_clock *clock, tr_error *err)
{
    const tr_compute_options *options = clock->options;
    tr_bar_length length = tr_node_length(clock->node);
    tr_bar_length shorter =
        tr_length_of_rows(options->layout, options->bar.unit ? options->bar : options->graph->bar);
    if (!tr_length_is_multiple(length, shorter))
        return tr_fail_usage(err, "on(%s, ...) cannot be made of bars of %s",
                             tr_length_show(length).text, tr_length_show(shorter).text);
    tr_bar_rule rule = {.schedule = tr_schedule_of(length, (tr_hours){0}, options->calendar),
                        .symbols = options->symbols,
                        .with_vwap = tr_graph_reads(options->graph, "vwap")};
    return tr_longer_bars_open(&clock->longer, rule, options->layout, shorter, err) &&
           open_engine(clock, &clock->longer.layout, options->symbols, length, err);
}

static bool open_table_engine(other_clock *clock, tr_error *err)
{
    static const tr_layout keys[] = {{.dates_only = false}, {.dates_only = true}};
    const tr_joined_table *table = table_of(clock);
    return open_engine(clock, &keys[table->layout.dates_only], table->symbols, (tr_bar_length){0},
                       err);
}

/* `of_input` is 0 for a table's column. Text from --groups is known by its node alone. */
static uint64_t meaning_of(const other_clock *clock, const tr_node *node, uint64_t of_input)
{
    if (!clock->engine && !node->text && (node->kind == TR_NODE_GROUP || *table_of(clock)->is_text))
        return 0;
    uint64_t words[] = {node->kind, node->index, (uint64_t)node->duration_ns, of_input};
    return XXH64(words, sizeof words, node->text ? XXH64(node->text, strlen(node->text), 0) : 0);
}

static bool open_clock(other_clock *clock, tr_plan *plan, tr_error *err)
{
    clock->as_of = (tr_as_of){clock->width, .stale_ns = INT64_MAX};
    uint64_t *of_inputs = tr_allocate(clock->width * sizeof *of_inputs, err);
    bool ok = of_inputs;
    if (ok && clock->node->kind == TR_NODE_ON)
        ok = (tr_is_on_bars(clock->node) ? open_bars : open_table_engine)(clock, err) &&
             tr_compute_meanings(clock->engine, of_inputs, err);
    for (size_t column = 0; ok && column < clock->width; column++) {
        tr_term *term = &plan->terms[clock->terms[column]];
        term->meaning = meaning_of(clock, term->node, of_inputs[column]);
        clock->meaning = XXH64(&term->meaning, sizeof term->meaning, clock->meaning);
    }
    free(of_inputs);
    return ok;
}

bool tr_clocks_open(tr_clocks *clocks, const tr_compute_options *options, tr_plan *plan,
                    tr_block *block, tr_error *err)
{
    for (uint32_t t = 0; t < plan->term_count; t++)
        if (plan->terms[t].kind == TR_TERM_FACT && tr_is_of_other_clock(plan->terms[t].node) &&
            !add_term(clocks, options, block, t, err))
            return false;
    for (other_clock *clock = clocks->first; clock; clock = clock->next)
        if (!open_clock(clock, plan, err)) return false;
    return true;
}

void tr_clocks_free(tr_clocks *clocks)
{
    for (other_clock *clock; (clock = clocks->first);) {
        clocks->first = clock->next;
        tr_compute_free(clock->engine);
        tr_as_of_free(&clock->as_of);
        tr_pinned_free(clock->block->stream, &clock->answers);
        tr_longer_bars_free(&clock->longer);
        tr_symbol_match_free(&clock->match);
        tr_group_numbers_free(&clock->groups);
        free(clock->dates.ns);
        free(clock->terms);
        free(clock->inputs);
        free((void *)clock->columns);
        free(clock);
    }
}

/* The block's rows, with daily bars at local midnights moved to their dates. Only the run's own
 * rows can be such: longer bars have a length, and a table's rows have no field. */
static bool date_rows(other_clock *clock, tr_batch *rows, tr_error *err)
{
    const tr_compute_options *options = clock->options;
    tr_local_dates local = options->graph->local_dates;
    *rows = clock->block->rows;
    if (!local.apply || options->bar.unit || !options->layout->field_count) return true;
    if (!TR_GROW(clock->dates.ns, clock->dates.capacity, rows->count, err)) return false;
    for (size_t row = 0, end; row < rows->count;) {
        int64_t day = tr_floor_divide(tr_time_add(rows->time_ns[row], local.offset_ns), TR_DAY_NS);
        int64_t start_ns = tr_calendar_day_start(options->calendar, day);
        for (end = tr_time_end(rows->time_ns, rows->count, row); row < end; row++)
            clock->dates.ns[row] = start_ns;
    }
    rows->time_ns = clock->dates.ns;
    return true;
}

static bool compute(other_clock *clock, const tr_batch *rows, tr_results *results, tr_error *err)
{
    *results = (tr_results){0};
    if (clock->is_rebound && !tr_compute_rebind(clock->engine, err)) return false;
    return rows->count == 0 ||
           (tr_compute_load(clock->engine, rows, err) && tr_compute_run(clock->engine, err) &&
            tr_compute_fetch(clock->engine, results, err));
}

/* A longer bar is seen from its end on, and a row looks from its own end. */
static bool look_up_bars(other_clock *clock, double *out, tr_error *err)
{
    const tr_longer_bars *longer = &clock->longer;
    const tr_batch *rows = &clock->block->rows;
    tr_results results;
    if (!compute(clock, &longer->finished, &results, err)) return false;
    results.time_ns = longer->finished_ends.ns;
    if (clock->is_rebound) tr_as_of_clear(&clock->as_of);
    if (!tr_as_of_offer(&clock->as_of, results, tr_symbols_count(clock->options->symbols), err))
        return false;
    tr_as_of_look_up(&clock->as_of, rows->count, longer->row_ends.ns, rows->symbol, out);
    return true;
}

/* The same from copies, since the row may end a longer bar. */
static bool preview_bars(other_clock *clock, double *out, tr_error *err)
{
    tr_symbols *symbols = clock->options->symbols;
    const tr_batch *rows = &clock->block->rows;
    tr_longer_bars longer = {0};
    tr_as_of as_of = {0};
    tr_results results = {0};
    bool ok = tr_longer_bars_copy(&longer, &clock->longer, symbols, err) &&
              tr_longer_bars_push(&longer, rows, err) &&
              (!longer.finished.count ||
               tr_compute_preview(clock->engine, &longer.finished, &results, err));
    results.time_ns = longer.finished_ends.ns;
    ok = ok && tr_as_of_copy(&as_of, &clock->as_of, err) &&
         tr_as_of_offer(&as_of, results, tr_symbols_count(symbols), err);
    if (ok) tr_as_of_look_up(&as_of, rows->count, longer.row_ends.ns, rows->symbol, out);
    tr_as_of_free(&as_of);
    tr_longer_bars_free(&longer);
    return ok;
}

/* A table is on offer whole, so it needs no saved state. */
static bool offer_table(other_clock *clock, tr_error *err)
{
    const tr_joined_table *table = table_of(clock);
    uint64_t version = clock->options->graph->joins->version + 1;
    if (clock->version == version && !clock->is_rebound) return true;
    if (clock->version != version) {
        tr_symbol_match_free(&clock->match);
        if (clock->engine && !open_table_engine(clock, err)) return false;
    }
    clock->version = version;
    tr_results rows = {table->keys.count, clock->width, table->keys.time_ns, table->keys.symbol,
                       clock->columns};
    for (size_t column = 0; !clock->engine && column < clock->width; column++)
        clock->columns[column] = table->columns[tr_node_column(node_at(clock, column), table)];
    if (clock->engine && !compute(clock, &table->keys, &rows, err)) return false;
    tr_as_of_clear(&clock->as_of);
    clock->as_of.stale_ns = table->stale_ns;
    clock->as_of.dates = table->layout.dates_only ? clock->options->calendar : NULL;
    return tr_as_of_offer(&clock->as_of, rows, tr_symbols_count(table->symbols) + 1, err);
}

static bool look_up_table(other_clock *clock, double *out, tr_error *err)
{
    tr_joined_table *table = table_of(clock);
    const tr_symbols *symbols = clock->options->symbols;
    tr_batch rows = clock->block->rows;
    if ((table->layout.dates_only && !date_rows(clock, &rows, err)) || !offer_table(clock, err) ||
        !tr_joined_table_match(table, symbols, &rows, &clock->match, err))
        return false;
    tr_as_of_look_up(&clock->as_of, rows.count, rows.time_ns, clock->match.of_row, out);
    return !table->is_grouping || clock->engine ||
           tr_joined_table_note_gaps(table, symbols, &rows, &clock->match, out, err);
}

static bool fill_columns(other_clock *clock, tr_error *err)
{
    tr_block *block = clock->block;
    size_t bytes = block->rows.count * sizeof(double);
    if (!tr_pinned_reserve(block->stream, &clock->answers, clock->width * bytes, err)) return false;
    double *out = clock->answers.host;
    if (!(!tr_is_on_bars(clock->node) ? look_up_table
          : block->is_preview         ? preview_bars
                                      : look_up_bars)(clock, out, err))
        return false;
    clock->is_rebound = false;
    for (size_t column = 0; column < clock->width; column++, out += block->rows.count) {
        size_t at = tr_column_at(block, clock->terms[column]) * sizeof(double);
        if ((node_at(clock, column)->kind == TR_NODE_GROUP &&
             !tr_number_groups(&clock->groups, &block->rows, out, err)) ||
            !tr_buffer_write(block->stream, &block->columns, at, out, bytes, err))
            return false;
    }
    return true;
}

bool tr_clocks_load(tr_clocks *clocks, tr_error *err)
{
    for (other_clock *clock = clocks->first; clock; clock = clock->next) {
        tr_batch rows;
        if (tr_is_on_bars(clock->node) && !clock->block->is_preview &&
            ((clock->is_rebound && !tr_longer_bars_restart(&clock->longer, err)) ||
             !date_rows(clock, &rows, err) || !tr_longer_bars_push(&clock->longer, &rows, err)))
            return false;
        if (!fill_columns(clock, err)) return false;
    }
    return true;
}

void tr_clocks_rebind(tr_clocks *clocks)
{
    for (other_clock *clock = clocks->first; clock; clock = clock->next)
        clock->is_rebound = true;
}

bool tr_clocks_rerun(tr_clocks *clocks, tr_error *err)
{
    for (other_clock *clock = clocks->first; clock; clock = clock->next) {
        /* One that was loaded since the rebind has taken its rows already. */
        if (clock->varies && clock->is_rebound &&
            !(tr_stream_wait(clock->block->stream, err) && fill_columns(clock, err)))
            return false;
        clock->is_rebound = false;
    }
    return true;
}

bool tr_clocks_prepare(tr_clocks *clocks, tr_error *err)
{
    for (other_clock *clock = clocks->first; clock; clock = clock->next)
        if (!(tr_is_on_bars(clock->node) ? tr_compute_prepare(clock->engine, err)
                                         : offer_table(clock, err)))
            return false;
    return true;
}

size_t tr_clocks_most_symbols(tr_clocks *clocks)
{
    size_t most = SIZE_MAX;
    for (other_clock *clock = clocks->first; clock; clock = clock->next)
        if (tr_is_on_bars(clock->node))
            most = tr_min_size(most, tr_compute_most_symbols(clock->engine));
    return most;
}

void tr_clocks_survive_limits(tr_clocks *clocks)
{
    for (other_clock *clock = clocks->first; clock; clock = clock->next)
        if (tr_is_on_bars(clock->node)) tr_compute_survive_limits(clock->engine);
}

uint64_t tr_clocks_values_dropped(const tr_clocks *clocks)
{
    uint64_t dropped = 0;
    for (other_clock *clock = clocks->first; clock; clock = clock->next)
        if (tr_is_on_bars(clock->node)) dropped += tr_compute_values_dropped(clock->engine);
    return dropped;
}

/* History that is too coarse for a clock may still suit one inside it. */
bool tr_clocks_add_history(tr_clocks *clocks, const tr_past_rows *history, bool *is_used,
                           tr_error *err)
{
    for (other_clock *clock = clocks->first; clock; clock = clock->next) {
        if (!tr_is_on_bars(clock->node)) continue;
        bool suits = tr_length_is_multiple(tr_node_length(clock->node), history->length);
        *is_used |= suits;
        if (!(suits ? tr_longer_bars_add_history(&clock->longer, history, err)
                    : tr_compute_add_history(clock->engine, history, is_used, err)))
            return false;
    }
    return true;
}

bool tr_clocks_save(tr_clocks *clocks, tr_bytes *out, tr_error *err)
{
    for (other_clock *clock = clocks->first; clock; clock = clock->next) {
        if (!tr_is_on_bars(clock->node)) continue;
        tr_bytes_add_u64(out, clock->meaning);
        tr_longer_bars_save(&clock->longer, out);
        tr_as_of_save(&clock->as_of, clock->options->symbols, out);
        if (!tr_compute_save(clock->engine, out, err)) return false;
    }
    return true;
}

bool tr_clocks_restore(tr_clocks *clocks, tr_cursor *in, tr_error *err)
{
    for (other_clock *clock = clocks->first; clock; clock = clock->next) {
        tr_symbols *symbols = clock->options->symbols;
        if (!tr_is_on_bars(clock->node)) continue;
        if (tr_cursor_u64(in) != clock->meaning)
            return tr_fail(err, "the saved state is that of other formulas");
        if (!tr_longer_bars_restore(&clock->longer, symbols, in, err) ||
            !tr_as_of_restore(&clock->as_of, symbols, in, err) ||
            !tr_compute_restore(clock->engine, in, err))
            return false;
    }
    return true;
}
