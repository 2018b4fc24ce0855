/* Looks at ever longer beginnings of the data, so the search costs about what the warm-up does. */
#include "engine/portfolio/start.h"

#include "engine/base/memory.h"
#include "engine/portfolio/sweep.h"

#include <stdlib.h>

typedef struct {
    const tr_market *market;
    tr_strategy *strategy;
    tr_progress progress;
    size_t time_count;
    unsigned char *blanks; /* of each time: whether some set has no defined position */
    size_t undefined_set;  /* one that alone has no position at all, or TR_NO_SET */
} search;

static bool any_left(const search *s)
{
    return memchr(s->blanks, 0, s->time_count) != NULL;
}

/* The last set usually has the longest windows, and leaves the others few times to look at. */
static bool mark_blanks(search *s, tr_sweep *sweep, tr_error *err)
{
    size_t last = s->strategy->grid.set_count - 1;
    if (!tr_parameter_batch_single(&sweep->batch, last, err) ||
        !tr_sweep_mark_blanks(sweep, s->blanks, err))
        return false;
    s->undefined_set = any_left(s) ? TR_NO_SET : last;
    while (last > 0 && sweep->batch.line_count > 0 && any_left(s))
        if (!tr_progress_report(s->progress, s->market->rows.count, -1, err) ||
            !tr_parameter_batch_next(&sweep->batch, NULL, err) ||
            !tr_sweep_mark_blanks(sweep, s->blanks, err))
            return false;
    return true;
}

static bool search_beginning(search *s, tr_error *err)
{
    tr_timetable timetable = {0};
    tr_sweep sweep = {0};
    memset(s->blanks, 0, s->time_count);
    bool ok = tr_timetable_make_plain(&timetable, s->market, s->time_count, err) &&
              tr_sweep_open(&sweep, s->strategy, &timetable, err) && mark_blanks(s, &sweep, err);
    tr_sweep_free(&sweep);
    tr_timetable_free(&timetable);
    return ok;
}

static bool fail_undefined(const search *s, tr_error *err)
{
    const tr_strategy *strategy = s->strategy;
    if (s->undefined_set == TR_NO_SET)
        return tr_fail(err,
                       "at no time is --%s defined for every parameter set; narrow the grid, or"
                       " give --start",
                       strategy->option);
    return tr_fail(err, "--%s is never defined%s%s%s; the input has %zu time%s", strategy->option,
                   strategy->graph.where == TR_NO_NODE ? "" : " where --where holds",
                   strategy->grid.count ? " with " : "",
                   tr_parameters_describe(&strategy->grid, s->undefined_set).text, s->time_count,
                   s->time_count == 1 ? "" : "s");
}

bool tr_start_find(const tr_market *market, tr_strategy *strategy, tr_progress progress,
                   size_t *time, tr_error *err)
{
    size_t all = market->time_count;
    search s = {
        .market = market, .strategy = strategy, .progress = progress, .blanks = malloc(all)};
    if (!s.blanks) return tr_fail_memory(err);
    bool ok = true;
    for (size_t cells = TR_STRIP; ok && !any_left(&s); cells *= 2) {
        bool saw_all = s.time_count == all;
        s.time_count = tr_min_size(cells - 1, all);
        ok = saw_all ? fail_undefined(&s, err) : search_beginning(&s, err);
    }
    if (ok) *time = (size_t)((unsigned char *)memchr(s.blanks, 0, s.time_count) - s.blanks);
    free(s.blanks);
    return ok;
}
