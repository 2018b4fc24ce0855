#include "feeds/input/options.h"

#include "engine/base/memory.h"
#include "feeds/tick/vendors.h"

#include <sched.h>
#include <stdlib.h>

const char *const tr_mark_names[3] = {NULL, "point", "comma"};
static const char *const unit_names[] = {NULL, "s", "ms", "us", "ns", "excel"};
static const int units[] = {TR_UNIT_BY_SIZE, 9, 6, 3, 0, TR_UNIT_SERIAL};

const char *tr_unit_name(int unit)
{
    for (size_t i = 0; i < TR_COUNT(units); i++)
        if (units[i] == unit) return unit_names[i];
    return NULL;
}

static size_t usable_cores(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores)) return 1;
    return tr_min_size((size_t)CPU_COUNT(&cores), TR_MAX_THREADS / 2);
}

bool tr_reading_parse(tr_reading *reading, const tr_settings *settings, tr_error *err)
{
    const tr_reading_settings *asked = &settings->reading;
    reading->ticks.calendar = settings->calendar;
    reading->columns = asked->columns;
    reading->format = asked->format;
    reading->encoding = asked->encoding;
    reading->symbol = asked->symbol;
    reading->symbol_pattern = asked->symbol_pattern;
    reading->ticks.is_utc = strcmp(settings->bars.zone, "UTC") == 0;
    reading->skip_bad = asked->skip_bad;
    reading->ticks.adjusted = asked->adjusted;
    reading->threads = asked->threads ? asked->threads : usable_cores();
    reading->chunk_bytes = asked->chunk_bytes;
    reading->sort_bytes = asked->sort_bytes;
    reading->date_order = (tr_date_order)asked->date_order;
    reading->decimal = (tr_mark)asked->decimal;
    reading->time_unit = units[asked->time_unit];
    return !reading->format || tr_vendor_check(reading->format, err);
}
