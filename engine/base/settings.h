/* Named text values in order; a name may repeat. A run's options are given and stored as these. */
#ifndef TR_SETTINGS_H
#define TR_SETTINGS_H

#include "engine/base/error.h"

typedef struct {
    char *name;
    char *value;
} tr_setting;

/* Start zeroed. */
typedef struct {
    tr_setting *items;
    size_t count;
    size_t capacity;
} tr_settings;

/* Copies both texts. */
bool tr_settings_add(tr_settings *settings, const char *name, const char *value, tr_error *err);
bool tr_settings_add_all(tr_settings *settings, const tr_settings *more, tr_error *err);

/* The last value of that name, borrowed, or NULL. */
const char *tr_settings_get(const tr_settings *settings, const char *name);

/* The next value of that name from *position on (start at 0), or NULL. */
const char *tr_settings_next(const tr_settings *settings, const char *name, size_t *position);

/* Whether a text is digits alone. One too large for *number gives the largest. */
bool tr_whole_number(const char *text, uint64_t *number);

/* Leaves *number as it is if the setting is absent. */
bool tr_settings_whole(const tr_settings *settings, const char *name, uint64_t least, uint64_t most,
                       uint64_t *number, tr_error *err);

void tr_settings_free(tr_settings *settings);

#endif
