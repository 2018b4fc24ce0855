/* Text files as rows in the files' own order, with every other line accounted for. */
#ifndef TR_TEXT_READER_H
#define TR_TEXT_READER_H

#include "feeds/file/parse/chunks.h"
#include "feeds/input/account.h"

/* Uses neither the reader's device nor its on_restart. */
bool tr_tables_read(const tr_detected *const *tables, size_t count, tr_account *account,
                    tr_error *err);

#endif
