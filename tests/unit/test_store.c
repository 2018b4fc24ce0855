/* The writer's transactions, as live runs use them. tests/cli/test_store.py covers `run`. */
#include "engine/base/random.h"
#include "engine/store/writer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#define OK(call)                                  \
    do {                                          \
        if (!(call)) fail_msg("%s", err.message); \
    } while (0)

static tr_error err;
static char folder[64];
static char path[96];
static tr_symbols *symbols;
static tr_calendar *calendar;
static bool has_ticks;
static tr_run *run;
static tr_writer *writer;

static int set_up(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/tickrank-store-XXXXXX");
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/a.db", folder);
    symbols = tr_symbols_new(&err);
    calendar = tr_calendar_new(NULL, NULL, &err);
    has_ticks = false;
    return 0;
}

static void stop(void)
{
    tr_writer_free(writer);
    tr_run_close(run);
    writer = NULL;
    run = NULL;
}

/* Fails if a log or a lock is left behind. */
static int tear_down(void **state)
{
    (void)state;
    stop();
    tr_symbols_free(symbols);
    tr_calendar_free(calendar);
    return unlink(path) || rmdir(folder);
}

static void start_run(tr_run_mode mode, bool resumable)
{
    stop();
    run = tr_run_open(path, "results", "live", &err);
    OK(run);
    OK(tr_run_start(run, mode, resumable, &(tr_settings){0}, &err));
}

static void start_writer(void)
{
    static const char *const names[] = {"x"};
    writer = tr_writer_new(run,
                           &(tr_columns){1, .names = names, .keep = -1, .ticks = has_ticks,
                                         .symbols = symbols, .calendar = calendar},
                           &err);
    OK(writer);
}

static void start(tr_run_mode mode)
{
    start_run(mode, false);
    start_writer();
}

static void add(int64_t time_ns, const char *name, double value)
{
    uint32_t symbol;
    OK(tr_symbols_intern(symbols, name, strlen(name), &symbol, &err));
    OK(tr_writer_add(writer, &(tr_results){1, 1, &time_ns, &symbol, (const double *[]){&value}},
                     &err));
}

static void checkpoint(const char *text)
{
    tr_bytes state = {0};
    tr_bytes_printf(&state, "%s", text);
    tr_writer_checkpoint(writer, &state);
}

static void commit(void)
{
    OK(tr_writer_commit(writer, &(tr_run_report){.device = "test"}, &err));
    OK(tr_writer_wait(writer, &err));
}

static bool add_row_text(void *text, sqlite3_stmt *row, tr_error *failure)
{
    tr_bytes_printf(text, "%s;", tr_sql_text(row, 0, failure));
    return true;
}

static void expect(const char *query, const char *wanted)
{
    sqlite3 *db = tr_store_open_to_read(path, &err);
    OK(db);
    tr_bytes text = {0};
    OK(tr_sql_each(db, add_row_text, &text, &err, "%s", query));
    assert_string_equal(text.length ? text.data : "", wanted);
    tr_bytes_free(&text);
    sqlite3_close_v2(db);
}

static void expect_rows(const char *wanted)
{
    expect("SELECT printf('%d%s%g', time_ns, symbol, x) FROM results ORDER BY time_ns, x", wanted);
}

static void nothing_shows_before_a_commit(void **state)
{
    (void)state;
    start(TR_RUN_NEW);
    add(1, "A", 1);
    OK(tr_writer_wait(writer, &err));
    expect("SELECT name FROM sqlite_master WHERE type = 'view'", "");
    commit();
    add(2, "A", 2);
    OK(tr_writer_wait(writer, &err));
    expect_rows("1A1;");
    stop();
    expect_rows("1A1;");
    expect("SELECT count(*) FROM results_late UNION ALL SELECT count(*) FROM results_bad_rows",
           "0;0;");
}

static void rows_after_the_checkpoint_are_replaced(void)
{
    start(TR_RUN_NEW);
    add(1, "A", 1);
    checkpoint("saved");
    add(has_ticks ? 1 : 2, "B", 2);
    add(3, "A", 3);
    OK(tr_writer_add_late(writer, 0, "A", 5, NAN, "late", &err));
    OK(tr_writer_mark(writer, "mark", 4, &err));
    commit();

    start_run(TR_RUN_CONTINUE, false);
    tr_bytes saved = {0};
    OK(tr_run_load_blob(run, TR_STATE_BLOB, &saved, &err) &&
       tr_run_load_blob(run, TR_MARK_BLOB, &saved, &err));
    assert_string_equal(saved.data, "savedmark");
    tr_bytes_free(&saved);
    start_writer();
    add(2, "C", 4);
    OK(tr_writer_wait(writer, &err));
    expect_rows(has_ticks ? "1A1;1B2;3A3;" : "1A1;2B2;3A3;");
    commit();
    expect_rows("1A1;2C4;");
    expect("SELECT time || symbol || price || typeof(size) FROM results_late",
           "1970-01-01 00:00:00A5.0null;");
    expect("SELECT pass || ':' || rows_stored FROM tickrank_passes", "1:3;2:1;");
}

static void bars_after_the_checkpoint_are_replaced(void **state)
{
    (void)state;
    rows_after_the_checkpoint_are_replaced();
}

static void ticks_after_the_checkpoint_are_replaced(void **state)
{
    (void)state;
    has_ticks = true;
    rows_after_the_checkpoint_are_replaced();
}

static void old_rows_are_dropped_even_all_of_them(void **state)
{
    (void)state;
    for (int ticks = 0; ticks < 2; ticks++) {
        stop();
        has_ticks = ticks;
        start(TR_RUN_REPLACE);
        add(1, "A", 1);
        add(2, "A", 2);
        add(2, "B", 3);
        OK(tr_writer_add_late(writer, 1, "A", 1, 1, "late", &err));
        tr_writer_drop_before(writer, 2);
        commit();
        expect_rows("2A2;2B3;");
        expect("SELECT count(*) FROM results_late", "0;");
        tr_writer_drop_before(writer, 3);
        commit();
        expect_rows("");
        add(4, "A", 4);
        checkpoint("");
        add(5, "A", 5);
        commit();
        start(TR_RUN_CONTINUE);
        commit();
        expect_rows("4A4;");
    }
}

/* Each value names its own time and symbol. Waiting splits a time between two inserts. */
static void bars_in_any_order_of_symbols_keep_their_keys(void **state)
{
    (void)state;
    start(TR_RUN_NEW);
    uint64_t seed = 1;
    int count = 0;
    for (int time = 0; time < 60; time++)
        for (int symbol = 0; symbol < 400; symbol++) {
            if (tr_random(&seed) % (time % 2 ? 100 : 3) > 1) continue;
            char name[16];
            snprintf(name, sizeof name, "%d", symbol);
            add(time, name, time * 1000 + symbol);
            if (++count % 301 == 0) OK(tr_writer_wait(writer, &err));
        }
    commit();
    char wanted[32];
    snprintf(wanted, sizeof wanted, "%d;", count);
    expect("SELECT count(*) FROM results WHERE x = time_ns * 1000 + symbol", wanted);
}

static void only_a_resumable_draft_outlives_its_writer(void **state)
{
    (void)state;
    for (int resumable = 0; resumable < 2; resumable++) {
        start_run(TR_RUN_NEW, resumable);
        OK(tr_sql_run(tr_run_db(run), &err, "CREATE TABLE %st AS SELECT 7 a", tr_run_prefix(run)));
        stop();
        expect("SELECT name FROM sqlite_master WHERE name GLOB '*_t'",
               resumable ? "_tickrank_2_t;" : "");
    }
    start_run(TR_RUN_RESUME_DRAFT, true);
    sqlite3 *db = tr_run_db(run);
    OK(tr_sql_begin(db, &err) && tr_run_add_view(run, "_x", "SELECT a FROM _tickrank_2_t", &err) &&
       tr_run_publish(run, &(tr_run_report){0}, &err) && tr_sql_end(db, true, &err));
    expect("SELECT a FROM results_x", "7;");
    start(TR_RUN_REPLACE);
    commit();
    expect("SELECT name FROM sqlite_master WHERE name IN ('results_x', '_tickrank_2_t')", "");
}

static void a_large_state_returns_whole_and_a_held_reader_shows(void **state)
{
    (void)state;
    enum { WORDS = 5 << 20 };
    start(TR_RUN_NEW);
    commit();
    sqlite3 *reader = tr_store_open_to_read(path, &err);
    OK(reader && tr_sql_run(reader, &err, "BEGIN; SELECT * FROM results"));
    tr_bytes saved = {0};
    for (uint64_t i = 0; i < WORDS; i++)
        tr_bytes_add_u64(&saved, i);
    tr_writer_checkpoint(writer, &saved);
    commit();
    assert_true(tr_writer_get_status(writer).wal_held);
    assert_true(tr_run_wal_bytes(run) > WORDS * sizeof(uint64_t));
    sqlite3_close_v2(reader);
    commit();
    assert_false(tr_writer_get_status(writer).wal_held);

    start_run(TR_RUN_CONTINUE, false);
    OK(tr_run_load_blob(run, TR_STATE_BLOB, &saved, &err));
    tr_cursor in = {saved.data, saved.length, false};
    bool same = saved.length == WORDS * sizeof(uint64_t);
    for (uint64_t i = 0; i < WORDS; i++)
        same &= tr_cursor_u64(&in) == i;
    assert_true(same);
    tr_bytes_free(&saved);
}

static void a_failure_on_the_thread_is_reported_and_stores_nothing(void **state)
{
    (void)state;
    start(TR_RUN_NEW);
    add(2, "A", 1);
    commit();
    add(3, "A", 2);
    add(1, "A", 3);
    checkpoint("never stored");
    assert_false(tr_writer_commit(writer, &(tr_run_report){0}, &err) &&
                 tr_writer_wait(writer, &err));
    assert_non_null(strstr(err.message, "time order"));
    assert_true(tr_writer_get_status(writer).queue.failed);
    stop();
    expect_rows("2A1;");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(nothing_shows_before_a_commit),
        TEST(bars_after_the_checkpoint_are_replaced),
        TEST(ticks_after_the_checkpoint_are_replaced),
        TEST(old_rows_are_dropped_even_all_of_them),
        TEST(bars_in_any_order_of_symbols_keep_their_keys),
        TEST(only_a_resumable_draft_outlives_its_writer),
        TEST(a_large_state_returns_whole_and_a_held_reader_shows),
        TEST(a_failure_on_the_thread_is_reported_and_stores_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
