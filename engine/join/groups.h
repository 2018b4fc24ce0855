/* The groupings that the setting `groups` names, each as NAME=FILE:COLUMN. */
#ifndef TR_GROUPS_H
#define TR_GROUPS_H

#include "engine/base/batch.h"
#include "engine/base/calendar.h"
#include "engine/base/notes.h"
#include "engine/base/symbols.h"
#include "engine/options/settings.h"

typedef struct tr_groups tr_groups;

/* Reads the files. Borrows `symbols`. */
tr_groups *tr_groups_load(const tr_settings *settings, const tr_symbols *symbols,
                          const tr_calendar *calendar, tr_error *err);
void tr_groups_free(tr_groups *groups);

/* Writes each row's group under the `index`-th setting: a whole number below 2^24, or NaN for a
 * symbol that has none at that time. */
bool tr_groups_fill(tr_groups *groups, size_t index, const tr_batch *rows, double *out,
                    tr_error *err);

/* Adds the symbols that were seen with no group. */
bool tr_groups_report(const tr_groups *groups, tr_notes *notes, tr_error *err);

#endif
