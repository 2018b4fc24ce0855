#include "engine/base/settings.h"

#include "engine/base/memory.h"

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

void tr_settings_free(tr_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++) {
        free(settings->items[i].name);
        free(settings->items[i].value);
    }
    free(settings->items);
    *settings = (tr_settings){0};
}
