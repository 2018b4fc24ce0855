/* Opening an input, and giving its rows in time order: hopefully at first, sorted if need be. */
#include "engine/base/memory.h"
#include "feeds/file/parse/text_reader.h"
#include "feeds/input/parts.h"
#include "feeds/input/time_sort.h"
#include "feeds/input/typed_reader.h"

#include <stdlib.h>

/* Disorder mostly shows early, so this many rows wait before any is given on hope. */
enum { CAUTIOUS_ROWS = 1 << 16 };

typedef enum {
    CAUTIOUS,  /* rows wait, and have been in order */
    STREAMING, /* rows are given as they come */
    SORTING,   /* all rows wait */
    MISLED,    /* rows were given or made into bars, and then disorder showed */
} stage;

typedef struct {
    tr_input *input;
    const tr_input_reader *reader;
    tr_time_sort *sort;
    stage stage;
    bool makes_bars;
    int64_t last_ns;
} pass;

static tr_input *new_input(const tr_settings *settings, tr_symbols *symbols, tr_error *err)
{
    tr_input *input = tr_allocate(sizeof *input, err);
    if (input && tr_reading_start(&input->reading, settings, symbols, err)) return input;
    free(input);
    return NULL;
}

static tr_input *finish_opening(tr_input *input, const tr_settings *settings, bool ok,
                                tr_error *err)
{
    const char *splits = settings->reading.splits;
    if (ok && splits) ok = (input->splits = tr_splits_load(splits, &input->reading, err));
    if (ok && (splits || input->reading.ticks.adjusted))
        ok = tr_layout_add(&input->layout, "raw_close", err);
    if (ok) return input;
    tr_input_close(input);
    return NULL;
}

tr_input *tr_input_open(const tr_settings *settings, tr_symbols *symbols, tr_error *err)
{
    tr_input *input = new_input(settings, symbols, err);
    const tr_texts *paths = &settings->reading.inputs;
    bool ok = input && (paths->count || tr_fail_usage(err, "name an input: a file, a folder or -"));
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = tr_files_add(&input->files, paths->items[i].text, err);
    if (ok) input->reading.is_one_file = input->files.count == 1 && !input->files.has_folder;
    return finish_opening(input, settings, ok && tr_parts_open(input, settings, err), err);
}

tr_input *tr_input_of_table(tr_typed_table *table, const tr_settings *settings, tr_symbols *symbols,
                            tr_error *err)
{
    tr_input *input = new_input(settings, symbols, err);
    if (!input) {
        table->kind->free(table);
        return NULL;
    }
    input->frame = table;
    tr_files *files = &input->files;
    bool ok = TR_GROW(files->items, files->capacity, 1, err);
    if (ok)
        files->items[files->count++] =
            (tr_file){.name = strdup(settings->reading.inputs.items[0].text)};
    ok = ok && (files->items->name || tr_fail_memory(err)) && tr_parts_open(input, settings, err);
    return finish_opening(input, settings, ok, err);
}

void tr_input_close(tr_input *input)
{
    if (!input) return;
    for (size_t i = 0; input->parts && i < input->part_count; i++) {
        if (input->parts[i].kind) input->parts[i].kind->close(input->parts[i].source);
        tr_detected_free(&input->parts[i].detected);
    }
    if (input->frame) input->frame->kind->free(input->frame);
    tr_splits_free(input->splits);
    tr_notes_free(&input->skipped);
    tr_files_free(&input->files);
    free(input->jumps.last);
    free(input->parts);
    free(input);
}

const tr_layout *tr_input_layout(const tr_input *input)
{
    return &input->layout;
}

bool tr_input_is_blank(const tr_input *input)
{
    return !input->model;
}

size_t tr_input_threads(const tr_input *input)
{
    return input->reading.asked.threads;
}

uint64_t tr_input_estimated_rows(const tr_input *input)
{
    return tr_max_size(input->estimated_rows, 1);
}

double tr_input_progress(const tr_input *input)
{
    if (input->is_draining)
        return (double)input->rows_given / (double)tr_max_size(input->rows_read, 1);
    if (input->size_unknown) return -1;
    return fmin(1, input->bytes
                       ? (double)input->counts.bytes / (double)input->bytes
                       : (double)input->rows_read / (double)tr_input_estimated_rows(input));
}

static bool give(void *context, const tr_batch *rows, tr_error *err)
{
    pass *self = context;
    tr_input *input = self->input;
    const tr_layout *layout = self->reader->layout;
    input->rows_given += rows->count;
    if (input->splits && !(rows = tr_splits_apply(input->splits, layout, rows, err))) return false;
    return tr_jumps_watch(&input->jumps, &input->reading, layout, rows, err) &&
           self->reader->on_rows(self->reader->context, rows, err);
}

static bool meet_disorder(pass *self, tr_error *err)
{
    self->input->was_sorted = true;
    self->stage = self->stage == STREAMING || self->makes_bars ? MISLED : SORTING;
    return self->stage != MISLED || tr_fail(err, "the rows are out of time order");
}

static bool take(void *context, const tr_batch *rows, tr_error *err)
{
    pass *self = context;
    tr_input *input = self->input;
    if (rows->count == 0) return true;
    input->rows_read += rows->count;
    if (!input->was_sorted && !tr_batch_in_order(rows, self->last_ns) && !meet_disorder(self, err))
        return false;
    self->last_ns = rows->time_ns[rows->count - 1];
    if (self->stage == STREAMING) return give(self, rows, err);
    if (!tr_time_sort_add(self->sort, rows, err)) return false;
    if (self->stage == SORTING || input->rows_read < CAUTIOUS_ROWS) return true;
    self->stage = STREAMING;
    return tr_time_sort_drain(self->sort, give, self, err);
}

static bool take_partial_bars(void *context, const tr_partial_bars *partial, tr_error *err)
{
    pass *self = context;
    tr_input *input = self->input;
    if (partial->first_ns < self->last_ns) return meet_disorder(self, err);
    if (self->stage == CAUTIOUS && !tr_time_sort_drain(self->sort, give, self, err)) return false;
    self->stage = STREAMING;
    self->last_ns = partial->last_ns;
    input->rows_read += partial->tick_count;
    input->rows_given += partial->tick_count;
    return tr_jumps_merge(&input->jumps, &input->reading, partial, err) &&
           self->reader->on_partial_bars(self->reader->context, partial, err);
}

static bool take_bad_row(void *context, const tr_bad_row *row, tr_error *err)
{
    const tr_input_reader *reader = ((pass *)context)->reader;
    return !reader->on_bad_row || reader->on_bad_row(reader->context, row, err);
}

/* Text files in a row are read together, so that small ones share the cores. */
static bool read_parts(pass *self, tr_table *tables, tr_error *err)
{
    tr_input *input = self->input;
    tr_input_reader inner = {self->reader->layout, .on_rows = take, .on_bad_row = take_bad_row,
                             .context = self, .bar_rule = self->reader->bar_rule};
    input->counts = (tr_table_counts){0};
    input->rows_read = input->rows_given = 0;
    for (size_t i = 0, count = 0; i < input->part_count; i++) {
        const tr_part *part = &input->parts[i];
        if (part->kind) {
            if (!part->kind->read(part->source, &inner, err)) return false;
            continue;
        }
        tables[count] = (tr_table){part->file, &part->detected};
        if (part->detected.typed) {
            if (!tr_typed_read(tables, &input->reading, &inner, &input->counts, err)) return false;
            continue;
        }
        count++;
        if (i + 1 < input->part_count && !part[1].kind && !part[1].detected.typed) continue;
        /* Adjusting and sorting need every row. */
        self->makes_bars = self->reader->on_partial_bars && !input->splits &&
                           self->stage != SORTING &&
                           self->reader->bar_rule.schedule.unit != TR_BAR_NONE &&
                           tr_repays_partial_bars(tables, count, &input->reading);
        inner.on_partial_bars = self->makes_bars ? take_partial_bars : NULL;
        if (!tr_tables_read(tables, count, &input->reading, &inner, &input->counts, err))
            return false;
        count = 0;
    }
    return true;
}

static bool read_in_order(pass *self, tr_table *tables, tr_error *err)
{
    tr_input *input = self->input;
    const tr_input_reader *reader = self->reader;
    self->stage = input->surely_in_order ? STREAMING : reader->on_restart ? CAUTIOUS : SORTING;
    if (!read_parts(self, tables, err)) {
        if (self->stage != MISLED || !reader->on_restart ||
            !reader->on_restart(reader->context, err))
            return false;
        tr_time_sort_clear(self->sort);
        free(input->jumps.last);
        input->jumps = (tr_jumps){0};
        self->stage = SORTING;
        if (!read_parts(self, tables, err)) return false;
    }
    input->is_draining = true;
    return tr_time_sort_drain(self->sort, give, self, err);
}

bool tr_input_read(tr_input *input, const tr_input_reader *reader, tr_error *err)
{
    pass self = {input, reader, .last_ns = INT64_MIN};
    self.sort = tr_time_sort_new(reader->device, reader->layout->field_count,
                                 input->reading.asked.sort_bytes, err);
    tr_table *tables = calloc(input->part_count, sizeof *tables);
    bool ok = self.sort && (tables || tr_fail_memory(err)) && read_in_order(&self, tables, err);
    tr_time_sort_free(self.sort);
    free(tables);
    return ok;
}
