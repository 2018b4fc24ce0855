/* The columns of a file of groups: a symbol, the label that the user named, and perhaps the date
 * from which it holds. Such a file may have no number at all, so names alone decide. */
#include "feeds/file/detect/guess.h"

#include <strings.h>

static int rank_as_start(const tr_guess *guess, size_t column)
{
    int place = tr_word_place("date from start startdate validfrom asof time effectivedate ",
                              tr_fold(tr_header_of(guess->format, column)).text);
    const int *of = guess->ranks[column].of;
    int rank = of[TR_DATE] >= 0 ? of[TR_DATE] : of[TR_TIME];
    if (place >= 0 || rank < 0 || rank >= TR_LOOSE_RANK) return place;
    bool holds_dates =
        guess->sample.data_count && tr_looks_like_time(tr_data_at(&guess->sample, 0, column));
    return holds_dates ? TR_LOOSE_RANK + rank : -1;
}

static int rank_for(const tr_guess *guess, size_t column, tr_role role)
{
    if (role == TR_DATE) return rank_as_start(guess, column);
    if (role == TR_SYMBOL) return guess->ranks[column].of[TR_SYMBOL];
    return strcasecmp(guess->format->columns[column].header, guess->reading->label) == 0 ? 0 : -1;
}

static bool assign_best(tr_guess *guess, tr_role role)
{
    int rival, best = tr_guess_best(guess, role, rank_for, &rival);
    tr_guess_assign(guess, best, role);
    return best != TR_ABSENT_COLUMN;
}

bool tr_guess_labels(tr_guess *guess, tr_error *err)
{
    tr_format *format = guess->format;
    bool has_label = assign_best(guess, TR_CLOSE);
    if (!has_label || !assign_best(guess, TR_SYMBOL))
        return tr_fail(err, "no column is named '%s' among (%s)",
                       has_label ? "symbol" : tr_show_text(guess->reading->label).text,
                       tr_list_columns(format).text);
    memcpy(format->columns[format->role[TR_CLOSE]].field, "close", sizeof "close");
    format->time = (tr_time_rule){TR_TIME_ROW, TR_ABSENT_COLUMN, .clock_column = TR_ABSENT_COLUMN};
    bool is_dated = assign_best(guess, TR_DATE);
    guess->chosen[TR_TIME] = guess->chosen[TR_DATE] = true;
    return (!is_dated || tr_guess_time(guess, err)) && tr_guess_evidence(guess, err);
}
