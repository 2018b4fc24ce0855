/* Random files come out as a stable sort of what was written, however they are cut and sorted. */
#include "engine/base/memory.h"
#include "feeds/input/input.h"
#include "tests/unit/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { MOST_ROWS = 100000, MOST_BAD_ROWS = 2000, FILES = 3 };

typedef struct {
    int64_t time_ns;
    int number; /* its place in the input, and its price */
    size_t symbol;
} tick;

typedef struct {
    char paths[FILES][32];
    tick ticks[MOST_ROWS];
    size_t count;
    uint64_t bad_lines[MOST_BAD_ROWS];
    size_t bad_count;
    tr_symbols *symbols;
    size_t seen;
    size_t bad_seen;
    size_t restarts;
    bool matches;
} market;

/* As written, and as meant. The last holds what looks like a row. */
static const char *const symbols[][2] = {
    {"A", "A"},
    {" A ", "A"},
    {"\"B\"", "B"},
    {"A-VERY-LONG-SYMBOL-INDEED", "A-VERY-LONG-SYMBOL-INDEED"},
    {"\"C,\"\"D\"\"\"", "C,\"D\""},
    {"\"E\n2024-03-14T00:00:00Z,F,1\nG\"", "E\n2024-03-14T00:00:00Z,F,1\nG"}};

static void write_tick(FILE *file, const tick *row, uint64_t *random)
{
    int hours = random_below(random, 8) ? 0 : 2;
    time_t seconds = row->time_ns / TR_SECOND_NS + hours * 3600;
    struct tm parts;
    char time[32];
    strftime(time, sizeof time, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    fprintf(file, "%s%s%s,%s,%d%s", time, row->time_ns % TR_SECOND_NS ? ".5" : "",
            hours ? "+02:00" : "Z", symbols[row->symbol][0], row->number,
            random_below(random, 4) ? "\n" : "\r\n");
}

/* Rows from `first_late` on may be earlier than those before. */
static void write_market(market *self, uint64_t seed, size_t count, size_t first_late)
{
    uint64_t random = seed;
    self->count = self->bad_count = 0;
    for (size_t i = 0; i < FILES; i++) {
        FILE *file = fopen(self->paths[i], "w");
        assert_non_null(file);
        fputs("time,symbol,price\n", file);
        for (uint64_t line = 2; self->count < (i + 1) * count / FILES; line++) {
            size_t chance = random_below(&random, 200);
            if (chance < 3) {
                fputs(chance == 0   ? "\n"
                      : chance == 1 ? "2024-03-14T00:00:00Z,A,x\n"
                                    : "2024-03-14,A\n",
                      file);
                if (chance) self->bad_lines[self->bad_count++] = line;
                continue;
            }
            size_t place = self->count < first_late ? self->count : random_below(&random, count);
            tick *row = &self->ticks[self->count];
            *row =
                (tick){1710426600 * TR_SECOND_NS + (int64_t)(place / 50) * 3333 * TR_SECOND_NS / 2,
                       (int)self->count++, random_below(&random, TR_COUNT(symbols))};
            write_tick(file, row, &random);
            line += row->symbol == TR_COUNT(symbols) - 1 ? 2 : 0;
        }
        fputs("The end", file);
        assert_int_equal(fclose(file), 0);
    }
}

static int by_time(const void *left, const void *right)
{
    const tick *a = left, *b = right;
    return a->time_ns != b->time_ns ? (a->time_ns < b->time_ns ? -1 : 1) : a->number - b->number;
}

static bool compare_rows(void *context, const tr_batch *rows, tr_error *err)
{
    market *self = context;
    if (self->seen + rows->count > self->count) return tr_fail(err, "too many rows");
    for (size_t i = 0; i < rows->count; i++) {
        const tick *row = &self->ticks[self->seen++];
        self->matches &=
            rows->time_ns[i] == row->time_ns && tr_batch_field(rows, 0)[i] == TR_UNDEFINED &&
            tr_value_double(tr_batch_field(rows, 1)[i]) == row->number &&
            !strcmp(tr_symbols_name(self->symbols, rows->symbol[i]), symbols[row->symbol][1]);
    }
    return true;
}

static bool compare_bad_row(void *context, const tr_bad_row *row, tr_error *err)
{
    market *self = context;
    return (self->bad_seen < self->bad_count && row->line == self->bad_lines[self->bad_seen++]) ||
           tr_fail(err, "line %d: %s", (int)row->line, row->cause);
}

static bool restart(void *context, tr_error *err)
{
    (void)err;
    market *self = context;
    self->seen = self->bad_seen = 0;
    self->matches = true;
    self->restarts++;
    return true;
}

static void check(market *self, const char *chunk_bytes, const char *sort_bytes,
                  const char *threads, bool may_restart)
{
    static const tr_layout layout = {.field_count = 2, .names = {"absent", "close"}};
    const char *options[] = {"input",       self->paths[0],
                             "input",       self->paths[1],
                             "input",       self->paths[2],
                             "chunk-bytes", chunk_bytes,
                             "sort-bytes",  sort_bytes,
                             "threads",     threads,
                             "skip-bad",    "1",
                             NULL};
    tr_error err;
    tr_settings settings;
    assert_true(tr_settings_of(&settings, TR_FOR_INSPECT, options, &err));
    qsort(self->ticks, self->count, sizeof *self->ticks, by_time);
    restart(self, &err);
    self->restarts = 0;
    self->symbols = tr_symbols_new(&err);
    tr_input *input = tr_input_open(&settings, self->symbols, &err);
    tr_input_reader reader = {.layout = &layout,
                              .on_rows = compare_rows,
                              .on_restart = may_restart ? restart : NULL,
                              .on_bad_row = compare_bad_row,
                              .context = self};
    if (!input || !tr_input_read(input, &reader, &err)) fail_msg("%s", err.message);
    assert_true(self->matches);
    assert_int_equal(self->seen, self->count);
    assert_int_equal(self->bad_seen, self->bad_count);
    tr_input_close(input);
    tr_symbols_free(self->symbols);
    tr_settings_free(&settings);
}

static void chunks_and_threads_change_nothing(void **state)
{
    static const char *const sizes[] = {"1", "7", "40", "64", "333", "4096", "1000000"};
    for (size_t i = 0; i < 2 * TR_COUNT(sizes); i++) {
        write_market(*state, i, 600, i % 3 ? SIZE_MAX : 0);
        check(*state, sizes[i / 2], "1000000", i % 2 ? "4" : "1", true);
    }
}

static void runs_on_disk_merge_stably(void **state)
{
    static const char *const sizes[] = {"3000", "20000", "300000"};
    for (size_t i = 0; i < 2 * TR_COUNT(sizes); i++) {
        write_market(*state, i, 20000, i % 2 ? 0 : SIZE_MAX);
        check(*state, "8192", sizes[i / 2], "2", false);
    }
    /* Runs of 25,000 rows, which are written in two pieces. */
    write_market(*state, 7, 60000, 0);
    check(*state, "8192", "1200000", "2", false);
}

static void only_late_disorder_restarts(void **state)
{
    market *self = *state;
    const size_t first_late[] = {100, MOST_ROWS - 100, SIZE_MAX};
    for (size_t i = 0; i < TR_COUNT(first_late); i++) {
        write_market(self, i, MOST_ROWS, first_late[i]);
        check(self, "65536", "1000000", "3", true);
        assert_int_equal(self->restarts, i == 1);
    }
}

static int make_files(void **state)
{
    market *self = *state = calloc(1, sizeof *self);
    for (size_t i = 0; self && i < FILES; i++) {
        snprintf(self->paths[i], sizeof self->paths[i], "/tmp/tickrank-test-XXXXXX");
        if (close(mkstemp(self->paths[i]))) return 1;
    }
    return !self;
}

static int remove_files(void **state)
{
    market *self = *state;
    for (size_t i = 0; i < FILES; i++)
        unlink(self->paths[i]);
    free(self);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_and_threads_change_nothing),
        cmocka_unit_test(runs_on_disk_merge_stably),
        cmocka_unit_test(only_late_disorder_restarts),
    };
    return cmocka_run_group_tests(tests, make_files, remove_files);
}
