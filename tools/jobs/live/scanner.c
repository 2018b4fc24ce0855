#include "tools/jobs/live/scanner.h"

#include "engine/base/memory.h"
#include "tools/jobs/live/warm.h"

#include <stdlib.h>

static bool take_results(void *context, const tr_results *results, tr_error *err)
{
    tr_scanner *scanner = context;
    tr_intake *intake = &scanner->intake;
    tr_output *output = &scanner->output;
    bool is_news = scanner->heartbeat && !intake->gives_history;
    if (!tr_recovery_wait_for_journal(&scanner->recovery, err) ||
        !tr_publisher_take(intake->publisher, results, is_news, err))
        return false;
    if (scanner->is_warming) return !scanner->run || tr_output_add(output, results, err);
    if (!tr_paper_take(&intake->paper, results, is_news ? intake->publisher : NULL, err))
        return false;
    int64_t published_ns = intake->world->steady_ns();
    bool ok = tr_output_add(output, results, err) && tr_paper_tables_add(&output->trades, err);
    if (scanner->heartbeat)
        tr_heartbeat_time_bar(scanner->heartbeat, scanner->arrival_ns, published_ns,
                              intake->world->steady_ns());
    return ok;
}

tr_scanner *tr_scanner_new(const tr_world *world, tr_symbols *symbols, tr_publisher *publisher,
                           tr_error *err)
{
    tr_scanner *scanner = tr_allocate(sizeof *scanner, err);
    if (!scanner) return NULL;
    scanner->intake = (tr_intake){&scanner->settings, symbols,           publisher, world,
                                  take_results,       .context = scanner};
    scanner->joined = (tr_joined){&scanner->settings, .intake = &scanner->intake};
    scanner->output = (tr_output){.csv.file = world->csv, .intake = &scanner->intake};
    scanner->recovery =
        (tr_recovery){&scanner->intake, &scanner->output, .joined = &scanner->joined};
    return scanner;
}

void tr_scanner_free(tr_scanner *scanner)
{
    if (!scanner) return;
    tr_scanner_close_run(scanner);
    tr_recovery_close(&scanner->recovery);
    tr_intake_free(&scanner->intake);
    tr_notes_free(&scanner->notes);
    tr_joined_free(&scanner->joined);
    tr_settings_free(&scanner->settings);
    free(scanner);
}

bool tr_scanner_open_run(tr_scanner *scanner, const tr_output_settings *output, tr_error *err)
{
    return !output->db || (scanner->run = tr_run_open(output->db, output->name, "live", err));
}

void tr_scanner_close_run(tr_scanner *scanner)
{
    tr_output_end(&scanner->output);
    tr_run_close(scanner->run);
    scanner->run = NULL;
}

/* The command of `on-alert` may hold a secret, so the database does not record it. */
static bool start_run(tr_scanner *scanner, tr_run_mode mode, tr_error *err)
{
    const tr_properties *given = &scanner->settings.given;
    tr_settings recorded = scanner->settings;
    recorded.given = (tr_properties){0};
    bool ok = true;
    for (const tr_property *pair = given->items; ok && pair < given->items + given->count; pair++)
        ok = !strcmp(pair->name, "on-alert") ||
             tr_properties_add(&recorded.given, pair->name, pair->value, err);
    ok = ok && tr_run_start(scanner->run, mode, false, &recorded, err);
    tr_properties_free(&recorded.given);
    return ok;
}

static bool begin_output(tr_scanner *scanner, tr_run_mode mode, tr_error *err)
{
    return (!scanner->run || start_run(scanner, mode, err)) &&
           (mode != TR_RUN_CONTINUE || tr_recovery_load(&scanner->recovery, scanner->run, err)) &&
           tr_output_begin(&scanner->output, scanner->run, err);
}

static bool start_warm(tr_scanner *scanner, tr_layout layout, tr_run_mode mode, tr_error *err)
{
    tr_intake *intake = &scanner->intake;
    tr_warm_up warm = {0};
    scanner->is_warming = scanner->settings.reading.is_history = true;
    bool ok = tr_warm_up_open(&warm, &scanner->settings, intake->symbols, scanner->run,
                              &scanner->notes, err) &&
              tr_warm_up_layout(&warm, &layout, err) &&
              tr_intake_start(intake, &layout, true, err) && begin_output(scanner, mode, err) &&
              tr_joined_follow(&scanner->joined, 0, err) &&
              tr_warm_up_read(&warm, intake, scanner->output.writer, scanner->recovery.progress,
                              &scanner->notes, err);
    scanner->is_warming = false;
    tr_warm_up_close(&warm);
    return ok;
}

static bool start_intake(tr_scanner *scanner, const tr_layout *guess, tr_error *err)
{
    tr_start_mode start_mode = scanner->recovery.mode;
    if (start_mode == TR_START_RESUME) return begin_output(scanner, TR_RUN_CONTINUE, err);
    if (!tr_joined_read(&scanner->joined, err)) return false;
    tr_run_mode mode = start_mode == TR_START_NEW ? TR_RUN_NEW : TR_RUN_REPLACE;
    if (tr_warm_up_is_asked(&scanner->settings)) return start_warm(scanner, *guess, mode, err);
    const tr_journal *journal = &scanner->recovery.journal;
    return tr_intake_start(&scanner->intake, journal->has_oldest ? &journal->oldest.layout : guess,
                           journal->has_oldest, err) &&
           begin_output(scanner, mode, err);
}

/* A journal that is replaced goes last, when little can fail any more. */
bool tr_scanner_start(tr_scanner *scanner, const tr_layout *guess, tr_error *err)
{
    tr_recovery *recovery = &scanner->recovery;
    return recovery->mode == TR_START_REPLACE
               ? start_intake(scanner, guess, err) && tr_recovery_open(recovery, scanner->run, err)
               : tr_recovery_open(recovery, scanner->run, err) && start_intake(scanner, guess, err);
}

bool tr_scanner_meet_feed(tr_scanner *scanner, const tr_layout *layout, tr_error *err)
{
    if (!tr_intake_fits(&scanner->intake, layout)) {
        tr_scanner_close_run(scanner);
        if (!tr_intake_start(&scanner->intake, layout, true, err) ||
            !tr_scanner_open_run(scanner, &scanner->settings.output, err) ||
            !begin_output(scanner, TR_RUN_REPLACE, err))
            return false;
    }
    return tr_intake_meet_feed(&scanner->intake, layout, err);
}

void tr_scanner_say_notes(tr_scanner *scanner)
{
    while (scanner->notes_said < scanner->notes.count)
        scanner->intake.world->say(true, "%s", scanner->notes.items[scanner->notes_said++].message);
}
