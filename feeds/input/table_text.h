/* A SQLite table or query as CSV, so that its columns are recognised as a file's are. */
#ifndef TR_TABLE_TEXT_H
#define TR_TABLE_TEXT_H

#include "engine/options/settings.h"
#include "feeds/file/io/spool.h"

/* Adds the rows that the setting `table` or `query` chooses, or else those of the only table. */
bool tr_table_text(const char *path, const tr_settings *settings, tr_scratch *out, tr_error *err);

#endif
