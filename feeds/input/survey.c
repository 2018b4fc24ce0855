#include "feeds/input/survey.h"

#include "engine/base/memory.h"
#include "feeds/tick/names.h"

#include <stdlib.h>

/* A long weekend is no gap. Nor, among ticks, is a wait under a minute or under 2^10 usual ones. */
enum { LONGEST_CLOSURE_DAYS = 4, MINUTE_POWER = 36, TICK_GAP_POWERS = 10 };

/* An outlier moves ten times as far as its symbol's recent prices did, and by 10% at least; with
 * no such history, it doubles or halves. */
enum { RECENT_MOVES = 20, OUTLIER_TIMES = 10 };
#define SMALLEST_OUTLIER 0.1

struct tr_symbol_survey {
    uint64_t rows;
    uint64_t time_number;
    double close;
    double usual_move;
};

static void flag(const tr_file_survey *survey, tr_counted *counted, uint64_t count,
                 const tr_batch *rows, size_t row)
{
    if (counted->count) {
        counted->count += count;
        return;
    }
    const char *name = tr_symbols_name(survey->symbols, rows->symbol[row]);
    tr_count(counted, count, "%s at %s", tr_show_cell(tr_cell_of(name)).text,
             tr_survey_time(survey, rows->time_ns[row]).text);
}

static void step_to(tr_file_survey *survey, int64_t time_ns)
{
    uint64_t step_ns = (uint64_t)time_ns - (uint64_t)survey->last_ns;
    int64_t days = tr_calendar_day(survey->calendar, time_ns) -
                   tr_calendar_day(survey->calendar, survey->last_ns);
    bool is_closure = days >= 1 && days <= LONGEST_CLOSURE_DAYS;
    if (is_closure) step_ns = TR_DAY_NS;
    survey->last_ns = time_ns;
    if (survey->times++ == 0) {
        survey->first_ns = time_ns;
        return;
    }
    survey->steps[63 - __builtin_clzll(step_ns)]++;
    survey->closures += is_closure;
    if (is_closure || step_ns <= survey->longest_step_ns) return;
    survey->longest_step_ns = step_ns;
    survey->longest_step_end_ns = time_ns;
}

static void check_history(tr_file_survey *survey, const tr_batch *rows, size_t row, double close)
{
    struct tr_symbol_survey *own = &survey->by_symbol[rows->symbol[row]];
    if (!own->rows && survey->symbol_count < TR_SURVEY_SYMBOLS)
        survey->first_symbols[survey->symbol_count] = rows->symbol[row];
    survey->symbol_count += own->rows == 0;
    if (own->rows && !survey->layout->ticks) {
        uint64_t steps = survey->times - own->time_number;
        if (steps == 0) flag(survey, &survey->duplicates, 1, rows, row);
        if (steps > 1) flag(survey, &survey->missing_bars, steps - 1, rows, row);
    }
    if (close <= 0) flag(survey, &survey->not_positive, 1, rows, row);
    if (close > 0 && own->close > 0) {
        double move = fmax(close, own->close) / fmin(close, own->close) - 1;
        double most =
            own->rows > RECENT_MOVES ? fmax(OUTLIER_TIMES * own->usual_move, SMALLEST_OUTLIER) : 1;
        if (move >= most) flag(survey, &survey->outliers, 1, rows, row);
        own->usual_move +=
            (fmin(move, most) - own->usual_move) / (double)tr_min_size(own->rows, RECENT_MOVES);
    }
    own->rows++;
    own->time_number = survey->times;
    own->close = close;
}

/* NULL if the rows lack it. */
static const tr_value *field(const tr_file_survey *survey, const tr_batch *rows, const char *name)
{
    return tr_field_if(rows, tr_layout_find(survey->layout, name));
}

static double number_at(const tr_value *values, size_t row)
{
    return values ? tr_value_double(values[row]) : NAN;
}

static void check_ranges(tr_file_survey *survey, const tr_batch *rows)
{
    const tr_value *opens = field(survey, rows, "open"), *highs = field(survey, rows, "high"),
                   *lows = field(survey, rows, "low"), *closes = field(survey, rows, "close");
    for (size_t row = 0; (highs || lows) && row < rows->count; row++) {
        double open = number_at(opens, row), high = number_at(highs, row),
               low = number_at(lows, row), close = number_at(closes, row);
        if (high < low)
            flag(survey, &survey->high_below_low, 1, rows, row);
        else if (open > high || close > high || open < low || close < low)
            flag(survey, &survey->outside_range, 1, rows, row);
    }
}

bool tr_survey_add(tr_file_survey *survey, const tr_batch *rows, tr_error *err)
{
    if (!TR_GROW(survey->by_symbol, survey->capacity, tr_symbols_count(survey->symbols), err))
        return false;
    const tr_value *close = field(survey, rows, "close"), *volume = field(survey, rows, "volume"),
                   *bid = field(survey, rows, "bid"), *ask = field(survey, rows, "ask");
    for (size_t row = 0; row < rows->count; row++, survey->rows++) {
        if (survey->rows == 0 || rows->time_ns[row] != survey->last_ns)
            step_to(survey, rows->time_ns[row]);
        check_history(survey, rows, row, number_at(close, row));
    }
    check_ranges(survey, rows);
    for (size_t row = 0; bid && ask && row < rows->count; row++)
        if (tr_value_double(ask[row]) < tr_value_double(bid[row]))
            flag(survey, &survey->crossed_quotes, 1, rows, row);
    for (size_t row = 0; volume && row < rows->count; row++)
        if (tr_value_double(volume[row]) < 0) flag(survey, &survey->negative_volume, 1, rows, row);
    return true;
}

static bool report_gaps(const tr_file_survey *survey, tr_notes *notes, tr_error *err)
{
    int usual = 0;
    uint64_t gaps = 0;
    for (uint64_t seen = survey->steps[0]; 2 * seen + 1 < survey->times;)
        seen += survey->steps[++usual];
    int first = usual + 1;
    if (survey->layout->ticks)
        first = usual + TICK_GAP_POWERS > MINUTE_POWER ? usual + TICK_GAP_POWERS : MINUTE_POWER;
    for (int power = first; power < TR_STEP_SIZES; power++)
        gaps += survey->steps[power];
    if (63 - __builtin_clzll(TR_DAY_NS) >= first) gaps -= survey->closures;
    int64_t end_ns = survey->longest_step_end_ns;
    tr_excerpt from = tr_survey_time(survey, (int64_t)((uint64_t)end_ns - survey->longest_step_ns));
    return tr_notes_add(notes, "gaps", gaps, err, "gaps in time: %llu (the longest: from %s to %s)",
                        (unsigned long long)gaps, from.text, tr_survey_time(survey, end_ns).text);
}

bool tr_survey_report(const tr_file_survey *survey, tr_notes *notes, tr_error *err)
{
    const struct {
        const char *cause;
        const tr_counted *counted;
        const char *what;
    } findings[] = {
        {"missing_bars", &survey->missing_bars, "gaps of one symbol, in bars that others have"},
        {"duplicate_bars", &survey->duplicates, "duplicate bars"},
        {"high_below_low", &survey->high_below_low, "bars with a high below their low"},
        {"outside_range", &survey->outside_range, "bars that open or close outside their range"},
        {"crossed_quotes", &survey->crossed_quotes, "quotes with an ask below their bid"},
        {"not_positive", &survey->not_positive, "prices of zero or less"},
        {"negative_volume", &survey->negative_volume, "negative volumes"},
        {"outliers", &survey->outliers, "outliers, far from the price before"},
    };
    bool ok = report_gaps(survey, notes, err);
    for (size_t i = 0; ok && i < TR_COUNT(findings); i++)
        ok = tr_note_counted(notes, findings[i].cause, findings[i].counted, findings[i].what, err);
    return ok;
}

void tr_survey_clear(tr_file_survey *survey)
{
    free(survey->by_symbol);
    *survey = (tr_file_survey){survey->layout, survey->symbols, .calendar = survey->calendar};
}
