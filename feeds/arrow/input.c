/* Arrow's batches as a typed table. It holds one at a time, and reads its columns in place. */
#include "feeds/arrow/input.h"

#include "engine/base/memory.h"
#include "feeds/arrow/values.h"

#include <stdlib.h>

typedef struct {
    tr_typed_table table;
    tr_arrow_source source;
    arrow_column *columns;

    tr_arrow_array batch;
    uint64_t batch_row; /* the table's number for its first */
    int64_t row;        /* the current one, within it */

    /* A number for each entry of this column's dictionary, and then one for null. */
    size_t entries_column;
    uint32_t *entries;
} arrow_table;

static void release(tr_arrow_array *batch)
{
    if (batch->release) batch->release(batch);
    *batch = (tr_arrow_array){0};
}

/* The slices of one table each have their own view of its dictionary. */
static bool is_same_array(const tr_arrow_array *a, const tr_arrow_array *b)
{
    return a->offset == b->offset && a->length == b->length && a->n_buffers == b->n_buffers &&
           !memcmp((const void *)a->buffers, (const void *)b->buffers,
                   (size_t)a->n_buffers * sizeof *a->buffers);
}

static bool next_batch(arrow_table *self, bool rewinds, tr_error *err)
{
    tr_arrow_array next = {0};
    if (!self->source.next(self->source.context, rewinds, TR_ALL_COLUMNS, &next, err)) return false;
    if (!next.release || next.n_children != self->source.schema.n_children) {
        release(&next);
        return tr_fail(err, "the table changed while it was read");
    }
    if (self->entries && !is_same_array(self->batch.children[self->entries_column]->dictionary,
                                        next.children[self->entries_column]->dictionary)) {
        free(self->entries);
        self->entries = NULL;
    }
    self->batch_row = rewinds ? 0 : self->batch_row + (uint64_t)self->batch.length;
    release(&self->batch);
    self->batch = next;
    return true;
}

static bool seek(tr_typed_table *table, uint64_t row, size_t *count, tr_error *err)
{
    arrow_table *self = (arrow_table *)table;
    if ((!self->batch.release || row < self->batch_row) && !next_batch(self, true, err))
        return false;
    while (row - self->batch_row >= (uint64_t)self->batch.length)
        if (!next_batch(self, false, err)) return false;
    self->row = (int64_t)(row - self->batch_row);
    *count = tr_min_size(*count, (size_t)(self->batch.length - self->row));
    return true;
}

static arrow_rows current_rows(const arrow_table *self, size_t column, size_t count)
{
    return (arrow_rows){self->batch.children[column], self->batch.offset + self->row, count};
}

static inline arrow_cell current_cell(const arrow_table *self, size_t column, size_t row)
{
    return find_cell(&self->columns[column], self->batch.children[column],
                     self->batch.offset + self->row + (int64_t)row);
}

static bool text(tr_typed_table *table, size_t column, size_t row, char room[TR_TYPED_TEXT_BYTES],
                 tr_cell *out)
{
    arrow_table *self = (arrow_table *)table;
    *out = tr_arrow_text(&self->columns[column], current_cell(self, column, row), room);
    return self->columns[column].type.kind <= ARROW_DECIMAL;
}

static uint64_t numbers(tr_typed_table *table, size_t column, size_t count, tr_value *out)
{
    arrow_table *self = (arrow_table *)table;
    if (self->columns[column].type.kind > ARROW_DECIMAL) return tr_first_bits(count);
    tr_arrow_numbers(&self->columns[column], current_rows(self, column, count), out);
    return 0;
}

static bool timestamps(tr_typed_table *table, size_t column, size_t count, int64_t *out,
                       bool *has_zone)
{
    const arrow_table *self = (arrow_table *)table;
    const arrow_column *about = &self->columns[column];
    *has_zone = about->has_zone;
    return about->type.kind == ARROW_TIME && count &&
           tr_arrow_times(about, current_rows(self, column, count), out);
}

static bool padded_texts(tr_typed_table *table, size_t column, size_t count, tr_cell *out)
{
    const arrow_table *self = (arrow_table *)table;
    return tr_arrow_padded_texts(&self->columns[column], current_rows(self, column, count), out);
}

static bool entries(tr_typed_table *table, size_t column, size_t count, uint32_t **out)
{
    arrow_table *self = (arrow_table *)table;
    const arrow_column *about = &self->columns[column];
    const tr_arrow_array *dictionary = self->batch.children[column]->dictionary;
    if (about->index.kind == ARROW_NULL || about->type.kind == ARROW_NULL ||
        about->type.kind == ARROW_OTHER)
        return false;
    if (!self->entries || self->entries_column != column) {
        free(self->entries);
        self->entries_column = column;
        if (!(self->entries = calloc((size_t)dictionary->length + 1, sizeof *self->entries)))
            return false;
    }
    for (size_t row = 0; row < count; row++) {
        arrow_cell cell = current_cell(self, column, row);
        out[row] = &self->entries[cell.array ? cell.at - dictionary->offset : dictionary->length];
    }
    return true;
}

static void close_source(tr_arrow_source *source)
{
    if (source->schema.release) source->schema.release(&source->schema);
    source->close(source->context);
}

static void free_table(tr_typed_table *table)
{
    arrow_table *self = (arrow_table *)table;
    release(&self->batch);
    close_source(&self->source);
    free((void *)table->names);
    free((void *)table->zones);
    free(self->columns);
    free(self->entries);
    free(self);
}

static const tr_typed_kind table_kind = {"Arrow table", seek,    text,         numbers,
                                         timestamps,    entries, padded_texts, free_table};

/* Reads that column alone, until a time is not midnight. */
static bool find_dates(arrow_table *self, size_t column, tr_error *err)
{
    arrow_column *about = &self->columns[column];
    about->dates_only = true;
    for (bool rewinds = true; about->dates_only; rewinds = false) {
        tr_arrow_array batch = {0};
        if (!self->source.next(self->source.context, rewinds, (int)column, &batch, err))
            return false;
        if (!batch.release) break;
        for (int64_t row = 0; about->dates_only && row < batch.length; row += TR_CELL_ROWS) {
            size_t count = tr_min_size(TR_CELL_ROWS, (size_t)(batch.length - row));
            about->dates_only = tr_arrow_are_midnights(
                about, (arrow_rows){*batch.children, batch.offset + row, count});
        }
        release(&batch);
    }
    return true;
}

static bool describe(arrow_table *self, bool has_clock, tr_error *err)
{
    tr_typed_table *table = &self->table;
    const tr_arrow_schema *schema = &self->source.schema;
    if (schema->n_children < 1) return tr_fail(err, "it has no columns");
    table->width = (size_t)schema->n_children;
    table->names = (const char **)calloc(table->width, sizeof *table->names);
    self->columns = calloc(table->width, sizeof *self->columns);
    table->zones = (const char **)calloc(table->width, sizeof *table->zones);
    if (!table->names || !table->zones || !self->columns) return tr_fail_memory(err);
    for (size_t i = 0; i < table->width; i++) {
        const tr_arrow_schema *field = schema->children[i];
        arrow_column *column = &self->columns[i];
        table->names[i] = field->name ? field->name : "";
        *column = tr_arrow_describe(field);
        if (column->has_zone && !field->dictionary)
            table->zones[i] = field->format + strlen("tsn:");
        if (column->type.kind != ARROW_TIME || column->has_zone) continue;
        column->dates_only = column->type.unit_ns == TR_DAY_NS;
        if (!column->dates_only && !has_clock && !find_dates(self, i, err)) return false;
    }
    return true;
}

tr_input *tr_arrow_input(tr_arrow_source source, bool has_clock, const tr_settings *settings,
                         tr_symbols *symbols, tr_error *err)
{
    arrow_table *self = tr_allocate(sizeof *self, err);
    if (!self) {
        close_source(&source);
        return NULL;
    }
    *self = (arrow_table){{&table_kind, .row_count = source.row_count}, .source = source};
    if (describe(self, has_clock, err))
        return tr_input_of_table(&self->table, settings, symbols, err);
    free_table(&self->table);
    return NULL;
}

static bool is_same_schema(const tr_arrow_schema *a, const tr_arrow_schema *b)
{
    if (!a || !b) return a == b;
    bool same = !strcmp(a->format, b->format) && a->n_children == b->n_children &&
                !strcmp(a->name ? a->name : "", b->name ? b->name : "") &&
                is_same_schema(a->dictionary, b->dictionary);
    for (int64_t i = 0; same && i < a->n_children; i++)
        same = is_same_schema(a->children[i], b->children[i]);
    return same;
}

bool tr_arrow_input_renew(tr_input *input, const tr_arrow_schema *schema, uint64_t row_count)
{
    arrow_table *self = (arrow_table *)tr_input_reuse(input);
    if (!self || !is_same_schema(schema, &self->source.schema)) return false;
    release(&self->batch);
    free(self->entries);
    self->entries = NULL;
    self->table.row_count = row_count;
    return true;
}
