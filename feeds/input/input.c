/* Opening an input, and giving its rows in time order: hopefully at first, sorted if need be. */
#include "engine/base/memory.h"
#include "feeds/file/detect/sample.h"
#include "feeds/file/parse/text_reader.h"
#include "feeds/input/parts.h"
#include "feeds/input/time_sort.h"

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
    tr_input_reader inner; /* takes the parts' rows */
    tr_time_sort *sort;
    stage stage;
    bool makes_bars;
    int64_t last_ns;
    const tr_detected **tables; /* room for those of every part */
} pass;

static bool load_splits(tr_input *input, const char *path, tr_error *err)
{
    bool are_daily = input->layout.dates_only || input->shows_midnights ||
                     (input->model && input->model->detected.format.time.names_dates);
    input->splits = tr_splits_load(path, &input->reading, are_daily, &input->splits_hash, err);
    if (input->splits && input->shows_midnights)
        tr_splits_move_to_midnight(input->splits, input->midnights.most_offset_ns);
    return input->splits;
}

static bool open_input(tr_input *input, const tr_settings *settings, tr_symbols *symbols,
                       tr_error *err)
{
    const tr_texts *paths = &settings->reading.inputs;
    const char *splits = settings->reading.splits;
    tr_files *files = &input->files;
    if (!tr_reading_start(&input->reading, settings, symbols, err)) return false;
    if (!paths->count) return tr_fail_usage(err, "name an input: a file, a folder or -");
    if (input->frame && !tr_files_append(files, (tr_file){.name = (char *)paths->items->text}, err))
        return false;
    for (size_t i = 0; !input->frame && i < paths->count; i++)
        if (!tr_files_add(files, paths->items[i].text, err)) return false;
    input->reading.is_one_file = !input->frame && files->count == 1 && !files->has_folder;
    if (!tr_parts_open(input, settings, err) ||
        !tr_selection_start(&input->selection, settings, &input->layout, symbols, err))
        return false;
    if (splits && !load_splits(input, splits, err)) return false;
    return !(splits || settings->reading.adjusted) ||
           tr_layout_add(&input->layout, "raw_close", err);
}

tr_input *tr_input_of_table(tr_typed_table *table, const tr_settings *settings, tr_symbols *symbols,
                            tr_error *err)
{
    tr_input *input = tr_allocate(sizeof *input, err);
    if (input) input->frame = table;
    if (!input && table) table->kind->free(table);
    if (input && open_input(input, settings, symbols, err)) return input;
    tr_input_close(input);
    return NULL;
}

tr_input *tr_input_open(const tr_settings *settings, tr_symbols *symbols, tr_error *err)
{
    return tr_input_of_table(NULL, settings, symbols, err);
}

void tr_input_close(tr_input *input)
{
    if (!input) return;
    for (size_t i = 0; input->parts && i < input->part_count; i++) {
        if (input->parts[i].kind) input->parts[i].kind->close(input->parts[i].source);
        tr_detected_free(&input->parts[i].detected);
    }
    if (input->frame) input->frame->kind->free(input->frame);
    tr_selection_free(&input->selection);
    tr_splits_free(input->splits);
    tr_notes_free(&input->skipped);
    tr_files_free(&input->files);
    tr_account_free(&input->account);
    free(input->jumps.last);
    free(input->parts);
    free(input);
}

/* Few rows show too little of the format, and only a table's own rows show it to be daily. */
tr_typed_table *tr_input_reuse(tr_input *input)
{
    const tr_detected *detected = &input->parts->detected;
    if (detected->estimated_rows < TR_SAMPLE_ROWS || detected->data_offset ||
        detected->may_show_more || detected->warning.length || input->layout.dates_only ||
        tr_are_daily(&detected->evidence.midnights) || input->splits || input->selection.drops_rows)
        return NULL;
    free(input->jumps.last);
    input->jumps = (tr_jumps){0};
    input->was_sorted = input->is_draining = false;
    return detected->typed;
}

const tr_layout *tr_input_layout(const tr_input *input)
{
    return &input->layout;
}

bool tr_input_is_blank(const tr_input *input)
{
    return !input->model;
}

uint64_t tr_input_splits_hash(const tr_input *input)
{
    return input->splits_hash;
}

size_t tr_input_threads(const tr_input *input)
{
    return input->reading.asked.threads;
}

int64_t tr_input_shown_from(const tr_input *input)
{
    return input->selection.shown_from_ns;
}

size_t tr_input_symbol_count(const tr_input *input)
{
    const tr_selection *selection = &input->selection;
    return selection->drops_rows ? selection->symbols_met : tr_symbols_count(selection->symbols);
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
                       ? (double)input->account.bytes / (double)input->bytes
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
    if (!(rows = tr_select(&input->selection, rows, err))) return false;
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
    return (!input->splits || tr_splits_meet(input->splits, partial, err)) &&
           tr_jumps_merge(&input->jumps, &input->reading, partial, err) &&
           self->reader->on_partial_bars(self->reader->context, partial, err);
}

static bool take_bad_row(void *context, const tr_bad_row *row, tr_error *err)
{
    const tr_input_reader *reader = ((pass *)context)->reader;
    return !reader->on_bad_row || reader->on_bad_row(reader->context, row, err);
}

/* As a file named after a symbol is, unless --symbols lists that. */
static bool is_left_out(const tr_input *input, const tr_part *part)
{
    const tr_format *format = &part->detected.format;
    return format->series_count == 1 && format->role[TR_SYMBOL] == TR_ABSENT_COLUMN &&
           !tr_selection_has(&input->selection, *format->series);
}

/* Text files in a row are read together, so that small ones share the cores. */
static bool read_parts(pass *self, tr_error *err)
{
    tr_input *input = self->input;
    tr_input_reader *inner = &self->inner;
    *inner = (tr_input_reader){self->reader->layout,
                               .on_rows = take,
                               .on_bad_row = take_bad_row,
                               .context = self,
                               .bar_rule = self->reader->bar_rule,
                               .times_of_rows = self->reader->times_of_rows,
                               .splits = input->splits};
    tr_account_free(&input->account);
    input->account = (tr_account){&input->reading, .reader = inner};
    input->rows_read = input->rows_given = 0;
    for (size_t i = 0, count = 0; i < input->part_count; i++) {
        const tr_part *part = &input->parts[i];
        if (part->kind) {
            if (!part->kind->read(part->source, inner, err)) return false;
            continue;
        }
        if (part->detected.typed) {
            if (!tr_typed_read(&part->detected, &input->account, err)) return false;
            continue;
        }
        if (!is_left_out(input, part)) self->tables[count++] = &part->detected;
        if (i + 1 < input->part_count && !part[1].kind && !part[1].detected.typed) continue;
        if (!count) continue;
        /* Choosing and sorting need every row. */
        self->makes_bars = self->reader->on_partial_bars && !input->selection.drops_rows &&
                           self->stage != SORTING &&
                           self->reader->bar_rule.schedule.unit != TR_BAR_NONE &&
                           tr_repays_partial_bars(self->tables, count, &input->reading);
        inner->on_partial_bars = self->makes_bars ? take_partial_bars : NULL;
        if (!tr_tables_read(self->tables, count, &input->account, err)) return false;
        count = 0;
    }
    return true;
}

static bool read_in_order(pass *self, tr_error *err)
{
    tr_input *input = self->input;
    const tr_input_reader *reader = self->reader;
    self->stage = input->surely_in_order ? STREAMING : reader->on_restart ? CAUTIOUS : SORTING;
    if (!read_parts(self, err)) {
        if (self->stage != MISLED || !reader->on_restart ||
            !reader->on_restart(reader->context, err))
            return false;
        tr_time_sort_clear(self->sort);
        free(input->jumps.last);
        input->jumps = (tr_jumps){0};
        self->stage = SORTING;
        if (!read_parts(self, err)) return false;
    }
    input->is_draining = true;
    return tr_time_sort_drain(self->sort, give, self, err);
}

bool tr_input_read(tr_input *input, const tr_input_reader *reader, tr_error *err)
{
    pass self = {input, reader, .last_ns = INT64_MIN};
    self.sort = tr_time_sort_new(reader->device, reader->layout->field_count,
                                 input->reading.asked.sort_bytes, err);
    bool ok = self.sort &&
              (self.tables =
                   (const tr_detected **)tr_allocate(input->part_count * sizeof(void *), err)) &&
              read_in_order(&self, err);
    tr_time_sort_free(self.sort);
    free((void *)self.tables);
    return ok;
}
