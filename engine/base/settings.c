#include "engine/base/settings.h"

#include "engine/base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool tr_settings_add(tr_settings *settings, const char *name, const char *value, tr_error *err)
{
    if (!TR_GROW(settings->items, settings->capacity, settings->count + 1, err)) return false;
    tr_setting item = {strdup(name), strdup(value)};
    if (!item.name || !item.value) {
        free(item.name);
        free(item.value);
        return tr_fail_memory(err);
    }
    settings->items[settings->count++] = item;
    return true;
}

bool tr_settings_add_all(tr_settings *settings, const tr_settings *more, tr_error *err)
{
    for (size_t i = 0; i < more->count; i++)
        if (!tr_settings_add(settings, more->items[i].name, more->items[i].value, err))
            return false;
    return true;
}

const char *tr_settings_get(const tr_settings *settings, const char *name)
{
    for (size_t i = settings->count; i-- > 0;)
        if (strcmp(settings->items[i].name, name) == 0) return settings->items[i].value;
    return NULL;
}

const char *tr_settings_next(const tr_settings *settings, const char *name, size_t *position)
{
    while (*position < settings->count) {
        const tr_setting *item = &settings->items[(*position)++];
        if (strcmp(item->name, name) == 0) return item->value;
    }
    return NULL;
}

bool tr_whole_number(const char *text, uint64_t *number)
{
    *number = strtoull(text, NULL, 10);
    return *text && !text[strspn(text, "0123456789")];
}

bool tr_settings_whole(const tr_settings *settings, const char *name, uint64_t least, uint64_t most,
                       uint64_t *number, tr_error *err)
{
    const char *text = tr_settings_get(settings, name);
    errno = 0;
    if (!text || (tr_whole_number(text, number) && !errno && *number >= least && *number <= most))
        return true;
    return tr_fail_usage(err, "--%s needs a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                         name, least, most, tr_show(text, strlen(text)).text);
}

void tr_settings_free(tr_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        free(settings->items[i].name);
        free(settings->items[i].value);
    }
    free(settings->items);
    *settings = (tr_settings){0};
}
