/* The public engine, with Arrow tables going in and coming out. */
#include "tools/jobs/engine.h"
#include "engine/base/memory.h"
#include "feeds/input/side_tables.h"
#include "feeds/tick/times.h"
#include "tools/jobs/runner.h"
#include "tools/python/glue/call.h"

#include <stdlib.h>
#include <xxhash.h>

enum { STATE_VERSION = 2 };

/* What reads the pushed rows. It may serve the next push too. */
typedef struct {
    tr_settings settings;
    tr_symbols *names;
    uint32_t *numbers; /* for each name: the engine's number for it plus 1, or 0 */
    size_t number_capacity;
    tr_input *input;
} reader;

struct py_engine {
    tr_settings settings;
    int kind;
    tr_layout layout;
    tr_engine *engine; /* NULL until it starts */
    py_call *call;     /* the one under way */
    tr_bytes saved;
    reader reader;
    tr_bytes shown;       /* by the pushes so far, of their columns */
    size_t shown_length;  /* without what a push that may yet be refused has added */
    tr_arrow_array batch; /* during py_engine_push_batch */
};

static void close_reader(reader *own)
{
    tr_input_close(own->input);
    tr_symbols_free(own->names);
    tr_settings_free(&own->settings);
    free(own->numbers);
    *own = (reader){0};
}

/* All but its input. */
static bool open_reader(py_engine *self, py_call *call)
{
    reader *own = &self->reader;
    close_reader(own);
    if (!tr_settings_parse(&own->settings, TR_FOR_INSPECT, &call->given, &call->err)) return false;
    own->settings.command = TR_FOR_ENGINE; /* so that columns of text are offered */
    own->settings.shown = &self->shown;
    return (own->names = tr_symbols_new(&call->err));
}

py_engine *py_engine_new(py_call *call, int kind)
{
    tr_error *err = &call->err;
    py_engine *self = tr_allocate(sizeof *self, err);
    if (!self) return NULL;
    self->kind = kind;
    if (tr_settings_parse(&self->settings, TR_FOR_ENGINE, &call->given, err) &&
        (self->settings.joins = tr_joins_read(&self->settings, err)))
        return self;
    py_engine_free(self);
    return NULL;
}

void py_engine_free(py_engine *self)
{
    close_reader(&self->reader);
    tr_bytes_free(&self->shown);
    tr_engine_free(self->engine);
    tr_joins_free(self->settings.joins);
    tr_settings_free(&self->settings);
    tr_bytes_free(&self->saved);
    free(self);
}

static bool take_results(void *self, const tr_results *results, tr_error *err)
{
    return py_take_results(((py_engine *)self)->call, results, err);
}

static tr_engine *open_engine(py_engine *self, const tr_layout *layout, tr_error *err)
{
    return tr_engine_open(&self->settings, layout, take_results, self, err);
}

static bool start_output(py_engine *self, py_call *call)
{
    self->call = call;
    return py_start_results(call, tr_engine_columns(self->engine), &call->err);
}

static bool gather_rows(void *all, const tr_batch *rows, tr_error *err)
{
    return tr_batch_append(all, rows, err);
}

/* From the table's numbers for its symbols to the engine's. */
static bool renumber(tr_batch *rows, reader *from, tr_engine *engine, tr_error *err)
{
    bool ok = TR_GROW(from->numbers, from->number_capacity, tr_symbols_count(from->names), err);
    for (size_t row = 0; ok && row < rows->count; row++) {
        uint32_t *symbol = &rows->symbol[row], *own = &from->numbers[*symbol];
        if (*own)
            *symbol = *own - 1;
        else if ((ok =
                      tr_engine_symbol(engine, tr_symbols_name(from->names, *symbol), symbol, err)))
            *own = *symbol + 1;
    }
    return ok;
}

/* In one push, so that a table with a late row is refused whole. */
static bool push_input(py_engine *self, tr_job_summary *summary, tr_error *err)
{
    const tr_layout *fields = &tr_engine_pipeline(self->engine)->input;
    tr_batch rows = {.field_count = fields->field_count};
    tr_runner runner = {
        .input = self->reader.input,
        .symbols = self->reader.names,
        .calendar = self->settings.calendar,
        .fields = fields,
        .sinks = {{.take_rows = gather_rows, .context = &rows, .starts_once = true}},
        .progress = {py_watch, self->call},
        .summary = summary};
    bool ok = tr_runner_run(&runner, err) && renumber(&rows, &self->reader, self->engine, err) &&
              tr_engine_push_batch(self->engine, &rows, err) &&
              tr_engine_flush(self->engine, INT64_MIN, err);
    tr_batch_free(&rows);
    return ok;
}

/* Starts the engine for these rows, or checks that they are like the first. */
static bool admit(py_engine *self, const tr_layout *offered, tr_error *err)
{
    if (!self->engine) {
        self->layout = *offered;
        if (self->kind >= 0) self->layout.ticks = self->kind == TR_TICKS;
        if (self->kind >= 0) self->layout.dates_only = self->kind == TR_DAILY_BARS;
        if (!(self->engine = open_engine(self, &self->layout, err))) return false;
    }
    if ((self->layout.dates_only && !offered->dates_only) ||
        (self->kind < 0 && self->layout.ticks != offered->ticks))
        return tr_fail(err, "the engine takes %s, and this table holds %s; see its `kind`",
                       tr_layout_kind(&self->layout), tr_layout_kind(offered));
    const tr_layout *used = &tr_engine_pipeline(self->engine)->input;
    for (size_t i = 0; i < used->field_count; i++)
        if (tr_layout_find(offered, used->names[i]) < 0)
            return tr_fail(err, "the engine uses the field '%s', which this table lacks",
                           tr_show_text(used->names[i]).text);
    return true;
}

static bool has_clock(const py_engine *self)
{
    return self->engine ? !self->layout.dates_only
                        : self->kind == TR_TICKS || self->kind == TR_BARS;
}

static bool read_and_push(py_engine *self, py_call *call)
{
    tr_job_summary summary = {0};
    bool ok = self->reader.input && tr_bytes_ok(&self->shown, &call->err) &&
              admit(self, tr_input_layout(self->reader.input), &call->err) &&
              start_output(self, call) && push_input(self, &summary, &call->err);
    if (ok) self->shown_length = self->shown.length;
    self->shown.length = self->shown_length;
    return py_keep_notes(call, &summary.notes, ok);
}

bool py_engine_push(py_call *call, py_engine *self)
{
    reader *own = &self->reader;
    if (open_reader(self, call))
        own->input = py_open_input(&own->settings, own->names, has_clock(self), &call->err);
    bool ok = read_and_push(self, call);
    close_reader(own);
    return ok;
}

static void release_view(tr_arrow_array *view)
{
    view->release = NULL;
}

static bool view_batch(void *batch, bool rewinds, int column, tr_arrow_array *out, tr_error *err)
{
    (void)err;
    if (!rewinds) return true;
    *out = *(tr_arrow_array *)batch;
    out->release = release_view;
    if (column == TR_ALL_COLUMNS) return true;
    out->children += column;
    out->n_children = 1;
    return true;
}

static void keep_batch(void *batch)
{
    (void)batch;
}

bool py_engine_push_batch(py_call *call, py_engine *self, tr_arrow_schema *schema,
                          tr_arrow_array *batch, bool is_typed)
{
    reader *own = &self->reader;
    self->batch = *batch;
    tr_arrow_source source = {*schema, (uint64_t)batch->length, view_batch, keep_batch,
                              &self->batch};
    bool goes_on =
        is_typed && own->input && tr_arrow_input_renew(own->input, schema, source.row_count);
    if (!goes_on && open_reader(self, call))
        own->input =
            tr_arrow_input(source, has_clock(self), &own->settings, own->names, &call->err);
    else
        schema->release(schema);
    bool ok = read_and_push(self, call);
    if (!ok) close_reader(own);
    batch->release(batch);
    return ok;
}

/* `now` is a time as a file may have it, or NULL for the end of the input. */
bool py_engine_flush(py_call *call, py_engine *self, const char *now)
{
    int64_t now_ns = INT64_MAX;
    if (now && !tr_parse_time(now, strlen(now), self->settings.calendar, &now_ns))
        return tr_fail_usage(&call->err, "'%s' is not a time", tr_show_text(now).text);
    return !self->engine ||
           (start_output(self, call) && tr_engine_flush(self->engine, now_ns, &call->err));
}

bool py_engine_preview(py_call *call, py_engine *self)
{
    return !self->engine || (start_output(self, call) &&
                             tr_engine_preview_to(self->engine, take_results, self, &call->err));
}

bool py_engine_warn(py_call *call, py_engine *self)
{
    tr_notes notes = {0};
    bool ok = !self->engine || tr_engine_report(self->engine, &notes, &call->err);
    return py_keep_notes(call, &notes, ok);
}

/* The engine's own state does not say what its fields are, so they come first. */
bool py_engine_save(py_call *call, py_engine *self, const void **state, size_t *bytes)
{
    if (!self->engine) return tr_fail_usage(&call->err, "the engine has had no rows to save");
    self->call = call;
    size_t own_bytes;
    const void *own = tr_engine_save(self->engine, &own_bytes, &call->err);
    if (!own) return false;
    tr_bytes *saved = &self->saved;
    tr_bytes_clear(saved);
    tr_bytes_add_u64(saved, STATE_VERSION);
    tr_layout_save(&self->layout, saved);
    tr_bytes_add_sized(saved, self->shown.data, self->shown.length);
    tr_bytes_add_u64(saved, XXH3_64bits(saved->data, saved->length));
    tr_bytes_add(saved, own, own_bytes);
    *state = saved->data;
    *bytes = saved->length;
    return tr_bytes_ok(saved, &call->err);
}

/* A state that is refused leaves the engine as it was. */
bool py_engine_restore(py_call *call, py_engine *self, const void *state, size_t bytes)
{
    tr_error *err = &call->err;
    tr_cursor in = {state, bytes, false};
    tr_layout layout = {0};
    uint64_t version = tr_cursor_u64(&in);
    bool is_known = version && version <= STATE_VERSION && tr_layout_restore(&layout, &in, err);
    size_t shown_length = 0;
    const char *shown = version >= 2 ? tr_cursor_sized(&in, &shown_length) : "";
    uint64_t checksum = XXH3_64bits(state, bytes - in.left);
    if (!is_known || tr_cursor_u64(&in) != checksum)
        return tr_fail(err, "the state is damaged, or no Engine of this version saved it");
    self->call = call;
    tr_engine *restored = open_engine(self, &layout, err);
    bool ok = restored && tr_engine_restore(restored, in.at, in.left, err);
    tr_engine_free(ok ? self->engine : restored);
    if (!ok) return false;
    close_reader(&self->reader);
    self->engine = restored;
    self->layout = layout;
    tr_bytes_clear(&self->shown);
    tr_bytes_add(&self->shown, shown, shown_length);
    self->shown_length = self->shown.length;
    return tr_bytes_ok(&self->shown, err);
}
