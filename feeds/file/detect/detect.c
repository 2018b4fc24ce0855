#include "engine/base/memory.h"
#include "feeds/file/detect/guess.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool tr_guess_warn(tr_detected *detected, tr_error *err, const char *message, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, message);
    vsnprintf(text, sizeof text, message, arguments);
    va_end(arguments);
    tr_bytes_printf(&detected->warning, "%s%s", detected->warning.length ? "; " : "", text);
    return tr_bytes_ok(&detected->warning, err);
}

static void place_data(tr_detected *detected, const tr_sample *sample)
{
    const tr_sample_row *first = sample->data;
    size_t before = (size_t)(first - sample->rows);
    detected->data_offset = sample->data_count ? first->offset : first[-1].end;
    detected->data_line = sample->data_count ? first->line : first[-1].next_line;
    detected->title_lines = sample->tickers ? 0 : before - (sample->header != NULL);
    if (detected->typed) detected->title_lines = detected->data_offset;
    if (sample->data_count == 0) return;
    size_t row_bytes =
        tr_divide_up(first[sample->data_count - 1].end - first->offset, sample->data_count);
    detected->estimated_rows =
        detected->typed ? detected->typed->row_count : detected->estimated_bytes / row_bytes + 1;
}

static bool check_time(const tr_guess *guess, tr_error *err)
{
    const tr_format *format = guess->format;
    const tr_time_rule *time = &format->time;
    if (time->form != TR_TIME_NAME) return true;
    if (time->clock_column != TR_ABSENT_COLUMN)
        return guess->has_name_day ||
               tr_fail(err, "its times have no date, in a column or in the file's name: name the "
                            "column with --columns date=NAME");
    bool has_one_row_each = format->role[TR_SYMBOL] >= 0 || guess->sample.data_count <= 1;
    return (guess->has_name_day && has_one_row_each) ||
           tr_fail(err,
                   "no column is known as the time among (%s): name it with --columns time=NAME",
                   tr_list_columns(format).text);
}

/* A row must reach its time, symbol and prices; it may stop short of the rest if most rows do. */
static void allow_short_rows(tr_detected *detected, const tr_sample *sample)
{
    const tr_format *format = &detected->format;
    size_t needed = 0;
    for (size_t column = 0; column < format->column_count; column++)
        if (format->columns[column].role != TR_NO_ROLE && format->columns[column].role != TR_VOLUME)
            needed = column + 1;
    detected->fewest_cells =
        tr_max_size(needed, tr_min_size(detected->fewest_cells, sample->width));
}

static bool has_json_line(const tr_bytes *text)
{
    return memmem(text->data, text->length, "\n{", 2) ||
           (memmem(text->data, text->length, "\n[", 2) && memchr(text->data, '{', text->length));
}

static bool sample_text(tr_guess *guess, tr_head *head, tr_error *err)
{
    tr_detected *detected = guess->detected;
    tr_sample *sample = &guess->sample;
    const tr_reading_settings *asked = &guess->reading->asked;
    if (!tr_head_read(head, guess->detected->file, guess->reading->asked.encoding, err))
        return false;
    detected->coding = head->coding;
    detected->estimated_bytes = head->estimated_bytes;
    detected->unrelated = true;
    /* Advice that is meant for inputs would not help. */
    if (head->foreign && guess->reading->ticks.of_splits)
        return tr_fail(err, "%.*s: save the splits as CSV", (int)strcspn(head->foreign, ":"),
                       head->foreign);
    if (head->foreign) return tr_fail(err, "%s", head->foreign);
    if (!tr_sample_take(sample, head, &detected->dialect, err)) return false;
    if (sample->row_count == 0 && head->whole) return tr_fail(err, "it is empty");
    if (sample->row_count == 0)
        return tr_fail(err, "its first lines are blank, or longer than the limit of 4 MiB");
    if (!(asked->is_table ? tr_sample_table(sample, head, &detected->dialect, asked->label, err)
                          : tr_sample_locate(sample, head, &detected->dialect, err)))
        return false;
    if (sample->width || (sample->header && sample->header->filled)) return true;
    if (detected->dialect.delimiter && has_json_line(&head->text))
        return tr_fail(err, "it has text before its JSON: remove that, or start its lines with #");
    return tr_fail(err, "%s",
                   sample->rows->fault ? sample->rows->fault : "it has no rows of numbers");
}

static bool check_prices(const tr_guess *guess, tr_error *err)
{
    const tr_format *format = guess->format;
    if (tr_has_trait(format, TR_ORDER_BOOK) && format->role[TR_BID] < 0) {
        /* In a folder, the trades beside it can be read without it. */
        guess->detected->unrelated = true;
        return tr_fail(err, "its rows are updates of an order book, not trades or quotes "
                            "(--format trades reads them all the same)");
    }
    if (guess->reading->ticks.price != TR_MIDS_ONLY || tr_has_quotes(format)) return true;
    if (!format->ticks)
        return tr_guess_warn(
            guess->detected, err,
            "its bars have no bid and ask, so --price mid leaves them as they are");
    guess->detected->unrelated = true;
    return tr_fail(err, "--price mid needs a bid and an ask among (%s)",
                   tr_list_columns(format).text);
}

static bool guess_prices(tr_guess *guess, tr_error *err)
{
    tr_detected *detected = guess->detected;
    tr_format *format = guess->format;
    if (!tr_guess_chosen_columns(guess, err) || !tr_guess_time(guess, err) ||
        !tr_guess_roles(guess, err) || !check_time(guess, err))
        return false;
    detected->unrelated = false;
    if (!check_prices(guess, err)) return false;
    if (guess->reading->ticks.adjusted && format->role[TR_ADJUSTED] == TR_ABSENT_COLUMN)
        return tr_fail(err,
                       "--adjusted needs an adjusted close among (%s): name it with --columns "
                       "adj_close=NAME",
                       tr_list_columns(format).text);
    allow_short_rows(detected, &guess->sample);
    tr_guess_stamp(guess);
    if (!tr_guess_hints(guess, err) || !tr_guess_file_symbol(guess, err) ||
        !tr_guess_evidence(guess, err))
        return false;
    if (guess->reading->offers_text) tr_guess_text_fields(guess);
    detected->estimated_rows *= tr_series_count(format);
    return tr_guess_scale(guess, err);
}

bool tr_detect(tr_detected *detected, const tr_reading *reading, tr_error *err)
{
    tr_head head = {0};
    tr_guess guess = {reading, detected, .format = &detected->format};
    tr_format_clear_columns(&detected->format);
    bool ok = detected->typed ? tr_sample_typed(&guess.sample, detected->typed, err)
                              : sample_text(&guess, &head, err);
    if (ok && detected->typed && reading->asked.is_table)
        tr_sample_start_table(&guess.sample, guess.sample.rows);
    if (ok) {
        place_data(detected, &guess.sample);
        tr_guess_name_day(&guess);
        ok = tr_guess_headers(&guess, err) &&
             (reading->asked.is_table ? tr_guess_table : guess_prices)(&guess, err);
    }
    /* Our own failures must never pass for a file that can be skipped. */
    if (!ok && (err->usage || err->memory)) detected->unrelated = false;
    free(guess.ranks);
    tr_sample_free(&guess.sample);
    tr_bytes_free(&head.text);
    return ok;
}

void tr_detected_free(tr_detected *detected)
{
    tr_format *format = &detected->format;
    if (detected->typed) detected->typed->kind->free(detected->typed);
    for (size_t i = 0; i < format->column_count; i++)
        free(format->columns[i].header);
    for (size_t i = 0; i < format->series_count; i++)
        free(format->series[i]);
    tr_calendar_free(format->time.zone);
    free(format->columns);
    free(format->series);
    tr_bytes_free(&detected->warning);
    tr_bytes_free(&detected->dialect.keys);
    *detected = (tr_detected){0};
}

bool tr_detected_alike(const tr_detected *a, const tr_detected *b)
{
    if (a->format.column_count != b->format.column_count ||
        a->dialect.delimiter != b->dialect.delimiter)
        return false;
    for (size_t i = 0; i < a->format.column_count; i++)
        if (strcmp(a->format.columns[i].header, b->format.columns[i].header) != 0) return false;
    return true;
}

const char *tr_guessed_ticks(const tr_detected *detected)
{
    const tr_vendor *vendor = detected->format.vendor;
    return vendor && tr_names_plain_ticks(vendor->name) ? vendor->name : NULL;
}
