#include "engine/base/properties.h"

#include "engine/base/memory.h"

#include <stdlib.h>
#include <string.h>

bool tr_properties_add(tr_properties *list, const char *name, const char *value, tr_error *err)
{
    if (!TR_GROW(list->items, list->capacity, list->count + 1, err)) return false;
    tr_property item = {strdup(name), strdup(value)};
    if (!item.name || !item.value) {
        free(item.name);
        free(item.value);
        return tr_fail_memory(err);
    }
    list->items[list->count++] = item;
    return true;
}

bool tr_properties_add_all(tr_properties *list, const tr_properties *more, tr_error *err)
{
    for (size_t i = 0; i < more->count; i++)
        if (!tr_properties_add(list, more->items[i].name, more->items[i].value, err)) return false;
    return true;
}

const char *tr_properties_get(const tr_properties *list, const char *name)
{
    for (size_t i = list->count; i-- > 0;)
        if (strcmp(list->items[i].name, name) == 0) return list->items[i].value;
    return NULL;
}

void tr_properties_free(tr_properties *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].value);
    }
    free(list->items);
    *list = (tr_properties){0};
}
