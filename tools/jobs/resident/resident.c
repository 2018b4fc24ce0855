#include "tools/jobs/resident/resident.h"

#include "engine/base/memory.h"

#include <stdlib.h>
#include <unistd.h>

/* With fewer bars, plain C answers in about the time that a GPU's launches take. */
enum { BARS_WORTH_A_GPU = 1 << 20 };

static bool is_in(const tr_option *option, size_t group, size_t bytes)
{
    return option->offset >= group && option->offset < group + bytes;
}

#define IS_IN(option, member) \
    is_in(option, offsetof(tr_settings, member), sizeof((tr_settings){0}.member))

static bool is_of_warm_up(const tr_option *option)
{
    return strncmp(option->name, "warm", strlen("warm")) == 0;
}

/* What decides the bars, or where they lie. */
static bool is_fixed(const tr_option *option)
{
    return IS_IN(option, reading) || IS_IN(option, bars) || IS_IN(option, device.name) ||
           IS_IN(option, formulas.tick_filter);
}

static bool check_own_options(const tr_properties *given, tr_error *err)
{
    for (const tr_property *at = given->items; given->count && at < given->items + given->count;
         at++) {
        const tr_option *option = tr_option_find(~0U, at->name);
        if (!option || IS_IN(option, search.fields) ||
            (!is_of_warm_up(option) && (is_fixed(option) || IS_IN(option, formulas)) &&
             !IS_IN(option, formulas.keep)))
            continue;
        return tr_fail_usage(err, "a market takes no '%s'; %s", option->name,
                             is_of_warm_up(option) ? "make it of the history too"
                                                   : "give that to a call on it");
    }
    return true;
}

static bool check_job_option(const tr_resident *self, const tr_option *option, tr_error *err)
{
    if (is_of_warm_up(option) || IS_IN(option, output.append))
        return tr_fail_usage(err,
                             "a call on a market takes no '%s', as it starts from the market's"
                             " first bar",
                             option->name);
    return !(is_fixed(option) || (self->tick_terms && IS_IN(option, formulas.dialect))) ||
           tr_fail_usage(err, "'%s' is fixed when the market is made; give it there", option->name);
}

bool tr_resident_settings(const tr_resident *self, tr_command command, const tr_properties *given,
                          tr_settings *out, tr_error *err)
{
    tr_properties all = {0};
    bool ok = true;
    *out = (tr_settings){0};
    for (size_t i = 0; ok && i < given->count; i++) {
        const tr_option *option = tr_option_find(command, given->items[i].name);
        ok = !option || check_job_option(self, option, err);
    }
    ok = ok && tr_properties_add_all(&all, &self->given, err) &&
         tr_properties_add_all(&all, given, err) && tr_settings_parse(out, command, &all, err);
    tr_properties_free(&all);
    return ok;
}

/* All, or those that are listed, with the prices and volume and any that the graph reads. */
static bool choose_fields(const tr_layout *offered, const tr_graph *graph, const char *list,
                          tr_layout *out, tr_error *err)
{
    *out = *offered;
    if (!list) return true;
    if (!tr_layout_narrow(offered, graph, true, out, err) ||
        (tr_layout_find(offered, "vwap") >= 0 && !tr_layout_add(out, "vwap", err)))
        return false;
    for (const char *at = list; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        char name[TR_MAX_NAME_BYTES + 2];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(at, ", "), at);
        if (tr_layout_find(offered, name) < 0)
            return tr_fail_usage(err, "fields: the input has no '%s'", tr_show_text(name).text);
        if (!tr_layout_add(out, name, err)) return false;
    }
    return true;
}

/* Takes over the market, and the settings with the calendar and tables that belong to it. */
static bool read_bars(tr_resident *self, const tr_settings *settings, const char *fields,
                      const tr_job_hooks *hooks, tr_error *err)
{
    tr_study study = {.job = {"market", hooks, &self->summary}, .fields = &self->input};
    bool ok = tr_study_open(&study, settings, err);
    tr_graph *graph = ok ? tr_graph_compile(&study.job.settings, &study.offered, err) : NULL;
    ok = graph && choose_fields(tr_job_layout(&study.job), graph, fields, &self->input, err) &&
         tr_study_read_market(&study, graph, err);
    if (ok) self->tick_terms = graph->ticks.count;
    tr_graph_free(graph);
    self->market = study.market;
    self->bar_count = study.market.rows.count;
    self->settings = study.job.settings;
    study.job.settings = (tr_settings){0};
    return tr_job_end(&study.job, ok, err);
}

/* A device that is named opens first, so that a wrong name is told at once. */
static bool open_named_device(const char *name, tr_device **device, tr_error *err)
{
    return !name || strcmp(name, "auto") == 0 || (*device = tr_device_open(name, err));
}

static bool ignore_block(void *context, tr_time_range times, const tr_results *results,
                         tr_error *err)
{
    (void)context, (void)times, (void)results, (void)err;
    return true;
}

/* One rank loads the bars, and builds the programs that all formulas share. */
static bool load(tr_resident *self, tr_error *err)
{
    static const char *const options[] = {"indicator", "r=rank(sma(close,2))", NULL};
    tr_settings settings;
    tr_graph *graph = tr_settings_of(&settings, TR_FOR_RUN, options, err)
                          ? tr_graph_compile(&settings, &self->market.layout, err)
                          : NULL;
    bool ok =
        graph && tr_evaluator_scan(&self->evaluator, (tr_outputs){graph, &graph->formulas->node, 1},
                                   self->market.time_count, 0, ignore_block, NULL, err);
    tr_graph_free(graph);
    tr_settings_free(&settings);
    return ok;
}

static void forget_device_work(tr_resident *self)
{
    tr_evaluator_free(&self->evaluator);
    self->evaluator = tr_evaluator_of(&self->market, true);
}

static bool settle(tr_resident *self, tr_error *err)
{
    tr_device **device = &self->market.device;
    unsigned gpu = (unsigned)(self->bar_count >= BARS_WORTH_A_GPU) << TR_DEVICE_GPU;
    if (!*device && !(*device = tr_device_open_best(gpu | 1U << TR_DEVICE_SCALAR, err)))
        return false;
    tr_device_set_threads(*device, self->settings.reading.threads);
    forget_device_work(self);
    return load(self, err);
}

tr_resident *tr_resident_new(const tr_properties *given, const tr_job_hooks *hooks, tr_error *err)
{
    tr_resident *self = tr_allocate(sizeof *self, err);
    if (!self) return NULL;
    self->turn = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    self->process = getpid();
    tr_settings settings = {0};
    tr_device *device = NULL;
    bool ok = check_own_options(given, err);
    for (const tr_property *at = given->items; ok && at < given->items + given->count; at++)
        if (strcmp(at->name, "fields") != 0)
            ok = tr_properties_add(&self->given, at->name, at->value, err);
    ok = ok && tr_settings_parse(&settings, TR_FOR_RUN, &self->given, err) &&
         open_named_device(settings.device.name, &device, err) &&
         read_bars(self, &settings, tr_properties_get(given, "fields"), hooks, err);
    self->market.device = device;
    tr_settings_free(&settings);
    if (ok && settle(self, err)) return self;
    tr_resident_free(self);
    return NULL;
}

void tr_resident_free(tr_resident *self)
{
    /* After a fork, the device and the threads are the parent's. */
    if (!self || self->process != getpid()) return;
    tr_evaluator_free(&self->evaluator);
    tr_device_close(self->market.device);
    tr_market_clear(&self->market);
    for (size_t i = 0; i < TR_MAX_FIELDS; i++)
        free(self->numbers[i]);
    tr_joins_free(self->settings.joins);
    tr_settings_free(&self->settings);
    tr_notes_free(&self->summary.notes);
    tr_properties_free(&self->given);
    tr_properties_free(&self->columns);
    tr_bytes_free(&self->warnings);
    free(self);
}

bool tr_resident_work(tr_job_fn *run, const tr_settings *settings, const tr_job_hooks *hooks,
                      tr_job_summary *summary, tr_error *err)
{
    tr_resident *self = hooks->market;
    *summary = (tr_job_summary){0};
    if (self->process != getpid())
        return tr_fail_usage(err, "a market cannot be used after a fork; make one in each process");
    if (pthread_mutex_lock(&self->turn) != 0)
        return tr_fail_usage(err, "a market cannot be used by the receiver of its results");
    bool ok = run(settings, hooks, summary, err);
    /* The device may have stopped anywhere, unless the request itself was at fault. */
    if (!ok && !err->usage) forget_device_work(self);
    pthread_mutex_unlock(&self->turn);
    return ok;
}

size_t tr_resident_count_until(const tr_resident *self, int64_t time_ns)
{
    return tr_count_until(self->market.rows.time_ns, self->bar_count, time_ns);
}

bool tr_resident_cut(tr_resident *self, size_t count, tr_error *err)
{
    if (self->market.rows.count == count) return true;
    forget_device_work(self);
    self->market.rows.count = count;
    if (tr_market_index(&self->market, err)) return true;
    self->market.rows.count = 0;
    return false;
}
