/* Giving the columns their roles, for a long file, a wide one or a grid. */
#include "engine/base/memory.h"
#include "feeds/file/detect/guess.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { MOST_LETTER_COLUMNS = 16, LONGEST_ID = 20 };

bool tr_guess_add_series(tr_guess *guess, tr_cell symbol, size_t *series, tr_error *err)
{
    tr_format *format = guess->format;
    symbol = tr_trim(symbol);
    if (symbol.length == 0 || symbol.length > TR_MAX_SYMBOL_BYTES ||
        !tr_is_utf8(symbol.text, symbol.length))
        return tr_fail(err, "the symbol '%s' is not UTF-8 text of 1 to %d bytes",
                       tr_show_cell(symbol).text, TR_MAX_SYMBOL_BYTES);
    if (format->series_count == 0 &&
        !(format->series = calloc(format->column_count, sizeof(char *))))
        return tr_fail_memory(err);
    /* A wide file's repeats are duplicate bars, and searching its names would take long. */
    for (*series = format->shape == TR_LONG ? 0 : format->series_count;
         *series < format->series_count; ++*series)
        if (!strncmp(format->series[*series], symbol.text, symbol.length) &&
            !format->series[*series][symbol.length])
            return true;
    char *copy = strndup(symbol.text, symbol.length);
    format->series[format->series_count++] = copy;
    return copy || tr_fail_memory(err);
}

bool tr_guess_is_numeric(const tr_guess *guess, size_t column)
{
    tr_tally tally = tr_sample_tally(&guess->sample, column);
    return 2 * tally.numbers >= tally.filled;
}

static bool is_all_zero(const tr_guess *guess, size_t column)
{
    for (size_t i = 0; i < guess->sample.data_count; i++)
        if (fabs(tr_sample_number(&guess->sample, i, column)) > 0) return false;
    return true;
}

/* Whether a column holds short words, unlike numbers and the long codes that identify trades. */
static bool holds_tickers(const tr_guess *guess, size_t column)
{
    const tr_sample *sample = &guess->sample;
    tr_tally tally = tr_sample_tally(sample, column);
    for (size_t i = 0; i < sample->data_count; i++)
        if (sample->data[i].values > 1 && tr_data_at(sample, i, column).text.length > LONGEST_ID)
            return false;
    return 2 * tally.words > tally.filled;
}

static bool has_letter(const tr_guess *guess, tr_role role)
{
    for (size_t column = 0; column < guess->format->column_count; column++)
        if (guess->ranks[column].of[role] == TR_LETTER_RANK) return true;
    return false;
}

/* O, H, L, C, T and V are tickers too, so letters count only as a set. */
static bool trusts_letters(const tr_guess *guess)
{
    const tr_time_rule *time = &guess->format->time;
    return guess->format->column_count <= MOST_LETTER_COLUMNS &&
           ((has_letter(guess, TR_OPEN) && has_letter(guess, TR_HIGH) &&
             has_letter(guess, TR_LOW) && has_letter(guess, TR_CLOSE)) ||
            (time->column != TR_ABSENT_COLUMN &&
             guess->ranks[time->column].of[TR_TIME] == TR_LETTER_RANK));
}

/* Whether a volume is in money, as `Volume USD` is for BTC/USD. */
static bool is_in_quote_currency(const tr_guess *guess, tr_cell header)
{
    int column = guess->format->role[TR_SYMBOL];
    if (column == TR_ABSENT_COLUMN || !guess->sample.data_count) return false;
    tr_folded symbol = tr_fold(tr_data_at(&guess->sample, 0, (size_t)column).text);
    tr_folded name = tr_fold(header);
    if (strncmp(name.text, "volume", 6) != 0) return false;
    const char *unit = name.text + 6;
    return *unit && strlen(symbol.text) > strlen(unit) &&
           strcmp(symbol.text + strlen(symbol.text) - strlen(unit), unit) == 0;
}

static int rank_for(const tr_guess *guess, size_t column, tr_role role)
{
    tr_cell header = tr_header_of(guess->format, column);
    int rank = guess->ranks[column].of[role];
    if (rank < 0 || (rank >= TR_LETTER_RANK && !trusts_letters(guess))) return -1;
    if (role == TR_SYMBOL) {
        bool is_vague = rank >= TR_LOOSE_RANK || tr_is_listed("id ", header);
        if (!is_vague) return rank;
        return tr_guess_has_shown(guess, column, TR_SHOWS_TICKERS, holds_tickers(guess, column))
                   ? rank
                   : -1;
    }
    if (role == TR_ACTION) return rank;
    if (rank >= TR_LOOSE_RANK && !tr_guess_is_numeric(guess, column)) return -1;
    if (role != TR_VOLUME) return rank;
    if (tr_guess_has_shown(guess, column, TR_SHOWS_VOLUME, false)) return 0;
    if (guess->format->ticks && tr_is_listed(TR_SIZE_NAMES, header)) return rank;
    /* MetaTrader has two volumes, and fills only one of them. */
    if (is_all_zero(guess, column)) return rank + 2 * TR_LETTER_RANK;
    return rank + TR_LOOSE_RANK / 2 + is_in_quote_currency(guess, header);
}

int tr_guess_best(const tr_guess *guess, tr_role role, tr_rank_fn *rank_of, int *rival)
{
    int best = *rival = TR_ABSENT_COLUMN;
    int best_rank = INT_MAX;
    for (size_t column = 0; column < guess->format->column_count; column++) {
        if (guess->chosen[role] || guess->format->columns[column].role != TR_NO_ROLE) continue;
        int rank = rank_of(guess, column, role);
        if (rank == best_rank) *rival = (int)column;
        if (rank < 0 || rank >= best_rank) continue;
        best = (int)column;
        best_rank = rank;
        *rival = TR_ABSENT_COLUMN;
    }
    return best;
}

static int best_of(const tr_guess *guess, tr_role role)
{
    int rival;
    return guess->chosen[role] ? guess->format->role[role]
                               : tr_guess_best(guess, role, rank_for, &rival);
}

static bool asks_for_ticks(const tr_guess *guess)
{
    int kind = guess->reading->asked.kind;
    return kind ? kind == TR_KIND_TICKS : guess->format->detail[TR_DAY_VOLUME] >= 0;
}

/* Finds the column that gives `close`; there may be none. */
static bool choose_close(tr_guess *guess, int *close, tr_error *err)
{
    /* Beside a tick's price, a close is yesterday's. */
    bool of_ticks = asks_for_ticks(guess);
    const tr_role sources[] = {of_ticks ? TR_PRICE : TR_CLOSE, of_ticks ? TR_CLOSE : TR_PRICE,
                               TR_ADJUSTED};
    tr_format *format = guess->format;
    int rival = TR_ABSENT_COLUMN, rival_open;
    *close = format->role[TR_CLOSE] >= 0 ? format->role[TR_CLOSE] : format->role[TR_PRICE];
    format->ticks = format->role[TR_CLOSE] < 0;
    if (guess->reading->ticks.of_splits && best_of(guess, TR_RATIO) != TR_ABSENT_COLUMN)
        *close = best_of(guess, TR_RATIO);
    bool is_chosen = guess->chosen[TR_CLOSE] || guess->chosen[TR_PRICE];
    for (size_t i = 0; i < TR_COUNT(sources) && *close == TR_ABSENT_COLUMN && !is_chosen; i++) {
        *close = tr_guess_best(guess, sources[i], rank_for, &rival);
        format->ticks = sources[i] == TR_PRICE || *close == TR_ABSENT_COLUMN;
    }
    if (rival == TR_ABSENT_COLUMN ||
        (tr_guess_best(guess, TR_OPEN, rank_for, &rival_open) >= 0 && rival_open < 0))
        return true;
    guess->detected->unrelated = false;
    return tr_fail(err,
                   "columns %d ('%s') and %d ('%s') could both be the close: choose with "
                   "--columns close=%d",
                   *close + 1, tr_show_text(format->columns[*close].header).text, rival + 1,
                   tr_show_text(format->columns[rival].header).text, *close + 1);
}

static bool fail_for_price(const tr_guess *guess, tr_error *err)
{
    return tr_fail(err,
                   "no column is known as the %s among (%s): name it, as in --columns "
                   "close=NAME, or give --format wide if each column is a symbol",
                   guess->reading->ticks.of_splits ? "ratio" : "close or price",
                   tr_list_columns(guess->format).text);
}

/* Tickers such as NAV, PX and BP are also names of prices, but then most others are not. */
static bool has_mostly_tickers(const tr_guess *guess)
{
    const tr_format *format = guess->format;
    size_t tickers = 0, named = 0, others = 0;
    for (size_t column = 0; column < format->column_count; column++) {
        tr_cell header = tr_header_of(format, column);
        if (format->columns[column].role != TR_NO_ROLE || !header.length) continue;
        tr_role role = tr_role_of(header);
        if (!tr_guess_is_numeric(guess, column)) {
            if (role != TR_NO_ROLE) return false;
            others += 4; /* it might name symbols, so it weighs more */
            continue;
        }
        bool is_no_ticker =
            !tr_could_be_ticker(header) || tr_is_listed("last high ask vwap ", header);
        if (role <= TR_ADJUSTED && is_no_ticker) return false;
        named += role <= TR_ADJUSTED;
        tickers += role > TR_ADJUSTED && tr_could_be_ticker(header);
        others += !tr_could_be_ticker(header);
    }
    return tickers >= 2 * named + others && tickers && !guess->reading->asked.columns &&
           !guess->reading->ticks.of_splits;
}

/* A long file whose names are unknown must not pass for a wide one. */
static bool seems_wide(const tr_guess *guess)
{
    const tr_format *format = guess->format;
    size_t numeric[4], count = 0, named = 0;
    for (size_t column = 0; column < format->column_count; column++) {
        if (format->columns[column].role != TR_NO_ROLE || !*format->columns[column].header)
            continue;
        if (!tr_guess_is_numeric(guess, column)) return false;
        tr_role role = tr_role_of(tr_header_of(format, column));
        named +=
            role == TR_VOLUME || role == TR_RATIO || role == TR_SYMBOL ? 2 : role < TR_FIELD_ROLES;
        if (count < 4) numeric[count] = column;
        count++;
    }
    if (count == 0 || (named >= 2 && 4 * named >= count) || guess->reading->ticks.of_splits)
        return false;
    if (count < 4 || count > 12 || guess->sample.data_count < 3) return true;
    size_t close_first[4] = {numeric[0], numeric[2], numeric[3], numeric[1]};
    double low = tr_sample_number(&guess->sample, 0, numeric[2]);
    double high = tr_sample_number(&guess->sample, 0, numeric[1]);
    return !(fabs(high - low) < fabs(low) / 8) ||
           (!tr_looks_like_bars(&guess->sample, numeric) &&
            !tr_looks_like_bars(&guess->sample, close_first));
}

static bool assign_wide(tr_guess *guess, tr_error *err)
{
    tr_format *format = guess->format;
    bool is_doubtful = false;
    if (format->shape == TR_LONG) format->shape = TR_WIDE;
    for (size_t column = 0; column < format->column_count; column++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", column + 1);
        const char *symbol = format->shape == TR_GRID ? number : format->columns[column].header;
        bool is_spare =
            column >= guess->sample.filled && !tr_sample_tally(&guess->sample, column).filled;
        if (format->columns[column].role != TR_NO_ROLE || !*symbol ||
            (format->shape == TR_GRID && is_spare))
            continue;
        if (format->shape == TR_WIDE && !tr_guess_is_numeric(guess, column)) {
            is_doubtful = true;
            continue;
        }
        is_doubtful |= strpbrk(symbol, "abcdefghijklmnopqrstuvwxyz") ||
                       tr_role_of(tr_cell_of(symbol)) == TR_PRICE;
        tr_guess_assign(guess, (int)column, TR_CLOSE);
        if (!tr_guess_add_series(guess, tr_cell_of(symbol), &format->columns[column].series, err))
            return false;
    }
    if (format->series_count == 0) return fail_for_price(guess, err);
    return !is_doubtful || guess->reading->asked.format ||
           tr_guess_warn(guess->detected, err,
                         "it is read as a wide file, with the closes of one symbol in each column "
                         "(see --columns)");
}

static bool is_detail(const tr_format *format, size_t column)
{
    for (tr_row_detail detail = 0; detail < TR_DETAIL_COUNT; detail++)
        if (format->detail[detail] == (int)column) return true;
    return false;
}

/* Rows of many symbols would pass for one symbol's if their column went unrecognised. */
static bool check_unused_text(tr_guess *guess, tr_error *err)
{
    const tr_sample *sample = &guess->sample;
    tr_format *format = guess->format;
    for (size_t column = 0; column < format->column_count; column++) {
        tr_cell header = tr_header_of(format, column);
        if (format->columns[column].role != TR_NO_ROLE || !format->has_header ||
            is_detail(format, column) || !holds_tickers(guess, column) ||
            tr_is_listed(
                "side type direction oper action exchange venue conditions condition flags "
                "maker isbuyermaker isbestmatch tradeid note notes comment series ",
                header))
            continue;
        tr_cell first = tr_data_at(sample, 0, column).text;
        for (size_t i = 1; i < sample->data_count; i++) {
            tr_cell other = tr_data_at(sample, i, column).text;
            if (sample->data[i].values > 1 && !tr_cells_equal(other, first))
                return tr_guess_warn(guess->detected, err,
                                     "all its rows are read as one symbol; if '%s' "
                                     "names symbols, give --columns symbol=%zu",
                                     tr_show_cell(header).text, column + 1);
        }
    }
    return true;
}

static void assign_volume(tr_guess *guess)
{
    int column = best_of(guess, TR_VOLUME);
    if (column == TR_ABSENT_COLUMN) return;
    tr_guess_assign(guess, column, TR_VOLUME);
    tr_guess_has_shown(guess, (size_t)column, TR_SHOWS_VOLUME, !is_all_zero(guess, (size_t)column));
}

static bool assign_long(tr_guess *guess, int close, tr_error *err)
{
    static const tr_role others[] = {TR_SYMBOL, TR_OPEN, TR_HIGH, TR_LOW,
                                     TR_VWAP,   TR_BID,  TR_ASK,  TR_ADJUSTED};
    tr_format *format = guess->format;
    bool close_is_adjusted = close >= 0 && close == best_of(guess, TR_ADJUSTED);
    tr_guess_assign(guess, close, TR_CLOSE);
    format->role[TR_CLOSE] = close;
    /* A tick's open, high and low are the day's. */
    for (size_t i = 0; i < TR_COUNT(others); i++)
        if (others[i] > TR_LOW || !asks_for_ticks(guess))
            tr_guess_assign(guess, best_of(guess, others[i]), others[i]);
    if (format->role[TR_SYMBOL] >= 0 && !guess->chosen[TR_SYMBOL])
        tr_guess_assign(guess, best_of(guess, TR_SYMBOL_SUFFIX), TR_SYMBOL_SUFFIX);
    if (close_is_adjusted) format->role[TR_ADJUSTED] = close;
    if (tr_has_trait(format, TR_TRADES_BY_ACTION))
        tr_guess_assign(guess, best_of(guess, TR_ACTION), TR_ACTION);
    int bid = format->role[TR_BID];
    bool has_closing_quotes =
        bid >= 0 && (strcasestr(format->columns[bid].header, "close") ||
                     tr_is_listed("bidc ", tr_header_of(format, (size_t)bid)));
    format->ticks &= format->role[TR_OPEN] < 0 && !format->dates_only && !has_closing_quotes;
    if (asks_for_ticks(guess) || guess->reading->asked.kind) format->ticks = asks_for_ticks(guess);
    if (format->detail[TR_DAY_VOLUME] < 0) assign_volume(guess);
    tr_guess_details(guess);
    return format->role[TR_SYMBOL] >= 0 || guess->chosen[TR_SYMBOL] ||
           guess->reading->asked.symbol || check_unused_text(guess, err);
}

static bool assign_all(tr_guess *guess, tr_error *err)
{
    tr_format *format = guess->format;
    const char *asked = guess->reading->asked.format;
    int close;
    if (asked && strcasecmp(asked, "wide") == 0) format->shape = TR_WIDE;
    if (format->shape != TR_LONG) return assign_wide(guess, err);
    if (guess->sample.tickers) return tr_guess_tickers(guess, err);
    if (format->time.column != TR_ABSENT_COLUMN && has_mostly_tickers(guess) &&
        !tr_has_tickers_in_names(guess))
        return assign_wide(guess, err);
    if (!choose_close(guess, &close, err)) return false;
    if (close >= 0 || (best_of(guess, TR_BID) >= 0 && best_of(guess, TR_ASK) >= 0))
        return assign_long(guess, close, err);
    format->ticks = false;
    if (tr_has_tickers_in_names(guess)) return tr_guess_tickers(guess, err);
    bool is_long = (guess->reading->asked.columns && format->role[TR_SYMBOL] >= 0) ||
                   format->time.column == TR_ABSENT_COLUMN || !seems_wide(guess);
    if (!is_long) return assign_wide(guess, err);
    /* Elsewhere a value may be a turnover, or name the one column of a wide file. */
    if (!tr_find_column(format, tr_cell_of("value"), &close, err) ||
        format->columns[close].role != TR_NO_ROLE || guess->reading->ticks.of_splits)
        return fail_for_price(guess, err);
    format->ticks = true;
    return assign_long(guess, close, err);
}

bool tr_guess_roles(tr_guess *guess, tr_error *err)
{
    const int *role = guess->format->role;
    if (!assign_all(guess, err)) return false;
    if (role[TR_CLOSE] < 0 && role[TR_BID] < 0) return fail_for_price(guess, err);
    if (guess->format->series_count)
        memset(guess->format->detail, TR_ABSENT_COLUMN, sizeof guess->format->detail);
    if (guess->reading->asked.kind) guess->format->ticks = asks_for_ticks(guess);
    tr_guess_fields(guess);
    return true;
}
