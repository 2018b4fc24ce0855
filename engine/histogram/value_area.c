#include "engine/tickrank.h"

static size_t distance(size_t a, size_t b)
{
    return a > b ? a - b : b - a;
}

bool tr_value_area(const double *weights, size_t count, double share, size_t *control, size_t *low,
                   size_t *high)
{
    double total = 0;
    size_t peak = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(weights[i] >= 0)) return false;
        total += weights[i];
        bool is_more_central = distance(2 * i, count - 1) < distance(2 * peak, count - 1);
        if (weights[i] > weights[peak] || (weights[i] == weights[peak] && is_more_central))
            peak = i;
    }
    if (!(total > 0) || !(share > 0 && share <= 1)) return false;

    /* An area that holds the share exactly must not fall short by rounding. */
    double wanted = share * total * (1 - 1e-12);
    *control = *low = *high = peak;
    for (double held = weights[peak]; held < wanted && *high - *low + 1 < count;) {
        double above = *high + 1 < count ? weights[*high + 1] : -1;
        double below = *low > 0 ? weights[*low - 1] : -1;
        bool goes_up = above > below || (above == below && *high - peak <= peak - *low);
        held += weights[goes_up ? ++*high : --*low];
    }
    return true;
}
