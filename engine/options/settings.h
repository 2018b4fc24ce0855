/* The options of one command, checked and typed: settings->bars.length, settings->output.db. */
#ifndef TR_SETTINGS_H
#define TR_SETTINGS_H

#include "engine/base/bytes.h"
#include "engine/base/properties.h"
#include "engine/options/options.h"

#define TR_DEFAULT_RUN_NAME "results"

/* A struct for each group of the table, such as tr_bars_settings. */
#define HEADING(text)
#define GROUP(group) typedef struct {
#define END_GROUP(group) \
    }                    \
    tr_##group##_settings;
#define OPTION(group, member, type, ...) TR_MEMBER_##type member;
#define ALSO(...)
#define NEEDS(...)
#define EXCLUDES(...)
#include "engine/options.def"

/* Whether the input has daily bars that keep the instants of their local midnights. If so, adding
 * the offset to a bar's time gives a UTC time on its date. */
typedef struct {
    bool apply;
    int64_t offset_ns;
} tr_local_dates;

/* What the command does not take is as if absent. */
typedef struct {
    tr_command command;
    tr_properties given; /* the texts, as they are stored with a run */
    tr_calendar *calendar;
    struct tr_joins *joins;     /* the tables that they name, which whoever reads them lends */
    tr_local_dates local_dates; /* set by whoever opens the input */
    tr_bytes *shown; /* what a stream's earlier pieces showed, which detecting adds to; or NULL */
#define HEADING(text)
#define GROUP(group) tr_##group##_settings group;
#define END_GROUP(group)
#define OPTION(...)
#define ALSO(...)
#define NEEDS(...)
#define EXCLUDES(...)
#include "engine/options.def"
} tr_settings;

/* Copies `given`, and refuses a name that the command does not take. Free the settings after a
 * failure too. */
bool tr_settings_parse(tr_settings *settings, tr_command command, const tr_properties *given,
                       tr_error *err);

/* Adds the pairs of a list that alternates names and values, and ends with NULL. */
bool tr_settings_list(const char *const *list, tr_properties *given, tr_error *err);

/* Parses such a list. */
bool tr_settings_of(tr_settings *settings, tr_command command, const char *const *list,
                    tr_error *err);

/* Adds an option that was found out later, such as the decimal mark, unless it was given. */
bool tr_settings_infer(tr_settings *settings, const char *name, const char *value, tr_error *err);

/* Accepts zeroed settings. */
void tr_settings_free(tr_settings *settings);

#endif
