#include "feeds/input/side_tables.h"

tr_groups *tr_groups_read(const tr_settings *settings, const tr_symbols *symbols, tr_error *err)
{
    return tr_groups_load(settings, symbols, settings->calendar, err);
}
