/* Naming the columns: from the header, from JSON keys, or from --columns. */
#include "engine/base/memory.h"
#include "feeds/file/detect/guess.h"

#include <stdio.h>
#include <stdlib.h>

bool tr_guess_name(tr_guess *guess, size_t column, tr_cell name, tr_error *err)
{
    char **header = &guess->format->columns[column].header;
    free(*header);
    guess->ranks[column] = tr_rank_name(name);
    return (*header = strndup(name.text, name.length)) || tr_fail_memory(err);
}

void tr_guess_assign(tr_guess *guess, int column, tr_role role)
{
    if (column == TR_ABSENT_COLUMN) return;
    guess->format->columns[column].role = role;
    if (guess->format->role[role] == TR_ABSENT_COLUMN) guess->format->role[role] = column;
}

static bool make_columns(tr_guess *guess, size_t count, tr_error *err)
{
    tr_format *format = guess->format;
    format->columns = calloc(count, sizeof *format->columns);
    guess->ranks = calloc(count, sizeof *guess->ranks);
    if (!format->columns || !guess->ranks) return tr_fail_memory(err);
    format->column_count = count;
    for (size_t column = 0; column < count; column++) {
        format->columns[column].role = TR_NO_ROLE;
        if (!tr_guess_name(guess, column, tr_cell_of(""), err)) return false;
    }
    return true;
}

static bool name_by_keys(tr_guess *guess, tr_error *err)
{
    const char *key = guess->detected->dialect.keys.data;
    for (size_t column = 0; column < guess->header_count; column++, key += strlen(key) + 1)
        if (!tr_guess_name(guess, column, tr_trim(tr_cell_of(key)), err)) return false;
    return true;
}

/* R writes no name above its row names, which in a time series are the dates. */
static bool lacks_first_name(const tr_sample *sample)
{
    if (!sample->data_count || sample->header->count + 1 != sample->filled) return false;
    for (size_t column = 0; column < sample->header->count; column++) {
        tr_ranks ranks = tr_rank_name(tr_sample_at(sample, sample->header, column).text);
        if (ranks.of[TR_TIME] < 0 && ranks.of[TR_DATE] < 0) continue;
        return !tr_looks_like_time(tr_data_at(sample, 0, column)) &&
               tr_data_at(sample, 0, column + 1).kind == TR_DATE_TIME &&
               tr_data_at(sample, 0, column).kind != TR_DATE_TIME;
    }
    return tr_data_at(sample, 0, 0).kind == TR_DATE_TIME;
}

static bool name_by_header(tr_guess *guess, size_t shift, tr_error *err)
{
    const tr_sample *sample = &guess->sample;
    for (size_t column = 0; column < sample->header->filled; column++) {
        tr_cell name = tr_sample_at(sample, sample->header, column).text;
        /* The index holds the dates, unless they follow it in a column with no ticker. */
        if (sample->tickers && column == sample->index_column)
            name = tr_cell_of(tr_sample_at(sample, sample->tickers, 1).text.length ? "Date" : "");
        if (!tr_guess_name(guess, column + shift, name, err)) return false;
    }
    return true;
}

/* Whether in every row a whole number runs on into the next cell, as 1,204.5 or 12,5 would. */
static bool has_unquoted_commas(const tr_sample *sample, size_t named)
{
    for (size_t i = 0; i < sample->data_count; i++) {
        const tr_sample_row *row = &sample->data[i];
        bool all_whole = true;
        bool has_group = false;
        if (row->filled <= named) continue;
        for (size_t column = 1; column < row->filled; column++) {
            tr_sample_cell before = tr_sample_at(sample, row, column - 1);
            tr_sample_cell cell = tr_sample_at(sample, row, column);
            all_whole &= cell.kind == TR_WHOLE || (column < named && !tr_is_number(cell.kind));
            has_group |= before.kind == TR_WHOLE && before.text.length <= 4 &&
                         tr_is_number(cell.kind) && tr_leading_digits(cell.text) == 3;
        }
        if (!all_whole && !has_group) return false;
    }
    return true;
}

static void set_cell_counts(tr_guess *guess)
{
    const tr_format *format = guess->format;
    const tr_sample *sample = &guess->sample;
    size_t named = guess->header_count;
    guess->detected->fewest_cells = format->has_header ? named : sample->filled;
    guess->detected->most_cells =
        format->has_header ? tr_max_size(named, sample->filled) : sample->width;
    if (format->has_header && guess->detected->dialect.delimiter == ',' && sample->filled > named &&
        has_unquoted_commas(sample, named))
        guess->detected->most_cells = named;
}

static bool name_by_list(tr_guess *guess, const char *list, tr_error *err)
{
    size_t count = guess->format->column_count;
    size_t column = 0;
    for (; list; column++) {
        tr_cell name = tr_next_item(&list);
        if (column == count)
            return tr_fail(err, "--columns lists more than the file's %zu columns", count);
        if (name.length == 1 && *name.text == '-') name.length = 0;
        if (!tr_guess_name(guess, column, name, err)) return false;
    }
    for (; column < count; column++)
        if (!tr_guess_name(guess, column, tr_cell_of(""), err)) return false;
    return true;
}

/* Pairs such as trade_id=1 add to a known layout, where a role replaces it. */
static bool lists_only_details(const char *list)
{
    for (tr_cell name, column; list;)
        if (!tr_cut_at(tr_next_item(&list), '=', &name, &column) ||
            tr_detail_named(name) == TR_NO_DETAIL)
            return false;
    return true;
}

bool tr_guess_headers(tr_guess *guess, tr_error *err)
{
    tr_format *format = guess->format;
    const tr_sample *sample = &guess->sample;
    const char *columns = guess->reading->asked.columns;
    size_t shift = sample->header && lacks_first_name(sample);
    guess->header_count =
        sample->header ? sample->header->filled + shift : guess->detected->dialect.key_count;
    format->has_header = guess->header_count > 0;
    set_cell_counts(guess);
    if (!make_columns(guess, guess->detected->most_cells, err)) return false;
    if (!format->has_header && lists_only_details(columns))
        return tr_guess_vendor_columns(guess, err);
    if (sample->header ? !name_by_header(guess, shift, err) : !name_by_keys(guess, err))
        return false;
    if (format->has_header) tr_guess_vendor(guess);
    return !columns || strchr(columns, '=') || name_by_list(guess, columns, err);
}

tr_excerpt tr_list_columns(const tr_format *format)
{
    char list[512] = "no header";
    size_t used = 0;
    for (size_t i = 0; format->has_header && i < format->column_count && used < 400; i++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%.64s", i ? ", " : "",
                                 format->columns[i].header);
    return tr_show_text(list);
}
