#include "feeds/arrow/input.h"

#include "engine/base/memory.h"
#include "feeds/arrow/table.h"

#include <stdlib.h>

#define MS_NS (TR_SECOND_NS / 1000)

/* By the start of Arrow's format string. */
static const struct {
    const char *format;
    tr_arrow_type type;
} types[] = {
    {"n", {TR_ARROW_NULL, 0, 0}},        {"b", {TR_ARROW_BOOL, 0, 0}},
    {"c", {TR_ARROW_SIGNED, 1, 0}},      {"s", {TR_ARROW_SIGNED, 2, 0}},
    {"i", {TR_ARROW_SIGNED, 4, 0}},      {"l", {TR_ARROW_SIGNED, 8, 0}},
    {"C", {TR_ARROW_UNSIGNED, 1, 0}},    {"S", {TR_ARROW_UNSIGNED, 2, 0}},
    {"I", {TR_ARROW_UNSIGNED, 4, 0}},    {"L", {TR_ARROW_UNSIGNED, 8, 0}},
    {"f", {TR_ARROW_FLOAT, 4, 0}},       {"g", {TR_ARROW_DOUBLE, 8, 0}},
    {"d:", {TR_ARROW_DECIMAL, 16, 0}},   {"tdD", {TR_ARROW_TIME, 4, TR_DAY_NS}},
    {"tdm", {TR_ARROW_TIME, 8, MS_NS}},  {"tss:", {TR_ARROW_TIME, 8, TR_SECOND_NS}},
    {"tsm:", {TR_ARROW_TIME, 8, MS_NS}}, {"tsu:", {TR_ARROW_TIME, 8, 1000}},
    {"tsn:", {TR_ARROW_TIME, 8, 1}},     {"tts", {TR_ARROW_CLOCK, 4, TR_SECOND_NS}},
    {"ttm", {TR_ARROW_CLOCK, 4, MS_NS}}, {"ttu", {TR_ARROW_CLOCK, 8, 1000}},
    {"ttn", {TR_ARROW_CLOCK, 8, 1}},     {"u", {TR_ARROW_TEXT, 4, 0}},
    {"U", {TR_ARROW_TEXT, 8, 0}},        {"vu", {TR_ARROW_TEXT_VIEW, 16, 0}},
};

static tr_arrow_type type_of(const char *format)
{
    for (size_t i = 0; i < TR_COUNT(types); i++)
        if (strncmp(format, types[i].format, strlen(types[i].format)) == 0) return types[i].type;
    return (tr_arrow_type){TR_ARROW_OTHER, 0, 0};
}

/* d:PRECISION,SCALE[,BITS] */
static void describe_decimal(tr_arrow_column *column, const char *format)
{
    enum { LARGEST_SCALE = 400 };
    char *rest = strchr(format, ',');
    long scale = rest ? strtol(rest + 1, &rest, 10) : 0;
    long bits = rest && *rest == ',' ? strtol(rest + 1, NULL, 10) : 128;
    column->scale = (int)scale;
    column->type.bytes = (int)bits / 8;
    if (labs(scale) > LARGEST_SCALE || (bits != 32 && bits != 64 && bits != 128))
        column->type.kind = TR_ARROW_OTHER;
}

static tr_arrow_column describe(const tr_arrow_schema *field)
{
    const tr_arrow_schema *values = field->dictionary ? field->dictionary : field;
    tr_arrow_column column = {.type = type_of(values->format)};
    if (field->dictionary) column.index = type_of(field->format);
    if (values->dictionary) column.type.kind = TR_ARROW_OTHER;
    if (column.type.kind == TR_ARROW_DECIMAL) describe_decimal(&column, values->format);
    column.has_zone = column.type.kind == TR_ARROW_TIME && strlen(values->format) > strlen("tsn:");
    return column;
}

static bool fail_stream(tr_arrow_stream *stream, tr_error *err)
{
    const char *why = stream->get_last_error(stream);
    if (!why) why = "it gives no cause";
    return tr_fail(err, "the Arrow stream failed: %s", tr_show_text(why).text);
}

static bool read_batches(tr_arrow_table *table, tr_arrow_stream *stream, tr_error *err)
{
    while (TR_GROW(table->batches, table->batch_capacity, table->batch_count + 1, err)) {
        tr_arrow_array *batch = &table->batches[table->batch_count];
        if (stream->get_next(stream, batch)) return fail_stream(stream, err);
        if (!batch->release) return true;
        table->batch_count++;
        table->table.row_count += (uint64_t)batch->length;
        if (batch->n_children != table->schema.n_children || batch->null_count > 0)
            return tr_fail(err, "a batch of the Arrow stream does not have every column");
    }
    return false;
}

/* Copies no data. */
static bool read_stream(tr_arrow_table *self, tr_arrow_stream *stream, bool has_clock,
                        tr_error *err)
{
    tr_typed_table *table = &self->table;
    if (!stream->release) return tr_fail_usage(err, "the Arrow stream was used already");
    if (stream->get_schema(stream, &self->schema)) return fail_stream(stream, err);
    if (strcmp(self->schema.format, "+s") != 0 || self->schema.n_children < 1)
        return tr_fail(err, "it has no columns");
    table->width = (size_t)self->schema.n_children;
    table->names = (const char **)calloc(table->width, sizeof *table->names);
    self->columns = calloc(table->width, sizeof *self->columns);
    if (!table->names || !self->columns) return tr_fail_memory(err);
    if (!read_batches(self, stream, err)) return false;
    for (size_t i = 0; i < table->width; i++) {
        const tr_arrow_schema *field = self->schema.children[i];
        tr_arrow_column *column = &self->columns[i];
        table->names[i] = field->name ? field->name : "";
        *column = describe(field);
        column->dates_only = column->type.kind == TR_ARROW_TIME && !column->has_zone &&
                             (column->type.unit_ns == TR_DAY_NS ||
                              (!has_clock && tr_arrow_is_all_midnight(self, i)));
    }
    return true;
}

tr_input *tr_arrow_input(tr_arrow_stream *stream, bool has_clock, const tr_settings *settings,
                         tr_symbols *symbols, tr_error *err)
{
    tr_arrow_table *self = tr_allocate(sizeof *self, err);
    if (!self) return NULL;
    self->table.kind = &tr_arrow_table_kind;
    if (read_stream(self, stream, has_clock, err))
        return tr_input_of_table(&self->table, settings, symbols, err);
    tr_arrow_table_kind.free(&self->table);
    return NULL;
}
