#include "feeds/arrow/table.h"

#include "engine/base/calendar.h"
#include "engine/base/memory.h"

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
    tr_arrow_column column = {.name = field->name ? field->name : "",
                              .type = type_of(values->format)};
    if (field->dictionary) column.index = type_of(field->format);
    if (values->dictionary) column.type.kind = TR_ARROW_OTHER;
    if (column.type.kind == TR_ARROW_DECIMAL) describe_decimal(&column, values->format);
    column.has_zone = column.type.kind == TR_ARROW_TIME && strlen(values->format) > strlen("tsn:");
    return column;
}

static bool is_all_midnight(const tr_arrow_table *table, size_t column)
{
    for (size_t i = 0; i < table->batch_count; i++) {
        for (int64_t row = 0, time_ns; row < table->batches[i].length; row++) {
            tr_arrow_cell cell = tr_arrow_find(table, &table->batches[i], column, row);
            if (tr_arrow_time(&table->columns[column], cell, &time_ns) && time_ns % TR_DAY_NS)
                return false;
        }
    }
    return true;
}

static bool fail_stream(tr_arrow_stream *stream, tr_error *err)
{
    const char *why = stream->get_last_error(stream);
    if (!why) why = "it gives no cause";
    return tr_fail(err, "the Arrow stream failed: %s", tr_show(why, strlen(why)).text);
}

static bool read_batches(tr_arrow_table *table, tr_arrow_stream *stream, tr_error *err)
{
    while (TR_GROW(table->batches, table->batch_capacity, table->batch_count + 1, err)) {
        tr_arrow_array *batch = &table->batches[table->batch_count];
        if (stream->get_next(stream, batch)) return fail_stream(stream, err);
        if (!batch->release) return true;
        table->batch_count++;
        table->row_count += (uint64_t)batch->length;
        if (batch->n_children != table->schema.n_children || batch->null_count > 0)
            return tr_fail(err, "a batch of the Arrow stream does not have every column");
    }
    return false;
}

bool tr_arrow_table_read(tr_arrow_table *table, tr_arrow_stream *stream, tr_error *err)
{
    if (!stream->release) return tr_fail_usage(err, "the Arrow stream was used already");
    if (stream->get_schema(stream, &table->schema)) return fail_stream(stream, err);
    if (strcmp(table->schema.format, "+s") != 0 || table->schema.n_children < 1)
        return tr_fail(err, "it has no columns");
    table->column_count = (size_t)table->schema.n_children;
    table->columns = calloc(table->column_count, sizeof *table->columns);
    if (!table->columns) return tr_fail_memory(err);
    if (!read_batches(table, stream, err)) return false;
    for (size_t i = 0; i < table->column_count; i++) {
        tr_arrow_column *column = &table->columns[i];
        *column = describe(table->schema.children[i]);
        column->dates_only =
            column->type.kind == TR_ARROW_TIME && !column->has_zone && is_all_midnight(table, i);
    }
    return true;
}

void tr_arrow_table_free(tr_arrow_table *table)
{
    for (size_t i = 0; i < table->batch_count; i++)
        table->batches[i].release(&table->batches[i]);
    if (table->schema.release) table->schema.release(&table->schema);
    free(table->batches);
    free(table->columns);
    *table = (tr_arrow_table){0};
}
