#include "tools/jobs/resume.h"

#include "engine/base/bytes.h"
#include "engine/formula/token.h"

#include <ctype.h>
#include <string.h>

/* The option of that name, if it fills the same member as `other`. */
static const tr_option *find_twin(tr_command command, const char *name, const tr_option *other)
{
    const tr_option *option = tr_option_find(command, name);
    return option && option->offset == other->offset ? option : NULL;
}

static bool is_given(const tr_settings *given, const tr_option *option)
{
    for (size_t i = 0; i < given->given.count; i++)
        if (find_twin(given->command, given->given.items[i].name, option)) return true;
    return false;
}

/* The values of an option's member, one a line. */
static bool spell(tr_command command, const tr_option *fixed, const tr_properties *pairs,
                  tr_bytes *out, tr_error *err)
{
    tr_bytes_add(out, "", 0);
    for (const tr_property *pair = pairs->items; pairs->count && pair < pairs->items + pairs->count;
         pair++) {
        const tr_option *option = find_twin(command, pair->name, fixed);
        /* A file of formulas may move, as long as its text stays. */
        if (!option || option->contents) continue;
        if (!option->is_formula)
            tr_bytes_printf(out, "%s\n", pair->value);
        else if (!tr_tokens_spell(pair->value, out, err))
            return false;
    }
    if (!out->length && fixed->fallback) tr_bytes_printf(out, "%s\n", fixed->fallback);
    return tr_bytes_ok(out, err);
}

static tr_excerpt show_line(const char *line)
{
    return *line ? tr_show(line, strcspn(line, "\n")) : (tr_excerpt){"nothing"};
}

static bool refuse(const tr_option *fixed, const char *was, const char *now, const char *advice,
                   tr_error *err)
{
    size_t line = 0;
    for (size_t i = 0; was[i] == now[i]; i++)
        if (was[i] == '\n') line = i + 1;
    bool formulas = fixed->offset == offsetof(tr_settings, formulas.sources);
    return tr_fail(err, "%s%s changed: the stored run has %s where this has %s; %s",
                   formulas ? "" : "--", formulas ? "the formulas" : fixed->name,
                   show_line(was + line).text, show_line(now + line).text, advice);
}

static bool check_unchanged(const tr_option *fixed, const tr_settings *given,
                            const tr_properties *stored, const char *advice, tr_error *err)
{
    tr_bytes was = {0}, now = {0};
    bool ok = spell(given->command, fixed, stored, &was, err) &&
              spell(given->command, fixed, &given->given, &now, err) &&
              (!strcmp(was.data, now.data) || refuse(fixed, was.data, now.data, advice, err));
    tr_bytes_free(&was);
    tr_bytes_free(&now);
    return ok;
}

/* An option that excludes another takes its place, as --query does that of --table. */
static bool is_overridden(const tr_settings *given, const tr_option *option)
{
    for (const tr_option_rule *rule = tr_option_rules;
         rule < tr_option_rules + tr_option_rule_count; rule++) {
        if (!rule->excludes) continue;
        if (!strcmp(rule->option, option->name) && tr_properties_get(&given->given, rule->other))
            return true;
        if (!strcmp(rule->other, option->name) && tr_properties_get(&given->given, rule->option))
            return true;
    }
    return is_given(given, option);
}

/* With `keeps_fixed`, a fixed option has its stored spelling, whether or not it is given. */
static bool merge(const tr_settings *given, const tr_properties *stored, tr_permanence least,
                  bool keeps_fixed, tr_properties *pairs, tr_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < given->given.count; i++) {
        tr_property pair = given->given.items[i];
        const tr_option *option = tr_option_find(given->command, pair.name);
        if (!keeps_fixed || option->kept != TR_FIXED)
            ok = tr_properties_add(pairs, pair.name, pair.value, err);
    }
    for (size_t i = 0; ok && i < stored->count; i++) {
        tr_property pair = stored->items[i];
        const tr_option *option = tr_option_find(given->command, pair.name);
        if (option && option->kept >= least &&
            ((keeps_fixed && option->kept == TR_FIXED) || !is_overridden(given, option)))
            ok = tr_properties_add(pairs, pair.name, pair.value, err);
    }
    return ok;
}

bool tr_settings_resume(tr_settings *merged, const tr_settings *given, const tr_properties *stored,
                        tr_permanence least, const char *advice, tr_error *err)
{
    tr_properties pairs = {0};
    bool ok = true;
    for (const tr_option *option = tr_options; ok && option < tr_options + tr_option_count;
         option++)
        if (advice && option->kept == TR_FIXED && is_given(given, option))
            ok = check_unchanged(option, given, stored, advice, err);
    ok = ok && merge(given, stored, least, advice, &pairs, err) &&
         tr_settings_parse(merged, given->command, &pairs, err);
    tr_properties_free(&pairs);
    return ok;
}

void tr_spell_word(tr_bytes *out, const char *text)
{
    size_t length = strlen(text), plain = 0;
    while (isalnum((unsigned char)text[plain]) ||
           (text[plain] && strchr("%+,-./:=@_", text[plain])))
        plain++;
    const char *quote = length && plain == length ? "" : "'";
    tr_bytes_printf(out, " %s", quote);
    for (size_t at = 0, step; at < length; at += step ? step : 1) {
        step = tr_printable_length(text + at, length - at);
        if (!step)
            tr_bytes_printf(out, "'$'\\x%02x''", (unsigned char)text[at]);
        else if (text[at] == '\'')
            tr_bytes_printf(out, "'\\''");
        else
            tr_bytes_add(out, text + at, step);
    }
    tr_bytes_printf(out, "%s", quote);
}

static void add_option(tr_bytes *out, const tr_option *option, const char *value)
{
    if (option->letter)
        tr_bytes_printf(out, "-%c", option->letter);
    else
        tr_bytes_printf(out, "--%s", option->name);
    if (option->placeholder) tr_spell_word(out, value);
}

bool tr_spell_resumed(const tr_settings *given, const tr_properties *stored, tr_bytes *out,
                      tr_error *err)
{
    tr_properties pairs = {0};
    bool ok = merge(given, stored, TR_INHERITED, false, &pairs, err);
    for (size_t i = 0; ok && i < pairs.count; i++) {
        const tr_option *option = tr_option_find(given->command, pairs.items[i].name);
        if (!option->help) continue;
        tr_bytes_printf(out, " ");
        add_option(out, option, pairs.items[i].value);
    }
    tr_properties_free(&pairs);
    return ok && tr_bytes_ok(out, err);
}

/* A new value takes the place of a single one, but is not the same member of a list. */
static bool still_has(const tr_settings *settings, const tr_option *option, const char *value)
{
    const tr_properties *pairs = &settings->given;
    for (const tr_property *pair = pairs->items; pairs->count && pair < pairs->items + pairs->count;
         pair++)
        if (!strcmp(pair->name, option->name) &&
            (option->type.as != TR_AS_TEXTS || !strcmp(pair->value, value)))
            return true;
    return false;
}

bool tr_spell_dropped(const tr_settings *settings, const tr_properties *stored, tr_bytes *out,
                      tr_error *err)
{
    for (const tr_property *pair = stored->items;
         stored->count && pair < stored->items + stored->count; pair++) {
        const tr_option *option = tr_option_find(settings->command, pair->name);
        if (!option || !option->help || !option->kept || !*pair->value ||
            still_has(settings, option, pair->value))
            continue;
        add_option(out, option, pair->value);
        tr_bytes_printf(out, "\n");
    }
    return tr_bytes_ok(out, err);
}
