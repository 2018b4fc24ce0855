/* How well a score ranks the returns that follow it, in the terms of Alphalens. */
#include "engine/portfolio/samples.h"
#include "engine/store/research/tables.h"

#include <inttypes.h>
#include <stdlib.h>

tr_factor_plan tr_factor_plan_of(const tr_study_settings *settings)
{
    return (tr_factor_plan){.score = {.kind = TR_BY_SCORE,
                                      .option = "score",
                                      .lag = settings->lag,
                                      .shard = 1,
                                      .shard_count = 1,
                                      .grid = {.set_count = 1}},
                            .horizon_count = settings->horizons.count,
                            .horizons = settings->horizons.bars,
                            .quantile_count = settings->quantiles};
}

/* Of the defined values of a series, by Welford's method. */
typedef struct {
    double count;
    double mean;
    double squares;
} series;

static void series_add(series *s, double value)
{
    if (!isfinite(value)) return;
    double step = value - s->mean;
    s->mean += step / ++s->count;
    s->squares += step * (value - s->mean);
}

static double series_mean(const series *s)
{
    return s->count ? s->mean : TR_NAN;
}

static double series_deviation(const series *s)
{
    return s->count > 1 ? sqrt(s->squares / (s->count - 1)) : TR_NAN;
}

/* Of pairs of ranks. Halves and their products add up exactly, so a side of ties is exactly flat.
 */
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

typedef struct {
    const tr_study *study;
    const tr_factor_plan *plan;
    tr_samples samples;
    sqlite3_stmt *ic_rows;
    sqlite3_stmt *return_rows;
    sqlite3_stmt *quantile_rows;
    sqlite3_stmt *horizon_rows;
} factor;

typedef struct {
    size_t horizon;
    series ic;
    series autocorrelation;
    series spread;
    struct {
        series mean;
        series excess;
        series turnover;
    } quantiles[TR_MAX_QUANTILES];
} totals;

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

static bool write_buckets(const factor *f, totals *all, int64_t time_ns, const bucket *buckets,
                          double overall, tr_error *err)
{
    for (size_t q = 0; q < f->plan->quantile_count; q++) {
        const bucket *b = &buckets[q];
        if (b->count == 0) continue;
        double mean = bucket_mean(b);
        double turnover = b->earlier ? (double)(b->count - b->stayed) / (double)b->count : TR_NAN;
        series_add(&all->quantiles[q].mean, mean);
        series_add(&all->quantiles[q].excess, mean - overall);
        series_add(&all->quantiles[q].turnover, turnover);
        if (!TR_PUT(f->return_rows, err, TR_INTEGER(all->horizon), TR_INTEGER(time_ns),
                    TR_INTEGER(q + 1), TR_INTEGER(b->count), TR_REAL(mean), TR_REAL(mean - overall),
                    TR_REAL(turnover)))
            return false;
    }
    series_add(&all->spread,
               bucket_mean(&buckets[f->plan->quantile_count - 1]) - bucket_mean(buckets));
    return true;
}

static bool write_time(const factor *f, totals *all, size_t time, tr_error *err)
{
    const tr_samples *s = &f->samples;
    bucket buckets[TR_MAX_QUANTILES] = {0};
    bucket everything = {0};
    pairs ranks = {0};
    for (size_t i = s->offsets[time]; i < s->offsets[time + 1]; i++) {
        pairs_add(&ranks, s->ranks[i], s->return_ranks[i]);
        buckets[s->quantiles[i]].count++;
        buckets[s->quantiles[i]].sum += s->returns[i];
        everything.count++;
        everything.sum += s->returns[i];
    }
    if (everything.count == 0) return true;
    double ic = pairs_correlation(&ranks);
    double autocorrelation =
        time >= all->horizon ? look_back(s, time, time - all->horizon, buckets) : TR_NAN;
    series_add(&all->ic, ic);
    series_add(&all->autocorrelation, autocorrelation);
    int64_t time_ns = tr_market_time(f->study->market, s->first_time + time);
    return TR_PUT(f->ic_rows, err, TR_INTEGER(all->horizon), TR_INTEGER(time_ns),
                  TR_INTEGER(everything.count), TR_REAL(ic), TR_REAL(autocorrelation)) &&
           write_buckets(f, all, time_ns, buckets, bucket_mean(&everything), err);
}

static bool write_totals(const factor *f, const totals *all, tr_error *err)
{
    size_t count = f->plan->quantile_count;
    for (size_t q = 0; q < count; q++) {
        const series *excess = &all->quantiles[q].excess;
        if (!TR_PUT(f->quantile_rows, err, TR_INTEGER(all->horizon), TR_INTEGER(q + 1),
                    TR_REAL(series_mean(&all->quantiles[q].mean)), TR_REAL(series_mean(excess)),
                    TR_REAL(series_deviation(excess) / sqrt(excess->count)),
                    TR_REAL(series_mean(&all->quantiles[q].turnover))))
            return false;
    }
    double ratio = series_mean(&all->ic) / series_deviation(&all->ic);
    return TR_PUT(f->horizon_rows, err, TR_INTEGER(all->horizon), TR_INTEGER(all->ic.count),
                  TR_REAL(series_mean(&all->ic)), TR_REAL(series_deviation(&all->ic)),
                  TR_REAL(ratio), TR_REAL(ratio * sqrt(all->ic.count)),
                  TR_REAL(series_mean(&all->spread)),
                  TR_REAL(series_mean(&all->quantiles[count - 1].turnover)),
                  TR_REAL(series_mean(&all->quantiles[0].turnover)),
                  TR_REAL(series_mean(&all->autocorrelation)));
}

static bool write_horizon(factor *f, size_t horizon, tr_error *err)
{
    totals all = {.horizon = horizon};
    bool ok =
        tr_study_progress(f->study, f->study->market->rows.count, -1, err) &&
        tr_samples_look_ahead(&f->samples, f->study->market, f->plan->score.lag, horizon, err);
    for (size_t time = 0; ok && time < f->samples.time_count; time++)
        ok = write_time(f, &all, time, err);
    return ok && write_totals(f, &all, err);
}

static bool write_times(const factor *f, tr_error *err)
{
    sqlite3_stmt *insert = tr_tables_insert(f->study->run, "times", 2, err);
    bool ok = insert != NULL;
    for (size_t i = 0; ok && i < f->samples.time_count; i++) {
        size_t time = f->samples.first_time + i;
        tr_excerpt text = tr_market_time_text(f->study->market, time);
        ok = TR_PUT(insert, err, TR_INTEGER(tr_market_time(f->study->market, time)),
                    TR_TEXT(text.text));
    }
    sqlite3_finalize(insert);
    return ok;
}

static bool prepare(sqlite3_stmt **out, tr_run *run, const char *table, size_t columns,
                    tr_error *err)
{
    *out = tr_tables_insert(run, table, columns, err);
    return *out != NULL;
}

static bool write_tables(factor *f, tr_error *err)
{
    tr_run *run = f->study->run;
    bool ok = tr_tables_create(run, "schema/factor.sql", NULL, err) && write_times(f, err) &&
              prepare(&f->ic_rows, run, "ic", 5, err) &&
              prepare(&f->return_rows, run, "returns", 7, err) &&
              prepare(&f->quantile_rows, run, "quantiles", 6, err) &&
              prepare(&f->horizon_rows, run, "horizons", 10, err);
    for (size_t i = 0; ok && i < f->plan->horizon_count; i++)
        ok = write_horizon(f, f->plan->horizons[i], err);
    sqlite3_finalize(f->ic_rows);
    sqlite3_finalize(f->return_rows);
    sqlite3_finalize(f->quantile_rows);
    sqlite3_finalize(f->horizon_rows);
    return ok;
}

static bool add_notes(const factor *f, tr_error *err)
{
    const tr_samples *s = &f->samples;
    return tr_groups_report(f->study->market->groups, f->study->notes, err) &&
           tr_notes_add(f->study->notes, "unpriced_scores", s->unpriced, err,
                        "left out %" PRIu64
                        " score%s with no price above 0 to measure a return from",
                        s->unpriced, s->unpriced == 1 ? "" : "s") &&
           tr_notes_add(f->study->notes, "tied_quantiles", s->tied_times, err,
                        "at %" PRIu64 " time%s equal scores span a whole quantile; they stay"
                        " together, so quantiles are uneven or empty",
                        s->tied_times, s->tied_times == 1 ? "" : "s");
}

bool tr_study_factor(const tr_study *study, const tr_factor_plan *plan, tr_error *err)
{
    factor f = {.study = study, .plan = plan};
    bool ok = tr_samples_take(&f.samples, study, plan, err) && add_notes(&f, err) &&
              tr_run_start(study->run, tr_study_mode(study), false, study->settings, err);
    if (ok) {
        ok = tr_sql_begin(tr_run_db(study->run), err) && write_tables(&f, err) &&
             tr_study_publish(study, plan->horizon_count, err);
        ok = tr_sql_end(tr_run_db(study->run), ok, err);
    }
    tr_samples_free(&f.samples);
    return ok;
}
