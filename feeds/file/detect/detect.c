#include "engine/base/memory.h"
#include "feeds/file/detect/guess.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool tr_guess_warn(tr_format *format, tr_error *err, const char *message, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, message);
    vsnprintf(text, sizeof text, message, arguments);
    va_end(arguments);
    size_t used = format->guess ? strlen(format->guess) : 0;
    char *joined = realloc(format->guess, used + strlen(text) + sizeof "; ");
    if (!joined) return tr_fail_memory(err);
    stpcpy(stpcpy(joined + used, used ? "; " : ""), text);
    format->guess = joined;
    return true;
}

static void place_data(tr_format *format, const tr_sample *sample, const tr_head *head)
{
    const tr_sample_row *first = sample->data;
    size_t before = (size_t)(first - sample->rows);
    format->data_offset = sample->data_count ? first->offset : first[-1].end;
    format->data_line = sample->data_count ? first->line : first[-1].next_line;
    format->title_lines = sample->tickers ? 0 : before - (sample->header != NULL);
    format->estimated_bytes = head->estimated_bytes;
    if (sample->data_count == 0) return;
    size_t bytes = first[sample->data_count - 1].end - first->offset;
    format->estimated_rows = head->estimated_bytes / tr_divide_up(bytes, sample->data_count) + 1;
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
static void allow_short_rows(tr_format *format, const tr_sample *sample)
{
    size_t needed = 0;
    for (size_t column = 0; column < format->column_count; column++)
        if (format->columns[column].role != TR_NO_ROLE && format->columns[column].role != TR_VOLUME)
            needed = column + 1;
    format->fewest_cells = tr_max_size(needed, tr_min_size(format->fewest_cells, sample->width));
}

static void choose_scale(tr_format *format)
{
    const size_t *prices = format->evidence.kinds[0];
    if (format->vendor && !prices[TR_POINT] && !prices[TR_POINT_UNSURE])
        format->scale = format->vendor->scale;
}

static bool detect_in_head(tr_guess *guess, const tr_head *head, tr_error *err)
{
    tr_format *format = guess->format;
    tr_sample *sample = &guess->sample;
    format->coding = head->coding;
    format->unrelated = true;
    if (head->foreign) return tr_fail(err, "%s", head->foreign);
    if (!tr_sample_take(sample, head, &format->dialect, err)) return false;
    if (sample->row_count == 0 && head->whole) return tr_fail(err, "it is empty");
    if (sample->row_count == 0)
        return tr_fail(err, "its first lines are blank, or longer than the limit of 4 MiB");
    if (!tr_sample_locate(sample, head, &format->dialect, err)) return false;
    if (!sample->header && !sample->width)
        return tr_fail(err, "%s",
                       sample->rows->fault ? sample->rows->fault : "it has no rows of numbers");
    place_data(format, sample, head);
    tr_guess_name_day(guess);
    if (!tr_guess_headers(guess, err) || !tr_guess_chosen_columns(guess, err) ||
        !tr_guess_time(guess, err) || !tr_guess_roles(guess, err) || !check_time(guess, err))
        return false;
    format->unrelated = false;
    if (guess->reading->adjusted && format->role[TR_ADJUSTED] == TR_ABSENT_COLUMN)
        return tr_fail(err,
                       "--adjusted needs an adjusted close among (%s): name it with --columns "
                       "adj_close=NAME",
                       tr_list_columns(format).text);
    allow_short_rows(format, sample);
    if (!tr_guess_file_symbol(guess, err) || !tr_guess_evidence(guess, err)) return false;
    format->estimated_rows *= tr_max_size(format->series_count, 1);
    choose_scale(format);
    return true;
}

bool tr_format_detect(tr_format *format, const tr_file *file, const tr_reading *reading,
                      tr_error *err)
{
    tr_head head = {0};
    tr_guess guess = {.reading = reading, .file = file, .format = format};
    for (size_t role = 0; role < TR_ROLE_COUNT; role++)
        format->role[role] = TR_ABSENT_COLUMN;
    bool ok =
        tr_head_read(&head, file, reading->encoding, err) && detect_in_head(&guess, &head, err);
    /* Our own failures must never pass for a file that can be skipped. */
    if (!ok && (err->usage || strcmp(err->message, "out of memory") == 0))
        format->unrelated = false;
    free(guess.ranks);
    tr_sample_free(&guess.sample);
    tr_bytes_free(&head.text);
    return ok;
}

void tr_format_free(tr_format *format)
{
    for (size_t i = 0; i < format->column_count; i++)
        free(format->columns[i].header);
    for (size_t i = 0; i < format->series_count; i++)
        free(format->series[i]);
    free(format->columns);
    free(format->series);
    free(format->guess);
    tr_bytes_free(&format->dialect.keys);
    *format = (tr_format){0};
}

bool tr_formats_alike(const tr_format *a, const tr_format *b)
{
    if (a->column_count != b->column_count || a->dialect.delimiter != b->dialect.delimiter)
        return false;
    for (size_t i = 0; i < a->column_count; i++)
        if (strcmp(a->columns[i].header, b->columns[i].header) != 0) return false;
    return true;
}

const char *tr_format_guessed_ticks(const tr_format *format)
{
    const tr_vendor *vendor = format->vendor;
    return vendor && tr_names_plain_ticks(vendor->name) ? vendor->name : NULL;
}
