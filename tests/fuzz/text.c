/* What users write: files, numbers, times and formulas. */
#include "feeds/tick/times.h"
#include "tests/fuzz/fuzz.h"
#include "tools/jobs/jobs.h"

#include <sys/mman.h>
#include <unistd.h>

static bool check_results(void *context, const tr_results *results, tr_error *err)
{
    (void)context, (void)err;
    for (size_t row = 1; row < results->count; row++)
        FUZZ_REQUIRE(results->time_ns[row - 1] <= results->time_ns[row]);
    for (size_t column = 0; column < results->column_count; column++)
        for (size_t row = 0; row < results->count; row++)
            FUZZ_REQUIRE(!isinf(results->columns[column][row]));
    return true;
}

/* Runs the whole job on a file of these bytes, with more settings. */
static void run_job(const char *data, size_t length, const char *const *pairs)
{
    tr_error err = {0};
    int file = memfd_create("input", 0);
    FUZZ_REQUIRE(file >= 0 && write(file, data, length) == (ssize_t)length);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    tr_properties given = {0};
    for (; *pairs; pairs += 2)
        FUZZ_REQUIRE(tr_properties_add(&given, pairs[0], pairs[1], &err));
    FUZZ_REQUIRE(tr_properties_add(&given, "input", path, &err) &&
                 tr_properties_add(&given, "device", "scalar", &err));
    tr_settings settings;
    FUZZ_REQUIRE(tr_settings_parse(&settings, TR_FOR_RUN, &given, &err));
    tr_properties_free(&given);
    tr_job_hooks hooks = {.results = {.take_results = check_results, .starts_once = true}};
    tr_job_summary summary = {0};
    FUZZ_REQUIRE(tr_job_run(&settings, &hooks, &summary, &err) || err.message[0]);
    tr_notes_free(&summary.notes);
    tr_settings_free(&settings);
    close(file);
}

static void read_file(const char *data, size_t length, tr_symbols *symbols)
{
    (void)symbols;
    static const char *const options[][7] = {
        {"indicator", "a=sma(close,2)"},
        {"indicator", "a=close", "skip-bad", "1", "tz", "America/New_York"},
        {"indicator", "a=rank(close)", "skip-bad", "1", "bar", "1d"},
    };
    run_job(data, length, options[length % TR_COUNT(options)]);
}

/* The acceptance cases are its seeds too. */
static void seed_files(tr_symbols *symbols)
{
    (void)symbols;
    fuzz_add_texts((const char *[]){"date,A,B\n2024-01-02,1,2\n2024-01-03,,3\n", NULL});
}

static void read_decimal(const char *data, size_t length, tr_symbols *symbols)
{
    (void)symbols;
    tr_value value;
    if (!tr_parse_decimal(data, length, &value)) return;
    char *text = strndup(data, length);
    FUZZ_REQUIRE(text);
    double expected = strtod(text, NULL);
    FUZZ_REQUIRE(isfinite(expected) ? tr_value_double(value) == expected : value == TR_UNDEFINED);
    FUZZ_REQUIRE(value == tr_value_from_double(expected));
    free(text);
}

static void seed_decimals(tr_symbols *symbols)
{
    (void)symbols;
    fuzz_add_texts((const char *[]){"-12.50", ".5", "3.844E-5", "9007199254740993", "4.9e-324",
                                    "0.10000000000000000555111512312578", "1.7976931348623159e308",
                                    NULL});
}

static void read_time(const char *data, size_t length, tr_symbols *symbols)
{
    (void)symbols;
    tr_error err;
    tr_calendar *calendar =
        length % 2 ? tr_calendar_new(NULL, NULL, &err) : tr_calendar_new("+05:30", "17:00", &err);
    FUZZ_REQUIRE(calendar);
    int64_t time_ns;
    int64_t other;
    tr_date_time when;
    if (tr_parse_time(data, length, calendar, &time_ns) && length % 2) {
        char text[TR_TIME_TEXT_BYTES];
        size_t written = tr_time_text(calendar, false, time_ns, text);
        FUZZ_REQUIRE(!tr_parse_time(text, written, calendar, &other) || other == time_ns);
    }
    if (tr_scan_date_time((tr_cell){data, length}, &when) && when.has_date &&
        tr_date_time_day(&when, TR_DMY, &other))
        tr_date_time_ns(&when, other, calendar);
    tr_scan_compact_clock((tr_cell){data, length}, 9, &other);
    FUZZ_REQUIRE(!tr_parse_duration(data, length, &other) || other >= 0);
    FUZZ_REQUIRE(!tr_parse_clock(data, length, &other) || other <= TR_DAY_NS);
    tr_calendar_free(calendar);
}

static void seed_times(tr_symbols *symbols)
{
    (void)symbols;
    fuzz_add_texts((const char *[]){"2024-03-14T09:30:00.123456789+01:00", "14.03.24 9:30 PM",
                                    "250ms", "Mar 14, 2024", "20200101 170000065", "1700000000.125",
                                    "09:30", NULL});
}

static void read_formulas(const char *data, size_t length, tr_symbols *symbols)
{
    (void)symbols;
    static const char bars[] =
        "date,symbol,open,high,low,close,volume\n2024-01-02,A,1,3,1,2,5\n"
        "2024-01-02,B,4,5,0,-1,\n2024-01-03,A,2,2,2,2,0\n2024-01-04,A,1,9,1,1e300,1\n";
    char *text = strndup(data, length);
    FUZZ_REQUIRE(text);
    run_job(bars, sizeof bars - 1,
            (const char *[]){"formula-file", "f.tr", "formula-text", text,
                             length % 4 ? NULL : "dialect", "alpha101", NULL});
    free(text);
}

static void seed_formulas(tr_symbols *symbols)
{
    (void)symbols;
    fuzz_add_texts((const char *[]){
        "def spread(x, f, s = 2 * f) = ema(x, f) / ema(x, s) - 1 # why\na = spread(close, 2)",
        "_x = close > 1 and not volume ? -2 ^ 2 : null\nb = rank(_x, ties=dense) + of(close, 'A')",
        "c = ret(close, 24h) + quantile(close, 2, 0.5) + session_max(high, time_of_day < 10h)",
        "d = winsorize(atr(2), 0.1) * bucket(sar(), 3) / alma(close, 3) - corr(open, low, 2)",
        "e = (Rank(Ts_ArgMax(SignedPower(returns, 2.), 2.5)) < adv2) || min(low, 2) ", NULL});
}

const fuzz_target fuzz_files = {"files", read_file, seed_files};
const fuzz_target fuzz_decimals = {"decimals", read_decimal, seed_decimals};
const fuzz_target fuzz_times = {"times", read_time, seed_times};
const fuzz_target fuzz_formulas = {"formulas", read_formulas, seed_formulas};
