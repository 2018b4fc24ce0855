/* The reading options, checked. */
#ifndef TR_READING_OPTIONS_H
#define TR_READING_OPTIONS_H

#include "engine/options/settings.h"
#include "feeds/tick/reader.h"

/* Beside the powers of ten that name epoch units: a spreadsheet's days since 1899-12-30. */
enum { TR_UNIT_SERIAL = -2 };

/* Starts the field of each column of a joined table, so that none passes for a price. */
#define TR_TABLE_PREFIX "."

/* In a joined table, this field of a row is no value but the number of its line. */
enum { TR_LINE_FIELD = 1 };

typedef struct {
    tr_reading_settings asked; /* borrows the settings' texts; `threads` is at least 1 */
    tr_tick_options ticks;
    tr_bytes *shown;  /* the settings' */
    bool offers_text; /* columns of text are fields of labels */
    bool is_one_file; /* no folder and no other file is read with it */
} tr_reading;

bool tr_reading_start(tr_reading *reading, const tr_settings *settings, tr_symbols *symbols,
                      tr_error *err);

/* That of --time-unit, or TR_UNIT_BY_SIZE. */
int tr_asked_unit(const tr_reading *reading);

/* As the options spell them. The first is NULL. */
extern const char *const tr_mark_names[3];

#endif
