#include "tests/unit/markets.h"

#include "engine/base/random.h"
#include "kernels/portable.h"

#include <stdio.h>
#include <stdlib.h>

enum { CENTS, FLAT, GROWING_DECIMALS, LARGE, DOUBLES, TURNS_TO_DOUBLES, SPIKES, OVERFLOWS, KINDS };

static tr_value price_of(int kind, double progress, uint64_t *random)
{
    int64_t digits = (int64_t)(tr_random(random) % 20001) - 2000;
    double noisy = (double)digits / 7 + 1e-9;
    switch (kind) {
    case FLAT:
        return tr_value_from_decimal(1001 + (int64_t)(progress * 5), 1);
    case GROWING_DECIMALS:
        return tr_value_from_decimal(digits, (int)(progress * 5));
    case LARGE:
        return tr_value_from_decimal(digits + (progress > 0.3 ? 999999000000 : 0), 3);
    case DOUBLES:
        return tr_value_from_double(noisy);
    case TURNS_TO_DOUBLES:
        return progress < 0.45 ? tr_value_from_decimal(digits, 2) : tr_value_from_double(noisy);
    case SPIKES:
        return tr_value_from_double((tr_random(random) % 90) ? noisy : 1e17);
    case OVERFLOWS: /* each value is short, but they have no common scale */
        return tr_value_from_decimal(progress < 0.6 ? digits * 100000 : digits,
                                     progress < 0.6 ? 0 : 7);
    default:
        return tr_value_from_decimal(digits, 2);
    }
}

tr_batch test_market(test_shape shape)
{
    tr_error err;
    tr_batch rows = {.field_count = TEST_FIELDS};
    assert_ok(tr_batch_reserve(&rows, shape.symbols * shape.times, &err));
    uint64_t random = shape.seed;
    for (size_t time = 0; time < shape.times; time++) {
        double progress = (double)time / (double)shape.times;
        for (size_t symbol = 0; symbol < shape.symbols; symbol++) {
            bool is_listed = symbol % 5 != 1 || progress > 0.2;
            bool trades = tr_random(&random) % (1 + symbol % 7 * (symbol % 3)) == 0;
            if (!shape.dense && !(is_listed && trades)) continue;
            /* Half of the market comes in whole quads of one kind. */
            size_t turn = 2 * symbol < shape.symbols ? symbol : symbol / 4;
            int kind = (int)((turn + shape.seed) % (shape.tame ? LARGE : KINDS));
            bool has_volume = symbol % 6 != 2 || (tr_random(&random) % 10) != 0;
            tr_batch_field(&rows, TEST_CLOSE)[rows.count] = price_of(kind, progress, &random);
            tr_batch_field(&rows, TEST_VOLUME)[rows.count] =
                has_volume ? price_of(CENTS, 0, &random) : TR_UNDEFINED;
            rows.time_ns[rows.count] = (int64_t)time * 3600 * TR_SECOND_NS;
            rows.symbol[rows.count++] = (uint32_t)symbol;
        }
    }
    return rows;
}

typedef struct {
    test_table table;
    tr_symbols *symbols;
} collector;

static bool collect(void *context, const tr_results *results, tr_error *err)
{
    collector *own = context;
    test_table *table = &own->table;
    table->width = 2 + results->column_count;
    if (!TR_GROW(table->cells, table->capacity, (table->count + results->count) * table->width,
                 err))
        return false;
    for (size_t row = 0; row < results->count; row++) {
        double *cells = table->cells + table->count++ * table->width;
        cells[0] = (double)results->time_ns[row];
        cells[1] = strtod(tr_symbols_name(own->symbols, results->symbol[row]), NULL);
        for (size_t column = 0; column < results->column_count; column++)
            cells[2 + column] = results->columns[column][row];
    }
    return true;
}

static void push(tr_pipeline *pipeline, tr_symbols *symbols, const tr_batch *market, size_t begin,
                 size_t end)
{
    tr_error err;
    tr_batch rows = {.field_count = TEST_FIELDS};
    tr_batch part = tr_batch_slice(market, begin, end);
    assert_ok(tr_batch_append(&rows, &part, &err));
    for (size_t row = rows.count; row-- > 0;) {
        char name[16];
        size_t length = (size_t)snprintf(name, sizeof name, "%06u", rows.symbol[row]);
        assert_ok(tr_symbols_intern(symbols, name, length, &rows.symbol[row], &err));
    }
    assert_ok(tr_pipeline_push(pipeline, &rows, &err));
    tr_batch_free(&rows);
}

static tr_settings settings_of(test_run run)
{
    tr_error err;
    tr_properties given = {0};
    char rows[24];
    snprintf(rows, sizeof rows, "%zu", run.block_rows);
    for (const char *const *formula = run.formulas; *formula; formula++)
        assert_ok(tr_properties_add(&given, "indicator", *formula, &err));
    if (run.keep) assert_ok(tr_properties_add(&given, "keep", run.keep, &err));
    if (run.block_rows) assert_ok(tr_properties_add(&given, "block-rows", rows, &err));
    tr_settings settings;
    assert_ok(tr_settings_parse(&settings, TR_FOR_ENGINE, &given, &err));
    tr_properties_free(&given);
    return settings;
}

test_table test_compute(const tr_batch *market, test_run run)
{
    static const tr_layout layout = {.field_count = TEST_FIELDS, .names = {"close", "volume"}};
    tr_error err;
    tr_settings settings = settings_of(run);
    collector own = {0};
    tr_bytes state = {0};
    size_t cuts[] = {0, run.resuming_device ? run.resume_at : market->count, market->count};
    size_t parts = run.resuming_device ? 2 : 1;
    for (size_t part = 0; part < parts; part++) {
        assert_ok(own.symbols = tr_symbols_new(&err));
        tr_pipeline_options options = {.settings = &settings,
                                       .layout = &layout,
                                       .symbols = own.symbols,
                                       .on_results = collect,
                                       .context = &own};
        tr_pipeline *pipeline = tr_pipeline_new(&options, &err);
        assert_ok(pipeline &&
                  tr_pipeline_start(pipeline, part ? run.resuming_device : run.device, &err));
        if (part) assert_ok(tr_pipeline_restore(pipeline, state.data, state.length, &err));
        push(pipeline, own.symbols, market, cuts[part], cuts[part + 1]);
        assert_ok(part + 1 < parts ? tr_pipeline_save(pipeline, &state, &err)
                                   : tr_pipeline_close(pipeline, INT64_MAX, &err));
        tr_pipeline_free(pipeline);
        tr_symbols_free(own.symbols);
    }
    tr_bytes_free(&state);
    tr_settings_free(&settings);
    return own.table;
}

void assert_same_row(const test_table *a, size_t a_row, const test_table *b, size_t b_row)
{
    assert_int_equal(a->width, b->width);
    const double *first = test_row(a, a_row);
    const double *second = test_row(b, b_row);
    for (size_t column = 0; column < a->width; column++)
        if (tr_bits_of(first[column]) != tr_bits_of(second[column]))
            fail_msg("row %zu (symbol %g), column %zu: %.17g and %.17g", a_row, first[1], column,
                     first[column], second[column]);
}
