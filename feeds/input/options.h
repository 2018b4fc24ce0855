/* The reading options, checked. */
#ifndef TR_READING_OPTIONS_H
#define TR_READING_OPTIONS_H

#include "engine/options/settings.h"
#include "feeds/tick/reader.h"

/* Beside the powers of ten that name epoch units: a spreadsheet's days since 1899-12-30. */
enum { TR_UNIT_SERIAL = -2 };

/* Texts are borrowed from the settings, and NULL where not given. */
typedef struct {
    tr_tick_options ticks;
    const char *label; /* for a file of groups, the column to read; or NULL */
    const char *columns;
    const char *format;
    const char *encoding;
    const char *symbol;
    const char *symbol_pattern;
    tr_date_order date_order;
    tr_mark decimal;
    int time_unit;
    bool is_one_file; /* no folder and no other file is read with it */
    bool skip_bad;
    size_t threads;
    size_t chunk_bytes; /* of text parsed at once, or 0 to choose */
    size_t sort_bytes;  /* of rows sorted in memory */
} tr_reading;

/* Leaves the symbols alone. */
bool tr_reading_parse(tr_reading *reading, const tr_settings *settings, tr_error *err);

/* As the options spell them. The first is NULL. */
extern const char *const tr_mark_names[3];
const char *tr_unit_name(int unit);

#endif
