/* A typed table, such as a frame, as batches of ticks in the table's own order. */
#ifndef TR_TYPED_READER_H
#define TR_TYPED_READER_H

#include "feeds/input/account.h"

/* Reads table->detected->typed. Uses only the reader's layout, on_rows and on_bad_row. */
bool tr_typed_read(const tr_table *table, const tr_reading *reading, const tr_input_reader *reader,
                   tr_table_counts *counts, tr_error *err);

#endif
