#include "engine/histogram/step.h"

#include "engine/base/value.h"

enum { LEAST_EXPONENT = -300 };

static double power_of_ten(int exponent)
{
    double power = 1;
    for (; exponent > 22; exponent -= 22)
        power *= tr_power_of_ten[22];
    return exponent > 0 ? power * tr_power_of_ten[exponent] : power;
}

/* Of width digits * 10^exponent. */
static tr_step decimal_step(int64_t digits, int exponent)
{
    double up = power_of_ten(exponent);
    tr_step step = {.times = (double)digits * up, .over = power_of_ten(-exponent)};
    step.inverse = step.over / step.times;
    step.limit = 1e15 * up / step.over;
    return step;
}

bool tr_step_of(double width, tr_step *step, tr_error *err)
{
    tr_value value = tr_value_from_double(width);
    if (!(width > 0) || !tr_value_is_decimal(value))
        return tr_fail_usage(err, "a step must be above 0, with at most 12 digits and 12 decimals");
    *step = decimal_step(tr_value_digits(value), -tr_value_scale(value));
    return true;
}

tr_step tr_step_across(double least, double most, int parts)
{
    static const int digits[] = {1, 2, 5};
    double size = fmax(-least, most);
    /* Equal values get the bins that they would with 0 among them. */
    double wanted = least < most ? most / parts - least / parts : size > 0 ? size / parts : 1;
    wanted = fmax(wanted, size * 1e-14);
    /* Any start below the answer will do, so the library's rounding does not matter. */
    int exponent = (int)fmax(log10(wanted) - 2, LEAST_EXPONENT);
    for (;; exponent++)
        for (size_t i = 0; i < sizeof digits / sizeof *digits; i++) {
            tr_step step = decimal_step(digits[i], exponent);
            if (tr_bin_edge(step, 1) >= wanted) return step;
        }
}

bool tr_step_has_edge(tr_step step, double value)
{
    return fabs(value) < step.limit && tr_bin_edge(step, tr_bin_of(step, value)) == value;
}
