#include "feeds/tick/rule.h"

/* Databento writes the largest int64 for "no price". */
#define NO_SCALED_PRICE 9.2e18

/* Equal numbers have equal bits, so this is every zero. */
#define ZERO TR_DECIMAL_TAG

static tr_value scale_down(tr_value value, int scale)
{
    if (tr_value_is_decimal(value))
        return tr_value_from_decimal(tr_value_digits(value), tr_value_scale(value) + scale);
    double number = tr_value_double(value);
    return fabs(number) < NO_SCALED_PRICE ? tr_value_from_double(number / tr_power_of_ten[scale])
                                          : TR_UNDEFINED;
}

static tr_value *prices_of(const tr_tick_values *values, tr_role role)
{
    return role == TR_VOLUME ? NULL : values->of[role];
}

static void carry(tr_value *side, size_t count, tr_value last)
{
    for (size_t row = 0; row < count; last = side[row++])
        if (side[row] == TR_UNDEFINED || side[row] == ZERO) side[row] = last;
}

void tr_choose_prices(const tr_tick_values *values, const tr_format *format, tr_quote before)
{
    tr_value *close = values->of[TR_CLOSE], *bid = values->of[TR_BID], *ask = values->of[TR_ASK];
    for (tr_role role = 0; format->scale && role < TR_FIELD_ROLES; role++)
        for (size_t row = 0; prices_of(values, role) && row < values->count; row++)
            values->of[role][row] = scale_down(values->of[role][row], format->scale);
    for (uint64_t rows = values->no_trade; rows; rows &= rows - 1) {
        close[__builtin_ctzll(rows)] = TR_UNDEFINED;
        if (values->of[TR_VOLUME]) values->of[TR_VOLUME][__builtin_ctzll(rows)] = TR_UNDEFINED;
    }
    if (!bid) return;
    if (tr_has_trait(format, TR_CARRIES_QUOTES)) {
        carry(bid, values->count, before.bid);
        carry(ask, values->count, before.ask);
    }
    /* Beside a bid above 0, a price of 0 stands for no trade. */
    for (size_t row = 0; row < values->count; row++)
        if (close[row] == TR_UNDEFINED || (close[row] == ZERO && tr_value_double(bid[row]) > 0))
            close[row] = tr_value_mid(bid[row], ask[row]);
}

static tr_value adjust(tr_value price, tr_value close, tr_value adjusted)
{
    if (price == close) return close == TR_UNDEFINED ? close : adjusted;
    return tr_value_from_double(tr_value_double(price) * tr_value_double(adjusted) /
                                tr_value_double(close));
}

void tr_adjust_prices(const tr_tick_values *values, bool adjusts)
{
    tr_value *closes = values->of[TR_CLOSE];
    if (values->of[TR_PRICE]) memcpy(values->of[TR_PRICE], closes, values->count * sizeof *closes);
    for (size_t row = 0; adjusts && row < values->count; row++) {
        tr_value close = closes[row];
        for (tr_role role = 0; role < TR_FIELD_ROLES; role++) {
            tr_value *prices = prices_of(values, role);
            if (prices) prices[row] = adjust(prices[row], close, values->of[TR_ADJUSTED][row]);
        }
    }
}
