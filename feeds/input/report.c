/* What an input has to say: how it is read, what it left out, and what it inferred. */
#include "feeds/input/parts.h"

#include <stdio.h>

enum { MOST_PARTS_EXPLAINED = 3 };

static bool report_skipped(const tr_input *input, tr_notes *notes, tr_error *err)
{
    for (size_t i = 0; i < input->skipped.count; i++)
        if (!tr_notes_add(notes, "skipped_files", 1, err, "%s", input->skipped.items[i].message))
            return false;
    uint64_t more = input->skipped_count - input->skipped.count;
    return tr_notes_add(notes, "skipped_files", more, err, "skipped %llu more unrelated files",
                        (unsigned long long)more);
}

/* Whether two symbols are the same but for a date, as in EURUSD-2024-03 and EURUSD-2024-04. */
static bool differ_by_date(const char *a, const char *b)
{
    size_t digits = 0, letters = 0;
    if (strlen(a) != strlen(b) || strcmp(a, b) == 0) return false;
    for (size_t i = 0; a[i]; i++) {
        if (a[i] != b[i] && !(tr_is_digit(a[i]) && tr_is_digit(b[i]))) return false;
        digits += tr_is_digit(a[i]);
        letters += tr_is_letter(a[i]);
    }
    return (strstr(a, "20") || strstr(a, "19")) && (digits >= 8 || (digits >= 4 && letters >= 3));
}

static bool report_formats(const tr_input *input, tr_notes *notes, tr_error *err)
{
    tr_counted guesses = {0}, titles = {0}, dated = {0};
    for (size_t i = 0; i < input->part_count; i++) {
        const tr_part *part = &input->parts[i];
        const tr_format *format = &part->detected.format;
        if (part->kind) {
            if (part->kind->report && !part->kind->report(part->source, notes, err)) return false;
            continue;
        }
        tr_excerpt name = tr_show_text(part->detected.file->name);
        if (part->detected.warning.length)
            tr_count(&guesses, 1, "%s: %s", name.text, part->detected.warning.data);
        tr_count(&titles, part->detected.title_lines, "%s", name.text);
        if (i && format->series_count == 1 && part[-1].detected.format.series_count == 1 &&
            !input->reading.asked.symbol_pattern &&
            differ_by_date(*format->series, *part[-1].detected.format.series))
            tr_count(&dated, 1, "%s", name.text);
    }
    return tr_notes_add(notes, "assumed", guesses.count, err, "%s%s", guesses.first,
                        guesses.count > 1 ? "; more files needed a guess" : "") &&
           tr_note_counted(notes, "title_lines", &titles, "lines passed over before the data",
                           err) &&
           tr_notes_add(
               notes, "dated_symbols", dated.count, err,
               "files such as %s are each read as a symbol of their own: if they are periods "
               "of one, give --symbol or --symbol-pattern",
               dated.first);
}

static bool report_midnights(const tr_input *input, tr_notes *notes, tr_error *err)
{
    const tr_midnights *seen = &input->midnights;
    return !input->shows_midnights ||
           (tr_notes_add(notes, "stray_midnights",
                         tr_midnights_stray(seen, input->reading.ticks.calendar), err,
                         "daily bars at a local midnight keep their instants, which fall on the "
                         "day before in --tz; for their own dates, give --bar 1d or their --tz") &&
            tr_notes_add(notes, "unfinished_days", seen->others, err,
                         "rows with a time of day among daily bars: %llu; with --bar 1d each "
                         "takes the place of its day's bar",
                         (unsigned long long)seen->others));
}

bool tr_input_report(const tr_input *input, tr_notes *notes, tr_error *err)
{
    const tr_account *counts = &input->account;
    const tr_counted *jumps = &input->jumps.found;
    bool is_empty = input->is_draining && input->rows_read == 0;
    return report_skipped(input, notes, err) && report_formats(input, notes, err) &&
           tr_notes_add(notes, "comment_lines", counts->comments, err,
                        "comments and repeated headers passed over: %llu",
                        (unsigned long long)counts->comments) &&
           tr_note_counted(notes, "footer_lines", &counts->footers,
                           "lines passed over after the data", err) &&
           tr_note_counted(notes, "bad_rows", &counts->bad_rows, "malformed rows skipped", err) &&
           tr_note_counted(notes, "no_price", &counts->no_price,
                           "rows left out for having no price", err) &&
           tr_note_counted(notes, "suspicious", &counts->suspicious,
                           "rows left out for being flagged as suspicious", err) &&
           tr_note_counted(notes, "stand_ins", &counts->stand_ins, TR_STAND_INS_NOTE, err) &&
           tr_repeated_hour_report(&counts->order.hour, notes, err) &&
           report_midnights(input, notes, err) &&
           tr_notes_add(notes, "empty_input", is_empty, err, "the input has no rows%s",
                        input->selection.drops_rows ? " within --symbols, --start and --end"
                                                    : "") &&
           tr_selection_report(&input->selection, notes, err) &&
           (!input->splits || tr_splits_report(input->splits, notes, err)) &&
           tr_notes_add(
               notes, "split_jumps", jumps->count, err,
               "jumps that look like unadjusted splits: %llu, such as %s (see --splits and "
               "--adjusted)",
               (unsigned long long)jumps->count, jumps->first);
}

/* Adds what every text file agrees on, unless the user chose it. */
static bool describe(const tr_input *input, const char *name,
                     const char *(*of)(const tr_detected *), tr_settings *out, tr_error *err)
{
    const char *agreed = NULL;
    for (size_t i = 0; i < input->part_count; i++) {
        const char *own = input->parts[i].kind ? NULL : of(&input->parts[i].detected);
        if (own && agreed && strcmp(own, agreed) != 0) return true;
        if (own) agreed = own;
    }
    return !agreed || tr_settings_infer(out, name, agreed, err);
}

static const char *order_of(const tr_detected *detected)
{
    return tr_order_names[tr_proven_order(detected)];
}

static const char *mark_of(const tr_detected *detected)
{
    return detected->typed ? NULL : tr_mark_names[tr_proven_mark(detected)];
}

/* A later piece may have no sale, or only one zone. */
static bool describe_meanings(const tr_input *input, tr_settings *out, tr_error *err)
{
    const tr_format *format = input->model ? &input->model->detected.format : NULL;
    if (input->stamp && !tr_settings_infer(out, "stamp", input->stamp, err)) return false;
    if (!format || !format->has_signed_sizes || out->command != TR_FOR_RUN) return true;
    const char *header = format->columns[format->role[TR_VOLUME]].header;
    char place[16];
    snprintf(place, sizeof place, "%d", format->role[TR_VOLUME] + 1);
    return tr_settings_infer(out, "signed-sizes", *header ? header : place, err);
}

bool tr_input_describe(const tr_input *input, tr_settings *out, tr_error *err)
{
    /* In a live run those two options are about the feed, not the history. */
    if (out->command != TR_FOR_LIVE && !describe_meanings(input, out, err)) return false;
    return describe(input, "format", tr_guessed_ticks, out, err) &&
           describe(input, "date-order", order_of, out, err) &&
           describe(input, "decimal", mark_of, out, err);
}

bool tr_input_was_sorted(const tr_input *input)
{
    return input->was_sorted;
}

void tr_input_explain(const tr_input *input, tr_bytes *out)
{
    size_t shown = 0;
    const tr_detected *last = NULL;
    for (size_t i = 0; i < input->part_count && shown < MOST_PARTS_EXPLAINED; i++) {
        const tr_part *part = &input->parts[i];
        if (last && !part->kind && tr_detected_alike(last, &part->detected)) continue;
        tr_bytes_printf(out, "%s\n", tr_show_text(part->detected.file->name).text);
        if (part->kind)
            tr_bytes_printf(out, "  source   %s, of %s\n", part->kind->name,
                            part->detected.format.ticks ? "ticks" : "bars");
        else
            tr_detected_explain(last = &part->detected, out);
        shown++;
    }
    if (shown < input->part_count)
        tr_bytes_printf(out, "and %zu more files\n", input->part_count - shown);
}
