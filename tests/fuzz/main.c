#include "engine/base/clock.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);
uint64_t constant_checksum(const void *data, size_t length) __asm__("__wrap_XXH3_64bits");

static const fuzz_target *const targets[] = {&fuzz_files,    &fuzz_decimals, &fuzz_times,
                                             &fuzz_formulas, &fuzz_wire,     &fuzz_state,
                                             &fuzz_archive,  &fuzz_journal,  NULL};
static const fuzz_target *target;
static const char *corpus;

const tr_layout fuzz_layout = {.field_count = 2, .names = {"close", "volume"}, .ticks = true};

/* Lets changed bytes past every checksum, to the parser behind it. */
uint64_t constant_checksum(const void *data, size_t length)
{
    (void)data, (void)length;
    return 0;
}

void fuzz_add_seed(const void *data, size_t length)
{
    static unsigned count;
    char path[4096];
    snprintf(path, sizeof path, "%s/seed-%u", corpus, count++);
    FILE *file = fopen(path, "wb");
    FUZZ_REQUIRE(file && fwrite(data, 1, length, file) == length && fclose(file) == 0);
}

void fuzz_add_texts(const char *const *texts)
{
    for (; *texts; texts++)
        fuzz_add_seed(*texts, strlen(*texts));
}

tr_settings fuzz_settings(tr_command command, const char *const *pairs)
{
    tr_error err;
    tr_settings settings;
    FUZZ_REQUIRE(tr_settings_of(&settings, command, pairs, &err));
    return settings;
}

tr_batch fuzz_ticks(tr_symbols *symbols, size_t first, size_t count)
{
    tr_error err;
    tr_batch rows = {.field_count = fuzz_layout.field_count};
    FUZZ_REQUIRE(tr_batch_reserve(&rows, count, &err));
    for (; rows.count < count; rows.count++) {
        int64_t number = (int64_t)(first + rows.count);
        rows.time_ns[rows.count] = number * 20 * TR_SECOND_NS;
        FUZZ_REQUIRE(
            tr_symbols_intern(symbols, &"ABC"[number % 3], 1, &rows.symbol[rows.count], &err));
        tr_batch_field(&rows, 0)[rows.count] =
            number % 3 ? tr_value_from_decimal(1000 + number * 7 % 13, 2)
                       : tr_value_from_double((double)number / 7);
        tr_batch_field(&rows, 1)[rows.count] = tr_value_from_decimal(number, 0);
    }
    return rows;
}

void fuzz_check_rows(const tr_batch *rows, const tr_symbols *symbols)
{
    for (size_t row = 0; row < rows->count; row++)
        FUZZ_REQUIRE(rows->symbol[row] < tr_symbols_count(symbols));
    for (size_t i = 0; i < rows->count * rows->field_count; i++) {
        tr_value value = tr_batch_field(rows, i / rows->count)[i % rows->count];
        if (tr_value_is_decimal(value))
            FUZZ_REQUIRE(tr_value_scale(value) <= TR_MAX_SCALE &&
                         llabs(tr_value_digits(value)) < TR_DECIMAL_LIMIT);
        else
            FUZZ_REQUIRE(value == TR_UNDEFINED || isfinite(tr_value_double(value)));
    }
}

/* A first argument that ends in a slash is the corpus, and gets the seeds. */
int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    tr_error err;
    const char *name = getenv("TICKRANK_FUZZ");
    for (size_t i = 0; name && targets[i]; i++)
        if (strcmp(targets[i]->name, name) == 0) target = targets[i];
    FUZZ_REQUIRE(target && *count > 1);
    corpus = (*arguments)[1];
    if (corpus[strlen(corpus) - 1] != '/') return 0;
    tr_symbols *symbols = tr_symbols_new(&err);
    target->add_seeds(symbols);
    tr_symbols_free(symbols);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    tr_error err;
    tr_symbols *symbols = tr_symbols_new(&err);
    FUZZ_REQUIRE(symbols);
    target->run((const char *)data, length, symbols);
    tr_symbols_free(symbols);
    return 0;
}
