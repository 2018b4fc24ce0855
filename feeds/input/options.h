/* The reading options, checked. */
#ifndef TR_READING_OPTIONS_H
#define TR_READING_OPTIONS_H

#include "engine/base/symbols.h"
#include "engine/options/settings.h"
#include "feeds/tick/times.h"

typedef enum { TR_MARK_UNKNOWN, TR_MARK_POINT, TR_MARK_COMMA } tr_mark;

/* Beside the powers of ten that name epoch units: a spreadsheet's days since 1899-12-30. */
enum { TR_UNIT_SERIAL = -2 };

/* Texts are borrowed from the settings, and NULL where not given. */
typedef struct {
    tr_symbols *symbols;
    const tr_calendar *calendar;
    const char *columns;
    const char *format;
    const char *encoding;
    const char *symbol;
    const char *symbol_pattern;
    tr_date_order date_order;
    tr_mark decimal;
    int time_unit;
    bool is_utc;      /* local times need no converting */
    bool is_one_file; /* no folder and no other file is read with it */
    bool skip_bad;
    bool adjusted;
    bool of_splits; /* the file lists splits: its `close` is their ratio */
    size_t threads;
    size_t chunk_bytes; /* of text parsed at once, or 0 to choose */
    size_t sort_bytes;  /* of rows sorted in memory */
} tr_reading;

/* Leaves `symbols` and `calendar` alone. */
bool tr_reading_parse(tr_reading *reading, const tr_settings *settings, tr_error *err);

/* As the options spell them. The first of each is NULL. */
extern const char *const tr_order_names[TR_ORDER_COUNT];
extern const char *const tr_mark_names[3];
const char *tr_unit_name(int unit);

#endif
