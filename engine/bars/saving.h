/* The pieces of saved bars. Symbols go by name, since their numbers differ from run to run. */
#ifndef TR_BARS_SAVING_H
#define TR_BARS_SAVING_H

#include "engine/base/batch.h"
#include "engine/base/symbols.h"

void tr_save_symbol(const tr_symbols *symbols, uint32_t symbol, tr_bytes *out);
bool tr_restore_symbol(tr_symbols *symbols, uint32_t *symbol, tr_cursor *in, tr_error *err);

/* Fails the cursor at bits that are no value. */
tr_value tr_restore_value(tr_cursor *in);

/* The values of one row. Restoring fails the cursor unless the field `close` is defined. */
void tr_save_row(const tr_batch *rows, size_t row, tr_bytes *out);
void tr_restore_row(const tr_batch *rows, size_t row, int close, tr_cursor *in);

#endif
