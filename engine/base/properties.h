/* Named text values in order; a name may repeat. A run's options are given and stored as these. */
#ifndef TR_PROPERTIES_H
#define TR_PROPERTIES_H

#include "engine/base/error.h"

typedef struct {
    char *name;
    char *value;
} tr_property;

/* Start zeroed. */
typedef struct {
    tr_property *items;
    size_t count;
    size_t capacity;
} tr_properties;

/* Copies both texts. */
bool tr_properties_add(tr_properties *list, const char *name, const char *value, tr_error *err);
bool tr_properties_add_all(tr_properties *list, const tr_properties *more, tr_error *err);

/* The last value of that name, borrowed, or NULL. */
const char *tr_properties_get(const tr_properties *list, const char *name);

void tr_properties_free(tr_properties *list);

#endif
