#include "feeds/input/options.h"

#include "engine/base/workers.h"
#include "feeds/tick/vendors.h"

const char *const tr_mark_names[3] = {NULL, "point", "comma"};

int tr_asked_unit(const tr_reading *reading)
{
    /* In the order of the option's choices. */
    static const int units[] = {TR_UNIT_BY_SIZE, 9, 6, 3, 0, TR_UNIT_SERIAL};
    return units[reading->asked.time_unit];
}

bool tr_reading_start(tr_reading *reading, const tr_settings *settings, tr_symbols *symbols,
                      tr_error *err)
{
    const tr_reading_settings *asked = &settings->reading;
    *reading = (tr_reading){*asked, .ticks = tr_tick_options_of(settings, symbols)};
    reading->ticks.adjusted = asked->adjusted;
    reading->ticks.of_table = asked->is_table;
    reading->shown = settings->shown;
    reading->offers_text = settings->command & (TR_FOR_RUN | TR_FOR_BACKTEST | TR_FOR_FACTOR |
                                                TR_FOR_SEARCH | TR_FOR_ENGINE);
    if (!asked->threads) reading->asked.threads = tr_usable_cores();
    return !asked->format || tr_vendor_check(asked->format, err);
}
