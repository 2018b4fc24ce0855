/* The built-in functions that suit SQL: those that follow one series through time. */
#ifndef TR_SQLITE_INDICATORS_H
#define TR_SQLITE_INDICATORS_H

#include "engine/base/batch.h"

enum { SQL_FIELD_COUNT = 5 };

/* In the order of their arguments. */
extern const char *const sql_fields[SQL_FIELD_COUNT];

/* In SQL its arguments are its series, then the fields that it reads by itself, then its constants.
 */
typedef struct {
    char name[TR_MAX_NAME_BYTES + 1];
    int series_count;
    unsigned fields; /* a bit for each of sql_fields */
    int least_constants;
    int most_constants;
} sql_indicator;

typedef bool sql_indicator_fn(void *context, const sql_indicator *indicator, tr_error *err);
bool sql_list_indicators(sql_indicator_fn *take, void *context, tr_error *err);

/* Adds the fields of a call: x0, x1... for its series, then its own, then `close` if not yet there.
 */
bool sql_indicator_layout(const sql_indicator *indicator, tr_layout *layout, tr_error *err);

/* Adds "name(x0, x1, CONSTANTS)". */
void sql_indicator_call(const sql_indicator *indicator, const double *constants, int count,
                        tr_bytes *out);

#endif
