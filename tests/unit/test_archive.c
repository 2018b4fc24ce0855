#include "engine/base/random.h"
#include "engine/store/archive/block.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { FIELDS = 3, SYMBOLS = 23 };

static const tr_layout layout = {.field_count = FIELDS, .names = {"open", "close", "volume"}};
static tr_error err;

static tr_value make_value(uint64_t *seed, uint32_t symbol, bool may_be_undefined)
{
    static const int64_t edges[] = {INT32_MAX, -INT32_MAX, INT32_MIN, 214748365, 0};
    uint64_t dice = tr_random(seed);
    if (may_be_undefined && dice % 7 == 0) return TR_UNDEFINED;
    if (symbol == 0) return tr_value_from_double(tr_random_unit(seed));
    if (symbol < 4) return tr_value_from_decimal(edges[dice % 5], (int)(dice / 5 % symbol));
    return tr_value_from_decimal((int64_t)(dice % 20000) - 10000, (int)(dice / 20000 % 4));
}

static tr_batch make_rows(uint64_t seed, size_t count, tr_symbols *symbols)
{
    tr_batch rows = {.field_count = FIELDS};
    assert_true(tr_batch_reserve(&rows, count, &err));
    for (int64_t time_ns = -5; rows.count < count; rows.count++) {
        char name[16];
        uint32_t number = (uint32_t)(tr_random(&seed) % SYMBOLS);
        size_t length = (size_t)snprintf(name, sizeof name, "S%u", number);
        assert_true(tr_symbols_intern(symbols, name, length, &rows.symbol[rows.count], &err));
        rows.time_ns[rows.count] = time_ns += tr_random(&seed) % 4 == 0;
        for (size_t field = 0; field < FIELDS; field++)
            tr_batch_field(&rows, field)[rows.count] = make_value(&seed, number, field != 1);
    }
    return rows;
}

static void rows_come_back_with_the_same_bits(void **state)
{
    (void)state;
    static const tr_layout wanted = {.field_count = 3, .names = {"close", "absent", "open"}};
    tr_symbols *symbols = tr_symbols_new(&err);
    tr_batch got = {.field_count = wanted.field_count};
    for (size_t count = 1; count < 600; count += 1 + count / 8) {
        tr_batch rows = make_rows(count, count, symbols);
        tr_bytes block = {0};
        assert_true(tr_archive_pack(&rows, &layout, symbols, &block, &err));
        assert_true(tr_archive_unpack(block.data, block.length, &wanted, symbols, &got, &err));
        assert_int_equal(got.count, count);
        assert_memory_equal(got.time_ns, rows.time_ns, count * sizeof *rows.time_ns);
        assert_memory_equal(got.symbol, rows.symbol, count * sizeof *rows.symbol);
        for (size_t row = 0; row < count; row++) {
            assert_int_equal(tr_batch_field(&got, 0)[row], tr_batch_field(&rows, 1)[row]);
            assert_int_equal(tr_batch_field(&got, 1)[row], TR_UNDEFINED);
            assert_int_equal(tr_batch_field(&got, 2)[row], tr_batch_field(&rows, 0)[row]);
        }
        tr_bytes_free(&block);
        tr_batch_free(&rows);
    }
    tr_batch_free(&got);
    tr_symbols_free(symbols);
}

static void expect_valid(const tr_batch *rows, const tr_symbols *symbols)
{
    for (size_t row = 0; row < rows->count; row++) {
        assert_true(!row || rows->time_ns[row] >= rows->time_ns[row - 1]);
        assert_true(rows->symbol[row] < tr_symbols_count(symbols));
        assert_true(isfinite(tr_value_double(tr_batch_field(rows, 1)[row])));
    }
}

/* Each copy has its exact length, so that a sanitizer sees a read past it. */
static void damaged_blocks_are_refused_or_give_valid_rows(void **state)
{
    (void)state;
    tr_symbols *symbols = tr_symbols_new(&err);
    tr_batch rows = make_rows(1, 60, symbols);
    tr_bytes block = {0};
    assert_true(tr_archive_pack(&rows, &layout, symbols, &block, &err));
    for (size_t at = 0; at < block.length; at++)
        for (int change = 0; change < 4; change++) {
            size_t length = change ? block.length : at;
            unsigned char *copy = malloc(length ? length : 1);
            assert_non_null(copy);
            memcpy(copy, block.data, length);
            if (change) copy[at] ^= (const unsigned char[]){0, 1, 0x80, 0xff}[change];
            bool accepted = tr_archive_unpack(copy, length, &layout, symbols, &rows, &err);
            assert_true(change || !accepted);
            if (accepted) expect_valid(&rows, symbols);
            free(copy);
        }
    tr_bytes_free(&block);
    tr_batch_free(&rows);
    tr_symbols_free(symbols);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_come_back_with_the_same_bits),
        cmocka_unit_test(damaged_blocks_are_refused_or_give_valid_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
