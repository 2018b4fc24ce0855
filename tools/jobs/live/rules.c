#include "tools/jobs/live/rules.h"

#include "engine/base/calendar.h"

#include <string.h>

#define DEFAULT_LATE_NS (TR_SECOND_NS / 4)

bool tr_read_duration(const tr_settings *settings, const char *name, int64_t *duration_ns,
                      tr_error *err)
{
    const char *text = tr_settings_get(settings, name);
    if (!text) return true;
    *duration_ns = 0;
    if (strcmp(text, "0") == 0 || tr_parse_duration(text, strlen(text), duration_ns, err))
        return true;
    err->usage = true;
    return tr_wrap(err, "--%s", name);
}

bool tr_gate_read_rules(const tr_settings *settings, tr_gate_rules *rules, tr_error *err)
{
    *rules = (tr_gate_rules){.late_ns = DEFAULT_LATE_NS};
    const char *clock = tr_settings_get(settings, "clock");
    if (clock && strcmp(clock, "on") == 0)
        rules->clock = TR_CLOCK_ON;
    else if (clock && strcmp(clock, "off") == 0)
        rules->clock = TR_CLOCK_OFF;
    else if (clock && strcmp(clock, "auto") != 0)
        return tr_fail_usage(err, "--clock is auto, on or off, not '%s'",
                             tr_show(clock, strlen(clock)).text);
    return tr_read_duration(settings, "late", &rules->late_ns, err) &&
           tr_read_duration(settings, "max-jump", &rules->max_jump_ns, err);
}
