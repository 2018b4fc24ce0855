#include "feeds/input/options.h"

#include "engine/base/memory.h"
#include "feeds/tick/vendors.h"

#include <sched.h>
#include <stdlib.h>
#include <strings.h>

const char *const tr_order_names[TR_ORDER_COUNT] = {NULL, "dmy", "mdy", "ymd"};
const char *const tr_mark_names[3] = {NULL, "point", "comma"};
static const char *const unit_names[] = {NULL, "s", "ms", "us", "ns", "excel"};
static const int units[] = {TR_UNIT_BY_SIZE, 9, 6, 3, 0, TR_UNIT_SERIAL};

const char *tr_unit_name(int unit)
{
    for (size_t i = 0; i < TR_COUNT(units); i++)
        if (units[i] == unit) return unit_names[i];
    return NULL;
}

/* Gives 0 where the setting is absent. */
static bool choose(const tr_settings *settings, const char *name, const char *const *choices,
                   size_t count, size_t *choice, tr_error *err)
{
    const char *value = tr_settings_get(settings, name);
    *choice = 0;
    if (!value) return true;
    char list[64] = "";
    for (char *end = list; ++*choice < count;) {
        if (strcasecmp(value, choices[*choice]) == 0) return true;
        if (*choice > 1) end = stpcpy(end, *choice + 1 < count ? ", " : " or ");
        end = stpcpy(end, choices[*choice]);
    }
    return tr_fail_usage(err, "--%s needs %s, not '%s'", name, list,
                         tr_show(value, strlen(value)).text);
}

static size_t usable_cores(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores)) return 1;
    return tr_min_size((size_t)CPU_COUNT(&cores), TR_MAX_THREADS / 2);
}

bool tr_reading_parse(tr_reading *reading, const tr_settings *settings, tr_error *err)
{
    size_t order, mark, unit;
    reading->columns = tr_settings_get(settings, "columns");
    reading->format = tr_settings_get(settings, "format");
    reading->encoding = tr_settings_get(settings, "encoding");
    reading->symbol = tr_settings_get(settings, "symbol");
    reading->symbol_pattern = tr_settings_get(settings, "symbol-pattern");
    reading->is_utc = !tr_settings_get(settings, "tz");
    reading->skip_bad = tr_settings_get(settings, "skip-bad");
    reading->adjusted = tr_settings_get(settings, "adjusted");
    reading->threads = usable_cores();
    reading->sort_bytes = 192 << 20;
    if (!choose(settings, "date-order", tr_order_names, TR_ORDER_COUNT, &order, err) ||
        !choose(settings, "decimal", tr_mark_names, TR_COUNT(tr_mark_names), &mark, err) ||
        !choose(settings, "time-unit", unit_names, TR_COUNT(unit_names), &unit, err) ||
        !tr_settings_whole(settings, "threads", 1, TR_MAX_THREADS, &reading->threads, err) ||
        !tr_settings_whole(settings, "chunk-bytes", 1, 1 << 22, &reading->chunk_bytes, err) ||
        !tr_settings_whole(settings, "sort-bytes", 1, 1 << 30, &reading->sort_bytes, err))
        return false;
    reading->date_order = (tr_date_order)order;
    reading->decimal = (tr_mark)mark;
    reading->time_unit = units[unit];
    if (reading->adjusted && tr_settings_get(settings, "splits"))
        return tr_fail_usage(err, "give --adjusted or --splits, not both: an adjusted close "
                                  "already allows for splits");
    return !reading->format || tr_vendor_check(reading->format, err);
}
