#include "tools/jobs/research/backtest.h"

#include "engine/base/memory.h"
#include "feeds/file/detect/daily.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool same_setting(const tr_properties *a, const tr_properties *b, const char *name)
{
    const char *in_a = tr_properties_get(a, name);
    const char *in_b = tr_properties_get(b, name);
    return in_a && in_b ? strcmp(in_a, in_b) == 0 : in_a == in_b;
}

bool tr_backtest_choose_mode(tr_job *job, const char *fingerprint, tr_error *err)
{
    tr_settings *settings = &job->settings;
    if (!tr_settings_infer(settings, "fingerprint", fingerprint, err)) return false;
    const tr_run_record *draft = tr_run_draft(job->run);
    if (!draft) return true;
    if (!same_setting(&draft->settings, &settings->given, "fingerprint") ||
        !same_setting(&draft->settings, &settings->given, "shard"))
        return job->mode == TR_RUN_REPLACE ||
               tr_fail(err,
                       "an interrupted %s of other data or options has this name; repeat its"
                       " command to finish it, or use --replace or another --name",
                       settings->command == TR_FOR_SEARCH ? "search" : "sweep");
    job->mode = TR_RUN_RESUME_DRAFT;
    const char *start = tr_properties_get(&draft->settings, "start");
    return !start || tr_settings_infer(settings, "start", start, err);
}

bool tr_backtest_record_start(tr_backtest *backtest, int64_t start_ns, tr_error *err)
{
    tr_study *study = &backtest->study;
    char text[sizeof(tr_excerpt) + 1];
    snprintf(text, sizeof text, "%s%s", tr_study_time_text(study, start_ns).text,
             study->offered.dates_only ? "" : "Z");
    return tr_settings_infer(&study->job.settings, "start", text, err);
}

static bool has_symbol(const tr_study *study, const char *name)
{
    uint32_t symbol;
    return tr_symbols_find(study->job.symbols, name, strlen(name), &symbol);
}

/* Exchanges close on different days, so a week's gap is no end. */
static bool warn_of_early_end(const tr_backtest *backtest, int64_t last_ns, tr_error *err)
{
    const tr_price_history *prices = &backtest->prices;
    if (!prices->count) return true;
    int64_t end_ns = prices->items[prices->count - 1].time_ns;
    return tr_notes_add(&backtest->study.job.summary->notes, "early_benchmark",
                        tr_time_add(end_ns, 7 * TR_DAY_NS) < last_ns, err,
                        "--benchmark has no price after %s, and counts as flat from then on",
                        tr_study_time_text(&backtest->study, end_ns).text);
}

bool tr_backtest_check_input(tr_backtest *backtest, int64_t last_ns, tr_error *err)
{
    const tr_study *study = &backtest->study;
    const tr_study_settings *settings = &study->job.settings.study;
    tr_notes *notes = &study->job.summary->notes;
    if (settings->start_ns > last_ns)
        return tr_fail(err, "--start is after the last bar, %s",
                       tr_study_time_text(study, last_ns).text);
    if (settings->benchmark && !backtest->benchmark && !has_symbol(study, settings->benchmark))
        return tr_fail(err, "--benchmark '%s' is neither a file nor a symbol of the input",
                       tr_show_text(settings->benchmark).text);
    for (size_t i = 0; i < settings->charts.count; i++) {
        const char *name = settings->charts.items[i].text;
        if (!has_symbol(study, name))
            return tr_fail(err, "--chart '%s' is no symbol of the input", tr_show_text(name).text);
    }
    return warn_of_early_end(backtest, last_ns, err) &&
           tr_notes_add(notes, "no_opens",
                        study->strategy.model.at_open &&
                            tr_layout_find(&study->offered, "open") < 0,
                        err, "the input has no opens, so orders fill at the next close instead");
}

static bool forget_prices(void *context, const tr_columns *columns, tr_error *err)
{
    (void)columns, (void)err;
    ((tr_backtest *)context)->prices.count = 0;
    return true;
}

static bool take_prices(void *context, const tr_batch *bars, tr_error *err)
{
    tr_backtest *backtest = context;
    tr_price_history *prices = &backtest->prices;
    const tr_value *closes = tr_batch_field(bars, backtest->close_field);
    if (!TR_GROW(prices->items, prices->capacity, prices->count + bars->count, err)) return false;
    for (size_t row = 0; row < bars->count; row++)
        prices->items[prices->count++] =
            (struct tr_dated_price){bars->time_ns[row], tr_value_double(closes[row])};
    return true;
}

/* The backtest's input, if it has daily bars at the instants of local midnights. */
static const tr_midnights *midnights_of(const tr_job *job)
{
    return job->input && !job->settings.bars.length.unit ? tr_input_midnights(job->input) : NULL;
}

static bool is_by_date(const tr_study *study)
{
    return study->offered.dates_only || midnights_of(&study->job);
}

/* Puts each date's price at or just before the backtest's bars of that date. */
static void move_to_midnights(tr_price_history *prices, const tr_job *job)
{
    const tr_midnights *midnights = midnights_of(job);
    for (size_t i = 0; midnights && i < prices->count; i++) {
        int64_t day = tr_calendar_day(job->settings.calendar, prices->items[i].time_ns);
        prices->items[i].time_ns = day * TR_DAY_NS - midnights->most_offset_ns;
    }
}

static bool read_prices(tr_backtest *backtest, tr_runner runner, tr_error *err)
{
    const tr_job *job = &backtest->study.job;
    const tr_layout *offered = tr_input_layout(runner.input);
    if ((offered->dates_only || tr_input_midnights(runner.input)) && !is_by_date(&backtest->study))
        return tr_fail(err, "it has daily bars, and the backtest's bars have times of day; give"
                            " it shorter bars, or the backtest --bar 1d");
    tr_job_summary summary = {0};
    tr_layout fields = {.ticks = offered->ticks, .dates_only = offered->dates_only};
    runner.calendar = job->settings.calendar;
    runner.fields = &fields;
    runner.sinks[0] =
        (tr_sink){.start = forget_prices, .take_rows = take_prices, .context = backtest};
    runner.summary = &summary;
    tr_layout bars;
    tr_bar_rule rule = tr_bar_rule_of(runner.bars, runner.symbols, runner.calendar);
    bool ok =
        tr_layout_add(&fields, "close", err) && tr_bar_rule_layout(&rule, &fields, &bars, err);
    if (ok) backtest->close_field = (size_t)tr_layout_find(&bars, "close");
    ok = ok && tr_runner_run(&runner, err);
    for (size_t i = 0; ok && i < summary.notes.count; i++) {
        const tr_note *note = &summary.notes.items[i];
        ok = tr_notes_add(&job->summary->notes, note->cause, note->count, err, "--benchmark: %s",
                          note->message);
    }
    tr_notes_free(&summary.notes);
    move_to_midnights(&backtest->prices, job);
    return ok &&
           (summary.symbol_count == 1 ||
            tr_fail(err, "it needs the prices of one symbol, and has %zu", summary.symbol_count));
}

/* The file is read on its own terms, but into the backtest's bars and time zone. */
static bool read_benchmark(tr_backtest *backtest, tr_error *err)
{
    const tr_settings *run = &backtest->study.job.settings;
    const char *path = run->study.benchmark;
    struct stat status;
    if (!path || stat(path, &status) != 0 || S_ISDIR(status.st_mode)) return true;
    backtest->benchmark = &backtest->prices;
    tr_settings settings;
    const char *const options[] = {
        "input", path, "tz", run->bars.zone, "day-start", run->bars.day_start, NULL};
    tr_symbols *symbols =
        tr_settings_of(&settings, TR_FOR_INSPECT, options, err) ? tr_symbols_new(err) : NULL;
    tr_bars_settings bars = run->bars;
    if (!bars.length.unit && is_by_date(&backtest->study))
        bars.length = (tr_bar_length){TR_BAR_DAYS, 1};
    settings.bars.length = bars.length;
    tr_input *input = symbols ? tr_input_open(&settings, symbols, err) : NULL;
    tr_runner runner = {.input = input, .symbols = symbols, .bars = &bars};
    bool ok = input && read_prices(backtest, runner, err);
    tr_input_close(input);
    tr_symbols_free(symbols);
    tr_settings_free(&settings);
    return ok || tr_wrap(err, "--benchmark");
}

bool tr_job_backtest(const tr_settings *settings, const tr_job_hooks *hooks,
                     tr_job_summary *summary, tr_error *err)
{
    tr_backtest backtest = {.study.job = {"backtest", hooks, summary},
                            .tables.is_brief = hooks->is_brief};
    bool is_sweep = settings->study.parameters.count || settings->study.walk.train_bars ||
                    settings->study.shard.count > 1;
    bool ok = tr_study_open(&backtest.study, settings, err) && read_benchmark(&backtest, err) &&
              tr_backtest_start_sink(&backtest, err) &&
              (is_sweep ? tr_backtest_sweep : tr_backtest_stream)(&backtest, err);
    tr_tables_close(&backtest.tables);
    free(backtest.prices.items);
    return tr_study_end(&backtest.study, ok, err);
}
