/* Reads its inputs in time order, and prints the rows, the sum of their closes and the seconds. */
#include "feeds/input/input.h"

#include <stdio.h>

typedef struct {
    uint64_t rows;
    double closes;
} totals;

static bool add_rows(void *context, const tr_batch *rows, tr_error *err)
{
    (void)err;
    totals *sum = context;
    const tr_value *values = tr_batch_field(rows, 0);
    double closes = 0;
    for (size_t i = 0; i < rows->count; i++)
        closes += tr_value_double(values[i]);
    sum->closes += closes;
    sum->rows += rows->count;
    return true;
}

static bool restart(void *context, tr_error *err)
{
    (void)err;
    *(totals *)context = (totals){0};
    return true;
}

static bool read_all(tr_input *input, totals *sum, tr_error *err)
{
    const tr_layout *offered = tr_input_layout(input);
    tr_layout layout = {.field_count = 1, .names = {"close"}};
    for (size_t i = 0; i < offered->field_count; i++)
        if (!tr_layout_add(&layout, offered->names[i], err)) return false;
    tr_input_reader reader = {&layout, .on_rows = add_rows, .on_restart = restart, .context = sum};
    return tr_input_read(input, &reader, err);
}

int main(int count, char **arguments)
{
    tr_error err;
    tr_properties given = {0};
    tr_settings settings = {0};
    totals sum = {0};
    int64_t start_ns = tr_steady_ns();
    bool ok = true;
    for (int i = 1; ok && i < count; i++)
        ok = tr_properties_add(&given, "input", arguments[i], &err);
    ok = ok && tr_settings_parse(&settings, TR_FOR_INSPECT, &given, &err);
    tr_properties_free(&given);
    tr_symbols *symbols = ok ? tr_symbols_new(&err) : NULL;
    tr_input *input = symbols ? tr_input_open(&settings, symbols, &err) : NULL;
    ok = input && read_all(input, &sum, &err);
    tr_input_close(input);
    tr_symbols_free(symbols);
    tr_settings_free(&settings);
    if (!ok) return fprintf(stderr, "%s\n", err.message) != 0;
    printf("%llu %.17g %.6f\n", (unsigned long long)sum.rows, sum.closes,
           (double)(tr_steady_ns() - start_ns) / TR_SECOND_NS);
    return 0;
}
