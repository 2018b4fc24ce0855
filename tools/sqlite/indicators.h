/* The built-in functions that suit SQL: those that follow one series through time. */
#ifndef TR_SQLITE_INDICATORS_H
#define TR_SQLITE_INDICATORS_H

#include "engine/base/batch.h"

enum { SQL_FIELD_COUNT = 5 };

/* Its arguments in SQL are its series, the fields that it reads by itself, and its constants. */
typedef struct {
    char name[TR_MAX_NAME_BYTES + 1];
    int series_count;
    unsigned fields; /* a bit each for open, high, low, close and volume */
    int least_constants;
    int most_constants;
} sql_indicator;

typedef bool sql_indicator_fn(void *context, const sql_indicator *indicator, tr_error *err);
bool sql_list_indicators(sql_indicator_fn *take, void *context, tr_error *err);

/* Adds a call's fields: x0, x1... for its series, then its own, then `close` if not yet there. */
bool sql_indicator_layout(const sql_indicator *indicator, tr_layout *layout, tr_error *err);

/* Adds "name(x0, x1, CONSTANTS)". */
void sql_indicator_call(const sql_indicator *indicator, const double *constants, int count,
                        tr_bytes *out);

#endif
