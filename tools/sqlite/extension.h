/* The SQLite extension. It calls SQLite only through its host, so it must not use engine/store. */
#ifndef TR_SQLITE_EXTENSION_H
#define TR_SQLITE_EXTENSION_H

#include "engine/pipeline/pipeline.h"

#include <sqlite3ext.h>

SQLITE_EXTENSION_INIT3

/* A formula on the scalar device. Start zeroed. */
typedef struct {
    tr_properties given;
    tr_settings settings;
    tr_layout layout;
    tr_symbols *symbols;
    tr_device *device;
    tr_pipeline *pipeline;
    size_t column; /* of the last formula in the results */
} sql_evaluator;

/* Fill in the layout and any options first. `formula` is an expression, after any definitions that
 * end in semicolons. */
bool sql_evaluator_start(sql_evaluator *evaluator, const char *formula, tr_results_fn *on_results,
                         void *context, tr_error *err);
void sql_evaluator_free(sql_evaluator *evaluator);

/* NULL is undefined. Fails for what is no number. */
bool sql_read_value(sqlite3_value *given, tr_value *out);

bool sql_add_window_functions(sqlite3 *db, tr_error *err);
bool sql_add_table_function(sqlite3 *db, tr_error *err);

#endif
