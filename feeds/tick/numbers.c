#include "feeds/tick/numbers.h"

#include "engine/base/memory.h"
#include "feeds/tick/times.h"

#include <stdio.h>
#include <strings.h>

static bool means_nothing(tr_cell cell)
{
    static const char *const words[] = {
        "null", "nan",  "-nan", "na",       "n/a",       "#n/a",      "#na",
        "<na>", "none", "nil",  "-",        "--",        "---",       ".",
        "\\n",  "n.a.", "nd",   "n/d",      "#nv",       "—",         "–",
        "inf",  "-inf", "+inf", "infinity", "-infinity", "+infinity", "#n/a n/a"};
    if (cell.length == 0) return true;
    for (size_t i = 0; cell.length <= 9 && !tr_is_digit(*cell.text) && i < TR_COUNT(words); i++)
        if (strlen(words[i]) == cell.length && strncasecmp(words[i], cell.text, cell.length) == 0)
            return true;
    return false;
}

static bool cut_start(tr_cell *cell, const char *text)
{
    if (cell->length == 0 || *cell->text != *text) return false;
    size_t length = strlen(text);
    if (cell->length < length || memcmp(cell->text, text, length) != 0) return false;
    *cell = (tr_cell){cell->text + length, cell->length - length};
    return true;
}

static bool cut_end(tr_cell *cell, const char *text)
{
    size_t length = strlen(text);
    if (cell->length < length || memcmp(cell->text + cell->length - length, text, length) != 0)
        return false;
    cell->length -= length;
    return true;
}

static void cut_currency(tr_cell *cell, bool (*cut)(tr_cell *, const char *))
{
    static const char *const currencies[] = {
        "US$", "HK$", "NT$", "CA$", "R$",  "C$",  "A$",  "S$",  "$",   "€",   "£",   "¥",
        "￥",  "₹",   "₩",   "₽", "₺",   "元",  "円",  "zł",  "kr",  "Rs.", "Rs",  "USDT",
        "USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "CNY", "HKD", "INR", "BRL", "SEK",
        "NOK", "DKK", "PLN", "RUB", "KRW", "MXN", "ZAR", "SGD", "NZD", "TRY"};
    if (cell->length == 0 || tr_is_digit(cell->text[cut == cut_end ? cell->length - 1 : 0])) return;
    for (size_t i = 0; i < TR_COUNT(currencies) && !cut(cell, currencies[i]); i++) {
    }
    *cell = tr_trim(*cell);
}

static bool cut_minus(tr_cell *cell)
{
    return cut_start(cell, "-") || cut_start(cell, "−") || cut_start(cell, "–");
}

/* The power of ten that a suffix stands for. A percentage stays as written. */
static int cut_magnitude(tr_cell *cell)
{
    static const struct {
        const char *text;
        int power;
    } suffixes[] = {{"%", 0},    {"K", 3},    {"k", 3},  {"M", 6},  {"B", 9}, {"T", 12},
                    {"Mio.", 6}, {"Mrd.", 9}, {"bn", 9}, {"万", 4}, {"亿", 8}};
    if (cell->length == 0 || tr_is_digit(cell->text[cell->length - 1])) return 0;
    for (size_t i = 0; i < TR_COUNT(suffixes); i++) {
        if (!cut_end(cell, suffixes[i].text)) continue;
        *cell = tr_trim(*cell);
        return suffixes[i].power;
    }
    return 0;
}

static bool cut_group_mark(tr_cell *cell, bool decimal_comma)
{
    return cut_start(cell, decimal_comma ? "." : ",") || cut_start(cell, " ") ||
           cut_start(cell, "'") || cut_start(cell, "’") || cut_start(cell, "\xc2\xa0") ||
           cut_start(cell, "\xe2\x80\xaf") || cut_start(cell, "\xe2\x80\x89");
}

/* Moves the digits before the decimal mark. Groups have three digits, or two in India, where the
 * last still has three. Returns the end of what it wrote, or NULL. */
static char *move_whole_part(tr_cell *cell, bool decimal_comma, char *out)
{
    for (size_t group = 0;; group++) {
        size_t digits = 0;
        while (digits < cell->length && tr_is_digit(cell->text[digits]))
            *out++ = cell->text[digits++];
        bool leading_zero = digits && *cell->text == '0';
        *cell = (tr_cell){cell->text + digits, cell->length - digits};
        if (!cut_group_mark(cell, decimal_comma)) return group == 0 || digits == 3 ? out : NULL;
        if (digits > 3 || (group ? digits < 2 : digits == 0 || leading_zero)) return NULL;
        if (group && digits == 2 && decimal_comma) return NULL;
    }
}

static bool parse_dressed(tr_cell cell, bool decimal_comma, tr_value *out)
{
    char plain[TR_MAX_NUMBER_BYTES];
    if (cell.length > sizeof plain - 8 || !tr_has_digit(cell)) return false;
    bool negative = cut_start(&cell, "(");
    if (negative && !cut_end(&cell, ")")) return false;
    bool has_sign = negative || (negative = cut_minus(&cell)) || cut_start(&cell, "+");
    cut_currency(&cell, cut_start);
    if (!has_sign) negative = cut_minus(&cell) || cut_end(&cell, "-");
    cut_currency(&cell, cut_end);
    int power = cut_magnitude(&cell);

    plain[0] = negative ? '-' : '+';
    char *end = move_whole_part(&cell, decimal_comma, plain + 1);
    if (!end) return false;
    if (cut_start(&cell, decimal_comma ? "," : ".")) *end++ = '.';
    memcpy(end, cell.text, cell.length);
    end += cell.length;
    if (power) end += snprintf(end, 5, "e%d", power);
    return tr_parse_decimal(plain, (size_t)(end - plain), out);
}

bool tr_parse_number(tr_cell cell, bool decimal_comma, tr_value *out)
{
    if (!decimal_comma && tr_parse_decimal(cell.text, cell.length, out)) return true;
    cell = tr_trim(cell);
    *out = TR_UNDEFINED;
    return means_nothing(cell) || parse_dressed(cell, decimal_comma, out);
}

bool tr_parse_boolean(tr_cell cell, tr_value *out)
{
    bool is_true = tr_cells_equal(cell, tr_cell_of("true"));
    *out = tr_value_from_decimal(is_true, 0);
    return is_true || tr_cells_equal(cell, tr_cell_of("false"));
}

bool tr_parse_ratio(tr_cell cell, bool decimal_comma, tr_value *out)
{
    static const char *const separators[] = {":", "/", "-for-", " for "};
    tr_value old_shares = tr_value_from_decimal(1, 0);
    for (size_t i = 0; i < TR_COUNT(separators); i++) {
        const char *at = memmem(cell.text, cell.length, separators[i], strlen(separators[i]));
        if (!at) continue;
        tr_cell after = {at, (size_t)(cell.text + cell.length - at)};
        cell.length -= after.length;
        cut_start(&after, separators[i]);
        if (!tr_parse_number(after, decimal_comma, &old_shares)) return false;
        break;
    }
    if (!tr_parse_number(cell, decimal_comma, out)) return false;
    *out = tr_value_from_double(tr_value_double(*out) / tr_value_double(old_shares));
    return tr_value_double(*out) > 0;
}

/* Of a cell with digits and at most one point, as nearly all are; TR_WORDS for any other. */
static tr_cell_kind kind_of_plain(tr_cell cell)
{
    size_t point = cell.length;
    for (size_t i = 0; i < cell.length; i++) {
        if (tr_is_digit(cell.text[i])) continue;
        if (cell.text[i] != '.' || point < cell.length || i == 0) return TR_WORDS;
        point = i;
    }
    if (point == cell.length) return TR_WHOLE;
    return point <= 3 && cell.length == point + 4 && *cell.text != '0' ? TR_POINT_UNSURE : TR_POINT;
}

tr_cell_kind tr_kind_of(tr_cell cell)
{
    if (means_nothing(cell)) return TR_EMPTY;
    tr_cell_kind kind = kind_of_plain(cell);
    if (kind != TR_WORDS || !tr_has_digit(cell)) return kind;
    tr_date_time when;
    bool is_time = tr_scan_date_time(cell, &when);
    if (is_time && !when.compact) return TR_DATE_TIME;
    tr_value by_point, by_comma;
    bool point_fits = parse_dressed(cell, false, &by_point);
    bool comma_fits = parse_dressed(cell, true, &by_comma);
    if (point_fits != comma_fits) return point_fits ? TR_POINT : TR_COMMA;
    if (!point_fits) return is_time ? TR_DATE_TIME : TR_WORDS;
    if (by_point == by_comma) return TR_WHOLE;
    return memchr(cell.text, '.', cell.length) ? TR_POINT_UNSURE : TR_COMMA_UNSURE;
}
