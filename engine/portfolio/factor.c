#include "engine/portfolio/factor.h"

static void add(tr_moments *moments, double value)
{
    if (!isfinite(value)) return;
    double step = value - moments->mean;
    moments->mean += step / ++moments->count;
    moments->squares += step * (value - moments->mean);
}

tr_estimate tr_estimate_of(const tr_moments *moments)
{
    double count = moments->count;
    double mean = count ? moments->mean : TR_NAN;
    double deviation = count > 1 ? sqrt(moments->squares / (count - 1)) : TR_NAN;
    double ratio = mean / deviation;
    return (tr_estimate){mean, deviation, deviation / sqrt(count), ratio, ratio * sqrt(count)};
}

/* Of pairs of ranks. Halves and their products add up exactly, so a side of ties stays flat. */
typedef struct {
    double count, x_origin, y_origin, x, y, xx, yy, xy;
} pairs;

static void pairs_add(pairs *p, double x, double y)
{
    if (p->count++ == 0) {
        p->x_origin = x;
        p->y_origin = y;
    }
    x -= p->x_origin;
    y -= p->y_origin;
    p->x += x;
    p->y += y;
    p->xx += x * x;
    p->yy += y * y;
    p->xy += x * y;
}

static double pairs_correlation(const pairs *p)
{
    return tr_finite((p->count * p->xy - p->x * p->y) /
                     sqrt((p->count * p->xx - p->x * p->x) * (p->count * p->yy - p->y * p->y)));
}

typedef struct {
    size_t count;
    size_t stayed;  /* of those, how many were in it a horizon ago */
    size_t earlier; /* how many it had then */
    double sum;
} bucket;

/* Compares a time with an earlier one, over the symbols that both have. */
static double look_back(const tr_samples *s, size_t time, size_t earlier, bucket *buckets)
{
    pairs ranks = {0};
    size_t now = s->offsets[time];
    for (size_t then = s->offsets[earlier]; then < s->offsets[earlier + 1]; then++) {
        buckets[s->quantiles[then]].earlier++;
        while (now < s->offsets[time + 1] && s->lanes[now] < s->lanes[then])
            now++;
        if (now == s->offsets[time + 1] || s->lanes[now] != s->lanes[then]) continue;
        pairs_add(&ranks, s->ranks[now], s->ranks[then]);
        buckets[s->quantiles[now]].stayed += s->quantiles[now] == s->quantiles[then];
    }
    return pairs_correlation(&ranks);
}

static double bucket_mean(const bucket *b)
{
    return b->count ? b->sum / (double)b->count : TR_NAN;
}

void tr_factor_measure(const tr_samples *s, size_t time, tr_factor_time *out,
                       tr_factor_totals *totals)
{
    bucket buckets[TR_MAX_QUANTILES] = {0};
    bucket all = {0};
    pairs ranks = {0};
    for (size_t i = s->offsets[time]; i < s->offsets[time + 1]; i++) {
        pairs_add(&ranks, s->ranks[i], s->return_ranks[i]);
        buckets[s->quantiles[i]].count++;
        buckets[s->quantiles[i]].sum += s->returns[i];
        all.count++;
        all.sum += s->returns[i];
    }
    out->symbols = all.count;
    if (all.count == 0) return;
    out->time_ns = tr_market_time(s->market, s->first_time + time);
    out->ic = pairs_correlation(&ranks);
    out->autocorrelation =
        time >= s->horizon ? look_back(s, time, time - s->horizon, buckets) : TR_NAN;
    add(&totals->ic, out->ic);
    add(&totals->autocorrelation, out->autocorrelation);
    add(&totals->spread, bucket_mean(&buckets[s->quantile_count - 1]) - bucket_mean(buckets));
    for (size_t q = 0; q < s->quantile_count; q++) {
        const bucket *b = &buckets[q];
        double mean = bucket_mean(b);
        double excess = mean - bucket_mean(&all);
        double turnover = b->earlier ? (double)(b->count - b->stayed) / (double)b->count : TR_NAN;
        out->quantiles[q] = (struct tr_quantile_return){b->count, mean, excess, turnover};
        add(&totals->quantiles[q].mean_return, mean);
        add(&totals->quantiles[q].excess_return, excess);
        add(&totals->quantiles[q].turnover, turnover);
    }
}
