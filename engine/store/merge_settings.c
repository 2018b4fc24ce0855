/* Which settings a run keeps from pass to pass. */
#include "engine/base/memory.h"
#include "engine/store/store.h"

#include <string.h>

typedef struct {
    const char *names[3]; /* given, kept and compared together */
    const char *fallback; /* what leaving it out means */
    bool is_formula;      /* its spaces and comments do not count */
} fixed_setting;

static const fixed_setting fixed_settings[] = {
    {{"indicator", "formula-text", "formula-file"}, "", true},
    {{"where"}, "", true},
    {{"keep"}, "", true},
    {{"alert"}, "", true},
    {{"histogram"}, "", false},
    {{"dialect"}, "", false},
    {{"groups"}, "", false},
    {{"bar"}, "", false},
    {{"fill"}, "", false},
    {{"stale"}, "", false},
    {{"hours"}, "", false},
    {{"tz"}, "UTC\n", false},
    {{"day-start"}, "00:00\n", false},
    {{"splits"}, "", false},
    {{"adjusted"}, "", false},
};

/* A later input may be laid out otherwise, so these may be given anew. */
static const char *const reading_settings[] = {"columns", "format",        "date-order",
                                               "decimal", "time-unit",     "encoding",
                                               "symbol",  "symbol-pattern"};

static bool belongs(const fixed_setting *fixed, const char *name)
{
    for (size_t i = 0; i < TR_COUNT(fixed->names) && fixed->names[i]; i++)
        if (strcmp(fixed->names[i], name) == 0) return true;
    return false;
}

static void end_line(tr_bytes *out)
{
    if (out->length && out->data[out->length - 1] != '\n') tr_bytes_add(out, "\n", 1);
}

static void add_formula(tr_bytes *out, const char *text)
{
    char quote = 0;
    for (const char *at = text; *at; at++) {
        if (!quote && *at == '#') at += strcspn(at, "\n");
        if (!*at) break;
        if (*at == quote)
            quote = 0;
        else if (!quote && strchr("'\"`", *at))
            quote = *at;
        if (*at == '\n' || (*at == ';' && !quote))
            end_line(out);
        else if (quote || !strchr(" \t\r", *at))
            tr_bytes_add(out, at, 1);
    }
}

/* The values, one a line. Gives whether there were any. */
static bool spell(const fixed_setting *fixed, const tr_settings *settings, tr_bytes *out)
{
    bool any = false;
    tr_bytes_add(out, "", 0);
    for (size_t i = 0; i < settings->count; i++) {
        const tr_setting *setting = &settings->items[i];
        if (!belongs(fixed, setting->name) || !strcmp(setting->name, "formula-file")) continue;
        if (fixed->is_formula)
            add_formula(out, setting->value);
        else
            tr_bytes_printf(out, "%s", setting->value);
        end_line(out);
        any = true;
    }
    if (!any) tr_bytes_printf(out, "%s", fixed->fallback);
    return any;
}

static tr_excerpt show_line(const char *line)
{
    return *line ? tr_show(line, strcspn(line, "\n")) : (tr_excerpt){"nothing"};
}

static bool refuse(const fixed_setting *fixed, const char *was, const char *now, const char *advice,
                   tr_error *err)
{
    size_t line = 0;
    for (size_t i = 0; was[i] == now[i]; i++)
        if (was[i] == '\n') line = i + 1;
    bool formulas = fixed == fixed_settings;
    return tr_fail(err, "%s%s changed: the stored run has %s where this has %s; %s",
                   formulas ? "" : "--", formulas ? "the formulas" : fixed->names[0],
                   show_line(was + line).text, show_line(now + line).text, advice);
}

static bool check_unchanged(const fixed_setting *fixed, const tr_settings *stored,
                            const tr_settings *given, const char *advice, tr_error *err)
{
    tr_bytes was = {0};
    tr_bytes now = {0};
    spell(fixed, stored, &was);
    bool is_given = spell(fixed, given, &now);
    bool ok = tr_bytes_ok(&was, err) && tr_bytes_ok(&now, err) &&
              (!is_given || !strcmp(was.data, now.data) ||
               refuse(fixed, was.data, now.data, advice, err));
    tr_bytes_free(&was);
    tr_bytes_free(&now);
    return ok;
}

static bool is_fixed(const char *name)
{
    for (size_t i = 0; i < TR_COUNT(fixed_settings); i++)
        if (belongs(&fixed_settings[i], name)) return true;
    return false;
}

static bool is_inherited(const char *name, const tr_settings *given)
{
    if (strcmp(name, "table") == 0 || strcmp(name, "query") == 0)
        return !tr_settings_get(given, "table") && !tr_settings_get(given, "query");
    for (size_t i = 0; i < TR_COUNT(reading_settings); i++)
        if (strcmp(reading_settings[i], name) == 0) return !tr_settings_get(given, name);
    return is_fixed(name);
}

bool tr_run_merge_settings(const tr_settings *stored, const tr_settings *given, const char *advice,
                           tr_settings *merged, tr_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < TR_COUNT(fixed_settings); i++)
        ok = check_unchanged(&fixed_settings[i], stored, given, advice, err);
    for (size_t i = 0; ok && i < given->count; i++)
        if (!is_fixed(given->items[i].name))
            ok = tr_settings_add(merged, given->items[i].name, given->items[i].value, err);
    for (size_t i = 0; ok && i < stored->count; i++) {
        const char *name = stored->items[i].name;
        if (is_inherited(name, given))
            ok = tr_settings_add(merged, name, stored->items[i].value, err);
    }
    return ok;
}
