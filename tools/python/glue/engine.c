/* The public engine, with Arrow tables going in and coming out. */
#include "tools/jobs/engine.h"
#include "engine/pipeline/pipeline.h"
#include "feeds/tick/times.h"
#include "tools/python/glue/call.h"

#include <stdlib.h>
#include <xxhash.h>

enum { STATE_VERSION = 1 };

struct py_engine {
    tr_settings settings;
    int kind;

    tr_device *sorting; /* the scalar device, for tables that are out of order */
    tr_layout layout;
    tr_engine *engine; /* NULL until it starts */
    py_call *call;     /* the one under way */
    tr_bytes saved;
};

/* A table's rows, as the engine takes them. */
typedef struct {
    py_engine *owner;
    const tr_symbols *names;
    tr_bytes times, symbols, fields[TR_MAX_FIELDS];
} pushed;

py_engine *py_engine_new(py_call *call, int kind)
{
    tr_error *err = &call->err;
    py_engine *self = calloc(1, sizeof *self);
    if (!self) {
        tr_fail_memory(err);
        return NULL;
    }
    self->kind = kind;
    if (tr_settings_parse(&self->settings, TR_FOR_ENGINE, &call->given, err) &&
        (self->sorting = tr_device_open("scalar", err)))
        return self;
    py_engine_free(self);
    return NULL;
}

void py_engine_free(py_engine *self)
{
    tr_engine_free(self->engine);
    tr_device_close(self->sorting);

    tr_settings_free(&self->settings);
    tr_bytes_free(&self->saved);
    free(self);
}

static bool receive(void *context, size_t count, const int64_t *time_ns, const uint32_t *symbols,
                    const double *const *columns)
{
    py_engine *self = context;
    tr_results results = {count, tr_engine_column_count(self->engine), time_ns, symbols, columns};
    tr_error why;
    return self->call->output_count && py_go_on(self->call, &why) &&
           tr_arrow_output_add(*self->call->outputs, &results, tr_engine_symbols(self->engine),
                               &why);
}

static bool start(py_engine *self, const tr_layout *layout, tr_error *err)
{
    const char *fields[TR_MAX_FIELDS + 1] = {0};
    for (size_t i = 0; i < layout->field_count; i++)
        fields[i] = layout->names[i];
    const char **pairs = calloc(2 * self->settings.given.count + 1, sizeof *pairs);
    if (!pairs) return tr_fail_memory(err);
    for (size_t i = 0; i < self->settings.given.count; i++) {
        pairs[2 * i] = self->settings.given.items[i].name;
        pairs[2 * i + 1] = self->settings.given.items[i].value;
    }
    tr_row_kind kind = layout->ticks ? TR_TICKS : layout->dates_only ? TR_DAILY_BARS : TR_BARS;
    tr_engine *engine = tr_engine_new(pairs, kind, fields, receive, self, err);
    free(pairs);
    if (!engine) return false;
    tr_engine_free(self->engine);
    self->engine = engine;
    self->layout = *layout;
    return true;
}

static bool start_output(py_engine *self, py_call *call)
{
    size_t count = tr_engine_column_count(self->engine);
    const char **names = calloc(count, sizeof *names);
    if (!names) return tr_fail_memory(&call->err);
    for (size_t i = 0; i < count; i++)
        names[i] = tr_engine_column_name(self->engine, i);
    const tr_layout *bars = tr_bars_layout(tr_pipeline_bars(tr_engine_pipeline(self->engine)));
    *call->outputs = tr_arrow_output_new(
        names, count, bars->dates_only ? self->settings.calendar : NULL, &call->err);
    free(names);
    call->output_count = 1;
    self->call = call;
    return *call->outputs != NULL;
}

static bool take_rows(void *context, const tr_batch *rows, tr_error *err)
{
    pushed *all = context;
    tr_bytes_add(&all->times, rows->time_ns, rows->count * sizeof *rows->time_ns);
    uint32_t *symbols = tr_bytes_extend(&all->symbols, rows->count * sizeof *symbols);
    if (!symbols) return tr_fail_memory(err);
    for (size_t row = 0; row < rows->count; row++)
        if (!tr_engine_symbol(all->owner->engine, tr_symbols_name(all->names, rows->symbol[row]),
                              &symbols[row], err))
            return false;
    for (size_t field = 0; field < rows->field_count; field++) {
        double *values = tr_bytes_extend(&all->fields[field], rows->count * sizeof *values);
        if (!values) return tr_fail_memory(err);
        for (size_t row = 0; row < rows->count; row++)
            values[row] = tr_value_double(tr_batch_field(rows, field)[row]);
    }
    return tr_bytes_ok(&all->times, err) && py_go_on(all->owner->call, err);
}

/* In one push, so that a table with a late row is refused whole. */
static bool push_input(py_engine *self, tr_input *input, const tr_symbols *names, tr_error *err)
{
    pushed all = {.owner = self, .names = names};
    tr_input_reader reader = {&self->layout, self->sorting, take_rows, .context = &all};
    bool ok = tr_input_read(input, &reader, err);
    const double *columns[TR_MAX_FIELDS];
    for (size_t i = 0; i < TR_MAX_FIELDS; i++)
        columns[i] = (const void *)all.fields[i].data;
    ok = ok &&
         tr_engine_push(self->engine, all.times.length / sizeof(int64_t),
                        (const void *)all.times.data, (const void *)all.symbols.data, columns,
                        err) &&
         tr_engine_flush(self->engine, INT64_MIN, err);
    tr_bytes_free(&all.times);
    tr_bytes_free(&all.symbols);
    for (size_t i = 0; i < TR_MAX_FIELDS; i++)
        tr_bytes_free(&all.fields[i]);
    return ok;
}

/* Starts the engine for these rows, or checks that they are like the first. */
static bool admit(py_engine *self, const tr_layout *offered, tr_error *err)
{
    if (!self->engine) {
        tr_layout layout = *offered;
        if (self->kind >= 0) layout.ticks = self->kind == TR_TICKS;
        if (self->kind >= 0) layout.dates_only = self->kind == TR_DAILY_BARS;
        if (!start(self, &layout, err)) return false;
    }
    if ((self->layout.dates_only && !offered->dates_only) ||
        (self->kind < 0 && self->layout.ticks != offered->ticks))
        return tr_fail(err, "the engine takes %s, and this table holds %s; see its `kind`",
                       tr_layout_kind(&self->layout), tr_layout_kind(offered));
    const tr_layout *used = tr_pipeline_input(tr_engine_pipeline(self->engine));
    for (size_t i = 0; i < used->field_count; i++)
        if (tr_layout_find(offered, used->names[i]) < 0)
            return tr_fail(err, "the engine uses the field '%s', which this table lacks",
                           tr_show(used->names[i], strlen(used->names[i])).text);
    return true;
}

bool py_engine_push(py_call *call, py_engine *self)
{
    tr_error *err = &call->err;
    tr_notes notes = {0};
    bool has_clock =
        self->engine ? !self->layout.dates_only : self->kind == TR_TICKS || self->kind == TR_BARS;
    tr_symbols *names = py_parse(call, TR_FOR_INSPECT) ? tr_symbols_new(err) : NULL;
    if (!names) return false;
    tr_input *input = call->table
                          ? tr_arrow_input(call->table, has_clock, &call->settings, names, err)
                          : tr_input_open(&call->settings, names, err);
    bool ok = input && admit(self, tr_input_layout(input), err) && start_output(self, call) &&
              push_input(self, input, names, err) && tr_input_report(input, &notes, err);
    tr_input_close(input);
    tr_symbols_free(names);
    return py_keep_notes(call, &notes, ok);
}

/* `now` is a time as a file may have it, or NULL for the end of the input. */
bool py_engine_flush(py_call *call, py_engine *self, const char *now)
{
    int64_t now_ns = INT64_MAX;
    if (now && !tr_parse_time(now, strlen(now), self->settings.calendar, &now_ns))
        return tr_fail_usage(&call->err, "'%s' is not a time", tr_show(now, strlen(now)).text);
    return !self->engine ||
           (start_output(self, call) && tr_engine_flush(self->engine, now_ns, &call->err));
}

bool py_engine_warn(py_call *call, py_engine *self)
{
    tr_notes notes = {0};
    bool ok =
        !self->engine || tr_pipeline_report(tr_engine_pipeline(self->engine), &notes, &call->err);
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
    tr_layout layout = {0}, earlier_layout = self->layout;
    bool is_known = tr_cursor_u64(&in) == STATE_VERSION && tr_layout_restore(&layout, &in, err);
    uint64_t checksum = XXH3_64bits(state, bytes - in.left);
    if (!is_known || tr_cursor_u64(&in) != checksum)
        return tr_fail(err, "the state is damaged, or no Engine of this version saved it");
    tr_engine *earlier = self->engine;
    self->engine = NULL;
    self->call = call;
    bool ok = start(self, &layout, err) && tr_engine_restore(self->engine, in.at, in.left, err);
    tr_engine_free(ok ? earlier : self->engine);
    if (ok) return true;
    self->engine = earlier;
    self->layout = earlier_layout;
    return false;
}
