#include "feeds/input/survey.h"

#include "engine/base/memory.h"
#include "feeds/file/detect/guess.h"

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

static void flag(const tr_file_survey *survey, tr_counted *counted, uint64_t count, uint32_t symbol)
{
    char time[TR_TIME_TEXT_BYTES];
    if (count == 0 || counted->count) {
        counted->count += count;
        return;
    }
    tr_time_text(survey->calendar, survey->layout->dates_only, survey->last_ns, time);
    tr_count(counted, count, "%s at %s",
             tr_show_cell(tr_cell_of(tr_symbols_name(survey->symbols, symbol))).text, time);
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

static void check_history(tr_file_survey *survey, uint32_t symbol, double close)
{
    struct tr_symbol_survey *own = &survey->by_symbol[symbol];
    if (!own->rows && survey->symbol_count < TR_SURVEY_SYMBOLS)
        survey->first_symbols[survey->symbol_count] = symbol;
    survey->symbol_count += own->rows == 0;
    if (own->rows && !survey->layout->ticks) {
        uint64_t steps = survey->times - own->time_number;
        flag(survey, &survey->duplicates, steps == 0, symbol);
        flag(survey, &survey->missing_bars, steps ? steps - 1 : 0, symbol);
    }
    if (close > 0 && own->close > 0) {
        double move = fmax(close, own->close) / fmin(close, own->close) - 1;
        double most =
            own->rows > RECENT_MOVES ? fmax(OUTLIER_TIMES * own->usual_move, SMALLEST_OUTLIER) : 1;
        flag(survey, &survey->outliers, move >= most, symbol);
        own->usual_move +=
            (fmin(move, most) - own->usual_move) / (double)tr_min_size(own->rows, RECENT_MOVES);
    }
    own->rows++;
    own->time_number = survey->times;
    own->close = close;
}

static void check_values(tr_file_survey *survey, uint32_t symbol, const double of[TR_FIELD_ROLES])
{
    bool is_inverted = of[TR_HIGH] < of[TR_LOW];
    bool is_outside = fmax(of[TR_OPEN], of[TR_CLOSE]) > of[TR_HIGH] ||
                      fmin(of[TR_OPEN], of[TR_CLOSE]) < of[TR_LOW];
    flag(survey, &survey->high_below_low, is_inverted, symbol);
    flag(survey, &survey->outside_range, is_outside && !is_inverted, symbol);
    flag(survey, &survey->crossed_quotes, of[TR_ASK] < of[TR_BID], symbol);
    flag(survey, &survey->not_positive, of[TR_CLOSE] <= 0, symbol);
    flag(survey, &survey->negative_volume, of[TR_VOLUME] < 0, symbol);
}

bool tr_survey_add(tr_file_survey *survey, const tr_batch *rows, tr_error *err)
{
    const tr_value *fields[TR_FIELD_ROLES];
    for (size_t role = 0; role < TR_FIELD_ROLES; role++)
        fields[role] = tr_field_if(rows, tr_layout_find(survey->layout, tr_role_names[role]));
    if (!TR_GROW(survey->by_symbol, survey->capacity, tr_symbols_count(survey->symbols), err))
        return false;
    for (size_t row = 0; row < rows->count; row++, survey->rows++) {
        double of[TR_FIELD_ROLES];
        for (size_t role = 0; role < TR_FIELD_ROLES; role++)
            of[role] = fields[role] ? tr_value_double(fields[role][row]) : NAN;
        if (survey->rows == 0 || rows->time_ns[row] != survey->last_ns)
            step_to(survey, rows->time_ns[row]);
        check_history(survey, rows->symbol[row], of[TR_CLOSE]);
        check_values(survey, rows->symbol[row], of);
    }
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
    char from[TR_TIME_TEXT_BYTES], to[TR_TIME_TEXT_BYTES];
    int64_t end_ns = survey->longest_step_end_ns;
    tr_time_text(survey->calendar, survey->layout->dates_only,
                 (int64_t)((uint64_t)end_ns - survey->longest_step_ns), from);
    tr_time_text(survey->calendar, survey->layout->dates_only, end_ns, to);
    return tr_notes_add(notes, "gaps", gaps, err, "gaps in time: %llu (the longest: from %s to %s)",
                        (unsigned long long)gaps, from, to);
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
