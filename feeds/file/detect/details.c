/* Finding the columns of details, and what a table's first rows only hint at. A hint changes
 * nothing: it gets a warning that names the option. */
#include "engine/base/memory.h"
#include "feeds/file/detect/guess.h"

#include <limits.h>

/* Sizes that never fall, and rise this often, look like a running total. */
enum { TELLING_RISES = 4 };

#define LAST_PRICE_NAMES "last lastprice price ltp lasttradedprice "

static tr_cell text_at(const tr_guess *guess, size_t row, int column)
{
    return column < 0 ? tr_cell_of("") : tr_data_at(&guess->sample, row, (size_t)column).text;
}

static size_t count_listed(const tr_guess *guess, int column, const char *words)
{
    size_t count = 0;
    for (size_t row = 0; row < guess->sample.data_count; row++)
        count += tr_is_listed(words, text_at(guess, row, column));
    return count;
}

static size_t count_typed(const tr_guess *guess, int column, tr_row_type first, tr_row_type last)
{
    size_t count = 0;
    for (size_t row = 0; row < guess->sample.data_count; row++) {
        tr_row_type type = tr_type_of(text_at(guess, row, column), false);
        count += type >= first && type <= last;
    }
    return count;
}

static bool holds_detail(const tr_guess *guess, int column, tr_row_detail detail)
{
    const tr_format *format = guess->format;
    if (detail >= TR_BID_OPEN) return tr_guess_is_numeric(guess, (size_t)column);
    if (!format->ticks) return false;
    /* An empty type changes nothing, and later rows may have one. */
    if (detail == TR_TYPE)
        return count_typed(guess, column, TR_ROW_TRADE, TR_ROW_ASK) ||
               !tr_sample_tally(&guess->sample, (size_t)column).filled;
    if (detail != TR_SIDE) return true;
    if (column == format->detail[TR_TYPE] || column == format->detail[TR_MAKER_SIDE]) return false;
    bool has_words = tr_sample_tally(&guess->sample, (size_t)column).words;
    for (size_t row = 0; row < guess->sample.data_count; row++)
        if (tr_side_of(text_at(guess, row, column))) return true;
    return has_words && tr_is_listed("side ", tr_header_of(format, (size_t)column)) &&
           count_listed(guess, column, "n none unknown ");
}

static void find_detail(tr_guess *guess, tr_row_detail detail)
{
    tr_format *format = guess->format;
    int best_rank = INT_MAX;
    for (size_t column = 0; !guess->chosen_detail[detail] && column < format->column_count;
         column++) {
        int rank = tr_rank_detail(detail, tr_header_of(format, column));
        if (rank < 0 || rank >= best_rank || format->columns[column].role != TR_NO_ROLE) continue;
        if (!tr_guess_has_shown(guess, column, TR_SHOWS_DETAIL + detail,
                                holds_detail(guess, (int)column, detail))) {
            guess->detected->may_show_more |= !tr_sample_tally(&guess->sample, column).filled;
            continue;
        }
        best_rank = rank;
        format->detail[detail] = (int)column;
    }
}

static bool has_signed_sizes(const tr_guess *guess)
{
    const tr_format *format = guess->format;
    const char *earlier = guess->reading->asked.signed_sizes;
    int sizes = format->role[TR_VOLUME], named;
    if (!format->ticks || sizes == TR_ABSENT_COLUMN) return false;
    if (tr_has_side_column(format)) return sizes == format->detail[TR_SIDE];
    if (earlier && tr_find_column(format, tr_cell_of(earlier), &named, &(tr_error){0}) &&
        named == sizes)
        return true;
    bool has_sale = false;
    for (size_t row = 0; row < guess->sample.data_count && !has_sale; row++)
        has_sale = tr_sample_number(&guess->sample, row, (size_t)sizes) < 0;
    return tr_guess_has_shown(guess, (size_t)sizes, TR_SHOWS_SALES, has_sale);
}

void tr_guess_details(tr_guess *guess)
{
    tr_format *format = guess->format;
    for (tr_row_detail detail = TR_DETAIL_COUNT; detail-- > 0;)
        find_detail(guess, detail);
    format->has_signed_sizes = has_signed_sizes(guess);
    if (format->has_signed_sizes) format->detail[TR_SIDE] = TR_ABSENT_COLUMN;
}

/* The first free column that has one of these names. */
static int find_free(const tr_guess *guess, const char *names)
{
    for (size_t column = 0; column < guess->format->column_count; column++)
        if (guess->format->columns[column].role == TR_NO_ROLE &&
            tr_is_listed(names, tr_header_of(guess->format, column)))
            return (int)column;
    return TR_ABSENT_COLUMN;
}

static tr_excerpt show_header(const tr_guess *guess, int column)
{
    return tr_show_text(guess->format->columns[column].header);
}

static bool are_alike(const tr_guess *guess, size_t row, size_t other, int column)
{
    return tr_cells_equal(text_at(guess, row, column), text_at(guess, other, column));
}

/* How a column's number moves from each row to its symbol's next. */
typedef struct {
    size_t rises, falls, stays;
} moves;

static moves moves_of(const tr_guess *guess, int column)
{
    moves seen = {0};
    for (size_t row = 1; column >= 0 && row < guess->sample.data_count; row++) {
        size_t before = row;
        while (before-- && !are_alike(guess, row, before, guess->format->role[TR_SYMBOL])) {
        }
        if (before > row) continue;
        double change = tr_sample_number(&guess->sample, row, (size_t)column) -
                        tr_sample_number(&guess->sample, before, (size_t)column);
        seen.rises += change > 0;
        seen.falls += change < 0;
        seen.stays += change == 0;
    }
    return seen;
}

/* Snapshots that show the day's open or yesterday's close pass for bars, but that price stays. */
static bool seem_snapshots(const tr_guess *guess)
{
    const tr_format *format = guess->format;
    if (format->ticks || format->dates_only) return false;
    int last = find_free(guess, LAST_PRICE_NAMES);
    moves fixed = moves_of(guess, format->role[last < 0 ? TR_OPEN : TR_CLOSE]);
    moves price = moves_of(guess, last < 0 ? format->role[TR_CLOSE] : last);
    return !fixed.rises && !fixed.falls && fixed.stays >= (last < 0 ? TELLING_RISES : 2) &&
           price.rises + price.falls;
}

static bool check_volume(tr_guess *guess, tr_error *err)
{
    const tr_format *format = guess->format;
    int column = format->role[TR_VOLUME];
    if (column == TR_ABSENT_COLUMN || !format->has_header || guess->chosen[TR_VOLUME] ||
        tr_is_listed(TR_SIZE_NAMES "amount ", tr_header_of(format, (size_t)column)) ||
        !(format->ticks || seem_snapshots(guess)))
        return true;
    moves volume = moves_of(guess, column);
    return volume.falls || volume.rises < TELLING_RISES ||
           tr_guess_warn(guess->detected, err,
                         "'%s' rises %zu times in its first rows and never falls; if it is the "
                         "day's total, give --columns day_volume=%d",
                         show_header(guess, column).text, volume.rises, column + 1);
}

static bool check_kind(tr_guess *guess, tr_error *err)
{
    int last = find_free(guess, LAST_PRICE_NAMES);
    return last < 0 || guess->reading->asked.kind || !seem_snapshots(guess) ||
           tr_guess_warn(guess->detected, err,
                         "its rows are read as bars, but '%s' moves while the close stays; if they "
                         "are ticks, give --kind ticks",
                         show_header(guess, last).text);
}

static bool check_ids(tr_guess *guess, tr_error *err)
{
    const tr_format *format = guess->format;
    int column = find_free(guess, "tradeid id tid aggtradeid trdmatchid execid tradeno ");
    size_t repeats = 0;
    if (column < 0 || !format->ticks || guess->chosen_detail[TR_TRADE_ID]) return true;
    for (size_t row = 1; row < guess->sample.data_count; row++) {
        bool is_repeat = false;
        for (size_t before = 0; before < row && !is_repeat; before++)
            is_repeat = are_alike(guess, row, before, column) &&
                        are_alike(guess, row, before, format->time.column) &&
                        are_alike(guess, row, before, format->role[TR_SYMBOL]) &&
                        are_alike(guess, row, before, format->role[TR_CLOSE]);
        repeats += is_repeat && text_at(guess, row, column).length;
    }
    return !repeats || tr_guess_warn(guess->detected, err,
                                     "trades in its first rows that repeat their '%s': %zu; to "
                                     "leave repeats out, give --columns trade_id=%d",
                                     show_header(guess, column).text, repeats, column + 1);
}

static bool check_identity(tr_guess *guess, tr_error *err)
{
    int column = find_free(guess, "permno lpermno gvkey permaticker ");
    return column < 0 || guess->chosen[TR_SYMBOL] || guess->reading->asked.symbol ||
           tr_guess_warn(guess->detected, err,
                         "tickers change and are used again; to follow each security, give "
                         "--columns symbol=%s",
                         show_header(guess, column).text);
}

static bool check_types(tr_guess *guess, tr_error *err)
{
    int column = guess->format->detail[TR_TYPE];
    size_t rows = guess->sample.data_count;
    if (column == TR_ABSENT_COLUMN) return true;
    if (!guess->chosen_detail[TR_TYPE] &&
        count_typed(guess, column, TR_ROW_BID, TR_ROW_ASK) == rows)
        return tr_guess_warn(guess->detected, err,
                             "its first rows are all read as bids and asks; if they are trades, "
                             "give --columns type=-,side=%d",
                             column + 1);
    for (size_t row = 0; row < rows; row++) {
        tr_cell word = text_at(guess, row, column);
        if (word.length && guess->sample.data[row].values > 1 && !tr_type_of(word, true))
            return tr_guess_warn(guess->detected, err,
                                 "the type '%s' on line %llu is not known, so such rows are read "
                                 "as trades if they have a price",
                                 tr_show_cell(word).text,
                                 (unsigned long long)guess->sample.data[row].line);
    }
    return true;
}

static bool check_sides(tr_guess *guess, tr_error *err)
{
    const tr_format *format = guess->format;
    int column = format->detail[TR_SIDE];
    if (format->vendor || format->detail[TR_TYPE] >= 0 || guess->chosen_detail[TR_SIDE])
        return true;
    size_t count = count_listed(guess, column, "bid ask a offer ");
    return !count || tr_guess_warn(guess->detected, err,
                                   "%zu of its first rows are on the side 'bid' or 'ask', and are "
                                   "read as trades; updates of an order book are none, and for "
                                   "the best quotes give --columns type=%d",
                                   count, column + 1);
}

static bool check_inner_times(tr_guess *guess, tr_error *err)
{
    const tr_dialect *dialect = &guess->detected->dialect;
    int column = guess->format->time.column;
    return column < 0 || !dialect->key_count ||
           !(dialect->listed_keys[column / 8] >> column % 8 & 1) ||
           tr_guess_warn(guess->detected, err,
                         "a record has '%s' several times, and only the first is read",
                         show_header(guess, column).text);
}

bool tr_guess_hints(tr_guess *guess, tr_error *err)
{
    const tr_reading *reading = guess->reading;
    const tr_format *format = guess->format;
    if (format->shape != TR_LONG || reading->ticks.of_splits) return true;
    if (tr_has_trait(format, TR_WALL_EPOCHS) && format->time.form == TR_TIME_EPOCH &&
        !reading->ticks.epochs_are_local &&
        !tr_guess_warn(guess->detected, err,
                       "its times are read as UTC, but MetaTrader counts the broker's clock: give "
                       "--epoch-local and the broker's --tz"))
        return false;
    return check_volume(guess, err) && check_kind(guess, err) && check_ids(guess, err) &&
           check_identity(guess, err) && check_types(guess, err) && check_sides(guess, err) &&
           check_inner_times(guess, err);
}
