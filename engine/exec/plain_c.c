/* The plain C backend. Each thread takes its spans, a chunk at a time, through a level's chains. */
#include "engine/base/memory.h"
#include "engine/exec/backend.h"
#include "engine/exec/chunk.h"
#include "engine/exec/levels.h"
#include "engine/exec/undo.h"
#include "kernels/operators/arithmetic.h"

#include <stdlib.h>

enum {
    BLOCK_ROWS_PER_THREAD = 1 << 15,
    BLOCK_STEPS = 32, /* so that a window is fetched from memory for many values at once */
    MOST_BLOCK_ROWS = 1 << 19,
    GROUP_BITS = 3,
    LOOP_SPAN_BITS = 7, /* a loop takes a span's symbols a bar at a time, so it wants more */
    FIELD_NS = 15
};

_Static_assert(1 << GROUP_BITS == TR_GROUP_SYMBOLS, "the shortest span is a group");

typedef struct {
    tr_chunk chunk;
    tr_buffer memory;
    tr_chunk_values *temporaries;
    tr_chunk_values *columns; /* as far as the level has computed them */
    const double **values;    /* where each temporary's are */
    tr_bytes undo;
    char apart[128]; /* so that threads share no line of the cache */
} thread;

typedef struct {
    tr_backend backend;
    tr_block *block;
    tr_levels levels;

    tr_spans spans;
    tr_buffer fields; /* two columns of cells for each: its values and its units */
    tr_buffer constants;
    thread *threads;
    size_t thread_count;
    uint32_t *kept;
    size_t kept_count, kept_capacity;

    /* The work in hand. */
    size_t tasks;
    const tr_chain *chains, *chains_end;
} plain_c;

static bool share(plain_c *own, size_t nanoseconds, tr_task_fn *run, tr_error *err)
{
    tr_device *device = own->block->stream->device;
    own->tasks = tr_min_size(tr_device_task_count(device, nanoseconds), own->spans.count);
    return tr_device_share(device, own->tasks, run, own, err);
}

static double *field_cells(const plain_c *own, size_t field, bool units)
{
    return (double *)own->fields.host + (2 * field + units) * own->block->column_stride;
}

static void load_field(const plain_c *own, size_t field, size_t begin, size_t end)
{
    const tr_block *block = own->block;
    const tr_value *given = tr_batch_field(&block->rows, block->plan->fields[field]);
    const uint32_t *rows = own->spans.rows, *slots = own->spans.slots;
    tr_fit *fits = block->state->slots.fields[field].fits;
    double *values = field_cells(own, field, false);
    double *units = own->levels.has_unit[field] ? field_cells(own, field, true) : NULL;
    for (size_t cell = begin; cell < end; cell++) {
        tr_value value = given[rows[cell]];
        tr_fit *fit = &fits[slots[cell]];
        int64_t digits;
        if (cell + TR_CHUNK_CELLS < end) __builtin_prefetch(given + rows[cell + TR_CHUNK_CELLS]);
        if (!tr_fit_admit_as_is(fit, value, &digits)) tr_fit_admit(fit, value);
        values[cell] = tr_value_double(value);
        if (units) units[cell] = fit->outgrown ? 0 : tr_power_of_ten[fit->scale];
    }
}

static bool load_spans(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    const plain_c *own = context;
    for (size_t field = 0; field < own->block->plan->field_count; field++)
        load_field(own, field, tr_spans_cut(&own->spans, task, own->tasks),
                   tr_spans_cut(&own->spans, task + 1, own->tasks));
    return true;
}

static bool load(tr_backend *backend, tr_error *err)
{
    plain_c *own = (plain_c *)backend;
    const tr_block *block = own->block;
    size_t rows = tr_min_size(BLOCK_STEPS * block->state->slots.count, MOST_BLOCK_ROWS);
    backend->most_rows = tr_max_size(backend->most_rows, rows);
    size_t values = block->plan->field_count * block->column_stride;
    return tr_spans_arrange(&own->spans, &block->state->slots, block->rows.count,
                            own->levels.loop_steps ? LOOP_SPAN_BITS : GROUP_BITS, err) &&
           tr_buffer_reserve(block->stream, &own->fields, 2 * values * sizeof(double), err) &&
           share(own, values * FIELD_NS, load_spans, err);
}

static double *column_of(const tr_block *block, uint32_t term)
{
    return (double *)block->columns.host + tr_column_at(block, term);
}

/* The chunk's part of the term's column, if that can be used with no copy. Otherwise NULL. */
static double *in_place(const plain_c *own, const tr_chunk *chunk, uint32_t term)
{
    if (!chunk->is_in_order || !own->levels.uses[term].outlasts_level) return NULL;
    return column_of(own->block, term) + own->spans.rows[chunk->first];
}

static double *constant_of(const plain_c *own, uint32_t term)
{
    return ((tr_chunk_values *)own->constants.host)[own->levels.uses[term].constant];
}

/* Gives the instruction's values for the chunk: in `out`, unless they lie elsewhere already. */
static const double *execute(const plain_c *own, thread *self, const tr_instruction *instruction,
                             uint32_t level, double *out)
{
    const tr_plan *plan = own->block->plan;
    const tr_term *term = &plan->terms[instruction->term];
    if (instruction->reads_column) {
        const double *placed = in_place(own, &self->chunk, instruction->term);
        if (placed) return placed;
        if (term->kind == TR_TERM_OPERATOR && own->levels.uses[instruction->term].level == level)
            return self->columns[term->column];
        tr_chunk_gather(&self->chunk, column_of(own->block, instruction->term), out);
        return out;
    }
    if (term->kind == TR_TERM_CONSTANT) return constant_of(own, instruction->term);
    if (term->kind != TR_TERM_OPERATOR)
        return field_cells(own, term->field, term->kind == TR_TERM_UNIT) + self->chunk.first;

    double constants[TR_MAX_ARGUMENTS];
    tr_operator_rows rows;
    tr_term_constants(plan, term, constants);
    for (size_t i = 0; i < term->input_count; i++)
        rows.inputs[i] = self->values[instruction->in[i]];
    rows.constants = constants;
    rows.state_offset = term->state_at;
    rows.out = out;
    bool undoes = own->block->is_preview && tr_term_has_state(term);
    if (undoes) tr_undo_keep(&self->undo, &self->chunk, term, own->block->marked_slots);
    if (self->undo.failed) return out;
    tr_chunk_run(&self->chunk, term->op, &rows);
    if (undoes) tr_undo(&self->undo);
    return out;
}

static void run_chain(const plain_c *own, thread *self, const tr_chain *chain)
{
    const tr_term_use *root = &own->levels.uses[chain->root];
    double *placed = in_place(own, &self->chunk, chain->root);
    const double *values = NULL;
    TR_EACH_INSTRUCTION (instruction, chain) {
        double *out = instruction->term == chain->root && root->is_read_in_level
                          ? self->columns[own->block->plan->terms[chain->root].column]
                          : self->temporaries[instruction->out];
        if (placed && instruction->term == chain->root) out = placed;
        values = self->values[instruction->out] = execute(own, self, instruction, root->level, out);
    }
    if (root->outlasts_level && values != placed)
        tr_chunk_scatter(&self->chunk, values, column_of(own->block, chain->root));
}

/* A thread gets its memory when it first has work. */
static bool prepare_thread(const plain_c *own, thread *self, tr_error *err)
{
    const tr_plan *plan = own->block->plan;
    size_t loop_values = own->levels.loop_steps ? TR_LOOP_STEPS + own->levels.loop_steps : 0;
    size_t chunks = plan->temporaries + plan->column_count + loop_values;
    size_t bytes = chunks * sizeof(tr_chunk_values) +
                   own->levels.loop_steps * sizeof(tr_chunk_step) +
                   plan->temporaries * sizeof(double *);
    if (!tr_buffer_reserve(own->block->stream, &self->memory, bytes, err)) return false;
    self->temporaries = self->memory.host;
    self->columns = self->temporaries + plan->temporaries;
    self->chunk.loop_steps = (tr_chunk_step *)(self->temporaries + chunks);
    self->values = (const double **)(self->chunk.loop_steps + own->levels.loop_steps);
    self->chunk.spans = &own->spans;
    self->chunk.loop_values = loop_values ? self->columns + plan->column_count : NULL;
    self->chunk.has_state = own->levels.has_state;
    return true;
}

static bool run_spans(void *context, size_t task, size_t worker, tr_error *err)
{
    const plain_c *own = context;
    thread *self = &own->threads[worker];
    if (!prepare_thread(own, self, err)) return false;
    size_t end = tr_spans_cut(&own->spans, task + 1, own->tasks);
    for (size_t first = tr_spans_cut(&own->spans, task, own->tasks); first < end;
         first += TR_CHUNK_CELLS) {
        tr_chunk_enter(&self->chunk, first, tr_min_size(TR_CHUNK_CELLS, end - first),
                       own->block->state->words.host, own->block->plan->state_words);
        for (const tr_chain *chain = own->chains; chain < own->chains_end; chain++)
            run_chain(own, self, chain);
    }
    return tr_bytes_ok(&self->undo, err);
}

/* Gives about how many nanoseconds a row of the chains takes. */
static size_t fill_constants(const plain_c *own)
{
    size_t cost = 0, cells = tr_min_size(TR_CHUNK_CELLS, own->spans.cells);
    for (const tr_chain *chain = own->chains; chain < own->chains_end; chain++) {
        cost += chain->size;
        for (size_t i = 0; i < chain->constant_count; i++) {
            uint32_t term = chain->instructions[i].term;
            double *values = constant_of(own, term);
            double value = tr_finite(own->block->plan->terms[term].node->value);
            for (size_t cell = 0; cell < cells; cell++)
                values[cell] = value;
        }
    }
    return cost;
}

/* A stage waits for the last of its level. */
static bool run(tr_backend *backend, const tr_stage *stage, tr_error *err)
{
    plain_c *own = (plain_c *)backend;
    const tr_plan *plan = own->block->plan;
    if (!stage->crosses && stage + 1 < plan->stages + plan->stage_count) return true;
    own->chains_end = plan->chains + stage->end_of[TR_CHAIN_SUMS];
    while (stage > plan->stages && !stage[-1].crosses)
        stage--;
    own->chains = plan->chains + stage->first_chain;
    own->block->stream->strategies |= TR_PLAIN_C;
    return own->chains == own->chains_end ||
           share(own, fill_constants(own) * own->spans.cells, run_spans, err);
}

/* The kept rows move to the front of their columns. */
static bool keep_rows(void *context, size_t task, size_t worker, tr_error *err)
{
    (void)worker, (void)err;
    const plain_c *own = context;
    const tr_block *block = own->block;
    for (size_t index = task; index < block->plan->output_columns; index += own->tasks) {
        double *column = (double *)block->columns.host + index * block->column_stride;
        for (size_t i = 0; i < own->kept_count; i++)
            column[i] = column[own->kept[i]];
    }
    return true;
}

static bool fetch(tr_backend *backend, tr_fetched *fetched, tr_error *err)
{
    plain_c *own = (plain_c *)backend;
    const tr_block *block = own->block;
    *fetched = (tr_fetched){.values = block->columns.host, .stride = block->column_stride};
    if (block->plan->keep == TR_NONE) return true;
    if (!TR_GROW(own->kept, own->kept_capacity, block->rows.count, err)) return false;
    const double *condition = column_of(block, block->plan->keep);
    size_t count = 0;
    for (uint32_t row = 0, end = block->rows.count; row < end; row++) {
        own->kept[count] = row;
        count += tr_true(condition[row]);
    }
    fetched->kept = own->kept;
    fetched->kept_count = own->kept_count = count;
    return share(own, count * block->plan->output_columns, keep_rows, err);
}

static bool report(tr_backend *backend, tr_error *err)
{
    (void)err;
    const plain_c *own = (plain_c *)backend;
    for (size_t i = 0; i < own->thread_count; i++)
        if (own->threads[i].chunk.used_groups) own->block->stream->strategies |= TR_PLAIN_GROUPS;
    return true;
}

static void free_plain_c(tr_backend *backend)
{
    plain_c *own = (plain_c *)backend;
    for (size_t i = 0; i < own->thread_count; i++) {
        tr_buffer_free(&own->threads[i].memory);
        tr_bytes_free(&own->threads[i].undo);
    }
    free(own->threads);
    free(own->levels.uses);
    tr_spans_free(&own->spans);
    tr_buffer_free(&own->fields);
    tr_buffer_free(&own->constants);
    free(own->kept);
    free(own);
}

static bool meet_plan(tr_backend *backend, tr_error *err)
{
    plain_c *own = (plain_c *)backend;
    return tr_levels_find(&own->levels, own->block->plan, err) &&
           tr_buffer_reserve(own->block->stream, &own->constants,
                             own->levels.constant_count * sizeof(tr_chunk_values), err);
}

tr_backend *tr_plain_c_new(tr_block *block, tr_error *err)
{
    plain_c *own = tr_allocate(sizeof *own, err);
    if (!own) return NULL;
    own->block = block;
    own->thread_count = block->stream->device->threads;
    size_t most_rows = tr_min_size(own->thread_count * BLOCK_ROWS_PER_THREAD, MOST_BLOCK_ROWS);
    own->backend = (tr_backend){TR_GROUP_SYMBOLS, most_rows,   meet_plan, load, run, fetch,
                                report,           free_plain_c};
    own->threads = tr_allocate(own->thread_count * sizeof *own->threads, err);
    if (own->threads) return &own->backend;
    free(own);
    return NULL;
}
